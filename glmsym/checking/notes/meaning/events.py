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
    """A number that depends only on the set of events. Those of the classes of one variable add up."""
    outcomes = [event for event in events if _as_a_class(event, env)][:1]
    others = ",".join(sorted({_label(event, env) for event in events if event not in outcomes}))
    value = float(env.world.draw(others)[0, 0, 0]) ** (len(events) - len(outcomes))
    for variable, number, count in filter(None, (_as_a_class(outcome, env) for outcome in outcomes)):
        weights = env.world.draw(f"{variable}|{others}")[:count, 0, 0]
        value *= float(weights[number % count] / weights.sum())
    return value


def _as_a_class(event: Node, env: Env) -> tuple[str, int, int] | None:
    """The variable of y = 1, y = k or Cₖ, the number of that class, and how many classes there are."""
    is_equation = (event.kind, event.text) == ("rel", "=")
    variable, value = (_label(event.args[0], env), event.args[1].core) if is_equation else (event.text, event)
    if value.kind == "sym" and len(value.args) == 1 and value.text in ("C", "c", "𝓒", "ω"):
        value = value.args[0]
    elif not is_equation:
        return None
    elif not value.names:
        is_binary = "2" not in {node.args[1].text for node in env.world.setting.nodes if node.kind == "rel"}
        return (variable, int(value.text == "1"), 2) if is_binary else None
    is_numbered = value.kind == "num" or value.text in tuple("ijkl") or value.text in dict(env.indexes)
    return (variable, index_value(value, env), env.world.size) if is_numbered else None


def _label(event: Node, env: Env) -> str:
    """An event whose variable has been redrawn is another event."""
    return labelled(event, env) + "′" * bool(event.names & env.world.redrawn)


def labelled(event: Node, env: Env) -> str:
    """The key of a tree, with each index replaced by its value."""
    label = event.key
    for letter in event.names & {*env.world.setting.letters, *(letter for letter, _ in env.indexes)}:
        label = label.replace(f"sym:{letter}()", f"num:{index_value(symbol(letter), env)}()")
    return label
