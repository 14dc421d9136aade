"""One variable of a model: a column, or the user's own Python expression in columns.

Columns enter an expression as values under stand-in names, so nothing from a table is ever compiled.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic.materializers.types import FactorValues
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval, stateful_transform

from glmsym.core.errors import GlmsymError
from glmsym.fitting.cells import as_factor, folded, is_text, label_of, place
from glmsym.runtime.family import Array
from glmsym.spec.source import suggestion

QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_HANDLES_MISSING = {"fillna", "isna", "isnan", "isnull", "notna", "notnull", "nan_to_num"}


@dataclass(frozen=True)
class Numbers:
    """One or several numeric columns."""

    values: Array  # (n, k)
    fields: tuple[Any, ...] | None = None  # the names of several
    spanning: Any = None  # the field to leave out beside an intercept, where the fields sum to a constant


@dataclass(frozen=True)
class Labels:
    """A factor."""

    values: pd.Categorical
    contrasts: Any = None
    keeps_unused: bool = False


Value = Numbers | Labels


def _factor(values: Any, contrasts: Any = None, *, levels: Sequence[Any] | None = None) -> Labels:
    if isinstance(values, Labels):
        values, contrasts = values.values, contrasts or values.contrasts
    factor = as_factor(values)
    if levels is not None:
        factor, names = factor.remove_unused_categories().rename_categories(label_of), list(map(label_of, levels))
        if left_out := [name for name in factor.categories if name not in names]:
            raise ValueError(f"{left_out[0]!r} is not among the levels given")
        factor = factor.set_categories(names).rename_categories(list(levels))
    return Labels(factor, contrasts)


def _cbind(*columns: Any) -> Numbers:
    names = (getattr(column, "name", None) or str(number) for number, column in enumerate(columns, 1))
    return Numbers(np.column_stack(columns).astype(float), tuple(names))


@stateful_transform  # type: ignore[untyped-decorator]
def _natural_spline(x: Any, df: int = 1, _state: Any = None) -> Any:
    """R's ns(): its knots and its fitted curve, in another basis."""
    if not _state:
        _state.update(knots=np.quantile(x, np.arange(1, df) / df), spline={})
    return TRANSFORMS["cr"](x, knots=_state["knots"], constraints="center", _state=_state["spline"])


def _cut(x: Any, breaks: Any, labels: Any = None, right: bool = True) -> Labels:
    if np.ndim(breaks) == 0:
        raise ValueError("give the breaks themselves, as in cut(age, c(0, 30, 60, Inf))")
    ends = [f"{end:g}".replace("inf", "Inf") for end in breaks]
    names = [f"({lower},{upper}]" if right else f"[{lower},{upper})" for lower, upper in pairwise(ends)]
    return Labels(pd.Categorical(pd.cut(x, breaks, right, labels or names), ordered=False))


_FUNCTIONS = {
    **TRANSFORMS,
    **{name: getattr(np, name) for name in ("sqrt", "log1p", "expm1", "sin", "cos", "tan", "floor", "pi")},
    "pd": pd,
    "C": _factor,
    "factor": _factor,
    "relevel": lambda values, ref: _factor(values, TRANSFORMS["Treatment"](ref)),
    "c": lambda *values: list(values),
    "cbind": _cbind,
    "cut": _cut,
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    "ns": _natural_spline,
    "offset": TRANSFORMS["I"],
    "ifelse": np.where,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "Inf": np.inf,
    "TRUE": True,
    "FALSE": False,
}
_MAKE_FACTORS = ("C", "factor", "relevel")


