"""Saying where a function fails, and where it is safe."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from glmsym.checking.functions import sample
from glmsym.checking.functions.examine import Comparison
from glmsym.checking.functions.report import shown
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import largest
from glmsym.runtime.family import Array

Range = tuple[float, float]


def safe_range(comparison: Comparison, bad: Array) -> Range | None:
    """The range of eta around an ordinary value in which no row is bad; with several predictors, of each of them."""
    rows, centre = comparison.rows, sample.typical(comparison.subject.truth)
    judged = np.isfinite(largest(comparison.expected))
    if rows.eta.ndim > 1:
        reach = largest(rows.eta)
        radius = reach[judged & (reach < reach[bad].min(initial=np.inf))].max(initial=0)
        return (-_inward(radius, 0), _inward(radius, 0)) if radius > np.abs(centre).max() else None
    # The stretches between bad values, of which the one with most ordinary rows is chosen.
    stretch = np.searchsorted(np.unique(rows.eta[bad]), rows.eta)
    is_good = judged & ~np.isin(rows.eta, rows.eta[bad])
    ordinary = stretch[is_good & (np.abs(rows.eta - centre) < 1.5) & (np.abs(rows.eta - centre) > 0.01)]
    if not len(ordinary):
        return None
    good = rows.eta[is_good & (stretch == np.bincount(ordinary).argmax())]
    lower, upper = good.min(), good.max()
    # A short gap between failures says more about the values of y that were tried than about eta.
    is_gap = upper - lower < 3 and np.any(rows.eta[bad] < lower) and np.any(rows.eta[bad] > upper)
    return None if is_gap or len(np.unique(good)) < 5 else (_inward(lower, upper), _inward(upper, lower))


def _inward(end: float, towards: float) -> float:
    """With three digits, and no further out than it was."""
    rounding = ROUND_CEILING if towards > end else ROUND_FLOOR
    return float(Context(prec=3, rounding=rounding).create_decimal(repr(float(end))))


def window(comparison: Comparison, bad: Array) -> str | None:
    """Words for the values of eta that fail, if they lie between others that pass."""
    eta = comparison.rows.eta
    if eta.ndim > 1:
        return None
    lower, upper = eta[bad].min(), eta[bad].max()
    if upper - lower > 1 or not (eta.min() < lower - 0.01 and upper + 0.01 < eta.max()):
        return None
    return f"at η = {shown(lower)}" if lower == upper else f"between η = {shown(lower)} and {shown(upper)}"


def within(subject: Subject, span: Range) -> str:
    return f"for {shown(span[0], 17)} ≤ {'each ' * subject.truth.several}η ≤ {shown(span[1], 17)}"


def failing_responses(comparison: Comparison, bad: Array) -> tuple[str, Array] | None:
    """Where ordinary values of eta fail for some y only: words for those y, and the rows that have one."""
    y = comparison.rows.y
    if y.ndim > 1:
        return None
    is_ordinary = (comparison.distance < 1.5) & np.isfinite(largest(comparison.expected))
    values = np.unique(y[is_ordinary])
    failing = np.array([value for value in values if np.mean(bad[is_ordinary & (y == value)]) > 0.6])
    if not 0 < len(failing) < len(values) or np.mean(bad[is_ordinary & ~np.isin(y, failing)]) > 0.05:
        return None
    if len(failing) > 1 and np.all(failing == values[-len(failing) :]):
        return f"for y ≥ {shown(failing[0])}", y >= failing[0]
    if len(failing) > 2 and np.all(failing == values[: len(failing)]):
        return f"for y ≤ {shown(failing[-1])}", y <= failing[-1]
    return f"at y = {' and '.join(map(shown, failing[:4]))}{', among others' * (len(failing) > 4)}", np.isin(y, failing)
