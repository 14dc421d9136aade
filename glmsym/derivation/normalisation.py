"""The first check of all: that the density is one."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.core.nodes import Series
from glmsym.core.numpy_form import evaluate
from glmsym.core.precise import Point, value
from glmsym.core.verdict import Step, Verdict, describe
from glmsym.derivation.identify import monomial
from glmsym.derivation.probes import probes
from glmsym.derivation.quadrature import accuracy, affordable, rules
from glmsym.spec.model import Model


def require_nonnegative(model: Model) -> None:
    for point in probes(model, 8 if model.density.has(Series) else 40, seed=4):
        _require_nonnegative_at(model, point)


def _require_nonnegative_at(model: Model, point: Point) -> None:
    if (height := value(model.density, point, floor=1e-30)) < 0:
        at = describe(point, model.density)
        raise GlmsymError(f"{model.spec.origin}: the density is negative: it is {height:.6g} at {at}")


def normalisation(model: Model, log_density: sp.Expr, points: Sequence[Point]) -> Step:
    """The step that records a total of 1. Any other total is an error that says what it is."""
    points = affordable(model, points)
    found = rules(model, log_density, points)
    verb = "sums" if model.support.kind in ("integers", "points", "classes", "counts") else "integrates"
    place = f"{model.spec.origin}: the density"
    if model.is_univariate and not model.density.has(Series):
        for point, (nodes, masses) in zip(points, found, strict=True):
            ys = np.round(nodes[model.y]) if model.support.kind == "integers" else nodes[model.y]
            for y in ys[(evaluate(model.density, {**point, model.y: ys}) < 0) & (masses > 1e-12)][:3]:
                _require_nonnegative_at(model, {**point, model.y: y})
    totals = np.array([masses.sum() or np.nan for _, masses in found])
    settings = sp.Tuple(*model.parameters, *model.known)
    for point, total in zip(points, totals, strict=True):
        if abs(total - 1) > accuracy(model):
            formula = monomial(totals, model, points)
            amount = f"{total:.6g} at {describe(point, settings)}" if formula is None else str(formula)
            raise GlmsymError(f"{place} {verb} to {amount} over {model.spec.support}, not to 1")
    if np.isnan(totals).mean() > 0.5:
        at = describe(points[int(np.argmax(np.isnan(totals)))], settings)
        raise GlmsymError(
            f"{place} {verb} to no finite total, or none above 0, that could be found over {model.spec.support}, at {at}"
        )
    detail = f"it {verb} to 1 at {np.isfinite(totals).sum()} values of the parameters"
    return Step("normalisation", model.density, sp.S.One, Verdict("agrees", detail))
