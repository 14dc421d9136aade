import re

import pytest

import glmsym
from glmsym.derivation.pipeline import derive
from glmsym.render.calculus import Calculus
from glmsym.render.catalogue import document_files, index_file, index_row
from glmsym.render.formats.text import as_text
from glmsym.render.scene import Scene
from glmsym.spec.notations import load_notation, notations
from glmsym.spec.source import load_spec


def flat(text):
    return " ".join(text.split())


def text_of(density, support, notation="ml", **tables):
    return flat(glmsym.derive({"density": density, "support": support, **tables}).document("text", notation=notation))


def test_logistic_regression_has_the_textbook_formulas(document):
    text = flat(as_text(document("bernoulli")))
    for formula in (
        "η = log(φ/(1 − φ))",
        "a(η) = −log(1 − φ) = log(1 + e^η)",
        "V(μ) = μ(1 − μ)",
        "1/(1 + e^(−η))",
        "Xᵀ(y − μ)",
        "H = −XᵀWX",
        "θ ← (XᵀWX)⁻¹ XᵀWz",
        "softplus",
        "Any local maximum is therefore global",
    ):
        assert formula in text


def test_softmax_stays_in_symbolic_k(document):
    text = flat(as_text(document("categorical")))
    assert "ηⱼ = log(φⱼ/φₖ)" in text
    assert "φⱼ(δⱼₗ − φₗ)" in text


@pytest.mark.parametrize(
    ("family", "link", "formula"),
    [
        ("bernoulli", None, "s = 2y − 1 L = −softplus(−sη)"),
        ("bernoulli", "probit", "w = −∂²L/∂z² = u(u + z)"),
        ("borel", None, "λ = −W₀(−e^η)"),
        ("half_normal", None, "∂L/∂σ = (y² − σ²)/σ³"),
        ("negative_binomial", None, "L = y log(μ/(μ + θ)) + θ log(θ/(μ + θ))"),
        ("pareto", None, "= α log(y/m)"),
        ("weibull", None, "E[y] = λΓ(1 + 1/k)"),
    ],
)
def test_results_are_in_the_forms_of_the_textbooks(document, family, link, formula):
    assert formula in flat(as_text(document(family, link)))


@pytest.mark.parametrize(
    ("family", "link", "finding"),
    [
        ("poisson", "identity", "Here none is"),
        ("bernoulli", "log", "Here none is"),
        ("pareto", None, "Here none is"),
        ("gamma", "identity", "That fails here"),
        ("bernoulli", "cauchit", "That fails here"),
    ],
)
def test_concavity_is_proved_by_signs_only_where_it_holds(family, link, finding):
    derivation = derive(load_spec(family), link)
    assert finding in flat(glmsym.derive(family, link).document("text"))
    assert Calculus(Scene(derivation, load_notation("ml"))).is_weight_never_negative == (finding == "Here none is")


def test_the_gaussian_is_least_squares_in_one_step(document):
    assert "one step reaches the maximum" in flat(as_text(document("gaussian")))
    assert "one step reaches" not in flat(as_text(document("poisson")))


def test_another_link_keeps_the_predictor_apart_from_the_natural_parameter(document):
    text = flat(as_text(document("bernoulli", "probit")))
    assert "z = θᵀx" in text
    assert "η = θᵀx" not in text
    assert "checked numerically, not proved" in text
    assert "logistic" not in text


@pytest.mark.parametrize(
    ("notation", "formulas"),
    [
        ("statistics", ["θ = −1/μ", "b(θ) = log μ = −log(−θ)", "Var[y] = φb″(θ)"]),
        ("wikipedia", ["T(x) = x", "A(η) = "]),
        ("bishop", ["u(x) = x", "g(η) = ", "−∂ log g(η)/∂η"]),
    ],
)
def test_each_notation_divides_the_density_in_its_own_way(document, notation, formulas):
    text = flat(as_text(document("gamma", "log", notation)))
    assert [formula for formula in formulas if formula not in text] == []


