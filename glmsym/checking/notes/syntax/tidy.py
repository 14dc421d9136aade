"""Rewrites of the tokens that leave the parser one way to say each thing."""

import re
from dataclasses import replace

from glmsym.checking.notes.syntax.symbols import LAYOUT, Token, braced, partners
from glmsym.checking.notes.syntax.vocabulary import ACCENTS, CONNECTIVES

_SPACE = r"\\[ ;:]|~|\\enspace|\\space"
_WIDE_SPACE = re.compile(rf"(?:(?:{_SPACE})\s*){{2}}|(?:\\,\s*){{3}}|\\hspace|\u3000")
_ANY_SPACE = re.compile(rf"{_SPACE}|\\,|\\hspace")
_ARITHMETIC = ("+", "-", "·", "/")


def tidied(tokens: list[Token], source: str) -> list[Token]:
    tokens = _with_digits_apart(_joined(tokens))
    tokens = _without_hints(_without_layout_braces(_with_prefix_fractions(tokens)))
    return _with_asides_apart(_with_phrases_as_names(_with_wide_gaps(tokens, source)), source)


def _joined(tokens: list[Token]) -> list[Token]:
    """Join what is typed in pieces, and drop braces that hide a lone sign, as in {\\sum}, {)} and f^{{}^{\\prime}}."""
    kept: list[Token] = []
    for token in tokens:
        kept.append(token)
        while _join_last(kept):
            pass
    return kept


def _join_last(kept: list[Token]) -> bool:
    last = kept[-1]
    match [token.text for token in kept[-5:]]:
        case [*_, "^" | "_", "{", "}"] if last.start < last.end:
            del kept[-3:]
            return bool(kept)
        case [*_, "{", "}", "^"] if len(kept) > 3 and kept[-4].kind not in ("rel", "op"):
            del kept[-3:-1]
        case [*_, "{", "{", "}", "^"] | [*_, "'", "{", "}", "'"]:
            del kept[-3:-1]
        case [*_, "{", "'", "'", "}"]:
            kept[-4:] = [replace(kept[-3], start=kept[-4].start), replace(kept[-2], end=last.end)]
        case [*_, "(", "·", ")"] if kept[-2].kind == "op":
            kept[-2] = replace(kept[-2], kind="name", text="•")
        case [*_, "sum", "^", "{", "-"] | [*_, "|", "sum", "|"]:  # a covariance matrix, typed as a sum
            at = -4 if last.text == "-" else -2
            kept[at] = replace(kept[at], kind="name", text="Σ")
        case [*_, _, "·", "="] if kept[-3].kind == "name":  # b* = …
            kept[-3:-1] = [replace(kept[-3], text=f"{kept[-3].text}^*", end=kept[-2].end)]
        case [*_, "_", "{", "i" | "n", "·", "}"]:  # row i of a matrix
            del kept[-2]
        case [*_, "_", "{", "_"] | [*_, "^", "{", "^"]:  # equation editors lower a script twice to shrink it
            del kept[-1]
        case [*_, "\\neg" | "\\lnot", _] if last.kind == "name":
            kept[-2:] = [replace(last, text=f"¬{last.text}", start=kept[-2].start)]
        case [*_, "=" | "{" | "(" | "-" | "+" | "/", ".", _] if last.text.isdigit() and kept[-2].end == last.start:
            kept[-2:] = [replace(last, text=f"0.{last.text}", start=kept[-2].start)]
        case [*_, "^", "tr"]:
            kept[-1] = replace(last, kind="op", text="⊤")
        case [*_, "^", "'"]:
            kept[-2:] = [replace(last, start=kept[-2].start)]
        case [*_, "^", "'", "'"]:
            kept[-3:-1] = [replace(kept[-2], start=kept[-3].start)]
        case [*_, ":" | "\\not" as before, "="]:
            kept[-2:] = [Token("rel", ":=" if before == ":" else "≠", kept[-2].start, last.end)]
        case [*_, "_", "{", "hat" | "bar" as accent, "}"] if len(kept) > 4 and kept[-5].kind == "name":
            kept[-5:] = [replace(kept[-5], text=kept[-5].text + ACCENTS[accent], end=last.end)]
        case [*_, "{", _, "}"] if _is_lone_sign(kept[-2]):
            kept[-3:] = [replace(kept[-2], start=kept[-3].start, end=last.end)]
        case _:
            return False
    return True


def _is_lone_sign(token: Token) -> bool:
    is_bracket = token.kind in ("open", "close") and token.text not in ("{", "}")
    return is_bracket or (token.kind in ("op", "fn", "rel") and not token.is_op("·", "-", "+"))


