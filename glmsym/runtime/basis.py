"""The coordinates in which the solver works, and the columns that are aliased."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.blocks import Block, Rows, Sums, dense
from glmsym.runtime.family import Array
from glmsym.runtime.linear import EPSILON, ILL_CONDITIONED


class Basis(NamedTuple):
    """The working design is (X - shift) @ rotation; None leaves a step out.

    Working coefficients are a flat vector: the entries of a (predictors, columns) table at which `free` is true.
    """

    spans: list[slice]  # the columns of each predictor
    free: Array
    shift: Array | None = None
    rotation: Array | None = None
    back: Array | None = None  # working design = X @ back

    def design(self, X: Any) -> Any:
        X = X if self.shift is None else dense(X) - self.shift
        return X if self.rotation is None else X @ self.rotation

    def table(self, coef: Array) -> Array:
        """Working coefficients as (..., predictors, columns)."""
        if coef.shape[-1] == self.free.size:
            return coef.reshape(coef.shape[:-1] + self.free.shape)
        table = np.zeros(coef.shape[:-1] + self.free.shape)
        table[..., self.free] = coef
        return table

    def original(self, coef: Array) -> Array:
        """The coefficients of X as given, as (..., predictors, columns)."""
        return self.table(coef) if self.back is None else self.table(coef) @ self.back.T

    def working(self, table: Array) -> Array:
        """The inverse of `original`, with aliased columns left out."""
        if self.back is not None:
            kept = self.free.any(axis=0)
            table = table.copy()
            table[:, kept] = np.linalg.solve(self.back[np.ix_(kept, kept)], table[:, kept].T).T
        coef: Array = table[self.free]
        return coef

    def restrict(self, matrix: Array) -> Array:
        """The free part of a matrix over all predictors and columns."""
        matrix, free = matrix.reshape(self.free.size, -1), self.free.ravel()
        return matrix if np.count_nonzero(free) == len(free) else matrix[np.ix_(free, free)]

    def rotated(self, root: Array) -> "Basis":
        """The basis whose coefficients c, for each predictor's kept columns, stand for root @ c in this one."""
        kept = self.free.any(axis=0)
        turn = np.zeros((kept.size, kept.size))
        turn[np.ix_(kept, kept)] = root
        rotation, back = (turn if old is None else old @ turn for old in (self.rotation, self.back))
        return self._replace(rotation=rotation, back=back)


def design_spans(widths: tuple[int, ...]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(widths).tolist()])]


def plain_basis(widths: tuple[int, ...], predictors: int) -> Basis:
    """The columns as they are."""
    spans = design_spans(widths) if len(widths) > 1 else [slice(0, widths[0])] * predictors
    free = np.zeros((predictors, sum(widths)), bool)
    for row, span in zip(free, spans, strict=True):
        row[span] = True
    return Basis(spans, free)


class Triangle(NamedTuple):
    """The R of a QR factorisation. The sum of two is that of their rows together."""

    R: Array

    def __add__(self, other: Any) -> "Triangle":
        return triangle_of(np.vstack([self.R, other.R]))


def triangle_of(X: Array) -> Triangle:
    return Triangle(np.asarray(np.linalg.qr(X, mode="r")))


def column_ranges(block: Block) -> Sums:
    X = dense(block.X)
    return [X.min(axis=0)], [X.max(axis=0)]


def centring(rows: Rows) -> tuple[Array, Array]:
    """A shift for the columns that lie far from 0, and the matrix that does the same with a constant column."""
    lows, highs = rows.total(column_ranges)
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    shift, back = np.zeros(len(low)), np.eye(len(low))
    for span in design_spans(rows.widths):
        for constant in span.start + np.flatnonzero(((low == high) & (low != 0))[span])[:1]:
            shift[span] = np.where(high - low < np.abs(low) / 2, low + (high - low) / 2, 0.0)[span]
            shift[constant] = 0.0
            back[constant, span] -= shift[span] / low[constant]
    return shift, back


def orthonormalise(R: Array, noise: Array) -> Array:
    """T such that R @ T is orthonormal, by Gram-Schmidt from the left. An aliased column of T is zero.

    A column is aliased if the earlier ones leave next to nothing of it, or no more than the `noise` of them all.
    """
    Q, T = np.zeros(R.shape, order="F"), np.eye(R.shape[1], order="F")
    for j, column in enumerate(R.T):
        rest = column
        for _ in range(2):
            shares = rest @ Q[:, :j]
            rest = rest - Q[:, :j] @ shares
            T[:, j] -= T[:, :j] @ shares
        size = np.linalg.norm(rest)
        if size > max(1e-11 * np.linalg.norm(column), np.abs(T[:, j]) @ noise):
            Q[:, j], T[:, j] = rest / size, T[:, j] / size
        else:
            T[:, j] = 0.0
    return T


def careful_basis(plain: Basis, rows: Rows, ridge: Array | None, weight: float) -> Basis:
    """A well-conditioned basis for any design, from its QR factorisation. `weight` is the rows' total."""
    shift, back = centring(rows)

    def factorise(block: Block) -> Sums:
        X = dense(block.X) - shift
        return (triangle_of(X if block.weights is None else X * np.sqrt(block.weights)[:, None]),)

    penalty = 0 * back if ridge is None else np.sqrt(ridge)[:, None] * back
    R = (rows.total(factorise, gram=True)[0] + Triangle(penalty)).R
    norms = np.hypot.reduce(R, axis=0, initial=0.0)
    norms[norms == 0] = 1.0
    noise = 1e-14 + 2 * EPSILON * np.abs(shift) * np.sqrt(weight) / norms
    T = np.zeros_like(back)
    for span in design_spans(rows.widths):
        T[span, span] = orthonormalise(R[:, span] / norms[span], noise[span])
    basis = Basis(plain.spans, plain.free & T.any(axis=0), *((shift, None, back) if shift.any() else ()))
    if np.vecdot(T, T).max() < ILL_CONDITIONED and np.abs(np.log10(norms)).max() < 50:
        return basis
    return basis._replace(rotation=T / norms[:, None], back=back @ (T / norms[:, None]))
