"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: dirichlet. Shares of k parts, with each concentration modelled.

    p(y) = gamma(sum(alpha[i], i, 1, k)) * product(y[i]^(alpha[i] - 1) / gamma(alpha[i]), i, 1, k)
    y in simplex(k)
    alpha in (0, oo)^k

Link: alpha: log. The linear predictor is eta = X @ coef + offset.
eta has a column for each entry of y.

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and y. Nothing is claimed outside it.

    -700 <= each eta <= 700

On some rows float64 is not enough for `variance`, `information`, `log_likelihood`, `gradient`,
`hessian`. Those rows are found and computed again with more digits, which takes milliseconds for
each. The functions named float64_... leave that out.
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
    floats,
    precise_polygamma,
    recomputed,
    solve,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "float64_gradient", "float64_hessian",
    "float64_information", "float64_log_likelihood", "float64_variance", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "statistic_mean", "statistic_variance", "support", "terms",
    "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "dirichlet",
        "support": "simplex(k)",
        "parameters": {"alpha": "(0, oo)^k"},
        "density": (
            "gamma(sum(alpha[i], i, 1, k)) * product(y[i]^(alpha[i] - 1) / gamma(alpha[i]), "
            "i, 1, k)"
        ),
        "description": "Shares of k parts, with each concentration modelled.",
        "links": {"alpha": "log"},
        "sizes": {"k": "any"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True
SOLVER_ETA = ((-40.0, 700.0),)  # where float64 alone was accurate enough for a fit


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    return weight / weight.sum(axis=-1)[..., None]


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    return recomputed(FAMILY, float64_variance, precise_variance, 0, eta)


@np.errstate(all="ignore")
def float64_variance(eta):
    """`variance` in float64 alone."""
    eta = floats(eta)
    alpha = np.exp(eta)
    total = alpha.sum(axis=-1)
    return (
        with_zero_row_sums(-alpha[..., None] * alpha[..., None, :]
        / ((total + 1)[..., None, None] * (total**2)[..., None, None]))
    )


@np.errstate(all="ignore")
def statistic_mean(eta):
    """E[T], the gradient of the log-partition function; T is the sufficient statistic."""
    # T = log(y)
    eta = floats(eta)
    alpha = np.exp(eta)
    return special.digamma(alpha) - special.digamma(alpha.sum(axis=-1))[..., None]


@np.errstate(all="ignore")
def statistic_variance(eta):
    """Var[T], the Hessian of the log-partition function."""
    eta = floats(eta)
    alpha = np.exp(eta)
    return (
        np.eye(eta.shape[-1]) * special.polygamma(1, alpha)[..., None]
        - special.polygamma(1, alpha.sum(axis=-1))[..., None, None]
    )


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    return recomputed(FAMILY, float64_log_likelihood, precise_log_likelihood, 0, y, eta)


@np.errstate(all="ignore")
def float64_log_likelihood(y, eta):
    """`log_likelihood` in float64 alone."""
    y, eta = floats(y, eta)
    alpha = np.exp(eta)
    log_y = np.log(y)
    log_base = -log_y.sum(axis=-1)
    return (
        (log_y * alpha).sum(axis=-1) + log_base + special.gammaln(alpha.sum(axis=-1))
        - special.gammaln(alpha).sum(axis=-1)
    )


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_gradient, precise_log_likelihood, 1, y, eta)


@np.errstate(all="ignore")
def float64_gradient(y, eta):
    """`gradient` in float64 alone."""
    y, eta = floats(y, eta)
    alpha = np.exp(eta)
    return np.log(y) * alpha + alpha * special.digamma(alpha.sum(axis=-1))[..., None] - alpha * special.digamma(alpha)


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_hessian, precise_log_likelihood, 2, y, eta)


