"""The plan of a fit: quick routes first, and a careful one that has the last word if they fail."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glmsym.runtime.basis import careful_basis
from glmsym.runtime.blocks import Rows
from glmsym.runtime.continuation import follow_barrier, follow_kinks
from glmsym.runtime.errors import FitError, InvalidData, NotConverged
from glmsym.runtime.family import Array
from glmsym.runtime.inputs import Census, refuse_bad_rows
from glmsym.runtime.linear import ILL_CONDITIONED
from glmsym.runtime.newton import TOLERANCE, Optimum, Progress, gradient_ascent, newton, quasi_newton
from glmsym.runtime.objective import VALUE, Objective
from glmsym.runtime.sampling import representative_rows
from glmsym.runtime.starts import Start, central_eta, central_gap, feasible_start, robust_start, scoring_start


class Problem(NamedTuple):
    """An objective in a well-conditioned basis, its data, and a start."""

    objective: Objective
    rows: Rows
    census: Census
    start: Start


def pose(objective: Objective, rows: Rows, census: Census, centre: Array) -> Problem:
    """Keep the columns as they are if their Gram matrix is sound, and otherwise factorise the design."""
    start = scoring_start(objective, rows, census, centre)
    if start is None or not start.inverse.inflation < ILL_CONDITIONED:
        refuse_bad_rows(objective.family, rows)
        objective = objective._replace(basis=careful_basis(objective.basis, rows, objective.ridge, census.weight))
        if not objective.basis.free.any():
            raise InvalidData("every column of X is zero")
        start = scoring_start(objective, rows, census, centre)
    if start is None:
        raise InvalidData("the weights are too large or too small to sum; rescale them")
    return Problem(objective, rows, census, start)


def climb(problem: Problem, coef: Array, progress: Progress, tolerance: float) -> Optimum:
    """Newton's method from one start, by way of smoother objectives if a kink or the boundary is in the way."""
    objective, rows = problem.objective, problem.rows
    if objective.family.kinked:
        return follow_kinks(objective, rows, coef, progress)
    try:
        return newton(objective, rows, coef, progress, tolerance, min(tolerance, 3e-3), edge_steps=4)
    except NotConverged:
        if objective.bounds is None or progress.steps >= progress.limit:
            raise
    return follow_barrier(objective, rows, coef, central_gap(objective, problem.start), progress)


def careful_optimum(problem: Problem, given: Array | None, progress: Progress, tolerance: float) -> Optimum:
    """Climb from the caller's start if that works. Without concavity, two starts guard against a lesser peak."""
    objective, rows, _, start = problem
    if given is not None and objective.evaluate(rows, coef := objective.basis.working(given), VALUE) is not None:
        try:
            return climb(problem, coef, progress, tolerance)
        except NotConverged:
            if progress.steps >= progress.limit and progress.limit < 100:  # the caller's own limit, not a bad start
                raise
            progress.restart()
    starts = [feasible_start(objective, rows, start)]
    if not objective.family.concave and objective.family.best_eta is not None and len(start.centre) == 1:
        starts.append(robust_start(objective, rows, start))
    if len(starts) == 1 or not objective.plain_value(rows, starts[1]) > objective.plain_value(rows, starts[0]):
        return climb(problem, starts[0], progress, tolerance)
    outcomes: list[tuple[float, Optimum | FitError, Progress]] = []
    for coef in starts:
        attempt = Progress(progress.limit, None if progress.path is None else [])
        try:
            optimum = climb(problem, coef, attempt, tolerance)
            outcomes.append((optimum.value + 1e-9 * abs(optimum.value), optimum, attempt))
        except FitError as error:
            reached = attempt.last[0].plain_value(rows, attempt.last[1]) if attempt.last else np.nan
            outcomes.append((np.nan_to_num(reached, nan=-np.inf), error, attempt))
    _, outcome, attempt = max(outcomes, key=lambda outcome: outcome[0])
    vars(progress).update(vars(attempt))
    if isinstance(outcome, FitError):
        raise outcome
    return outcome


