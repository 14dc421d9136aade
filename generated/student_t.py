"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: student_t. Real numbers with outliers, with the degrees of freedom df known.

    p(y) = gamma((df + 1)/2) / (gamma(df/2) * sqrt(pi*df) * sigma) * (1 + (y -
    mu)^2/(df*sigma^2))^(-(df + 1)/2)
    y in (-oo, oo)
    mu in (-oo, oo)
    sigma in (0, oo)
    df in (0, oo), known: a keyword of every function

Link: mu: identity, sigma: log. The linear predictor is eta = X @ coef + offset.

    eta1 = mu
    eta2 = log(sigma)

This is not known to be an exponential family: it needs at least 5 sufficient statistics, and has 2
parameters: a minor of the log-density's double differences, in interval arithmetic, shows a rank of
at least 5.
Concavity of the log-likelihood is not guaranteed, so a maximum may be a local one.

`log_likelihood`, `gradient` and `hessian` agreed with the density in high precision, to a relative 1e-10, at the
points sampled in this range, for moderate known parameters and |y| up to about 3,000. Nothing is claimed outside it.

    -700 <= eta1 <= 700
    -700 <= eta2 <= 700

On some rows float64 is not enough for `log_likelihood`, `gradient`, `hessian`. Those rows are found
and computed again with more digits, which takes milliseconds for each. The functions named
float64_... leave that out.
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
    numerical_information,
    precise_polygamma,
    recomputed,
    row_vectors,
    solve,
    symmetric_matrices,
)

__all__ = [
    "FAMILY", "AliasedColumns", "BoundaryOptimum", "Fit", "FitError", "FitProblem", "InvalidData",
    "NoFiniteEstimate", "NotConverged", "deviance", "fit", "float64_gradient", "float64_hessian",
    "float64_log_likelihood", "gradient", "hessian", "information", "lightgbm_objective", "log_likelihood", "mean",
    "support", "terms", "variance", "xgboost_objective",
]  # fmt: skip

# `glmsym verify` checks this file against these.
MADE_FROM = {
    "format": 1,
    "spec": {
        "name": "student_t",
        "support": "(-oo, oo)",
        "parameters": {"mu": "(-oo, oo)", "sigma": "(0, oo)"},
        "density": (
            "gamma((df + 1)/2) / (gamma(df/2) * sqrt(pi*df) * sigma) * (1 + (y - "
            "mu)^2/(df*sigma^2))^(-(df + 1)/2)"
        ),
        "description": "Real numbers with outliers, with the degrees of freedom df known.",
        "known": {"df": "(0, oo)"},
        "links": {"mu": "identity", "sigma": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True
SOLVER_ETA = ((-700.0, 700.0), (-100.0, 700.0))  # where float64 alone was accurate enough for a fit


@np.errstate(all="ignore")
def mean(eta, *, df):
    """The response function, E[y]."""
    eta, df = floats(eta, df)
    eta1, _ = entries(eta, 2)
    return np.where(df - 1 > 0, eta1, np.nan)


@np.errstate(all="ignore")
def variance(eta, *, df):
    """Var[y]."""
    eta, df = floats(eta, df)
    _, eta2 = entries(eta, 2)
    two_minus_df = 2 - df
    return np.where(-two_minus_df > 0, -df * np.exp(2 * eta2) / two_minus_df, np.nan)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, df):
    """The log-density of each row, constants included."""
    return recomputed(FAMILY, float64_log_likelihood, precise_log_likelihood, 0, y, eta, df=df)


@np.errstate(all="ignore")
def float64_log_likelihood(y, eta, *, df):
    """`log_likelihood` in float64 alone."""
    y, eta, df = floats(y, eta, df)
    eta1, eta2 = entries(eta, 2)
    log_base = log_rising(df / 2, 0.5) - np.log(np.pi * df) / 2
    return log_base - softplus(2 * np.log(np.abs(y - eta1)) - 2 * eta2 - np.log(df)) * (df / 2 + 0.5) - eta2


@np.errstate(all="ignore")
def gradient(y, eta, *, df):
    """The derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_gradient, precise_log_likelihood, 1, y, eta, df=df)


@np.errstate(all="ignore")
def float64_gradient(y, eta, *, df):
    """`gradient` in float64 alone."""
    y, eta, df = floats(y, eta, df)
    eta1, eta2 = entries(eta, 2)
    y_minus_eta1 = y - eta1
    y_minus_eta1_squared = y_minus_eta1**2
    denominator = y_minus_eta1_squared + df * np.exp(2 * eta2)
    return row_vectors(y_minus_eta1 * (df + 1) / denominator, y_minus_eta1_squared * (df + 1) / denominator - 1)


@np.errstate(all="ignore")
def hessian(y, eta, *, df):
    """The second derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_hessian, precise_log_likelihood, 2, y, eta, df=df)


@np.errstate(all="ignore")
def float64_hessian(y, eta, *, df):
    """`hessian` in float64 alone."""
    y, eta, df = floats(y, eta, df)
    eta1, eta2 = entries(eta, 2)
    y_minus_eta1 = y - eta1
    y_minus_eta1_squared = y_minus_eta1**2
    sigma_squared = np.exp(2 * eta2)
    denominator = y_minus_eta1_squared + df * sigma_squared
    denominator_squared = denominator**2
    two_plus_twice_df = 2 * df + 2
    hessian_below = y_minus_eta1 * df * (df + 1) * sigma_squared / denominator_squared
    hessian_above = (
        y_minus_eta1**3 * two_plus_twice_df / denominator_squared
        + (2 * eta1 - 2 * y - 2 * y_minus_eta1 * df) / denominator
    )
    hessian_below_2 = y_minus_eta1_squared * df * (df + 1) * sigma_squared / denominator_squared
    hessian_above_2 = (
        y_minus_eta1**4 * two_plus_twice_df / denominator_squared
        - y_minus_eta1_squared * two_plus_twice_df / denominator
    )
    return symmetric_matrices(
        y_minus_eta1_squared * two_plus_twice_df / denominator_squared - (df + 1) / denominator,
        np.where(eta2 < 10, -2 * hessian_below, hessian_above),
        np.where(eta2 < 50, -2 * hessian_below_2, hessian_above_2),
    )


@np.errstate(all="ignore")
def information(eta, *, df):
    """The expected information, -E[hessian]."""
    return numerical_information(FAMILY, floats(eta), df=df)


@np.errstate(all="ignore")
def deviance(y, eta, *, df):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta, df=df)


