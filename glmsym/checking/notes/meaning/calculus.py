"""Derivatives with respect to any quantity, whether it is free or defined through others."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmsym.checking.notes.meaning.family import RESPONSE
from glmsym.checking.notes.meaning.free import Cell, index_value, is_response, response_at, table
from glmsym.checking.notes.meaning.names import true_name
from glmsym.checking.notes.meaning.solving import curvature, root, slope
from glmsym.checking.notes.meaning.symbols import Argument, Defined, Location, locate
from glmsym.checking.notes.meaning.values import Batch, Misshapen, OutOfRange, Undecided, Unknown, Value, rank
from glmsym.checking.notes.meaning.world import Env, Trace
from glmsym.checking.notes.syntax.tree import Node, make, symbol

Quantity = Callable[[Env], Value]
_APPROACH = (20.0, 50.0, 300.0, *(10.0**power for power in range(4, 10)))


@dataclass
class Variable:
    """Something that can be given a new value.

    A defined quantity is moved by itself, unless what depends on it also depends on its ingredients: in
    a(η) = −log(1 − φ), moving η means finding the φ that gives it. Those ingredients are the `knobs`.
    """

    node: Node
    knobs: tuple[str, ...] = ()

    def moved(self, env: Env, value: Value) -> Env:
        if self.node.kind == "sym" and is_response(self.node.text, env.world):
            return env.observing(value)
        location = locate(self.node, env) if self.node.kind == "sym" else None
        if not self.knobs:
            assert location is not None
            return location.put(env, value)
        whole, row = self.node, env.row
        if isinstance(location, Defined):
            row = location.instances[0][1] if not location.shape else row
            if location.indexes:
                # The other entries of the vector stay as they are.
                whole = symbol(self.node.text)
                value = location.put(env, value).at(env.indexes, row).value(whole)
        return self._pulled_back(env.at(env.indexes, row), whole, value).at(env.indexes, env.row)

    def _pulled_back(self, env: Env, whole: Node, target: Value) -> Env:
        is_array = len(self.knobs) == 1 and rank(target) > 0
        places = [_location(Node("sym", name, bold=is_array), env) for name in self.knobs]
        density = env.world.density if env.world.scope.family else None
        is_simplex = density is not None and density.ranges.get(self.knobs[0]) == "simplex"
        starts = [place.get(env) for place in places]
        if len(starts) > 1 and any(map(rank, starts)):
            raise Undecided(f"{self.node.typed or self.node.text} cannot be varied by itself")

        def with_knobs(values: Value) -> Env:
            moved = env
            for place, value in zip(places, map(float, values) if len(places) > 1 else [values], strict=True):
                moved = place.put(moved, value / np.sum(value) if is_simplex and rank(value) else value)
            return moved

        def residual(values: Value) -> Value:
            found = with_knobs(values).value(whole)
            if np.shape(found) != np.shape(target):
                raise Misshapen("an argument has an unexpected shape")
            return found - target

        return with_knobs(root(residual, np.array(starts) if len(starts) > 1 else starts[0]))


def _location(node: Node, env: Env) -> Location:
    location = locate(node, env)
    if location is None:
        raise Undecided("a derivative with respect to the response is not understood here")
    return location


def variable_for(node: Node, quantity: Quantity, env: Env) -> Variable:
    """The way to move `node` that `quantity` will feel."""
    world = env.world
    location = locate(node, env) if node.kind == "sym" else None
    if isinstance(location, Cell | Argument) or (node.kind == "sym" and location is None):
        if isinstance(location, Cell):
            world.trace.roots[location.name] = None
        return Variable(node)
    value, ingredients = env.traced(lambda inner: inner.value(node))
    knobs = _knobs(node, ingredients, env)
    if location is None:
        if not knobs:
            raise Unknown(f"nothing says how to vary {node.typed}")
        return Variable(node, knobs)
    _, felt = location.put(env, value).traced(quantity)
    if not felt.names & set(knobs) and not (set(knobs) & env.bound.keys()):
        return Variable(node)
    is_direct = location.definition in felt.used if isinstance(location, Defined) else False
    return Variable(node, world.choose(("partial", node.text), [knobs, ()]) if is_direct else knobs)


def _knobs(node: Node, ingredients: Trace, env: Env) -> tuple[str, ...]:
    world, setting = env.world, env.world.setting
    free = [name for name in ingredients.roots if name != RESPONSE and not setting.is_feature(name)]
    free += [name for name in env.bound if name[0] != "§" or name in ingredients.roots]
    density = world.density if world.scope.family else None
    if density and node.kind == "sym":
        varying = density.roles.varying if density.roles else (density.modelled,)
        if set(varying) <= set(free):
            return varying
    if any(setting.is_coefficient(name) for name in free):
        predictor = true_name("§η", False, world)
        if predictor != true_name(node.name or "§", False, world) and predictor in ingredients.names:
            return (predictor,)
        return (next(name for name in free if setting.is_coefficient(name)),)
    return (world.choose(("knob", node.key), free[:3]),) if free else ()


def derivative(
    quantity: Quantity, node: Node, env: Env, key: object, innermost: Quantity | None = None, *, twice: bool = False
) -> Value:
    """In a mixed derivative, `innermost` is what the whole is a derivative of."""
    world = env.world
    world.trace.marks.add("rough")
    if (key, env.indexes) not in world.cache:
        world.cache[key, env.indexes] = variable_for(node, innermost or quantity, env)
    variable: Variable = world.cache[key, env.indexes]
    is_of_classes = variable.knobs and world.density and world.density.ranges.get(variable.knobs[0]) == "simplex"
    if is_of_classes and node.args and index_value(node.args[-1], env) == world.size:
        raise OutOfRange("the baseline class has no natural parameter to vary")
    if node.kind == "sym" and is_response(node.text, world):
        point = response_at(env, index_value(node.args[0], env) if node.args else env.row)
    else:
        point = _location(node, env).get(env) if node.kind == "sym" else env.value(node)

    def function(value: Value) -> Value:
        return quantity(variable.moved(env, value))

    if not twice:
        return slope(function, point)
    return (
        curvature(function, point)
        if rank(point) < 2 and type(point) is not Batch
        else slope(partial(slope, function), point)
    )


def differentiated(node: Node, env: Env) -> Value:
    """The rule for a `diff` node."""
    body, *variables = node.args
    template = env.world.scope.template
    is_taken_elsewhere = len(body.arguments) == 1 and body.arguments[0].kind != "sym"
    if template and body.name == template.name("partition") and is_taken_elsewhere and variables[0].kind == "blank":
        # ∇A(βᵀx) is the gradient of A, taken at βᵀx.
        return env.value(make("call", *body.core.args, text="'" * len(variables)))

    def nested(depth: int) -> Quantity:
        if depth == len(variables):
            return lambda inner: inner.value(body)
        twice = [variable.key for variable in variables[depth : depth + 2]] == [variables[depth].key] * 2
        rest = nested(depth + 1 + twice)
        return lambda inner: derivative(
            rest, _variable(variables[depth], body, inner), inner, (node, depth), nested(len(variables)), twice=twice
        )

    value = nested(0)(env)
    world = env.world
    if not np.any(value) and not env.indexes and not any(variable.core.args for variable in variables):
        world.trace.marks.add("flat")
        world.doubt(f"nothing says how {_shown(body)} depends on {_shown(variables[0])}")
    if rank(value) == 2 and len(variables) == 1:
        is_diagonal = value.shape[0] == value.shape[1] and np.allclose(value, np.diag(np.diag(value)), atol=1e-9)
        layout = world.choose(("layout", is_diagonal), ["rows", "entrywise" if is_diagonal else "columns"])
        return value if layout == "rows" else np.diag(value) if layout == "entrywise" else value.T
    return value


def optimum(node: Node, env: Env) -> Value:
    """The value of a variable at which an objective is stationary."""
    objective, variable = node.args
    location, gradient = _location(variable, env), make("diff", objective, variable)
    start = location.get(env)
    if not isinstance(location, Cell) or rank(start):
        return root(lambda value: location.put(env, value).value(gradient), start, 1e-7)

    def everywhere(value: float) -> Value:
        """A distribution's parameter is the same for all the observations."""
        return env.changed(tables={location.name: np.full_like(table(location.name, env), value)}).value(objective)

    env.world.trace.marks.add("rough")
    return root(partial(slope, everywhere), start, 1e-8)


