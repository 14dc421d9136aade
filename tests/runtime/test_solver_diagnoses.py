"""A point that is not an ordinary estimate is never returned as one, and an ordinary one is never refused."""

import numpy as np
import pytest

from glmsym.build.cache import load_solver

LINKS = ["logit", "probit", "cloglog"]


def with_intercept(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def refusal(solver, kind, *arguments, **options):
    with pytest.raises(getattr(solver, kind)) as caught:
        solver.fit(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("method", ["newton", "gradient_ascent"])
@pytest.mark.parametrize("link", LINKS)
def test_complete_separation(link, method):
    X, y = with_intercept(np.arange(8)), np.arange(8) > 3
    error = refusal(load_solver("bernoulli", link), "NoFiniteEstimate", X, y, method=method)
    assert error.columns == [0, 1]
    assert "ridge" in str(error)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("n", [50, 60_000])
def test_quasi_separation_names_only_its_column(link, outcome, n):
    rng, solver = np.random.default_rng(0), load_solver("bernoulli", link)
    X, y = with_intercept(rng.standard_normal(n), np.arange(n) < 3), rng.integers(0, 2, n)
    y[:3] = outcome
    assert refusal(solver, "NoFiniteEstimate", X, y).columns == [2]
    assert refusal(solver, "NoFiniteEstimate", X, y, start=[0, 0, 1600 * outcome - 800]).columns == [2]
    assert refusal(solver, "NoFiniteEstimate", X, y, ridge=[1, 1, 0]).columns == [2]
    assert np.isfinite(solver.fit(X, y, ridge=[0, 0, 1e-6]).se).all()


@pytest.mark.parametrize("size", [1, 1e12])
def test_a_reference_level_of_zero_counts(size):
    X = with_intercept([0, 0, 1, 1, 1], [1, 2, 1, 2, 4])
    assert refusal(load_solver("poisson"), "NoFiniteEstimate", X, size * np.array([0, 0, 3, 5, 4])).columns == [0, 1]


def test_a_response_of_zeros():
    assert refusal(load_solver("poisson"), "NoFiniteEstimate", np.ones((4, 1)), np.zeros(4)).columns == [0]


def test_classes_counted_from_one():
    assert "class 0" in str(refusal(load_solver("categorical"), "NoFiniteEstimate", np.ones((4, 1)), [1, 2, 2, 1]))


@pytest.mark.parametrize("absent", [0, 2])
def test_a_class_that_one_level_lacks(absent):
    y = np.array([0, 1, 2, 0, 1, 2, 0, 1, 2])
    X = with_intercept((np.arange(9) > 5) & (y != absent))
    assert refusal(load_solver("categorical"), "NoFiniteEstimate", X, y).columns == [1]


@pytest.mark.parametrize("n", [4_000, 40_000])
def test_a_rare_level_without_the_reference_class(n):
    rng = np.random.default_rng(0)
    X, y = with_intercept(np.arange(n) < 4, *rng.standard_normal((20, n))), rng.integers(0, 3, n)
    y[:4] = [0, 1, 0, 1]
    assert refusal(load_solver("categorical"), "NoFiniteEstimate", X, y, inference=False).columns == [1]


def test_separation_where_the_gradient_has_rounded_to_zero():
    X, y = with_intercept([0, 0, 0, 1, 1]), [0, 1, 2, 0, 0]
    assert refusal(load_solver("categorical"), "NoFiniteEstimate", X, y, start=[[0, 0], [90, -40]]).columns == [1]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("overlap", [1e-2, 1e-7])
def test_a_steep_fit_is_finite(link, overlap):
    solver, x, y = load_solver("bernoulli", link), [-900, -1, overlap, -overlap, 1, 900], np.repeat([0.0, 1.0], 3)
    fit = solver.fit(with_intercept(x), y)
    slope = solver.gradient(y[1:-1], with_intercept(x[1:-1]) @ fit.coef) @ x[1:-1]
    assert abs(slope) < 1e-6 * overlap
    assert np.isfinite([*fit.se, fit.deviance, fit.log_likelihood]).all()


@pytest.mark.parametrize(("family", "link"), [("poisson", "log"), ("gamma", "log"), ("gaussian", "identity")])
@pytest.mark.parametrize("y", [[1, 1, 1], [7, 7, 7]])
def test_a_perfect_fit_is_finite(family, link, y):
    fit = load_solver(family, link).fit(with_intercept([0.1, 0.7, 2]), y)
    assert fit.predict(with_intercept([5])) == pytest.approx(y[:1])
    assert fit.deviance == pytest.approx(0, abs=1e-20)


def test_a_variance_that_vanishes_has_no_estimate():
    X, y = with_intercept([0, 0, 0, 0, 1]), [0.3, 1.1, 2.4, 0.9, 5.7]
    assert refusal(load_solver("gaussian_2"), "NoFiniteEstimate", X, y).columns == [1]


def test_counts_without_overdispersion_have_no_finite_shape():
    solver, X = load_solver("negative_binomial_2"), with_intercept(np.arange(12) % 2)
    designs = dict(zip(solver.FAMILY.predictors, [X, X[:, :1]], strict=True))
    assert refusal(solver, "NoFiniteEstimate", designs, [3, 5, 4, 6] * 3).columns == [2]


@pytest.mark.parametrize(
    ("family", "link", "y", "rows"),
    [("poisson", "identity", [0, 0, 1, 3, 9], [0]), ("bernoulli", "log", [0, 1, 0, 1, 1], [4])],
)
def test_an_optimum_on_the_boundary(family, link, y, rows):
    X = with_intercept(np.arange(5))
    error = refusal(load_solver(family, link), "BoundaryOptimum", X, y)
    assert error.rows == rows
    assert X[rows] @ error.coef == pytest.approx([0], abs=1e-7)


def test_a_domain_that_no_coefficients_reach():
    assert "intercept" in str(refusal(load_solver("poisson", "identity"), "NotConverged", [[1], [-1]], [1, 2]))


@pytest.mark.parametrize("method", ["newton", "gradient_ascent"])
def test_too_few_iterations(method):
    options = {"max_iterations": 2, "method": method, "trace": True}
    error = refusal(load_solver("poisson"), "NotConverged", with_intercept(np.arange(4)), [1, 0, 9, 70], **options)
    assert error.trace.coef[2] == pytest.approx(error.coef)


@pytest.mark.parametrize("n", [40, 60_000])
def test_the_later_of_aliased_columns_is_left_out(n):
    rng, poisson = np.random.default_rng(0), load_solver("poisson")
    year, group, y = 2000 + rng.random(n), np.arange(n) % 2, rng.poisson(3, n)
    X = with_intercept(year, group, 1 - group, year / 3 + 14, np.zeros(n), rng.random(n))
    with pytest.warns(poisson.AliasedColumns, match="columns 3, 4, 5") as caught:
        fit = poisson.fit(X, y)
    kept = poisson.fit(X[:, [0, 1, 2, 6]], y)
    assert (fit.aliased, caught[0].filename) == ([3, 4, 5], __file__)
    assert np.isnan([fit.coef[3:6], fit.se[3:6], fit.covariance[0, 3:6]]).all()
    assert np.delete(fit.se, fit.aliased) == pytest.approx(kept.se)
    assert fit.predict(X[:40]) == pytest.approx(kept.predict(X[:40, [0, 1, 2, 6]]))
