"""From a partition's raw columns to the values of a model's variables, without the rows that lack any."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting import cells
from glmsym.fitting.expressions import Expression, Labels, Numbers, Value
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.tables import Columns
from glmsym.runtime.family import Array

Use = Literal["term", "response", "number", "class", "cluster"]
Reading = Literal["numbers", "labels", "categories", "as is"]

_LABELS = ("class", "cluster")


@dataclass(frozen=True)
class Variable:
    """An expression and its use: a term or a response may be numbers or labels; a class or a cluster is labels."""

    expression: Expression
    use: Use


@dataclass(frozen=True)
class Values:
    """One partition, evaluated. `index` labels all its rows, and `values` hold those marked in `complete`."""

    values: Mapping[str, Value]
    index: pd.Index
    complete: Array
    number: int  # of the partition
    batch_dependent: frozenset[str] = frozenset()

    @property
    def rows(self) -> pd.Index:
        return self.index if self.complete.all() else self.index[self.complete]

    def __sizeof__(self) -> int:
        """Dask decides by this when to spill to disk."""
        return int(sum(value.values.nbytes for value in self.values.values()) + self.index.nbytes)


@dataclass(frozen=True)
class Evaluator:
    """Reads every partition, and later every new table, in the way that it settled on for the first."""

    variables: Mapping[str, Variable]
    from_file: bool = False
    decimal: str | None = None
    readings: Mapping[str, Reading] = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for variable in self.variables.values() for name in variable.expression.inputs))

    def settled(self, partitions: Partitions[Columns]) -> "Evaluator":
        """Decide what each column holds, and let transforms such as center() learn from whole columns."""
        found: dict[str, Reading] = {}
        decimal = self.decimal
        for readings, mark in partitions.scan(self._inspect):
            found, decimal = readings | found, decimal or mark
            if len(found) == len(self.inputs):
                break
        else:
            empty = next(name for name in self.inputs if name not in found)
            raise GlmsymError(f"column {empty!r} has no values" if found else "the data has no values")
        settled = replace(self, readings=found, decimal=decimal)
        for variable in self.variables.values():
            if (expression := variable.expression).learns:
                whole = pd.concat(partitions.map(partial(settled._whole_rows, expression.inputs)))
                expression.evaluate(dict(whole.items()), whole.index)
        return settled

    def _inspect(self, part: Columns) -> tuple[dict[str, Reading], str | None]:
        columns = {name: part.values[name] for name in self.inputs}
        filled = {name: column for name, column in columns.items() if _is_filled(column).any()}
        mark = None if self.from_file else cells.decimal_mark(filled.values())
        return {name: self._reading(name, column) for name, column in filled.items()}, mark

    def _reading(self, name: str, column: Any) -> Reading:
        if np.ndim(column) > 1 or column.dtype.kind == "b":
            return "as is"
        if isinstance(column.dtype, pd.CategoricalDtype):
            return "categories"
        users = [variable for variable in self.variables.values() if name in variable.expression.inputs]
        bare = {user.use for user in users if not user.expression.code}
        if bare == {"cluster"} and len(users) == 1:
            return "labels" if cells.is_text(column) else "as is"
        if "term" in bare and cells.holds_dates(column):
            raise GlmsymError(
                f"column {name!r} holds dates or times. Make a number of it, or write C({name}) for a level for each"
            )
        if not cells.is_text(column):
            return "numbers" if column.dtype.kind in "iuf" else "as is"
        if "number" in bare:
            return "numbers"
        filled = np.flatnonzero(_is_filled(column))
        if not cells.holds_numbers(column.iloc[filled[:: len(filled) // 2000 + 1]], factor_wanted=False):
            return "labels"  # a sample is enough: among numbers, a stray cell is refused when they are read
        # In a dataframe, digits that were made text on purpose, such as postcodes, are a factor as in R.
        typed = not self.from_file and pd.api.types.infer_dtype(column) == "string"
        if typed and bare == {"term"} and len(users) == 1 and cells.holds_whole_numbers(column):
            return "labels"
        wanted = all(name in user.expression.factors or user.use in _LABELS for user in users)
        return "labels" if wanted and (typed or not cells.holds_numbers(column, factor_wanted=True)) else "numbers"

    def _read(self, name: str, column: Any) -> Any:
        if self.readings[name] == "numbers":
            return cells.to_numbers(column, self.decimal)
        return column if self.readings[name] == "as is" else cells.to_labels(column, from_file=self.from_file)

    def _whole_rows(self, names: Sequence[str], part: Columns) -> pd.DataFrame:
        return pd.DataFrame({name: self._read(name, part.values[name]) for name in names}).dropna()

    def __call__(self, part: Columns, *, probe: bool = False) -> Values:
        """With `probe`, also find the variables whose value in one row depends on other rows."""
        columns = {name: self._read(name, part.values[name]) for name in self.inputs}
        expressions = [variable.expression for variable in self.variables.values()]
        complete = np.ones(len(part.index), bool)
        for name in {name for e in expressions if not e.handles_missing for name in e.inputs}:
            complete &= ~_missing(columns[name])
        index = part.index
        if not complete.all():
            columns, index = {name: column[complete] for name, column in columns.items()}, index[complete]
        values: dict[str, Value] = {}
        dependent = set()
        for key, variable in self.variables.items():
            expression = variable.expression
            if variable.use in _LABELS and not expression.code:
                values[key] = Labels(cells.as_factor(columns[expression.inputs[0]]))
                continue
            values[key] = value = expression.evaluate(columns, index, numeric=variable.use != "term")
            if variable.use == "number" and isinstance(value, Labels):
                raise GlmsymError(f"{expression.text} must hold numbers, not labels")
            if variable.use in _LABELS and isinstance(value, Numbers):
                values[key] = Labels(cells.as_factor(value.values[:, 0]))
            if probe and not expression.is_rowwise(columns, index, value):
                dependent.add(key)
        return Values(values, part.index, complete, part.number, frozenset(dependent))


@dataclass(frozen=True)
class Survey:
    """What must be known of all partitions before any can be coded."""

    rows: int
    dropped: int
    kinds: Mapping[str, Value]  # a factor has the levels that occur; numbers have one row, of their constants
    batch_dependent: frozenset[str]


def survey(partitions: Partitions[Values], keys: Iterable[str]) -> Survey:
    parts = partitions.map(partial(_outline, list(keys)))
    rows, dropped = sum(part.rows for part in parts), sum(part.dropped for part in parts)
    if not rows:
        raise GlmsymError(f"each of the {dropped:,} rows lacks a value that the model needs")
    filled = [part for part in parts if part.rows]
    kinds = {key: _merged([part.kinds[key] for part in filled]) for key in filled[0].kinds}
    return Survey(rows, dropped, kinds, frozenset().union(*(part.batch_dependent for part in parts)))


def _outline(keys: Sequence[str], part: Values) -> Survey:
    kinds: dict[str, Value] = {}
    for key in keys:
        value = part.values[key]
        if isinstance(value, Numbers):
            kinds[key] = replace(value, values=_constants(value.values))
        else:
            counts = np.bincount(value.values.codes, minlength=len(value.values.categories))
            used = np.flatnonzero(counts + value.keeps_unused)
            kinds[key] = replace(value, values=pd.Categorical.from_codes(used, value.values.categories))
    rows = int(part.complete.sum())
    return Survey(rows, len(part.index) - rows, kinds, part.batch_dependent)


def _constants(values: Array) -> Array:
    """One row, with the value of each column that is constant, and 0 for any other."""
    row = np.zeros((1, values.shape[1]))
    for column in np.flatnonzero((values[:100] == values[:1]).all(axis=0)) if len(values) else ():
        row[0, column] = values[0, column] * (values[:, column] == values[0, column]).all()
    return row


def _merged(kinds: Sequence[Any]) -> Value:
    """Levels keep their order where all partitions declare the same; otherwise they are sorted."""
    first: Value = kinds[0]
    if isinstance(first, Numbers):
        return replace(first, values=_constants(np.vstack([kind.values for kind in kinds])))
    declared, used = first.values.categories, {level for kind in kinds for level in kind.values}
    agreed = all(kind.values.categories.equals(declared) for kind in kinds)
    levels = [level for level in declared if level in used] if agreed else cells.sorted_levels(used)
    return replace(first, values=pd.Categorical([], levels))


def _missing(column: Any) -> Array:
    if np.ndim(column) == 1:
        return np.asarray(pd.isna(column))
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and not np.isnan(column.sum()):
        return np.zeros(len(column), bool)
    return np.asarray(pd.isna(column).any(axis=1))


def _is_filled(column: Any) -> Array:
    if np.ndim(column) > 1:
        return np.ones(len(column), bool)
    return np.asarray(column.notna() & (column != "") if cells.is_text(column) else column.notna(), bool)
