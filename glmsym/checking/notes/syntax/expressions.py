"""Precedence: sums, products, and the operators that reach over what follows them."""

from abc import ABC, abstractmethod
from dataclasses import replace

from glmsym.checking.notes.syntax.cursor import MAX_NESTING, Cursor, Range
from glmsym.checking.notes.syntax.dots import expand_dots
from glmsym.checking.notes.syntax.tokens import Token
from glmsym.checking.notes.syntax.tree import BLANK, Node, Unreadable, function, make, number, symbol

_STARTS_A_FACTOR = ("frac", "binom", "sqrt", "sum", "prod", "int", "∂", "∇", "∞", "…")


class ExpressionParser(Cursor, ABC):
    @abstractmethod
    def operand(self) -> Node:
        """An atom with its scripts and arguments."""

    @abstractmethod
    def script(self) -> Range:
        """Step over the argument of a command or a script."""

    @abstractmethod
    def listing(self, span: Range) -> list[Node]:
        """The items of a range, between commas."""

    def condition(self) -> Node:
        """An expression, or a chain of relations."""
        start, left, links = self.peek().start, self.expression(), []
        while self.peek().kind == "rel":
            relation, right = self.take().text, self.expression()
            links.append(self.node("rel", start, left, right, text=relation))
            left = right
        return left if not links else links[0] if len(links) == 1 else self.node("all", start, *links)

    def expression(self) -> Node:
        start, terms = self.peek().start, [self.signed()]
        while self.peek().is_op("+", "-"):
            terms.append(self.signed())
        return self.added(terms, start)

    def added(self, terms: list[Node], start: int) -> Node:
        expanded = expand_dots(terms, "sum") if len(terms) > 1 else terms
        return expanded[0] if len(expanded) == 1 else self.node("add", start, *expanded)

    def signed(self) -> Node:
        start, negative = self.peek().start, False
        while self.peek().is_op("+", "-"):
            negative ^= self.take().text == "-"
        term = self.term()
        return self.node("neg", start, term) if negative else term

    def starts_factor(self) -> bool:
        token = self.peek()
        if token.is_op("|", "‖"):
            return self.closing_bar() is not None
        return token.kind in ("num", "name", "fn", "open") or token.is_op(*_STARTS_A_FACTOR)

    def closing_bar(self) -> int | None:
        bar = self.peek().text
        if self.peek(1).is_op("_"):
            return None
        return next((at for at, token in self.outermost((self.at + 1, self.limit)) if token.is_op(bar)), None)

    def term(self) -> Node:
        start, factors = self.peek().start, [self.factor()]
        while True:
            if self.accept("/"):
                numerator = self.multiplied(factors, start, self.at - 1)
                factors = [self.node("div", start, numerator, self.denominator())]
            elif self.peek().is_op("⊙", "⊗"):
                left, operator = self.multiplied(factors, start, self.at), self.take().text
                factors = [self.node("mul", start, left, self.term(), text=operator)]
            elif self.accept("·"):
                while self.accept("·"):
                    pass
                factors.append(self.factor())
            elif self.starts_factor():
                factors.append(self.factor())
            elif self.peek().is_op("|") and self.peek(1).is_op("_"):
                body = self.multiplied(factors, start, self.at)
                self.at += 2
                factors = [self.node("at", start, body, self.within(self.script(), self.condition))]
            else:
                return self.multiplied(factors, start, self.at)

    def multiplied(self, factors: list[Node], start: int, stop: int) -> Node:
        ragged = "dots" in (factors[0].kind, factors[-1].kind)  # a list whose dots lack a comma
        expanded = factors if ragged else expand_dots(factors, "prod")
        if len(expanded) == 1:
            return expanded[0]
        return Node("mul", "", tuple(expanded), start, max(factor.end for factor in factors), self.source)

    def denominator(self) -> Node:
        """In 1/2σ² the slash covers both factors, and in 1/2 log x only the first."""
        start, factors = self.peek().start, [self.factor()]
        if self.starts_factor():
            after = self.peek()
            touching = after.start == self.tokens[self.at - 1].end
            if self.fork("slash", touching and (after.kind in ("name", "open") or after.is_op("sqrt"))):
                while self.starts_factor():
                    factors.append(self.factor())
        return self.multiplied(factors, start, self.at)

    def factor(self) -> Node:
        self.nesting += 1
        try:
            if self.nesting > MAX_NESTING:
                raise Unreadable(f"it nests more than {MAX_NESTING} deep")
            token = self.peek()
            if self.accept("-"):
                return self.node("neg", token.start, self.factor())
            if token.kind == "fn":
                return self.applied(self.take())
            if token.is_op("sum", "prod") or self.is_sum_letter():
                return self.big_operator()
            if token.is_op("int"):
                return self.integral()
            if token.is_op("∇"):
                return self.gradient()
            return self.derivative() or self.operand()
        finally:
            self.nesting -= 1

    def is_sum_letter(self) -> bool:
        """A capital sigma or pi that stands for a sum or a product."""
        if self.peek().text not in ("Σ", "Π") or self.peek().bold:
            return False
        after = [token.text for token in self.content((self.at + 1, min(self.at + 7, self.limit)))]
        if after[:1] != ["_"]:
            return self.source[self.peek().start] != "\\" and len(after) > 1 and after[0] not in "^)=|+-,"
        return after[2:3] == ["="] or (len(after) > 2 and after[1] in "ijn" and after[2] not in "ij^)")

    def scripts(self) -> dict[str, Range]:
        found: dict[str, Range] = {}
        while self.peek().is_op("_", "^") and self.peek().text not in found:
            mark = self.take().text
            found[mark] = self.script()
        return found

    def applied(self, name: Token) -> Node:
        """A function such as log, with or without brackets."""
        if name.text in ("lim", "arg", "argmax", "argmin", "sup", "inf"):
            raise Unreadable("limits and optima are not checked")
        scripts = self.scripts()
        if "_" in scripts and name.text in ("max", "min"):
            raise Unreadable("limits and optima are not checked")
        arguments = self.reach(name.text)
        result = self.node("fn", name.start, *arguments, text=name.text)
        if "_" in scripts and (base := self.within(scripts["_"], self.expression)).text != "e":
            result = self.node("div", name.start, replace(result, source=""), function("log", base))
        if "^" in scripts:
            power = self.within(scripts["^"], self.expression)
            if name.text == "exp":
                return self.node("fn", name.start, power, text="exp")
            if power.kind != "num":
                raise Unreadable(f"the inverse of {name.text} is not understood")
            result = self.node("pow", name.start, replace(result, source=""), power)
        while self.accept("^"):
            result = self.node("pow", name.start, result, self.within(self.script(), self.expression))
        return result

    def reach(self, name: str) -> list[Node]:
        """The arguments of a function."""
        start, saved = self.peek().start, self.at
        if name == "exp" and self.peek().kind == "end":
            return []
        if self.opens("(", "[", "⦃", "{"):
            visible, inside = not self.opens("{"), self.bracketed()
            numeric_power = self.peek().is_op("^") and "num" in (self.peek(1).kind, self.peek(2).kind)
            if name != "log" or not (self.peek().is_op("^", "!", "_", "/") or self.starts_factor()):
                goes_on = False
            else:
                goes_on = self.fork("reach", self.peek().is_op("^", "!", "_") and not (numeric_power and visible))
            if not goes_on:
                items = self.listing(inside)
                return [self.node("paren", start, items[0])] if len(items) == 1 and visible else items
            self.at = saved
            return [self.run_of_factors(whole=not self.tokens[inside[1] + 1].is_op("_"))]
        first = self.factor()
        if not (self.peek().is_op("/", "·") or self.starts_factor()) or self.peek().kind == "fn":
            return [first]
        if self.fork("reach", first.kind == "num" or (first.kind == "pow" and self.starts_factor())):
            self.at = saved
            return [self.run_of_factors(whole=True)]
        return [first]

    def run_of_factors(self, *, whole: bool) -> Node:
        start, factors = self.peek().start, [self.factor()]
        while whole and self.peek().kind != "fn" and (self.starts_factor() or self.peek().is_op("/", "·")):
            if self.accept("/"):
                factors = [self.node("div", start, self.multiplied(factors, start, self.at), self.factor())]
            elif not self.accept("·"):
                factors.append(self.factor())
        return self.multiplied(factors, start, self.at)

    def big_operator(self) -> Node:
        token = self.take()
        kind = "sum" if token.text in ("sum", "Σ") else "prod"
        scripts = self.scripts()
        upper = self.within(scripts["^"], self.expression) if "^" in scripts else BLANK
        indexes, lower, condition = self.range_of(scripts["_"]) if "_" in scripts else ([], BLANK, BLANK)
        start, terms = self.peek().start, [self.signed()]
        indexes = indexes or [next((name for name in "injk" if name in terms[0].names), "")]
        # An unbracketed sum takes in the terms that mention its index.
        stops = [self.at]
        while kind == "sum" and self.peek().is_op("+", "-") and self.nesting < 4:
            if any(t.is_op("sum", "…") for t in self.tokens[self.at : self.at + 8]) and len(terms) == 1:
                break
            terms.append(self.signed())
            stops.append(self.at)
        count = max((n + 1 for n, term in enumerate(terms) if indexes[0] in term.names), default=1)
        self.at = stops[count - 1]
        if count < len(terms) and self.fork("sum", False):
            count, self.at = len(terms), stops[-1]
        body = self.added(terms[:count], start)
        for index in reversed(indexes):
            body = self.node(kind, token.start, lower, upper, condition, body, text=index)
            condition = BLANK
        return body

    def range_of(self, span: Range) -> tuple[list[str], Node, Node]:
        """The indexes, the lower limit and the condition under a sum."""
        indexes, lower, conditions = [], BLANK, []
        for piece in self.split(span, lambda token: token.is_op(",", ":", "|", "∣") or token.kind == "row"):
            item = self.within(piece, self.condition)
            first = (item.args[0] if item.kind == "rel" else item).core
            letters = first.args if first.kind == "mul" else (first,)
            is_new = all(part.kind == "sym" and not part.args and part.text not in indexes for part in letters)
            if is_new:
                indexes += [part.text for part in letters]
            if is_new and item.text == "=" and item.kind == "rel":
                lower = item.args[1]
            elif item.kind in ("rel", "all") and not (is_new and item.text == "∈"):
                conditions.append(item)
            elif not is_new:
                raise Unreadable("the range of a sum is not understood")
        return indexes, lower, make("all", *conditions) if conditions else BLANK

    def integral(self) -> Node:
        start, scripts = self.take().start, self.scripts()
        limits = [self.within(scripts[mark], self.condition) if mark in scripts else BLANK for mark in "_^"]
        if limits[1] is BLANK:
            limits[0] = BLANK
        for at, token in self.outermost((self.at, self.limit)):
            texts = [t.text for t in self.tokens[at : min(at + 5, self.limit)]]
            if texts[1:3] == ["(", "d"] and texts[4:] == [")"]:
                variable, stop = texts[3], at + 5
            elif token.text == "d" and len(texts) > 1 and self.tokens[at + 1].kind == "name":
                variable, stop = (texts[3], at + 5) if texts[2:5:2] == ["(", ")"] and at > self.at else (texts[1], at + 2)
            else:
                continue
            if at == self.at:
                self.at = stop
                body = self.term() if self.starts_factor() else number(1)
            else:
                body = self.within((self.at, at - self.tokens[at - 1].is_op("·")), self.expression)
                self.at = stop
            return self.node("int", start, *limits, symbol(variable), body)
        raise Unreadable("an integral does not name its variable")

    def gradient(self) -> Node:
        start, variables = self.peek().start, []
        while self.accept("∇"):
            scripts = self.scripts()
            variable = self.within(scripts["_"], self.expression) if "_" in scripts else BLANK
            twice = "^" in scripts and [token.text for token in self.content(scripts["^"])] == ["2"]
            variables += list(variable.args) if variable.kind == "mul" else [variable] * (1 + twice)
        return self.differentiated(start, variables)

    def differentiated(self, start: int, variables: list[Node]) -> Node:
        """The operand of a derivative: the product that follows, or less often its first factor or the whole sum."""
        saved = self.at
        self.accept("·")
        body = self.signed()
        if body.kind == "mul" and self.fork("operand", body.args[0].kind in ("call", "sym", "paren")):
            self.at = saved
            self.accept("·")
            body = self.factor()
        elif self.peek().is_op("+", "-") and self.fork("operand of a sum", False):
            self.at = saved
            body = self.expression()
        return self.node("diff", start, body, *variables)

    def derivative(self) -> Node | None:
        """∂a/∂b in any of its spellings, if one starts here."""
        token, saved = self.peek(), self.at
        if token.is_op("∂") and self.peek(1).is_op("_"):
            self.at += 1
            scripts = self.scripts()
            return self.differentiated(token.start, [self.within(scripts["_"], self.expression)] * len(scripts))
        if self.accept("frac"):
            above, below = self.script(), self.script()
        elif token.text in ("∂", "d"):
            rest = list(self.outermost((self.at, min(self.limit, self.at + 60))))
            slash = next((at for at, t in rest if t.is_op("/", "+", "-", ",") or t.kind == "rel"), self.limit - 1)
            if not self.tokens[slash].is_op("/") or slash + 2 >= self.limit or self.tokens[slash + 1].text != token.text:
                return None
            above, self.at = (self.at, slash), slash + 1
            while self.peek().text == token.text:
                self.at += 1
                self.operand()
            below = (slash + 1, self.at)
        else:
            return None
        marks = [[t.text for t in self.content(span)] for span in (above, below)]
        if not (marks[0] and len(marks[1]) > 1 and {marks[0][0], marks[1][0]} <= {"∂", "d"}) or marks[1][1] in "+-":
            self.at = saved
            return None
        order, body = self.within(self.unbraced(above), self.numerator)
        variables = self.within(self.unbraced(below), lambda: self.variables(order))
        if body is None:
            return self.differentiated(token.start, variables)
        return self.node("diff", token.start, body, *variables)

    def unbraced(self, span: Range) -> Range:
        whole = self.tokens[span[0]].text == "{" and self.closers.get(span[0]) == span[1] - 1
        return self.unbraced((span[0] + 1, span[1] - 1)) if whole else span

    def order(self) -> int:
        """Step over a ∂ or a d, and give its power."""
        if self.opens("{"):
            self.bracketed()
        else:
            self.take()
        power = self.within(self.script(), self.expression) if self.accept("^") else number(1)
        if power.text not in ("1", "2", "3"):
            raise Unreadable("derivatives above the third are not checked")
        return int(power.text)

    def numerator(self) -> tuple[int, Node | None]:
        return self.order(), None if self.peek().kind == "end" else self.expression()

    def variables(self, order: int) -> list[Node]:
        found: list[Node] = []
        while self.peek().kind != "end":
            if self.accept("·", ","):
                continue
            times = self.order() if self.peek().text in ("∂", "d") or not found else 1
            marked = [at for at, t in self.outermost((self.at, self.limit)) if t.text in ("∂", "d")]
            stop = marked[0] if marked else self.limit
            part = self.within((self.at, stop - self.tokens[stop - 1].is_op("·", ",")), self.expression).core
            self.at = stop
            if part.kind == "pow" and part.args[1].text == str(order) != "1" and not found and not marked:
                part, times = part.args[0].core, order
            parts = part.args if part.kind == "mul" and order == len(part.args) else (part,)
            found += [each.args[0] if each.kind == "transpose" else each for each in parts] * times
        return found
