"""A log-likelihood as functions of y times functions of eta, arranged so that the products do not cancel.

At an edge of the support one product is left alone, as in y log(p) + (n - y) log(1 - p). Each function of eta can then
be made accurate by itself, for every y at once.
"""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from glmsym.core.limits import substitute
from glmsym.core.nodes import When
from glmsym.core.rational import distributed, factored
from glmsym.lower.rules import oriented
from glmsym.spec.model import Model


class Piece(sp.Function):
    """Marks an expression that is to be made accurate as a whole."""

    @classmethod
    def eval(cls, inner: sp.Expr) -> Any:
        return inner if inner.is_number else None

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return Piece(self.args[0].diff(symbol))


def in_pieces(kernel: sp.Expr, model: Model, eta: Sequence[sp.Symbol]) -> sp.Expr:
    """`kernel` holds only terms with eta."""
    cases = [node for node in sp.ordered(kernel.atoms(When)) if node.has(*eta)]
    if cases:
        subject, point, there, elsewhere = cases[0].args
        branches = (
            substitute(kernel.xreplace({cases[0]: there}), {subject: point}),
            kernel.xreplace({cases[0]: elsewhere}),
        )
        return When(subject, point, *(in_pieces(branch, model, eta) for branch in branches))
    if len(eta) > 1 or not model.is_univariate:
        return Piece(oriented(kernel))
    y, support = model.y, model.support
    functions: dict[sp.Expr, sp.Expr] = {sp.S.One: sp.S.Zero}
    for term in sp.Add.make_args(distributed(kernel)):
        weight = term.as_independent(*eta, as_Add=False)[0].as_independent(y, as_Add=False)[1]
        functions[weight] = functions.get(weight, sp.S.Zero) + term / weight
    if support.kind != "interval" and support.lower.is_finite and not any(f.has(y) for f in functions.values()):
        functions = _anchored(functions, y, support.lower, support.upper)
    return sp.Add(*(weight * Piece(oriented(function)) for weight, function in functions.items()))


def _anchored(
    functions: dict[sp.Expr, sp.Expr], y: sp.Symbol, lower: sp.Expr, upper: sp.Expr
) -> dict[sp.Expr, sp.Expr]:
    at_edge = {weight: substitute(weight, {y: lower}) for weight in functions}
    if not all(value.is_finite for value in at_edge.values()):
        return functions
    first = sp.Add(*(at_edge[weight] * function for weight, function in functions.items()))
    if upper.is_finite and set(functions) == {1, y}:
        share = sp.Add(*(factored(term / (upper - lower)) for term in sp.Add.make_args(distributed(first))))
        return {y - lower: functions[y] + share, upper - y: share}
    return {weight - at_edge[weight]: function for weight, function in functions.items() if weight != 1} | {
        sp.S.One: first
    }
