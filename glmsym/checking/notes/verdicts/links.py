"""Judge one link of a chain."""

from dataclasses import replace

from glmsym.checking.notes.finding import Code, Finding, Status
from glmsym.checking.notes.meaning.family import RESPONSE
from glmsym.checking.notes.meaning.names import conventional
from glmsym.checking.notes.meaning.roles import assign_roles, roles_of
from glmsym.checking.notes.meaning.scope import Assumption, Definition
from glmsym.checking.notes.meaning.supports import read_support
from glmsym.checking.notes.meaning.survey import DENSITY_NAMES, MOMENT_NAMES
from glmsym.checking.notes.meaning.tables import Convention, conventions, has_cue, is_objective, says
from glmsym.checking.notes.repair.edits import ZERO
from glmsym.checking.notes.repair.search import Repair
from glmsym.checking.notes.syntax.tree import Node, make, rewritten, symbol, total
from glmsym.checking.notes.verdicts import definitions, densities, updates
from glmsym.checking.notes.verdicts.step import Step
from glmsym.checking.notes.verdicts.trial import SEARCH_STEPS, Claim, Outcome

_CONSTANTS = frozenset(("const", "constant", "Const", "Constant", "constants", "cte", "cst", "C", "c", "konst"))
_REMEMBERED = 5


def judge_link(step: Step) -> Finding | None:
    if step.relation == "∝":
        return _proportionality(step)
    if step.left.core.kind in ("sym", "transpose") and step.right.core.kind in ("vec", "stack", "transpose", "set") and not definitions.definition_of(step, step.left, step.right):
        if all(node.kind in ("sym", "num", "vec", "stack", "seq", "transpose", "blank", "row", "dots", "paren", "set", "add", "neg") for node in step.right.nodes) and not step.context.role_claim(step.entry):
            return step.defined("this lays out an array")
    if step.is_first and updates.is_update(step):
        return updates.judge_update(step)
    if step.left.key == step.right.key:
        return step.unchecked("its two sides are the same", Code.UNSUPPORTED) if step.is_first else None
    _notice_two_outcomes(step)
    if found := densities.density_call(step):
        if finding := densities.as_template(step, found[1]) or densities.judge_density(step, *found):
            return finding
    elif (step.scope.template is None or step.context.chain_head.name in DENSITY_NAMES and step.scope.family and step.scope.family.is_generic and step.entry.position - step.scope.template_position < 2) and (finding := densities.as_template(step, False)):
        return finding
    if step.is_first and (finding := _role(step) or _estimate(step)):
        return finding
    forward = definitions.definition_of(step, step.left, step.right)
    names_the_value = forward and forward.parameters and step.right.core.kind == "sym" and step.right.name not in [p.text for p in forward.parameters]
    if forward and (definitions.ignores_its_argument(step, forward) or (names_the_value and step.right.name in "ηθz" and forward.name != "h")):
        forward = None
    for definition in (forward, definitions.definition_of(step, step.right, step.left)):
        is_usual_function = definition is not forward and definition and definition.parameters and definition.name in conventions()
        if definition and _is_new(step, definition) and not (is_usual_function and definition.name not in ("h", "g", "f")):
            return _first_statement(step, definition)
    return _claim(step, forward)


def _notice_two_outcomes(step: Step) -> None:
    """P(y = 1) needs no named distribution."""
    family = step.scope.family
    events = [call.arguments[0] for call in step.setting.nodes if call.kind == "call" and call.name in DENSITY_NAMES]
    is_binary = any(e.kind == "rel" and e.text == "=" and e.args[0].name in step.setting.responses and not e.args[1].names for e in events)
    if is_binary and (family is None or family.densities[0].support.kind == "interval"):
        distribution = densities.with_support(read_support("{0, 1}"))
        step.context.activate(step.context.name_family(distribution, step.entry.place, "", firm=True))


def _is_canonical(step: Step) -> bool:
    """Whether the text has set the natural parameter equal to the linear predictor."""
    predictor, template = step.scope.predictor, step.scope.template
    return predictor is not None and template is not None and predictor.name == template.name("natural")


def _has_role(step: Step, definition: Definition) -> bool:
    template, family = step.scope.template, step.scope.family
    role = template and template.role_of(definition.name.partition("_")[0].partition("(")[0], bool(definition.parameters))
    if role and "(" in definition.name:
        return bool(family and family.section == step.entry.section and not family.is_generic)
    return bool(role and family) and not (family and family.is_generic and role in ("natural", "dispersion", "weight", "scale"))


