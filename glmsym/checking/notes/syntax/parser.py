"""Atoms: symbols with their indexes, calls, brackets, matrices and cases."""

import re
from dataclasses import replace

from glmsym.checking.notes.syntax import vocabulary
from glmsym.checking.notes.syntax.cursor import Fork, Range
from glmsym.checking.notes.syntax.dots import expand_dots
from glmsym.checking.notes.syntax.expressions import ExpressionParser
from glmsym.checking.notes.syntax.habits import is_one_symbol
from glmsym.checking.notes.syntax.tokens import Token
from glmsym.checking.notes.syntax.tree import BLANK, Node, Unreadable, make

MAX_READINGS = 8
MAX_TOKENS = 1200
NEXT = "⁺"  # marks the next iterate: θ^{(t+1)} and θ^{new} are both named θ⁺

_ALWAYS_CALLED = {*vocabulary.NAMED_FUNCTIONS.values(), "Γ"}
# A subscript that only recalls what a function depends on, as in h_θ(x) and f_Y(y).
_IDLE_LABEL = re.compile(r"[θβwWΘηYX]\u0302?(,?[bθ]|\|[xX])?")


class Parser(ExpressionParser):
    def readings(self, span: Range) -> Node:
        """A range as one tree: `either` if it is ambiguous, and `bad` if it cannot be read."""
        start, end = self.tokens[span[0]].start, self.tokens[span[1] - 1].end
        if span[1] - span[0] > MAX_TOKENS:
            return Node("bad", f"it has more than {MAX_TOKENS} symbols", (), start, end, self.source)
        found: dict[str, Node] = {}
        reason = self._read_into(found, span, set())
        forks = list(dict.fromkeys(self.forks))
        by_kind = [{fork for fork in forks if fork[0] == kind} for kind in dict.fromkeys(kind for kind, _ in forks)]
        for flipped in ([each for each in by_kind if len(each) > 1] + [{fork} for fork in forks])[:MAX_READINGS]:
            self._read_into(found, span, flipped)
        trees = tuple(found.values())
        if len(trees) == 1:
            return trees[0]
        return Node("either" if trees else "bad", "" if trees else reason, trees, start, end, self.source)

    def _read_into(self, found: dict[str, Node], span: Range, flipped: set[Fork]) -> str:
        self.forks, self.flipped = [], flipped
        try:
            tree = self.within(span, self.expression)
        except Unreadable as reason:
            return str(reason)
        found.setdefault(tree.key, tree)
        return ""

    def script(self) -> Range:
        if self.opens("{"):
            return self.bracketed()
        start = self.at
        self.accept("-")
        if self.peek().kind == "open":
            self.bracketed()
        elif self.accept("frac"):
            self.script()
            self.script()
        elif self.accept("sqrt"):
            self.script()
        else:
            self.take()
        return start, self.at

    def listing(self, span: Range) -> list[Node]:
        """Items after a semicolon or a lone bar are `given`."""
        bars = [at for at, token in self.outermost(span) if token.is_op("|")]
        lone = self.tokens[bars[0]] if len(bars) % 2 and not self.tokens[bars[0] + 1].is_op("_") else None
        items, given = [], False
        for piece in self.split(span, lambda token: token.is_op(",", ";", "∣") or token is lone):
            given |= piece[0] > span[0] and not self.tokens[piece[0] - 1].is_op(",")
            if [token.text for token in self.content(piece)] == ["·"]:
                raise Unreadable("a dot stands for an argument")
            if self.content(piece):
                item = self.within(piece, self.condition)
                items.append(make("given", item) if given else item)
        if not items:
            raise Unreadable("a bracket is empty")
        return items

    def operand(self) -> Node:
        start, base = self.peek().start, self.atom()
        while True:
            base = self.scripted(base, start)
            if self.accept("!"):
                base = self.node("fn", start, base, text="factorial")
            elif self.is_call(base):
                base = self.call(base, start)
            else:
                return base

    def atom(self) -> Node:
        token = self.peek()
        if token.kind == "open":
            return self.bracket(token)
        if token.is_op("|", "‖") and (closing := self.closing_bar()) is not None:
            inside, self.at = self.within((self.at + 1, closing), self.expression), closing + 1
            order = "".join(t.text for t in self.content(self.script())) if self.accept("_") else ""
            if order not in ("", "1", "2", "F"):
                raise Unreadable("this norm is not understood")
            name = "norm1" if order == "1" else "norm" if token.text == "‖" or order else "abs"
            return self.node("fn", token.start, inside, text=name)
        if token.kind not in ("num", "name") and not token.is_op("frac", "binom", "sqrt", "∞", "…"):
            raise self.refusal()
        self.at += 1
        if token.kind == "num" or token.is_op("∞"):
            return self.node("num", token.start, text="inf" if token.text == "∞" else token.text, bold=token.bold)
        if token.kind == "name":
            return self.name(token)
        if token.text == "…":
            return self.node("dots", token.start)
        if token.text == "sqrt":
            root = self.within(self.bracketed(), self.expression) if self.opens("[") else None
            body = self.within(self.script(), self.expression)
            if root:
                return self.node("pow", token.start, body, make("div", Node("num", "1"), root))
            return self.node("fn", token.start, body, text="sqrt")
        above, below = (self.within(self.script(), self.expression) for _ in range(2))
        return self.fraction(token.text, token.start, above, below)

    def fraction(self, command: str, start: int, above: Node, below: Node) -> Node:
        if command in ("frac", "over"):
            return self.node("div", start, above, below, text="frac")
        return self.node("fn", start, above, below, text="binomial")

    def name(self, token: Token) -> Node:
        before = [t.text for t in self.tokens[max(self.at - 3, 0) : self.at - 1]]
        if token.text == "π" and not self.peek().is_op("_"):
            if not self.habits.pi_varies or before[-1:] == ["2"] or before in (["sqrt", "{"], ["2", "·"]):
                return self.node("num", token.start, text="3.141592653589793")
        if token.text == "Δ" and self.peek().kind == "name":
            return self.node("sym", token.start, text="Δ" + self.take().text)
        return self.node("sym", token.start, text=token.text, bold=token.bold)

    def bracket(self, opener: Token) -> Node:
        inside = self.bracketed()
        if opener.text in ("matrix", "determinant"):
            matrix = self.matrix(inside, opener.start)
            return matrix if opener.text == "matrix" else self.node("fn", opener.start, matrix, text="det")
        if opener.text == "cases":
            rows = [row for row in self.split(inside, lambda token: token.kind == "row") if self.content(row)]
            return self.node("cases", opener.start, *(part for row in rows for part in self.case(row)))
        halves = self.split(inside, lambda token: token.is_op("over", "choose"))
        if len(halves) == 2:
            above, below = (self.within(half, self.expression) for half in halves)
            return self.fraction(self.tokens[halves[0][1]].text, opener.start, above, below)
        if opener.text == "{" and not self.content(inside):
            return self.atom()
        items = self.listing(inside)
        if opener.text == "⟨":
            if len(items) != 2:
                raise Unreadable("angle brackets are read only as an inner product")
            return self.node("mul", opener.start, make("transpose", items[0]), items[1])
        if len(items) > 1 and opener.text in "⦃{":
            return self.node("set", opener.start, *items)
        if len(items) > 1:
            entries = [item.args[0] if item.kind == "given" else item for item in items]
            return self.node("vec", opener.start, *expand_dots(entries, "seq"))
        if opener.text == "{" and items[0].kind in ("sym", "num", "transpose"):
            return replace(items[0], start=opener.start, end=self.tokens[self.at - 1].end)
        return self.node("paren", opener.start, items[0], text=opener.text)

    def matrix(self, inside: Range, start: int) -> Node:
        rows = []
        for row in self.split(inside, lambda token: token.kind == "row"):
            cells = [cell for cell in self.split(row, lambda t: t.kind == "cell" or t.is_op(",")) if self.content(cell)]
            entries = [self.within(cell, self.expression) for cell in cells]
            if all(entry.kind == "dots" for entry in entries):
                rows += entries[:1]
            else:
                rows.append(entries[0] if len(entries) == 1 else make("vec", *expand_dots(entries, "seq")))
        if not rows:
            raise Unreadable("a matrix is empty")
        if len(rows) == 1 and rows[0].kind == "vec":
            return self.node("vec", start, *rows[0].args)
        return self.node("stack", start, *expand_dots(rows, "seq"))

    def case(self, row: Range) -> tuple[Node, Node]:
        """A value and its condition, which is blank for "otherwise"."""
        pieces = self.split(row, lambda token: token.kind in ("cell", "words", "gap") or token.is_op(",", ".", ";"))
        value, *rest = [piece for piece in pieces if self.content(piece)] or [row]
        conditions = [self.within(piece, self.condition).core for piece in rest]
        conditions = [condition for condition in conditions if condition.kind != "sym"]
        if any(condition.kind not in ("rel", "all") for condition in conditions):
            raise Unreadable("the condition of a case is not understood")
        return self.within(value, self.expression), make("all", *conditions) if conditions else BLANK

    def scripted(self, base: Node, start: int) -> Node:
        """The base with its scripts and primes. Indexes bind first, whichever is written first."""
        marks: list[tuple[str, Range]] = []
        while self.peek().is_op("_", "^", "'"):
            mark = self.take().text
            marks.append((mark, (self.at, self.at) if mark == "'" else self.script()))
        if not marks:
            return base
        if base.kind == "transpose" and base.args[0].kind == "sym":
            base = base.args[0]
            marks.append(("'", (0, 0)))
        outer: list[tuple[str, Range]] = []
        for mark, span in marks:
            if mark == "_":
                base = self.subscripted(base, span)
            else:
                base, rest = self.superscripted(base, span) if mark == "^" else (base, span)
                outer += [(mark, rest)] if mark == "'" or self.content(rest) else []
        if not outer:
            return self.node(base.kind, start, *base.args, text=base.text, bold=base.bold)
        if marks[0][0] == "_" or base.end < self.tokens[outer[0][1][0] - 1].start:
            stops = [self.tokens[span[1]].end if self.tokens[span[0] - 1].text == "{" else self.tokens[span[1] - 1].end
                     for mark, span in marks if (mark, span) not in outer]  # fmt: skip
            intact = not stops or max(stops) <= self.tokens[outer[0][1][0] - 1].end
            base = replace(base, end=max([base.end, *stops]), source=base.source if intact else "")
        elif len(outer) < len(marks):
            base = replace(base, source="")
        for mark, span in outer:
            base = self.raised(base, mark, span, start)
        return base

    def raised(self, base: Node, mark: str, span: Range, start: int) -> Node:
        texts = [token.text for token in self.content(span)]
        if mark == "'" or set(texts) == {"'"}:
            for _ in range(len(texts) or 1):
                base = self.node("transpose", start, base, text="'")
            return base
        is_e = base.kind == "sym" and base.text == "e" and not base.args and not base.bold
        if texts == ["⊤"] or (texts == ["T"] and not is_e):
            return self.node("transpose", start, base)
        if texts == ["t"] and not is_e and self.fork("transpose", self.starts_factor()):
            return self.node("transpose", start, base)
        if len(texts) > 1 and texts[0] == "(" and texts[-1] == ")" and self.closers.get(span[0]) == span[1] - 1:
            power = self.within(span, self.expression)
        else:
            power = self.within(span, self.condition)
        return self.node("fn", start, power, text="exp") if is_e else self.node("pow", start, base, power)

    def superscripted(self, base: Node, span: Range) -> tuple[Node, Range]:
        """Take a sample index, an iteration or a label out of a superscript, and give back the rest."""
        tokens = self.content(span)
        text, nothing = "".join(token.text for token in tokens), (span[1], span[1])
        if base.kind == "sym" and base.text == "e" and not base.args:
            return base, span
        if base.kind == "sym":
            step = re.fullmatch(r"[(\[]?(\w+?)([+-]1)?[)\]]?", text)
            if step and (step[1] in ("new", "old") or (step[1] in self.habits.iterations and (step[2] or "(" in text))):
                later = step[1] == "new" or step[2] == "+1"
                return replace(base, text=base.text + (NEXT if later else "⁻" if step[2] else "")), nothing
            if re.fullmatch(r"·|\[.{1,3}\]|\(?[A-Za-z]{3,}\)?", text) and (len(tokens) <= 3 or text[0] in "(["):
                if len(tokens) == 1 or text[0] == "[" or text in ("MAP", "(L)"):
                    return replace(base, text=f"{base.text}^{text.replace('·', '*')}"), nothing
        sample = re.fullmatch(r"([T⊤]?)\((\w)\)([T⊤2]?)", text) or re.fullmatch(r"()(i)([T⊤]?)", text)
        if not sample or base.kind not in ("sym", "paren", "call") or sample[2] == "y":
            return base, span
        if not (sample[2] in self.habits.indexes or sample[2].isdigit()):
            return base, span
        if "(" not in text and not self.fork("sample index", base.kind == "sym"):
            return base, span
        letter = next(token for token in tokens if token.text == sample[2])
        index = Node("num" if letter.kind == "num" else "sym", letter.text, (), letter.start, letter.end, self.source)
        extra = self.tokens.index(tokens[0 if sample[1] else -1], span[0])
        rest = (extra, extra + 1) if sample[1] or sample[3] else nothing
        if base.kind == "sym":
            return base.with_args(make("row", index), *base.args), rest
        return make("entry", base, make("row", index)), rest

    def subscripted(self, base: Node, span: Range) -> Node:
        tokens = self.content(span)
        text = "".join(token.text for token in tokens)
        if base.text in ("1", "I", "𝕀", "δ") and any(token.kind == "rel" for token in tokens):
            return make("paren", self.within(span, self.condition))
        letters = [token.text for token in tokens if token.kind not in ("num", "op", "open", "close")]
        if base.kind == "sym" and (not set(letters) <= self.habits.indexes or base.text in ("𝔼", "Var", "Cov")):
            called = self.opens("(", "[") or base.text == "h"
            if base.text in ("E", "𝔼", "Var", "Cov") or (called and _IDLE_LABEL.fullmatch(text)):
                return base
            return replace(base, text=base.text + {"new": NEXT, "old": ""}.get(text, f"_{text}"))
        indexes: list[Node] = []
        for piece in self.split(self.unbraced(span), lambda token: token.is_op(",")):
            if [token.text for token in self.content(piece)] not in (["·"], [":"], ["."]):
                indexes += _separate_indexes(self.within(piece, self.expression).core)
        if base.kind == "num":
            return base
        return base.with_args(*base.args, *indexes) if base.kind == "sym" else make("entry", base, *indexes)

    def is_call(self, base: Node) -> bool:
        head, _ = _callee(base)
        if head is None or not self.opens("(", "[", "⦃") or self.at not in self.closers:
            return head is not None and head.text in _ALWAYS_CALLED and self.starts_factor()
        inside = self.at + 1, self.closers[self.at]
        name, tokens = head.text.partition("_")[0], self.content(inside)
        if name in _ALWAYS_CALLED or (name == "E" and not self.opens("(")):
            return True
        outermost = [token for _, token in self.outermost(inside)]
        lone_bar = sum(token.is_op("|") for token in outermost) % 2
        if lone_bar or any(token.is_op(",", ";", "∣") or token.kind == "rel" for token in outermost):
            return base.kind != "transpose" or name in self.habits.functions
        if not self.opens("("):
            return name in self.habits.functions | {"V"} and self.fork("call", is_one_symbol(tokens))
        if is_one_symbol(tokens):
            return self.fork("call", not head.bold or name in self.habits.functions)
        if name not in self.habits.functions and len(name) < 3 and name not in ("E", "V"):
            return False
        texts = [token.text for token in tokens]
        return self.fork("call", name not in texts and texts[:2] != ["1", "-"])

    def call(self, base: Node, start: int) -> Node:
        head, order = _callee(base)
        assert head is not None
        items = self.listing(self.bracketed()) if self.opens("(", "[", "⦃") else [self.factor()]
        if head.text in ("I", "𝕀", "δ") and items[0].kind in ("rel", "all"):
            return self.node("paren", start, items[0])
        if order == "2":
            return self.node("pow", start, make("call", head, *items), base.args[1])
        return self.node("call", start, head, *items, text=order)


def _callee(base: Node) -> tuple[Node | None, str]:
    """The symbol that a bracket would call, and its primes or power."""
    if base.kind == "transpose" and base.text:
        head, order = _callee(base.args[0])
        return head, order + "'"
    if base.kind == "pow" and base.args[0].kind == "sym":
        order = {"neg:(num:1())": "-1", "num:2()": "2"}.get(base.args[1].key)
        return (base.args[0], order) if order else (None, "")
    return (base, "") if base.kind == "sym" else (None, "")


def _separate_indexes(index: Node) -> list[Node]:
    """The ij of x_{ij} and the 12 of x_{12} are two indexes each."""
    if index.kind == "mul":
        return [part for factor in index.args for part in _separate_indexes(factor)]
    if index.kind == "transpose" and index.args[0].kind == "sym":
        return [replace(index, kind="sym", text=index.args[0].text + "'", args=())]
    if index.kind == "num" and len(index.text) == 2:
        return [replace(index, text=index.text[n], start=index.start + n, end=index.start + n + 1) for n in (0, 1)]
    return [index]
