"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: lognormal. Positive amounts whose logarithm is Gaussian, with sigma known.

    p(y) = exp(-(log(y) - mu)^2 / (2*sigma^2)) / (y * sigma * sqrt(2*pi))
    y in (0, oo)
    mu in (-oo, oo)
    sigma in (0, oo), known: a keyword of every function

Link: mu: identity. The linear predictor is eta = X @ coef + offset.

    eta = mu

The log-likelihood is concave in eta, so a maximum is the global one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
"""

import numpy as np

from ._solver import (
    AliasedColumns,
    BoundaryOptimum,
    Domain,
    Family,
    Fit,
    FitError,
    FitProblem,
    InvalidData,
    LightGBMObjective,
    NoFiniteEstimate,
    NotConverged,
    XGBoostObjective,
    floats,
    per_row,
    solve,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "best_eta", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "statistic_mean", "statistic_variance", "support", "terms",
    "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "lognormal",
        "support": "(0, oo)",
        "parameters": {"mu": "(-oo, oo)"},
        "density": "exp(-(log(y) - mu)^2 / (2*sigma^2)) / (y * sigma * sqrt(2*pi))",
        "description": "Positive amounts whose logarithm is Gaussian, with sigma known.",
        "known": {"sigma": "(0, oo)"},
        "links": {"mu": "identity"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, sigma):
    """The response function, E[y]."""
    eta, sigma = floats(eta, sigma)
    return np.exp(eta + sigma**2 / 2)


@np.errstate(all="ignore")
def variance(eta, *, sigma):
    """Var[y]."""
    eta, sigma = floats(eta, sigma)
    return (np.exp(sigma**2) - 1) * np.exp(2 * eta + sigma**2)


@np.errstate(all="ignore")
def statistic_mean(eta, *, sigma):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(y)
    eta = floats(eta)
    return eta.copy()


@np.errstate(all="ignore")
def statistic_variance(eta, *, sigma):
    """Var[T], the Hessian of the log-partition function."""
    eta, sigma = floats(eta, sigma)
    return per_row(sigma**2, eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, sigma):
    """The log-density of each row, constants included."""
    y, eta, sigma = floats(y, eta, sigma)
    log_base = -np.log(y * sigma) - np.log(2 * np.pi) / 2
    return log_base - (np.log(y) - eta) ** 2 / (2 * sigma**2)


@np.errstate(all="ignore")
def gradient(y, eta, *, sigma):
    """The derivative of the log-likelihood in eta."""
    y, eta, sigma = floats(y, eta, sigma)
    return (np.log(y) - eta) / sigma**2


@np.errstate(all="ignore")
def hessian(y, eta, *, sigma):
    """The second derivative of the log-likelihood in eta."""
    return -information(eta, sigma=sigma)  # the link is canonical, so y drops out


@np.errstate(all="ignore")
def information(eta, *, sigma):
    """The expected information, -E[hessian]."""
    eta, sigma = floats(eta, sigma)
    return per_row(1 / sigma**2, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, sigma):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, sigma = floats(y, eta, sigma)
    return (np.log(y) - eta) ** 2 / sigma**2


@np.errstate(all="ignore")
def best_eta(y, *, sigma):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y)


def terms(y, eta, *, sigma):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    gradient_factor = np.log(y) - eta
    yield gradient_factor / sigma**2
    yield -gradient_factor**2 / (2 * sigma**2)
    yield per_row(-1 / sigma**2, eta)


def support(sigma):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="lognormal",
    link="mu: identity",
    predictors=("mu",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "sigma": Domain("interval", 0, np.inf),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
    concave=True,
    observed_is_expected=True,
    closed_information=True,
)


def fit(X, y, *, weights=None, offset=None, start=None, ridge=0.0, inference=True, **options):
    """The maximum-likelihood estimate, by Newton's method with a line search.

    X is used as given, so it must hold the intercept column. `options` are the known parameters, and
    method="gradient_ascent", trace=True, max_iterations and tolerance (in standard errors).
    """
    return solve(FAMILY, X, y, weights=weights, offset=offset, start=start, ridge=ridge, inference=inference, **options)


def xgboost_objective(*, damping=1.0, y=None, **known):
    """Use it as `obj` of xgboost.train, with `.metric` as `custom_metric` and `.start(y)` as `base_score`."""
    return XGBoostObjective(FAMILY, known, damping, y)


def lightgbm_objective(*, damping=1.0, y=None, **known):
    """Use it as the `objective` of lightgbm.train, with `.metric` as `feval` and `.start(y)` as each `init_score`."""
    return LightGBMObjective(FAMILY, known, damping, y)
# Written by glmsym, checksum f9da0fb47ab75219
