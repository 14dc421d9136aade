"""Means, intervals and draws for a block's rows."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from glmsym.fitting.blocks import Block
from glmsym.fitting.interpolation import interpolated
from glmsym.fitting.residuals import Estimate, eta_covariance, fitted
from glmsym.fitting.sampling import exact_quantiles, quantiles, walk
from glmsym.runtime.distribution import in_blocks, log_total
from glmsym.runtime.family import Array, Domain, Family


def link_interval(estimate: Estimate, block: Block, critical: float) -> list[Array]:
    eta = block.eta(estimate.coef)
    margin = critical * np.sqrt(np.einsum("nii->ni", eta_covariance(estimate, block))).reshape(eta.shape)
    return [eta, eta - margin, eta + margin]


@np.errstate(all="ignore")
def confidence_interval(estimate: Estimate, block: Block, critical: float) -> list[Array]:
    """The mean and its limits: those of the linear predictor, put through the response function."""
    family, mean = block.model.family, fitted(estimate, block)
    known = block.known_at(block.dispersion(estimate.dispersion))
    if not block.model.has_one_predictor or mean.ndim == 2:
        return [mean, *_delta_interval(estimate, block, critical, mean)]
    low, high = family.eta_bounds[0]
    eta, *limits = link_interval(estimate, block, critical)
    inside = np.nextafter(low, high) if low else 1e-300, np.nextafter(high, low) if high else -1e-300
    ends = np.array([family.mean(np.clip(limit, *inside), **known) / block.trials for limit in limits])
    ends *= np.where(np.abs(ends) > 1e100, np.inf, 1)  # the limit reached the edge of the domain
    # A limit on the far side of a pole, as 1 / eta has, leaves the mean unbounded on that side.
    rising = family.mean(eta + 1e-6 * (limits[1] - eta), **known) / block.trials >= mean
    (lower, upper), slack = np.where(rising, ends, ends[::-1]), 1e-9 * np.abs(mean)
    ends = np.array([np.where(lower > mean + slack, -np.inf, lower), np.where(upper < mean - slack, np.inf, upper)])
    return [mean, *np.where((low < eta) & (eta < high), ends, np.nan)]


def _delta_interval(estimate: Estimate, block: Block, critical: float, mean: Array) -> Array:
    """Limits by the delta method, on a log or logit scale where the mean is bounded."""
    family, eta, support = block.model.family, block.eta(estimate.coef), block.model.support
    known, covariance = block.known_at(block.dispersion(estimate.dispersion)), eta_covariance(estimate, block)
    gradient = []
    for j in range(covariance.shape[1]):
        step = 1e-4 * np.maximum(np.sqrt(covariance[:, j, j]), 1e-100)
        shift = np.outer(step, np.eye(covariance.shape[1])[j]).reshape(eta.shape)
        gradient.append(
            ((family.mean(eta + shift, **known) - family.mean(eta - shift, **known)) / block.trials).T / (2 * step)
        )
    margin = critical * np.sqrt(np.einsum("a...n,nab,b...n->n...", np.array(gradient), covariance, np.array(gradient)))
    margins = np.array([-margin, margin])
    if family.trials or support.kind in ("classes", "counts", "simplex") or (support.lower, support.upper) == (0, 1):
        return np.asarray(special.expit(special.logit(mean) + margins / (mean * (1 - mean))))
    return np.asarray(mean * np.exp(margins / mean) if support.lower >= 0 else mean + margins)


@np.errstate(all="ignore")
def prediction_interval(estimate: Estimate, block: Block, critical: float) -> list[Array]:
    """The mean, and quantiles of the family's density averaged over the uncertainty of the linear predictor."""
    family, d, eta = block.model.family, len(estimate.coef), block.eta(estimate.coef)
    known, covariance = block.known_at(block.dispersion(estimate.dispersion)), eta_covariance(estimate, block)
    count = {1: 21, 2: 4}.get(d, 3)
    if d == 1 and family.closed_information:
        # Where the fit is far more certain than one response is, a few nodes already give nine digits.
        doubt = np.max(covariance.ravel() * family.information(eta, **known).ravel(), initial=0)
        count = 5 if doubt < 0.02 else 9 if doubt < 0.1 else count
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    grid, log_weights = np.array(list(product(points, repeat=d))), np.sum(list(product(np.log(weights), repeat=d)), 1)
    by_row, lower = [name for name, value in known.items() if np.ndim(value)], np.tril_indices(d)

    def limits(rows: Array) -> Array:
        """Each row holds the predictors, the lower triangle of their covariance, and the known parameters."""
        centres, triangles, given = np.split(rows, [d, d + len(lower[0])], axis=1)
        own, matrices = known | dict(zip(by_row, given.T, strict=True)), np.zeros((len(rows), d, d))
        matrices[:, *lower] = triangles
        sizes, axes = np.linalg.eigh(matrices)
        etas = centres + np.einsum("nab,nb,kb->kna", axes, np.sqrt(np.maximum(sizes, 0)), grid)

        def log_density(y: Array) -> Array:
            parts = np.array([_log_density(family, at if eta.ndim > 1 else at[:, 0], own, y) for at in etas])
            return np.asarray(log_total(np.fmax(parts + log_weights[:, None, None], -np.inf)))

        tails = np.outer(special.ndtr([-critical, critical]), np.ones(len(rows)))
        return exact_quantiles(log_density, family.support(**own), tails).T

    rows = np.column_stack([eta, covariance[:, *lower], *(known[name] for name in by_row)])
    if not len(block):
        both = np.empty((0, 2))
    elif any(family.known[name].kind != "interval" for name in by_row):  # 2.5 trials would give no density
        both = in_blocks(limits, rows)
    else:
        both = _interpolated_limits(partial(in_blocks, limits), rows, family.support(**known))
    return [fitted(estimate, block), *(both.T / block.trials)]


