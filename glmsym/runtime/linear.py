"""Linear algebra that is indifferent to the scale of the columns."""

from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import dense, is_sparse
from glmsym.runtime.family import Array

EPSILON = float(np.finfo(float).eps)
ILL_CONDITIONED = 1e7  # a Gram matrix with this variance inflation has lost about half of its digits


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
    scale = np.where(diagonal > 0, diagonal, 1.0)[:, None] ** -0.5
    scaled = matrix * scale * scale.T
    try:
        root = invert_triangle(np.linalg.cholesky(scaled)).T
    except np.linalg.LinAlgError:
        sizes, axes = np.linalg.eigh(scaled)
        root = scale * axes / np.sqrt(np.maximum(np.abs(sizes), 1e-14 * len(sizes)))
        return Inverse(root, np.inf, root[:, 0] if sizes[0] < -1e-8 else None)
    return Inverse(scale * root, np.vecdot(root, root).max(initial=1.0))


def invert_triangle(lower: Array) -> Array:
    """By halves, since NumPy's general inverse does eight times the work."""
    half = len(lower) // 2
    if half < 24:
        return np.linalg.inv(lower)
    top, bottom = invert_triangle(lower[:half, :half]), invert_triangle(lower[half:, half:])
    inverse = np.zeros_like(lower)
    inverse[:half, :half], inverse[half:, half:] = top, bottom
    inverse[half:, :half] = -bottom @ lower[half:, :half] @ top
    return inverse


def gram_matrix(X: Any, weights: Array | None, Z: Any = None) -> Any:
    """X.T @ diag(weights) @ Z, where Z is X unless given."""
    if is_sparse(X):
        Z = X if Z is None else Z
        return dense(X.T @ (Z if weights is None else Z.multiply(weights[:, None]).tocsr()))
    if weights is None:
        return np.dot(X.T, X)
    if Z is None and X.shape[1] > 24 and weights.min() >= 0:  # BLAS halves the work of a symmetric product
        X = X * np.sqrt(weights)[:, None]
        return np.dot(X.T, X)
    return np.dot(X.T, (X if Z is None else Z) * weights[:, None])


def column_sums(values: Array, X: Any) -> Any:
    """values.T @ X. np.dot lets other threads run meanwhile, but would copy a strided X."""
    return np.dot(values.T, X) if isinstance(X, np.ndarray) and X.flags.forc else values.T @ X
