"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: beta. Proportions strictly between 0 and 1, with the mean and the precision modelled.

    p(y) = gamma(phi) / (gamma(mu*phi) * gamma((1 - mu)*phi)) * y^(mu*phi - 1) * (1 - y)^((1 -
    mu)*phi - 1)
    y in (0, 1)
    mu in (0, 1)
    phi in (0, oo)

Link: mu: logit, phi: log. The linear predictor is eta = X @ coef + offset.

    eta1 = log(mu/(1 - mu))
    eta2 = log(phi)

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700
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
    row_vectors,
    solve,
    symmetric_matrices,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "statistic_mean", "statistic_variance", "support", "terms",
    "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "beta",
        "support": "(0, 1)",
        "parameters": {"mu": "(0, 1)", "phi": "(0, oo)"},
        "density": (
            "gamma(phi) / (gamma(mu*phi) * gamma((1 - mu)*phi)) * y^(mu*phi - 1) * (1 - "
            "y)^((1 - mu)*phi - 1)"
        ),
        "description": "Proportions strictly between 0 and 1, with the mean and the precision modelled.",
        "links": {"mu": "logit", "phi": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    eta1, _ = entries(eta, 2)
    return expit(eta1)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return expit(eta1) * expit(-eta1) * expit(-eta2)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(y), log(1 - y)
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    softplus_minus_eta1 = softplus(-eta1)
    rest_slope_term = stirling_rest(1, eta2 - softplus_minus_eta1)
    exp_eta1 = np.exp(eta1)
    eta1_plus_eta2 = eta1 + eta2
    rest_slope_eta2 = stirling_rest(1, eta2)
    statistic_mean_factor = (
        2 * rest_slope_eta2 * exp_eta1 + 2 * softplus_minus_eta1 * np.exp(eta1_plus_eta2) + 1 - 2 * rest_slope_term
        - 2 * exp_eta1 * rest_slope_term
    )
    exp_term = np.exp(-eta1_plus_eta2)
    statistic_mean_below = exp_term * statistic_mean_factor
    exp_minus_eta2 = np.exp(-eta2)
    ratio = rest_slope_eta2 * exp_minus_eta2
    statistic_mean_below_2 = rest_slope_term * (exp_minus_eta2 + exp_term) - softplus_minus_eta1 - ratio - exp_term / 2
    statistic_mean_above = np.where(eta2 < -1, statistic_mean_below_2, -statistic_mean_below / 2)
    softplus_eta1 = softplus(eta1)
    ratio_2 = exp_eta1 * exp_minus_eta2
    rest_slope_term_2 = stirling_rest(1, eta2 - softplus_eta1)
    statistic_mean_below_3 = rest_slope_term_2 * (exp_minus_eta2 + ratio_2) - softplus_eta1 - ratio - ratio_2 / 2
    statistic_mean_factor_2 = (
        2 * rest_slope_term_2 + 2 * exp_eta1 * rest_slope_term_2 - exp_eta1 - 2 * rest_slope_eta2
        - 2 * softplus_eta1 * np.exp(eta2)
    )
    statistic_mean_above_2 = exp_minus_eta2 * statistic_mean_factor_2
    return row_vectors(
        np.where(eta2 < -10, -statistic_mean_below / 2, statistic_mean_above),
        np.where(eta2 < 0, statistic_mean_below_3, statistic_mean_above_2 / 2),
    )


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    phi = np.exp(eta2)
    trigamma_phi = special.polygamma(1, phi)
    softplus_eta1 = softplus(eta1)
    log_shape = eta2 - softplus_eta1
    return symmetric_matrices(
        special.polygamma(1, phi / (np.exp(-eta1) + 1)) - trigamma_phi,
        -trigamma_phi,
        np.exp(eta1 - eta2) + np.exp(eta1 - 2 * eta2) + np.exp(2 * eta1 - 2 * eta2) / 2
        + (stirling_rest(1, eta2) - stirling_rest(2, eta2)) * np.exp(-2 * eta2)
        + np.exp(2 * softplus_eta1 - 2 * eta2) * (stirling_rest(2, log_shape) - stirling_rest(1, log_shape)),
    )


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    softplus_minus_eta1 = softplus(-eta1)
    softplus_eta1 = softplus(eta1)
    log_y = np.log(y)
    log1p_minus_y = np.log1p(-y)
    log_base = -log_y - log1p_minus_y
    return (
        ((log_y - eta1) * expit(eta1) + log1p_minus_y * expit(-eta1) + softplus_eta1) * np.exp(eta2) + log_base
        + eta2 / 2 + stirling_rest(0, eta2) - softplus_eta1 / 2 - softplus_minus_eta1 / 2
        - stirling_rest(0, eta2 - softplus_eta1) - stirling_rest(0, eta2 - softplus_minus_eta1)
    )


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    softplus_eta1 = softplus(eta1)
    rest_slope_term = stirling_rest(1, eta2 - softplus_eta1)
    mu = expit(eta1)
    rest_slope_term_2 = stirling_rest(1, eta2 - softplus(-eta1))
    log1p_minus_y = np.log1p(-y)
    log_y = np.log(y)
    phi = np.exp(eta2)
    gradient_factor = (log_y - log1p_minus_y - eta1) * mu * phi + 0.5 - rest_slope_term_2
    one_minus_mu = expit(-eta1)
    return row_vectors(
        gradient_factor * one_minus_mu + mu * (rest_slope_term - 0.5),
        ((log_y - eta1) * mu + log1p_minus_y * one_minus_mu + softplus_eta1) * phi + stirling_rest(1, eta2) + 0.5
        - rest_slope_term - rest_slope_term_2,
    )


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    one_minus_mu = expit(-eta1)
    log_shape = eta2 - softplus(-eta1)
    rest_bend_log_shape = stirling_rest(2, log_shape)
    log1p_minus_y = np.log1p(-y)
    log_y = np.log(y)
    mu = expit(eta1)
    phi = np.exp(eta2)
    hessian_factor = (log_y - log1p_minus_y - eta1) * mu * phi - rest_bend_log_shape
    softplus_eta1 = softplus(eta1)
    log_shape_2 = eta2 - softplus_eta1
    mu_squared = mu**2
    hessian_factor_2 = (
        (log1p_minus_y + eta1 - log_y) * phi * mu_squared
        + mu * (stirling_rest(1, log_shape_2) + stirling_rest(1, log_shape) - phi - 1)
    )
    rest_bend_log_shape_2 = stirling_rest(2, log_shape_2)
    return symmetric_matrices(
        hessian_factor * one_minus_mu**2 + hessian_factor_2 * one_minus_mu - mu_squared * rest_bend_log_shape_2,
        hessian_factor * one_minus_mu + mu * rest_bend_log_shape_2,
        ((log_y - eta1) * mu + log1p_minus_y * one_minus_mu + softplus_eta1) * phi + stirling_rest(2, eta2)
        - rest_bend_log_shape_2 - rest_bend_log_shape,
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    softplus_eta1 = softplus(eta1)
    one_minus_mu = expit(-eta1)
    log_shape = eta2 - softplus(-eta1)
    rest_slope_log_shape = stirling_rest(1, log_shape)
    rest_bend_log_shape = stirling_rest(2, log_shape)
    mu = expit(eta1)
    log_shape_2 = eta2 - softplus_eta1
    rest_bend_log_shape_2 = stirling_rest(2, log_shape_2)
    rest_slope_log_shape_2 = stirling_rest(1, log_shape_2)
    return symmetric_matrices(
        np.exp(eta1 + eta2 - 2 * softplus_eta1) + np.exp(2 * eta1 - 2 * softplus_eta1) / 2
        + mu**2 * (rest_bend_log_shape_2 - rest_slope_log_shape_2)
        + one_minus_mu**2 * (rest_bend_log_shape + 0.5 - rest_slope_log_shape),
        one_minus_mu * (rest_bend_log_shape - rest_slope_log_shape)
        + mu * (np.expm1(-eta1) / 2 + rest_slope_log_shape_2 - rest_bend_log_shape_2),
        stirling_rest(1, eta2) + rest_bend_log_shape_2 + rest_bend_log_shape + 0.5 - stirling_rest(2, eta2)
        - rest_slope_log_shape_2 - rest_slope_log_shape,
    )


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    softplus_eta1 = softplus(eta1)
    log_shape = eta2 - softplus_eta1
    rest_slope_log_shape = stirling_rest(1, log_shape)
    mu = expit(eta1)
    softplus_minus_eta1 = softplus(-eta1)
    log_shape_2 = eta2 - softplus_minus_eta1
    rest_slope_log_shape_2 = stirling_rest(1, log_shape_2)
    log1p_minus_y = np.log1p(-y)
    log_y = np.log(y)
    phi = np.exp(eta2)
    product = (log_y - log1p_minus_y - eta1) * mu * phi
    gradient_factor = product + 0.5 - rest_slope_log_shape_2
    one_minus_mu = expit(-eta1)
    product_2 = ((log_y - eta1) * mu + log1p_minus_y * one_minus_mu + softplus_eta1) * phi
    yield row_vectors(
        gradient_factor * one_minus_mu + mu * (rest_slope_log_shape - 0.5),
        product_2 + stirling_rest(1, eta2) + 0.5 - rest_slope_log_shape - rest_slope_log_shape_2,
    )
    yield (
        product_2 + eta2 / 2 + stirling_rest(0, eta2) - softplus_eta1 / 2 - softplus_minus_eta1 / 2
        - stirling_rest(0, log_shape) - stirling_rest(0, log_shape_2)
    )
    rest_bend_log_shape_2 = stirling_rest(2, log_shape_2)
    hessian_factor = product - rest_bend_log_shape_2
    mu_squared = mu**2
    hessian_factor_2 = (
        (log1p_minus_y + eta1 - log_y) * phi * mu_squared
        + mu * (rest_slope_log_shape + rest_slope_log_shape_2 - phi - 1)
    )
    rest_bend_log_shape = stirling_rest(2, log_shape)
    yield symmetric_matrices(
        hessian_factor * one_minus_mu**2 + hessian_factor_2 * one_minus_mu - mu_squared * rest_bend_log_shape,
        hessian_factor * one_minus_mu + mu * rest_bend_log_shape,
        product_2 + stirling_rest(2, eta2) - rest_bend_log_shape - rest_bend_log_shape_2,
    )


def support():
    """The values that y can take."""
    return Domain("interval", 0, 1)


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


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


def stirling_rest(order, w):
    """log gamma(x) - (x - 1/2) w + x at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    if order == 0:
        near = special.gammaln(x + 1) - (x + 0.5) * w + x
        return np.where(x < 10, near, np.log(2 * np.pi) / 2 + stirling_tail(-1, x) / x)
    slope = x * (special.digamma(x + 1) - w)
    if order == 1:
        return np.where(x < 10, slope - 0.5, stirling_tail(0, x) / x)
    return np.where(
        x < 10, slope + x * (x * special.zeta(2, x + 1) - 1), (stirling_tail(0, x) + stirling_tail(1, x)) / x
    )


FAMILY = Family(
    name="beta",
    link="mu: logit, phi: log",
    predictors=("mu", "phi"),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=((-np.inf, np.inf), (-np.inf, np.inf)),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0, 0.0),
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
# Written by glmsym, checksum 05122a5845fde45c
