"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: gaussian. Real numbers with constant variance: least squares.

    p(y) = exp(-(y - mu)^2 / (2*dispersion)) / sqrt(2*pi*dispersion)
    y in (-oo, oo)
    mu in (-oo, oo)
    dispersion in (0, oo), known: a keyword of every function

Link: inverse. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = 1/mu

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
    per_row,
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
        "name": "gaussian",
        "support": "(-oo, oo)",
        "parameters": {"mu": "(-oo, oo)"},
        "density": "exp(-(y - mu)^2 / (2*dispersion)) / sqrt(2*pi*dispersion)",
        "description": "Real numbers with constant variance: least squares.",
        "known": {"dispersion": "(0, oo)"},
    },
    "link": "inverse",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, dispersion=1.0):
    """The response function, E[y]."""
    eta = floats(eta)
    return 1 / eta


@np.errstate(all="ignore")
def variance(eta, *, dispersion=1.0):
    """Var[y]."""
    eta, dispersion = floats(eta, dispersion)
    return per_row(dispersion, eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, dispersion=1.0):
    """The log-density of each row, constants included."""
    y, eta, dispersion = floats(y, eta, dispersion)
    log_base = -np.log(2 * np.pi * dispersion) / 2
    return log_base - (y - 1 / eta) ** 2 / (2 * dispersion)


@np.errstate(all="ignore")
def gradient(y, eta, *, dispersion=1.0):
    """The derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return (1 - y * eta) / (dispersion * eta**3)


@np.errstate(all="ignore")
def hessian(y, eta, *, dispersion=1.0):
    """The second derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return (2 * y * eta - 3) / (dispersion * eta**4)


@np.errstate(all="ignore")
def information(eta, *, dispersion=1.0):
    """The expected information, -E[hessian]."""
    eta, dispersion = floats(eta, dispersion)
    return 1 / (dispersion * eta**4)


@np.errstate(all="ignore")
def deviance(y, eta, *, dispersion=1.0):
    """The unit deviance: twice the log-likelihood lost against the best fit to y, at dispersion 1."""
    y, eta = floats(y, eta)
    return (y - 1 / eta) ** 2


@np.errstate(all="ignore")
def best_eta(y, *, dispersion=1.0):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return 1 / y


def terms(y, eta, *, dispersion=1.0):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    yield (1 - y * eta) / eta**3
    yield -(y - 1 / eta) ** 2 / 2
    yield (2 * y * eta - 3) / eta**4


def support(dispersion=1.0):
    """The values that y can take."""
    return Domain("interval", -np.inf, np.inf)


FAMILY = Family(
    name="gaussian",
    link="inverse",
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
    typical_eta=(1.0,),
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
# Written by glmsym, checksum 205cff2725b0ac29
