"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: inverse_gamma. The reciprocal of a gamma variable, with scale and shape modelled.

    p(y) = beta^alpha * y^(-alpha - 1) * exp(-beta/y) / gamma(alpha)
    y in (0, oo)
    beta in (0, oo)
    alpha in (0, oo)

Link: beta: log, alpha: log. The linear predictor is eta = X @ coef + offset.

    eta1 = log(beta)
    eta2 = log(alpha)

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700

On some rows float64 is not enough for `variance`, `log_likelihood`, `gradient`, `hessian`. Those
rows are found and computed again with more digits, which takes milliseconds for each. The functions
named float64_... leave that out.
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
    Jet,
    LightGBMObjective,
    NoFiniteEstimate,
    NotConverged,
    XGBoostObjective,
    entries,
    floats,
    precise_polygamma,
    recomputed,
    row_vectors,
    solve,
    symmetric_matrices,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "float64_gradient", "float64_hessian",
    "float64_log_likelihood", "float64_variance", "gradient", "hessian", "information", "lightgbm_objective",
    "log_likelihood", "mean", "statistic_mean", "statistic_variance", "support", "terms", "variance",
    "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "inverse_gamma",
        "support": "(0, oo)",
        "parameters": {"beta": "(0, oo)", "alpha": "(0, oo)"},
        "density": "beta^alpha * y^(-alpha - 1) * exp(-beta/y) / gamma(alpha)",
        "description": "The reciprocal of a gamma variable, with scale and shape modelled.",
        "links": {"beta": "log", "alpha": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True
SOLVER_ETA = ((-700.0, 700.0), (-700.0, 15.0))  # where float64 alone was accurate enough for a fit


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    expm1_eta2 = np.expm1(eta2)
    return np.where(expm1_eta2 > 0, np.exp(eta1) / expm1_eta2, np.inf)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    return recomputed(FAMILY, float64_variance, precise_variance, 0, eta)


@np.errstate(all="ignore")
def float64_variance(eta):
    """`variance` in float64 alone."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    alpha = np.exp(eta2)
    two_minus_alpha = 2 - alpha
    variance_below = -np.exp(2 * eta1) / (two_minus_alpha * (1 - alpha) ** 2)
    return np.where(-two_minus_alpha > 0, variance_below, np.inf)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = 1/y, log(y)
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return row_vectors(np.exp(eta2 - eta1), eta1 - special.digamma(np.exp(eta2)))


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return symmetric_matrices(np.exp(eta2 - 2 * eta1), -np.exp(-eta1), special.polygamma(1, np.exp(eta2)))


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    return recomputed(FAMILY, float64_log_likelihood, precise_log_likelihood, 0, y, eta)


@np.errstate(all="ignore")
def float64_log_likelihood(y, eta):
    """`log_likelihood` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    log_y = np.log(y)
    alpha = np.exp(eta2)
    return (eta1 - log_y) * alpha - log_y - np.exp(eta1) / y - special.gammaln(alpha)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_gradient, precise_log_likelihood, 1, y, eta)


@np.errstate(all="ignore")
def float64_gradient(y, eta):
    """`gradient` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    alpha = np.exp(eta2)
    return row_vectors(alpha - np.exp(eta1) / y, (eta1 - np.log(y) - special.digamma(alpha)) * alpha)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_hessian, precise_log_likelihood, 2, y, eta)


@np.errstate(all="ignore")
def float64_hessian(y, eta):
    """`hessian` in float64 alone."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    alpha = np.exp(eta2)
    return symmetric_matrices(-np.exp(eta1) / y, alpha, (eta1 - np.log(y) - eta2 - 1) * alpha - stirling_rest(2, eta2))


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    _, eta2 = entries(eta, 2)
    alpha = np.exp(eta2)
    return symmetric_matrices(alpha, -alpha, stirling_rest(2, eta2) + alpha + 0.5 - stirling_rest(1, eta2))


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def precise_log_likelihood(y, eta):
    """The textbook formula for one row, on numbers of any precision."""
    eta1, eta2 = eta
    beta = np.exp(eta1)
    alpha = np.exp(eta2)
    return alpha * np.log(beta) - beta / y - np.log(y) * (alpha + 1) - precise_polygamma(-1, alpha)


def precise_variance(eta):
    """The textbook formula for one row, on numbers of any precision."""
    eta1, eta2 = eta
    beta = np.exp(eta1)
    alpha = np.exp(eta2)
    return (beta**2 / ((alpha - 2) * (1 - alpha) ** 2) if float(alpha - 2) > 0 else Jet(np.inf))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    alpha = np.exp(eta2)
    ratio = np.exp(eta1) / y
    log_y = np.log(y)
    yield row_vectors(alpha - ratio, (eta1 - log_y - special.digamma(alpha)) * alpha)
    yield (eta1 - log_y) * alpha - ratio - special.gammaln(alpha)
    yield symmetric_matrices(-ratio, alpha, (eta1 - log_y - eta2 - 1) * alpha - stirling_rest(2, eta2))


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
    name="inverse_gamma",
    link="beta: log, alpha: log",
    predictors=("beta", "alpha"),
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
# Written by glmsym, checksum 19468290f94f1aa8
