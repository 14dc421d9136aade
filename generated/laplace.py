"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: laplace. Errors with exponential tails about a known location.

    p(y) = exp(-abs(y - location)/s) / (2*s)
    y in (-oo, oo)
    s in (0, oo)
    location in (-oo, oo), known: a keyword of every function

Link: s: log. The linear predictor is eta = X @ coef + offset.

    eta = log(s)

The log-likelihood was concave in eta wherever it was tried; that is not proved.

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
        "name": "laplace",
        "support": "(-oo, oo)",
        "parameters": {"s": "(0, oo)"},
        "density": "exp(-abs(y - location)/s) / (2*s)",
        "description": "Errors with exponential tails about a known location.",
        "known": {"location": "(-oo, oo)"},
        "links": {"s": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, location):
    """The response function, E[y]."""
    eta, location = floats(eta, location)
    return per_row(location, eta)


@np.errstate(all="ignore")
def variance(eta, *, location):
    """Var[y]."""
    eta = floats(eta)
    return 2 * np.exp(2 * eta)


@np.errstate(all="ignore")
def statistic_mean(eta, *, location):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = Abs(location - y)
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def statistic_variance(eta, *, location):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    return np.exp(2 * eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, location):
    """The log-density of each row, constants included."""
    y, eta, location = floats(y, eta, location)
    return -np.abs(location - y) * np.exp(-eta) - eta - np.log(2)


@np.errstate(all="ignore")
def gradient(y, eta, *, location):
    """The derivative of the log-likelihood in eta."""
    y, eta, location = floats(y, eta, location)
    return np.abs(location - y) * np.exp(-eta) - 1


@np.errstate(all="ignore")
def hessian(y, eta, *, location):
    """The second derivative of the log-likelihood in eta."""
    y, eta, location = floats(y, eta, location)
    return -np.abs(location - y) * np.exp(-eta)


@np.errstate(all="ignore")
def information(eta, *, location):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return per_row(1, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, location):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, location = floats(y, eta, location)
    residual = y - location
    saturated = -np.log(np.abs(-residual)) - 1
    fitted = -np.abs(-residual) * np.exp(-eta) - eta
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, location=location)


@np.errstate(all="ignore")
def best_eta(y, *, location):
    """The eta that fits y best; infinite or NaN where none does."""
    y, location = floats(y, location)
    return np.log(np.abs(location - y))


def terms(y, eta, *, location):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    ratio = np.abs(location - y) * np.exp(-eta)
    yield ratio - 1
    yield -ratio - eta
    yield -ratio


def support(location):
    """The values that y can take."""
    return Domain("interval", -np.inf, np.inf, joints=(location,))


FAMILY = Family(
    name="laplace",
    link="s: log",
    predictors=("s",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "location": Domain("interval", -np.inf, np.inf),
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
# Written by glmsym, checksum 13c35b5817a41be7
