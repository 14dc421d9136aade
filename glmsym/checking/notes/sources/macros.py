"""Expands the author's TeX macros, with bounded effort."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from glmsym.checking.notes.sources.traced import Traced

MOST_NESTING = 60
MOST_TOKENS_A_CALL = 50_000
_SPARE_TOKENS = 300_000
_TOKENS_A_CHARACTER = 30

# Follows the name of a macro that could not be expanded.
FAILED = "\x03"

_TOKEN = re.compile(r"\\(?:begin|end)\{[A-Za-z*]+\}|\\[A-Za-z@]+|\\.|##|#\d|.", re.DOTALL)
_COMMAND = re.compile(r"\\(?:begin|end)\{[A-Za-z*]+\}|\\[A-Za-z@]+|\\.")
_WORD = re.compile(r"\\[A-Za-z@]+")
# Redefining these changes their look and never their meaning.
_STRUCTURE = re.compile(
    r"\\(?:(?:sub)*(?:section|paragraph)|chapter|part|title|item|label|left|right|frac|sqrt|sum|prod|int|\W"
    r"|(?:begin|end)\{(?:equation|align|itemize|enumerate|tabular|document|frame|[pbv]?matrix|cases)\*?\})"
)
# A body that programs TeX cannot be read as mathematics; the call is left as typed.
_PROGRAMMING = re.compile(r"\\(?:\w*@|if(?!f$)|If|expandafter|csname|mathpalette|mathchoice|[hv]box|ooalign|setbox)")


class _Token(NamedTuple):
    text: str
    start: int
    end: int
    depth: int = 0
    final: bool = False  # a built-in command saved by \let, which later redefinitions do not reach


@dataclass(frozen=True)
class _Macro:
    body: Sequence[str]
    arguments: int = 0
    default: Sequence[str] | None = None  # of an optional first argument
    options: bool = False  # takes a star and a size, which do not matter
    final: bool = False


class _TooMuch(Exception):
    """An expansion or an argument that does not end."""


class Macros:
    """The macros of one document. Definitions take effect as `expand` meets them."""

    def __init__(self) -> None:
        self._macros = {
            r"\ensuremath": _Macro(["#1"], 1),
            r"\alert": _Macro(["{", "#1", "}"], 1),
            r"\sout": _Macro([], 1),
            r"\xspace": _Macro([]),
            r"\pause": _Macro([]),
        }
        self._failures: dict[str, str] = {}
        self._budget = _SPARE_TOKENS
        self._stack: list[_Token] = []
        self._definers: dict[str, Callable[[str], None]] = {
            name: reader for names, reader in self._readers() for name in names
        }

    def _readers(self) -> Iterable[tuple[Sequence[str], Callable[[str], None]]]:
        yield (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand"), self._new_command
        yield (r"\NewDocumentCommand", r"\RenewDocumentCommand", r"\DeclareDocumentCommand"), self._document_command
        yield (r"\newenvironment", r"\renewenvironment"), self._new_environment
        yield (r"\def", r"\gdef", r"\edef"), self._def
        yield (r"\let",), self._let
        yield (r"\DeclareMathOperator",), self._operator
        yield (r"\DeclarePairedDelimiter",), self._paired_delimiter

    def failure(self, text: str) -> str | None:
        """Why expanded text cannot be trusted, if it cannot."""
        if FAILED not in text:
            return None
        name = _COMMAND.findall(text, 0, text.index(FAILED))[-1:] or ["a macro"]
        return f"{name[0]} {self._failures.get(name[0], 'could not be expanded')}"

    def expand(self, traced: Traced) -> Traced:
        self._budget += _TOKENS_A_CHARACTER * len(traced.text)
        if not any(name in self._macros or name in self._definers for name in _COMMAND.findall(traced.text)):
            return traced
        tokens = _TOKEN.finditer(traced.text)
        self._stack = [_Token(m[0], traced.starts[m.start()], traced.ends[m.end() - 1]) for m in tokens][::-1]
        output: list[_Token] = []
        while self._stack:
            token = self._stack[-1]
            if token.text in self._macros or token.text in self._definers:
                output += self._run_outermost(token)
            else:
                output.append(self._stack.pop())
        return _joined(output)

    def _run_outermost(self, call: _Token) -> list[_Token]:
        """Everything that the command on top of the stack turns into."""
        output: list[_Token] = []
        floor = max(self._budget - MOST_TOKENS_A_CALL, 0)
        try:
            self._step(output)
            while self._stack and self._stack[-1].depth:
                if self._budget <= floor:
                    raise _TooMuch(f"expands to more than {MOST_TOKENS_A_CALL:,} symbols")
                self._step(output)
        except _TooMuch as reason:
            self._failures[call.text] = str(reason)
            while self._stack and self._stack[-1].depth:
                self._stack.pop()
            return [call, call._replace(text=FAILED)]
        return output

    def _step(self, output: list[_Token]) -> None:
        token = self._stack.pop()
        if token.text in self._definers:
            self._definers[token.text](token.text)
        elif token.text in self._macros and not token.final:
            self._call(token, self._macros[token.text])
        else:
            output.append(token)

    def _call(self, call: _Token, macro: _Macro) -> None:
        if call.depth > MOST_NESTING:
            raise _TooMuch("calls itself without end")
        if self._budget <= 0:
            raise _TooMuch(self._failures.get(call.text, "was not expanded, since other macros took too long"))
        if macro.options:
            self._skip("*")
            self._optional()
        arguments: list[list[_Token]] = []
        end = call.end
        for number in range(macro.arguments):
            if number == 0 and macro.default is not None:
                argument, last = self._optional() or ([call._replace(text=text) for text in macro.default], end)
            else:
                argument, last = self._argument()
            arguments.append(argument)
            end = max(end, last)
        depth = call.depth + 1
        body: list[_Token] = []
        for text in macro.body:
            if len(text) == 2 and text[0] == "#" and "1" <= text[1] <= str(len(arguments)):
                body += [_Token(t.text, t.start, t.end, depth, t.final) for t in arguments[int(text[1]) - 1]]
            else:
                body.append(_Token("#" if text == "##" else text, call.start, end, depth, macro.final))
            if len(body) > MOST_TOKENS_A_CALL:
                break
        self._budget -= len(body) + 1
        self._stack += reversed(body)

    def _skip(self, text: str) -> _Token | None:
        """Take the next token, and the spaces before it, if it is `text`."""
        for back in range(1, min(len(self._stack), 80) + 1):
            token = self._stack[-back]
            if token.text == text:
                del self._stack[-back:]
                return token
            if not token.text.isspace():
                break
        return None

    def _until(self, closer: str) -> tuple[list[_Token], int]:
        """The tokens before `closer`, outside any braces, and the offset at which it ends."""
        depth = 0
        reach = min(len(self._stack), MOST_TOKENS_A_CALL, max(self._budget, 0))
        for back in range(1, reach + 1):
            token = self._stack[-back]
            if token.text == closer and depth <= 0:
                inside = self._stack[:-back:-1]
                del self._stack[-back:]
                return inside, token.end
            depth += (token.text == "{") - (token.text == "}")
        self._budget -= reach
        raise _TooMuch(f"has an argument with no closing {closer}")

    def _argument(self) -> tuple[list[_Token], int]:
        while self._stack and self._stack[-1].text.isspace():
            self._stack.pop()
        if not self._stack or self._stack[-1].text in ("}", "$"):
            raise _TooMuch("lacks an argument")
        token = self._stack.pop()
        return self._until("}") if token.text == "{" else ([token], token.end)

    def _optional(self) -> tuple[list[_Token], int] | None:
        return self._until("]") if self._skip("[") else None

    def _texts(self) -> list[str]:
        return [token.text for token in self._argument()[0]]

    def _name(self) -> str:
        self._skip("*")
        return "".join(self._texts()).strip()

    def _signature(self) -> tuple[int, list[str] | None]:
        """The `[2][default]` of a LaTeX definition."""
        count, default = self._optional(), self._optional()
        digits = "".join(token.text for token in count[0]).strip() if count else ""
        return int(digits) if re.fullmatch("[0-9]", digits) else 0, default and [token.text for token in default[0]]

    def _define(self, name: str, macro: _Macro | None) -> None:
        if macro is None or _STRUCTURE.fullmatch(name) or any(map(_PROGRAMMING.match, macro.body)):
            self._macros.pop(name, None)
        elif name.startswith("\\"):
            self._macros[name] = macro

    def _new_command(self, definer: str) -> None:
        name, signature = self._name(), self._signature()
        macro = _Macro(self._texts(), *signature)
        if definer != r"\providecommand" or name not in self._macros:
            self._define(name, macro)

    def _document_command(self, definer: str) -> None:
        name, signature, body = self._name(), "".join("".join(self._texts()).split()), self._texts()
        self._define(name, _Macro(body, len(signature)) if re.fullmatch("m{0,9}", signature) else None)

    def _new_environment(self, definer: str) -> None:
        name, signature = self._name(), self._signature()
        self._define(rf"\begin{{{name}}}", _Macro(self._texts(), *signature))
        self._define(rf"\end{{{name}}}", _Macro(self._texts()))

    def _def(self, definer: str) -> None:
        name = self._name()
        parameters = "".join(token.text for token in self._until("{")[0]).strip()
        body = [token.text for token in self._until("}")[0]]
        if parameters.replace(" ", "") == "#1#2#3#4#5#6#7#8#9"[: 2 * parameters.count("#")]:
            self._define(name, _Macro(body, parameters.count("#")))
        else:
            self._define(name, None)

    def _let(self, definer: str) -> None:
        name = self._name()
        self._skip("=")
        target = "".join(self._texts())
        undefined = target in (r"\relax", r"\undefined")
        self._define(name, None if undefined else self._macros.get(target, _Macro([target], final=True)))

    def _operator(self, definer: str) -> None:
        self._define(self._name(), _Macro([r"\operatorname", "{", *self._texts(), "}"]))

    def _paired_delimiter(self, definer: str) -> None:
        name = self._name()
        self._define(name, _Macro([r"\left", *self._texts(), " ", "#1", r"\right", *self._texts()], 1, options=True))


def _joined(tokens: Iterable[_Token]) -> Traced:
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    previous = ""
    for text, start, end, _, _ in tokens:
        if len(previous) > 1 and text.isalpha() and _WORD.fullmatch(previous):
            pieces.append(" ")
            starts.append(start)
            ends.append(start)
        pieces.append(text)
        if end - start == len(text):
            starts += range(start, end)
            ends += range(start + 1, end + 1)
        else:
            starts += [start] * len(text)
            ends += [end] * len(text)
        previous = text
    return Traced("".join(pieces), starts, ends)
