"""The solver's only view of the data: sums of a function over blocks of rows."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from glmsym.runtime.family import Array

Sums = tuple[Any, ...]

# A block stays in cache between its two products with X, and is too small for BLAS to start threads of its own.
BLOCK_ENTRIES = 400_000
BLOCK_ROWS = 20_000
WIDE = 128  # from this many columns, BLAS threads a Gram matrix itself
LANES = 8  # fixed, so that sums are taken in the same order on any number of cores


class Block(NamedTuple):
    """Some rows of the data, in float64."""

    X: Any  # dense, or sparse by rows; the designs side by side if each predictor has its own
    y: Array
    weights: Array | None
    offset: Array | None
    known: Mapping[str, Any]  # a number, or one for each row
    numbers: range | Array  # of these rows in the whole data

    def take(self, rows: Array) -> "Block":
        """A copy of the rows with these positions."""
        numbers = rows + self.numbers.start if isinstance(self.numbers, range) else self.numbers[rows]
        known = {name: cut(value, rows) for name, value in self.known.items()}
        return Block(self.X[rows], self.y[rows], cut(self.weights, rows), cut(self.offset, rows), known, numbers)

    def weigh(self, values: Array) -> Array:
        """`values`, whose first axis is the rows, times the weights."""
        return values if self.weights is None else (values.T * self.weights).T

    def sum(self, values: Array) -> Any:
        """The weighted sum of `values` over the rows."""
        return self.weigh(values).sum(axis=0)


class Rows(Protocol):
    """Data, in memory or not."""

    widths: tuple[int, ...]  # the number of columns: of the one design, or of each predictor's
    in_memory: bool  # otherwise a pass is dear, and the solver makes fewer and heavier ones

    def total(self, function: Callable[[Block], Sums], *, gram: bool = False) -> Sums:
        """`add_sums` of `function` over all blocks, in order. `gram` says that it multiplies matrices."""


class ArrayRows:
    """Rows that can be sliced. Blocks are converted one at a time, so nothing is copied whole."""

    in_memory = True

    def __init__(
        self, designs: list[Any], y: Array, weights: Any, offset: Any, known: Mapping[str, Any], first_row: int = 0
    ) -> None:
        self.designs, self.y, self.weights, self.offset, self.known = designs, y, weights, offset, known
        self.first_row = first_row
        self.widths = tuple(design.shape[1] for design in designs)
        entries = sum(design.nnz / max(len(y), 1) if is_sparse(design) else design.shape[1] for design in designs)
        most = max(256, min(BLOCK_ROWS, int(BLOCK_ENTRIES / max(entries, 1))))
        count = -(-len(y) // most)
        self.slices = [slice(len(y) * i // count, len(y) * (i + 1) // count) for i in range(count)]
        self.only = self.block(self.slices[0]) if count == 1 else None

    def block(self, rows: slice) -> Block:
        parts = [design[rows].astype(float, copy=False) for design in self.designs]
        X = parts[0] if len(parts) == 1 else np.hstack([dense(part) for part in parts])
        known = {name: cut(value, rows) for name, value in self.known.items()}
        numbers = range(self.first_row + rows.start, self.first_row + rows.stop)
        block = Block(X, cut(self.y, rows), cut(self.weights, rows), cut(self.offset, rows), known, numbers)
        return block if block.weights is None or block.weights.all() else block.take(np.flatnonzero(block.weights))

    def total(self, function: Callable[[Block], Sums], *, gram: bool = False) -> Sums:
        if self.only is not None and len(self.only.y):
            return function(self.only)

        @np.errstate(all="ignore")  # each thread has its own
        def lane(slices: list[slice]) -> Sums:
            blocks = map(self.block, slices)
            return add_sums(function(block) for block in blocks if len(block.y))

        count = len(self.slices)
        if count < 4 or (gram and sum(self.widths) >= WIDE):
            return lane(self.slices)
        lanes = [self.slices[count * i // LANES : count * (i + 1) // LANES] for i in range(LANES)]
        with ThreadPoolExecutor(thread_count()) as pool:
            return add_sums(pool.map(lane, lanes))


def add_sums(parts: Iterable[Sums]) -> Sums:
    """Add tuples member by member, which joins lists. The empty tuple stands for no rows."""
    return reduce(lambda a, b: tuple(x + y for x, y in zip(a, b, strict=True)) if a and b else a or b, parts, ())


def join_blocks(blocks: list[Block]) -> ArrayRows:
    """Blocks, copied into one set of rows in memory."""

    def join(parts: list[Any]) -> Any:
        return np.concatenate(parts) if np.ndim(parts[0]) else parts[0]

    X, y, weights, offset = (join([dense(block[field]) for block in blocks]) for field in range(4))
    known = {name: join([block.known[name] for block in blocks]) for name in blocks[0].known}
    return ArrayRows([X], y, weights, offset, known)


def thread_count() -> int:
    """The cores that this process may use, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


def cut(values: Any, rows: slice | Array) -> Any:
    """Some rows of an array; a number or None holds for every row."""
    return values[rows].astype(float, copy=False) if isinstance(values, np.ndarray) else values


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def dense(X: Any) -> Any:
    return X.toarray() if is_sparse(X) else X
