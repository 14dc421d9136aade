"""Over random families, links and designs, whatever `fit` says is true."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, nnls

from glmsym.build.cache import load_solver

# Listed, because Hypothesis mixes constants from whichever modules are loaded into the integers that it draws.
SEEDS = [*range(59), 2**32]  # the last has a boundary that rounding hides
QUICK = [
    *(("bernoulli", link) for link in ("logit", "probit", "cloglog", "log")),
    *(("poisson", link) for link in ("log", "identity")),
    *(("gamma", link) for link in ("log", "inverse")),
    ("gaussian", "identity"),
    ("categorical", None),
]
SLOW = [
    *(("bernoulli", link) for link in ("cauchit", "identity")),
    ("poisson", "sqrt"),
    ("geometric", "log"),
    ("gamma", "identity"),
    ("gaussian", "log"),
    *(("inverse_gaussian", link) for link in ("log", "inverse_squared")),
]


def random_problem(family, seed):
    """A tame design Z, the same columns X in wild units, a response that ignores the link, and weights."""
    rng = np.random.default_rng(seed)
    n = rng.choice([6, 12, 40, 300])
    p = rng.integers(1, min(n, 8))
    Z = np.where(rng.random(p) < 0.3, rng.random((n, p)) < 0.2, np.round(rng.standard_t(3, (n, p)) * 64) / 64)
    Z[:, 0] = 1
    signal = Z @ rng.standard_normal((p, 3)) * rng.choice([0.2, 1, 5])
    size = np.exp(np.clip(signal[:, 0], -6, 6) / 2)
    responses = {
        "bernoulli": signal[:, 0] > rng.logistic(size=n),
        "categorical": np.append(2, np.argmax(signal + rng.gumbel(size=(n, 3)), axis=1)[1:]),
        "poisson": rng.poisson(size * rng.choice([0.5, 500])),
        "geometric": rng.poisson(size),
    }
    y = responses.get(family, rng.gamma(4, size) * 10.0 ** rng.integers(-6, 7))
    origins = rng.choice([0, 0, 2**10, 2**20], p) * (np.arange(p) > 0)
    return Z, (Z + origins) * 2.0 ** rng.integers(-30, 30, p), y.astype(float), rng.choice([0.5, 1, 7], n)


def is_separated(family, link, Z, y):
    """By linear programming: some direction harms no row and helps one."""
    if family == "categorical":
        codes, own = np.eye(3)[:, :2], y.astype(int)
        contrasts = [codes[own] - codes[(own + other) % 3] for other in (1, 2)]
        sided = np.vstack([(Z[:, :, None] * contrast[:, None]).reshape(len(y), -1) for contrast in contrasts])
        fixed = sided[:0]
    else:
        signs = (family == "bernoulli" and link != "log") * (y == 1) - 1.0 * (y == 0)
        signs *= link not in ("identity", "sqrt")
        sided, fixed = Z * signs[:, None], Z[signs == 0]
    return -linprog(-sided.sum(axis=0), -sided, np.zeros(len(sided)), fixed, np.zeros(len(fixed)), (-1, 1)).fun > 1e-6


def check_optimum(solver, Z, y, weights, eta, dispersion):
    Q, n = np.linalg.qr(Z)[0], len(y)
    gradients = solver.gradient(y, eta).reshape(n, -1)
    hessians = solver.hessian(y, eta).reshape(n, gradients.shape[1], -1)
    gradient = (Q.T * weights @ gradients).ravel()
    curvature = -np.einsum("n,ni,nab,nj->iajb", weights, Q, hessians, Q).reshape(len(gradient), -1)
    sizes = np.linalg.eigvalsh(curvature)
    assert sizes[0] > -1e-12 * sizes[-1]
    assert gradient @ np.linalg.lstsq(curvature, gradient)[0] < 1e-8 * dispersion


def check_boundary(solver, Z, y, weights, eta, rows):
    """The Karush-Kuhn-Tucker conditions: only the named rows, pressing on the boundary, balance the gradient."""
    lower, upper = solver.FAMILY.eta_bounds[0]
    inward = np.where(eta - lower < upper - eta, 1.0, -1.0)[rows]
    gaps = np.minimum(eta - lower, upper - eta)
    assert gaps[rows].max() < 1e-4 * max(gaps.max(), 1)
    gradients = weights * solver.gradient(y, np.clip(eta, lower + 1e-12, upper - 1e-12))
    assert nnls(Z[rows].T * inward, -Z.T @ gradients)[1] < 1e-4 * (1 + np.abs(gradients).sum())


@pytest.mark.parametrize(("family", "link"), [*QUICK, *(pytest.param(*pair, marks=pytest.mark.slow) for pair in SLOW)])
@settings(max_examples=len(SEEDS))
@given(seed=st.sampled_from(SEEDS))
def test_no_silent_non_optimum_and_no_false_alarm(family, link, seed):
    solver, (Z, X, y, weights) = load_solver(family, link), random_problem(family, seed)
    try:
        with warnings.catch_warnings(action="ignore", category=solver.AliasedColumns):
            fit = solver.fit(X, y, weights=weights)
    except solver.NoFiniteEstimate as error:
        assert is_separated(family, link, Z[:, sorted({0, *error.columns})], y)
    except solver.BoundaryOptimum as error:
        check_boundary(solver, Z, y, weights, X @ error.coef, error.rows)
    else:
        assert not is_separated(family, link, Z, y)
        assert len(fit.aliased) == Z.shape[1] - np.linalg.matrix_rank(Z)
        check_optimum(
            solver, np.delete(Z, fit.aliased, axis=1), y, weights, X @ np.nan_to_num(fit.coef), fit.dispersion
        )
