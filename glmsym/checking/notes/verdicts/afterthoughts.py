"""Symbols that a formula uses first and explains afterwards: H = XᵀWX, where W = …."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from glmsym.checking.notes.meaning.scope import Definition, Scope
from glmsym.checking.notes.meaning.tables import has_cue
from glmsym.checking.notes.verdicts import definitions
from glmsym.checking.notes.verdicts.outline import Passage
from glmsym.checking.notes.verdicts.step import Step

_AHEAD = 6  # statements


def defined_afterwards(step: Step) -> list[Definition]:
    context, entry, scope = step.context, step.entry, step.scope
    wanted = {name for name in step.setting.names if not scope.current(name)} - step.left.names - {step.head.name}
    is_explaining = False
    found: dict[str, Definition] = {}
    for later in context.outline.entries[entry.position + 1 : entry.position + 1 + _AHEAD]:
        members, relations = later.members, later.statement.relations
        words = [each.text for each in later.leading if isinstance(each, Passage)]
        is_explaining |= any(has_cue("where", text) for text in (*words, later.statement.lead))
        if not is_explaining or later.section != entry.section or not relations or relations[0].text not in ("=", ":="):
            continue
        if members[0].name not in wanted - found.keys() or members[1].kind in ("bad", "blank") or not members[1].names:
            continue
        there = Step(context, later, members[0], members[0], "=", members[1], step.span, True, False)
        definition = definitions.definition_of(there, there.left, there.right)
        if definition and step.head.name not in definition.names and not definitions.has_role(there, definition):
            found[members[0].name] = definition
            wanted |= {name for name in definition.names if not scope.current(name)}
    return list(found.values())


def scope_with(step: Step, afterwards: Sequence[Definition]) -> Scope:
    scope = replace(step.scope.narrowed(lambda _: True, step.scope.family), template=step.scope.template)
    for definition in afterwards:
        scope.define(definition)
    return scope


@contextmanager
def anticipating(step: Step) -> Iterator[None]:
    """If the step holds with the later definitions, judge it with them. Each is still judged in its own turn."""
    afterwards = step.afterwards = defined_afterwards(step)
    ahead = step.within(scope_with(step, afterwards)) if afterwards else None
    helpful = afterwards if ahead and ahead.search(ahead.claim()).holding else []
    for definition in helpful:
        step.scope.define(definition)
    try:
        yield
    finally:
        for definition in helpful:
            history = step.scope.definitions[definition.name]
            history[:] = [each for each in history if each is not definition]