def precise_log_likelihood(y, eta, *, df):
    """The textbook formula for one row, on numbers of any precision."""
    eta1, eta2 = eta
    mu = eta1
    sigma = np.exp(eta2)
    return (
        precise_polygamma(-1, df / 2 + Jet(1) / 2) - np.log((y - mu) ** 2 / (df * sigma**2) + 1) * (df / 2 + Jet(1) / 2)
        - np.log(sigma) - np.log(df) / 2 - precise_polygamma(-1, df / 2) - np.log(Jet.pi()) / 2
    )


def terms(y, eta, *, df):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    y_minus_eta1 = y - eta1
    y_minus_eta1_squared = y_minus_eta1**2
    sigma_squared = np.exp(2 * eta2)
    denominator = y_minus_eta1_squared + df * sigma_squared
    yield row_vectors(y_minus_eta1 * (df + 1) / denominator, y_minus_eta1_squared * (df + 1) / denominator - 1)
    yield -softplus(2 * np.log(np.abs(y_minus_eta1)) - 2 * eta2 - np.log(df)) * (df / 2 + 0.5) - eta2
    denominator_squared = denominator**2
    two_plus_twice_df = 2 * df + 2
    hessian_below = y_minus_eta1 * df * (df + 1) * sigma_squared / denominator_squared
    hessian_above = (
        y_minus_eta1**3 * two_plus_twice_df / denominator_squared
        + (2 * eta1 - 2 * y - 2 * y_minus_eta1 * df) / denominator
    )
    hessian_below_2 = y_minus_eta1_squared * df * (df + 1) * sigma_squared / denominator_squared
    hessian_above_2 = (
        y_minus_eta1**4 * two_plus_twice_df / denominator_squared
        - y_minus_eta1_squared * two_plus_twice_df / denominator
    )
    yield symmetric_matrices(
        y_minus_eta1_squared * two_plus_twice_df / denominator_squared - (df + 1) / denominator,
        np.where(eta2 < 10, -2 * hessian_below, hessian_above),
        np.where(eta2 < 50, -2 * hessian_below_2, hessian_above_2),
    )


def support(df):
    """The values that y can take."""
    return Domain("interval", -np.inf, np.inf)


def softplus(x):
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1p_tail(x, order):
    """log(1 + x) less its Taylor terms below x**order, over x**order."""
    tail = np.log1p(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail + (-1) ** k / k) / x
    return np.where(
        np.abs(x) < 0.1, np.polyval([(-1) ** (k + 1) / k for k in range(order + 15, order - 1, -1)], x), tail
    )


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


def rising_rest(order, w, step):
    """log gamma(x + step) - log gamma(x) - step w at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    end, u = x + step, step / x
    if order == 0:
        rest = special.gammaln(end) - special.gammaln(x + 1) - (step - 1) * w
    else:
        rest = x * (special.digamma(end) - special.digamma(x + 1))
        rest = rest + (1 - step if order == 1 else x * x * (special.zeta(2, end) - special.zeta(2, x + 1)))
    if np.any(is_far := (x > 30) & (u < 10)):  # there the two gamma functions cancel, and Stirling's series does not

        def tails(order):
            return (stirling_tail(order, end) / (1 + u) ** (order + 2) - stirling_tail(order, x)) / x

        far = step * u * log1p_tail(u, 2) + (
            (step - 0.5) * np.log1p(u) + tails(-1) if order == 0 else u / (2 + 2 * u) + tails(0)
        )
        if order == 2:
            far = far + u / (1 + u) * (step - (2 + u) / (2 + 2 * u)) + tails(1)
        rest = np.where(is_far, far, rest)
    return np.where((step == 0) | (step == 1), 0, rest)


def log_rising(x, step):
    """log gamma(x + step) - log gamma(x), also where x is so large that the two cancel."""
    return rising_rest(0, np.log(x), step) + step * np.log(x)


FAMILY = Family(
    name="student_t",
    link="mu: identity, sigma: log",
    predictors=("mu", "sigma"),
    support=support,
    terms=terms,
    log_likelihood=float64_log_likelihood,
    deviance=lambda y, eta, **known: -2 * float64_log_likelihood(y, eta, **known),
    mean=mean,
    variance=variance,
    information=information,
    known={
        "df": Domain("interval", 0, np.inf),
    },
    eta_bounds=((-np.inf, np.inf), (-np.inf, np.inf)),
    accurate_eta=SOLVER_ETA,
    typical_eta=(0.0, 0.0),
    concave=False,
    observed_is_expected=False,
    closed_information=False,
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
# Written by glmsym, checksum acc10f7507dca3af