def _is_new(step: Step, definition: Definition) -> bool:
    known = [each for each in step.scope.current(definition.name) if bool(each.parameters) >= bool(definition.parameters) and (definition.parameters or not each.is_pure)]
    base, _, index = definition.name.partition("_")
    if index.isdigit() and (step.scope.current(base) or (step.scope.family and base in step.scope.family.densities[0].parameters and step.scope.family.densities[0].support.is_multivariate)):
        return False
    known = known or [each for each in step.scope.current(definition.name) if definition.parameters and not each.parameters and each.section == step.entry.section]
    return not known and not _has_role(step, definition) and not definitions.is_circular(step, definition)


def _is_cross_entropy(step: Step) -> bool:
    words = step.context.words_since(step.entry.position - 1)[-120:]
    return has_cue("cross_entropy", words) and not has_cue("negated", words) and not says("likelihood|似然", words)


def _usual_meanings(step: Step, definition: Definition) -> list[Convention]:
    """The conventions that a first statement of a name can be checked against."""
    assert definition.tree is not None
    family, roots = step.scope.family, step.trace(definition.tree).roots
    if any(not step.scope.current(name) and name in "wz" and name not in step.setting.survey.coefficients for name in definition.names - {p.text for p in definition.parameters}) and len(definition.tree.nodes) < 5:
        return []
    found = []
    if definition.names & MOMENT_NAMES - {"Var"} and not is_objective(definition.name):
        return []
    for convention in conventions().get(definition.name, ()):
        usual = conventional(convention, definition.name)
        assert usual.tree is not None
        if not convention.of_model:
            is_apt = bool(definition.parameters) and convention.cue is not None and says(convention.cue, step.entry.words)
        elif convention.objective:
            is_explicit = not any(c.name in DENSITY_NAMES - {"p", "f"} or is_objective(c.name) or (c.name in "pf" and c.arguments[0].name in step.setting.responses) for c in definition.tree.find("call"))
            is_apt = family is not None and RESPONSE in roots and is_explicit
            is_apt &= "= -" in convention.formula or not _is_cross_entropy(step)
        elif len(usual.tree.nodes) <= 3 and not usual.parameters and not usual.names & {"§J", "§β"}:
            is_apt = family is not None and any(name in each.parameters for each in family.densities for name in roots)
            is_apt &= definition.name == "μ" and not definition.names & MOMENT_NAMES
        else:
            is_apt = bool(family or step.scope.objectives) and bool(usual.parameters) <= bool(definition.parameters)
            is_apt &= not any(definition.tree.find("diff")) or bool(usual.slots)
        found += [convention] * is_apt
    return found


def _first_statement(step: Step, definition: Definition) -> Finding | None:
    """A new name is being defined, unless it has a usual meaning that the statement can be held to."""
    assert definition.tree is not None
    is_reversed = definition.tree is step.left
    usual = [] if is_reversed else _usual_meanings(step, definition)
    family = step.scope.family
    is_response_function = bool(
        family and step.scope.template and definition.name == family.densities[0].modelled and not family.is_generic
        and step.setting.is_regression and (family.densities[0].roles or step.scope.predictor)
    )  # fmt: skip
    finding = None
    if usual or is_response_function:
        key = "meaning", definition.name, step.left.core.kind == "call"
        kept = step.scope.settled.get(key)
        if usual:
            step.scope.settled[key] = [conventional(convention, definition.name) for convention in usual]
        claim, outcome = _with_constants(step)
        is_cued = any(c.objective or (c.cue is not None and says(c.cue, step.entry.words)) for c in usual)
        is_cued |= is_response_function and _is_canonical(step)
        if outcome.holding and outcome.holding.pair and not outcome.holding.doubts:
            finding = _verified(step, claim, outcome, "this agrees with the usual meaning of " + definition.name)
        elif is_cued and (step.context.is_credible() or not usual[:1] or not usual[0].of_model or "H" in definition.name):
            repair = step.find_repair(claim, outcome, [claim.written])
            if repair and _is_mistake_in_first_statement(step, repair, usual):
                finding = step.wrong(claim, repair, f"this is not what {definition.name} stands for here")
        step.scope.settled.pop(key, None) if kept is None else step.scope.settled.update({key: kept})
    if not definition.names and not definition.parameters and step.left.core.kind == "sym" and finding is None:
        return _assume(step, step.defined(f"this gives a value to {definition.name}"))
    if finding and finding.status == Status.WRONG and step.repair:
        definitions.record(step, replace(definition, body=step.repair.tree))
        step.scope.mistakes[definition.name] = replace(definition, mistake=finding)
        return finding
    defined = definitions.define(step, definition)
    return finding or defined


