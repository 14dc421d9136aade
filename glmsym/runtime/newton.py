"""Three ways up the objective: Newton's method, BFGS and gradient ascent."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import Rows
from glmsym.runtime.errors import NotConverged
from glmsym.runtime.family import Array
from glmsym.runtime.linear import EPSILON, ILL_CONDITIONED, SINGULAR, Inverse, invert
from glmsym.runtime.objective import CURVATURE, GRADIENT, VALUE, Objective, Point
from glmsym.runtime.separation import flat_part, moving_columns, no_finite_estimate, refuse_runaway
from glmsym.runtime.steps import Reach, cautious_step, line_search, measure_step

TOLERANCE = 1e-6  # the error allowed in each coefficient, in standard errors


class Optimum(NamedTuple):
    objective: Objective
    coef: Array
    unit: float
    inverse: Inverse  # of the curvature near the optimum
    final_curvature: bool = False  # or at it, and from all rows
    step: Any = None  # Newton's last


@dataclass
class Progress:
    """Counts the steps and, if `path` is a list, records them."""

    limit: int
    path: list[tuple[Array, float]] | None = None
    steps: int = 0
    last: tuple[Objective, Array] | None = None

    def restart(self) -> None:
        self.steps, self.last, self.path = 0, None, None if self.path is None else []

    def visit(self, objective: Objective, rows: Rows, coef: Array, *, step: bool = True) -> None:
        if step and self.steps >= self.limit:
            raise NotConverged(f"the fit has not converged after {self.limit} iterations; raise max_iterations")
        self.steps += bool(step)
        self.last = objective, coef
        if self.path is not None and (step or not self.path):
            self.path.append((objective.basis.original(coef), objective.plain_value(rows, coef)))


def begin(objective: Objective, rows: Rows, coef: Array, order: int) -> Point:
    point = objective.evaluate(rows, coef, order)
    if point is None:
        raise NotConverged("the likelihood or its derivatives overflow; rescale y, the offset or the weights")
    return point


def rounding_gain(point: Point, diagonal: Array) -> float:
    """The gain that is promised at the optimum itself, since the coefficients are rounded."""
    return float(diagonal @ (4 * EPSILON * point.coef) ** 2)


def newton(
    objective: Objective,
    rows: Rows,
    coef: Array,
    progress: Progress,
    tolerance: float = TOLERANCE,
    rest: float | None = 1e-4,
    edge_steps: float = np.inf,
) -> Optimum:
    """Newton's method. It gives up after `edge_steps` steps that the domain's boundary has cut short.

    Where no estimate exists, the gain of a step vanishes too, but its length does not. So convergence also needs every
    row's predictor to change by less than the share `rest`; None says that the estimate is known to exist.
    """
    point, least, idle = begin(objective, rows, coef, CURVATURE), np.inf, 0
    progress.visit(objective, rows, coef, step=False)
    while idle < 10 and edge_steps >= 0:
        inverse = invert(point.curvature)
        if inverse.inflation > ILL_CONDITIONED:
            objective, point, inverse = recondition(objective, rows, point, inverse)
        definite = inverse.inflation < SINGULAR
        step = inverse.times(point.gradient)
        gain, noise = float(point.gradient @ step), rounding_gain(point, np.abs(point.curvature.diagonal()))
        # The step that is still to be taken leaves an error of about its length squared.
        small = gain <= (10 * tolerance) ** 2 * point.unit + noise or least <= gain <= 1e-15 * abs(point.value)
        brisk = objective.bounds is None and not small and gain < 0.2 * least  # such steps need no watching
        reach = Reach() if rest is None or brisk else measure_step(objective, rows, point.coef, step)
        if small and definite and reach.change <= (rest or 0.0):
            progress.visit(objective, rows, point.coef + step, step=gain > 1e-20 * point.unit)
            final = objective.family.observed_is_expected and rest is not None and reach.change < 1e-9
            return Optimum(objective, point.coef + step, point.unit, inverse, final, step)
        if not definite or reach.trust < 0.01:
            step = cautious_step(objective, rows, point, inverse)
            reach, gain = measure_step(objective, rows, point.coef, step), float(point.gradient @ step)
        if noise > point.unit and len(objective.basis.free) > 1 and reach.change > 1e-3:
            raise no_finite_estimate(objective, moving_columns(objective, rows, step))  # a spread is collapsing
        if gain <= reach.flat * (point.unit if objective.unit is None else reach.weight):
            refuse_runaway(objective, rows, point, step, gain)
        following = line_search(objective, rows, point, step * min(1.0, reach.trust, reach.edge), CURVATURE)
        if following is None:
            break
        progressed = gain < 0.9 * least or following.value > point.value + 1e-12 * abs(point.value)
        point, least, idle = following, min(gain, least), 0 if progressed else idle + 1
        edge_steps -= reach.edge < 1
        if progress.steps == progress.limit or progress.steps % 40 == 39:
            refuse_runaway(objective, rows, point, step, 0.0)
        progress.visit(objective, rows, point.coef)
    if edge_steps < 0:
        raise NotConverged("the fit has not converged: its steps keep meeting the boundary of the domain")
    refuse_runaway(objective, rows, point, step, 0.0)
    raise NotConverged(
        "the fit has not converged: the likelihood is too flat to show its top, as under near separation; try ridge",
        sorted(moving_columns(objective, rows, flat_part(objective, rows, point))),
    )


def recondition(objective: Objective, rows: Rows, point: Point, inverse: Inverse) -> tuple[Objective, Point, Inverse]:
    """Move to columns that are orthonormal under the rows' present curvature, as a QR factorisation would."""
    basis = objective.basis
    predictors, columns = np.nonzero(basis.free[:, basis.free.any(axis=0)])
    spread = np.eye(columns.max() + 1)[columns]
    shared = invert(spread.T @ (point.curvature * (predictors[:, None] == predictors)) @ spread)
    if 1e3 < shared.inflation < SINGULAR:
        table = np.zeros((len(basis.free), len(shared.root)))
        table[predictors, columns] = point.coef
        coef = np.linalg.solve(shared.root, table.T)[columns, predictors]
        rotated = objective._replace(basis=basis.rotated(shared.root))
        moved = rotated.evaluate(rows, coef, CURVATURE)
        if moved is not None and abs(moved.value - point.value) <= 1e-8 * (abs(point.value) + point.unit):
            return rotated, moved, invert(moved.curvature)
    return objective, point, inverse


