"""A function that is dear for each row but smooth in a few numbers, read off Chebyshev interpolants."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from glmsym.fitting.design import row_blocks
from glmsym.runtime.family import Array

RowFunction = Callable[[Array], Array]

_FEW_POINTS = 400
_NODES = (5, 7, 11, 19, 33)  # tried in turn along each axis


def interpolated(function: RowFunction, points: Array, tolerance: RowFunction) -> Array:
    """`function(points)`, a row of values for each row. `tolerance` gives the errors allowed in such values.

    A grid over the points' box is refined along its worst axis while that helps; then the box is halved. Where the
    function is not smooth, that ends in boxes of so few points that each is worked out itself.
    """
    low, high = points.min(axis=0), points.max(axis=0)
    if len(points) < _FEW_POINTS or not np.isfinite(high - low).all():
        return function(points)
    axes = np.flatnonzero(high - low > 1e-13 * np.abs(high))
    if not len(axes):
        return np.repeat(function(points[:1]), len(points), axis=0)
    centre, radius = (high + low)[axes] / 2, (high - low)[axes] / 2
    levels, before = np.zeros(len(axes), int), np.full(len(axes), np.inf)
    while 4 * np.prod(sizes := np.take(_NODES, levels), dtype=float) < len(points):
        grid = np.tile(low, (sizes.prod(), 1))
        grid[:, axes] = (
            centre + radius * np.reshape(np.meshgrid(*map(chebpts2, sizes), indexing="ij"), (len(axes), -1)).T
        )
        values = function(grid)
        coef = _coefficients((values - values[0]).reshape(*sizes, -1))  # so that a constant is exact
        allowed = tolerance(values).min(axis=0) + 5e-324
        tails = np.array([np.max(np.abs(coef.take([-2, -1], axis)) / allowed) for axis in range(len(axes))])
        if tails.max() <= 1:
            return np.asarray(values[0] + _series(coef, (points[:, axes] - centre) / radius))
        worst = np.argmax(tails)
        if not tails[worst] < before[worst] / 5 or sizes[worst] == _NODES[-1]:
            result = np.empty((len(points), values.shape[1]))
            for half in np.array_split(np.argsort(points[:, axes[worst]]), 2):
                result[half] = interpolated(function, points[half], tolerance)
            return result
        levels[worst], before[worst] = levels[worst] + 1, tails[worst]
    return function(points)


def _coefficients(values: Array) -> Array:
    """From values at the nodes. The last axis holds several functions."""
    for size in values.shape[:-1]:
        values = np.moveaxis(np.tensordot(np.linalg.inv(chebvander(chebpts2(size), size - 1)), values, 1), 0, -2)
    return values


def _series(coef: Array, places: Array) -> Array:
    parts = []
    for rows in row_blocks(len(places), coef.size):
        bases = (chebvander(x, size - 1) for x, size in zip(places[rows].T, coef.shape, strict=False))
        basis = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), bases)
        parts.append(basis @ coef.reshape(basis.shape[1], -1))
    return np.concatenate(parts)
