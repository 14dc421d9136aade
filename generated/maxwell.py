"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: maxwell. The length of a Gaussian vector in three dimensions.

    p(y) = sqrt(2/pi) * y^2/sigma^3 * exp(-y^2 / (2*sigma^2))
    y in (0, oo)
    sigma in (0, oo)

Link: sigma: log. The linear predictor is eta = X @ coef + offset.

    eta = log(sigma)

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
        "name": "maxwell",
        "support": "(0, oo)",
        "parameters": {"sigma": "(0, oo)"},
        "density": "sqrt(2/pi) * y^2/sigma^3 * exp(-y^2 / (2*sigma^2))",
        "description": "The length of a Gaussian vector in three dimensions.",
        "links": {"sigma": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return 2 * np.sqrt(2) * np.exp(eta) / np.sqrt(np.pi)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    return (3 * np.pi - 8) * np.exp(2 * eta) / np.pi


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y^2
    eta = floats(eta)
    return 3 * np.exp(2 * eta)


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    return 6 * np.exp(4 * eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    log_y = np.log(y)
    log_base = 2 * log_y + np.log(2 / np.pi) / 2
    return log_base - np.exp(2 * log_y - 2 * eta) / 2 - 3 * eta


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    return 3 * np.expm1(2 * np.log(y) - 2 * eta - np.log(3))


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    return -2 * np.exp(2 * np.log(y) - 2 * eta)


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return per_row(6, eta)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    log_y = np.log(y)
    saturated = 3 * np.log(3) / 2 - 3 * log_y - 1.5
    fitted = -np.exp(2 * log_y - 2 * eta) / 2 - 3 * eta
    return twice_the_gap(FAMILY, saturated, fitted, y, eta)


@np.errstate(all="ignore")
def best_eta(y):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(np.sqrt(3) * y / 3)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_y = np.log(y)
    yield 3 * np.expm1(2 * log_y - 2 * eta - np.log(3))
    exp_term = np.exp(2 * log_y - 2 * eta)
    yield -exp_term / 2 - 3 * eta
    yield -2 * exp_term


def support():
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="maxwell",
    link="sigma: log",
    predictors=("sigma",),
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
# Written by glmsym, checksum dbe2567a103cf004
