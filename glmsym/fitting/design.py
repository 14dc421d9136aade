"""Design matrices. formulaic decides the columns; here they are filled in, from factor codes, a few rows at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.materializers.types import FactorValues
from formulaic.parser.types import Factor, Term
from formulaic.transforms import C
from scipy import sparse

from glmsym.core.errors import GlmsymError
from glmsym.fitting.cells import label_of, place
from glmsym.fitting.expressions import Labels, Numbers, Value
from glmsym.runtime.family import Array

MAX_COLUMNS = 5000
_SPARSE_FROM = 6  # columns for each entry of a row

# In each row a variable fills a few slots. A slot is a column and an entry, each one number or one for every row.
_Slot = tuple[Any, Any]


def level_codes(name: str, labels: pd.Categorical, levels: Sequence[Any], index: pd.Index) -> Array:
    """Each row's position among `levels`."""
    positions = {label_of(level): position for position, level in enumerate(levels)}
    table = np.array([positions.get(label_of(level), -1) for level in labels.categories], np.int32)
    codes: Array = table[labels.codes]
    if np.any(table < 0) and np.any(codes < 0):
        row = np.argmin(codes >= 0)
        known = ", ".join(repr(label_of(level)) for level in levels[:12]) + ", ..." * (len(levels) > 12)
        raise GlmsymError(
            f"{name} is {label_of(labels[row])!r} in {place(index, row)}, "
            f"a level that the fit has not seen; it knows {known}"
        )
    return codes


@dataclass(frozen=True)
class _Coded:
    """A variable as it enters one term."""

    name: str
    width: int
    columns: Array  # for a factor, (slots, levels); for numbers, which of the variable's columns are kept
    entries: Array | None = None

    def slots(self, values: Array) -> list[_Slot]:
        if self.entries is None:
            return [(column, values[:, kept]) for column, kept in enumerate(self.columns)]
        return [(columns[values], entries[values]) for columns, entries in zip(self.columns, self.entries, strict=True)]


class Design:
    """The columns for a list of terms. `kinds` has each variable as a `Survey` outlines it."""

    def __init__(self, terms: Sequence[tuple[str, ...]], kinds: Mapping[str, Value]) -> None:
        self.terms = list(terms)
        kinds = {name: kinds[name] for term in terms for name in term}
        self.levels = {name: list(kind.values.categories) for name, kind in kinds.items() if isinstance(kind, Labels)}
        self.numeric = [name for name in kinds if name not in self.levels]
        # A constant column, as the X of fit(X, y) may hold, is an intercept too.
        self.has_intercept = () in self.terms or any(kinds[n].values.any() for n in self.numeric if (n,) in self.terms)
        self._check_size()
        spec = _model_spec(terms, kinds) if terms else None
        self.names: list[str] = list(spec.column_names) if spec else []
        contrasts = {factor.expr: state for factor, state in spec.factor_contrasts.items()} if spec else {}
        self._pieces = [
            [_code(f.factor.expr, kinds[f.factor.expr], contrasts.get(f.factor.expr), f.reduced) for f in piece.factors]
            for part in (spec.structure if spec else [])
            for piece in part.scoped_terms
        ]
        if len(self.names) != sum(math.prod(coded.width for coded in piece) for piece in self._pieces):
            raise GlmsymError("two columns of the design have the same name; rename a column or a level")

    @property
    def references(self) -> dict[str, Any]:
        """For each factor that has one, the level that the others are measured against."""
        return {
            coded.name: self.levels[coded.name][np.argmin(coded.entries.any(axis=0))]
            for piece in self._pieces
            for coded in piece
            if coded.entries is not None and not coded.entries.any(axis=0).all()
        }

    def _check_size(self) -> None:
        for name, levels in self.levels.items():
            if len(levels) < 2:
                raise GlmsymError(f"{name} is {label_of(levels[0])!r} in every row used, so it can have no effect")
        for term in self.terms:
            if (size := math.prod(len(self.levels.get(name, "1")) for name in term)) > MAX_COLUMNS:
                raise GlmsymError(f"{':'.join(term)} has {size:,} levels; the limit is {MAX_COLUMNS:,}")

    def matrix(self, values: Mapping[str, Value], index: pd.Index) -> "Matrix":
        arrays = {}
        for name in [*self.numeric, *self.levels]:
            value = values[name]
            if isinstance(value, Labels) != (name in self.levels):
                raise GlmsymError(f"{name} must hold {'labels' if name in self.levels else 'numbers'}, as when fitted")
            is_factor = isinstance(value, Labels)
            arrays[name] = level_codes(name, value.values, self.levels[name], index) if is_factor else value.values
        return Matrix(self, arrays, len(index))

    def slots(self, arrays: Mapping[str, Array]) -> Iterator[_Slot]:
        """Every entry that may not be zero. Within a term, the first variable's columns vary fastest."""
        start = 0
        for piece in self._pieces:
            slots: list[_Slot] = [(start, 1.0)]
            stride = 1
            for coded in piece:
                own = coded.slots(arrays[coded.name])
                slots = [(at + stride * column, size * entry) for column, entry in own for at, size in slots]
                stride *= coded.width
            yield from slots
            start += stride


