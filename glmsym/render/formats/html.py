"""A document as one HTML file that needs no script, no font and no network: browsers draw MathML themselves."""

import base64
import html
import re
import unicodedata
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

from glmsym.render.blocks import Block, Code, Display, Document, Figure, Heading, Items, Math, Paragraph, words
from glmsym.render.formats.latex import aligned
from glmsym.render.maths.letters import GREEK
from glmsym.render.maths.lines import Aligned, Page
from glmsym.render.maths.source import OPERATORS, finished, width

_PAGE, _PHONE = Page(width, 41), Page(width, 26)
_THIN = 0.17  # in ems
_TIGHT = tuple("/⊤∂∇∞|!().")
_SCRIPTED = ("msub", "msup", "msubsup", "munderover")


def as_html(document: Document) -> str:
    title = _inline(document.title)
    parts = [f"<h1>{title}</h1>"]
    parts += map(_block, document.blocks)
    style, body = files(__package__).joinpath("page.css").read_text("utf-8"), "\n".join(parts)
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )


def _block(block: Block | Aligned) -> str:
    match block:
        case Heading(text):
            return f"<h2>{_inline(words(text))}</h2>"
        case Items(items, numbered):
            tag = "ol" if numbered else "ul"
            return "\n".join([f"<{tag}>", *(f"<li>{_inline(item)}</li>" for item in items), f"</{tag}>"])
        case Display():
            return _display(block)
        case Aligned(lines):
            return f'<div class="display" style="--ems: {_PAGE.extent(lines):.0f}">{_table(block)}</div>'
        case Figure(name, caption, content):
            image = f'<img alt="{name}" src="data:image/svg+xml;base64,{base64.b64encode(content).decode()}">'
            return f"<figure>{image}<figcaption>{_inline(caption)}</figcaption></figure>"
    return f"<p>{_inline(block)}</p>"


def _display(display: Display) -> str:
    """Browsers do not break MathML into lines, so a long display is set twice, and the style sheet shows one."""
    wide, narrow = (page.laid_out((display,)) for page in (_PAGE, _PHONE))
    usual, copy = ("\n".join(map(_block, blocks)) for blocks in (wide, narrow))
    return usual if wide == narrow else f'<div class="wide">{usual}</div>\n<div class="narrow">{copy}</div>'


def _inline(paragraph: Paragraph) -> str:
    def markup(part: str | Math | Code) -> str:
        if isinstance(part, Math):
            return _math(_converted(part.latex), finished(part.latex), "inline")
        return (
            f"<code>{html.escape(part.text)}</code>"
            if isinstance(part, Code)
            else html.escape(part).replace("&#x27;", "’")
        )

    # A browser would start a line with the punctuation after a formula.
    text = "".join(map(markup, paragraph.parts)).strip()
    return re.sub(r"<math(?:(?!</math>).)*</math>[.,:]", r'<span class="unbroken">\g<0></span>', text)


def _table(block: Aligned) -> str:
    table = Element("mtable", {"displaystyle": "true", "class": "aligned"})
    for left, right, reason in block.lines:
        row = SubElement(table, "mtr")
        SubElement(row, "mtd").extend([_converted(left)] if left else [])
        SubElement(row, "mtd").append(_converted("{}" + right.replace(r"\quad ", r"\quad {}")))
        if reason:
            SubElement(SubElement(row, "mtd"), "mtext").text = reason
    return _math(table, aligned(block.lines), "block")


def _math(content: Element, latex: str, display: str) -> str:
    """The LaTeX goes along, for whoever copies or checks the formula."""
    math = Element("math", {"display": display})
    semantics = SubElement(math, "semantics")
    semantics.append(content)
    SubElement(semantics, "annotation", {"encoding": "application/x-tex"}).text = latex
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _converted(latex: str) -> Element:
    row: Element = convert_to_element(finished(latex), display="block")[0]
    for element in row.iter():
        element.text = element.text and html.unescape(element.text)
    _typeset(row, in_script=False)
    return row


def _typeset(parent: Element, in_script: bool) -> None:
    """What TeX does by itself: thin spaces around log and exp, tight scripts and signs, upright Greek capitals."""
    children = list(parent)
    if parent.tag == "msup" and children[1].text in ("′", "″"):
        parent.tag = "mrow"  # the glyph is raised already
    elif parent.tag == "msubsup" and children[0].text in ("∑", "∏"):
        parent.tag = "munderover"
    elif parent.tag == "msub" and children[0].text == "max":
        parent.tag = "munder"
    elif parent.tag == "msub" and children[0].tag == "mi":
        # Browsers drop a subscript below the tail of a letter such as eta.
        parent[0] = Element("mpadded", {"depth": "0"})
        parent[0].append(children[0])
    elif parent.get("minsize") == "1.2em":
        parent.attrib |= {"stretchy": "false", "mathsize": "120%"}  # one that stretches gets wide margins
    elif parent.tag == "munder" and children[1].text == "⏟":
        # Browsers stretch a brace only so far, and only with some fonts, so the style sheet draws it.
        parent.remove(children.pop())
        parent.tag, parent.attrib = "mrow", {"class": "braced"}
    elif parent.get("mathvariant", "").startswith("bold") and parent.text:
        parent.text = _bold(parent.text)
    for position, child in enumerate(children):
        before, text = children[position - 1], child.text or ""
        opens = position == 0 or (before.tag == "mo" and before.text not in (")", "]", "}", "!", "|"))
        if child.tag == "mi" and OPERATORS.fullmatch(f"\\{text}"):
            following = "".join(letters for after in children[position + 1 :] for letters in after.itertext())
            _operator(child, 0 if opens else _THIN, 0 if following[:1] in "(" else _THIN)
        elif text == ";":
            _operator(child, 0, _THIN)
        elif child.tag == "mo" and (in_script or text in _TIGHT or (text == "−" and opens)):
            _operator(child, 0, 0)
        elif child.tag == "mi" and text in GREEK.values() and text.isupper():
            child.set("mathvariant", "normal")
        _typeset(child, in_script or (position > 0 and parent.tag in _SCRIPTED))


def _bold(character: str) -> str:
    """Browsers take no notice of mathvariant, so each bold letter or digit is a character of its own."""
    name = re.sub("^(LATIN|GREEK) |LETTER |MATHEMATICAL (BOLD )?(ITALIC )?", "", unicodedata.name(character))
    return unicodedata.lookup(f"MATHEMATICAL BOLD {name}")


def _operator(element: Element, left: float, right: float) -> None:
    element.tag = "mo"
    element.attrib |= {"lspace": f"{left}em", "rspace": f"{right}em"}
