"""Equal forms of an expression that a person might write instead, and a measure to choose among them."""

from collections.abc import Iterator
from itertools import combinations, product

import sympy as sp

from glmsym.core.nodes import Average, Covariance, When
from glmsym.core.rational import distributed, factored, merged
from glmsym.derivation.logarithms import is_residual

_LONGEST_REWORKED = 200  # multiplying out a longer expression takes seconds, and leaves nothing readable


def size(expression: sp.Expr) -> int:
    """How much a reader has to take in: symbols, numbers, functions, signs, and above all fractions inside sums."""
    if expression.is_Atom:
        return int(expression != -1)
    if not expression.is_Add:
        return sum(map(size, expression.args)) + int(expression.is_Function)
    fractions = sum(any(f.is_Pow and f.exp.is_negative for f in sp.Mul.make_args(term)) for term in expression.args)
    return sum(max(size(term), 1) + 1 for term in expression.args) - 1 + fractions


def joined_powers(expression: sp.Expr) -> sp.Expr:
    """(a^b)^c as a^(bc), which SymPy will not write without knowing that a is positive."""
    return expression.replace(
        lambda node: node.is_Pow and node.base.is_Pow, lambda node: node.base.base ** factored(node.base.exp * node.exp)
    )


def with_trigonometry(expression: sp.Expr) -> sp.Expr:
    """1 - sin^2 as cos^2, and the angle of a point without scaling it to the unit circle."""
    for sine in sp.ordered(expression.atoms(sp.sin)):
        expression = expression.subs((sine - 1) * (sine + 1), -(sp.cos(sine.args[0]) ** 2))
    return expression.replace(sp.atan2, lambda up, across: sp.atan2(*(up / across).as_numer_denom()))


def term_by_term(expression: sp.Expr) -> sp.Expr:
    """With each average or covariance of a sum as a sum of them."""

    def opened(node: sp.Expr) -> sp.Expr:
        terms, *values = node.args
        return sp.Add(
            *(node.func(terms, *parts) for parts in product(*(sp.Add.make_args(distributed(v)) for v in values)))
        )

    return expression.replace(lambda node: isinstance(node, Average | Covariance), opened)


def compact(expression: sp.Expr) -> sp.Expr:
    """The shortest of a few factorings that leave y - mu whole, case by case."""
    if cases := [node for node in sp.ordered(expression.atoms(When)) if node.args[2:] != (1, 0)]:
        branches = [expression.xreplace({case: case.args[side] for case in cases}) for side in (2, 3)]
        if len({case.args[:2] for case in cases}) == 1:
            return When(*cases[0].args[:2], *map(compact, branches))
    expression = term_by_term(expression)
    if size(expression) > _LONGEST_REWORKED:
        return min(factored(expression, is_residual), expression, key=size)
    sums = (expression, distributed(expression))
    by_terms = [sp.Add(*(factored(term, is_residual) for term in sp.Add.make_args(total))) for total in sums]
    forms = (
        *_in_residuals(expression),
        _by_response(factored(expression)),
        factored(expression, is_residual),
        *by_terms,
        sp.factor_terms(expression),
        factored(expression),
        expression,
    )
    return min((logarithms_of_ratios(_as_squares(merged(form))) for form in forms), key=size)


def _by_response(expression: sp.Expr) -> sp.Expr:
    """With y written once in each factor: (1 - p) y - 1 for y - p y - 1."""

    def collected(total: sp.Expr) -> sp.Expr:
        return sp.collect(total, [s for s in sp.ordered(total.free_symbols) if is_residual(sp.Tuple(s))], factored)

    return sp.Mul(*(collected(f) if f.is_Add and f.is_polynomial() else f for f in sp.Mul.make_args(expression)))


def _in_residuals(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Factored with a difference like y - mu as the variable, in place of y."""
    for residual in sp.ordered(node for node in expression.atoms(sp.Add) if is_residual(node)):
        y = next(symbol for symbol in sp.ordered(residual.free_symbols) if is_residual(sp.Tuple(symbol)))
        if abs(sign := residual.coeff(y)) == 1:
            whole = sp.Dummy()
            yield factored(expression.xreplace({y: whole + y - sign * residual})).xreplace({whole: sign * residual})


def _as_squares(expression: sp.Expr) -> sp.Expr:
    """(a - b)(a + b) as a^2 - b^2."""
    for first, second in combinations([f for f in sp.Mul.make_args(expression) if f.is_Add], 2):
        a, b = (first + second) / 2, (first - second) / 2
        if len(sp.Add.make_args(a)) + len(sp.Add.make_args(b)) == len(first.args) == len(second.args):
            return expression / (first * second) * (a**2 - b**2)
    return expression


def logarithms_of_ratios(expression: sp.Expr) -> sp.Expr:
    """log a - log b as log(a/b), where that is all there is in a bracket."""

    def joined(total: sp.Expr) -> sp.Expr:
        above = [term.args[0] for term in total.args if isinstance(term, sp.log)]
        below = [(-term).args[0] for term in total.args if isinstance(-term, sp.log)]
        return sp.log(above[0] / below[0]) if len(above) == len(below) == len(total.args) - 1 == 1 else total

    def turned(term: sp.Expr) -> sp.Expr:
        """With the minus sign of a product taken into the bracket."""
        total = next((f for f in term.args if f.is_Add and joined(f) != f), None)
        return term if total is None else -term / total * joined(-total)

    expression = expression.replace(lambda node: node.is_Mul and node.could_extract_minus_sign(), turned)
    return expression.replace(lambda node: node.is_Add, joined)


def with_gamma_shifted(expression: sp.Expr) -> sp.Expr:
    """Gamma(1/k)/k as Gamma(1 + 1/k), if that clears the denominator."""
    calls = {call: sp.gamma(call.args[0] + 1) / call.args[0] for call in expression.atoms(sp.gamma)}
    shifted = factored(expression.xreplace(calls)) if calls else expression
    return shifted if sp.denom(shifted) == 1 != sp.denom(expression) else expression
