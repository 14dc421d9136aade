"""Tying the linear predictor to the model: through the mean, through each parameter, or canonically."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np
import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.core.nodes import Below
from glmsym.core.precise import Point, value
from glmsym.core.rational import factored, tidy
from glmsym.core.verdict import Step, equal, weakest
from glmsym.derivation.bounds import Interval, predictor_bounds, typical_value
from glmsym.derivation.canonical import CanonicalForm, predictors
from glmsym.derivation.dispersion import MU, DispersionModel
from glmsym.derivation.indexed import ETA
from glmsym.derivation.inversion import invert
from glmsym.derivation.membership import moving_support
from glmsym.derivation.moments import Moments
from glmsym.derivation.probes import extended, probes
from glmsym.spec.model import Model
from glmsym.spec.reader import Vocabulary, read_expression
from glmsym.spec.source import link_table, plain_name, suggestion

_USE_LINKS = "put a link on each parameter instead, under [links] in the spec"


class NoLink(GlmsymError):
    """No predictor can be tied to this model, which does not stop the rest of its derivation."""


@dataclass(frozen=True)
class Link:
    name: str
    acts_on: Literal["mean", "parameters", "natural parameter"]
    eta: tuple[sp.Symbol, ...]  # the linear predictors; with a symbolic length, one generic entry
    names: tuple[str, ...]  # what each predicts
    functions: tuple[sp.Expr, ...]  # eta, in the parameters
    parameters: dict[sp.Symbol, sp.Expr]  # the parameters, in eta
    points: tuple[Point, ...]  # probes that have eta too
    bounds: tuple[Interval, ...]
    typical: tuple[float, ...]
    has_reference: bool = False
    of_mean: sp.Expr | None = None  # for a link on the mean: g(mu), in MU
    same_as: str = ""  # the named link that a canonical one is, if any

    @property
    def label(self) -> str:
        return f"{self.same_as} (canonical)" if self.same_as else self.name


def trials_symbol(model: Model) -> sp.Symbol | None:
    """The known parameter that bounds a count. As in R, a link then acts on the share, not the count."""
    bounded_count = model.support.kind in ("integers", "counts") and model.support.lower.is_nonnegative
    return model.support.upper if bounded_count and model.support.upper in model.known else None


def tie(
    model: Model, asked: str | None, form: CanonicalForm | None, moments: Moments, scaled: DispersionModel | None
) -> tuple[Link, list[Step]]:
    if obstacle := moving_support(model):
        raise NoLink(f"no solver can be derived for {model.spec.name}: {obstacle.reason}")
    points = probes(model, 32, seed=6)
    asked = asked or ("" if model.links else model.spec.link or "canonical")
    eta = (ETA,) if model.size is not None else predictors(len(model.parameters))
    mean = moments.mean[0] / (trials_symbol(model) or 1) if moments.mean and model.is_univariate else None
    if isinstance(mean, Below) and mean.args[1].free_symbols <= set(model.known):
        mean = mean.args[2]  # whether it exists does not depend on what is modelled
    if plain_name(asked) == "canonical":
        link, steps = _canonical(model, form, scaled, points)
        return replace(link, same_as=_named_like(link, mean, model) if mean is not None else ""), steps
    if not asked:
        return _on_parameters(model, model.links, eta, points)
    if mean is None:
        raise GlmsymError(
            f"a link acts on the mean, and {model.spec.name} has no scalar mean in closed form; {_USE_LINKS}"
        )
    if len(eta) > 1:
        if factored(mean) not in model.links:
            raise GlmsymError(
                f"a link acts on the mean, which is no single parameter of {model.spec.name}; {_USE_LINKS}"
            )
        return _on_parameters(model, model.links | {factored(mean): asked}, eta, points)
    points = extended(points, {MU: mean})
    (parameter,) = model.parameters
    solution = invert([mean - MU], [parameter], points)
    if solution is None:
        raise GlmsymError(f"the mean of {model.spec.name}, {mean}, cannot be solved for {parameter}; {_USE_LINKS}")
    name, function, inverse = _read_link(asked, MU, eta[0], model, points)
    in_eta = solution[parameter].xreplace({MU: inverse})
    parameters = {parameter: in_eta if solution[parameter] == MU else tidy(in_eta)}
    functions = (function.xreplace({MU: tidy(mean)}),)
    return _link(model, points, name, "mean", eta, ("mean",), functions, parameters, of_mean=function)


def _canonical(
    model: Model, form: CanonicalForm | None, scaled: DispersionModel | None, points: Sequence[Point]
) -> tuple[Link, list[Step]]:
    if form is None:
        raise NoLink(f"{model.spec.name} has no canonical link, as it is not an exponential family; {_USE_LINKS}")
    if form.inverse is None:
        raise NoLink(f"the natural parameter of {model.spec.name} has no inverse in closed form; {_USE_LINKS}")
    scale = scaled.scale if scaled else sp.S.One
    parameters = {p: tidy(form.inverse[p].xreplace({form.eta[0]: form.eta[0] / scale})) for p in model.parameters}
    functions = tuple(scale * natural for natural in form.natural_parameter)
    names = tuple(symbol.name for symbol in form.eta)
    return _link(
        model, points, "canonical", "natural parameter", form.eta, names, functions, parameters, form.has_reference
    )


def _named_like(link: Link, mean: sp.Expr, model: Model) -> str:
    for name in link_table() if len(link.eta) == 1 else ():
        function = _read_link(name, MU, link.eta[0], model, ())[1].xreplace({MU: mean})
        if all(np.isclose(value(function, point, floor=1e-25), point[link.eta[0]]) for point in link.points):
            return name
    return ""


def _on_parameters(
    model: Model, links: dict[sp.Symbol, str], eta: tuple[sp.Symbol, ...], points: Sequence[Point]
) -> tuple[Link, list[Step]]:
    if any(domain.kind == "simplex" for domain in model.parameters.values()):
        raise GlmsymError(f"{model.spec.origin}: a simplex takes only the canonical link; remove [links]")
    read = {p: _read_link(text, p, symbol, model, points) for (p, text), symbol in zip(links.items(), eta, strict=True)}
    name = ", ".join(f"{p}: {name}" for p, (name, _, _) in read.items())
    functions = tuple(function for _, function, _ in read.values())
    parameters = {p: inverse for p, (_, _, inverse) in read.items()}
    return _link(model, points, name, "parameters", eta, tuple(p.name for p in links), functions, parameters)


def _read_link(
    text: str, subject: sp.Symbol, eta: sp.Symbol, model: Model, points: Sequence[Point]
) -> tuple[str, sp.Expr, sp.Expr]:
    """A link's name, its function of `subject`, and its inverse in `eta`."""
    names = {symbol.name: symbol for symbol in model.known} | {"mu": subject, "μ": subject, subject.name: subject}
    if (name := plain_name(text)) in link_table():
        entry, vocabulary = link_table()[name], Vocabulary({"mu": subject, "eta": eta})
        function, inverse = (read_expression(entry[key], vocabulary, f"the {name} link") for key in ("link", "inverse"))
        return name, function, inverse
    if text.strip().isidentifier() and text.strip() not in names:
        choices = [*link_table(), "canonical"]
        hint = suggestion(name, choices) or f"; choose from {', '.join(choices)}, or write an expression in mu"
        raise GlmsymError(f"unknown link {text!r}{hint}")
    function = read_expression(text, Vocabulary(names), "the link")
    solution = function.has(subject) and invert([function - eta], [subject], extended(points, {eta: function}))
    if not solution:
        raise GlmsymError(
            f"the link {text} cannot be solved for {subject}; it must be one-to-one, with a closed inverse"
        )
    return " ".join(text.split()), function, solution[subject]


