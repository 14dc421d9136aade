"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: zero_truncated_poisson. Poisson counts of which zeros are never seen.

    p(y) = lambda^y / (y! * (exp(lambda) - 1))
    y in {1, 2, ...}
    lambda in (0, oo)

Link: canonical. The linear predictor is eta = X @ coef + offset.

    eta = log(lambda)

The log-likelihood is concave in eta, so a maximum is the global one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
"""

from math import factorial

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
    "lightgbm_objective", "log_likelihood", "mean", "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "zero_truncated_poisson",
        "support": "{1, 2, ...}",
        "parameters": {"lambda": "(0, oo)"},
        "density": "lambda^y / (y! * (exp(lambda) - 1))",
        "description": "Poisson counts of which zeros are never seen.",
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    lam = np.exp(eta)
    return -lam / np.expm1(-lam)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    lam = np.exp(eta)
    exp_tail1 = exp_tail(lam, 1)
    variance_of_y = lam * exp_tail(lam, 2) * (lam * exp_tail1 + 1) / exp_tail1**2
    denominator = (1 - np.exp(-lam)) ** 2
    variance_of_y_2 = lam / denominator - np.exp(eta - lam) / denominator - np.exp(2 * eta - lam) / denominator
    return np.where(eta < 0, variance_of_y, variance_of_y_2)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    lam = np.exp(eta)
    return (y - 1) * eta + eta - special.gammaln(y + 1) - lam - log1mexp(-lam)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    lam = np.exp(eta)
    return (y - 1) - lam * exp_tail(-lam, 2) / exp_tail(-lam, 1)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return -information(eta)  # the link is canonical, so y drops out


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    lam = np.exp(eta)
    exp_tail2 = exp_tail(-lam, 2)
    information_below = lam * (exp_tail2 + lam * exp_tail2 - 1) / exp_tail(-lam, 1) ** 2
    expm1_minus_lam = np.expm1(-lam)
    information_above = (
        np.exp(2 * eta - 2 * lam) / expm1_minus_lam**2 + (np.exp(eta - lam) - np.exp(2 * eta - lam)) / expm1_minus_lam
        - lam
    )
    return -np.where(eta < 0, information_below, information_above)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    lam = np.exp(eta)
    exp_tail1 = exp_tail(-lam, 1)
    exp_tail2 = exp_tail(-lam, 2)
    y_minus_one = y - 1
    yield y_minus_one - lam * exp_tail2 / exp_tail1
    yield y_minus_one * eta + eta - lam - log1mexp(-lam)
    hessian_below = lam * (exp_tail2 + lam * exp_tail2 - 1) / exp_tail1**2
    expm1_minus_lam = np.expm1(-lam)
    hessian_above = (
        np.exp(2 * eta - 2 * lam) / expm1_minus_lam**2 + (np.exp(eta - lam) - np.exp(2 * eta - lam)) / expm1_minus_lam
        - lam
    )
    yield np.where(eta < 0, hessian_below, hessian_above)


def support():
    """The values that y can take."""
    return Domain("integers", 1, np.inf, closed=(True, False))


def log1mexp(x):
    """log(1 - exp(x)), for x < 0."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def exp_tail(x, order):
    """exp(x) less its Taylor terms below x**order, over x**order."""
    tail = np.expm1(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail - 1 / factorial(k)) / x
    return np.where(np.abs(x) < 0.5, np.polyval([1 / factorial(order + k) for k in range(13, -1, -1)], x), tail)


FAMILY = Family(
    name="zero_truncated_poisson",
    link="canonical",
    predictors=("eta",),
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
# Written by glmsym, checksum 3358165f14bb7607
