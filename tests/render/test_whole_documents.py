"""Documents go through pdflatex, and through the checker, which reads only their text."""

import pytest

import glmsym
from glmsym.render.formats.latex import as_latex
from glmsym.render.formats.markdown import as_markdown
from glmsym.spec.notations import notations
from glmsym.spec.source import catalogue

MODELS = [*((family, None) for family in catalogue()), ("bernoulli", "probit"), ("gamma", "log")]

# The checker finds nothing wrong in these, but cannot yet decide 90% of their claims; docs/documents.md says why.
SHARE_VERIFIED = {"borel": 0.7, "tweedie": 0.75, "multivariate_normal": 0.1}


def assert_passes(text, share=0.9):
    report = glmsym.check(text=text)
    counts = report.summary
    assert not report.wrong, report.text()
    assert counts["verified"] >= share * (counts["verified"] + counts["unchecked"]), report.text(verbose=True)


@pytest.mark.parametrize("notation", notations())
def test_the_checker_verifies_logistic_regression(document, notation):
    assert_passes(as_markdown(document("bernoulli", None, notation)))


def test_the_checker_verifies_latex_too(document):
    assert_passes(as_latex(document("poisson", None, "statistics")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "link", "right", "wrong"),
    [
        ("bernoulli", None, r"= \log(1 + e^{\eta})", r"= \log(1 + e^{-\eta})"),
        ("bernoulli", None, r"= X^\top (y - \mu)", r"= X^\top (\mu - y)"),
        ("poisson", None, r"b(y) &= \frac{1}{y!}", "b(y) &= y!"),
        ("gamma", "log", r"= \phi \mu^2", r"= \phi \mu"),
        ("categorical", None, r"\eta_j &= \log \frac{\phi_j}{\phi_k}", r"\eta_j &= \log \frac{\phi_k}{\phi_j}"),
    ],
)
def test_a_planted_error_is_caught_on_its_line(document, family, link, right, wrong):
    before, found, after = as_markdown(document(family, link)).partition(right)
    assert found
    report = glmsym.check(text=before + wrong + after)
    assert before.count("\n") + 1 in [finding.place.line for finding in report.wrong]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "link"), MODELS)
def test_every_document_compiles_in_every_notation(document, pdflatex, family, link):
    """The four notations share one run, since starting TeX costs more than setting a document."""
    sources = [as_latex(document(family, link, notation)).partition(r"\begin{document}") for notation in notations()]
    bodies = "".join(body.replace(r"\end{document}", r"\clearpage") for _, _, body in sources)
    assert pdflatex(rf"{sources[0][0]}\begin{{document}}{bodies}\end{{document}}").startswith(b"%PDF")


@pytest.mark.slow
@pytest.mark.parametrize("notation", notations())
@pytest.mark.parametrize(("family", "link"), MODELS)
def test_every_document_passes_the_checker_in_every_notation(document, family, link, notation):
    assert_passes(as_markdown(document(family, link, notation)), SHARE_VERIFIED.get(family, 0.9))
