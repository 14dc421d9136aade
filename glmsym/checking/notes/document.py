"""A document as the judge sees it: words and formulas in reading order, each formula tied to its place in a file."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one file, or of one cell of a notebook, with every line ending as a line feed."""

    file: str
    text: str = field(repr=False)
    cell: int | None = None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> "Place":
        line = bisect_right(self.line_starts, offset)
        return Place(self.file, self.cell, line, offset - self.line_starts[line - 1] + 1)


@dataclass(frozen=True)
class Place:
    """A position in a file. The numbers count from 1; in a notebook, lines count inside the cell."""

    file: str
    cell: int | None
    line: int
    column: int

    def __str__(self) -> str:
        return f"line {self.line}" if self.cell is None else f"cell {self.cell}, line {self.line}"


@dataclass(frozen=True, eq=False)
class Math:
    """One formula, without its delimiters.

    `text` has the author's macros expanded, and comments, HTML and Markdown's escapes removed. Environments (`align`,
    `cases`), `&`, `\\\\` and line feeds are kept; `\\label`, `\\tag`, `\\color` and the like are the parser's to skip.
    `plain` marks mathematics typed outside any delimiter (`a(η) = ln(1 + e^(−η))`), which is passed on as typed.
    Character `i` of `text` came from `source.text[starts[i]:ends[i]]`; a macro's body comes from the whole call.
    `unreadable` says why the text cannot be trusted, such as a macro that calls itself; the formula is then unchecked.
    """

    text: str
    source: Source
    starts: Sequence[int] = field(repr=False)
    ends: Sequence[int] = field(repr=False)
    display: bool = False
    plain: bool = False
    unreadable: str | None = None

    @classmethod
    def of(cls, text: str, *, file: str = "<formula>", plain: bool = False) -> "Math":
        """A formula that is a whole source by itself."""
        return cls(text, Source(file, text), range(len(text)), range(1, len(text) + 1), display=True, plain=plain)

    def span(self, start: int = 0, end: int | None = None) -> "Span":
        return Span(self, start, len(self.text) if end is None else end)


@dataclass(frozen=True)
class Span:
    """`math.text[start:end]`. An empty span is a point at which to insert."""

    math: Math
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.math.text[self.start : self.end]

    @property
    def extent(self) -> tuple[int, int]:
        """The offsets in the source of what the author typed for this span, without the white space around it."""
        math, text = self.math, self.text
        start, end = self.end - len(text.lstrip()), self.start + len(text.rstrip())
        if start < end:
            return min(math.starts[start:end]), max(math.ends[start:end])
        point = math.starts[self.start] if self.start < len(math.text) else math.ends[-1]
        return point, point

    @property
    def typed(self) -> str:
        """The span as it stands in the file, macros and all."""
        return self.math.source.text[slice(*self.extent)]

    @property
    def place(self) -> Place:
        return self.math.source.place(self.extent[0])


# Words (with emphasis, links and text commands stripped) and the formulas among them. No `Math` is empty.
Inlines = tuple[str | Math, ...]


@dataclass(frozen=True)
class Heading:
    """Level 1 is the highest. In LaTeX a section is 2, a subsection 3 and a paragraph 5."""

    parts: Inlines
    level: int
    place: Place


@dataclass(frozen=True)
class Paragraph:
    """Prose and inline formulas. `item` marks the start of a list item, and `depth` counts the lists around it.

    A line break in the file stays a line feed in the words. A display formula ends the paragraph.
    """

    parts: Inlines
    place: Place
    item: bool = False
    depth: int = 0


@dataclass(frozen=True)
class Display:
    """A formula set on lines of its own. An environment such as `align` keeps its `\\begin` and `\\end`."""

    math: Math

    @property
    def parts(self) -> Inlines:
        return (self.math,)

    @property
    def place(self) -> Place:
        return self.math.span().place


@dataclass(frozen=True)
class TableRow:
    """A row below a table's first. `header` is that first row, the same object for every row of the table."""

    cells: tuple[Inlines, ...]
    header: tuple[Inlines, ...]
    place: Place

    @property
    def parts(self) -> Inlines:
        return tuple(part for cell in self.cells for part in cell)


@dataclass(frozen=True)
class Pin:
    """A comment that fixes the family or the notation, up to the next heading that closes the section it stands in.

    Before the first heading it holds for the whole document.
    """

    family: str | None
    notation: str | None
    place: Place

    @property
    def parts(self) -> Inlines:
        return ()


Block = Heading | Paragraph | Display | TableRow | Pin


@dataclass(frozen=True)
class Document:
    """One file, with whatever it includes. `alone` marks a single formula from the command line, which is a claim."""

    file: str
    blocks: tuple[Block, ...]
    alone: bool = False

    def formulas(self) -> Iterator[Math]:
        return (part for block in self.blocks for part in block.parts if isinstance(part, Math))
