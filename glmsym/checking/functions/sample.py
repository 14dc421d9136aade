"""The rows at which a function is tried."""

import math
import random
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from glmsym.checking.functions.truth import Rows, Truth
from glmsym.core.nodes import Series
from glmsym.core.tolerance import LIMIT
from glmsym.derivation.probes import at_share, responses
from glmsym.lower.grid import predictor_values

_DISTANCES = (1e-12, 1e-8, 1e-5, 0.001, 0.03, 0.3, 1, 2, 3, 4, 6, 9, 13, 20, 30, 37, 40, 60, 100, 200, 360, 500, LIMIT)
_FEW_DISTANCES = (1e-6, 0.5, 3, 9, 20, 40, 100, 360, LIMIT)
_BODY = (0.13, 0.29, 0.43, 0.71, 0.89, 1.37)  # none is special, and most could pass for a probability
_SHARES = (0.1, 0.25, 0.45, 0.7, 0.9)


def width(truth: Truth) -> int:
    """The number of linear predictors."""
    if truth.model.size is None:
        return len(truth.link.eta)
    return truth.classes - truth.reference.link.has_reference


def bounds(truth: Truth, axis: int) -> tuple[float, float]:
    return truth.link.bounds[axis % len(truth.link.bounds)]


def typical(truth: Truth) -> Any:
    return np.resize(truth.link.typical, width(truth)) if truth.several else truth.link.typical[0]


def _vector_responses(truth: Truth) -> list[Any]:
    support, size, generator = truth.support, truth.classes, random.Random(0)
    if support.kind == "classes":
        return list(range(size))
    if support.kind == "counts":
        shares = [np.eye(size)[0], np.eye(size)[-1], *np.random.default_rng(0).dirichlet(np.ones(size), 3)]
        return [np.diff(np.round(np.cumsum([0, *share]) * support.upper)).tolist() for share in shares]
    if support.kind == "simplex":  # in 1024ths, which sum to 1 exactly
        cuts = [sorted(generator.sample(range(1, 1024), size - 1)) for _ in range(4)]
        return [(np.diff([0, *cut, 1024]) / 1024).tolist() for cut in cuts]
    return [[at_share(support, generator.random()) for _ in range(support.size or size)] for _ in range(4)]


def response_values(truth: Truth, far: bool) -> list[Any]:
    """The bulk of the support with its closed edges and, if `far`, its tails."""
    support = truth.support
    if not truth.model.is_univariate:
        return _vector_responses(truth)
    edges = [end for end, is_closed in zip((support.lower, support.upper), support.closed, strict=True) if is_closed]
    values = {*support.atoms, *edges, *(at_share(support, share) for share in _SHARES[:: 1 + far])}
    if support.kind == "integers" and math.isfinite(support.lower):
        values |= {y for y in (support.lower + 1, support.lower + 2) if y <= support.upper}
    if far:
        values |= {*responses(support, far=not truth.model.density.has(Series))}
    return sorted(map(float, values))


def _rows(truth: Truth, pairs: Sequence[tuple[Any, Any]]) -> Rows:
    ys, etas = zip(*pairs, strict=True)
    eta = np.array(etas, float).reshape(len(ys), -1)
    return Rows(np.array(ys), eta if truth.several else eta[:, 0])


def _near(truth: Truth, axis: int) -> list[float]:
    (lower, upper), centre = bounds(truth, axis), np.ravel(typical(truth))[axis]
    steps = [(side * step, abs(end - centre)) for side, end in ((-1, lower), (1, upper)) for step in _BODY]
    return sorted(round(centre + step * min(1, room / 1.5), 3) for step, room in steps)


def body(truth: Truth) -> Rows:
    """Ordinary rows, where any sound formula is accurate."""
    ys, axes = response_values(truth, far=False), [_near(truth, axis) for axis in range(width(truth))]
    if not truth.several:
        return _rows(truth, list(product(ys, axes[0])))
    generator = random.Random(1)
    return _rows(truth, [(y, [generator.choice(axis) for axis in axes]) for y in ys * 5])


def grid(truth: Truth) -> Rows:
    """Both tails of every predictor and the edges of its domain, at each y."""
    ys = response_values(truth, far=True)
    if not truth.several:
        return _rows(truth, list(product(ys, predictor_values(bounds(truth, 0), _DISTANCES))))
    generator, size = random.Random(2), width(truth)
    axes = [predictor_values(bounds(truth, axis), _FEW_DISTANCES) for axis in range(size)]
    near = [_near(truth, axis) for axis in range(size)]
    pairs = []
    for y, axis in product(ys[:: len(ys) // 2] if size < 3 else ys[-1:], range(min(size, 3))):
        others = [generator.choice(values) for values in near]
        pairs += [(y, [*others[:axis], value, *others[axis + 1 :]]) for value in axes[axis]]
    pairs += [(y, [generator.choice(values) for values in near]) for y in ys]
    if truth.model.size is not None:
        pairs += [(generator.choice(ys), [value] * size) for value in axes[0]]
        pairs += [(ys[0], [value, *typical(truth)[1:]]) for value in axes[0]]
    pairs += [(generator.choice(ys), [generator.choice(values) for values in axes]) for _ in range(240 // size**2)]
    return _rows(truth, pairs)


def dense(truth: Truth, count: int) -> Rows:
    """About `count` rows, in order of eta for each y: too many for high precision, but not for float64."""
    ys = response_values(truth, far=True)
    steps = np.sinh(np.linspace(0, np.arcsinh(LIMIT), count // (2 * len(ys) * width(truth))))[1:]
    distances = [float(f"{step:.4g}") for step in (*np.geomspace(1e-10, steps[0], len(steps) // 8), *steps)]
    centre, blocks = np.ravel(typical(truth)), []
    for axis in range(len(centre)):
        values = predictor_values(bounds(truth, axis), distances)
        blocks.append(np.where(np.arange(len(centre)) == axis, np.array(values)[:, None], centre))
    eta = np.concatenate(blocks)
    return Rows(
        np.repeat(ys, len(eta), axis=0), np.tile(eta, (len(ys), 1)) if truth.several else np.tile(eta[:, 0], len(ys))
    )


def near_best_fit(truth: Truth) -> Rows | None:
    """Rows at and beside mu = y, where residuals and deviances cancel."""
    if truth.several or truth.module is None or truth.module.FAMILY.best_eta is None:
        return None
    ys, (lower, upper) = response_values(truth, far=True), bounds(truth, 0)
    best = np.broadcast_to(truth.module.best_eta(np.array(ys), **truth.known), len(ys))
    pairs = [(y, eta * (1 + shift)) for y, eta in zip(ys, best, strict=True) for shift in (0, 1e-7, -1e-4, 0.01)]
    pairs = [(y, eta) for y, eta in pairs if lower < eta < upper and abs(eta) <= LIMIT]
    return _rows(truth, pairs) if pairs else None
