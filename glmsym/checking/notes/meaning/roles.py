"""The natural parameter, statistic, log-partition function and base measure of a density.

They are unique only together. So the author's formulas are tried jointly against the density, the fewest are set
aside that leave the rest consistent, and whatever is set aside or missing is computed from the density.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from glmsym.checking.notes.meaning.family import RESPONSE, Density, bound_density
from glmsym.checking.notes.meaning.scope import Definition
from glmsym.checking.notes.meaning.tables import distributions
from glmsym.checking.notes.meaning.template import ONE, Part, Template, log_monomials
from glmsym.checking.notes.meaning.values import (
    OutOfRange,
    Undecided,
    Value,
    apply_function,
    inner,
    power,
    rank,
    scaled,
    stacked,
)
from glmsym.checking.notes.meaning.world import Env, World
from glmsym.checking.notes.syntax.tree import Node, function, make, number, product, symbol, total

_BLAME_ORDER = ("base", "partition", "natural", "statistic", "dispersion", "scale", "weight")
_CARRIER_MEAN = 0.4
_Y = symbol(RESPONSE)

# Stands in where the notes give no template, so that "the canonical link" still has a meaning.
UNWRITTEN = Template(
    {"natural": Part(symbol("§θ")), "partition": Part(symbol("§b"), -1), "dispersion": Part(symbol("§φ"))}, symbol("§φ")
)


@dataclass(eq=False)
class Roles:
    """`trusted` holds the author's formulas that agree with the density. The `varying` parameters are not fixed."""

    density: Density
    template: Template
    trusted: Mapping[str, Node] = field(default_factory=dict)
    varying: tuple[str, ...] = ()
    dispersion: Node = ONE
    considered: Mapping[str, Node] = field(default_factory=dict)
    blamed: int = 0
    assumes_one: bool = False
    is_disputed: bool = False  # the author wrote something else for a role, and it could not be explained

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        natural, dispersion = (symbol(self.template.name(role)) for role in ("natural", "dispersion"))
        computed: dict[str, tuple[Node | Callable[[Env], Value], tuple[Node, ...]]] = {
            "natural": (self._natural, ()),
            "statistic": (self._statistic, (_Y,)),
            "partition": (lambda env: self._head("partition", self._partition(env.unobserved), env), (natural,)),
            "base": (lambda env: self._head("base", self._base(env), env), (_Y,)),
            "dispersion": (self.dispersion, ()),
            "scale": (dispersion, (dispersion,)),
            "weight": (number(1), ()),
        }
        free = ("natural", "dispersion", "weight") if self.density.tree is None else ()
        return {
            role: Definition(self.template.name(role), self.trusted.get(role, body), parameters=parameters)
            for role, (body, parameters) in computed.items()
            if role not in free and self.template.name(role) not in self.density.parameters
        }

    def value(self, role: str, env: Env) -> Value:
        """A role's own value, whatever else the text has come to call by its name."""
        if role in self.definitions:
            return self.definitions[role].evaluate(env)
        return env.value(symbol(self.template.name(role)))

    def log_density(self, env: Env) -> Value:
        if self.density.tree is None:
            return (self._cross(env) + self._term("partition", env)) / env.value(self.template.scale) + self._base(env)
        return apply_function("log", [env.value(self.density.tree)])

    def _head(self, role: str, term: Value, env: Env) -> Value:
        return env.changed(bound={"§term": term}).value(self.template.parts[role].from_term(symbol("§term")))

    def _term(self, role: str, env: Env) -> Value:
        part = self.template.parts[role]
        written = env.world.scope.current(part.head.name) if self.density.tree is None else []
        value = written[0].evaluate(env) if written and written[0].parameters else self.value(role, env)
        return part.sign * (apply_function("log", [value]) if part.logged else value)

    @property
    def _sign(self) -> float:
        """Physicists write exp(−βT)."""
        return float(self.template.parts["natural"].sign)

    def _cross(self, env: Env, natural: Value = None) -> Value:
        natural = self._sign * (self.value("natural", env.unobserved) if natural is None else natural)
        statistic = self.value("statistic", env)
        if rank(natural) != rank(statistic):
            raise Undecided("the natural parameter and the statistic differ in shape")
        if rank(natural) == 0:
            return scaled(natural, statistic)
        if len(natural) != len(statistic) and not self.density.support.is_multivariate:
            raise Undecided("the natural parameter and the statistic differ in length")
        return inner(natural, statistic) if rank(natural) == 1 else float((natural * statistic).sum())

    def _at_samples(self, env: Env, count: int) -> list[Env]:
        env = env.unobserved
        if (self, count) not in env.memo:
            points = [self.density.support.sample(env, turn) for turn in range(count)]
            env.memo[self, count] = [env.observing(point) for point in points]
        samples: list[Env] = env.memo[self, count]
        return samples

    @cached_property
    def _split(self) -> tuple[Node, list[Node]]:
        """The terms of the log-density that are free of the varying parameters, and the statistics in the others."""
        assert self.density.tree is not None
        constant, statistics = [], {}
        for term in log_monomials(self.density.tree):
            if not any(factor.names & set(self.varying) for factor in term):
                constant.append(product(term))
            elif part := [factor for factor in term if RESPONSE in factor.names]:
                statistics[product(part).key] = product(part)
        return total(constant), list(statistics.values())

    def _statistic(self, env: Env) -> Value:
        response = env.value(_Y)
        if self.density.tree is None:
            natural = self.value("natural", env.unobserved)
            powers = [power(response, 1 / (n + 1)) for n in range(len(natural) if rank(natural) else 0)]
            return stacked(powers) if powers else response
        if "statistic" not in self.template.parts or self.density.support.kind in ("classes", "counts"):
            return response
        statistics = self._independent_statistics(env)
        values = [env.value(statistic) for statistic in statistics]
        return values[0] if len(values) == 1 else stacked(values)

    def _independent_statistics(self, env: Env) -> list[Node]:
        if "_statistics" not in self.__dict__:
            samples, kept, columns = self._at_samples(env, 5), [], [[1.0] * 5]
            for statistic in sorted(self._split[1], key=lambda node: node is not _Y and node.key != _Y.key):
                column = [sample.value(statistic) for sample in samples]
                if np.linalg.matrix_rank(stacked([*columns, column]), tol=1e-9) > len(columns):
                    kept.append(statistic)
                    columns.append(column)
            self._statistics = kept or [_Y]
        return self._statistics

    def _known_base(self, env: Env) -> Value:
        return self._term("base", env) if "base" in self.trusted else env.value(self._split[0])

    def _natural(self, env: Env) -> Value:
        """The slopes of the log-density against the statistic."""
        env = env.unobserved
        if (self, "natural") in env.memo:
            return env.memo[self, "natural"]
        count = 2 if rank(self.value("statistic", self._at_samples(env, 1)[0])) == 0 else env.world.size + 3
        count = env.world.size if self.density.support.kind == "classes" else count
        samples = self._at_samples(env, count)
        statistics = [self.value("statistic", sample) for sample in samples]
        heights = [(self.log_density(at) - self._known_base(at)) * env.value(self.template.scale) for at in samples]
        if rank(statistics[0]) == 0:
            if statistics[0] == statistics[1]:
                raise OutOfRange("the statistic does not vary")
            slopes = (heights[0] - heights[1]) / (statistics[0] - statistics[1])
        else:
            columns = stacked(statistics).reshape(count, -1)
            if not np.isfinite(columns).all() or not np.isfinite(heights).all():
                raise OutOfRange("the density is undefined at the values tried")
            # Indicators of all the classes add up to one, so the last is the baseline.
            has_baseline = bool(np.ptp(columns.sum(axis=1)) < 1e-12)
            design = np.column_stack([columns[:, : columns.shape[1] - has_baseline], np.ones(count)])
            slopes = np.append(np.linalg.lstsq(design, heights)[0][:-1], [0.0] * has_baseline)
        env.memo[self, "natural"] = natural = self._sign * slopes
        return natural

    def _partition(self, env: Env) -> Value:
        if (self, "partition") not in env.memo:
            scale = env.value(self.template.scale)
            if self.density.tree is None:
                term = -scale * float(np.log(self.tilted_carrier(env) @ self.density.support.rule(env)[1]))
            else:
                (at,) = self._at_samples(env, 1)
                # The author's natural parameter may be shifted against the usual base measure.
                natural = None if "base" in self.trusted else self._natural(env)
                term = scale * (self.log_density(at) - self._known_base(at)) - self._cross(at, natural)
            env.memo[self, "partition"] = term
        return env.memo[self, "partition"]

    def tilted_carrier(self, env: Env) -> Value:
        """A member of "any exponential family", not yet normalised, at the nodes of its quadrature rule."""
        nodes, scale = self.density.support.rule(env)[0], env.value(self.template.scale)
        natural = self._sign * np.atleast_1d(self.value("natural", env))
        if natural.ndim != 1 or type(scale) is not float:
            raise Undecided("the natural parameter has an unexpected shape")
        if (self, scale) not in env.world.cache:
            env.world.cache[self, scale] = self.density.support.at_nodes(env, lambda y: self._base(env.observing(y)))
        tilt = sum(slope * nodes ** (1 / (n + 1)) for n, slope in enumerate(natural)) / scale
        heights = np.exp(tilt + env.world.cache[self, scale])
        if not heights[-1] * nodes[-1] < 1e-8 * heights.max():
            raise OutOfRange("the natural parameter is too large for the family tried")
        return heights

    def _base(self, env: Env) -> Value:
        scale = env.value(self.template.scale)
        if self.density.tree is None:
            return env.changed(bound={"§scale": scale}).value(_log_carrier())
        return self.log_density(env) - (self._cross(env) + self._term("partition", env.unobserved)) / scale

    def is_consistent(self, world: World) -> bool:
        """Whether the roles rebuild the density, with a base measure that is free of the varying parameters."""
        choices = {**world.choices, ("density",): self.density, ("roles",): self, ("literal",): True}
        bases, heights = [], []
        try:
            for redrawn in (frozenset(), frozenset(self.varying)):
                env = World(world.scope, world.setting, world.rules, world.meter, choices, 0, redrawn).enter()
                samples = self._at_samples(env, 4)
                bases.append(stacked([self._base(at) for at in samples]))
                heights.append(stacked([self.log_density(at) for at in samples]))
                if "base" in self.trusted and not _close(bases[-1], [self._term("base", at) for at in samples]):
                    return False
        except Undecided:
            return False
        return _close(*bases) and not _close(*heights)

    def keeps_the_usual_constant(self, world: World, base: Node) -> bool:
        choices = {**world.choices, ("density",): self.density, ("roles",): self, ("literal",): True}
        (at,) = self._at_samples(World(world.scope, world.setting, world.rules, world.meter, choices, 0).enter(), 1)
        try:
            return _close(at.value(self.template.parts["base"].to_term(base)), at.value(self._split[0]))
        except Undecided:
            return False


