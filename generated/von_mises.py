"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: von_mises. Angles, with the direction and the concentration modelled.

    p(y) = exp(kappa*cos(y - mu)) / (2*pi*besseli(0, kappa))
    y in [-pi, pi]
    mu in (-oo, oo)
    kappa in (0, oo)

Link: mu: identity, kappa: log. The linear predictor is eta = X @ coef + offset.

    eta1 = mu
    eta2 = log(kappa)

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
    numerical_mean,
    numerical_variance,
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
        "name": "von_mises",
        "support": "[-pi, pi]",
        "parameters": {"mu": "(-oo, oo)", "kappa": "(0, oo)"},
        "density": "exp(kappa*cos(y - mu)) / (2*pi*besseli(0, kappa))",
        "description": "Angles, with the direction and the concentration modelled.",
        "links": {"mu": "identity", "kappa": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    return numerical_mean(FAMILY, floats(eta))


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    return numerical_variance(FAMILY, floats(eta))


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = sin(y), cos(y)
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    bessel_ratio_term = bessel_ratio(0, np.exp(eta2))
    return row_vectors(np.sin(eta1) * bessel_ratio_term, np.cos(eta1) * bessel_ratio_term)


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    kappa = np.exp(eta2)
    bessel_ratio_kappa = bessel_ratio(0, kappa)
    sin_eta1 = np.sin(eta1)
    sin_eta1_squared = sin_eta1**2
    product = bessel_ratio_kappa * sin_eta1_squared
    statistic_variance_factor = bessel_ratio_kappa**2
    exp_minus_eta2 = np.exp(-eta2)
    cos_eta1 = np.cos(eta1)
    cos_eta1_squared = cos_eta1**2
    product_2 = bessel_ratio_kappa * cos_eta1_squared
    product_3 = kappa * cos_eta1_squared
    product_4 = kappa * cos_eta1_squared * statistic_variance_factor
    statistic_variance_factor_2 = bessel_ratio_kappa + product_2 + product_4 - product_3 - product
    statistic_variance_factor_3 = product_2 + product_4 - product_3 - product
    return symmetric_matrices(
        exp_minus_eta2
        * (bessel_ratio_kappa + kappa * sin_eta1_squared - 2 * product
        - kappa * sin_eta1_squared * statistic_variance_factor),
        -sin_eta1 * exp_minus_eta2 * statistic_variance_factor_2 / cos_eta1,
        -exp_minus_eta2 * statistic_variance_factor_3,
    )


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    kappa = np.exp(eta2)
    return (np.cos(eta1 - y) - 1) * kappa - log_scaled_bessel(0, kappa) - np.log(2 * np.pi)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    kappa = np.exp(eta2)
    residual = y - eta1
    return row_vectors(-np.sin(-residual) * kappa, (np.cos(-residual) - bessel_ratio(0, kappa)) * kappa)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    residual = y - eta1
    cos_minus_residual = np.cos(-residual)
    kappa = np.exp(eta2)
    hessian_below = (cos_minus_residual + kappa * bessel_ratio(0, kappa) ** 2 - kappa) * kappa
    bessel_tail_term = bessel_tail(0, kappa)
    exp_minus_eta2 = np.exp(-eta2)
    hessian_factor = (
        4 * cos_minus_residual + exp_minus_eta2 + 4 * bessel_tail_term * np.exp(-2 * eta2)
        + 4 * bessel_tail_term**2 * np.exp(-3 * eta2) - 8 * bessel_tail_term * exp_minus_eta2 - 4
    )
    hessian_above = hessian_factor * kappa
    return symmetric_matrices(
        -cos_minus_residual * kappa,
        -np.sin(-residual) * kappa,
        np.where(eta2 < 0, hessian_below, hessian_above / 4),
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    _, eta2 = entries(eta, 2)
    kappa = np.exp(eta2)
    bessel_ratio_kappa = bessel_ratio(0, kappa)
    information_below = kappa * (bessel_ratio_kappa + kappa * bessel_ratio_kappa**2 - kappa)
    bessel_tail_term = bessel_tail(0, kappa)
    information_above = 2 * bessel_tail_term + 0.25 - bessel_tail_term**2 * np.exp(-2 * eta2)
    return symmetric_matrices(kappa * bessel_ratio_kappa, 0, np.where(eta2 < 0, -information_below, information_above))


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    kappa = np.exp(eta2)
    residual = y - eta1
    product = np.sin(-residual) * kappa
    bessel_ratio_kappa = bessel_ratio(0, kappa)
    cos_minus_residual = np.cos(-residual)
    yield row_vectors(-product, (cos_minus_residual - bessel_ratio_kappa) * kappa)
    yield (cos_minus_residual - 1) * kappa - log_scaled_bessel(0, kappa)
    hessian_below = (cos_minus_residual + kappa * bessel_ratio_kappa**2 - kappa) * kappa
    bessel_tail_term = bessel_tail(0, kappa)
    exp_minus_eta2 = np.exp(-eta2)
    hessian_factor = (
        4 * cos_minus_residual + exp_minus_eta2 + 4 * bessel_tail_term * np.exp(-2 * eta2)
        + 4 * bessel_tail_term**2 * np.exp(-3 * eta2) - 8 * bessel_tail_term * exp_minus_eta2 - 4
    )
    hessian_above = hessian_factor * kappa
    yield symmetric_matrices(
        -cos_minus_residual * kappa,
        -product,
        np.where(eta2 < 0, hessian_below, hessian_above / 4),
    )


def support():
    """The values that y can take."""
    return Domain("interval", -np.pi, np.pi, closed=(True, True))


def log_scaled_bessel(order, x):
    """log(I(order, x)) - x, for the modified Bessel function I."""
    scaled = special.ive(order, x)
    series = special.hyp0f1(order + 1, np.where((scaled < 1e-250) & (x < 1e8), x * x / 4, 0))
    near = special.xlogy(order, x / 2) - special.gammaln(order + 1) + np.log(series) - x
    far = (1 - 4 * order**2) / (8 * x) - (np.log(2 * np.pi) + np.log(x)) / 2
    return np.where(x > 1e8, far, np.where(scaled < 1e-250, near, np.log(scaled)))


def bessel_ratio(order, x):
    """I(order + 1, x) / I(order, x)."""
    above = special.ive(order + 1, x)
    square = np.where((above < 1e-250) & (x < 1e8), x * x / 4, 0)
    near = x / (2 * order + 2) * special.hyp0f1(order + 2, square) / special.hyp0f1(order + 1, square)
    far = 1 - (order + 0.5) / (x + (order - 0.5) / 2)
    return np.where(x > 1e8, far, np.where(above < 1e-250, near, above / special.ive(order, x)))


def bessel_tail(order, x):
    """(1 - (order + 1/2) / x - bessel_ratio(order, x)) * x**2, from the series that its Riccati equation gives."""
    terms = [order + 0.5]
    for k in range(1, 18):
        terms.append(
            ((k - 2 * order - 1) * terms[-1] + sum(a * b for a, b in zip(terms, terms[::-1], strict=True))) / 2
        )
    far = sum(term * (1 / x) ** k for k, term in enumerate(terms[1:]))
    return np.where(x > 30 + 4 * order**2, far, (1 - terms[0] / x - bessel_ratio(order, x)) * x**2)


FAMILY = Family(
    name="von_mises",
    link="mu: identity, kappa: log",
    predictors=("mu", "kappa"),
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
# Written by glmsym, checksum 75d3de2c4c7e7635
