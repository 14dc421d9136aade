"""Shared subexpressions as assignments, each named for its role."""

import builtins
import keyword
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from glmsym.core.functions import TABLE, Expit, Group, Softplus
from glmsym.core.nodes import (
    LENGTH,
    Average,
    Below,
    Covariance,
    Index,
    LogSum,
    Other,
    Peak,
    Terms,
    Total,
    When,
    inputs,
    rank,
)
from glmsym.core.precise import Point, value
from glmsym.lower.regimes import cost

_NOUNS = {
    Total: "total",
    Peak: "peak",
    Terms: "series",
    LogSum: "log_sum",
    Average: "average",
    Covariance: "covariance",
}
_LONG = 22  # the cost above which an expression is too much for one line


@dataclass(frozen=True)
class Stage:
    """The assignments that a group of results needs beyond those of the stages before it."""

    assignments: tuple[sp.Expr, ...]
    results: tuple[sp.Expr, ...]


def variable(name: str, taken: Collection[str]) -> str:
    """A Python name as near to `name` as is free."""
    name = "lam" if name == "lambda" else name
    if keyword.iskeyword(name) or hasattr(builtins, name):
        name += "_"
    return next(n for n in (name, *(f"{name}_{count}" for count in range(2, 10_000))) if n not in taken)


class Namer:
    """`roles` name the values that a reader knows; they are recognised by their values at `points`."""

    def __init__(
        self, roles: Mapping[str, sp.Expr], points: Sequence[Point], definitions: Mapping[sp.Symbol, sp.Expr]
    ) -> None:
        self.points, self.definitions = points[:3], definitions
        self.roles = {name: self._values(role) for name, role in roles.items()}

    def _values(self, node: sp.Expr) -> np.ndarray:
        return np.concatenate([np.ravel(value(node, point, floor=1e-25)) for point in self.points])

    def _role(self, node: sp.Expr) -> str | None:
        if (
            node.has(Index, Other)
            or node.is_number
            or not set(inputs(node)) <= set(self.points[0])
            or node.func not in (sp.Add, sp.Mul, sp.Pow, *TABLE)
        ):
            return None
        found = self._values(node)
        matches = (
            n for n, role in self.roles.items() if role.shape == found.shape and np.allclose(role, found, 1e-11, 0)
        )
        return next(matches, None)

    def stages(
        self, groups: Sequence[Sequence[sp.Expr]], names: dict[sp.Expr, str], reserved: Collection[str]
    ) -> list[Stage]:
        """Adds a name to `names` for everything that is assigned."""
        hints = self._worth_naming([result for group in groups for result in group])
        stages = []
        for group in groups:
            assignments = []
            for node in (node for result in group for node in self._parts_first(_positive(result))):
                is_new = node not in names and not (node.is_Add and -node in names)
                if is_new and (node in hints or node in self.definitions):
                    wish = node.name if node.is_Symbol else self._role(node) or hints[node] or _described(node, names)
                    names[node] = variable(wish, {*reserved, *names.values()})
                    assignments.append(node)
            stages.append(Stage(tuple(assignments), tuple(group)))
        return stages

    def _parts_first(self, node: sp.Expr) -> Iterator[sp.Expr]:
        for part in [self.definitions[node]] if node in self.definitions else _parts(node):
            yield from self._parts_first(_positive(part))
        yield node

    def _worth_naming(self, results: Sequence[sp.Expr]) -> dict[sp.Expr, str]:
        """What is used twice or would make a line too long, with a name where its place suggests one."""
        uses: Counter[sp.Expr] = Counter()
        hints: dict[sp.Expr, str] = {}
        needed = set()

        def visit(node: sp.Expr) -> None:
            uses[node] += 1
            if uses[node] > 1:
                return
            for part, hint in zip(map(_positive, _parts(node)), _hints(node), strict=False):
                hints[part] = hints.get(part) or hint
                is_branch = isinstance(node, Below | When) and hint and cost(part) > 6
                is_long = (
                    cost(node) > _LONG and cost(part) > 10 and (part.is_Add or isinstance(part, Below | When | Group))
                )
                if is_branch or is_long or isinstance(part, Terms):
                    needed.add(part)
                visit(part)

        for result in results:
            visit(_positive(result))
        shared = {node for node, count in uses.items() if count > 1 and (cost(node) > 1 or node.is_Add)}
        return {node: hints.get(node, "") for node in shared | needed if _stands_alone(node)}


