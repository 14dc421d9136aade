"""What a fit says of each of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmsym.fitting.blocks import Block
from glmsym.runtime.family import Array

RESIDUALS = ("deviance", "pearson", "response", "working")


@dataclass(frozen=True)
class Estimate:
    """A solved model. The covariance runs through the first predictor's terms, then the second's, and so on."""

    coef: Sequence[Array]  # for each predictor; NaN where aliased
    covariance: Array
    dispersion: float
    deviance: float
    log_likelihood: float
    iterations: int

    @property
    def rank(self) -> int:
        return int(np.isfinite(np.concatenate(self.coef)).sum())

    @property
    def covariance_rows(self) -> list[Array]:
        """Each predictor's rows of the covariance, with zeros for what is aliased."""
        return np.split(np.nan_to_num(self.covariance), np.cumsum([len(own) for own in self.coef])[:-1])


@np.errstate(all="ignore")
def fitted(estimate: Estimate, block: Block) -> Array:
    """The mean; for counts out of a number of trials, the probability."""
    mean = block.model.family.mean(block.eta(estimate.coef), **block.known_at(block.dispersion(estimate.dispersion)))
    return np.asarray(mean / block.trials)


@np.errstate(all="ignore")
def slopes(estimate: Estimate, block: Block) -> tuple[Array, Array]:
    """Each row's score (n, d) and information (n, d, d) in eta, with its weight and dispersion."""
    family, eta, d = block.model.family, block.eta(estimate.coef), len(estimate.coef)
    unit, precision = block.known_at(1.0), 1 / block.dispersion(estimate.dispersion)
    score = family.terms(block.y, eta, **{name: unit[name] for name in unit if name != family.dispersion})
    gradient = next(score)
    information = family.information(eta, **unit) if family.closed_information else -list(score)[-1]
    information = np.broadcast_to(information, eta.shape + eta.shape[1:]).reshape(-1, d, d)
    counted = precision[:, None] > 0  # a row of weight zero may hold a response that the family cannot
    return (
        np.where(counted, gradient.reshape(-1, d) * precision[:, None], 0),
        np.where(counted[..., None], information * precision[:, None, None], 0),
    )


def eta_covariance(estimate: Estimate, block: Block) -> Array:
    """The covariance of each row's linear predictors, (n, d, d)."""
    parts, d = estimate.covariance_rows, len(estimate.coef)
    covariance = np.empty((len(block), d, d))
    for a, (X, part) in enumerate(zip(block.matrices, parts, strict=True)):
        middles = np.split(part, np.cumsum([len(own) for own in estimate.coef])[:-1], axis=1)
        for b in range(a + 1):
            covariance[:, a, b] = covariance[:, b, a] = X.bilinear(middles[b], block.matrices[b])
    return covariance


def leverage(estimate: Estimate, block: Block) -> Array:
    """The diagonal of the hat matrix; with several predictors, the trace of each row's part of it."""
    return np.asarray(np.einsum("nab,nab->n", eta_covariance(estimate, block), slopes(estimate, block)[1]))


@np.errstate(all="ignore")
def residuals(kind: str, estimate: Estimate, block: Block) -> Array:
    """As R defines them. A response of several columns or classes has one for each, but one deviance residual."""
    family, eta, unit = block.model.family, block.eta(estimate.coef), block.known_at(1.0)
    if kind == "working":
        score, information = slopes(estimate, replace(block, weights=None))
        return np.linalg.solve(information, score[..., None]).reshape(eta.shape)
    mean = family.mean(eta, **unit)
    error = (np.eye(mean.shape[1])[block.y.astype(int)] if block.y.ndim < mean.ndim else block.y) - mean
    if kind == "response":
        return np.asarray(error / block.trials)
    if kind == "deviance":
        size = np.sqrt(block.prior_weights * np.maximum(family.deviance(block.y, eta, **unit), 0))
        if error.ndim == 2:
            return np.asarray(size)
        # Where there is no mean, as for a Cauchy, the score still says on which side of the fit y lies.
        side = error if np.isfinite(error).all() else slopes(estimate, block)[0][:, 0]
        return np.asarray(np.sign(side) * size)
    variance = family.variance(eta, **unit)
    variance = np.einsum("nii->ni", variance) if variance.ndim == 3 else variance
    return np.asarray((np.sqrt(block.prior_weights) * (error / np.sqrt(variance)).T).T)
