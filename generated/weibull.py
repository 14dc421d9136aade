"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: weibull. Lifetimes with a rising or falling hazard, with the shape known.

    p(y) = shape/lambda * (y/lambda)^(shape - 1) * exp(-(y/lambda)^shape)
    y in (0, oo)
    lambda in (0, oo)
    shape in (0, oo), known: a keyword of every function

Link: lambda: log. The linear predictor is eta = X @ coef + offset.

    eta = log(lambda)

The log-likelihood was concave in eta wherever it was tried; that is not proved.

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
    per_row,
    solve,
    twice_the_gap,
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
        "name": "weibull",
        "support": "(0, oo)",
        "parameters": {"lambda": "(0, oo)"},
        "density": "shape/lambda * (y/lambda)^(shape - 1) * exp(-(y/lambda)^shape)",
        "description": "Lifetimes with a rising or falling hazard, with the shape known.",
        "known": {"shape": "(0, oo)"},
        "links": {"lambda": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, shape):
    """The response function, E[y]."""
    eta, shape = floats(eta, shape)
    return np.exp(eta) * special.gamma(1 / shape) / shape


@np.errstate(all="ignore")
def variance(eta, *, shape):
    """Var[y]."""
    eta, shape = floats(eta, shape)
    return np.exp(2 * eta) * (2 * shape * special.gamma(2 / shape) - special.gamma(1 / shape) ** 2) / shape**2


@np.errstate(all="ignore")
def statistic_mean(eta, *, shape):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y^shape
    eta, shape = floats(eta, shape)
    return np.exp(eta * shape)


@np.errstate(all="ignore")
def statistic_variance(eta, *, shape):
    """Var[T], the Hessian of the log-partition function."""
    eta, shape = floats(eta, shape)
    return np.exp(2 * eta * shape)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, shape):
    """The log-density of each row, constants included."""
    y, eta, shape = floats(y, eta, shape)
    product = np.log(y) * shape
    log_base = product + np.log(shape / y)
    return log_base - np.exp(product - eta * shape) - eta * shape


@np.errstate(all="ignore")
def gradient(y, eta, *, shape):
    """The derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    return (np.exp(np.log(y) * shape - eta * shape) - 1) * shape


@np.errstate(all="ignore")
def hessian(y, eta, *, shape):
    """The second derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    return -np.exp(np.log(y) * shape - eta * shape) * shape**2


@np.errstate(all="ignore")
def information(eta, *, shape):
    """The expected information, -E[hessian]."""
    eta, shape = floats(eta, shape)
    return per_row(shape**2, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, shape):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, shape = floats(y, eta, shape)
    product = np.log(y) * shape
    saturated = -product - 1
    fitted = -np.exp(product - eta * shape) - eta * shape
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, shape=shape)


@np.errstate(all="ignore")
def best_eta(y, *, shape):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y)


def terms(y, eta, *, shape):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    exp_term = np.exp(np.log(y) * shape - eta * shape)
    yield (exp_term - 1) * shape
    yield -exp_term - eta * shape
    yield -exp_term * shape**2


def support(shape):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="weibull",
    link="lambda: log",
    predictors=("lambda",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "shape": Domain("interval", 0, np.inf),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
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
# Written by glmsym, checksum 145984ff749571f6
