"""Statements that give a density: a general form, a textbook one, or the author's own."""

from collections.abc import Iterator
from dataclasses import replace

from glmsym.checking.notes.finding import Code, Finding
from glmsym.checking.notes.meaning.family import RESPONSE, Density, Family, densities_with_letters
from glmsym.checking.notes.meaning.probability import is_about_response
from glmsym.checking.notes.meaning.scope import Definition
from glmsym.checking.notes.meaning.supports import INFINITY, Support, read_support
from glmsym.checking.notes.meaning.survey import DENSITY_NAMES
from glmsym.checking.notes.meaning.tables import Distribution, distributions, says
from glmsym.checking.notes.meaning.template import recognise
from glmsym.checking.notes.syntax.tree import BLANK, Node, function, make, number, symbol
from glmsym.checking.notes.verdicts.step import Step
from glmsym.checking.notes.verdicts.trial import Claim

_USUAL_SUPPORTS = ("{0, 1}", "(0, oo)", "(-oo, oo)", "{0, 1, ...}", "{1, 2, ...}", "(0, 1)")
_ONE = number(1)


def density_call(step: Step) -> tuple[Node, bool] | None:
    """The p(y; θ) on the left, and whether it is its logarithm that is given."""
    left = step.left.core
    is_log = left.kind == "fn" and left.text == "log"
    call = left.args[0].core if is_log else left
    if is_log and call.kind == "sym" and call.text in ("f", "p") and not step.scope.current(call.text):
        return make("call", call, symbol(RESPONSE)), True
    if call.kind != "call" or call.text or not is_about_response(call, step.trial.world({})):
        return None
    subject = call.arguments[0]
    if subject.kind == "num" or (subject.kind == "rel" and (subject.text != "=" or subject.args[1].kind != "sym")):
        return None
    if any(node.kind == "prod" and step.setting.runs_over_rows(node) for node in step.right.nodes):
        return None
    return None if any(each.name in DENSITY_NAMES - {"f"} for each in step.right.find("call") if len(each.args) > 2) else (call, is_log)


def as_template(step: Step, is_log: bool) -> Finding | None:
    for reading in step.right.args if step.right.kind == "either" else (step.right,):
        template = recognise(function("exp", reading) if is_log else reading, step.setting.responses, step.entry.place)
        if template and not any(step.scope.current(part.head.name) and step.scope.current(part.head.name)[0].is_pure and role == "partition" and part.head.name in "σΦ" for role, part in template.parts.items()):
            old = step.scope.template
            if old and not step.is_first and old.name("natural") == template.name("natural") and old.name("partition") != template.name("partition"):
                # The same form with another normaliser, as in exp(−A(η)) = 1/Z(η).
                known, new = old.parts["partition"], template.parts["partition"]
                body = new.from_term(known.to_term(known.head))
                step.scope.define(Definition(new.head.name, body, (), new.head.arguments, step.entry.place, step.entry.section))
                return step.defined(f"this defines {new.head.name}")
            step.context.use_template(template)
            return step.defined("this sets out the general form of the density")
    return None


def judge_density(step: Step, call: Node, is_log: bool) -> Finding | None:
    """None if the statement turns out not to be a density."""
    family, claim = step.scope.family, step.claim()
    if step.left.core.kind == "fn" and call.arguments[0].text == RESPONSE:
        claim = replace(claim, expected=function("log", call))
    outcome = None
    if family and not family.is_generic:
        outcome = step.search(claim, 24)
        if outcome.holding and not any(name[0] == "§" for name in _parameters_of(outcome.holding.pair)):
            world = outcome.holding.pair[0].env.world
            finding = step.verified(claim, outcome.holding, f"this is {_named(world.density)}" if world.density else "")
            if (named := outcome.holding.choices.get(("family",))) and named is not step.scope.family:
                step.context.activate(named)
            if (family := step.scope.family) and not family.is_stated:
                family.is_stated, family.is_firm, family.section = True, True, step.entry.section
                family.origin = step.entry.place
            return finding
    tree = _as_density(step, call, is_log, step.right)
    if RESPONSE not in tree.names and RESPONSE not in step.trace(step.right).roots:
        return None
    for support in _supports(step, call):
        density = _density(step, tree, support)
        total = Claim(_ONE, _total(tree), given={("density",): density})
        if holding := step.search(total, 4 if support.kind in ("classes", "counts") else 1).holding:
            _adopt(step, density)
            return step.verified(total, holding, f"this density adds up to 1 over {support}")
    if family and outcome and step.context.is_credible() and (repair := step.find_repair(claim, outcome, [claim.written])):
        finding = step.wrong(claim, repair, f"this is not {_named(family.densities[0])}", Code.NOT_A_DENSITY)
        family.is_stated = family.is_firm = True
        return finding
    if finding := _misnormalised(step, call, is_log, tree):
        return finding
    if len(call.args) == 2 and call.arguments[0].kind == "sym" and call.name != "P" and not is_log:
        return None
    if not (family and family.section == step.entry.section):
        step.context.forget_family()
    return step.unchecked("this could not be shown to be a density on any of the usual sets")


