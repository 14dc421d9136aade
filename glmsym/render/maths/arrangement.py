"""The order, signs and grouping that a person gives to terms and factors, all of which SymPy's own form has lost."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import sympy as sp

from glmsym.core.functions import normal_density
from glmsym.core.nodes import DELTA, Last, LogSum, Other, Product, Series, Total, When, inputs
from glmsym.core.precise import Point
from glmsym.derivation.logarithms import is_residual
from glmsym.derivation.probes import sign

LOGARITHMS = (sp.log, sp.loggamma, LogSum)
ODD = (sp.sin, sp.sign)
REPEATED = (Total, Product, Series)
VARIANCE = sp.Dummy("variance", positive=True)


class Root(sp.Function):
    """A square root that SymPy may not split into factors."""


class Logarithm(sp.Function):
    """A logarithm that SymPy may not evaluate."""


class BellNumber(sp.Function):
    is_positive = True


class Zeta(sp.Function):
    """Zeta(n, s) is the nth derivative of Riemann's function."""


class Bell(sp.Function):
    """The standard normal density, kept whole so that it prints as the slope of Phi."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self


class Leading(sp.Function):
    """The sum over every entry but the last."""


class Lettered(sp.Function):
    """A function that the document defines and names."""

    letter: str


def lettered(letter: str) -> sp.FunctionClass:
    return type(f"Lettered {letter}", (Lettered,), {"letter": letter})


def engine_form(expression: sp.Expr) -> sp.Expr:
    """The expression without `Bell` and `Leading`, so that it can be evaluated."""
    return expression.replace(Bell, normal_density).replace(Leading, lambda entry: Total(entry) - Last(entry))


@dataclass
class Quotient:
    negative: bool
    above: list[sp.Expr]
    below: list[sp.Expr]


@dataclass(frozen=True)
class Arranger:
    """`points` stand for the domain, and settle which way round a difference is positive."""

    response: Collection[sp.Symbol]
    known: Collection[sp.Symbol]
    points: Sequence[Point]
    _minuses: dict[sp.Expr, bool] = field(default_factory=dict)

    def terms(self, total: sp.Expr) -> list[sp.Expr]:
        """What joins y to the parameters comes first and constants last, but a short sum starts with a plus."""
        terms = sorted(_joined_logarithms(total, self.response), key=self._term_key)
        is_polynomial = total.is_polynomial() and not total.has(DELTA)
        if is_polynomial:
            terms.sort(key=lambda term: (self._role(term), -_degree(term)))
        if self._role(terms[0]) != 0:  # a difference between y and what is expected of it
            terms.sort(key=lambda term: self._role(term) != 2)
        if terms[-1] == 1 and all(_follows_one(term) for term in terms[:-1]):
            terms.insert(0, terms.pop())
        positive = [term for term in terms if not self._has_minus(term)]
        if (
            positive
            and self._has_minus(terms[0])
            and (len(terms) <= 3 or self._role(positive[0]) == self._role(terms[0]))
        ):
            known = [term for term in positive if self._role(term) == 3 and is_polynomial]
            first = (known or positive)[0]
            terms.remove(first)
            terms.insert(0, first)
        return terms

    def _has_minus(self, term: sp.Expr) -> bool:
        """As it is printed, once the differences in it have been turned the right way round."""
        if term not in self._minuses:
            self._minuses[term] = self.quotient(term).negative if term.is_Mul or term.is_Pow else is_negative(term)
        return self._minuses[term]

    def _role(self, node: sp.Expr) -> int:
        """0 with both y and a parameter, 1 with a parameter, 2 with y, 3 with known parameters only, 4 for a number."""
        symbols = node.free_symbols
        has_response = any(y in symbols for y in self.response)
        if any(symbol not in self.response and symbol not in self.known for symbol in symbols):
            return 0 if has_response else 1
        return 2 if has_response else 3 if symbols else 4

    def _term_key(self, term: sp.Expr) -> tuple[object, ...]:
        rest = term.as_coeff_Mul()[1]
        return self._role(term), is_negative(term), not term.has(DELTA), sp.count_ops(rest), sp.default_sort_key(rest)

    def quotient(self, product: sp.Expr) -> Quotient:
        number, powers = sp.S.One, []
        for factor in _factors(_with_tangents(product)):
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if factor.is_Rational:
                number *= factor
            elif isinstance(base, ODD) and exponent.is_Integer and self.is_backwards(base.args[0]):
                number *= (-1) ** exponent
                powers.append((base.func(-base.args[0], evaluate=False), exponent))
            elif base.is_Add and exponent.is_Integer and (content := base.primitive()[0]).is_Integer:
                number *= content**exponent
                powers.append((base / content, exponent))
            else:
                powers.append((base, exponent))
        for is_free in (False, True):
            for position, (base, exponent) in enumerate(powers):
                if base.is_Add and exponent.is_Integer and (side := self._orientation(base)) < 1:
                    absorbs = is_free and number < 0 and exponent.is_odd and base != product
                    if side < 0 or absorbs:
                        powers[position], number = (-base, exponent), number * (-1) ** exponent
        scale, powers = _under_one_root(abs(number), powers)
        above = [_power(base, exponent) for base, exponent in powers if not _goes_below(exponent)]
        below = [_power(base, -exponent) for base, exponent in powers if _goes_below(exponent)]
        above, below = (
            [sp.Integer(whole)] * (whole != 1) + sorted(factors, key=self._factor_key)
            for whole, factors in ((scale.p, above), (scale.q, below))
        )
        return Quotient(bool(number < 0), above, below)

    def is_backwards(self, node: sp.Expr) -> bool:
        return bool(node.is_Add and self._orientation(node) < 0)

    def _orientation(self, total: sp.Expr) -> int:
        """1 if the sum is the right way round, -1 if its negative is, and 0 if either will do."""
        signs = {self._has_minus(term) for term in total.args}
        if len(signs) == 1:
            return -1 if True in signs else 1
        is_complement = len(total.args) == 2 and any(term.is_number for term in total.args) and total.has(sp.Pow)
        has_natural_sign = (self._role(total) in (1, 2) or is_complement) and not total.has(sp.log, sp.polygamma)
        if has_natural_sign and (side := self._sign(total)):
            return side
        if self._role(total) == 3 and self._sign(total) > 0:  # such as 2 - p, for a known p between 1 and 2
            return 1
        observed = [term for term in total.args if term.has(*self.response)]
        if len(observed) > 1 and len(total.free_symbols & set(self.response)) > 1:  # one entry, less its prediction
            observed = [term for term in observed if self._role(term) == 2]
        if len(observed) == 1 and self._role(observed[0]) == 2 and not total.has(*REPEATED, Leading):
            return -1 if is_negative(observed[0]) else 1
        return 0

    def _sign(self, total: sp.Expr) -> int:
        """0 if it changes on the domain, or cannot be evaluated."""
        is_evaluable = not total.has(Root, Logarithm, Zeta, Bell, BellNumber, Leading, Lettered) and set(
            inputs(total)
        ) <= set(self.points[0])
        return sign(total, self.points) if is_evaluable else 0

    def _factor_key(self, factor: sp.Expr) -> tuple[object, ...]:
        base = factor.base if factor.is_Pow else factor
        if isinstance(base, sp.binomial) or (base.is_number and not isinstance(base, (*LOGARITHMS, Logarithm))):
            kind = 0
        elif base == VARIANCE:
            kind = 6
        elif base.is_Symbol or isinstance(base, Last | Other):
            kind = 1 + (isinstance(base, Last | Other) or (factor.is_Pow and not factor.exp.is_number))
        elif isinstance(base, (*REPEATED, Leading)):
            kind = 8
        elif isinstance(base, (*LOGARITHMS, Logarithm, When, sp.sin, sp.cos)):
            kind = 7
        else:
            kind = 3 if base.is_Add or base.is_Mul else 4 if isinstance(base, Root) else 5 + (base.func != sp.exp)
        order = (2, 1, 3, 0, 0)[self._role(base)] if kind < 3 else not (base.is_Add and is_residual(base))
        return kind, order, sp.count_ops(base), sp.default_sort_key(factor)


def is_negative(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_negative)


def _follows_one(term: sp.Expr) -> bool:
    """People write 1 + e^x and 1 + y/s, but k + 1."""
    return is_negative(term) or term.has(sp.exp) or any(_goes_below(p.exp) for p in term.atoms(sp.Pow))


def _with_tangents(product: sp.Expr) -> sp.Expr:
    for sine, cosine, tangent in ((sp.sinh, sp.cosh, sp.tanh), (sp.sin, sp.cos, sp.tan)):
        for node in sp.ordered(product.atoms(sine)):
            shorter = product.xreplace({node: tangent(node.args[0]) * cosine(node.args[0])})
            product = shorter if product.has(cosine) and not shorter.has(cosine) else product
    return product


def _degree(term: sp.Expr) -> int:
    return sum(int(factor.as_base_exp()[1]) for factor in sp.Mul.make_args(term) if not factor.is_number)


def _factors(product: sp.Expr) -> list[sp.Expr]:
    return [part for factor in product.args for part in _factors(factor)] if product.is_Mul else [product]


def _goes_below(exponent: sp.Expr) -> bool:
    if exponent.is_Add:
        return all(term.as_coeff_Mul()[0].is_Integer and _goes_below(term) for term in exponent.args)
    return is_negative(exponent) and (exponent.is_Rational or (-exponent).is_Symbol)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return base if exponent == 1 else sp.Pow(base, exponent, evaluate=False)


def _under_one_root(
    number: sp.Rational, powers: list[tuple[sp.Expr, sp.Expr]]
) -> tuple[sp.Rational, list[tuple[sp.Expr, sp.Expr]]]:
    """sqrt(2)/(2 sqrt(pi) sqrt(v)) as 1/sqrt(2 pi v)."""
    roots, rest = sp.sift(powers, lambda power: power[1].is_Rational and power[1].q == 2, binary=True)
    if not any(abs(exponent) == sp.S.Half for _, exponent in roots):
        return number, powers
    factors = []
    for base, exponent in roots:
        if base.is_Integer and exponent == sp.S.Half and number.q % base == 0:
            number, exponent = number * base, -exponent
        factors.append(base ** (2 * exponent))
    side = -1 if all(abs(sp.numer(factor)) == 1 for factor in factors) else 1
    radicand = sp.Mul(*(factor**side for factor in factors), evaluate=False)
    return number, [*rest, (Root(radicand), sp.Integer(side))]


def _joined_logarithms(total: sp.Expr, response: Collection[sp.Symbol]) -> list[sp.Expr]:
    """log(2)/2 + log(pi)/2 + log(v)/2 as log(2 pi v)/2."""

    def is_plain(term: sp.Expr) -> bool:
        logarithm = term.as_coeff_Mul()[1]
        return isinstance(logarithm, sp.log) and logarithm.args[0].is_Atom and not term.has(*response)

    logs, terms = sp.sift(total.args, is_plain, binary=True)
    by_weight = sp.sift(logs, lambda term: abs(term.as_coeff_Mul()[0]))
    for weight, group in by_weight.items():
        if not any(term.is_number for term in group):
            terms += group
            continue
        signed = -weight if all(map(is_negative, group)) else weight
        powers = (logarithm.args[0] ** (number / signed) for number, logarithm in (t.as_coeff_Mul() for t in group))
        terms.append(signed * Logarithm(sp.Mul(*powers)))
    return list(terms)
