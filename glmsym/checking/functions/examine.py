"""Finding the rows at which a function fails, and telling a wrong formula from a failure of float64."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmsym.checking.functions import sample
from glmsym.checking.functions.branches import branch_rows
from glmsym.checking.functions.exact import Untraceable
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
    return np.asarray(np.maximum(largest(rows.eta - sample.typical(subject.truth)), -np.log(to_edge)))


@np.errstate(all="ignore")
def misses(got: Array, expected: Array, slack: Array) -> Array:
    size = largest(expected)
    is_excused = ~np.isfinite(size) | ((size > HUGE) & ~np.isfinite(largest(got)))
    return np.asarray(~(largest(got - expected) <= slack) & ~is_excused)


def compare(subject: Subject, rows: Rows, reference: Callable[[Rows], Array] | None = None) -> Comparison:
    """Against the truth, unless another `reference` is given."""
    reference = reference or subject.expected
    expected = reference(rows)
    got, slack = subject.floats(rows), subject.truth.allowance(subject.quantity, rows, expected)
    if (doubtful := misses(got, expected, slack)).any():
        slack[doubtful] += subject.truth.conditioning(subject.quantity, rows[doubtful], reference)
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
    comparison = compare(subject, _affordable(subject, rows))
    if not_traced is None:
        try:
            wrong = _wrong_on_paper(comparison)
            if subject.truth.is_integrated(subject.quantity) and not wrong.any():
                comparison = _against_itself(comparison)
            return Examination(comparison, wrong, None, screened)
        except Untraceable as error:
            not_traced = str(error)
    return Examination(comparison, _wrong_by_appearance(comparison), not_traced, screened)


def _suspects(subject: Subject, rows: Rows) -> Array:
    """The places at which the function and the generated module disagree."""

    def quick(at: Rows) -> Array:
        return subject.cut(subject.truth.quick(subject.quantity, at))

    return np.flatnonzero(compare(subject, rows, quick).failed)


def _is_ahead(subject: Subject, rows: Rows) -> Array:
    return np.asarray((rows.eta > sample.typical(subject.truth)).reshape(len(rows), -1).any(axis=1))


def _innermost(subject: Subject, rows: Rows, places: Array, count: int) -> Array:
    """Of these places, the nearest to an ordinary eta on each side."""
    inward = places[np.argsort(distance(subject, rows)[places], kind="stable")]
    is_ahead = _is_ahead(subject, rows)[inward]
    return np.concatenate([inward[is_ahead][:count], inward[~is_ahead][:count]])


def _screen(subject: Subject) -> tuple[Rows | None, int]:
    """From many more rows than high precision could cover, the innermost suspects and a spread of the others."""
    truth = subject.truth
    if truth.module is None or truth.is_integrated(subject.quantity):
        return None, 0
    is_slow = subject.caller.of_mean or subject.caller.style == "model" or truth.needs_series(subject.quantity)
    rows = subject.usable(sample.dense(truth, _DENSE // (16 if is_slow else 1)))
    places = _suspects(subject, rows)
    nearest = _innermost(subject, rows, places, 12)
    chosen = np.concatenate([nearest - 1, nearest, nearest + 1, places[:: len(places) // 24 + 1]])
    return rows[np.unique(np.clip(chosen, 0, len(rows) - 1))], len(rows)


def _affordable(subject: Subject, rows: Rows) -> Rows:
    """Where the truth needs special functions to thousands of digits, only the first few suspects are kept."""
    if subject.truth.module is None or subject.truth.is_integrated(subject.quantity):
        return rows
    is_kept = ~np.isnan(largest(subject.truth(subject.quantity, rows, cheaply=True)))
    if len(costly := np.flatnonzero(~is_kept)):
        is_kept[_innermost(subject, rows, costly[_suspects(subject, rows[costly])], 2)] = True
    return rows[is_kept]


def _middles(numbers: Array) -> Array:
    return np.reshape([number.middle() for number in numbers.flat], numbers.shape)


def _radii(numbers: Array) -> Array:
    return np.reshape([number.radius() for number in numbers.flat], numbers.shape)


def _require_faithful_trace(subject: Subject) -> None:
    """Where float64 gives the true value, a trace that does not has lost its way."""
    comparison = compare(subject, subject.body[:: len(subject.body) // 8 + 1])
    numbers, _ = subject.exactly(comparison.rows, BITS[0])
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
    subject = comparison.subject

    def reference(rows: Rows) -> Array:
        expected, (numbers, _) = subject.expected(rows), subject.exactly(rows, BITS[1])
        values = np.where(_radii(numbers) <= 1e-12 * np.abs(_middles(numbers)), _middles(numbers), np.nan)
        return np.where(np.isnan(expected), values, expected)

    return compare(subject, comparison.rows, reference)


@np.errstate(all="ignore")
def _wrong_by_appearance(comparison: Comparison) -> Array:
    """Without a trace: rounding gives ragged errors, zeros or infinities, and a wrong formula gives smooth errors."""
    subject, wrong = comparison.subject, np.zeros(len(comparison.rows), bool)
    in_body = np.arange(len(wrong)) < len(subject.body)
    failed, support = comparison.failed, subject.truth.support
    is_inside = np.ones(len(wrong), bool)
    if subject.truth.model.is_univariate:
        is_inside = (support.lower < comparison.rows.y) & (comparison.rows.y < support.upper)
    is_undefined = ~np.isfinite(largest(comparison.got))[in_body & is_inside]  # at an edge it may be 0 log 0
    if len(is_undefined) and np.mean(is_undefined) > 0.4:
        return np.asarray(failed & in_body)
    is_flushed = largest((comparison.got == 0) * np.nan_to_num(comparison.expected)) > comparison.slack
    candidates = failed & np.isfinite(largest(comparison.got)) & (in_body | ~is_flushed)
    ahead = _is_ahead(subject, comparison.rows)
    for side in (ahead, ~ahead):
        first = _innermost(subject, comparison.rows, np.flatnonzero(candidates & side), 6)
        if len(first) and np.mean([_is_smooth(subject, comparison.rows[[place]]) for place in first]) > 0.5:
            wrong |= candidates & side
    return wrong


def _is_smooth(subject: Subject, row: Rows) -> bool:
    rows = row[[0] * 7]
    steps = np.outer(np.arange(7) * 1e-3, np.sqrt(2 + np.arange(row.eta.size))).reshape(rows.eta.shape)
    rows = Rows(rows.y, rows.eta + steps * np.clip(rows.eta, -1, 1))
    got, expected = subject.floats(rows), subject.expected(rows)
    errors = got - expected
    has_few_digits = np.all(np.frexp(got)[0] * 2**20 % 1 == 0) and np.abs(errors).max() < 1e-3 * np.abs(expected).max()
    return bool(np.abs(np.diff(errors, 3, axis=0)).max() < 0.01 * np.abs(errors).max() and not has_few_digits)
