"""A log-density as a sum of products: something in the parameters times something in y."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np
import sympy as sp

from glmsym.core.limits import substitute
from glmsym.core.nodes import Below, When, indicator
from glmsym.core.precise import Point, value
from glmsym.core.rational import factored, merged
from glmsym.derivation.probes import sign

Pair = tuple[sp.Expr, sp.Expr]

MAX_PAIRS = 2000


def separate(
    node: sp.Expr, varying: Sequence[sp.Symbol], response: Sequence[sp.Symbol], points: Sequence[Point]
) -> list[Pair]:
    """Pairs (u, t) whose products sum to `node`. Each t is free of `varying`; each u is free of y where it can be.

    Factors in neither, such as known parameters, go with u.
    """

    def pairs(node: sp.Expr) -> list[Pair]:
        if not node.has(*response):
            return [(node, sp.S.One)]
        if node.is_Add:
            return [pair for term in node.args for pair in pairs(term)]
        if node.is_Mul:
            return multiplied([pairs(factor) for factor in node.args])
        if not node.has(*varying):
            return [sp.factor_terms(node).as_independent(*response, as_Add=False)]
        parts = unmixed(node)
        return parts if parts and not any(u.has(*response) for u, _ in parts) else [(node, sp.S.One)]

    def multiplied(factors: list[list[Pair]]) -> list[Pair]:
        if np.prod([float(len(factor)) for factor in factors]) > MAX_PAIRS:
            return [(sp.Mul(*(sp.Add(*(u * t for u, t in factor)) for factor in factors)), sp.S.One)]
        return [(sp.Mul(*(u for u, _ in c)), merged(sp.Mul(*(t for _, t in c)))) for c in product(*factors)]

    def unmixed(node: sp.Expr) -> list[Pair]:
        if isinstance(node, When):
            subject, point, there, elsewhere = node.args
            jump, result = there, []
            for u, t in pairs(elsewhere):
                at_point = substitute(t, {subject: point})
                is_defined = not at_point.has(sp.nan, sp.zoo, sp.oo)
                jump -= u * at_point if is_defined else 0
                result.append((u, t if is_defined else When(subject, point, 0, t)))
            return [(jump, indicator(subject, point)), *result]
        if isinstance(node, Below):
            sides, masks = node.args[:2], ((1, 0), (0, 1))
            return (
                [
                    (u, Below(*sides, *(t * entry for entry in mask)))
                    for branch, mask in zip(node.args[2:], masks, strict=True)
                    for u, t in pairs(branch)
                ]
                if not sp.Tuple(*sides).has(*varying)
                else []
            )
        if isinstance(node, sp.sin | sp.cos | sp.sinh | sp.cosh) and (wider := sp.expand_trig(node)) != node:
            return pairs(wider)
        base, exponent = node.as_base_exp()
        if exponent.is_Integer and 1 < exponent <= 8:
            return multiplied([pairs(base)] * int(exponent))
        if base == node:
            return []
        if not base.has(*varying, *response):
            terms = [u * t for u, t in pairs(exponent)]
            in_y, rest = sp.sift(terms, lambda term: not term.has(*varying) and term.has(*response), binary=True)
            return [(base ** sp.Add(*rest), base ** sp.Add(*in_y))]
        parts = pairs(factored(base))
        if len(parts) == 1 and not exponent.has(*varying, *response):
            side = -1 if sign(parts[0][1], points) < 0 else 1
            return [((side * parts[0][0]) ** exponent, (side * parts[0][1]) ** exponent)]
        return []

    return pairs(node)


def relation(target: sp.Expr, basis: Sequence[sp.Expr], points: Sequence[Point]) -> list[sp.Rational] | None:
    """Rational c such that target = c[0] + c[1] * basis[0] + ... at every point, if there are any."""
    table = np.array([[1.0, *(value(e, point, floor=1e-25) for e in (*basis, target))] for point in points])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < len(basis) + 4:
        return None
    table /= np.abs(table).max(axis=1, keepdims=True)
    fractions = [Fraction(c).limit_denominator(1000) for c in np.linalg.lstsq(table[:, :-1], table[:, -1])[0]]
    if np.abs(table[:, :-1] @ np.array(fractions, float) - table[:, -1]).max() > 1e-13:
        return None
    return [sp.Rational(c.numerator, c.denominator) for c in fractions]
