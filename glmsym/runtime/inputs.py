"""Reading the arguments of `fit`, and refusing what cannot be fitted."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import ArrayRows, Block, Rows, Sums, dense, is_sparse
from glmsym.runtime.errors import InvalidData
from glmsym.runtime.family import Array, Domain, Family


class Census(NamedTuple):
    """What one pass learns of the rows that have a weight."""

    size: int  # the number of rows
    weight: float  # their total
    y: Any  # the weighted mean
    known: dict[str, Any]  # likewise
    constants: dict[str, Any]  # the known parameters that are one number, and None for the others
    predictors: int
    absent: list[int]  # the class codes that no row has


def read_numbers(name: str, values: Any) -> Array:
    """An array of real numbers, in its own precision and not copied."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InvalidData(f"{name} must be an array of real numbers: {error}") from None


def in_predictor_order(family: Family, name: str, values: Mapping[str, Any]) -> list[Any]:
    if family.per_class or set(values) != set(family.predictors):
        wanted = "be one array" if family.per_class else f"have the keys {', '.join(family.predictors)}"
        raise InvalidData(f"{name} must {wanted}, but has the keys {', '.join(map(str, values))}")
    return [values[predictor] for predictor in family.predictors]


def read_designs(family: Family, X: Any) -> list[Any]:
    """The one design or each predictor's: arrays, sparse matrices, or objects whose slices are arrays."""
    designs = []
    for design in in_predictor_order(family, "X", X) if isinstance(X, Mapping) else [X]:
        if is_sparse(design):
            design = design.tocsr()
        elif hasattr(design, "__array__") or not hasattr(design, "shape"):
            design = read_numbers("X", design)
        if len(design.shape) != 2:
            raise InvalidData(f"X must have rows and columns, but has shape {design.shape}; one column is X[:, None]")
        designs.append(design)
    if len({design.shape[0] for design in designs}) > 1:
        raise InvalidData(f"the designs in X differ in length: {[design.shape[0] for design in designs]}")
    return designs


def read_per_row(name: str, values: Any, count: int, *, vector: bool = False) -> Array:
    array = read_numbers(name, values)
    if array.ndim == 0 and name != "y":
        return np.broadcast_to(array, count)
    if array.shape[1:] == (1,) and not vector:
        array = array[:, 0]
    if array.ndim != 1 + vector or len(array) != count:
        raise InvalidData(f"{name} must have shape ({count},{' k' * vector}) to match X, but has shape {array.shape}")
    return array


def read_offset(family: Family, offset: Any, count: int) -> Array | None:
    """One column for each predictor. A single column belongs to the first."""
    if offset is None:
        return None
    several = len(family.predictors) > 1
    if several and not isinstance(offset, Mapping) and np.ndim(offset) < 2:
        offset = {family.predictors[0]: offset}
    if not isinstance(offset, Mapping):
        return read_per_row("offset", offset, count, vector=several or bool(family.per_class))
    parts = in_predictor_order(family, "offset", dict.fromkeys(family.predictors, 0.0) | dict(offset))
    columns = [read_per_row("offset", part, count) for part in parts]
    return np.column_stack(columns) if several else columns[0]


def read_known(family: Family, known: Mapping[str, Any], count: int) -> dict[str, Any]:
    for name in known.keys() - family.known.keys():
        raise InvalidData(f"{family.name} has no known parameter {name}; it has {', '.join(family.known) or 'none'}")
    return {
        name: read_per_row(name, value, count) if np.ndim(value) else float(read_numbers(name, value))
        for name, value in known.items()
        if value is not None
    }


def read_rows(
    family: Family, X: Any, y: Any, weights: Any, offset: Any, known: Mapping[str, Any], first_row: int = 0
) -> ArrayRows:
    """The arguments of `fit` with their shapes checked. `first_row` numbers the rows of a part of the data."""
    designs = read_designs(family, X)
    count = designs[0].shape[0]
    known = read_known(family, known, count)
    if family.per_class and family.trials and family.trials not in known:
        known[family.trials] = read_per_row("y", y, count, vector=True).sum(axis=1)
    for name in sorted(family.known.keys() - known.keys() - {family.dispersion}):
        raise InvalidData(f"{family.name} needs its known parameter {name}: pass {name}=...")
    vector = family.support(**known).kind in ("counts", "simplex", "vectors")
    y = read_per_row("y", y, count, vector=vector)
    weights = None if weights is None else read_per_row("weights", weights, count)
    return ArrayRows(designs, y, weights, read_offset(family, offset, count), known, first_row)