def _is_mistake_in_first_statement(step: Step, repair: Repair, usual: list[Convention]) -> bool:
    """Authors are free to scale a quantity, to add a penalty, or to choose another link."""
    words = step.entry.words
    if len(repair.changes) > 1 and len({change.what for change in repair.changes}) > 1 or has_cue("hedge", words):
        return False
    if not usual:
        return not has_cue("link", words) and not has_cue("other_model", words) and len(step.right.nodes) > 5
    if repair.is_rescaling and usual[0].of_model:
        if usual[0].objective:
            return repair.changes[0].code == Code.SIGN and _is_cross_entropy(step)
        is_fixed = not usual[0].objective and not has_cue("negated", words)
        return is_fixed and (bool(step.scope.objectives) or not usual[0].names.startswith("H")) and repair.changes[0].code == Code.SIGN or (is_fixed and usual[0].names.startswith("H") and bool(step.scope.objectives))
    return repair.changes[0].cost < 5 or not usual[0].objective


def _role(step: Step) -> Finding | None:
    """A formula for η, T, a or b, judged together with the others against the density."""
    family, found = step.scope.family, step.context.role_claim(step.entry)
    if family is None or found is None:
        return None
    role, body = found
    if family.is_generic:
        return step.defined("this takes the response as its own statistic") if role == "statistic" and body.text == RESPONSE else None
    if any(name in each.parameters for each in family.densities for name in [step.left.name]) or any(step.right.find("int")):
        return None
    step.trial.meter.left = 4 * SEARCH_STEPS
    ahead = step.context.claimed_roles(step.entry.position)
    for density in family.densities:
        roles = density.roles
        if roles is None or (role not in roles.considered and role in ahead):
            earlier = roles.trusted if roles else {}
            density.roles = assign_roles(step.trial.world({("density",): density}), density, {**ahead, **earlier})
    fewest = min(density.roles.blamed for density in family.densities if density.roles)
    allowed = step.scope.settled.get(("form", family), family.densities)
    step.scope.settled["form", family] = [each for each in family.densities if each.roles and each.roles.blamed == fewest and each in allowed] or allowed  # type: ignore[assignment]
    claim = step.claim()
    outcome = step.search(claim, 24)
    if not outcome.holding and role in ahead:
        # The author may have started on another way to split the same density.
        for density in family.densities:
            if density.roles and density.roles.trusted.get(role) is not None and density.roles.considered.get(role, body).key != body.key:
                other = assign_roles(step.trial.world({("density",): density}), density, ahead)
                if role in other.trusted and len(other.trusted) > (role != "natural"):
                    density.roles = other
                    del step.trial
                    step.scope.settled.pop(("form", family), None)
                    outcome = step.search(claim, 24)
                    break
    if outcome.holding:
        return step.verified(claim, outcome.holding, "this agrees with the density")
    roles = roles_of(step.trial.world({}))
    is_sound = roles is not None and roles.blamed <= len(roles.considered) and step.context.is_credible()
    return (_inherited_or_wrong(step, claim, outcome, None) if is_sound else None) or step.undecided(outcome)


def _estimate(step: Step) -> Finding | None:
    head = step.left.core
    if head.kind != "sym" or not step.setting.responses & step.right.names and not any(name[-1] == "\u0304" for name in step.right.names):
        return None
    name = head.text.partition("_")[0].partition("^")[0].replace("\u0302", "")
    family = step.scope.family
    is_parameter = step.setting.is_coefficient(name) or bool(family and any(name in each.parameters for each in family.densities))
    return updates.judge_estimate(step, head, step.right) if is_parameter else None


def _without_constant(node: Node, step: Step) -> Node:
    def strip(part: Node) -> Node | None:
        if part.kind != "add":
            return None
        last = part.args[-1].core
        last = last.args[0] if last.kind == "neg" else last
        is_constant = last.kind == "sym" and last.text in _CONSTANTS and not step.scope.current(last.text)
        return replace(part, args=part.args[:-1]) if is_constant and not step.setting.is_size(last.text) else part

    return rewritten(node, strip) if node.kind in ("add", "either") else node


