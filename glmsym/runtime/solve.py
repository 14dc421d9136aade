"""Maximum likelihood by Newton's method."""

from typing import Any

import numpy as np

from glmsym.runtime.errors import NotConverged
from glmsym.runtime.family import Array, Family
from glmsym.runtime.result import Fit


@np.errstate(all="ignore")
def solve(
    family: Family,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    start: Any = None,
    ridge: Any = 0.0,
    inference: bool = True,
    method: str = "newton",
    trace: bool = False,
    max_iterations: int | None = None,
    **known: Any,
) -> Fit:
    """Fit `family` to y, with the linear predictor X @ coef + offset."""
    X, y = np.asarray(X, float), np.asarray(y, float)
    (n, p), d = X.shape, len(family.predictors)
    if family.per_class:
        d = (y.shape[1] if y.ndim == 2 else int(y.max()) + 1) - (family.per_class == "reference")
    several = d > 1 or family.per_class is not None
    w = np.ones(n) if weights is None else np.asarray(weights, float)
    shift = np.zeros((n, d)) + (0.0 if offset is None else np.asarray(offset, float).reshape(n, -1))
    unit = known | ({family.dispersion: 1.0} if family.dispersion else {})
    free = {name: value for name, value in known.items() if name != family.dispersion}

    def predictor(coef: Array) -> Array:
        eta: Array = X @ coef + shift
        return eta if several else eta[:, 0]

    def curvature(rows: Array) -> Array:
        matrix: Array = np.einsum("ni,nab,nj->iajb", X, w[:, None, None] * rows.reshape(n, d, d), X, optimize=True)
        return matrix.reshape(p * d, p * d) + ridge * np.eye(p * d)

    def evaluate(coef: Array) -> tuple[float, Array, Array]:
        gradient, value, hessian = family.terms(y, predictor(coef), **free)
        slope = X.T @ (w[:, None] * gradient.reshape(n, d)) - ridge * coef
        return w @ value - ridge / 2 * np.sum(coef**2), slope.ravel(), curvature(-hessian * np.ones(1))

    coef = np.linalg.lstsq(X, np.array(family.typical_eta) - shift)[0] if start is None else np.reshape(start, (p, d))
    value, slope, matrix = evaluate(coef)
    for iterations in range(1, (max_iterations or 200) + 1):  # noqa: B007
        sizes, axes = np.linalg.eigh(matrix)
        step = axes @ (axes.T @ slope / np.abs(sizes))
        done, length = slope @ step < 1e-14, 1.0
        while not (trial := evaluate(coef + length * step.reshape(p, d)))[0] >= value - 1e-12 * abs(value):
            length /= 2
            if length == 0:
                raise NotConverged("No step improves the likelihood.")
        coef, (value, slope, matrix) = coef + length * step.reshape(p, d), trial
        if done:
            break
    else:
        raise NotConverged("The iteration has not converged.")
    fit = Fit(family, coef if several else coef[:, 0], [], iterations, unit)
    if inference:
        eta, fit.dispersion = predictor(coef), known.get(family.dispersion or "", 1.0)
        if family.dispersion and family.dispersion not in known:
            fit.dispersion = w @ ((y - family.mean(eta, **unit)) ** 2 / family.variance(eta, **unit)) / (n - p * d)
        if family.closed_information:
            matrix = curvature(family.information(eta, **unit))
        fit.covariance = fit.dispersion * np.linalg.inv(matrix)
        fit.se = np.sqrt(np.diag(fit.covariance)).reshape(fit.coef.shape)
        fit.deviance = w @ family.deviance(y, eta, **unit)
        fit.log_likelihood = w @ family.log_likelihood(y, eta, **unit)
    return fit
