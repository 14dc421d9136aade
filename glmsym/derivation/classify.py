"""The canonical form of a density with the verdict on each of its parts, or the reason that it has none."""

from collections.abc import Sequence

import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.core.precise import Point
from glmsym.core.verdict import Step, equal, weakest
from glmsym.derivation.canonical import CanonicalForm, completed, group
from glmsym.derivation.indexed import group_entries, inner_product
from glmsym.derivation.membership import Obstacle, moving_support, too_many_statistics
from glmsym.spec.model import Model


def classify(
    model: Model, log_density: sp.Expr, points: Sequence[Point]
) -> tuple[CanonicalForm | None, Obstacle | None]:
    """One of the two is None."""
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


def form_steps(model: Model, log_density: sp.Expr, form: CanonicalForm | None, points: Sequence[Point]) -> list[Step]:
    if form is None:
        return []
    grouped = (
        inner_product(form.natural_parameter, form.sufficient_statistic) - form.log_normaliser + form.log_base_measure
    )
    steps = [Step("group", log_density, grouped, equal(grouped, log_density, points))]
    if form.inverse is not None and form.log_partition is not None:
        natural = dict(zip(form.eta, form.natural_parameter, strict=True))
        trips = (equal(e.xreplace(natural), p, points) for p, e in form.inverse.items())
        steps.append(
            Step("inverse", form.natural_parameter, tuple(form.inverse[p] for p in model.parameters), weakest(trips))
        )
        verdict = equal(form.log_partition.xreplace(natural), form.log_normaliser, points)
        steps.append(Step("log_partition", form.log_normaliser, form.log_partition, verdict))
    if form.base_measure != 1:
        verdict = equal(form.base_measure, sp.exp(form.log_base_measure), points)
        steps.append(Step("base_measure", form.log_base_measure, form.base_measure, verdict))
    return steps
