"""From one row in eta to the whole sample in theta, where eta = theta . x."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from glmsym.core.precise import balls, value
from glmsym.core.verdict import Step, agreement
from glmsym.derivation.likelihood import Likelihood, free_part
from glmsym.derivation.link import Link
from glmsym.derivation.reference import Reference, differences
from glmsym.spec.model import Model

X_J, X_L = sp.symbols("x_j x_l", real=True, cls=sp.Dummy)  # two generic features of one row
_SIZE = sp.Symbol("p", positive=True, integer=True)
THETA, GRADIENT, HESSIAN = (
    sp.MatrixSymbol("theta", _SIZE, 1),
    sp.MatrixSymbol("g", _SIZE, 1),
    sp.MatrixSymbol("H", _SIZE, _SIZE),
)

_DESIGN = ((1.0, -0.75), (1.0, 0.5), (1.0, 1.25))


class OverRows(sp.Function):
    """The sum over the sample of an expression in one row's y, eta and features."""


def regression_steps(model: Model, link: Link, likelihood: Likelihood) -> list[Step]:
    """Each formula is evaluated on a small design, and compared with finite differences in theta."""
    gradient = tuple(entry * X_J for entry in likelihood.gradient)
    hessian = tuple(tuple(entry * X_J * X_L for entry in row) for row in likelihood.hessian)
    newton = THETA - HESSIAN.inv() * GRADIENT
    reference = Reference(model, link)
    width = len(reference.coordinates(link.points[0]))
    points = [point for point in link.points if len(reference.coordinates(point)) == width]
    # Each probe's eta serves as its row's offset, so that theta = 0 is inside the domain.
    rows = list(zip(points * len(_DESIGN), _DESIGN, strict=False))

    def height(theta: Sequence[Any]) -> Any:
        blocks = np.reshape(np.array(theta, object), (2, width))
        return sum(reference.log_likelihood(balls(p), np.dot(x, blocks) + reference.coordinates(p)) for p, x in rows)

    true_height, true_slope, true_curvature = differences(height, [0.0] * (2 * width))
    total = sum(value(likelihood.log_likelihood, p, floor=1e-25) for p, _ in rows)
    slope = sum(np.concatenate([free_part(gradient, {**p, X_J: j}, link) for j in x]) for p, x in rows)
    curvature = sum(
        np.block([[free_part(hessian, {**p, X_J: j, X_L: k}, link) for k in x] for j in x]) for p, x in rows
    )
    step, true_step = (
        np.linalg.lstsq(matrix, vector, rcond=1e-7)[0] if np.isfinite(matrix + vector).all() else np.nan * vector
        for matrix, vector in ((curvature, slope), (true_curvature, true_slope))
    )
    summed = (
        OverRows(likelihood.log_likelihood),
        tuple(map(OverRows, gradient)),
        tuple(tuple(map(OverRows, r)) for r in hessian),
    )
    claims = (
        ("sample_log_likelihood", likelihood.log_likelihood, summed[0], total, true_height),
        ("sample_gradient", summed[0], summed[1], slope, true_slope),
        ("sample_hessian", summed[1], summed[2], curvature, true_curvature),
        ("newton_update", THETA, newton, step, true_step),
    )
    method = "against the density and its finite differences in theta, on a small design"
    return [
        Step(rule, before, after, agreement([({}, got, truth)], method, 1e-7, enough=1))
        for rule, before, after, got, truth in claims
    ]
