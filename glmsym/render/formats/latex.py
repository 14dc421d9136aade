"""A document as LaTeX, on standard packages only."""

import re
import unicodedata

from glmsym.render.blocks import Code, Document, Figure, Heading, Items, Math, Paragraph
from glmsym.render.maths.letters import GREEK
from glmsym.render.maths.lines import Aligned, Line, Page
from glmsym.render.maths.source import finished, width

# In ems: A4 with the margins below, and the narrowest text of the standard classes.
_PAGE, _FRAGMENT = Page(width, 40.5), Page(width, 32.5)

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,hmargin=25mm,top=20mm,bottom=24mm]{geometry}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage{amsmath,amssymb,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5\baselineskip}
\allowdisplaybreaks[1]
\makeatletter\@beginparpenalty=10000 \@itempenalty=10000\makeatother
\clubpenalty=10000
\widowpenalty=10000
\raggedbottom
\sloppy
"""
_FRAGMENT_OPENING = "% Needs amsmath, amssymb and graphicx.\n\\begingroup\\sloppy\\allowdisplaybreaks[1]\n"
ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]"},
    **{letter: f"$\\{name}$" for name, letter in GREEK.items()},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "∞": r"$\infty$",
}
_SET_BY_PDFLATEX = re.compile("[ -~¡-ÿĀ-ĥĨ-ķĹ-ľŁ-ňŌ-ťŨ-ž–—‘’“”…€]")


def as_latex(document: Document, fragment: bool = False) -> str:
    """A figure is included from the file of its name."""
    page, parts = _FRAGMENT if fragment else _PAGE, []
    for block in page.laid_out(document.blocks):
        match block:
            case Heading(text):
                parts.append(f"\n\\{'subsection' if fragment else 'section'}{{{text}}}")
            case Paragraph():
                is_run_on = parts and parts[-1].endswith((r"\end{align*}", r"\]"))
                parts.append("\n" * (not is_run_on) + _inline(block))
            case Items(items, numbered):
                kind = "enumerate" if numbered else "itemize"
                parts += [
                    rf"\begin{{{kind}}}\setlength{{\itemsep}}{{0pt}}\setlength{{\parskip}}{{1pt}}",
                    *(rf"\item {_inline(item)}" for item in items),
                    rf"\end{{{kind}}}",
                ]
            case Aligned(lines):
                parts.append(_displayed(lines, page))
            case Figure(name, caption):
                parts.append(
                    f"\n\\begin{{figure}}[htb]\n\\centering\n\\includegraphics[width=0.9\\linewidth]{{{name}.pdf}}\n"
                    f"\\caption{{{_inline(caption)}}}\n\\end{{figure}}\n"
                )
    title, body = _inline(document.title), "\n".join(parts)
    if fragment:
        return f"{_FRAGMENT_OPENING}\\section{{{title}}}\n{body}\n\\par\\endgroup\n"
    heading = f"\\title{{\\vspace{{-3em}}{title}\\vspace{{-3em}}}}\n\\author{{}}\n\\date{{}}\n"
    return f"{_PREAMBLE}{heading}\n\\begin{{document}}\n\\maketitle\n{body}\n\n\\end{{document}}\n"


def _rows(lines: tuple[Line, ...]) -> str:
    """The body of an alignment."""
    return finished(
        " \\\\\n".join(
            f"{left} &{right}".lstrip() + (rf" && \text{{{reason}}}" if reason else "") for left, right, reason in lines
        )
    )


def one_row(line: Line) -> str:
    return finished(f"{line.left} {line.right}")


def aligned(lines: tuple[Line, ...]) -> str:
    return f"\\begin{{aligned}}\n{_rows(lines)}\n\\end{{aligned}}"


def _displayed(lines: tuple[Line, ...], page: Page) -> str:
    if page.extent(lines) <= page.width and len(lines) == 1:
        return rf"\[ {one_row(lines[0])} \]"
    if page.extent(lines) <= page.width:
        return f"\\begin{{align*}}\n{_rows(lines)}\n\\end{{align*}}"
    # Something cannot be broken, so the whole display is scaled down to the line.
    return rf"\begin{{center}}\scalebox{{{page.width / page.extent(lines):.2f}}}{{${aligned(lines)}$}}\end{{center}}"


def _inline(paragraph: Paragraph) -> str:
    return "".join(
        f"${finished(part.latex)}$"
        if isinstance(part, Math)
        else rf"\texttt{{{_escaped(part.text)}}}"
        if isinstance(part, Code)
        else _escaped(part)
        for part in paragraph.parts
    ).strip()


def _escaped(text: str) -> str:
    """A character that pdflatex has no glyph for is given by its code point, and a very long word may break."""

    def character(letter: str) -> str:
        return ESCAPES.get(letter) or (letter if _SET_BY_PDFLATEX.match(letter) else rf"{{[}}U+{ord(letter):04X}{{]}}")

    def word(letters: str) -> str:
        is_long = len(letters) > 20 or not all(c in ESCAPES or _SET_BY_PDFLATEX.match(c) for c in letters)
        return (r"\hspace{0pt plus 1pt}" if is_long else "").join(map(character, letters))

    return " ".join(map(word, unicodedata.normalize("NFC", text).split(" ")))