def _with_constants(step: Step) -> tuple[Claim, Outcome]:
    """The claim as written, or up to a constant where it says so or where a log-likelihood allows it."""
    claim = step.claim()
    left, right = _without_constant(step.left, step), _without_constant(step.right, step)
    if right is not step.right or left is not step.left:
        loose = replace(claim, expected=left, written=right, mode="offset")
        outcome = step.search(loose, 32)
        if outcome.holding or not (exact := step.search(claim, 16)).holding:
            return loose, outcome
        return claim, exact
    is_likelihood = is_objective(step.context.chain_head.name) and not any(step.left.find("diff"))
    outcome = step.search(claim, 24 if is_likelihood else 64)
    if is_likelihood and not outcome.holding:
        loose = replace(claim, mode="offset")
        if (relaxed := step.search(loose, 24)).holding:
            repair = step.find_repair(claim, outcome, [claim.written])
            if repair is None or repair.changes[0].cost >= 5 or repair.changes[0].code == Code.TERM:
                return loose, relaxed
        elif outcome.failures and not step.find_repair(claim, outcome, [claim.written]):
            return loose, relaxed
    return claim, outcome


def _verified(step: Step, claim: Claim, outcome: Outcome, message: str = "") -> Finding:
    assert outcome.holding is not None
    return step.verified(claim, outcome.holding, message if claim.mode == "equal" else "")


def _proportionality(step: Step) -> Finding:
    if step.is_first and (finding := densities.up_to_a_factor(step)):
        return finding
    claim = replace(step.claim(), mode="proportional", expected=densities.posterior(step) or step.left)
    outcome = step.search(claim, 24)
    if not outcome.holding and (loose := step.search(offset := replace(claim, mode="offset"), 12)).holding:
        claim, outcome = offset, loose
    if outcome.holding:
        return _verified(step, claim, outcome)
    repair = step.find_repair(claim, outcome, [claim.written]) if any(step.right.find("pow", "fn")) else None
    if repair and repair.changes[0].cost < 4 and len(repair.changes) == 1 and len(step.right.nodes) > 8:
        return step.wrong(claim, repair, "the two sides are not proportional")
    if (definition := definitions.definition_of(step, step.left, step.right)) and _is_new(step, definition):
        return step.defined(f"this defines {definition.name.partition('(')[0]} up to a factor")
    return step.undecided(outcome)


def _assume(step: Step, finding: Finding | None) -> Finding | None:
    if step.left.core.kind == "call" and step.left.name not in ("h", "g", "f") and not step.left.core.text:
        return finding
    relation = Node("rel", "=", (step.left, step.right), step.span.start, step.span.end, step.entry.math.text)
    step.scope.assumptions[:] = [Assumption(relation, step.entry.place, step.entry.position), *step.scope.assumptions][:_REMEMBERED]
    return finding


def _claim(step: Step, restated: Definition | None) -> Finding | None:
    """An equation between things that already have a meaning."""
    old = step.scope.current(restated.name) if restated else []
    if restated and old and old[0].tree and old[0].tree.key == step.right.key:
        step.scope.define(restated)
        return step.defined(f"this repeats the definition of {restated.name}")
    left, right = step.trace(step.left), step.trace(step.right)
    is_model = any(map(step.setting.is_coefficient, right.roots.keys() - left.roots.keys()))
    is_tied = _is_canonical(step)
    if restated and definitions.is_linear_predictor(step.right) and (is_model or not old):
        return definitions.define(step, restated)
    if is_model and not is_tied and (finding := definitions.define_implicitly(step, step.left, step.right, only_free=True)):
        return finding
    claim, outcome = _with_constants(step)
    if outcome.holding:
        if is_model or not (left.roots.keys() & right.roots.keys() or not right.roots) and any(name[0] == "§" for name in left.roots):
            finding = definitions.define_implicitly(step, step.left, step.right, only_free=True)
            if finding and not is_tied:
                return finding
        return _verified(step, claim, outcome)
    if finding := _inherited_or_wrong(step, claim, outcome, restated):
        return finding
    if step.left.core.kind == "sum" and step.right.core.text == "1" and step.left.core.args[3].core.kind == "sym":
        return _assume(step, step.defined("this is a constraint, not a claim"))
    if (not right.roots or not left.roots) and not (restated and len(step.right.nodes) > 5):
        is_condition = any(step.left.find("diff")) and step.right.core.text == "0" or step.left.core.kind == "sym"
        is_condition |= not any(step.left.find("diff")) and (definitions.is_linear_predictor(step.left) or (step.setting.is_regression and not step.right.names and not step.setting.responses & step.left.names) or (step.left.name in ("h", "g", "σ", "p", "P") and not step.right.names))
        if not step.is_first and step.right.core.text == "0":
            return _assume(step, step.defined("this sets the expression to zero"))
        return _assume(step, step.defined("this is a condition, not a claim") if is_condition else _stationary(step) or step.undecided(outcome))
    is_abstract = any(step.right.find("int", "call", "sum")) and restated is not None and _has_role(step, restated)
    if restated and step.is_first and not is_abstract:
        return definitions.redefine(step, restated)
    is_link = is_model_equation(step) or (step.scope.predictor is not None and step.right.name == step.scope.predictor.name)
    if is_link or (is_event(step.left) and right.roots.keys() - left.roots.keys()):
        if finding := definitions.define_implicitly(step, step.left, step.right, only_free=not step.is_first):
            return finding
    return _assume(step, _stationary(step) or step.undecided(outcome))


