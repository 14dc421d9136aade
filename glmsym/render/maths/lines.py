"""Equations set in rows no wider than the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from glmsym.render.blocks import Block, Display, Equation, Paragraph, words
from glmsym.render.maths.source import TIMES, TOKEN

Measure = Callable[[str], float]

_INDENT = r"\quad "
_LONGEST_CHAIN = 0.75  # as a share of the page


class Line(NamedTuple):
    """One row of an alignment. `right` starts with its relation, or continues the row above."""

    left: str
    right: str
    reason: str = ""


@dataclass(frozen=True)
class Aligned:
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Page:
    measure: Measure
    width: float
    punctuates: bool = True

    def laid_out(self, blocks: tuple[Block, ...]) -> list[Block | Aligned]:
        """The blocks, with each display as rows."""
        return [part for block in blocks for part in (self._set(block) if isinstance(block, Display) else [block])]

    def extent(self, lines: tuple[Line, ...]) -> float:
        reasons = [self.measure(rf"\qquad\text{{{line.reason}}}") for line in lines if line.reason]
        return sum(max(self.measure(line[side]) for line in lines) for side in (0, 1)) + max(reasons, default=0)

    def _set(self, display: Display) -> list[Paragraph | Aligned]:
        room = self.width - max(self.measure(equation.left + "," * self.punctuates) for equation in display.equations)
        stops = [*"," * (len(display.equations) - 1), display.stop]
        rows = (self._lines(equation, room) for equation in display.equations)
        lines = tuple(line for row, stop in zip(rows, stops, strict=True) for line in self._ended(row, stop))
        if not any(line.reason for line in lines) or self.extent(lines) <= self.width:
            return [Aligned(lines)]
        # There is no margin left for the reasons, so each goes above its line. The first line is only a reminder.
        (equation,), blocks = display.equations, list[Paragraph | Aligned]()
        last = equation.sides[-1]
        for side in equation.sides[1:]:
            blocks.append(words(f"{side.reason.capitalize()}:"))
            step = Equation(equation.left, (side._replace(reason=""),))
            blocks.append(Aligned(self._ended(self._lines(step, room), display.stop if side is last else ".")))
        return blocks

    def _ended(self, lines: list[Line], stop: str) -> tuple[Line, ...]:
        is_wanted = self.punctuates and not lines[-1].right.endswith(r"\end{cases}")  # it would float between the cases
        return (*lines[:-1], lines[-1]._replace(right=lines[-1].right + stop * is_wanted))

    def _lines(self, equation: Equation, room: float) -> list[Line]:
        """A whole chain takes one row if it is short, and otherwise only its first links share one."""
        sides = [f"{side.relation} {side.latex}" for side in equation.sides]
        shared = 0
        if not any(side.reason for side in equation.sides):
            if self.measure(" ".join(sides)) <= min(room, _LONGEST_CHAIN * self.width):
                return [Line(equation.left, " ".join(sides))]
            shared = sum(self.measure(" ".join(sides[: count + 1])) <= room / 2 for count in range(len(sides)))
        lines = [Line(equation.left, " ".join(sides[:shared]))] if shared else []
        for side in equation.sides[shared:]:
            first, *more = self._broken(side.latex, room - self.measure(rf"x{_INDENT}\times"))
            lines.append(Line("" if lines else equation.left, f"{side.relation} {first}", side.reason))
            lines += [Line("", _INDENT + row) for row in more]
        return lines

    def _broken(self, latex: str, room: float) -> list[str]:
        rows: list[str] = []
        for piece in self._pieces(latex, room):
            if rows and self.measure(rows[-1] + piece) <= room:
                rows[-1] += piece
            else:
                rows.append(r"\times " + piece[1:].removeprefix(r"\cdot").lstrip() if piece[0] == TIMES else piece)
        return [row.strip() for row in rows]

    def _pieces(self, latex: str, room: float) -> list[str]:
        """Parts that fit: terms if they do, and otherwise factors, or the terms inside a bracket."""
        if self.measure(latex) <= room:
            return [latex]
        terms, factors, brackets = _joints(latex)
        if cuts := terms or factors:
            parts = [latex[start:end] for start, end in zip([0, *cuts], [*cuts, len(latex)], strict=True)]
            return [piece for part in parts for piece in self._pieces(part, room)]
        if not brackets:
            return [latex]
        start, inner_start, inner_end, end = max(brackets, key=lambda span: span[3] - span[0])
        size = (r"\biggl", r"\biggr") if inner_start - start > 1 else (r"\bigl", r"\bigr")
        head, tail = latex[:start] + size[0] + latex[inner_start - 1], size[1] + latex[end - 1 :]
        pieces = self._pieces(latex[inner_start:inner_end], room - max(self.measure(head), self.measure(tail)))
        if len(pieces) == 1:
            return [latex]
        return [head + pieces[0], *pieces[1:-1], pieces[-1] + tail]


def _joints(latex: str) -> tuple[list[int], list[int], list[tuple[int, int, int, int]]]:
    """Outside every bracket: where terms and factors start, and the spans of the brackets themselves."""
    terms, factors, brackets, opened = [], [], [], []
    for match in TOKEN.finditer(latex):
        token, start = match[0], match.start()
        if token in ("{", "(", "[", r"\{") or token.startswith((r"\begin", r"\left(", r"\left[", r"\left|", r"\biggl")):
            opened.append(match)
        elif token in ("}", ")", "]", r"\}") or token.startswith((r"\end", r"\right", r"\biggr")):
            opening = opened.pop()
            if not opened and token[-1] in ")]":
                brackets.append((opening.start(), opening.end(), start, match.end()))
        elif not opened and start > 1 and latex.count("|", 0, start) % 2 == 0:
            if token in "+-" and latex[start - 1] == latex[match.end()] == " ":
                terms.append(start - 1)
            elif token == TIMES:
                factors.append(start)
    return terms, factors, brackets
