"""`glmsym check` and `glmsym.check`, from end to end."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import glmsym
from glmsym.checking.notes.finding import Code
from glmsym.checking.notes.sources import FORMATS, MOST_BYTES
from glmsym.cli import main

ROOT = Path(__file__).parents[2]
RIGHT = "Déjà vu, à la même échelle:\n\n$$\\log(e^{x} e^{y}) = x + y$$\n"
WRONG = RIGHT.replace("x + y", "x - y")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("right.md").write_text(RIGHT, encoding="utf-8")
    Path("wrong.md").write_text(WRONG, encoding="utf-8")


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["check", *arguments], input=stdin, catch_exceptions=False)


def statuses(*arguments, stdin=None):
    findings = json.loads(run(*arguments, "--format", "json", stdin=stdin).stdout)["findings"]
    return [(finding["file"], finding["line"], finding["status"]) for finding in findings]


def test_the_exit_status_says_whether_anything_is_wrong():
    right, wrong = run("right.md"), run("wrong.md")
    assert (right.exit_code, right.stdout) == (0, "1 verified, 0 wrong, 0 unchecked\n")
    assert (wrong.exit_code, wrong.stdout.splitlines()[-1]) == (1, "0 verified, 1 wrong, 0 unchecked")


def test_strict_fails_on_what_is_unchecked_and_says_why():
    Path("odd.md").write_text(r"$$\log x = \unknowncommand{x}$$")
    assert run("odd.md").exit_code == 0
    strict = run("odd.md", "--strict")
    assert (strict.exit_code, "odd.md:1:3: unchecked[U" in strict.stdout) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_change_nothing(encoding, ending):
    assert statuses("-", stdin=WRONG.replace("\n", ending).encode(encoding)) == [("<stdin>", 3, "wrong")]


def test_a_folder_skips_hidden_files_and_code_and_survives_a_bad_file():
    Path(".cache").mkdir()
    Path(".cache/old.md").write_text(WRONG, encoding="utf-8")
    Path("script.py").write_text("open('ran', 'w')")
    Path("data.txt").write_bytes(bytes(range(256)) * 4)
    assert statuses(".") == [("right.md", 3, "verified"), ("wrong.md", 3, "wrong")]
    assert "data.txt is not a text file" in run(".").stdout
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot read"), (bytes(range(256)) * 4, "not a text file"), (b"a" * (MOST_BYTES + 1), "larger than")],
    ids=["missing", "binary", "huge"],
)
def test_unusable_input_exits_with_2(content, cause):
    if content is not None:
        Path("bad.md").write_bytes(content)
    result = run("bad.md")
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_an_empty_file_does_not_pass_in_silence():
    Path("empty.md").touch()
    assert "no equation was found" in run("empty.md").stdout


def test_a_terminal_without_greek_letters_gets_a_report():
    arguments = ["check", "--family", "poisson", "--formula", r"a(\eta) = e^{-\eta}"]
    result = CliRunner(charset="cp1252").invoke(main, arguments, catch_exceptions=False)
    assert "1 wrong" in result.stdout


def test_the_patch_mends_the_notes():
    patch = run("wrong.md", "--diff").stdout_bytes
    assert Path("wrong.md").read_text(encoding="utf-8") == WRONG
    subprocess.run(["git", "apply", "-"], input=patch, check=True)
    assert statuses("wrong.md") == [("wrong.md", 3, "verified")]


def test_the_output_file_sets_the_format_and_is_never_an_input():
    run("wrong.md", "-o", "report.html")
    assert "<math" in Path("report.html").read_text(encoding="utf-8")
    assert run("wrong.md", "-o", "wrong.md", "--force").exit_code == 2
    assert run("wrong.md", "-o", "right.md").exit_code == 2
    assert [Path(name).read_text(encoding="utf-8") for name in ("right.md", "wrong.md")] == [RIGHT, WRONG]


@pytest.mark.parametrize(("formula", "status"), [(r"a(\eta) = \log(1+e^{-\eta})", 1), ("a(η) = ln(1 + e^η)", 0)])
def test_one_formula(formula, status):
    result = run("--family", "bernoulli", "--formula", formula, "--strict")
    assert (result.exit_code, f"{1 - status} verified" in result.stdout) == (status, True)


def test_a_json_report_replaces_an_earlier_one_but_no_other_json():
    Path("data.json").write_text('{"findings": []}')
    runs = [("right.md", "report.json"), ("wrong.md", "report.json"), ("right.md", "data.json")]
    assert [run(notes, "-o", output).exit_code for notes, output in runs] == [0, 1, 2]


def test_a_formula_must_be_an_equation():
    assert run("--formula", "x + 1").exit_code == 2


def test_a_pin_names_the_family():
    assert len(glmsym.check(text="<!-- glmsym: family=poisson notation=ml -->\n$a(\\eta) = e^{-\\eta}$").wrong) == 1


def test_an_unknown_family_is_refused():
    result = run("right.md", "--family", "poison")
    assert (result.exit_code, "poisson" in result.stderr) == (2, True)


def test_from_python():
    report = glmsym.check("right.md", Path("wrong.md"))
    assert (report.summary["verified"], report.summary["wrong"], report.passed()) == (1, 1, False)
    assert report.wrong[0].place.file == "wrong.md"


def test_the_hook_takes_the_files_that_a_folder_check_takes():
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text()
    assert {f".{suffix}" for suffix in re.search(r"\\\.\((.*)\)\$", hook)[1].split("|")} == set(FORMATS)


def test_every_code_is_documented():
    page = (ROOT / "docs" / "checking-notes.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([EUW]\d+)`", page, re.MULTILINE)) == set(Code)
