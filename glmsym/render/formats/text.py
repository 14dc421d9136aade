"""A document for the terminal."""

import textwrap
from collections.abc import Callable

from glmsym.render.blocks import Document, Heading, Items, Math, Paragraph
from glmsym.render.maths.lines import Aligned, Page
from glmsym.render.maths.terminal import brace_lines, marked_line, one_line

_MARGIN = "    "
_GLUE = "\N{NO-BREAK SPACE}"


def as_text(document: Document, columns: int = 100, emphasis: Callable[[str], str] = str) -> str:
    page = Page(lambda latex: len(one_line(latex)) + 1, columns - len(_MARGIN), punctuates=False)
    title = _inline(document.title).replace(_GLUE, " ")
    parts, section = [emphasis(title) + "\n" + "═" * min(len(title), columns)], 0
    for block in page.laid_out(document.blocks):
        match block:
            case Heading(text):
                section += 1
                parts.append(emphasis(f"{section}. {text}") + "\n" + "─" * len(f"{section}. {text}"))
            case Paragraph():
                parts.append(_wrapped(block, columns))
            case Items(items, numbered):
                marks = [f"  {number}. " if numbered else "  - " for number in range(1, len(items) + 1)]
                parts.append("\n".join(_wrapped(item, columns, mark) for mark, item in zip(marks, items, strict=True)))
            case Aligned():
                parts.append(_aligned(block))
    return "\n\n".join(parts) + "\n"


def _inline(paragraph: Paragraph) -> str:
    return "".join(
        one_line(part.latex).replace(" ", _GLUE)
        if isinstance(part, Math)
        else part
        if isinstance(part, str)
        else part.text
        for part in paragraph.parts
    )


def _wrapped(paragraph: Paragraph, columns: int, mark: str = "") -> str:
    lines = textwrap.fill(
        _inline(paragraph), columns, initial_indent=mark, subsequent_indent=" " * len(mark), break_on_hyphens=False
    )
    return lines.replace(_GLUE, " ")


def _aligned(block: Aligned) -> str:
    left, right = (max(len(one_line(line[side])) for line in block.lines) for side in (0, 1))
    rows = []
    for line in block.lines:
        continued = line.right.removeprefix(r"\quad ")
        start = f"{_MARGIN}{one_line(line.left):>{left}} " + "  " * (continued != line.right)
        continued = (
            continued
            if continued == line.right
            else continued.replace(" ", r"\,", 1)
            if continued[0] in "+-"
            else continued
        )
        rows.append(f"{start}{one_line(continued):<{right}}    {line.reason and f'({line.reason})'}".rstrip())
        rows += brace_lines(start + marked_line(continued))
    return "\n".join(rows)
