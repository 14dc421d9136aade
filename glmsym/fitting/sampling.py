"""Quantiles of any density, and draws from it, with no knowledge of its family."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmsym.runtime.distribution import LogDensity, discretise, log_total
from glmsym.runtime.family import Array, Domain

_SLICES = 16  # of the gap between two nodes
_SWEEPS = 150  # Metropolis steps for each entry of a vector


@np.errstate(all="ignore")
def quantiles(log_density: LogDensity, support: Domain, probabilities: Array) -> Array:
    """The quantiles at `probabilities`, which is (m, rows), good to about 1e-5 in probability."""
    rows = probabilities.shape[1]
    knots, below = _distribution_function(log_density, support, rows)
    # One search serves all rows, once each row's probabilities are lifted above the last row's.
    lift = 2.0 * np.arange(rows)
    found = np.searchsorted((np.nan_to_num(below) + lift).T.ravel(), probabilities + lift) - len(below) * np.arange(
        rows
    )
    after = np.clip(found, 1, len(below) - 1)
    left, right, start, end = (np.take_along_axis(a, at, 0) for a in (knots, below) for at in (after - 1, after))
    share = np.clip(np.nan_to_num((probabilities - start) / (end - start)), 0, 1)
    if np.any(left != right):
        left = np.where(left == right, left, _inside(log_density, support, left, right, share))
    return np.where(np.isnan(below[-1]), np.nan, left)


@np.errstate(all="ignore")
def exact_quantiles(log_density: LogDensity, support: Domain, probabilities: Array) -> Array:
    """A few `quantiles` for each row, sharpened by a step of Newton's method."""
    found = quantiles(log_density, support, probabilities)
    if support.kind != "interval":
        return found
    rows = probabilities.shape[1]
    total = log_total(discretise(log_density, support, rows)[1])
    for x, probability in zip(found, probabilities, strict=True):
        if not (between := ~np.isin(x, support.atoms)).any():
            continue
        nodes, log_weights = discretise(log_density, replace(support, upper=np.where(between, x, support.upper)), rows)
        excess = np.exp(log_total(np.where(nodes <= x, log_weights, -np.inf)) - total) - probability
        x -= np.where(between & (np.abs(excess) < 1e-3), excess / np.exp(log_density(x[None])[0] - total), 0)
    return found


def _distribution_function(log_density: LogDensity, support: Domain, rows: int) -> tuple[Array, Array]:
    """Each node twice, in order, with the probability just below it and just above it."""
    nodes, log_weights = discretise(log_density, support, rows)
    # Nodes without mass go first, where they cannot split the mass of another at the same place.
    empty = log_weights == -np.inf
    order = np.argsort(np.where(empty, -np.inf, nodes), axis=0, kind="stable")
    nodes = np.where(empty, np.where(empty, np.inf, nodes).min(axis=0), nodes)
    nodes, log_weights = np.take_along_axis(nodes, order, 0), np.take_along_axis(log_weights, order, 0)
    weights = np.exp(log_weights - log_total(log_weights))
    above = np.cumsum(weights, axis=0)
    is_point = np.isin(nodes, support.atoms)
    correction = np.gradient(np.where(is_point, 0, weights), axis=0) / 12 if len(nodes) > 1 else 0 * weights
    if support.kind == "integers":
        # A node stands for `spacing` whole numbers; where that is one, its sum needs no correction.
        spacing = np.nan_to_num(np.exp(log_weights - log_density(nodes)), nan=1)
        is_point |= np.all((np.abs(spacing - 1) < 1e-9) | (weights == 0), axis=0)
        correction *= 1 - np.maximum(spacing, 1) ** -2.0
    # The trapezoid rule up to each node, with the first Euler-Maclaurin term.
    middle = above - weights / 2 - correction
    below = np.stack([np.where(is_point, above - weights, middle), np.where(is_point, above, middle)], axis=1)
    return np.repeat(nodes, 2, axis=0), np.maximum.accumulate(np.clip(below.reshape(-1, rows), 0, 1))


def _inside(log_density: LogDensity, support: Domain, left: Array, right: Array, share: Array) -> Array:
    """The point that has `share` of the mass between two neighbouring nodes to its left."""
    fractions = np.linspace(0, 1, _SLICES + 1)[:, None, None]
    # Near a singular end, and in a heavy tail, neighbours can be many times apart.
    origin = np.where(left - support.lower < support.upper - right, support.lower, support.upper)
    origin = np.where(np.isfinite(origin), origin, 0)
    ratio = (right - origin) / (left - origin)
    geometric = (ratio > 0) & (np.abs(np.log(ratio)) > 0.5) & np.isfinite(ratio) & (support.kind == "interval")
    edges = np.where(geometric, origin + (left - origin) * ratio**fractions, left + (right - left) * fractions)
    rounded = np.round if support.kind == "integers" else np.asarray
    centres = rounded((edges[1:] + edges[:-1]) / 2)
    heights = log_density(centres.reshape(-1, left.shape[1])).reshape(centres.shape)
    masses = np.nan_to_num(np.exp(heights - heights.max(axis=0)), nan=1) * np.diff(edges, axis=0)
    sums = np.cumsum(masses, axis=0)
    chosen = np.minimum(np.sum(sums < share * sums[-1], axis=0, keepdims=True), _SLICES - 1)
    mass, total, start, end = (np.take_along_axis(a, chosen, 0)[0] for a in (masses, sums, edges[:-1], edges[1:]))
    return np.asarray(rounded(end - (end - start) * np.nan_to_num((total - share * sums[-1]) / mass)))


@np.errstate(all="ignore")
def walk(
    log_density: Callable[[Array], Array], support: Domain, start: Array, spread: Array, rng: np.random.Generator
) -> Array:
    """A draw of a vector response for each row of `start`, by a Metropolis chain of its own.

    `spread` holds the entries' standard deviations. Where entries have a fixed sum, each step moves some between two.
    """
    (n, k), y = start.shape, start.astype(float)
    rows, current = np.arange(n), log_density(y)
    for _ in range(_SWEEPS * k):
        one = rng.integers(k, size=n)
        other = (one + rng.integers(1, max(k, 2), size=n)) % k
        noise, trial, tilt = rng.standard_normal(n) * np.exp(rng.uniform(-1, 1.5, n)), y.copy(), 0.0
        size = np.minimum(spread[rows, one], spread[rows, other]) if support.kind == "counts" else spread[rows, one]
        if support.kind == "simplex":
            # A step in the log of the ratio of the two reaches shares that are close to zero.
            pair, odds = y[rows, one] + y[rows, other], np.log(y[rows, one] / y[rows, other])
            odds += noise * np.where(rng.random(n) < 0.5, 3, k * size)
            trial[rows, one], trial[rows, other] = pair / (1 + np.exp(-odds)), pair / (1 + np.exp(odds))
            tilt = np.log(trial / y).sum(axis=1)
        elif support.kind == "counts":
            moved = np.round(noise * np.maximum(size, 1))
            trial[rows, one] += moved
            trial[rows, other] -= moved
        else:
            trial[rows, one] += noise * size
        if support.kind == "vectors":
            allowed = (trial > support.lower) & (trial < support.upper)
        else:
            allowed = trial > 0 if support.kind == "simplex" else trial >= 0
        proposed = log_density(np.where(allowed.all(axis=1, keepdims=True), trial, y))
        accepted = allowed.all(axis=1) & (np.log(rng.random(n)) < proposed - current + tilt)
        y[accepted], current[accepted] = trial[accepted], proposed[accepted]
    return y
