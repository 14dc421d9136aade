"""Steps, and the oracle that says how far each can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sympy as sp

from glmsym.core.nodes import Component, inputs
from glmsym.core.precise import Point, value
from glmsym.core.rational import factored


@dataclass(frozen=True)
class Verdict:
    status: Literal["proved", "agrees", "refuted", "undecided"]  # "agrees" is numerical
    detail: str = ""  # how it was established, or the counterexample

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")


@dataclass(frozen=True)
class Step:
    """One move of a derivation, without markup. `before` and `after` are expressions, or tuples of them."""

    rule: str
    before: Any
    after: Any
    verdict: Verdict


def equal(left: sp.Expr, right: sp.Expr, points: Sequence[Point]) -> Verdict:
    """Proved if the difference cancels as a fraction; otherwise compared in high precision at `points`."""
    if factored(left - right) == 0:
        return Verdict("proved", "the difference cancels")
    pairs = ((point, value(left, point, floor=1e-25), value(right, point, floor=1e-25)) for point in points)
    return agreement(pairs, "in high precision")


def agreement(
    pairs: Iterable[tuple[Point, Any, Any]], method: str, tolerance: float = 1e-12, enough: int = 3
) -> Verdict:
    """Whether two values agree at every point at which the second, the reference, is known."""
    compared = 0
    for point, got, expected in pairs:
        if not np.all(np.isfinite(expected)):
            continue
        if np.any(np.isnan(got)):
            return Verdict("undecided", f"it could not be evaluated at {describe(point)}")
        if not np.all(np.abs(got - expected) <= tolerance * (np.max(np.abs(expected)) + 1e-2)):
            shown = (np.array2string(np.squeeze(number), precision=6) for number in (got, expected))
            return Verdict("refuted", "{} against {} at {}".format(*shown, describe(point)))
        compared += 1
    if compared < enough:
        return Verdict("undecided", "too few points could be evaluated")
    return Verdict("agrees", f"{method} at {compared} points" if compared > 1 else method)


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: ("proved", "agrees", "undecided", "refuted").index(verdict.status))


def describe(point: Point, about: sp.Expr | None = None) -> str:
    """The values at a point, or only those that `about` uses."""
    shown = {symbol: point[symbol] for symbol in inputs(about)} if about is not None else point
    return ", ".join(
        f"{symbol} = " + (f"({', '.join(f'{v:.4g}' for v in at)})" if isinstance(symbol, Component) else f"{at:.6g}")
        for symbol, at in shown.items()
    )
