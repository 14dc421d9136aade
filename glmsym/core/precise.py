"""High-precision values of expressions. Arb's balls show when digits are lost, and the precision rises to match."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from glmsym.core.errors import GlmsymError
from glmsym.core.functions import TABLE
from glmsym.core.nodes import (
    DELTA,
    LENGTH,
    Average,
    Below,
    Covariance,
    Last,
    LogSum,
    Other,
    Peak,
    Product,
    Series,
    Terms,
    Total,
    When,
    ZeroSum,
    inputs,
)
from glmsym.runtime.elementary import with_zero_row_sums

Point = Mapping[sp.Symbol, Any]  # a number for each symbol, or a sequence of them for a Component
Balls = dict[sp.Symbol, Any]  # the same in balls; a vector is a column
Program = Callable[[Balls], Any]

PRECISIONS = (128, 400, 1400, 3200, 7000)
MAX_SERIES_TERMS = 5000
NAN = arb("nan")


class Unresolved(Exception):
    """A series is too long to sum, at any precision."""


def balls(point: Point) -> Balls:
    return {
        symbol: np.array([[arb(entry)] for entry in value]) if isinstance(value, Sequence) else arb(value)
        for symbol, value in point.items()
    }


def value(expression: sp.Expr, point: Point, *, floor: float = 0.0) -> Any:
    """The nearest float (an array, for a vector or matrix), or NaN where it is undefined or cannot be resolved."""
    run, at = program(expression), balls(point)
    return resolve(lambda: run(at), floor=floor)


def resolve(compute: Callable[[], Any], *, floor: float = 0.0) -> Any:
    """Run `compute` at rising precision until its balls pin down floats, or are narrower than `floor`."""
    for bits in PRECISIONS:
        with ctx.workprec(bits):
            try:
                result = compute()
            except Unresolved:
                return math.nan
            floats = (
                [_pinned(ball, floor) for ball in np.ravel(result)] if _is_array(result) else [_pinned(result, floor)]
            )
        if not any(map(math.isnan, floats)):
            break
    return np.reshape(floats, np.shape(result)) if _is_array(result) else floats[0]


def _pinned(ball: Any, floor: float) -> float:
    if ball.rel_accuracy_bits() >= 56 or float(ball.abs_lower()) == math.inf:
        return float(ball)
    if not ball.is_finite():
        return math.nan
    if float(ball.rad()) <= floor:
        return 0.0 if ball.contains(0) else float(ball)
    return math.nan


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | list)


def _length(at: Balls) -> int:
    return max(len(value) for value in at.values() if _is_array(value))


@lru_cache(maxsize=20_000)
def program(node: sp.Expr) -> Program:
    """A function that evaluates `node` at the current precision."""
    if node == LENGTH:
        return lambda at: arb(_length(at))
    if node == DELTA:
        return lambda at: np.eye(_length(at), dtype=int).astype(object) * arb(1)
    if node.is_Symbol:
        return lambda at: at[node]
    if node.is_Rational:
        exact = arb(node.p)
        return (lambda at: exact) if node.q == 1 else (lambda at: exact / node.q)
    if not node.args:
        constant = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler}.get(node)
        return lambda at: constant() if constant else arb(float(node)) if node.is_extended_real else NAN
    if isinstance(node, Series | LogSum | Average | Covariance):
        return _series_program(node)
    parts = [program(argument) for argument in node.args]
    if isinstance(node, When):
        return lambda at: parts[2](at) if parts[0](at) == parts[1](at) else parts[3](at)
    if isinstance(node, Below):
        return lambda at: parts[2](at) if parts[0](at) < parts[1](at) else parts[3](at)
    if node.is_Add or node.is_Mul:
        operator = add if node.is_Add else mul
        return lambda at: reduce(operator, [part(at) for part in parts])
    if node.is_Pow:
        return lambda at: parts[0](at) ** parts[1](at)
    if node.func in _REDUCTIONS:
        return lambda at: _REDUCTIONS[node.func](parts[0](at))
    if node.func not in TABLE:
        raise GlmsymError(f"{node} is needed, and has no numerical form here")
    function = TABLE[node.func].precise
    if function is None:
        return program(TABLE[node.func].meaning(*node.args))  # type: ignore[misc]

    def call(at: Balls) -> Any:
        arguments = [part(at) for part in parts]
        return (
            np.frompyfunc(function, len(parts), 1)(*arguments)
            if any(map(_is_array, arguments))
            else function(*arguments)
        )

    return call


_REDUCTIONS: dict[Any, Callable[[Any], Any]] = {
    Total: np.sum,
    Product: np.prod,
    Peak: lambda column: reduce(arb.max, column.ravel()),
    Last: lambda column: column[-1, 0],
    Other: np.transpose,
    ZeroSum: with_zero_row_sums,
}


def _series_program(node: sp.Expr) -> Program:
    series = node if isinstance(node, Series) else node.args[0]
    term = sp.exp(series.args[0], evaluate=False) if isinstance(series, Terms) else series.args[0]
    index, symbols = series.args[1], inputs(series)
    height, first, last = (program(part) for part in (term, *series.args[2:]))
    weighted = [program(part) for part in node.args[1:]] if isinstance(node, Average | Covariance) else []
    remembered: dict[Any, list[tuple[int, Any]]] = {}

    def run(at: Balls) -> Any:
        key = (ctx.prec, *(at[symbol].mid().man_exp() if at[symbol].is_finite() else None for symbol in symbols))
        if key not in remembered:
            if len(remembered) > 200:
                remembered.clear()
            remembered[key] = _terms(lambda j: height(at | {index: arb(j)}), float(first(at)), float(last(at)))
        terms = remembered[key]
        total = sum((size for _, size in terms), arb(0))
        if not weighted:
            return total if isinstance(node, Series) else total.log()
        values = [np.array([part(at | {index: arb(j)}) for j, _ in terms]) for part in weighted]
        weights = np.array([size for _, size in terms]) / total
        if isinstance(node, Average):
            return np.sum(weights * values[0])
        return np.sum(weights * (values[0] - np.sum(weights * values[0])) * values[1])

    return run


def _terms(term: Callable[[int], Any], first: float, last: float) -> list[tuple[int, Any]]:
    """Every term that matters, outwards from the largest. The rest is dropped, so these balls are not rigorous."""
    if not first <= last:
        return []
    if last - first < 300:
        return [(j, term(j)) for j in range(int(first), int(last) + 1)]
    peak, step = int(first if math.isfinite(first) else min(0, last)), 1
    while step:  # climb with a step that doubles on success and halves on failure
        better = [j for j in (peak + step, peak - step) if first <= j <= last and abs(term(j)) > abs(term(peak))]
        peak, step = (better[0], 2 * step) if better else (peak, step // 2)
        if abs(peak) > 10**12:
            raise Unresolved
    top, stride = term(peak), 1
    negligible = abs(top) * arb(2) ** -min(ctx.prec, 180)
    if first < peak < last and (bend := float((top**2 / term(peak - 1) / term(peak + 1)).log())) > 0:
        # A wide peak that vanishes on both sides is so smooth that every s-th term, times s, gives the same sum.
        ends = (end for end in (first, last) if math.isfinite(end))
        stride = max(1, int(bend**-0.5 / 4)) if all(abs(term(int(end))) < negligible for end in ends) else 1
    terms = [(peak, top * stride)]
    for direction in (stride, -stride):
        j, small = peak + direction, 0
        while first <= j <= last and small < 2:
            terms.append((j, term(j) * stride))
            j, small = j + direction, 0 if abs(terms[-1][1]) > negligible else small + 1
            if len(terms) > MAX_SERIES_TERMS:
                raise Unresolved
    return terms
