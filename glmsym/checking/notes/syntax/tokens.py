"""Split a formula, in LaTeX or in plain Unicode, into tokens."""

import re
import unicodedata
from dataclasses import dataclass, replace

from glmsym.checking.notes.syntax import vocabulary as words
from glmsym.checking.notes.syntax.tree import Unreadable

MAX_CHARACTERS = 20_000
MAX_DEPTH = 40

_PIECE = re.compile(
    r"\\[A-Za-z]+|\\.|\d+\.\d+|\d+|[A-Za-z]+|\.{3,}|<=>|:=|=:|==|<=|>=|=>|->|\+=|-=|\*\*|\.\*|\|\||.", re.S | re.A
)
_GLUED_FUNCTION = re.compile(r"([A-Za-z]{0,2}?)(log|exp|ln)([A-Za-z]{0,2})")
_ROW_SPACING = re.compile(r"\\*\s*(\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?(?![A-Za-z])")
_SIZE = re.compile(r"\\(left|right|middle|[bB]igg?[lr]?)\s*\Z")
_SIZED_DOT = re.compile(r"\s*\.")


@dataclass(frozen=True)
class Token:
    """Kinds: num, name, fn, op, rel, open, close, words (prose), gap, row, cell and unknown."""

    kind: str
    text: str
    start: int
    end: int
    bold: bool = False

    def is_op(self, *texts: str) -> bool:
        return self.kind == "op" and self.text in texts


def tokenize(text: str, *, plain: bool = False) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"it is longer than {MAX_CHARACTERS:,} characters")
    return _without_idle_braces(_Scanner(text, plain).scan(0, len(text), 0))


def partners(tokens: list[Token]) -> dict[int, int]:
    """The position of the bracket that closes each opening one. A stray bracket spoils only its own row."""
    closers: dict[int, int] = {}
    stack: list[int] = []
    for at, token in enumerate(tokens):
        if token.kind == "open":
            stack.append(at)
            if len(stack) > MAX_DEPTH:
                raise Unreadable(f"its brackets nest more than {MAX_DEPTH} deep")
            continue
        starts_a_step = token.kind == "rel" and at > 0 and tokens[at - 1].kind in ("cell", "row")
        if starts_a_step or (token.kind == "close" and token.text in ("}", "end")):
            while stack and tokens[stack[-1]].text in "([⦃⟨":
                stack.pop()
            if stack and token.kind == "close":
                closers[stack.pop()] = at
        elif token.kind == "close" and stack and tokens[stack[-1]].text in "([⦃⟨":
            closers[stack.pop()] = at
    return closers


def _without_idle_braces(tokens: list[Token]) -> list[Token]:
    """Drop braces that hide a lone operator, as in {\\sum} and f^{{}^{\\prime}}."""
    kept: list[Token] = []
    for token in tokens:
        kept.append(token)
        tail = [(t.kind, t.text) for t in kept[-3:]]
        if tail == [("open", "{"), ("close", "}"), ("op", "^")]:
            del kept[-3:-1]
        elif [t.text for t in kept[-5:]] == ["^", "{", "'", "'", "}"]:
            kept[-5:] = [replace(kept[-3], start=kept[-5].start), replace(kept[-2], end=token.end)]
        elif [t.text for t in kept[-4:]] == ["{", "'", "'", "}"]:
            kept[-4:] = kept[-3:-1]
        elif tail[-2:] == [("op", "^"), ("op", "'")]:
            del kept[-2]
        elif len(tail) == 3 and tail[0] == ("open", "{") and tail[2] == ("close", "}"):
            if tail[1][0] in ("op", "fn", "rel") and not kept[-2].is_op("·", "-", "+"):
                kept[-3:] = [replace(kept[-2], start=kept[-3].start, end=token.end)]
                if len(kept) > 1 and kept[-1].is_op("'") and kept[-2].is_op("^"):
                    del kept[-2]
    return kept


