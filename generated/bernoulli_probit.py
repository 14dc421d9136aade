"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: bernoulli. A yes or no: logistic regression.

    p(y) = phi^y * (1 - phi)^(1 - y)
    y in {0, 1}
    phi in (0, 1)

Link: probit. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = Probit(mu)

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
    solve,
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
        "name": "bernoulli",
        "support": "{0, 1}",
        "parameters": {"phi": "(0, 1)"},
        "density": "phi^y * (1 - phi)^(1 - y)",
        "description": "A yes or no: logistic regression.",
    },
    "link": "probit",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return special.ndtr(eta)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    return special.ndtr(eta) * special.ndtr(-eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return special.log_ndtr(margin)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return sign * inverse_mills(margin)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    hazard = inverse_mills(margin)
    return -hazard * mills_excess(margin, hazard)


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return np.sqrt(2) * (inverse_mills(eta) + inverse_mills(-eta)) * np.exp(-eta**2 / 2) / (2 * np.sqrt(np.pi))


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return -2 * special.log_ndtr(margin)


@np.errstate(all="ignore")
def best_eta(y):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return special.ndtri(y)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    sign = 2 * y - 1
    margin = sign * eta
    hazard = inverse_mills(margin)
    yield sign * hazard
    yield special.log_ndtr(margin)
    yield -hazard * mills_excess(margin, hazard)


def support():
    """The values that y can take."""
    return Domain("points", 0, 1, closed=(True, True), atoms=(0.0, 1.0))


def inverse_mills(x):
    """The standard normal density over its distribution function."""
    if np.min(x, initial=0) > -30:  # twice as quick, until both underflow
        return np.exp(-x * x / 2) / (np.sqrt(2 * np.pi) * special.ndtr(x))
    return np.sqrt(2 / np.pi) / special.erfcx(x / -np.sqrt(2))


def mills_excess(x, ratio):
    """x + ratio, where ratio is inverse_mills(x). Far to the left they cancel, and a continued fraction serves."""
    if not np.any(x < -40):
        return x + ratio
    return np.where(x < -40, -1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / x))))), x + ratio)


FAMILY = Family(
    name="bernoulli",
    link="probit",
    predictors=("mean",),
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
# Written by glmsym, checksum e97a3f6f392077ce
