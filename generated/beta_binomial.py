"""A maximum-likelihood solver, derived and verified by glmsym 0.1.0.

Family: beta_binomial. Overdispersed successes in a known number of trials, with the mean share and
the precision modelled.

    p(y) = binomial(trials, y) * beta(y + mu*phi, trials - y + (1 - mu)*phi) / beta(mu*phi, (1 -
    mu)*phi)
    y in {0, 1, ..., trials}
    mu in (0, 1)
    phi in (0, oo)
    trials in {1, 2, ...}, known: a keyword of every function

Link: mu: logit, phi: log. The linear predictor is eta = X @ coef + offset.

    eta1 = log(mu/(1 - mu))
    eta2 = log(phi)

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
    LightGBMObjective,
    NoFiniteEstimate,
    NotConverged,
    XGBoostObjective,
    entries,
    floats,
    numerical_information,
    numerical_variance,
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
        "name": "beta_binomial",
        "support": "{0, 1, ..., trials}",
        "parameters": {"mu": "(0, 1)", "phi": "(0, oo)"},
        "density": (
            "binomial(trials, y) * beta(y + mu*phi, trials - y + (1 - mu)*phi) / beta(mu*phi,"
            " (1 - mu)*phi)"
        ),
        "description": (
            "Overdispersed successes in a known number of trials, with the mean share and the"
            " precision modelled."
        ),
        "known": {"trials": "{1, 2, ...}"},
        "links": {"mu": "logit", "phi": "log"},
    },
    "link": "",
}
ACCURATE_ETA = ((-700.0, 700.0), (-700.0, 700.0))
ACCURATE_FAR_IN_Y = True
SOLVER_ETA = ((-15.0, 15.0), (-300.0, 700.0))  # where float64 alone was accurate enough for a fit


@np.errstate(all="ignore")
def mean(eta, *, trials):
    """The response function, E[y]."""
    eta, trials = floats(eta, trials)
    eta1, _ = entries(eta, 2)
    return trials * expit(eta1)


@np.errstate(all="ignore")
def variance(eta, *, trials):
    """Var[y]."""
    return numerical_variance(FAMILY, floats(eta), trials=trials)


@np.errstate(all="ignore")
def log_likelihood(y, eta, *, trials):
    """The log-density of each row, constants included."""
    return recomputed(FAMILY, float64_log_likelihood, precise_log_likelihood, 0, y, eta, trials=trials)


@np.errstate(all="ignore")
def float64_log_likelihood(y, eta, *, trials):
    """`log_likelihood` in float64 alone."""
    y, eta, trials = floats(y, eta, trials)
    eta1, eta2 = entries(eta, 2)
    phi = np.exp(eta2)
    ratio = phi / trials
    trials_minus_y = trials - y
    exp_eta1 = np.exp(eta1)
    product = phi * expit(-eta1)
    product_2 = expit(eta1) * phi
    log_trials = np.log(trials)
    log1p_ratio = np.log1p(ratio)
    exp_term = np.exp(eta1 + eta2)
    log1p_term = np.log1p(exp_term / y + exp_eta1)
    softplus_eta1 = softplus(eta1)
    trials_plus_phi = trials + phi
    one_plus_exp_eta1 = exp_eta1 + 1
    log_y = np.log(np.abs(y))
    y_plus_product_2 = y + product_2
    log_likelihood_term = y * log_y + trials + log_trials / 2 - y - log_y / 2 - trials * log_trials
    log_likelihood_below = (
        (-y - 0.5) * softplus_eta1 + (log_y - 1) * exp_term / one_plus_exp_eta1
        + special.gammaln((trials + 1 - y) + product) + (y - 0.5) * log1p_term
        + log1p_term * exp_term / one_plus_exp_eta1 + log_likelihood_term
        + stirling_tail(-1, y_plus_product_2) * one_plus_exp_eta1 / (y + y * exp_eta1 + exp_term) + eta1 + eta2
        + special.gammaln(phi + 1) + phi * (1 - log_trials) + (0.5 - trials) * log1p_ratio
        - np.log(np.abs(trials_minus_y + trials_minus_y * exp_eta1 + phi)) - phi * log1p_ratio
        - special.gammaln(product_2 + 1) - special.gammaln(product + 1)
        - stirling_tail(-1, trials_plus_phi) / trials_plus_phi - softplus_eta1 * exp_term / one_plus_exp_eta1
    )
    log_likelihood_below_2 = (
        special.gammaln(y_plus_product_2) + special.gammaln(trials + product - y) + special.gammaln(phi)
        - special.gammaln(trials_plus_phi) - special.gammaln(product_2) - special.gammaln(product)
    )
    y_minus_trials = y - trials
    softplus_minus_eta1 = softplus(-eta1)
    log_likelihood_above = (
        y_minus_trials * softplus_eta1 + rising_rest(0, eta2 - softplus_minus_eta1, y)
        + rising_rest(0, eta2 - softplus_eta1, -y_minus_trials) - y * softplus_minus_eta1 - rising_rest(0, eta2, trials)
    )
    log_likelihood_above_2 = np.where(y_plus_product_2 < 0.0005, log_likelihood_below_2, log_likelihood_above)
    log_likelihood_below_3 = np.where(ratio < 1e-305, log_likelihood_below, log_likelihood_above_2)
    log_likelihood_term_2 = np.where(eta1 < 5, log_likelihood_below_3, log_likelihood_above)
    log_base = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials + 1 - y)
    return log_likelihood_term_2 + log_base


@np.errstate(all="ignore")
def gradient(y, eta, *, trials):
    """The derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_gradient, precise_log_likelihood, 1, y, eta, trials=trials)


