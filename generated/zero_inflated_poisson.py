"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: zero_inflated_poisson. Poisson counts mixed with extra zeros, of share w.

    p(y) = w*[y = 0] + (1 - w) * lambda^y * exp(-lambda) / y!
    y in {0, 1, ...}
    lambda in (0, oo)
    w in (0, 1)

Link: lambda: log, w: logit. The linear predictor is eta = X @ coef + offset.

    eta1 = log(lambda)
    eta2 = log(w/(1 - w))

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
        "name": "zero_inflated_poisson",
        "support": "{0, 1, ...}",
        "parameters": {"lambda": "(0, oo)", "w": "(0, 1)"},
        "density": "w*[y = 0] + (1 - w) * lambda^y * exp(-lambda) / y!",
        "description": "Poisson counts mixed with extra zeros, of share w.",
        "links": {"lambda": "log", "w": "logit"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return np.exp(eta1) * expit(-eta2)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    exp_minus_eta2 = np.exp(-eta2)
    denominator = exp_minus_eta2 + 1
    lam = np.exp(eta1)
    variance_below = lam * (1 / denominator - 1) * (lam / denominator + 1)
    variance_of_y = np.exp(eta1 - eta2) * (lam + exp_minus_eta2 + 1) / denominator**2
    return np.where(eta2 < 0, -variance_below, variance_of_y)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y, When(y, 0, 1, 0)
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    lam = np.exp(eta1)
    return row_vectors(lam * expit(-eta2), expit(eta2) / expit(eta2 + lam))


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    one_minus_w = expit(-eta2)
    one_minus_w_squared = one_minus_w**2
    lam = np.exp(eta1)
    eta2_plus_lam = eta2 + lam
    expit_term = expit(-eta2_plus_lam)
    statistic_variance_below = one_minus_w_squared * np.exp(eta1 - lam) / expit_term
    expit_term_2 = expit(eta2_plus_lam)
    w = expit(eta2)
    statistic_variance_above = w * lam * one_minus_w / expit_term_2
    expm1_minus_lam = np.expm1(-lam)
    statistic_variance_below_2 = one_minus_w_squared * expm1_minus_lam * np.exp(-lam) / expit_term
    statistic_variance_above_2 = w * one_minus_w * expm1_minus_lam / expit_term_2
    return symmetric_matrices(
        lam * one_minus_w_squared * (np.exp(eta2) + np.exp(eta1 + eta2) + 1),
        np.where(eta1 < -10, -statistic_variance_below, -statistic_variance_above),
        np.where(eta1 < -10, -statistic_variance_below_2, -statistic_variance_above_2),
    )


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    softplus_eta2 = softplus(eta2)
    lam = np.exp(eta1)
    log_likelihood_at_0 = eta2 + softplus(-eta2 - lam) - softplus_eta2
    log_likelihood_elsewhere = y * eta1 - special.gammaln(y + 1) - softplus_eta2 - lam
    return np.where(y == 0, log_likelihood_at_0, log_likelihood_elsewhere)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    lam = np.exp(eta1)
    expit_term = expit(eta2 + lam)
    w = expit(eta2)
    w_minus_expit_term = w - expit_term
    return row_vectors(np.where(y == 0, lam * (expit_term - 1), y - lam), np.where(y == 0, -w_minus_expit_term, -w))


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    lam = np.exp(eta1)
    eta2_plus_lam = eta2 + lam
    expit_term = expit(-eta2_plus_lam)
    expit_term_2 = expit(eta2_plus_lam)
    hessian_below = lam * expit_term - np.exp(2 * eta1) * expit_term_2 * expit_term
    product = lam * expit_term_2 * expit_term
    hessian_above = lam * (expit_term_2 + product - 1)
    hessian_at_0 = np.where(eta1 < 10, -hessian_below, hessian_above)
    one_minus_w = expit(-eta2)
    twice_eta2_plus_lam = 2 * eta2 + lam
    hessian_below_2 = one_minus_w**2 * expit_term_2 * np.expm1(-lam) * expit_term * np.expm1(twice_eta2_plus_lam)
    w = expit(eta2)
    hessian_above_2 = w**2 * np.expm1(lam) * expit_term_2 * expit_term * np.expm1(-twice_eta2_plus_lam)
    hessian_below_3 = np.where(eta2 < 0, hessian_below_2, hessian_above_2)
    product_2 = w * one_minus_w
    hessian_above_3 = product_2 - expit_term_2 * expit_term
    hessian_at_0_2 = np.where(eta1 < 0, hessian_below_3, -hessian_above_3)
    return symmetric_matrices(
        np.where(y == 0, hessian_at_0, -lam),
        np.where(y == 0, product, 0),
        np.where(y == 0, hessian_at_0_2, -product_2),
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    denominator = np.exp(eta2) + 1
    lam = np.exp(eta1)
    eta2_plus_lam = eta2 + lam
    w = expit(eta2)
    return symmetric_matrices(
        lam / denominator - np.exp(2 * eta1 - lam) / (denominator * (np.exp(-eta2_plus_lam) + 1)),
        -w * lam * expit(-eta2_plus_lam),
        -w * expit(-eta2) * expit(eta2_plus_lam) * np.expm1(-lam),
    )


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    lam = np.exp(eta1)
    eta2_plus_lam = eta2 + lam
    expit_term = expit(eta2_plus_lam)
    w = expit(eta2)
    w_minus_expit_term = w - expit_term
    yield row_vectors(np.where(y == 0, lam * (expit_term - 1), y - lam), np.where(y == 0, -w_minus_expit_term, -w))
    softplus_eta2 = softplus(eta2)
    objective_at_0 = eta2 + softplus(-eta2_plus_lam) - softplus_eta2
    objective_elsewhere = y * eta1 - special.gammaln(y + 1) - softplus_eta2 - lam
    yield np.where(y == 0, objective_at_0, objective_elsewhere)
    expit_term_2 = expit(-eta2_plus_lam)
    hessian_below = lam * expit_term_2 - np.exp(2 * eta1) * expit_term * expit_term_2
    product = lam * expit_term * expit_term_2
    hessian_above = lam * (expit_term + product - 1)
    hessian_at_0 = np.where(eta1 < 10, -hessian_below, hessian_above)
    one_minus_w = expit(-eta2)
    twice_eta2_plus_lam = 2 * eta2 + lam
    hessian_below_2 = one_minus_w**2 * expit_term * np.expm1(-lam) * expit_term_2 * np.expm1(twice_eta2_plus_lam)
    hessian_above_2 = w**2 * np.expm1(lam) * expit_term * expit_term_2 * np.expm1(-twice_eta2_plus_lam)
    hessian_below_3 = np.where(eta2 < 0, hessian_below_2, hessian_above_2)
    product_2 = w * one_minus_w
    hessian_above_3 = product_2 - expit_term * expit_term_2
    hessian_at_0_2 = np.where(eta1 < 0, hessian_below_3, -hessian_above_3)
    yield symmetric_matrices(
        np.where(y == 0, hessian_at_0, -lam),
        np.where(y == 0, product, 0),
        np.where(y == 0, hessian_at_0_2, -product_2),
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


FAMILY = Family(
    name="zero_inflated_poisson",
    link="lambda: log, w: logit",
    predictors=("lambda", "w"),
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
# Written by glmsym, checksum aef21734d095943b