def _with_digits_apart(tokens: list[Token]) -> list[Token]:
    """\\frac12 has two arguments and x_12 one index. A digit that touches a letter, as in x1, is its index."""
    split: list[Token] = []
    for token in tokens:
        if token.kind != "num" or not split:
            split.append(token)
            continue
        before = split[-1]
        follows_command = len(split) > 1 and split[-2].is_op("frac", "binom", "^", "_", "sqrt")
        touches_name = before.kind == "name" and before.end == token.start and before.text not in "ijklmnKMNdπ"
        if touches_name and token.text.isdigit() and not follows_command:
            split += [Token("op", "_", token.start, token.start), *braced([token], token.start, token.end)]
            continue
        is_second_argument = follows_command and split[-2].is_op("frac") and before.kind != "open"
        wanted = 2 if before.is_op("frac", "binom") else int(before.is_op("_") or is_second_argument)
        for _ in range(min(wanted, len(token.text) - 1) if token.text.isdigit() and before.start < before.end else 0):
            split.append(replace(token, text=token.text[0], end=token.start + 1))
            token = replace(token, text=token.text[1:], start=token.start + 1)
        split.append(token)
    return split


def _with_prefix_fractions(tokens: list[Token]) -> list[Token]:
    """{a \\over b} as \\frac{a}{b}, and likewise \\choose."""
    if not any(token.is_op("over", "choose") for token in tokens):
        return tokens
    closers = partners(tokens)
    before: dict[int, list[Token]] = {}
    dropped = set()
    for opener, closer in closers.items():
        at = opener + 1
        while at < closer and not tokens[at].is_op("over", "choose"):
            at = closers.get(at, at) + 1
        if opener + 1 < at < closer - 1:
            edge = int(tokens[opener].text != "{")  # invisible braces go, so that {∂ \over ∂x} reaches past them
            first, last = tokens[opener + edge].start, tokens[closer - edge].end
            above, below = braced([], first, tokens[at - 1].end), braced([], tokens[at + 1].start, last)
            command = Token("op", "frac" if tokens[at].text == "over" else "binom", first, first)
            for place, added in ((opener + 1, [command, above[0]]), (at, [above[1], below[0]]), (closer, below[1:])):
                before.setdefault(place, []).extend(added)
            dropped |= {at} if edge else {opener, at, closer}
    return [new for at, token in enumerate(tokens) for new in before.get(at, []) + [token] * (at not in dropped)]


def _without_layout_braces(tokens: list[Token]) -> list[Token]:
    """Drop braces around an equation, a cell, nothing, a function without its argument, or a term with its sign."""
    dropped: set[int] = set()
    closers = partners(tokens)
    openers = {closer: opener for opener, closer in closers.items()}
    outer_end = -1
    for opener, closer in sorted(closers.items()):
        before, after = tokens[opener - 1], tokens[closer + 1 : closer + 2]
        starts_cell = (
            opener == 0 or opener - 1 in dropped or before.kind in LAYOUT or before.text in ("cases", "matrix")
        )
        ends_cell = not after or after[0].kind in LAYOUT or after[0].text == "end"
        is_equation = opener > outer_end and any(token.kind == "rel" for token in tokens[opener:closer])
        is_scripted = bool(after) and after[0].is_op("^", "_")
        is_layout = starts_cell and (ends_cell or (is_equation and not is_scripted))
        cuts_function = tokens[closer - 1].kind == "fn" and not before.is_op("^", "_")
        is_empty = closer == opener + 1 and not is_scripted
        is_term = opener > 0 and tokens[opener + 1].is_op("+", "-") and _ends_operand(tokens, opener - 1, openers)
        if tokens[opener].text == "{" and (is_layout or cuts_function or is_empty or is_term):
            dropped |= {opener, closer}
        else:
            outer_end = max(outer_end, closer)
    return [token for at, token in enumerate(tokens) if at not in dropped]


def _ends_operand(tokens: list[Token], at: int, openers: dict[int, int]) -> bool:
    """The first argument of a fraction does not, since another must follow."""
    start = openers.get(at, at)
    command = tokens[start - 1].text if start else ""
    awaits_more = command in ("frac", "binom") or (command, tokens[start].text) == ("sqrt", "[")
    return tokens[at].kind in ("name", "num", "close") and not awaits_more