def _named(density: Density) -> str:
    name, comma, rest = density.title.partition(",") if ", by" in density.title else (density.title, "", "")
    return density.title if "density" in name else f"the density of the {name} distribution{comma}{rest}" if " " not in name else f"the density of the {density.title}"


def _misnormalised(step: Step, call: Node, is_log: bool, tree: Node) -> Finding | None:
    """A formula that one small edit would turn into a density, on a set that the text leaves in no doubt."""
    family, support = step.scope.family, next(stated_supports(step), None)
    if support is None and family and family.densities[0].support.points and step.context.is_credible():
        support = family.densities[0].support
    if support is None or (len(call.args) == 2 and call.name == "f" and not says("densit|distrib", step.entry.words)):
        return None
    claim = Claim(_ONE, step.right, given={("density",): _density(step, tree, support)})
    claim = replace(claim, frame=lambda written: _total(_as_density(step, call, is_log, written)))
    repair = step.find_repair(claim, step.search(claim, 4), [step.right])
    if repair is None or len(repair.changes) > 1 or repair.cost > 4.2 or len(step.right.nodes) < 7:
        return None
    finding = step.wrong(claim, repair, f"this does not add up to 1 over {support}", Code.NOT_A_DENSITY)
    _adopt(step, _density(step, _as_density(step, call, is_log, repair.tree), support))
    return finding


def up_to_a_factor(step: Step) -> Finding | None:
    """p(y; θ) ∝ … on a stated set is a density, and p(θ) ∝ … a prior."""
    left, family = step.left.core, step.scope.family
    if left.name in DENSITY_NAMES | {"π"} and len(left.arguments) == 1 and left.arguments[0].name not in step.setting.responses:
        step.scope.define(Definition(f"§prior {left.arguments[0].name}", step.right, origin=step.entry.place))
        return step.defined("this defines a prior")
    found, support = density_call(step), next(stated_supports(step), None)
    if found is None or support is None or (family and family.section == step.entry.section and not family.is_generic):
        return None
    shape = _as_density(step, *found, step.right)
    density = _density(step, shape, support)
    density.tree = make("div", shape, make("sum", BLANK, BLANK, BLANK, shape, text=RESPONSE))
    _adopt(step, density)
    return step.defined(f"this defines a density on {support}")


def posterior(step: Step) -> Node | None:
    """Likelihood times prior, if the left side is a parameter's distribution given the data."""
    left = step.left.core
    if left.name not in DENSITY_NAMES | {"π"} or len(left.arguments) < 2 or not step.scope.current(prior := f"§prior {left.arguments[0].name}"):
        return None
    return make("mul", function("exp", symbol("§ℓ")), symbol(prior)) if step.setting.responses & step.right.names else None


def _parameters_of(pair: object) -> list[str]:
    """The names through which a textbook density was tied to the author's symbols."""
    assert isinstance(pair, tuple)
    return [name for name in pair[0].trace.names if name != RESPONSE and name not in ("§η", "§φ")]


def _as_density(step: Step, call: Node, is_log: bool, body: Node) -> Node:
    tree = step.context.in_response(function("exp", body) if is_log else body, step.entry)
    subject = call.arguments[0]
    if subject.kind == "rel" and subject.args[1].text not in step.setting.responses:
        letter = subject.args[1].text
        return make("sum", BLANK, BLANK, BLANK, make("mul", symbol(RESPONSE, symbol(letter)), tree), text=letter)
    return tree


def _total(tree: Node) -> Node:
    return make("int", BLANK, BLANK, symbol(RESPONSE), tree)


def _supports(step: Step, call: Node) -> Iterator[Support]:
    """The sets that the density may live on: those that the text states or names, then the usual ones."""
    family, names = step.scope.family, step.right.names
    subject = call.arguments[0]
    if subject.kind == "rel" and subject.args[1].text not in step.setting.responses:
        yield read_support("classes")
        return
    found = list(stated_supports(step))
    found += [density.support for density in family.densities] if family and not family.is_generic else []
    if any(step.right.find("prod", "sum")):
        found += [read_support("classes"), *(read_support(f"counts of {name}") for name in sorted(names & set("nNM")))]
    else:
        found += [read_support(text) for text in _USUAL_SUPPORTS]
        found += [read_support(text % name) for name in sorted(names & set("nNmMkr")) for text in ("{0, ..., %s}", "fractions of %s", "{%s, ...}")]
    yield from {support.key: support for support in found if support.lower.names | support.upper.names <= names | {"x_m", "y_m"}}.values()


