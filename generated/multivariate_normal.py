"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: multivariate_normal. Gaussian vectors. Given the earlier entries, entry i has slopes c[i, j]
on their errors and variance v[i].

    p(y) = product( exp(-(y[i] - mu[i] - sum(c[i, j]*(y[j] - mu[j]), j, 1, i - 1))^2 / (2*v[i])) /
    sqrt(2*pi*v[i]), i, 1, d)
    y in (-oo, oo)^d
    mu in (-oo, oo)^d
    v in (0, oo)^d
    c in (-oo, oo)^(d, d)

Link: mu1: identity, mu2: identity, v1: log, v2: log, c21: identity. The linear predictor is eta = X
@ coef + offset.

    eta1 = mu1
    eta2 = mu2
    eta3 = log(v1)
    eta4 = log(v2)
    eta5 = c21

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and y. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700
    -700 <= eta3 <= 700
    -700 <= eta4 <= 700
    -700 <= eta5 <= 700
"""

import numpy as np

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
        "name": "multivariate_normal",
        "support": "(-oo, oo)^d",
        "parameters": {"mu": "(-oo, oo)^d", "v": "(0, oo)^d", "c": "(-oo, oo)^(d, d)"},
        "density": (
            "product(\n    exp(-(y[i] - mu[i] - sum(c[i, j]*(y[j] - mu[j]), j, 1, i - 1))^2 / "
            "(2*v[i])) / sqrt(2*pi*v[i]),\n    i, 1, d)"
        ),
        "description": (
            "Gaussian vectors. Given the earlier entries, entry i has slopes c[i, j] on their"
            " errors and variance v[i]."
        ),
        "links": {"mu": "identity", "v": "log", "c": "identity"},
        "sizes": {"d": 2},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0), (-700.0, 700.0), (-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    eta1, eta2, _, _, _ = entries(eta, 5)
    return row_vectors(eta1, eta2)


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    _, _, eta3, eta4, eta5 = entries(eta, 5)
    v1 = np.exp(eta3)
    return symmetric_matrices(v1, eta5 * v1, np.exp(eta4) + eta5**2 * v1)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y1, y2, y1^2, y2^2, y1*y2
    eta = floats(eta)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    v1 = np.exp(eta3)
    return row_vectors(eta1, eta2, eta1**2 + v1, eta2**2 + np.exp(eta4) + eta5**2 * v1, eta1 * eta2 + eta5 * v1)


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    v1 = np.exp(eta3)
    product = eta5 * v1
    product_2 = eta2 * eta5 * v1
    statistic_variance_factor = eta2 + eta1 * eta5
    product_3 = eta5**2 * v1
    v2 = np.exp(eta4)
    product_3_plus_v2 = v2 + product_3
    v1_squared = np.exp(2 * eta3)
    return symmetric_matrices(
        v1,
        product,
        2 * eta1 * v1,
        2 * product_2,
        v1 * statistic_variance_factor,
        product_3_plus_v2,
        2 * eta1 * eta5 * v1,
        2 * eta2 * product_3_plus_v2,
        product_2 + eta1 * product_3_plus_v2,
        2 * v1 * (v1 + 2 * eta1**2),
        2 * eta5 * v1 * (2 * eta1 * eta2 + product),
        2 * v1 * (eta1 * eta2 + eta5 * eta1**2 + product),
        2 * product_3_plus_v2 * (v2 + 2 * eta2**2 + product_3),
        2 * eta5**3 * v1_squared + 2 * eta5 * eta2**2 * v1 + 2 * eta5 * v1 * v2 + 2 * eta1 * eta2 * product_3_plus_v2,
        v1 * v2 + 2 * eta5**2 * v1_squared + eta2 * v1 * statistic_variance_factor
        + eta1 * (eta1 * v2 + product_2 + eta1 * eta5**2 * v1),
    )


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    y1, y2 = entries(y, 2)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    y1_minus_eta1 = y1 - eta1
    return (
        -eta3 / 2 - eta4 / 2 - y1_minus_eta1**2 * np.exp(-eta3) / 2
        - np.exp(-eta4) * (eta2 + eta5 * y1_minus_eta1 - y2) ** 2 / 2 - np.log(2 * np.pi)
    )


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    y1, y2 = entries(y, 2)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    y1_minus_eta1 = y1 - eta1
    exp_minus_eta3 = np.exp(-eta3)
    exp_minus_eta4 = np.exp(-eta4)
    gradient_factor = eta2 + eta5 * y1_minus_eta1 - y2
    return row_vectors(
        y1_minus_eta1 * exp_minus_eta3 + exp_minus_eta4 * (eta5 * (eta2 - y2) + eta5**2 * y1_minus_eta1),
        -exp_minus_eta4 * gradient_factor,
        y1_minus_eta1**2 * exp_minus_eta3 / 2 - 0.5,
        exp_minus_eta4 * gradient_factor**2 / 2 - 0.5,
        -y1_minus_eta1 * exp_minus_eta4 * gradient_factor,
    )


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    y1, y2 = entries(y, 2)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    exp_minus_eta4 = np.exp(-eta4)
    exp_minus_eta3 = np.exp(-eta3)
    y1_minus_eta1 = y1 - eta1
    product = eta5 * y1_minus_eta1
    hessian_factor = eta2 + product - y2
    hessian_factor_2 = y1_minus_eta1**2
    return symmetric_matrices(
        -exp_minus_eta3 - eta5**2 * exp_minus_eta4,
        eta5 * exp_minus_eta4,
        -y1_minus_eta1 * exp_minus_eta3,
        -eta5 * exp_minus_eta4 * hessian_factor,
        exp_minus_eta4 * (eta2 + 2 * product - y2),
        -exp_minus_eta4,
        0,
        exp_minus_eta4 * hessian_factor,
        -y1_minus_eta1 * exp_minus_eta4,
        -hessian_factor_2 * exp_minus_eta3 / 2,
        0,
        0,
        -exp_minus_eta4 * hessian_factor**2 / 2,
        y1_minus_eta1 * exp_minus_eta4 * hessian_factor,
        -hessian_factor_2 * exp_minus_eta4,
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    _, _, eta3, eta4, eta5 = entries(eta, 5)
    exp_minus_eta4 = np.exp(-eta4)
    return symmetric_matrices(
        np.exp(-eta3) + eta5**2 * exp_minus_eta4,
        -eta5 * exp_minus_eta4,
        0,
        0,
        0,
        exp_minus_eta4,
        0,
        0,
        0,
        0.5,
        0,
        0,
        0.5,
        0,
        np.exp(eta3 - eta4),
    )


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    y1, y2 = entries(y, 2)
    eta1, eta2, eta3, eta4, eta5 = entries(eta, 5)
    y1_minus_eta1 = y1 - eta1
    exp_minus_eta3 = np.exp(-eta3)
    ratio = y1_minus_eta1 * exp_minus_eta3
    exp_minus_eta4 = np.exp(-eta4)
    product = eta5 * y1_minus_eta1
    gradient_factor = eta2 + product - y2
    ratio_2 = exp_minus_eta4 * gradient_factor
    gradient_factor_2 = y1_minus_eta1**2
    ratio_3 = gradient_factor_2 * exp_minus_eta3
    ratio_4 = exp_minus_eta4 * gradient_factor**2
    ratio_5 = y1_minus_eta1 * exp_minus_eta4 * gradient_factor
    yield row_vectors(
        ratio + exp_minus_eta4 * (eta5 * (eta2 - y2) + eta5**2 * y1_minus_eta1),
        -ratio_2,
        ratio_3 / 2 - 0.5,
        ratio_4 / 2 - 0.5,
        -ratio_5,
    )
    yield -eta3 / 2 - eta4 / 2 - ratio_3 / 2 - ratio_4 / 2
    yield symmetric_matrices(
        -exp_minus_eta3 - eta5**2 * exp_minus_eta4,
        eta5 * exp_minus_eta4,
        -ratio,
        -eta5 * exp_minus_eta4 * gradient_factor,
        exp_minus_eta4 * (eta2 + 2 * product - y2),
        -exp_minus_eta4,
        0,
        ratio_2,
        -y1_minus_eta1 * exp_minus_eta4,
        -ratio_3 / 2,
        0,
        0,
        -ratio_4 / 2,
        ratio_5,
        -gradient_factor_2 * exp_minus_eta4,
    )


def support():
    """The values that y can take."""
    return Domain("vectors", -np.inf, np.inf, size=2)


FAMILY = Family(
    name="multivariate_normal",
    link="mu1: identity, mu2: identity, v1: log, v2: log, c21: identity",
    predictors=("mu1", "mu2", "v1", "v2", "c21"),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=(
        (-np.inf, np.inf),
        (-np.inf, np.inf),
        (-np.inf, np.inf),
        (-np.inf, np.inf),
        (-np.inf, np.inf),
    ),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0, 0.0, 0.0, 0.0, 0.0),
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
# Written by glmsym, checksum 53834d238b83da14
