import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from glmsym import project
from glmsym.cli import main
from glmsym.core.errors import GlmsymError
from glmsym.core.files import sealed, write_output
from glmsym.spec.source import catalogue

TYPED = ["--support", "(0, oo)", "--parameter", "r in (0, oo) with log"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_help_imports_nothing_heavy():
    code = "import sys, glmsym.cli as c; c.main(['-h'], standalone_mode=False)\n"
    code += "print({'sympy', 'numpy'} & set(sys.modules))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "generate" in output
    assert output.endswith("set()\n")


def test_families_lists_the_catalogue():
    names = {line.split()[0] for line in run("families").output.splitlines() if line[:1].isalpha()}
    assert names >= set(catalogue())


def test_a_typed_density_is_derived_generated_and_verified(tmp_path):
    density = ["--density", "r^3 * y^2 * exp(-r*y) / 2", *TYPED]
    assert json.loads(run("derive", *density, "--format", "json").output)["natural_parameter"] == ["-r"]
    assert "recovery of theta" in run("generate", *density, "-o", "erlang.py").output
    assert run("verify", "erlang.py").exit_code == 0
    path = tmp_path / "erlang.py"
    path.write_text(path.read_text().replace("3 * np.exp(-eta)", "2 * np.exp(-eta)"))
    result = run("verify", "erlang.py")
    assert (result.exit_code, "FAILED" in result.output) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--density", "__import__('os').mkdir('ran')", *TYPED], "column 1"),
        (["--density", "r * 9^9^9^9", *TYPED], "too large"),
        (["--density", "r * 9^9^9^y", "--support", "{0, 9}", *TYPED[2:]], "error"),
        (["--density", "r * sqrt(10^900 + 7)", *TYPED], "a root of a number"),
        (["--density", "3*r*exp(-r*y)", *TYPED], "integrates to 3"),
        (["--density", "q*exp(-r*y)", *TYPED], "q is not declared"),
        (["--density", "r*exp(-r*y)", "--support", "(0, oo)", "--parameter", "r>0"], "write it like"),
        (["--density", "1/r", "--support", "(0, r)", *TYPED[2:]], "support moves"),
        (["--density", "1/(pi*(1 + (y - m)^2))", "--support", "(-oo, oo)", "--parameter", "m in (-oo, oo)"], "[links]"),
        (["poisson", "--density", "1"], "either FAMILY"),
        (["missing.toml"], "cannot read missing.toml"),
        (["mvn", "--size", "d=50"], "from 1 to"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, arguments, cause):
    result = run("generate", *arguments, "-o", "out.py")
    assert result.exit_code == 2
    assert cause in result.output
    assert not list(tmp_path.iterdir())


def test_output_never_destroys_somebodys_work(tmp_path):
    path = tmp_path / "solver.py"
    assert run("generate", "poisson", "-o", "solver.py").exit_code == 0
    assert run("generate", "gaussian", "-o", "solver.py").exit_code == 0
    for content in ("# mine\n" + path.read_text(), "print('mine')\n"):
        path.write_text(content)
        result = run("generate", "poisson", "-o", "solver.py")
        assert (result.exit_code, "--force" in result.output, path.read_text()) == (2, True, content)
    assert run("generate", "poisson", "-o", "solver.py", "--force").exit_code == 0


def test_build_finds_stale_files_and_spares_those_of_others(tmp_path):
    old, new = (
        {f"generated/{name}.py": sealed(name.encode() + b"\n", ".py") for name in names} for names in ("ab", "bc")
    )
    project.update(tmp_path, old, force=False)
    (tmp_path / "generated/mine.py").write_text("mine")
    assert project.stale(tmp_path, new) == ["generated/a.py", "generated/c.py"]
    project.update(tmp_path, new, force=False)
    assert sorted(path.name for path in (tmp_path / "generated").iterdir()) == ["b.py", "c.py", "mine.py"]
    (tmp_path / "generated/b.py").write_text("edited")
    with pytest.raises(GlmsymError, match="edited since"):
        project.update(tmp_path, new, force=False)


SPEC = 'density = "θ*exp(-θ*y)"\nsupport = "(0, oo)"\n[parameters]\n"θ" = "(0, oo)"\n[links]\n"θ" = "log"\n'


@pytest.mark.parametrize(
    "text",
    [
        SPEC.replace("\n", "\r"),
        SPEC.replace(" ", "\xa0"),
        f"```toml\n{SPEC}```\n",
        SPEC.replace('"θ"', "θ"),
        SPEC.replace('"(0, oo)"', "“(0, oo)”"),
        SPEC.replace('"log"', '"Ｌog."'),
    ],
)
def test_a_spec_as_people_type_and_paste_it(tmp_path, text):
    (tmp_path / "spec.toml").write_bytes(text.encode())
    assert json.loads(run("derive", "spec.toml", "--format", "json").output)["response_function"] == ["exp(-eta)"]


@pytest.mark.parametrize("name", ["out.json", "out.png", "out.md"])
def test_output_replaces_its_own_file_unless_that_was_edited(tmp_path, name):
    path = tmp_path / name
    write_output(path, "[1]")
    path.chmod(0o600)
    write_output(path, "[2]")
    assert path.read_text().startswith("[2]")
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text(path.read_text().replace("[2]", "[3]"))
    with pytest.raises(GlmsymError, match="edited since"):
        write_output(path, "[4]")


def test_json_stays_json_when_it_is_written_again(tmp_path):
    for family in ("poisson", "bernoulli"):
        assert run("derive", family, "-o", "out.json").exit_code == 0
    assert json.loads((tmp_path / "out.json").read_text())["base_measure"] == "1"
