"""What the judge says about one step of a formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from glmsym.checking.notes.document import Place, Span


class Status(StrEnum):
    VERIFIED = "verified"
    WRONG = "wrong"
    INHERITED = "inherited"
    DEFINITION = "definition"
    UNCHECKED = "unchecked"


class Code(StrEnum):
    """The stable name of a diagnostic: E for a wrong step, U for an unchecked one, W for a warning about the file.

    A code is never reused or renumbered.
    """

    NOT_EQUAL = "E101"  # the two sides differ, and no small edit explains it
    SIGN = "E102"
    FACTOR = "E103"  # a factor or a power
    TERM = "E104"  # a missing or extra term
    FUNCTION = "E105"  # a dropped, extra or swapped function, such as log or exp
    INVERTED = "E106"  # a reciprocal, or a complement such as 1 − φ
    SYMBOL = "E107"  # the wrong letter, index or limit
    SHAPE = "E108"  # a transpose, or the order of a product
    SPECIAL_CASE = "E109"  # true only for some values, such as σ = 1
    NOT_A_DENSITY = "E111"
    INHERITED = "E190"

    UNREADABLE = "U201"
    UNKNOWN_NAME = "U202"
    AMBIGUOUS = "U203"
    UNSUPPORTED = "U204"
    TOO_HARD = "U205"
    SUPPRESSED = "U290"

    UNUSED_SUPPRESSION = "W301"
    BAD_COMMENT = "W302"
    NOT_READ = "W303"


@dataclass(frozen=True)
class Reading:
    """One thing assumed, such as "geometric on 1, 2, …", and the place (or the option) that it came from."""

    text: str
    origin: Place | str | None = None

    def __str__(self) -> str:
        return self.text if self.origin is None else f"{self.text}, from {self.origin}"


@dataclass(frozen=True)
class Counterexample:
    """At these values the step as written gives `written`, where `expected` is right. All are ready to print."""

    values: Mapping[str, str]
    written: str
    expected: str

    def __str__(self) -> str:
        point = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        return f"{f'at {point} ' if point else ''}this gives {self.written}, but it should be {self.expected}"


@dataclass(frozen=True)
class Edit:
    """Put `replacement` in the place of `span`, in the formula's own markup."""

    span: Span
    replacement: str


@dataclass(frozen=True, eq=False)
class Finding:
    """The verdict on one step.

    `step` is one link of a chain. The finding's line is the line on which `step` starts, so a link that continues a
    chain starts at its own relation sign. `fault` is the part to mark. `message` is one plain sentence; for an
    unchecked step it is the reason. `mistake` names the kind in the author's terms ("this is 1 − φ"). `fix` is the
    smallest set of edits, inside one formula, that was itself verified. `root` is the wrong finding that an inherited
    one follows from. Verified steps and definitions have no `code`.
    """

    status: Status
    step: Span
    message: str
    code: Code | None = None
    fault: Span | None = None
    readings: tuple[Reading, ...] = ()
    counterexample: Counterexample | None = None
    mistake: str | None = None
    fix: tuple[Edit, ...] = ()
    root: "Finding | None" = None

    @property
    def place(self) -> Place:
        return self.step.place

    @property
    def is_suppressed(self) -> bool:
        return self.code is Code.SUPPRESSED


@dataclass(frozen=True)
class Notice:
    """A warning about the file rather than its mathematics."""

    code: Code
    place: Place
    message: str
