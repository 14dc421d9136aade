"""The ways to mend an expression that has one bracket too many or too few."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from glmsym.checking.notes.syntax.symbols import Token

_CLOSERS = {"(": ")", "[": "]", "⦃": "⦄"}


def mended(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each leaves every bracket closed by its own kind. Those that change the end of the expression come first."""
    if not _is_balanced(tokens):  # \log(\frac{a}{b)} has its closers the wrong way round
        uncrossed = list(tokens)
        for at, pair in enumerate(pairwise(tokens)):
            if [token.text for token in pair] == [")", "}"] and not _is_balanced(_innermost_braces(tokens, at + 1)):
                uncrossed[at : at + 2] = replace(pair[0], text="}"), replace(pair[1], text=")")
        yield from filter(_is_balanced, [uncrossed])
    for opener, closer in _CLOSERS.items():
        texts = [token.text for token in tokens]
        surplus = texts.count(opener) - texts.count(closer)
        if abs(surplus) != 1:
            continue
        for at in reversed(range(len(tokens) + 1)):
            text = texts[at] if at < len(texts) else ""
            candidates = [tokens[:at] + tokens[at + 1 :]] if text == (opener if surplus > 0 else closer) else []
            ends_operand = at and (not text or tokens[at].kind == "close" or tokens[at].is_op("+", "-"))
            if surplus > 0 and ends_operand:
                end = tokens[at - 1].end
                candidates.insert(0, [*tokens[:at], Token("close", closer, end, end), *tokens[at:]])
            yield from filter(_is_balanced, candidates)


def _innermost_braces(tokens: list[Token], closer: int) -> list[Token]:
    """The invisible group that ends at `closer`."""
    depth = 0
    for at in reversed(range(closer + 1)):
        depth += (tokens[at].text == "}") - (tokens[at].text == "{")
        if not depth:
            return tokens[at + 1 : closer]
    return []


def _is_balanced(tokens: list[Token]) -> bool:
    stack = []
    for token in tokens:
        if token.kind == "open":
            stack.append(token.text)
        elif token.kind == "close" and (not stack or _CLOSERS.get(stack.pop(), token.text) != token.text):
            return False
    return not stack
