"""The function under test, run on rows in float64 or in exact arithmetic."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import ctx

from glmsym.checking.functions import sample
from glmsym.checking.functions.calling import Caller, Misshapen, described
from glmsym.checking.functions.exact import Path, Untraceable, exact
from glmsym.checking.functions.quantities import QUANTITIES, Quantity
from glmsym.checking.functions.stand_ins import standing_in
from glmsym.checking.functions.tracing import Traced, traced
from glmsym.checking.functions.truth import Rows, Truth, largest, rough_value
from glmsym.derivation.dispersion import MU
from glmsym.runtime.family import Array

MEAN = QUANTITIES["mean"]


@contextmanager
def quietly() -> Iterator[None]:
    """An unused branch may overflow and warn; only the values count."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def exception_text(error: BaseException, namespace: dict[str, Any]) -> str:
    """With the last line of the function's own file that it passed through."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == namespace.get("__file__")]
    return f"{type(error).__name__}: {error}" + (f" (line {frames[-1].lineno})" if frames else "")


@dataclass(frozen=True)
class Subject:
    caller: Caller
    truth: Truth
    quantity: Quantity
    diagonal: bool = False  # it gives only the diagonal of a matrix
    drops_reference: bool = False  # it gives a softmax's mean or variance without the reference class

    @cached_property
    def body(self) -> Rows:
        rows = self.usable(sample.body(self.truth))
        return rows[np.isfinite(largest(self.expected(rows)))] if len(rows) else rows

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.expected(self.body[:1]).shape[1:])

    def expected(self, rows: Rows) -> Array:
        return self.cut(self.truth(self.quantity, rows))

    def cut(self, values: Array) -> Array:
        if self.drops_reference:
            values = values[:, *[slice(None, -1)] * (values.ndim - 1)]
        return np.diagonal(values, axis1=1, axis2=2) if self.diagonal and values.ndim == 3 else values

    def usable(self, rows: Rows) -> Rows:
        """Those within reach. For a function of mu, each is moved to where the mean is a float, or is left out."""
        lower, upper = np.clip(self.caller.eta_range, -self.truth.reach, self.truth.reach).T
        rows = rows[largest((rows.eta < lower) | (upper < rows.eta)) == 0]
        if not (self.caller.of_mean and len(rows)):
            return rows
        truth, mean = self.truth, self.truth(MEAN, rows)
        if truth.link_of_mean is None:
            change = truth.conditioning(MEAN, rows, lambda moved: truth(MEAN, moved))
            return rows[(change > 4e-16 * largest(mean)) & (largest(mean) > 1e-305)]
        means, places = np.unique(mean, return_inverse=True)
        with ctx.workprec(200):
            eta = np.array([rough_value(truth.link_of_mean, truth.setting | {MU: mu}) for mu in means])[places]
        lower, upper = truth.link.bounds[0]
        is_kept = (lower < eta) & (eta < upper) & ((np.abs(mean) > 1e-305) | (eta == rows.eta))
        return Rows(rows.y, np.where(np.isclose(eta, rows.eta, rtol=1e-15, atol=0), rows.eta, eta))[is_kept]

    def arguments(self, rows: Rows) -> tuple[Array, Array]:
        y = np.eye(self.truth.classes)[rows.y] if self.caller.one_hot else rows.y.copy()
        return y, self.truth(MEAN, rows) if self.caller.of_mean else rows.eta.copy()

    def inputs(self, row: Rows) -> dict[str, Any]:
        """One row as the function is given it."""
        y, second = (values[0].tolist() for values in self.arguments(row))
        return ({} if self.caller.style == "eta" else {"y": y}) | {"mu" if self.caller.of_mean else "eta": second}

    def call(self, rows: Rows, weights: Array | None = None) -> Array:
        """In float64. Whatever the function raises is passed on."""
        with quietly():
            values = self._values(*self.arguments(rows), weights)
        if values.dtype.kind not in "biufO":
            raise Misshapen(f"returned {values.dtype} values, not real numbers")
        return values.astype(float)

    def floats(self, rows: Rows) -> Array:
        """NaN in the rows at which the function raises, as math.exp does on overflow."""
        try:
            return self.call(rows)
        except Exception:
            values = np.full((len(rows), *self.shape), np.nan)
            for row in range(len(rows)):
                with suppress(Exception):
                    values[row] = self.call(rows[[row]])[0]
            return values

    def exactly(self, rows: Rows, bits: int, shift: Any = 0) -> tuple[Array, list[Path]]:
        """An array of Exact numbers, and the path of each row. `shift` is added to eta."""
        paths = [Path() for _ in range(len(rows))]
        y, second = self.arguments(rows)
        y, second = traced(y, "y", paths), traced(second, "mu" if self.caller.of_mean else "eta", paths)
        try:
            with ctx.workprec(bits), quietly(), standing_in(self.caller.namespace):
                values = self._values(y, second + shift if shift else second, None)
                return np.frompyfunc(exact, 1, 1)(values), paths
        except Untraceable:
            raise
        except Exception as error:
            cause = error.__cause__
            raise Untraceable(cause if isinstance(cause, Untraceable) else "it needs real arrays of floats") from error

    def _values(self, y: Array, second: Array, weights: Array | None) -> Array:
        if self.caller.style == "model":
            return np.array([self._one_row(y[[row, row]], second[[row]]) for row in range(len(y))])
        result = self.caller(y, second, weights=weights)
        values, wanted = None if isinstance(result, tuple) else _array(result), (len(y), *self.shape)
        if values is not None and values.shape == () and result is not None and self._is_constant:
            return np.broadcast_to(values, wanted)
        if self.caller.part is not None and values is not None and values.size == np.prod(wanted):
            return values.reshape(wanted)  # XGBoost takes a column, or the rows end to end
        if values is None or values.shape != wanted:
            hint = '; for the pair (grad, hess) use quantity="objective"' if isinstance(result, tuple) else ""
            raise Misshapen(
                f"returned {described(result)} for {len(y)} rows, but {self.quantity.words} has shape {wanted}{hint}"
            )
        return values

    @cached_property
    def _is_constant(self) -> bool:
        return not np.ptp(self.expected(self.body))

    @cached_property
    def averages(self) -> bool:
        """Whether a whole-model function gives the same for twice the rows."""
        y, eta = self.arguments(self.body[len(self.body) // 3 :][:1])
        with quietly():
            two, four = (self.model_value(*self._model_of(eta, count), y[[0] * count]) for count in (2, 4))
        return bool(np.abs(four - two).sum() < np.abs(four - 2 * two).sum())

    def model_value(self, theta: Array, X: Array, y: Array, weights: Array | None = None) -> Array:
        """With one axis of `theta.shape` for each derivative."""
        result = self.caller(theta, X, y, weights=weights)
        values, order = _array(result), self.quantity.order or 0
        if result is None or isinstance(result, tuple) or values.size != theta.size**order:
            wanted = f"has shape {(theta.size,) * order}" if order else "is one number"
            raise Misshapen(
                f"returned {described(result)} for theta of shape {theta.shape}, but {self.quantity.words} {wanted}"
            )
        return values.reshape(theta.shape * order)

    def _model_of(self, eta: Array, count: int) -> tuple[Array, Array]:
        """Coefficients and a design that give this one eta in every row."""
        return np.concatenate([np.zeros_like(eta), eta]), np.ones((count, 2))

    def _one_row(self, y: Array, eta: Array) -> Array:
        values = self.model_value(*self._model_of(eta, len(y)), y)
        row = (1, slice(None)) if self.truth.several else (1,)
        return values[row * (self.quantity.order or 0)] / (1 if self.averages else len(y))


def _array(result: Any) -> Array:
    return result.view(np.ndarray) if isinstance(result, Traced) else np.asarray(result)
