"""Steps of an iteration, and estimates in closed form."""

from dataclasses import replace

import numpy as np

from glmsym.checking.notes.finding import Code, Finding
from glmsym.checking.notes.meaning.survey import MOMENT_NAMES
from glmsym.checking.notes.meaning.tables import is_objective
from glmsym.checking.notes.meaning.values import Exhausted
from glmsym.checking.notes.syntax.parser import NEXT
from glmsym.checking.notes.syntax.tree import Node, make, number, product, rewritten, symbol
from glmsym.checking.notes.verdicts.step import Step
from glmsym.checking.notes.verdicts.trial import Claim, Outcome

_OBJECTIVE, _LIKELIHOOD = symbol("§J"), symbol("§ℓ")
_RATES = "αηγλερτstμ"
PREVIOUS = "⁻"


def without_iterations(left: Node, right: Node) -> tuple[Node, Node]:
    """θ_{t+1} = θ_t − … and θ^{(t)} = θ^{(t−1)} − … both become θ⁺ = θ − …."""
    head = left.core
    if head.kind != "sym":
        return left, right
    name = head.text.rstrip(NEXT)
    earlier = [node for node in right.find("sym") if node.text == name + PREVIOUS]
    counters = {
        letter
        for node in (head, *right.find("sym"))
        for index in node.args
        if node.text == name and index.kind == "add" and index.args[1].core.key in ("num:1()", "neg:(num:1())")
        for letter in index.args[0].names
    }
    if not (earlier or counters) or (not earlier and name not in right.names):
        return left, right

    def strip(node: Node) -> Node | None:
        if node.kind != "sym" or not (node.text.endswith(PREVIOUS) or any(index.names & counters for index in node.args)):
            return None
        return replace(node, text=node.text.rstrip(PREVIOUS), args=tuple(i for i in node.args if not i.names & counters))

    return replace(rewritten(head, strip), text=name + NEXT), rewritten(right, strip)


def is_update(step: Step) -> bool:
    head = step.left.core
    if head.kind != "sym":
        return False
    if head.text.endswith(NEXT) or (step.relation in ("←", ":=") and step.setting.is_coefficient(head.text) and bool(step.right.names)) or step.relation in ("+=", "-="):
        return True
    terms = step.right.core.args if step.right.core.kind == "add" else ()
    return head.text in step.right.names and (step.relation != "=" or any(term.core.key == head.key for term in terms[:1]))


def judge_update(step: Step) -> Finding:
    """An update is right if it is a Newton or scoring step, or moves along the gradient in the improving direction."""
    old = replace(step.left.core, text=step.left.core.text.rstrip(NEXT))
    written = step.right
    if step.relation in ("+=", "-="):
        written = make("add", old, written if step.relation == "+=" else make("neg", written))
    tried: list[tuple[Claim, Outcome, str]] = []
    for claim, description in _claims(step, old, written):
        outcome = step.search(claim, 12)
        if outcome.holding:
            return step.verified(claim, outcome.holding, f"this is {description}")
        tried.append((claim, outcome, description))
    for claim, outcome, description in tried[:2]:
        repair = step.find_repair(claim, outcome, [claim.written]) if written is step.right else None
        if repair and old.text in repair.tree.names | {old.text} and not _only_rescales(repair):
            return step.wrong(claim, repair, f"this is not {description}")
    if not tried:
        return step.unchecked("nothing says what this update optimises", Code.UNKNOWN_NAME)
    return step.undecided(tried[0][1])


def _only_rescales(repair: object) -> bool:
    """A step may be damped by any constant."""
    changes = getattr(repair, "changes")  # noqa: B009
    return all(change.code == Code.FACTOR and not change.old.names - set("mnNM") or "factor 2" in change.what or "1/2 is" in change.what for change in changes) and all(change.parent is None or change.parent.kind in ("mul", "neg", "add") for change in changes)


