"""Reads Markdown, in its many dialects, and plain text.

A CommonMark parser would not do: it gives no offsets inside a paragraph, and it takes the indented or HTML-wrapped
formulas of real notes, which their own sites render, for code.
"""

import html
import re
from collections.abc import Iterator, Mapping

from glmsym.checking.notes.document import Source
from glmsym.checking.notes.sources.markdown_math import claim_formulas
from glmsym.checking.notes.sources.page import FORMULA, HIDDEN, Draft, Include, Page, Range, keeping_formulas
from glmsym.checking.notes.sources.pasted import claim_pasted_formulas
from glmsym.checking.notes.sources.plain import claim_plain_formulas
from glmsym.checking.notes.sources.tables import Table, find_tables
from glmsym.checking.notes.sources.traced import Traced

_LINE = re.compile(r"^(?P<quote>(?:[ \t]*>)*+)(?P<indent>[ \t]*+)(?P<content>.*)$", re.MULTILINE)
_HEADING = re.compile(r"(?P<hashes>#{1,6})(?!#)|<h(?P<level>[1-6])\b[^<>]*>|\\(?P<subs>(?:sub)*)section\*?")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*$")
_RULE = re.compile(rf"(?:[-*_=][ \t]*){{3,}}$|:::.*|[\s{HIDDEN}]*$")
_BULLET = r"(?:[-*+•·◦▪]|\(?(?:\d{1,3}|[a-h])[.)])[ \t]+|\d{1,3}[、）]|\d{1,2}\.(?=[^\W\d])"
_ITEM = re.compile(rf"{_BULLET}|<li>|\\item\b")
_INCLUDE = re.compile(r"\{\{< *include +\"?([^\s\">]{1,200})")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)+\.? +(?=[^\W\d])")

_ADDRESS = re.compile(
    r"(?<=\])\([^()\s]{0,2000}(?: \"[^\"\n]{0,200}\")?\)|https?://[^\s<>)\x01]+|\{[#.][\w-][^{}\n]{0,200}\}|\{%[^{}\n]{0,200}%\}"
    r"|\{\{[^{}\n]{0,200}\}\}|(?<=<)(?:[a-zA-Z]+ +[\w-]+ ?=[^<>\x01]{0,2000})(?=>)"
)
_TAG = re.compile(
    r"</?(?:[a-zA-Z][a-zA-Z0-9]*)? ?/?>|<(?:t[rdh]|table|h[1-6]) [^<>]*>|\\(?:label|(?:eq)?ref|cite)\{[^{}]*\}"
)
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|~~|!?\[|\]|^(?:[ \t]*>)+|[ \t]#+[ \t]*$|\\(?=\W)", re.MULTILINE)
_LOOKS_TYPESET = re.compile(rf"[{FORMULA}\u0370-\u03ff\u2070-\u209f\u2200-\u22ff]")


def read_markdown(draft: Draft, source: Source, include: Include, *, plain_text: bool = False) -> None:
    if source.text:
        page = Page(draft, source, Traced.of(source.text), _words)
        for shortcode in _INCLUDE.finditer(source.text):
            include(shortcode[1], None, source.place(shortcode.start()))
        claim_formulas(page)
        for match in _ADDRESS.finditer(page.masked()):
            if FORMULA not in match[0] and not re.match(r"t[rdh]\b|table|h[1-6]", match[0]):
                page.hide(*match.span())
        if not plain_text:
            for code in _indented_code(page.masked()):
                page.hide(*code)
        claim_pasted_formulas(page)
        masked = page.masked()
        tables = find_tables(masked, [line.span("content") for line in _LINE.finditer(masked)])
        claim_plain_formulas(page, _BULLET, [cell for table in tables.values() for row in table.rows for cell in row])
        _Blocks(page, tables, plain_text).read()
    draft.place_pins(source)


def _indented_code(masked: str) -> Iterator[Range]:
    """Lines that are indented after a blank one, outside any list, and show no sign of being mathematics."""
    in_list = in_code = False
    after_blank = True
    for line in _LINE.finditer(masked):
        if not line["content"]:
            after_blank = True
            continue
        indented = len(line["indent"].expandtabs(4)) >= 4
        in_code = indented and not in_list and (after_blank or in_code)
        if in_code and not _LOOKS_TYPESET.search(line[0]):
            yield line.span("content")
        if not indented:
            in_list = bool(_ITEM.match(line["content"]) or line["content"].startswith(("!!!", "???")))
        after_blank = False


class _Blocks:
    def __init__(self, page: Page, tables: Mapping[int, Table], plain_text: bool) -> None:
        self.page = page
        self.tables = tables
        self.plain_text = plain_text
        self.masked = page.masked()
        self.lines = list(_LINE.finditer(self.masked))
        self._list_indents: list[int] = []
        self._start: int | None = None  # of the paragraph being gathered
        self._item = False

    def read(self) -> None:
        number = 0
        while number < len(self.lines):
            number = self._read_line(number)
        self._end_paragraph(len(self.masked))

    def _content(self, number: int) -> str:
        return self.lines[number]["content"] if 0 <= number < len(self.lines) else ""

    def _end_paragraph(self, end: int) -> None:
        if self._start is not None:
            self.page.paragraph(self._start, end, item=self._item, depth=len(self._list_indents))
        self._start, self._item = None, False

    def _read_line(self, number: int) -> int:
        """Returns the number of the next line to read."""
        line = self.lines[number]
        content, (start, end) = line["content"], line.span("content")
        if table := self.tables.get(number):
            self._end_paragraph(line.start())
            self.page.table(table.rows)
            return table.next_line
        if _RULE.match(content):
            self._end_paragraph(line.start())
        elif heading := self._heading(number):
            self._end_paragraph(line.start())
            self._list_indents.clear()
            self.page.heading(start + heading[0], end, heading[1])
        elif item := _ITEM.match(content):
            self._end_paragraph(line.start())
            self._leave_lists(line)
            self._list_indents.append(len(line["indent"].expandtabs(4)))
            self._start, self._item = start + item.end(), True
        elif self._start is None:
            self._leave_lists(line)
            self._start = start
        return number + 1

    def _leave_lists(self, line: re.Match[str]) -> None:
        while self._list_indents and self._list_indents[-1] >= len(line["indent"].expandtabs(4)):
            self._list_indents.pop()

    def _heading(self, number: int) -> tuple[int, int] | None:
        """The length of a heading's mark, and its level."""
        content, below = self._content(number).rstrip(), self._content(number + 1)
        if mark := _HEADING.match(content):
            return mark.end(), len(mark["hashes"] or "") or int(mark["level"] or 2 + len(mark["subs"]) // 3)
        words = content.replace(HIDDEN, "")
        if self._start is not None or not re.search(r"[^\W\d]", words) or len(words) > 90:
            return None
        if _UNDERLINE.match(below):
            return 0, 1 if below[0] == "=" else 2
        if not self.plain_text or FORMULA in words or words[-1] in ".,:;!。，：；":
            return None
        if section := _SECTION_NUMBER.match(words):
            return 0, min(section[0].rstrip(". ").count(".") + 1, 6)
        is_title = words[0].isalpha() and not words[0].islower() and len(words.split()) <= 6 and len(words) <= 50
        return (0, 4) if is_title and (words.isupper() or not below) and (words.isascii() or len(words) <= 12) else None


def _words(text: str) -> str:
    words = _EMPHASIS.sub("", _TAG.sub(keeping_formulas, text))
    return html.unescape(words)
