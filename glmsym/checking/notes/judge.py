"""Judge every formula of a document, in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glmsym.checking.notes.document import Document
from glmsym.checking.notes.finding import Code, Finding, Status
from glmsym.checking.notes.meaning.scope import Assumption
from glmsym.checking.notes.meaning.tables import distribution_called, named_in
from glmsym.checking.notes.meaning.values import Exhausted, Undecided
from glmsym.checking.notes.syntax.statements import parse_formula
from glmsym.checking.notes.syntax.tree import BLANK, Node
from glmsym.checking.notes.verdicts import definitions
from glmsym.checking.notes.verdicts.assumptions import is_case
from glmsym.checking.notes.verdicts.context import Context
from glmsym.checking.notes.verdicts.links import judge_link
from glmsym.checking.notes.verdicts.outline import Entry, Outline
from glmsym.checking.notes.verdicts.step import Step
from glmsym.checking.notes.verdicts.trial import refusals
from glmsym.checking.notes.verdicts.updates import without_iterations

_EQUALITIES = ("=", ":=", "←", "+=", "-=", "∝")
_COMPARISONS = ("=", "≠", "<", ">", "≤", "≥")
_REMEMBERED = 5


def judge_document(document: Document, *, family: str | None = None, notation: str | None = None) -> list[Finding]:
    """One finding for each link of each chain of equations."""
    outline = Outline(document)
    reader = _Reader(Context(outline, family, notation))
    findings = [Finding(Status.UNCHECKED, math.span(), reason, Code.UNREADABLE) for math, reason in outline.refused]
    with np.errstate(all="ignore"):
        for entry in outline.entries:
            findings += reader.read(entry)
    if document.alone:
        reason = "it only defines a symbol, and there is nothing to hold it to"
        findings = [Finding(Status.UNCHECKED, f.step, reason, Code.UNKNOWN_NAME) if f.status == Status.DEFINITION else f for f in findings]
    return findings


@dataclass
class _Chain:
    """`sound` is the last member known to be right. After a mistake, `tainted` is the last one as written."""

    head: Node
    sound: Node
    last: Node
    tainted: Node | None = None
    root: Finding | None = None
    links: int = 0
    is_anchored: bool = False


class _Reader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.chain: _Chain | None = None

    def read(self, entry: Entry) -> Iterator[Finding]:
        context, statement = self.context, entry.statement
        context.advance(entry)
        relations = [token.text for token in statement.relations]
        if relations == ["~"]:
            self._distributed(entry)
            return
        if self._is_condition(entry):
            return
        first = self._first_member(entry)
        if first is not BLANK:
            if relations or entry.math.display or self.chain is None:
                self.chain = _Chain(first, first, first)
        entry.guards = [guard for other in self._beside(entry) if (guard := self._case(other))]
        for n, token in enumerate(statement.relations):
            right = entry.members[n + 1]
            start = entry.members[0].start if n == 0 and entry.members[0].source is entry.math.text else token.start
            # A step is reported on the line where its right side begins.
            line = entry.math.span(right.start, right.end).place.line if right.source else 0
            start = next((at for at in (start, token.start) if entry.math.span(at, right.end).place.line >= line), right.start)
            span = entry.math.span(start, max(right.end, token.end))
            if right is BLANK or self.chain is None:
                continue
            step = Step(context, entry, self.chain.sound, token.text, right, span, self.chain.links == 0)
            if finding := self._link(step, self.chain):
                context.statuses.append(finding.status)
                yield finding

    def _first_member(self, entry: Entry) -> Node:
        template = self.context.scope.template
        if entry.column is None:
            return entry.members[0]
        if template and entry.column in template.parts:
            return template.parts[entry.column].head
        return parse_formula(entry.column)[0] if "\\" in entry.column else Node("bad", "the notes give no general form")

    def _link(self, step: Step, chain: _Chain) -> Finding | None:
        previous, chain.last, chain.links = chain.last, step.right, chain.links + 1
        if step.relation not in _EQUALITIES:
            self.chain = _Chain(step.right, step.right, step.right, links=1)
            is_claim = step.relation != "→" and step.relation != "∈" and all(len(side.nodes) > 4 for side in (previous, step.right))
            return step.unchecked("only equalities are checked", Code.UNSUPPORTED) if is_claim else None
        if "dots" in (step.right.kind, step.left.kind) or step.left.name in tuple("ijkt") and step.left.core.kind == "sym" and step.relation == "←":
            chain.sound = step.left if step.right.kind == "dots" else step.right
            return None
        if step.right.kind == "bad" or step.left.kind == "bad":
            bad = step.right if step.right.kind == "bad" else step.left
            chain.sound = step.right if bad is step.left else chain.sound
            return step.unchecked(bad.text, Code.UNREADABLE)
        if step.is_first:
            step.left, step.right = without_iterations(step.left, step.right)
        self.context.chain_head, self.context.may_blame_left = chain.head, not chain.is_anchored
        try:
            with refusals():
                finding = self._after_a_mistake(step, chain) or judge_link(step)
        except Undecided as reason:
            finding = step.unchecked(str(reason) or "it could not be evaluated", reason.code)
        except Exhausted:
            finding = step.unchecked("it takes too long to evaluate", Code.TOO_HARD)
        status = finding.status if finding else Status.VERIFIED
        if status == Status.WRONG and step.repair and step.repair.side is not step.left:
            chain.sound, chain.tainted, chain.root = step.repair.tree, step.right, finding
        elif status == Status.INHERITED and finding:
            chain.tainted, chain.root = step.right, finding.root
        else:
            if status != Status.VERIFIED and not step.is_first and (head := definitions.definition_of(step, chain.head, step.right)):
                self._refresh(step, head, status)
            chain.sound, chain.tainted = step.right, None
        chain.is_anchored = status in (Status.VERIFIED, Status.WRONG, Status.INHERITED)
        return finding

    def _refresh(self, step: Step, head: object, status: Status) -> None:
        """The head of a chain equals its latest member, which may be the only one that can be evaluated."""
        from glmsym.checking.notes.meaning.scope import Definition

        assert isinstance(head, Definition)
        is_role = step.scope.template is not None and step.scope.template.role_of(head.name, True)
        if not is_role and step.scope.current(head.name) and head.names and not definitions.is_circular(step, head):
            definitions.record(step, head)

    def _after_a_mistake(self, step: Step, chain: _Chain) -> Finding | None:
        if chain.tainted is None or chain.root is None or step.search(step.claim(), 8).holding:
            return None
        return step.inherited(chain.root) if step.search(replace(step.claim(), expected=chain.tainted), 16).holding else None

    def _beside(self, entry: Entry) -> list[Entry]:
        """The statements that follow on the same row of the same formula."""
        after = self.context.outline.entries[entry.position + 1 : entry.position + 3]
        return [other for other in after if other.math is entry.math and other.statement.row == entry.statement.row]

    def _case(self, entry: Entry) -> Node | None:
        statement = entry.statement
        if len(statement.relations) != 1 or statement.listed or statement.relations[0].text not in _COMPARISONS:
            return None
        relation = Node("rel", statement.relations[0].text, tuple(entry.members), entry.members[0].start, entry.members[1].end, entry.math.text)
        return relation if is_case(relation, self.context.outline.setting(entry, entry.members).responses) else None

    def _is_condition(self, entry: Entry) -> bool:
        """i = 1, …, n and j ≠ k are not claims, but what follows may assume them."""
        if relation := self._case(entry):
            assumptions = self.context.scope.assumptions
            assumptions[:] = [Assumption(relation, entry.place, entry.position), *assumptions][:_REMEMBERED]
            return True
        return bool(entry.statement.listed) and len(entry.members) == 2 and entry.members[1].core.kind == "num" and entry.members[0].core.kind == "sym"

    def _distributed(self, entry: Entry) -> None:
        subject, law = entry.members[0], entry.members[1].core
        letter = next((character for character in subject.typed.replace("\\mathbf", "").replace("\\bm", "") if character.isalpha()), "")
        name = law.text if law.kind == "fn" else law.name
        distribution = distribution_called(name) or next((each for each, _ in named_in(name)), None)
        responses = self.context.outline.setting(entry, entry.members).responses
        is_response = letter in responses or (letter in "Xx" and not self.context.outline.survey.predictors)
        arguments = tuple(arg.core for arg in law.args) if law.kind == "fn" else law.arguments
        if distribution and is_response and not subject.typed.startswith(("\\hat", "\\bar", "\\beta")):
            self.context.distributed_as(distribution, arguments if any(a.names for a in arguments) else (), entry)