def _without_hints(tokens: list[Token]) -> list[Token]:
    """A reason set between two equals signs, as in a = {by parts} = b, is no member of the chain."""
    solid = [token for token in tokens if token.kind not in LAYOUT]
    dropped: set[int] = set()
    for opener, closer in partners(solid).items():
        is_between = opener > 0 and [token.text for token in (solid[opener - 1], *solid[closer + 1 : closer + 2])] == [
            "=",
            "=",
        ]
        kinds = {token.kind for token in solid[opener:closer]} if is_between else set()
        if ("words" in kinds and solid[opener].text in "⦃[(") or ("rel" in kinds and solid[opener].text == "⦃"):
            dropped |= set(map(id, solid[opener - 1 : closer + 1]))
    return [token for token in tokens if id(token) not in dropped]


def _with_wide_gaps(tokens: list[Token], source: str) -> list[Token]:
    """A run of small spaces between two relations parts two statements, as \\quad does."""
    relations = [at for at, token in enumerate(tokens) if token.kind == "rel"]
    spaced = tokens[:1]
    for at, token in enumerate(tokens[1:], start=1):
        before = tokens[at - 1]
        if relations and relations[0] < at < relations[-1] and _WIDE_SPACE.search(source, before.end, token.start):
            ahead = next(other for other in tokens[at:] if other.kind in ("rel", "row"))
            spaced += [Token("gap", "quad", before.end, token.start)] * (ahead.kind == "rel")
        spaced.append(token)
    return spaced


def _with_phrases_as_names(tokens: list[Token]) -> list[Token]:
    """Words that stand where only an operand can, as in \\text{log odds} = η, name something."""

    def is_operator(token: Token | None) -> bool:
        return token is not None and (token.kind == "rel" or token.is_op(*_ARITHMETIC))

    solid = [at for at, token in enumerate(tokens) if token.kind != "cell"]
    named = list(tokens)
    for number, at in enumerate(solid):
        token = tokens[at]
        if token.kind != "words" or token.text.lower() in CONNECTIVES or not re.fullmatch(r"[\w -]{2,30}", token.text):
            continue
        before, after = (tokens[solid[n]] if 0 <= n < len(solid) else None for n in (number - 1, number + 1))
        is_free = (before is None or before.kind in ("row", "open") or is_operator(before)) and (
            after is None or after.kind in ("row", "close") or is_operator(after)
        )
        is_argument = (
            number > 1 and tokens[solid[number - 2]].kind == "fn" and before is not None and before.text == "("
        )
        if is_free and (
            is_argument or is_operator(before) or (after is not None and is_operator(after) and after.text != "-")
        ):
            named[at] = replace(token, kind="name", text="-".join(token.text.split()))
    return named


def _with_asides_apart(tokens: list[Token], source: str) -> list[Token]:
    """At the end of a row, drop an equation's number and set free a condition in brackets: … (3.1) and … (i ≠ j)."""
    closers = partners(tokens)
    changes: dict[int, list[Token]] = {}
    at = 0
    while at < len(tokens):
        closer = closers.get(at, at)
        rest = (token for token in tokens[closer + 1 : closer + 4] if not token.is_op(",", ".", ";"))
        if at > 1 and closer > at and tokens[at].text == "(" and next(rest, Token("row", "", 0, 0)).kind == "row":
            changes |= _aside(tokens, at, closer, source)
        at = closer + 1
    return [new for at, token in enumerate(tokens) for new in changes.get(at, [token])]


def _aside(tokens: list[Token], opener: int, closer: int, source: str) -> dict[int, list[Token]]:
    inside, before = tokens[opener + 1 : closer], tokens[opener - 1]
    between = source[before.end : tokens[opener].start]
    is_apart = before.kind in (*LAYOUT, "words") or before.is_op(",", ".", "…") or bool(_ANY_SPACE.search(between))
    if re.fullmatch(r"\d{1,3}([.-]\d{1,3})*[a-z]?|·", "".join(token.text for token in inside)):
        leader = opener
        while leader > 1 and (tokens[leader - 1].is_op("…", ".", "-") or tokens[leader - 1].kind == "gap"):
            leader -= 1
        has_leader = leader < opener and (leader < opener - 1 or not before.is_op("-"))
        if is_apart or has_leader or (between and before.kind == "close"):
            return {at: [] for at in range(leader if has_leader else opener, closer + 1)}
    elif any(token.kind == "rel" for token in inside):
        is_range = inside[1:2] and inside[1].text == "=" and any(token.is_op("…") for token in inside)
        is_range = is_range and inside[0].text in ("i", "j", "k") and sum(token.kind == "rel" for token in inside) == 1
        is_indicator = before.kind == "rel" or before.text in ("1", "I", "𝕀", "P", "p") or before.is_op(*_ARITHMETIC)
        if (is_apart or is_range) and not is_indicator:
            return {opener: [replace(tokens[opener], kind="gap", text="quad")], closer: []}
    return {}
