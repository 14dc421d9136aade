"""Finding the rows at which a function fails, and telling a wrong formula from a failure of float64."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmsym.checking.functions import sample
from glmsym.checking.functions.branches import branch_rows
from glmsym.checking.functions.exact import Exact, Untraceable
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import HUGE, Rows, largest
from glmsym.runtime.family import Array

BITS = (192, 1400, 3200)
_DENSE = 8000  # rows screened in float64
_MOST_EXACT = 60  # rows taken to the higher precisions


@dataclass(frozen=True)
class Comparison:
    subject: Subject
    rows: Rows
    got: Array
    expected: Array
    slack: Array

    @cached_property
    def failed(self) -> Array:
        return misses(self.got, self.expected, self.slack)

    @cached_property
    def distance(self) -> Array:
        """How far each row's eta is from an ordinary value."""
        return distance(self.subject, self.rows)


def distance(subject: Subject, rows: Rows) -> Array:
    eta = rows.eta.reshape(len(rows), -1)
    ends = np.resize(np.array(subject.truth.link.bounds), (eta.shape[1], 2))
    to_edge = np.abs(eta[:, :, None] - ends).min(axis=(1, 2))
    return np.maximum(largest(rows.eta - sample.typical(subject.truth)), -np.log(to_edge))


@np.errstate(all="ignore")
def misses(got: Array, expected: Array, slack: Array) -> Array:
    size = largest(expected)
    return np.isfinite(size) & ~(largest(got - expected) <= slack) & ~((size > HUGE) & (largest(got) == np.inf))


def compare(subject: Subject, rows: Rows, expected: Array | None = None) -> Comparison:
    truth, quantity = subject.truth, subject.quantity
    got, expected = subject.floats(rows), subject.expected(rows) if expected is None else expected
    slack = truth.allowance(quantity, rows, expected)
    if (doubtful := misses(got, expected, slack)).any():
        slack[doubtful] += truth.conditioning(quantity, rows[doubtful], subject.expected)
    return Comparison(subject, rows, got, expected, slack)


@dataclass(frozen=True)
class Examination:
    comparison: Comparison
    wrong: Array  # the rows known to differ in exact arithmetic
    not_traced: str | None  # why not
    screened: int  # further rows, held against the generated module only


def examine(subject: Subject) -> Examination:
    grid = subject.usable(sample.grid(subject.truth))
    if not subject.quantity.uses_y and subject.caller.style == "eta":
        grid = grid[np.unique(grid.eta, axis=0, return_index=True)[1]]
    suspects, screened = _screen(subject)
    found, not_traced = [sample.near_best_fit(subject.truth), suspects], None
    try:
        _require_faithful_trace(subject)
        found.append(branch_rows(subject, grid))
    except Untraceable as error:
        not_traced = str(error)
    rows = sum((subject.usable(more) for more in found if more), subject.body + grid)
    comparison = compare(subject, rows)
    if not_traced is None:
        try:
            wrong = _wrong_on_paper(comparison)
            if subject.truth.is_integrated(subject.quantity) and not wrong.any():
                comparison, wrong = _against_itself(comparison), wrong
            return Examination(comparison, wrong, None, screened)
        except Untraceable as error:
            not_traced = str(error)
    return Examination(comparison, _wrong_by_appearance(comparison), not_traced, screened)


