"""A table in pieces. Everything that looks at rows goes through this, and so works on Dask too."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Partitions(ABC, Generic[T]):
    """Pieces of a table, wherever they are kept. Functions given to it must pickle."""

    is_held: bool  # the pieces stay in memory; otherwise every pass reads them again

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def transform(self, function: Callable[[T], R]) -> "Partitions[R]":
        """Each piece, put through `function`."""

    @abstractmethod
    def map(self, function: Callable[[T], R]) -> list[R]:
        """A small result from each piece."""

    @abstractmethod
    def scan(self, function: Callable[[T], R]) -> Iterator[R]:
        """The same, working on each piece only when it is reached."""

    @abstractmethod
    def collect(self, function: Callable[[T], Any]) -> Any:
        """One series or dataframe, from one for each piece."""

    @abstractmethod
    def keep(self) -> "Partitions[T]":
        """The same pieces, held in memory if they fit."""


@dataclass(frozen=True)
class InMemory(Partitions[T]):
    piece: T
    is_held = True

    @property
    def count(self) -> int:
        return 1

    def transform(self, function: Callable[[T], R]) -> "InMemory[R]":
        return InMemory(function(self.piece))

    def map(self, function: Callable[[T], R]) -> list[R]:
        return [function(self.piece)]

    def scan(self, function: Callable[[T], R]) -> Iterator[R]:
        yield function(self.piece)

    def collect(self, function: Callable[[T], Any]) -> Any:
        return function(self.piece)

    def keep(self) -> "InMemory[T]":
        return self
