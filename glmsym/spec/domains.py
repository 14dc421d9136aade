"""Domains as people write them: "(0, oo)", "{0, 1, ..., n}", "simplex(k)"."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.runtime.family import Domain
from glmsym.spec.reader import Vocabulary, read_expression

MAX_POINTS = 50
MAX_SIZE = 4

_FORMS = '"(0, oo)", "[0, 1]", "{0, 1}", "{1, 2, ...}" or "{0, 1, ..., n}"'


def read_domain(text: str, vocabulary: Vocabulary, place: str) -> tuple[Domain, tuple[sp.Expr, ...]]:
    """The domain, with SymPy expressions as its bounds, and its shape: () for a scalar."""

    def values(listed: str) -> list[sp.Expr]:
        return [read_expression(part, vocabulary, place) for part in listed.split(",")]

    text = text.strip().replace("…", "...")
    if match := re.fullmatch(r"(simplex|counts)\((.+)\)", text):
        kind: Literal["simplex", "counts"] = "simplex" if match[1] == "simplex" else "counts"
        size, *total = values(match[2])
        if size != vocabulary.size or len(total) != (kind == "counts"):
            raise GlmsymError(f'{place}: write simplex(k) or counts(k, total), with k = "any" under [sizes]')
        return Domain(kind, sp.S.Zero, total[0] if total else sp.S.One), (size,)
    if match := re.fullmatch(r"([(\[].+[)\]])\s*\^\s*(?:(\w+)|\(([\w\s,]+)\))", text):
        shape = tuple(values(match[2] or match[3]))
        entry, _ = read_domain(match[1], vocabulary, place)
        if shape != (vocabulary.size,) and not (len(shape) <= 2 and all(n in range(1, MAX_SIZE + 1) for n in shape)):
            raise GlmsymError(f'{place}: a size must be "any", or a whole number from 1 to {MAX_SIZE}')
        return replace(entry, kind="vectors", size=int(shape[0]) if shape[0].is_Integer else None), shape
    if match := re.fullmatch(r"\{(.+)\}\s*(?:\||∪|U|or)\s*([(\[].+)", text):
        interval, _ = read_domain(match[2], vocabulary, place)
        return replace(interval, atoms=_numbers(values(match[1]), place)), ()
    if match := re.fullmatch(r"([(\[])([^,]+,[^,]+)([)\]])", text):
        lower, upper = values(match[2])
        if (upper - lower).is_nonpositive or lower == upper:
            raise GlmsymError(f"{place}: the interval {text} is empty")
        closed = (match[1] == "[" and lower != -sp.oo, match[3] == "]" and upper != sp.oo)
        return Domain("interval", lower, upper, closed), ()
    if match := re.fullmatch(r"\{(.+)\}", text):
        runs = [values(run.strip(" ,")) if run.strip(" ,") else [] for run in re.split(r"\.{2,3}", match[1])]
        return _listed(runs, vocabulary, place), ()
    raise GlmsymError(f"{place}: cannot read {text[:60]!r} as a domain; write it like {_FORMS}")


def _listed(runs: list[list[sp.Expr]], vocabulary: Vocabulary, place: str) -> Domain:
    """A set in braces; `runs` are the parts between its dots."""
    if len(runs) == 1:
        points = _numbers(runs[0], place)
        if len(points) < 2:
            raise GlmsymError(f"{place}: a set needs at least two values")
        return Domain("points", points[0], points[-1], (True, True), points)
    steps = {b - a for run in runs for a, b in pairwise(run)}
    if steps - {1} or any(
        value.is_number and value.is_integer is False for run in runs for value in run if value.is_finite
    ):
        raise GlmsymError(f"{place}: a set with dots must count whole numbers in steps of 1")
    lower, upper = runs[0][0] if runs[0] else -sp.oo, runs[-1][-1] if runs[-1] else sp.oo
    if (upper - lower).is_nonpositive:
        raise GlmsymError(f"{place}: a set needs at least two values")
    if (lower, upper) == (1, vocabulary.size):
        return Domain("classes", lower, upper, (True, True))
    return Domain("integers", lower, upper, (lower != -sp.oo, upper != sp.oo))


def _numbers(values: list[sp.Expr], place: str) -> tuple[sp.Expr, ...]:
    if len(values) > MAX_POINTS or not all(value.is_number and value.is_finite for value in values):
        raise GlmsymError(f"{place}: list at most {MAX_POINTS} numbers, or use dots, as in {{0, 1, ..., n}}")
    return tuple(sorted(set(values)))
