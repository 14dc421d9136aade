"""The reports, on findings made here rather than by the judge."""

import json
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from glmsym.checking.notes.finding import Code, Counterexample, Edit, Finding, Reading, Status
from glmsym.checking.notes.reports.data import as_annotations
from glmsym.checking.notes.reports.fixes import fixed_as_typed
from glmsym.checking.notes.reports.report import Report
from glmsym.checking.notes.reports.suppress import suppress
from glmsym.checking.notes.sources import read_file, read_notes


def wrong(math, old="+", new="-"):
    fault = math.span(math.text.index(old), math.text.index(old) + len(old))
    return Finding(
        Status.WRONG,
        math.span(),
        "the sides differ",
        Code.SIGN,
        fault,
        (Reading("a coin", math.source.place(0)),),
        Counterexample({"η": "1"}, "2", "0"),
        "a sign",
        (Edit(fault, new),),
    )


def report_on(notes, old="+", new="-"):
    """Each formula that holds `old` is wrong, and the others are right."""
    formulas = notes.document.formulas()
    findings = [wrong(m, old, new) if old in m.text else Finding(Status.VERIFIED, m.span(), "holds") for m in formulas]
    findings, unused = suppress(findings, notes)
    return Report((notes.document.file,), tuple(findings), (*notes.notices, *unused))


def test_text_marks_the_fault_under_wide_characters_and_groups_heirs():
    first, second = read_notes("硬币\n所以 $a = 1 + b$\n\n$c = 2$", "n.md").document.formulas()
    root = wrong(first)
    heir = Finding(Status.INHERITED, second.span(), "follows", Code.INHERITED, root=root)
    assert Report(("n.md",), (root, heir)).text().splitlines() == [
        "n.md:2:5: error[E102]: the sides differ",
        " 2 | 所以 $a = 1 + b$",
        "   |             ^ a sign",
        "   = read as: a coin, from line 1",
        "   = counterexample: at η = 1 this gives 2, but it should be 0",
        "   = fix: a = 1 - b",
        "   = inherited by: line 4",
        "",
        "0 verified, 1 wrong, 0 unchecked (also 1 inherited)",
    ]


def test_a_long_line_is_cut_around_the_fault_and_control_characters_are_dropped():
    text = report_on(read_notes("word \x1b[2J " * 80 + "$a = 1 + b$" + " word" * 80, "n.md")).text()
    _, line, marks, *_ = text.splitlines()
    assert line[marks.index("^")] == "+"
    assert len(line) < 130
    assert "\x1b" not in text


def test_reasons_are_listed_only_on_request():
    (math,) = read_notes("$a = b$", "n.md").document.formulas()
    report = Report(("n.md",), (Finding(Status.UNCHECKED, math.span(), "b is unknown", Code.UNKNOWN_NAME),))
    assert "b is unknown" not in report.text()
    assert "n.md:1:2: unchecked[U202]: b is unknown" in report.text(verbose=True)
    assert (report.passed(), report.passed(strict=True)) == (True, False)


def test_json_has_places_and_edits():
    (finding,) = json.loads(json.dumps(report_on(read_notes("\n$a = 1 + b$", "n.md")).to_dict()))["findings"]
    assert (finding["line"], finding["status"], finding["formula"]) == (2, "wrong", "a = 1 + b")
    assert (finding["fix"], finding["counterexample"]["values"]) == ("a = 1 - b", {"η": "1"})
    assert finding["edits"] == [{"line": 2, "column": 8, "end_line": 2, "end_column": 9, "text": "-"}]


def test_an_annotation_is_one_escaped_line():
    annotation, _ = as_annotations(report_on(read_notes("$a = 1 + b$", "a,b%.md"))).splitlines()
    assert annotation.startswith("::error file=a%2Cb%25.md,line=1,endLine=1,col=8,endColumn=9,title=glmsym E102::")
    assert annotation.endswith("%0Afix: a = 1 - b")


def test_html_draws_formulas_and_keeps_the_authors_text_as_text():
    text = r"$a = 1 + \text{<script>alert(1)</script> &#x3C;img src=x&#x3E;} \href{https://example.org}{b}$"
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(report_on(read_notes(text, "<i>.tex")).html())
    tags = {tag for tag, _ in elements}
    assert {"math", "mark"} <= tags
    assert not tags & {"script", "img", "i", "link", "a"}
    assert not any({"href", "src"} & set(attributes) for _, attributes in elements)


