"""Users' data, of any kind, as named columns in one or more partitions."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting.cells import decimal_mark
from glmsym.fitting.files import is_parquet, parquet_names, read_cells
from glmsym.fitting.partitions import InMemory, Partitions


@dataclass(frozen=True)
class Columns:
    """One partition. A column is a Series, or an array with several values in each row."""

    values: Mapping[str, Any]
    index: pd.Index
    number: int = 0


@dataclass(frozen=True)
class Table:
    """`load` takes the names of the columns that are needed, so that no others are read."""

    names: list[str]
    load: Callable[[list[str]], Any]  # gives a pandas or Dask dataframe, or None where there are only arrays
    from_file: bool = False  # as text, so that every column's type has still to be found
    decimal: str | None = None

    def partitions(self, names: Sequence[str], arrays: Mapping[str, Any]) -> Partitions[Columns]:
        """The named columns, together with `arrays`, which hold one value for each row."""
        frame = self.load([name for name in names if name not in arrays])
        if any(map(is_dask, [frame, *arrays.values()])):
            from glmsym.fitting.dask_partitions import from_dask

            return from_dask(frame, arrays, joined)
        return InMemory(joined(frame, arrays))


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def open_table(data: Any, model_text: str, encoding: str | None) -> Table:
    """`model_text` holds the names of the columns that will be asked for; a file's header is found by them."""
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if is_parquet(path):
            return Table(parquet_names(path), lambda names: _read_parquet(path, names))
        cells = read_cells(path, model_text, encoding)
        decimal = decimal_mark(column for _, column in cells.items())
        return Table(list(cells.columns), lambda names: cells[names], from_file=True, decimal=decimal)
    if type(data).__module__.startswith("polars") and hasattr(data, "collect_schema"):
        return Table(data.collect_schema().names(), lambda names: _from_polars(data, names))
    if isinstance(data, Mapping) and any(map(is_dask, data.values())):
        raise GlmsymError("give Dask arrays as fit(X, y), or join them in a Dask dataframe")
    if not (isinstance(data, pd.DataFrame) or (is_dask(data) and hasattr(data, "columns"))):
        data = _as_dataframe(data)
    labels = {str(label): label for label in data.columns}
    # Copied, since a result goes on using its columns after the caller may have changed the dataframe.
    return Table(list(map(str, data.columns)), lambda names: data[[labels[name] for name in names]].copy())


def joined(frame: pd.DataFrame | None, arrays: Mapping[str, Any], start: int = 0, number: int = 0) -> Columns:
    """A dataframe and arrays as one partition. Without a dataframe, the rows are numbered from `start`."""
    first = frame if frame is not None else next(iter(arrays.values()))
    index = first.index if isinstance(first, pd.DataFrame | pd.Series) else pd.RangeIndex(start, start + len(first))
    values = {} if frame is None else {str(label): column for label, column in frame.items()}
    for name, array in arrays.items():
        if len(array) != len(index):
            raise GlmsymError(f"{name.strip('()')} has {len(array):,} values for {len(index):,} rows")
        if isinstance(array, pd.Series | pd.DataFrame) and not array.index.equals(index):
            # The same rows in another order are matched by label; unrelated labels say nothing.
            matched = array.index.is_unique and index.isin(array.index).all()
            array = array.reindex(index) if matched else array.set_axis(index)
        if np.ndim(array) == 1:
            values[name] = pd.Series(array if isinstance(array, pd.Series) else np.asarray(array), index, name=name)
        else:
            values[name] = array if isinstance(array, pd.DataFrame) else np.asarray(array)
    return Columns(values, index, number)


def _read_parquet(path: Path, names: list[str]) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path, columns=names)
    except (OSError, ValueError) as error:
        raise GlmsymError(f"cannot read {path} as Parquet: {error}") from None
    return frame.reset_index() if set(names) & set(frame.index.names) else frame


def _from_polars(data: Any, names: list[str]) -> pd.DataFrame:
    import polars as pl

    # By position, since Polars would read a name such as ^a.*$ as a pattern.
    chosen = data.lazy().select(pl.nth([data.collect_schema().names().index(name) for name in names] or [0]))
    # A Categorical lists its levels as they were met; only an Enum declares an order.
    return chosen.with_columns(pl.col(pl.Categorical).cast(pl.String)).collect().to_pandas()


def _as_dataframe(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.Series):
        return data.to_frame().T.infer_objects()
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values()):
        data = [data]
    if isinstance(data, Mapping | list) or getattr(getattr(data, "dtype", None), "names", None):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise GlmsymError(f"the data is not a table: {error}") from None
    raise GlmsymError(f"the data must be a path, a dataframe or a dict of columns, not {type(data).__name__}")
