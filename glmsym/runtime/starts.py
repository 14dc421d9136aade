"""Where to begin: coefficients inside the domain, found from the data alone."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from glmsym.runtime.blocks import Block, Rows, Sums
from glmsym.runtime.errors import FitError, NotConverged
from glmsym.runtime.family import Array
from glmsym.runtime.inputs import Census
from glmsym.runtime.linear import Inverse, column_sums, gram_matrix, invert
from glmsym.runtime.newton import Progress, newton
from glmsym.runtime.objective import VALUE, Objective, diagonal_rows, has_several_predictors
from glmsym.runtime.sampling import spaced_rows


class Start(NamedTuple):
    """The least-squares fit to a constant predictor."""

    centre: Array  # that constant, for each predictor
    coef: Array
    inverse: Inverse  # of the curvature there, if every row had the same information
    informed: bool  # otherwise that information is not known, and was taken as 1


def mean_known(objective: Objective, census: Census) -> dict[str, float]:
    return {name: value for name, value in census.known.items() if name != objective.family.dispersion}


def central_eta(objective: Objective, rows: Rows, census: Census) -> Array:
    """One value of each predictor that suits the response as a whole."""
    family = objective.family
    typical = np.resize(np.array(family.typical_eta, float), census.predictors)
    if family.per_class:
        return typical
    if family.best_eta is not None and census.predictors == 1:
        centre = family.best_eta(np.array([census.y]), **mean_known(objective, census))
        lower, upper = family.eta_bounds[0]
        return centre if lower < centre[0] < upper else searched_eta(objective, rows, census, typical)
    return searched_eta(objective, rows, census, typical)


def searched_eta(objective: Objective, rows: Rows, census: Census, centre: Array) -> Array:
    """Try values of every magnitude, for one predictor after another, on a few rows."""
    sample = spaced_rows(rows, max(census.size / 40, 1.0))
    if sample is None:
        return centre
    block = objective.prepare(sample.block(slice(0, len(sample.y))))
    powers = 2.0 ** np.array([*range(-1, 6), *range(8, 50, 4), *range(-4, -50, -4)])
    values = np.append(np.median(block.y, axis=0), np.outer(powers, [1, -1]))
    count = len(block.y)
    tiled = block.take(np.tile(np.arange(count), len(values) + 1))
    offset = 0.0 if block.offset is None else (tiled.offset - block.offset.mean(axis=0)).reshape(len(tiled.y), -1)
    for predictor in np.tile(np.arange(len(centre)), min(len(centre), 2)):
        tried = np.tile(centre, (len(values) + 1, 1))
        tried[1:, predictor] = values
        eta = np.repeat(tried, count, axis=0) + offset
        terms = objective.terms(tiled, eta if has_several_predictors(objective.family) else eta[:, 0])
        usable = np.isfinite(next(terms)).reshape(len(tried), -1).all(axis=1)
        usable &= np.broadcast_to(objective.allows(tried), tried.shape).all(axis=1)
        scores = next(terms).reshape(-1, count).sum(axis=1)
        scores[~(usable & np.isfinite(scores))] = -np.inf
        centre = tried[np.argmax(scores >= scores.max() - 2)]  # the first that will do, which is the least extreme
    return centre


def block_moments(centre: Array, block: Block) -> Sums:
    target = np.full((len(block.y), len(centre)), centre)
    if block.offset is not None:
        target -= block.offset.reshape(target.shape)
    return gram_matrix(block.X, block.weights), column_sums(block.weigh(target), block.X)


def constant_start(objective: Objective, rows: Rows, census: Census, centre: Array) -> Start | None:
    """None if the Gram matrix of the design has overflowed or underflowed."""
    family, basis = objective.family, objective.basis
    gram, moments = objective.total(rows, partial(block_moments, centre), gram=True)
    sizes = (gram.diagonal() + (0.0 if objective.ridge is None else objective.ridge))[basis.free.any(axis=0)]
    if not (sizes.min() > 1e-150 and sizes.max() < 1e150):
        return None
    information, informed = np.eye(len(centre)), False
    if family.closed_information and np.ndim(census.y) == 0:
        eta = centre[None] if has_several_predictors(family) else centre
        at_centre = family.information(eta, **mean_known(objective, census)).reshape(information.shape)
        if informed := bool(at_centre.diagonal().min() > 1e-100 and np.abs(at_centre).max() < 1e100):
            information = at_centre
    curvature = basis.restrict(information[:, None, :, None] * gram[:, None, :])
    inverse = invert(curvature if objective.ridge is None else curvature + objective.penalty())
    return Start(centre, inverse.times((information @ moments)[basis.free]), inverse, informed)


def regression_terms(target: Array, eta: Array, weights: Array) -> Iterator[Array]:
    """Weighted least squares, in the form of a family's terms."""
    yield weights * (target - eta)
    yield -(weights * (target - eta) ** 2).reshape(len(eta), -1).sum(axis=1) / 2
    yield -diagonal_rows(weights)


def central_gap(objective: Objective, start: Start) -> Array:
    """For each predictor, a typical distance from the boundary."""
    assert objective.bounds is not None
    gap = np.minimum(start.centre - objective.bounds[0], objective.bounds[1] - start.centre)
    return np.where(np.isfinite(gap), gap, 1.0)


def feasible_start(objective: Objective, rows: Rows, start: Start) -> Array:
    """The start, or else coefficients that pull every predictor inside the domain by least squares."""
    if objective.bounds is None or objective.evaluate(rows, start.coef, VALUE) is not None:
        return start.coef
    lower, upper = objective.bounds
    gap = central_gap(objective, start)

    def inward_terms(margin: Array, block: Block, eta: Array) -> Iterator[Array]:
        target = np.clip(eta, lower + margin, upper - margin)
        return regression_terms(target, eta, ((target != eta) + 1e-6) / gap**2)

    for share in (0.5, 1e-2, 1e-4, 1e-8):
        inward = Objective(objective.family, objective.basis, partial(inward_terms, share * gap), None, None, 1.0)
        progress = Progress(30)
        with suppress(FitError):
            newton(inward, rows, start.coef, progress, share * 1e-3, rest=None)
        if progress.last is not None:
            coef = objective.basis.working(progress.last[0].basis.original(progress.last[1]))
            if objective.evaluate(rows, coef, VALUE) is not None:
                return coef
    raise NotConverged(
        "no coefficients put every row's predictor inside the domain of this family and link; "
        "add an intercept column, or use a link under which every predictor is possible"
    )


def robust_start(objective: Objective, rows: Rows, start: Start) -> Array:
    """Least absolute deviations from each row's best predictor, roughly, by reweighting."""
    best_eta, coef = objective.family.best_eta, start.coef
    assert best_eta is not None

    def reweighted(coef: Array, width: float, block: Block) -> Sums:
        residual = best_eta(block.y, **block.known) - block.X @ objective.basis.table(coef)[0]
        residual = np.nan_to_num(residual - (0.0 if block.offset is None else block.offset), posinf=0.0, neginf=0.0)
        weights = block.weigh(1 / np.hypot(residual / width, 1.0))
        return gram_matrix(block.X, weights), column_sums(weights * residual, block.X), [np.median(np.abs(residual))]

    width = np.inf
    for _ in range(8):
        gram, moments, spreads = objective.total(rows, partial(reweighted, coef, width), gram=True)
        coef = coef + invert(objective.basis.restrict(gram)).times(moments[objective.basis.free[0]])
        if not (width := np.median(spreads) / 10) > 0:
            break
    return coef
