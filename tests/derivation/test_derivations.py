import json

import pytest
import sympy as sp

import glmsym
from glmsym.derivation.pipeline import derive
from glmsym.render.data import as_json
from glmsym.spec.source import catalogue, load_spec

POSITIVE, REAL, COUNTS = "(0, oo)", "(-oo, oo)", "{0, 1, ...}"


def data(family, link=None, **sizes):
    return json.loads(as_json(derive(load_spec(family, sizes), link)))


def spec(density, support, links=None, known=None, **parameters):
    return {
        "density": density,
        "support": support,
        "parameters": parameters,
        "links": links or {},
        "known": known or {},
    }


def same(text, expected):
    """By SymPy's own reading and evaluation, which the engine does not use."""
    names = {name: sp.Symbol(name) for name in ("beta", "gamma", "N", "S", "E")}
    got, wanted = sp.sympify(text, names), sp.sympify(expected, names)
    symbols = sorted(got.free_symbols | wanted.free_symbols, key=str)
    points = [
        {s: sp.Rational(n + 2 * i, 37) * (-1 if s.name == "eta" else 1) for i, s in enumerate(symbols)}
        for n in (5, 11, 17)
    ]
    return all(abs((got - wanted).evalf(30, subs=point)) < 1e-20 for point in points)


@pytest.mark.parametrize(
    ("family", "natural", "partition", "base", "response"),
    [
        ("bernoulli", "log(phi/(1 - phi))", "log(1 + exp(eta))", "1", "1/(1 + exp(-eta))"),
        ("gaussian", "mu/dispersion", "dispersion*eta**2/2", "exp(-y**2/(2*dispersion))/sqrt(2*pi*dispersion)", "eta"),
        ("poisson", "log(Symbol('lambda'))", "exp(eta)", "1/factorial(y)", "exp(eta)"),
        ("ztp", "log(Symbol('lambda'))", "log(exp(exp(eta)) - 1)", "1/factorial(y)", "exp(eta)/(1 - exp(-exp(eta)))"),
        ("binomial", "log(p/(1 - p))", "trials*log(1 + exp(eta))", "binomial(trials, y)", "trials/(1 + exp(-eta))"),
        (
            spec("p*y + (1 - p)*(1 - y)", "{0, 1}", p="(0, 1)"),
            "log(p/(1 - p))",
            "log(1 + exp(eta))",
            "1",
            "1/(1 + exp(-eta))",
        ),
        (
            spec("E^(y^2) * (1 - E)^(1 - y)", "{0, 1}", E="(0, 1)"),
            "log(E/(1 - E))",
            "log(1 + exp(eta))",
            "1",
            "1/(1 + exp(-eta))",
        ),
        (spec("beta^2 * y * exp(-beta*y)", POSITIVE, beta=POSITIVE), "-beta", "-2*log(-eta)", "y", "-2/eta"),
    ],
)
def test_finds_the_textbook_form(family, natural, partition, base, response):
    form = data(family)
    assert form["sufficient_statistic"] == ["y"]
    assert same(form["natural_parameter"][0], natural)
    assert same(form["log_partition"], partition)
    assert same(form["base_measure"], base)
    assert same(form["response_function"][0], response)


def test_the_categorical_gives_softmax_in_symbolic_k():
    form = data("categorical")
    assert form["natural_parameter"] == ["log(phi[i]/phi[k])"]
    assert form["sufficient_statistic"] == ["KroneckerDelta(i, y)"]
    assert form["log_partition"] == "log(Sum(exp(eta[l]), (l, 1, k)))"
    assert form["response_function"] == ["exp(eta[i])/Sum(exp(eta[l]), (l, 1, k))"]


@pytest.mark.parametrize(
    ("family", "function", "deviance"),
    [
        ("gaussian", "1", "(y - mu)**2"),
        ("poisson", "mu", "2*(y*log(y/mu) - y + mu)"),
        ("gamma", "mu**2", "2*((y - mu)/mu - log(y/mu))"),
        ("inverse_gaussian", "mu**3", "(y - mu)**2/(mu**2*y)"),
        ("negative_binomial", "mu + mu**2/theta", "2*(y*log(y/mu) - (y + theta)*log((y + theta)/(mu + theta)))"),
        (
            "tweedie",
            "mu**power",
            "2*(y**(2-power)/((1-power)*(2-power)) - y*mu**(1-power)/(1-power) + mu**(2-power)/(2-power))",
        ),
    ],
)
def test_derives_the_variance_function_and_deviance(family, function, deviance):
    form = data(family)
    assert same(form["variance_function"], function)
    assert same(form["deviance"], deviance)


def test_recognises_a_dispersion_under_any_name():
    derivation = derive(load_spec(spec("exp(-(y - m)^2/(2*w)) / sqrt(2*pi*w)", REAL, known={"w": POSITIVE}, m=REAL)))
    assert str(derivation.dispersion.dispersion) == "w"
    assert derive(load_spec("binomial")).dispersion.dispersion is None


