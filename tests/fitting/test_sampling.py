import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.formula.api import ols

import glmsym
from glmsym.fitting.interpolation import interpolated
from glmsym.fitting.sampling import exact_quantiles, quantiles, walk
from glmsym.runtime.family import Domain

LINE, POSITIVE, COUNTS = Domain("interval"), Domain("interval", 0), Domain("integers", 0)
PROBABILITIES = np.linspace(0.0005, 0.9995, 400)[:, None]


@pytest.mark.parametrize(
    ("law", "support"),
    [
        (stats.norm([0, 1e4], [1, 0.01]), LINE),
        (stats.cauchy([0, 5]), LINE),
        (stats.laplace([0, 5]), LINE),
        (stats.gamma([0.1, 300]), POSITIVE),
        (stats.beta([0.5, 4], [0.5, 2]), Domain("interval", 0, 1)),
    ],
)
def test_continuous_quantiles(law, support):
    found = quantiles(law.logpdf, support, np.tile(PROBABILITIES, 2))
    np.testing.assert_allclose(law.cdf(found), np.tile(PROBABILITIES, 2), atol=1e-4)
    np.testing.assert_allclose(law.cdf(exact_quantiles(law.logpdf, support, np.full((1, 2), 0.975))), 0.975, atol=1e-8)


@pytest.mark.parametrize("law", [stats.poisson(3), stats.poisson(4000), stats.nbinom(0.5, 0.01), stats.nbinom(3, 0.02)])
def test_whole_quantiles(law):
    found = quantiles(lambda y: law.dist._logpmf(y, *law.args), COUNTS, PROBABILITIES)
    assert np.all(found % 1 == 0)
    assert np.all((law.cdf(found - 1) < PROBABILITIES + 1e-4) & (law.cdf(found) > PROBABILITIES - 1e-4))


def test_an_atom_keeps_its_mass():
    def hurdle(y):
        return np.where(y == 0, np.log(0.3), np.log(0.7) - y)

    found = quantiles(hurdle, Domain("interval", 0, atoms=(0,)), PROBABILITIES)
    np.testing.assert_allclose(1 - 0.7 * np.exp(-found), np.maximum(PROBABILITIES, 0.3), atol=1e-4)


def test_walks_reach_their_laws():
    rng, n = np.random.default_rng(0), 1500
    alpha, shares = np.array([0.3, 2, 9]), np.array([0.1, 0.3, 0.6])
    spread = np.tile(np.sqrt(stats.dirichlet(alpha).var()), (n, 1))
    drawn = walk(lambda y: np.log(y) @ (alpha - 1), Domain("simplex"), np.full((n, 3), 1 / 3), spread, rng)
    for column, a in zip(drawn.T, alpha, strict=True):
        assert stats.kstest(column, stats.beta(a, alpha.sum() - a).cdf).pvalue > 0.001

    def multinomial(y):
        return y @ np.log(shares) - special.gammaln(y + 1).sum(axis=1)

    variance = 30 * shares * (1 - shares)
    drawn = walk(multinomial, Domain("counts"), np.full((n, 3), 10), np.tile(np.sqrt(variance), (n, 1)), rng)
    np.testing.assert_allclose(drawn.mean(axis=0), 30 * shares, atol=0.25)
    np.testing.assert_allclose(drawn.var(axis=0), variance, rtol=0.15)


def test_draws_follow_each_rows_weight(policies):
    result = glmsym.fit("cost ~ region", policies, "gamma", link="log", weights="w")
    draws, shape = result.simulate(100, seed=1), policies["w"] / result.dispersion
    assert stats.kstest(stats.gamma(shape, scale=result.fitted / shape).cdf(draws.T).ravel(), "uniform").pvalue > 0.001
    assert draws.equals(result.simulate(100, seed=1))


def test_drawn_counts_keep_their_totals(policies):
    result = glmsym.fit("cbind(wins, tries - wins, w) ~ 1", policies, "multinomial")
    draws = result.simulate(2, seed=3)
    assert list(draws["sim_2"].columns) == ["wins", "2", "w"]
    assert (draws["sim_2"].sum(axis=1) == policies["tries"] + policies["w"]).all()
    assert not draws["sim_1"].equals(draws["sim_2"])


@pytest.mark.parametrize(("response", "family"), [("lapsed", "bernoulli"), ("region", "categorical")])
def test_labels_are_drawn_as_labels(response, family, policies):
    draws = glmsym.fit(f"{response} ~ w", policies, family).simulate(300, seed=2).to_numpy()
    for label, share in policies[response].value_counts(normalize=True).items():
        assert np.mean(draws == label) == pytest.approx(share, abs=0.015)


def many_rows(count):
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"x": rng.normal(size=count), "z": rng.normal(size=count), "w": rng.uniform(1, 2, count)})
    return data.assign(cost=rng.gamma(0.7, np.exp(data["x"] / 2)), claims=rng.poisson(np.exp(data["x"] / 3)))


def test_prediction_intervals_of_many_rows_are_those_of_least_squares():
    data = many_rows(20_000)
    result, reference = glmsym.fit("cost ~ x + z", data[:200]), ols("cost ~ x + z", data[:200]).fit()
    found = result.predict(data, interval="prediction")[["lower", "upper"]]
    np.testing.assert_allclose(found, reference.get_prediction(data).conf_int(obs=True), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("cost ~ x + z", {"family": "gamma", "link": "log", "weights": "w"}), ("claims ~ x + z", {"family": "poisson"})],
)
def test_a_rows_interval_is_the_same_among_many_as_among_few(formula, options):
    data = many_rows(8000)
    result = glmsym.fit(formula, data, **options)
    many, few = (result.predict(rows, interval="prediction") for rows in (data, data[::80]))
    np.testing.assert_allclose(many[::80], few, rtol=1e-6)


@pytest.mark.parametrize("function", [np.sin, np.abs, np.floor, np.sqrt])
def test_interpolation_is_not_fooled_by_kinks_jumps_or_nan(function):
    points = np.random.default_rng(0).normal(size=(20_000, 2))

    @np.errstate(invalid="ignore")
    def of_rows(rows):
        return function(rows @ [[1.0], [0.1]])

    found = interpolated(of_rows, points, lambda values: np.full(values.shape, 1e-9))
    np.testing.assert_allclose(found, of_rows(points), atol=1e-7)
