"""Dask dataframes and arrays as partitions.

Every pass is an ordinary task graph, so the scheduler recomputes whatever a lost worker held.
"""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from glmsym.core.errors import GlmsymError
from glmsym.fitting.partitions import Partitions

T = TypeVar("T")
R = TypeVar("R")

_SHARE_KEPT = 0.3  # of the workers' memory; they begin to spill to disk at 0.6
_ROUND = 16  # partitions for each thread
_LOCAL_MEMORY = 4e9  # what is assumed where no cluster states a limit


@dataclass(frozen=True)
class OnDask(Partitions[T]):
    """`steps` are applied to each of the delayed `pieces` inside the task that uses it, so no stage is ever stored."""

    pieces: Sequence[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()
    is_held: bool = False

    @property
    def count(self) -> int:
        return len(self.pieces)

    def transform(self, function: Callable[[T], R]) -> "OnDask[R]":
        return OnDask(self.pieces, (*self.steps, function), self.is_held)

    def _tasks(self, *last: Callable[[T], Any]) -> list[Any]:
        task = dask.delayed(partial(_apply, (*self.steps, *last)), name=f"glmsym-{uuid4().hex}")
        return [task(piece) for piece in self.pieces]

    def map(self, function: Callable[[T], R]) -> list[R]:
        tasks = self._tasks(function)
        # Results wait on the workers until all are done; where memory is short, they are fetched in rounds.
        size = len(tasks) if self.is_held else _ROUND * sum(threads for threads, _ in _workers())
        return [result for start in range(0, len(tasks), size) for result in dask.compute(*tasks[start : start + size])]

    def scan(self, function: Callable[[T], R]) -> Iterator[R]:
        return (task.compute() for task in self._tasks(function))

    def collect(self, function: Callable[[T], Any]) -> Any:
        import dask.dataframe as dd

        return dd.from_delayed(self._tasks(function), verify_meta=False)

    def keep(self) -> "OnDask[T]":
        some = OnDask[T](self.pieces[:: self.count // 2 + 1], self.steps)
        if not self.is_held and max(some.map(_size)) * self.count > _SHARE_KEPT * sum(limit for _, limit in _workers()):
            return self
        return OnDask(dask.persist(*self._tasks()), is_held=True)


def from_dask(frame: Any, arrays: Mapping[str, Any], join: Callable[..., T]) -> OnDask[T]:
    """The partitions of a dataframe and of arrays beside it, each made into one piece by `join`."""
    lazy = [data for data in (frame, *arrays.values()) if hasattr(data, "to_delayed")]
    if frame is not None and frame is not lazy[0]:
        raise GlmsymError(f"{', '.join(arrays).replace('(', '').replace(')', '')} can be on Dask only if the data is")
    lengths = getattr(lazy[0], "chunks", [[np.nan]])[0]
    sized = not np.isnan(lengths).any()
    split = {}
    for name, array in arrays.items():
        if sized and not hasattr(array, "divisions"):
            array = da.asarray(array)
            if array.shape[0] != sum(lengths):
                raise GlmsymError(f"{name.strip('()')} has {array.shape[0]:,} values for {sum(lengths):,} rows")
            array = array.rechunk({0: lengths})
        if not hasattr(array, "to_delayed"):
            raise GlmsymError(f"beside a Dask dataframe, {name.strip('()')} must be a column or a Dask series")
        if hasattr(array, "rechunk") and array.ndim == 2:
            array = array.rechunk({1: -1})
        split[name] = list(np.ravel(array.to_delayed())) if hasattr(array, "rechunk") else array.to_delayed()
    frames = [None] * len(next(iter(split.values()))) if frame is None else frame.to_delayed()
    if any(len(pieces) != len(frames) for pieces in split.values()):
        raise GlmsymError("the Dask inputs have different numbers of partitions")
    starts = np.cumsum([0, *lengths]).tolist() if sized else [0] * len(frames)
    return OnDask(
        [
            dask.delayed(join)(piece, {name: pieces[number] for name, pieces in split.items()}, starts[number], number)
            for number, piece in enumerate(frames)
        ]
    )


def _apply(steps: Sequence[Callable[[Any], Any]], piece: Any) -> Any:
    for step in steps:
        piece = step(piece)
    return piece


def _size(piece: Any) -> int:
    """The bytes that a piece holds, counted without copying its arrays."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(piece, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)


def _workers() -> list[tuple[int, float]]:
    """Each worker's threads and memory. This machine stands in where there is no cluster, or it has no worker yet."""
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    workers = client.scheduler_info(n_workers=-1)["workers"].values() if hasattr(client, "scheduler_info") else ()
    found = [(worker["nthreads"], worker["memory_limit"] or _LOCAL_MEMORY) for worker in workers]
    return found or [(os.cpu_count() or 1, _LOCAL_MEMORY)]
