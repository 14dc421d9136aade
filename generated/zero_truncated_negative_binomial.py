"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: zero_truncated_negative_binomial. Overdispersed counts of which zeros are never seen, with
theta known.

    p(y) = gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta + mu))^y
    / (1 - (theta/(theta + mu))^theta)
    y in {1, 2, ...}
    mu in (0, oo)
    theta in (0, oo), known: a keyword of every function

Link: mu: log. The linear predictor is eta = X @ coef + offset.

    eta = log(mu)

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
"""

from math import factorial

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
    numerical_deviance,
    solve,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "zero_truncated_negative_binomial",
        "support": "{1, 2, ...}",
        "parameters": {"mu": "(0, oo)"},
        "density": (
            "gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta"
            " + mu))^y\n/ (1 - (theta/(theta + mu))^theta)"
        ),
        "description": "Overdispersed counts of which zeros are never seen, with theta known.",
        "known": {"theta": "(0, oo)"},
        "links": {"mu": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, theta):
    """The response function, E[y]."""
    eta, theta = floats(eta, theta)
    return -np.exp(eta) / np.expm1(-theta * softplus(eta - np.log(theta)))


@np.errstate(all="ignore")
def variance(eta, *, theta):
    """Var[y]."""
    eta, theta = floats(eta, theta)
    mu = np.exp(eta)
    ratio = mu / theta
    exp_tail2 = exp_tail(theta * np.log1p(ratio), 2)
    log1p_tail1 = log1p_tail(ratio, 1)
    log1p_tail1_squared = log1p_tail1**2
    variance_factor = mu * log1p_tail1 + np.exp(2 * eta) * log1p_tail1_squared * exp_tail2 + 1
    log1p_tail2 = log1p_tail(ratio, 2)
    variance_factor_2 = (
        theta + theta * log1p_tail2 + mu * log1p_tail2 + theta**2 * log1p_tail1_squared * exp_tail2
        + theta * mu * log1p_tail1_squared * exp_tail2
    )
    variance_of_y = (
        mu * variance_factor * variance_factor_2
        / (theta**2 * log1p_tail1_squared * (mu * log1p_tail1 * exp_tail2 + 1) ** 2)
    )
    theta_plus_mu = theta + mu
    exp_term = np.exp(-theta * softplus(eta - np.log(theta)))
    one_minus_exp_term = 1 - exp_term
    variance_factor_3 = theta * mu * exp_term / (theta_plus_mu * one_minus_exp_term**2) - 1 / one_minus_exp_term
    variance_of_y_2 = -mu * theta_plus_mu * variance_factor_3 / theta
    return np.where(eta < 0, variance_of_y, variance_of_y_2)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, theta):
    """The log-density of each row, constants included."""
    y, eta, theta = floats(y, eta, theta)
    log_odds = eta - np.log(theta)
    product = theta * softplus(log_odds)
    softplus_minus_log_odds = softplus(-log_odds)
    log_base = log_rising(theta, y) - special.gammaln(y + 1)
    return log_base - (y - 1) * softplus_minus_log_odds - softplus_minus_log_odds - product - log1mexp(-product)


@np.errstate(all="ignore")
def gradient(y, eta, *, theta):
    """The derivative of the log-likelihood in eta."""
    y, eta, theta = floats(y, eta, theta)
    log_odds = eta - np.log(theta)
    expit_minus_log_odds = expit(-log_odds)
    mu = np.exp(eta)
    ratio = mu / theta
    exp_tail2 = exp_tail(-theta * np.log1p(ratio), 2)
    log1p_tail1 = log1p_tail(ratio, 1)
    denominator = 1 - mu * log1p_tail1 * exp_tail2
    gradient_factor = log1p_tail(ratio, 2) - theta * log1p_tail1**2 * exp_tail2
    gradient_below = mu * gradient_factor / ((theta + mu) * log1p_tail1 * denominator)
    product = theta * softplus(log_odds)
    gradient_above = expit_minus_log_odds + theta * expit(log_odds) * (np.exp(-product) / np.expm1(-product) - 1)
    gradient_term = np.where(eta < 0, gradient_below, gradient_above)
    return (y - 1) * expit_minus_log_odds + gradient_term


@np.errstate(all="ignore")
def hessian(y, eta, *, theta):
    """The second derivative of the log-likelihood in eta."""
    y, eta, theta = floats(y, eta, theta)
    mu = np.exp(eta)
    ratio = mu / theta
    exp_tail2 = exp_tail(-theta * np.log1p(ratio), 2)
    log1p_tail1 = log1p_tail(ratio, 1)
    log1p_tail1_squared = log1p_tail1**2
    log1p_tail2 = log1p_tail(ratio, 2)
    mu_squared = np.exp(2 * eta)
    hessian_factor = (
        (theta**2 + theta**3) + theta**2 * log1p_tail2 + mu_squared * log1p_tail2**2
        + mu * log1p_tail2 * (2 * theta + theta**2) + theta**2 * mu_squared * log1p_tail1**4 * exp_tail2**2
        + mu * log1p_tail1_squared * exp_tail2 * (-theta**3 - 2 * theta**2) - theta**3 * log1p_tail1_squared * exp_tail2
        - 2 * theta * mu_squared * log1p_tail2 * log1p_tail1_squared * exp_tail2
    )
    hessian_below = (
        mu * hessian_factor
        / (theta * (theta + mu) ** 2 * log1p_tail1_squared * (1 - mu * log1p_tail1 * exp_tail2) ** 2)
    )
    log_odds = eta - np.log(theta)
    expit_log_odds = expit(log_odds)
    product = theta * softplus(log_odds)
    expm1_minus_product = np.expm1(-product)
    ratio_2 = np.exp(-product) / expm1_minus_product
    hessian_factor_2 = ratio_2 - np.exp(-2 * product) / expm1_minus_product**2
    hessian_factor_3 = theta * (1 - ratio_2) + 1
    expit_minus_log_odds = expit(-log_odds)
    hessian_above = (
        -expit_minus_log_odds * expit_log_odds * hessian_factor_3 - theta**2 * expit_log_odds**2 * hessian_factor_2
    )
    hessian_term = np.where(eta < 0, -hessian_below, hessian_above)
    return hessian_term - (y - 1) * expit_minus_log_odds * expit_log_odds


@np.errstate(all="ignore")
def information(eta, *, theta):
    """The expected information, -E[hessian]."""
    eta, theta = floats(eta, theta)
    mu = np.exp(eta)
    ratio = mu / theta
    exp_tail2 = exp_tail(theta * np.log1p(ratio), 2)
    log1p_tail1 = log1p_tail(ratio, 1)
    log1p_tail1_squared = log1p_tail1**2
    information_factor = mu * log1p_tail1 + np.exp(2 * eta) * log1p_tail1_squared * exp_tail2 + 1
    log1p_tail2 = log1p_tail(ratio, 2)
    information_factor_2 = (
        theta + theta * log1p_tail2 + mu * log1p_tail2 + theta**2 * log1p_tail1_squared * exp_tail2
        + theta * mu * log1p_tail1_squared * exp_tail2
    )
    information_below = (
        mu * information_factor * information_factor_2
        / ((theta + mu) ** 2 * log1p_tail1_squared * (mu * log1p_tail1 * exp_tail2 + 1) ** 2)
    )
    ratio_2 = theta * np.exp(-eta)
    exp_term = np.exp(theta * np.log(theta) - eta * theta - theta * np.log1p(ratio_2))
    one_minus_exp_term = 1 - exp_term
    one_plus_ratio_2 = ratio_2 + 1
    information_above = (
        theta / (one_plus_ratio_2 * one_minus_exp_term)
        - theta**2 * exp_term / (one_plus_ratio_2**2 * one_minus_exp_term**2)
    )
    return np.where(eta < 0, information_below, information_above)


@np.errstate(all="ignore")
def deviance(y, eta, *, theta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    return numerical_deviance(FAMILY, *floats(y, eta), theta=theta)


def terms(y, eta, *, theta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    log_odds = eta - np.log(theta)
    expit_minus_log_odds = expit(-log_odds)
    y_minus_one = y - 1
    mu = np.exp(eta)
    ratio = mu / theta
    exp_tail2 = exp_tail(-theta * np.log1p(ratio), 2)
    log1p_tail1 = log1p_tail(ratio, 1)
    denominator = 1 - mu * log1p_tail1 * exp_tail2
    theta_plus_mu = theta + mu
    log1p_tail1_squared = log1p_tail1**2
    log1p_tail2 = log1p_tail(ratio, 2)
    gradient_factor = log1p_tail2 - theta * log1p_tail1_squared * exp_tail2
    gradient_below = mu * gradient_factor / (theta_plus_mu * log1p_tail1 * denominator)
    product = theta * softplus(log_odds)
    expm1_minus_product = np.expm1(-product)
    ratio_2 = np.exp(-product) / expm1_minus_product
    one_minus_ratio_2 = 1 - ratio_2
    expit_log_odds = expit(log_odds)
    gradient_above = expit_minus_log_odds - theta * expit_log_odds * one_minus_ratio_2
    gradient_term = np.where(eta < 0, gradient_below, gradient_above)
    yield y_minus_one * expit_minus_log_odds + gradient_term
    softplus_minus_log_odds = softplus(-log_odds)
    yield -y_minus_one * softplus_minus_log_odds - softplus_minus_log_odds - product - log1mexp(-product)
    mu_squared = np.exp(2 * eta)
    hessian_factor = (
        (theta**2 + theta**3) + theta**2 * log1p_tail2 + mu_squared * log1p_tail2**2
        + mu * log1p_tail2 * (2 * theta + theta**2) + theta**2 * mu_squared * log1p_tail1**4 * exp_tail2**2
        + mu * log1p_tail1_squared * exp_tail2 * (-theta**3 - 2 * theta**2) - theta**3 * log1p_tail1_squared * exp_tail2
        - 2 * theta * mu_squared * log1p_tail2 * log1p_tail1_squared * exp_tail2
    )
    hessian_below = mu * hessian_factor / (theta * theta_plus_mu**2 * log1p_tail1_squared * denominator**2)
    hessian_factor_2 = ratio_2 - np.exp(-2 * product) / expm1_minus_product**2
    hessian_factor_3 = theta * one_minus_ratio_2 + 1
    hessian_above = (
        -expit_minus_log_odds * expit_log_odds * hessian_factor_3 - theta**2 * expit_log_odds**2 * hessian_factor_2
    )
    hessian_term = np.where(eta < 0, -hessian_below, hessian_above)
    yield hessian_term - y_minus_one * expit_minus_log_odds * expit_log_odds


def support(theta):
    """The values that y can take."""
    return Domain("integers", 1, np.inf, closed=(True, False))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1mexp(x):
    """log(1 - exp(x)), for x < 0."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def exp_tail(x, order):
    """exp(x) less its Taylor terms below x**order, over x**order."""
    tail = np.expm1(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail - 1 / factorial(k)) / x
    return np.where(np.abs(x) < 0.5, np.polyval([1 / factorial(order + k) for k in range(13, -1, -1)], x), tail)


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
    name="zero_truncated_negative_binomial",
    link="mu: log",
    predictors=("mu",),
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
# Written by glmsym, checksum 0f0ce2a9f0aaedf8
