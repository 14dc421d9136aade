"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: negative_binomial_2. Overdispersed counts, with the shape theta estimated too.

    p(y) = gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta + mu))^y
    y in {0, 1, ...}
    mu in (0, oo)
    theta in (0, oo)

Link: mu: log, theta: log. The linear predictor is eta = X @ coef + offset.

    eta1 = log(mu)
    eta2 = log(theta)

This is not known to be an exponential family: it needs at least 5 sufficient statistics, and has 2
parameters: a minor of the log-density's double differences, in interval arithmetic, shows a rank of
at least 5.
Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700

On some rows float64 is not enough for `log_likelihood`, `gradient`, `hessian`. Those rows are found
and computed again with more digits, which takes milliseconds for each. The functions named
float64_... leave that out.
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
    entries,
    floats,
    numerical_information,
    numerical_variance,
    precise_polygamma,
    recomputed,
    row_vectors,
    solve,
    symmetric_matrices,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "float64_gradient", "float64_hessian",
    "float64_log_likelihood", "gradient", "hessian", "information", "lightgbm_objective", "log_likelihood", "mean",
    "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "negative_binomial_2",
        "support": "{0, 1, ...}",
        "parameters": {"mu": "(0, oo)", "theta": "(0, oo)"},
        "density": (
            "gamma(y + theta) / (gamma(theta) * y!) * (theta/(theta + mu))^theta * (mu/(theta"
            " + mu))^y"
        ),
        "description": "Overdispersed counts, with the shape theta estimated too.",
        "links": {"mu": "log", "theta": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True
SOLVER_ETA = ((-300.0, 700.0), (-700.0, 300.0))  # where float64 alone was accurate enough for a fit


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    eta1, _ = entries(eta, 2)
    return np.exp(eta1)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    return numerical_variance(FAMILY, floats(eta))


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    return recomputed(FAMILY, float64_log_likelihood, precise_log_likelihood, 0, y, eta)


@np.errstate(all="ignore")
def float64_log_likelihood(y, eta):
    """`log_likelihood` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    eta1_minus_eta2 = eta1 - eta2
    return (
        rising_rest(0, eta2, y) + y * (eta2 - softplus(-eta1_minus_eta2)) - special.gammaln(y + 1)
        - np.exp(eta2) * softplus(eta1_minus_eta2)
    )


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_gradient, precise_log_likelihood, 1, y, eta)


@np.errstate(all="ignore")
def float64_gradient(y, eta):
    """`gradient` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    eta1_minus_eta2 = eta1 - eta2
    exp_term = np.exp(eta2 - softplus(-eta1_minus_eta2))
    expit_term = expit(-eta1_minus_eta2)
    product = y * expit_term
    softplus_term = softplus(eta1_minus_eta2)
    theta = np.exp(eta2)
    gradient_below = (special.digamma(y + theta) - softplus_term - special.digamma(theta)) * theta + exp_term - product
    gradient_above = rising_rest(1, eta2, y) + y * (1 - expit_term) + exp_term - theta * softplus_term
    return row_vectors(product - exp_term, np.where(eta2 < 0, gradient_below, gradient_above))


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_hessian, precise_log_likelihood, 2, y, eta)


@np.errstate(all="ignore")
def float64_hessian(y, eta):
    """`hessian` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    theta = np.exp(eta2)
    y_plus_theta = y + theta
    eta1_minus_eta2 = eta1 - eta2
    expit_term = expit(-eta1_minus_eta2)
    expit_term_2 = expit(eta1_minus_eta2)
    hessian_below = (y_plus_theta * expit_term - theta) * expit_term_2
    exp_term = np.exp(-eta1_minus_eta2)
    one_plus_exp_term = exp_term + 1
    denominator = one_plus_exp_term**2
    hessian_above = y * exp_term / denominator + np.exp(2 * eta2 - eta1) / denominator - theta / one_plus_exp_term
    return symmetric_matrices(
        -y_plus_theta * expit_term * expit_term_2,
        np.where(eta1_minus_eta2 < 0, hessian_below, hessian_above),
        rising_rest(2, eta2, y) + (2 * theta - y_plus_theta * expit_term) * expit_term_2
        - theta * softplus(eta1_minus_eta2),
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    return numerical_information(FAMILY, floats(eta))


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def precise_log_likelihood(y, eta):
    """The textbook formula for one row, on numbers of any precision."""
    eta1, eta2 = eta
    mu = np.exp(eta1)
    theta = np.exp(eta2)
    return (
        precise_polygamma(-1, y + theta) + y * (np.log(mu) - np.log(mu + theta))
        + theta * (np.log(theta) - np.log(mu + theta)) - precise_polygamma(-1, y + 1) - precise_polygamma(-1, theta)
    )


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    eta1_minus_eta2 = eta1 - eta2
    exponent = eta2 - softplus(-eta1_minus_eta2)
    exp_exponent = np.exp(exponent)
    expit_term = expit(-eta1_minus_eta2)
    product = y * expit_term
    softplus_term = softplus(eta1_minus_eta2)
    theta = np.exp(eta2)
    y_plus_theta = y + theta
    gradient_below = (
        (special.digamma(y_plus_theta) - softplus_term - special.digamma(theta)) * theta + exp_exponent - product
    )
    product_2 = theta * softplus_term
    gradient_above = rising_rest(1, eta2, y) + y * (1 - expit_term) + exp_exponent - product_2
    yield row_vectors(product - exp_exponent, np.where(eta2 < 0, gradient_below, gradient_above))
    yield rising_rest(0, eta2, y) + y * exponent - product_2
    expit_term_2 = expit(eta1_minus_eta2)
    hessian_below = (y_plus_theta * expit_term - theta) * expit_term_2
    exp_term = np.exp(-eta1_minus_eta2)
    one_plus_exp_term = exp_term + 1
    denominator = one_plus_exp_term**2
    hessian_above = y * exp_term / denominator + np.exp(2 * eta2 - eta1) / denominator - theta / one_plus_exp_term
    yield symmetric_matrices(
        -y_plus_theta * expit_term * expit_term_2,
        np.where(eta1_minus_eta2 < 0, hessian_below, hessian_above),
        rising_rest(2, eta2, y) + (2 * theta - y_plus_theta * expit_term) * expit_term_2 - product_2,
    )


def support():
    """The values that y can take."""
    return Domain("integers", 0, np.inf, closed=(True, False))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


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


FAMILY = Family(
    name="negative_binomial_2",
    link="mu: log, theta: log",
    predictors=("mu", "theta"),
    support=support,
    terms=terms,
    log_likelihood=float64_log_likelihood,
    deviance=lambda y, eta, **known: -2 * float64_log_likelihood(y, eta, **known),
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=((-np.inf, np.inf), (-np.inf, np.inf)),
    accurate_eta=SOLVER_ETA,
    typical_eta=(0.0, 0.0),
    concave=False,
    observed_is_expected=False,
    closed_information=False,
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
# Written by glmsym, checksum caca0211e449a26b
