"""Values under which a step holds only if it is plain algebra.

Every symbol, call, derivative and integral is an unknown of its own. What holds then holds whatever they mean, so a
step can be decided although its parts cannot be evaluated.
"""

import re

import numpy as np

from glmsym.checking.notes.meaning.evaluate import RULES
from glmsym.checking.notes.meaning.events import labelled, unspecified_probability
from glmsym.checking.notes.meaning.free import doubt_a_word, index_value
from glmsym.checking.notes.meaning.survey import DENSITY_NAMES, MOMENT_NAMES, is_matrix_letter
from glmsym.checking.notes.meaning.values import Value, stacked, tidy
from glmsym.checking.notes.meaning.world import Env, Rule
from glmsym.checking.notes.syntax.tree import Node

_OUTCOME = "§outcome"
_SYMMETRIC = "ΣHWRSDVΛΩ"


def _kind(node: Node) -> str:
    """The same for xᵢ and xⱼ, and for μ₁ and μ₂."""
    return re.sub(r"sym:[ijkln]\(\)|num:\d\(\)", "#", node.key)


def _axes(node: Node, env: Env) -> int:
    """A symbol is an array if it is shown as one anywhere in the step."""
    if node.kind == "diff":
        return min(2, sum(each.kind == "blank" or _axes(each.core, env) > 0 for each in node.args[1:]))
    uses = [each.head for each in env.world.setting.nodes if each.kind == node.kind and _kind(each) == _kind(node)]
    if not any(head and head.bold for head in (node.head, *uses)) or node.head is None:
        return 0
    return 2 if is_matrix_letter(node.head) or (node.name in _SYMMETRIC and node.kind == "sym") else 1


def _unknown(node: Node, env: Env) -> Value:
    world, name = env.world, node.name if node.kind == "sym" else f"{_kind(node)}(…)"
    doubt_a_word(node.name if node.kind == "sym" else "", world)
    world.trace.roots[name] = None
    key = "axes", node
    if key not in world.cache:
        world.cache[key] = _axes(node, env)
    axes, label = world.cache[key], labelled(node, env)
    if node.names & _random_names(env):
        label += str(dict(env.indexes).get(_OUTCOME, ""))
    table = world.draw(label + "′" * bool(node.names & world.redrawn))[: world.size, : world.size, 0]
    if axes < 2:
        value = table[0] if axes else float(table[0, 0])
    elif node.kind == "diff" or node.name[0] in _SYMMETRIC:
        value = (table + table.T) / 4 + np.eye(world.size)
    else:
        value = table + np.eye(world.size)
    world.trace.shown.setdefault(node.typed or node.name, value)
    return value


def _symbol(node: Node, env: Env) -> Value:
    setting = env.world.setting
    if node.text in env.bound:
        return env.bound[node.text]
    is_index = node.text in dict(env.indexes) or node.text in setting.letters
    if not node.args and (is_index or setting.is_size(node.text)):
        return float(index_value(node, env))
    if node.text in ("I", "𝕀") and not node.args:
        return np.eye(env.world.size)
    return _unknown(node, env)


def _random_names(env: Env) -> frozenset[str]:
    """What varies under an expectation: the response, noise, estimates, and scalars in capitals."""
    setting = env.world.setting
    marked = {name for name in setting.names if name in setting.responses or name[0] == "ε" or name[-1] == "\u0302"}
    return frozenset(marked or {name for name in setting.names if name in tuple("XZUST")})


def _moment(call: Node, env: Env) -> Value:
    """Over a few equally likely outcomes, which is enough for linearity and for Var = E[y²] − E[y]²."""
    subjects = [arg for arg in call.core.args[1:] if arg.kind != "given"]
    random = _random_names(env)
    if not random or any(given.names & random for given in call.arguments[len(subjects) :]):
        return _unknown(call, env)
    others = tuple(pair for pair in env.indexes if pair[0] != _OUTCOME)
    outcomes = [env.at(((_OUTCOME, n), *others), env.row) for n in range(4)]
    first, last = (stacked([each.value(subjects[n]) for each in outcomes]) for n in (0, -1))
    if call.name in ("E", "𝔼"):
        return tidy(first.mean(axis=0))
    return tidy(np.tensordot(first - first.mean(axis=0), last - last.mean(axis=0), (0, 0)) / len(outcomes))


def _call(node: Node, env: Env) -> Value:
    if node.name in MOMENT_NAMES:
        return _moment(node, env)
    if node.name not in DENSITY_NAMES - {"f"} or node.text:
        return _unknown(node, env)
    subject = env.world.setting.members[0].arguments[:1]
    env.world.trace.roots |= dict.fromkeys(each.name for each in subject if each.name in node.names)
    return unspecified_probability(f"{_kind(node)}(…)", node, env)


SKELETON_RULES: dict[str, Rule] = RULES | {
    "sym": _symbol,
    "call": _call,
    **dict.fromkeys(("diff", "int", "at"), _unknown),
}
