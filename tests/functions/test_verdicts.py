"""Each case is (family, link, quantity, known), the function, and its verdict or code, with words of the message."""

import math
from math import log1p

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import exp, log
from scipy import special, stats
from scipy.special import expit, gammaln, log_ndtr, ndtr, xlogy

from glmsym import check_function

erfc = np.vectorize(math.erfc, otypes=[float])
lgamma = np.vectorize(math.lgamma, otypes=[float])


def softplus(x):
    return np.logaddexp(0, x)


def padded(eta):
    return np.column_stack([eta, np.zeros(len(eta))])


def masked_sigmoid(y, eta):
    eta = np.asarray(eta, dtype=np.float64)
    out, above = np.zeros(len(eta)), eta >= 0
    out[above] = 1 / (1 + exp(-eta[above]))
    out[~above] = exp(eta[~above]) / (1 + exp(eta[~above]))
    return out


def probit_hessian(y, eta, sign=1):
    margin = (2 * y - 1) * eta
    ratio = stats.norm.pdf(margin) / ndtr(margin)
    return ratio * (ratio + sign * margin)


def softmax_hessian(y, eta):
    p = special.softmax(padded(eta), axis=1)[:, :-1]
    return p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])


def model(family, link=None, **known):
    return lambda quantity: {"family": family, "link": link, "quantity": quantity, "known": known}


LOGIT, PROBIT, CLOGLOG = (model("bernoulli", link) for link in (None, "probit", "cloglog"))
POISSON, GAMMA = model("poisson"), model("gamma", "log", dispersion=0.3)
GAUSSIAN, TWEEDIE = model("gaussian", dispersion=3), model("tweedie", power=1.3, dispersion=2)
COUNTS, SOFTMAX = model("negative_binomial", theta=2.5), model("categorical")

