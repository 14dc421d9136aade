"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: gamma_2. Positive amounts, with both the mean and the shape modelled.

    p(y) = (nu/mu)^nu * y^(nu - 1) * exp(-nu*y/mu) / gamma(nu)
    y in (0, oo)
    mu in (0, oo)
    nu in (0, oo)

Link: mu: log, nu: log. The linear predictor is eta = X @ coef + offset.

    eta1 = log(mu)
    eta2 = log(nu)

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
        "name": "gamma_2",
        "support": "(0, oo)",
        "parameters": {"mu": "(0, oo)", "nu": "(0, oo)"},
        "density": "(nu/mu)^nu * y^(nu - 1) * exp(-nu*y/mu) / gamma(nu)",
        "description": "Positive amounts, with both the mean and the shape modelled.",
        "links": {"mu": "log", "nu": "log"},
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
    return np.exp(eta1)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return np.exp(2 * eta1 - eta2)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y, log(y)
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return row_vectors(np.exp(eta1), eta1 + special.digamma(np.exp(eta2)) - eta2)


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return symmetric_matrices(np.exp(2 * eta1 - eta2), np.exp(eta1 - eta2), special.polygamma(1, np.exp(eta2)))


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    log_y = np.log(y)
    return (log_y + 1 - eta1) * np.exp(eta2) + eta2 / 2 - log_y - y * np.exp(eta2 - eta1) - stirling_rest(0, eta2)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    nu = np.exp(eta2)
    product = y * np.exp(eta2 - eta1)
    return row_vectors(product - nu, (np.log(y) + eta2 + 1 - eta1 - special.digamma(nu)) * nu - product)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    product = y * np.exp(eta2 - eta1)
    nu = np.exp(eta2)
    return symmetric_matrices(-product, product - nu, (np.log(y) + 1 - eta1) * nu - product - stirling_rest(2, eta2))


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    _, eta2 = entries(eta, 2)
    return symmetric_matrices(np.exp(eta2), 0, stirling_rest(2, eta2) + 0.5 - stirling_rest(1, eta2))


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    nu = np.exp(eta2)
    product = y * np.exp(eta2 - eta1)
    product_minus_nu = product - nu
    log_y = np.log(y)
    yield row_vectors(product_minus_nu, (log_y + eta2 + 1 - eta1 - special.digamma(nu)) * nu - product)
    product_2 = (log_y + 1 - eta1) * nu
    yield product_2 + eta2 / 2 - product - stirling_rest(0, eta2)
    yield symmetric_matrices(-product, product_minus_nu, product_2 - product - stirling_rest(2, eta2))


def support():
    """The values that y can take."""
    return Domain("interval", 0, np.inf)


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
    name="gamma_2",
    link="mu: log, nu: log",
    predictors=("mu", "nu"),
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
# Written by glmsym, checksum 2779ca3462a2705a
