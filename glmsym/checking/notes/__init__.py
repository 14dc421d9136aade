"""Finds the wrong formulas in notes: `sources` reads them, `judge` decides, and `reports` tells."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from glmsym.checking.notes.finding import Finding, Notice
from glmsym.checking.notes.reports.report import Report
from glmsym.checking.notes.reports.suppress import suppress
from glmsym.checking.notes.sources import Notes, read_formula, read_notes
from glmsym.checking.notes.sources.folders import read_paths
from glmsym.core.errors import GlmsymError

__all__ = ["Report", "check", "check_notes"]


def check(
    *paths: str | PathLike[str],
    text: str | None = None,
    formula: str | None = None,
    family: str | None = None,
    notation: str | None = None,
) -> Report:
    """Judge the formulas in files and folders, in a document given as `text`, or in one `formula`.

    `family` (a catalogue name or the path of a spec) and `notation` say what the notes leave unsaid.
    """
    if not paths and text is None and formula is None:
        raise GlmsymError("nothing to check: give a path, text= or formula=")
    notes = read_paths(map(Path, paths))
    if text is not None:
        notes.append(read_notes(text, "<text>"))
    if formula is not None:
        notes.append(read_formula(formula))
    return check_notes(notes, family=family, notation=notation)


def check_notes(all_notes: Iterable[Notes], *, family: str | None = None, notation: str | None = None) -> Report:
    """Judge documents that are already read."""
    from glmsym.checking.notes.judge import judge_document

    files: list[str] = []
    findings: list[Finding] = []
    warnings: list[Notice] = []
    for notes in all_notes:
        judged, unused = suppress(judge_document(notes.document, family=family, notation=notation), notes)
        files.append(notes.document.file)
        findings += judged
        warnings += (*notes.notices, *unused)
    return Report(tuple(files), tuple(findings), tuple(dict.fromkeys(warnings)))