def quasi_newton(guess: Optimum, rows: Rows, progress: Progress, tolerance: float, *, near: bool) -> Optimum:
    """BFGS from a guess at the optimum and its curvature. It cannot tell whether an estimate exists.

    `near` the optimum, gradients alone are enough to judge a step.
    """
    objective, inverse, order = guess.objective, guess.inverse, GRADIENT if near else VALUE
    point: Point | None = begin(objective, rows, guess.coef, order)
    history: list[tuple[Array, Array, float]] = []
    variances, gains = np.vecdot(inverse.root, inverse.root), []
    while point is not None and len(history) < 50:
        step = bfgs_step(inverse, history, point.gradient)
        gains.append(point.gradient @ step)
        # The step leaves a share of the error, judged by how the last two shrank it.
        share = min(1.0, 1e-3 + 4 * max((b / a for a, b in pairwise(gains[-3:])), default=1.0))
        unit = min(point.unit, guess.unit)  # far from the optimum, a dispersion seems huge
        if share * np.max(step**2 / variances) <= tolerance**2 * unit + rounding_gain(point, 1 / variances):
            progress.visit(objective, rows, point.coef + step)
            return Optimum(objective, point.coef + step, unit, inverse)
        previous, point = point, line_search(objective, rows, point, step, order)
        if point is not None:
            progress.visit(objective, rows, point.coef)
            move, fall = point.coef - previous.coef, previous.gradient - point.gradient
            if not (bend := move @ fall) > 0:
                break
            history.append((move, fall, bend))
    raise NotConverged("the fit has not converged")


def bfgs_step(inverse: Inverse, history: list[tuple[Array, Array, float]], gradient: Array) -> Array:
    """The two-loop recursion, over each past move, the fall in the gradient along it, and their product."""
    shares = []
    for move, fall, bend in reversed(history):
        shares.append(move @ gradient / bend)
        gradient = gradient - shares[-1] * fall
    step = inverse.times(gradient)
    for (move, fall, bend), share in zip(history, reversed(shares), strict=True):
        step += (share - fall @ step / bend) * move
    return step


def gradient_ascent(objective: Objective, rows: Rows, coef: Array, metric: Inverse, progress: Progress) -> Array:
    """Steps along the gradient, taken in the orthonormal columns that `metric` gives, until it has vanished."""
    point, length = begin(objective, rows, coef, VALUE), 1.0
    progress.visit(objective, rows, coef, step=False)
    first = point.gradient @ metric.times(point.gradient)
    while point.gradient @ (direction := metric.times(point.gradient)) > 1e-14 * first:
        reach = measure_step(objective, rows, point.coef, length * direction)
        following = line_search(objective, rows, point, length * min(1.0, reach.trust, reach.edge) * direction, VALUE)
        if following is None or np.array_equal(following.coef, point.coef):
            break
        move, fall = following.coef - point.coef, point.gradient - following.gradient
        length = move @ fall / (fall @ metric.times(fall)) if move @ fall > 0 else 2 * length  # Barzilai and Borwein
        point = following
        progress.visit(objective, rows, point.coef)
    return point.coef