def outside_quotes(pattern: str, replacement: str, text: str) -> str:
    return re.sub(f"({QUOTED})|{pattern}", lambda match: match[1] or replacement, text)


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name or, failing that, the one that differs only in letter case or padding."""
    found = [column for column in columns if column == name] or [c for c in columns if folded(c) == folded(name)]
    if len(found) > 1:
        raise GlmsymError(f"{len(found)} columns are named {name!r}; rename all but one")
    return found[0] if found else None


def no_such_column(name: str, columns: Sequence[str]) -> GlmsymError:
    shown = ", ".join(repr(column[:40]) for column in columns[:20]) + ", ..." * (len(columns) > 20)
    return GlmsymError(f"the data has no column {name!r}{suggestion(name, columns) or f'; its columns are {shown}'}")


class Expression:
    """`inputs` are the columns that it reads; `factors`, those of them that it declares to be factors."""

    def __init__(self, text: str, columns: Sequence[str], context: Mapping[str, Any], *, lookup: bool = False) -> None:
        self.text, self.code = text, ""
        self.inputs: list[str] = []
        self.factors: set[str] = set()
        self.context: dict[str, Any] = {}
        self.state: dict[str, Any] = {}  # what center(), poly() and the like have learnt from the fitted rows
        self.learns = self.handles_missing = False
        if column := find_column(text, columns):
            self.inputs.append(column)
        elif lookup:
            raise no_such_column(text, columns)
        else:
            self._compile(columns, context)

    def _compile(self, columns: Sequence[str], context: Mapping[str, Any]) -> None:
        source = outside_quotes(r"\^", "**", self.text.strip())
        source = re.sub(QUOTED, lambda match: f"Q({match[0][1:-1]!r})" if match[0][0] == "`" else match[0], source)
        try:
            tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            raise GlmsymError(f"{self.text!r} is neither a column nor an expression") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Compare) and len(node.ops) > 1 and re.search("[&|]", ast.unparse(node)):
                raise GlmsymError(f"in {self.text}, put each comparison in brackets, as in (x > 0) & (z > 0)")
        own = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}

        def column_for(node: ast.AST) -> str | None:
            match node:
                case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
                    if column := find_column(name, columns):
                        return column
                    raise no_such_column(name, columns)
                case ast.Name() | ast.Attribute() if (name := ast.unparse(node)) not in own:
                    return find_column(name, columns) if name in columns or name not in context else None
            return None

        def rewrite(node: Any, called: bool = False) -> Any:
            if not called and (column := column_for(node)):
                self.inputs += [column] * (column not in self.inputs)
                return ast.Name(f"_{self.inputs.index(column)}")
            if isinstance(node, ast.Name):
                self._note_name(node.id, columns, context, own, called)
            elif isinstance(node, ast.Attribute):
                self.handles_missing |= node.attr in _HANDLES_MISSING
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
                if isinstance(node.left, ast.Constant) and not re.fullmatch(r"\d\d?", ast.unparse(node.right)):
                    node.left = ast.Call(ast.Name("float"), [node.left], [])  # an integer would grow without limit
            elif isinstance(node, ast.Call) and ast.unparse(node.func) in _MAKE_FACTORS and node.args:
                self.factors.update(filter(None, [column_for(node.args[0])]))
            for field, child in ast.iter_fields(node):
                if isinstance(child, list):
                    setattr(node, field, [rewrite(item) if isinstance(item, ast.AST) else item for item in child])
                elif isinstance(child, ast.AST):
                    setattr(node, field, rewrite(child, called=field == "func"))
            return node

        tree = rewrite(tree)
        self.code = "" if isinstance(tree, ast.Name) and self.inputs else ast.unparse(tree)

    def _note_name(
        self, name: str, columns: Sequence[str], context: Mapping[str, Any], own: set[str], called: bool
    ) -> None:
        if name in context:
            self.context[name] = context[name]
        elif name not in {*_FUNCTIONS, *own, "abs", "round", "float", "int", "str", "bool", "range", "list", "len"}:
            if called:
                raise GlmsymError(f"unknown function {name}() in {self.text}{suggestion(name, _FUNCTIONS)}")
            raise no_such_column(name, columns)
        self.learns |= hasattr(context.get(name, _FUNCTIONS.get(name)), "__is_stateful_transform__")

    def evaluate(self, columns: Mapping[str, Any], index: pd.Index, *, numeric: bool = False) -> Value:
        """The value in each row. With `numeric`, true and false are 1 and 0."""
        inputs = {f"_{number}": columns[name] for number, name in enumerate(self.inputs)}
        try:
            with np.errstate(all="ignore"):
                if self.code:
                    result = stateful_eval(self.code, _FUNCTIONS | self.context | inputs, None, self.state, None)
                value = _as_value(result if self.code else inputs["_0"], len(index), numeric)
        except Exception as error:  # the user's code can raise anything
            raise GlmsymError(f"cannot work out {self.text}: {error}") from None
        if len(value.values) != len(index):
            raise GlmsymError(f"{self.text} has {len(value.values)} values for {len(index)} rows")
        if isinstance(value, Labels):
            faulty, shown = value.values.codes < 0, "missing"
        elif np.isfinite(value.values.sum()):
            return value
        else:
            finite = np.isfinite(value.values)
            faulty, shown = ~finite.all(axis=1), str(value.values.flat[np.argmin(finite)])
        if faulty.any():
            others = f" and {faulty.sum() - 1:,} more" * bool(faulty.sum() > 1)
            raise GlmsymError(f"{self.text} is {shown} in {place(index, np.argmax(faulty))}{others}")
        return value

    def is_rowwise(self, columns: Mapping[str, Any], index: pd.Index, value: Value) -> bool:
        """Whether single rows get the values that they had among all: not so for x - x.mean()."""
        if not self.code or not len(index):
            return True
        sizes = value.values.codes if isinstance(value, Labels) else value.values[:, 0]
        for row in {0, len(index) - 1, int(np.argmin(sizes)), int(np.argmax(sizes))}:
            one = slice(row, row + 1)
            try:
                alone = self.evaluate(
                    {name: columns[name].iloc[one] for name in self.inputs},
                    index[one],
                    numeric=isinstance(value, Numbers),
                )
            except GlmsymError:
                return False
            if isinstance(value, Labels):
                if label_of(alone.values[0]) != label_of(value.values[row]):
                    return False
            elif not np.allclose(alone.values, value.values[one], rtol=1e-9, atol=1e-12 * np.abs(sizes).max()):
                return False
        return True


def _as_value(result: Any, rows: int, numeric: bool) -> Value:
    spanning = None
    if isinstance(result, FactorValues):
        about, result = result.__formulaic_metadata__, result.__wrapped__
        spanning = about.drop_field if about.spans_intercept else None
        if about.column_names and np.ndim(result) == 2:
            result = pd.DataFrame(result, columns=about.column_names)
    if isinstance(result, Numbers | Labels):
        return result
    if isinstance(result, dict | pd.DataFrame):
        frame = pd.DataFrame(result)
        return Numbers(frame.to_numpy(float), tuple(frame.columns), spanning)
    if np.ndim(result) == 0:
        result = np.full(rows, result)
    if not isinstance(result, pd.Series | pd.Categorical):
        result = np.asarray(result)
    if result.dtype.kind == "b" and not numeric:
        return Labels(pd.Categorical.from_codes(np.asarray(result, np.int8), ["False", "True"]), keeps_unused=True)
    if is_text(result) or result.dtype.kind in "OSU":
        return Labels(as_factor(result))
    if result.dtype.kind not in "biuf":
        raise ValueError(f"it holds values of type {result.dtype}, not numbers or labels")
    values = np.asarray(result, float)
    return Numbers(values[:, None]) if values.ndim == 1 else Numbers(values, tuple(range(values.shape[1])))
