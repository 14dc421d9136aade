"""The whole solver on a sample drawn from the density at a known theta."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmsym.build.report import Check
from glmsym.build.subject import Subject, compared
from glmsym.derivation import quadrature
from glmsym.derivation.probes import extended, known_values
from glmsym.runtime.family import Array

ROWS_PER_GROUP = 500
MOST_STANDARD_ERRORS = 4.0

_FEATURE = (-1.0, -0.3, 0.4, 1.0)
_OFFSETS = (0.2, -0.3, 0.0, 0.1)
_SLOPES = (0.6, -0.4, 0.3, -0.5)


@dataclass(frozen=True)
class _Sample:
    X: Array
    y: Array
    offset: Array
    known: dict[str, float]
    theta: Array


def recovery_checks(subject: Subject) -> list[Check]:
    sample = _draw(subject)
    X, y, theta = sample.X, sample.y, sample.theta

    def rows(name: str, coef: Array) -> Array:
        return np.asarray(subject.call(name, y, X @ coef.reshape(theta.shape) + sample.offset, **sample.known))

    def slope(coef: Array) -> Array:
        return np.ravel(X.T @ rows("gradient", coef))

    def summed(matrices: Array) -> Array:
        blocks = matrices.reshape(len(X), *[theta[0].size] * 2)
        return np.asarray(np.einsum("ni,nab,nj->iajb", X, blocks, X, optimize=True).reshape(theta.size, -1))

    def true_slope(coef: Array) -> Array:
        return _differences(lambda at: rows("log_likelihood", at).sum(), coef.ravel(), steps)

    steps = 0.3 / np.sqrt(np.abs(np.diag(summed(rows("hessian", theta)))) + len(X) / 100)
    beside = theta.ravel() + 2 * steps  # where the gradient is not nearly zero
    curvature = _differences(slope, beside, steps)
    size = np.sqrt(np.abs(np.outer(np.diag(curvature), np.diag(curvature))))
    place, against = f"theta = {np.round(beside, 3)}", "finite differences on a sample"
    checks = compared("gradient in theta", against, [(slope(beside), true_slope(beside), 1 / steps, place)], 1e-5)
    checks += compared("Hessian in theta", against, [(summed(rows("hessian", beside)), curvature, size, place)], 1e-5)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit = subject.module.fit(X, y, offset=sample.offset, **sample.known)
    eta, se = X @ fit.coef + sample.offset, np.ravel(fit.se)
    closed = subject.likelihood.information is not None
    information = (
        summed(subject.call("information", eta, **sample.known))
        if closed
        else -_differences(slope, np.ravel(fit.coef), steps)
    )
    expected_se, total = np.sqrt(np.diag(np.linalg.inv(information))), rows("log_likelihood", fit.coef).sum()
    cases = [
        (
            np.linalg.solve(information, true_slope(fit.coef)),
            0 * se,
            expected_se,
            "the Newton step left at the estimate",
        ),
        (se, expected_se, expected_se, "the standard errors"),
        (fit.log_likelihood, total, abs(total) + 1, "the log-likelihood"),
        (fit.deviance, rows("deviance", fit.coef).sum(), abs(total) + 1, "the deviance"),
    ]
    checks += compared("fit and standard errors", "the optimum of the log-likelihood", cases, 1e-4)
    distance = float(np.max(np.abs(np.ravel(fit.coef - theta)) / expected_se))
    where = f"the estimate {np.round(np.ravel(fit.coef), 3)} is far from the true {np.round(theta.ravel(), 3)}"
    return [
        *checks,
        Check(
            "recovery of theta",
            f"{len(X):,} rows drawn from the density",
            distance,
            distance < MOST_STANDARD_ERRORS,
            where,
            "s.e.",
        ),
    ]


def _differences(f: Callable[[Array], Any], centre: Array, steps: Array) -> Array:
    """Five-point central differences."""
    moves = np.diag(steps / 4)
    changes = [8 * (f(centre + m) - f(centre - m)) - f(centre + 2 * m) + f(centre - 2 * m) for m in moves]
    return np.asarray((np.array(changes).T / (3 * steps)).T)


def _draw(subject: Subject) -> _Sample:
    """A few groups of rows, each drawn by stratified sampling with a fixed seed, so that chance cannot fail the test."""
    model, link = subject.model, subject.link
    home = max(
        quadrature.affordable(model, link.points), key=lambda point: len(subject.reference.coordinates(point)) == 2
    )
    home = {**home, **known_values(model, (0.6,))[0]}
    width = len(subject.reference.coordinates(home))
    centre = np.resize(link.typical, width) + 0.1
    room = np.resize(
        [min(1, (t - lower) / 3, (upper - t) / 3) for t, (lower, upper) in zip(link.typical, link.bounds, strict=True)],
        width,
    )
    centre += 0.1 * (room - 1)
    theta, offsets = np.stack([centre, np.resize(_SLOPES, width) * room]), np.outer(_OFFSETS, room)
    if link.acts_on == "natural parameter" and len(link.eta) > 2:
        theta[1], offsets = theta[1] / 20, offsets / 20  # the domain is no box, so stay close
    design = np.column_stack([np.ones(len(_FEATURE)), _FEATURE])
    points = extended([subject.reference.placed(home, list(eta)) for eta in design @ theta + offsets], link.parameters)
    generator, responses = np.random.default_rng(0), []
    for nodes, masses in quadrature.rules(model, subject.derivation.log_density, points):
        shares = (np.arange(ROWS_PER_GROUP) + generator.random(ROWS_PER_GROUP)) / ROWS_PER_GROUP
        order = np.argsort(nodes[model.y]) if model.is_univariate else np.arange(len(masses))
        chosen = order[np.searchsorted(np.cumsum(masses[order]) / masses.sum(), shares).clip(max=len(order) - 1)]
        drawn = subject.y({symbol: column[chosen] for symbol, column in nodes.items()})
        responses.append(np.round(drawn) if model.support.kind == "integers" else drawn)
    X, offset = (np.repeat(rows, ROWS_PER_GROUP, axis=0) for rows in (design, offsets))
    known = {symbol.name: home[symbol] for symbol in model.known}
    if subject.several:
        return _Sample(X, np.concatenate(responses), offset, known, theta)
    return _Sample(X, np.concatenate(responses), offset[:, 0], known, theta[:, 0])
