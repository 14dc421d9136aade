"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: nakagami. Signal amplitudes, with the shape known.

    p(y) = 2 * (shape/omega)^shape * y^(2*shape - 1) * exp(-shape*y^2/omega) / gamma(shape)
    y in (0, oo)
    omega in (0, oo)
    shape in (0, oo), known: a keyword of every function

Link: omega: log. The linear predictor is eta = X @ coef + offset.

    eta = log(omega)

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
        "name": "nakagami",
        "support": "(0, oo)",
        "parameters": {"omega": "(0, oo)"},
        "density": "2 * (shape/omega)^shape * y^(2*shape - 1) * exp(-shape*y^2/omega) / gamma(shape)",
        "description": "Signal amplitudes, with the shape known.",
        "known": {"shape": "(0, oo)"},
        "links": {"omega": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, shape):
    """The response function, E[y]."""
    eta, shape = floats(eta, shape)
    return np.exp(eta / 2) * special.gamma(shape + 0.5) / (special.gamma(shape) * np.sqrt(shape))


@np.errstate(all="ignore")
def variance(eta, *, shape):
    """Var[y]."""
    eta, shape = floats(eta, shape)
    omega = np.exp(eta)
    return omega - omega * special.gamma(shape + 0.5) ** 2 / (shape * special.gamma(shape) ** 2)


@np.errstate(all="ignore")
def statistic_mean(eta, *, shape):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y^2
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def statistic_variance(eta, *, shape):
    """Var[T], the Hessian of the log-partition function."""
    eta, shape = floats(eta, shape)
    return np.exp(2 * eta) / shape


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, shape):
    """The log-density of each row, constants included."""
    y, eta, shape = floats(y, eta, shape)
    log_base = np.log(2 / y) + 2 * np.log(y) * shape + shape * np.log(shape) - special.gammaln(shape)
    return log_base - (y**2 * np.exp(-eta) + eta) * shape


@np.errstate(all="ignore")
def gradient(y, eta, *, shape):
    """The derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    return (y**2 * np.exp(-eta) - 1) * shape


@np.errstate(all="ignore")
def hessian(y, eta, *, shape):
    """The second derivative of the log-likelihood in eta."""
    y, eta, shape = floats(y, eta, shape)
    return -y**2 * shape * np.exp(-eta)


@np.errstate(all="ignore")
def information(eta, *, shape):
    """The expected information, -E[hessian]."""
    eta, shape = floats(eta, shape)
    return per_row(shape, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, shape):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, shape = floats(y, eta, shape)
    saturated = -2 * np.log(y) * shape - shape
    fitted = -(y**2 * np.exp(-eta) + eta) * shape
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, shape=shape)


@np.errstate(all="ignore")
def best_eta(y, *, shape):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y**2)


def terms(y, eta, *, shape):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    exp_minus_eta = np.exp(-eta)
    ratio = y**2 * exp_minus_eta
    yield (ratio - 1) * shape
    yield -(ratio + eta) * shape
    yield -y**2 * shape * exp_minus_eta


def support(shape):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="nakagami",
    link="omega: log",
    predictors=("omega",),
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
# Written by glmsym, checksum 6f4a8e72b767dec6
