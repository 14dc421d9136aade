"""Tell a definition from a claim, and record it."""

from dataclasses import replace

from glmsym.checking.notes.finding import Finding
from glmsym.checking.notes.meaning.calls import is_moment, opaque_name
from glmsym.checking.notes.meaning.family import RESPONSE, literal_name
from glmsym.checking.notes.meaning.model import implicit
from glmsym.checking.notes.meaning.probability import is_about_response
from glmsym.checking.notes.meaning.scope import Definition
from glmsym.checking.notes.meaning.survey import DENSITY_NAMES, INDEX_LETTERS, linear_predictors
from glmsym.checking.notes.meaning.tables import is_objective
from glmsym.checking.notes.syntax.tree import Node, rewritten, symbol
from glmsym.checking.notes.verdicts.step import Step

_NOISE = frozenset("εeξ")
_ARGUMENT = symbol("§x")


def definition_of(step: Step, head: Node, body: Node) -> Definition | None:
    """The definition that head = body would be, if the head is something that can be defined."""
    core, setting, world = head.core, step.setting, step.trial.world({})
    if core.kind == "transpose" and core.args[0].kind == "sym" and body.core.kind in ("vec", "stack"):
        core = core.args[0]
    if core.head is None or (core.kind == "call" and (core.text or (core.name != "E" and is_moment(core, world)))):
        return None
    name, slots = core.name, core.head.args
    parameters = tuple(part for part in core.arguments if part.kind not in ("dots", "seq"))
    if core.kind == "call":
        if core.name == "E" and is_moment(core, world):
            return None
        if is_about_response(core, world) and (len(parameters) > 1 or parameters[0].kind == "rel" or name == "P"):
            return None
        if opaque := opaque_name(core):
            name, slots, parameters = opaque, (), ()
        elif len(parameters) == 1 and parameters[0].kind == "num":
            name, parameters = f"{name}({parameters[0].text})", ()
        elif len(parameters) == 1 and parameters[0].kind != "sym":
            # g(θᵀx) = 1/(1 + e^{−θᵀx}) defines g.
            body = rewritten(body, lambda node: _ARGUMENT if node.core.key == parameters[0].key else None)
            if body.names != {_ARGUMENT.text}:
                return None
            parameters = (_ARGUMENT,)
        parameters = tuple(part.args[0] if part.kind == "pow" else part for part in parameters)
        if any(part.kind != "sym" or setting.is_size(part.text) for part in parameters[:1]) or any(part.kind != "sym" for part in parameters):
            return None
        data = [part for part in parameters if part.args and (part.text in setting.responses or setting.is_feature(part.text.lower()))]
        slots = slots or tuple(part.args[0] for part in data[:1] if part.args[0].kind == "row" or setting.is_row_letter(part.args[0].text))
        parameters = tuple(part.with_args() for part in parameters if part not in data and not any(index.kind == "num" for index in part.args))
    elif setting.is_coefficient(name) or setting.is_feature(name.lower()) or name in setting.letters:
        return None
    elif name in setting.responses and (body.names & _NOISE or not any(body.find("fn", "call"))):
        return None
    letters = [(slot.args[0] if slot.kind == "row" else slot) for slot in slots]
    if any(letter.kind != "sym" or letter.args for letter in letters) or any(letter.text not in INDEX_LETTERS and letter.text not in body.names for letter in letters):
        if len(letters) != 1 or letters[0].kind not in ("num", "sym"):
            return None
        name, slots = literal_name(core.head), ()
    elif len(letters) == 1 and setting.is_size(letters[0].text):
        name, slots = f"{name}_{world.size}", ()
    if core.name in body.names and not opaque_name(core) and name == core.name:
        return None
    entry, scope = step.entry, step.scope
    return Definition(name, body, slots, parameters, entry.place, entry.section, scope.model, position=entry.position)


def is_circular(step: Step, definition: Definition) -> bool:
    """Whether the body already depends on the name."""
    assert definition.tree is not None
    names = step.trace(definition.tree).names
    return bool({definition.name, f"{definition.name}(…)", definition.name.partition("_")[0]} & names) and (
        definition.name in names or definition.name.partition("_")[2].isdigit()
    )


def ignores_its_argument(step: Step, definition: Definition) -> bool:
    """g(μ) = xᵀβ says something about μ, not about g."""
    assert definition.tree is not None
    given = {parameter.text for parameter in definition.parameters}
    if not given or is_objective(definition.name) or not any(map(step.setting.is_coefficient, definition.tree.names)):
        return False
    return not any(name in definition.tree.names or step.setting.is_coefficient(name) or step.setting.is_feature(name.lower()) for name in given)


