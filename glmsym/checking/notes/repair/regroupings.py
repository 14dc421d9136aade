"""Slips of structure: a bracket in the wrong place, one operator for another, a false law of logs."""

from collections.abc import Iterator

from glmsym.checking.notes.finding import Code
from glmsym.checking.notes.syntax.tree import Node, function, make, number, product, total

# The new tree, the kind of mistake, and its name.
Regrouping = tuple[Node, Code, str]

_MOST_PARTS = 6
_BRACKET = "a bracket is in the wrong place"


def regroupings(node: Node) -> Iterator[Regrouping]:
    if node.kind in ("add", "mul") and not node.text and len(node.args) <= _MOST_PARTS:
        join, mend = (total, _adjacent_terms) if node.kind == "add" else (product, _adjacent_factors)
        for at in range(len(node.args) - 1):
            for new, code, what in mend(*node.args[at : at + 2]):
                yield join([*node.args[:at], new, *node.args[at + 2 :]]), code, what
    if node.kind == "mul" and len(node.args) <= _MOST_PARTS:
        for at in range(1, len(node.args)):
            halves = product(list(node.args[:at])), product(list(node.args[at:]))
            if halves[1].key != _complement(halves[0]).key:  # p + (1 − p) would match any 1
                yield make("add", *halves), Code.TERM, "a product is written for a sum"
    if node.kind == "div" and node.args[0].core.kind in ("fn", "sym") and node.args[1].core.text == "log":
        yield make("add", node.args[0], make("neg", node.args[1])), Code.TERM, "a ratio is written for a difference"
    if node.kind == "sum" and node.args[3].core.text == "log":
        summed = Node("sum", node.text, (*node.args[:3], node.args[3].core.args[0]))
        yield function("log", summed), Code.FUNCTION, "the log belongs outside the sum"
    if node.kind in ("fn", "div", "pow") and (inner := node.args[-1].core).kind == "add":
        *kept, last = inner.args
        if total(kept).names:
            yield make("add", _with_last(node, total(kept)), last), Code.TERM, _BRACKET


def _adjacent_terms(left: Node, right: Node) -> Iterator[Regrouping]:
    is_minus = right.kind == "neg"
    second = right.args[0] if is_minus else right

    def signed(term: Node) -> Node:
        return make("neg", term) if is_minus else term

    if is_minus and left.names:
        yield make("div", left, second), Code.TERM, "a difference is written for a ratio"
    elif left.names and second.names:
        yield make("mul", left, second), Code.TERM, "a sum is written for a product"
    if second.kind == "mul":  # 1 − y log p for (1 − y) log p
        first, *rest = second.args
        yield make("mul", make("add", left, signed(first)), *rest), Code.TERM, "a pair of brackets is missing"
    if second.kind == "fn" and len(second.args) == 1:  # 1 − log p for log(1 − p)
        yield function(second.text, make("add", left, signed(second.args[0].core))), Code.FUNCTION, _BRACKET
    *before, last = left.args if left.kind == "mul" else (left,)
    if last.kind in ("fn", "div", "pow", "paren"):  # exp(a) − b for exp(a − b)
        inner = last.args[-1].core
        widened = make("add", *(inner.args if inner.kind == "add" else (inner,)), right)
        yield product([*before, _with_last(last, widened)]), Code.TERM, _BRACKET


def _adjacent_factors(left: Node, right: Node) -> Iterator[Regrouping]:
    yield make("div", left, right.core, text="frac"), Code.INVERTED, f"{right.typed} divides, and does not multiply"
    if left.kind == "paren" and left.core.kind == "add":
        *kept, last = left.core.args
        scaled = make("neg", make("mul", last.args[0], right)) if last.kind == "neg" else make("mul", last, right)
        yield make("add", *kept, scaled), Code.TERM, "a pair of brackets does not belong"


def _complement(node: Node) -> Node:
    return make("add", number(1), make("neg", node))


def _with_last(node: Node, argument: Node) -> Node:
    return Node(node.kind, node.text, (*node.args[:-1], argument))
