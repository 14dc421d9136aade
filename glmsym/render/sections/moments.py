"""The mean and the variance, as derivatives of the log-partition function."""

from collections.abc import Iterator

import sympy as sp

from glmsym.core.nodes import Covariance, Other
from glmsym.core.rational import tidy
from glmsym.derivation.dispersion import MU
from glmsym.derivation.indexed import derivative
from glmsym.render.blocks import Block, Equation, Heading, display, equation, words
from glmsym.render.maths.source import TIMES
from glmsym.render.scene import Parts, Scene, expectation, joined_powers, partial, size, upper_triangle
from glmsym.render.sections.density import partition_name

_LONGEST_ASIDE = 16  # a longer derivative in the natural parameter teaches nothing


def mean_and_variance(scene: Scene) -> Iterator[Block]:
    moments, parts = scene.derivation.moments, scene.parts
    if not (parts or moments.mean):
        return
    yield Heading("Mean and variance")
    if parts:
        yield from _of_statistics(scene, parts)
    if not parts or parts.statistic != scene.model.response:
        yield from _of_response(scene)
    scaled = scene.derivation.dispersion
    if scene.has_mean and scaled and scaled.variance_function is not None:
        function = scene.polished(scaled.variance_function)
        name = f"{scene.letters['variance_function']}({scene.show(MU)})"
        scale = "" if scaled.scale == 1 else scene.show.factor(scaled.scale) + TIMES
        yield words(f"In terms of the mean, ${variance(scene.response)} = {scale}{name}$ with the variance function")
        yield display(equation(name, scene.show(function)))


def variance(first: str, second: str | None = None) -> str:
    if second in (None, first):
        return expectation(first, r"\mathrm{Var}")
    return expectation(f"{first}, {second}", r"\mathrm{Cov}")


def _of_statistics(scene: Scene, parts: Parts) -> Iterator[Block]:
    show, moments, entries = scene.show, scene.derivation.moments, scene.entries(len(parts.symbols))
    means, variances = moments.statistic_mean or (), moments.statistic_variance or ()
    names = [scene.response] if scene.has_mean else [scene.statistic(entry) for entry in entries]
    symbols = [show(symbol) for symbol in parts.symbols]
    function = rf"-\log {partition_name(scene)}" if "normaliser" in scene.letters else partition_name(scene)
    subject = scene.response if scene.has_mean else scene.statistic()
    yield words(
        f"The total probability is 1 for every ${scene.letters['natural_parameter']}$. Differentiating that identity "
        f"once and twice shows that the derivatives of ${function}$ give the mean and the "
        f"{'variance' if entries == [''] else 'covariance'} of ${subject}$:"
    )
    equations = []
    for name, symbol, mean in zip(names, parts.symbols, means, strict=True):
        sides = [
            expectation(name),
            _derivative(scene, show(symbol)),
            _aside(scene, parts, mean, symbol),
            show(scene.polished(mean)),
        ]
        is_parameter = show(mean) == show(MU)
        equations.append(equation(*[show(MU)] * (scene.has_mean and not is_parameter), *sides))
    scale = "" if parts.scale == 1 else show.factor(parts.scale) + TIMES
    if scene.model.size is not None:
        other = scene.letters.indexes[1]
        second = _derivative(scene, symbols[0], show(Other(parts.symbols[0])))
        equations.append(equation(variance(names[0], scene.statistic(other)), second, show(variances[0][0])))
    else:
        for a, b in upper_triangle(len(names)):
            entry = variances[a][b]
            aside = _aside(scene, parts, entry, *parts.symbols * 2) if len(names) == 1 else ""
            formula = (
                "" if entry.has(Covariance) else show(scene.polished(entry))
            )  # a series would only restate the definition
            second = scale + _derivative(scene, symbols[a], symbols[b])
            equations.append(equation(variance(names[a], names[b]), second, aside, formula))
    yield display(*equations[: len(means)])
    yield display(*equations[len(means) :])


def _derivative(scene: Scene, *variables: str) -> str:
    if "normaliser" in scene.letters:
        return "-" + partial(rf"\log {partition_name(scene)}", *variables)
    if variables[0] == scene.letters["natural_parameter"]:
        return partition_name(scene, len(variables))
    return partial(partition_name(scene), *variables)


def _aside(scene: Scene, parts: Parts, recorded: sp.Expr, *symbols: sp.Symbol) -> str:
    """The derivative in the natural parameter, before the original parameters are put back."""
    if parts.partition is None or size(parts.partition) > _LONGEST_ASIDE:
        return ""
    form = parts.partition
    for symbol in symbols:
        form = tidy(derivative(form, symbol))
    form = joined_powers(form)
    form *= parts.scale ** (len(symbols) - 1)
    return scene.show(form) if size(form) <= _LONGEST_ASIDE and scene.holds(form, recorded) else ""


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