def _parts(node: sp.Expr) -> tuple[sp.Expr, ...]:
    """Brackets and what they hold are one thing."""
    return node.args[0].args if isinstance(node, Group) and node.args[0].args else node.args  # type: ignore[no-any-return]


def _positive(node: sp.Expr) -> sp.Expr:
    """Of an expression and its negative, reciprocal or multiples, the one that gets the name."""
    if node.is_Mul and node.args[0].is_Rational:
        return _positive(node.as_coeff_Mul()[1])
    if node.is_Pow and node.exp.is_Rational and node.exp < 0:
        return _positive(node.base**-node.exp)
    if not node.is_Add:
        return node

    def precedence(term: sp.Expr) -> tuple[object, ...]:
        bare = term.as_coeff_Mul()[1]
        letters = {symbol.name.rstrip("0123456789") for symbol in bare.free_symbols}
        return "y" not in letters, bare != 1, "eta" not in letters, cost(bare), bare.sort_key()

    return -node if len(node.args) == 2 and min(node.args, key=precedence).as_coeff_Mul()[0] < 0 else node


def _stands_alone(node: sp.Expr) -> bool:
    """Whether it can be computed outside the series that it may be part of."""
    is_trivial = not node.args or (node.is_number and cost(node) < 8) or node == LENGTH or isinstance(node, Other)
    return not is_trivial and not any(isinstance(symbol, Index) for symbol in inputs(node))


def _hints(node: sp.Expr) -> list[str]:
    """What to call each argument of `node`, going by its place there."""
    if isinstance(node, Group):
        return [""] * len(_parts(node))
    if isinstance(node, Below):
        return ["", "", *(("near_zero", "elsewhere") if isinstance(node.args[0], sp.Abs) else ("below", "above"))]
    if isinstance(node, When):
        return [
            "",
            "",
            f"at_{node.args[1]}" if node.args[1].is_Integer and node.args[1] >= 0 else "at_point",
            "elsewhere",
        ]
    if isinstance(node, Expit | Softplus):
        return ["log_odds"]
    if isinstance(node, sp.exp):
        return ["exponent"]
    if node.is_Mul and any(factor.is_Pow and factor.exp.is_negative and factor.base.is_Add for factor in node.args):
        return ["numerator" if f.is_Add else "denominator" if f.is_Pow and f.exp == -1 else "" for f in node.args]
    return [""] * len(node.args)


def _described(node: sp.Expr, names: Mapping[sp.Expr, str]) -> str:
    """A name that says what was done to what."""

    def short(part: sp.Expr) -> str:
        if part in names and names[part].count("_") < 2:
            return names[part]
        number, rest = part.as_coeff_Mul()
        word = {-1: "minus_", 2: "twice_", -2: "minus_twice_"}.get(number)
        if part.is_Add and -part in names:
            word, rest = "minus_", -part
        return word + names[rest] if word and rest in names and "_" not in names[rest] else ""

    if isinstance(node, Group):
        return _described(node.args[0], names)
    if node.func in _NOUNS:
        return _NOUNS[node.func]
    if node.func in TABLE:
        verb = TABLE[node.func].code.partition("(")[0].rpartition(".")[2] or "value"
        subject = short(max(node.args, key=lambda argument: not argument.is_number))
        if node.func == sp.polygamma:
            verb = {0: "digamma", 1: "trigamma"}.get(node.args[0], verb)
        return f"{verb}_{subject}" if subject else "weight" if rank(node) and verb == "exp" else f"{verb}_term"
    if node.is_Pow and short(node.base):
        return {2: "{}_squared", -1: "inverse_{}", sp.S.Half: "sqrt_{}"}.get(node.exp, "{}_power").format(
            short(node.base)
        )
    if node.is_Add and len(node.args) == 2:
        first, second = sorted(node.args, key=lambda term: (bool(term.as_coeff_Mul()[0] < 0), not term.is_number))
        joint, second = ("minus", -second) if second.as_coeff_Mul()[0] < 0 else ("plus", second)
        words = ["one" if term == 1 else short(term) for term in (first, second)]
        return f"{words[0]}_{joint}_{words[1]}" if all(words) else "difference" if joint == "minus" else "total"
    return "total" if node.is_Add else "power" if node.is_Pow else "ratio" if sp.denom(node) != 1 else "product"
