"""What a fit can raise or warn of. Each holds the indexes of the columns or rows concerned."""

from collections.abc import Iterable


class FitError(ValueError):
    """No ordinary estimate can be returned. `columns` and `rows` index X, from 0."""

    def __init__(self, message: str, columns: Iterable[int] = (), rows: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.columns = [int(column) for column in columns]
        self.rows = [int(row) for row in rows]


class InvalidData(FitError):
    """An input has the wrong shape or an impossible value."""


class NoFiniteEstimate(FitError):
    """The likelihood keeps rising as the coefficients of `columns` go to infinity."""


class BoundaryOptimum(FitError):
    """The likelihood is greatest where the predictor of `rows` is on the edge of its domain."""


class NotConverged(FitError):
    """The iteration stopped short of the optimum."""


class AliasedColumns(UserWarning):
    """Some columns are combinations of earlier ones, and have no estimate."""