def _interpolated_limits(limits: Callable[[Array], Array], rows: Array, support: Domain) -> Array:
    """To 1e-8 of the interval's width; for a positive response, on a log scale, which is smoother."""
    positive = support.kind == "interval" and not support.atoms and np.all(support.lower >= 0)
    there, back = (np.log, np.exp) if positive else (np.asarray, np.asarray)
    found = back(interpolated(lambda rows: there(limits(rows)), rows, lambda found: 1e-8 * np.abs(np.diff(found))))
    return np.asarray(np.clip(found.T, support.lower, support.upper).T)


@np.errstate(all="ignore")
def simulate(estimate: Estimate, block: Block, count: int, rng: np.random.Generator) -> Array:
    """`count` new responses for each row: (n, count), or (n, count, k) for a response of k columns."""
    family, eta = block.model.family, block.eta(estimate.coef)
    dispersion = block.dispersion(estimate.dispersion)
    known = block.known_at(np.where(np.isfinite(dispersion), dispersion, estimate.dispersion))
    if block.model.has_vector_response:
        variance = family.variance(eta, **known)
        spread = np.sqrt(np.einsum("nii->ni", variance) if variance.ndim == 3 else variance)
        again = partial(np.repeat, repeats=count, axis=0)
        etas, known = again(eta), {name: again(value) if np.ndim(value) else value for name, value in known.items()}
        density = partial(family.log_likelihood, eta=etas, **known)
        return walk(density, family.support(**known), again(block.y), again(spread), rng).reshape(len(eta), count, -1)
    uniform = rng.random((len(eta), count))
    if block.model.support.kind == "classes":
        thresholds = np.cumsum(family.mean(eta, **known), axis=1)[:, None, :-1]
        return np.asarray(np.sum(uniform[..., None] > thresholds, axis=2))

    def draw(eta: Array, uniform: Array, **known: Any) -> Array:
        density = partial(_log_density, family, eta, known)
        pieces = np.array_split(uniform.T, 1 + uniform.size // 200_000)
        return np.concatenate([quantiles(density, family.support(**known), piece) for piece in pieces if len(piece)]).T

    return in_blocks(draw, eta, uniform, **known)


def _log_density(family: Family, eta: Array, known: Mapping[str, Any], y: Array) -> Array:
    """The log-density at y, which holds several values for each row."""
    tiled = {name: np.tile(value, len(y)) if np.ndim(value) else value for name, value in known.items()}
    etas = np.tile(eta, (len(y), 1) if eta.ndim == 2 else len(y))
    return family.log_likelihood(y.ravel(), etas, **tiled).reshape(y.shape)
