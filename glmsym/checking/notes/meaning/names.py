"""Which definition a name refers to: the author's, a role in the template, or a usual meaning."""

from functools import cache

from glmsym.checking.notes.meaning.model import BUILT_IN, parameter_ties
from glmsym.checking.notes.meaning.roles import roles_of
from glmsym.checking.notes.meaning.scope import Definition
from glmsym.checking.notes.meaning.survey import MOMENT_NAMES
from glmsym.checking.notes.meaning.tables import Convention, conventions, is_objective, says
from glmsym.checking.notes.meaning.world import World
from glmsym.checking.notes.syntax.statements import parse_formula
from glmsym.checking.notes.syntax.tree import make, substituted, symbol

_MODEL_NAMES = {name: symbol(f"§{name}") for name in ("ℓ", "J", "β", "η", "θ", "φ", "n", "deviance", "density")}
_MODEL_NAMES["information"] = make("information", symbol("§β"))


@cache
def conventional(convention: Convention, name: str) -> Definition:
    head, body = parse_formula(convention.formula)
    assert head.head is not None
    body = substituted(body, _MODEL_NAMES) if convention.of_model else body
    return Definition(name, body, head.head.args, head.arguments, convention=convention)


def true_name(name: str, called: bool, world: World) -> str:
    """The name that a variant spelling stands for: X for the stacked x, h for h_θ."""
    scope, setting = world.scope, world.setting
    if name == "§β":
        return variable_of_objective(world)
    if name == "§η" and scope.predictor is not None:
        is_role = scope.template is not None and scope.template.name("natural") == scope.predictor.name
        is_usable = scope.predictor.family == scope.model or (scope.is_current(scope.predictor) and not is_role)
        return scope.predictor.name if is_usable else name
    if name[0] == "§" or name.endswith("_i") or _is_known(name, called, world):
        return name
    small, base = name.lower(), name.partition("_")[0]
    if not called and small != name:
        if setting.is_feature(small) or (small in "θw" and setting.is_coefficient(small) and name in setting.survey.coefficients):
            return small
    parameters = scope.family.densities[0].parameters if scope.family else ()
    variants = [other for other in parameters if other != name and other.partition("_")[0] == base]
    variants += [base] if base != name and (called or scope.current(base)) and _is_known(base, called, world) else []
    if name[-1] == "\u0302" and name != "y\u0302":
        return world.choose(("spelling", name), [name, name[:-1]])
    return world.choose(("spelling", name), [variants[0], name]) if variants and "_" in name + variants[0] else name


def _is_known(name: str, called: bool, world: World) -> bool:
    scope = world.scope
    if scope.definitions.get(name) or (scope.template and (name, called) in scope.template.roles):
        return True
    return bool(scope.family) and not called and any(name in each.parameters for each in scope.family.densities)


def variable_of_objective(world: World) -> str:
    """What a gradient is with respect to, when the text does not say."""
    setting, scope = world.setting, world.scope
    for name in [name for name in sorted(setting.names) if is_objective(name)] + scope.objectives[:1]:
        for definition in scope.current(name)[:1]:
            for parameter in definition.parameters:
                if parameter.text not in setting.responses and not setting.is_feature(parameter.text.lower()):
                    return parameter.text
    has_predictor = setting.is_regression or setting.is_coefficient(setting.coefficient) or scope.predictor
    return setting.coefficient if has_predictor or not world.density else world.density.modelled


def meaning(name: str, called: bool, world: World) -> Definition | None:
    """The definition to use, or None for a free symbol."""
    key = "meaning", name, called
    if key not in world.cache:
        world.cache[key] = world.choose(key, _meanings(name, called, world))
    definition: Definition | None = world.cache[key]
    if definition is not None:
        world.trace.used[definition] = None
    return definition


def _meanings(name: str, called: bool, world: World) -> list[Definition | None]:
    scope = world.scope
    if world.choices.get(("as written",)) and name in scope.mistakes:
        return [scope.mistakes[name]]
    role = scope.template.role_of(name, called) if scope.template else None
    if ("roles",) in world.choices and role:
        return [world.choices["roles",].definitions.get(role)]
    if name in BUILT_IN:
        return [BUILT_IN[name]]
    history = [each for each in scope.definitions.get(name, ()) if _fits(each, called, world)]
    current = [each for each in history if scope.is_current(each)]
    if called and any(each.is_pure for each in current):
        current = [each for each in current if each.parameters]
    densities = [each for family in scope.families if family for each in family.densities]
    is_parameter = not called and (("density",) in world.choices or any(name in each.parameters for each in densities))
    if is_parameter and world.density and name in world.density.parameters:
        if ("roles",) in world.choices:
            return [None]
        # What the general theory says about a mean or a natural parameter cannot define a density's own parameter.
        general = {*MOMENT_NAMES, *(name for name, _ in (scope.template.roles if scope.template else ()))} - {"η"}
        current = [each for each in current if each.family == scope.model or not each.names & general]
        if not current and name == world.density.modelled:
            return parameter_ties(name, world)
        if not current:
            return [None]
    options: list[Definition | None] = []
    if role and (roles := roles_of(world)) and role in roles.definitions:
        is_own = [each for each in current if (each.family == scope.model and each.position > scope.template_position) or role in ("scale", "weight")]
        if not is_own:
            return [roles.definitions[role]]
        current = is_own
    if current:
        latest = current[0]
        options += [each for each in current if each.section == latest.section or latest.section != scope.section][:3]
        if latest.section != scope.section and not called and not is_objective(name):
            options.append(None)
        return options
    if not called and (world.setting.is_coefficient(name) or world.setting.is_feature(name)):
        return [None]
    usual = [] if role else _usual_meanings(name, called, world)
    options += [definition for definition in usual if not definition.convention or not definition.convention.rare]
    options += [None, *history[:1]] if not is_objective(name) else [*history[:1], None]
    return options + [definition for definition in usual if definition not in options]


def _fits(definition: Definition, called: bool, world: World) -> bool:
    """σ(z) does not define a bare σ, unless z is in play."""
    if called or not definition.is_pure:
        return True
    return bool({parameter.text for parameter in definition.parameters} & world.setting.names) and (
        "diff" in world.setting.kinds or "transpose" in world.setting.kinds
    )


def _usual_meanings(name: str, called: bool, world: World) -> list[Definition]:
    found = []
    for convention in conventions().get(name, ()):
        definition = conventional(convention, name)
        if convention.of_model:
            has_model = world.scope.family or ("§J" in (definition.tree or symbol("")).names)
            if world.literal or not has_model or (definition.parameters and not called) or (called and convention.bare):
                continue
            if convention.unless_cued and any(c.cue and says(c.cue, world.setting.words) for c in conventions()[name]):
                if world.scope.objectives and not says("negat|minus|负", world.setting.words):
                    continue
        elif bool(definition.parameters) != called or (world.literal and convention.rare):
            continue
        elif not called and any(node.text == name and len(node.args) not in (0, len(definition.slots)) for node in world.setting.nodes):
            continue
        found.append(definition)
    return sorted(found, key=lambda definition: definition.convention is not None and definition.convention.of_model)
