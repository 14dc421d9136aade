"""Factoring, with every function call as an unknown. FLINT does in a millisecond what `simplify` may never finish."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import lcm
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

MAX_DEGREE = 60
MAX_MONOMIALS = 3000

Unknown = tuple[sp.Expr, sp.Expr]  # base and exponent, the exponent without its numeric factor


class _TooLarge(Exception):
    pass


def _never(node: sp.Expr) -> bool:
    return False


@lru_cache(maxsize=20_000)
def factored(expression: sp.Expr, whole: Callable[[sp.Expr], bool] = _never) -> sp.Expr:
    """A product of powers of irreducible sums, or the expression itself if that would be huge.

    Sums for which `whole` holds are left as they are.
    """
    if not expression.has(sp.Add):
        return merged(expression)
    try:
        return _Field(expression, whole).factored(expression)
    except (_TooLarge, ZeroDivisionError):
        return expression


def merged(expression: sp.Expr) -> sp.Expr:
    """Powers of one base in a product, such as exp(a) * exp(b), as a single power."""
    exponents: dict[sp.Expr, sp.Expr] = {}
    for factor in sp.Mul.make_args(expression):
        base, exponent = factor.as_base_exp() if not factor.is_Rational else (factor, sp.S.One)
        exponents[base] = exponents.get(base, sp.S.Zero) + exponent
    return sp.Mul(*(base**exponent for base, exponent in exponents.items()))


def distributed(node: sp.Expr, whole: Callable[[sp.Expr], bool] = _never) -> sp.Expr:
    """Products of sums multiplied out, but not inside a denominator or a function, nor sums that are `whole`."""
    if node.is_Add:
        return sp.Add(*(distributed(term, whole) for term in node.args))
    terms = [sp.S.One]
    for factor in sp.Mul.make_args(node):
        parts = sp.Add.make_args(distributed(factor, whole)) if factor.is_Add and not whole(factor) else (factor,)
        terms = [term * part for term in terms for part in parts]
    return sp.Add(*terms)


@lru_cache(maxsize=20_000)
def tidy(expression: sp.Expr) -> sp.Expr:
    """The shortest of a few cheap rewritings, inside functions too."""
    inner = {node: node.func(*map(tidy, node.args)) for node in _calls(expression)}
    expression = expression.xreplace(inner)
    product = factored(expression)
    by_terms = sp.Add(*map(factored, sp.Add.make_args(expression)))
    return min((product, by_terms, expression), key=sp.count_ops)


def _calls(node: sp.Expr) -> Iterator[sp.Expr]:
    """The outermost functions, and powers that are not whole."""
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
        for argument in node.args:
            yield from _calls(argument)
    elif node.args:
        yield node


class _Field:
    """Fractions of polynomials in the unknowns of one expression."""

    def __init__(self, expression: sp.Expr, whole: Callable[[sp.Expr], bool]) -> None:
        self.whole = whole
        # Each unknown is a root of its power fine enough that every use of it has a whole exponent.
        self.roots: dict[Unknown, int] = {}
        leaves = list(self._leaves(expression))
        self.size = len(leaves)
        for leaf in leaves:
            for unknown, power in self._powers(leaf):
                self.roots[unknown] = lcm(self.roots.get(unknown, 1), power.q)
        self.unknowns = sorted(self.roots, key=sp.default_sort_key)
        self.ring = fmpq_mpoly_ctx.get(("x", len(self.unknowns) or 1), "lex")
        self.generators = dict(zip(self.unknowns, self.ring.gens(), strict=False))

    def _is_leaf(self, node: sp.Expr) -> bool:
        return not (node.is_Mul or (node.is_Add and not self.whole(node)) or (node.is_Pow and node.exp.is_Integer))

    def _leaves(self, node: sp.Expr) -> Iterator[sp.Expr]:
        if not self._is_leaf(node):
            for argument in node.args:
                yield from self._leaves(argument)
        elif not node.is_Rational:
            yield node

    def _powers(self, leaf: sp.Expr) -> list[tuple[Unknown, sp.Rational]]:
        base, exponent = leaf.as_base_exp()
        if leaf.is_Add:
            return [((_primitive(leaf)[1], exponent), exponent)]
        if (leaf.is_number and base != sp.pi) or (base.is_Add and exponent.is_Rational):
            return [((leaf, sp.S.One), sp.S.One)]
        terms = (term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(sp.expand_mul(exponent, deep=False)))
        return [((base, rest), number) for number, rest in terms]

    def fraction(self, node: sp.Expr) -> tuple[Any, Any]:
        one = self.ring.constant(1)
        if node.is_Rational:
            return one * fmpq(node.p, node.q), one
        if self._is_leaf(node):
            parts = [((self.generators[u], one), power * self.roots[u]) for u, power in self._powers(node)]
        elif node.is_Add:
            top, bottom = one * 0, one
            for above, below in map(self.fraction, node.args):
                common = bottom.gcd(below)
                top, bottom = _bounded(top * (below / common) + above * (bottom / common)), bottom * (below / common)
            return top, _bounded(bottom)
        else:
            parts = (
                [(self.fraction(node.base), node.exp)] if node.is_Pow else [(self.fraction(f), 1) for f in node.args]
            )
        number = _primitive(node)[0] if node.is_Add else sp.S.One
        top, bottom = one * number.p, one * number.q
        for (above, below), power in parts:
            if abs(power) > MAX_DEGREE or max(len(above), len(below)) ** min(abs(power), 4) > MAX_MONOMIALS**2:
                raise _TooLarge
            above, below = (above, below) if power > 0 else (below, above)
            top, bottom = _bounded(top * above ** int(abs(power))), _bounded(bottom * below ** int(abs(power)))
        return top, bottom

    def factored(self, node: sp.Expr) -> sp.Expr:
        top, bottom = self.fraction(node)
        if top == 0:
            return sp.S.Zero
        if bottom == 0:
            raise ZeroDivisionError
        common, factors = top.gcd(bottom), []
        for polynomial, side in ((top / common, 1), (bottom / common, -1)):
            number, irreducibles = polynomial.factor()
            if sum(len(part) for part, _ in irreducibles) > 200 + 4 * self.size:
                raise _TooLarge  # far longer than what it came from, and slow to turn back
            factors.append(sp.Rational(int(number.p), int(number.q)) ** side)
            factors += [self._expression(part) ** (side * int(power)) for part, power in irreducibles]
        return merged(sp.Mul(*factors))

    def _expression(self, polynomial: Any) -> sp.Expr:
        terms = []
        for powers, number in polynomial.terms():
            factors = (
                base ** (exponent * sp.Rational(int(power), self.roots[base, exponent]))
                for (base, exponent), power in zip(self.unknowns, powers, strict=False)
                if power
            )
            terms.append(merged(sp.Mul(sp.Rational(int(number.p), int(number.q)), *factors)))
        return sp.Add(*terms)


def _primitive(total: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A number, and the one sum that stands for all multiples of this one."""
    number, rest = total.primitive()
    return (
        (-number, -rest)
        if max(rest.args, key=lambda t: str(t.as_coeff_Mul()[1])).as_coeff_Mul()[0] < 0
        else (number, rest)
    )


def _bounded(polynomial: Any) -> Any:
    if len(polynomial) > MAX_MONOMIALS or polynomial.total_degree() > 4 * MAX_DEGREE:
        raise _TooLarge
    return polynomial
