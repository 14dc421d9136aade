"""What a fit returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import ArrayRows, Block, Sums
from glmsym.runtime.errors import InvalidData
from glmsym.runtime.family import Array, Family
from glmsym.runtime.inputs import read_designs, read_known, read_offset


class Trace(NamedTuple):
    """The start, and the point after each iteration."""

    coef: Any  # like Fit.coef, with the iteration as a first axis
    objective: Array  # the penalised log-likelihood, less its terms that are free of the coefficients


@dataclass(eq=False)
class Fit:
    """Estimates and, unless `inference=False`, their uncertainty.

    `coef` and `se` are (p,), (p, d) for d predictors, or a dict if X was one. `covariance` follows `coef.ravel()`,
    or the dict's entries end to end. `aliased` lists the columns that have no estimate, and NaN in all three.
    """

    family: Family = field(repr=False)
    coef: Any
    aliased: list[int]
    iterations: int
    known: dict[str, Any] = field(repr=False)  # those that were one number; None for those that were given by row
    trace: Trace | None = field(default=None, repr=False)
    covariance: Any = field(default=None, repr=False)
    se: Any = None
    dispersion: Any = None
    deviance: Any = None
    _likelihood: Callable[[], float] | float | None = field(default=None, repr=False)

    @property
    def log_likelihood(self) -> Any:
        """With its constants, and at its maximum over the dispersion if that was estimated."""
        if callable(self._likelihood):
            self._likelihood = self._likelihood()
        return self._likelihood

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_likelihood": self.log_likelihood}  # a pickle must not hold the data

    @np.errstate(all="ignore")
    def predict(self, X: Any, offset: Any = None, **known: Any) -> Array:
        """The mean response for each row of X. Known parameters are the fit's unless given, but trials is 1."""
        family, designs = self.family, read_designs(self.family, X)
        count, separate = designs[0].shape[0], isinstance(self.coef, Mapping)
        coefs = [np.nan_to_num(coef) for coef in (self.coef.values() if separate else [self.coef])]
        widths, wanted = [design.shape[1] for design in designs], [len(coef) for coef in coefs]
        if widths != wanted:
            raise InvalidData(f"X must have {str(wanted)[1:-1]} columns, as in the fit, but has {str(widths)[1:-1]}")
        known = self.known | ({family.trials: 1.0} if family.trials else {}) | read_known(family, known, count)
        for name in [name for name, value in known.items() if value is None]:
            raise InvalidData(f"{name} was given for each row in the fit, so predict needs {name}=... too")
        stacked = np.concatenate(coefs)
        if len(coefs) > 1:
            stacked = np.repeat(np.eye(len(coefs)), wanted, axis=0) * stacked[:, None]

        def means(block: Block) -> Sums:
            eta = block.X @ stacked + (0.0 if block.offset is None else block.offset)
            return ([family.mean(eta, **block.known)],)

        rows = ArrayRows(designs, np.broadcast_to(0.0, count), None, read_offset(family, offset, count), known)
        return np.concatenate((rows.total(means) or means(rows.block(slice(0, 0))))[0])
