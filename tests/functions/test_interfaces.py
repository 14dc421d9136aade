import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy import exp, log
from scipy.special import expit, softmax, xlogy

from glmsym import GlmsymError, check_function
from glmsym.build.cache import load_solver
from glmsym.testing import assert_matches


def residual(theta, X, y):
    return expit(X.dot(theta)) - y


@pytest.mark.parametrize(
    ("quantity", "function", "code", "words"),
    [
        ("loss_gradient", lambda theta, X, y: X.T @ residual(theta, X, y), None, "it sums"),
        ("loss", lambda X, y, w: float(np.mean(np.logaddexp(0, (1 - 2 * y) * (X @ w)))), None, "it averages"),
        ("loss_hessian", lambda b, X, y: X.T @ np.diag(expit(X @ b) * expit(-X @ b)) @ X, None, "it sums"),
        ("loss_hessian", lambda b, X, y: X.T @ X * np.mean(expit(X @ b) * expit(-X @ b)), "F113", "combine the rows"),
        ("loss_gradient", lambda theta, X, y: X.T @ residual(theta, X, y) / (len(y) - 1), "F113", "n − 1"),
        ("loss_gradient", lambda theta, X, y: X.T @ residual(theta, X, y) + 0.3 * theta, "F205", "strength 0.3"),
        ("loss_gradient", lambda theta, X, y, weights: X.T @ residual(theta, X, y), "F112", "every weight is 1"),
        ("loss", lambda theta, X, y: -np.mean(log(1 - abs(residual(theta, X, y)))), "F301", "safe for"),
    ],
)
def test_whole_model_functions(quantity, function, code, words):
    report = check_function(function, "bernoulli", quantity=quantity)
    assert (report.code, report.method, words in str(report)) == (code, "traced", True), report
    if code:
        exec(report.fix, namespace := {})
        assert_matches(namespace[f"stable_model_{quantity}"], "bernoulli", quantity=quantity)


def test_a_whole_softmax_model():
    def gradient(W, X, y):
        return X.T @ (softmax(X @ W, axis=1) - np.eye(W.shape[1])[y]) / len(y)

    assert_matches(gradient, "softmax", quantity="loss_gradient")


def test_functions_of_the_mean():
    assert_matches(lambda y, mu: 2 * (xlogy(y, y / mu) - y + mu), "poisson", quantity="deviance")
    assert_matches(lambda p: p * (1 - p), "bernoulli", quantity="variance", of="mu")
    clipped = check_function(lambda mu: mu * (1 - np.minimum(mu, 1 - 1e-9)), "bernoulli", quantity="variance")
    assert clipped.code == "F204"
    assert clipped.counterexample.inputs["mu"] > 1 - 1e-9


def test_objectives():
    def unweighted_hessian(margin, data):
        return data.get_weight() * (exp(margin) - data.get_label()), exp(margin)

    report = check_function(unweighted_hessian, "poisson", quantity="objective")
    assert [part.code for part in report.parts] == [None, "F112"]
    exec(report.fix, namespace := {})
    assert_matches(namespace["stable_objective"], "poisson", quantity="objective")
    data = SimpleNamespace(get_label=lambda: np.float32([3]), get_weight=lambda: None)
    np.testing.assert_equal(namespace["stable_objective"](np.float32([0]), data), ([-2], [1]))

    def fisher(y_true, y_pred):
        return 1 - y_true * exp(-y_pred), np.ones_like(y_pred)

    assert "expected information" in assert_matches(fisher, "gamma", "log", quantity="objective").message


@pytest.mark.parametrize("family", ["poisson", "categorical"])
def test_a_generated_objective_matches(family):
    report = check_function(load_solver(family).xgboost_objective(), family, quantity="objective")
    assert report.verdict == "right", report