def is_event(node: Node) -> bool:
    """P(y = 1 | x) or E[y | x], which a model may be defined through."""
    return node.name in DENSITY_NAMES | {"E", "𝔼"} and bool(node.arguments) and node.arguments[0].kind in ("rel", "sym", "num")


def is_model_equation(step: Step) -> bool:
    return any(map(step.setting.is_coefficient, step.right.names)) and not any(map(step.setting.is_coefficient, step.left.names - {a.text for c in step.left.find("call") for a in c.arguments}))


def _stationary(step: Step) -> Finding | None:
    """An equation such as Xᵀ(y − μ) = 0 may be the condition for an optimum."""
    if not step.is_first or not (step.scope.objectives or step.scope.family) or not step.setting.responses & step.setting.names:
        return None
    if step.left.core.kind == "diff" or not step.setting.spans_rows and not any(name[-1] == "\u0304" for name in step.setting.names):
        return None
    index = [symbol(letter) for letter in step.setting.letters[:1]]
    gradient = make("diff", symbol("§J"), symbol("§β", *index))
    claim = Claim(gradient, total([step.left, make("neg", step.right)]), "multiple")
    outcome = step.search(claim, 12)
    return _verified(step, claim, outcome, "") and step.verified(claim, outcome.holding, "this says that the gradient is zero") if outcome.holding else None


def _inherited_or_wrong(step: Step, claim: Claim, outcome: Outcome, restated: Definition | None) -> Finding | None:
    scope = step.scope
    if scope.mistakes:
        as_written = step.search(replace(claim, given={("as written",): True}), 4).holding
        roots = [each.mistake for sample in (as_written.pair or () if as_written else ()) for each in sample.trace.used if each.mistake]
        if roots:
            return step.inherited(roots[0])
    if has_cue("hedge", step.context.words_since(step.entry.position - 1)[-200:]):
        return None
    repair = step.find_repair(claim, outcome, [claim.written, claim.expected] if step.context.may_blame_left else [claim.written])
    if repair is None:
        return step.plainly_wrong(claim, outcome) if _is_beyond_doubt(step, claim, outcome) else None
    if not _is_mistake(step, repair, restated):
        return None
    finding = step.wrong(claim, repair)
    head = definitions.definition_of(step, step.context.chain_head, step.right)
    if head and repair.side is claim.written:
        scope.mistakes[head.name] = replace(head, body=step.context.in_response(step.right, step.entry) if _has_role(step, head) else step.right, mistake=finding)
    return finding


