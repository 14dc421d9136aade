"""Documents go through pdflatex, and through the checker, which reads only their text."""

import pytest

import glmsym
from glmsym.project import models
from glmsym.render.formats.latex import as_latex
from glmsym.render.formats.markdown import as_markdown
from glmsym.spec.notations import notations

MODELS = list(models().values())


def assert_passes(text):
    report = glmsym.check(text=text)
    counts = report.summary
    assert not report.wrong, report.text()
    assert counts["verified"] >= 0.9 * (counts["verified"] + counts["unchecked"]), report.text(verbose=True)


@pytest.mark.parametrize("notation", notations())
def test_the_checker_verifies_logistic_regression(document, notation):
    assert_passes(as_markdown(document("bernoulli", None, notation)))


def test_the_checker_verifies_latex_too(document):
    assert_passes(as_latex(document("poisson", None, "statistics")))


@pytest.mark.parametrize(
    ("density", "support", "links"),
    [
        ("t^2/(1 + t) * (1 + y) * exp(-t*y)", "(0, oo)", {"t": "log"}),
        ("t^y/(1 + t + t^2)", "{0, 1, 2}", {}),
        ("t^2 * (y + t + 2) / (t + 1)^(y + 3)", "{0, 1, ...}", {"t": "-log(t)"}),
    ],
)
def test_the_checker_verifies_uncatalogued_densities(density, support, links):
    spec = {"density": density, "support": support, "parameters": {"t": "(0, oo)"}, "links": links}
    assert_passes(glmsym.derive(spec).document("markdown"))


def test_the_logit_link_does_not_make_a_stated_density_the_bernoulli(document):
    assert_passes(as_markdown(document("borel")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "link", "right", "wrong"),
    [
        ("bernoulli", None, r"= \log(1 + e^{\eta})", r"= \log(1 + e^{-\eta})"),
        ("bernoulli", None, r"(\mathbf{y} - \boldsymbol{\mu})", r"(\boldsymbol{\mu} - \mathbf{y})"),
        ("bernoulli", "probit", "= u (u + z)", "= u (u - z)"),
        ("borel", None, r"= \frac{\lambda}{(1 - \lambda)^3}", r"= \frac{\lambda}{(1 - \lambda)^2}"),
        ("tweedie", None, r"= \phi \mu^p", r"= \mu^p / \phi"),
        ("multivariate_normal", None, r"= \mu_1^2 + v_1", r"= \mu_1^2 - v_1"),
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
    assert_passes(as_markdown(document(family, link, notation)))
