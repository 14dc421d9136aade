"""The true value of each quantity at rows of y and eta, and how far float64 may miss it."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from glmsym.build.cache import load_solver
from glmsym.build.loading import in_float64
from glmsym.checking.functions.quantities import Quantity
from glmsym.core.errors import GlmsymError, VerificationError
from glmsym.core.functions import TABLE
from glmsym.core.nodes import Series, Terms
from glmsym.core.precise import Point, Unresolved, balls, program, resolve
from glmsym.core.tails import with_complements
from glmsym.core.tolerance import ABSOLUTE, LIMIT, RELATIVE, TINY, nudged
from glmsym.derivation.dispersion import MU
from glmsym.derivation.pipeline import Derivation, derive
from glmsym.derivation.probes import concrete
from glmsym.derivation.reference import Reference
from glmsym.runtime.family import Array
from glmsym.spec.source import Spec, checked_link

CLASSES = 4  # what a symbolic length is tried at, unless the function fixes another
HUGE = 1e300  # so near to overflow that one more factor of y may tip it over
QUADRATURE = 1e-7  # the relative accuracy trusted where a quantity has no closed form,
QUADRATURE_REACH = 2.5  # and how far from the typical eta

_SERIES_REACH = 3.0
_NEGLIGIBLE = ABSOLUTE * 1e-6
_CHEAP_BITS = 400  # beyond this, special functions take milliseconds each

_derivations: dict[str, Derivation] = {}


@dataclass(frozen=True)
class Rows:
    y: Array
    eta: Array

    def __len__(self) -> int:
        return len(self.eta)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.y[index], self.eta[index])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(np.concatenate([self.y, other.y]), np.concatenate([self.eta, other.eta]))


def largest(values: Array) -> Array:
    """The largest magnitude in each row."""
    return np.asarray(np.abs(values).max(axis=tuple(range(1, values.ndim))))


def rough_value(expression: sp.Expr, point: Point) -> float:
    """At the current precision, which by default is float64's, and enough for ordinary rows."""
    ball = program(expression)(balls(point))
    return float(ball) if ball.is_finite() else math.nan


def derived(spec: Spec, link: str | None) -> Derivation:
    link = checked_link(link)
    if (key := json.dumps([spec.as_table(), link])) not in _derivations:
        _derivations[key] = derive(spec, link)
    return _derivations[key]


