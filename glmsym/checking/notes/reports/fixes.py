"""Carries a fix from a formula's expanded text back to what the author typed."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from glmsym.checking.notes.document import Math, Span
from glmsym.checking.notes.finding import Edit, Finding

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
_ENDS_IN_COMMAND = re.compile(r"\\[A-Za-z]+\Z")
_IN_ADDRESS = re.compile(r"//\S*[?&]\S*\Z")


class Change(NamedTuple):
    """Put `text` in the place of `[start:end]`."""

    start: int
    end: int
    text: str


def apply(text: str, changes: Iterable[Change], offset: int = 0) -> str:
    """`text` starts at `offset` of whatever the changes count in. They must not overlap."""
    pieces: list[str] = []
    done = 0
    for change in sorted(changes):
        pieces += text[done : change.start - offset], change.text
        done = change.end - offset
    return "".join(pieces) + text[done:]


def fixed_formula(finding: Finding) -> str:
    """The corrected step, with macros expanded."""
    span = _around_fix(finding)
    return apply(span.text, (Change(e.span.start, e.span.end, e.replacement) for e in finding.fix), span.start).strip()


def fixed_as_typed(finding: Finding) -> str | None:
    """The corrected step in the author's own macros, where that is possible."""
    if not finding.fix:
        return None
    changes = source_changes(finding)
    if not changes:
        return fixed_formula(finding)
    span = _around_fix(finding)
    start, end = min(span.extent[0], changes[0].start), max(span.extent[1], changes[-1].end)
    return apply(span.math.source.text[start:end], changes, start).strip()


def source_changes(finding: Finding) -> list[Change]:
    """The fix as changes to the source; none where it cannot be made safely."""
    if not finding.fix:
        return []
    math = finding.fix[0].span.math
    edits = sorted(map(_narrowed, finding.fix))
    if _IN_ADDRESS.search(math.source.text, max(math.starts[0] - 200, 0), math.starts[0]):
        return []
    changes = []
    for start, end in _merged(_widened(math, edit.start, edit.end) for edit in edits):
        span = math.span(start, end)
        new = apply(span.text, (edit for edit in edits if start <= edit.start and edit.end <= end), start)
        first, last = _source_range(math, start, end)
        typed, source = math.source.text[first:last], math.source.text
        if typed.count("{") - typed.count("}") != span.text.count("{") - span.text.count("}"):
            return []
        new = _with_macros(new, span)
        if _ENDS_IN_COMMAND.search(new) and source[last : last + 1].isalpha():
            new += " "
        if (new + source[last : last + 1])[:1].isalpha() and _ENDS_IN_COMMAND.search(
            source[max(first - 40, 0) : first]
        ):
            new = " " + new
        changes.append(Change(first, last, new))
    return changes


def _around_fix(finding: Finding) -> Span:
    math = finding.fix[0].span.math
    spans = [span for span in (finding.step, *(edit.span for edit in finding.fix)) if span.math is math]
    return math.span(min(span.start for span in spans), max(span.end for span in spans))


def _narrowed(edit: Edit) -> Change:
    """Without the tokens that it leaves as they are."""
    old, new = _TOKEN.findall(edit.span.text), _TOKEN.findall(edit.replacement)
    head = [same for same, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))]
    rest = zip(reversed(old[len(head) :]), reversed(new[len(head) :]), strict=False)
    tail = [same for same, _ in takewhile(lambda pair: pair[0] == pair[1], rest)]
    kept = "".join(new[len(head) : len(new) - len(tail)])
    return Change(edit.span.start + len("".join(head)), edit.span.end - len("".join(tail)), kept)


def _source_range(math: Math, start: int, end: int) -> tuple[int, int]:
    return min(math.starts[start:end]), max(math.ends[start:end])


def _widened(math: Math, start: int, end: int) -> tuple[int, int]:
    """The least span that holds this one, is not empty, and cuts no macro's body in two."""
    if start == end:
        neighbours = (token.span() for token in _TOKEN.finditer(math.text) if token.start() <= start <= token.end())
        return min((_widened(math, *span) for span in neighbours), key=lambda span: span[1] - span[0])
    while True:
        first, last = _source_range(math, start, end)
        ranges = enumerate(zip(math.starts, math.ends, strict=True))
        inside = [index for index, (low, high) in ranges if first <= low < high <= last] or [start]
        wider = min(inside[0], start), max(inside[-1] + 1, end)
        if wider == (start, end):
            return wider
        start, end = wider


def _merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _with_macros(new: str, span: Span) -> str:
    """Write again as macros, or with Markdown's escapes, the parts of `new` that the author typed so."""
    math, source = span.math, span.math.source.text
    calls: dict[tuple[int, int], tuple[int, int]] = {}
    for index, call in enumerate(zip(math.starts, math.ends, strict=True)):
        if call[1] - call[0] > 1:
            calls[call] = calls.get(call, (index,))[0], index + 1
    typed_as: dict[str, str] = {}
    for (first, last), (start, end) in calls.items():
        expansion, typed = math.text[start:end], source[first:last]
        is_whole = all(
            first <= low and high <= last
            for low, high in zip(math.starts[start:end], math.ends[start:end], strict=True)
        )
        if typed == "\\\\" and expansion == "\\":
            escaped = _TOKEN.findall(math.text[start : start + 40])[0]
            typed_as[escaped] = "\\" + escaped
        elif (
            is_whole
            and len(expansion) > 1
            and re.match(r"\\[A-Za-z]", typed)
            and _widened(math, start, end) == (start, end)
        ):
            typed_as[expansion] = typed
    if not typed_as:
        return new
    known = "|".join(
        re.escape(text) + "(?![A-Za-z])" * text[-1].isalpha() for text in sorted(typed_as, key=len, reverse=True)
    )

    def as_typed(match: re.Match[str]) -> str:
        typed = typed_as.get(match[0]) or match[0]
        runs_on = _ENDS_IN_COMMAND.search(typed) and new[match.end() : match.end() + 1].isalpha()
        return typed + " " if runs_on else typed

    return re.sub(rf"{known}|\\[A-Za-z]+|\\.", as_typed, new)
