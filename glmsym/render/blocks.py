"""A document before it has a format. Mathematics is LaTeX; every other string is plain text, which formats escape."""

from dataclasses import dataclass
from typing import NamedTuple


class Math(NamedTuple):
    latex: str


class Code(NamedTuple):
    text: str


class Quoted(NamedTuple):
    """Somebody else's words, in which a dollar sign is only that."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    parts: tuple[str | Math | Code, ...]


def words(*pieces: str | Code | Quoted) -> Paragraph:
    """A paragraph from our own sentences, with mathematics between dollar signs."""
    parts: list[str | Math | Code] = []
    for piece in pieces:
        if isinstance(piece, str):
            parts += [Math(part) if at % 2 else part for at, part in enumerate(piece.split("$")) if part]
        else:
            text = " ".join("".join(c if c.isprintable() else " " for c in piece.text).split())
            parts.append(Code(text) if isinstance(piece, Code) else text)
    return Paragraph(tuple(parts))


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def joint(position: int, count: int, opening: str) -> str:
    """What goes before an item of a list."""
    return opening if position == 0 else " and " if position == count - 1 else ", "


def counted(count: int, noun: str) -> str:
    spelled = dict(enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), 1))
    return f"{spelled.get(count, count)} {noun}{'s' * (count != 1)}"


class Side(NamedTuple):
    latex: str
    reason: str = ""
    relation: str = "="


@dataclass(frozen=True)
class Equation:
    left: str
    sides: tuple[Side, ...]


def equation(left: str, *sides: str | Side) -> Equation:
    """A chain of equal things, without any that repeats an earlier one."""
    kept: dict[str, Side] = {}
    for side in (Side(side) if isinstance(side, str) else side for side in sides):
        if side.latex and side.latex != left:
            kept.setdefault(side.latex, side)
    return Equation(left, tuple(kept.values()))


@dataclass(frozen=True)
class Display:
    equations: tuple[Equation, ...]
    stop: str = ""  # the punctuation after it


def display(*equations: Equation) -> Display:
    return Display(tuple(equation for equation in equations if equation.sides))


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    items: tuple[Paragraph, ...]
    numbered: bool = False


@dataclass(frozen=True)
class Figure:
    name: str
    caption: Paragraph
    content: bytes  # PDF for LaTeX, and SVG for the other formats


Block = Heading | Paragraph | Display | Items | Figure


@dataclass(frozen=True)
class Document:
    title: Paragraph
    blocks: tuple[Block, ...]
