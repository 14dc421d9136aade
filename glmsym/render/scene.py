"""What every section of one document shares: its letters, its printers, and the checks of the lines that it adds."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from glmsym.core.nodes import Component, Terms
from glmsym.core.precise import Point
from glmsym.core.rational import distributed, factored, tidy
from glmsym.core.verdict import Verdict, equal
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.dispersion import MU
from glmsym.derivation.indexed import derivative
from glmsym.derivation.logarithms import Splitter, gathered
from glmsym.derivation.pipeline import Derivation
from glmsym.derivation.probes import extended, probes
from glmsym.render.maths.arrangement import VARIANCE, engine_form
from glmsym.render.maths.letters import Letter, Letters
from glmsym.render.maths.polish import joined_powers, size, term_by_term, with_gamma_shifted, with_trigonometry
from glmsym.render.maths.printer import Printer
from glmsym.render.maths.source import fenced
from glmsym.runtime.family import Domain
from glmsym.spec.notations import Notation


class Named(sp.Symbol):
    """A quantity that only the document names: distinct from a user's parameter of the same name."""


@dataclass(frozen=True)
class Parts:
    """The density is exp((natural . T - normaliser) / scale + log_base), as the notation divides it up."""

    symbols: tuple[sp.Symbol, ...]
    natural: tuple[sp.Expr, ...]
    statistic: tuple[sp.Expr, ...]
    normaliser: sp.Expr  # in the parameters
    partition: sp.Expr | None  # in `symbols`
    inverse: dict[sp.Symbol, sp.Expr]
    log_base: sp.Expr
    scale: sp.Expr


