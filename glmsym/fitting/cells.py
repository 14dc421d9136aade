"""What a column's cells mean: numbers, however they are written, or labels."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.compute import if_else, is_in, match_substring_regex, utf8_normalize

from glmsym.core.errors import GlmsymError

TEXT = pd.StringDtype("pyarrow")

_TWO_WAYS = "can be read in two ways; give the decimal mark, with --decimal or decimal="
_ADVICE = "Correct or empty the cell, or write C({}) if these are labels"
_NO_LABEL = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL")
_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".")
_NUMBER = {
    mark: rf"(?i)[+-]?((([1-9]\d{{0,2}}([{groups} '’]\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?|inf(inity)?)"
    for mark, groups in ((".", ","), (",", "."))
}
# Amounts of money and percentages are not labels either, but their scale is for the user to say.
_QUANTITY = r"[-+(]?[$€£¥]? ?-?\d[\d.,' ]* ?[$€£¥%]?\)?"
# A few cells such as "10 mg" are the levels of a dose; many are a measurement.
_MEASURE, _MOST_DOSES = r"-?\d[\d.,]* ?[^\d\s]{1,6}", 20
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d\d?[ -][A-Za-z]{3,9}[ -](\d\d){1,2})([ T].*)?"


def folded(text: str) -> str:
    """Text without the differences that a reader would not count: letter case, padding and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def printable(text: str) -> str:
    """Labels come from users' files, and must not move a terminal's cursor or end a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def place(index: pd.Index, position: Any) -> str:
    """A row as the user knows it: by its number in a file, or by its label in a dataframe."""
    return f"row {index[int(position)]}"


def is_text(column: Any) -> bool:
    return isinstance(column, pd.Series) and (column.dtype == object or pd.api.types.is_string_dtype(column.dtype))


def label_of(value: Any) -> str:
    """A level's name, the same for 3, 3.0 and "3"."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def sorted_levels(levels: Iterable[Any]) -> list[Any]:
    """Numbers by size and text alphabetically, whatever its case, as R sorts them."""
    return sorted(
        levels, key=lambda level: (1, level.casefold(), level.swapcase()) if isinstance(level, str) else (0, level)
    )


def as_factor(values: Any) -> pd.Categorical:
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(values)
    codes, levels = pd.factorize(values if isinstance(values, pd.Series) else np.asarray(values))
    if levels.dtype.kind == "f" and np.all((levels % 1 == 0) & (abs(levels) < 2**53)):
        levels = levels.astype(int)
    return pd.Categorical.from_codes(codes, levels).reorder_categories(sorted_levels(levels))


def decimal_mark(columns: Iterable[Any]) -> str | None:
    """The decimal mark that the first cells of a table's columns show beyond doubt, if they agree on one."""
    cells = [str(cell).strip() for column in columns if is_text(column) for cell in column.iloc[:100]]
    marks = {mark for cell in set(cells) if len(fits := _marks_that_fit(cell)) == 1 for mark in fits}
    return marks.pop() if len(marks) == 1 else None


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER.items() if re.fullmatch(pattern, cell)]


def holds_numbers(column: pd.Series, *, factor_wanted: bool) -> bool:
    """Whether a column of text is meant as numbers. With `factor_wanted`, every cell must be one; otherwise most."""
    if _plain_numbers(column) is not None:
        return True
    codes, cells = _distinct_numerals(column)
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:] * ~_matches(cells.str.lower(), _NO_NUMBER)
    numeric = _matches(cells, _NUMBER["."]) | _matches(cells, _NUMBER[","])
    if factor_wanted:
        return bool(counts[numeric].sum() == counts.sum() and not _matches(cells, ".*,.*").any())
    numeric |= _matches(cells, _QUANTITY) & ~_matches(cells, _DATE)
    measured = _matches(cells, _MEASURE)
    numeric |= measured & (measured.sum() > _MOST_DOSES)
    share, kinds, others = counts[numeric].sum() / max(counts.sum(), 1), numeric.sum(), np.sum(~numeric & (counts > 0))
    # Levels such as 0, 1-2 and 3+ are labels, however common the 0; many numbers beside a common "-" are numbers.
    return bool(not others or share >= 0.9 or (share >= 0.5 and kinds > others) or kinds >= max(5, 2 * others))


def holds_whole_numbers(column: pd.Series) -> bool:
    return bool(_matches(_distinct(column)[1], r"\d+").all())


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "Mm":
        return True
    cells = _distinct(column.iloc[:1000])[1] if is_text(column) else []
    return len(cells) > 2 and bool(_matches(cells, _DATE).mean() > 0.5)


