"""The rewritings that an expert would make at sight. They come before differentiation, and cost no search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, permutations, product

import sympy as sp

from glmsym.core.functions import (
    BesselRatio,
    Expit,
    Expm1,
    Group,
    Log1p,
    LogAbs,
    LogRising,
    RisingRest,
    Softplus,
    StirlingRest,
    XLogY,
    spelled_out,
)
from glmsym.core.nodes import Component, Peak, Total
from glmsym.core.rational import distributed, factored, merged
from glmsym.derivation.logarithms import is_residual
from glmsym.derivation.probes import sign
from glmsym.derivation.stable import StableSplitter, oriented
from glmsym.lower.regimes import cost


class Rewriter(StableSplitter):
    """Proposes equal forms of an expression in the predictors; the search then scores them."""

    def alternatives(self, expression: sp.Expr) -> list[sp.Expr]:
        """Forms of a sum that are worth differentiating: as it is, and with the growth of each log gamma taken out."""
        forms = [expression, self._without_growth(expression)]
        return list(dict.fromkeys(self._with_expits(oriented(form)) for form in forms))

    def _without_growth(self, expression: sp.Expr) -> sp.Expr:
        def is_plain(x: sp.Expr) -> bool:
            return bool(x.has(*self.varying)) and self.never_zero(x) and sign(x, self.points) > 0

        for start, end, step in _rising_pairs(expression):
            if is_plain(x := start.args[0]) and not step.has(*self.varying):
                w = oriented(self.log(x))
                expression = expression.xreplace({end: RisingRest(0, w, step) + start + step * w})
        for node in sp.ordered(distributed(expression).atoms(sp.loggamma)):
            if is_plain(x := node.args[0]):
                w = oriented(self.log(x))
                expression = expression.xreplace({node: StirlingRest(0, w) + (x - sp.S.Half) * w - x})
        for node in sp.ordered(expression.atoms(sp.polygamma)):
            if node.args[0] < 2 and is_plain(x := node.args[1]):
                w = oriented(self.log(x))
                slope, bend = StirlingRest(1, w), StirlingRest(2, w)
                forms = (w + (slope - sp.S.Half) / x, (x + sp.S.Half + bend - slope) / x**2)
                expression = expression.xreplace({node: forms[node.args[0]]})
        return expression

    def _with_expits(self, expression: sp.Expr) -> sp.Expr:
        """Each fraction in exp(eta) that multiplies something else, or stands in a log gamma, in its shortest form."""

        def is_fraction(factor: sp.Expr) -> bool:
            return (
                all(isinstance(f, sp.exp) for f in factor.atoms(sp.Function))
                and factor.free_symbols <= set(self.varying)
                and factor.has(sp.exp)
            )

        def shortest(fraction: sp.Expr) -> sp.Expr:
            return min(self.products(fraction), key=cost) if fraction.has(sp.Pow) else fraction

        expression = expression.xreplace(
            {node: sp.loggamma(self._with_expits(node.args[0])) for node in expression.atoms(sp.loggamma)}
        )
        fractions: dict[sp.Expr, sp.Expr] = {}
        for term in sp.Add.make_args(distributed(expression, is_residual)):
            inner, outer = sp.sift(sp.Mul.make_args(term), lambda f: f.is_Rational or is_fraction(f), binary=True)
            fractions[sp.Mul(*outer)] = fractions.get(sp.Mul(*outer), sp.S.Zero) + sp.Mul(*inner)
        return sp.Add(*(shortest(fraction) * rest for rest, fraction in fractions.items()))

    def arrangements(self, expression: sp.Expr) -> list[sp.Expr]:
        """A derivative as it came, as one product, term by term, and with common factors outside."""
        terms = [factored(term, is_residual) for term in sp.Add.make_args(distributed(expression, is_residual))]
        forms = [expression, factored(expression, is_residual), sp.Add(*terms), _nested(terms)]
        if len(self.varying) > 1:
            forms.append(_nested([_in_one_exponential(term) for term in terms]))
        if squares := [n for n in expression.atoms(Log1p) if n.args[0].is_nonnegative and n.args[0].has(sp.exp)]:
            forms.append(forms[3].xreplace({node: Softplus(self.log(node.args[0])) for node in squares}))
        plain = spelled_out(expression)
        if all(isinstance(call, sp.exp) for call in plain.atoms(sp.Function)) and cost(plain) < 150:
            forms += sorted(self.products(plain), key=cost)[:3]
        return forms

    def products(self, expression: sp.Expr) -> Iterator[sp.Expr]:
        """Forms of a fraction in which each factor a + b exp(z) is an expit, and each a - b exp(z) an expm1."""
        options = [self._factor_forms(factor) for factor in sp.Mul.make_args(factored(expression, is_residual))]
        return (merged(sp.Mul(*choice)) for choice in islice(product(*options), 27))

    def _factor_forms(self, factor: sp.Expr) -> list[sp.Expr]:
        base, power = factor.as_base_exp()
        fixed, varying = base.as_independent(*self.varying, as_Add=True)
        if not (base.is_Add and power.is_Integer and varying.has(sp.exp) and not varying.is_Add):
            return [factor]
        if not (self.never_zero(fixed) and self.never_zero(varying)):
            return [factor]
        z = oriented(self.log(varying) - self.log(fixed))
        if sign(fixed * varying, self.points) > 0:
            first, second = fixed / Expit(-z), varying / Expit(z)
        else:
            first, second = -fixed * Expm1(z), -varying * Expm1(-z)
        shares = range(0, power + sp.sign(power), sp.sign(power))
        return [first**share * second ** (power - share) for share in shares]


def _in_one_exponential(term: sp.Expr) -> sp.Expr:
    """exp(a) expit(z) as exp(a - softplus(-z)): with several predictors, a factor alone can underflow."""
    factors = sp.Mul.make_args(term)
    if not any(isinstance(factor, sp.exp) for factor in factors):
        return term
    parts = (factor.as_base_exp() for factor in factors)
    return merged(
        sp.Mul(
            *(
                sp.exp(-power * Softplus(-base.args[0])) if isinstance(base, Expit) else base**power
                for base, power in parts
            )
        )
    )


def _nested(terms: Sequence[sp.Expr]) -> sp.Expr:
    """A sum with the factor that most terms share taken out, again and again, as in Horner's rule."""
    shares = Counter(f for term in terms for f in sp.Mul.make_args(term) if not f.is_Rational)
    factor = max(sp.ordered(shares), key=lambda f: (shares[f], cost(f)), default=None)
    if factor is None or shares[factor] < 2:
        return sp.Add(*terms)
    having, others = sp.sift(terms, lambda term: factor in sp.Mul.make_args(term), binary=True)
    return factor * _nested([sp.Mul(*(f for f in sp.Mul.make_args(term) if f != factor)) for term in having]) + _nested(
        others
    )


