"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: gumbel. Maxima, with the scale known.

    p(y) = exp(-(y - mu)/scale - exp(-(y - mu)/scale)) / scale
    y in (-oo, oo)
    mu in (-oo, oo)
    scale in (0, oo), known: a keyword of every function

Link: mu: identity. The linear predictor is eta = X @ coef + offset.

    eta = mu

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
    numerical_mean,
    numerical_variance,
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
        "name": "gumbel",
        "support": "(-oo, oo)",
        "parameters": {"mu": "(-oo, oo)"},
        "density": "exp(-(y - mu)/scale - exp(-(y - mu)/scale)) / scale",
        "description": "Maxima, with the scale known.",
        "known": {"scale": "(0, oo)"},
        "links": {"mu": "identity"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, scale):
    """The response function, E[y]."""
    return numerical_mean(FAMILY, floats(eta), scale=scale)


@np.errstate(all="ignore")
def variance(eta, *, scale):
    """Var[y]."""
    return numerical_variance(FAMILY, floats(eta), scale=scale)


@np.errstate(all="ignore")
def statistic_mean(eta, *, scale):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = exp(-y/scale)
    eta, scale = floats(eta, scale)
    return np.exp(-eta / scale)


@np.errstate(all="ignore")
def statistic_variance(eta, *, scale):
    """Var[T], the Hessian of the log-partition function."""
    eta, scale = floats(eta, scale)
    return np.exp(-2 * eta / scale)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, scale):
    """The log-density of each row, constants included."""
    y, eta, scale = floats(y, eta, scale)
    exponent = (eta - y) / scale
    return exponent - np.exp(exponent) - np.log(scale)


@np.errstate(all="ignore")
def gradient(y, eta, *, scale):
    """The derivative of the log-likelihood in eta."""
    y, eta, scale = floats(y, eta, scale)
    return 1 / scale - np.exp((eta - y) / scale) / scale


@np.errstate(all="ignore")
def hessian(y, eta, *, scale):
    """The second derivative of the log-likelihood in eta."""
    y, eta, scale = floats(y, eta, scale)
    return -np.exp((eta - y) / scale) / scale**2


@np.errstate(all="ignore")
def information(eta, *, scale):
    """The expected information, -E[hessian]."""
    eta, scale = floats(eta, scale)
    return per_row(1 / scale**2, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, scale):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, scale = floats(y, eta, scale)
    saturated = -1
    exponent = (eta - y) / scale
    fitted = exponent - np.exp(exponent)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, scale=scale)


@np.errstate(all="ignore")
def best_eta(y, *, scale):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return y.copy()


def terms(y, eta, *, scale):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    exponent = (eta - y) / scale
    exp_exponent = np.exp(exponent)
    yield 1 / scale - exp_exponent / scale
    yield exponent - exp_exponent
    yield -exp_exponent / scale**2


def support(scale):
    """The values that y can take."""
    return Domain("interval", -np.inf, np.inf)


FAMILY = Family(
    name="gumbel",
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
        "scale": Domain("interval", 0, np.inf),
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
# Written by glmsym, checksum 20030af37a71b740