def _shown(node: Node) -> str:
    return node.typed if 0 < len(node.typed) < 40 else "the expression" if node.kind != "blank" else "its variable"


def _variable(node: Node, body: Node, env: Env) -> Node:
    """The variable of a derivative. A bare ∇ takes it from the arguments of what follows."""
    node = node.core
    key = "variable", node, body
    if key not in env.world.cache:
        setting = env.world.setting
        if node.kind == "blank":
            calls = [call for call in body.find("call") if call.name not in ("p", "P", "h")] or list(body.find("call"))
            given = [a for call in calls for a in call.arguments if a.kind == "sym" and a.text not in setting.responses]
            parameters = [a for a in given if not setting.is_feature(a.text.lower())] or given[: len(calls) == 1]
            named = [
                a
                for call in setting.nodes
                for a in call.arguments
                if a.kind == "sym" and a.text in body.names - setting.responses
            ]
            node = next(iter(parameters or [a for a in named if not setting.is_feature(a.text)]), symbol("§β"))
        if node.kind == "transpose":
            node = node.args[0].core
        if node.kind == "num":
            raise Undecided("a derivative is taken with respect to a number")
        env.world.cache[key] = node
    found: Node = env.world.cache[key]
    return found


def limit(node: Node, env: Env) -> Value:
    """The value on which an expression settles as its variable nears a point, from above if that is finite."""
    point, before = env.value(node.args[1]), None
    env.world.trace.marks.add("rough")
    for distance in _APPROACH:
        near = math.copysign(distance, point) if math.isinf(point) else point + 1 / distance
        value = env.changed(bound={node.text: near}).value(node.args[3])
        if before is not None and np.allclose(value, before, rtol=1e-5, atol=1e-7):
            return value * (abs(value) > 1e-6)
        before = value
    raise Undecided("the limit does not settle")


def improving(node: Node, env: Env) -> Value:
    """The gradient of a concave objective, or minus that of a convex one."""
    objective, variable = node.args[0].args
    gradient, location = env.value(node.args[0]), _location(variable, env)
    bend = curvature(lambda shift: location.put(env, location.get(env) + shift * gradient).value(objective), 0.0)
    return -gradient if bend > 0 else gradient
