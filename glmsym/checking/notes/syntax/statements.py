"""Cut a formula into statements: chains of relations, each with the conditions written beside it."""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from glmsym.checking.notes.syntax.clauses import clauses
from glmsym.checking.notes.syntax.cursor import Range
from glmsym.checking.notes.syntax.habits import Habits
from glmsym.checking.notes.syntax.mending import mended
from glmsym.checking.notes.syntax.parser import MAX_READINGS, Parser
from glmsym.checking.notes.syntax.symbols import LAYOUT, Token
from glmsym.checking.notes.syntax.tokens import tokenize
from glmsym.checking.notes.syntax.tree import BLANK, Node

_LONGEST_MENDED = 200


@dataclass
class Statement:
    """`relations[n]` stands between members n and n + 1. A chain that continues another starts with a blank.

    `lead` holds the words or the arrow before it. `ragged` marks a chain that may have been misread: its end
    lost to the layout, or a bracket guessed.
    """

    members: list[Node]
    relations: list[Token]
    row: int
    lead: str = ""
    ragged: bool = False
    listed: list[Node] = field(default_factory=list)  # the rest of "y = 0, 1, 2, …"


def parse_statements(source: str, tokens: list[Token], habits: Habits) -> list[Statement]:
    parser = Parser(source, tokens, habits)
    statements: list[Statement] = []
    for row, lead, span in clauses(parser):
        pieces = parser.split(span, lambda token: token.kind == "rel")
        members = [parser.readings(_trimmed(parser, piece)) if parser.content(piece) else BLANK for piece in pieces]
        guesses = {n: _guessed(parser, pieces[n]) for n, member in enumerate(members) if member.kind == "bad"}
        members = [guesses.get(n) or member for n, member in enumerate(members)]
        previous = statements[-1] if statements else None
        # In \text{some function}(z) = …, the words belong to the left side.
        before = tokens[span[0] - 1]
        is_cut = span[0] > 0 and before.kind == "words" and before.end == tokens[span[0]].start
        is_ragged = any(guesses.values()) or (
            is_cut and not source[before.start : before.end].rstrip("}").endswith((" ", ":", "："))
        )
        if len(members) > 1 or previous is None:
            statements.append(Statement(members, [tokens[piece[1]] for piece in pieces[:-1]], row, lead, is_ragged))
        elif lead == "," and previous.row == row:
            previous.listed.append(members[0])
            previous.ragged |= bool(re.fullmatch(r"\d,\d", source[members[0].start - 2 : members[0].start + 1]))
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


def _guessed(parser: Parser, span: Range) -> Node | None:
    """The readings of a member with one stray bracket. It may then be verified, but never accused."""
    tokens = parser.tokens[slice(*_trimmed(parser, span))]
    found: dict[str, Node] = {}
    for candidate in islice(mended(tokens) if len(tokens) <= _LONGEST_MENDED else (), 2 * MAX_READINGS):
        tree = Parser(parser.source, candidate, parser.habits).readings((0, len(candidate))) if candidate else BLANK
        if tree.kind not in ("bad", "blank"):
            found.setdefault(tree.key, tree.args[0] if tree.kind == "either" else tree)
    trees = tuple(found.values())[:MAX_READINGS]
    return Node("either", "", trees, tokens[0].start, tokens[-1].end, parser.source) if trees else None


def _trimmed(parser: Parser, span: Range) -> Range:
    start, end = span
    while parser.tokens[start].kind in LAYOUT:
        start += 1
    while parser.tokens[end - 1].kind in LAYOUT:
        end -= 1
    return start, end
