"""Calculus and the canonical form for vectors of symbolic length, by way of one generic entry.

Each sum over the entries is held as a scalar unknown, which SymPy's own `Sum` gets silently wrong.
"""

from collections.abc import Sequence

import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.core.nodes import DELTA, Component, Last, Other, Total, rank
from glmsym.core.precise import Point
from glmsym.core.rational import distributed
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.inversion import invert
from glmsym.derivation.logarithms import gathered, total
from glmsym.derivation.probes import extended
from glmsym.derivation.separation import separate
from glmsym.spec.model import Model

ETA = Component("eta", real=True)


def derivative(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """d/d symbol. In a Component, a scalar gives the generic entry of a vector, and a vector that of a matrix."""
    if not isinstance(symbol, Component):
        return expression.diff(symbol).replace(sp.DiracDelta, lambda *_: sp.S.Zero)  # away from any kink
    sums = {node: sp.Dummy(real=True) for node in sp.ordered(expression.atoms(Total)) if node.has(symbol)}
    if any(node.args[0].has(*sums) for node in sums):
        raise GlmsymError("a sum over the entries inside a function inside another such sum is not supported")
    frozen, is_vector = expression.xreplace(sums), rank(expression) == 1
    slope = DELTA * frozen.diff(symbol) if is_vector else sp.S.Zero
    for node, unknown in sums.items():
        inner = node.args[0].diff(symbol)
        slope += frozen.diff(unknown) * (Other(inner) if is_vector else inner)
    return slope.xreplace({unknown: node for node, unknown in sums.items()})


def differentiated(expression: sp.Expr, symbols: Sequence[sp.Symbol]) -> sp.Expr:
    for symbol in symbols:  # one at a time, since SymPy rearranges a higher derivative
        expression = derivative(expression, symbol)
    return expression


def inner_product(natural: Sequence[sp.Expr], statistics: Sequence[sp.Expr]) -> sp.Expr:
    products = sp.Add(*(u * t for u, t in zip(natural, statistics, strict=True)))
    return Total(products) if rank(products) else products


def with_constraints(expression: sp.Expr, model: Model) -> sp.Expr:
    """Sums taken term by term, with those that the domains fix replaced by their values."""
    fixed = {Total(symbol): sp.S.One for symbol, domain in model.parameters.items() if domain.kind == "simplex"}
    if model.support.kind in ("classes", "counts", "simplex"):
        fixed[Total(model.y)] = model.support.upper if model.support.kind == "counts" else sp.S.One
    return expression.replace(Total, total).xreplace(fixed)


def group_entries(model: Model, log_density: sp.Expr, points: Sequence[Point]) -> CanonicalForm | None:
    """The canonical form with its inverse, where one sum pairs each entry of y with that of the parameter."""
    (parameter, domain), y = next(iter(model.parameters.items())), model.y
    terms = sp.Add.make_args(distributed(log_density))
    joint = [term.as_independent(y, as_Add=False) for term in terms if term.has(y) and term.has(parameter)]
    if not all(isinstance(node, Total) and not factor.has(parameter) for factor, node in joint):
        return None
    pairs = separate(sp.Add(*(factor * node.args[0] for factor, node in joint)), [parameter], [y], points)
    statistics = {t for _, t in pairs}
    if len(statistics) != 1 or any(u.has(y, Total) for u, _ in pairs):
        return None
    statistic, natural = statistics.pop(), sp.Add(*(u for u, _ in pairs))
    normaliser = -sp.Add(*(term for term in terms if term.has(parameter) and not term.has(y)))
    fixed_total = with_constraints(Total(statistic), model)
    has_reference = not fixed_total.has(y)
    if has_reference != (domain.kind == "simplex"):
        return None
    at_last = natural.xreplace({parameter: Last(parameter)}) if has_reference else sp.S.Zero
    natural = gathered(natural - at_last, points)
    inverse = _inverse(natural, parameter, extended(points, {ETA: natural}))
    if inverse is None:
        return None
    return CanonicalForm(
        eta=(ETA,),
        natural_parameter=(natural,),
        sufficient_statistic=(statistic,),
        log_normaliser=normaliser - fixed_total * at_last,
        log_base_measure=sp.Add(*(term for term in terms if not term.has(parameter))),
        inverse=inverse,
        has_reference=has_reference,
    )


def _inverse(natural: sp.Expr, parameter: Component, points: Sequence[Point]) -> dict[sp.Symbol, sp.Expr] | None:
    """Solve for the generic entry given the last; then for the last, from the entries' summing to 1."""
    last = sp.Symbol("last entry", positive=True)
    points = extended(points, {last: Last(parameter)})
    entry = invert([natural.xreplace({Last(parameter): last}) - ETA], [parameter], points)
    if entry is None or not entry[parameter].has(last):
        return entry
    reference = invert([total(entry[parameter]) - 1], [last], points)
    return reference and {Last(parameter): reference[last], parameter: entry[parameter].xreplace(reference)}
