"""A fix is what the author would have typed, and the explanation reads as a sentence."""

import pytest

import glmsym
from glmsym.checking.notes.reports.fixes import fixed_as_typed
from glmsym.checking.notes.verdicts.readable import readable


def only_error(formula):
    (finding,) = glmsym.check(formula=formula).wrong
    return finding


@pytest.mark.parametrize(
    ("left", "wrong", "right"),
    [
        (r"\log(x/\sqrt{v})", r"\log x + \frac12\log v", r"\log x - \frac12\log v"),
        (r"\frac{d}{dx}(x + 3/x)", r"1+\frac{3}{x^2}", r"1-\frac{3}{x^2}"),
        (r"\frac{e^a}{e^a + e^b}", r"\frac{1}{1+e^{a-b}}", r"\frac{1}{1+e^{b - a}}"),
        (r"\frac{1}{1 + 1/e^x}", r"\frac{1}{1+e^x}", r"\frac{1}{1+e^{-x}}"),
        (r"(x v)^2/2", r"\frac{x^2}{2v^2}", r"\frac{v^2 x^2}{2}"),
        (r"\ln(u v) + x", r"\ln u + v + x", r"\ln u + \ln(v) + x"),
        (r"\log(e^u e^v)", "u v", "u + v"),
        (r"\log\frac{e^x}{1+e^x} - x", r"-(1 + \log e^x)", r"-(\log(1 + e^x))"),
        (r"\log\frac{u}{v}", r"\frac{\log u}{\log v}", r"\log u - \log v"),
        (r"e^u/e^v", r"\exp(u) - v", r"\exp(u - v)"),
        ("1/(1 + 1/e^x)", "1/(1 + e^x)", "1/(1 + e^(-x))"),
    ],
)
def test_the_fix_is_natural_and_itself_verified(left, wrong, right):
    assert fixed_as_typed(only_error(f"{left} = {wrong}")) == f"{left} = {right}"
    assert glmsym.check(formula=f"{left} = {right}").summary["verified"] == 1


def test_the_mistake_is_named_in_the_authors_symbols():
    (finding,) = glmsym.check(text=r"With $\eta = \log\frac{\phi}{1-\phi}$ we get $\phi = \frac{1}{1+e^{\eta}}$.").wrong
    assert finding.mistake.startswith("this is 1 − φ")
    written, expected = float(finding.counterexample.written), float(finding.counterexample.expected)
    assert written + expected == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\mathbb{E}\left[Y^2\right]", "E[Y²]"),
        (r"\frac{\partial \ell}{\partial \beta_j}", "∂ℓ/∂βⱼ"),
        (r"{\varphi }_k", "φₖ"),
        (r"\frac{1}{\sqrt{2\pi}} x", "(1/√(2π)) x"),
        (r"e^{-\boldsymbol\eta}", "e^(-η)"),
    ],
)
def test_latex_in_a_sentence(latex, text):
    assert readable(latex) == text