@pytest.mark.parametrize("name", catalogue())
def test_every_step_of_the_catalogue_holds(name):
    steps = {step["rule"]: step["verdict"] for step in data(name)["steps"]}
    del steps["concavity"]
    assert {"normalisation", "logarithm", "link", "gradient", "hessian", "newton_update"} <= set(steps)
    assert set(steps.values()) <= {"proved", "agrees"}


@pytest.mark.parametrize(
    ("family", "evidence"),
    [
        (spec("1/b", "(0, b)", b=POSITIVE), "the support moves with the parameter b"),
        (spec("exp(-(y - m)^2/(2*m^2)) / sqrt(2*pi*m^2)", REAL, m=POSITIVE), "curved: 2 statistics"),
        (spec("1/(pi*(1 + (y - m)^2))", REAL, m=REAL), "at least 4 sufficient statistics"),
        ("negative_binomial_2", "at least 5 sufficient statistics"),
    ],
)
def test_says_why_a_density_is_outside_the_family(family, evidence):
    form = data(family)
    assert form["exponential_family"] is False
    assert evidence in form["reason"]


def test_a_member_in_disguise_is_never_called_a_non_member():
    form = data(
        spec("-t*y + log(t) + log(sin(t*y)^2 + cos(t*y)^2)", POSITIVE, t=POSITIVE)
        | {"density": "t*exp(-t*y)*(sin(t*y)^2 + cos(t*y)^2)"}
    )
    assert form["exponential_family"] is None
    assert form["reason"].startswith("undecided")


def test_the_zero_inflated_poisson_is_a_two_parameter_member():
    assert data("zip")["sufficient_statistic"] == ["y", "Piecewise((1, Eq(y, 0)), (0, True))"]


def test_the_dimension_is_chosen_when_deriving():
    assert len(data("mvn", d=3)["natural_parameter"]) == 9


@pytest.mark.parametrize(
    ("family", "cause"),
    [
        (spec("2*r*exp(-r*y)", POSITIVE, r=POSITIVE), "integrates to 2 over"),
        (spec("exp(-r*y)", POSITIVE, r=POSITIVE), "integrates to 1/r over"),
        (spec("(1 - p)^y * p", "{1, 2, ...}", p="(0, 1)"), "sums to 1 - p over"),
        (spec("r^y / y!", COUNTS, r=POSITIVE), "sums to [0-9.]+ at r = "),
        (spec("r / y", "(1, oo)", r=POSITIVE), "no finite total"),
        (spec("1 + 5*t*(2*y - 1)", "(0, 1)", t="(0, 1)"), "negative"),
        (spec("(1 + a*y)/2", "[-1, 1]", a="(-1.2, 1.2)"), "negative"),
        (spec("a*b*exp(-a*b*y)", POSITIVE, a=POSITIVE, b=POSITIVE), "cannot tell them apart"),
    ],
)
def test_says_why_something_is_no_usable_density(family, cause):
    with pytest.raises(glmsym.GlmsymError, match=cause):
        glmsym.derive(family)


@pytest.mark.parametrize(
    ("family", "link", "response", "bounds"),
    [
        ("poisson", "mu^(1/3)", "eta**3", (0, float("inf"))),
        ("poisson", "log(mu + 1)", "exp(eta) - 1", (0, float("inf"))),
        ("bernoulli", "Log", "exp(eta)", (-float("inf"), 0)),
        ("bernoulli", "identity", "eta", (0, 1)),
        ("negative_binomial", "canonical", "theta*exp(eta)/(1 - exp(eta))", (-float("inf"), 0)),
    ],
)
def test_a_link_acts_on_the_mean_and_bounds_the_predictor(family, link, response, bounds):
    derivation = derive(load_spec(family), link)
    assert same(json.loads(as_json(derivation))["response_function"][0], response)
    assert derivation.link.bounds == (bounds,)


@pytest.mark.parametrize(
    ("family", "link", "cause"),
    [
        ("poisson", "logg", "did you mean log"),
        ("poisson", "mu + exp(mu)^2", "cannot be solved"),
        ("ztp", "log", "\\[links\\]"),
        ("student_t", "canonical", "no canonical link"),
    ],
)
def test_says_why_a_link_cannot_be_used(family, link, cause):
    with pytest.raises(glmsym.GlmsymError, match=cause):
        glmsym.derive(family, link=link)


@pytest.mark.parametrize(("link", "status"), [("logit", "proved"), ("probit", "agrees"), ("cauchit", "refuted")])
def test_concavity_is_claimed_only_as_far_as_it_is_known(link, status):
    assert derive(load_spec("bernoulli"), link).likelihood.concave.status == status


def test_symbolic_work_ends_at_its_time_limit(monkeypatch):
    monkeypatch.setattr("glmsym.derivation.pipeline.SECONDS", 0.01)
    with pytest.raises(glmsym.GlmsymError, match="ran past the limit"):
        glmsym.derive("mvn", sizes={"d": 3})
