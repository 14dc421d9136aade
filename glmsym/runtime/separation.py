"""Telling an estimate that runs off to infinity from one that is merely large."""

from functools import partial

import numpy as np

from glmsym.runtime.blocks import Block, Rows, Sums, dense
from glmsym.runtime.errors import NoFiniteEstimate
from glmsym.runtime.family import Array
from glmsym.runtime.linear import invert
from glmsym.runtime.objective import Objective, Point, diagonal_rows, held_in_range, nearest_accurate
from glmsym.runtime.steps import measure_step, predictor_and_move


def far_slopes(objective: Objective, coef: Array, step: Array, distances: list[int], flat: bool, block: Block) -> Sums:
    """The slope of the log-likelihood along the step, at each of these multiples of it."""
    eta, move = predictor_and_move(objective, coef, step, block)
    move[np.abs(move) < 1e-13 * np.abs(eta)] = 0.0
    slopes = []
    for distance in distances:
        far = eta + distance * move
        probe = nearest_accurate(objective.family, far)
        gradient = next(objective.terms(block, held_in_range(probe, [next(objective.terms(block, probe))])))
        # A probe that stops at the end of the accurate range counts only if the likelihood is already flat.
        telling = objective.allows(far).all() and (flat or np.array_equal(probe, far))
        slopes.append(np.vdot(block.weigh(gradient), move) if telling else np.nan)
    return (np.array(slopes),)


def flat_part(objective: Objective, rows: Rows, point: Point) -> Array:
    """The part of the coefficients that lies in directions where the likelihood has lost all its curvature."""
    predictors = len(objective.basis.free)

    def plain_gram(block: Block) -> Sums:
        ones = np.ones((len(block.y), predictors))
        return (objective.gram(block, diagonal_rows(ones)),)

    gram = objective.basis.restrict(objective.total(rows, plain_gram, gram=True)[0])
    floor = 1e-9 * gram * np.max(point.curvature.diagonal() / gram.diagonal())
    inverse, part = invert(point.curvature + floor), point.coef
    for _ in range(3):
        part = inverse.times(floor @ part)
    return part


def moving_columns(objective: Objective, rows: Rows, step: Array) -> set[int]:
    """The columns of X through which a step changes the predictors."""
    table = objective.basis.table(step)

    def sizes(block: Block) -> Sums:
        return [np.abs(dense(block.X)).max(axis=0)], [np.abs(objective.basis.design(block.X) @ table.T).max()]

    columns, moves = rows.total(sizes)
    effects = np.abs(objective.basis.original(step)).max(axis=0) * np.max(columns, axis=0)
    return set(np.flatnonzero(effects > 1e-5 * max(moves)).tolist())


def runaway_columns(objective: Objective, rows: Rows, coef: Array, step: Array, gain: float) -> set[int]:
    """The step's columns, if the likelihood never turns down along it, next to the `gain` that is left there."""
    if not measure_step(objective, rows, coef, step).change > 1e-3:
        return set()
    # With several predictors and no concavity, the path may curve: then only its next stretch can be followed.
    curved = gain > 0 and len(objective.basis.free) > 1 and not objective.family.concave
    distances = [2, 4, 8] if curved else [2, 16, 128, 1024, 8192]
    (slopes,) = objective.total(rows, partial(far_slopes, objective, coef, step, distances, gain > 0))
    if not (slopes >= -0.01 * gain).all():
        return set()
    columns = moving_columns(objective, rows, step)
    return set() if objective.ridge is not None and objective.ridge[list(columns)].any() else columns


def refuse_runaway(objective: Objective, rows: Rows, point: Point, step: Array, gain: float) -> None:
    """Raise if the step, the flat part of the coefficients, or all of them can grow for ever at no loss."""
    along = partial(runaway_columns, objective, rows, point.coef, gain=gain)
    flat = flat_part(objective, rows, point)
    change = measure_step(objective, rows, point.coef, flat).change
    if columns := along(step) | (along(flat / change) if change > 0.01 else set()) or along(point.coef):
        raise no_finite_estimate(objective, columns)


def no_finite_estimate(objective: Objective, columns: set[int]) -> NoFiniteEstimate:
    simpler = "; or the data may suit a family with fewer parameters" * (len(objective.family.predictors) > 1)
    return NoFiniteEstimate(
        "no finite estimate exists: the likelihood keeps rising as the coefficients go to infinity (separation). "
        "Remove these columns, merge their levels with others, or penalise them with ridge" + simpler,
        sorted(columns),
    )
