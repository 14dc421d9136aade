"""The mean and the variance, as derivatives of the log-partition function."""

from collections.abc import Iterator

import sympy as sp

from glmsym.core.nodes import Covariance, Other
from glmsym.derivation.dispersion import MU
from glmsym.render.blocks import Block, Equation, Heading, display, equation, listed, words
from glmsym.render.maths.polish import size
from glmsym.render.maths.source import TIMES
from glmsym.render.scene import Parts, Scene, expectation, partial, upper_triangle
from glmsym.render.sections.density import partition_name

_LONGEST_ASIDE = 20


def mean_and_variance(scene: Scene) -> Iterator[Block]:
    moments, parts = scene.derivation.moments, scene.parts
    if not (parts or moments.mean):
        return
    yield Heading("Mean and variance")
    if parts:
        yield from _of_statistics(scene, parts)
    if not parts or not set(scene.model.response) <= set(parts.statistic):
        yield from _of_response(scene)
    elif parts.statistic != scene.model.response:
        entries = dict(zip(parts.statistic, scene.entries(len(parts.symbols)), strict=True))
        own = listed([f"${scene.statistic(entries[y])}$" for y in scene.model.response])
        yield words(f"The moments of ${scene.response}$ itself are among these, as those of {own}.")
    scaled = scene.derivation.dispersion
    if (
        scene.has_mean
        and scaled
        and scaled.variance_function is not None
        and size(scaled.variance_function) <= _LONGEST_ASIDE
    ):
        function = scene.polished(scaled.variance_function)
        name = f"{scene.letters['variance_function']}({scene.show(MU)})"
        scale = "" if scaled.scale == 1 else scene.show.factor(scaled.scale) + TIMES
        yield words("Written in terms of the mean, this gives the variance function")
        yield display(equation(name, scene.show(function)))
        yield words(f"so that ${variance(scene.response)} = {scale}{name}$.")


def variance(first: str, second: str | None = None) -> str:
    if second in (None, first):
        return expectation(first, r"\mathrm{Var}")
    return expectation(f"{first}, {second}", r"\mathrm{Cov}")


def _of_statistics(scene: Scene, parts: Parts) -> Iterator[Block]:
    show, moments, entries = scene.show, scene.derivation.moments, scene.entries(len(parts.symbols))
    names = [scene.response] if scene.has_mean else [scene.statistic(entry) for entry in entries]
    symbols = [show(symbol) for symbol in parts.symbols]
    function = rf"-\log {partition_name(scene)}" if "normaliser" in scene.letters else partition_name(scene)
    subject = scene.response if scene.has_mean else scene.statistic()
    yield words(
        f"The total probability is 1 for every ${scene.letters['natural_parameter']}$. Differentiating that identity "
        f"shows that the mean of ${subject}$ is the {'derivative' if entries == [''] else 'gradient'} of ${function}$:"
    )
    equations = []
    for name, symbol, mean in zip(names, parts.symbols, moments.statistic_mean or (), strict=True):
        letter = [show(MU)] if scene.has_mean and show(mean) != show(MU) else []
        natural = scene.polished(parts.inverse[mean]) if mean in parts.inverse else scene.cumulant(symbol)
        sides = _values(scene, mean, natural)
        equations.append(equation(*letter, expectation(name), _derivative(scene, show(symbol)), *sides))
    yield display(*equations)
    yield words(f"Differentiating it twice gives the {'variance' if entries == [''] else 'covariances'}:")

    is_indexed = scene.model.size is not None
    other_names = [scene.statistic(scene.letters.indexes[1])] if is_indexed else names
    others = [show(Other(parts.symbols[0]))] if is_indexed else symbols
    scale = "" if parts.scale == 1 else show.factor(parts.scale) + TIMES
    equations = []
    for a, b in upper_triangle(len(names)):
        entry = (moments.statistic_variance or ())[a][b]
        natural = scene.cumulant(*parts.symbols * 2) if entries == [""] else None
        sides = [] if entry.has(Covariance) else _values(scene, entry, natural)  # a series would add nothing
        second = scale + _derivative(scene, symbols[a], others[b])
        equations.append(equation(variance(names[a], other_names[b]), second, *sides))
    yield display(*equations)


def _derivative(scene: Scene, *variables: str) -> str:
    if "normaliser" in scene.letters:
        return "-" + partial(rf"\log {partition_name(scene)}", *variables)
    if variables[0] == scene.letters["natural_parameter"]:
        return partition_name(scene, len(variables))
    return partial(partition_name(scene), *variables)


def _values(scene: Scene, recorded: sp.Expr, natural: sp.Expr | None) -> list[str]:
    """A moment in the natural parameter and in the original ones, less whichever is too long to teach anything."""
    original = scene.polished(recorded)
    if (
        natural is None
        or size(natural) > max(_LONGEST_ASIDE, size(original) / 1.5)
        or _has_split_root(natural)
        or not scene.holds(natural, recorded)
    ):
        return [scene.show(original)]
    return [scene.show(natural), scene.show(original) * (size(original) <= _LONGEST_ASIDE + size(natural) / 3)]


def _has_split_root(expression: sp.Expr) -> bool:
    """SymPy writes (-x)^(-1/2) as -sqrt(-x)/x."""
    roots = [power for power in expression.atoms(sp.Pow) if power.exp.is_Rational and not power.exp.is_Integer]
    return any(expression.count(symbol) > 1 for root in roots for symbol in root.free_symbols)


def _of_response(scene: Scene) -> Iterator[Block]:
    show, model, moments = scene.show, scene.model, scene.derivation.moments
    if moments.mean is None:
        yield words(f"No closed form was found for the mean of ${scene.response}$ itself.")
        return
    names = [show(y) for y in model.response]
    equations: list[Equation] = [
        equation(expectation(y), show(scene.polished(mean))) for y, mean in zip(names, moments.mean, strict=True)
    ]
    if moments.variance and not moments.variance[0][0].has(Covariance):
        others = names if model.size is None else [show(Other(model.y))]
        equations += [
            equation(variance(names[a], others[b]), show(scene.polished(moments.variance[a][b])))
            for a, b in upper_triangle(len(names))
        ]
    yield words("For the response itself," if scene.parts else f"The moments of ${scene.response}$ are")
    yield display(*equations)
