"""Reads back the LaTeX that the printer writes, to tell how wide it will be."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

TIMES = "\N{INVISIBLE TIMES}"

TOKEN = re.compile(
    r"\\text\{[^}]*\}|\\(?:begin|end)\{\w+\}|\\(?:left|right|bigg?[lr])[^\w\\]|\\[a-zA-Z]+|\\.|[0-9]+(?:\.[0-9]+)?|\S"
)
OPERATORS = re.compile(r"\\(log|exp|max|(arc)?(sin|cos|tan|cot)h?)")
RELATIONS = {"=", "<", ">", r"\in", r"\mid", r"\leftarrow", r"\cup", r"\otimes"}
FONTS = (r"\mathrm", r"\mathbb", r"\mathbf", r"\boldsymbol")
_ARITIES = {r"\frac": 2, r"\binom": 2, r"\sqrt": 1, r"\underbrace": 1, **dict.fromkeys(FONTS, 1)}

_LONG_RUN = 11  # in ems

# Widths in ems, in Computer Modern.
_WIDTHS = {
    **dict.fromkeys(RELATIONS, 1.34),
    **dict.fromkeys("()", 0.39),
    **dict.fromkeys("[]|!'", 0.29),
    **dict.fromkeys("+-", 1.23),
    **dict.fromkeys(".,;ijlt", 0.45),
    **dict.fromkeys(("m", "w", r"\nabla", r"\top"), 0.85),
    **dict.fromkeys(("W", "M", r"\infty", r"\quad"), 1.09),
    **dict.fromkeys((r"\ldots", r"\times", r"\leftarrow"), 1.5),
    r"\cdot": 0.73,
    r"\qquad": 2.0,
    r"\,": 0.17,
    TIMES: 0.0,
}


class Node(NamedTuple):
    """A token with its arguments. A script is a node of its own, and an environment's arguments are its rows."""

    token: str
    arguments: tuple[tuple["Node", ...], ...] = ()


Row = tuple[Node, ...]


@lru_cache(maxsize=4000)
def parse(latex: str) -> Row:
    return tuple(_nodes(iter(TOKEN.findall(latex))))


def _nodes(tokens: Iterator[str]) -> Iterator[Node]:
    for token in tokens:
        if token == "}" or token.startswith(r"\end"):
            return
        if token.startswith(r"\begin"):
            yield Node(token[7:-1], tuple(split(tuple(_nodes(tokens)), r"\\")))
        elif token == "{":
            yield from _nodes(tokens)
        else:
            arguments = [_argument(tokens) for _ in range(1 if token in "^_" else _ARITIES.get(token, 0))]
            if token == r"\underbrace":
                next(tokens)
                arguments.append(_argument(tokens))
            yield Node(token, tuple(arguments))


def _argument(tokens: Iterator[str]) -> Row:
    token = next(tokens)
    return tuple(_nodes(tokens)) if token == "{" else (Node(token),)


def split(row: Row, separator: str) -> list[Row]:
    cuts = [-1, *(at for at, node in enumerate(row) if node.token == separator), len(row)]
    return [row[start + 1 : end] for start, end in pairwise(cuts)]


def width(latex: str) -> float:
    """An estimate in ems that errs on the wide side."""
    return _width(parse(latex))


def _width(row: Row) -> float:
    total, stacked = 0.0, 0.0  # scripts and limits share the room of what they are stacked with
    for node in row:
        size = _node_width(node)
        if node.token in "^_":
            total, stacked = total + max(0.0, size - stacked), max(size, stacked)
        else:
            total, stacked = total + size, 1.45 * (node.token in (r"\sum", r"\prod"))
    return total


def _node_width(node: Node) -> float:
    token = node.token
    if token in ("cases", "pmatrix"):
        cells = [[_width(cell) for cell in split(row, "&")] for row in node.arguments]
        return 1.0 + sum(max(column) + 1.0 for column in zip(*cells, strict=True))
    inner = max(map(_width, node.arguments), default=0.0)
    if node.arguments:
        extra = {r"\frac": 0.25, r"\binom": 1.5, r"\sqrt": 1.0, r"\underbrace": 0.2}.get(token, 0.07)
        return extra + (0.75 * inner if token in "^_" else max(inner, 1.8) if token == r"\underbrace" else inner)
    if token.startswith(r"\text"):
        return 0.45 * (len(token) - len(r"\text{}"))
    if token.startswith((r"\left", r"\right", r"\big")) and token != r"\leftarrow":
        return 0.75 if token.startswith(r"\big") else 0.95
    if OPERATORS.fullmatch(token):
        return 0.5 * len(token) - 0.2
    if token[0].isdigit():
        return 0.5 * len(token)
    return (
        1.8 if token in (r"\sum", r"\prod") else _WIDTHS.get(token, 0.85 if token.strip("\\")[:1].isupper() else 0.62)
    )


def is_tall(latex: str) -> bool:
    return re.search(r"\\(frac|binom|sum|prod|begin|left\W)", latex) is not None


def fenced(latex: str, opening: str = "(", closing: str = ")") -> str:
    return rf"\left{opening}{latex}\right{closing}" if is_tall(latex) else f"{opening}{latex}{closing}"


def matrix(rows: list[list[str]]) -> str:
    return r"\begin{pmatrix} " + r" \\ ".join(" & ".join(row) for row in rows) + r" \end{pmatrix}"


def finished(latex: str) -> str:
    """Without the marks between factors, and with larger brackets around a long run that has others inside."""
    latex, opened, larger = latex.replace(TIMES, " "), list[re.Match[str]](), list[tuple[int, str]]()
    for match in TOKEN.finditer(latex):
        if match[0] in ("(", "{"):
            opened.append(match)
        elif opened and opened[-1][0] + match[0] in ("()", "{}"):
            start = opened.pop().start()
            inside = re.sub(r"\^\{[^{}]*\}", "", latex[start + 1 : match.start()])
            is_free = match[0] == ")" and all(each[0] == "(" for each in opened)
            if is_free and "(" in inside and width(inside) > _LONG_RUN:
                larger += [(start, r"\bigl"), (match.start(), r"\bigr")]
    for at, size in sorted(larger, reverse=True):
        latex = latex[:at] + size + latex[at:]
    return latex
