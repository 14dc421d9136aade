"""Cut a formula into statements: chains of relations, each with the conditions written beside it."""

from dataclasses import dataclass, field, replace
from functools import cache

from glmsym.checking.notes.syntax.cursor import Range
from glmsym.checking.notes.syntax.habits import Habits
from glmsym.checking.notes.syntax.parser import Parser
from glmsym.checking.notes.syntax.tokens import Token, partners, tokenize
from glmsym.checking.notes.syntax.tree import BLANK, Node, make

_JOINERS = ("+", "-", "·", "/", "⊙")


@dataclass
class Statement:
    """`relations[n]` stands between members n and n + 1. A chain that continues another starts with a blank.

    `lead` holds the words or the arrow before it. `ragged` marks a chain that may have lost its end to the layout.
    """

    members: list[Node]
    relations: list[Token]
    row: int
    lead: str = ""
    ragged: bool = False
    listed: list[Node] = field(default_factory=list)  # the rest of "y = 0, 1, 2, …"


def parse_statements(source: str, tokens: list[Token], habits: Habits) -> list[Statement]:
    parser = Parser(source, _tidied(tokens), habits)
    statements: list[Statement] = []
    for row, lead, span in _clauses(parser):
        pieces = parser.split(span, lambda token: token.kind == "rel")
        members = [parser.readings(_trimmed(parser, piece)) if parser.content(piece) else BLANK for piece in pieces]
        previous = statements[-1] if statements else None
        if len(members) > 1 or previous is None:
            statements.append(Statement(members, [parser.tokens[piece[1]] for piece in pieces[:-1]], row, lead))
        elif lead == "," and previous.row == row:
            previous.listed.append(members[0])
        else:
            is_remark = members[0].kind == "paren" or (lead not in ("", "gap") and previous.row == row)
            previous.ragged |= not is_remark
            statements.append(Statement(members, [], row, lead))
    return statements


@cache
def parse_formula(source: str) -> tuple[Node, ...]:
    """The members of a formula from the checker's own tables, each in its likeliest reading."""
    habits = Habits(functions=set("gfΓΦTbahucABV"), pi_varies=source == "π")
    (statement,) = parse_statements(source, tokenize(source), habits)
    return tuple(member.args[0] if member.kind == "either" else member for member in statement.members)


def listed_set(statement: Statement) -> Node:
    """The last member and the items listed after it, as a set."""
    return make("set", statement.members[-1], *statement.listed)


def _tidied(tokens: list[Token]) -> list[Token]:
    """Split the digits of \\frac12 and x^23, and open up braces that hold whole equations."""
    split: list[Token] = []
    for token in tokens:
        wanted = 0
        if split and token.kind == "num" and "." not in token.text and split[-1].end - split[-1].start != 0:
            wanted = 2 if split[-1].is_op("frac", "binom") else 1 if split[-1].is_op("_") else 0
            wanted = wanted or (len(split) > 1 and split[-2].is_op("frac") and split[-1].kind != "open")
        for _ in range(min(wanted, len(token.text) - 1)):
            split.append(replace(token, text=token.text[0], end=token.start + 1))
            token = replace(token, text=token.text[1:], start=token.start + 1)
        split.append(token)
    closers, dropped = partners(split), set()
    at = 0
    while at < len(split):
        end = closers.get(at, at)
        stands_alone = at == 0 or at - 1 in dropped or split[at - 1].kind in ("row", "cell", "gap")
        if split[at].text == "{" and stands_alone and end > at and (end + 1 == len(split) or not split[end + 1].is_op("^", "_")):
            dropped |= {at, end}
            end = at
        at = end + 1
    return [token for at, token in enumerate(split) if at not in dropped]


def _trimmed(parser: Parser, span: Range) -> Range:
    start, end = span
    while parser.tokens[start].kind in ("row", "cell", "gap"):
        start += 1
    while parser.tokens[end - 1].kind in ("row", "cell", "gap"):
        end -= 1
    return start, end


def _clauses(parser: Parser) -> list[tuple[int, str, Range]]:
    """Each clause with its row and what led up to it."""
    tokens, clauses = parser.tokens, []
    outer = list(parser.outermost((0, len(tokens))))
    start, row, lead, previous = 0, 0, "", None
    pending: list[tuple[int, Token]] = []
    for at, token in [*outer, (len(tokens), Token("end", "", 0, 0))]:
        if token.kind in ("row", "cell", "gap", "words") or token.is_op(",", ";", ".", ":", "⇒"):
            pending.append((at, token))
            continue
        if token.kind == "end" or (pending and _separates([t for _, t in pending], previous, token, outer, at)):
            end = pending[0][0] if pending else at
            if previous is not None:
                clauses.append((row, lead, (start, end)))
            kinds = [t.kind for _, t in pending]
            spoken = [t.text for _, t in pending if t.kind == "words" or t.is_op("⇒")]
            lead = " ".join(spoken) or ("," if any(t.is_op(",") for _, t in pending) else "" if "row" in kinds else "gap")
            start, row = at, row + ("row" in kinds)
        pending = []
        previous = tokens[parser.closers.get(at, at)] if token.kind != "end" else None
    return clauses


def _separates(between: list[Token], before: Token | None, after: Token, outer: list[tuple[int, Token]], at: int) -> bool:
    if before is None:
        return True
    if any(token.kind == "words" or token.is_op("⇒", ":") for token in between):
        return True
    if any(token.kind == "op" for token in between):
        # The semicolon of y | x; θ ~ N(μ, 1) is part of the left side.
        ahead = next((t.text for n, t in outer if n >= at and t.kind == "rel"), "")
        behind = next((t.text for n, t in reversed(outer) if n < at and (t.kind == "rel" or t.is_op("|", "∣"))), "")
        return not (ahead == "~" and behind in ("|", "∣"))
    if after.kind == "rel" or before.kind == "rel" or before.is_op(*_JOINERS, "sum", "…"):
        return False
    if after.is_op(*_JOINERS, "…"):
        # A row that starts with a minus sign and has its own relation is a new equation.
        rest = [t for n, t in outer if n >= at]
        stop = next((t for t in rest if t.kind in ("row", "rel")), None)
        indented = between[-1].kind != "row" and any(token.kind == "row" for token in between)
        return after.text == "-" and not indented and stop is not None and stop.kind == "rel" and len(between) <= 1 and between[0].kind != "cell"
    return any(token.kind != "cell" for token in between) or len(between) > 1 or after.kind == "name" and before.kind != "op" and _has_relation_before(outer, at)


def _has_relation_before(outer: list[tuple[int, Token]], at: int) -> bool:
    return next((t.kind for n, t in reversed(outer) if n < at and t.kind in ("rel", "row")), "") == "rel"
