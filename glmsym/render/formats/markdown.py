"""A document as Markdown, for GitHub or for a notebook."""

import re

from glmsym.render.blocks import Code, Document, Figure, Heading, Items, Math, Paragraph
from glmsym.render.formats.latex import aligned, one_row
from glmsym.render.maths.lines import Aligned, Page
from glmsym.render.maths.source import finished, width

_PAGE = Page(width, 41)
# GitHub reads Markdown before mathematics, so these need its protected form, between backticks.
_FRAGILE = re.compile(r"\\\W|\W_|[<>*|]|\]\(")


def as_markdown(document: Document, notebook: bool = False) -> str:
    """A notebook knows only dollar signs. A figure is included from the file of its name."""
    parts = [f"# {inline(document.title, notebook)}"]
    for block in _PAGE.laid_out(document.blocks):
        match block:
            case Heading(text):
                parts.append(f"## {text}")
            case Paragraph():
                parts.append(re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", inline(block, notebook)))
            case Items(items, numbered):
                marks = [f"{number}." if numbered else "-" for number in range(1, len(items) + 1)]
                parts.append(
                    "\n".join(f"{mark} {inline(item, notebook)}" for mark, item in zip(marks, items, strict=True))
                )
            case Aligned(lines):
                latex = one_row(lines[0]) if len(lines) == 1 else aligned(lines)
                parts.append(f"$$\n{latex}\n$$" if notebook else f"```math\n{latex}\n```")
            case Figure(name, caption):
                parts += [f"![Figure]({name}.svg)", inline(caption, notebook)]
    return "\n\n".join(parts) + "\n"


def inline(paragraph: Paragraph, notebook: bool = False) -> str:
    def formula(latex: str) -> str:
        return f"$`{latex}`$" if _FRAGILE.search(latex) and not notebook else f"${latex}$"

    return "".join(
        formula(finished(part.latex))
        if isinstance(part, Math)
        else f"`{part.text}`"
        if isinstance(part, Code)
        else _escaped(part)
        for part in paragraph.parts
    ).strip()


def _escaped(text: str) -> str:
    """An escaped dollar sign can still open a formula on GitHub and in Jupyter, unless it has an element to itself."""
    return re.sub(r"[\\`*_\[\]<>#|~&]", r"\\\g<0>", text).replace("$", r"<span>\$</span>")