@np.errstate(all="ignore")
def float64_gradient(y, eta, *, trials):
    """`gradient` in float64 alone."""
    y, eta, trials = floats(y, eta, trials)
    eta1, eta2 = entries(eta, 2)
    rest_slope_term = rising_rest(1, eta2 - softplus(-eta1), y)
    rest_slope_term_2 = rising_rest(1, eta2 - softplus(eta1), trials - y)
    return row_vectors(
        (y + rest_slope_term) * expit(-eta1) + (y - rest_slope_term_2 - trials) * expit(eta1),
        rest_slope_term + rest_slope_term_2 - rising_rest(1, eta2, trials),
    )


@np.errstate(all="ignore")
def hessian(y, eta, *, trials):
    """The second derivative of the log-likelihood in eta."""
    return recomputed(FAMILY, float64_hessian, precise_log_likelihood, 2, y, eta, trials=trials)


@np.errstate(all="ignore")
def float64_hessian(y, eta, *, trials):
    """`hessian` in float64 alone."""
    y, eta, trials = floats(y, eta, trials)
    eta1, eta2 = entries(eta, 2)
    one_minus_mu = expit(-eta1)
    log_shape = eta2 - softplus(-eta1)
    rest_bend_log_shape = rising_rest(2, log_shape, y)
    mu = expit(eta1)
    log_shape_2 = eta2 - softplus(eta1)
    y_minus_trials = y - trials
    rest_bend_log_shape_2 = rising_rest(2, log_shape_2, -y_minus_trials)
    hessian_factor = -rising_rest(1, log_shape, y) - rising_rest(1, log_shape_2, -y_minus_trials) - trials
    return symmetric_matrices(
        rest_bend_log_shape_2 * mu**2 + rest_bend_log_shape * one_minus_mu**2 + hessian_factor * mu * one_minus_mu,
        rest_bend_log_shape * one_minus_mu - rest_bend_log_shape_2 * mu,
        rest_bend_log_shape + rest_bend_log_shape_2 - rising_rest(2, eta2, trials),
    )


@np.errstate(all="ignore")
def information(eta, *, trials):
    """The expected information, -E[hessian]."""
    return numerical_information(FAMILY, floats(eta), trials=trials)


@np.errstate(all="ignore")
def deviance(y, eta, *, trials):
    """Minus twice the log-likelihood: with several parameters, one row has no best fit."""
    return -2 * log_likelihood(y, eta, trials=trials)


def precise_log_likelihood(y, eta, *, trials):
    """The textbook formula for one row, on numbers of any precision."""
    eta1, eta2 = eta
    mu = 1 / (np.exp(-eta1) + 1)
    phi = np.exp(eta2)
    return (
        precise_polygamma(-1, y + mu * phi) + precise_polygamma(-1, trials + phi * (1 - mu) - y)
        + precise_polygamma(-1, phi) + precise_polygamma(-1, trials + 1) - precise_polygamma(-1, y + 1)
        - precise_polygamma(-1, trials + 1 - y) - precise_polygamma(-1, mu * phi) - precise_polygamma(-1, phi + trials)
        - precise_polygamma(-1, phi * (1 - mu))
    )


