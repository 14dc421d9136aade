"""Probabilities of events that nothing specifies. They obey the product rule, and so Bayes' rule."""

from glmsym.checking.notes.meaning.free import index_value
from glmsym.checking.notes.meaning.survey import DENSITY_NAMES
from glmsym.checking.notes.meaning.values import Value
from glmsym.checking.notes.meaning.world import Env, World
from glmsym.checking.notes.syntax.tree import Node, symbol


def opaque_name(call: Node) -> str | None:
    """A probability that is not the response's density, such as P(C₁ | x), is a symbol of its own."""
    has_condition = any(arg.kind == "given" or arg.core.kind == "rel" for arg in call.core.args)
    if call.name not in DENSITY_NAMES - {"f"} or not (has_condition or call.name == "P"):
        return None
    return "P(" + "".join("|" * (arg.kind == "given") + arg.key for arg in call.core.args[1:]) + ")"


def is_among_conditionals(call: Node, world: World) -> bool:
    """Whether p(x) or p(x, y) stands in one formula with something like p(x | y)."""
    is_plain = all(argument.kind == "sym" for argument in call.arguments)
    return is_plain and any(
        node.kind == "call" and node.name == call.name and opaque_name(node) for node in world.setting.nodes
    )


def unspecified_probability(name: str, call: Node, env: Env) -> Value:
    world = env.world
    if world.scope.current(name):
        return env.value(symbol(name))
    world.trace.opaque[name] = f"nothing says what {call.typed} is"
    world.trace.roots[name] = None
    calls = [node for node in world.setting.nodes if node.kind == "call" and node.name in DENSITY_NAMES]
    subjects = {arg.name for each in calls for arg in each.args[1:] if arg.kind != "given"}
    # Authors write or omit a parameter at will, unless it has a distribution of its own.
    given = [a.args[0].core for a in call.core.args[1:] if a.kind == "given"]
    given = [a for a in given if a.name.isascii() or a.name in subjects]
    events = [a.core for a in call.core.args[1:] if a.kind != "given"]
    return _joint([*events, *given], env) / _joint(given, env)


def _joint(events: list[Node], env: Env) -> float:
    """A number that depends only on the set of events. Those of y = 0 and of y = 1 add up."""
    outcomes = [e for e in events if (e.kind, e.text) == ("rel", "=") and e.args[1].text in ("0", "1")][:1]
    others = ",".join(sorted({_label(event, env) for event in events if event not in outcomes}))
    value = float(env.world.draw(others)[0, 0, 0]) ** (len(events) - len(outcomes))
    for outcome in outcomes:
        share = float(env.world.draw(f"{_label(outcome.args[0], env)}|{others}")[0, 0, 0])
        value *= share if outcome.args[1].text == "1" else 1 - share
    return value


def _label(event: Node, env: Env) -> str:
    label = event.key
    for letter in event.names & {*env.world.setting.letters, *(letter for letter, _ in env.indexes)}:
        label = label.replace(f"sym:{letter}()", f"num:{index_value(symbol(letter), env)}()")
    return label
