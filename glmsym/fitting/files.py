"""CSV, Excel and Parquet files. Text and spreadsheets are read as text, which cells.py then interprets."""

import csv
import datetime
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glmsym.core.errors import GlmsymError
from glmsym.core.files import decode, read_text
from glmsym.fitting.cells import TEXT, folded

MAX_TEXT_BYTES = 2_000_000_000
MAX_FILE_COLUMNS, MAX_LINE = 25_000, 1_000_000
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_COMPRESSED = (".gz", ".bz2", ".zst")
_NOT_READ = (".dta", ".sav", ".sas7bdat", ".rds", ".rda", ".rdata", ".feather", ".json", ".jsonl", ".pkl", ".zip")
_SEPARATORS = ",;\t|"
_TOP = 100  # the header stands within this many rows of the top
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|summe?|gesamt):?", re.IGNORECASE)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq") or path.is_dir()


def parquet_names(path: Path) -> list[str]:
    from pyarrow.parquet import ParquetDataset

    try:
        names = ParquetDataset(path).schema.names
    except (OSError, pa.ArrowException) as error:
        raise GlmsymError(f"cannot read {path} as Parquet: {error if path.exists() else 'no such file'}") from None
    return [name for name in names if not name.startswith("__index_level_")]


def read_cells(path: Path, model_text: str, encoding: str | None) -> pd.DataFrame:
    """A file's cells, indexed by their row in the file. The header is the row that names the most of `model_text`."""
    if path.suffix.lower() in _NOT_READ:
        raise GlmsymError(f"cannot read {path}: save it as CSV, Excel or Parquet, or in Python pass a dataframe")
    if path.suffix.lower() in _SPREADSHEETS:
        header, cells = _read_spreadsheet(path, folded(model_text))
    else:
        header, cells = _read_delimited(path, folded(model_text), encoding)
    cells.columns = [name.strip() for name in header]
    blank = np.arange(len(cells))
    for position in range(len(header)):
        if len(blank):
            blank = blank[np.asarray(cells.iloc[blank, position].str.strip() == "", bool)]
    if len(blank):
        cells = cells.drop(index=cells.index[blank])
    if cells.empty:
        raise GlmsymError(f"{path} has no rows below its header")
    for position, cell in enumerate(cells.iloc[-1]):
        if _TOTAL.fullmatch(cell.strip()) and (cells.iloc[:, position] == cell).sum() == 1:
            raise GlmsymError(f"row {cells.index[-1]} of {path} is a row of totals ({cell.strip()!r}); delete it")
    return cells.loc[:, cells.columns != ""].rename_axis("row")


def _likeness(cells: Sequence[str], model_text: str) -> tuple[int, int]:
    """How much a row looks like the header: the cells that the model names, then all its cells that are not numbers."""
    names = {name for cell in cells if re.search(r"[^\d\s.,+-]", name := folded(cell).strip("\"'"))}
    inside = (name for name in names if name in model_text)
    return sum(bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", model_text)) for name in inside), len(names)


def _header_row(rows: Sequence[Sequence[str]], model_text: str) -> tuple[tuple[int, int], int]:
    """The likeness and position of the first of the rows that look most like the header."""
    likeness = [_likeness(row, model_text) for row in rows]
    return max(likeness, default=(0, 0)), likeness.index(max(likeness)) if rows else 0


def _read_spreadsheet(path: Path, model_text: str) -> tuple[Sequence[str], pd.DataFrame]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _sheet_rows(book, name, path.suffix.lower() != ".ods") for name in book.sheet_names}
    except (OSError, CalamineError) as error:
        raise GlmsymError(f"cannot read {path} as a spreadsheet: {error}") from None
    found = {
        name: _header_row([[_as_text(cell) for cell in row] for row in rows[:_TOP]], model_text)
        for name, rows in sheets.items()
        if rows
    }
    if not found:
        raise GlmsymError(f"{path} is empty")
    most = max(likeness[0] for likeness, _ in found.values())
    name, *others = (name for name, (likeness, _) in found.items() if likeness[0] == most)
    if others and most:
        raise GlmsymError(f"sheets {name!r} and {others[0]!r} of {path} both have the model's columns; save one alone")
    start = found[name][1]
    header = [_as_text(cell) for cell in sheets[name][start]]
    below = enumerate(sheets[name][start + 1 :], start + 2)
    rows = {number: [_as_text(cell) for cell in row] for number, row in below if row.count("") < len(row)}
    return header, pd.DataFrame(list(rows.values()), list(rows), range(len(header)), dtype=TEXT)


