"""The other fitters, for solvers.py. Each is called as fit(model, X, y, tolerance, errors) and returns coefficients.

X holds the intercept, so that no peer has to add it. With `errors`, a peer also computes standard errors.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor, TweedieDistribution
from rustystats._rustystats import fit_glm_py, fit_multinomial_py  # its array interface: formulas would add time
from sklearn import linear_model
from solver_cases import CLASSES, MODELS


class Peer(NamedTuple):
    name: str
    fit: Callable[..., np.ndarray]
    models: set[str]
    gives_errors: bool


def scikit_learn(model, X, y, tolerance, errors, solver="newton-cholesky"):
    options = {"solver": solver, "tol": tolerance, "fit_intercept": False, "max_iter": 2000}
    if model in ("logistic", "softmax"):
        coef = linear_model.LogisticRegression(C=np.inf, **options).fit(X, y).coef_
        return coef[0] if model == "logistic" else (coef[:-1] - coef[-1]).T
    if model in ("poisson", "gamma"):
        regressor = linear_model.PoissonRegressor if model == "poisson" else linear_model.GammaRegressor
        return regressor(alpha=0, **options).fit(X, y).coef_
    return linear_model.TweedieRegressor(power=1.5 if model == "tweedie" else 0, alpha=0, **options).fit(X, y).coef_


def scikit_learn_lbfgs(model, X, y, tolerance, errors):
    """On standardised columns, without which it takes thousands of iterations."""
    centre = X.mean(axis=0)
    centre[0] = 0.0
    standard = X - centre
    scale = np.sqrt(np.einsum("ij,ij->j", standard, standard) / len(X))
    standard /= scale
    coef = (scikit_learn(model, standard, y, tolerance, errors, "lbfgs").T / scale).T
    coef[0] -= centre @ coef
    return coef


def glum(model, X, y, tolerance, errors):
    family = {"logistic": "binomial", "gaussian": "normal", "tweedie": TweedieDistribution(1.5)}.get(model, model)
    options = {"alpha": 0, "fit_intercept": False, "solver": "irls-ls", "copy_X": False, "robust": False}
    regressor = GeneralizedLinearRegressor(family=family, link=MODELS[model][1], gradient_tol=tolerance, **options)
    return regressor.fit(X, y, store_covariance_matrix=errors).coef_


def rustystats(model, X, y, tolerance, errors):
    options = {"tol": tolerance, "max_iter": 100, "skip_covariance": not errors}
    if model == "softmax":
        return np.asarray(fit_multinomial_py(y.astype(np.int64), X, CLASSES, CLASSES - 1, **options).params).T
    result = fit_glm_py(y, X, "binomial" if model == "logistic" else model, MODELS[model][1], **options)
    if errors:
        result.bse()
    return np.asarray(result.params)


def statsmodels_glm(model, X, y, tolerance, errors):
    families, links = sm.families, sm.families.links
    family = {
        "logistic": families.Binomial(),
        "probit": families.Binomial(links.Probit()),
        "poisson": families.Poisson(),
        "gamma": families.Gamma(links.Log()),
        "tweedie": families.Tweedie(links.Log(), 1.5),
        "gaussian": families.Gaussian(),
    }[model]
    return statsmodels_coef(sm.GLM(y, X, family, hasconst=True).fit(tol=tolerance, tol_criterion="params"), errors)


def statsmodels_single(model, X, y, tolerance, errors):
    """The classes written for one family each, with their rank check off. They are much quicker than its GLM."""
    if model == "gaussian":
        return statsmodels_coef(sm.OLS(y, X, hasconst=True).fit(), errors)
    kind = {"logistic": sm.Logit, "probit": sm.Probit, "poisson": sm.Poisson, "softmax": sm.MNLogit}[model]
    y = (y + 1) % CLASSES if model == "softmax" else y  # its reference is the first class
    options = {"method": "newton", "tol": tolerance, "maxiter": 100, "disp": False, "skip_hessian": not errors}
    return statsmodels_coef(kind(y, X, hasconst=True, check_rank=False).fit(**options), errors)


def statsmodels_coef(result, errors):
    if errors:
        np.asarray(result.bse)
    return result.params


ALL = set(MODELS)
PEERS = [  # the likely fastest first, since a peer is stopped once it is well behind
    Peer("sklearn Newton", scikit_learn, ALL - {"probit"}, False),
    Peer("rustystats", rustystats, ALL - {"probit"}, True),
    Peer("glum", glum, ALL - {"probit", "softmax"}, True),
    Peer("sklearn L-BFGS", scikit_learn_lbfgs, ALL - {"probit"}, False),
    Peer("statsmodels single", statsmodels_single, ALL - {"gamma", "tweedie"}, True),
    Peer("statsmodels GLM", statsmodels_glm, ALL - {"softmax"}, True),
]
