"""The way in: arguments to an objective, and its optimum to a Fit."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from glmsym.runtime.basis import Basis, plain_basis
from glmsym.runtime.blocks import Rows
from glmsym.runtime.errors import AliasedColumns, FitError, InvalidData, NoFiniteEstimate
from glmsym.runtime.family import Array, Family
from glmsym.runtime.inference import infer
from glmsym.runtime.inputs import Census, in_predictor_order, read_numbers, read_rows, take_census
from glmsym.runtime.newton import TOLERANCE, Progress
from glmsym.runtime.objective import Objective, family_terms, has_several_predictors
from glmsym.runtime.optimise import Request, maximise, maximise_by_gradients
from glmsym.runtime.result import Fit, Trace

METHODS = {"newton": (maximise, 500), "gradient_ascent": (maximise_by_gradients, 10_000)}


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
    tolerance: float = TOLERANCE,
    **known: Any,
) -> Fit:
    """Maximise the log-likelihood of y, with eta = X @ coef + offset, less sum(ridge * coef**2) / 2.

    `ridge` is one number for all columns, an intercept included, or one for each. Raises a FitError, which says
    why, rather than return a point that is not a finite optimum inside the domain.
    """
    rows = read_rows(family, X, y, weights, offset, known)
    return solve_rows(
        family,
        rows,
        start=start,
        ridge=ridge,
        inference=inference,
        method=method,
        trace=trace,
        max_iterations=max_iterations,
        tolerance=tolerance,
        named=isinstance(X, Mapping),
    )


@np.errstate(all="ignore")
def solve_rows(
    family: Family,
    rows: Rows,
    *,
    start: Any = None,
    ridge: Any = 0.0,
    inference: bool = True,
    method: str = "newton",
    trace: bool = False,
    max_iterations: int | None = None,
    tolerance: float = TOLERANCE,
    named: bool = False,
) -> Fit:
    """`solve` for rows that may be anywhere. `named` asks for coefficients in a dict even if there is one design."""
    if method not in METHODS:
        raise InvalidData(f"method must be {' or '.join(map(repr, METHODS))}, not {method!r}")
    if not 0 < tolerance <= 0.01:
        raise InvalidData(f"tolerance is in standard errors, and must be above 0 and at most 0.01, not {tolerance}")
    census, (climber, limit) = take_census(family, rows), METHODS[method]
    objective = define_objective(family, rows, census, ridge)
    given = None if start is None else read_start(family, objective.basis, start)
    progress = Progress(limit if max_iterations is None else max_iterations, [] if trace else None)
    shaped = partial(shape_like_coef, family, objective.basis, named or len(rows.widths) > 1)
    try:
        optimum = climber(objective, rows, census, Request(given, tolerance, inference), progress)
    except FitError as error:
        if census.absent and isinstance(error, NoFiniteEstimate):
            error.reason += f". No row has the class {census.absent[0]}: the codes must run from 0 with no gap"
        if progress.last is not None:
            error.coef = shaped(progress.last[0].basis.original(progress.last[1]))
        error.trace = read_trace(progress, shaped)
        raise
    basis = optimum.objective.basis
    aliased = np.flatnonzero(~basis.free.any(axis=0)).tolist()
    if aliased:
        reason = "aliased with earlier columns, so left out of the fit with a coefficient of NaN"
        warnings.warn(AliasedColumns(reason, aliased), stacklevel=5)
    blank = np.where(basis.free, 0.0, np.nan)
    coef = shaped(basis.original(optimum.coef) + blank)
    fit = Fit(family, coef, aliased, progress.steps, dict(census.constants), read_trace(progress, shaped))
    if inference:
        given_dispersion = census.constants.get(family.dispersion or "", 1.0)
        root, fit.dispersion, fit.deviance, likelihood = infer(optimum, rows, census, given_dispersion)
        fit._likelihood = likelihood.maximum
        fit.se = shaped(np.hypot.reduce(root, axis=0, initial=0.0) + blank)
        factor = shaped(root + blank)
        factor = np.hstack(list(factor.values())) if isinstance(factor, dict) else factor.reshape(len(root), -1)
        fit.covariance = factor.T @ factor
    if family.dispersion is not None and fit.known.get(family.dispersion) is None:
        fit.known[family.dispersion] = fit.dispersion or 1.0
    return fit


def define_objective(family: Family, rows: Rows, census: Census, ridge: Any) -> Objective:
    bounds = None
    if any(np.isfinite(end) for ends in family.eta_bounds for end in ends):
        bounds = np.resize(np.array(family.eta_bounds, float), (census.predictors, 2)).T
    unit = None
    if family.dispersion is None or family.dispersion in census.known:
        unit = min(1.0, census.weight / census.size / census.known.get(family.dispersion or "", 1.0))
    basis = plain_basis(rows.widths, census.predictors)
    return Objective(family, basis, partial(family_terms, family), bounds, read_ridge(family, rows, ridge), unit)


def read_ridge(family: Family, rows: Rows, ridge: Any) -> Array | None:
    """A penalty for each column, or None if all are 0."""
    if isinstance(ridge, float | int) and ridge == 0:
        return None
    named = isinstance(ridge, Mapping)
    parts = in_predictor_order(family, "ridge", ridge) if named else [ridge]
    parts, widths = [read_numbers("ridge", part) for part in parts], rows.widths if named else (sum(rows.widths),)
    if len(parts) != len(widths) or any(a.shape not in ((), (b,)) for a, b in zip(parts, widths, strict=True)):
        raise InvalidData("ridge must be one number, or one for each column of X")
    penalties = np.concatenate([np.full(width, part, float) for part, width in zip(parts, widths, strict=True)])
    if not (np.isfinite(penalties) & (penalties >= 0)).all():
        raise InvalidData("ridge must be finite and not negative")
    return penalties if penalties.any() else None


def read_start(family: Family, basis: Basis, start: Any) -> Array:
    """As a (predictors, columns) table. NaN counts as 0, so that any fit's `coef` can be a start."""
    named = isinstance(start, Mapping)
    given = [read_numbers("start", part) for part in (in_predictor_order(family, "start", start) if named else [start])]
    wanted = shape_like_coef(family, basis, named, np.zeros(basis.free.shape))
    shapes = [part.shape for part in (wanted.values() if named else [wanted])]
    if [part.shape for part in given] != shapes:
        raise InvalidData(f"start must have the shape of coef, {str(shapes)[1:-1]}")
    return np.nan_to_num(basis.table(np.concatenate([part.T.ravel() for part in given])))


def shape_like_coef(family: Family, basis: Basis, named: bool, table: Array) -> Any:
    """(..., predictors, columns) in the form that the caller's X asks for."""
    if named:
        return {name: table[..., a, basis.spans[a]] for a, name in enumerate(family.predictors)}
    return np.ascontiguousarray(table.swapaxes(-1, -2)) if has_several_predictors(family) else table[..., 0, :]


def read_trace(progress: Progress, shaped: Any) -> Trace | None:
    if not progress.path:
        return None
    tables, values = zip(*progress.path, strict=True)
    return Trace(shaped(np.array(tables)), np.array(values))
