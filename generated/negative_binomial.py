"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: negative_binomial. Overdispersed counts, with the shape theta known.

    p(y) = gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta + mu))^y
    y in {0, 1, ...}
    mu in (0, oo)
    theta in (0, oo), known: a keyword of every function

Link: log. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = log(mu)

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
        "name": "negative_binomial",
        "support": "{0, 1, ...}",
        "parameters": {"mu": "(0, oo)"},
        "density": (
            "gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta"
            " + mu))^y"
        ),
        "description": "Overdispersed counts, with the shape theta known.",
        "known": {"theta": "(0, oo)"},
        "link": "log",
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, theta):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.exp(eta)


@np.errstate(all="ignore")
def variance(eta, *, theta):
    """Var[y]."""
    eta, theta = floats(eta, theta)
    mu = np.exp(eta)
    return mu * (theta + mu) / theta


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, theta):
    """The log-density of each row, constants included."""
    y, eta, theta = floats(y, eta, theta)
    log_odds = eta - np.log(theta)
    log_base = log_rising(theta, y) - special.gammaln(y + 1)
    return log_base - y * softplus(-log_odds) - theta * softplus(log_odds)


@np.errstate(all="ignore")
def gradient(y, eta, *, theta):
    """The derivative of the log-likelihood in eta."""
    y, eta, theta = floats(y, eta, theta)
    log_odds = eta - np.log(theta)
    return y * expit(-log_odds) - theta * expit(log_odds)


@np.errstate(all="ignore")
def hessian(y, eta, *, theta):
    """The second derivative of the log-likelihood in eta."""
    y, eta, theta = floats(y, eta, theta)
    log_odds = eta - np.log(theta)
    return -(y + theta) * expit(-log_odds) * expit(log_odds)


@np.errstate(all="ignore")
def information(eta, *, theta):
    """The expected information, -E[hessian]."""
    eta, theta = floats(eta, theta)
    mu = np.exp(eta)
    return theta * mu / (theta + mu)


@np.errstate(all="ignore")
def deviance(y, eta, *, theta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta, theta = floats(y, eta, theta)
    log_theta = np.log(theta)
    y_plus_theta = y + theta
    saturated = xlogy(y, y) + theta * log_theta - y_plus_theta * np.log(y_plus_theta)
    eta_minus_log_theta = eta - log_theta
    fitted = -y * softplus(-eta_minus_log_theta) - theta * softplus(eta_minus_log_theta)
    return twice_the_gap(FAMILY, saturated, fitted, y, eta, theta=theta)


@np.errstate(all="ignore")
def best_eta(y, *, theta):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.log(y)


def terms(y, eta, *, theta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_odds = eta - np.log(theta)
    expit_minus_log_odds = expit(-log_odds)
    expit_log_odds = expit(log_odds)
    yield y * expit_minus_log_odds - theta * expit_log_odds
    yield -y * softplus(-log_odds) - theta * softplus(log_odds)
    yield -(y + theta) * expit_minus_log_odds * expit_log_odds


def support(theta):
    """The values that y can take."""
    return Domain("integers", 0, np.inf, closed=(True, False))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


def log1p_tail(x, order):
    """log(1 + x) less its Taylor terms below x**order, over x**order."""
    tail = np.log1p(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail + (-1) ** k / k) / x
    return np.where(
        np.abs(x) < 0.1, np.polyval([(-1) ** (k + 1) / k for k in range(order + 15, order - 1, -1)], x), tail
    )


def stirling_tail(order, x):
    """Log gamma (order -1), digamma (0) or trigamma (1) less its leading terms at infinity, times x**(order + 2)."""
    n = np.arange(16, 0, -2)
    bernoulli_numbers = special.bernoulli(16)[n]
    if order == -1:
        near = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
        coefficients = bernoulli_numbers / (n * (n - 1))
    elif order == 0:
        near, coefficients = special.digamma(x) - np.log(x) + 0.5 / x, -bernoulli_numbers / n
    else:
        near, coefficients = special.zeta(2, x) - (1 + 0.5 / x) / x, bernoulli_numbers
    return np.where(x < 10, near * x ** (order + 2), np.polyval(coefficients, 1 / (x * x)))


def rising_rest(order, w, step):
    """log gamma(x + step) - log gamma(x) - step w at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    end, u = x + step, step / x
    if order == 0:
        rest = special.gammaln(end) - special.gammaln(x + 1) - (step - 1) * w
    else:
        rest = x * (special.digamma(end) - special.digamma(x + 1))
        rest = rest + (1 - step if order == 1 else x * x * (special.zeta(2, end) - special.zeta(2, x + 1)))
    if np.any(is_far := (x > 30) & (u < 10)):  # there the two gamma functions cancel, and Stirling's series does not

        def tails(order):
            return (stirling_tail(order, end) / (1 + u) ** (order + 2) - stirling_tail(order, x)) / x

        far = step * u * log1p_tail(u, 2) + (
            (step - 0.5) * np.log1p(u) + tails(-1) if order == 0 else u / (2 + 2 * u) + tails(0)
        )
        if order == 2:
            far = far + u / (1 + u) * (step - (2 + u) / (2 + 2 * u)) + tails(1)
        rest = np.where(is_far, far, rest)
    return np.where((step == 0) | (step == 1), 0, rest)


def log_rising(x, step):
    """log gamma(x + step) - log gamma(x), also where x is so large that the two cancel."""
    return rising_rest(0, np.log(x), step) + step * np.log(x)


FAMILY = Family(
    name="negative_binomial",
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
        "theta": Domain("interval", 0, np.inf),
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
# Written by glmsym, checksum 4bd238329a47486a
