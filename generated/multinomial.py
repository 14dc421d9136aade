"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: multinomial. Counts of k classes in a number of trials.

    p(y) = trials! * product(phi[i]^y[i] / y[i]!, i, 1, k)
    y in counts(k, trials)
    phi in simplex(k)
    trials in {1, 2, ...}, known: a keyword of every function

Link: canonical. The linear predictor is eta = X @ coef + offset.
For k classes eta has k - 1 columns: the last class is the reference.

The log-likelihood is concave in eta, so a maximum is the global one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and y. Nothing is claimed outside it.

    -700 <= each eta <= 700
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
        "name": "multinomial",
        "support": "counts(k, trials)",
        "parameters": {"phi": "simplex(k)"},
        "density": "trials! * product(phi[i]^y[i] / y[i]!, i, 1, k)",
        "description": "Counts of k classes in a number of trials.",
        "known": {"trials": "{1, 2, ...}"},
        "sizes": {"k": "any"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta, *, trials=1):
    """The response function, E[y]."""
    eta, trials = floats(eta, trials)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    return trials[..., None] * (weight / weight.sum(axis=-1)[..., None])


@np.errstate(all="ignore")
def variance(eta, *, trials=1):
    """Var[y]."""
    eta, trials = floats(eta, trials)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    phi = weight / weight.sum(axis=-1)[..., None]
    return with_zero_row_sums(-trials[..., None, None] * phi[..., None] * phi[..., None, :])


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, trials=None):
    """The log-density of each row, constants included."""
    trials = np.sum(y, axis=-1) if trials is None else trials
    y, eta, trials = floats(y, eta, trials)
    eta = with_reference(eta)
    peak = eta.max(axis=-1)
    log_base = special.gammaln(trials + 1) - special.gammaln(y + 1).sum(axis=-1)
    return (y * eta).sum(axis=-1) + log_base - trials * (peak + np.log(np.exp(eta - peak[..., None]).sum(axis=-1)))


@np.errstate(all="ignore")
def gradient(y, eta, *, trials=None):
    """The derivative of the log-likelihood in eta."""
    trials = np.sum(y, axis=-1) if trials is None else trials
    y, eta, trials = floats(y, eta, trials)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    return (y - trials[..., None] * (weight / weight.sum(axis=-1)[..., None]))[..., :-1]


@np.errstate(all="ignore")
def hessian(y, eta, *, trials=None):
    """The second derivative of the log-likelihood in eta."""
    trials = np.sum(y, axis=-1) if trials is None else trials
    return -information(eta, trials=trials)  # the link is canonical, so y drops out


@np.errstate(all="ignore")
def information(eta, *, trials=1):
    """The expected information, -E[hessian]."""
    eta, trials = floats(eta, trials)
    eta = with_reference(eta)
    weight = np.exp(eta - eta.max(axis=-1)[..., None])
    phi = weight / weight.sum(axis=-1)[..., None]
    return with_zero_row_sums(-trials[..., None, None] * phi[..., None] * phi[..., None, :])[..., :-1, :-1]


@np.errstate(all="ignore")
def deviance(y, eta, *, trials=None):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    trials = np.sum(y, axis=-1) if trials is None else trials
    y, eta, trials = floats(y, eta, trials)
    eta = with_reference(eta)
    saturated = xlogy(y, y / trials[..., None]).sum(axis=-1)
    peak = eta.max(axis=-1)
    fitted = (y * eta).sum(axis=-1) - trials * (peak + np.log(np.exp(eta - peak[..., None]).sum(axis=-1)))
    return 2 * np.maximum(saturated - fitted, 0)


def terms(y, eta, *, trials=None):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    trials = np.sum(y, axis=-1) if trials is None else trials
    trials = floats(trials)
    eta = with_reference(eta)
    peak = eta.max(axis=-1)
    weight = np.exp(eta - peak[..., None])
    total = weight.sum(axis=-1)
    phi = weight / total[..., None]
    yield (y - trials[..., None] * phi)[..., :-1]
    yield (y * eta).sum(axis=-1) - trials * (peak + np.log(total))
    yield with_zero_row_sums(trials[..., None, None] * phi[..., None] * phi[..., None, :])[..., :-1, :-1]


def support(trials=1):
    """The values that y can take."""
    return Domain("counts", 0, trials)


def xlogy(x, y):
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


def with_zero_row_sums(matrices):
    """Each diagonal entry replaced by minus the rest of its row, which equals it and does not cancel."""
    diagonal = np.arange(matrices.shape[-1])
    matrices[..., diagonal, diagonal] = 0
    matrices[..., diagonal, diagonal] = -matrices.sum(axis=-1)
    return matrices


FAMILY = Family(
    name="multinomial",
    link="canonical",
    predictors=("phi",),
    support=support,
    terms=terms,
    log_likelihood=log_likelihood,
    deviance=deviance,
    mean=mean,
    variance=variance,
    information=information,
    known={
        "trials": Domain("integers", 1, np.inf, closed=(True, False)),
    },
    eta_bounds=((-np.inf, np.inf),),
    accurate_eta=ACCURATE_ETA,
    typical_eta=(0.0,),
    per_class="reference",
    trials="trials",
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
# Written by glmsym, checksum 2880bb1d779069e0
