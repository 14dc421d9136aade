"""Put a verdict into words: the reading assumed, a counterexample, and the kind of mistake."""

import numpy as np

from glmsym.checking.notes.finding import Code, Counterexample, Reading
from glmsym.checking.notes.meaning.family import RESPONSE
from glmsym.checking.notes.meaning.free import table
from glmsym.checking.notes.meaning.values import Undecided, Value, rank
from glmsym.checking.notes.repair.search import Repair
from glmsym.checking.notes.syntax.tree import Node
from glmsym.checking.notes.verdicts.trial import Attempt, Claim, Trial, gap, value_of

_MAX_VALUES = 8
_CHOICES = {
    ("labels ±1", True): "labels −1 and +1",
    ("one row", True): "a single observation",
    ("turned", True): "a matrix with its axes exchanged",
}


def brief(node: Node) -> str:
    text = " ".join(node.typed.replace("&", " ").split())
    return text if 0 < len(text) <= 48 else ""


def shown(value: Value) -> str:
    if rank(value) == 0:
        return f"{round(float(value), 10) + 0:.4g}"
    return "[" + ", ".join(shown(part) for part in np.asarray(value)) + "]"


def readings(attempt: Attempt) -> tuple[Reading, ...]:
    """What was assumed, and where each assumption came from."""
    found: dict[Reading, None] = {}
    for sample in attempt.pair or ():
        world = sample.env.world if sample.env else None
        if world and "distribution" in sample.trace.marks and world.density and world.family:
            found[Reading(world.density.title, world.family.origin)] = None
        template = world.scope.template if world else None
        for definition in sample.trace.used:
            if definition.origin and definition.name[0] != "§" and "(" not in definition.name:
                found[Reading(definition.description or f"{definition.name} as defined", definition.origin)] = None
            elif definition.description:
                found[Reading(definition.description, definition.origin)] = None
            elif definition.convention:
                found[Reading(f"{definition.name} in its usual meaning")] = None
            elif template and world and world.density and world.family and template.role_of(definition.name, True):
                found[Reading(world.density.title, world.family.origin)] = None
                found[Reading("the roles in the general form", template.origin)] = None
        found |= sample.trace.readings
    for key, (chosen, _) in attempt.consulted.items():
        if key[0] == "one" and chosen:
            found[Reading(f"{key[1]} = 1")] = None
        elif isinstance(chosen, bool) and (key[0], chosen) in _CHOICES:
            found[Reading(_CHOICES[str(key[0]), chosen])] = None
    return tuple(found)


def counterexample(trial: Trial, claim: Claim, failure: Attempt, repair: Repair | None) -> Counterexample:
    """The accused side as written, beside its right value."""
    assert failure.pair is not None
    is_written = repair is None or repair.side is claim.written
    own, other = failure.pair[::-1] if is_written else failure.pair
    right = (
        other.value if repair is None else trial.sample(repair.tree, failure.choices, failure.seed, claim.guards).value
    )
    values = {name: value for sample in (own, other) for name, value in sample.trace.shown.items() if name[0] != "§"}
    whole = {name for name in values if "[" not in name}
    values = {name: value for name, value in values.items() if "[" not in name or name.partition("[")[0] not in whole}
    values = _gathered(values)
    if own.env is not None:
        world = own.env.world
        values = {letter: float(world.index(letter)) for letter in trial.setting.letters} | values
        for node in (claim.written if is_written else claim.expected).find("sym"):
            if node.text in own.trace.names - own.trace.roots.keys() and not node.args:
                known = own.env.memo.get(node)
                values |= {node.text: known} if type(known) is float else {}
    ordered = dict(list(values.items())[:_MAX_VALUES])
    written = "no number" if own.error else shown(own.value)
    return Counterexample(
        {name: shown(value) for name, value in ordered.items()}, written, shown(other.value if right is None else right)
    )


def _gathered(values: dict[str, Value]) -> dict[str, Value]:
    """y[1], y[2] and y[3] as one vector."""
    groups: dict[str, dict[str, Value]] = {}
    for name, value in values.items():
        groups.setdefault(name.partition("[")[0], {})[name] = value
    gathered: dict[str, Value] = {}
    for name, entries in groups.items():
        in_order = [f"{name}[{n + 1}]" for n in range(len(entries))]
        if len(entries) > 1 and set(entries) == set(in_order) and len({np.shape(v) for v in entries.values()}) == 1:
            gathered[name] = np.array([entries[key] for key in in_order])
        else:
            gathered |= entries
    return gathered


def mistake(trial: Trial, claim: Claim, repair: Repair) -> tuple[Code, str]:
    """The edit that is needed, and what the formula as written amounts to."""
    edit = " and ".join(dict.fromkeys(" ".join(change.what.split()) for change in repair.changes))
    if name := true_only_at_one(trial, claim, repair.failure):
        if repair.changes[0].code in (Code.FACTOR, Code.INVERTED, Code.TERM):
            return Code.SPECIAL_CASE, f"true only when {name} = 1: {edit}"
    other = claim.expected if repair.side is claim.written else claim.written
    if claim.mode == "equal" and other.head and brief(other):
        for template, relation in (
            ("1 − {}", lambda v: 1 - v),
            ("−{}", lambda v: -v),
            ("1/{}", lambda v: 1 / (v or np.nan)),
        ):
            if _is_always(trial, claim, repair, relation):
                return repair.changes[0].code, f"this is {template.format(brief(other))}: {edit}"
    return repair.changes[0].code, edit


def _is_always(trial: Trial, claim: Claim, repair: Repair, relation: object) -> bool:
    assert callable(relation)
    for seed in range(3):
        own, right = (
            trial.sample(side, repair.failure.choices, seed, claim.guards) for side in (repair.side, repair.tree)
        )
        if (
            own.error
            or right.error
            or rank(own.value)
            or rank(right.value)
            or not gap(own.value, relation(right.value)) < 1e-4
        ):
            return False
    return True


def true_only_at_one(trial: Trial, claim: Claim, failure: Attempt) -> str | None:
    """A parameter at whose value 1 the claim would hold."""
    assert failure.pair is not None
    names = {name for sample in failure.pair for name in sample.trace.roots if name != RESPONSE and name[0] != "§"}
    family = trial.scope.family
    modelled = {density.modelled for density in family.densities} if family else set()
    for name in sorted(name for name in names - modelled if "(" not in name and not trial.setting.is_feature(name)):
        if (
            not trial.setting.is_coefficient(name)
            and len(names) > 1
            and all(_holds_at_one(trial, claim, failure, name, seed) for seed in range(2))
        ):
            return name
    return None


def _holds_at_one(trial: Trial, claim: Claim, failure: Attempt, name: str, seed: int) -> bool:
    env = trial.world(failure.choices, seed).enter()
    try:
        env = env.changed(tables={name: np.ones_like(table(name, env))})
        return gap(value_of(claim.expected, env), value_of(claim.written, env)) < 1e-4
    except Undecided:
        return False
