"""The fixes as a patch for `git apply` or `patch -p1`. No file is ever written."""

import difflib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from glmsym.checking.notes.document import Source
from glmsym.checking.notes.finding import Finding
from glmsym.checking.notes.reports.fixes import Change, apply, source_changes
from glmsym.checking.notes.sources.notebook import cells_of
from glmsym.core.errors import GlmsymError
from glmsym.core.files import encoding_of

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_JSON_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\r\\n|\\.|.", re.DOTALL)

Changes = Mapping[Source, Sequence[Change]]


def patch(findings: Iterable[Finding]) -> bytes:
    """In each file's own encoding and line endings, so that it applies cleanly."""
    by_file: dict[str, dict[Source, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        if changes := source_changes(finding):
            source = finding.fix[0].span.math.source
            taken = by_file[source.file][source]
            if not any(old.start <= new.end and new.start <= old.end for old in taken for new in changes):
                taken += changes
    return b"".join(_file_patch(file, changes) for file, changes in by_file.items())


def _file_patch(file: str, changes: Changes) -> bytes:
    source = next(iter(changes))
    if not Path(file).is_file():
        old, new = source.text.encode(), apply(source.text, changes[source]).encode()
    else:
        old = Path(file).read_bytes()
        encoding = encoding_of(old) or "utf-8"
        text = old.decode(encoding)
        edited = _edited_notebook(text, file, changes) if source.cell else _edited_text(text, source, changes[source])
        if b"\0" in old:
            raise GlmsymError(f"a patch cannot describe {file}, which is saved as {encoding}; save it as UTF-8")
        new = edited.encode(encoding, errors="xmlcharrefreplace")
    name = os.fsencode(Path(os.path.relpath(file)).as_posix()) + b"\t" * (" " in file)
    lines = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new), b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _edited_text(text: str, source: Source, changes: Sequence[Change]) -> str:
    """`text` is the file as saved, where `source` has lost the byte order mark and the carriage returns."""
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    ending = "\r\n" if "\r\n" in text else "\n"

    def saved(offset: int) -> int:
        place = source.place(offset)
        return starts[place.line - 1] + place.column - 1

    return apply(text, (Change(saved(c.start), saved(c.end), c.text.replace("\n", ending)) for c in changes))


def _edited_notebook(text: str, file: str, changes: Changes) -> str:
    """Edits the string literals in place, since writing the JSON anew would change every line."""
    text_start = int(text.startswith("\ufeff"))
    notebook = json.loads(text[text_start:])
    cells = cells_of(notebook, file)
    literals: dict[int, list[re.Match[str]]] = defaultdict(list)
    for owner, literal in zip(_string_owners(notebook), _JSON_STRING.finditer(text), strict=False):
        literals[owner].append(literal)
    edits = []
    for source, cell_changes in changes.items():
        strings = literals[id(cells[(source.cell or 1) - 1])]
        characters = [
            match.span() for s in strings for match in _JSON_CHARACTER.finditer(text, s.start() + 1, s.end() - 1)
        ]
        if len(characters) != len(source.text):
            continue
        for start, end, new in cell_changes:
            point = characters[start][0] if start < len(characters) else characters[-1][1]
            edits.append(Change(point, point, json.dumps(new, ensure_ascii=False)[1:-1]))
            edits += (Change(*span, "") for span in characters[start:end])
    return apply(text, edits)


def _string_owners(value: Any, owner: int = 0) -> Iterator[int]:
    """For each string of a JSON value in order, the identity of the cell whose source it is part of, or 0."""
    if isinstance(value, str):
        yield owner
    elif isinstance(value, list):
        for item in value:
            yield from _string_owners(item, owner)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield 0
            yield from _string_owners(item, id(value) if key == "source" else 0)
