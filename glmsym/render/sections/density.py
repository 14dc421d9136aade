"""The density, and its rewriting as an exponential family or the reason that there is none."""

from collections.abc import Iterator

import sympy as sp

from glmsym.core.nodes import Component, Last, Series, Terms, Total
from glmsym.core.rational import distributed
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.indexed import with_constraints
from glmsym.derivation.logarithms import exponential
from glmsym.derivation.membership import Obstacle
from glmsym.render.blocks import Block, Code, Equation, Heading, Side, counted, display, equation, joint, listed, words
from glmsym.render.maths.arrangement import Leading, lettered
from glmsym.render.maths.letters import Letter, braced
from glmsym.render.maths.source import TIMES, fenced, is_tall, width
from glmsym.render.scene import Parts, Scene
from glmsym.runtime.family import Domain

_WIDEST_BRACE = 24  # in ems; what is under a brace cannot be broken across lines


def the_density(scene: Scene) -> Iterator[Block]:
    model = scene.model
    is_discrete = model.support.kind in ("integers", "points", "classes", "counts")
    yield Heading("The density")
    sentence: list[str | Code] = [f"The response is {_member(scene, model.response, model.support)}. "]
    for role, domains in (("The parameter", model.parameters), ("The known constant", model.known)):
        for position, (symbol, domain) in enumerate(domains.items()):
            opening = f"{role} is " if len(domains) == 1 else f"{role}s are "
            sentence.append(joint(position, len(domains), opening))
            sentence.append(_member(scene, (symbol,), domain))
            sentence += [" (", Code(symbol.name), " in the spec)"] if scene.letters.is_renamed(symbol) else []
        sentence += [". "] if domains else []
    yield words(*sentence, f"The {'probability' if is_discrete else 'density'} of ${scene.response}$ is")
    yield display(equation(scene.density(), scene.show(model.density)))


def _member(scene: Scene, symbols: tuple[sp.Symbol, ...], domain: Domain) -> str:
    show, symbol = scene.show, symbols[0]
    if domain.kind == "classes":
        return rf"a class ${scene.response} \in {scene.domain(domain)}$"
    if domain.kind in ("simplex", "counts"):
        entries = "whole numbers" if domain.kind == "counts" else "positive shares"
        return f"a vector of {entries} ${show(symbol)}$ with ${show(Total(symbol))} = {show(domain.upper)}$"
    if len(symbols) > 1:
        each = scene.domain(domain)
        return rf"a vector ${scene.response} \in {each}^{braced(str(len(symbols)))}$"
    where = rf"${show(symbol)} \in {scene.domain(domain)}$"
    return where + (f" for {index_range(scene, False)}" if isinstance(symbol, Component) else "")


def index_range(scene: Scene, has_reference: bool) -> str:
    return rf"${scene.letters.indexes[0]} = 1, \ldots, {scene.last_entry(has_reference)}$"


def exponential_family(scene: Scene, form: CanonicalForm, parts: Parts) -> Iterator[Block]:
    yield Heading("Exponential-family form")
    yield words("We want the density in the form")
    yield display(_template(scene, parts))
    yield from _abbreviation(scene, form)
    yield words("We get there one step at a time.")
    yield display(equation(scene.density(), *_rewriting(scene, form), _marked(scene, form, parts)))
    yield from _reading_off(scene, form, parts)


def _abbreviation(scene: Scene, form: CanonicalForm) -> Iterator[Block]:
    """A series that is free of the parameters is written once more, and then goes by a letter."""

    def series(parts: tuple[sp.Expr, ...]) -> list[sp.Expr]:
        return [part for part in parts if part.has(Series, Terms) and not part.has(*scene.model.parameters)]

    found = (
        series(sp.Mul.make_args(scene.model.density)),
        series(sp.Mul.make_args(form.base_measure)),
        series(sp.Add.make_args(scene.derivation.log_density)),
    )
    if any(len(parts) != 1 for parts in found):
        return
    (factor,), (in_base,), (logarithm,) = found
    if scene.holds(in_base, factor) and scene.holds(sp.exp(logarithm), factor):
        name = lettered(scene.letters.take("S", "G"))(scene.model.y)
        known = [_member(scene, (each,), domain) for each, domain in scene.model.known.items() if factor.has(each)]
        depends = listed([f"${scene.response}$", *known])
        yield words(f"One factor depends only on {depends}. It is just carried along, so we give it a name:")
        yield display(equation(scene.show(name), scene.show(factor)))
        scene.show.abbreviations |= {factor: name, in_base: name, logarithm: sp.log(name)}


def _template(scene: Scene, parts: Parts) -> Equation:
    letters, y = scene.letters, scene.response
    left, right = scene.notation.template.split(" = ")
    if "sufficient_statistic" not in scene.notation.symbols and not scene.has_mean:
        eta = letters["natural_parameter"]
        left = f"f({y}{scene.given}{eta})"
        right = rf"\exp({eta}^\top {scene.statistic()} - {partition_name(scene)} + {_base_name(scene)})"
    if len(parts.symbols) == 1 and scene.model.size is None:
        right = right.replace(r"^\top", "")
    if not is_tall(right.replace(r"\left", "")):
        right = right.replace(r"\left", "").replace(r"\right", "")
    return equation(letters["density"] + left[1:], right)


