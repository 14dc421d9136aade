"""One row's log-likelihood in the linear predictor, with its gradient, Hessian and expected information."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import sympy as sp

from glmsym.core.functions import with_complements
from glmsym.core.nodes import DELTA, Series, Total, When
from glmsym.core.precise import Point, value
from glmsym.core.rational import distributed, factored, tidy
from glmsym.core.verdict import Step, Verdict, agreement, describe
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.indexed import derivative, with_constraints
from glmsym.derivation.link import Link
from glmsym.derivation.logarithms import Splitter, gathered, is_residual
from glmsym.derivation.moments import Matrix, Moments, Vector, as_array, simple
from glmsym.derivation.probes import concrete, responses
from glmsym.derivation.reference import Reference
from glmsym.spec.model import Model


@dataclass(frozen=True)
class Likelihood:
    """In y and the link's eta. With a symbolic length, each tuple holds one generic entry."""

    log_likelihood: sp.Expr
    gradient: Vector
    hessian: Matrix
    concave: Verdict
    # For an exponential family only:
    natural_parameter: Vector | None = None
    response: Vector | None = None  # the mean of T
    information: Matrix | None = None
    is_canonical: bool = False  # the natural parameter is linear in eta, so the Hessian is free of y


def derive_likelihood(
    model: Model, log_density: sp.Expr, form: CanonicalForm | None, moments: Moments, link: Link
) -> tuple[Likelihood, list[Step]]:
    splitter, eta = Splitter(link.eta, link.points), link.eta

    def in_eta(expression: sp.Expr) -> sp.Expr:
        return with_constraints(splitter.inside(with_complements(expression.xreplace(link.parameters))), model)

    natural = response = information = None
    is_canonical = False
    if form is None or moments.statistic_mean is None:
        height = in_eta(log_density)
        gradient = tuple(_by_terms(derivative(height, symbol)) for symbol in eta)
    else:
        natural = tuple(tidy(gathered(in_eta(u), link.points)) for u in form.natural_parameter)
        if link.acts_on == "natural parameter" and form.log_partition is not None:
            natural = tuple(
                symbol * tidy(u / f) for symbol, u, f in zip(eta, form.natural_parameter, link.functions, strict=True)
            )
            normaliser = form.log_partition.xreplace(dict(zip(form.eta, natural, strict=True)))
        else:
            normaliser = tidy(gathered(in_eta(form.log_normaliser), link.points))
        response = tuple(
            tidy(with_constraints(mean.xreplace(link.parameters), model)) for mean in moments.statistic_mean
        )
        slopes = [[tidy(u.diff(symbol)) for symbol in eta] for u in natural]
        products = [u * t for u, t in zip(natural, form.sufficient_statistic, strict=True)]
        height = (sp.Add(*products) if model.size is None else Total(products[0])) - normaliser + form.log_base_measure
        residuals = [t - mean for t, mean in zip(form.sufficient_statistic, response, strict=True)]
        gradient = tuple(_dot(residuals, column) for column in zip(*slopes, strict=True))
        information = _information(response, slopes, eta, model)
        is_canonical = not any(slope.has(*eta) for row in slopes for slope in row)
    hessian = _hessian(gradient, information, eta, form, natural, response, model)
    reference = Reference(model, link)
    likelihood = Likelihood(
        height,
        gradient,
        hessian,
        _concavity(model, link, reference, is_canonical, form),
        natural,
        response,
        information,
        is_canonical,
    )
    return likelihood, list(_steps(likelihood, log_density, link, reference))


def _dot(residuals: list[sp.Expr], slopes: tuple[sp.Expr, ...]) -> sp.Expr:
    terms = sp.Add(*(residual * slope for residual, slope in zip(residuals, slopes, strict=True)))
    return terms if len(slopes) == 1 else min(factored(terms, is_residual), sp.expand(terms), terms, key=sp.count_ops)


def _by_terms(expression: sp.Expr) -> sp.Expr:
    if expression.has(When):
        return expression.func(*map(_by_terms, expression.args))
    forms = (
        factored(expression, is_residual),
        sp.Add(*(factored(t, is_residual) for t in sp.Add.make_args(expression))),
    )
    return min(*forms, expression, key=sp.count_ops)


