"""A derivation as a document, in no particular format."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from glmsym.derivation.pipeline import Derivation
from glmsym.render.blocks import Block, Display, Document, Figure, Heading, Paragraph, Quoted, words
from glmsym.render.calculus import Calculus
from glmsym.render.scene import Scene
from glmsym.render.sections import density, solving
from glmsym.render.sections.evidence import evidence
from glmsym.render.sections.glossary import with_glossary
from glmsym.render.sections.moments import mean_and_variance
from glmsym.render.sections.regression import Regression
from glmsym.render.sections.stable import stable_forms
from glmsym.spec.source import Spec, link_table

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

_EDGE = "the likelihood falls to zero where an edge of the support passes an observation, which no gradient can follow"


def compose(scene: Scene, kernel: "Kernel | None" = None, figures: Mapping[str, Figure] | None = None) -> Document:
    """Without a kernel there is no section on stable forms."""
    blocks = list(with_glossary(scene, _blocks(scene, kernel, figures or {})))
    return Document(title(scene.derivation), tuple(map(_punctuated, blocks, [*blocks[1:], None])))


def _punctuated(block: Block, following: Block | None) -> Block:
    """A display is part of its sentence, which goes on if the next word has no capital."""
    if not isinstance(block, Display):
        return block
    opening = following.parts[0] if isinstance(following, Paragraph) else ""
    goes_on = isinstance(following, Display) or (isinstance(opening, str) and opening[:1].islower())
    return replace(block, stop="," if goes_on else ".")


def family_name(spec: Spec) -> str:
    return spec.title or (spec.name.replace("_", " ").capitalize() if spec.name.islower() else spec.name)


def title(derivation: Derivation) -> Paragraph:
    name, bracket, remark = family_name(derivation.model.spec).partition(" (")
    link = derivation.link.name if derivation.asked_link and derivation.link else ""
    suffix = f" with the {link.replace('_', ' ')} link" if link in link_table() else ""
    subject = "A custom model" if derivation.model.spec.name == "custom" else f"{name} model"
    return words(Quoted(f"{subject}{bracket}{remark}{suffix}"))


def _blocks(scene: Scene, kernel: "Kernel | None", figures: Mapping[str, Figure]) -> Iterator[Block]:
    derivation, spec = scene.derivation, scene.model.spec

    def figure(name: str) -> list[Figure]:
        return [figures[name]] if name in figures else []

    # The catalogue describes each family under its usual link.
    if spec.description and not (derivation.asked_link and spec.origin == spec.name):
        yield words(Quoted(spec.description))
    yield from density.the_density(scene)
    yield from figure("density")
    if derivation.form and scene.parts:
        yield from density.exponential_family(scene, derivation.form, scene.parts)
    elif derivation.obstacle:
        yield from density.why_not(scene, derivation.obstacle)
    yield from mean_and_variance(scene)
    if derivation.link is None:
        yield Heading("Regression")
        has_edge = derivation.obstacle is not None and derivation.obstacle.kind == "moving support"
        reason = _EDGE if has_edge else derivation.why_no_link
        yield words("The derivation stops here: ", Quoted(reason), ".")
    else:
        model = Regression(Calculus(scene))
        yield from model.assumptions()
        yield from figure("response")
        yield from model.log_likelihood()
        yield from model.derivatives()
        if model.calculus.likelihood.kink is None:
            yield from solving.concavity(model)
            yield from solving.newton(model)
            yield from figure("newton")
        yield from stable_forms(model, kernel) if kernel else ()
    yield from evidence(scene)
