import json
import re
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import glmsym
from glmsym.cli import main
from glmsym.render.formats.html import as_html
from glmsym.render.formats.latex import as_latex
from glmsym.render.formats.markdown import as_markdown
from glmsym.render.formats.text import as_text

AWKWARD = {
    "name": r"50% of $5 & #1 <b>x_y</b> \LaTeX{}",
    "description": "- Costs in $ or €, ~[a](b) *c* `d` ^ | Zürich λ 指数 \x1b[31m " + "long" * 40 + "\n\n# end",
    "density": "my_rate*exp(-my_rate*y)",
    "support": "(0, oo)",
    "parameters": {"my_rate": "(0, oo)"},
}


def derive(*arguments):
    return CliRunner().invoke(main, ["derive", *map(str, arguments)])


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_text_is_the_default_and_marks_the_parts():
    result = derive("bernoulli")
    assert result.exit_code == 0
    line, braces, labels = next(
        result.output.splitlines()[at : at + 3]
        for at, row in enumerate(result.output.splitlines())
        if "name the" in row
    )
    assert line[braces.index("└") : braces.index("┘") + 1] == "log(φ/(1 − φ))"
    assert labels.split() == ["b(y)", "η", "T(y)", "a(η)"]


@pytest.mark.parametrize("family", ["beta", "categorical", "negative_binomial"])
def test_text_fits_a_narrow_terminal(document, family):
    assert max(map(len, as_text(document(family), 80).splitlines())) <= 80


@pytest.mark.parametrize(
    ("name", "start"),
    [("d.tex", r"\documentclass"), ("d.MD", "# Poisson"), ("d.txt", "Poisson"), ("d.json", "{")],
)
def test_the_format_follows_the_extension(tmp_path, name, start):
    assert derive("poisson", "-o", tmp_path / name).exit_code == 0
    assert (tmp_path / name).read_text("utf-8").startswith(start)


def test_json_is_unchanged_by_the_notation():
    assert (
        json.loads(derive("poisson", "--format", "json", "--notation", "bishop").output)["log_partition"] == "exp(eta)"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "d.docx"], "cannot tell a format"),
        (["-o", "d.md", "--format", "latex"], "named as markdown"),
        (["--format", "html", "--fragment"], "only LaTeX"),
        (["--format", "markdown", "--figures"], "written to a file"),
        (["--notation", "mine"], "statistics"),
    ],
)
def test_choices_that_make_no_sense_are_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = derive("poisson", *arguments)
    assert (result.exit_code, message in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_an_edited_document_is_not_overwritten(tmp_path):
    path = tmp_path / "notes.tex"
    assert derive("poisson", "-o", path).exit_code == derive("bernoulli", "-o", path).exit_code == 0
    path.write_text(edited := path.read_text("utf-8").replace("Bernoulli", "coin"), "utf-8")
    assert derive("poisson", "-o", path).exit_code == 2
    assert path.read_text("utf-8") == edited
    assert derive("poisson", "-o", path, "--force").exit_code == 0


def test_pdf_without_tex_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = derive("poisson", "-o", tmp_path / "d.pdf")
    assert result.exit_code == 2
    assert "pdflatex" in result.stderr
    assert ".html" in result.stderr


def test_a_spec_s_words_stay_words_in_html_and_text():
    derivation = glmsym.derive(AWKWARD)
    page = Elements(derivation.document("html", figures=False))
    assert "b" not in page.tags
    assert AWKWARD["name"] in page.text
    assert "\x1b" not in derivation.document("text")


def test_a_spec_s_words_stay_words_in_markdown():
    from markdown_it import MarkdownIt

    page = Elements(MarkdownIt().render(glmsym.derive(AWKWARD).document("markdown").partition("\n## ")[0]))
    assert set(page.tags) == {"h1", "p", "span"}
    assert AWKWARD["name"] in page.text
    assert "- Costs in $ or €, ~[a](b) *c* `d` ^ | Zürich" in page.text


def test_a_spec_s_words_stay_words_in_latex(pdflatex):
    latex = glmsym.derive(AWKWARD).document("latex")
    assert r"50\% of \$5 \& \#1" in latex
    assert r"\LaTeX" not in latex
    assert pdflatex(latex).startswith(b"%PDF")


def test_a_fragment_fits_the_standard_article(document, pdflatex):
    names = ("beta", "categorical", "multivariate_normal")
    fragments = {f"{name}.tex": as_latex(document(name), fragment=True).encode() for name in names}
    host = r"\documentclass[12pt]{article}\usepackage{amsmath,amssymb,graphicx}\begin{document}"
    assert pdflatex(
        host + r"\input{beta}\input{categorical}\input{multivariate_normal}\end{document}", fragments
    ).startswith(b"%PDF")


@pytest.mark.parametrize("notation", ["ml", "bishop"])
@pytest.mark.parametrize("family", ["bernoulli", "categorical", "beta"])
def test_markdown_keeps_clear_of_what_github_mangles(document, family, notation):
    """GitHub reads the Markdown first, and then finds formulas only between dollars that stand apart from words."""
    from markdown_it import MarkdownIt

    markdown = as_markdown(document(family, None, notation))
    prose = re.sub(r"(?s)```math.*?```", "", markdown)
    written = [formula.strip("`") for formula in prose.split("$")[1::2]]
    assert re.findall(r"(?<![^\s(])\$([^$]+)\$(?!\w)", Elements(MarkdownIt().render(prose)).text) == written
    assert not re.search(r"\\(operatorname|mbox|phantom)|<\S", markdown)


def test_html_is_one_file_of_mathml(document):
    html = as_html(document("categorical"))
    page = Elements(html)
    assert {"math", "mfrac", "munder"} <= set(page.tags)
    assert not page.sources
    assert not {"script", "link"} & set(page.tags)
    assert "\\" not in Elements(re.sub(r"(?s)<annotation.*?</annotation>", "", html)).text


@pytest.mark.parametrize("family", ["poisson", "categorical"])
def test_html_embeds_three_figures(family):
    pytest.importorskip("matplotlib")
    sources = Elements(glmsym.derive(family).document("html")).sources
    assert [source[:18] for source in sources] == ["data:image/svg+xml"] * 3


def test_figures_go_beside_latex_and_can_be_written_again(tmp_path, pdflatex):
    pytest.importorskip("matplotlib")
    for _ in range(2):
        assert derive("poisson", "-o", tmp_path / "week 1.tex", "--figures").exit_code == 0
    figures = {path.name: path.read_bytes() for path in tmp_path.glob("*.pdf")}
    assert len(figures) == 3
    assert pdflatex((tmp_path / "week 1.tex").read_text("utf-8"), figures).startswith(b"%PDF")


def test_without_matplotlib_the_document_is_written_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("glmsym.render.documents.find_spec", lambda name: None)
    result = derive("poisson", "-o", tmp_path / "d.html")
    assert result.exit_code == 0
    assert '"plot" extra' in result.stderr


def test_a_search_that_gives_up_costs_only_the_stable_forms(tmp_path, monkeypatch):
    def give_up(derivation):
        raise glmsym.GlmsymError("ran past the limit")

    monkeypatch.setattr("glmsym.lower.kernel.lower", give_up)
    result = derive("poisson", "-o", tmp_path / "d.html")
    page = (tmp_path / "d.html").read_text("utf-8")
    assert (result.exit_code, "Concavity" in page, "Stable forms" in page) == (0, True, False)
    assert "left out: ran past the limit" in result.stderr
