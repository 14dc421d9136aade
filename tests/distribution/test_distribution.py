import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from glmsym.runtime.distribution import discretise, expectation, in_blocks
from glmsym.runtime.family import Domain

LINE, POSITIVE, UNIT = Domain("interval"), Domain("interval", 0), Domain("interval", 0, 1)
COUNTS, FROM_ONE = Domain("integers", 0), Domain("integers", 1)


def log_density(law):
    # SciPy rounds y down in these two, which hides their continuous extensions.
    if law.dist.name in ("binom", "betabinom"):
        n, a, *b = law.args

        def extended(y):
            choose = -np.log1p(n) - special.betaln(y + 1, n - y + 1)
            if b:
                return choose + special.betaln(y + a, n - y + b[0]) - special.betaln(a, b[0])
            return choose + y * np.log(a) + (n - y) * np.log1p(-a)

        return extended
    return getattr(law, "logpdf", None) or (lambda y: law.dist._logpmf(y, *law.args))


def total(density, support, rows=1):
    return np.exp(discretise(density, support, rows)[1]).sum(axis=0)


@pytest.mark.parametrize(
    ("law", "support", "tolerance"),
    [
        (stats.norm(), LINE, 1e-10),
        (stats.norm(1e4, 0.01), LINE, 1e-9),
        (stats.norm(0, 1e-30), LINE, 1e-10),
        (stats.norm(-3, 1e30), LINE, 1e-10),
        (stats.gumbel_r(500, 0.1), LINE, 1e-10),
        (stats.laplace(0.3, 2), LINE, 1e-10),
        (stats.t(2.5, 7), LINE, 1e-10),
        (stats.expon(), POSITIVE, 1e-10),
        (stats.gamma(2, scale=1e-30), POSITIVE, 1e-10),
        (stats.gamma(0.02), POSITIVE, 1e-10),
        (stats.gamma(1e5), POSITIVE, 1e-9),
        (stats.lognorm(3), POSITIVE, 1e-10),
        (stats.invgauss(5), POSITIVE, 1e-10),
        (stats.weibull_max(1.5), Domain("interval", upper=0), 1e-10),
        (stats.pareto(2.2), Domain("interval", 1), 1e-10),
        (stats.uniform(), UNIT, 1e-10),
        (stats.beta(0.1, 0.1), UNIT, 1e-10),
        (stats.beta(3000, 0.5), UNIT, 1e-10),
        (stats.poisson(1e-8), COUNTS, 1e-10),
        (stats.poisson(3), COUNTS, 1e-10),
        (stats.poisson(500), COUNTS, 1e-10),
        (stats.poisson(1e9), COUNTS, 1e-5),  # its log-density carries this much rounding error
        (stats.nbinom(0.3, 1e-4), COUNTS, 1e-10),
        (stats.geom(1e-7), FROM_ONE, 1e-10),
        (stats.logser(0.999), FROM_ONE, 1e-10),
        (stats.zipf(3.5), FROM_ONE, 1e-10),
        (stats.yulesimon(4), FROM_ONE, 1e-10),
        (stats.dlaplace(0.01), Domain("integers"), 1e-10),
        (stats.binom(12, 0.3), Domain("integers", 0, 12), 1e-10),
        (stats.binom(10**5, 0.9999), Domain("integers", 0, 10**5), 1e-9),
        (stats.betabinom(5000, 0.4, 0.6), Domain("integers", 0, 5000), 1e-10),
    ],
    ids=lambda value: f"{value.dist.name}{value.args}" if hasattr(value, "dist") else "",
)
def test_total_mean_and_variance(law, support, tolerance):
    density, mean = log_density(law), law.mean()
    assert total(density, support) == pytest.approx(1, abs=tolerance)
    moments = expectation(lambda y: np.stack([y, (y - mean) ** 2], axis=-1), density, support, 1)
    assert moments[0, 0] == pytest.approx(mean, rel=tolerance, abs=tolerance * law.std())
    assert moments[0, 1] == pytest.approx(law.var(), rel=10 * tolerance, abs=0)


@pytest.mark.parametrize(
    ("law", "support", "f"),
    [
        (stats.cauchy(), LINE, lambda y: y),
        (stats.cauchy(1e4), LINE, lambda y: y),
        (stats.t(2), LINE, np.square),
        (stats.pareto(1.5), Domain("interval", 1), np.square),
        (stats.pareto(2), Domain("interval", 1), np.square),
        (stats.expon(), POSITIVE, np.reciprocal),
        (stats.expon(), POSITIVE, np.exp),
        (stats.uniform(), UNIT, lambda y: 1 / (1 - y)),
        (stats.zipf(2), FROM_ONE, lambda y: y),
        (stats.yulesimon(1.5), FROM_ONE, np.square),
    ],
)
def test_a_divergent_expectation_is_not_a_number(law, support, f):
    assert total(log_density(law), support) == pytest.approx(1, abs=1e-9)
    assert not np.isfinite(expectation(f, log_density(law), support, 1))


def test_totals_are_not_normalised():
    powers = np.array([1.1, 2, 40, 1, 0.5])
    sums = total(lambda y: -powers * np.log(y), FROM_ONE, 5)
    assert sums[:3] == pytest.approx(special.zeta(powers[:3]), rel=1e-10)
    assert np.isnan(sums[3:]).all()


def test_two_modes():
    assert total(lambda y: np.logaddexp(stats.norm.logpdf(y), stats.norm.logpdf(y, 12)), LINE) == pytest.approx(
        2, 1e-10
    )
    inflated = total(lambda y: np.where(y == 0, 0, log_density(stats.poisson(500))(y)), COUNTS)
    assert inflated == pytest.approx(2, 1e-10)


def test_atoms_and_points():
    def hurdle(y):
        return np.where(y == 0, np.log(0.3), np.log(0.7) - y)

    assert expectation(lambda y: y, hurdle, Domain("interval", 0, atoms=(0,)), 1) == pytest.approx(0.7, 1e-10)
    signs = Domain("points", atoms=(-1, 1))
    assert expectation(lambda y: y, lambda y: y * [0.5, 2], signs, 2) == pytest.approx(np.tanh([0.5, 2]))


def test_ends_for_each_row():
    trials = np.array([0, 1, 7, 300, 10**6])
    mean = expectation(lambda y: y, log_density(stats.binom(trials, 0.25)), Domain("integers", 0, trials), 5)
    assert mean == pytest.approx(trials / 4, rel=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.floats(-3, 8), st.floats(-40, 40)), min_size=1, max_size=4))
def test_rows_of_very_different_scales(logs):
    shape, scale = np.exp(logs).T
    mean = expectation(lambda y: y, stats.gamma(shape, scale=scale).logpdf, POSITIVE, len(logs))
    assert mean == pytest.approx(shape * scale, rel=1e-9, abs=0)


@pytest.mark.parametrize("rows", [0, 3, 2500])
def test_in_blocks_slices_what_is_given_for_each_row(rows):
    def mean(eta, shift, scale):
        return expectation(lambda y: y, lambda y: -(((y - eta - shift) / scale) ** 2), LINE, len(eta))

    eta = np.arange(rows, dtype=float)
    assert in_blocks(mean, eta, shift=2 * eta + 1, scale=2.0) == pytest.approx(3 * eta + 1)
