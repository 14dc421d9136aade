"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: lomax. Heavy-tailed positive amounts, with the scale known.

    p(y) = alpha/scale * (1 + y/scale)^(-alpha - 1)
    y in [0, oo)
    alpha in (0, oo)
    scale in (0, oo), known: a keyword of every function

Link: alpha: log. The linear predictor is eta = X @ coef + offset.

    eta = log(alpha)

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
        "name": "lomax",
        "support": "[0, oo)",
        "parameters": {"alpha": "(0, oo)"},
        "density": "alpha/scale * (1 + y/scale)^(-alpha - 1)",
        "description": "Heavy-tailed positive amounts, with the scale known.",
        "known": {"scale": "(0, oo)"},
        "links": {"alpha": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, scale):
    """The response function, E[y]."""
    eta, scale = floats(eta, scale)
    expm1_eta = np.expm1(eta)
    return np.where(expm1_eta > 0, scale / expm1_eta, np.inf)


@np.errstate(all="ignore")
def variance(eta, *, scale):
    """Var[y]."""
    eta, scale = floats(eta, scale)
    expm1_term = np.expm1(np.log(2) - eta)
    variance_below = scale**2 / (np.expm1(eta) ** 2 * expm1_term)
    variance_above = scale**2 * np.exp(-2 * eta) / (np.expm1(-eta) ** 2 * expm1_term)
    variance_below_2 = np.where(eta < 0, -variance_below, -variance_above)
    return np.where(np.exp(eta) - 2 > 0, variance_below_2, np.inf)


@np.errstate(all="ignore")
def statistic_mean(eta, *, scale):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(1 + y/scale)
    eta = floats(eta)
    return np.exp(-eta)


@np.errstate(all="ignore")
def statistic_variance(eta, *, scale):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    return np.exp(-2 * eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, scale):
    """The log-density of each row, constants included."""
    y, eta, scale = floats(y, eta, scale)
    log1p_term = np.log1p(y / scale)
    log_base = -log1p_term - np.log(scale)
    return log_base + eta - log1p_term * np.exp(eta)


@np.errstate(all="ignore")
def gradient(y, eta, *, scale):
    """The derivative of the log-likelihood in eta."""
    y, eta, scale = floats(y, eta, scale)
    return 1 - np.log1p(y / scale) * np.exp(eta)


@np.errstate(all="ignore")
def hessian(y, eta, *, scale):
    """The second derivative of the log-likelihood in eta."""
    y, eta, scale = floats(y, eta, scale)
    return -np.log1p(y / scale) * np.exp(eta)


@np.errstate(all="ignore")
def information(eta, *, scale):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return per_row(1, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, scale):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, scale = floats(y, eta, scale)
    denominator = np.log(y + scale) - np.log(scale)
    log1p_term = np.log1p(y / scale)
    saturated = -np.log(denominator) - log1p_term / denominator
    fitted = eta - log1p_term * np.exp(eta)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, scale=scale)


@np.errstate(all="ignore")
def best_eta(y, *, scale):
    """The eta that fits y best; infinite or NaN where none does."""
    y, scale = floats(y, scale)
    return np.log(1 / np.log((y + scale) / scale))


def terms(y, eta, *, scale):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    product = np.log1p(y / scale) * np.exp(eta)
    yield 1 - product
    yield eta - product
    yield -product


def support(scale):
    """The values that y can take."""
    return Domain("interval", 0, np.inf, closed=(True, False))


FAMILY = Family(
    name="lomax",
    link="alpha: log",
    predictors=("alpha",),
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
# Written by glmsym, checksum 1b34a46d001c3571
