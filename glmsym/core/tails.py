"""Distribution functions near 1 by way of their complements: far out in a tail, no precision is enough otherwise."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from glmsym.core.functions import Phi, Probit
from glmsym.core.nodes import Below, When
from glmsym.core.rational import distributed


def with_complements(expression: sp.Expr) -> sp.Expr:
    """1 - Phi(x) as Phi(-x), and probit(Phi(x)) as x."""

    def complement(total: sp.Expr) -> sp.Expr:
        for node in sp.ordered(total.atoms(Phi)):
            flipped = total.xreplace({node: 1 - Phi(-node.args[0])})
            if len(sp.Add.make_args(flipped)) < len(sp.Add.make_args(total)):
                total = flipped
        return total

    expression = expression.replace(
        lambda n: isinstance(n, Probit) and isinstance(n.args[0], Phi), lambda n: n.args[0].args[0]
    )
    return expression.replace(lambda node: node.is_Add and node.has(Phi), complement)


def with_smaller_tails(expression: sp.Expr) -> sp.Expr:
    """Also a difference of distribution functions as that of their complements, wherever those are the smaller.

    The result is for evaluating only, as it has branches.
    """

    def by_side(total: sp.Expr) -> sp.Expr:
        if case := next((term for term in sp.ordered(total.atoms(When)) if term.has(*_COMPLEMENTS)), None):
            return When(*case.args[:2], *(with_smaller_tails(total.xreplace({case: side})) for side in case.args[2:]))
        calls = list(sp.ordered(total.atoms(*_COMPLEMENTS)))
        flipped = distributed(total.xreplace({call: _COMPLEMENTS[call.func](*call.args) for call in calls}))
        if len(sp.Add.make_args(flipped)) > len(sp.Add.make_args(distributed(total))):
            return total
        *middle, x = calls[0].args
        sides = (flipped, total) if isinstance(calls[0], sp.uppergamma) else (total, flipped)
        return Below(x, *(middle or [0]), *sides)

    def visit(node: sp.Expr) -> sp.Expr:
        if not node.has(*_COMPLEMENTS) or node.func in _COMPLEMENTS:
            return node
        rewritten = by_side(node) if node.is_Add else node
        return node.func(*map(visit, node.args)) if rewritten == node else rewritten

    return visit(with_complements(expression))


_COMPLEMENTS: dict[Any, Callable[..., sp.Expr]] = {
    Phi: lambda x: 1 - Phi(-x),
    sp.lowergamma: lambda s, x: sp.gamma(s) - sp.uppergamma(s, x, evaluate=False),
    sp.uppergamma: lambda s, x: sp.gamma(s) - sp.lowergamma(s, x, evaluate=False),
}
