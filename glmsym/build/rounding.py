"""Which of the mean, the variance and the information lose digits in float64."""

import random
from collections.abc import Iterator

import numpy as np
import sympy as sp

from glmsym.build.subject import Subject
from glmsym.core.nodes import Terms
from glmsym.core.precise import Point
from glmsym.core.tolerance import LIMIT, RELATIVE, TINY, nudged
from glmsym.derivation.moments import Matrix, Vector, as_array
from glmsym.lower.grid import predictor_values
from glmsym.lower.kernel import Kernel

_DISTANCES = (1e-7, 5e-3, 0.5, 3.3, 9, 19, 42, 120, 370, LIMIT)


def rounded_moments(subject: Subject, kernel: Kernel) -> Iterator[str]:
    """Each is held against its own form in high precision, so that only rounding shows."""
    points = _points(subject) if not subject.link.has_reference else []
    for name in ("mean", "variance", "information"):
        entries = getattr(kernel, name)
        if entries is not None and points and not sp.Tuple(*sp.flatten(entries)).has(Terms):
            values = subject.call(name, subject.eta(points), **subject.known(points))
            if name == "information" and subject.dispersion:
                values = (values.T * subject.known(points)[subject.dispersion.name]).T
            if not all(_is_accurate(subject, entries, *pair) for pair in zip(points, values, strict=True)):
                yield name


def _points(subject: Subject) -> list[Point]:
    generator, setting = random.Random(0), subject.link.points[0]
    width, bounds = len(subject.reference.coordinates(setting)), subject.link.bounds
    axes = [predictor_values(bounds[axis % len(bounds)], _DISTANCES) for axis in range(width)]
    shuffled = [sorted(axis * min(width, 2), key=lambda _: generator.random()) for axis in axes]
    return [subject.reference.placed(setting, eta) for eta in zip(*shuffled, strict=False)]


def _is_accurate(subject: Subject, entries: Vector | Matrix, point: Point, got: np.ndarray) -> bool:
    truth = as_array(entries, point, floor=TINY * 1e-6)
    if not (size := np.max(np.abs(truth))) < 1e306:
        return True
    miss, slack = np.max(np.abs(np.ravel(got) - np.ravel(truth))), max(TINY, RELATIVE * size)
    if miss > slack:
        moved = subject.reference.placed(point, [nudged(eta) for eta in subject.reference.coordinates(point)])
        slack += np.max(np.abs(as_array(entries, moved, floor=TINY * 1e-6) - truth))
    return bool(miss <= slack)