def record(step: Step, definition: Definition) -> None:
    scope = step.scope
    scope.define(definition)
    is_about_data = scope.closure(definition.names) & (step.setting.responses | DENSITY_NAMES - {"p"}) or definition.parameters
    if is_objective(definition.name) and is_about_data:
        latest_first = dict.fromkeys([definition.name, *scope.objectives])
        scope.objectives = sorted(latest_first, key=lambda name: name.endswith("_i"))
    if definition.tree is not None and not definition.parameters and is_linear_predictor(definition.tree):
        scope.predictor = definition


def is_linear_predictor(tree: Node) -> bool:
    return any(linear_predictors(tree)) and not any(tree.find("fn", "call", "div", "pow")) and not tree.names & {"y", "Y"}


def define(step: Step, definition: Definition) -> Finding:
    """Record a definition. If the name had another, the old equation may now define that one's parameter instead."""
    assert definition.tree is not None
    old = next(iter(step.scope.current(definition.name)), None)
    if old and old.tree and not old.parameters and is_linear_predictor(definition.tree):
        if name := _unknown(step, old.tree, definition.tree, only_free=True):
            _record_implicit(step, name, old.tree, symbol(definition.name, *old.slots), old.slots)
    record(step, definition)
    return step.defined(f"this defines {definition.name.partition('(')[0]}")


def define_implicitly(step: Step, left: Node, right: Node, *, only_free: bool) -> Finding | None:
    """Take an equation such as log(p/(1 − p)) = xᵀβ as the definition of the one unknown on its left."""
    name = _unknown(step, left, right, only_free=only_free)
    if name is None:
        return None
    indexes = [index for node in left.find("sym") for index in node.args[:1] if index.names <= set(step.setting.letters)]
    _record_implicit(step, name, left, right, tuple(index for index in indexes[:1] if index.names))
    return step.defined(f"this defines {name}" if name[0] != "§" else "this defines the model")


def _unknown(step: Step, left: Node, right: Node, *, only_free: bool) -> str | None:
    setting, family = step.setting, step.scope.family
    own, other = step.trace(left), step.trace(right)
    if any(left.find("diff", "sum", "prod", "int")) or any(call.text.startswith("'") and not step.scope.template for call in left.find("call")):
        return None

    def is_eligible(name: str) -> bool:
        is_data = name == RESPONSE or setting.is_feature(name) or setting.is_coefficient(name)
        return not is_data and "…" not in name and name not in other.names

    free = [name for name in own.roots if is_eligible(name)]
    modelled = family.densities[0].modelled if family else ""
    if modelled in free or len(free) == 1:
        return modelled if modelled in free else free[0]
    if only_free or free:
        return None
    defined = [each.name for each in own.used if each.origin and not each.parameters and is_eligible(each.name)]
    written = [name for name in defined if name in left.names]
    return written[0] if len(written) == 1 else modelled if modelled in defined else None


def _record_implicit(step: Step, name: str, left: Node, right: Node, slots: tuple[Node, ...]) -> None:
    entry, family = step.entry, step.scope.family
    body = implicit(name, lambda env: env.value(left), right)
    if family and family.densities[0].ranges.get(name) == "simplex" and slots:
        body, slots = implicit(name, lambda env: env.value(_over_classes(left, slots[0])), _over_classes(right, slots[0])), ()
    elif "(" in name or left.key == symbol(name, *slots).key:
        body = right if left.head else body  # type: ignore[assignment]
    definition = Definition(name, body, slots, (), entry.place, entry.section, step.scope.model, position=entry.position)
    step.scope.define(replace(definition, mentions=left.names | right.names, description=f"{name} as the equation implies" if name[0] != "§" else "the model"))


def _over_classes(node: Node, index: Node) -> Node:
    blank = Node("blank")
    return Node("stack", "", (Node("seq", index.text, (blank, blank, blank, node)),))


def redefine(step: Step, definition: Definition) -> Finding:
    """Give a name a new meaning, dropping whatever would make it circular."""
    assert definition.tree is not None
    if is_circular(step, definition):
        old = step.scope.current(definition.name)
        if old and old[0] is step.scope.predictor:
            if finding := define_implicitly(step, definition.tree, symbol(definition.name, *definition.slots), only_free=False):
                return finding
        for between in step.trace(definition.tree).used:
            if definition.name in between.names and between in step.scope.definitions.get(between.name, ()):
                step.scope.definitions[between.name].clear()
    return define(step, definition)