def _rising_pairs(expression: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """The nodes of each log gamma(x + step) - log gamma(x), and its step, which shares no symbol with x."""
    free = list(sp.ordered(expression.atoms(sp.loggamma)))
    for start, end in permutations(list(free), 2):
        step = factored(end.args[0] - start.args[0])
        is_rising = step != 0 and not step.is_nonpositive and (step.is_Add or not step.could_extract_minus_sign())
        is_pair = expression.coeff(end) == -expression.coeff(start) != 0 and start in free and end in free
        if is_pair and is_rising and start.free_symbols and not step.free_symbols & start.free_symbols:
            free = [node for node in free if node not in (start, end)]
            yield start, end, step


def with_rising_factorials(expression: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """log gamma(x + step) - log gamma(x) as one node, for an x that may be huge and is not the response."""
    for start, end, step in _rising_pairs(expression):
        if not start.has(y):
            expression = expression.xreplace({end: LogRising(start.args[0], step) + start})
    return expression


def with_bessel_ratios(expression: sp.Expr) -> sp.Expr:
    """Bessel functions of neighbouring orders, by their recurrence, as multiples of the lowest, which then cancels."""
    calls = list(sp.ordered(expression.atoms(sp.besseli)))
    if len(calls) < 2 or not all(
        call.args[1] == calls[0].args[1] and (call.args[0] - calls[0].args[0]).is_Integer for call in calls
    ):
        return expression
    order, x = min(calls, key=lambda call: call.args[0] - calls[0].args[0]).args
    lowest = sp.besseli(order, x)
    ladder = [lowest, lowest * BesselRatio(order, x)]
    for step in range(1, max(int(call.args[0] - order) for call in calls)):
        ladder.append(ladder[-2] - 2 * (order + step) / x * ladder[-1])
    return factored(expression.xreplace({call: ladder[call.args[0] - order] for call in calls}))


def with_zero_logs(expression: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """x log(x) as a node that is 0 at x = 0, for the edges of a discrete support."""
    terms = sp.Add.make_args(distributed(expression))
    weights: dict[sp.Expr, sp.Expr] = {}
    for term in terms:
        logs = [f for f in sp.Mul.make_args(term) if isinstance(f, sp.log | Log1p | LogAbs) and f.has(y)]
        key = logs[0] if len(logs) == 1 else sp.S.One
        weights[key] = weights.get(key, sp.S.Zero) + merged(term / key)
    result = weights.pop(sp.S.One, sp.S.Zero)
    for node, weight in weights.items():
        argument = node.args[0] + int(isinstance(node, Log1p))
        result += weight * node if argument.is_positive else XLogY(weight, argument)
    return result


def shifted_by_peak(expression: sp.Expr) -> sp.Expr:
    """A sum of exponentials over the entries with its largest exponent taken out, and each entry as a share of it."""
    for node in sp.ordered(expression.atoms(Total)):
        if isinstance(power := node.args[0], sp.exp):
            share, log_total = Component("share of the sum", positive=True), sp.Dummy(real=True)
            rewritten = expression.xreplace({node: sp.exp(log_total)}).subs(power, share * sp.exp(log_total))
            rewritten = sp.Add(*map(merged, sp.Add.make_args(distributed(rewritten))))
            if not any(part.has(log_total) for part in rewritten.atoms(sp.exp)):
                peak = Peak(power.args[0])
                shifted = sp.exp(power.args[0] - peak)
                names = {share: Group(shifted / Total(shifted)), log_total: Group(peak + sp.log(Total(shifted)))}
                expression = rewritten.xreplace(names)
    return expression