@pytest.mark.parametrize(
    ("density", "support", "parameters", "reason"),
    [
        ("1/t", "(0, t)", {"t": "(0, oo)"}, "moves with them"),
        ("1/(pi*(1 + (y - m)^2))", "(-oo, oo)", {"m": "(-oo, oo)"}, "its rank is at least"),
        ("exp(-(y - m)^2/(2*m^2))/(m*sqrt(2*pi))", "(-oo, oo)", {"m": "(0, oo)"}, "the family is curved"),
    ],
)
def test_a_non_member_is_told_why(density, support, parameters, reason):
    text = text_of(density, support, parameters=parameters)
    assert "Why it is not an exponential family" in text
    assert reason in text


@pytest.mark.parametrize("notation", notations())
@pytest.mark.parametrize(
    ("modelled", "known"),
    [("theta", "phi"), ("a", "b"), ("eta", "mu"), ("x", "n"), ("i", "j"), ("lam", "lambda"), ("w", "率"), ("e", "pi")],
)
def test_no_letter_has_two_meanings(modelled, known, notation):
    density = f"{modelled}^{known} * y^({known} - 1) * exp(-{modelled}*y) / gamma({known})"
    tables = {"parameters": {modelled: "(0, oo)"}, "known": {known: "(0, oo)"}, "links": {modelled: "log"}}
    scene = Scene(derive(load_spec({"density": density, "support": "(0, oo)", **tables})), load_notation(notation))
    roles = [role for role in (*scene.notation.symbols, "linear_predictor", "score", "weight") if role != "row"]
    letters = [scene.letters[role] for role in dict.fromkeys(roles)] + [scene.letters.row_index, *scene.letters.indexes]
    letters += [scene.show(symbol) for symbol in (*scene.model.parameters, *scene.model.known)] + ["e", r"\pi"]
    assert len(set(letters)) == len(letters), letters


def test_words_get_letters_and_the_document_says_which():
    text = text_of("lam*exp(-lam*y)", "(0, oo)", parameters={"lam": "(0, oo)"})
    assert "λ ∈ (0, ∞) (lam in the spec)" in text
    assert not re.search(r"\blam\b", text.partition("in the spec")[2])


def test_a_rearrangement_that_fails_its_check_is_not_printed(monkeypatch):
    scene = Scene(derive(load_spec("poisson")), load_notation("ml"))
    monkeypatch.setattr(Calculus, "_score_forms", lambda self, position: [scene.model.y])
    assert Calculus(scene).score == scene.derivation.likelihood.gradient


def test_the_catalogue_has_both_formats_and_an_index():
    derivations = {name: derive(load_spec(name)) for name in ("poisson", "laplace", "student_t")}
    assert set(document_files("poisson", derivations["poisson"])) == {"poisson.tex", "poisson.md"}
    written = index_file(index_row(*entry) for entry in derivations.items())
    rows = {row[3:].partition("]")[0]: row for row in written["README.md"].splitlines() if row.startswith("| [")}
    assert r"| $\log \lambda$ | $y$ | $e^{\eta}$ | $\frac{1}{y!}$ | $\lambda = e^{\eta}$ |" in rows["Poisson"]
    assert r"$\vert y - \xi\vert$" in rows["Laplace"]
    assert rows["Laplace"].count("|") == rows["Poisson"].count("|")
    assert rows["Student's t"].count("|") == 3


def test_a_kink_gets_no_newton_update():
    text = text_of("exp(-abs(y - m))/2", "(-oo, oo)", parameters={"m": "(-oo, oo)"}, links={"m": "identity"})
    assert "sgn(y − m)" in text
    assert "does not apply" in text
    assert "←" not in text


def test_special_functions_have_their_usual_signs():
    text = text_of("y^(-s)/zeta(s)", "{1, 2, ...}", parameters={"s": "(1, oo)"})
    assert "log ζ(−η)" in text
    assert "ζ′(s)" in text


def test_a_routine_for_a_derivative_is_defined_by_that_derivative():
    spec = {"density": "y^(-s)/zeta(s)", "support": "{1, 2, ...}", "parameters": {"s": "(1, oo)"}}
    assert r"&= \zeta'(t + 1)" in glmsym.derive(spec).document("latex")