def terms(y, eta, *, trials):
    """What the solver needs, in turn: the gradient, the log-likelihood less its terms free of eta, and the Hessian."""
    eta1, eta2 = entries(eta, 2)
    softplus_minus_eta1 = softplus(-eta1)
    log_shape = eta2 - softplus_minus_eta1
    rest_slope_log_shape = rising_rest(1, log_shape, y)
    one_minus_mu = expit(-eta1)
    softplus_eta1 = softplus(eta1)
    log_shape_2 = eta2 - softplus_eta1
    y_minus_trials = y - trials
    rest_slope_log_shape_2 = rising_rest(1, log_shape_2, -y_minus_trials)
    mu = expit(eta1)
    yield row_vectors(
        (y + rest_slope_log_shape) * one_minus_mu + (y - rest_slope_log_shape_2 - trials) * mu,
        rest_slope_log_shape + rest_slope_log_shape_2 - rising_rest(1, eta2, trials),
    )
    phi = np.exp(eta2)
    ratio = phi / trials
    trials_minus_y = -y_minus_trials
    exp_eta1 = np.exp(eta1)
    product = phi * one_minus_mu
    product_2 = mu * phi
    log_trials = np.log(trials)
    log1p_ratio = np.log1p(ratio)
    exp_term = np.exp(eta1 + eta2)
    log1p_term = np.log1p(exp_term / y + exp_eta1)
    trials_plus_phi = trials + phi
    one_plus_exp_eta1 = exp_eta1 + 1
    log_y = np.log(np.abs(y))
    y_plus_product_2 = y + product_2
    objective_term = y * log_y + trials + log_trials / 2 - y - log_y / 2 - trials * log_trials
    objective_below = (
        (-y - 0.5) * softplus_eta1 + (log_y - 1) * exp_term / one_plus_exp_eta1
        + special.gammaln((trials + 1 - y) + product) + (y - 0.5) * log1p_term
        + log1p_term * exp_term / one_plus_exp_eta1 + objective_term
        + stirling_tail(-1, y_plus_product_2) * one_plus_exp_eta1 / (y + y * exp_eta1 + exp_term) + eta1 + eta2
        + special.gammaln(phi + 1) + phi * (1 - log_trials) + (0.5 - trials) * log1p_ratio
        - np.log(np.abs(trials_minus_y + trials_minus_y * exp_eta1 + phi)) - phi * log1p_ratio
        - special.gammaln(product_2 + 1) - special.gammaln(product + 1)
        - stirling_tail(-1, trials_plus_phi) / trials_plus_phi - softplus_eta1 * exp_term / one_plus_exp_eta1
    )
    objective_below_2 = (
        special.gammaln(y_plus_product_2) + special.gammaln(trials + product - y) + special.gammaln(phi)
        - special.gammaln(trials_plus_phi) - special.gammaln(product_2) - special.gammaln(product)
    )
    objective_above = (
        y_minus_trials * softplus_eta1 + rising_rest(0, log_shape, y) + rising_rest(0, log_shape_2, -y_minus_trials)
        - y * softplus_minus_eta1 - rising_rest(0, eta2, trials)
    )
    objective_above_2 = np.where(y_plus_product_2 < 0.0005, objective_below_2, objective_above)
    objective_below_3 = np.where(ratio < 1e-305, objective_below, objective_above_2)
    yield np.where(eta1 < 5, objective_below_3, objective_above)
    rest_bend_log_shape = rising_rest(2, log_shape, y)
    rest_bend_log_shape_2 = rising_rest(2, log_shape_2, -y_minus_trials)
    hessian_factor = -rest_slope_log_shape - rest_slope_log_shape_2 - trials
    yield symmetric_matrices(
        rest_bend_log_shape_2 * mu**2 + rest_bend_log_shape * one_minus_mu**2 + hessian_factor * mu * one_minus_mu,
        rest_bend_log_shape * one_minus_mu - rest_bend_log_shape_2 * mu,
        rest_bend_log_shape + rest_bend_log_shape_2 - rising_rest(2, eta2, trials),
    )


def support(trials):
    """The values that y can take."""
    return Domain("integers", 0, trials, closed=(True, True))


def expit(x):
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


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


FAMILY = Family(
    name="beta_binomial",
    link="mu: logit, phi: log",
    predictors=("mu", "phi"),
    support=support,
    terms=terms,
    log_likelihood=float64_log_likelihood,
    deviance=lambda y, eta, **known: -2 * float64_log_likelihood(y, eta, **known),
    mean=mean,
    variance=variance,
    information=information,
    known={
        "trials": Domain("integers", 1, np.inf, closed=(True, False)),
    },
    eta_bounds=((-np.inf, np.inf), (-np.inf, np.inf)),
    accurate_eta=SOLVER_ETA,
    typical_eta=(0.0, 0.0),
    trials="trials",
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
# Written by glmsym, checksum b5104709e08b9298