def local_optimum(problem: Problem, given: Array | None, progress: Progress, tolerance: float) -> Optimum:
    """Where Hessians are dear, most of the way can be covered without them."""
    objective, rows, census, start = problem
    if given is None and progress.path is None and objective.family.concave and not objective.family.kinked:
        with suppress(FitError):
            if start.exact:
                optimum = quasi_newton(objective, rows, start.coef, start.inverse, progress, tolerance, near=True)
                return optimum._replace(final_curvature=True)
            if start.informed and objective.bounds is None and census.size * len(start.coef) ** 2 > 2e6:
                rough = quasi_newton(objective, rows, start.coef, start.inverse, progress, tolerance**0.5, near=False)
                return newton(objective, rows, rough.coef, progress, tolerance, min(tolerance, 3e-3))
        progress.restart()
    return careful_optimum(problem, given, progress, tolerance)


def sample_stride(census: Census, objective: Objective) -> float:
    """How many rows each sampled row stands for."""
    columns = objective.basis.free.shape[1]
    size = min(max(3000, 20 * np.sqrt(census.size * columns) / 3), 2e7 / columns)
    return max(census.size / size, 16.0) if census.size >= max(30_000, 160 * columns) else 1.0


def pose_sample(objective: Objective, rows: Rows, census: Census, centre: Array, stride: float) -> Problem | None:
    """The problem on a sample, if that is well conditioned."""
    sample = representative_rows(objective, rows, stride)
    if objective.ridge is not None:
        objective = objective._replace(ridge=objective.ridge / stride)
    start = None if sample is None else scoring_start(objective, sample, census, centre)
    if sample is None or start is None or not start.inverse.inflation < ILL_CONDITIONED:
        return None
    return Problem(objective, sample, census._replace(size=len(sample.y)), start)


def maximise(objective: Objective, rows: Rows, census: Census, given: Array | None, progress: Progress) -> Optimum:
    """Fit a sample first, and go on with its curvature. If the sample has an estimate, so have all the rows."""
    centre, stride, problem = central_eta(objective, rows, census), sample_stride(census, objective), None
    if stride > 1 and given is None and progress.path is None and not objective.family.kinked:
        sampled = pose_sample(objective, rows, census, centre, stride)
        if sampled is None:  # only all rows can say what is aliased
            problem = pose(objective, rows, census, centre)
            sampled = pose_sample(problem.objective, rows, census, centre, stride)
        with suppress(FitError):
            if sampled is not None:
                guess = local_optimum(sampled, None, Progress(40), 0.1)
                whole = guess.objective._replace(ridge=objective.ridge)
                if not rows.in_memory or objective.bounds is not None:
                    return newton(
                        whole, rows, guess.coef, progress, rest=None if objective.bounds is None else 1e-5, edge_steps=4
                    )
                inverse = guess.inverse._replace(root=guess.inverse.root / np.sqrt(stride))
                return quasi_newton(whole, rows, guess.coef, inverse, progress, TOLERANCE, near=True)
        progress.restart()
    return local_optimum(problem or pose(objective, rows, census, centre), given, progress, TOLERANCE)


def maximise_by_gradients(
    objective: Objective, rows: Rows, census: Census, given: Array | None, progress: Progress
) -> Optimum:
    """Gradient ascent cannot tell an optimum from a plateau or the boundary, so Newton's method checks its end."""
    problem = pose(objective, rows, census, central_eta(objective, rows, census))
    objective, coef = problem.objective, None if given is None else problem.objective.basis.working(given)
    if coef is None or objective.evaluate(rows, coef, VALUE) is None:
        coef = feasible_start(objective, rows, problem.start)
    try:
        coef = gradient_ascent(objective, rows, coef, problem.start.inverse, progress)
    except NotConverged:
        careful_optimum(problem, None, Progress(500), TOLERANCE)  # raises if there is a deeper cause
        raise
    return careful_optimum(problem, objective.basis.original(coef), progress, TOLERANCE)
