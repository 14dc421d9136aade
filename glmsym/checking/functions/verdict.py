"""From an examination to a report: the verdict, its cause, and the row that shows it best."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from glmsym.checking.functions import assembly
from glmsym.checking.functions.exact import Untraceable
from glmsym.checking.functions.examine import BITS, Comparison, Examination, compare, examine
from glmsym.checking.functions.mistakes import CLOSE, Diagnosis
from glmsym.checking.functions.regions import failing_responses, safe_range, window, within
from glmsym.checking.functions.report import Code, Counterexample, FunctionReport, Mistake, shown
from glmsym.checking.functions.subject import Subject, exception_text
from glmsym.checking.functions.tracing import formula
from glmsym.checking.functions.truth import QUADRATURE, QUADRATURE_REACH, Rows, largest
from glmsym.runtime.family import Array


def judge(subject: Subject) -> tuple[FunctionReport, Rows]:
    """The report, still without a fix, and the rows behind it."""
    found = examine(subject)
    report = FunctionReport(
        "right",
        f"It is {subject.quantity.words}, and is accurate in float64 at every row tried.",
        _subject_line(subject),
        "black box" if found.not_traced else "traced",
        _evidence(found),
    )
    if found.wrong.any():
        report = _wrong(report, found)
    elif found.comparison.failed.any():
        report = _unstable(report, found)
    fault = assembly.model_fault(subject) if subject.caller.style == "model" else assembly.weighting_fault(subject)
    if fault and (report.verdict != "wrong" or _takes_priority(fault[0], report)):
        report = replace(_with_mistake(report, fault[0]), counterexample=fault[1], safe_range=None, formula=None)
    return report, found.comparison.rows


def _takes_priority(mistake: Mistake, of_rows: FunctionReport) -> bool:
    """A penalty or a wrong divisor spoils the single rows too; and a fault outranks a deliberate difference."""
    if mistake.code is Code.WEIGHTS:
        return of_rows.is_deliberate
    return mistake.code is Code.PENALTY or mistake.text.startswith("it divides")


def _subject_line(subject: Subject) -> str:
    truth = subject.truth
    known = "".join(f", {name} = {shown(value, 17)}" for name, value in truth.known.items())
    return f"{subject.caller.name} as {subject.quantity.name} ({truth.model.spec.name}, link {truth.link.name}{known})"


def _evidence(found: Examination) -> str:
    comparison, subject = found.comparison, found.comparison.subject
    eta = comparison.rows.eta[np.isfinite(largest(comparison.expected))]
    how = f"sampled as a black box, since {found.not_traced}" if found.not_traced else "traced in exact arithmetic"
    text = f"{how}; compared at {len(eta)} rows with η from {shown(eta.min(), 3)} to {shown(eta.max(), 3)}"
    if subject.truth.is_integrated(subject.quantity):
        text += (
            f"; with no closed form, the reference is an integral good to {QUADRATURE:g} within {QUADRATURE_REACH} of "
            "an ordinary η" + ", and further out the function's own exact value" * (not found.not_traced)
        )
    return text + f", and screened at {found.screened:,} more" * bool(found.screened)


def _with_mistake(report: FunctionReport, mistake: Mistake) -> FunctionReport:
    return replace(report, verdict="wrong", code=mistake.code, message=f"{mistake.text[0].upper()}{mistake.text[1:]}.")


def _wrong(report: FunctionReport, found: Examination) -> FunctionReport:
    comparison, subject = found.comparison, found.comparison.subject
    row = _clearest(comparison, found.wrong)
    traced = None if found.not_traced else _formula(comparison, row)
    is_ordinary = np.arange(len(comparison.rows)) < len(subject.body)
    is_plain = (found.wrong & is_ordinary & (_errors(comparison) > 10 * CLOSE)).any()
    mistake = (Diagnosis(subject).mistake() if is_plain else None) or _by_region(found, row)
    report = _with_mistake(report, mistake)
    if mistake.intended and (rest := compare(subject, comparison.rows, mistake.intended)).failed.any():
        note = f"that is not the only difference: {_counterexample(rest, _clearest(rest, rest.failed))}"
        report = replace(report, notes=(note,), fails_besides=True)
    return replace(report, counterexample=_counterexample(comparison, row), formula=traced)


def _by_region(found: Examination, row: int) -> Mistake:
    comparison, subject = found.comparison, found.comparison.subject
    if assembly.mixes_rows(subject, comparison.rows[[row]], comparison.got[[row]]):
        return Mistake(Code.ROWS, "its value for one row depends on the other rows, as with a sum over the wrong axis")
    errors = _errors(comparison)
    worst = np.max(errors[found.wrong])
    size = f"the relative error reaches {worst:.2g}" if worst < 0.5 else ""
    if responses := failing_responses(comparison, found.wrong):
        return Mistake(Code.REGION, f"it differs {responses[0]}, though other values of y are right")
    if stretch := window(comparison, comparison.failed):
        return Mistake(Code.REGION, f"it differs only {stretch}")
    if safe := safe_range(comparison, comparison.failed):
        text = f"it is right {within(subject, safe)}, but differs beyond"
        if not found.not_traced and (guard := _guard(comparison, row)):
            return Mistake(Code.GUARD, f"{text}, where {guard}")
        return Mistake(Code.REGION, text + f", where {size}" * bool(size))
    if not found.not_traced and (guard := _guard(comparison, row)):
        return Mistake(Code.GUARD, f"it differs because {guard}")
    if (ordinary := np.quantile(errors[: len(subject.body)], 0.9, method="lower")) < 0.01:
        return Mistake(
            Code.DIFFERS, f"it is only an approximation, off by a relative {ordinary:.2g} at ordinary values"
        )
    return Mistake(Code.DIFFERS, f"it is not {subject.quantity.words}, and no single slip explains the difference")


def _guard(comparison: Comparison, row: int) -> str | None:
    """A constant that replaces a computed value, or a tiny one that is added to it."""
    numbers, _ = comparison.subject.exactly(comparison.rows[[row]], BITS[0])
    waiting, seen = list(numbers.ravel()), set()
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        waiting += node.arguments
        for constant in (argument for argument in node.arguments if argument.path is None and node.path):
            size = constant.middle()
            if node.name in ("maximum", "minimum") and size and node.middle() == size:
                other = next(argument for argument in node.arguments if argument is not constant)
                if other.name != "y" and other.value.mid() != constant.value.mid():
                    return f"a value is clipped at {shown(size, 17)}"
            elif node.name == "add" and 0 < abs(size) <= 1e-4:
                return f"it adds {size:g} to a value"
    return None


def _unstable(report: FunctionReport, found: Examination) -> FunctionReport:
    comparison, subject = found.comparison, found.comparison.subject
    failed, where = comparison.failed, ""
    row = _clearest(comparison, failed)
    example = _counterexample(comparison, row)
    if responses := failing_responses(comparison, failed):
        where, failed = f" {responses[0]}", failed & ~responses[1]
    is_finite = np.isfinite(comparison.got[row]).all()
    if is_finite:
        code, how = Code.LOST_DIGITS, "loses its digits in float64"
    elif comparison.distance[row] < 1.5 and np.isnan(comparison.got[row]).all():
        code, how = Code.EDGE, "is NaN in float64, as with 0·log 0 or 0/0" + "," * bool(where)
    else:
        code, how = Code.NOT_FINITE, "overflows or is undefined in float64"
    safe = safe_range(comparison, failed)
    message = f"It {'looks' if found.not_traced else 'is'} right on paper, but {how}{where}."
    if safe:
        message += f" {'For other y it' if responses else 'It'} is safe {within(subject, safe)}."
    is_mixed = assembly.mixes_rows(subject, comparison.rows[[row]], comparison.got[[row]])
    return replace(
        report,
        verdict="unstable",
        message=message,
        code=code,
        counterexample=example,
        safe_range=None if responses else safe,
        formula=None if found.not_traced else _formula(comparison, row),
        notes=("that row fails only beside others, as when one maximum is taken over all rows",) * is_mixed,
    )


@np.errstate(all="ignore")
def _errors(comparison: Comparison) -> Array:
    """Relative; infinite where the function's value is not finite."""
    errors = largest(comparison.got - comparison.expected) / (largest(comparison.expected) + comparison.slack)
    return np.where(np.isnan(errors), np.inf, errors)


