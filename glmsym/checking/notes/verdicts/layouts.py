"""Brings other layouts of a summary to the one that is judged: a row for each family, a column for each quantity.

A row whose first cell is empty speaks of the family that the text is about.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from glmsym.checking.notes.document import Block, Document, Inlines, Math, Paragraph, TableRow
from glmsym.checking.notes.meaning.tables import column_meaning, named_in

_VALUE_COLUMN = re.compile(r"\W*(value|formula|expression|valeur|valor|wert|表达式|取值|值)s?\W*", re.IGNORECASE)
_LABEL = re.compile(r"\W*([\w -]{2,30}?)\s*[:：]\s*")
# "natural parameter: η" and "statistic: T(y)" only name a symbol.
_JUST_A_NAME = re.compile(r"\\?(eta|theta|η|θ)|\\?\w+\s*\(\s*\\?\w+\s*\)")


def with_summaries_as_rows(document: Document) -> Document:
    blocks: list[Block] = []
    for _, group in groupby(document.blocks, key=lambda block: id(getattr(block, "header", block))):
        run = list(group)
        rows = [block for block in run if isinstance(block, TableRow)]
        blocks += (list(_turned(rows)) or rows) if rows else map(_labelled_value, run)
    return replace(document, blocks=tuple(blocks))


def _turned(rows: Sequence[TableRow]) -> Iterator[TableRow]:
    """A row for each column that holds one family's quantities."""
    header = rows[0].header
    if any(len(row.cells) != len(header) or named_in(_words(row.cells[0])) for row in rows):
        return
    if not all(isinstance(part, str) for part in header[:1] and header[0]):
        return
    labels = tuple(row.cells[0] for row in rows)
    for column, title in enumerate(header[1:], start=1):
        values = tuple(row.cells[column] for row in rows)
        if len(header) == 2 and _VALUE_COLUMN.fullmatch(_words(title)) and all(map(_is_quantity, labels)):
            yield TableRow(((), *values), ((), *labels), rows[0].place)
        elif named_in(_words(title)) and any(map(_is_quantity, labels)):
            yield TableRow((title, *values), ((), *labels), rows[0].place)


def _is_quantity(cell: Inlines) -> bool:
    is_symbol = len(cell) == 1 and isinstance(cell[0], Math) and not re.search(r"[-+/=]|frac|log|exp", cell[0].text)
    return is_symbol or column_meaning(_words(cell)) is not None


def _labelled_value(block: Block) -> Block:
    """A list item such as "variance: $λ$"."""
    match block:
        case Paragraph(parts=(str(words), Math() as value, *rest), item=True) if not _words(tuple(rest)).strip(" .,;"):
            label = _LABEL.fullmatch(words)
            is_value = len(rest) < 2 and "=" not in value.text and not _JUST_A_NAME.fullmatch(value.text)
            if label and is_value and all(isinstance(part, str) for part in rest) and column_meaning(label[1]):
                return TableRow(((), (value,)), ((), (label[1],)), block.place)
    return block


def _words(parts: Inlines) -> str:
    return "".join(part for part in parts if isinstance(part, str))
