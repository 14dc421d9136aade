"""Shapes: rows of one or several predictors in, one value, vector or matrix for each row out."""

from typing import Any

import numpy as np

from glmsym.runtime.family import Array


def floats(*values: Any) -> Any:
    """Each value as a float array; one alone is returned bare. An array that measures rounding keeps its class."""
    arrays = [value if hasattr(value, "jitter") else np.asarray(value, dtype=float) for value in values]
    return arrays if len(arrays) > 1 else arrays[0]


def entries(rows: Array, size: int) -> Array:
    """The columns of an (n, size) array, to be unpacked."""
    if rows.shape[-1:] != (size,):
        raise ValueError(f"expected {size} columns, and got an array of shape {rows.shape}")
    return rows.transpose(-1, *range(rows.ndim - 1))


def _first_axis_last(array: Array) -> Array:
    return array.transpose(*range(1, array.ndim), 0)


def per_row(value: Any, like: Array) -> Array:
    """A value that is the same for many rows, repeated for each."""
    return np.asarray(value + np.zeros_like(like)) if np.ndim(value) else np.full(like.shape, float(value))


def row_vectors(*values: Any) -> Array:
    return _first_axis_last(np.array(np.broadcast_arrays(*values), dtype=float))


def symmetric_matrices(*upper: Any) -> Array:
    """Matrices from the entries of their upper triangle, row by row."""
    rows, columns = np.triu_indices(int(np.sqrt(2 * len(upper))))
    places = np.zeros((rows[-1] + 1,) * 2, int)
    places[rows, columns] = places[columns, rows] = np.arange(len(upper))
    return row_vectors(*upper)[..., places]


def with_reference(eta: Array) -> Array:
    """The predictors of k - 1 classes, followed by 0 for the reference class."""
    padded = np.zeros((eta.shape[-1] + 1, *eta.shape[:-1]))  # classes first, so that sums over them are fast
    padded[:-1] = entries(eta, eta.shape[-1])
    return _first_axis_last(padded)


def one_hot(codes: Array, classes: int) -> Array:
    """The indicators of the codes 0, ..., classes - 1."""
    if codes.size and not 0 <= codes.min() <= codes.max() < classes:
        raise ValueError(f"with {classes - 1} predictors, y must hold the class codes 0 to {classes - 1}")
    return _first_axis_last(np.equal.outer(np.arange(classes), codes).astype(float))