def to_numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """A column as floats. `decimal` settles cells such as 1,250, which can be read in two ways."""
    if not is_text(column) and not isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index, name=column.name, copy=False)
    plain = decimal == "." or (decimal is None and not _may_group_by_points(column))
    if plain and (numbers := _plain_numbers(column)) is not None:
        return pd.Series(numbers, column.index, name=column.name, copy=False)
    codes, cells = _distinct_numerals(column)
    missing = _matches(cells.str.lower(), _NO_NUMBER)

    def refuse(faulty: Any, problem: str) -> None:
        if faulty.any():
            first = np.flatnonzero(faulty)[0]
            where = place(column.index, np.argmax(codes == first))
            raise GlmsymError(f"column {column.name!r}, {where}: {cells.iloc[first][:60]!r} {problem}")

    fits = {mark: _matches(cells, pattern) | missing for mark, pattern in _NUMBER.items()}
    mark = max((decimal or ".", ".", ","), key=lambda mark: fits[mark].sum())
    refuse(~fits[mark], f"is not a number. {_ADVICE.format(column.name)}")
    groups = "," if mark == "." else "."
    grouped = cells.str.contains(groups, regex=False).to_numpy(bool) & ~missing
    if (fits[groups].all() and not decimal) or (grouped.sum() == 1 and _stands_out(cells, grouped)):
        refuse(grouped & fits[groups], _TWO_WAYS)
    if not decimal and fits[","].all() and _matches(cells, r"-?\d{3}").any():  # 900 beside 1.250
        refuse(cells.str.contains(".", regex=False).to_numpy(bool) & ~missing, _TWO_WAYS)
    digits = cells.mask(missing, "nan").str.replace(f"[{groups} '’]", "", regex=True).str.replace(",", ".")
    numbers = np.append(pa.array(digits).cast(pa.float64()), np.nan)
    return pd.Series(numbers[codes], column.index, name=column.name, copy=False)


def _may_group_by_points(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and bool(column.str.contains(".", regex=False).any())


def _stands_out(cells: pd.Series, grouped: Any) -> bool:
    """Whether a lone 1,500 is among small decimals, and so may be a slip for 1.500."""
    return bool(2 * _matches(cells[~grouped], r"-?\d{1,2}[.,]\d+").sum() > len(cells) - 1)


def to_labels(column: pd.Series, *, from_file: bool) -> pd.Series:
    """A column as a factor. Only in a file can "NA" stand for a missing label."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes, cells = _distinct(column)
    cells = cells.str.normalize("NFC")
    labels = as_factor(cells.mask(_matches(cells, _NO_LABEL if from_file else ("",))).astype(object))
    return pd.Series(
        pd.Categorical.from_codes(np.append(labels.codes, np.int8(-1))[codes], dtype=labels.dtype),
        column.index,
        name=column.name,
    )


def check_spellings(name: str, levels: Iterable[Any]) -> None:
    """Refuse labels that are probably one label typed in two ways."""
    seen: dict[str, Any] = {}
    for level in levels:
        other = seen.setdefault(folded(str(level)).rstrip("."), level)
        if other != level:
            raise GlmsymError(
                f"column {name!r} has both {other!r} and {level!r}. Spell them alike, or write C({name}) if they differ"
            )


def check_not_numbers(name: str, levels: Iterable[Any]) -> None:
    """Refuse labels that are numbers but for a stray one."""
    labels = pd.Series(list(levels), dtype=TEXT)
    strays = labels[~_matches(labels, r"\d+")]
    if len(strays) and holds_numbers(labels, factor_wanted=False):
        raise GlmsymError(f"column {name!r} holds whole numbers, but also {strays.iloc[0]!r}. {_ADVICE.format(name)}")


def _distinct(column: pd.Series) -> tuple[Any, pd.Series]:
    """Each row's code (-1 where missing), and the trimmed text for each code."""
    codes, cells = pd.factorize(column)
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = [label_of(cell) for cell in cells]
    return codes, pd.Series(cells, dtype=TEXT).str.strip()


def _distinct_numerals(column: pd.Series) -> tuple[Any, pd.Series]:
    """The same, with plain digits, spaces and minus signs."""
    codes, cells = _distinct(column)
    return codes, pd.Series(utf8_normalize(pa.array(cells), "NFKC"), dtype=TEXT).str.replace("−", "-")


def _matches(cells: pd.Series, wanted: str | tuple[str, ...]) -> Any:
    if isinstance(wanted, tuple):
        return cells.isin(wanted).to_numpy(bool)
    return np.asarray(match_substring_regex(pa.array(cells), f"^(?:{wanted})$"), bool)


def _plain_numbers(column: pd.Series) -> Any:
    """The quick way, for text that is all ordinary numbers or empty; None for any other."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    cells = pa.array(column)
    try:
        # A cast runs to the end before it fails, so the first rows are tried alone.
        for part in (cells[:100], cells):
            numbers = if_else(is_in(part, pa.array(["", "NA"])), None, part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.asarray(numbers)