def _word(word: str, start: int, end: int) -> Token:
    if word in words.FUNCTIONS:
        return Token("fn", words.FUNCTIONS[word], start, end)
    if word.lower() in words.CONNECTIVES:
        return Token("words", word.lower(), start, end)
    return Token("name", words.NAMED_FUNCTIONS.get(word) or ("P" if word in ("Pr", "Prob") else word), start, end)


class _Scanner:
    def __init__(self, text: str, plain: bool) -> None:
        self.text = text
        self.plain = plain
        self.environments: list[bool] = []

    def scan(self, at: int, end: int, depth: int) -> list[Token]:
        if depth > MAX_DEPTH:
            raise Unreadable(f"its commands nest more than {MAX_DEPTH} deep")
        tokens: list[Token] = []
        while match := _PIECE.match(self.text, at, end):
            piece, start, at = match[0], match.start(), match.end()
            if piece.isspace() or (piece == "~" and not self.plain) or piece in "$\u200b\u2061\u2062":
                continue
            if piece[0] == "\\" and piece[1:2].isspace():
                continue
            if token := self._sign(piece, start, at):
                if sized := _SIZE.search(self.text, max(start - 10, 0), start):
                    token = replace(token, start=sized.start())
                if token.text == "=" and tokens and (tokens[-1].is_op(":") or tokens[-1].text == "not"):
                    before = tokens.pop()
                    token = Token("rel", ":=" if before.text == ":" else "≠", before.start, at)
                tokens.append(token)
            elif piece[0] == "\\":
                at = self._command(piece[1:], start, at, end, depth, tokens)
            elif piece[0] in "0123456789":
                tokens.append(Token("num", piece, start, at))
            elif piece.isascii() and piece.isalpha():
                tokens += self._letters(piece, start, bool(tokens) and tokens[-1].is_op("^", "_"))
            else:
                at = self._unicode(start, end, tokens)
        return tokens

    def _sign(self, piece: str, start: int, end: int) -> Token | None:
        if len(piece) == 1 and "！" <= piece <= "～":
            piece = unicodedata.normalize("NFKC", piece)
        for kind, table in (
            ("rel", words.RELATIONS),
            ("op", words.OPERATORS),
            ("open", words.OPENERS),
            ("close", words.CLOSERS),
        ):
            if piece in table:
                return Token(kind, table[piece], start, end)
        return {"&": Token("cell", "&", start, end), "~": Token("rel", "~", start, end)}.get(piece)

    def _letters(self, run: str, start: int, in_script: bool) -> list[Token]:
        """A run of letters is a known word, a word of the author's, or a product."""
        end = start + len(run)
        if not run:
            return []
        if run in words.GREEK and (self.plain or len(run) > 3):
            return [Token("name", words.GREEK[run], start, end)]
        if self.plain and run in ("sum", "prod"):
            return [Token("op", run, start, end)]
        if run in words.FUNCTIONS or run in words.NAMED_FUNCTIONS or run in words.SHORT_WORDS:
            return [_word(run, start, end)]
        if in_script and self.plain and len(run) > 1 and self.text[start - 1] == "_":
            inner = self._letters(run, start, False)
            return [Token("open", "{", start, start), *inner, Token("close", "}", end, end)]
        if in_script:
            return [Token("name", run[0], start, start + 1), *self._letters(run[1:], start + 1, False)]
        if glued := _GLUED_FUNCTION.fullmatch(run):
            return [token for n in (1, 2, 3) for token in self._letters(glued[n], start + glued.start(n), False)]
        if run in words.CONNECTIVES or (len(run) > 3 and re.search("[aeiou]", run) and not run[1].isupper()):
            return [_word(run, start, end)]
        return [Token("name", letter, start + n, start + n + 1) for n, letter in enumerate(run)]

    def _unicode(self, start: int, end: int, tokens: list[Token]) -> int:
        character, at = self.text[start], start + 1
        for tag, operator in (("<super>", "^"), ("<sub>", "_")):
            stop = start
            while stop < end and unicodedata.decomposition(self.text[stop]).startswith(tag):
                stop += 1
            if stop > start:
                script = _Scanner(unicodedata.normalize("NFKC", self.text[start:stop]), False).scan(0, stop - start, 0)
                tokens += [Token("op", operator, start, start), Token("open", "{", start, start)]
                tokens += [replace(token, start=start + token.start, end=start + token.end) for token in script]
                tokens.append(Token("close", "}", stop, stop))
                return stop
        letter = unicodedata.normalize("NFKD", character)
        if character == "″":
            tokens += [Token("op", "'", start, at)] * 2
        elif character in "ℓ𝔼ℝ𝕀𝕍":
            tokens.append(_word(character, start, at))
        elif unicodedata.combining(character) and tokens and tokens[-1].kind == "name":
            tokens[-1] = replace(tokens[-1], text=tokens[-1].text + character, end=at)
        elif len(parts := letter.split("⁄")) == 2:
            tokens += [Token(kind, text, start, at) for kind, text in zip(("op", "num", "num"), ("frac", *parts), strict=True)]
        elif letter.isdigit():
            tokens.append(Token("num", letter, start, at))
        elif character.isalpha() and letter[0] < "Ѐ":
            tokens.append(Token("name", letter, start, at, bold="BOLD" in unicodedata.name(character, "")))
        else:
            tokens.append(Token("words" if character.isalpha() else "unknown", character, start, at))
        return at

    def _argument(self, at: int, end: int) -> tuple[int, int, int]:
        """The start and end of a command's argument, and where the text goes on."""
        while at < end and self.text[at].isspace():
            at += 1
        if self.text[at : at + 1] != "{":
            match = _PIECE.match(self.text, at, end)
            stop = end if match is None else match.end() if match[0][0] == "\\" else at + 1
            if match and match[0][1:] in words.BOLD_FONTS | words.WORD_FONTS | words.ACCENTS.keys():
                stop = self._argument(stop, min(end, at + 200))[2]
            return at, stop, stop
        depth = 0
        for match in re.compile(r"\\.|[{}]", re.S).finditer(self.text, at, end):
            depth += {"{": 1, "}": -1}.get(match[0], 0)
            if depth == 0:
                return at + 1, match.start(), match.end()
        raise Unreadable("a brace is never closed")

    def _command(self, name: str, start: int, at: int, end: int, depth: int, tokens: list[Token]) -> int:
        if name in words.LETTERS:
            tokens.append(Token("name", words.LETTERS[name], start, at))
        elif name in words.FUNCTIONS or name in words.NAMED_FUNCTIONS:
            tokens.append(_word(name, start, at))
        elif name in words.GAPS:
            tokens.append(Token("gap", name, start, at))
        elif name in words.ROW_BREAKS:
            spacing = _ROW_SPACING.match(self.text, at, end)
            tokens.append(Token("row", "\\\\", start, at))
            return spacing.end() if spacing and spacing[1] else at
        elif name in words.SKIPPED or name == "bf" or (name == "rm" and self.text[at : at + 1] != "{"):
            dot = _SIZED_DOT.match(self.text, at, end) if name in ("left", "right") else None
            return dot.end() if dot else at
        else:
            return self._command_with_argument(name, start, at + (self.text[at : at + 1] == "*"), end, depth, tokens)
        return at

    def _command_with_argument(self, name: str, start: int, at: int, end: int, depth: int, tokens: list[Token]) -> int:
        first, last, after = self._argument(at, end)
        content = self.text[first:last].strip()
        if name in words.SKIPPED_WITH_ARGUMENT:
            return after
        if name in ("begin", "end"):
            return self._environment(name, content.rstrip("*"), start, after, end, tokens)
        if name in ("overset", "stackrel", "underset", "textcolor", "colorbox"):
            first, last, after = self._argument(after, end)
            inner = self.scan(first, last, depth + 1)
            if [token.text for token in inner] == ["="] and re.search(r"!|set|\?", content):
                inner = [replace(inner[0], text="→")]
            tokens += self._grouped(inner, start, after)
        elif name in ("underbrace", "overbrace"):
            label = re.compile(r"\s*[_^]").match(self.text, after, end)
            after = self._argument(label.end(), end)[2] if label else after
            tokens += self._grouped(self.scan(first, last, depth + 1), start, after)
        elif name in words.TEXT_FONTS or (name in words.WORD_FONTS and re.fullmatch(r"[A-Za-z-]{2,}", content)):
            tokens += self._text(content, start, after)
        elif (styled := self._styled(name, first, last, depth)) is not None:
            tokens += self._grouped(styled, start, after)
        else:
            tokens.append(Token("unknown", "not" if name == "not" else f"\\{name}", start, at))
            return at
        return after

    def _text(self, content: str, start: int, end: int) -> list[Token]:
        if re.fullmatch(r"[A-Za-z][A-Za-z-]*|const\.", content):
            return [_word(content.rstrip("."), start, end)]
        if sign := self._sign(content, start, end):
            return [sign]
        return [Token("words", content, start, end)] if content else []

    def _styled(self, name: str, first: int, last: int, depth: int) -> list[Token] | None:
        if name in words.WORD_FONTS or name in words.WRAPPERS:
            return self.scan(first, last, depth + 1)
        if name in words.BOLD_FONTS:
            return [replace(token, bold=True) for token in self.scan(first, last, depth + 1)]
        if name not in words.ACCENTS.keys() | words.SCRIPT_FONTS | words.BLACKBOARD_FONTS:
            return None
        inner = self.scan(first, last, depth + 1)
        at = next((n for n, token in enumerate(inner) if token.kind == "name"), None)
        if at is None:
            return inner
        letter = inner[at].text
        if name in words.ACCENTS:
            if len(inner) > at + 1 and not inner[at + 1].is_op("_", "^") and inner[at + 1].kind != "close":
                return [Token("unknown", f"\\{name} over an expression", first, last)]
            letter += words.ACCENTS[name]
        elif name in words.BLACKBOARD_FONTS:
            letter = {"E": "𝔼", "V": "Var", "R": "ℝ", "I": "𝕀", "N": "ℕ", "Z": "ℤ"}.get(letter, letter)
        elif len(letter) == 1 and "A" <= letter <= "Z":
            letter = chr(ord("𝓐") + ord(letter) - ord("A"))
        inner[at] = replace(inner[at], text=letter)
        return inner

    @staticmethod
    def _grouped(inner: list[Token], start: int, end: int) -> list[Token]:
        if len(inner) == 1:
            return [replace(inner[0], start=start, end=end)]
        if not inner or any(token.kind in ("rel", "row") for token in inner) or inner[0].is_op("+", "-"):
            return inner
        return [Token("open", "{", start, start), *inner, Token("close", "}", end, end)]

    def _environment(self, command: str, name: str, start: int, at: int, end: int, tokens: list[Token]) -> int:
        """Matrices and cases become brackets. An environment that only lays out rows leaves no token."""
        if command == "end":
            if self.environments and self.environments.pop():
                tokens.append(Token("close", "end", start, at))
            return at
        if name in ("array", "alignat", "alignedat", "subarray"):
            at = self._argument(at, end)[2]
        before = tokens[-1].text if tokens else ""
        kind = "determinant" if name == "vmatrix" else "matrix" if name in words.MATRICES or before in ("(", "[") else ""
        if name.endswith("cases") or before == "⦃":
            start = tokens.pop().start if before == "⦃" else start
            # A brace with nothing to its left gathers separate equations.
            kind = "cases" if tokens and tokens[-1].kind not in ("row", "gap") and not tokens[-1].is_op("⇒") else ""
        self.environments.append(bool(kind))
        if kind:
            tokens.append(Token("open", kind, start, at))
        return at
