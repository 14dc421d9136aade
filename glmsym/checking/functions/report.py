"""What a check of a function finds."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Literal

import numpy as np

from glmsym.core.errors import GlmsymError


class Code(StrEnum):
    """F1 is a mistake, F2 a difference that is often meant, F3 a failure of float64. A code is never reused."""

    DIFFERS = "F101"
    SIGN = "F102"
    FACTOR = "F103"
    TERM = "F104"
    CHAIN_RULE = "F105"
    LINK = "F106"
    INVERTED = "F107"
    PARAMETER = "F108"
    OTHER_QUANTITY = "F109"
    RESPONSE = "F110"
    REGION = "F111"
    WEIGHTS = "F112"
    ROWS = "F113"

    EXPECTED_INFORMATION = "F201"
    MULTIPLE = "F202"
    FREE_OF_ETA = "F203"
    GUARD = "F204"
    PENALTY = "F205"

    NOT_FINITE = "F301"
    LOST_DIGITS = "F302"
    EDGE = "F303"


@dataclass(frozen=True)
class Mistake:
    code: Code
    text: str  # a sentence without its full stop
    intended: Callable[[Any], Any] | None = None  # for a deliberate difference: what it then should give at some rows


@dataclass(frozen=True)
class Counterexample:
    """Called with `inputs`, the function gives `got`, where `expected` is right."""

    inputs: dict[str, Any]
    got: Any  # a float, nested lists of them, or the text of an exception
    expected: Any

    def __str__(self) -> str:
        point = ", ".join(f"{name} = {shown(value, 17)}" for name, value in self.inputs.items())
        if isinstance(self.got, str):
            return f"at {point} it raises {self.got}, but should give {shown(self.expected)}"
        digits = next((n for n in range(6, 17) if shown(self.got, n - 2) != shown(self.expected, n - 2)), 17)
        return f"at {point} it gives {shown(self.got, digits)}, but should give {shown(self.expected, digits)}"


def shown(value: Any, digits: int = 6) -> str:
    if np.ndim(value):
        return f"[{', '.join(shown(entry, digits) for entry in value)}]"
    return repr(float(value) + 0.0).removesuffix(".0") if digits > 16 else f"{value + 0.0:.{digits}g}"


@dataclass(frozen=True)
class FunctionReport:
    verdict: Literal["right", "wrong", "unstable"]
    message: str
    subject: str  # the function's name, and what it was held against
    method: Literal["traced", "black box"]
    evidence: str  # how it was judged, and where
    code: Code | None = None
    counterexample: Counterexample | None = None
    safe_range: tuple[float, float] | None = None  # of eta, for an unstable function
    formula: str | None = None  # what the function computes at the counterexample
    fix: str | None = None  # Python source
    notes: tuple[str, ...] = ()
    fails_besides: bool = False  # a deliberate difference is not the only one
    parts: tuple["FunctionReport", ...] = ()  # for an objective: its gradient and its Hessian

    @property
    def is_deliberate(self) -> bool:
        """Whether the difference is one that libraries often make on purpose."""
        return self.code is not None and self.code.startswith("F2")

    def passes(self, allow: Iterable[str] = ()) -> bool:
        """Whether it is right, or has only faults that `allow` lists: codes, or "unstable"."""
        allowed = {name.upper() for name in ([allow] if isinstance(allow, str) else allow)}
        for name in allowed - {"UNSTABLE", *Code}:
            raise GlmsymError(f'cannot allow {name}: give "unstable" or a code such as F203')
        parts = self.parts or (self,)
        return all(
            (part.verdict == "right" or allowed & {part.code, part.verdict.upper()})
            and (not part.fails_besides or "UNSTABLE" in allowed)
            for part in parts
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"is_deliberate": self.is_deliberate, "parts": [part.to_dict() for part in self.parts]}

    def details(self) -> list[str]:
        facts = {"counterexample": self.counterexample, "as traced": self.formula, "method": self.evidence}
        lines = [self.message, *(f"{label}: {fact}" for label, fact in facts.items() if fact)]
        return lines + [f"note: {note}" for note in self.notes]

    def __str__(self) -> str:
        lines = [f"{self.verdict}{f' [{self.code}]' if self.code else ''}: {self.subject}"]
        details = [line for part in self.parts or (self,) for line in part.details()]
        lines += [textwrap.indent(line, "  ") for at, line in enumerate(details) if line not in details[at + 1 :]]
        lines += [f"  note: {note}" for note in self.notes if self.parts]
        if self.fix:
            lines += ["  stable code:", "", textwrap.indent(self.fix.rstrip(), "    ")]
        return "\n".join(lines)

    __repr__ = __str__
