import ast
import os
import runpy
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import glmsym
from glmsym.build import cache
from glmsym.codegen.bundle import RUNTIME


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_module_fits_with_numpy_alone(tmp_path):
    glmsym.derive("bernoulli").generate(tmp_path / "logistic.py")
    code = f"""
import sys
sys.modules.update(sympy=None, glmsym=None, scipy=None)
sys.path.insert(0, {str(tmp_path)!r})
import logistic
print(logistic.fit([[1, -1]] * 3 + [[1, 1]] * 3, [0, 0, 1, 0, 1, 1]).coef[1])
"""
    assert float(python(code)) == pytest.approx(np.log(2))


def test_no_name_is_defined_twice_in_the_runtime():
    trees = [ast.parse(path.read_text("utf-8")) for path in RUNTIME.glob("*.py")]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    names += [ast.unparse(node.targets[0]) for tree in trees for node in tree.body if isinstance(node, ast.Assign)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_the_same_bytes_on_every_run():
    code = "import glmsym; print(glmsym.derive('ztp').generate())"
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")


def test_a_specs_text_stays_text(tmp_path):
    hostile = "\"\"\"\nraise SystemExit(3)  # \\N{bad} \\ ''' \r\x00\u2028 {{ 7 * 7 }} " + "x" * 150 + "\\"
    spec = {
        "name": hostile,
        "description": hostile,
        "density": "r*exp(-r*y)",
        "support": "(0, oo)",
        "parameters": {"r": "(0, oo)"},
    }
    glmsym.derive(spec).generate(tmp_path / "solver.py")
    module = runpy.run_path(str(tmp_path / "solver.py"))
    assert module["FAMILY"].name == module["MADE_FROM"]["spec"]["description"] == hostile
    assert "{{ 7 * 7 }}" in module["__doc__"]


@pytest.mark.parametrize(("rate", "shape"), [("gamma", "lambda"), ("β", "α"), ("np", "floats"), ("eta", "j")])
def test_any_name_works_for_a_parameter(rate, shape):
    density = f"{rate}^{shape} * y^({shape} - 1) * exp(-{rate}*y) / Gamma({shape})"
    spec = {"density": density, "support": "(0, oo)", "parameters": {rate: "(0, oo)"}, "known": {shape: "(0, oo)"}}
    solver = glmsym.derive(spec, link="log").compile()
    assert solver.fit(np.ones((3, 1)), [1, 2, 6], **{shape: 2.0}).coef == pytest.approx([np.log(3)])


def test_a_kink_gives_median_regression():
    spec = {
        "density": "exp(-abs(y - m))/2",
        "support": "(-oo, oo)",
        "parameters": {"m": "(-oo, oo)"},
        "links": {"m": "identity"},
    }
    assert cache.load_solver(spec).fit(np.ones((5, 1)), [1, 2, 4, 8, 100]).coef == pytest.approx([4], abs=1e-5)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GLMSYM_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_loaded", {})
    return tmp_path / "solvers"


LOAD = """
import sys
from glmsym.build.cache import load_solver
print(load_solver("poisson").mean(0), "sympy" in sys.modules)
"""


def test_a_cached_solver_needs_no_derivation_and_a_damaged_one_is_rebuilt(folder):
    cache.load_solver("Poisson")
    assert python(LOAD).split() == ["1.0", "False"]
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"np.exp(eta)", b"np.exp(eta + 1)"))
    assert python(LOAD).split() == ["1.0", "True"]


def test_concurrent_first_uses_leave_one_whole_entry(folder):
    runs = [subprocess.Popen([sys.executable, "-c", LOAD], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [run.communicate()[0].split()[0] for run in runs] == ["1.0"] * 3
    assert len(list(folder.iterdir())) == 1


def test_the_cache_is_keyed_on_the_spec_and_the_link(folder, tmp_path):
    path = tmp_path / "rate.toml"
    for density, mean in (("r*exp(-r*y)", 1), ("2*r*exp(-2*r*y)", 0.5)):
        path.write_text(f'density = "{density}"\nsupport = "(0, oo)"\n[parameters]\nr = "(0, oo)"\n[links]\nr = "log"')
        assert cache.load_solver(path).mean(0) == pytest.approx(mean)
    assert cache.load_solver(path, "identity").mean(3) == pytest.approx(3)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_private_or_not_used(folder):
    cache.load_solver("poisson")
    assert folder.stat().st_mode & 0o077 == 0
    folder.chmod(0o777)
    assert python(LOAD).split() == ["1.0", "True"]