RIGHT = [
    (LOGIT("mean"), masked_sigmoid),
    (LOGIT("mean"), expit),
    (LOGIT("loss"), lambda y, eta: np.where(eta > 37, eta, np.log1p(exp(eta))) - y * eta),
    (LOGIT("variance"), lambda eta: 1 / (2 + 2 * np.cosh(eta))),
    (PROBIT("mean"), lambda y, eta: erfc(-eta / math.sqrt(2)) / 2),
    (PROBIT("information"), lambda y, eta: exp(-(eta**2) - log(2 * np.pi) - log_ndtr(eta) - log_ndtr(-eta))),
    (CLOGLOG("loss_gradient"), lambda y, eta: np.where(y > 0, -exp(eta) / np.expm1(exp(eta)), exp(eta))),
    (POISSON("deviance"), lambda y, eta: 2 * (xlogy(y, y) - y * eta - y + exp(eta))),
    (POISSON("log_likelihood"), lambda y, eta: stats.poisson.logpmf(y, exp(eta))),
    (GAMMA("log_likelihood"), lambda y, eta: (log(y / 0.3) - eta - y * exp(-eta)) / 0.3 - log(y) - lgamma(1 / 0.3)),
    (GAUSSIAN("loss_hessian"), lambda y, eta: 1 / 3),
    (model("gaussian", "inverse")("loss_gradient"), lambda y, eta: (y - 1 / eta) / eta**2),
    (TWEEDIE("deviance"), lambda y, eta: 2 * (y * exp(-0.3 * eta) / 0.3 + exp(0.7 * eta) / 0.7 - y**0.7 / 0.21)),
    (model("pareto", minimum=2)("gradient"), lambda y, eta: 1 - exp(eta) * np.log1p((y - 2) / 2)),
    (SOFTMAX("loss"), lambda y, eta: special.logsumexp(padded(eta), axis=1) - padded(eta)[np.arange(len(y)), y]),
    (SOFTMAX("loss"), lambda y, eta: -np.sum(y * special.log_softmax(eta, axis=1), axis=1)),
    (SOFTMAX("loss_gradient"), lambda y, eta: special.softmax(eta, axis=1) - np.eye(eta.shape[1])[y]),
    (SOFTMAX("mean"), lambda eta: special.softmax(eta, axis=1)),
    (SOFTMAX("mean"), lambda eta: special.softmax(padded(eta), axis=1)[:, :-1]),
]
FAULTY = [
    (LOGIT("loss_gradient"), lambda y, eta: y - expit(eta), "F102", "gradient of the log-likelihood"),
    (PROBIT("loss_hessian"), lambda y, eta: probit_hessian(y, eta, -1), "F102", "A sign is wrong"),
    (TWEEDIE("loss_hessian"), lambda y, eta: (0.7 * exp(0.7 * eta) - 0.3 * y * exp(-0.3 * eta)) / 2, "F102", "term y*"),
    (POISSON("deviance"), lambda y, eta: xlogy(y, y) - y * eta - y + exp(eta), "F103", "0.5 times"),
    (GAMMA("loss_gradient"), lambda y, eta: 1 - y * exp(-eta), "F103", "equals dispersion"),
    (PROBIT("mean"), lambda y, eta: erfc(-eta) / 2, "F103", "`0.7071067812 * eta`"),
    (POISSON("deviance"), lambda y, eta: 2 * (xlogy(y, y) - y * eta), "F104", "2*mu - 2*y is missing"),
    (SOFTMAX("loss_gradient"), lambda y, eta: special.softmax(eta, axis=1) - (y[:, None] == range(3)), "F104", "class"),
    (POISSON("loss_gradient"), lambda y, eta: 1 - y * exp(-eta), "F105", "derivative in the mean"),
    (PROBIT("loss_gradient"), lambda y, eta: ndtr(eta) - y, "F105", "canonical link"),
    (LOGIT("loss_gradient"), lambda y, eta: eta - y, "F106", "raw score"),
    (CLOGLOG("mean"), lambda y, eta: exp(-exp(-eta)), "F106", "loglog link"),
    (LOGIT("mean"), lambda y, eta: 1 / (1 + exp(eta)), "F107", "1 − p"),
    (COUNTS("variance"), lambda y, eta: exp(eta) + 2.5 * exp(2 * eta), "F107", "1/theta"),
    (GAUSSIAN("loss"), lambda y, eta: -stats.norm.logpdf(y, eta, 3), "F108", "standard deviation"),
    (POISSON("deviance"), lambda y, eta: (y - exp(eta)) ** 2 / exp(eta), "F109", "Pearson"),
    (LOGIT("loss"), lambda y, eta: softplus(-y * eta), "F110", "labels −1 and +1"),
    (LOGIT("mean"), lambda y, eta: np.where(abs(eta - 3.3) < 1e-4, 0.9, expit(eta)), "F111", "η"),
    (LOGIT("mean"), lambda y, eta: (eta > 0) * expit(eta) + (eta < 0) * expit(eta), "F111", "only at η = 0"),
    (LOGIT("loss"), np.vectorize(lambda y, eta: (log1p(math.exp(eta)) if eta < 10 else eta) - y * eta), "F111", "9.99"),
    (POISSON("loss_gradient"), lambda y, eta: np.where(y == 23, 0, exp(eta) - y), "F111", "y = 23"),
    (POISSON("loss_gradient"), lambda y, eta, weight: weight * exp(eta) - y, "F112", "weight 1"),
    (SOFTMAX("mean"), lambda y, eta: special.softmax(padded(eta), axis=0), "F113", "other rows"),
    (GAMMA("loss_hessian"), lambda y, eta: np.ones_like(eta) / 0.3, "F201", "the expected information"),
    (POISSON("loss_hessian"), lambda y, eta: exp(eta + 0.7), "F202", "2.01 times the Hessian"),
    (POISSON("log_likelihood"), lambda y, eta: y * eta - exp(eta), "F203", "differs by a term free of η"),
    (TWEEDIE("loss"), lambda y, eta: (y * exp(-0.3 * eta) / 0.3 + exp(0.7 * eta) / 0.7) / 2, "F203", "the series"),
    (LOGIT("loss_hessian"), lambda y, eta: np.maximum(expit(eta) * expit(-eta), 1e-16), "F204", "clipped at 1e-16"),
    (LOGIT("loss"), lambda y, eta: -log(expit((2 * y - 1) * eta) + 1e-15), "F204", "adds 1e-15"),
    (PROBIT("loss_hessian"), probit_hessian, "F301", "safe for -29"),
    (LOGIT("loss"), np.vectorize(lambda y, eta: -math.log(1 - 1 / (1 + math.exp((2 * y - 1) * eta)))), "F301", "safe"),
    (CLOGLOG("mean"), lambda y, eta: 1 - exp(-exp(eta)), "F302", "≤ η ≤ 700"),
    (LOGIT("mean"), lambda y, eta: expit(eta.astype(np.float32)), "F302", "loses its digits"),
    (SOFTMAX("loss_hessian"), softmax_hessian, "F302", "each η"),
    (POISSON("deviance"), lambda y, eta: 2 * (y * log(y / exp(eta)) - y + exp(eta)), "F303", "at y = 0"),
    (model("continuous_bernoulli")("mean"), lambda eta: -1 / np.expm1(-eta) - 1 / eta, "F303", "0/0"),
    (
        model("negative_binomial", theta=1e12)("log_likelihood"),
        lambda y, eta: (
            (gammaln(y + 1e12) - gammaln(1e12) - gammaln(y + 1) + y * (eta - log(1e12)))
            - (y + 1e12) * softplus(eta - log(1e12))
        ),
        "F302",
        "right on paper",
    ),
]