@pytest.mark.parametrize(
    ("text", "old", "new", "fixed"),
    [
        (r"\def\m{\bm{\mu}} $a = \frac{\m}{2}$", r"\frac{\bm{\mu}}{2}", r"\frac{2}{\bm{\mu}}", r"a = \frac{2}{\m}"),
        (r"\def\f#1{\log(1+#1)} $a = \f{x}$", "x", "2x", r"a = \f{2x}"),
        (r"\def\f#1{\log(1+#1)} $a = \f{x}$", "+", "-", r"a = \log(1-x)"),
        (r"$$a = \\frac{b}{\\mu}$$", r"\frac{b}{\mu}", r"\frac{\mu}{b}", r"a = \\frac{\\mu}{b}"),
    ],
)
def test_a_fix_keeps_the_authors_macros(text, old, new, fixed):
    assert fixed_as_typed(report_on(read_notes(text, "n.md"), old, new).wrong[0]) == fixed


NOTEBOOK = {
    "cells": [{"cell_type": "code", "source": ["1 + b"]}, {"cell_type": "markdown", "source": "é\n$a = 1 + b$"}]
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.md", b"Text\n$a = 1 + b$\nMore\n"),
        ("no end.md", b"Text\n$a = 1 + b$"),
        ("windows.tex", "\ufeffTêtes\r\n\r\n$a = 1 + b$\r\n".encode()),
        ("legacy.txt", "Après l'été, le modèle donne déjà\n$a = 1 + b$\n".encode("cp1252")),
        ("cells.ipynb", json.dumps(NOTEBOOK, indent=1).encode()),
    ],
)
def test_git_applies_the_patch_and_nothing_else_changes(tmp_path, monkeypatch, name, content):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(content)
    patch = report_on(read_file(Path(name))).diff()
    assert Path(name).read_bytes() == content
    subprocess.run(["git", "apply", "-"], input=patch, check=True, capture_output=True)
    assert Path(name).read_bytes() == content.replace(b"a = 1 + b", b"a = 1 - b")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.md", "$a + b$ <!-- glmsym: ignore -->\n$c + d$"),
        ("n.md", "<!-- glmsym: ignore[E102] on purpose -->\n\n$$\na\n+ b\n$$\n$c + d$"),
        ("n.md", "$$\na + b\n$$ <!-- glmsym: ignore -->\n\n$c + d$"),
        ("n.md", "$$\na + b % glmsym: ignore\n$$\n$c + d$"),
        ("n.tex", "% glmsym: ignore\n\\[ a + b \\]\n$c + d$"),
        ("n.tex", "\\[ % glmsym: ignore\n a + b \\]\n\n$c + d$"),
        ("n.txt", "x = a + b  # glmsym: ignore\ny = c + d"),
    ],
)
def test_a_comment_suppresses_one_formula(name, text):
    report = report_on(read_notes(text, name))
    assert [finding.step.text[-5:] for finding in report.wrong] == ["c + d"]
    assert (report.summary["suppressed"], report.unchecked, report.warnings) == (1, [], ())


def test_heirs_of_a_suppressed_step_are_suppressed():
    notes = read_notes("$a + b$ <!-- glmsym: ignore -->\n\n$c$", "n.md")
    first, second = notes.document.formulas()
    root = wrong(first)
    findings, _ = suppress([root, replace(root, status=Status.INHERITED, step=second.span(), root=root)], notes)
    assert [finding.is_suppressed for finding in findings] == [True, True]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("$a$ <!-- glmsym: ignore -->", "W301"),
        ("$a + b$ <!-- glmsym: ignore[E103] -->", "W301"),
        ("$a + b$ <!-- glmsym: ignore[E999] -->", "W302"),
        ("$a + b$ <!-- glmsym: ignor -->", "W302"),
    ],
)
def test_a_comment_that_does_nothing_is_reported(text, code):
    report = report_on(read_notes(text, "n.md"))
    assert ([warning.code for warning in report.warnings], report.summary["suppressed"]) == ([code], 0)
