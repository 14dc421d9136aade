"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: log_series. Positive counts with many ones, such as species abundances.

    p(y) = -p^y / (y * log(1 - p))
    y in {1, 2, ...}
    p in (0, 1)

Link: p: logit. The linear predictor is eta = X @ coef + offset.

    eta = log(p/(1 - p))

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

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
        "name": "log_series",
        "support": "{1, 2, ...}",
        "parameters": {"p": "(0, 1)"},
        "density": "-p^y / (y * log(1 - p))",
        "description": "Positive counts with many ones, such as species abundances.",
        "links": {"p": "logit"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.exp(eta) / softplus(eta)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    exp_eta = np.exp(eta)
    log1p_tail2 = log1p_tail(exp_eta, 2)
    variance_of_y = exp_eta * (log1p_tail2 + exp_eta * log1p_tail2 + 1) / log1p_tail(exp_eta, 1) ** 2
    softplus_eta = softplus(eta)
    variance_of_y_2 = exp_eta * (softplus_eta + softplus_eta * exp_eta - exp_eta) / softplus_eta**2
    return np.where(eta < 0, variance_of_y, variance_of_y_2)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    softplus_minus_eta = softplus(-eta)
    return -np.log(y) - (y - 1) * softplus_minus_eta - softplus_minus_eta - np.log(softplus(eta))


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    exp_eta = np.exp(eta)
    return (y - 1) * expit(-eta) + exp_eta * log1p_tail(exp_eta, 2) / ((exp_eta + 1) * log1p_tail(exp_eta, 1))


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    exp_eta = np.exp(eta)
    log1p_tail2 = log1p_tail(exp_eta, 2)
    hessian_below = (
        exp_eta * (log1p_tail2 + 2 * exp_eta * log1p_tail2 + np.exp(2 * eta) * log1p_tail2**2 + 1)
        / ((exp_eta + 1) ** 2 * log1p_tail(exp_eta, 1) ** 2)
    )
    p = expit(eta)
    softplus_eta = softplus(eta)
    one_minus_p = expit(-eta)
    hessian_above = p**2 / softplus_eta**2 - p * one_minus_p * (1 / softplus_eta + 1)
    hessian_term = np.where(eta < 0, -hessian_below, hessian_above)
    return hessian_term - (y - 1) * p * one_minus_p


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    exp_eta = np.exp(eta)
    log1p_tail2 = log1p_tail(exp_eta, 2)
    information_below = (
        exp_eta * (log1p_tail2 + exp_eta * log1p_tail2 + 1) / ((exp_eta + 1) ** 2 * log1p_tail(exp_eta, 1) ** 2)
    )
    softplus_eta = softplus(eta)
    information_above = exp_eta * expit(-eta) * (expit(eta) - softplus_eta) / softplus_eta**2
    return np.where(eta < 0, information_below, -information_above)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    one_minus_p = expit(-eta)
    y_minus_one = y - 1
    exp_eta = np.exp(eta)
    one_plus_exp_eta = exp_eta + 1
    log1p_tail1 = log1p_tail(exp_eta, 1)
    log1p_tail2 = log1p_tail(exp_eta, 2)
    yield y_minus_one * one_minus_p + exp_eta * log1p_tail2 / (one_plus_exp_eta * log1p_tail1)
    softplus_minus_eta = softplus(-eta)
    softplus_eta = softplus(eta)
    yield -y_minus_one * softplus_minus_eta - softplus_minus_eta - np.log(softplus_eta)
    hessian_below = (
        exp_eta * (log1p_tail2 + 2 * exp_eta * log1p_tail2 + np.exp(2 * eta) * log1p_tail2**2 + 1)
        / (one_plus_exp_eta**2 * log1p_tail1**2)
    )
    p = expit(eta)
    hessian_above = p**2 / softplus_eta**2 - p * one_minus_p * (1 / softplus_eta + 1)
    hessian_term = np.where(eta < 0, -hessian_below, hessian_above)
    yield hessian_term - y_minus_one * p * one_minus_p


def support():
    """The values that y can take."""
    return Domain("integers", 1, np.inf, closed=(True, False))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1p_tail(x, order):
    """log(1 + x) less its Taylor terms below x**order, over x**order."""
    tail = np.log1p(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail + (-1) ** k / k) / x
    return np.where(
        np.abs(x) < 0.1, np.polyval([(-1) ** (k + 1) / k for k in range(order + 15, order - 1, -1)], x), tail
    )


FAMILY = Family(
    name="log_series",
    link="p: logit",
    predictors=("p",),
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
# Written by glmsym, checksum d652db3671e9990d
