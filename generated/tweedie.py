"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: tweedie. Amounts that are often exactly zero: a Poisson number of gamma claims.

    p(y) = exp((y*mu^(1 - power)/(1 - power) - mu^(2 - power)/(2 - power)) / dispersion) * if(y = 0,
    1, sum( (y/(dispersion*(power - 1)))^(j*(2 - power)/(power - 1)) / (y * (dispersion*(2 -
    power))^j * j! * gamma(j*(2 - power)/(power - 1))), j, 1, oo))
    y in {0} | (0, oo)
    mu in (0, oo)
    power in (1, 2), known: a keyword of every function
    dispersion in (0, oo), known: a keyword of every function

Link: log. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = log(mu)

The log-likelihood was concave in eta wherever it was tried; that is not proved.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 60. Nothing is claimed outside it.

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
    Series,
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
        "name": "tweedie",
        "support": "{0} | (0, oo)",
        "parameters": {"mu": "(0, oo)"},
        "density": (
            "exp((y*mu^(1 - power)/(1 - power) - mu^(2 - power)/(2 - power)) / dispersion)\n* "
            "if(y = 0, 1, sum(\n    (y/(dispersion*(power - 1)))^(j*(2 - power)/(power - 1))"
            "\n    / (y * (dispersion*(2 - power))^j * j! * gamma(j*(2 - power)/(power - 1))),"
            "\n    j, 1, oo))"
        ),
        "description": "Amounts that are often exactly zero: a Poisson number of gamma claims.",
        "known": {"power": "(1, 2)", "dispersion": "(0, oo)"},
        "link": "log",
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = False


@np.errstate(all="ignore")
def mean(eta, *, power, dispersion=1.0):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def variance(eta, *, power, dispersion=1.0):
    """Var[y]."""
    eta, power, dispersion = floats(eta, power, dispersion)
    return dispersion * np.exp(eta * power)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, power, dispersion=1.0):
    """The log-density of each row, constants included."""
    y, eta, power, dispersion = floats(y, eta, power, dispersion)
    two_minus_power = 2 - power
    one_minus_power = 1 - power
    log_y = np.log(y)
    log_ratio = (
        np.log(dispersion) / one_minus_power + two_minus_power * np.log(-one_minus_power) / one_minus_power
        - log_y * two_minus_power / one_minus_power - np.log(two_minus_power)
    )
    series = (
        Series(lambda j: log_ratio * j - special.gammaln(j + 1)
        - special.gammaln(-j * two_minus_power / one_minus_power), 1, np.inf)
    )
    log_likelihood_elsewhere = log_y - series.log_sum
    log_base = np.where(y == 0, 0, -log_likelihood_elsewhere)
    return (
        (y * np.exp(eta * one_minus_power) / one_minus_power - np.exp(eta * two_minus_power) / two_minus_power)
        / dispersion
        + log_base
    )


@np.errstate(all="ignore")
def gradient(y, eta, *, power, dispersion=1.0):
    """The derivative of the log-likelihood in eta."""
    y, eta, power, dispersion = floats(y, eta, power, dispersion)
    return (y - np.exp(eta)) * np.exp(eta - eta * power) / dispersion


@np.errstate(all="ignore")
def hessian(y, eta, *, power, dispersion=1.0):
    """The second derivative of the log-likelihood in eta."""
    y, eta, power, dispersion = floats(y, eta, power, dispersion)
    two_minus_power = 2 - power
    one_minus_power = 1 - power
    return (
        (y * one_minus_power * np.exp(eta * one_minus_power) - two_minus_power * np.exp(eta * two_minus_power))
        / dispersion
    )


@np.errstate(all="ignore")
def information(eta, *, power, dispersion=1.0):
    """The expected information, -E[hessian]."""
    eta, power, dispersion = floats(eta, power, dispersion)
    return np.exp(2 * eta - eta * power) / dispersion


@np.errstate(all="ignore")
def deviance(y, eta, *, power, dispersion=1.0):
    """The unit deviance: twice the log-likelihood lost against the best fit to y, at dispersion 1."""
    y, eta, power = floats(y, eta, power)
    two_minus_power = 2 - power
    one_minus_power = 1 - power
    saturated = y**two_minus_power / (one_minus_power * two_minus_power)
    fitted = y * np.exp(eta * one_minus_power) / one_minus_power - np.exp(eta * two_minus_power) / two_minus_power
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, power=power)


@np.errstate(all="ignore")
def best_eta(y, *, power, dispersion=1.0):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y)


def terms(y, eta, *, power, dispersion=1.0):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    yield (y - np.exp(eta)) * np.exp(eta - eta * power)
    two_minus_power = 2 - power
    exp_term = np.exp(eta * two_minus_power)
    one_minus_power = 1 - power
    exp_term_2 = np.exp(eta * one_minus_power)
    yield y * exp_term_2 / one_minus_power - exp_term / two_minus_power
    yield y * one_minus_power * exp_term_2 - two_minus_power * exp_term


def support(power, dispersion=1.0):
    """The values that y can take."""
    return Domain("interval", 0, np.inf, atoms=(0.0,))


FAMILY = Family(
    name="tweedie",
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
        "power": Domain("interval", 1, 2),
        "dispersion": Domain("interval", 0, np.inf),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
    dispersion="dispersion",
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
# Written by glmsym, checksum efb6bfb64d3fb2cd