def _link(
    model: Model,
    points: Sequence[Point],
    name: str,
    acts_on: Literal["mean", "parameters", "natural parameter"],
    eta: tuple[sp.Symbol, ...],
    names: tuple[str, ...],
    functions: tuple[sp.Expr, ...],
    parameters: dict[sp.Symbol, sp.Expr],
    has_reference: bool = False,
    of_mean: sp.Expr | None = None,
) -> tuple[Link, list[Step]]:
    points = extended(points, dict(zip(eta, functions, strict=True)))
    reached = (p for p in points if all(np.allclose(value(e, p), value(s, p)) for s, e in parameters.items()))
    # Known parameters may bound each other and y in ways that their domains do not say.
    points = list(islice((p for p in reached if value(model.density, p, floor=1e-300) > 0), 8))
    if len(points) < 3:
        raise GlmsymError(f"the link {name} is not defined on the values that {model.spec.name} takes")
    bounds = predictor_bounds(model, dict(zip(eta, functions, strict=True)), parameters, points)
    typical = typical_value(model, eta, bounds, parameters, points)
    link = Link(
        name, acts_on, eta, names, functions, parameters, tuple(points), bounds, typical, has_reference, of_mean
    )
    trips = (equal(e.xreplace(dict(zip(eta, functions, strict=True))), p, points) for p, e in parameters.items())
    return link, [Step("link", functions, tuple(parameters.values()), weakest(trips))]
