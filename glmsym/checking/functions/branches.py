"""Where a function switches from one formula to another, found by following its comparisons."""

from operator import ne

import numpy as np

from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import Rows
from glmsym.core.tolerance import LIMIT

_BITS = 80
_ROUNDS = 7
_PIECES = 4
_MOST = 24  # brackets followed at once
_OPERATIONS = 40_000  # spent on finding brackets, and as many again on narrowing them
_BESIDE = (1e-9, 1e-3, 0.03, 0.15)

Bracket = tuple[np.ndarray, np.ndarray]  # two rows, each y followed by eta, that take different paths


def branch_rows(subject: Subject, rows: Rows) -> Rows | None:
    """Rows at and on both sides of each switch that lies between two of `rows`."""
    _, some = subject.exactly(rows[:: len(rows) // 5 + 1], _BITS)
    affordable = 1 + _OPERATIONS // (1 + max(path.operations for path in some))
    rows, most = _thinned(rows, affordable), min(_MOST, 1 + affordable // (_ROUNDS * (_PIECES + 1)))
    table, paths = np.column_stack([rows.y, rows.eta]).astype(float), _paths(subject, rows)
    switches = [
        (table[a], table[b], paths[a], paths[b]) for a, b in _neighbours(subject, table) if paths[a] != paths[b]
    ]
    brackets = _distinct(switches, most)
    for turn in range(3 * _ROUNDS if brackets else 0):
        points = np.concatenate([_cut(subject, *bracket) for bracket in brackets])
        paths = _paths(subject, _as_rows(rows, points))
        starts = [a for a in range(len(points) - 1) if (a + 1) % (_PIECES + 1) and paths[a] != paths[a + 1]][:most]
        brackets = [(points[a], points[a + 1]) for a in starts] or brackets
        # Where two comparisons turn inside one bracket, a narrow window may lie between them.
        may_split = most > 2 and any(sum(map(ne, paths[a], paths[a + 1])) > 1 for a in starts)
        if turn >= _ROUNDS and not may_split:
            break
    around = np.concatenate([table[:0], *(_around(subject, table, *bracket) for bracket in brackets)])
    if not len(around):
        return None
    found = _as_rows(rows, np.unique(around, axis=0))
    eta = found.eta.reshape(len(found), -1)
    lower, upper = np.resize(np.array(subject.truth.link.bounds), (eta.shape[1], 2)).T
    return found[((lower < eta) & (eta < upper) & (np.abs(eta) <= LIMIT)).all(axis=1)]


def _thinned(rows: Rows, count: int) -> Rows:
    """For a long function, the rows of fewer values of y, and then of eta."""
    _, group = np.unique(rows.y, axis=0, return_inverse=True)
    kept = np.linspace(group.max(), 0, max(1, min(count, len(rows)) * (group.max() + 1) // len(rows))).round()
    rows = rows[np.isin(group, kept)]
    return rows[:: max(1, len(rows) // count)]


def _paths(subject: Subject, rows: Rows) -> list[tuple[int, ...]]:
    return [tuple(path.turns) for path in subject.exactly(rows, _BITS)[1]]


def _as_rows(like: Rows, table: np.ndarray) -> Rows:
    y, eta = np.split(table, [like.y[0].size], axis=1)
    return Rows(y.reshape(-1, *like.y.shape[1:]).astype(like.y.dtype), eta.reshape(-1, *like.eta.shape[1:]))


def _neighbours(subject: Subject, table: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of rows that are next to each other in one column, and equal in the others."""
    first = table.shape[1] - subject.body.eta[0].size
    pairs: list[tuple[int, int]] = []
    for column in range(0 if subject.truth.support.kind in ("interval", "integers") else first, table.shape[1]):
        others = np.delete(table, column, axis=1)
        order = np.lexsort([table[:, column], *others.T])
        is_pair = (others[order[1:]] == others[order[:-1]]).all(axis=1)
        pairs += zip(order[:-1][is_pair], order[1:][is_pair], strict=True)
    return pairs


def _distinct(
    switches: list[tuple[np.ndarray, np.ndarray, tuple[int, ...], tuple[int, ...]]], most: int
) -> list[Bracket]:
    """One for each stretch of a column, and each comparison that first turns out differently there."""
    kinds: dict[object, Bracket] = {}
    for low, high, before, after in switches:
        column = int(np.argmax(low != high))
        turn = next((place for place, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), -1)
        kinds.setdefault((column, low[column], high[column], turn), (low, high))
    return list(kinds.values())[:: len(kinds) // most + 1]


def _cut(subject: Subject, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    points = np.linspace(low, high, _PIECES + 1)
    if subject.truth.support.kind == "integers":
        points[:, 0] = np.round(points[:, 0])
    return points


def _around(subject: Subject, table: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The ends of a bracket, the roundest number in it and, for a switch in eta, points beside it at three y."""
    column = int(np.argmax(low != high))
    ends = [low[column], high[column]]
    roundest = next(
        r for digits in range(17) if ends[0] <= (r := float(f"{np.mean(ends):.{digits}e}")) <= ends[1] or digits == 16
    )
    if column == 0:
        etas = np.unique(table[:, 1:], axis=0)
        etas = np.vstack([low[1:], etas[:: max(len(etas) // 6, 1)]])
        support = subject.truth.support
        if support.kind == "interval":  # just inside an edge, one rounding of y decides the value
            edges = np.array([support.lower, support.upper])
            ends = [y for y in (*ends, roundest) if y in edges or not np.isclose(y, edges, rtol=1e-5, atol=1e-6).any()]
        return np.array([[y, *eta] for y in ends for eta in etas]).reshape(-1, table.shape[1])
    values = [*ends, roundest, *(roundest + side * step * (abs(roundest) or 1) for side in (-1, 1) for step in _BESIDE)]
    first = table.shape[1] - subject.body.eta[0].size
    ys = np.unique(table[:, :first], axis=0)
    rows = np.array([[*y, *low[first:]] for y in (low[:first], ys[0], ys[len(ys) // 2]) for _ in values])
    rows[:, column] = values * 3
    return rows
