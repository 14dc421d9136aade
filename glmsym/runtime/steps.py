"""Which way a step should go when Newton's will not do, and how far."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from glmsym.runtime.blocks import Block, Rows, Sums
from glmsym.runtime.family import Array
from glmsym.runtime.linear import Inverse, invert
from glmsym.runtime.objective import CURVATURE, Objective, Point, diagonal_rows, linear_predictor


class Reach(NamedTuple):
    """What a step does to the rows' predictors."""

    change: float = 0.0  # the largest relative change
    trust: float = np.inf  # the multiple of the step that about doubles the largest, so that no row saturates
    edge: float = np.inf  # the multiple that goes most of the way to the domain's boundary
    flat: float = 0.0  # a gain, per unit of weight, that sums over these rows can barely resolve
    weight: float = 1.0  # of the average row


def predictor_and_move(objective: Objective, coef: Array, step: Array, block: Block) -> tuple[Array, Array]:
    family, basis = objective.family, objective.basis
    eta = linear_predictor(family, block.X, basis.table(coef), block.offset)
    return eta, linear_predictor(family, block.X, basis.table(step))


def block_reach(objective: Objective, coef: Array, step: Array, block: Block) -> Sums:
    eta, move = predictor_and_move(objective, coef, step, block)
    size, length = np.abs(eta), np.abs(move)
    largest = size.max(axis=0)
    scale, approach = size + (1 + 1e-6 * largest), 0.0
    if objective.bounds is not None:
        below, above = eta - objective.bounds[0], objective.bounds[1] - eta
        approach = np.maximum(-move / below, move / above).max()
        scale = np.minimum(scale, np.minimum(below, above))
        length += 1e-16 * largest  # within rounding of the boundary, a row is never at rest
    weight = len(eta) if block.weights is None else block.weights.sum()
    return [((length / scale).max(), (length.max(axis=0) / (4 + largest)).max(), approach)], len(eta), weight


def measure_step(objective: Objective, rows: Rows, coef: Array, step: Array) -> Reach:
    parts, count, weight = objective.total(rows, partial(block_reach, objective, coef, step))
    change, growth, approach = map(max, zip(*parts, strict=True))
    return Reach(
        change, 1 / growth, 0.9 / approach if approach > 0 else np.inf, 1e-13 * max(count, 1000), weight / count
    )


def line_search(objective: Objective, rows: Rows, point: Point, step: Array, order: int) -> Point | None:
    """Shorten the step until it stays in the domain and gains enough.

    Where the gain is lost in the rounding of the values, or they were not asked for, the slopes decide.
    """
    for _ in range(60):
        slope, shrink = point.gradient @ step, 0.25
        trial = objective.evaluate(rows, point.coef + step, order)
        if trial is not None:
            rise, slope_there = trial.value - point.value, trial.gradient @ step
            measurable = abs(rise) > 1e-12 * abs(point.value) and (slope > 1e-8 * point.unit or abs(rise) > 1e-6)
            if rise > 1e-4 * slope if measurable else slope_there >= -0.9 * slope:
                return trial
            shrink = min(max(slope / (slope - slope_there), 0.1), 0.5) if slope_there < 0 else 0.5
        step = step * shrink
    return None


def cautious_terms(objective: Objective, block: Block, eta: Array) -> Iterator[Array]:
    """The terms with a curvature that is safe to step by: the expected one where the observed may be negative, and
    never so small that a row on its own would ask to move far."""
    family = objective.family
    gradient, value, hessian = objective.terms(block, eta)
    if not family.concave and family.closed_information:
        expected = -family.information(eta, **block.known)
        hessian = expected if eta.ndim > 1 else np.minimum(hessian, expected)
    bends = np.abs(hessian if eta.ndim == 1 else hessian.diagonal(0, 1, 2))
    least = np.abs(gradient) / (4 + np.abs(eta).max(axis=0)) + 1e-13 * np.median(bends, axis=0)
    return iter((gradient, value, hessian - diagonal_rows(np.maximum(least - bends, 0.0))))


def cautious_step(objective: Objective, rows: Rows, point: Point, inverse: Inverse) -> Array:
    """For where Newton's step would go downhill or absurdly far."""
    cautious = objective._replace(terms=partial(cautious_terms, objective)).evaluate(rows, point.coef, CURVATURE)
    step = (inverse if cautious is None else invert(cautious.curvature)).times(point.gradient)
    if inverse.upturn is not None and point.gradient @ step <= 1e-4 * point.unit:  # a saddle
        step += inverse.upturn * np.copysign(np.sqrt(point.unit), inverse.upturn @ point.gradient)
    return step
