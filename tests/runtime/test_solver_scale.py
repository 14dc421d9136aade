"""Large data take shortcuts, which must not show in the answer."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from glmsym.build.cache import load_solver
from glmsym.runtime.blocks import add_sums
from glmsym.runtime.inputs import read_rows
from glmsym.runtime.linear import gram_matrix
from glmsym.runtime.solve import solve_rows


def logistic_data(twist="", n=100_000, p=8):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n, p)).cumsum(axis=1) / p
    X[:, 0] = 1
    y = (X.sum(axis=1) - 9 * (twist == "rare events") > rng.logistic(size=n)).astype(float)
    if twist in ("rare level", "rare reference level"):
        X[:, 1], y[5::10_000] = twist != "rare level", np.arange(n // 10_000) < 3
        X[5::10_000, 1] = twist == "rare level"
    if twist == "periodic":
        X[:, 1] = np.arange(n) % 32 == 0
    order = np.argsort(y) if twist == "sorted" else slice(None)
    return X[order], y[order]


@pytest.mark.parametrize("twist", ["", "sorted", "periodic", "rare level", "rare reference level", "rare events"])
@pytest.mark.parametrize("ridge", [0.0, 3.0])
def test_the_estimate_and_its_errors_are_those_of_all_rows(twist, ridge):
    X, y = logistic_data(twist)
    fit = load_solver("bernoulli").fit(X, y, ridge=ridge)
    mean = 1 / (1 + np.exp(-X @ fit.coef))
    covariance = np.linalg.inv(X.T * (mean * (1 - mean)) @ X + ridge * np.eye(8))
    assert np.abs(covariance @ (X.T @ (y - mean) - ridge * fit.coef) / fit.se).max() < 2e-6
    assert fit.se == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-9)


def test_every_run_gives_the_same_bits_on_any_number_of_threads(monkeypatch):
    solver, (X, y) = load_solver("bernoulli"), logistic_data()
    first = solver.fit(X, y)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(solver.fit(X, y).covariance, first.covariance)
    assert np.array_equal(solver.fit(X, y, inference=False).coef, first.coef)


@pytest.mark.parametrize(("dtype", "share"), [(np.float64, 0.1), (np.float32, 0.14)])
def test_the_design_is_not_copied(dtype, share, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    solver, (X, y) = load_solver("bernoulli"), logistic_data(n=1_200_000, p=20)
    X = X.astype(dtype)
    tracemalloc.start()
    solver.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < share * X.nbytes


class Partitions:
    in_memory = False

    def __init__(self, family, X, y, ends):
        self.parts = [read_rows(family, X[a:b], y[a:b], None, None, {}, a) for a, b in pairwise(ends)]
        self.widths, self.passes = (X.shape[1],), 0

    def total(self, function, *, gram=False):
        self.passes += 1
        return add_sums(part.total(function, gram=gram) for part in self.parts)


def test_partitions_give_the_same_fit_in_few_passes():
    solver, (X, y) = load_solver("bernoulli"), logistic_data("sorted")
    rows = Partitions(solver.FAMILY, X, y, [0, 1, 1, 30_000, 100_000])
    fit, whole = solve_rows(solver.FAMILY, rows), solver.fit(X, y)
    assert rows.passes <= 8
    assert np.abs((fit.coef - whole.coef) / whole.se).max() < 2e-6
    assert fit.log_likelihood == pytest.approx(whole.log_likelihood, rel=1e-12)


@pytest.mark.parametrize("family", ["gamma", "gaussian"])
def test_rows_that_the_sample_cannot_foresee(family):
    """A few rows have columns so large that the sample's estimate is absurd for them."""
    rng, solver = np.random.default_rng(2), load_solver(family, "log")
    X = np.column_stack([np.ones(40_000), rng.standard_normal((40_000, 4))])
    y = rng.gamma(4, np.exp(X[:, 1:].sum(axis=1) / 3))
    X[[7, 20_011, 33_333], [1, 2, 3]] = [200, -150, 90]
    fit = solver.fit(X, y)
    assert np.abs(fit.covariance @ X.T @ solver.gradient(y, X @ fit.coef) / fit.dispersion / fit.se).max() < 1e-5


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4, 1e-8])
def test_tolerance_is_in_standard_errors(tolerance):
    solver, (X, y) = load_solver("bernoulli"), logistic_data(p=60)
    fit = solver.fit(X, y, tolerance=tolerance)
    assert np.abs(fit.covariance @ X.T @ (y - fit.predict(X)) / fit.se).max() < tolerance


@pytest.mark.parametrize("columns", [7, 90, 300])
@pytest.mark.parametrize("lowest", [-1, 0])
def test_gram_matrices_of_any_width(columns, lowest):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((6001, columns)), rng.uniform(lowest, 1, 6001)
    assert np.allclose(gram_matrix(X, weights), X.T * weights @ X)


@pytest.mark.parametrize(("classes", "columns"), [(30, 3), (7, 14)])
def test_many_classes_need_little_memory_and_give_the_textbook_covariance(classes, columns):
    rng, solver = np.random.default_rng(2), load_solver("categorical")
    X = np.column_stack([np.ones(6000), rng.standard_normal((6000, columns - 1))])
    y = np.argmax(0.3 * X @ rng.standard_normal((columns, classes)) + rng.gumbel(size=(6000, classes)), axis=1)
    tracemalloc.start()
    fit = solver.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    p = fit.predict(X)[:, :-1]
    assert np.abs(X.T @ (np.eye(classes)[y, :-1] - p)).max() < 1e-4
    spread = (X[:, :, None] * p[:, None, :]).reshape(6000, -1)
    information = np.einsum("ni,nj,na,ab->iajb", X, X, p, np.eye(classes - 1), optimize=True)
    information = information.reshape(fit.covariance.shape) - spread.T @ spread
    np.testing.assert_allclose(fit.covariance @ information, np.eye(len(information)), atol=1e-8)
