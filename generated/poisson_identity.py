"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: poisson. Counts of independent events.

    p(y) = lambda^y * exp(-lambda) / y!
    y in {0, 1, ...}
    lambda in (0, oo)

Link: identity. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = mu

The log-likelihood was concave in eta wherever it was tried; that is not proved.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    0 < eta <= 700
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
        "name": "poisson",
        "support": "{0, 1, ...}",
        "parameters": {"lambda": "(0, oo)"},
        "density": "lambda^y * exp(-lambda) / y!",
        "description": "Counts of independent events.",
    },
    "link": "identity",
}
ACCURATE_ETA = ((0.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return eta.copy()


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    return eta.copy()


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    return y * np.log(eta) - special.gammaln(y + 1) - eta


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    return y / eta - 1


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    return -y / eta**2


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return 1 / eta


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    saturated = xlogy(y, y) - y
    fitted = y * np.log(eta) - eta
    return twice_the_gap(FAMILY, saturated, fitted, y, eta)


@np.errstate(all="ignore")
def best_eta(y):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return y.copy()


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    yield y / eta - 1
    yield y * np.log(eta) - eta
    yield -y / eta**2


def support():
    """The values that y can take."""
    return Domain("integers", 0, np.inf, closed=(True, False))


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


FAMILY = Family(
    name="poisson",
    link="identity",
    predictors=("mean",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=((0.0, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(1.0,),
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
# Written by glmsym, checksum dfd33bbdf6946601
