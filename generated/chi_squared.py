"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: chi_squared. A sum of squared Gaussians, with the degrees of freedom modelled.

    p(y) = y^(nu/2 - 1) * exp(-y/2) / (2^(nu/2) * gamma(nu/2))
    y in (0, oo)
    nu in (0, oo)

Link: nu: log. The linear predictor is eta = X @ coef + offset.

    eta = log(nu)

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
"""

import numpy as np
from scipy import special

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
    numerical_deviance,
    solve,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "statistic_mean", "statistic_variance", "support", "terms",
    "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "chi_squared",
        "support": "(0, oo)",
        "parameters": {"nu": "(0, oo)"},
        "density": "y^(nu/2 - 1) * exp(-y/2) / (2^(nu/2) * gamma(nu/2))",
        "description": "A sum of squared Gaussians, with the degrees of freedom modelled.",
        "links": {"nu": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    return 2 * np.exp(eta)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(y)
    eta = floats(eta)
    return special.digamma(np.exp(eta) / 2) + np.log(2)


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    return special.polygamma(1, np.exp(eta) / 2)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    mu = np.exp(eta)
    log_y = np.log(y)
    log_base = -y / 2 - log_y
    return (log_y / 2 - np.log(2) / 2) * mu + log_base - special.gammaln(mu / 2)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    mu = np.exp(eta)
    return -(special.digamma(mu / 2) + np.log(2) - np.log(y)) * mu / 2


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    log_y = np.log(y)
    mu = np.exp(eta)
    shape = mu / 2 + 1
    hessian_below = (
        (log_y / 2 - np.log(2) / 2) * mu - mu * special.digamma(shape) / 2
        - np.exp(2 * eta) * special.polygamma(1, shape) / 4
    )
    hessian_above = (log_y / 2 - eta / 2 - 0.5) * mu - stirling_rest(2, eta - np.log(2))
    return np.where(eta < 0, hessian_below, hessian_above)


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    log_shape = eta - np.log(2)
    return np.exp(eta) / 2 + stirling_rest(2, log_shape) + 0.5 - stirling_rest(1, log_shape)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_y = np.log(y)
    mu = np.exp(eta)
    yield -(special.digamma(mu / 2) + np.log(2) - log_y) * mu / 2
    yield (log_y / 2 - np.log(2) / 2) * mu - special.gammaln(mu / 2)
    shape = mu / 2 + 1
    hessian_below = (
        (log_y / 2 - np.log(2) / 2) * mu - mu * special.digamma(shape) / 2
        - np.exp(2 * eta) * special.polygamma(1, shape) / 4
    )
    hessian_above = (log_y / 2 - eta / 2 - 0.5) * mu - stirling_rest(2, eta - np.log(2))
    yield np.where(eta < 0, hessian_below, hessian_above)


def support():
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


def stirling_tail(order, x):
    """Log gamma (order -1), digamma (0) or trigamma (1) less its leading terms at infinity, times x**(order + 2)."""
    n = np.arange(16, 0, -2)
    bernoulli_numbers = special.bernoulli(16)[n]
    if order == -1:
        near = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
        coefficients = bernoulli_numbers / (n * (n - 1))
    elif order == 0:
        near, coefficients = special.digamma(x) - np.log(x) + 0.5 / x, -bernoulli_numbers / n
    else:
        near, coefficients = special.zeta(2, x) - (1 + 0.5 / x) / x, bernoulli_numbers
    return np.where(x < 10, near * x ** (order + 2), np.polyval(coefficients, 1 / (x * x)))


def stirling_rest(order, w):
    """log gamma(x) - (x - 1/2) w + x at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    if order == 0:
        near = special.gammaln(x + 1) - (x + 0.5) * w + x
        return np.where(x < 10, near, np.log(2 * np.pi) / 2 + stirling_tail(-1, x) / x)
    slope = x * (special.digamma(x + 1) - w)
    if order == 1:
        return np.where(x < 10, slope - 0.5, stirling_tail(0, x) / x)
    return np.where(
        x < 10, slope + x * (x * special.zeta(2, x + 1) - 1), (stirling_tail(0, x) + stirling_tail(1, x)) / x
    )


FAMILY = Family(
    name="chi_squared",
    link="nu: log",
    predictors=("nu",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    concave=False,
    observed_is_expected=False,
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
# Written by glmsym, checksum 5e5bf574da71361e