def partition_name(scene: Scene, primes: int = 0) -> str:
    letters = scene.letters
    function = letters["log_partition" if "log_partition" in letters else "normaliser"]
    return function + "'" * primes + f"({letters['natural_parameter']})"


def _base_name(scene: Scene) -> str:
    letters = scene.letters
    if "base_measure" in letters:
        return f"{letters['base_measure']}({scene.response})"
    return f"{letters['log_base_measure']}({scene.response}{', ' + letters['dispersion'] if scene.has_mean else ''})"


def _rewriting(scene: Scene, form: CanonicalForm) -> Iterator[Side]:
    log_density, grouped = scene.derivation.log_density, scene.derivation.step("group")
    yield Side(scene.show(scene.model.density))
    yield Side(_exp(scene.show(log_density)), "write as exp of log")
    if form.has_reference:
        fixed, statistic = (
            with_constraints(Total(form.sufficient_statistic[0]), scene.model),
            form.sufficient_statistic[0],
        )
        (parameter,) = scene.model.parameters
        joint = [node for node in log_density.atoms(Total) if node.has(parameter) and node.has(statistic)]
        split = {
            n: Leading(n.args[0])
            + (fixed - Leading(statistic)) * (n.args[0] / statistic).xreplace({parameter: Last(parameter)})
            for n in joint
        }
        leading = Leading(form.natural_parameter[0] * statistic) - form.log_normaliser + form.log_base_measure
        for line, reason in ((log_density.xreplace(split), "eliminate the last class"), (leading, "collect terms")):
            if scene.holds(line, log_density):
                yield Side(_exp(scene.show(line)), reason)
    elif grouped and (collected := _collected(scene, form, grouped.after)) != log_density:
        yield Side(_exp(scene.show(collected)), "collect terms")


def _collected(scene: Scene, form: CanonicalForm, grouped: sp.Expr) -> sp.Expr:
    """With each natural parameter in the form that it goes on to have."""
    if scene.model.size is not None:
        return grouped
    products = (scene.polished(u) * t for u, t in zip(form.natural_parameter, form.sufficient_statistic, strict=True))
    rest = (term for term in sp.Add.make_args(grouped) if not _joins(scene, term))
    collected = sp.Add(*products, *rest)
    return collected if scene.holds(collected, grouped) else grouped


def _joins(scene: Scene, node: sp.Expr) -> bool:
    """Whether both the response and a parameter occur in it."""
    return bool(node.has(*scene.model.response) and node.has(*scene.model.parameters))


def _exp(latex: str) -> str:
    return r"\exp" + fenced(latex)


def _marked(scene: Scene, form: CanonicalForm, parts: Parts) -> Side:
    """The last line of the rewriting, with a brace under each part."""
    show, letters, is_indexed = scene.show, scene.letters, scene.model.size is not None
    products = sp.Add(*(u * t for u, t in zip(parts.natural, parts.statistic, strict=True)))
    whole = ((Total(products) if is_indexed else products) - parts.normaliser) / parts.scale + parts.log_base
    if not scene.holds(whole, scene.derivation.log_density):
        return Side("")

    def marked(expression: sp.Expr, label: str) -> str:
        text = show(expression)
        text = fenced(text) if expression.is_Add or text.startswith("-") else text
        return rf"\underbrace{{{text}}}_{{{label}}}" if width(text) < _WIDEST_BRACE else text

    pairs = []
    for symbol, u, t, entry in zip(
        parts.symbols, parts.natural, parts.statistic, scene.entries(len(parts.symbols)), strict=True
    ):
        if "sufficient_statistic" in scene.notation.symbols or not scene.has_mean:
            pairs.append(rf"{marked(u, show(symbol))}{TIMES}\cdot {marked(t, scene.statistic(entry))}")
        else:
            pairs.append(rf"{show(t)}{TIMES}\cdot {marked(u, show(symbol))}")
    exponent = " + ".join(pairs)
    if is_indexed:
        exponent = rf"\sum_{{{letters.indexes[0]}=1}}^{{{scene.last_entry(form.has_reference)}}} {exponent}"
    if "normaliser" in letters:
        factors = (
            marked(form.base_measure, _base_name(scene)),
            marked(_normaliser(scene, parts.normaliser), partition_name(scene)),
        )
        return Side(rf"{TIMES}\cdot ".join([*factors, _exp_over_braces(exponent)]), "name the parts")
    exponent += f" - {marked(parts.normaliser, partition_name(scene))}"
    if "base_measure" in letters:
        line = rf"{marked(form.base_measure, _base_name(scene))}{TIMES}\cdot {_exp_over_braces(exponent)}"
        return Side(line, "name the parts")
    if parts.scale != 1:
        exponent = rf"\frac{{1}}{{{show(parts.scale)}}}{TIMES}\biggl({exponent}\biggr)"
    return Side(_exp_over_braces(f"{exponent} + {marked(parts.log_base, _base_name(scene))}"), "name the parts")


