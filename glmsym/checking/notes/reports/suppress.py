"""Applies `glmsym: ignore` comments to findings."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from glmsym.checking.notes.document import Source, Span
from glmsym.checking.notes.finding import Code, Finding, Notice, Status
from glmsym.checking.notes.sources import Notes
from glmsym.checking.notes.sources.comments import Suppression

_SUPPRESSIBLE = (Status.WRONG, Status.INHERITED, Status.UNCHECKED)


def suppress(findings: Sequence[Finding], notes: Notes) -> tuple[list[Finding], list[Notice]]:
    """The findings with the silenced ones marked, and a warning for each comment that silenced nothing."""
    if not notes.suppressions:
        return list(findings), []
    on_line: dict[tuple[Source, int], list[Finding]] = defaultdict(list)
    for finding in findings:
        for line in _lines(finding.step):
            on_line[finding.step.math.source, line].append(finding)
    formulas: dict[Source, list[range]] = defaultdict(list)
    for math in notes.document.formulas():
        formulas[math.source].append(_lines(math.span()))

    silenced: set[Finding] = set()
    unused = []
    for comment in notes.suppressions:
        source = comment.source
        lines = _reach(comment, formulas[source], has_step=(source, comment.place.line) in on_line)
        reached = {finding for line in lines for finding in on_line.get((source, line), ())}
        matched = {f for f in reached if f.status in _SUPPRESSIBLE and (not comment.codes or f.code in comment.codes)}
        silenced |= matched
        if not matched:
            unused.append(Notice(Code.UNUSED_SUPPRESSION, comment.place, "this comment suppresses nothing"))
    return [_silenced(f) if f in silenced or f.root in silenced else f for f in findings], unused


def _lines(span: Span) -> range:
    start, end = span.extent
    return range(span.place.line, span.math.source.place(max(start, end - 1)).line + 1)


def _reach(comment: Suppression, formulas: Sequence[range], *, has_step: bool) -> range:
    """The lines that a comment speaks of."""
    line, column = comment.place.line, comment.place.column
    if has_step and not _stands_alone(comment, column):
        return range(line, line + 1)
    later = bisect_left(formulas, line, key=lambda lines: lines[-1])
    if _stands_alone(comment, column):
        following = formulas[later] if later < len(formulas) else range(0)
        return range(line + 1, line + 2) if line in following else following
    # After an opening or a closing delimiter.
    near = formulas[max(later - 1, 0) : later + 1]
    return next((lines for lines in reversed(near) if lines[0] - 1 <= line <= lines[-1] + 1), range(0))


def _stands_alone(comment: Suppression, column: int) -> bool:
    return not comment.source.text[comment.offset - column + 1 : comment.offset].strip(" \t>%")


def _silenced(finding: Finding) -> Finding:
    message = f"suppressed by a comment ({finding.message})"
    return replace(finding, status=Status.UNCHECKED, code=Code.SUPPRESSED, message=message, fix=(), root=None)