def _clearest(comparison: Comparison, bad: Array) -> int:
    """The most ordinary of the rows whose error is plain to see, or else nearly the largest."""
    errors, rows = _errors(comparison), comparison.rows
    places = np.flatnonzero(bad & (errors >= min(0.1, errors[bad].max() / 2)))
    digits = [len(str(rows.eta[place].tolist()) + str(rows.y[place].tolist())) for place in places]
    oddness = np.log1p(np.maximum(comparison.distance[places], 0.5)) + np.log1p(largest(rows.y[places])) / 8
    return int(places[np.argmin(oddness + np.array(digits) / 8)])


def _counterexample(comparison: Comparison, row: int) -> Counterexample:
    subject, rows = comparison.subject, comparison.rows[[row]]
    got = comparison.got[row].tolist()
    try:
        subject.call(rows)
    except Exception as error:
        got = exception_text(error, subject.caller.namespace) if np.isnan(got).all() else got
    return Counterexample(subject.inputs(rows), got, comparison.expected[row].tolist())


def _formula(comparison: Comparison, row: int) -> str | None:
    if comparison.got.ndim == 1 and comparison.subject.caller.style != "model":
        with suppress(Untraceable):
            return formula(comparison.subject.exactly(comparison.rows[[row]], BITS[0])[0][0])
    return None
