"""One suite over every shipped module."""

from importlib import import_module

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from glmsym.project import models

exp = np.exp

# For each family that SciPy has: its known parameters, and SciPy's distribution at eta under the default link.
SCIPY = {
    "gaussian": ({"dispersion": 2.0}, lambda e: stats.norm(e, 2**0.5)),
    "bernoulli": ({}, lambda e: stats.bernoulli(expit(e))),
    "bernoulli_probit": ({}, lambda e: stats.bernoulli(stats.norm.cdf(e))),
    "bernoulli_cloglog": ({}, lambda e: stats.bernoulli(stats.gumbel_l.cdf(e))),
    "bernoulli_loglog": ({}, lambda e: stats.bernoulli(stats.gumbel_r.cdf(e))),
    "bernoulli_cauchit": ({}, lambda e: stats.bernoulli(stats.cauchy.cdf(e))),
    "binomial": ({"trials": 7}, lambda e: stats.binom(7, expit(e))),
    "poisson": ({}, lambda e: stats.poisson(exp(e))),
    "poisson_sqrt": ({}, lambda e: stats.poisson(e**2)),
    "geometric": ({}, lambda e: stats.geom(expit(-e), loc=-1)),
    "negative_binomial": ({"theta": 2.5}, lambda e: stats.nbinom(2.5, 2.5 / (2.5 + exp(e)))),
    "negative_binomial_2": ({}, lambda a, b: stats.nbinom(exp(b), expit(b - a))),
    "exponential": ({}, lambda e: stats.expon(scale=exp(e))),
    "gamma": ({"dispersion": 0.4}, lambda e: stats.gamma(2.5, scale=0.4 / e)),
    "inverse_gaussian": ({"dispersion": 0.4}, lambda e: stats.invgauss(0.4 / e**0.5, scale=2.5)),
    "lognormal": ({"sigma": 0.6}, lambda e: stats.lognorm(0.6, scale=exp(e))),
    "pareto": ({"minimum": 2.0}, lambda e: stats.pareto(exp(e), scale=2)),
    "lomax": ({"scale": 2.0}, lambda e: stats.lomax(exp(e), scale=2)),
    "weibull": ({"shape": 1.7}, lambda e: stats.weibull_min(1.7, scale=exp(e))),
    "rayleigh": ({}, lambda e: stats.rayleigh(scale=exp(e))),
    "maxwell": ({}, lambda e: stats.maxwell(scale=exp(e))),
    "half_normal": ({}, lambda e: stats.halfnorm(scale=exp(e))),
    "laplace": ({"location": 1.0}, lambda e: stats.laplace(1, exp(e))),
    "chi_squared": ({}, lambda e: stats.chi2(exp(e))),
    "levy": ({"location": 1.0}, lambda e: stats.levy(1, exp(e))),
    "gumbel": ({"scale": 2.0}, lambda e: stats.gumbel_r(e, 2)),
    "log_series": ({}, lambda e: stats.logser(expit(e))),
    "nakagami": ({"shape": 1.5}, lambda e: stats.nakagami(1.5, scale=exp(e / 2))),
    "log_logistic": ({"shape": 5.0}, lambda e: stats.fisk(5, scale=exp(e))),
    "gaussian_2": ({}, lambda a, b: stats.norm(a, exp(b / 2))),
    "gamma_2": ({}, lambda a, b: stats.gamma(exp(b), scale=exp(a - b))),
    "inverse_gamma": ({}, lambda a, b: stats.invgamma(exp(b), scale=exp(a))),
    "beta": ({}, lambda a, b: stats.beta(expit(a) * exp(b), expit(-a) * exp(b))),
    "student_t": ({"df": 5.0}, lambda a, b: stats.t(5, a, exp(b))),
    "beta_binomial": ({"trials": 7}, lambda a, b: stats.betabinom(7, expit(a) * exp(b), expit(-a) * exp(b))),
}
KNOWN = {"trials": 7, "power": 1.4, "minimum": 0.1, "location": 0.1}


def module(stem):
    return import_module(f"generated.{stem}")


def rows(family):
    """A few rows of y, eta and known parameters inside the family's domains."""
    known = {name: KNOWN.get(name, 2.5) for name in family.known}
    support = family.support(**known)
    y = {
        "interval": [0.3, 0.6, 0.9],
        "integers": [1, 2, 5],
        "points": [0, 1, 1],
        "classes": [0, 2, 1],
        "counts": [[7, 0, 0], [2, 4, 1], [1, 1, 5]],
        "simplex": [[0.2, 0.3, 0.5], [0.7, 0.2, 0.1], [0.1, 0.1, 0.8]],
        "vectors": [[0.2, -1], [1.5, 0.3], [-0.4, 2]],
    }[support.kind]
    width = {"reference": 2, "all": 3, None: len(family.predictors)}[family.per_class]
    eta = np.resize(family.typical_eta, width) + np.random.default_rng(0).uniform(-0.4, 0.4, (3, width))
    return np.array(y, float), eta if width > 1 else eta[:, 0], known


