"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: binomial. Successes in a known number of trials.

    p(y) = binomial(trials, y) * p^y * (1 - p)^(trials - y)
    y in {0, 1, ..., trials}
    p in (0, 1)
    trials in {1, 2, ...}, known: a keyword of every function

Link: probit. The linear predictor is eta = X @ coef + offset, and mu is the mean of y per trial.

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
        "name": "binomial",
        "support": "{0, 1, ..., trials}",
        "parameters": {"p": "(0, 1)"},
        "density": "binomial(trials, y) * p^y * (1 - p)^(trials - y)",
        "description": "Successes in a known number of trials.",
        "known": {"trials": "{1, 2, ...}"},
    },
    "link": "probit",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, trials):
    """The response function, E[y]."""
    eta, trials = floats(eta, trials)
    return trials * special.ndtr(eta)


@np.errstate(all="ignore")
def variance(eta, *, trials):
    """Var[y]."""
    eta, trials = floats(eta, trials)
    return trials * special.ndtr(eta) * special.ndtr(-eta)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, trials):
    """The log-density of each row, constants included."""
    y, eta, trials = floats(y, eta, trials)
    log_base = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials + 1 - y)
    return y * special.log_ndtr(eta) + (trials - y) * special.log_ndtr(-eta) + log_base


@np.errstate(all="ignore")
def gradient(y, eta, *, trials):
    """The derivative of the log-likelihood in eta."""
    y, eta, trials = floats(y, eta, trials)
    return y * inverse_mills(eta) + (y - trials) * inverse_mills(-eta)


@np.errstate(all="ignore")
def hessian(y, eta, *, trials):
    """The second derivative of the log-likelihood in eta."""
    y, eta, trials = floats(y, eta, trials)
    hazard = inverse_mills(eta)
    hazard_2 = inverse_mills(-eta)
    return (y - trials) * hazard_2 * mills_excess(-eta, hazard_2) - y * hazard * mills_excess(eta, hazard)


@np.errstate(all="ignore")
def information(eta, *, trials):
    """The expected information, -E[hessian]."""
    eta, trials = floats(eta, trials)
    return np.sqrt(2) * trials * (inverse_mills(eta) + inverse_mills(-eta)) * np.exp(-eta**2 / 2) / (2 * np.sqrt(np.pi))


@np.errstate(all="ignore")
def deviance(y, eta, *, trials):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, trials = floats(y, eta, trials)
    y_minus_trials = y - trials
    saturated = xlogy(y, y) + xlogy(-y_minus_trials, -y_minus_trials / trials) - y * np.log(trials)
    fitted = y * special.log_ndtr(eta) + (-y_minus_trials) * special.log_ndtr(-eta)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, trials=trials)


@np.errstate(all="ignore")
def best_eta(y, *, trials):
    """The eta that fits y best; infinite or NaN where none does."""
    y, trials = floats(y, trials)
    return special.ndtri(y / trials)


def terms(y, eta, *, trials):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    hazard = inverse_mills(eta)
    y_minus_trials = y - trials
    hazard_2 = inverse_mills(-eta)
    yield y * hazard + y_minus_trials * hazard_2
    yield y * special.log_ndtr(eta) + (trials - y) * special.log_ndtr(-eta)
    yield y_minus_trials * hazard_2 * mills_excess(-eta, hazard_2) - y * hazard * mills_excess(eta, hazard)


def support(trials):
    """The values that y can take."""
    return Domain("integers", 0, trials, closed=(True, True))


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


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
    name="binomial",
    link="probit",
    predictors=("mean",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "trials": Domain("integers", 1, np.inf, closed=(True, False)),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    best_eta=best_eta,
    trials="trials",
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
# Written by glmsym, checksum 6ab5fe34d20ca889
