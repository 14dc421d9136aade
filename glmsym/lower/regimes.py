"""Choosing among forms: one that serves everywhere if possible, or else a few thresholds between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import sympy as sp

from glmsym.core.nodes import Below
from glmsym.core.numpy_form import evaluate
from glmsym.runtime.family import Array

MAX_SWITCHES = 4

_ROUND = "1 1/2 2 5 10 1/10 20 3 50 100 30 1/100 200 300 1/1000 1000"
_THRESHOLDS = [sp.S.Zero, *(side * sp.Rational(text) for text in _ROUND.split() for side in (1, -1))]


@dataclass(frozen=True, eq=False)
class Candidate:
    form: sp.Expr
    passes: Array  # at each point of the grid


@lru_cache(maxsize=20_000)
def cost(form: sp.Expr) -> int:
    """Operations, with a shared part counted once and a function as several."""
    nodes = {node for node in sp.preorder_traversal(form) if node.args}
    return sum(4 if node.is_Function else len(node.args) - 1 for node in nodes)


def with_regimes(
    candidates: Sequence[Candidate],
    switches: Sequence[sp.Expr],
    eta: Sequence[sp.Symbol],
    columns: Mapping[sp.Symbol, Array],
) -> tuple[sp.Expr, Array]:
    """The best arrangement of the candidates, and the points at which it is accurate."""
    if perfect := [candidate for candidate in candidates if candidate.passes.all()]:
        best = min(perfect, key=lambda candidate: cost(candidate.form))
        return best.form, best.passes
    plain = [
        s.as_independent(*eta, as_Add=False)[1] if s.as_coeff_Mul()[1] in eta else s for s in switches if s.has(*eta)
    ]
    subjects = sorted(dict.fromkeys([*eta, *plain]), key=cost)[:24]
    subjects += [
        sp.Abs(subject, evaluate=False) for subject in subjects if not (subject.is_positive or subject.is_negative)
    ]
    features = {subject: evaluate(subject, columns) for subject in subjects}
    # Far tails count for less than the values at which models are used.
    worth = 1 / (1 + np.max([np.abs(columns[symbol]) for symbol in eta], axis=0) / 10)
    outcomes = [_overlaid(default, candidates, features, worth, 1 if len(eta) == 1 else 3) for default in candidates]
    return min(outcomes, key=lambda outcome: (round(worth @ ~outcome[1], 9), cost(outcome[0])))


@dataclass(frozen=True, eq=False)
class _Switch:
    """`candidate` takes over where `ranks`, which are side * subject, lie below a threshold from `reach` to `limit`."""

    merit: tuple[float, ...]
    candidate: Candidate
    subject: sp.Expr
    side: int
    ranks: Array
    reach: float
    limit: float


def _overlaid(
    default: Candidate, candidates: Sequence[Candidate], features: Mapping[sp.Expr, Array], worth: Array, room: int
) -> tuple[sp.Expr, Array]:
    """Greedily hand one side of a threshold to another form, never losing a point that was right."""
    form, right = default.form, default.passes
    for _ in range(MAX_SWITCHES):
        switches = [switch for candidate in candidates for switch in _switches(candidate, right, features, worth, room)]
        if not switches:
            break
        best = max(switches, key=lambda switch: switch.merit)
        threshold = _between(best.ranks, best.reach, best.limit)
        sides = (best.candidate.form, form)[:: best.side]
        form = Below(best.subject, best.side * threshold, *sides)
        right = np.where(best.ranks < float(threshold), best.candidate.passes, right)
    return form, right


def _switches(
    candidate: Candidate, right: Array, features: Mapping[sp.Expr, Array], worth: Array, room: int
) -> Iterator[_Switch]:
    mends, breaks = candidate.passes & ~right, right & ~candidate.passes
    for (subject, values), side in product(features.items() if mends.any() else (), (1, -1)):
        ranks = np.nan_to_num(side * values, nan=side * np.inf, posinf=np.inf, neginf=-np.inf)
        limit = np.min(ranks[breaks], initial=np.inf)
        if (gained := mends & (ranks < limit)).any():
            reach = ranks[gained].max()
            spare = int(np.count_nonzero((reach < ranks) & (ranks < limit) & candidate.passes))
            if spare >= room:  # a threshold with no points to spare is a coincidence of rounding
                merit = (round(worth @ gained, 9), min(spare, len(ranks) // 25), -cost(candidate.form), -cost(subject))
                yield _Switch(merit, candidate, subject, side, ranks, reach, limit)


def _between(ranks: Array, reach: float, limit: float) -> sp.Expr:
    """A round number well inside the stretch on which both forms are right."""
    both = np.unique(ranks[(reach < ranks) & (ranks < limit) & np.isfinite(ranks)])
    low, high = (both[len(both) // 5], both[-1 - len(both) // 5]) if len(both) > 1 else (reach, limit)
    for number in _THRESHOLDS:
        if low <= number <= high and reach < number < limit:
            return number
    middle = float(np.sinh(np.mean(np.arcsinh(np.clip([low, high], -1e300, 1e300)))))
    rounded = (sp.Rational(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if reach < number < limit), sp.Rational(middle))
