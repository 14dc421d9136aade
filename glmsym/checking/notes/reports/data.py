"""Reports for programs: JSON, and annotations for GitHub Actions."""

from collections.abc import Iterator
from typing import Any

from glmsym.checking.notes.document import Place, Source, Span
from glmsym.checking.notes.finding import Finding
from glmsym.checking.notes.reports.fixes import fixed_as_typed, source_changes
from glmsym.checking.notes.reports.report import Report
from glmsym.checking.notes.reports.text import details, summary_line


def as_data(report: Report) -> dict[str, Any]:
    return {
        "findings": [_finding(finding) for finding in report.findings],
        "warnings": [{**_place(w.place), "code": w.code.value, "message": w.message} for w in report.warnings],
        "summary": report.summary,
    }


def _place(place: Place) -> dict[str, Any]:
    cell = {} if place.cell is None else {"cell": place.cell}
    return {"file": place.file, **cell, "line": place.line, "column": place.column}


def _range(source: Source, start: int, end: int) -> dict[str, int]:
    first, last = source.place(start), source.place(end)
    return {"line": first.line, "column": first.column, "end_line": last.line, "end_column": last.column}


def _finding(finding: Finding) -> dict[str, Any]:
    data = {
        **_place(finding.place),
        "status": finding.status.value,
        "code": finding.code and finding.code.value,
        "formula": finding.step.typed,
        "message": finding.message,
        "readings": [str(reading) for reading in finding.readings],
    }
    if finding.root is not None:
        data["root"] = _place(finding.root.place)
    if finding.code is not None and finding.code.startswith("E") and finding.root is None:
        fault, example = finding.fault or finding.step, finding.counterexample
        data["fault"] = {**_range(fault.math.source, *fault.extent), "text": fault.typed}
        data["mistake"] = finding.mistake
        data["counterexample"] = example and {**vars(example), "values": dict(example.values), "text": str(example)}
        data["fix"] = fixed_as_typed(finding)
        data["edits"] = [
            {**_range(finding.fix[0].span.math.source, start, end), "text": text}
            for start, end, text in source_changes(finding)
        ]
    return data


def as_annotations(report: Report, *, verbose: bool = False, strict: bool = False) -> str:
    return "".join(f"{line}\n" for line in (*_annotations(report, verbose, strict), summary_line(report)))


def _annotations(report: Report, verbose: bool, strict: bool) -> Iterator[str]:
    for finding in report.wrong:
        lines = [finding.message, *(f"{label}: {text}" for label, text in details(finding, report, with_mistake=True))]
        yield annotation("error", finding.code, "\n".join(lines), finding.place, finding.fault or finding.step)
    for finding in report.unchecked if verbose or strict else ():
        level = "error" if strict else "notice"
        yield annotation(level, finding.code, f"unchecked: {finding.message}", finding.place, finding.step)
    for warning in report.warnings:
        yield annotation("warning", warning.code, warning.message, warning.place)


def annotation(level: str, code: str | None, message: str, place: Place, span: Span | None = None) -> str:
    properties: dict[str, object] = {"file": place.file}
    if place.cell is not None:
        message = f"{place}: {message}"  # GitHub knows only the lines of the notebook's JSON
    elif span is None:
        properties["line"] = place.line
    else:
        extent = _range(span.math.source, *span.extent)
        properties |= {"line": extent["line"], "endLine": extent["end_line"]}
        if extent["line"] == extent["end_line"]:
            properties |= {"col": extent["column"], "endColumn": extent["end_column"]}
    properties["title"] = f"glmsym {code or ''}".strip()
    escaped = {key: _escaped(str(value)).replace(":", "%3A").replace(",", "%2C") for key, value in properties.items()}
    return f"::{level} {','.join(f'{key}={value}' for key, value in escaped.items())}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