class Truth:
    """One model at one setting of its known parameters.

    With `all_classes`, eta has a column for the reference class too, as it does in most softmax code.
    """

    def __init__(
        self, derivation: Derivation, known: dict[str, float], all_classes: bool = False, classes: int = CLASSES
    ) -> None:
        self.derivation, self.model, self.known, self.all_classes = derivation, derivation.model, known, all_classes
        self.classes = classes
        self.link, self.likelihood = derivation.glm()
        self.reference = Reference(self.model, replace(self.link, has_reference=False) if all_classes else self.link)
        self.setting = {symbol: known[symbol.name] for symbol in self.model.known}
        self.support = concrete(self.model.support, self.setting)
        self.several = len(self.link.eta) > 1 or self.model.size is not None
        self._values: dict[tuple[str, Any, Any], Any] = {}
        self._step = cache(self._step_inwards)
        self._saturated = cache(self._greatest_log_likelihood)
        self.closed_form = cache(self._closed_form)

    @cached_property
    def module(self) -> ModuleType | None:
        """The generated solver. It only points to places worth a closer look, unless there is no closed form."""
        try:
            return load_solver(self.model.spec, self.derivation.asked_link, derivation=self.derivation)
        except VerificationError:
            return None

    def __call__(self, quantity: Quantity, rows: Rows, *, cheaply: bool = False) -> Array:
        """Correctly rounded; NaN where the value is undefined or out of reach, which is nearer if `cheaply`."""
        if self.is_integrated(quantity):
            return self._integrated(quantity, rows)
        ys = map(_hashable, rows.y.tolist()) if quantity.uses_y else [None] * len(rows)
        values = []
        for y, eta in zip(ys, map(_hashable, rows.eta.tolist()), strict=True):
            if (found := self._values.get(key := (quantity.role, y, eta))) is None:
                found = self._row(*key, cheaply)
                if not (cheaply and np.isnan(found).any()):
                    self._values[key] = found
            values.append(found)
        return np.asarray(quantity.sign * np.array(np.broadcast_arrays(*values)))

    def needs_series(self, quantity: Quantity) -> bool:
        return bool(
            (self.likelihood.log_likelihood if quantity.order == 0 else self.likelihood.gradient[0]).has(Series, Terms)
        )

    @cached_property
    def reach(self) -> float:
        """How far eta may go: a series that depends on it soon has too many terms to sum."""
        return _SERIES_REACH if self.likelihood.gradient[0].has(Series, Terms) else LIMIT

    def is_integrated(self, quantity: Quantity) -> bool:
        return not quantity.uses_y and self.closed_form(quantity.role) is None

    @np.errstate(all="ignore")
    def allowance(self, quantity: Quantity, rows: Rows, expected: Array) -> Array:
        """The error allowed in each row, before the condition number is taken into account."""
        slack = (QUADRATURE if self.is_integrated(quantity) else RELATIVE) * largest(expected) + TINY
        if self.is_integrated(quantity):
            return slack + QUADRATURE * 1e-3
        if quantity.has_absolute_allowance:
            # Near mu = y, terms of the size of y or 1/y cancel in any formula.
            size = np.where(rows.y == 0, 1, np.maximum(np.abs(rows.y), 1 / np.abs(rows.y)))
            slack += ABSOLUTE * largest(size)
        return slack

    @np.errstate(all="ignore")
    def conditioning(self, quantity: Quantity, rows: Rows, values: Callable[[Rows], Array]) -> Array:
        """How far the true `values` move when eta is rounded a few hundred times."""
        columns = rows.eta.reshape(len(rows), -1)
        moved = np.vectorize(nudged, otypes=[float])(columns)
        if quantity.order == 2 and all(0 not in bounds for bounds in self.link.bounds):
            moved = np.where(np.abs(columns) < 1e-9, columns + nudged(0), moved)  # a Hessian may cross zero there
        change, here = np.zeros(len(rows)), values(rows)
        for is_moved in np.eye(columns.shape[1], dtype=bool):
            there = values(Rows(rows.y, np.where(is_moved, moved, columns).reshape(rows.eta.shape)))
            change += np.nan_to_num(largest(there - here), posinf=0)
        return change

    @np.errstate(all="ignore")
    def quick(self, quantity: Quantity, rows: Rows, **changed: Any) -> Array:
        """The generated module's value, with some known parameters changed."""
        eta = rows.eta[:, :-1] - rows.eta[:, -1:] if self.all_classes else rows.eta
        arguments = (rows.y, eta) if quantity.uses_y else (eta,)
        values = quantity.sign * self.in_float64(quantity)(*arguments, **self.known | changed)
        if self.all_classes and quantity.role in ("gradient", "hessian", "information"):
            for axis in range(1, values.ndim):
                values = np.concatenate([values, -values.sum(axis, keepdims=True)], axis)
        return np.asarray(values)

    def in_float64(self, quantity: Quantity) -> Any:
        assert self.module is not None
        return in_float64(self.module, quantity.role)

    def point(self, y: Any, eta: Any) -> dict[sp.Symbol, Any]:
        point = self.reference.placed(self.setting, eta if self.several else [eta])
        if y is None:
            return point
        if self.support.kind == "classes":
            y = [float(y == code) for code in range(len(point[self.link.eta[0]]))]
        is_listed = len(self.model.response) > 1
        return point | dict(zip(self.model.response, y if is_listed else [y], strict=True))

    @cached_property
    def link_of_mean(self) -> sp.Expr | None:
        """eta as an expression in MU, the mean of y."""
        scaled, form = self.derivation.dispersion, self.derivation.form
        if scaled and scaled.parameter is not None and form and form.sufficient_statistic == self.model.response:
            return self.link.functions[0].xreplace(dict.fromkeys(self.model.parameters, scaled.parameter))
        return self.link.of_mean

    def in_eta(self, expression: sp.Expr) -> sp.Expr:
        return with_complements(expression.xreplace(self.link.parameters))

    def _closed_form(self, role: str) -> Any:
        """An expression, or a tuple of them, or a tuple of such tuples; None where there is no closed form."""
        if role not in ("mean", "variance"):
            return getattr(self.likelihood, role)
        entries = getattr(self.derivation.moments, role)
        return entries and _mapped(self.in_eta, entries)

    def _row(self, role: str, y: Any, eta: Any, cheaply: bool) -> Any:
        point = self.point(y, eta)
        if role == "deviance":
            return self._deviance(y, point, cheaply)
        entries, in_eta = self.closed_form(role), role in ("gradient", "hessian", "information")
        floor = _NEGLIGIBLE if role in ("log_likelihood", "gradient") else TINY * 1e-6
        values = np.array(_mapped(cache(lambda entry: self._resolved(entry, point, floor, cheaply)), entries))
        if role in ("gradient", "hessian") and self.reference.sure_orders(point) < 2:
            values = values * np.nan  # at a kink, either side's value will do
        if self.model.size is not None and role != "log_likelihood":
            values = values[0] if role in ("mean", "gradient") else values[0, 0]
            values = values[:, 0] if values.shape[1:] == (1,) else values
            if in_eta and self.reference.link.has_reference:
                values = values[(slice(None, -1),) * values.ndim]
        return values if (self.several if in_eta else not self.model.is_univariate) else values.item()

    def _resolved(self, expression: sp.Expr, point: Point, floor: float, cheaply: bool) -> Any:
        """The value, or its limit where the formula reads 0 log 0 or 0/0."""
        run, at, y = program(expression), balls(point), point.get(self.model.y, math.nan)
        most_bits = _CHEAP_BITS if cheaply and _is_special(expression) else math.inf
        at_edge = self.model.is_univariate and y in (self.support.lower, self.support.upper)
        if (step := self._step(expression, y) if at_edge else 0) is None:
            return math.nan
        at_zero = [symbol for symbol in self.link.eta if point[symbol] == 0]

        def compute() -> Any:
            if ctx.prec > most_bits:
                raise Unresolved
            moved = at | {self.model.y: arb(y) + step} if at_edge else at
            ball = run(moved)
            if not at_zero or self.model.size is not None or ball.is_finite():
                return ball
            # At a pole the two sides differ, and their union is never pinned down.
            right, left = (run(moved | dict.fromkeys(at_zero, side * arb(2) ** -100)) for side in (1, -2))
            return right.union(left)

        return resolve(compute, floor=floor)

    def _step_inwards(self, expression: sp.Expr, y: float) -> Any:
        """The step inwards from an edge of the support that gives the limit there; None if there is no finite one."""
        eta = [self.link.points[0][symbol] for symbol in self.link.eta]
        run, at = program(expression), balls(self.point(y, eta if self.several else eta[0]))
        tiny, side = arb(2) ** (-100 if y else -100_000), 1 if y == self.support.lower else -1
        with ctx.workprec(_CHEAP_BITS):
            if run(at).is_finite():
                return 0
            near, nearer = (run(at | {self.model.y: y + side * step}) for step in (tiny, tiny**2))
            return side * tiny if abs(near - nearer) < _NEGLIGIBLE else None

    def _deviance(self, y: Any, point: Point, cheaply: bool) -> float:
        scaled = self.derivation.dispersion
        if scaled and scaled.deviance is not None and self.likelihood.response:
            return float(self._resolved(self._unit_deviance, point, _NEGLIGIBLE, cheaply))
        scale = self.setting[scaled.dispersion] if scaled and scaled.scale == scaled.dispersion else 1
        fitted = self._resolved(self.likelihood.log_likelihood, point, _NEGLIGIBLE, cheaply)
        return float(2 * scale * (self._saturated(y) - fitted))

    @cached_property
    def _unit_deviance(self) -> sp.Expr:
        scaled: Any = self.derivation.dispersion
        deviance = with_complements(scaled.deviance.xreplace({MU: (self.likelihood.response or ())[0]}))
        return deviance if scaled.scale == scaled.dispersion else deviance / scaled.scale

    def _greatest_log_likelihood(self, y: Any) -> float:
        """With several parameters one row has no best fit, and a deviance is twice the loss."""
        if self.link.has_reference:
            counts = np.arange(self.classes) == y if self.support.kind == "classes" else y
            logs = np.log(np.maximum(counts, 1e-300))
            return float(
                self._row("log_likelihood", y, list(logs if self.all_classes else logs[:-1] - logs[-1]), False)
            )
        if self.several or not self.model.is_univariate:
            return 0.0
        return float(self._row("log_likelihood", y, self._best_eta(y), False))

    def _best_eta(self, y: float) -> float:
        """Far out, if the likelihood levels off there; NaN if it grows without end."""
        from scipy import optimize  # slow to import, and seldom needed

        def slope(eta: float) -> float:
            return float(np.arcsinh(np.clip(self._row("gradient", y, eta, False), -HUGE, HUGE)))

        start = self.link.typical[0]
        side = 1 if slope(start) > 0 else -1
        bound = self.link.bounds[0][side > 0]
        for power in range(50):
            reached = start + side * 4.0**power
            if is_last := side * (reached - bound) >= 0:
                reached = bound - side * 1e-15 * (abs(bound) or 1e-200)
            if slope(reached) * slope(start) <= 0:
                return float(optimize.brentq(slope, start, reached, xtol=1e-300, rtol=1e-12, disp=False))
            if is_last or abs(slope(reached) * reached) < _NEGLIGIBLE < abs(reached):
                return reached
        return math.nan

    def _integrated(self, quantity: Quantity, rows: Rows) -> Array:
        if self.module is None or not self.model.is_univariate:
            raise GlmsymError(f"{quantity.words} of {self.model.spec.name} has no closed form to check against")
        is_near = largest(rows.eta - (self.link.typical if self.several else self.link.typical[0])) <= QUADRATURE_REACH
        near = self.quick(quantity, rows[is_near]) if is_near.any() else self.quick(quantity, rows[:1])[:0]
        values = np.full((len(rows), *near.shape[1:]), np.nan)
        values[is_near] = near
        return values


@cache
def _is_special(expression: sp.Expr) -> bool:
    codes = [TABLE[node.func].code for node in expression.atoms(sp.Function) if node.func in TABLE]
    return expression.has(Series, Terms) or any("special." in code for code in codes)


def _hashable(row: Any) -> Any:
    return tuple(row) if isinstance(row, list) else row


def _mapped(function: Callable[[sp.Expr], Any], entries: Any) -> Any:
    return tuple(_mapped(function, entry) for entry in entries) if isinstance(entries, tuple) else function(entries)
