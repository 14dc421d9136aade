"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: gamma. Positive amounts with a constant coefficient of variation.

    p(y) = (y/(dispersion*mu))^(1/dispersion) * exp(-y/(dispersion*mu)) / (y * gamma(1/dispersion))
    y in (0, oo)
    mu in (0, oo)
    dispersion in (0, oo), known: a keyword of every function

Link: identity. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = mu

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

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
        "name": "gamma",
        "support": "(0, oo)",
        "parameters": {"mu": "(0, oo)"},
        "density": (
            "(y/(dispersion*mu))^(1/dispersion) * exp(-y/(dispersion*mu)) / (y * "
            "gamma(1/dispersion))"
        ),
        "description": "Positive amounts with a constant coefficient of variation.",
        "known": {"dispersion": "(0, oo)"},
        "link": "inverse",
    },
    "link": "identity",
}
ACCURATE_ETA = ((0.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, dispersion=1.0):
    """The response function, E[y]."""
    eta = floats(eta)
    return eta.copy()


@np.errstate(all="ignore")
def variance(eta, *, dispersion=1.0):
    """Var[y]."""
    eta, dispersion = floats(eta, dispersion)
    return dispersion * eta**2


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, dispersion=1.0):
    """The log-density of each row, constants included."""
    y, eta, dispersion = floats(y, eta, dispersion)
    log_y = np.log(y)
    log_base = log_y / dispersion - log_y - np.log(dispersion) / dispersion - special.gammaln(1 / dispersion)
    return (-y / eta - np.log(eta)) / dispersion + log_base


@np.errstate(all="ignore")
def gradient(y, eta, *, dispersion=1.0):
    """The derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return (y / eta**2 - 1 / eta) / dispersion


@np.errstate(all="ignore")
def hessian(y, eta, *, dispersion=1.0):
    """The second derivative of the log-likelihood in eta."""
    y, eta, dispersion = floats(y, eta, dispersion)
    return (eta - 2 * y) / (dispersion * eta**3)


@np.errstate(all="ignore")
def information(eta, *, dispersion=1.0):
    """The expected information, -E[hessian]."""
    eta, dispersion = floats(eta, dispersion)
    return 1 / (dispersion * eta**2)


@np.errstate(all="ignore")
def deviance(y, eta, *, dispersion=1.0):
    """The unit deviance: twice the log-likelihood lost against the best fit to y, at dispersion 1."""
    y, eta = floats(y, eta)
    saturated = -np.log(y) - 1
    fitted = -y / eta - np.log(eta)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta)


@np.errstate(all="ignore")
def best_eta(y, *, dispersion=1.0):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return y.copy()


def terms(y, eta, *, dispersion=1.0):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    yield y / eta**2 - 1 / eta
    yield -y / eta - np.log(eta)
    yield (eta - 2 * y) / eta**3


def support(dispersion=1.0):
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


FAMILY = Family(
    name="gamma",
    link="identity",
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
    eta_bounds=((0.0, np.inf),),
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
# Written by glmsym, checksum d51f19e9889c5cde