def domain_holds(domain: Domain, values: Array) -> Any:
    """For each row, whether its value belongs to the domain."""
    inside: Array
    if domain.kind == "points":
        inside = np.zeros(values.shape, bool)
    elif domain.kind == "classes":
        inside = values >= 0
    elif domain.kind == "counts":
        inside = (values >= 0) & ((values.sum(axis=1) == domain.upper) | np.isinf(domain.upper))[:, None]
    elif domain.kind == "simplex":
        inside = (values > 0) & (np.abs(values.sum(axis=1, keepdims=True) - 1) < 1e-6)
    else:
        closed = (True, True) if domain.kind == "integers" else domain.closed
        inside = domain.lower <= values.T if closed[0] else domain.lower < values.T
        inside = (inside & (domain.upper >= values.T if closed[1] else domain.upper > values.T)).T
    if domain.kind in ("integers", "classes", "counts"):
        inside &= values == np.floor(values)
    for atom in domain.atoms:
        inside |= values == atom
    return inside & np.isfinite(values)


def describe_domain(domain: Domain, row: int) -> str:
    lower, upper = (f"{end[row] if np.ndim(end) else end:g}" for end in (domain.lower, domain.upper))
    interval = f"in {'(['[domain.closed[0]]}{lower}, {upper}{')]'[domain.closed[1]]}"
    return {
        "integers": f"a whole number from {lower}" + f" to {upper}" * (upper != "inf"),
        "points": " or ".join(f"{atom:g}" for atom in domain.atoms),
        "classes": "a class code: 0, 1, 2, ...",
        "counts": "whole numbers, none negative" + f", that sum to {upper}" * (upper != "inf"),
        "simplex": "positive numbers that sum to 1",
    }.get(domain.kind, "a finite number" if interval == "in (-inf, inf)" else interval)


def block_faults(family: Family, block: Block, *, design: bool) -> Iterator[InvalidData]:
    """The first impossible value of each input."""
    finite = Domain("interval")
    inputs = [
        *((name, value, family.known[name]) for name, value in block.known.items()),
        ("the weight", block.weights, Domain("interval", 0.0, closed=(True, False))),
        ("y", block.y, family.support(**block.known)),
        ("the offset", block.offset, finite),
        ("X", dense(block.X) if design else None, finite),
    ]
    for name, values, domain in inputs:
        if values is None or (inside := domain_holds(domain, np.atleast_1d(values))).all():
            continue
        row, *column = np.argwhere(~inside)[0]
        value = np.atleast_1d(values)[(row, *column) if name == "X" else row]
        reason = f"{name} is {value}, but must be {describe_domain(domain, row)}"
        yield InvalidData(reason, column if name == "X" else (), [block.numbers[row]] if np.ndim(values) else ())


def refuse_bad_rows(family: Family, rows: Rows) -> None:
    """Raise for the first row that holds an impossible value, if any does."""
    (faults,) = rows.total(lambda block: (list(block_faults(family, block, design=True)),))
    if faults:
        raise min(faults, key=lambda fault: fault.rows)


def block_census(family: Family, block: Block) -> Sums:
    faults = sum(1 for _ in block_faults(family, block, design=False))
    weight = len(block.y) if block.weights is None else block.weights.sum()
    known = np.array([block.sum(value) if np.ndim(value) else value * weight for value in block.known.values()])
    codes = np.unique(block.y).tolist() if family.per_class and block.y.ndim == 1 else []
    constants = {name: None if np.ndim(value) else value for name, value in block.known.items()}
    offsets = None if block.offset is None else block.offset[0].size
    return faults, len(block.y), weight, block.sum(block.y), known, codes, [(constants, offsets)]


def take_census(family: Family, rows: Rows) -> Census:
    """Count and check the rows. X is left out: a NaN there shows in the first sum over it, at no cost."""
    sums = rows.total(partial(block_census, family))
    if not sums or not sum(rows.widths):
        raise InvalidData("X has no columns" if sums else "there is no row to fit, or none with a positive weight")
    faults, size, weight, y, known, codes, ((constants, offsets), *_) = sums
    if faults:
        refuse_bad_rows(family, rows)
    means = dict(zip(constants, known / weight, strict=True))
    if (length := family.support(**means).size) not in (None, np.size(y)):
        raise InvalidData(f"y must have {length} columns, but has {np.size(y)}")
    predictors, absent = len(family.predictors), []
    if family.per_class:
        classes = int(max(codes)) + 1 if codes else len(y)
        if classes < 2 or (codes and classes > max(size, 100)):
            raise InvalidData(f"y must hold two or more classes, coded 0 to k - 1, but k would be {classes}")
        predictors = classes - (family.per_class == "reference")
        absent = sorted(set(range(classes)) - set(codes)) if codes else []
    if offsets not in (None, predictors):
        raise InvalidData(f"offset must have a column for each of {predictors} predictors, but has {offsets}")
    return Census(size, weight, y / weight, means, constants, predictors, absent)