@np.errstate(all="ignore")
def float64_hessian(y, eta):
    """`hessian` in float64 alone."""
    y, eta = floats(y, eta)
    alpha = np.exp(eta)
    total = alpha.sum(axis=-1)
    return (
        (np.log(y) + special.digamma(total)[..., None] - special.digamma(alpha)
        - alpha * special.polygamma(1, alpha))[..., None]
        * np.eye(eta.shape[-1]) * alpha[..., None]
        + alpha[..., None] * alpha[..., None, :] * special.polygamma(1, total)[..., None, None]
    )


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    return recomputed(FAMILY, float64_information, precise_information, 0, eta)


@np.errstate(all="ignore")
def float64_information(eta):
    """`information` in float64 alone."""
    eta = floats(eta)
    alpha = np.exp(eta)
    return (
        np.eye(eta.shape[-1]) * np.exp(2 * eta)[..., None] * special.polygamma(1, alpha)[..., None]
        - alpha[..., None] * alpha[..., None, :] * special.polygamma(1, alpha.sum(axis=-1))[..., None, None]
    )


@np.errstate(all="ignore")
def deviance(y, eta):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta)


def precise_log_likelihood(y, eta):
    """The textbook formula for one row, on numbers of any precision."""
    alpha = np.exp(eta)
    return (
        (np.log(y) * alpha).sum(axis=-1) + precise_polygamma(-1, alpha.sum(axis=-1)) - np.log(y).sum(axis=-1)
        - precise_polygamma(-1, alpha).sum(axis=-1)
    )


def precise_variance(eta):
    """The textbook formula for one row, on numbers of any precision."""
    alpha = np.exp(eta)
    return (
        alpha[..., None] * np.eye(eta.shape[-1]) / (alpha.sum(axis=-1) * (alpha.sum(axis=-1) + 1))
        - alpha[..., None] * alpha[..., None, :] / ((alpha.sum(axis=-1) + 1) * alpha.sum(axis=-1) ** 2)
    )


def precise_information(eta):
    """The textbook formula for one row, on numbers of any precision."""
    return (
        np.eye(eta.shape[-1]) * np.exp(2 * eta)[..., None] * precise_polygamma(1, np.exp(eta))[..., None]
        - np.exp(eta)[..., None] * np.exp(eta)[..., None, :] * precise_polygamma(1, np.exp(eta).sum(axis=-1))
    )


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    alpha = np.exp(eta)
    log_y = np.log(y)
    product = log_y * alpha
    total = alpha.sum(axis=-1)
    digamma_total = special.digamma(total)
    digamma_alpha = special.digamma(alpha)
    yield product + alpha * digamma_total[..., None] - alpha * digamma_alpha
    yield product.sum(axis=-1) + special.gammaln(total) - special.gammaln(alpha).sum(axis=-1)
    yield (
        (log_y + digamma_total[..., None] - digamma_alpha - alpha * special.polygamma(1, alpha))[..., None]
        * np.eye(eta.shape[-1]) * alpha[..., None]
        + alpha[..., None] * alpha[..., None, :] * special.polygamma(1, total)[..., None, None]
    )


def support():
    """The values that y can take."""
    return Domain("simplex")


def with_zero_row_sums(matrices):
    """Each diagonal entry replaced by minus the rest of its row, which equals it and does not cancel."""
    diagonal = np.arange(matrices.shape[-1])
    matrices[..., diagonal, diagonal] = 0
    matrices[..., diagonal, diagonal] = -matrices.sum(axis=-1)
    return matrices


FAMILY = Family(
    name="dirichlet",
    link="alpha: log",
    predictors=("alpha",),
    support=support,
    terms=terms,
    log_likelihood=float64_log_likelihood,
    deviance=lambda y, eta, **known: -2 * float64_log_likelihood(y, eta, **known),
    mean=mean,
    variance=variance,
    information=float64_information,
    known={},
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=SOLVER_ETA,
    typical_eta=(0.0,),
    per_class="all",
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
# Written by glmsym, checksum 1b36d7f97631b0ca
