"""One link of a chain, and the findings that can be made about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from glmsym.checking.notes.document import Span
from glmsym.checking.notes.finding import Code, Edit, Finding, Status
from glmsym.checking.notes.meaning.scope import Scope
from glmsym.checking.notes.meaning.survey import Setting
from glmsym.checking.notes.meaning.values import Exhausted, Malformed, Misshapen, OutOfRange
from glmsym.checking.notes.meaning.world import Trace
from glmsym.checking.notes.repair.edits import ONE
from glmsym.checking.notes.repair.search import Repair, Repairer
from glmsym.checking.notes.syntax.tree import Node
from glmsym.checking.notes.verdicts import explain
from glmsym.checking.notes.verdicts.context import Context
from glmsym.checking.notes.verdicts.outline import Entry
from glmsym.checking.notes.verdicts.trial import SEARCH_STEPS, Attempt, Claim, Outcome, Trial

_CLEAR_GAP = 3e-3
_NEARBY = 6
_READINGS_REPAIRED = 4
# Choices that a passage makes once, and that later formulas must then respect.
_BINDING = ("form", "meaning", "labels ±1", "turned")


@dataclass
class Step:
    """left `relation` right. `is_first` marks the link that opens a chain."""

    context: Context
    entry: Entry
    left: Node
    relation: str
    right: Node
    span: Span
    is_first: bool
    repair: Repair | None = None
    _repairs: dict[object, Repair | None] = field(default_factory=dict)

    @property
    def scope(self) -> Scope:
        return self.context.scope

    @cached_property
    def setting(self) -> Setting:
        family = self.scope.family
        parameters = [name for each in family.densities for name in each.parameters] if family else []
        return self.context.outline.setting(self.entry, (self.left, self.right), parameters)

    @cached_property
    def trial(self) -> Trial:
        return Trial(self.scope, self.setting)

    def claim(self) -> Claim:
        return Claim(self.left, self.right, guards=tuple(self.entry.guards))

    def search(self, claim: Claim, limit: int = 64) -> Outcome:
        self.trial.meter.left = SEARCH_STEPS
        return self.trial.search(claim, limit)

    def trace(self, side: Node) -> Trace:
        """What a side depends on, going only by what the text has defined."""
        self.trial.meter.left = SEARCH_STEPS // 4
        try:
            sample = self.trial.sample(side, {("literal",): True}, 0)
        except Exhausted:
            return Trace(roots=dict.fromkeys(side.names))
        return replace(sample.trace, roots=sample.trace.roots | dict.fromkeys(side.names - sample.trace.names)) if sample.error else sample.trace

    def defined(self, message: str) -> Finding:
        return Finding(Status.DEFINITION, self.span, message)

    def unchecked(self, reason: str, code: Code = Code.AMBIGUOUS) -> Finding:
        return Finding(Status.UNCHECKED, self.span, reason, code)

    def verified(self, claim: Claim, attempt: Attempt, message: str = "") -> Finding:
        self._keep_reading(claim, attempt)
        qualifier = {"offset": ", up to a constant term", "proportional": ", up to a constant factor"}.get(claim.mode, "")
        message = message or f"the two sides agree{qualifier}"
        return Finding(Status.VERIFIED, self.span, message, readings=explain.readings(attempt))

    def undecided(self, outcome: Outcome) -> Finding:
        """Say why a claim that did not hold is not called wrong."""
        if not outcome.is_complete or not outcome.attempts:
            return self.unchecked("it takes too long to evaluate", Code.TOO_HARD)
        first = (outcome.failures or outcome.attempts)[0]
        if first.error:
            return self.unchecked(str(first.error) or "it could not be evaluated", first.error.code)
        if first.doubts:
            return self.unchecked(first.doubts[0], Code.UNKNOWN_NAME)
        assert first.pair is not None
        left, right = (sample.trace.roots.keys() for sample in first.pair)
        if loose := [name.partition("(")[0] for name in (right - left or left - right) if name[0] != "§"]:
            return self.unchecked(f"nothing ties {', '.join(sorted(loose)[:3])} to the other side", Code.UNKNOWN_NAME)
        return self.unchecked("the sides differ as read, but no small edit explains it, so the reading may be at fault")

    def find_repair(self, claim: Claim, outcome: Outcome, sides: Sequence[Node]) -> Repair | None:
        """The cheapest repair of one of the sides. Earlier sides are preferred."""
        key = claim.mode, claim.expected, claim.written.key, len(sides)
        if key not in self._repairs:
            self._repairs[key] = self._find_repair(claim, outcome, sides)
        return self._repairs[key]

    def _find_repair(self, claim: Claim, outcome: Outcome, sides: Sequence[Node]) -> Repair | None:
        first = outcome.attempts[0] if outcome.attempts else None
        failures = outcome.failures
        if first and first.pair and isinstance(first.error, Malformed | Misshapen | OutOfRange):
            # A formula that has no value is at fault itself, unless other values of its symbols give it one.
            if not any(key[0] == "range" for each in failures for key in each.choices):
                failures = [first, *failures]
        if not outcome.is_complete or not failures or failures[0].doubts or self.entry.statement.ragged:
            return None
        if outcome.attempts[0].differs:
            failures = [each for each in failures if not each.is_strained]
        failures = [each for each in failures if not each.doubts and (each.error or each.gap > _CLEAR_GAP)]
        failures = list({(each.gap, each.seed): each for each in reversed(failures)}.values())
        failures = [each for each in outcome.attempts if any(each is kept for kept in failures)][:_READINGS_REPAIRED]
        entries, plain = self.context.outline.entries, self.entry.math.plain
        recent = entries[max(self.entry.position - _NEARBY, 0) : self.entry.position + 1]
        following = entries[self.entry.position + 1 : self.entry.position + _NEARBY]
        nearby = [member for entry in (*reversed(recent), *following) for member in entry.members]
        repairer = Repairer(self.trial, claim, nearby, lambda node, edits: self.context.outline.reparse(node, edits, plain), plain, self.context.is_reading_well())
        best = None
        for side in sides:
            is_name = side is not self.right and side.head and not any(side.find("rel"))
            if side.source is self.entry.math.text and not is_name:
                best = repairer.find(side, failures, best.cost - 1.5 if best else 99) or best
        # In "… (1 − p)^{1−y} y ∈ {0, 1}" the last factor starts a remark.
        is_followed = self.right is not self.entry.members[-1]
        if best and is_followed and best.changes[0].old.end == self.right.end and best.changes[0].new is ONE and best.changes[0].old.kind == "sym":
            return None
        # In ∂A/∂η (η) the bracket only recalls the argument.
        if best and best.changes[0].new is ONE and best.changes[0].old.kind == "paren" and best.changes[0].old.core.kind == "sym":
            return None
        return best

    def wrong(self, claim: Claim, repair: Repair, message: str = "", code: Code | None = None) -> Finding:
        self.repair = repair
        self.trial.meter.left = SEARCH_STEPS
        math = self.entry.math
        kind, mistake = explain.mistake(self.trial, claim, repair)
        other = claim.expected if repair.side is claim.written else claim.written
        message = message or f"this does not equal {explain.brief(other) or 'the other side'}"
        step = self.span if repair.side is not self.left or self.is_first else math.span(repair.side.start, self.span.end)
        return Finding(
            Status.WRONG,
            step,
            message,
            code or kind,
            fault=math.span(min(c.old.start for c in repair.changes), max(c.old.end for c in repair.changes)),
            readings=explain.readings(repair.success),
            counterexample=explain.counterexample(self.trial, claim, repair.failure, repair),
            mistake=mistake,
            fix=tuple(Edit(math.span(start, end), text) for start, end, text in sorted(repair.edits)),
        )

    def plainly_wrong(self, claim: Claim, outcome: Outcome) -> Finding:
        failure, math = outcome.attempts[0], self.entry.math
        return Finding(
            Status.WRONG,
            self.span,
            f"this does not equal {explain.brief(claim.expected) or 'the other side'}",
            Code.NOT_EQUAL,
            fault=math.span(self.right.start, self.right.end),
            readings=explain.readings(failure),
            counterexample=explain.counterexample(self.trial, claim, failure, None),
        )

    def inherited(self, root: Finding) -> Finding:
        root = root.root or root
        return Finding(Status.INHERITED, self.span, f"this follows from the mistake on {root.place}", Code.INHERITED, root=root)

    def _keep_reading(self, claim: Claim, attempt: Attempt) -> None:
        """Later formulas try this reading first, and may not use a convention that this one rules out."""
        scope = self.scope
        assert attempt.pair is not None
        for key, (chosen, options) in attempt.consulted.items():
            is_convention = key[0] != "meaning" or all(getattr(each, "convention", True) for each in options)
            if key[0] in _BINDING and is_convention and key[:2] != ("meaning", "y"):
                try:
                    scope.settled[key] = [
                        each for each in options if each == chosen or self.trial.attempt(claim, {**attempt.choices, key: each}).holds
                    ]
                except Exhausted:
                    continue
        if ("family",) in attempt.choices and not any(each.convention for each in attempt.pair[0].trace.used):
            self.context.promote(attempt.choices["family",])
        for key, chosen in attempt.choices.items():
            if key[0] in ("range", "parse", "response", "adds to 1", "row index", "objective", "picked", "spelling", "meaning", "baseline"):
                scope.preferred[key] = chosen
