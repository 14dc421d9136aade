"""Judging a hand-written NumPy function against the derivation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

from glmsym.checking.functions.arguments import settings, subject_of
from glmsym.checking.functions.calling import Caller, caller_of
from glmsym.checking.functions.quantities import OBJECTIVE, QUANTITIES, quantity_name
from glmsym.checking.functions.report import Code, Counterexample, FunctionReport
from glmsym.checking.functions.subject import Subject, quietly
from glmsym.checking.functions.truth import derived
from glmsym.checking.functions.verdict import judge
from glmsym.core.errors import GlmsymError
from glmsym.derivation.pipeline import Derivation
from glmsym.spec.source import FamilyLike, load_spec

__all__ = ["Code", "Counterexample", "FunctionReport", "check_function"]


def check_function(
    fn: Callable[..., Any],
    family: FamilyLike,
    link: str | None = None,
    *,
    quantity: str,
    known: Mapping[str, Any] | None = None,
    of: Literal["eta", "mu"] | None = None,
    all_classes: bool | None = None,
    sizes: Mapping[str, int] | None = None,
) -> FunctionReport:
    """Judge `fn` as right, wrong (it differs in exact arithmetic) or unstable (it fails only in float64).

    `fn` takes (y, eta), (eta) or (theta, X, y). With quantity="objective" it is an XGBoost or LightGBM objective.
    `known` holds the values that it assumes; a known parameter that it takes by name is varied unless given here.
    With of="mu", or an argument named mu, it is given the mean in place of eta. With `all_classes`, a softmax has a
    column of eta for every class; by default the last class is the reference and has none.
    """
    name = quantity_name(quantity)
    if not isinstance(known or {}, Mapping):
        raise GlmsymError(f'known must be a dict, such as {{"dispersion": 0.5}}, not {type(known).__name__}')
    derivation = derived(load_spec(family, sizes), link)
    caller = caller_of(fn, [symbol.name for symbol in derivation.model.known], of)
    reports, tried = [], settings(derivation, caller, known or {})
    for setting in tried:
        given = replace(caller, known=setting)
        if name == OBJECTIVE:
            reports.append(_objective(derivation, given, all_classes))
        else:
            reports.append(_noted(subject_of(derivation, given, QUANTITIES[name], all_classes)))
        if _severity(reports[-1]) == _WORST:
            break
    report = max(reports, key=_severity)
    notes = [
        f"{key} was taken as 1"
        for key in tried[0]
        if key not in (*(known or ()), *caller.keywords) and tried[0][key] == 1
    ]
    if report.verdict == "right" and len(tried) > 1:
        notes.append(
            f"it is right at {len(tried) - 1} other setting{'s' * (len(tried) > 2)} of the known parameters too"
        )
    return replace(report, notes=(*report.notes, *notes))


_WORST = 3


def _severity(report: FunctionReport) -> int:
    return 1 if report.is_deliberate else {"right": 0, "unstable": 2, "wrong": _WORST}[report.verdict]


def _noted(subject: Subject) -> FunctionReport:
    """The report, with what was assumed about how the function is called."""
    truth, caller = subject.truth, subject.caller
    assumptions = {
        "it was given the mean; derivatives are still in η, so for those in μ use the identity link": caller.of_mean,
        f"it was tried with {truth.classes} classes, and a column of eta for each": truth.all_classes,
        "it was given y as rows of indicators": caller.one_hot,
        "it gives the diagonal only": subject.diagonal,
    }
    notes = [note for note, applies in assumptions.items() if applies]
    if caller.style == "model":
        notes.append(f"it {'averages' if subject.averages else 'sums'} over the rows")
    report = judge(subject)
    return replace(report, notes=(*report.notes, *notes))


def _objective(derivation: Derivation, caller: Caller, all_classes: bool | None) -> FunctionReport:
    """A booster needs curvature that is not negative, so the expected information may stand for the Hessian."""
    gradient, hessian, information = (
        subject_of(derivation, replace(caller, part=part), QUANTITIES[name], all_classes)
        for part, name in ((0, "loss_gradient"), (1, "loss_hessian"), (1, "information"))
    )
    parts = [_noted(gradient), _noted(hessian)]
    if parts[1].code is Code.EXPECTED_INFORMATION:
        parts[1] = min(_noted(information), parts[1], key=lambda part: part.verdict == "wrong")
    with quietly():
        if not gradient.caller.reads_weights(*gradient.arguments(gradient.body)):
            parts[1] = replace(parts[1], notes=(*parts[1].notes, "it does not use the rows' weights"))
    parts = [
        replace(part, message=f"{label}: {part.message}") for label, part in zip(("grad", "hess"), parts, strict=True)
    ]
    return replace(
        max(parts, key=_severity),
        message=" ".join(part.message for part in parts),
        subject=parts[0].subject.replace(" as loss_gradient ", f" as {OBJECTIVE} "),
        parts=tuple(parts),
    )
