"""The one comment syntax: `glmsym: ignore`, `glmsym: ignore[E102]`, `glmsym: family=poisson notation=bishop`."""

import re
from dataclasses import dataclass

from glmsym.checking.notes.document import Pin, Place, Source
from glmsym.checking.notes.finding import Code, Notice

DIRECTIVE = re.compile(r"\s*glmsym\s*:(.*)", re.IGNORECASE | re.DOTALL)
_IGNORE = re.compile(r"ignore(?:\s*\[([^\]]*)\])?(?![\w\[=-])", re.IGNORECASE)
_SETTING = re.compile(r"[\s,]*(family|notation)\s*=\s*(?:\"([^\"]+)\"|([^\s,\"]+))", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Suppression:
    """Silences the line that it ends or, alone on a line, the next formula. No `codes` means every code."""

    source: Source
    offset: int
    codes: frozenset[str]

    @property
    def place(self) -> Place:
        return self.source.place(self.offset)


def read_comment(comment: str, source: Source, offset: int) -> Suppression | Pin | Notice | None:
    """What the text inside a comment asks for, if it is addressed to glmsym. Words after `ignore` give the reason."""
    directive = DIRECTIVE.match(comment)
    if directive is None:
        return None
    request, place = directive[1].strip(), source.place(offset)
    if ignore := _IGNORE.match(request):
        codes = frozenset(re.findall(r"\w+", (ignore[1] or "").upper()))
        if unknown := sorted(codes - set(Code)):
            return Notice(Code.BAD_COMMENT, place, f"there is no code {unknown[0]}, so this comment does nothing")
        return Suppression(source, offset, codes)
    settings = {match[1].lower(): match[2] or match[3] for match in _SETTING.finditer(request)}
    if settings and not _SETTING.sub("", request):
        return Pin(settings.get("family"), settings.get("notation"), place)
    return Notice(Code.BAD_COMMENT, place, "expected `ignore`, `family=NAME` or `notation=NAME` after `glmsym:`")
