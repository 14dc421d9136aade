"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: borel. The total size of a Poisson branching process.

    p(y) = exp(-lambda*y) * (lambda*y)^(y - 1) / y!
    y in {1, 2, ...}
    lambda in (0, 1)

Link: lambda: logit. The linear predictor is eta = X @ coef + offset.

    eta = log(lambda/(1 - lambda))

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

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
        "name": "borel",
        "support": "{1, 2, ...}",
        "parameters": {"lambda": "(0, 1)"},
        "density": "exp(-lambda*y) * (lambda*y)^(y - 1) / y!",
        "description": "The total size of a Poisson branching process.",
        "links": {"lambda": "logit"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return 1 / expit(-eta)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    return np.exp(eta) / expit(-eta) ** 2


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    lam = expit(eta)
    log_y = np.log(y)
    log_base = y * log_y - log_y - special.gammaln(y + 1)
    return log_base - (y - 1) * (lam + softplus(-eta)) - lam


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    one_minus_lam = expit(-eta)
    return (y - 1) * one_minus_lam**2 - expit(eta) * one_minus_lam


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    one_minus_lam = expit(-eta)
    hessian_factor = one_minus_lam**2
    lam = expit(eta)
    hessian_below = lam * np.expm1(eta) * hessian_factor
    hessian_above = lam * one_minus_lam * (one_minus_lam - lam)
    hessian_term = np.where(eta < 1, hessian_below, -hessian_above)
    return hessian_term - (2 * y - 2) * lam * hessian_factor


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return expit(eta) * expit(-eta)


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    saturated = (1 - y) * np.log(y) + xlogy(y - 1, y - 1) + 1 - y
    lam = expit(eta)
    fitted = -(y - 1) * (lam + softplus(-eta)) - lam
    return twice_the_gap(FAMILY, saturated, fitted, y, eta)


@np.errstate(all="ignore")
def best_eta(y):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y - 1)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    one_minus_lam = expit(-eta)
    gradient_factor = one_minus_lam**2
    y_minus_one = y - 1
    lam = expit(eta)
    yield y_minus_one * gradient_factor - lam * one_minus_lam
    yield -y_minus_one * (lam + softplus(-eta)) - lam
    hessian_below = lam * np.expm1(eta) * gradient_factor
    hessian_above = lam * one_minus_lam * (one_minus_lam - lam)
    hessian_term = np.where(eta < 1, hessian_below, -hessian_above)
    yield hessian_term - (2 * y - 2) * lam * gradient_factor


def support():
    """The values that y can take."""
    return Domain("integers", 1, np.inf, closed=(True, False))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


FAMILY = Family(
    name="borel",
    link="lambda: logit",
    predictors=("lambda",),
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
    concave=False,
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
# Written by glmsym, checksum 2f0edc7cf6791b7c
