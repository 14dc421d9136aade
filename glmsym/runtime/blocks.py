"""The solver's only view of the data: sums of a function over blocks of rows."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from glmsym.runtime.family import Array

Sums = tuple[Any, ...]

# A block stays in cache between its two products with X, and is too small for BLAS to start threads of its own.
BLOCK_ENTRIES = 400_000
BLOCK_ROWS = (25_000, 64_000)  # more in larger data, where their temporaries are a smaller share of memory
THREADED_ENTRIES = 2e6  # below this, threads cost more than they save; a row's own arithmetic counts as 10
FEW_PREDICTORS = 5
LANES = 8  # fixed, so that sums are taken in the same order on any number of cores


class Block(NamedTuple):
    """Some rows of the data, in float64."""

    X: Any  # dense, or sparse by rows; the designs side by side if each predictor has its own
    y: Array
    weights: Array | None
    offset: Array | None
    known: Mapping[str, Any]  # a number, or one for each row
    numbers: range | Array  # of these rows in the whole data
    precision: Any = float  # a type that holds X exactly

    def take(self, rows: Array) -> "Block":
        """A copy of the rows with these positions."""
        numbers = rows + self.numbers.start if isinstance(self.numbers, range) else self.numbers[rows]
        known = {name: cut(value, rows) for name, value in self.known.items()}
        weights, offset = cut(self.weights, rows), cut(self.offset, rows)
        return Block(self.X[rows], self.y[rows], weights, offset, known, numbers, self.precision)

    def stored(self) -> "Block":
        """The block as it is best kept: X in no more bytes than it came in."""
        return self._replace(X=self.X.astype(self.precision, copy=False))

    def loaded(self) -> "Block":
        return self._replace(X=self.X.astype(float, copy=False))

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
        """`add_sums` of `function` over all blocks, in order. With `gram`, it is work that BLAS threads itself."""


class ArrayRows:
    """Rows that can be sliced. Blocks are converted one at a time, so nothing is copied whole."""

    in_memory = True

    def __init__(
        self, designs: list[Any], y: Array, weights: Any, offset: Any, known: Mapping[str, Any], first_row: int = 0
    ) -> None:
        self.designs, self.y, self.weights, self.offset, self.known = designs, y, weights, offset, known
        self.first_row = first_row
        self.widths = tuple(design.shape[1] for design in designs)
        self.precision = np.result_type(np.float32, *(getattr(design, "dtype", float) for design in designs))
        entries = sum(map(entries_per_row, designs))
        room = BLOCK_ENTRIES / (2 if self.precision == np.float32 else 1)  # such a block is a copy, and no view
        most = min(max(BLOCK_ROWS[0], len(y) // 64), BLOCK_ROWS[1], max(256, int(room / max(entries, 1))))
        count = -(-len(y) // most)
        self.threaded = len(y) * (entries + 10) > THREADED_ENTRIES
        self.slices = even_slices(len(y), count + count % 2 if self.threaded else count)
        self.only = self.block(self.slices[0]) if count == 1 else None

    def block(self, rows: slice) -> Block:
        parts = [design[rows].astype(float, copy=False) for design in self.designs]
        X = parts[0] if len(parts) == 1 else np.hstack([dense(part) for part in parts])
        known = {name: cut(value, rows) for name, value in self.known.items()}
        numbers = range(self.first_row + rows.start, self.first_row + rows.stop)
        weights, offset = cut(self.weights, rows), cut(self.offset, rows)
        block = Block(X, cut(self.y, rows), weights, offset, known, numbers, self.precision)
        return block if block.weights is None or block.weights.all() else block.take(np.flatnonzero(block.weights))

    def total(self, function: Callable[[Block], Sums], *, gram: bool = False) -> Sums:
        if self.only is not None and len(self.only.y):
            return function(self.only)
        return sum_in_lanes(function, self.block, self.slices, threaded=self.threaded and not gram)


class BlockRows:
    """Blocks that have been copied out of the data."""

    in_memory = True

    def __init__(self, blocks: list[Block]) -> None:
        """Small blocks are joined, and leave the list as they are, so that no row is held twice."""
        self.blocks: list[Block] = []
        self.size = sum(len(block.y) for block in blocks)
        self.widths: tuple[int, ...] = (blocks[0].X.shape[1],)
        entries = self.size * (entries_per_row(blocks[0].X) + 10)
        group = max(1, int(len(blocks) * BLOCK_ENTRIES / 2 / max(entries, 1)))
        while blocks:
            self.blocks.append(join_blocks(blocks[:group]))
            del blocks[:group]
        self.threaded = entries > THREADED_ENTRIES

    def total(self, function: Callable[[Block], Sums], *, gram: bool = False) -> Sums:
        return sum_in_lanes(function, Block.loaded, self.blocks, threaded=self.threaded and not gram)


def sum_in_lanes(
    function: Callable[[Block], Sums], load: Callable[[Any], Block], pieces: list[Any], *, threaded: bool
) -> Sums:
    @np.errstate(all="ignore")  # each thread has its own
    def lane(pieces: list[Any]) -> Sums:
        return add_sums(function(block) for block in map(load, pieces) if len(block.y))

    if not threaded:
        return lane(pieces)
    pool = thread_pool(os.getpid(), thread_count())
    return add_sums(pool.map(lane, [pieces[part] for part in even_slices(len(pieces), LANES)]))


def in_pieces(function: Callable[[Block], Sums], predictors: int) -> Callable[[Block], Sums]:
    """With many classes each row has a large Hessian, so `function` is given a few rows of a block at a time."""

    def piecewise(block: Block) -> Sums:
        rows, size = np.arange(len(block.y)), max(BLOCK_ENTRIES // predictors**2, 64)
        return add_sums(function(block.take(rows[start : start + size])) for start in rows[::size])

    return piecewise if predictors > FEW_PREDICTORS else function


def even_slices(length: int, count: int) -> list[slice]:
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def add_sums(parts: Iterable[Sums]) -> Sums:
    """Add tuples member by member, which joins lists. The empty tuple stands for no rows."""
    return reduce(lambda a, b: tuple(x + y for x, y in zip(a, b, strict=True)) if a and b else a or b, parts, ())


def join_blocks(blocks: list[Block]) -> Block:
    def join(parts: Sequence[Any]) -> Any:
        if not is_sparse(parts[0]):
            return np.concatenate(parts) if np.ndim(parts[0]) else parts[0]
        ends = np.cumsum(join([[0], *(np.diff(part.indptr) for part in parts)]))
        arrays = join([part.data for part in parts]), join([part.indices for part in parts]), ends
        return type(parts[0])(arrays, shape=(len(ends) - 1, parts[0].shape[1]))

    X, y, weights, offset, knowns, *_ = zip(*blocks, strict=True)
    known = {name: join([part[name] for part in knowns]) for name in knowns[0]}
    return Block(join(X), join(y), join(weights), join(offset), known, range(sum(map(len, y))))


def entries_per_row(X: Any) -> float:
    """A sparse row counts as at least a share of its width, since a block must sometimes be made dense."""
    return float(max(X.nnz / max(X.shape[0], 1), X.shape[1] / 16) if is_sparse(X) else X.shape[1])


@cache
def thread_pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Kept, since new threads can cost as much as a pass. A forked process has lost them, and gets its own."""
    return ThreadPoolExecutor(threads)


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
