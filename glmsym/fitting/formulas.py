"""From the text of formulas to their response, terms and offsets."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator

from glmsym.core.errors import GlmsymError
from glmsym.fitting.expressions import QUOTED, Expression, find_column, outside_quotes
from glmsym.spec.source import suggestion

FormulaLike = str | Sequence[str] | Mapping[str, str]

MAX_TERMS = 10_000


@dataclass(frozen=True)
class Terms:
    """One right-hand side. Each term is the texts of its variables; the intercept has none."""

    terms: tuple[tuple[str, ...], ...]
    variables: Mapping[str, Expression]
    offsets: tuple[Expression, ...] = ()


def split_formulas(formula: FormulaLike, parameters: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The response, and the right-hand side for each parameter that has one.

    These say the same: "y ~ x | z", ["y ~ x", "phi ~ z"] and {"mu": "y ~ x", "phi": "~ z"}.
    """
    listed = formula.values() if isinstance(formula, Mapping) else formula
    texts = list(listed) if isinstance(listed, Iterable) and not isinstance(listed, str) else [listed]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise GlmsymError('a formula is text, such as "y ~ x + group"; the X of fit(X, y) has rows and columns')
    sides = [_sides(text) for text in texts]
    if isinstance(formula, Mapping):
        named = list(zip(formula, (right for _, right in sides), strict=True))
        response = next((left for name, (left, _) in zip(formula, sides, strict=True) if left not in ("", name)), "")
    else:
        response, parts = sides[0][0], _parts(sides[0][1])
        if len(parts) > len(parameters):
            raise GlmsymError(
                f"{texts[0]!r} has {len(parts)} parts, but the family models only {', '.join(parameters)}"
            )
        named = [*zip(parameters, parts, strict=False), *sides[1:]]
    if not response:
        raise GlmsymError(f'the formula {texts[0]!r} has no response; write it as "y ~ x"')
    for number, (name, _) in enumerate(named):
        if name not in parameters:
            hint = suggestion(name, parameters) or f"; it has {', '.join(parameters)}"
            raise GlmsymError(f"the family has no parameter {name!r} to model{hint}")
        if name in dict(named[:number]):
            raise GlmsymError(f"{name} has two formulas")
    return response, dict(named)


def _sides(text: str) -> tuple[str, str]:
    *left, right = outside_quotes("~", "\0", outside_quotes(r"\bas\.factor\(", "factor(", text)).split("\0", 1)
    if "\0" in right and not re.search(r"[({][^)}]*\0", right):  # inside brackets it is Python's "not"
        raise GlmsymError(f"the formula {text!r} has more than one ~")
    return "".join(left).strip(), right.replace("\0", "~").strip()


def _parts(right: str) -> list[str]:
    """The pieces between the bars that stand outside all brackets."""
    parts: list[str] = []
    depth = 0
    for piece in outside_quotes(r"\|", "\0", right).split("\0"):
        parts.append(f"{parts.pop()}|{piece}" if depth > 0 else piece)
        bare = re.sub(QUOTED, "", piece)
        depth += sum(map(bare.count, "({[")) - sum(map(bare.count, ")}]"))
    return [part.strip() for part in parts]


def parse_terms(right: str, columns: Sequence[str], response: Sequence[str], context: Mapping[str, Any]) -> Terms:
    """`response` holds the columns that a dot leaves out."""
    if not right.strip():
        raise GlmsymError("the formula has nothing after its ~; write ~ 1 for an intercept alone")
    if re.search(r"(^|\+)\s*\([^()]*\|", right):
        raise GlmsymError(f"{right!r} has a random effect, and glmsym fits no mixed models; try a factor, or cluster")
    # A dot must spell each column as the formula does, or ". - id" would keep a column named ID.
    words = {quoted or word for quoted, word in re.findall(r"`([^`]*)`|([\w.]+)", right)}
    spelling = {find_column(word, columns): word for word in words}
    unused = [spelling.get(name, name) for name in columns if name not in response and not name.startswith("(")]
    try:
        parsed = Formula(
            outside_quotes(r"\^", "**", right),
            _parser=DefaultFormulaParser(operator_resolver=_BoundedOperators()),
            _context={"__formulaic_variables_available__": unused},
        )
        listed = [list(term.factors) for term in parsed]
    except (FormulaicError, SyntaxError, AttributeError) as error:
        raise GlmsymError(f"cannot read the formula {right!r}: {str(error).splitlines()[0]}") from None
    terms = []
    variables: dict[str, Expression] = {}
    offsets: list[Expression] = []
    for factors in listed:
        named = [factor for factor in factors if factor.eval_method.value != "literal"]
        if len(named) < len(factors) and [factor.expr for factor in factors] != ["1"]:
            raise GlmsymError(f"a number stands in a term of {right!r}; write arithmetic inside I()")
        found = {f.expr: Expression(f.expr, columns, context, lookup=f.eval_method.value == "lookup") for f in named}
        if not any(expression.code.startswith("offset(") for expression in found.values()):
            terms.append(tuple(found))
            variables |= found
        elif len(found) == 1:
            offsets += found.values()
        else:
            raise GlmsymError(f"an offset cannot be part of the interaction {':'.join(found)}")
    return Terms(tuple(terms), variables, tuple(offsets))


class _BoundedOperators(DefaultOperatorResolver):
    """formulaic's operators, except that those which multiply terms count them first."""

    @property
    def operators(self) -> list[Operator]:
        listed = super().operators
        interact = partial(_interactions, next(operator for operator in listed if operator.symbol == ":"))
        changed = {
            ":": interact,
            "*": lambda left, right: left | right | interact(left, right),
            "**": lambda terms, order: _up_to_order(interact, terms, order),
        }
        return [
            Operator(
                o.symbol, arity=2, precedence=o.precedence, associativity=o.associativity, to_terms=changed[o.symbol]
            )
            if o.symbol in changed
            else o
            for o in listed
        ]


def _interactions(colon: Operator, left: Any, right: Any) -> Any:
    # Many products coincide: a:b is b:a.
    if len(left) * len(right) > 10 * MAX_TERMS or len(terms := colon.to_terms(left, right)) > MAX_TERMS:
        raise GlmsymError(f"the formula's interactions have more terms than the limit of {MAX_TERMS:,}")
    return terms


def _up_to_order(interact: Callable[[Any, Any], Any], terms: Any, order: Any) -> Any:
    """One order at a time; formulaic would list every sequence of that length."""
    if not re.fullmatch("[1-9][0-9]*", written := " + ".join(map(str, order))):
        raise GlmsymError(f"the ^ between terms takes a whole number, not {written}; write a power as I(x^{written})")
    product = terms
    for _ in range(min(int(written), len(terms)) - 1):
        product = interact(product, terms)
    return product
