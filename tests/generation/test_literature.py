"""Densities outside the catalogue, each with a feature that the engine must handle in general."""

import numpy as np
import pytest
from scipy import special, stats

from glmsym.build.cache import load_solver

POSITIVE, COUNTS = "(0, oo)", "{0, 1, ...}"

# density, support, known parameters, y, and the log-density at t from SciPy. Each has the link log(t).
CASES = {
    "zero to the zero in a series": (
        "t^y * exp(-exp(t)) / y! * sum(j^y / j!, j, 0, oo)",
        COUNTS,
        {},
        [0, 3],
        lambda y, t: y * np.log(t) + 1 - np.exp(t) + np.log([1, 5]) - special.gammaln(y + 1),
    ),
    "a finite series as the normaliser": (
        "t^y / y! / sum(t^j / j!, j, 0, c)",
        "{0, 1, ..., c}",
        {"c": ("{1, 2, ...}", 12)},
        [0, 12],
        lambda y, t: stats.poisson(t).logpmf(y) - stats.poisson(t).logcdf(12),
    ),
    "cancellation in y alone": (
        "a*t * y^(a*t - 1) / (y^a + 1)^(t + 1)",
        POSITIVE,
        {"a": (POSITIVE, 7.0)},
        [0.5, 3000],
        lambda y, t: stats.burr(7, t).logpdf(y),
    ),
    "cancellation at the edge of a count": (
        "r * gamma(t + r) * gamma(y + t) / (gamma(t) * gamma(y + t + r + 1))",
        COUNTS,
        {"r": (POSITIVE, 2.5)},
        [0, 9],
        lambda y, t: stats.betanbinom(1, 2.5, t).logpmf(y),
    ),
    "mass that the density as written loses": (
        "a*t * exp(-t*y) * (1 - exp(-t*y))^(a - 1)",
        POSITIVE,
        {"a": (POSITIVE, 0.3)},
        [1e-20, 2],
        lambda y, t: stats.exponweib(0.3, 1, scale=1 / t).logpdf(y),
    ),
    "cancellation to second order": (
        "t^y / (y! * (exp(t) - 1 - t))",
        "{2, 3, ...}",
        {},
        [2, 7],
        lambda y, t: stats.poisson(t).logpmf(y) - stats.poisson(t).logsf(1),
    ),
    "a power of negative logarithms": (
        "b/y / t * (log(y)/-t)^(b - 1) * exp(-(log(y)/-t)^b)",
        "(0, 1)",
        {"b": ("(1, 4)", 2.0)},
        [0.1, 0.9],
        lambda y, t: stats.weibull_min(2, scale=t).logpdf(-np.log(y)) - np.log(y),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("feature", CASES)
def test_generates_a_solver_for_the_whole_range(feature):
    density, support, known, y, reference = CASES[feature]
    domains, values = ({name: pair[part] for name, pair in known.items()} for part in (0, 1))
    spec = {
        "density": density,
        "support": support,
        "parameters": {"t": POSITIVE},
        "known": domains,
        "links": {"t": "log"},
    }
    solver, y = load_solver(spec), np.array(y, float)
    assert solver.ACCURATE_ETA == ((-700, 700),)
    np.testing.assert_allclose(solver.log_likelihood(y, np.log([1.3, 1.3]), **values), reference(y, 1.3), rtol=1e-10)