def _exp_over_braces(exponent: str) -> str:
    """Brackets that stretch would grow to the depth of the labels."""
    return rf"\exp\biggl({exponent}\biggr)"


def _normaliser(scene: Scene, logarithm: sp.Expr) -> sp.Expr:
    return scene.simplest(sp.exp(-logarithm, evaluate=False), exponential(distributed(-logarithm)), allowance=1000)


def _reading_off(scene: Scene, form: CanonicalForm, parts: Parts) -> Iterator[Block]:
    show, letters, entries = scene.show, scene.letters, scene.entries(len(parts.symbols))
    plural = "s" * (entries != [""])
    names = [f"the natural parameter{plural}"]
    equations = [equation(show(symbol), show(u)) for symbol, u in zip(parts.symbols, parts.natural, strict=True)]
    if "sufficient_statistic" in scene.notation.symbols or not scene.has_mean:
        names.append(f"the sufficient statistic{plural}")
        equations += [equation(scene.statistic(e), show(t)) for e, t in zip(entries, parts.statistic, strict=True)]
    elif show(parts.scale) != letters["dispersion"]:
        names.append("the dispersion")
        equations.append(equation(letters["dispersion"], show(parts.scale)))
    names.append("the base measure" if "base_measure" in letters else "the remaining term")
    equations.append(
        equation(_base_name(scene), show(form.base_measure if "base_measure" in letters else parts.log_base))
    )
    over = f", for {index_range(scene, form.has_reference)}," if scene.model.size is not None else ""
    yield words(f"So{over} {listed(names)} are")
    yield display(*equations)
    if form.has_reference:
        last = Letter(letters["natural_parameter"], show(scene.model.size))
        yield words(f"The last class is the reference: the same formula gives ${last} = 0$.")

    name = "normalising factor" if "normaliser" in letters else "log-partition function"
    name = "cumulant function" if "dispersion" in letters else name
    sides = [parts.normaliser] + ([] if parts.partition is None else [parts.partition])
    if parts.inverse and all(root.is_Symbol for root in parts.inverse.values()):
        yield words(f"The original parameter{plural} {'are' if plural else 'is'} natural already, and the {name} is")
    elif parts.inverse:
        yield words(f"Solving for the original parameter{plural} gives")
        yield display(
            *(equation(show(parameter), show(scene.polished(root))) for parameter, root in parts.inverse.items())
        )
        yield words(f"Substituting this gives the {name}")
    else:
        yield words(
            f"No closed form was found for the inverse map, so the {name} stays in the original parameter{plural}:"
        )
    shown = (show(_normaliser(scene, side) if "normaliser" in letters else side) for side in sides)
    yield display(equation(partition_name(scene), *shown))


def why_not(scene: Scene, obstacle: Obstacle) -> Iterator[Block]:
    show, y, count = scene.show, scene.response, len(scene.model.parameters)
    parameters, products = (counted(count, word) for word in ("parameter", "product"))
    is_open = obstacle.kind == "undecided"
    yield Heading("Is it an exponential family?" if is_open else "Why it is not an exponential family")
    if obstacle.kind == "moving support":
        yield words(
            "An exponential family is positive exactly where its base measure is, so its support is the same for all "
            "values of the parameters. "
            f"Here the support ${scene.domain(scene.model.support)}$ moves with them, so no rewriting can succeed."
        )
        return
    yield words(
        f"In an exponential family with {parameters}, ${y}$ meets the parameters in the log-density only through "
        f"{products} of a function of ${y}$ and a function of the parameters. Here"
    )
    grouped = scene.derivation.step("group")
    forms = [scene.derivation.log_density, *([grouped.after] if grouped else [])]
    yield display(equation(rf"\log {scene.density()}", *map(show, forms)))
    calls = [node for node in sp.preorder_traversal(forms[-1]) if node.is_Function and _joins(scene, node)]
    if calls and not obstacle.form and width(inside := show(calls[0])) < _WIDEST_BRACE:
        yield words(f"The obstacle is ${inside}$, which has both ${y}$ and a parameter inside it.")
    if is_open:
        yield words("No way to separate them was found, and none was ruled out. The question is left undecided.")
        return
    if obstacle.form:
        statistics = listed([f"${show(statistic)}$" for statistic in obstacle.form.sufficient_statistic])
        yield words(f"The statistics {statistics} are tied to only {parameters}: the family is curved.")
    yield words(
        f"To see that no rewriting can succeed, tabulate the log-density at several values of ${y}$ and of the "
        "parameters, and subtract the first row from the other rows and the first column from the other columns. That "
        "would remove a base measure and a normaliser, and leave a matrix whose rank is at most the number of "
        f"statistics. Interval arithmetic shows that its rank is at least {obstacle.rank}: too many for {parameters}."
    )
