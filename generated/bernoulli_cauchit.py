"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: bernoulli. A yes or no: logistic regression.

    p(y) = phi^y * (1 - phi)^(1 - y)
    y in {0, 1}
    phi in (0, 1)

Link: cauchit. The linear predictor is eta = X @ coef + offset, and mu is the mean of y.

    eta = tan(pi*(mu - 1/2))

Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta <= 700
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
    solve,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "best_eta", "deviance", "fit", "gradient", "hessian", "information",
    "lightgbm_objective", "log_likelihood", "mean", "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "bernoulli",
        "support": "{0, 1}",
        "parameters": {"phi": "(0, 1)"},
        "density": "phi^y * (1 - phi)^(1 - y)",
        "description": "A yes or no: logistic regression.",
    },
    "link": "cauchit",
}
ACCURATE_ETA = ((-700.0, 700.0),)
ACCURATE_FAR_IN_Y = True


@np.errstate(all="ignore")
def mean(eta):
    """The response function, E[y]."""
    eta = floats(eta)
    return np.arctan(eta) / np.pi + 0.5


@np.errstate(all="ignore")
def variance(eta):
    """Var[y]."""
    eta = floats(eta)
    ratio = np.arctan(eta) / np.pi
    return (0.5 - ratio) * (ratio + 0.5)


@np.errstate(all="ignore")
def log_likelihood(y, eta):
    """The log-density of each row, constants included."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return np.log(2 * np.arctan(margin) + np.pi) - np.log(2) - np.log(np.pi)


@np.errstate(all="ignore")
def gradient(y, eta):
    """The derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return 2 * sign / ((margin**2 + 1) * (2 * np.arctan(margin) + np.pi))


@np.errstate(all="ignore")
def hessian(y, eta):
    """The second derivative of the log-likelihood in eta."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    hessian_term = 2 * np.arctan(margin) + np.pi
    return -(4 * margin / hessian_term + 4 / hessian_term**2) / (margin**2 + 1) ** 2


@np.errstate(all="ignore")
def information(eta):
    """The expected information, -E[hessian]."""
    eta = floats(eta)
    arctan_eta = np.arctan(eta)
    return 4 / ((np.pi - 2 * arctan_eta) * (eta**2 + 1) ** 2 * (2 * arctan_eta + np.pi))


@np.errstate(all="ignore")
def deviance(y, eta):
    """The unit deviance: twice the log-likelihood lost against the best fit to y."""
    y, eta = floats(y, eta)
    sign = 2 * y - 1
    margin = sign * eta
    return 2 * np.log(2) + 2 * np.log(np.pi) - 2 * np.log(2 * np.arctan(margin) + np.pi)


@np.errstate(all="ignore")
def best_eta(y):
    """The eta that fits y best; infinite or NaN where none does."""
    y = floats(y)
    return np.tan(np.pi * (y - 0.5))


def terms(y, eta):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    sign = 2 * y - 1
    margin = sign * eta
    denominator = margin**2 + 1
    denominator_2 = 2 * np.arctan(margin) + np.pi
    yield 2 * sign / (denominator * denominator_2)
    yield np.log(denominator_2) - np.log(2) - np.log(np.pi)
    yield -(4 * margin / denominator_2 + 4 / denominator_2**2) / denominator**2


def support():
    """The values that y can take."""
    return Domain("points", 0, 1, closed=(True, True), atoms=(0.0, 1.0))


FAMILY = Family(
    name="bernoulli",
    link="cauchit",
    predictors=("mean",),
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
    best_eta=best_eta,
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
# Written by glmsym, checksum 9279cfd254f72569
