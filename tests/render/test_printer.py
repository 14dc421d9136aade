import math
import re

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from glmsym.derivation.pipeline import derive
from glmsym.render.blocks import display, equation
from glmsym.render.maths.lines import Page
from glmsym.render.maths.source import TIMES, finished, width
from glmsym.render.maths.terminal import one_line
from glmsym.render.scene import Scene
from glmsym.spec.notations import load_notation
from glmsym.spec.source import load_spec

SCENE = Scene(derive(load_spec("beta")), load_notation("ml"))
(mu, phi), y = SCENE.model.parameters, SCENE.model.y
VALUES = {mu: 0.3, phi: 1.7, y: 0.6}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (sp.log(sp.exp(phi) + 1), r"\log(1 + e^{\phi})"),
        (-mu * (mu - 1), r"\mu (1 - \mu)"),
        ((mu - y) ** 2, r"(y - \mu)^2"),
        (sp.cos(mu - y), r"\cos(y - \mu)"),
        (
            sp.exp(-(y**2) / 2 / phi) / sp.sqrt(2 * sp.pi * phi),
            r"\frac{1}{\sqrt{2 \pi \phi}} \exp\left(-\frac{y^2}{2 \phi}\right)",
        ),
        (-sp.log(2) / 2 - sp.log(sp.pi) / 2 - sp.log(phi) / 2 + y, r"y - \frac{1}{2} \log(2 \pi \phi)"),
        ((phi + 1) / 2, r"\frac{\phi + 1}{2}"),
        (y ** (phi / 2 - 1), r"y^{\phi/2 - 1}"),
        (2 + 4 * phi + phi**2, r"\phi^2 + 4 \phi + 2"),
        (sp.sin(mu) / sp.cos(mu), r"\tan \mu"),
        (phi * y ** (-phi - 1), r"\frac{\phi}{y^{\phi + 1}}"),
        (
            sp.exp(y * sp.log(mu) + (1 - y) * sp.log(1 - mu), evaluate=False),
            r"\exp\bigl(y \log \mu + (1 - y) \log(1 - \mu)\bigr)",
        ),
        (sp.log(mu) * sp.log(y), r"\log(\mu) \log y"),
    ],
)
def test_formulas_read_as_a_person_writes_them(expression, expected):
    assert finished(SCENE.show(expression)) == expected


def read_back(latex):
    """The value of printed LaTeX, by a reader that shares nothing with the printer but the mark between factors."""
    text = re.sub(r"\\(left|right|bigg?[lr]|cdot|quad|,)", "", latex.replace(r"\times", "*").replace(TIMES, "*"))
    text = re.sub(r"\\(mu|phi|pi)", r"\1", text)
    while r"\frac" in text or "{" in text:
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"FRAC((\1)/(\2))", text)
        text = re.sub(r"(\^|\\sqrt)\{([^{}]*)\}", r"\1(\2)", text)
    text = re.sub(r"\\(log|sin|cos) (mu|phi|pi|y|\d+)", r"\1(\2)", text)
    text = re.sub(r"\\(log|sin|cos) FRAC", r"\1", text).replace("FRAC", "").replace("\\", "").replace("^", "**")
    return eval(text, vars(math) | {symbol.name: number for symbol, number in VALUES.items()})


expressions = st.recursive(
    st.sampled_from([mu, phi, y, 1 - mu, y - mu, sp.pi, *map(sp.S, (1, 2, -1, -3)), sp.Rational(1, 2)]),
    lambda parts: st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, b: a - b, parts, parts),
        st.builds(lambda a, b: a * b, parts, parts),
        st.builds(lambda a, b: a / b, parts, parts),
        st.builds(sp.Pow, parts, st.sampled_from([2, 3, -2, sp.S.Half, -sp.S.Half, sp.Rational(3, 2), phi, -phi])),
        st.builds(lambda f, a: f(a), st.sampled_from([sp.log, sp.exp]), parts),
    ),
    max_leaves=9,
)


@settings(max_examples=150)
@given(expressions, st.sampled_from([8, 14, 60]))
def test_rearranging_and_breaking_lines_keep_the_value(expression, room):
    assume(not expression.has(sp.zoo, sp.nan, sp.I, sp.Abs))
    parts = [complex(node.subs(VALUES)) for node in sp.preorder_traversal(expression)]
    assume(all(part.imag == 0 and abs(part) < 1e6 for part in parts))
    (block,) = Page(width, room).laid_out((display(equation("f", SCENE.show(expression))),))
    printed = " ".join(line.right for line in block.lines).removeprefix("= ")
    assert read_back(printed) == pytest.approx(parts[0].real, rel=1e-9, abs=1e-9), printed


def test_a_long_sum_inside_a_bracket_is_broken_to_fit():
    total = sp.exp(sum(sp.loggamma(n * phi + y) / (mu + n) for n in range(1, 9)))
    page = Page(width, 30)
    (block,) = page.laid_out((display(equation("f", SCENE.show(total))),))
    assert len(block.lines) > 2
    assert page.extent(block.lines) <= 30
    assert all(line.right.count(r"\left") == line.right.count(r"\right") for line in block.lines)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (y / (mu * phi), "y/(μφ)"),
        ((y - mu) / phi**2, "(y − μ)/φ²"),
        (sp.log(y) / phi, "(log y)/φ"),
        (sp.log(mu / (1 - mu)), "log(μ/(1 − μ))"),
        (sp.log(y) / 2, "(1/2) log y"),
        (y ** (phi - 1) * sp.exp(-y), "y^(φ − 1) e^(−y)"),
        (1 / sp.sqrt(2 * sp.pi), "1/√(2π)"),
    ],
)
def test_the_terminal_brackets_whatever_one_line_would_make_ambiguous(expression, expected):
    assert one_line(SCENE.show(expression)) == expected
