"""Sets a formula as MathML, which browsers draw with no script and no network."""

import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from glmsym.checking.notes.document import Span

_LONGEST = 3000
_MARK = "crimson"
# The converter passes links, styles and raw text through, so only what draws mathematics is kept.
_ELEMENTS = re.compile(
    r"m(?:ath|i|n|o|text|space|row|frac|sqrt|root|style|su[bp]|subsup|under|over|underover|table|t[rd])"
)
_ATTRIBUTES = re.compile(r"mathvariant|stretchy|fence|form|accent|linethickness|displaystyle|(?:min|max)size|[lr]space")
_NOT_DRAWN = re.compile(
    r"\\(?:label|tag\*?|color|textcolor|phantom|hspace)\{[^{}]*\}|\\(?:nonumber|notag|displaystyle|newline)\b"
    r"|\\(?:begin|end)\{(?:equation|align|gather|eqnarray|split|multline)[a-z]*\*?\}|&\s*(?==)|(?<==)\s*&"
)
_ROW_MARKS = re.compile(r"&|\\\\(?:\[[^\]]*\])?")


def as_mathml(latex: str) -> Markup | None:
    """None where the converter cannot read the formula."""
    return _converted(_drawable(latex))


def step_as_mathml(step: Span, fault: Span | None = None) -> Markup | None:
    """The step, with its faulty part coloured where that part is a whole."""
    if step.math.plain:
        return None
    if fault is not None and fault.math is step.math and step.start <= fault.start < fault.end <= step.end:
        text, part = step.math.text, fault.text
        if part.count("{") == part.count("}") and part.count(r"\left") == part.count(r"\right") and part[0] not in "^_":
            pieces = text[step.start : fault.start], "\0", part, "}", text[fault.end : step.end]
            if marked := _converted(_drawable("".join(pieces)).replace("\0", rf"{{\color{{{_MARK}}} ")):
                return marked
    return as_mathml(step.text)


def _drawable(latex: str) -> str:
    latex = re.sub(r"\\bm\b", r"\\boldsymbol", _NOT_DRAWN.sub(" ", latex))
    return latex if r"\begin" in latex else _ROW_MARKS.sub(" ", latex)


def _converted(latex: str) -> Markup | None:
    if len(latex) > _LONGEST or re.search(r"\\(?:def|newcommand|newenvironment)", latex):
        return None
    try:
        return _serialised(convert_to_element(rf"\displaystyle {latex}"))
    except Exception:  # the converter's errors share no base class
        return None


def _serialised(element: Element) -> Markup:
    tag = element.tag if _ELEMENTS.fullmatch(element.tag) else "mrow"
    kept = {key: value for key, value in element.attrib.items() if _ATTRIBUTES.fullmatch(key)}
    if element.get("mathcolor") == _MARK:
        kept["class"] = "fault"
    if element.tag == "mspace":
        kept["width"] = element.get("width", "0")
    attributes = Markup().join(Markup(' {}="{}"').format(*pair) for pair in kept.items())
    children = Markup().join(map(_serialised, element))
    return Markup("<{0}{1}>{2}{3}</{0}>").format(tag, attributes, html.unescape(element.text or ""), children)
