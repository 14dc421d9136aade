"""Ways of writing that real notes use. The last formula is the one under test."""

import pytest

import glmsym

FORM = r"$p(y;\eta) = b(y)\exp(\eta^T T(y) - a(\eta))$" + "\n\n"
THERMAL = r"$p(x;\beta) = h(x) e^{-\beta T(x)} / Z(\beta)$" + "\n\n"
LOGISTIC = (
    "# Logistic regression\n\n"
    r"$h_i = \frac{1}{1+e^{-\theta^T x^{(i)}}}$, "
    r"$J(\theta) = -\sum_{i=1}^m y^{(i)}\log h_i + (1-y^{(i)})\log(1-h_i)$" + "\n\n"
)


def statuses(text):
    return [finding.status.value for finding in glmsym.check(text=text).findings]


# The notes, with @ where the right and the wrong formula go.
PAIRS = {
    "arithmetic": (r"$\frac{0.6/0.4}{0.2/0.8} = @$", "6", "3"),
    "arithmetic on arrays": (r"$0.1 \cdot (1 - 3, 2 + 4) = @$", "(-0.2, 0.6)", "(0.4, 0.6)"),
    "a limit": (r"$\lim_{t \to \infty} \frac{3 e^t}{1+e^{t}} = @$", "3", "-3"),
    "algebra between unknowns": (
        r"$\frac{r(u)}{q} (\nabla_u k(u^2) + q \int s\, du) = @$",
        r"\frac{r(u)}{q} \nabla_u k(u^2) + r(u) \int s\, du",
        r"\frac{r(u)}{q} \nabla_u k(u^2) - r(u) \int s\, du",
    ),
    "vectors named by their class": (
        r"$(\mu_{-1} - \mu_1)^T \Sigma^{-1} (\mu_{-1} + \mu_1) = @$",
        r"\mu_{-1}^T \Sigma^{-1} \mu_{-1} - \mu_1^T \Sigma^{-1} \mu_1",
        r"\mu_{-1}^T \Sigma^{-1} \mu_{-1} + \mu_1^T \Sigma^{-1} \mu_1",
    ),
    "any distribution": (r"$E[(Z - c)^2] = @$", r"E[Z^2] - 2 c E[Z] + c^2", r"E[Z^2] - c E[Z] + c^2"),
    "an outer product": (
        LOGISTIC + r"$\nabla^2_\theta J(\theta) = \sum_{i=1}^m @ x^{(i)}(x^{(i)})^T$",
        "h_i(1-h_i)",
        "h_i(h_i)",
    ),
    "a negative natural parameter": (THERMAL + r"$E[T(x)] = @\frac{d \log Z}{d\beta}$", "-", ""),
    "a family from its statistic": (
        THERMAL + "# Two levels\n\n" + r"Let $x \in \{0, 2\}$, $T(x) = x$ and $h(x) = 1$. Then $Z(\beta) = @$",
        r"1 + e^{-2\beta}",
        r"1 + e^{2\beta}",
    ),
    "a shape as the dispersion": (
        "# Gamma with shape $k$ and scale $s$\n\n"
        r"$f(y) = \frac{y^{k-1} e^{-y/s}}{\Gamma(k) s^k}$, $\mu = k s$, and the variance function is $V(\mu) = @$",
        r"\mu^2",
        r"\mu^3",
    ),
    "a centred normal": (
        FORM + "# Normal with mean 0\n\n" + r"$T(y) = y^2$, $\eta = @$",
        r"-\frac{1}{2\sigma^2}",
        r"-\frac{1}{\sigma^2}",
    ),
    "a power in brackets": (
        r"For $y > 0$, $p(y;t) = t^k y^{(k-1)} e^{-t y} / (k-1)!$ has $E[y] = @$",
        "k/t",
        "t/k",
    ),
    "a bell with no name": (
        r"$p(y; m, s) = \frac{1}{\sqrt{2\pi} s} \exp(@)$",
        r"-\frac{(y-m)^2}{2 s^2}",
        r"-\frac{(y-m)^2}{s^2}",
    ),
    "pi beside a probability": (
        r"$\pi_i = h(\eta_i)$, where $h(z) = \frac12 + \frac{1}{\pi}\arctan z$ and $h'(z) = @$",
        r"\frac{1}{3.14159265 (1+z^2)}",
        r"\frac{1}{1+z^2}",
    ),
    "Pearson's statistic": (
        r"$y_i \sim \mathrm{Poisson}(\mu_i)$. Pearson's statistic is $X^2 = \sum_{i=1}^n @$",
        r"\frac{(y_i-\mu_i)^2}{\mu_i}",
        r"\frac{(y_i-\mu_i)^2}{\mu_i^2}",
    ),
    "past an unreadable member": (
        r"$\frac{d}{dz} \frac{1}{1+e^{-z}} = \clubsuit = @$",
        r"\frac{e^{-z}}{(1+e^{-z})^2}",
        r"\frac{e^{-z}}{(1-e^{-z})^2}",
    ),
    "a chain of optima": (
        r"$\max_w \prod_{i=1}^n e^{-(y_i - w^T x_i)^2} = \min_w @$",
        r"\sum_{i=1}^n (y_i - w^T x_i)^2",
        r"\sum_{i=1}^n (y_i + w^T x_i)^2",
    ),
    "the sign of an update": (
        LOGISTIC + r"$\theta := \theta @ \eta \sum_{i=1}^m (y^{(i)} - h_i) x^{(i)}$",
        "+",
        "-",
    ),
    "a loss that is right for one label": (
        "# Logistic regression\n\n" + r"$a = \sigma(w^T x)$, $\mathcal{L} = -y\log a - (1-y)\log(@)$",
        "1-a",
        "a",
    ),
    "one of two cases": (
        r"$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}$, $\frac{\partial p_k}{\partial z_j} = "
        r"\begin{cases} p_k (1 - p_k) & j = k \\ @ p_k p_j & j \neq k \end{cases}$",
        "-",
        "",
    ),
    "a log-likelihood as the general form": (
        r"$l_i = \frac{m_i (y_i\theta_i - b(\theta_i))}{\phi} + c(y_i, \phi/m_i)$, $\mathrm{Var}(y_i) = @$",
        r"\phi\, b''(\theta_i) / m_i",
        r"\phi\, b''(\theta_i) \cdot m_i",
    ),
    "a weight for a second link": (
        "# Poisson regression\n\n## Log\n\n" + r"$\log\mu_i = x_i^T\beta$ has the weight $w_i = \mu_i$."
        "\n\n## Identity\n\n" + r"$\mu_i = x_i^T\beta$ has the weight $w_i = @$",
        r"1/\mu_i",
        r"1/\mu_i^2",
    ),
    "a deviance without its 2": (
        r"$y_i \sim \mathrm{Poisson}(\mu_i)$. The deviance is $D = @\sum_{i=1}^n (y_i\log(y_i/\mu_i) - y_i + \mu_i)$",
        "2",
        "",
    ),
    "two numbered functions": (
        r"$f_1(z) = \log(1+e^z)$ and $f_2(z) = z^3$, so $\frac{d}{dz} f_2(z) = @$",
        "3 z^2",
        "2 z^2",
    ),
    "a stray number": (
        r"$f(y;\theta) = \exp(\frac{y\theta - b(\theta)}{\phi} + c(y,\phi))$, $\mu = @b'(\theta)$",
        "",
        "2 ",
    ),
    "a precision is not 1": (
        r"$y \sim N(\mu, \sigma^2)$ has the precision $\tau = 1/\sigma^2$, and $E[y^2] = \mu^2 + @$",
        r"1/\tau",
        r"\tau",
    ),
    "concentrations do not add up to 1": (
        FORM + "# Dirichlet\n\n" + r"$T_k(y) = \log y_k$, $b(y) = 1$, $\eta_k = \alpha_k - 1$, "
        r"$a = \sum_{k=1}^K \log\Gamma(\alpha_k) @ \log\Gamma(\sum_{k=1}^K \alpha_k)$",
        "-",
        "+",
    ),
    "a Pearson residual": (
        r"$y_i \sim \mathrm{Poisson}(\mu_i)$. The Pearson residual is $r_i = \frac{y_i-\mu_i}{@}$",
        r"\sqrt{\mu_i}",
        r"\mu_i",
    ),
    "a factor that stood in brackets": (
        r"$\frac{d}{df} (e^{(2-r) f} + f^2) = @ e^{(2-r) f} + 2 f$",
        "(2-r)",
        "",
    ),
    "a first softmax": (r"The softmax is $p_k = @$", None, r"\frac{e^{z_k}}{\sum_j e^{-z_j}}"),
    "a first logistic function": (r"The logistic model is $p = @$", None, r"\frac{1}{1-e^{-\beta^T x}}"),
    "a reused letter": (
        "# One\n\n$u = 3 v$\n\n# Two\n\n" + r"$\log(e^u + e^v) - u = @$",
        r"\log(1 + e^{v-u})",
        r"\log(1 - e^{v-u})",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_right_formula_is_verified_and_the_wrong_one_caught(name):
    notes, right, wrong = PAIRS[name]
    assert right is None or statuses(notes.replace("@", right))[-1] == "verified"
    found = statuses(notes.replace("@", wrong))
    assert found[-1] == "wrong"
    assert found.count("wrong") == 1


RIGHT = {
    "a rounded value": r"$\frac{1}{1+e^{-2}} \approx 0.88$",
    "Bayes' rule up to a factor": r"$p(\theta \mid D) \propto p(D \mid \theta) p(\theta)$",
    "total probability": r"$P(C_1|x) = \frac{P(x|C_1)P(C_1)}{P(x)} = "
    r"\frac{P(x|C_1)P(C_1)}{P(x|C_1)P(C_1) + P(x|C_2)P(C_2)}$",
    "a margin inside the sigmoid": r"$\sigma(y \theta^T x) y^2 = \sigma(y \theta^T x)$",
    "a constant named C": r"$J(\theta) = \sum_i (y_i - \theta^T x_i)^2 + C\theta^T\theta$ for Bernoulli data, "
    r"$\nabla J(\theta) = -2 X^T(y - X\theta) + 2C\theta$",
    "iterations as subscripts": LOGISTIC + r"$\theta_{t+1} = \theta_t - \alpha X^T(h_t - y)$",
    "a likelihood ratio": FORM
    + r"$\log\frac{p(y;\eta_1)}{p(y;\eta_2)} = (\eta_1 - \eta_2) T(y) - a(\eta_1) + a(\eta_2)$",
    "the first class as the baseline": r"$P(y=j|x) = \frac{e^{\beta_j^T x}}{\sum_{l=1}^K e^{\beta_l^T x}}$, so "
    r"$P(y=1|x) = \frac{1}{1 + \sum_{l=2}^K e^{\beta_l^T x}}$",
    "a variance as an argument": r"$L(\mu, \sigma^2) = e^{-(y-\mu)^2/\sigma^2}$, "
    r"$\log L(\mu, \sigma^2) = -(y-\mu)^2/\sigma^2$",
    "a density split twice": FORM
    + "# Normal\n\n"
    + r"$T(y) = (y, y^2)$. With known variance, $\eta = \mu/\sigma^2$, $T(y) = y$, $a(\eta) = \frac{\mu^2}{2\sigma^2}$",
    "a decimal with no zero": r"$\frac{.2}{.8} = .25$",
    "a negated event": r"$\frac{P(A|B)}{P(\neg A|B)} = \frac{P(A,B)}{P(\neg A,B)}$",
    "a percentage": r"$1 - 0.75 = 25\%$",
    "a square root of a square": r"$\sqrt{\mu} = \beta^T x$, so $\mu^{3/2} = (\beta^T x)^3$",
}


@pytest.mark.parametrize("name", RIGHT)
def test_it_is_verified(name):
    found = statuses(RIGHT[name])
    assert found[-1] == "verified"
    assert "wrong" not in found


@pytest.mark.parametrize(
    "notes",
    [
        r"$\hat\theta = \arg\max_\theta L(\theta)$",
        r"$y_i = \beta^T x_i + \epsilon_i$",
        r"$w = \Sigma^{-1}(m_1 - m_2)$, where the score is $w^T x$",
        r"We solve $u^3 + \log u + v = 0$.",
    ],
)
def test_what_claims_nothing_is_taken_as_given(notes):
    assert statuses(notes) == ["definition"]


INNOCENT = {
    "a logarithm in bits": r"$-\log \frac18 = 3$",
    "rounding on the way": r"$0.3 \times 9.5 = 3$",
    "a sum too long to add": r"$\sum_{i=1}^{10^{12}} i = 5$",
    "a density that is not understood": FORM + r"$p(y;s) = \frac{1}{y^s \zeta(s)}$, so $T(y) = \log y$",
    "weights that could not be read": LOGISTIC + r"$\Lambda = \clubsuit$, and the Hessian is $H = 2 X^T \Lambda X$",
    "unknowns do not make a product commute": r"$\mathbf{A}\mathbf{B}\mathbf{x} + u = \mathbf{B}\mathbf{A}\mathbf{x}$",
    "values put in": r"$r = (a - y) \log u + a^2 = (a - 0) \log u + a^2$",
    "an identity of fitted values": r"$\hat\mu_i = x_i^T\hat\beta$ and "
    r"$\sum_i y_i^2 = \sum_i \hat\mu_i^2 + \sum_i (y_i - \hat\mu_i)^2$",
    "a function with no argument": r"$y = \exp$",
    "an error function with a label": r"$E(w) = \sum_i (y_i - w^T x_i)^2$, $E_{\text{reg}}(w) = E(w) + \lambda w^T w$",
    "an error function averaged": r"$E(w) = \sum_{i=1}^n (y_i - w^T x_i)^2$ or "
    r"$E(w) = \frac1n \sum_{i=1}^n (y_i - w^T x_i)^2$",
    "a row of another loss": "| Name | $L$ |\n|-|-|\n"
    "| `one` | $\\log(1+e^f) - yf$ |\n| `two` | $(y+1)\\log(1+e^f) - yf$ |",
    "a supposition": r"We are undecided if $e^{u} + u^2 = e^{-u} + u^2$.",
    "a count turned into a rate": r"$N \sim \mathrm{Poisson}(\lambda)$, $Y = N/w$, $\mathrm{Var}(Y) = \lambda$",
    "a case named in words": r"For one label $P(\hat y|x) = \frac{1}{1+e^{-w^T x}}$. "
    r"For the other $q = P(\hat y|x) = 1 - \frac{1}{1+e^{-w^T x}}$.",
    "an orthogonal matrix": r"$\|V x\| = \|x\|$",
    "a new name made of entries": r"$s_k = e^{z_k} / \sum_j e^{z_j}$. Now let $z = z_1 - z_2$.",
    "an assumption that makes all vanish": r"$v^T M v = v^T (A + B) v$, and $v^T A v = 3 v^T B v + v^T M v \log u$",
}


@pytest.mark.parametrize("name", INNOCENT)
def test_it_is_neither_verified_nor_wrong(name):
    assert statuses(INNOCENT[name])[-1] in ("unchecked", "definition")


def test_a_symbol_may_be_explained_afterwards():
    notes = LOGISTIC + r"$$\nabla J(\theta) = @\sum_{i=1}^m r_i x^{(i)}$$" + "\n\n" + r"where $r_i = y^{(i)} - h_i$."
    assert statuses(notes.replace("@", "-"))[-2:] == ["verified", "definition"]
    assert statuses(notes.replace("@", ""))[-2:] == ["wrong", "definition"]


def test_a_parameter_of_a_density_has_no_usual_meaning():
    mixture = (
        r"Poisson with extra zeros: $p(y; \lambda, w) = w \mathbf{1}\{y = 0\} + (1 - w) \lambda^y e^{-\lambda} / y!$"
    )
    assert "Poisson" not in glmsym.check(text=mixture).findings[-1].message


def test_a_dropped_function_is_blamed_where_it_was_dropped():
    notes = "$$q = \\frac{u}{e^u + e^v}\n= \\frac{e^u}{e^v + e^u}$$\n\n$1 - q = \\frac{e^v}{e^u + e^v}$"
    report = glmsym.check(text=notes)
    assert [finding.place.line for finding in report.wrong] == [1]
    assert report.findings[-1].status == "verified"
