"""Everything that a check found."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from glmsym.checking.notes.finding import Finding, Notice, Status


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as the command's text, and renders in Jupyter."""

    files: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[Notice, ...] = ()

    def having(self, status: Status) -> list[Finding]:
        return [finding for finding in self.findings if finding.status is status]

    @property
    def wrong(self) -> list[Finding]:
        return self.having(Status.WRONG)

    @property
    def unchecked(self) -> list[Finding]:
        """The steps that could not be decided. Those that a comment suppresses are not among them."""
        return [finding for finding in self.having(Status.UNCHECKED) if not finding.is_suppressed]

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter("suppressed" if f.is_suppressed else f.status.value for f in self.findings)
        return {"files": len(self.files), **{name: counts[name] for name in (*map(str, Status), "suppressed")}}

    def passed(self, *, strict: bool = False) -> bool:
        """Nothing is wrong; with `strict`, nothing is unchecked and nothing was left unread either."""
        return not self.wrong and not (strict and (self.unchecked or self.warnings))

    @cached_property
    def heirs(self) -> dict[Finding, list[Finding]]:
        """The steps that inherit each wrong one."""
        heirs = defaultdict(list)
        for finding in self.findings:
            if finding.root is not None:
                heirs[finding.root].append(finding)
        return dict(heirs)

    def to_dict(self) -> dict[str, Any]:
        from glmsym.checking.notes.reports.data import as_data

        return as_data(self)

    def text(self, *, verbose: bool = False) -> str:
        from click import unstyle

        from glmsym.checking.notes.reports.text import as_text

        return unstyle(as_text(self, verbose=verbose))

    def html(self) -> str:
        from glmsym.checking.notes.reports.page import as_html

        return as_html(self)

    def diff(self) -> bytes:
        from glmsym.checking.notes.reports.patch import patch

        return patch(self.wrong)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from glmsym.checking.notes.reports.page import as_html

        return as_html(self, embedded=True)
