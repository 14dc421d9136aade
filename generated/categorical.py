"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: categorical. One of k classes: softmax regression.

    p(y) = product(phi[i]^[y = i], i, 1, k)
    y in {1, ..., k}
    phi in simplex(k)

Link: canonical. The linear predictor is eta = X @ coef + offset.
For k classes eta has k - 1 columns: the last class is the reference. y holds the codes 0 to k - 1.

The log-likelihood is concave in eta, so a maximum is the global one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and y. Nothing is claimed outside it.

    -700 <= each eta <= 700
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
    floats,
    one_hot,
    solve,
    with_reference,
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
        "name": "categorical",
        "support": "{1, ..., k}",
        "parameters": {"phi": "simplex(k)"},
        "density": "product(phi[i]^[y = i], i, 1, k)",
        "description": "One of k classes: softmax regression.",
        "sizes": {"k": "any"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function: the probability of each class."""
    eta = floats(eta)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    return weight / weight.sum(axis=-1)[..., None]


@np.errstate(all="ignore")
def variance(eta):
    """The covariance of the class indicators."""
    eta = floats(eta)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    phi = weight / weight.sum(axis=-1)[..., None]
    return with_zero_row_sums(-phi[..., None] * phi[..., None, :])


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    eta = with_reference(eta)
    y = one_hot(y, eta.shape[-1])
    peak = eta.max(axis=-1)
    return (y * eta).sum(axis=-1) - (peak + np.log(np.exp(eta - peak[..., None]).sum(axis=-1)))


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    eta = with_reference(eta)
    y = one_hot(y, eta.shape[-1])
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    return (y - (weight / weight.sum(axis=-1)[..., None]))[..., :-1]


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return -information(eta)  # the link is canonical, so y drops out


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    phi = weight / weight.sum(axis=-1)[..., None]
    return with_zero_row_sums(-phi[..., None] * phi[..., None, :])[..., :-1, :-1]


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    eta = with_reference(eta)
    y = one_hot(y, eta.shape[-1])
    peak = eta.max(axis=-1)
    return 2 * (peak + np.log(np.exp(eta - peak[..., None]).sum(axis=-1))) - 2 * (y * eta).sum(axis=-1)


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta = with_reference(eta)
    y = one_hot(y, eta.shape[-1])
    peak = eta.max(axis=-1)
    weight = np.exp(eta - peak[..., None])
    total = weight.sum(axis=-1)
    phi = weight / total[..., None]
    yield (y - phi)[..., :-1]
    yield (y * eta).sum(axis=-1) - (peak + np.log(total))
    yield with_zero_row_sums(phi[..., None] * phi[..., None, :])[..., :-1, :-1]


def support():
    """The values that y can take."""
    return Domain("classes")


def with_zero_row_sums(matrices):
    """Each diagonal entry replaced by minus the rest of its row, which equals it and does not cancel."""
    diagonal = np.arange(matrices.shape[-1])
    matrices[..., diagonal, diagonal] = 0
    matrices[..., diagonal, diagonal] = -matrices.sum(axis=-1)
    return matrices


FAMILY = Family(
    name="categorical",
    link="canonical",
    predictors=("phi",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={},
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    per_class="reference",
    concave=True,
    observed_is_expected=True,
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
# Written by glmsym, checksum 2adea179992654e8
