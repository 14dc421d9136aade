"""Judging a hand-written NumPy function against the derivation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from glmsym.checking.functions.arguments import NothingToCheck, read_range, settings, subject_of
from glmsym.checking.functions.calling import Caller, caller_of
from glmsym.checking.functions.paste import stable_code
from glmsym.checking.functions.quantities import OBJECTIVE, QUANTITIES, quantity_name
from glmsym.checking.functions.report import Code, Counterexample, FunctionReport
from glmsym.checking.functions.subject import Subject, quietly
from glmsym.checking.functions.truth import Rows, derived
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
    eta_range: Any = None,
    sizes: Mapping[str, int] | None = None,
) -> FunctionReport:
    """Judge `fn` as right, wrong (it differs in exact arithmetic) or unstable (it fails only in float64).

    `fn` takes (y, eta), (eta) or (theta, X, y). With quantity="objective" it is an XGBoost or LightGBM objective.
    `known` holds the values that it assumes; a known parameter that it takes by name is varied unless given here.
    With of="mu", or an argument named mu, it is given the mean in place of eta. With `all_classes`, a softmax has a
    column of eta for every class; by default the last class is the reference and has none. `eta_range`, a pair
    (lower, upper), narrows the check from |eta| <= 700.
    """
    name = quantity_name(quantity)
    if not isinstance(known or {}, Mapping):
        raise GlmsymError(f'known must be a dict, such as {{"dispersion": 0.5}}, not {type(known).__name__}')
    derivation = derived(load_spec(family, sizes), link)
    caller = caller_of(fn, [symbol.name for symbol in derivation.model.known], of)
    caller = replace(caller, eta_range=read_range(derivation, eta_range))
    judgements, tried = list[_Judgement](), settings(derivation, caller, known or {})
    for setting in tried:
        given = replace(caller, known=setting)
        try:
            if name == OBJECTIVE:
                judgements.append(_objective(derivation, given, all_classes))
            else:
                judgements.append(_judged(subject_of(derivation, given, QUANTITIES[name], all_classes)))
        except NothingToCheck:
            if not judgements and setting is tried[-1]:
                raise
        if judgements and _severity(judgements[-1].report) == _WORST:
            break
    report, parts = max(judgements, key=lambda judgement: _severity(judgement.report))
    assumed = tried[0].keys() - {*(known or ()), *caller.keywords}
    notes = [f"{key} was taken as {tried[0][key]:g}" for key in sorted(assumed) if len(tried) == 1]
    if report.verdict == "right" and len(judgements) > 1:
        notes.append(f"it is right at each of {len(judgements)} settings of the known parameters")
    fix = None if report.verdict == "right" else stable_code(parts)
    if report.verdict != "right" and fix is None:
        notes.append("no code is offered, since no closed form was found that is accurate here")
    return replace(report, notes=(*report.notes, *notes), fix=fix)


class _Judgement(NamedTuple):
    report: FunctionReport
    parts: list[tuple[Subject, Rows]]


_WORST = 3


def _severity(report: FunctionReport) -> int:
    return 1 if report.is_deliberate else {"right": 0, "unstable": 2, "wrong": _WORST}[report.verdict]


def _judged(subject: Subject) -> _Judgement:
    """With notes on what was assumed about how the function is called."""
    truth, caller = subject.truth, subject.caller
    assumptions = {
        "it was given the mean, and its derivative was taken to be in η; for one in μ, name the identity link": (
            caller.of_mean and subject.quantity.order
        ),
        f"it was tried with {truth.classes} classes, and a column of eta for each": truth.all_classes
        and not caller.part,
        "it was given y as rows of indicators": caller.one_hot,
        "it gives the diagonal only": subject.diagonal,
    }
    notes = [note for note, applies in assumptions.items() if applies]
    if caller.style == "model":
        notes.append(f"it {'averages' if subject.averages else 'sums'} over the rows")
    report, rows = judge(subject)
    return _Judgement(replace(report, notes=(*report.notes, *notes)), [(subject, rows)])


def _objective(derivation: Derivation, caller: Caller, all_classes: bool | None) -> _Judgement:
    """A booster needs curvature that is not negative, so the expected information may stand for the Hessian."""
    subject = subject_of(derivation, replace(caller, part=0), QUANTITIES["loss_gradient"], all_classes)
    gradient = _judged(subject)
    subject = subject_of(derivation, replace(caller, part=1), QUANTITIES["loss_hessian"], subject.truth.all_classes)
    curvature, information = _judged(subject), replace(subject, quantity=QUANTITIES["information"])
    if curvature.report.code is Code.EXPECTED_INFORMATION:
        curvature = min(_judged(information), curvature, key=lambda judgement: judgement.report.verdict == "wrong")
    if not subject.truth.likelihood.concave:  # the fix must not curve downwards either
        curvature = _Judgement(curvature.report, [(information, curvature.parts[0][1])])
    parts = [
        replace(judgement.report, message=f"{label}: {judgement.report.message}")
        for label, judgement in (("grad", gradient), ("hess", curvature))
    ]
    with quietly():
        is_weighted = subject.caller.reads_weights(*subject.arguments(subject.body))
    report = replace(
        max(parts, key=_severity),
        message=" ".join(part.message for part in parts),
        subject=parts[0].subject.replace(" as loss_gradient ", f" as {OBJECTIVE} "),
        notes=() if is_weighted else ("it does not use the rows' weights",),
        parts=tuple(parts),
    )
    return _Judgement(report, gradient.parts + curvature.parts)
