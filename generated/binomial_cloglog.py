"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: binomial. Successes in a known number of trials.

    p(y) = binomial(trials, y) * p^y * (1 - p)^(trials - y)
    y in {0, 1, ..., trials}
    p in (0, 1)
    trials in {1, 2, ...}, known: a keyword of every function

Link: cloglog. The linear predictor is eta = X @ coef + offset, and mu is the mean of y per trial.

    eta = log(-log(1 - mu))

The log-likelihood was concave in eta wherever it was tried; that is not proved.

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
    solve,
    twice_the_gap,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "best_eta", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "binomial",
        "support": "{0, 1, ..., trials}",
        "parameters": {"p": "(0, 1)"},
        "density": "binomial(trials, y) * p^y * (1 - p)^(trials - y)",
        "description": "Successes in a known number of trials.",
        "known": {"trials": "{1, 2, ...}"},
    },
    "link": "cloglog",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, trials):
    """The response function, E[y]."""
    eta, trials = floats(eta, trials)
    return -trials * np.expm1(-np.exp(eta))


@np.errstate(all="ignore")
def variance(eta, *, trials):
    """Var[y]."""
    eta, trials = floats(eta, trials)
    exp_eta = np.exp(eta)
    return -trials * np.expm1(-exp_eta) * np.exp(-exp_eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, trials):
    """The log-density of each row, constants included."""
    y, eta, trials = floats(y, eta, trials)
    exp_eta = np.exp(eta)
    log_base = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials + 1 - y)
    return y * log1mexp(-exp_eta) + (y - trials) * exp_eta + log_base


@np.errstate(all="ignore")
def gradient(y, eta, *, trials):
    """The derivative of the log-likelihood in eta."""
    y, eta, trials = floats(y, eta, trials)
    exp_eta = np.exp(eta)
    return (y - trials) * exp_eta + y * exp_eta / np.expm1(exp_eta)


@np.errstate(all="ignore")
def hessian(y, eta, *, trials):
    """The second derivative of the log-likelihood in eta."""
    y, eta, trials = floats(y, eta, trials)
    exp_eta = np.exp(eta)
    exp_tail1 = exp_tail(-exp_eta, 1)
    hessian_below = exp_eta * exp_tail(-exp_eta, 2) * (1 - exp_eta * exp_tail1) / exp_tail1**2
    expm1_minus_exp_eta = np.expm1(-exp_eta)
    hessian_above = (
        np.exp(2 * eta - 2 * exp_eta) / expm1_minus_exp_eta**2
        + (np.exp(eta - exp_eta) - np.exp(2 * eta - exp_eta)) / expm1_minus_exp_eta
    )
    hessian_factor = np.where(eta < 0, -hessian_below, -hessian_above)
    return (y - trials) * exp_eta + y * hessian_factor


@np.errstate(all="ignore")
def information(eta, *, trials):
    """The expected information, -E[hessian]."""
    eta, trials = floats(eta, trials)
    exp_eta = np.exp(eta)
    return trials * np.exp(eta - exp_eta) * (exp_eta - exp_eta * np.exp(-exp_eta) / np.expm1(-exp_eta))


@np.errstate(all="ignore")
def deviance(y, eta, *, trials):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, trials = floats(y, eta, trials)
    y_minus_trials = y - trials
    saturated = xlogy(y, y) + xlogy(-y_minus_trials, -y_minus_trials / trials) - y * np.log(trials)
    exp_eta = np.exp(eta)
    fitted = y * log1mexp(-exp_eta) + y_minus_trials * exp_eta
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, trials=trials)


@np.errstate(all="ignore")
def best_eta(y, *, trials):
    """The eta that fits y best; infinite or NaN where none does."""
    y, trials = floats(y, trials)
    return np.log(-np.log((trials - y) / trials))


def terms(y, eta, *, trials):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    exp_eta = np.exp(eta)
    product = (y - trials) * exp_eta
    yield product + y * exp_eta / np.expm1(exp_eta)
    yield y * log1mexp(-exp_eta) + product
    exp_tail1 = exp_tail(-exp_eta, 1)
    hessian_below = exp_eta * exp_tail(-exp_eta, 2) * (1 - exp_eta * exp_tail1) / exp_tail1**2
    expm1_minus_exp_eta = np.expm1(-exp_eta)
    hessian_above = (
        np.exp(2 * eta - 2 * exp_eta) / expm1_minus_exp_eta**2
        + (np.exp(eta - exp_eta) - np.exp(2 * eta - exp_eta)) / expm1_minus_exp_eta
    )
    hessian_factor = np.where(eta < 0, -hessian_below, -hessian_above)
    yield product + y * hessian_factor


def support(trials):
    """The values that y can take."""
    return Domain("integers", 0, trials, closed=(True, True))


def log1mexp(x):
    """log(1 - exp(x)), for x < 0."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


def exp_tail(x, order):
    """exp(x) less its Taylor terms below x**order, over x**order."""
    tail = np.expm1(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail - 1 / factorial(k)) / x
    return np.where(np.abs(x) < 0.5, np.polyval([1 / factorial(order + k) for k in range(13, -1, -1)], x), tail)


FAMILY = Family(
    name="binomial",
    link="cloglog",
    predictors=("mean",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "trials": Domain("integers", 1, np.inf, closed=(True, False)),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
    trials="trials",
    concave=True,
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
# Written by glmsym, checksum 9276bcc5ca7b8a58
