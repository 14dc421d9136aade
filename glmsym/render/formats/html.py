"""A document as one HTML file that needs no script, no font and no network: browsers draw MathML themselves."""

import base64
import html
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

from glmsym.render.blocks import Code, Document, Figure, Heading, Items, Math, Paragraph
from glmsym.render.formats.latex import rows
from glmsym.render.maths.lines import Aligned, Page
from glmsym.render.maths.source import OPERATORS, finished, width

_PAGE = Page(width, 41)


def as_html(document: Document) -> str:
    title = _inline(document.title)
    parts = [f"<h1>{title}</h1>"]
    for block in _PAGE.laid_out(document.blocks):
        match block:
            case Heading(text):
                parts.append(f"<h2>{html.escape(text)}</h2>")
            case Paragraph():
                parts.append(f"<p>{_inline(block)}</p>")
            case Items(items, numbered):
                tag = "ol" if numbered else "ul"
                parts += [f"<{tag}>", *(f"<li>{_inline(item)}</li>" for item in items), f"</{tag}>"]
            case Aligned():
                parts.append(f'<div class="display">{_aligned(block)}</div>')
            case Figure(name, caption, content):
                image = f'<img alt="{name}" src="data:image/svg+xml;base64,{base64.b64encode(content).decode()}">'
                parts.append(f"<figure>{image}<figcaption>{_inline(caption)}</figcaption></figure>")
    style, body = files(__package__).joinpath("page.css").read_text("utf-8"), "\n".join(parts)
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )


def _inline(paragraph: Paragraph) -> str:
    def markup(part: str | Math | Code) -> str:
        if isinstance(part, Math):
            return _math(_converted(part.latex), finished(part.latex), "inline")
        return f"<code>{html.escape(part.text)}</code>" if isinstance(part, Code) else html.escape(part)

    return "".join(map(markup, paragraph.parts)).strip()


def _aligned(block: Aligned) -> str:
    table = Element("mtable", {"displaystyle": "true", "class": "aligned"})
    for left, right, reason in block.lines:
        row = SubElement(table, "mtr")
        SubElement(row, "mtd").extend([_converted(left)] if left else [])
        SubElement(row, "mtd").append(_converted("{}" + right.replace(r"\quad ", r"\quad {}")))
        if reason:
            SubElement(SubElement(row, "mtd"), "mtext").text = reason
    return _math(table, f"\\begin{{aligned}}\n{rows(block.lines)}\n\\end{{aligned}}", "block")


def _math(content: Element, latex: str, display: str) -> str:
    """The LaTeX goes along, for whoever copies or checks the formula."""
    math = Element("math", {"display": display})
    semantics = SubElement(math, "semantics")
    semantics.append(content)
    SubElement(semantics, "annotation", {"encoding": "application/x-tex"}).text = latex
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _converted(latex: str) -> Element:
    row = convert_to_element(finished(latex), display="block")[0]
    for parent in list(row.iter()):
        parent.text = parent.text and html.unescape(parent.text)
        _spaced(parent)
    return row


def _spaced(parent: Element) -> None:
    """What TeX does by itself: thin spaces around log and exp, tight signs, and brackets that fit a matrix."""
    children = list(parent)
    for position, child in enumerate(children):
        before = children[position - 1] if position else None
        after = children[position + 1] if position + 1 < len(children) else None
        opens = before is None or (before.tag == "mo" and before.text not in (")", "]", "}", "!", "|"))
        if child.tag == "mi" and OPERATORS.fullmatch(f"\\{child.text}"):
            is_call = after is None or next(after.itertext(), "") in ("(", "&#x00028;")
            child.tag = "mo"
            child.attrib |= {"lspace": "0" if opens else "0.17em", "rspace": "0" if is_call else "0.17em"}
        elif child.tag == "mo" and html.unescape(child.text or "") == "−" and opens:
            child.set("form", "prefix")
        elif child.tag == "mo" and html.unescape(child.text or "") in "/⊤∂∇|!":
            child.attrib |= {"lspace": "0", "rspace": "0"}