def _is_beyond_doubt(step: Step, claim: Claim, outcome: Outcome) -> bool:
    """Whether a short explicit formula for a moment, a role or a derivative is wrong, though no small edit mends it."""
    first, family, template = outcome.attempts[0] if outcome.attempts else None, step.scope.family, step.scope.template
    if not (first and first.pair and first.differs and outcome.is_complete) or first.doubts or first.gap < 0.02:
        return False
    left, right = (sample.trace for sample in first.pair)
    is_explicit = all(node.kind in ("sym", "num", "add", "neg", "mul", "div", "pow", "paren", "fn") and not node.bold for node in step.right.nodes)
    is_known = all(each.origin is None and not each.description or each.section == step.entry.section for each in (*left.used, *right.used))
    if claim.mode != "equal" or step.entry.statement.ragged or not is_explicit or not is_known or type(first.pair[0].value) is not float:
        return False
    if not right.roots or not right.roots.keys() <= left.roots.keys() or step.setting.is_regression or len(step.right.nodes) > 40:
        return False
    head = step.left.core
    is_role = template is not None and template.role_of(head.name, head.kind == "call") in ("partition", "base")
    if head.name in MOMENT_NAMES or is_role:
        return bool(family and family.is_firm and not family.is_generic and family.section == step.entry.section and len(head.nodes) < 8) and (family is not None and family.is_stated)
    is_derivative = head.kind == "diff" or (head.kind == "call" and head.text.startswith("'"))
    return is_derivative and "distribution" not in left.marks and all(each.is_general for each in left.used) and len(left.roots) == 1


def _states_a_link(step: Step, repair: Repair) -> bool:
    """Notes try one link function after another, so another function of the predictor is no mistake. A sign is."""
    predictor = step.scope.predictor.name if step.scope.predictor else "η"
    is_link = any(side.name == predictor or definitions.is_linear_predictor(side) and side.core.kind != "add" for side in (step.left, step.right, repair.tree))
    change = repair.changes[0]
    return is_link and (change.code not in (Code.SIGN, Code.INVERTED) or change.old.core.kind == "sym" and change.new.kind != "add" and change.code == Code.INVERTED or len(repair.changes) > 1)


def _is_mistake(step: Step, repair: Repair, restated: Definition | None) -> bool:
    """Whether a near miss is an error, rather than a condition, a special case or a new definition."""
    assert repair.failure.pair is not None
    left, right = (sample.trace for sample in repair.failure.pair)
    head = step.left.core
    is_role = bool(step.scope.template and step.scope.template.role_of(head.name, head.kind == "call") and step.scope.family and not step.scope.family.is_generic)
    if "distribution" in left.marks | right.marks and not step.context.is_credible():
        return False
    if is_role:
        # η = −exp(−θ) may bring in a new link, through a symbol that the density does not have.
        return not any(each.origin and each.family != step.scope.model and not each.is_general and each.name in step.right.names for each in right.used)
    is_computed = head.kind in ("diff", "int") or head.name in MOMENT_NAMES or (head.kind == "call" and head.text.startswith("'"))
    if (not right.roots and not (is_computed and step.right.core.text != "0")) or not left.roots and len(head.nodes) < 3:
        return False
    if step.is_first and not is_computed and _states_a_link(step, repair):
        return False
    if len({change.what for change in repair.changes}) > 1 and not (is_computed or not step.is_first or head.kind == "sym" and head.text in right.roots):
        return False
    if left.roots.keys() - right.roots.keys() - {RESPONSE} and not is_computed and repair.side is not step.left and repair.changes[0].cost >= 5:
        return False
    if is_computed or not step.is_first:
        return True
    if repair.changes[0].code == Code.SYMBOL and head.kind != "sym" and step.right.head and repair.side is not step.left:
        return False
    if restated and repair.changes[0].cost >= 5 and (restated.parameters or len(step.right.nodes) < 8):
        return False
    written = [each for trace in (left, right) for each in trace.used if each.origin and each.position >= 0 and (restated or not each.is_general)]
    if not written:
        return True
    latest = max(written, key=lambda each: each.position)
    words = step.context.words_since(latest.position)
    size = len(step.left.nodes) + len(step.right.nodes)
    if has_cue("other_model", words) or (size <= 9 and has_cue("link", words)):
        return False
    is_direct = restated is not None and any(each.name == restated.name and each.names == restated.names for each in written)
    if restated and is_objective(restated.name) and (repair.is_rescaling or repair.changes[0].cost >= 5 or (repair.changes[0].new is ZERO and repair.changes[0].parent is step.right.core)):
        return False
    if is_direct or latest.section != step.entry.section:
        is_scaled_mean = repair.is_rescaling and restated is not None and restated.name in "hpμπσg" and not definitions.is_linear_predictor(step.right)
        return is_scaled_mean or len(step.right.nodes) > 9 and not repair.is_rescaling and repair.changes[0].cost < 5 or (not restated and size > 12)
    return True
