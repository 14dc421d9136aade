"""Sets of values of the response: sample points, and fixed quadrature rules."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product

import numpy as np

from glmsym.checking.notes.meaning.bells import bell_rule
from glmsym.checking.notes.meaning.values import Batch, OutOfRange, Unbatchable, Undecided, Value, rank, stacked
from glmsym.checking.notes.meaning.world import EXTENT, Env
from glmsym.checking.notes.syntax.tree import Node, make, number, substituted, symbol

INFINITY = number(np.inf)
_ZERO = number(0)
_TERMS = 160
_NARROW = np.exp(np.arange(57) * 0.175 - 5.4)
_COUNTS = (2, 1, 4, 0, 3)
_CLASSES = (1, 1, 3, 3, 1, 2, 2, 1)
_FRACTIONS = (0.65, 0.3, 0.85, 0.2, 0.45)


@dataclass(frozen=True, eq=False)
class Support:
    """Kinds: interval, integers, points, fractions (of `upper`), classes, counts (of `upper`), simplex and vectors."""

    kind: str
    lower: Node = _ZERO
    upper: Node = INFINITY
    points: tuple[float, ...] = ()
    has_atom: bool = False  # whether the lower end of an interval has a probability of its own
    is_narrow: bool = False  # whether every integrand is known to die away outside (0.005, 80), so few nodes will do
    length: int = 0  # of vectors, where the text fixes it

    @property
    def key(self) -> tuple[object, ...]:
        return self.kind, self.lower.key, self.upper.key, self.points, self.has_atom, self.length

    @property
    def is_multivariate(self) -> bool:
        return self.kind in ("classes", "counts", "simplex", "vectors")

    def with_values(self, values: Mapping[str, Node]) -> "Support":
        return replace(self, lower=substituted(self.lower, values), upper=substituted(self.upper, values))

    def __str__(self) -> str:
        lower, upper = (_shown(bound) for bound in (self.lower, self.upper))
        listed = ", ".join(f"{point:g}" for point in self.points)
        texts = {"interval": f"({lower}, {upper})", "integers": f"{lower}, …, {upper}", "points": f"{{{listed}}}"}
        return texts.get(self.kind, f"the {self.kind}").replace(", …, ∞", ", …")

    def sample(self, env: Env, turn: int) -> Value:
        """A point of the set. Successive turns give different points."""
        size = env.world.size
        if self.kind == "points":
            return self.points[-1 - turn % len(self.points)]
        if self.kind == "classes":
            seed = env.world.seed
            return np.eye(size)[(_CLASSES[seed % len(_CLASSES)] + turn - seed - 1) % size]
        if self.kind in ("simplex", "vectors"):
            if self.length:
                return 4 * env.world.draw("§point")[turn % EXTENT, 0, : self.length] - 1.5
            entries = np.array([_FRACTIONS[(turn * (n + 1) + n) % 5] + 0.013 * turn * n % 0.1 for n in range(size)])
            return entries / entries.sum() if self.kind == "simplex" else 3 * entries - 1
        lower, upper = self._bounds(env)
        if self.kind == "counts":
            points = _compositions(int(upper), size)
            return points[(4 + 7 * turn + turn // 3) % len(points)]
        if self.kind == "interval":
            fraction = _FRACTIONS[turn % 5]
            if np.isfinite(upper):
                return lower + fraction * (upper - lower) if np.isfinite(lower) else upper - 2 * fraction
            return round(lower + 2 * fraction if np.isfinite(lower) else 3 * fraction - 0.7, 6)
        count = min(max(lower, -1) + _COUNTS[turn % 5], upper)
        return float(count / upper if self.kind == "fractions" else count)

    def rule(self, env: Env) -> tuple[Value, Value]:
        """The nodes and weights for adding or integrating over the set."""
        if self.kind == "points":
            return np.array(self.points), np.ones(len(self.points))
        if self.kind == "classes":
            return np.eye(env.world.size), np.ones(env.world.size)
        if self.kind == "simplex" and env.world.size == 3:
            env.world.trace.marks.add("rough")
            return _triangle()
        if self.length:
            return bell_rule(env, self.length)
        if self.kind in ("simplex", "vectors"):
            raise Undecided("integrals over several variables are not checked")
        lower, upper = self._bounds(env)
        if self.is_narrow:
            return _NARROW, _NARROW * 0.175
        if self.kind == "interval":
            nodes, widths = _double_exponential(lower, upper)
            return (np.append(lower, nodes), np.append(1.0, widths)) if self.has_atom else (nodes, widths)
        if self.kind == "counts":
            nodes = _compositions(int(upper), env.world.size)
        else:
            nodes = np.arange(max(lower, -_TERMS), min(upper, max(lower, 0) + _TERMS) + 1)
        return nodes / upper if self.kind == "fractions" else nodes, np.ones(len(nodes))

    def _bounds(self, env: Env) -> tuple[float, float]:
        lower, upper = env.value(self.lower), env.value(self.upper)
        if type(lower) is not float or type(upper) is not float:
            raise Unbatchable("the limits of a sum or an integral are not numbers")
        whole = all(np.isinf(bound) or (bound.is_integer() and abs(bound) <= _TERMS) for bound in (lower, upper))
        if not lower < upper or (self.kind != "interval" and not whole) or (self.kind == "counts" and upper > 9):
            raise OutOfRange("the limits of a sum or an integral are out of range")
        return lower, upper

    def total(self, env: Env, integrand: Callable[[Value], Value], weights: Value = None) -> Value:
        """The sum or integral of a function of the variable, times `weights` at the nodes."""
        nodes, widths = self.rule(env)
        widths = widths if weights is None else widths * weights
        terms = self.at_nodes(env, integrand, widths > 1e-18 * widths.max() if weights is not None else None)
        terms = (np.asarray(terms).T * widths).T
        is_finite = np.isfinite(terms).reshape(len(terms), -1).all(axis=1)
        unbounded = self.kind == "interval" or (self.kind == "integers" and len(nodes) > _TERMS)
        # Overflow far out in a tail is harmless if the terms beside it have died away.
        kept = np.flatnonzero(is_finite)
        if len(kept) < (len(nodes) / 4 if unbounded else len(nodes)) or kept[-1] - kept[0] >= len(kept):
            raise OutOfRange("a sum or an integral is undefined at the values tried")
        terms = terms[kept]
        result, scale = terms.sum(axis=0), np.abs(terms).sum(axis=0).max() + 1e-300
        if unbounded:
            env.world.trace.marks.add("rough")
            smooth = terms[self.has_atom :]
            ends = smooth[[0, -1]] if self.kind == "interval" else smooth[-1:]
            halved = np.abs(2 * smooth[::2].sum(axis=0) - smooth.sum(axis=0)).max() if self.kind == "interval" else 0
            if np.abs(ends).max() > 1e-6 * scale or halved > 1e-3 * scale:
                raise OutOfRange("a sum or an integral does not converge at the values tried")
        return result if result.ndim else float(result)

    def at_nodes(self, env: Env, function: Callable[[Value], Value], wanted: Value = None) -> Value:
        nodes, _ = self.rule(env)
        env.world.meter.left -= 20
        if nodes.ndim == 1 and len(nodes) > 3:
            try:
                values = function(nodes.view(Batch))
                if rank(values) == 0:
                    return np.broadcast_to(np.asarray(values), len(nodes))
            except Unbatchable:
                pass
        found = {}
        for n, node in enumerate(nodes):
            try:
                if wanted is None or wanted[n]:
                    found[n] = function(node if nodes.ndim > 1 else float(node))
            except OutOfRange:
                if self.kind != "interval" and len(nodes) < _TERMS:
                    raise
        some = stacked(list(found.values()))
        values = np.zeros((len(nodes), *some.shape[1:]))
        values[list(found)] = some
        return values


@cache
def read_support(text: str) -> Support:
    """A support as distributions.toml writes it."""

    def bound(part: str) -> Node:
        if part.startswith("-"):
            return make("neg", bound(part[1:]))
        return INFINITY if part in ("oo", "...") else number(int(part)) if part.isdigit() else symbol(part)

    if text[0] not in "({":
        kind, _, total = text.partition(" of ")
        return Support(kind, upper=bound(total or "oo"))
    parts = re.split(r",\s*", text[1:-1])
    if text[0] == "{" and "..." not in parts:
        return Support("points", points=tuple(map(float, parts)))
    return Support("interval" if text[0] == "(" else "integers", bound(parts[0]), bound(parts[-1]))


def _shown(bound: Node) -> str:
    return "−" + _shown(bound.args[0]) if bound.kind == "neg" else bound.text.replace("inf", "∞") or bound.typed


@cache
def _compositions(total: int, parts: int) -> Value:
    if parts > 4:
        raise Undecided("there are too many classes to list")
    return np.array([point for point in product(range(total + 1), repeat=parts) if sum(point) == total], dtype=float)


@cache
def _triangle() -> tuple[Value, Value]:
    """A product of Gauss rules over three shares that add up to 1, with its nodes crowded towards the edges."""
    t, widths = np.polynomial.legendre.leggauss(14)
    t = (t + 1) / 2
    share, widths = t * t * (3 - 2 * t), 3 * widths * t * (1 - t)
    first, split = (grid.ravel() for grid in np.meshgrid(share, share, indexing="ij"))
    nodes = np.column_stack([first, (1 - first) * split, (1 - first) * (1 - split)])
    return nodes, np.outer(widths, widths).ravel() * (1 - first)


@lru_cache(maxsize=64)
def _double_exponential(lower: float, upper: float) -> tuple[Value, Value]:
    """A trapezoidal rule after a change of variable that makes the integrand die away doubly exponentially."""
    if np.isinf(lower) and np.isinf(upper):
        nodes, weights = _double_exponential(0.0, np.inf)  # in two halves, for densities with a kink at zero
        return np.concatenate([-nodes[::-1], nodes]), np.concatenate([weights[::-1], weights])
    if np.isinf(lower) or np.isinf(upper):
        t, step = np.linspace(-5.5, 4.6, 203, retstep=True)
        distance = np.exp(np.sinh(t))
        return lower + distance if np.isinf(upper) else upper - distance, step * distance * np.cosh(t)
    t, step = np.linspace(-4.25, 4.25, 171, retstep=True)
    fraction = 1 / (1 + np.exp(-np.sinh(t)))
    return lower + (upper - lower) * fraction, step * (upper - lower) * fraction * (1 - fraction) * np.cosh(t)
