"""Fitting source and prose into lines."""

import json
import textwrap
from itertools import pairwise
from typing import Any

WIDTH = 116  # of a line inside a function


def statement(lead: str, source: str, *, inside: bool = False) -> list[str]:
    """`lead source` on one line, or broken inside brackets. `inside` makes it an argument of a call above."""
    if inside:
        *head, last = _broken(source, WIDTH - 5)
        return [f"    {line}" for line in (*head, last + ",")]
    if len(lead) + len(source) < WIDTH:
        return [f"{lead} {source}"]
    return [f"{lead} (", *(f"    {line}" for line in _broken(source, WIDTH - 4)), ")"]


def _broken(source: str, width: int) -> list[str]:
    """Break before the loosest operators first: outer sums, then outer products, then inside brackets."""
    if len(source) <= width:
        return [source]
    depth, breaks = 0, []
    for position, character in enumerate(source):
        depth += (character in "([") - (character in ")]")
        operator = source[position : position + 3]
        if position > 2 and (operator in (" + ", " - ", " * ", " / ") or source[position - 1 : position + 1] == ", "):
            breaks.append((2 * depth + (operator in (" * ", " / ")), position))
    loosest = min(breaks, default=(0, 0))[0]
    cuts = [0, *(position for binding, position in breaks if binding == loosest), len(source)]
    if len(cuts) == 2:
        return [source]
    lines = [""]
    for start, end in pairwise(cuts):
        if lines[-1] and len(lines[-1]) + end - start > width:
            lines.append("")
        lines[-1] += source[start:end] if lines[-1] else source[start:end].lstrip()
    return [part for line in lines for part in _broken(line, width)]


def prose(text: str, indent: str = "") -> str:
    """Users' text as lines of a docstring, in which it can only ever be text."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    lines = textwrap.wrap(
        " ".join(printable.split()), 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\\", "\\\\").replace('"', '\\"')


def literal(value: Any, indent: str = "") -> str:
    """A string, number or table as Python source, over several lines where it is long."""
    if isinstance(value, dict) and len(repr(value)) > 90:
        inner = indent + "    "
        return "{\n" + "".join(f"{inner}{literal(k)}: {literal(v, inner)},\n" for k, v in value.items()) + indent + "}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, tuple):
        entries = [literal(entry) for entry in value]
        if sum(len(entry) + 2 for entry in entries) > 90:
            return "(\n" + "".join(f"{indent}    {entry},\n" for entry in entries) + indent + ")"
        return "(" + ", ".join(entries) + "," * (len(value) == 1) + ")"
    if isinstance(value, str):
        parts = textwrap.wrap(value, 80, expand_tabs=False, replace_whitespace=False, drop_whitespace=False) or [""]
        quoted = [
            json.dumps(part, ensure_ascii=False) if part.replace("\n", "").isprintable() else ascii(part)
            for part in parts
        ]
        return (
            quoted[0] if len(parts) == 1 else "(\n" + "".join(f"{indent}    {part}\n" for part in quoted) + indent + ")"
        )
    return repr(value).replace("inf", "np.inf")
