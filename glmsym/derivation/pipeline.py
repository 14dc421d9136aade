"""The whole derivation, from a spec to the Newton update."""

from dataclasses import dataclass
from typing import TypeVar

import sympy as sp

from glmsym.core.errors import GlmsymError, VerificationError
from glmsym.core.limits import time_limit
from glmsym.core.verdict import Step
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.classify import classify, form_steps
from glmsym.derivation.dispersion import DispersionModel, dispersion_model
from glmsym.derivation.likelihood import Likelihood, derive_likelihood
from glmsym.derivation.link import Link, NoLink, tie
from glmsym.derivation.membership import Obstacle
from glmsym.derivation.moments import Moments, derive_moments
from glmsym.derivation.normalisation import checked_logarithm
from glmsym.derivation.probes import probes
from glmsym.derivation.regression import regression_steps
from glmsym.spec.model import Model, build_model
from glmsym.spec.source import Spec

SECONDS = 12

Result = TypeVar("Result")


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
    steps: list[Step] = []

    def recorded(outcome: tuple[Result, list[Step]]) -> Result:
        steps.extend(outcome[1])
        return outcome[0]

    with time_limit(SECONDS, f"deriving {spec.name}"):
        model = build_model(spec)
        points = probes(model)
        log_density = recorded(checked_logarithm(model, points))
        form, obstacle = classify(model, log_density, points)
        steps += form_steps(model, log_density, obstacle.form if obstacle else form, points)
        moments = recorded(derive_moments(model, log_density, form, points))
        dispersion = recorded(dispersion_model(model, log_density, form, moments, points))
        try:
            link = recorded(tie(model, asked_link, form, moments, dispersion))
            likelihood = recorded(derive_likelihood(model, log_density, form, moments, link))
            steps += regression_steps(model, link, likelihood)
            glm: tuple[Link | None, str, Likelihood | None] = (link, "", likelihood)
        except NoLink as error:
            if asked_link:
                raise
            glm = (None, str(error), None)
    _require_sound(spec, steps)
    return Derivation(model, asked_link, log_density, form, obstacle, moments, dispersion, *glm, tuple(steps))


def _require_sound(spec: Spec, steps: list[Step]) -> None:
    for step in steps:
        if step.verdict.status == "refuted" and step.rule != "concavity":
            raise VerificationError(
                f"the derivation of {spec.name} failed its own check of the step {step.rule}: {step.verdict.detail}"
            )
