"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: log_logistic. Lifetimes whose hazard rises and then falls, with the shape known.

    p(y) = shape/lambda * (y/lambda)^(shape - 1) / (1 + (y/lambda)^shape)^2
    y in (0, oo)
    lambda in (0, oo)
    shape in (0, oo), known: a keyword of every function

Link: lambda: log. The linear predictor is eta = X @ coef + offset.

    eta = log(lambda)

This is not known to be an exponential family: it needs at least 4 sufficient statistics, and has 1
parameter: a minor of the log-density's double differences, in interval arithmetic, shows a rank of
at least 4.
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
    numerical_information,
    numerical_mean,
    numerical_variance,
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
        "name": "log_logistic",
        "support": "(0, oo)",
        "parameters": {"lambda": "(0, oo)"},
        "density": "shape/lambda * (y/lambda)^(shape - 1) / (1 + (y/lambda)^shape)^2",
        "description": "Lifetimes whose hazard rises and then falls, with the shape known.",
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
    return numerical_mean(FAMILY, floats(eta), shape=shape)


@np.errstate(all="ignore")
def variance(eta, *, shape):
    """Var[y]."""
    return numerical_variance(FAMILY, floats(eta), shape=shape)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, shape):
    """The log-density of each row, constants included."""
    y, eta, shape = floats(y, eta, shape)
    product = np.log(y) * shape
    log_base = np.log(shape / y) - product
    return log_base + eta * shape - 2 * softplus(eta * shape - product)


@np.errstate(all="ignore")
def gradient(y, eta, *, shape):
    """The derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    return shape - 2 * expit(eta * shape - np.log(y) * shape) * shape


@np.errstate(all="ignore")
def hessian(y, eta, *, shape):
    """The second derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    log_odds = np.log(y) * shape - eta * shape
    return -2 * expit(log_odds) * expit(-log_odds) * shape**2


@np.errstate(all="ignore")
def information(eta, *, shape):
    """The expected information, -E[hessian]."""
    return numerical_information(FAMILY, floats(eta), shape=shape)


@np.errstate(all="ignore")
def deviance(y, eta, *, shape):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta), shape=shape)


def terms(y, eta, *, shape):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_odds = np.log(y) * shape - eta * shape
    expit_minus_log_odds = expit(-log_odds)
    yield shape - 2 * expit_minus_log_odds * shape
    yield eta * shape - 2 * softplus(-log_odds)
    yield -2 * expit(log_odds) * expit_minus_log_odds * shape**2


def support(shape):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


FAMILY = Family(
    name="log_logistic",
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
    concave=False,
    observed_is_expected=False,
    closed_information=False,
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
# Written by glmsym, checksum b146ff97e4b84ad6
