"""What a fit returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glmsym.runtime.family import Array, Family


@dataclass
class Fit:
    """Estimates and, unless `inference=False`, their uncertainty."""

    family: Family
    coef: Any
    aliased: list[int]
    iterations: int
    known: dict[str, Any] = field(default_factory=dict)
    trace: Any = None
    covariance: Any = None
    se: Any = None
    dispersion: Any = None
    deviance: Any = None
    log_likelihood: Any = None

    def predict(self, X: Any, offset: Any = None, **known: Any) -> Array:
        """The mean response for each row of X."""
        eta = np.asarray(X, float) @ self.coef + (0.0 if offset is None else np.asarray(offset, float))
        trials = {self.family.trials: 1.0} if self.family.trials else {}
        return self.family.mean(eta, **(self.known | trials | known))
