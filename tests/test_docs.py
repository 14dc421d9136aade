"""Runs the examples of the manual. A text block after an example is what it prints, with ... as a wildcard."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from glmsym.spec.source import catalogue, link_table

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\s*^```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def printed_by(language, code, namespace):
    if language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, namespace)
        return output.getvalue()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    done = subprocess.run(
        ["sh", "-c", code], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, encoding="utf-8"
    )
    assert done.returncode in (0, 1), done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def matches(expected, printed):
    pattern = ".*".join(re.escape("".join(part.split())) for part in expected.split("..."))
    return re.fullmatch(pattern, "".join(printed.split())) is not None


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run_and_print_what_they_show(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path / page.parent.relative_to(ROOT))
    monkeypatch.syspath_prepend(Path.cwd())
    namespace = {"__name__": "__main__"}
    for language, code, expected in BLOCK.findall(page.read_text("utf-8")):
        printed = printed_by(language, code, namespace)
        assert not expected or matches(expected, printed), f"{code}\nprinted\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = [target for target in re.findall(r"\]\(([^)#]+)", prose) if "://" not in target]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manual_names_every_family_link_and_page():
    text, readme = ((ROOT / name).read_text("utf-8") for name in ("docs/catalogue.md", "README.md"))
    assert [name for name in (*catalogue(), *link_table()) if f"`{name}`" not in text] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
