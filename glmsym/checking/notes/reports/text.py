"""The report in the manner of a compiler. It is styled for a terminal; `click.echo` drops the styles elsewhere."""

import re
from collections.abc import Iterator

from click import style
from rich.cells import cell_len

from glmsym.checking.notes.document import Place, Source
from glmsym.checking.notes.finding import Code, Finding, Status
from glmsym.checking.notes.reports.fixes import fixed_as_typed
from glmsym.checking.notes.reports.report import Report

_WIDTH = 110
_MOST_LINES = 6
_COLOURS = {"error": "red", "warning": "yellow", "unchecked": "yellow", "verified": "green"}


def as_text(report: Report, *, verbose: bool = False, strict: bool = False) -> str:
    """`verbose` lists every step, and `strict` the unchecked ones."""
    listed = set(report.findings if verbose else report.unchecked if strict else ())
    parts = [
        _error(finding, report) if finding.status is Status.WRONG else _brief(finding)
        for finding in report.findings
        if finding.status is Status.WRONG or (finding in listed and finding.root is None)
    ]
    parts += (_header(warning.place, "warning", warning.code, warning.message) + "\n" for warning in report.warnings)
    parts.append(style(summary_line(report), bold=True) + "\n")
    if report.unchecked and not listed:
        parts.append("Unchecked does not mean right: --verbose gives the reason for each.\n")
    return "".join(parts)


def summary_line(report: Report) -> str:
    counts = report.summary
    line = ", ".join(f"{counts[name]:,} {name}" for name in ("verified", "wrong", "unchecked"))
    names = {"inherited": "inherited", "definition": "taken as given", "suppressed": "suppressed"}
    if others := ", ".join(f"{counts[key]:,} {name}" for key, name in names.items() if counts[key]):
        line += f" (also {others})"
    if counts["files"] > 1:
        line += f" in {counts['files']:,} files"
    return line if report.findings else f"{line}: no equation was found"


def details(finding: Finding, report: Report, *, with_mistake: bool = False) -> Iterator[tuple[str, str]]:
    """The labelled lines that explain a wrong step."""
    if with_mistake and finding.mistake:
        yield "mistake", finding.mistake
    for reading in finding.readings:
        yield "read as", str(reading)
    if finding.counterexample:
        yield "counterexample", str(finding.counterexample)
    if fix := fixed_as_typed(finding):
        yield "fix", " ".join(fix.split())
    if heirs := report.heirs.get(finding):
        yield "inherited by", "; ".join(dict.fromkeys(_seen_from(finding.place, heir.place) for heir in heirs))


def _seen_from(root: Place, place: Place) -> str:
    if place.file != root.file:
        return f"{place} of {place.file}"
    return f"the rest of {place}" if str(place) == str(root) else str(place)


def _header(place: Place, kind: str, code: Code | None, message: str) -> str:
    cell = "" if place.cell is None else f":cell {place.cell}"
    label = style(f"{kind}[{code}]" if code else kind, fg=_COLOURS.get(kind), bold=True)
    return f"{_printable(place.file)}{cell}:{place.line}:{place.column}: {label}: {_printable(message)}"


def _brief(finding: Finding) -> str:
    formula = " ".join(_printable(finding.step.typed[: 4 * _WIDTH]).split())
    formula = formula if len(formula) <= _WIDTH else formula[: _WIDTH - 1] + "…"
    return f"{_header(finding.place, finding.status, finding.code, finding.message)}\n    {style(formula, dim=True)}\n"


def _error(finding: Finding, report: Report) -> str:
    fault = finding.fault or finding.step
    source, (start, end) = fault.math.source, fault.extent
    first, last = source.place(start).line, source.place(max(start, end - 1)).line
    gutter = len(str(last))
    lines = [_header(finding.place, "error", finding.code, finding.message)]
    shown_from = finding.place.line if finding.step.math.source is source and finding.place.line < first else first
    numbers = list(range(shown_from, last + 1))
    for number in numbers if len(numbers) <= _MOST_LINES else sorted({shown_from, first, last}):
        before, marked, after = _excerpt(source, number, start, end)
        lines.append(style(f" {number:>{gutter}} | ", fg="blue") + before + marked + after)
        if number >= first:
            marks = "^" * max(cell_len(marked), 1) + f" {_printable(finding.mistake or '')}" * (number == last)
            margin = style(f" {'':>{gutter}} | ", fg="blue") + " " * cell_len(before)
            lines.append(margin + style(marks.rstrip(), fg="red", bold=True))
    for label, text in details(finding, report):
        lines.append(f" {'':>{gutter}} {style('=', fg='blue')} {style(label, bold=True)}: {_printable(text)}")
    return "\n".join(lines) + "\n\n"


def _excerpt(source: Source, number: int, start: int, end: int) -> tuple[str, str, str]:
    """One line, cut to fit around its part of `[start:end]`: before, inside and after that part."""
    first = source.line_starts[number - 1]
    last = source.line_starts[number] - 1 if number < len(source.line_starts) else len(source.text)
    line = _printable(source.text[first:last])
    start = min(max(start - first, len(line) - len(line.lstrip())), len(line))
    end = max(end - first, start)
    before, marked, after = line[:start], line[start:end], line[end:].rstrip()
    if len(marked) > _WIDTH:
        marked = f"{marked[: _WIDTH // 2]}…{marked[-_WIDTH // 2 :]}"
    room = max(_WIDTH - len(marked), 30)
    if len(before) > (most := max(room - len(after), 2 * room // 3)):
        before = "…" + before[-most:]
    if len(after) > (most := max(room - len(before), 10)):
        after = after[:most] + "…"
    return before, marked, after


def _printable(text: str) -> str:
    """A document's control characters must not reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", " ", text)
