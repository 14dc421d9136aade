"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: continuous_bernoulli. Values between 0 and 1 with an exponentially tilted density.

    p(y) = lambda^y * (1 - lambda)^(1 - y) * log((1 - lambda)/lambda) / (1 - 2*lambda)
    y in [0, 1]
    lambda in (0, 1)

Link: canonical. The linear predictor is eta = X @ coef + offset.

    eta = log(lambda/(1 - lambda))

The log-likelihood is concave in eta, so a maximum is the global one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
"""

from math import factorial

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
        "name": "continuous_bernoulli",
        "support": "[0, 1]",
        "parameters": {"lambda": "(0, 1)"},
        "density": "lambda^y * (1 - lambda)^(1 - y) * log((1 - lambda)/lambda) / (1 - 2*lambda)",
        "description": "Values between 0 and 1 with an exponentially tilted density.",
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    exp_eta = np.exp(eta)
    mu = (eta * exp_eta + 1 - exp_eta) / (eta * np.expm1(eta))
    exp_tail2 = exp_tail(eta, 2)
    mu_2 = (eta * exp_tail2 + 1 - exp_tail2) / exp_tail(eta, 1)
    return np.where(eta < -1, mu, mu_2)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    exp_eta = np.exp(eta)
    variance_of_y = (np.exp(2 * eta) + 1 - 2 * exp_eta - eta**2 * exp_eta) / (eta**2 * np.expm1(eta) ** 2)
    exp_tail3 = exp_tail(eta, 3)
    variance_above = (8 * exp_tail3 + 4 * eta**2 * exp_tail3**2 - 1) / exp_tail(eta, 1) ** 2
    variance_below = np.where(eta < -1, variance_of_y, variance_above / 4)
    exp_minus_eta = np.exp(-eta)
    variance_of_y_2 = (
        (np.exp(-2 * eta) + 1 - 2 * exp_minus_eta - eta**2 * exp_minus_eta) / (eta**2 * (1 - exp_minus_eta) ** 2)
    )
    return np.where(eta < 2, variance_below, variance_of_y_2)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    return (y - 1) * eta - np.log(exp_tail(-eta, 1))


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    exp_tail1 = exp_tail(-eta, 1)
    return y - (exp_tail(-eta, 2) - exp_tail1) / exp_tail1 - 1


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return -information(eta)  # the link is canonical, so y drops out


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    exp_eta = np.exp(eta)
    variance_of_y = (np.exp(2 * eta) + 1 - 2 * exp_eta - eta**2 * exp_eta) / (eta**2 * np.expm1(eta) ** 2)
    exp_tail3 = exp_tail(-eta, 3)
    information_below = (8 * exp_tail3 + 4 * eta**2 * exp_tail3**2 - 1) / exp_tail(-eta, 1) ** 2
    expm1_minus_eta = np.expm1(-eta)
    information_above = np.exp(-2 * eta) / expm1_minus_eta**2 - 1 / eta**2 - np.exp(-eta) / expm1_minus_eta
    information_above_2 = np.where(eta < 1, -information_below / 4, information_above)
    return -np.where(eta < -2, -variance_of_y, information_above_2)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    exp_tail1 = exp_tail(-eta, 1)
    yield y - (exp_tail(-eta, 2) - exp_tail1) / exp_tail1 - 1
    yield (y - 1) * eta - np.log(exp_tail1)
    exp_eta = np.exp(eta)
    variance_of_y = (np.exp(2 * eta) + 1 - 2 * exp_eta - eta**2 * exp_eta) / (eta**2 * np.expm1(eta) ** 2)
    exp_tail3 = exp_tail(-eta, 3)
    hessian_below = (8 * exp_tail3 + 4 * eta**2 * exp_tail3**2 - 1) / exp_tail1**2
    expm1_minus_eta = np.expm1(-eta)
    hessian_above = np.exp(-2 * eta) / expm1_minus_eta**2 - 1 / eta**2 - np.exp(-eta) / expm1_minus_eta
    hessian_above_2 = np.where(eta < 1, -hessian_below / 4, hessian_above)
    yield np.where(eta < -2, -variance_of_y, hessian_above_2)


def support():
    """The values that y can take."""
    return Domain("interval", 0, 1, closed=(True, True))


def exp_tail(x, order):
    """exp(x) less its Taylor terms below x**order, over x**order."""
    tail = np.expm1(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail - 1 / factorial(k)) / x
    return np.where(np.abs(x) < 0.5, np.polyval([1 / factorial(order + k) for k in range(13, -1, -1)], x), tail)


FAMILY = Family(
    name="continuous_bernoulli",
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
# Written by glmsym, checksum 4de963b53be77768
