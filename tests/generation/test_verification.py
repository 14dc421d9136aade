"""The checks bite: every fault planted in generated code is caught."""

import ast
import copy
from pathlib import Path

import pytest

import glmsym
from glmsym.build.generate import generate
from glmsym.build.loading import load_source
from glmsym.build.verify import verify, verify_file
from glmsym.core.errors import VerificationError
from glmsym.derivation.pipeline import derive
from glmsym.spec.source import load_spec

MATHEMATICS = {"mean", "variance", "statistic_mean", "statistic_variance", "log_likelihood", "gradient", "hessian"}
MATHEMATICS |= {"information", "deviance", "terms"}


def sites(tree):
    """Each statement of the mathematics that gives a result."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in MATHEMATICS]
    return [node for function in functions for node in ast.walk(function) if isinstance(node, ast.Return | ast.Yield)]


def faults(source):
    tree = ast.parse(source)
    for position, site in enumerate(sites(tree)):
        text = ast.unparse(site.value)
        wrong = [f"-({text})", f"1.01 * ({text})"]
        if isinstance(site.value, ast.BinOp) and isinstance(site.value.op, ast.Add | ast.Sub):
            wrong += [f"{ast.unparse(site.value.left)} + 0 * ({ast.unparse(site.value.right)})"]
        for replacement in wrong:
            mutant = copy.deepcopy(tree)
            sites(mutant)[position].value = ast.parse(replacement, mode="eval").body
            yield f"line {site.lineno}: {replacement}", ast.unparse(mutant)


SLOW = [("bernoulli", "probit"), ("gamma", "log"), ("categorical", None), ("weibull", None), ("gaussian_2", None)]


@pytest.mark.parametrize(
    ("family", "link"), [("poisson", None), *(pytest.param(*m, marks=pytest.mark.slow) for m in SLOW)]
)
def test_every_planted_fault_is_caught(family, link):
    derivation = derive(load_spec(family), link)
    generated = generate(derivation, "installed")
    near = [(-2.5, 2.5)] * len(generated.report.accurate)
    assert verify(load_source(generated.source), derivation, near).passed
    planted = dict(faults(generated.source))
    assert len(planted) >= 20
    assert [fault for fault, source in planted.items() if verify(load_source(source), derivation, near).passed] == []


@pytest.fixture(scope="module")
def logistic():
    return glmsym.derive("bernoulli").generate()


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ("np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))", "-np.log(1 - expit(x))", "log-likelihood"),
        ("return expit(eta) * expit(-eta)", "return expit(eta) * (1 - expit(eta))", "Hessian in eta"),
        ("offset=offset, start=start, ridge=ridge", "offset=None, start=start, ridge=ridge", "fit and standard errors"),
        ("start=start, ridge=ridge, inference", "start=start, ridge=ridge + 1, inference", "fit and standard errors"),
        ("return expit(eta)\n", "return expit(eta).nothing\n", "moments"),
    ],
)
def test_verify_judges_an_edited_file(tmp_path, logistic, old, new, check):
    assert old in logistic
    (tmp_path / "edited.py").write_text(logistic.replace(old, new))
    report = verify_file(tmp_path / "edited.py")
    assert check in [failed.name for failed in report.checks if not failed.passed]


def test_verify_accepts_a_harmless_edit(tmp_path, logistic):
    (tmp_path / "edited.py").write_text(logistic.replace("return expit(eta)\n", "return np.exp(-softplus(-eta))\n"))
    assert verify_file(tmp_path / "edited.py").passed


def test_verify_reads_a_module_that_shares_its_solver():
    assert verify_file(Path(__file__).parents[2] / "generated" / "categorical.py").passed


def test_verify_never_runs_a_file_that_is_not_a_solver(tmp_path):
    (tmp_path / "script.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(glmsym.GlmsymError, match="not a module from"):
        verify_file(tmp_path / "script.py")
    assert not (tmp_path / "ran").exists()


def test_nothing_is_written_when_the_generator_itself_is_wrong(tmp_path, monkeypatch):
    from glmsym.codegen import routines

    printed = routines.statement
    monkeypatch.setattr(
        routines, "statement", lambda lead, text, **how: printed(lead, text.replace("y - ", "y + "), **how)
    )
    with pytest.raises(VerificationError, match="gradient in eta"):
        glmsym.derive("poisson").generate(tmp_path / "solver.py")
    assert not list(tmp_path.iterdir())
