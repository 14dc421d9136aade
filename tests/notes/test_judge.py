"""Short notes, each about one thing that the judge must get right. The last formula is the one under test."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glmsym.checking.notes.document import Display, Document, Math
from glmsym.checking.notes.judge import judge_document
from glmsym.checking.notes.sources import read_notes
from glmsym.core.errors import GlmsymError
from glmsym.spec.notations import load_notation, notations

FORM = r"$p(y;\eta) = b(y)\exp(\eta^T T(y) - a(\eta))$" + "\n\n"
DISPERSED = r"$f(y;\theta,\phi) = \exp\left(\frac{y\theta - b(\theta)}{\phi} + c(y,\phi)\right)$" + "\n\n"
LOGISTIC = (
    "# Logistic regression\n\n"
    r"$p_i = \frac{1}{1+e^{-x_i^T\beta}}$ and $\ell(\beta) = \sum_{i=1}^n y_i\log p_i + (1-y_i)\log(1-p_i)$, "
    r"with $W = \mathrm{diag}(p_i(1-p_i))$." + "\n\n"
)
SOFTMAX = r"The softmax is $p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}$." + "\n\n"


def judged(text, **options):
    return judge_document(read_notes(text, "notes.md").document, **options)


def statuses(text, **options):
    return [finding.status.value for finding in judged(text, **options)]


def alone(formula, **options):
    return judge_document(Document("<formula>", (Display(Math.of(formula)),), alone=True), **options)


# The notes, with {} where the right and the wrong formula go.
PAIRS = {
    "algebra": ("$1 - \\frac{1}{1+e^{-z}} = {}$", r"\frac{1}{1+e^{z}}", r"\frac{1}{1-e^{z}}"),
    "named family": (FORM + "# Poisson\n\n$a(\\eta) = {}$", r"e^\eta", r"e^{-\eta}"),
    "stated origin": (FORM + r"$p(y;q) = (1-q)^{y-1}q$, so $E[y] = {}$", "1/q", "(1-q)/q"),
    "lambert": (r"With $s = \log t - t$ for $0 < t < 1$, $W_0(-e^{s}) + 2 t^2 = {}$", "2 t^2 - t", "2 t^2 + t"),
    "two responses": (
        r"For $y \in \mathbb{R}^2$, $p(y; a_1, a_2) = \frac{1}{2\pi} \exp(-(y_1 - a_1)^2/2 - (y_2 - a_2 y_1)^2/2)$ "
        r"has $\mathrm{Var}[y_2] = {}$",
        "1 + a_2^2",
        "1 - a_2^2",
    ),
    "own density": (r"For $y > 0$, $p(y;t) = t^2 y e^{-t y}$ has $E[y] = {}$", "2/t", "1/t"),
    "unnormalised": (
        r"On $0 \le y \le 1$, $p(y;s) \propto e^{s y}$ has $E[y] = {}$",
        r"\frac{e^s}{e^s-1} - \frac1s",
        r"\frac{e^s}{e^s-1} + \frac1s",
    ),
    "normalising constant": (
        r"For $y > 0$ the density is $p(y;t) = {}$",
        r"\frac{t^3}{2} y^2 e^{-t y}",
        r"t^3 y^2 e^{-t y}",
    ),
    "normal regression": (
        r"$p(y|x) = \frac{1}{\sqrt{2\pi}\sigma} e^{-(y-\theta^T x)^2/(2\sigma^2)}$, $\nabla_\theta \log p(y|x) = {}$",
        r"\frac{y-\theta^T x}{\sigma^2} x",
        r"\frac{y-\theta^T x}{\sigma} x",
    ),
    "mixed derivative": (
        FORM + "# Normal\n\n" + r"$T(y) = (y, y^2)$, $\frac{\partial^2 a}{\partial\eta_1\partial\eta_2} = {}$",
        r"2\mu\sigma^2",
        r"\mu\sigma^2",
    ),
    "any family": (DISPERSED + r"$\mathrm{Var}(y) = {}$", r"\phi\, b''(\theta)", r"\phi\, b'(\theta)"),
    "variance function": (DISPERSED + "# Gamma\n\nThe variance function is $V(\\mu) = {}$", r"\mu^2", r"\mu"),
    "count by row": (
        r"$y_i \sim \mathrm{Bin}(n_i, \pi_i)$, so $\mathrm{Var}(y_i) = {}$",
        r"n_i\pi_i(1-\pi_i)",
        r"n_i\pi_i(1+\pi_i)",
    ),
    "gradient": (LOGISTIC + r"$\nabla\ell = {}$", "X^T(y - p)", "X^T(y + p)"),
    "transpose": (LOGISTIC + r"$\nabla^2\ell = {}$", "-X^T W X", "-X^T W^{-1} X"),
    "weights are not coefficients": (
        LOGISTIC + r"$w_i = p_i(1-p_i)$, $\frac{\partial^2\ell}{\partial\beta_j\partial\beta_k} = {}$",
        r"-\sum_i w_i x_{ij}x_{ik}",
        r"\sum_i w_i x_{ij}x_{ik}",
    ),
    "newton": (LOGISTIC + r"$\beta \leftarrow {}$", r"\beta + (X^TWX)^{-1}X^T(y-p)", r"\beta - (X^TWX)^{-1}X^T(y-p)"),
    "ascent": (
        LOGISTIC + r"$\beta_j := {}$",
        r"\beta_j + \alpha\sum_i (y_i-p_i)x_{ij}",
        r"\beta_j - \alpha\sum_i (y_i-p_i)x_{ij}",
    ),
    "one observation": (
        LOGISTIC + r"$\frac{\partial\ell}{\partial\beta_j} = {}$",
        "(y_i - p_i)x_{ij}",
        "(y_i + p_i)x_{ij}",
    ),
    "kronecker": (
        SOFTMAX + r"$\frac{\partial p_k}{\partial z_j} = {}$",
        r"p_k(\delta_{jk} - p_j)",
        r"p_k(\delta_{jk} + p_j)",
    ),
    "one case": (SOFTMAX + r"If $j \neq k$, $\frac{\partial p_k}{\partial z_j} = {}$", "-p_k p_j", "p_k p_j"),
    "implicit link": (
        r"$\log\frac{p}{1-p} = \beta^T x$, and so $p = {}$",
        r"\frac{1}{1+e^{-\beta^T x}}",
        r"\frac{1}{1+e^{\beta^T x}}",
    ),
    "estimate": (
        r"$y_i \sim \mathrm{Exponential}(\lambda)$ with rate $\lambda$, so $\hat\lambda = {}$",
        r"\frac{n}{\sum_{i=1}^n y_i}",
        r"\frac{\sum_{i=1}^n y_i}{n}",
    ),
    "posterior": (
        r"$y_i \sim \mathrm{Poisson}(\lambda)$, $p(\lambda) \propto e^{-b\lambda}$, $p(\lambda \mid y) \propto {}$",
        r"\lambda^{\sum_{i=1}^n y_i} e^{-(b+n)\lambda}",
        r"\lambda^{\sum_{i=1}^n y_i} e^{-(b-n)\lambda}",
    ),
    "sample form": (
        r"$f(y;\theta) = \exp(\sum_{i=1}^n \frac{y_i\theta_i - b(\theta_i)}{\phi} + "
        r"\sum_{i=1}^n c(y_i,\phi))$, $E[y_i] = {}$",
        r"b'(\theta_i)",
        r"b''(\theta_i)",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_right_formula_is_verified_and_the_wrong_one_caught(name):
    notes, right, wrong = PAIRS[name]
    assert statuses(notes.replace("{}", right))[-1] == "verified"
    found = statuses(notes.replace("{}", wrong))
    assert found[-1] == "wrong"
    assert found.count("wrong") == 1


@pytest.mark.parametrize("name", ["algebra", "named family", "gradient", "kronecker", "implicit link"])
def test_the_fix_is_verified_when_typed(name):
    notes, _, wrong = PAIRS[name]
    text = notes.replace("{}", wrong)
    for edit in reversed(judged(text)[-1].fix):
        start, end = edit.span.extent
        text = text[:start] + edit.replacement + text[end:]
    assert statuses(text)[-1] == "verified"


INNOCENT = {
    "a list of links": r"$\eta = x^T\beta$. One may take $\eta = \log\mu$, $\eta = \mu$ or $\eta = "
    r"\log\frac{\mu}{1-\mu}$.",
    "attempts at a model": r"Try $\frac{P(y=1|x)}{1-P(y=1|x)} = \beta^T x$. Better, "
    r"$\log\frac{P(y=1|x)}{1-P(y=1|x)} = \beta^T x$.",
    "a penalty is added": r"$J(\theta) = \sum_i (y_i - \theta^T x_i)^2$, then $J(\theta) = \sum_i (y_i - "
    r"\theta^T x_i)^2 + \lambda\theta^T\theta$",
    "the loss is rescaled": r"$J(\theta) = \sum_{i=1}^m (y_i - \theta^T x_i)^2$ or $J(\theta) = "
    r"\frac{1}{2m}\sum_{i=1}^m (y_i - \theta^T x_i)^2$",
    "a decision boundary": r"$h(x) = \frac{1}{1+e^{-\theta^T x}}$. At the boundary $h(x) = 0.5$ and $\theta^T x = 0$.",
    "a score equation": LOGISTIC + r"We solve $\sum_{i=1}^n (y_i - p_i)x_i = 0$.",
    "an undefined operator": FORM + r"$\mathrm{Mean}(e^{u y}) = e^{a(\eta+u) - a(\eta)}$",
    "priors that factorise": r"$p(\beta,\tau) = p(\beta)p(\tau)$",
    "a variance set to one": "# Gaussian\n\n"
    + r"$\frac{1}{\sqrt{2\pi}\sigma}e^{-\frac{(y-\mu)^2}{2\sigma^2}} = \frac{1}{\sqrt{2\pi}}e^{-\frac{(y-\mu)^2}{2}}$",
    "a mistake shown as one": r"It is a common mistake to write $\log(1+e^{z}) = \log(1-e^{z})$.",
    "an entry of the softmax": r"$\mathrm{softmax}(x_i) = \frac{\exp(x_i)}{\sum_j \exp(x_j)}$",
    "an equation to solve": r"Solve $e^{z} + z^2 = e^{-z} + z^2$ for $z$.",
    "another variance": r"$y \sim \mathrm{Poisson}(\lambda)$. We instead assume $\mathrm{Var}(y) = 2\lambda$.",
    "an unnamed link": "# Poisson regression\n\n" + r"$E[y] = g^{-1}(x^T\beta)$",
    "labels in a margin": r"$\log(1 + e^{-y \theta^T x}) y^2 = \log(1 + e^{-y \theta^T x})$",
    "an indicator's mean": "# Categorical\n\n" + r"$E[1\{y=i\}] = P(y=i) = \phi_i$",
    "a smaller model": r"$\log\mu = \beta_0 + \beta_1 x_1 + \beta_2 x_2$, or just $\log\mu = \beta_0 + \beta_1 x_1$",
    "equal classes": r"$y \sim \mathrm{Bernoulli}(\phi)$. Often $p(y=0) = p(y=1)$.",
    "a mixture": r"$y \sim \mathrm{Bernoulli}(\phi)$. Then $P(y=0) = \phi + (1-\phi) f(0)$.",
    "a change of variable": r"$\lambda = s^2$, $p_s(s) = p_\lambda(\lambda) \frac{d\lambda}{ds}$",
    "all the classes kept": FORM + "# Categorical\n\n" + r"$\eta_j = \log\phi_j$, $a(\eta) = 0$",
    "the baseline class": FORM
    + "# Categorical\n\n"
    + r"$a(\eta) = \log(1+\sum_{j=1}^{k-1}e^{\eta_j})$, $\phi_j = e^{\eta_j - "
    r"a(\eta)}$, $\frac{\partial^2 a}{\partial\eta_j\partial\eta_l} = \phi_j(\delta_{jl}-\phi_l)$",
    "a letter reused": "# Regression\n\n"
    + r"$\mu = x^T\beta$"
    + "\n\n# Gamma\n\n"
    + r"$f(y;\alpha,\beta) = \frac{\beta^\alpha}{\Gamma(\alpha)}y^{\alpha-1}e^{-\beta y}$",
}


@pytest.mark.parametrize("name", INNOCENT)
def test_no_false_alarm(name):
    found = statuses(INNOCENT[name])
    assert found
    assert "wrong" not in found


def test_a_definition_is_not_verified():
    assert statuses(r"$r = y - m$, and again $r = y - m$") == ["definition", "definition"]


def test_an_assumption_does_not_verify_itself():
    assert "verified" not in statuses(r"$u^2 + v = u v$. Again, $u^2 + v = u v$.")


def test_a_mistake_is_reported_once():
    findings = judged("$$(a+b)^2 = a^2 - 2ab + b^2 = (a-b)^2 = b^2 + 2ab + a^2$$")
    assert [finding.status for finding in findings] == ["wrong", "inherited", "verified"]
    assert findings[1].root is findings[0]


def test_one_definition_is_blamed_rather_than_two_consequences():
    notes = (
        r"$q(t) = \frac{e^t}{1-e^t}$" + "\n\n" + r"$q'(t) = q(t)(1-q(t))$" + "\n\n" + r"$\frac{1}{q(t)} = 1 + e^{-t}$"
    )
    assert statuses(notes) == [
        "wrong",
        "verified",
        "verified",
    ]


def test_the_roles_are_judged_together():
    shifted = FORM + "# Poisson\n\n" + r"$\eta = \log\lambda - 1$, $b(y) = e^y/y!$, $a(\eta) = e^{\eta+1}$"
    assert statuses(shifted) == ["definition", "verified", "verified", "verified"]
    assert statuses(shifted.replace("e^y/y!", "1/y!")).count("wrong") >= 1


def test_the_reading_names_its_origin():
    wrong = judged(FORM + r"$p(y;q) = (1-q)^{y-1}q$" + "\n\n$E[y] = (1-q)/q$")[-1]
    assert any("line 3" in str(reading) for reading in wrong.readings)
    assert wrong.counterexample.written != wrong.counterexample.expected


@pytest.mark.parametrize(
    ("family", "formula", "status"),
    [
        ("bernoulli", r"a(\eta) = \log(1+e^{\eta})", "verified"),
        ("bernoulli", r"a(\eta) = \log(1+e^{-\eta})", "wrong"),
        ("bernoulli", r"\phi = \frac{1}{1+e^{\eta}}", "wrong"),
        ("poisson", r"b(\theta) = e^\theta", "verified"),
        ("poisson", r"r = y - m", "unchecked"),
        ("borel", r"E[y] = \frac{1}{1-\lambda}", "verified"),
    ],
)
def test_one_formula_alone(family, formula, status):
    assert [finding.status for finding in alone(formula, family=family)] == [status]


def test_unknown_names_are_refused():
    with pytest.raises(GlmsymError, match="unknown family"):
        alone("a = b", family="poison")
    with pytest.raises(GlmsymError, match="unknown notation"):
        load_notation("mine")


@pytest.mark.parametrize("name", notations())
def test_each_notation_is_recognised_from_its_template(name):
    notation = load_notation(name)
    natural = notation.symbols["natural_parameter"]
    notes = f"${notation.template}$\n\n# Poisson\n\n${natural} = "
    assert statuses(notes + r"\log\lambda$") == ["definition", "verified"]
    assert statuses(notes + r"\lambda$") == ["definition", "wrong"]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(2, 4))
def test_true_identities_are_verified(a, b, n):
    expanded = rf"$\log(({a}u + {b}v)^{n} e^{{{a}w}}) = {n}\log({a}u + {b}v) + {a}w$"
    derivative = rf"$\frac{{d}}{{du}} ({a}u + {b})^{n} = {a * n}({a}u + {b})^{n - 1}$"
    assert statuses(f"{expanded}\n\n{derivative}") == ["verified", "verified"]