def _sheet_rows(book: Any, name: str, merges: bool) -> list[list[Any]]:
    """A cell that is merged down several rows holds its value in each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        # The exponent keeps a true 1.125 from being taken for 1125 beside cells that were typed with decimal commas.
        return str(int(cell)) if cell.is_integer() else re.sub(r"(\.\d{3})$", r"\1e0", repr(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _text_of(path: Path, encoding: str | None) -> str:
    if path.suffix not in _COMPRESSED:
        return read_text(path, limit=MAX_TEXT_BYTES, encoding=encoding)
    data = io.BytesIO()
    try:
        with pa.input_stream(path) as stream:
            while data.write(stream.read(1 << 22)):
                if data.tell() > MAX_TEXT_BYTES:
                    raise GlmsymError(f"{path} unpacks to more than the limit of {MAX_TEXT_BYTES:,} bytes")
    except OSError as error:
        raise GlmsymError(f"cannot unpack {path}: {error}") from None
    return decode(data.getvalue(), str(path), encoding)


def _read_delimited(path: Path, model_text: str, encoding: str | None) -> tuple[Sequence[str], pd.DataFrame]:
    text = _text_of(path, encoding).removeprefix("\ufeff").replace("\0", "")  # NULs pad fixed-width exports
    lines = list(islice(io.StringIO(text[:10_000_000], newline=""), _TOP + 30))
    if not "".join(lines).strip():
        raise GlmsymError(f"{path} is empty")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE or max(map(line.count, _SEPARATORS)) >= MAX_FILE_COLUMNS:
            raise GlmsymError(
                f"line {number} of {path} is past the limit of {MAX_FILE_COLUMNS:,} columns or {MAX_LINE:,} characters"
            )
    likeness, start = _header_row([re.split(f"[{_SEPARATORS}]", line) for line in lines[:_TOP]], model_text)
    separators = [separator for separator in _SEPARATORS if separator in lines[start]]
    spaced, spaced_start = _header_row([line.split() for line in lines[:_TOP]], model_text)
    if not likeness[0] and spaced[0] and not re.search(f"[{_SEPARATORS}]", lines[spaced_start]):
        start, separators = spaced_start, [" "]
    text = text[sum(map(len, lines[:start])) :]
    if separators == [" "]:  # columns aligned by runs of spaces
        text = re.sub(r'(?m)("[^"]*")|^ +| +(?=\r?$)|( ) *', r"\1\2", text)
    separator = _separator("".join(lines[start : start + 30])[:20_000], separators)
    quote = "'" if text.startswith("'") else '"'
    rows = csv.reader(io.StringIO(text[:1_000_000], newline=""), delimiter=separator, quotechar=quote)
    try:
        header = next(rows)
        first = next((row for row in rows if any(row)), header)
    except csv.Error as error:
        raise GlmsymError(f"cannot read the header of {path}: {error}") from None
    if not "".join(header[len(first) :] + first[len(header) :]).strip():  # only one of them ends in a separator
        header = (header + [""] * len(first))[: len(first)]
    elif len(first) == len(header) + 1 and separator != "," and re.match(r'".*\n"', text):
        header = ["", *header]  # R's write.table starts each row with its name, which has no heading
    cells = _parse(text, separator, quote, len(header), path, start)
    if quote in text and len(cells) + 1 < max(text.count("\n"), text.count("\r")):
        _check_quotes(text, separator, quote, path, start)
    return header, cells


def _check_quotes(text: str, separator: str, quote: str, path: Path, above: int) -> None:
    """A stray quote would swallow the rows that follow it."""
    unpadded = re.sub(f"(?<={quote}) +(?=[{_SEPARATORS}\r\n])", "", text)
    rows, last = csv.reader(io.StringIO(unpadded, newline=""), delimiter=separator, quotechar=quote, strict=True), 0
    try:
        for _ in rows:
            last = rows.line_num
    except csv.Error:
        raise GlmsymError(f"line {above + last + 1} of {path} opens a quote and does not close it properly") from None


def _separator(sample: str, candidates: Sequence[str]) -> str:
    """`candidates` are those that occur in the header. Without any, the file is one column."""
    if len(candidates) < 2:
        return candidates[0] if candidates else "\t"
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=candidates)
    return str((dialect and dialect.delimiter) or candidates[0])


def _parse(text: str, separator: str, quote: str, width: int, path: Path, above: int) -> pd.DataFrame:
    """The rows below the header. One with the wrong number of cells is an error, unless it is blank."""
    from pyarrow import csv as arrow_csv

    uneven = []

    def note(row: Any) -> str:
        uneven.append(row)
        return "skip" if row.number == 1 or not row.text.strip(f"{separator} \t`") else "error"

    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader((text + "\n").encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise GlmsymError(f"cannot read {path}: {error}") from None
        row = uneven[-1]
        raise GlmsymError(
            f"row {above + row.number} of {path} has {row.actual_columns} cells, but the header in row {above + 1} "
            f"has {width}: {row.text[:100]!r}"
        ) from None
    cells = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    cells.index = above + 1 + np.delete(np.arange(len(cells) + len(uneven)), [row.number - 1 for row in uneven])
    return cells[cells.index > above + 1]