def _screen(subject: Subject) -> tuple[Rows | None, int]:
    """Of many rows at which the function and the generated module disagree: the ends of each run, and a spread."""
    truth, quantity = subject.truth, subject.quantity
    if truth.module is None or truth.is_integrated(quantity):
        return None, 0
    rows = sample.dense(truth, _DENSE // (10 if subject.caller.of_mean or subject.caller.style == "model" else 1))
    rows = subject.usable(rows)
    got, quick = subject.floats(rows), subject.cut(truth.quick(quantity, rows))
    slack = truth.allowance(quantity, rows, quick)
    suspect = misses(got, quick, slack)
    if suspect.any():
        slack[suspect] += truth.conditioning(quantity, rows[suspect], lambda at: subject.cut(truth.quick(quantity, at)))
    places = np.flatnonzero(misses(got, quick, slack))
    if not len(places):
        return None, len(rows)
    inward = places[np.argsort(distance(subject, rows[places]), kind="stable")]
    side = (rows.eta[inward] > sample.typical(truth)).reshape(len(inward), -1).any(axis=1)
    nearest = np.concatenate([inward[side][:12], inward[~side][:12]])
    chosen = np.concatenate([nearest, places[:: len(places) // 24 + 1]])
    beside = np.clip(np.concatenate([nearest - 1, nearest + 1]), 0, len(rows) - 1)
    return rows[np.union1d(chosen, beside)], len(rows)


def _middles(numbers: Array) -> Array:
    return np.frompyfunc(Exact.middle, 1, 1)(numbers).astype(float)


def _radii(numbers: Array) -> Array:
    def radius(number: Exact) -> float:
        return 0.0 if isinstance(number.value, float) else float(number.value.rad())

    return np.nan_to_num(np.frompyfunc(radius, 1, 1)(numbers).astype(float), nan=np.inf, posinf=np.inf)


def _require_faithful_trace(subject: Subject) -> None:
    """Where float64 gives the true value, a trace that does not has lost its way."""
    comparison = compare(subject, subject.body)
    numbers, _ = subject.exactly(subject.body, BITS[0])
    slack = 1e4 * comparison.slack + largest(_radii(numbers))
    if np.any(misses(_middles(numbers), comparison.expected, slack) & ~comparison.failed & np.isfinite(slack)):
        raise Untraceable("it behaves differently on exact numbers")


@np.errstate(all="ignore")
def _judge_exactly(comparison: Comparison, places: Array, bits: int) -> tuple[Array, Array]:
    """For each of these rows: whether its exact value is surely wrong, and whether it is surely right."""
    subject, rows = comparison.subject, comparison.rows[places]
    numbers, paths = subject.exactly(rows, bits)
    values, radii = _middles(numbers), _radii(numbers)
    is_singular = ~np.isfinite(largest(values)) & np.isfinite(largest(radii))
    if is_singular.any():  # 0/0 at one point is no fault on paper, if the limit is right
        numbers, _ = subject.exactly(rows[is_singular], bits, shift=2.0**-80)
        values[is_singular], radii[is_singular] = _middles(numbers), _radii(numbers)
    gap, slack = np.abs(values - comparison.expected[places]), comparison.slack[places]
    least = np.where(np.isinf(radii), 0, np.maximum(np.nan_to_num(gap, nan=np.inf, posinf=np.inf) - radii, 0))
    is_certain = np.array([path.is_certain for path in paths])
    return is_certain & (largest(least) > slack), largest(gap + radii) <= slack


def _wrong_on_paper(comparison: Comparison) -> Array:
    wrong, places = np.zeros(len(comparison.rows), bool), np.flatnonzero(comparison.failed)
    for bits in BITS:
        if not len(places) or wrong.any():
            break
        wrong[places], is_right = _judge_exactly(comparison, places, bits)
        places = places[~is_right]
        places = places[:: len(places) // _MOST_EXACT + 1]
    return wrong


def _against_itself(comparison: Comparison) -> Comparison:
    """Beyond the reach of quadrature, a formula that is right within it is its own reference."""
    subject, expected = comparison.subject, comparison.expected.copy()

    def exact_values(rows: Rows) -> Array:
        numbers, _ = subject.exactly(rows, BITS[1])
        values = _middles(numbers)
        return np.where(_radii(numbers) <= 1e-12 * np.abs(values), values, np.nan)

    beyond = np.isnan(largest(expected))
    expected[beyond] = exact_values(comparison.rows[beyond])
    return compare(subject, comparison.rows, expected)


@np.errstate(all="ignore")
def _wrong_by_appearance(comparison: Comparison) -> Array:
    """Without a trace: rounding gives ragged errors, zeros or infinities, and a wrong formula gives smooth errors."""
    subject, wrong = comparison.subject, np.zeros(len(comparison.rows), bool)
    in_body = np.arange(len(wrong)) < len(subject.body)
    failed = comparison.failed
    if np.mean(~np.isfinite(largest(comparison.got[in_body]))) > 0.9:
        return np.asarray(failed & in_body)
    candidates = failed & np.isfinite(largest(comparison.got)) & (in_body | (largest(comparison.got) > 0))
    ahead = (comparison.rows.eta > sample.typical(subject.truth)).reshape(len(wrong), -1).any(axis=1)
    for side in (ahead, ~ahead):
        places = np.flatnonzero(candidates & side)
        first = places[np.argsort(comparison.distance[places], kind="stable")][:6]
        if len(first) and np.mean([_is_smooth(subject, comparison.rows[[place]]) for place in first]) > 0.5:
            wrong |= candidates & side
    return wrong


def _is_smooth(subject: Subject, row: Rows) -> bool:
    rows = row[[0] * 7]
    steps = (np.arange(7) * math.sqrt(2) * 1e-3).reshape(-1, *[1] * (rows.eta.ndim - 1))
    rows = Rows(rows.y, rows.eta + steps * np.clip(rows.eta, -1, 1))
    got, expected = subject.floats(rows), subject.expected(rows)
    errors = got - expected
    has_few_digits = np.all(np.frexp(got)[0] * 2**20 % 1 == 0) and np.abs(errors).max() < 1e-3 * np.abs(expected).max()
    return bool(np.abs(np.diff(errors, 3, axis=0)).max() < 0.01 * np.abs(errors).max() and not has_few_digits)
