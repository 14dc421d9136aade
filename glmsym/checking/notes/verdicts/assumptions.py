"""Make a world satisfy what the text is assuming for the moment: j ≠ k, σ = 1, or an equation being solved."""

import numpy as np

from glmsym.checking.notes.finding import Reading
from glmsym.checking.notes.meaning.family import RESPONSE
from glmsym.checking.notes.meaning.free import Cell, free_cell, is_response, table
from glmsym.checking.notes.meaning.scope import Assumption
from glmsym.checking.notes.meaning.solving import root
from glmsym.checking.notes.meaning.survey import INDEX_LETTERS
from glmsym.checking.notes.meaning.symbols import locate
from glmsym.checking.notes.meaning.values import Misshapen, OutOfRange, Value, rank
from glmsym.checking.notes.meaning.world import Env, World
from glmsym.checking.notes.syntax.tree import Node, symbol


class Inapplicable(OutOfRange):
    """This world is not one of the cases that the claim is about."""


def is_case(relation: Node, responses: frozenset[str]) -> bool:
    """Whether a relation picks out some values of the indexes or of the response."""
    sides = [side.core for side in relation.args]
    is_plain = all(side.kind == "num" or side.name in INDEX_LETTERS | responses | {"K", "C"} for side in sides)
    return is_plain and bool(relation.names) and not any(side.kind == "call" for side in sides)


def under_assumptions(world: World, guards: tuple[Node, ...]) -> Env:
    env = world.enter()
    for guard in guards:
        env = _satisfying(guard, env)
    relevant = [each for each in world.scope.assumptions if _is_relevant(each, world)]
    if relevant and not world.literal and (assumption := world.choose(("assume",), [None, *relevant])):
        env = _satisfying(assumption.relation, env)
        world.trace.readings[Reading(assumption.relation.typed, assumption.origin)] = None
    world.trace.roots.clear()
    world.trace.used.clear()
    return env.changed()


def _is_relevant(assumption: Assumption, world: World) -> bool:
    setting, relation = world.setting, assumption.relation
    if not is_case(relation, setting.responses):
        if relation.args[0].names - setting.responses <= {"K", "k"}:
            return False
        shared = world.scope.closure(relation.names) & world.scope.closure(setting.names) - setting.responses
        is_value = relation.args[0].core.kind == "sym" or (
            relation.args[0].core.kind == "sum" and not relation.args[1].names
        )
        return bool(shared or (is_value and world.scope.family)) and (
            is_value or setting.position - assumption.position <= 6
        )
    if relation.names & setting.responses and (
        setting.position - assumption.position > 4 or setting.members[-1].names & setting.responses
    ):
        return False
    if ({"cases", "rel"} & setting.kinds and "call" not in setting.kinds) or "δ" in setting.names:
        return False
    return relation.names - setting.responses <= {*setting.letters, "K", "C", "k"}


def _satisfying(relation: Node, env: Env) -> Env:
    world = env.world
    left, right = (side.core for side in relation.args)
    if left.kind == "sym" and world.setting.is_size(left.text) and right.kind == "num":
        if env.value(left) != env.value(right):
            raise Inapplicable("the sizes differ")
        return env
    if relation.text != "=" or is_case(relation, world.setting.responses):
        if not env.value(relation):
            raise Inapplicable("no world satisfies its condition")
        return env
    is_a_value = left.kind == "sym" and not is_response(left.text, world) and left.text not in right.names
    if is_a_value and isinstance(cell := locate(left, env), Cell):
        value = env.value(right)
        if not left.args and not rank(value):
            return env.changed(tables={cell.name: np.full_like(table(cell.name, env), value)})
        if rank(value) and np.shape(value) != np.shape(cell.get(env)):
            raise Misshapen("the sides of an assumption differ in shape")
        return cell.put(env, value)
    return _solved(left, right, env)


def _solved(left: Node, right: Node, env: Env) -> Env:
    world = env.world

    def residual(inner: Env) -> Value:
        a, b = inner.value(left), inner.value(right)
        if rank(a) and rank(b) and a.shape != b.shape:
            raise Misshapen("the sides of an assumption differ in shape")
        return a - b

    _, trace = env.traced(residual)
    unknowns = [
        name for name in trace.roots if name != RESPONSE and "(" not in name and not world.setting.is_feature(name)
    ]
    if not unknowns:
        raise Inapplicable("an assumption has no unknown")
    name = world.choose(("unknown",), sorted(unknowns, key=lambda name: not world.setting.is_coefficient(name))[:3])
    cell = free_cell(name, symbol(name), env)
    tolerance = 1e-8 if "rough" in world.trace.marks else 1e-13
    world.trace.marks |= {"rough", "solved"}
    return cell.put(env, root(lambda value: residual(cell.put(env, value)), cell.get(env), tolerance))
