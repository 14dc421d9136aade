"""A log-likelihood as functions of y times functions of eta, arranged so that the products do not cancel.

At an edge of the support one product is left alone, as in y log(p) + (n - y) log(1 - p). Each function of eta can then
be made accurate by itself, for every y at once.
"""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from glmsym.core.functions import Group
from glmsym.core.limits import substitute
from glmsym.core.nodes import Below, When
from glmsym.core.rational import distributed, factored
from glmsym.derivation.indexed import differentiated
from glmsym.derivation.stable import oriented
from glmsym.lower.lowering import Lowering


class Piece(sp.Function):
    """Piece(forms, symbols): an expression to be made accurate as a whole, differentiated in these symbols."""

    is_commutative = True

    @classmethod
    def eval(cls, forms: sp.Tuple, symbols: sp.Tuple) -> Any:
        derivative = differentiated(forms[0], symbols)
        return derivative if derivative.is_number else None

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return Piece(self.args[0], sp.Tuple(*self.args[1], symbol))

    @property
    def forms(self) -> list[sp.Expr]:
        return [differentiated(form, self.args[1]) for form in self.args[0]]


def piece(expression: sp.Expr, lowering: Lowering) -> sp.Expr:
    return Piece(sp.Tuple(*lowering.rewriter.alternatives(expression)), sp.Tuple())


def in_pieces(kernel: sp.Expr, lowering: Lowering, edges: Sequence[sp.Expr] = ()) -> sp.Expr:
    """`kernel` holds only terms with eta. Each of `edges` is a value of y that gets a branch of its own."""
    eta, y, support = lowering.eta, lowering.model.y, lowering.model.support
    if isinstance(kernel, Below):
        return Below(*kernel.args[:2], *(in_pieces(oriented(side), lowering, edges) for side in kernel.args[2:]))
    cases = [node for node in sp.ordered(kernel.atoms(When)) if node.has(*eta)]
    if cases or edges:
        point = cases[0].args[1] if cases else edges[0]
        there, elsewhere = (kernel.xreplace({case: case.args[side] for case in cases[:1]}) for side in (2, 3))
        away, stable = lowering.away_from(point), lowering.rewriter.stable
        at_point = in_pieces(stable(substitute(there, {y: point})), lowering)
        return When(y, point, at_point, in_pieces(away.rewriter.stable(elsewhere), away, edges[1:]))
    if len(eta) > 1 or support.kind not in ("integers", "points"):
        return piece(kernel, lowering)
    functions: dict[sp.Expr, sp.Expr] = {sp.S.One: sp.S.Zero}
    for term in sp.Add.make_args(distributed(kernel)):
        weight = term.as_independent(*eta, as_Add=False)[0].as_independent(y, as_Add=False)[1]
        functions[weight] = functions.get(weight, sp.S.Zero) + term / weight
    if any(function.has(y) for function in functions.values()):
        return piece(kernel, lowering)
    if support.lower.is_finite:
        functions = _anchored(functions, y, support.lower, support.upper)
    return sp.Add(*(Group(weight) * piece(function, lowering) for weight, function in functions.items()))


def _anchored(
    functions: dict[sp.Expr, sp.Expr], y: sp.Symbol, lower: sp.Expr, upper: sp.Expr
) -> dict[sp.Expr, sp.Expr]:
    at_edge = {weight: substitute(weight, {y: lower}) for weight in functions}
    if not all(value.is_finite for value in at_edge.values()):
        return functions
    first = sp.Add(*(at_edge[weight] * function for weight, function in functions.items()))
    if upper.is_finite and (upper - lower).is_positive and set(functions) == {1, y}:
        share = sp.Add(*(factored(term / (upper - lower)) for term in sp.Add.make_args(distributed(first))))
        return {y - lower: functions[y] + share, upper - y: share}
    return {weight - at_edge[weight]: function for weight, function in functions.items() if weight != 1} | {
        sp.S.One: first
    }
