"""The ways to mend an expression that has one bracket too many or too few."""

from collections.abc import Iterator

from glmsym.checking.notes.syntax.symbols import Token

_CLOSERS = {"(": ")", "[": "]", "⦃": "⦄"}


def mended(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each leaves every bracket closed by its own kind. Those that change the end of the expression come first."""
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


def _is_balanced(tokens: list[Token]) -> bool:
    stack = []
    for token in tokens:
        if token.kind == "open":
            stack.append(token.text)
        elif token.kind == "close" and (not stack or _CLOSERS.get(stack.pop(), token.text) != token.text):
            return False
    return not stack
