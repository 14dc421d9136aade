"""The whole derivation, from a spec to the Newton update."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from glmsym.core.errors import GlmsymError, VerificationError
from glmsym.core.limits import time_limit
from glmsym.core.precise import Point
from glmsym.core.verdict import Step, equal, weakest
from glmsym.derivation.canonical import CanonicalForm, completed, group
from glmsym.derivation.dispersion import DispersionModel, dispersion_model
from glmsym.derivation.indexed import group_entries, inner_product, with_constraints
from glmsym.derivation.likelihood import Likelihood, derive_likelihood
from glmsym.derivation.link import Link, NoLink, tie
from glmsym.derivation.logarithms import Splitter
from glmsym.derivation.membership import Obstacle, moving_support, too_many_statistics
from glmsym.derivation.moments import Moments, derive_moments
from glmsym.derivation.normalisation import normalisation, require_nonnegative
from glmsym.derivation.probes import probes
from glmsym.derivation.regression import regression_steps
from glmsym.spec.model import Model, build_model
from glmsym.spec.source import Spec

SECONDS = 12


@dataclass(frozen=True)
class Derivation:
    model: Model
    asked_link: str | None
    log_density: sp.Expr  # as a sum
    form: CanonicalForm | None  # None outside the exponential family, and then `obstacle` says why
    obstacle: Obstacle | None
    moments: Moments
    dispersion: DispersionModel | None
    link: Link | None  # None where no GLM can be formed, and then `why_no_link` says why
    why_no_link: str
    likelihood: Likelihood | None
    steps: tuple[Step, ...]

    def step(self, rule: str) -> Step | None:
        return next((step for step in self.steps if step.rule == rule), None)

    def glm(self) -> tuple[Link, Likelihood]:
        if self.link is None or self.likelihood is None:
            raise GlmsymError(self.why_no_link)
        return self.link, self.likelihood


def derive(spec: Spec, asked_link: str | None = None) -> Derivation:
    with time_limit(SECONDS, f"deriving {spec.name}"):
        model = build_model(spec)
        points = probes(model)
        require_nonnegative(model)
        log_density = with_constraints(Splitter(list(model.parameters), points).log(model.density), model)
        steps = [normalisation(model, log_density, points)]
        steps.append(Step("logarithm", model.density, log_density, equal(sp.exp(log_density), model.density, points)))
        form, obstacle = _canonical_form(model, log_density, points)
        steps += _form_steps(model, log_density, obstacle.form if obstacle else form, points)
        moments, more = derive_moments(model, log_density, form, points)
        steps += more
        dispersion, more = dispersion_model(model, log_density, form, moments, points) if form else (None, [])
        steps += more
        link, likelihood, why_no_link = None, None, ""
        try:
            if obstacle and obstacle.kind == "moving support":
                raise NoLink(f"no solver can be derived for {spec.name}: {obstacle.reason}")
            link, step = tie(model, asked_link, form, moments, dispersion)
            likelihood, more = derive_likelihood(model, log_density, form, moments, link)
            steps += [step, *more, *regression_steps(model, link, likelihood)]
        except NoLink as error:
            link = None
            if asked_link:
                raise
            why_no_link = str(error)
    _require_sound(spec, steps)
    return Derivation(
        model, asked_link, log_density, form, obstacle, moments, dispersion, link, why_no_link, likelihood, tuple(steps)
    )


def _canonical_form(
    model: Model, log_density: sp.Expr, points: Sequence[Point]
) -> tuple[CanonicalForm | None, Obstacle | None]:
    if obstacle := moving_support(model):
        return None, obstacle
    form = (group if model.size is None else group_entries)(model, log_density, points)
    if form is None or len(form.eta) > len(model.parameters):
        return None, too_many_statistics(model, log_density, form)
    if len(form.eta) < len(model.parameters):
        raise GlmsymError(
            f"{model.spec.origin}: the density depends on its {len(model.parameters)} parameter(s) through only "
            f"{len(form.eta)} combination(s), so data cannot tell them apart; move one under [known]"
        )
    return completed(form, model, points), None


def _form_steps(model: Model, log_density: sp.Expr, form: CanonicalForm | None, points: Sequence[Point]) -> list[Step]:
    if form is None:
        return []
    grouped = (
        inner_product(form.natural_parameter, form.sufficient_statistic) - form.log_normaliser + form.log_base_measure
    )
    steps = [Step("group", log_density, grouped, equal(grouped, log_density, points))]
    if form.inverse is not None:
        natural = dict(zip(form.eta, form.natural_parameter, strict=True))
        trips = (equal(e.xreplace(natural), p, points) for p, e in form.inverse.items())
        steps.append(
            Step("inverse", form.natural_parameter, tuple(form.inverse[p] for p in model.parameters), weakest(trips))
        )
        verdict = equal(form.log_partition.xreplace(natural), form.log_normaliser, points)  # type: ignore[union-attr]
        steps.append(Step("log_partition", form.log_normaliser, form.log_partition, verdict))
    if form.base_measure != 1:
        verdict = equal(form.base_measure, sp.exp(form.log_base_measure), points)
        steps.append(Step("base_measure", form.log_base_measure, form.base_measure, verdict))
    return steps


def _require_sound(spec: Spec, steps: list[Step]) -> None:
    for step in steps:
        if step.verdict.status == "refuted" and step.rule != "concavity":
            raise VerificationError(
                f"the derivation of {spec.name} failed its own check of the step {step.rule}: {step.verdict.detail}"
            )
