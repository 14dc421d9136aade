"""The summary in each form, the figure, and the command."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import glmsym
from glmsym.cli import main

pytest.importorskip("formulaic")

DATA = str(Path(__file__).with_name("policies.csv"))
ODD = r"[a] <b>&_$%#\x{^~"


def run(*arguments):
    return CliRunner().invoke(main, ["fit", DATA, *map(str, arguments)])


def test_the_command_shows_the_coding_and_the_dropped_rows():
    outcome = run("lapsed ~ age + region", "--family", "bernoulli", "--cluster", "agent")
    assert outcome.exit_code == 0
    for words in ("no = 0, yes = 1", "region = east", "Pr(>|z|)", "agent (9 clusters)", "58 used, 2 dropped"):
        assert words in outcome.output


def test_json_holds_the_results_numbers(policies):
    facts = json.loads(run("wins ~ age", "--family", "binomial", "--known", "trials=tries", "--format", "json").output)
    result = glmsym.fit("wins ~ age", policies, "binomial", known={"trials": "tries"})
    assert [row["se"] for row in facts["coefficients"]] == pytest.approx(list(result.se))
    assert facts["aic"] == pytest.approx(result.aic)


def test_json_of_a_fit_with_a_bounded_link():
    assert json.loads(run("cost ~ age", "--family", "gamma", "--format", "json").output)["iterations"] > 0


def test_json_has_null_for_what_is_aliased():
    facts = json.loads(run("cost ~ w + I(2 * w)", "--format", "json").output)
    assert (facts["aliased"], facts["coefficients"][2]["estimate"]) == (["I(2 * w)"], None)


@pytest.mark.parametrize(
    "arguments",
    [
        ["cost ~ nothing"],
        ["cost ~ w", "--known", "2"],
        ["cost ~ w", "--level", "95"],
        ["cost ~ w", "-o", DATA, "--force"],
    ],
)
def test_unusable_input_exits_2(arguments):
    outcome = run(*arguments)
    assert (outcome.exit_code, outcome.output[:7]) == (2, "error: ")


def test_files_are_written(tmp_path):
    pytest.importorskip("matplotlib")
    assert run("cost ~ age", "-o", tmp_path / "fit.tex", "--plot", tmp_path / "fit.png").exit_code == 0
    assert r"\begin{tabular}" in (tmp_path / "fit.tex").read_text()
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_labels_stay_text_in_html(policies):
    shown = glmsym.fit("cost ~ region", policies.replace("south", "z<script>"))._repr_html_()
    assert "z&lt;script&gt;" in shown
    assert "<script>" not in shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles_whatever_the_labels(policies, tmp_path):
    table = glmsym.fit("cost ~ region * age", policies.replace("south", "z≥β`" + ODD)).summary("latex")
    (tmp_path / "fit.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "fit.tex"], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stdout


def test_a_cached_family_needs_no_sympy():
    assert run("claims ~ age", "--family", "poisson").exit_code == 0
    code = f"import sys, glmsym; glmsym.fit('claims ~ age', {DATA!r}, 'poisson'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sympy", "matplotlib", "dask", "sklearn"} & set(modules)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "formulaic", None)
    assert '"tables" extra' in run("cost ~ age").output
