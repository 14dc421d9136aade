"""The LaTeX of any one quantity of a derivation."""

from typing import Any

import sympy as sp

from glmsym.derivation.roles import by_role
from glmsym.render.calculus import Calculus
from glmsym.render.maths.source import TIMES, finished, matrix
from glmsym.render.scene import Scene
from glmsym.render.sections.regression import Regression


def quantity_latex(scene: Scene, role: str) -> str:
    if role == "newton_update":
        return finished(Regression(Calculus(scene)).update)
    value = by_role(scene.derivation)[role]
    if role.startswith("sample_"):
        return finished(_over_sample(Regression(Calculus(scene)), role.removeprefix("sample_")))
    if parts := scene.parts:  # these are in the natural parameter, which has its own letter
        value = {
            "natural_parameter": parts.natural,
            "log_normaliser": parts.normaliser,
            "log_partition": parts.partition,
            "inverse": tuple(parts.inverse.values()),
        }.get(role, value)
    return finished(_arranged([[scene.show(entry) for entry in row] for row in _rows(value)]))


def _over_sample(model: Regression, role: str) -> str:
    order = ("log_likelihood", "gradient", "hessian").index(role)
    features = "".join(TIMES + model.of_row("features", index) for index in model.feature_indexes[:order])
    rows = _rows(by_role(model.scene.derivation)[role])
    return _arranged([[f"{model.over_rows} {model.row.factor(entry)}{features}" for entry in row] for row in rows])


def _rows(value: Any) -> list[tuple[sp.Expr, ...]]:
    return [row if isinstance(row, tuple) else (row,) for row in (value if isinstance(value, tuple) else (value,))]


def _arranged(rows: list[list[str]]) -> str:
    return matrix(rows) if len(rows) > 1 else rows[0][0]
