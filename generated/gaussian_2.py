"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: gaussian_2. Real numbers, with both the mean and the variance modelled.

    p(y) = exp(-(y - mu)^2 / (2*v)) / sqrt(2*pi*v)
    y in (-oo, oo)
    mu in (-oo, oo)
    v in (0, oo)

Link: mu: identity, v: log. The linear predictor is eta = X @ coef + offset.

    eta1 = mu
    eta2 = log(v)

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700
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
        "name": "gaussian_2",
        "support": "(-oo, oo)",
        "parameters": {"mu": "(-oo, oo)", "v": "(0, oo)"},
        "density": "exp(-(y - mu)^2 / (2*v)) / sqrt(2*pi*v)",
        "description": "Real numbers, with both the mean and the variance modelled.",
        "links": {"mu": "identity", "v": "log"},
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
    return eta1.copy()


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    _, eta2 = entries(eta, 2)
    return np.exp(eta2)


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = y, y^2
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    return row_vectors(eta1, eta1**2 + np.exp(eta2))


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    eta1, eta2 = entries(eta, 2)
    v = np.exp(eta2)
    return symmetric_matrices(v, 2 * eta1 * v, 2 * v * (v + 2 * eta1**2))


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    return -(y - eta1) ** 2 * np.exp(-eta2) / 2 - eta2 / 2 - np.log(2 * np.pi) / 2


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    residual = y - eta1
    exp_minus_eta2 = np.exp(-eta2)
    return row_vectors(residual * exp_minus_eta2, residual**2 * exp_minus_eta2 / 2 - 0.5)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta1, eta2 = entries(eta, 2)
    exp_minus_eta2 = np.exp(-eta2)
    residual = y - eta1
    return symmetric_matrices(-exp_minus_eta2, -residual * exp_minus_eta2, -residual**2 * exp_minus_eta2 / 2)


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    _, eta2 = entries(eta, 2)
    return symmetric_matrices(np.exp(-eta2), 0, 0.5)


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    residual = y - eta1
    exp_minus_eta2 = np.exp(-eta2)
    ratio = residual * exp_minus_eta2
    ratio_2 = residual**2 * exp_minus_eta2
    yield row_vectors(ratio, ratio_2 / 2 - 0.5)
    yield -ratio_2 / 2 - eta2 / 2
    yield symmetric_matrices(-exp_minus_eta2, -ratio, -ratio_2 / 2)


def support():
    """The values that y can take."""
    return Domain("interval", -np.inf, np.inf)


FAMILY = Family(
    name="gaussian_2",
    link="mu: identity, v: log",
    predictors=("mu", "v"),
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
# Written by glmsym, checksum ae0d2fcd691a7ba7
