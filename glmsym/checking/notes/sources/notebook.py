"""Reads the text cells of a Jupyter notebook."""

import json
from collections.abc import Iterator
from typing import Any

from glmsym.checking.notes.document import Source
from glmsym.core.errors import GlmsymError

_PROSE_MAGICS = ("%%latex", "%%markdown")


def text_cells(text: str, file: str) -> Iterator[Source]:
    """Cells are numbered from 1, counting code cells too."""
    for number, cell in enumerate(cells_of(_parsed(text, file), file), start=1):
        content = "".join(_lines(cell))
        kind = cell.get("cell_type")
        if kind == "heading":
            yield Source(file, f"## {content}", number)
        elif kind == "markdown" or content.startswith(_PROSE_MAGICS):
            yield Source(file, content.replace("\r\n", "\n"), number)


def _parsed(text: str, file: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise GlmsymError(f"{file}:{error.lineno}: not a notebook, since its JSON is broken: {error.msg}") from None
    except (RecursionError, ValueError):
        raise GlmsymError(f"{file} is not a notebook") from None


def cells_of(notebook: Any, file: str) -> list[dict[str, Any]]:
    match notebook:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]} if all(
            isinstance(cell, dict) for cell in cells
        ):
            return cells
    raise GlmsymError(f"{file} is not a notebook: it has no list of cells")


def _lines(cell: dict[str, Any]) -> list[str]:
    source = cell.get("source")
    return [line for line in (source if isinstance(source, list) else [source]) if isinstance(line, str)]
