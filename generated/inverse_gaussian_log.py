"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: inverse_gaussian. Positive amounts with a long right tail.

    p(y) = exp(-(y - mu)^2 / (2*dispersion*mu^2*y)) / sqrt(2*pi*dispersion*y^3)
    y in (0, oo)
    mu in (0, oo)
    dispersion in (0, oo), known: a keyword of every function

Link: log. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = log(mu)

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
        "name": "inverse_gaussian",
        "support": "(0, oo)",
        "parameters": {"mu": "(0, oo)"},
        "density": "exp(-(y - mu)^2 / (2*dispersion*mu^2*y)) / sqrt(2*pi*dispersion*y^3)",
        "description": "Positive amounts with a long right tail.",
        "known": {"dispersion": "(0, oo)"},
        "link": "inverse_squared",
    },
    "link": "log",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, dispersion=1.0):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def variance(eta, *, dispersion=1.0):
    """Var[y]."""
    eta, dispersion = floats(eta, dispersion)
    return dispersion * np.exp(3 * eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, dispersion=1.0):
    """The log-density of each row, constants included."""
    y, eta, dispersion = floats(y, eta, dispersion)
    log_y = np.log(y)
    log_base = -3 * log_y / 2 - np.log(2 * np.pi * dispersion) / 2
    return log_base - np.expm1(log_y - eta) ** 2 / (2 * y * dispersion)


@np.errstate(all="ignore")
def gradient(y, eta, *, dispersion=1.0):
    """The derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return np.expm1(np.log(y) - eta) * np.exp(-eta) / dispersion


@np.errstate(all="ignore")
def hessian(y, eta, *, dispersion=1.0):
    """The second derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return -np.expm1(np.log(y) + np.log(2) - eta) * np.exp(-eta) / dispersion


@np.errstate(all="ignore")
def information(eta, *, dispersion=1.0):
    """The expected information, -E[hessian]."""
    eta, dispersion = floats(eta, dispersion)
    return np.exp(-eta) / dispersion


@np.errstate(all="ignore")
def deviance(y, eta, *, dispersion=1.0):
    """The unit deviance: twice the log-likelihood lost against the best fit to y, at dispersion 1."""
    y, eta = floats(y, eta)
    return np.expm1(np.log(y) - eta) ** 2 / y


@np.errstate(all="ignore")
def best_eta(y, *, dispersion=1.0):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y)


def terms(y, eta, *, dispersion=1.0):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_y = np.log(y)
    expm1_term = np.expm1(log_y - eta)
    exp_minus_eta = np.exp(-eta)
    yield expm1_term * exp_minus_eta
    yield -expm1_term**2 / (2 * y)
    yield -np.expm1(log_y + np.log(2) - eta) * exp_minus_eta


def support(dispersion=1.0):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="inverse_gaussian",
    link="log",
    predictors=("mean",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "dispersion": Domain("interval", 0, np.inf),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
    dispersion="dispersion",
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
# Written by glmsym, checksum d54cdc648302c959
