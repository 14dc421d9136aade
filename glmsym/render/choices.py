"""What a user may ask of a document, checked before any work is done. Nothing here imports SymPy."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from glmsym.core.errors import GlmsymError
from glmsym.spec.notations import load_notation

FORMATS = {
    "text": (".txt",),
    "json": (".json",),
    "latex": (".tex",),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm"),
    "pdf": (".pdf",),
}


@dataclass(frozen=True)
class Choices:
    format: str
    notation: str = "ml"
    fragment: bool = False
    figures: bool | None = None  # by default, where the format holds them and matplotlib is installed
    stem: str = "derivation"  # of the figures' files
    columns: int = 100
    emphasis: Callable[[str], str] = str


def choose(format: str | None, path: Path | None, notation: str, fragment: bool, figures: bool | None) -> Choices:
    """Without a format, it follows the path's extension."""
    implied = next((name for name, suffixes in FORMATS.items() if path and path.suffix.lower() in suffixes), None)
    if path and not (format or implied):
        extensions = ", ".join(suffixes[0] for suffixes in FORMATS.values())
        raise GlmsymError(f"cannot tell a format from the name {path.name}; end it in {extensions}, or give the format")
    if path and format and implied and format != implied:
        raise GlmsymError(f"the format is {format}, but {path.name} is named as {implied}")
    format = format or implied or ("latex" if fragment else "text")
    if format not in FORMATS:
        raise GlmsymError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if fragment and format != "latex":
        raise GlmsymError(f"only LaTeX has a fragment form, not {format}")
    if figures and (format in ("text", "json") or (format in ("latex", "markdown") and path is None)):
        raise GlmsymError("figures go in HTML and PDF, or beside LaTeX and Markdown that is written to a file")
    if format == "pdf":
        from glmsym.render.formats.pdf import engine

        engine()
    stem = re.sub(r"[^A-Za-z0-9_-]", "-", path.stem) if path else Choices.stem
    return Choices(format, load_notation(notation).name, fragment, figures, stem)
