"""A fix is what the author would have typed, and the explanation reads as a sentence."""

import pytest

import glmsym
from glmsym.checking.notes.reports.fixes import fixed_as_typed
from glmsym.checking.notes.verdicts.readable import readable


def only_error(formula, family=None):
    (finding,) = glmsym.check(formula=formula, family=family).wrong
    return finding


@pytest.mark.parametrize(
    ("left", "wrong", "right"),
    [
        (r"\log(x/\sqrt{y})", r"\log x + \frac12\log y", r"\log x - \frac12\log y"),
        (r"\frac{d}{dx}(x + 3/x)", r"1+\frac{3}{x^2}", r"1-\frac{3}{x^2}"),
        (r"\frac{e^a}{e^a + e^b}", r"\frac{1}{1+e^{a-b}}", r"\frac{1}{1+e^{b - a}}"),
        (r"\frac{1}{1 + 1/e^x}", r"\frac{1}{1+e^x}", r"\frac{1}{1+e^{-x}}"),
        (r"(x y)^2/2", r"\frac{x^2}{2y^2}", r"\frac{y^2 x^2}{2}"),
        (r"\ln(a b) + c", r"\ln a + b + c", r"\ln a + \ln(b) + c"),
        ("1/(1 + 1/e^x)", "1/(1 + e^x)", "1/(1 + e^(-x))"),
    ],
)
def test_the_fix_is_natural_and_itself_verified(left, wrong, right):
    assert fixed_as_typed(only_error(f"{left} = {wrong}")) == f"{left} = {right}"
    assert glmsym.check(formula=f"{left} = {right}").summary["verified"] == 1


def test_the_mistake_is_named_in_the_authors_symbols():
    finding = only_error(r"\phi = \frac{1}{1+e^{\eta}}", family="bernoulli")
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
