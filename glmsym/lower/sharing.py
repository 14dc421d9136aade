"""Which subexpressions get a line of their own: those used twice, and those that would make a line too long."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp

from glmsym.core.functions import Group
from glmsym.core.nodes import LENGTH, Below, Index, Other, Terms, When, inputs
from glmsym.lower.regimes import cost

_LONG, _LONG_PART = 34, 14  # costs

Place = tuple[sp.Expr, int]  # a parent, and a position among its parts


def parts(node: sp.Expr) -> list[sp.Expr]:
    """The arguments, each without its sign or numeric factor. Brackets and what they hold are one thing."""
    return [bare(part) for part in (node.args[0].args if isinstance(node, Group) and node.args[0].args else node.args)]


def bare(node: sp.Expr) -> sp.Expr:
    """Of an expression and its negative, reciprocal or multiples, the one that gets the name."""
    if node.is_Mul and node.args[0].is_Rational:
        return bare(node.as_coeff_Mul()[1])
    if node.is_Pow and node.exp.is_Rational and node.exp < 0:
        return bare(node.base**-node.exp)
    if node.is_Add and len(node.args) == 2 and min(node.args, key=_precedence).as_coeff_Mul()[0] < 0:
        return -node
    return node


def _precedence(term: sp.Expr) -> tuple[object, ...]:
    """The term of a difference that people put first: y - mu, 1 - p, eta - log(theta)."""
    rest = term.as_coeff_Mul()[1]
    letters = {symbol.name.rstrip("0123456789") for symbol in rest.free_symbols}
    return "y" not in letters, rest != 1, "eta" not in letters, cost(rest), rest.sort_key()


def worth_naming(results: Sequence[sp.Expr], definitions: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Expr, Place]:
    """Each with the first place where it is used."""
    uses: Counter[sp.Expr] = Counter()
    places: dict[sp.Expr, Place] = {}
    needed = set()

    def visit(node: sp.Expr) -> None:
        node = definitions.get(node, node)
        for position, part in enumerate(parts(node)):
            places.setdefault(part, (node, position))
            is_branch = isinstance(node, Below | When) and position > 1 and cost(part) > 12
            is_long = cost(node) > _LONG and cost(part) > _LONG_PART and isinstance(part, sp.Add | Below | When | Group)
            is_hoisted = node.has(Index) and not part.has(Index) and cost(part) > 8
            if is_branch or is_hoisted or isinstance(part, Terms) or (is_long and not isinstance(node, sp.Tuple)):
                needed.add(part)
            uses[part] += 1
            if uses[part] == 1:
                visit(part)

    visit(sp.Tuple(*results))
    shared = {node for node, count in uses.items() if count > 1 and (cost(node) > 1 or _is_difference(node))}
    return {node: places[node] for node in shared | needed if _stands_alone(node)}


def _is_difference(node: sp.Expr) -> bool:
    return bool(node.is_Add and not any(term.is_number for term in node.args))


def _stands_alone(node: sp.Expr) -> bool:
    """Whether it is more than trivial, and can be computed outside the series that it may be part of."""
    is_trivial = not node.args or (node.is_number and cost(node) < 8) or node == LENGTH or isinstance(node, Other)
    return not is_trivial and not any(isinstance(symbol, Index) for symbol in inputs(node))


def parts_first(node: sp.Expr, definitions: Mapping[sp.Symbol, sp.Expr]) -> Iterator[sp.Expr]:
    for part in [definitions[node]] if node in definitions else parts(node):
        yield from parts_first(part, definitions)
    yield node
