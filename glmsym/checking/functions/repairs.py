"""One small edit of the function's own traced formula that makes it right on ordinary rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from glmsym.checking.functions.exact import Exact, Untraceable, in_floats
from glmsym.checking.functions.report import Code, Mistake
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.tracing import formula
from glmsym.runtime.family import Array

_MOST_NODES = 70
_TOLERANCE = 1e-9
_OPPOSITES = {"add": "subtract", "subtract": "add", "multiply": "divide", "divide": "multiply"}
_LOOKALIKES = {"log": "log1p", "log1p": "log", "exp": "expm1", "expm1": "exp", "erf": "erfc", "erfc": "erf"}
_LOOKALIKES |= {"log10": "log", "log2": "log", "gamma": "gammaln", "maximum": "minimum", "minimum": "maximum"}


class Node(NamedTuple):
    name: str  # of a ufunc or an input, or a number
    arguments: tuple["Node", ...] = ()


ONE = Node("1")


def _edits(node: Node) -> Iterator[tuple[int, Code, str, Node]]:
    """Each with a rank; the lower, the likelier."""
    name, arguments = node
    is_sum = name in ("add", "subtract")
    if name in _OPPOSITES:
        kind = (Code.SIGN, "a sign is wrong") if is_sum else (Code.INVERTED, "a factor is inverted")
        yield 0, *kind, Node(_OPPOSITES[name], arguments)
        for kept in arguments[: 2 if name in ("add", "multiply") else 1]:
            yield 1, *((Code.TERM, "it has an extra term") if is_sum else (Code.FACTOR, "it has an extra factor")), kept
    if name in _LOOKALIKES:
        yield 0, Code.DIFFERS, "it calls the wrong function", Node(_LOOKALIKES[name], arguments)
    if name == "negative":
        yield 0, Code.SIGN, "a sign is wrong", arguments[0]
    elif len(arguments) == 1 or name == "power":
        yield 1, Code.DIFFERS, "it has an extra function or power", arguments[0]
    yield 1, Code.SIGN, "a sign is wrong", Node("negative", (node,))
    yield 2, Code.INVERTED, "it uses p for 1 − p", Node("subtract", (ONE, node))
    yield 2, Code.INVERTED, "a factor is inverted", Node("divide", (ONE, node))
    yield 2, Code.FACTOR, "a square is missing", Node("power", (node, Node("2")))
    for function in ("exp", "log", "sqrt"):
        yield 2, Code.DIFFERS, f"{function} is missing", Node(function, (node,))
    for operand in (ONE, Node("y")):
        for operation in ("add", "subtract"):
            yield 3, Code.TERM, "a term is missing", Node(operation, (node, operand))
    yield 3, Code.FACTOR, "a factor is missing", Node("multiply", (Node("y"), node))


def repair(subject: Subject) -> Mistake | None:
    if subject.shape or subject.truth.several or subject.caller.style == "model":
        return None
    try:
        numbers, _ = subject.exactly(subject.body, 80)
    except Untraceable:
        return None
    nodes: dict[Node, None] = {}
    places = defaultdict(list)  # the rows that take each path through the function

    def node_of(number: Exact) -> Node:
        node = Node(number.name, tuple(map(node_of, number.arguments)))
        nodes[node] = None
        return node

    for row, number in enumerate(numbers):
        if formula(number, 3 * _MOST_NODES) is None:
            return None
        places[node_of(number)].append(row)
    return _search(subject, list(nodes), places) if len(nodes) <= _MOST_NODES else None


def _search(subject: Subject, nodes: list[Node], places: dict[Node, list[int]]) -> Mistake | None:
    y, second = subject.arguments(subject.body)
    inputs, expected = {"y": y, "eta": second, "mu": second}, subject.expected(subject.body)

    @cache
    def value(node: Node) -> Any:
        if node.arguments:
            return in_floats(node.name, *map(value, node.arguments))
        return inputs[node.name] if node.name in inputs else np.full(len(y), float(node.name))

    def errors(old: Node, new: Node) -> Any:
        @cache
        def edited(node: Node) -> Node:
            return new if node == old else Node(node.name, tuple(map(edited, node.arguments)))

        got = np.empty(len(y))
        for root, rows in places.items():
            got[rows] = value(edited(root))[rows]
        return (got - expected) / (np.abs(expected) + 1e-3)

    may_be_nan = np.isnan(errors(ONE, ONE)) | (y == 0)  # 0 log 0, which no edit need mend

    def mends(old: Node, new: Node) -> bool:
        found = errors(old, new)
        return bool(
            np.all((np.abs(found) < _TOLERANCE) | (may_be_nan & np.isnan(found))) and np.isfinite(found).mean() > 0.5
        )

    edits = [(*edit, node) for node in nodes if not _is_number(node) for edit in _edits(node)]
    for _, code, words, new, old in sorted(edits, key=lambda edit: edit[0]):
        if mends(old, new):
            return _mistake(code, words, old, new)
    for old in sorted(nodes, key=lambda node: not _is_number(node)):
        new = _scaled(old, _best_factor(old, errors))
        if mends(old, new):
            return _mistake(Code.FACTOR, "a constant is wrong" if _is_number(old) else "a factor is missing", old, new)
    return None


def _is_number(node: Node) -> bool:
    return not node.arguments and node.name[-1].isdigit()


def _scaled(node: Node, factor: float) -> Node:
    return Node(repr(factor * float(node.name))) if _is_number(node) else Node("multiply", (Node(repr(factor)), node))


def _best_factor(node: Node, errors: Callable[[Node, Node], Array]) -> float:
    """By the Gauss-Newton method, from 1."""
    factor = 1.0
    for _ in range(12):
        here, beside = (np.nan_to_num(errors(node, _scaled(node, factor + shift))) for shift in (0, 1e-7))
        slope = (beside - here) / 1e-7
        step = np.nan_to_num(np.clip(slope @ here / (slope @ slope), -2, 2))
        factor = float(factor - step)
        if abs(step) < 1e-13 or abs(step) * np.abs(slope).max() < 1e-3 * np.abs(here).max():
            break
    return factor


def _mistake(code: Code, words: str, old: Node, new: Node) -> Mistake:
    """Long operands that the edit leaves alone are shortened to dots."""
    unchanged = {*old.arguments, old} & {*new.arguments, new}
    long = {node for node in unchanged if formula(node, 12) is None}

    def short(node: Node) -> Node:
        if node in long and node.name in (*_OPPOSITES, "power", "negative"):
            return Node("(…)")
        return Node(node.name, (Node("…"),) if node in long else tuple(map(short, node.arguments)))

    return Mistake(code, f"{words}: `{formula(short(old), 300)}` should be `{formula(short(new), 300)}`")