def test_assert_matches_fails_with_the_report():
    def unnormalised(y, eta):
        return y * eta - exp(eta)

    with pytest.raises(AssertionError, match=r"(?s)F203.*counterexample.*def stable_log_likelihood"):
        assert_matches(unnormalised, "poisson", quantity="log_likelihood")
    assert assert_matches(unnormalised, "poisson", quantity="log_likelihood", allow=["F203"]).is_deliberate


def test_allowing_a_difference_does_not_hide_another():
    with pytest.raises(AssertionError, match="not the only difference"):
        assert_matches(lambda eta: 2 * exp(np.minimum(eta, 30)), "poisson", quantity="loss_hessian", allow="F202")


@pytest.mark.parametrize(
    ("function", "options", "complaint"),
    [
        (lambda y, eta: 1 / 0, {}, r"raised ZeroDivisionError: division by zero \(line \d+\)"),
        (lambda y, eta: sys.exit(3), {}, "raised SystemExit"),
        (lambda y, eta: eta if eta > 0 else y, {}, "np.vectorize"),
        (lambda y, eta: np.sum(eta), {}, r"returned one number for \d+ rows"),
        (lambda y, eta: eta[:, None], {}, r"shape \(\d+, 1\)"),
        (lambda y, eta: None, {}, "returned None"),
        (lambda y, eta: eta * 1j, {}, "not real numbers"),
        (lambda y, eta: (y, eta), {}, 'quantity="objective"'),
        (lambda y, eta: y, {"quantity": "objective"}, r"the pair \(grad, hess\)"),
        (lambda theta, X, y: X @ theta, {}, r"for theta of shape \(2,\)"),
        (lambda y, eta, k: y, {}, r"must take \(y, eta\)"),
        (3, {}, "a function is needed"),
        (np.subtract, {"quantity": "grad"}, "did you mean gradient"),
        (np.subtract, {"family": "negative_binomial"}, "has the known parameter theta"),
        (np.subtract, {"family": "negative_binomial", "known": {"thta": 1}}, "did you mean theta"),
        (np.subtract, {"family": "negative_binomial", "known": {"theta": -1}}, "theta is -1"),
        (np.subtract, {"family": "negative_binomial", "known": {"theta": "large"}}, "must be a finite number"),
    ],
)
def test_unusable_input_gets_a_clear_message(function, options, complaint):
    with pytest.raises(GlmsymError, match=complaint):
        check_function(function, **{"family": "poisson", "quantity": "gradient"} | options)


def glmsym(folder, command):
    arguments = [sys.executable, "-m", "glmsym", *command.split()]
    environment = os.environ | {"PYTHONUTF8": "1"}
    return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=120)


def test_the_command_runs_code_only_when_it_is_named(tmp_path):
    (tmp_path / "notes.md").write_text("$1 + 1 = 2$\n")
    (tmp_path / "neighbour.py").write_text("from numpy import exp\n")
    (tmp_path / "model.py").write_text(
        "from neighbour import exp\nopen('ran', 'w').close()\nprint('noise')\n"
        "def good(y, eta): return y - exp(eta)\ndef bad(y, eta): return y * exp(-eta) - 1\n"
        "if __name__ == '__main__': raise SystemExit(9)\n"
    )
    assert glmsym(tmp_path, "check .").returncode == 0
    assert glmsym(tmp_path, "check model.py --family poisson --quantity gradient").returncode == 2
    assert not (tmp_path / "ran").exists()

    result = glmsym(tmp_path, "check model.py:good model.py:bad --family poisson --quantity gradient --format json")
    found = [(each["line"], each["verdict"], each["code"]) for each in json.loads(result.stdout)["functions"]]
    assert (result.returncode, found) == (1, [(4, "right", None), (5, "wrong", "F105")])
    assert glmsym(tmp_path, "check model.py:bad --family poisson --quantity gradient --allow F105").returncode == 0

    result = glmsym(tmp_path, "check model.py:god --family poisson --quantity gradient")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (
        2,
        "error: model.py has no function god; did you mean good?",
    )