def _information(response: Vector, slopes: list[list[sp.Expr]], eta: tuple[sp.Symbol, ...], model: Model) -> Matrix:
    """The sum over the statistics of d(natural parameter)/d eta_a times d(mean)/d eta_b."""
    rates = [[derivative(mean, symbol) for symbol in eta] for mean in response]
    if model.size is not None:
        return ((distributed(slopes[0][0] * rates[0][0]),),)
    return _symmetric(len(eta), lambda a, b: simple(sp.Add(*(s[a] * r[b] for s, r in zip(slopes, rates, strict=True)))))


def _hessian(
    gradient: Vector,
    information: Matrix | None,
    eta: tuple[sp.Symbol, ...],
    form: CanonicalForm | None,
    natural: Vector | None,
    response: Vector | None,
    model: Model,
) -> Matrix:
    if not (information and form and natural and response) or len(eta) > 1:
        return _symmetric(len(eta), lambda a, b: _by_terms(derivative(gradient[a], eta[b])))
    bend = (form.sufficient_statistic[0] - response[0]) * tidy(natural[0].diff(eta[0], 2))
    if model.size is not None:
        return ((DELTA * bend - information[0][0],),)
    return ((min(bend - information[0][0], factored(bend - information[0][0]), key=sp.count_ops),),)


def _symmetric(size: int, entry: Callable[[int, int], sp.Expr]) -> Matrix:
    upper = {(a, b): entry(a, b) for a in range(size) for b in range(a, size)}
    return tuple(tuple(upper[min(a, b), max(a, b)] for b in range(size)) for a in range(size))


def free_part(entries: Vector | Matrix, point: Point, link: Link) -> np.ndarray:
    """The values of a gradient or Hessian, without the reference class."""
    values = as_array(entries, point)
    return values[(slice(None, -1),) * values.ndim] if link.has_reference else values


def _steps(likelihood: Likelihood, log_density: sp.Expr, link: Link, reference: Reference) -> Iterator[Step]:
    truths = [(point, reference(point)) for point in link.points[: 8 if len(link.eta) < 4 else 3]]
    heights = ((point, value(likelihood.log_likelihood, point, floor=1e-25), truth[0]) for point, truth in truths)
    yield Step("log_likelihood", log_density, likelihood.log_likelihood, agreement(heights, "against the density"))
    chain = (likelihood.log_likelihood, likelihood.gradient, likelihood.hessian)
    for order, rule in ((1, "gradient"), (2, "hessian")):
        pairs = ((point, free_part(chain[order], point, link), truth[order]) for point, truth in truths)
        yield Step(rule, chain[order - 1], chain[order], agreement(pairs, "against finite differences of the density"))
    yield Step("concavity", likelihood.hessian, likelihood.hessian, likelihood.concave)


def _concavity(
    model: Model, link: Link, reference: Reference, is_canonical: bool, form: CanonicalForm | None
) -> Verdict:
    """Refuted means that the log-likelihood is not concave, which is a fact about the model and no fault."""
    if is_canonical:
        return Verdict("proved", "the Hessian is minus a covariance matrix")
    tried = 0
    for point in _wide_points(model, link, reference):
        hessian = reference(point)[2]
        if np.all(np.isfinite(hessian)):
            tried += 1
            if np.linalg.eigvalsh(hessian)[-1] > 1e-12 * np.abs(hessian).max():
                return Verdict("refuted", f"the log-likelihood curves upwards at {describe(point)}")
    if form is None or len(link.eta) > 1 or model.size is not None or tried < 10:
        return Verdict("undecided", "concavity is not guaranteed")
    return Verdict("agrees", f"the Hessian is not positive at any of {tried} points")


def _wide_points(model: Model, link: Link, reference: Reference) -> Iterator[Point]:
    kept = (*model.response, *link.eta, *model.known)
    points = [{symbol: point[symbol] for symbol in kept} for point in link.points]
    yield from points
    if not model.is_univariate or len(link.eta) > 1:
        return
    lower, upper = link.bounds[0]
    for point in points[:2]:
        for y in responses(concrete(model.support, point), far=not model.density.has(Series)):
            for eta in (-12.0, -3.0, -0.4, -0.02, 0.02, 0.4, 0.98, 3.0, 12.0):
                if lower < eta < upper:
                    yield reference.placed({**point, model.y: y}, [eta])
