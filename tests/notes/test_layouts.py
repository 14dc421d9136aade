"""A summary is judged however it is laid out."""

import pytest

import glmsym

FORM = r"Throughout, $p(y;\eta) = b(y)\exp(\eta T(y) - a(\eta))$." + "\n\n"


@pytest.mark.parametrize(
    "summary",
    [
        "| | Bernoulli($p$) | Poisson($\\lambda$) |\n|-|-|-|\n"
        "| mean | $p$ | $\\lambda$ |\n| variance | $p(1-p)$ | $\\lambda^2$ |",
        "## Poisson($\\lambda$)\n\n| Quantity | Value |\n|-|-|\n"
        "| $\\eta$ | $\\log \\lambda$ |\n| variance | $\\lambda^2$ |",
        "## Poisson($\\lambda$)\n\n- natural parameter: $\\log \\lambda$\n- variance: $\\lambda^2$",
    ],
    ids=["families as columns", "quantity and value", "labelled items"],
)
def test_the_wrong_variance_is_found(summary):
    report = glmsym.check(text="# Summary\n\n" + FORM + summary)
    assert [finding.step.typed for finding in report.wrong] == ["\\lambda^2"]
    assert report.summary["verified"] > 0


def test_a_table_of_derivatives_is_not_read_as_equations():
    assert glmsym.check(text="| Function | Derivative |\n|-|-|\n| $\\log x$ | $1/x$ |\n| $x^2$ | $2x$ |").wrong == []
