"""What a fit can raise or warn of."""

from collections.abc import Iterable
from typing import Any


class FitProblem(Exception):
    """`reason` says what is wrong, in words free of indexes; `columns` and `rows` say where in X, counting from 0."""

    coef: Any = None  # where the iteration stopped, if it had begun
    trace: Any = None

    def __init__(self, reason: str, columns: Iterable[int] = (), rows: Iterable[int] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.columns = [int(column) for column in columns]
        self.rows = [int(row) for row in rows]

    def __str__(self) -> str:
        places = [
            f"{noun}{'s' * (len(indexes) > 1)} {', '.join(map(str, indexes[:20]))}{', ...' * (len(indexes) > 20)}"
            for noun, indexes in (("row", self.rows), ("column", self.columns))
            if indexes
        ]
        return f"{', '.join(places)}: {self.reason}" if places else self.reason


class FitError(FitProblem, ValueError):
    """No ordinary estimate can be returned."""


class InvalidData(FitError):
    """An input has the wrong shape or an impossible value."""


class NoFiniteEstimate(FitError):
    """The likelihood keeps rising as the coefficients of `columns` go to infinity."""


class BoundaryOptimum(FitError):
    """The likelihood is greatest where the predictor of `rows` is on the edge of its domain."""


class NotConverged(FitError):
    """The iteration could not start, or stopped short of the optimum."""


class AliasedColumns(FitProblem, UserWarning):
    """`columns` are combinations of earlier columns, and have no estimate."""
