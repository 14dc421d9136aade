"""Assertions for your own test suite."""

from collections.abc import Callable, Iterable
from typing import Any

from glmsym.checking.functions import FunctionReport, check_function
from glmsym.spec.source import FamilyLike


def assert_matches(
    fn: Callable[..., Any], family: FamilyLike, link: str | None = None, *, allow: Iterable[str] = (), **options: Any
) -> FunctionReport:
    """Fail, with the report as the message, unless `check_function` with these arguments finds `fn` right.

    `allow` lists what to let pass: "unstable", or codes such as "F203" (differs by a term free of eta).
    """
    __tracebackhide__ = True
    report = check_function(fn, family, link, **options)
    if not report.passes(allow):
        raise AssertionError(str(report))
    return report