@pytest.mark.parametrize(("options", "function"), RIGHT)
def test_right(options, function):
    report = check_function(function, **options)
    assert (report.verdict, report.method, report.counterexample, report.fix) == ("right", "traced", None, None)


@pytest.mark.parametrize(("options", "function", "code", "words"), FAULTY)
def test_the_fault_is_named_and_the_fix_is_right(options, function, code, words):
    report = check_function(function, **options)
    assert (report.verdict, report.method) == ("unstable" if code.startswith("F3") else "wrong", "traced")
    assert (report.code, words in report.message) == (code, True), report.message
    namespace = {}
    exec(report.fix, namespace)
    inputs = {name: np.array([value]) for name, value in report.counterexample.inputs.items()}
    mended = namespace[f"stable_{options['quantity']}"](inputs.get("y"), inputs["eta"]) * inputs.get("weight", 1)
    np.testing.assert_allclose(mended[0], report.counterexample.expected, rtol=1e-9, atol=1e-12)


def test_the_counterexample_and_the_safe_range_hold_against_expm1():
    report = check_function(lambda eta: 1 - exp(-exp(eta)), **CLOGLOG("mean"))
    eta = report.counterexample.inputs["eta"]
    assert report.counterexample.got == 1 - exp(-exp(eta))
    assert report.counterexample.expected == pytest.approx(-math.expm1(-exp(eta)), rel=1e-14, abs=0)
    eta = np.linspace(*report.safe_range, 100_000)
    np.testing.assert_allclose(1 - exp(-exp(eta)), -np.expm1(-exp(eta)), rtol=3e-10)
    assert report.safe_range[0] < -12
    assert check_function(lambda eta: 1 - exp(-exp(eta)), **CLOGLOG("mean"), eta_range=(-12, 5)).verdict == "right"


@settings(max_examples=12)
@given(st.floats(-25, 25), st.floats(1e-6, 1), st.floats(1e-7, 1))
def test_an_error_planted_in_any_window_is_found(start, width, size):
    def mean(eta):
        return exp(eta) * np.where((start < eta) & (eta < start + width), 1 + size, 1)

    report = check_function(mean, **POISSON("mean"))
    assert report.verdict == "wrong"
    assert start < report.counterexample.inputs["eta"] < start + width


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (expit, "right"),
        (lambda eta: (1 + np.tanh(eta / 2)) / 2, "unstable"),
        (lambda eta: expit(1.01 * eta), "wrong"),
        (lambda eta: np.where(eta < -8, exp(eta), expit(eta)), "wrong"),
    ],
)
def test_a_black_box_is_judged_and_called_one(function, verdict):
    report = check_function(lambda eta: function(np.fromiter(eta, float)), **LOGIT("mean"))
    assert (report.verdict, report.method) == (verdict, "black box")
    assert "black box" in str(report)


def test_an_entry_that_cancels_to_zero_in_a_black_box_is_not_called_wrong():
    def hessian(y, eta):
        p = special.softmax(np.frombuffer(eta.astype(float).tobytes()).reshape(eta.shape), axis=1)
        return p * (1 - p)

    report = check_function(hessian, **SOFTMAX("loss_hessian"), all_classes=True)
    assert (report.verdict, report.method) == ("unstable", "black box")


def test_tracing_leaves_the_libraries_as_they_were():
    def now():
        return np.asarray, np.zeros, np.vectorize.__call__, math.exp, special.logsumexp, log1p, "float" in globals()

    before = now()
    assert check_function(lambda eta: [1 / (1 + math.exp(-float(x))) for x in eta], **LOGIT("mean")).method == "traced"
    assert now() == before


def test_a_spec_of_ones_own_with_a_known_parameter_that_is_varied():
    spec = {
        "density": "k/s * (y/s)^(k - 1) * exp(-(y/s)^k)",
        "support": "(0, oo)",
        "parameters": {"s": "(0, oo)"},
        "known": {"k": "(0, oo)"},
        "links": {"s": "log"},
    }
    right = check_function(lambda y, eta, k: k * np.expm1(k * (log(y) - eta)), spec, quantity="gradient")
    only_at_one = check_function(lambda y, eta, k=1: k * np.expm1(log(y) - eta), spec, quantity="gradient")
    assert (right.verdict, only_at_one.verdict) == ("right", "wrong")
