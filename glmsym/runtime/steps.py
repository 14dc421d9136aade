"""How far a step may go, and whether it leads to infinity."""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmsym.runtime.blocks import Block, Rows, Sums, dense
from glmsym.runtime.errors import NoFiniteEstimate
from glmsym.runtime.family import Array
from glmsym.runtime.objective import Objective, Point, held_in_range, linear_predictor


class Reach(NamedTuple):
    """What a step does to the rows' predictors."""

    change: float = 0.0  # the largest relative change
    trust: float = (
        np.inf
    )  # the multiple of the step that about doubles the largest, and so saturates no row by accident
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


def far_slopes(objective: Objective, coef: Array, step: Array, block: Block) -> Sums:
    """The slope of the log-likelihood along the step, at distances of up to thousands of steps."""
    eta, move = predictor_and_move(objective, coef, step, block)
    move[np.abs(move) < 1e-13 * np.abs(eta)] = 0.0
    # A path that is curved, as it may be with several predictors and no concavity, is straight only for a while.
    distances = (2, 4, 8) if eta.ndim == 2 and not objective.family.concave else (2, 16, 128, 1024, 8192)
    slopes = []
    for distance in distances:
        far = eta + distance * move
        gradient = next(objective.terms(block, held_in_range(far, [next(objective.terms(block, far))])))
        slopes.append(np.vdot(block.weigh(gradient), move) if objective.allows(far).all() else np.nan)
    return np.array(slopes), [np.abs(move).max()]


def refuse_runaway(objective: Objective, rows: Rows, coef: Array, step: Array, gain: float) -> None:
    """Raise if the likelihood never turns down, next to the `gain` that is left, along the step or away from 0."""
    for direction in (step, coef):
        slopes, lengths = objective.total(rows, partial(far_slopes, objective, coef, direction))
        if max(lengths) > 1e-3 and (slopes >= -0.01 * gain).all():
            break
    else:
        return
    (sizes,) = rows.total(lambda block: ([np.abs(dense(block.X)).max(axis=0)],))
    effects = np.abs(objective.basis.original(direction)).max(axis=0) * np.max(sizes, axis=0)
    columns = np.flatnonzero(effects > 1e-5 * max(lengths))
    if objective.ridge is None or not objective.ridge[columns].any():
        raise NoFiniteEstimate(
            "no finite estimate exists: the likelihood keeps rising as the coefficients go to infinity (separation). "
            "Remove these columns, merge their levels with others, or penalise them with ridge",
            columns,
        )
