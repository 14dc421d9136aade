"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: pareto. Heavy-tailed amounts above a known minimum.

    p(y) = alpha * minimum^alpha / y^(alpha + 1)
    y in [minimum, oo)
    alpha in (0, oo)
    minimum in (0, oo), known: a keyword of every function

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
        "name": "pareto",
        "support": "[minimum, oo)",
        "parameters": {"alpha": "(0, oo)"},
        "density": "alpha * minimum^alpha / y^(alpha + 1)",
        "description": "Heavy-tailed amounts above a known minimum.",
        "known": {"minimum": "(0, oo)"},
        "links": {"alpha": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, minimum):
    """The response function, E[y]."""
    eta, minimum = floats(eta, minimum)
    return np.where(np.expm1(eta) > 0, -minimum / np.expm1(-eta), np.inf)


@np.errstate(all="ignore")
def variance(eta, *, minimum):
    """Var[y]."""
    eta, minimum = floats(eta, minimum)
    expm1_term = np.expm1(np.log(2) - eta)
    variance_below = minimum**2 / (np.expm1(eta) ** 2 * expm1_term)
    variance_above = minimum**2 * np.exp(-2 * eta) / (np.expm1(-eta) ** 2 * expm1_term)
    variance_below_2 = np.where(eta < 0, -variance_below, -variance_above)
    return np.where(np.exp(eta) - 2 > 0, variance_below_2, np.inf)


@np.errstate(all="ignore")
def statistic_mean(eta, *, minimum):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(y)
    eta, minimum = floats(eta, minimum)
    return np.log(minimum) + np.exp(-eta)


@np.errstate(all="ignore")
def statistic_variance(eta, *, minimum):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    return np.exp(-2 * eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, minimum):
    """The log-density of each row, constants included."""
    y, eta, minimum = floats(y, eta, minimum)
    log_y = np.log(y)
    return (np.log(minimum) - log_y) * np.exp(eta) + eta - log_y


@np.errstate(all="ignore")
def gradient(y, eta, *, minimum):
    """The derivative of the log-likelihood in eta."""
    y, eta, minimum = floats(y, eta, minimum)
    return (np.log(minimum) - np.log(y)) * np.exp(eta) + 1


@np.errstate(all="ignore")
def hessian(y, eta, *, minimum):
    """The second derivative of the log-likelihood in eta."""
    y, eta, minimum = floats(y, eta, minimum)
    return (np.log(minimum) - np.log(y)) * np.exp(eta)


@np.errstate(all="ignore")
def information(eta, *, minimum):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    return per_row(1, eta)


@np.errstate(all="ignore")
def deviance(y, eta, *, minimum):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, minimum = floats(y, eta, minimum)
    saturated_term = np.log(y) - np.log(minimum)
    saturated = -np.log(saturated_term) - 1
    fitted = eta - saturated_term * np.exp(eta)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, minimum=minimum)


@np.errstate(all="ignore")
def best_eta(y, *, minimum):
    """The eta that fits y best; infinite or NaN where none does."""
    y, minimum = floats(y, minimum)
    return np.log(1 / (np.log(y) - np.log(minimum)))


def terms(y, eta, *, minimum):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_minimum = np.log(minimum)
    log_y = np.log(y)
    alpha = np.exp(eta)
    product = (log_minimum - log_y) * alpha
    yield product + 1
    yield product + eta
    yield (log_minimum - log_y) * alpha


def support(minimum):
    """The values that y can take."""
    return Domain("interval", minimum, np.inf, closed=(True, False))


FAMILY = Family(
    name="pareto",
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
        "minimum": Domain("interval", 0, np.inf),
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
# Written by glmsym, checksum f236e06f8384d9aa