@pytest.mark.parametrize("stem", models())
def test_derivatives_are_those_of_the_log_likelihood(stem):
    solver = module(stem)
    y, eta, known = rows(solver.FAMILY)
    steps = 1e-5 * (np.eye(eta.shape[1]) if eta.ndim == 2 else np.ones(1))

    def slopes(f):
        return np.squeeze(np.stack([f(y, eta + h, **known) - f(y, eta - h, **known) for h in steps], axis=-1)) / 2e-5

    np.testing.assert_allclose(solver.gradient(y, eta, **known), slopes(solver.log_likelihood), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(solver.hessian(y, eta, **known), slopes(solver.gradient), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("stem", models())
def test_rows_are_independent_and_known_values_may_vary_by_row(stem):
    solver = module(stem)
    y, eta, known = rows(solver.FAMILY)
    by_row = {name: [value] * 3 for name, value in known.items()}
    for name in ("mean", "variance", "information", "log_likelihood", "gradient", "hessian", "deviance"):
        arguments = [eta] if name in ("mean", "variance", "information") else [y, eta]
        together = getattr(solver, name)(*(a.tolist() for a in arguments), **by_row)
        alone = [getattr(solver, name)(*(a[[row]] for a in arguments), **known)[0] for row in range(3)]
        np.testing.assert_allclose(together, alone, rtol=1e-8, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("stem", SCIPY)
def test_agrees_with_scipy(stem):
    solver, (known, distribution) = module(stem), SCIPY[stem]
    eta = np.array([[0.4, 1.3], [1.2, 1.5], [2.0, 2.1]])[:, : len(solver.FAMILY.predictors)]
    reference = distribution(*eta.T)
    y, eta = reference.ppf([0.1, 0.6, 0.98]), np.squeeze(eta)
    log_density = reference.logpmf if hasattr(reference.dist, "pmf") else reference.logpdf
    np.testing.assert_allclose(solver.log_likelihood(y, eta, **known), log_density(y), rtol=1e-11)
    for ours, theirs in ((solver.mean, reference.mean()), (solver.variance, reference.var())):
        exists = np.isfinite(theirs)
        np.testing.assert_allclose(ours(eta, **known)[exists], theirs[exists], rtol=1e-7)
        assert not np.isfinite(ours(eta, **known)[~exists]).any()


def test_vector_families_agree_with_scipy():
    eta = np.array([[0.3, -1.0, 0.8]])
    p, counts, shares = softmax([0.3, -1.0, 0.8, 0]), [2, 0, 3, 1], [0.2, 0.3, 0.5]
    assert module("categorical").log_likelihood([2], eta) == pytest.approx(np.log(p[2]))
    assert module("multinomial").log_likelihood([counts], eta)[0] == pytest.approx(
        stats.multinomial(6, p).logpmf(counts)
    )
    np.testing.assert_allclose(module("multinomial").variance(eta, trials=6)[0], stats.multinomial(6, p).cov())
    dirichlet = stats.dirichlet(exp(eta[0]))
    assert module("dirichlet").log_likelihood([shares], eta) == pytest.approx(dirichlet.logpdf(shares))
    np.testing.assert_allclose(module("dirichlet").variance(eta)[0], dirichlet.cov())
    normal, at = module("multivariate_normal"), [[1, -2, np.log(2), np.log(3), 0.5]]
    np.testing.assert_allclose(normal.variance(at)[0], [[2, 1], [1, 3.5]])
    assert normal.log_likelihood([[0, 1]], at) == pytest.approx(
        stats.multivariate_normal([1, -2], [[2, 1], [1, 3.5]]).logpdf([0, 1])
    )
    assert module("von_mises").log_likelihood([1.0], [[0.3, 0.7]]) == pytest.approx(
        stats.vonmises(exp(0.7), 0.3).logpdf(1)
    )


@pytest.mark.parametrize(("power", "dispersion"), [(1.05, 0.3), (1.5, 2.0), (1.9, 0.01)])
def test_the_tweedie_is_a_poisson_sum_of_gammas(power, dispersion):
    mu, y, claims = 30.0, np.array([4.0, 30.0, 55.0]), np.arange(1, 5000)[:, None]
    rate, shape = mu ** (2 - power) / (dispersion * (2 - power)), (2 - power) / (power - 1)
    terms = stats.poisson(rate).logpmf(claims) + stats.gamma(claims * shape, scale=mu / (rate * shape)).logpdf(y)
    got = module("tweedie").log_likelihood([0, *y], np.log([mu] * 4), power=power, dispersion=dispersion)
    np.testing.assert_allclose(got, [-rate, *np.logaddexp.reduce(terms)], rtol=1e-9)


@pytest.mark.parametrize(
    "stem",
    [
        "gaussian",
        "bernoulli",
        "bernoulli_probit",
        "binomial",
        "poisson",
        "gamma_log",
        "negative_binomial",
        "categorical",
    ],
)
def test_common_models_are_short_and_branch_free(stem):
    import inspect

    for name in ("mean", "gradient", "hessian", "terms"):
        source = inspect.getsource(getattr(module(stem), name))
        assert "where" not in source
        assert len(source.splitlines()) <= 12
