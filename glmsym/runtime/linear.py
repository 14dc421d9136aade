"""Linear algebra that is indifferent to the scale of the columns."""

from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import dense, even_slices, is_sparse
from glmsym.runtime.family import Array

EPSILON = float(np.finfo(float).eps)
ILL_CONDITIONED = 1e7  # a Gram matrix with this variance inflation has lost about half of its digits
SINGULAR = 1e14  # and with this, all of them

# BLAS is fastest on small products, and starts no threads for them, which would fight with the solver's own.
SMALL_PRODUCT = 2**18  # multiplications
TILE = 40  # columns
WIDE = 256  # beyond this many columns, a Gram matrix is left to BLAS and its threads


class Inverse(NamedTuple):
    """The inverse of a symmetric matrix, as root @ root.T."""

    root: Array
    inflation: float  # the largest variance inflation factor; infinite if the matrix had to be made definite
    upturn: Array | None = None  # a direction in which the matrix is negative, if there is one

    def times(self, vector: Array) -> Array:
        product: Array = self.root @ (self.root.T @ vector)
        return product


def invert(matrix: Array) -> Inverse:
    """Invert a matrix, first making its eigenvalues positive if they are not."""
    diagonal = np.abs(matrix.diagonal())
    try:
        root = invert_triangle(np.linalg.cholesky(matrix).T)
    except np.linalg.LinAlgError:
        scale = np.where(diagonal > 0, diagonal, 1.0)[:, None] ** -0.5
        sizes, axes = np.linalg.eigh(matrix * scale * scale.T)
        root = scale * axes / np.sqrt(np.maximum(np.abs(sizes), 1e-14 * len(sizes)))
        return Inverse(root, np.inf, root[:, 0] if sizes[0] < -1e-8 else None)
    return Inverse(root, (np.vecdot(root, root) * diagonal).max(initial=1.0))


def invert_triangle(upper: Array) -> Array:
    """By halves, since NumPy's general inverse does eight times the work. No row is pivoted, so scale is no matter."""
    half = len(upper) // 2
    if half < 24:
        return np.linalg.inv(upper)
    top, bottom = invert_triangle(upper[:half, :half]), invert_triangle(upper[half:, half:])
    inverse = np.zeros_like(upper)
    inverse[:half, :half], inverse[half:, half:] = top, bottom
    inverse[:half, half:] = -top @ upper[:half, half:] @ bottom
    return inverse


def gram_matrix(X: Any, weights: Array | None, Z: Any = None) -> Any:
    """X.T @ diag(weights) @ Z, where Z is X unless given."""
    symmetric, Z = Z is None, X if Z is None else Z
    if is_sparse(X):
        return dense(X.T @ (Z if weights is None else Z.multiply(weights[:, None]).tocsr()))
    columns = X.shape[1]
    if columns > WIDE and symmetric and (weights is None or weights.min() >= 0):
        X = X if weights is None else X * np.sqrt(weights)[:, None]
        return np.dot(X.T, X)  # BLAS halves the work of a symmetric product
    Z = Z.copy() if weights is None else Z * weights[:, None]  # X.T @ X itself would take a slower route
    if columns <= TILE or not symmetric:
        return cross_product(X, Z)
    tiles = even_slices(columns, -(-columns // TILE))
    matrix = np.empty((columns, columns))
    for j, right in enumerate(tiles):
        for left in tiles[: j + 1]:
            matrix[left, right] = cross_product(X[:, left], Z[:, right])
            matrix[right, left] = matrix[left, right].T
    return matrix


def cross_product(X: Array, Z: Array) -> Any:
    """X.T @ Z, as a sum of small products."""
    size = SMALL_PRODUCT // (X.shape[1] * Z.shape[1])
    if not 32 <= size < len(X):
        return X.T @ Z
    end = len(X) - len(X) % size
    return (batches(X, size).swapaxes(1, 2) @ batches(Z, size)).sum(axis=0) + X[end:].T @ Z[end:]


def batches(X: Array, size: int) -> Array:
    """The whole batches of `size` rows, as a view."""
    return X[: len(X) - len(X) % size].reshape(-1, size, X.shape[1])


def row_products(X: Any, table: Array) -> Any:
    """X @ table.T, stored by columns."""
    size = SMALL_PRODUCT // max(table.size, 1)
    if is_sparse(X) or not 32 <= size < len(X):
        return (table @ X.T).T
    products, end = np.empty((len(table), len(X))).T, len(X) - len(X) % size
    np.matmul(table, batches(X, size).swapaxes(1, 2), out=batches(products, size).swapaxes(1, 2))
    products[end:] = X[end:] @ table.T
    return products


def column_sums(values: Array, X: Any) -> Any:
    """values.T @ X. np.dot lets other threads run meanwhile, but would copy a strided X."""
    if is_sparse(X):
        return values.T @ X
    if values.size > len(values):
        return cross_product(values, X)
    return np.dot(values.T, X) if X.flags.forc else values.T @ X
