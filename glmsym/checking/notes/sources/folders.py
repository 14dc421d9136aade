"""Finds the notes under folders, and reads each of them once."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from glmsym.checking.notes.document import Document, Place
from glmsym.checking.notes.finding import Code, Notice
from glmsym.checking.notes.sources import FORMATS, Notes, read_file
from glmsym.core.errors import GlmsymError

_NOT_THE_AUTHORS = frozenset(
    {"node_modules", "site-packages", "venv", "renv", "__pycache__", "_site", "_build", "_book"}
)


def read_paths(paths: Iterable[Path]) -> list[Notes]:
    """A file that another one includes is read only there, where its macros and its notation are known."""
    read: dict[Path, Notes] = {}
    for path in paths:
        files = list(_notes_under(path)) if path.is_dir() else [path]
        if not files:
            raise GlmsymError(f"{path} has no notes to check (files that end in {', '.join(FORMATS)})")
        for file in files:
            if (identity := Path(os.path.realpath(file))) not in read:
                read[identity] = _read_or_warn(file) if path.is_dir() else read_file(file)
    included: set[Path] = set()
    for identity, notes in sorted(read.items(), key=lambda item: -len(item[1].included)):
        if identity not in included:
            included |= notes.included
    return [notes for identity, notes in read.items() if identity not in included]


def _notes_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_AUTHORS)
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from (
            path for path in paths if path.suffix.lower() in FORMATS and path.is_file() and not path.is_symlink()
        )


def _read_or_warn(path: Path) -> Notes:
    """One unreadable file does not stop the check of a folder."""
    try:
        return read_file(path)
    except GlmsymError as error:
        return Notes(
            Document(str(path), ()), notices=(Notice(Code.NOT_READ, Place(str(path), None, 1, 1), str(error)),)
        )
