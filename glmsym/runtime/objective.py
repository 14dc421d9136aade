"""The penalised log-likelihood as a function of the coefficients."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmsym.runtime.basis import Basis
from glmsym.runtime.blocks import FEW_PREDICTORS, Block, Rows, Sums, cut, in_pieces, is_sparse
from glmsym.runtime.family import Array, Family
from glmsym.runtime.linear import WIDE, column_sums, gram_matrix, row_products

GRADIENT, VALUE, CURVATURE = range(3)  # how much to evaluate: each includes the ones before it
VERIFIED_ETA = 700.0  # beyond this, exp(eta) overflows inside formulas whose own value is finite

RowTerms = Callable[[Block, Array], Iterator[Array]]


class Point(NamedTuple):
    """The objective at `coef`, as far as it was asked for."""

    coef: Array
    gradient: Array
    value: float
    curvature: Any  # minus the Hessian
    unit: float  # twice the fall in the objective one standard error from its top


class Objective(NamedTuple):
    """Everything that defines the objective except the data, so that it can be sent to where they are."""

    family: Family
    basis: Basis
    terms: RowTerms
    bounds: Array | None  # the lower and the upper ends of each predictor, or None if none is finite
    ridge: Any  # None, or a penalty for each column of X
    unit: float | None  # None if a dispersion is to be estimated

    def prepare(self, block: Block) -> Block:
        """The block in the working basis, with a given dispersion moved into its weights."""
        if self.basis.back is not None:
            block = block._replace(X=self.basis.design(block.X))
        if self.family.dispersion and self.family.dispersion in block.known:
            known = dict(block.known)
            precision = block.weigh(np.ones(len(block.y)) / known.pop(self.family.dispersion))
            block = block._replace(weights=precision, known=known)
        return block

    def total(self, rows: Rows, function: Callable[[Block], Sums], *, gram: bool = False) -> Sums:
        """Sum a function over the prepared blocks."""
        function = in_pieces(function, len(self.basis.free))
        return rows.total(lambda block: function(self.prepare(block)), gram=self.needs_blas_threads(gram))

    def needs_blas_threads(self, gram: bool) -> bool:
        return self.basis.rotation is not None or (gram and self.basis.free.shape[1] > WIDE)

    def evaluate(self, rows: Rows, coef: Array, order: int) -> Point | None:
        """None if `coef` is outside the domain."""
        basis = self.basis
        sums = self.total(rows, partial(self.block_sums, basis.table(coef), order), gram=order == CURVATURE)
        gradient, value, curvature, squares, information = sums
        gradient = gradient.reshape(basis.free.shape)[basis.free]
        if order == CURVATURE:
            curvature = basis.restrict(curvature)
        if self.ridge is not None:
            original = basis.original(coef)
            pull = original * self.ridge
            gradient -= (pull if basis.back is None else pull @ basis.back)[basis.free]
            value -= np.vdot(pull, original) / 2
            curvature += self.penalty() if order == CURVATURE else 0.0
        if not math.isfinite(gradient.sum() + value + (curvature.trace() if order == CURVATURE else 0.0)):
            return None
        # A squared gradient averages the dispersion times the information.
        unit = self.unit or (squares / information if information > 0 else 0.0)
        return Point(coef, gradient, value if order >= VALUE else np.nan, curvature, unit)

    def plain_value(self, rows: Rows, coef: Array) -> float:
        """The value with the family's own terms, whatever stands in for them."""
        point = self._replace(terms=partial(family_terms, self.family)).evaluate(rows, coef, VALUE)
        return np.nan if point is None else point.value

    def penalty(self) -> Array:
        """What the ridge adds to the curvature."""
        back = self.basis.back
        one = np.diag(self.ridge) if back is None else gram_matrix(back, self.ridge)
        return self.basis.restrict(np.kron(np.eye(len(self.basis.free)), one))

    def block_sums(self, table: Array, order: int, block: Block) -> Sums:
        eta = linear_predictor(self.family, block.X, table, block.offset)
        if self.bounds is not None and not self.allows(eta).all():
            return self.sum_terms(order, block, eta * np.nan)
        sums = self.sum_terms(order, block, eta)
        if (
            math.isnan(sums[0].flat[0] + sums[1] + (sums[2].sum() if order == CURVATURE else 0.0))
            and np.abs(eta).max() > VERIFIED_ETA
        ):
            return self.sum_terms(order, block, held_in_range(eta, list(self.terms(block, eta))))
        return sums

    def allows(self, eta: Array) -> Any:
        return np.True_ if self.bounds is None else (eta > self.bounds[0]) & (eta < self.bounds[1])

    def sum_terms(self, order: int, block: Block, eta: Array) -> Sums:
        terms = self.terms(block, eta)
        weighted = block.weigh(gradient := next(terms))
        value = block.sum(next(terms)) if order >= VALUE else 0.0
        curvature = self.gram(block, -next(terms)) if order == CURVATURE else 0.0
        squares: Any = 0.0
        information = 0.0
        if self.unit is None:
            few = slice(None, None, 1 + len(eta) // 1000)
            known = {name: cut(value, few) for name, value in block.known.items()}
            squares, information = (
                np.vdot(weighted[few], gradient[few]),
                self.family.information(eta[few], **known).sum(),
            )
        return column_sums(weighted, block.X), value, curvature, squares, information

    def gram(self, block: Block, curvatures: Array) -> Any:
        """The curvature in the coefficients, from each row's in eta."""
        X, spans, curvatures = block.X, self.basis.spans, block.weigh(curvatures)
        if curvatures.ndim == 1:
            return gram_matrix(X, curvatures)
        matrix = np.zeros(self.basis.free.shape * 2)
        if self.family.per_class and len(spans) > FEW_PREDICTORS and X.shape[1] <= 2 * len(spans) and not is_sparse(X):
            # Many classes and few columns: a product for each column is much quicker than one for each pair of classes.
            for j, column in enumerate(X.T):
                part = (X[:, : j + 1] * column[:, None]).T @ curvatures.reshape(len(X), -1)
                part = part.reshape(-1, len(spans), len(spans)).swapaxes(0, 1)
                matrix[:, : j + 1, :, j], matrix[:, j, :, : j + 1] = part, part.swapaxes(1, 2)
            return matrix
        for a, left in enumerate(spans):
            for b, right in enumerate(spans[: a + 1]):
                # Softmax's cross terms are all negative, and positive weights are faster.
                sign, Z = 1.0 if a == b else -1.0, None if left == right else X[:, right]
                part = sign * gram_matrix(X[:, left], sign * curvatures[:, a, b], Z)
                matrix[a, left, b, right], matrix[b, right, a, left] = part, part.T
        return matrix


def has_several_predictors(family: Family) -> bool:
    return bool(family.per_class) or len(family.predictors) > 1


def linear_predictor(family: Family, X: Any, table: Array, offset: Array | None = None) -> Array:
    """(rows,) for one predictor; for several, (rows, predictors) stored by columns."""
    eta: Array = row_products(X, table) if has_several_predictors(family) else X @ table[0]
    if offset is not None:
        eta += offset
    return eta


def held_in_range(eta: Array, values: list[Array]) -> Array:
    """eta, drawn in to the verified range for the rows whose `values` are NaN: their terms have reached a limit."""
    lost = np.any([np.isnan(part).reshape(len(eta), -1).any(axis=1) for part in values], axis=0)
    return np.where(lost, np.clip(eta, -VERIFIED_ETA, VERIFIED_ETA).T, eta.T).T


def nearest_accurate(family: Family, eta: Array) -> Array:
    """eta, held within the ends at which verification found that accuracy stops."""
    lower, upper = np.array(family.accurate_eta).T
    return np.clip(eta, np.where(lower > -VERIFIED_ETA, lower, -np.inf), np.where(upper < VERIFIED_ETA, upper, np.inf))


def diagonal_rows(values: Array) -> Array:
    """Values for each row and predictor, in the shape of a Hessian."""
    return values if values.ndim == 1 else values[:, :, None] * np.eye(values.shape[1])


def family_terms(family: Family, block: Block, eta: Array) -> Iterator[Array]:
    return family.terms(block.y, eta, **block.known)
