"""Which of many points are worth the price of a reference value: those where rounding looks able to do harm."""

import math
import random
from collections.abc import Sequence

import numpy as np

from glmsym.build.loading import in_float64
from glmsym.build.subject import ROW_FUNCTIONS, Subject
from glmsym.core.precise import Point
from glmsym.derivation.probes import concrete, known_values, settings
from glmsym.runtime.recompute import DOUBTFUL, with_risks
from glmsym.spec.model import Model


def many_settings(model: Model, shares: Sequence[float], far: bool) -> list[Point]:
    """Values of y and the known parameters, with those of y at which a term is apt to vanish."""
    found: list[Point] = [at for spread in (1.3, 0.7, 1.07) for at in settings(model, shares, far, spread)]
    for known in known_values(model, shares):
        support = concrete(model.support, known)
        ends = (support.lower, support.upper)
        middle = sum(ends) / 2 if support.kind == "interval" else math.nan
        inner = [y for y in (-1, 0, 1, 2, middle, *known.values()) if ends[0] < y < ends[1]]
        if support.kind != "points":
            values = {*inner, *(end for end, is_closed in zip(ends, support.closed, strict=True) if is_closed)}
            found += [known | {model.y: float(y)} for y in sorted(values) if support.kind == "interval" or y % 1 == 0]
    return found


@np.errstate(all="ignore")
def suspects(subject: Subject, points: Sequence[Point], generator: random.Random) -> list[Point]:
    """Only points that have a reference value are chosen."""
    y, eta, known = subject.rows(points)
    chosen, doubtful = [], []
    for order, name in enumerate(ROW_FUNCTIONS):
        function = in_float64(subject.module, name)
        try:
            values, risks = with_risks(function, order, [y, eta], known)
        except Exception:
            continue  # edited code may take plain arrays only, and the other points judge it still
        is_nan = np.isnan(values).reshape(len(points), -1).any(axis=1)
        doubtful += np.flatnonzero(~(risks < DOUBTFUL)).tolist()
        if not subject.recomputes:
            worst = int(np.argmax(np.nan_to_num(risks, posinf=0)))
            chosen += [worst] * bool(risks[worst] > DOUBTFUL) + _some(np.flatnonzero(is_nan).tolist(), generator)
    chosen += _some(doubtful, generator)
    return [points[i] for i in sorted(set(chosen)) if not math.isnan(subject.truth(points[i])[0])]


def _some(rows: list[int], generator: random.Random) -> list[int]:
    return [rows[int(generator.random() * len(rows))] for _ in rows[:2]]
