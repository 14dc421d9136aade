"""Estimates and inference, against closed forms, exact arithmetic and SciPy's distributions."""

from dataclasses import replace

import numpy as np
import pytest
import sympy
from scipy import optimize, stats

from glmsym.build.cache import load_solver
from glmsym.runtime.solve import solve


def design(n=200, p=3, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack([np.ones(n), rng.standard_normal((n, p - 1))]), rng


def test_weighted_least_squares():
    X, rng = design()
    y, w = X @ [1, 2, 3] + rng.standard_normal(200), rng.exponential(size=200)
    fit = load_solver("gaussian").fit(X, y, weights=w)
    inverse = np.linalg.inv(X.T * w @ X)
    residual = y - X @ inverse @ (X.T * w @ y)
    assert y - fit.predict(X) == pytest.approx(residual)
    assert fit.deviance == pytest.approx(w @ residual**2)
    assert fit.covariance == pytest.approx(inverse * fit.deviance / 197)
    assert fit.log_likelihood == pytest.approx(stats.norm.logpdf(residual, 0, np.sqrt(fit.deviance / 200 / w)).sum())


@pytest.mark.parametrize("ridge", [2.0, [0.0, 5.0, 1e4]])
@pytest.mark.parametrize("origin", [0, 1e4])
def test_ridge_is_on_the_coefficients_as_given(ridge, origin):
    X, rng = design()
    y, X = X @ [1, 2, 3] + rng.standard_normal(200), X + np.array([0, origin, 0])
    expected = np.linalg.lstsq(np.vstack([X, np.sqrt(ridge) * np.eye(3)]), np.append(y, [0, 0, 0]))[0]
    assert load_solver("gaussian").fit(X, y, ridge=ridge).coef == pytest.approx(expected, rel=1e-8)


def test_ridge_fits_more_columns_than_rows():
    X, rng = design(10, 30)
    y = rng.integers(0, 2, 10)
    fit = load_solver("bernoulli").fit(X, y, ridge=1e-3)
    assert X.T @ (y - fit.predict(X)) == pytest.approx(1e-3 * fit.coef, abs=1e-10)


def test_dispersion_is_pearsons_unless_given():
    X, rng = design()
    gamma, y, w = load_solver("gamma", "log"), rng.gamma(3, np.exp(X @ [1, 0.5, 0])), rng.uniform(1, 3, 200)
    fit = gamma.fit(X, y, weights=w)
    mean = fit.predict(X)
    assert fit.dispersion == pytest.approx(w @ (y / mean - 1) ** 2 / 197)

    def log_likelihood(dispersion):
        return stats.gamma.logpdf(y, w / dispersion, scale=mean * dispersion / w).sum()

    best = optimize.minimize_scalar(lambda phi: -log_likelihood(phi), bounds=(0.1, 2), options={"xatol": 1e-9})
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-11)
    for given in (gamma.fit(X, y, weights=w, dispersion=0.5), gamma.fit(X, y, dispersion=0.5 / w)):
        assert given.covariance == pytest.approx(0.5 * np.linalg.inv(X.T * w @ X))
        assert given.log_likelihood == pytest.approx(log_likelihood(0.5))


def test_softmax_recovers_the_shares_of_each_group():
    table = np.array([[5.0, 3, 2], [1, 6, 4]])
    X, y = np.repeat(np.eye(2), 3, axis=0), np.tile([0, 1, 2], 2)
    fit = load_solver("categorical").fit(X, y, weights=table.ravel())
    assert fit.coef == pytest.approx(np.log(table[:, :2] / table[:, 2:]))
    assert fit.se == pytest.approx(np.sqrt(1 / table[:, :2] + 1 / table[:, 2:]))
    assert np.sqrt(fit.covariance.diagonal()) == pytest.approx(fit.se.ravel())
    assert fit.predict(np.eye(2)) == pytest.approx(table / table.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("origin", "scale"), [(0, 1), (1e7, 1), (0, 1e-9), (-1e12, 1e9)])
def test_each_predictor_may_have_its_own_design(origin, scale):
    X, rng = design()
    y, solver = origin + scale * (X @ [1, 2, 3] + rng.standard_normal(200)), load_solver("gaussian_2")
    location, spread = solver.FAMILY.predictors
    fit = solver.fit({spread: X[:, :1], location: X}, y)
    coef, (squares,) = np.linalg.lstsq(X, y - origin)[:2]
    assert fit.coef[location] - [origin, 0, 0] == pytest.approx(coef, rel=1e-7)
    assert fit.se[location] == pytest.approx(np.sqrt(np.linalg.inv(X.T @ X).diagonal() * squares / 200), rel=1e-6)
    assert fit.predict({spread: X[:, :1], location: X}) == pytest.approx(origin + X @ coef)
    assert solver.fit({spread: X[:, :1], location: X}, y, start=fit.coef).iterations <= 1


@pytest.mark.parametrize(("scale", "origin"), [(1e-200, 0), (1e200, 0), (60, 1.7e9), (1, 1e14)])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_scale_and_origin_of_a_column_do_not_matter(scale, origin, order):
    poisson, X, y = load_solver("poisson"), np.column_stack([np.ones(6), np.arange(6)]), [1, 3, 2, 6, 9, 8]
    plain, moved = poisson.fit(X, y), poisson.fit((X * [1, scale] + [0, origin])[:, order], y)
    assert moved.coef[order][1] * scale == pytest.approx(plain.coef[1], rel=1e-10)
    assert moved.se[order][1] * scale == pytest.approx(plain.se[1], rel=1e-10)
    assert moved.deviance == pytest.approx(plain.deviance, rel=1e-10)


