"""The density, and its rewriting as an exponential family or the reason that there is none."""

from collections.abc import Iterator

import sympy as sp

from glmsym.core.nodes import Component, Last, Total
from glmsym.core.rational import distributed
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.indexed import with_constraints
from glmsym.derivation.logarithms import exponential
from glmsym.derivation.membership import Obstacle
from glmsym.render.blocks import Block, Code, Equation, Heading, Side, display, equation, listed, words
from glmsym.render.maths.arrangement import Leading
from glmsym.render.maths.letters import Letter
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
            sentence.append(opening if position == 0 else " and " if position == len(domains) - 1 else ", ")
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
    where = rf"${', '.join(map(show, symbols))} \in {scene.domain(domain)}$"
    return where + (f" for {index_range(scene, False)}" if isinstance(symbol, Component) else "")


def index_range(scene: Scene, has_reference: bool) -> str:
    return rf"${scene.letters.indexes[0]} = 1, \ldots, {scene.last_entry(has_reference)}$"


def exponential_family(scene: Scene, form: CanonicalForm, parts: Parts) -> Iterator[Block]:
    yield Heading("Exponential-family form")
    yield words("We want the density in the form")
    yield display(_template(scene, parts))
    yield words("Rewrite it one step at a time.")
    yield display(equation(scene.density(), *_rewriting(scene, form), _marked(scene, form, parts)))
    yield from _reading_off(scene, form, parts)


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
    elif grouped:
        yield Side(_exp(scene.show(grouped.after)), "collect terms")


def _exp(latex: str) -> str:
    return r"\exp" + fenced(latex)


def _marked(scene: Scene, form: CanonicalForm, parts: Parts) -> Side:
    """The last line of the rewriting, with a brace under each part."""
    show, letters, is_indexed = scene.show, scene.letters, scene.model.size is not None
    products = sp.Add(*(u * t for u, t in zip(parts.natural, parts.statistic, strict=True)))
    whole = ((Total(products) if is_indexed else products) - parts.normaliser) / parts.scale + parts.log_base
    if not scene.holds(whole, scene.derivation.log_density):
        return Side("")

    def braced(expression: sp.Expr, label: str) -> str:
        text = show(expression)
        text = fenced(text) if expression.is_Add or text.startswith("-") else text
        return rf"\underbrace{{{text}}}_{{{label}}}" if width(text) < _WIDEST_BRACE else text

    pairs = []
    for symbol, u, t, entry in zip(
        parts.symbols, parts.natural, parts.statistic, scene.entries(len(parts.symbols)), strict=True
    ):
        if "sufficient_statistic" in scene.notation.symbols or not scene.has_mean:
            pairs.append(rf"{braced(u, show(symbol))}{TIMES}\cdot {braced(t, scene.statistic(entry))}")
        else:
            pairs.append(rf"{show(t)}{TIMES}\cdot {braced(u, show(symbol))}")
    exponent = " + ".join(pairs)
    if is_indexed:
        exponent = rf"\sum_{{{letters.indexes[0]}=1}}^{{{scene.last_entry(form.has_reference)}}} {exponent}"
    if "normaliser" in letters:
        factors = (
            braced(form.base_measure, _base_name(scene)),
            braced(_normaliser(scene, parts.normaliser), partition_name(scene)),
        )
        return Side(rf"{TIMES}\cdot ".join([*factors, _exp_over_braces(exponent)]), "name the parts")
    exponent += f" - {braced(parts.normaliser, partition_name(scene))}"
    if "base_measure" in letters:
        line = rf"{braced(form.base_measure, _base_name(scene))}{TIMES}\cdot {_exp_over_braces(exponent)}"
        return Side(line, "name the parts")
    if parts.scale != 1:
        exponent = rf"\frac{{1}}{{{show(parts.scale)}}}{TIMES}\biggl({exponent}\biggr)"
    return Side(_exp_over_braces(f"{exponent} + {braced(parts.log_base, _base_name(scene))}"), "name the parts")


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
    yield words(f"So {listed(names)}{over} are")
    yield display(*equations)
    if form.has_reference:
        last = Letter(letters["natural_parameter"], show(scene.model.size))
        yield words(f"The last class is the reference: the same formula gives ${last} = 0$.")

    name = "normalising factor" if "normaliser" in letters else "log-partition function"
    name = "cumulant function" if "dispersion" in letters else name
    sides = [parts.normaliser] + ([] if parts.partition is None else [parts.partition])
    if parts.inverse:
        yield words(f"Solving for the original parameter{plural} gives")
        yield display(*(equation(show(parameter), show(root)) for parameter, root in parts.inverse.items()))
        yield words(f"and substituting gives the {name}")
    else:
        yield words(
            f"No closed form was found for the inverse map, so the {name} stays in the original parameter{plural}:"
        )
    shown = (show(_normaliser(scene, side) if "normaliser" in letters else side) for side in sides)
    yield display(equation(partition_name(scene), *shown))


def why_not(scene: Scene, obstacle: Obstacle) -> Iterator[Block]:
    show, y, count = scene.show, scene.response, len(scene.model.parameters)
    parameters, products = (f"one {word}" if count == 1 else f"{count} {word}s" for word in ("parameter", "product"))
    is_open = obstacle.kind == "undecided"
    yield Heading("Is it an exponential family?" if is_open else "Why it is not an exponential family")
    if obstacle.kind == "moving support":
        yield words(
            f"An exponential family is positive wherever its base measure is, which does not depend on the parameters. "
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
    if is_open:
        yield words("No way to separate them was found, and none was ruled out. The question is left undecided.")
        return
    if obstacle.form:
        statistics = listed([f"${show(statistic)}$" for statistic in obstacle.form.sufficient_statistic])
        yield words(f"The statistics {statistics} are tied to only {parameters}: the family is curved.")
    yield words(
        f"No other rewriting does better. Tabulate the log-density at several values of ${y}$ and of the parameters, "
        "and subtract the first row from the others, and then the first column. That removes the base measure and the "
        "normaliser, and leaves a matrix whose rank is at most the number of sufficient statistics. "
        f"In interval arithmetic its rank is at least {obstacle.rank}, which is too many for {parameters}."
    )