def _close(a: Value, b: Value) -> bool:
    return np.shape(a) == np.shape(b) and bool(np.isfinite(a).all() and np.allclose(a, b, rtol=1e-8, atol=1e-8))


@cache
def carrier() -> Density:
    """The density that is tilted to stand for any exponential family, with the template's scale as its dispersion."""
    distribution = next(each for each in distributions().values() if each.carrier)
    mean, precision = distribution.forms[0].parameters
    values = {mean: number(_CARRIER_MEAN), precision: make("div", number(1), symbol("§scale"))}
    return bound_density(distribution, distribution.forms[0], values)


@cache
def _log_carrier() -> Node:
    return total([product(term) for term in log_monomials(carrier().tree or function("exp"))])


def roles_of(world: World) -> Roles | None:
    """The roles for the density in force, worked out when first needed."""
    density, template = world.density, world.scope.template or UNWRITTEN
    if ("roles",) in world.choices:
        forced: Roles = world.choices["roles",]
        return forced
    if density is None:
        return None
    if density.roles is None or density.roles.template is not template:
        claimed = world.family.claimed() if world.family and density.tree else {}
        density.roles = assign_roles(world, density, claimed)
    return density.roles


def assign_roles(world: World, density: Density, claimed: Mapping[str, Node]) -> Roles:
    template = world.scope.template or UNWRITTEN
    if density.tree is None:
        return Roles(density, template, varying=(density.modelled,))
    suspects = [role for role in _BLAME_ORDER if role in claimed]
    if "statistic" in claimed and claimed["statistic"].core.kind in ("mul", "neg", "div", "add"):
        suspects.sort(key=lambda role: role != "statistic")  # a statistic is seldom scaled or shifted on purpose
    for count in range(len(claimed) + 1):
        for blamed in combinations(suspects, count):
            trusted = {role: formula for role, formula in claimed.items() if role not in blamed}
            for roles in _completions(density, template, trusted, claimed):
                roles.blamed, roles.considered = count, claimed
                if not roles.is_consistent(world):
                    continue
                # A constant can sit in either place, so a usual base measure shifts the blame.
                if (
                    blamed == ("base",)
                    and "partition" in claimed
                    and roles.keeps_the_usual_constant(world, claimed["base"])
                ):
                    break
                return roles
    return Roles(density, template, varying=(density.modelled,), considered=claimed, blamed=len(claimed) + 1)