def test_a_raw_polynomial_matches_exact_arithmetic():
    X, y = np.arange(3, 26)[:, None] ** np.arange(11), np.random.default_rng(0).integers(0, 100, 23)
    exact = sympy.Matrix(X.tolist())
    inverse = (exact.T * exact).inv()
    fit = load_solver("gaussian").fit(X, y)
    assert fit.coef == pytest.approx(np.array(inverse * exact.T * sympy.Matrix(y), float).ravel(), rel=1e-6)
    assert fit.se**2 / fit.dispersion == pytest.approx(np.array(inverse, float).diagonal(), rel=1e-6)


def test_a_small_group_beside_huge_counts_keeps_its_digits():
    fit = load_solver("poisson").fit([[1, 0], [1, 0], [1, 1], [1, 1]], [1, 3, 1e13 - 1e6, 1e13 + 1e6])
    assert fit.coef == pytest.approx(np.log([2, 5e12]), rel=1e-8)
    assert fit.se == pytest.approx([0.5, 0.5], rel=1e-8)
    assert fit.deviance == pytest.approx(0.2 + 2 * (np.log(0.5) + 3 * np.log(1.5)), rel=1e-6)


@pytest.mark.parametrize("start", [[6, 0], [-300, 100], [0, 1e6], [np.nan, 1]])
def test_a_bad_start_does_no_harm(start):
    X = np.column_stack([np.ones(6), np.repeat([-1, 1], 3)])
    fit = load_solver("bernoulli").fit(X, [0, 0, 1, 0, 1, 1], start=start)
    assert fit.coef == pytest.approx([0, np.log(2)], abs=1e-10)


def test_a_feasible_start_is_found_without_an_intercept():
    X, rng = design()
    X = np.abs(X[:, 1:]) * [1, 50] - [0, 3]
    X[:, 0] += 1
    y, offset = rng.poisson(X @ [9, 0.1]) + 1.0, rng.uniform(-20, 0, 200)
    mean = load_solver("poisson", "identity").fit(X, y, offset=offset).predict(X, offset)
    assert mean.min() > 0
    assert X.T @ (y / mean - 1) == pytest.approx([0, 0], abs=1e-7)


@pytest.mark.parametrize("method", ["newton", "gradient_ascent"])
def test_a_trace_climbs_from_the_start_to_the_estimate(method):
    X, rng = design()
    solver, y, X = load_solver("bernoulli"), rng.logistic(size=200) < X @ [0, 1, 2], X * [1, 1e3, 1e-3]
    fit = solver.fit(X, y, start=[0, 0, 0], method=method, trace=True)
    assert fit.coef == pytest.approx(solver.fit(X, y).coef, rel=1e-8)
    assert fit.trace.coef.shape == (fit.iterations + 1, 3)
    assert fit.trace.coef[[0, -1]] == pytest.approx(np.array([[0, 0, 0], fit.coef]))
    assert fit.trace.objective[[0, -1]] == pytest.approx([-200 * np.log(2), fit.log_likelihood])
    assert np.diff(fit.trace.objective).min() > -1e-11


def test_no_start_is_taken_from_beyond_the_accurate_range():
    family = load_solver("gaussian_2").FAMILY

    def wrong_far_out(y, eta):
        gradient, value, hessian = family.terms(y, eta)
        return iter((gradient, np.where(eta[:, 1] > 20, 1e9, value), hessian))

    limited = replace(family, terms=wrong_far_out, accurate_eta=((-700, 700), (-700, 20)))
    assert solve(limited, np.ones((3, 1)), [1, 2, 6]).predict([[1]]) == pytest.approx([3])


def location_family(tmp_path, density):
    path = tmp_path / "location.toml"
    lines = ['name = "location"', f'density = "{density}"', 'support = "(-oo, oo)"']
    path.write_text("\n".join([*lines, "[parameters]", 'm = "(-oo, oo)"', "[links]", 'm = "identity"']))
    return load_solver(path)


def test_a_kinked_likelihood_matches_linear_programming(tmp_path):
    X, rng = design(101)
    y = X @ [1, 2, 3] + rng.laplace(size=101)
    laplace = location_family(tmp_path, "exp(-abs(y - m)) / 2")
    fit = laplace.fit(X, y)
    dual = optimize.linprog(-y, A_eq=X.T, b_eq=np.zeros(3), bounds=(-1, 1))
    assert fit.coef == pytest.approx(-dual.eqlin.marginals, abs=1e-7)
    assert fit.covariance == pytest.approx(np.linalg.inv(X.T @ X))
    assert 1 <= laplace.fit(np.ones((4, 1)), [-9, 1, 3, 4]).coef[0] <= 3  # any median will do


def test_heavy_tails_end_on_the_main_peak(tmp_path):
    cauchy, (X, rng) = location_family(tmp_path, "1 / (pi * (1 + (y - m)^2))"), design()
    y = X @ [1e3, 500, -80] + rng.standard_cauchy(200) + 1e6 * (np.arange(200) < 20)
    assert cauchy.fit(X, y).coef == pytest.approx([1e3, 500, -80], abs=0.4)
    assert np.abs(cauchy.fit([[1], [1]], [-5, 5]).coef) == pytest.approx([24**0.5])  # the mean is a minimum