def _claims(step: Step, old: Node, written: Node) -> list[tuple[Claim, str]]:
    scope = step.scope
    whole = old if not step.setting.is_coefficient(old.text) else replace(old, args=(), source="")
    differentiated = [node.args[0] for node in written.find("diff") if node.args[0].head]
    differentiated += [make("call", *node.args) for node in written.find("call") if node.text.startswith("'") and node.arguments[0].name == old.text]
    objective = differentiated[0] if differentiated and not is_objective(differentiated[0].name) else _OBJECTIVE
    rates = [symbol(name) for name in _RATES if name in written.names - {old.text} and _is_rate(step, name, written)]
    gradient, hessian = make("diff", objective, whole), make("diff", objective, whole, whole)

    def component(direction: Node) -> Node:
        return direction if whole is old or not old.args else make("entry", direction, *old.args)

    def stepped(direction: Node, *factors: Node) -> Node:
        return make("add", old, product([*factors, component(direction)]))

    def inverse(matrix: Node) -> Node:
        return make("pow", matrix, number(-1))

    second_order = [(stepped(make("neg", make("mul", inverse(hessian), gradient)), *rates), "a Newton step")]
    if scope.family:
        scoring = make("mul", inverse(make("information", whole)), make("diff", _LIKELIHOOD, whole))
        second_order.insert(not scope.family.is_generic or "H" in written.names or any(written.find("diff")), (stepped(scoring, *rates), "a step of Fisher scoring"))
    if objective is not _OBJECTIVE or any(call.text == "'" for call in written.find("call")):
        root_step = (stepped(make("neg", make("div", objective, gradient)), *rates), "a Newton step towards a root")
        second_order.insert(2 * any(call.text == "''" for call in written.find("call")), root_step)
    is_second_order = any(node.kind == "pow" and node.args[1].kind == "neg" for node in written.nodes) or any(
        node.kind == "div" and len(node.args[1].nodes) > 2 for node in (written.core.args if written.core.kind == "add" else ()) for node in node.nodes[:3]
    ) or any(name in written.names and "H" in name for name in written.names)
    claims = [(Claim(expected, written), description) for expected, description in second_order]
    if not is_second_order:
        claims = []
        for sign in _directions(step, hessian):
            claim = Claim(product([number(sign), *rates, component(gradient)]), written, "positive multiple", start=old)
            claims.append((claim, f"a step of gradient {'ascent' if sign > 0 else 'descent'}"))
    return claims


def _is_rate(step: Step, name: str, written: Node) -> bool:
    """A step size is a free symbol that multiplies the whole change."""
    terms = written.core.args[1:] if written.core.kind == "add" else ()
    products = [(term.args[0] if term.kind == "neg" else term).core for term in terms]
    leading = [factor for each in products if each.kind == "mul" for factor in each.args[:2]]
    leading += [each for each in products if each.kind == "div"]
    return any(name in factor.names and len(factor.nodes) <= 4 for factor in leading) and name not in step.setting.responses


def _directions(step: Step, hessian: Node) -> list[int]:
    """A concave objective is climbed and a convex one descended. One that is not specified may be either."""
    step.trial.meter.left = 30_000
    try:
        sample = step.trial.sample(hessian, {}, 0)
    except Exhausted:
        return [-1, 1]
    is_unspecified = any("…" in name for name in sample.trace.roots) or any(
        each.convention and each.convention.objective for each in sample.trace.used
    )
    if sample.error or is_unspecified or np.ndim(sample.value) not in (0, 2, 4):
        return [-1, 1]
    size = int(np.sqrt(np.size(sample.value)))
    return [-1] if np.trace(np.reshape(sample.value, (size, size))) > 0 else [1]


def judge_estimate(step: Step, estimate: Node, formula: Node) -> Finding | None:
    """θ̂ = formula is right if the objective is stationary there."""
    name = estimate.text.partition("_")[0].partition("^")[0].replace("\u0302", "")
    if estimate.args or name in formula.names or not (step.scope.objectives or step.scope.family) or formula.names & MOMENT_NAMES:
        return None
    variable = symbol(name)
    claim = Claim(make("optimum", _OBJECTIVE, variable), formula)
    outcome = step.search(claim, 10)
    if outcome.holding:
        return step.verified(claim, outcome.holding, "this is where the objective has its optimum")
    if estimate.text != name and step.setting.responses & formula.names and (repair := step.find_repair(claim, outcome, [formula])):
        if all(change.code != Code.TERM and change.cost < 4 for change in repair.changes):
            return step.wrong(claim, repair, "this is not where the objective has its optimum")
    return None