def stated_supports(step: Step) -> Iterator[Support]:
    """From y ∈ {0, 1, 2}, y = 1, 2, … or y > m, written near the density."""
    entries, at = step.context.outline.entries, step.entry.position
    for entry in sorted(entries[max(at - 8, 0) : at + 4], key=lambda entry: abs(entry.position - at)):
        members, relations = entry.members, [token.text for token in entry.statement.relations]
        where = next((n for n, member in enumerate(members) if member.core.kind == "sym" and member.name in step.setting.responses), None)
        if entry.section != step.entry.section or where is None or not relations:
            continue
        last = members[-1].core
        items = [*last.args] if last.kind in ("set", "vec") else [last, *entry.statement.listed]
        if relations in ([">"], ["≥"]) and where == 0:
            yield Support("interval", last, INFINITY)
        elif len(relations) == 2 and where == 1 and set(relations) <= {"<", "≤"}:
            yield Support("interval", members[0], last)
        elif relations in (["∈"], ["="]) and len(items) > 1:
            items = [part for item in items for part in (item.args[:2] if item.kind == "seq" else (item,))]
            values = [-float(i.args[0].text) if i.kind == "neg" and i.args[0].kind == "num" else float(i.text) if i.kind == "num" else None for i in items]
            if last.kind == "vec" and len(items) == 2:
                yield Support("interval", *items)
            elif None not in values and last.kind != "vec":
                yield Support("points", points=tuple(value for value in values if value is not None))
            elif values[0] is not None:
                yield Support("integers", items[0], INFINITY if items[-1].kind == "dots" else items[-1])


def _density(step: Step, tree: Node, support: Support) -> Density:
    setting, heads = step.setting, {call.name for call in tree.find("call")}
    written = [node.text for node in tree.find("sym") if node.text in tree.names]
    is_other = {*heads, RESPONSE, "e", *setting.letters}
    names = [n for n in dict.fromkeys(written) if n not in is_other and not (setting.is_feature(n) or setting.is_coefficient(n))]
    names = [name for name in names if not (setting.is_size(name) and support.is_multivariate and name not in support.upper.names)]
    counts = support.upper.names | support.lower.names if support.kind != "interval" else frozenset()
    ranges = dict.fromkeys(counts, "count")
    if support.is_multivariate:
        ranges |= {node.text: "simplex" for node in tree.find("sym") if node.args and node.text in names and not any(tree.find("div")) or node.args and node.text in names and node.text in "φπpμθ"}
    given = [argument.name for argument in (step.left.core.args[0] if step.left.core.kind == "fn" else step.left).arguments[1:]]
    candidates = sorted((name for name in names if name not in counts), key=lambda name: (name in "σνφr" and len(names) > 1, name not in given))
    return Density(f"the density on {support}", tree, support, tuple(names), candidates[0] if candidates else "", ranges, frozenset({"σ"} & set(names)))


def _adopt(step: Step, density: Density) -> None:
    """Make a stated density the one in force, under its textbook name if it has one."""
    current = step.scope.family
    distribution, textbook = _textbook_match(step, density)
    if textbook:
        density.title, density.modelled = textbook.title, textbook.modelled
        density.ranges = {**textbook.ranges, **density.ranges}
    elif current and current.distribution and any(each.support.key == density.support.key for each in current.densities):
        distribution = current.distribution if not current.is_stated or density.support.kind in ("points", "classes") else None
    elif density.support.kind == "classes" or density.support.points == (0, 1):
        distribution = with_support(density.support)
    step.context.activate(Family([density], step.entry.place, step.entry.section, distribution, is_stated=True, is_firm=True))


def with_support(support: Support) -> Distribution:
    """The distribution that is the only one possible on two points, or on a set of classes."""
    return next(each for each in distributions().values() if read_support(each.forms[0].support).key == support.key)


def _textbook_match(step: Step, density: Density) -> tuple[Distribution | None, Density | None]:
    assert density.tree is not None
    for distribution in distributions().values():
        if all(read_support(form.support).kind != density.support.kind for form in distribution.forms):
            continue
        for textbook in densities_with_letters(distribution, set(density.parameters), ""):
            if textbook.tree and textbook.support.key == density.support.key and set(textbook.parameters) == set(density.parameters):
                if step.search(Claim(textbook.tree, density.tree, given={("density",): density}), 1).holding:
                    return distribution, textbook
    return None, None