class Scene:
    def __init__(self, derivation: Derivation, notation: Notation) -> None:
        self.derivation, self.model, self.notation = derivation, derivation.model, notation
        self.letters = Letters(derivation, notation)
        self.checks: list[Verdict] = []
        link, form, moments = derivation.link, derivation.form, derivation.moments
        self.points: list[Point] = list(link.points if link else probes(self.model))
        self.show = Printer(self.model, self.letters, self.points)
        if link:
            self._name(link.eta, "linear_predictor")
        # The mean has a letter of its own where it is all that the one parameter controls.
        self.has_mean = bool(form and form.sufficient_statistic == (self.model.y,) and self.model.is_univariate)
        self.letters.of[MU] = Letter(self.letters["mean"])
        if self.has_mean and moments.mean:
            self.points[:] = extended(self.points, {MU: moments.mean[0]})
        self.parts = self._parts(form) if form else None

    def define(self, role: str, values: tuple[sp.Expr, ...]) -> tuple[sp.Symbol, ...]:
        """New symbols for these values, with the role's letter."""
        kind = Named if self.model.size is None else Component
        symbols = tuple(kind(f"{role} {position}", real=True) for position in range(len(values)))
        self.points[:] = extended(self.points, dict(zip(symbols, map(engine_form, values), strict=True)))
        self._name(symbols, role)
        return symbols

    def _name(self, symbols: tuple[sp.Symbol, ...], role: str) -> None:
        for position, symbol in enumerate(symbols, 1):
            self.letters.of[symbol] = Letter(self.letters[role], str(position) * (len(symbols) > 1))

    def holds(self, form: sp.Expr, recorded: sp.Expr) -> bool:
        """Whether a form of the document's own equals one that the derivation recorded."""
        if form == recorded:
            return True
        verdict = equal(engine_form(form), engine_form(recorded), self.points)
        self.checks += [verdict] if verdict else []
        return bool(verdict)

    def simplest(self, recorded: sp.Expr, *forms: sp.Expr, allowance: int = 0) -> sp.Expr:
        """The shortest form that passes its check. The others may be `allowance` operations longer than `recorded`."""
        ranked = sorted([*forms, recorded], key=lambda form: size(form) + allowance * (form is recorded))
        return next(form for form in ranked if self.holds(form, recorded))

    def polished(self, recorded: sp.Expr) -> sp.Expr:
        """Factored, and with its powers of powers joined, where that is no longer."""
        if (shifted := with_gamma_shifted(recorded)) != recorded and self.holds(shifted, recorded):
            return shifted
        plain = joined_powers(term_by_term(recorded))
        return self.simplest(recorded, factored(plain), with_trigonometry(plain))

    def cumulant(self, *symbols: sp.Symbol) -> sp.Expr | None:
        """A mean or variance of T in the natural parameter, by differentiating the log-partition function."""
        if self.parts is None or self.parts.partition is None:
            return None
        forms = []
        for form in (self.parts.partition, Splitter(self.parts.symbols, self.points).inside(self.parts.partition)):
            terms = sp.Add.make_args(form)
            for symbol in symbols:
                form = tidy(derivative(form, symbol))
                terms = [tidy(derivative(term, symbol)) for term in terms]
            forms += [joined_powers(whole) * self.parts.scale ** (len(symbols) - 1) for whole in (form, sp.Add(*terms))]
        return min(forms, key=size)

    def _parts(self, form: CanonicalForm) -> Parts:
        scaled = self.derivation.dispersion
        scale = scaled.scale if scaled and "dispersion" in self.letters else sp.S.One
        natural = tuple(self.polished(scale * u) for u in form.natural_parameter)
        symbols = self.define("natural_parameter", natural)
        renamed = {eta: symbol / scale for eta, symbol in zip(form.eta, symbols, strict=True)}
        inverse = {p: form.inverse[p].xreplace(renamed) for p in self.model.parameters} if form.inverse else {}
        normaliser, log_base = form.log_normaliser, form.log_base_measure
        partition = None if form.log_partition is None else form.log_partition.xreplace(renamed)
        if scale != 1:
            # What is left of the dispersion in the cumulant function belongs to c(y, phi).
            split = Splitter([*self.model.parameters, *symbols], self.points).inside
            constant, varying = distributed(split(normaliser)).as_independent(*self.model.parameters, as_Add=True)
            normaliser, log_base = tidy(gathered(distributed(scale * varying), self.points)), log_base - constant
            if partition is not None:
                partition = tidy(gathered(distributed(scale * (split(partition) - constant)), self.points))
                partition = partition if self.holds(partition, normaliser) else None
        partition = partition if partition is None else self.simplest(partition, joined_powers(partition))
        return Parts(symbols, natural, form.sufficient_statistic, normaliser, partition, inverse, log_base, scale)

    @cached_property
    def row(self) -> Printer:
        """The printer for a numbered observation of a sample."""
        return self.single.but(per_row=True)

    @cached_property
    def single(self) -> Printer:
        """The printer for the likelihood of an observation by itself."""
        log_density, y = self.derivation.log_density, self.model.y
        is_own = (
            terms.args[2:] == (self.model.support.lower, self.model.support.upper)
            and not distributed(log_density - terms.args[0].xreplace({terms.args[1]: y})).has(y)
            for terms in log_density.atoms(Terms)
        )
        return self.show.but(expectations=all(is_own))

    @cached_property
    def variance(self) -> sp.Symbol:
        """Var[y] as a symbol, where y is its own statistic."""
        ((variance,),) = self.derivation.moments.statistic_variance or ()
        self.points[:] = extended(self.points, {VARIANCE: variance})
        return VARIANCE

    @property
    def response(self) -> str:
        return self.letters["response"]

    @property
    def given(self) -> str:
        return r" \mid " if r"\mid" in self.notation.template else "; "

    def density(self) -> str:
        """p(y; phi), with the parameters that are modelled."""
        by_base = sp.sift([self.letters.of[parameter] for parameter in self.model.parameters], lambda each: each.base)
        letters = [base if len(entries) > 1 else str(entries[0]) for base, entries in by_base.items()]
        return f"{self.letters['density']}({self.response}{self.given}{', '.join(letters)})"

    def last_entry(self, has_reference: bool) -> str:
        """k, or k - 1 without the reference class."""
        return self.show(sp.Add(self.model.size, -int(has_reference)))

    def entries(self, count: int) -> list[str]:
        """The subscripts of a vector's entries: none for a scalar, and an index for a symbolic length."""
        if self.model.size is not None:
            return [self.letters.indexes[0]]
        return [str(position + 1) for position in range(count)] if count > 1 else [""]

    def statistic(self, entry: str = "") -> str:
        return f"{Letter(self.letters['sufficient_statistic'], entry)}({self.response})"

    def domain(self, domain: Domain) -> str:
        show = self.show.but(_inline=True)
        lower, upper = show(domain.lower), show(domain.upper)
        atoms = rf"\{{{', '.join(map(show, domain.atoms))}\}}"
        if domain.kind == "points":
            return atoms
        if domain.kind in ("integers", "classes"):
            first = [lower, show(domain.lower + 1)] if domain.lower.is_finite else [r"\ldots", "-1", "0", "1"]
            listed = [*first, r"\ldots", upper] if domain.upper.is_finite else [*first, r"\ldots"]
            if not domain.lower.is_finite and domain.upper.is_finite:
                listed = [r"\ldots", show(domain.upper - 1), upper]
            return rf"\{{{', '.join(listed)}\}}"
        if (domain.lower, domain.upper) == (-sp.oo, sp.oo):
            return r"\mathbb{R}"
        interval = fenced(f"{lower}, {upper}", "(["[domain.closed[0]], ")]"[domain.closed[1]])
        return rf"{atoms} \cup {interval}" if domain.atoms else interval


def upper_triangle(count: int) -> list[tuple[int, int]]:
    return [(a, b) for a in range(count) for b in range(a, count)]


def expectation(latex: str, operator: str = r"\mathbb{E}") -> str:
    return operator + fenced(latex, "[", "]")


def partial(of: str, *variables: str) -> str:
    if len(variables) == 1:
        return rf"\frac{{\partial {of}}}{{\partial {variables[0]}}}"
    first, second = variables
    squared = f"({first})^2" if "^" in first else f"{first}^2"
    below = rf"\partial {squared}" if first == second else rf"\partial {first} \, \partial {second}"
    return rf"\frac{{\partial^2 {of}}}{{{below}}}"