class Matrix:
    """A design matrix that is never held whole unless it is asked for. Indexing gives dense rows."""

    def __init__(self, design: Design, arrays: Mapping[str, Array], rows: int) -> None:
        self.design, self.arrays, self.shape = design, arrays, (rows, len(design.names))
        # A design of one numeric variable, such as the X of fit(X, y), is that variable.
        self.given = arrays[design.numeric[0]] if design.terms == [tuple(design.numeric)] and len(arrays) == 1 else None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        if self.given is not None:
            return self.given[rows]
        count = len(range(len(self))[rows]) if isinstance(rows, slice) else len(rows)
        dense = np.zeros((count, self.shape[1]))
        self._fill(dense, rows)
        return dense

    def _slots(self, rows: slice | Array) -> Iterator[_Slot]:
        return self.design.slots({name: array[rows] for name, array in self.arrays.items()})

    def _fill(self, dense: Array, rows: slice | Array) -> None:
        starts = np.arange(len(dense)) * self.shape[1]
        for column, entry in self._slots(rows):
            if np.ndim(column):
                dense.reshape(-1)[starts + column] = entry
            else:
                dense[:, column] = entry

    @cached_property
    def _slot_count(self) -> int:
        return sum(1 for _ in self._slots(slice(0)))

    @property
    def is_sparse(self) -> bool:
        """Whether factors leave nearly every entry zero, in enough rows for that to matter."""
        return self.given is None and len(self) > 5000 and self.shape[1] > _SPARSE_FROM * self._slot_count

    def bilinear(self, middle: Array, other: "Matrix") -> Array:
        """x @ middle @ z for each row x, and that row z of `other`."""
        total = np.zeros(len(self))
        if self.is_sparse or other.is_sparse:
            for rows in row_blocks(len(self), self._slot_count + other._slot_count):
                for (i, left), (j, right) in product(self._slots(rows), other._slots(rows)):
                    total[rows] += middle[i, j] * left * right
            return total
        for rows in row_blocks(len(self), sum(middle.shape)):
            X = self[rows]
            total[rows] = np.einsum("ij,ij->i", X @ middle, X if other is self else other[rows])
        return total

    def whole(self) -> Any:
        """All rows, sparse or dense."""
        if self.given is not None:
            return self.given
        if self.is_sparse:
            count = self._slot_count
            columns, entries = np.empty((len(self), count), np.int32), np.empty((len(self), count))
            for rows in row_blocks(len(self), count):
                for number, slot in enumerate(self._slots(rows)):
                    columns[rows, number], entries[rows, number] = slot
            starts = np.arange(0, columns.size + 1, count, dtype=sparse.get_index_dtype(maxval=columns.size))
            return sparse.csr_array((entries.ravel(), columns.ravel(), starts), self.shape)
        dense = np.zeros(self.shape)
        for rows in row_blocks(*self.shape):
            self._fill(dense[rows], rows)
        return dense

    def __matmul__(self, coef: Array) -> Array:
        if self.given is not None:
            return np.asarray(self.given @ coef)
        total = np.zeros(len(self))
        for column, entry in self.design.slots(self.arrays):
            total += coef[column] * entry
        return total


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Ranges of rows whose dense block stays in the processor's cache."""
    step = max(1024, 2**17 // max(columns, 1))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def _model_spec(terms: Sequence[tuple[str, ...]], kinds: Mapping[str, Value]) -> Any:
    """What formulaic makes of the terms, given one row that stands for the data."""
    stand_ins: dict[str, Any] = {}
    for name, kind in kinds.items():
        if isinstance(kind, Labels):
            stand_ins[name] = C(pd.Series(pd.Categorical.from_codes([0], kind.values.categories)), kind.contrasts)
        elif kind.fields is None:
            stand_ins[name] = np.ones(1)
        else:
            fields = {field: np.ones(1) for field in kind.fields}
            spans = kind.spanning is not None
            stand_ins[name] = FactorValues(fields, kind="numerical", spans_intercept=spans, drop_field=kind.spanning)
    intercept = [Factor("1", eval_method="literal")]
    listed = [Term([Factor(name, eval_method="lookup") for name in term] or intercept) for term in terms]
    try:
        formula = Formula(listed, _ordering="none")
        return formula.get_model_matrix(pd.DataFrame(index=[0]), context=stand_ins, output="numpy").model_spec
    except (ValueError, TypeError) as error:
        raise GlmsymError(f"cannot code the formula's factors: {error}") from None


def _code(name: str, kind: Value, contrasts: Any, reduced: bool) -> _Coded:
    if isinstance(kind, Numbers):
        kept = [n for n, field in enumerate(kind.fields or [""]) if not (reduced and field == kind.spanning)]
        return _Coded(name, len(kept), np.array(kept))
    coding = np.asarray(contrasts.get_coding_matrix(reduced_rank=reduced), float)
    levels, width = coding.shape
    if np.count_nonzero(coding, axis=1).max() > 1:
        return _Coded(name, width, np.repeat(np.arange(width)[:, None], levels, axis=1), coding.T.copy())
    return _Coded(name, width, np.argmax(coding != 0, axis=1)[None], coding.sum(axis=1)[None])