def _completions(
    density: Density, template: Template, trusted: Mapping[str, Node], claimed: Mapping[str, Node]
) -> Iterator[Roles]:
    """The ways to fill in what the author left open: which parameters vary, and which is the dispersion."""
    continuous = [name for name in density.parameters if density.ranges.get(name) != "count"]
    choices = [(density.modelled,), tuple(continuous), *((name,) for name in continuous)]
    if any(
        claimed[role].core.kind in ("vec", "stack", "transpose") for role in ("natural", "statistic") if role in claimed
    ):
        choices = [tuple(continuous)]
    mentioned = frozenset[str]().union(*(formula.names for formula in claimed.values()))
    may_be_one = bool(density.often_one) and not density.often_one & mentioned
    for assumes_one in (False, True)[: 1 + may_be_one]:
        for varying in dict.fromkeys(choices):
            candidates = [number(1)]
            if "dispersion" in template.parts and "dispersion" not in trusted:
                for name in (symbol(name) for name in density.parameters if name not in varying):
                    inverse = make("div", number(1), name)
                    candidates[-1:-1] = [make("pow", name, number(2)), name, inverse]
            for dispersion in _dispersions_first(candidates, density, varying):
                yield Roles(density, template, trusted, varying, dispersion, assumes_one=assumes_one)


def _dispersions_first(candidates: list[Node], density: Density, varying: tuple[str, ...]) -> list[Node]:
    """A dispersion divides every term that joins the response to a varying parameter."""
    assert density.tree is not None
    joint = [
        {factor.key for factor in term}
        for term in log_monomials(density.tree)
        if {RESPONSE} <= (names := {name for factor in term for name in factor.names}) and names & set(varying)
    ]

    def divides(candidate: Node) -> bool:
        factor = candidate.args[1] if candidate.kind == "div" else make("div", number(1), candidate, text="1/")
        return all(factor.key in keys for keys in joint)

    return sorted(candidates, key=lambda candidate: (not divides(candidate), candidate.kind != "num"))
