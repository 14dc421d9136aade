"""The tree of a formula.

Kinds of node, and their arguments:

    num, sym(indexes...), row(index), blank, dots, bad    `row` is a superscript sample index; `bad` holds a reason
    add(terms...), neg(x), mul(factors...), div(a, b), pow(a, b), paren(x), transpose(x), entry(x, indexes...)
    fn(arguments...)                                      a function with one fixed meaning, named by `text`
    call(head, arguments...), given(x)                    `text` is "", primes or "-1"; `given` follows a | or a ;
    sum, prod, seq (lower, upper, condition, body)        over the index named by `text`; `seq` is spliced into a list
    limit(blank, point, blank, body)                      as the symbol named by `text` tends to the point
    int(lower, upper, variable, body), diff(body, variables...), at(body, condition)
    extremum(variable, body)                              `text` is "max" or "min", with or without an "arg"
    vec(entries...), stack(rows...), set(entries...), cases(value, condition, ...), rel(a, b), all(conditions...)
    either(readings...)                                   the ways to parse an ambiguous expression, likeliest first
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

BINDERS = ("sum", "prod", "seq")


class Unreadable(Exception):
    """Text that the parser refuses; the message says why."""


@dataclass(frozen=True, eq=False)
class Node:
    """`source[start:end]` is what the author wrote. A node made by the checker has no source."""

    kind: str
    text: str = ""
    args: tuple["Node", ...] = ()
    start: int = 0
    end: int = 0
    source: str = field(default="", repr=False)
    bold: bool = False

    @cached_property
    def key(self) -> str:
        """Equal for trees that differ only in brackets, fonts and spacing."""
        if self.kind in ("paren", "either"):
            return self.args[0].key
        return f"{self.kind}:{self.text}({','.join(arg.key for arg in self.args)})"

    @cached_property
    def nodes(self) -> tuple["Node", ...]:
        """This node and all below it, in the likeliest reading."""
        if self.kind == "either":
            return self.args[0].nodes
        return (self, *(node for arg in self.args for node in arg.nodes))

    @cached_property
    def names(self) -> frozenset[str]:
        """The symbols that occur free."""
        if self.kind == "either":
            return self.args[0].names
        below = frozenset[str]().union(*(arg.names for arg in self.args))
        return below | {self.text} if self.kind == "sym" else below - {self.text} if self.kind in BINDERS else below

    @cached_property
    def core(self) -> "Node":
        """The likeliest reading, without the brackets around it."""
        return self.args[0].core if self.kind in ("paren", "either") else self

    @cached_property
    def head(self) -> "Node | None":
        """The symbol, if this is just a symbol or a call."""
        core = self.core
        return core if core.kind == "sym" else core.args[0] if core.kind == "call" else None

    @cached_property
    def name(self) -> str:
        return self.head.text if self.head else ""

    @cached_property
    def arguments(self) -> tuple["Node", ...]:
        """The arguments of a call, on both sides of any | or ;."""
        core = self.core
        return tuple((a.args[0] if a.kind == "given" else a).core for a in core.args[1:]) if core.kind == "call" else ()

    @property
    def typed(self) -> str:
        return self.source[self.start : self.end]

    def find(self, *kinds: str) -> Iterator["Node"]:
        return (node for node in self.nodes if node.kind in kinds)

    def with_args(self, *args: "Node") -> "Node":
        return Node(self.kind, self.text, args, self.start, self.end, self.source, self.bold)


BLANK = Node("blank")


def make(kind: str, *args: Node, text: str = "") -> Node:
    return Node(kind, text, args)


def symbol(name: str, *indexes: Node) -> Node:
    return Node("sym", name, indexes)


def number(value: float) -> Node:
    return Node("num", f"{value:g}")


def function(name: str, *args: Node) -> Node:
    return Node("fn", name, args)


def product(factors: list[Node]) -> Node:
    return factors[0] if len(factors) == 1 else make("mul", *factors) if factors else number(1)


def total(terms: list[Node]) -> Node:
    return terms[0] if len(terms) == 1 else make("add", *terms) if terms else number(0)


def rewritten(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """The tree with `change` applied from the top down. Untouched subtrees are shared, not copied."""
    changed = change(node)
    if changed is not None:
        return changed
    args = tuple(rewritten(arg, change) for arg in node.args)
    return node if all(new is old for new, old in zip(args, node.args, strict=True)) else node.with_args(*args)


def swapped(node: Node, old: Node, new: Node) -> Node:
    return rewritten(node, lambda part: new if part is old else None)


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """The tree with each named symbol replaced. A symbol's indexes stay with it."""

    def change(part: Node) -> Node | None:
        if part.kind != "sym" or part.text not in values:
            return None
        value, indexes = values[part.text], tuple(substituted(arg, values) for arg in part.args)
        if not indexes:
            return value
        return value.with_args(*indexes) if value.kind == "sym" else make("entry", value, *indexes)

    return rewritten(node, change)
