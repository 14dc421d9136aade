"""Finding the maximum: concavity, and Newton's method."""

import re
from collections.abc import Iterator

import sympy as sp

from glmsym.render.blocks import Block, Heading, Side, display, equation, words
from glmsym.render.maths.source import TIMES, width
from glmsym.render.scene import expectation
from glmsym.render.sections.regression import Regression

_WIDEST_RESIDUAL = 16  # in ems
_BECOMES = r"\leftarrow"


def concavity(model: Regression) -> Iterator[Block]:
    letters, calculus, verdict = model.letters, model.calculus, model.calculus.likelihood.concave
    v, hessian, weight = letters["direction"], letters["hessian"], model.of_row("weight")
    yield Heading("Concavity")
    if calculus.is_scalar:
        yield words(f"For any vector ${v}$,")
        squares = rf"-{model.over_rows} {weight}{TIMES}({v}^\top {model.of_row('features')})^2"
        yield display(equation(rf"{v}^\top {hessian} {v}", squares))
        condition = f"So ${model.total}$ is concave if no weight is negative. "
    else:
        condition = (
            f"The weights of one observation form a symmetric matrix ${model.of_row('weights')}$, and ${model.total}$ "
            "is concave if every such matrix is positive semidefinite. "
        )
    if verdict.status == "proved":
        kind = "weight is a positive multiple of a variance" if calculus.is_scalar else "is a covariance matrix"
        finding = (
            f"Here each {kind}, because the natural parameter is linear in the predictor. "
            "Any local maximum is therefore global."
        )
    elif verdict.status == "agrees" and calculus.is_scalar and calculus.likelihood.hessian[0][0].is_nonpositive:
        finding = (
            "Here none can be: written in the predictor, the weight is made of parts that are never negative. "
            "Any local maximum is therefore global."
        )
    elif verdict.status == "agrees":
        finding = (
            f"Under this link that is not automatic. It was checked numerically, not proved: {verdict.detail}. "
            "If it holds everywhere, any local maximum is global."
        )
    elif verdict.status == "refuted":
        finding = (
            f"That fails here: {_in_letters(model, verdict.detail)}. There may be several local maxima, "
            "and a Newton step need not go uphill."
        )
    else:
        finding = "Nothing guarantees that here, though no counterexample was found. There may be several local maxima."
    yield words(condition + finding)


def _in_letters(model: Regression, detail: str) -> str:
    """A counterexample, with the document's letters for the engine's names."""
    symbols = (*model.scene.model.known, *model.scene.model.response, *model.link.eta)
    letters = {symbol.name: model.letters.of[symbol] for symbol in symbols}

    def value(match: re.Match[str]) -> str:
        number = re.sub(r"[0-9]*\.?[0-9]+(e[-+][0-9]+)?", lambda digits: f"{float(digits[0]):.3g}", match[2])
        return f"${letters[match[1]]}$ is {number.replace('-', '−')}"

    return re.sub(r"(\w+) = (\([^)]*\)|[^,]+)", value, detail).replace(" at ", " where ")


def newton(model: Regression) -> Iterator[Block]:
    yield Heading("Newton's method")
    if not model.calculus.is_scalar:
        yield from _with_blocks(model)
        return
    yield from _with_weights(model)
    if model.calculus.information is not None and not model.calculus.likelihood.is_canonical:
        yield from _fisher_scoring(model, model.calculus.information)


def _with_blocks(model: Regression) -> Iterator[Block]:
    eta, score, weights, working = map(model.of_row, ("linear_predictor", "score", "weights", "working_response"))
    yield words(f"Stack the coefficients into one vector ${model.theta}$. Newton's method repeats the update")
    yield display(equation(model.theta, Side(model.update, relation=_BECOMES)))
    yield words(f"With ${eta}$ and ${score}$ as the vectors of one observation, define its working response")
    yield display(equation(working, f"{eta} + ({weights})^{{-1}} {score}"))
    scoring = " Fisher scoring replaces each weight matrix by its expectation, which is never indefinite."
    yield words(
        f"Each step is the generalised least-squares fit of the predictors to it, with the weight matrix ${weights}$. "
        f"Both change with ${model.theta}$, so this is iteratively reweighted least squares (IRLS).",
        scoring * (not model.calculus.likelihood.is_canonical),
    )


def _with_weights(model: Regression) -> Iterator[Block]:
    letters, calculus, theta = model.letters, model.calculus, model.theta
    solve, response = rf"({model.gram})^{{-1}} {model.design}^\top", letters["working_response"]
    yield words("Newton's method repeats the update")
    yield display(equation(theta, Side(model.update, relation=_BECOMES), f"{theta} + {solve} {letters['score']}"))
    yield words("Define the working response")
    (eta,), (weight,) = model.link.eta, calculus.weights
    fixed = None
    if weight.free_symbols <= set(model.scene.model.known):
        working = eta + calculus.working_residual(weight)
        fixed = working.xreplace(calculus.definitions).expand()
        fixed = fixed if not fixed.has(eta) and model.scene.holds(fixed, working) else None
    named, spelled = _working_response(model, model.of_row("weight"), weight)
    yield display(equation(model.of_row("working_response"), named, spelled if fixed is None else model.row(fixed)))
    yield words(f"Then the update is the weighted least-squares fit of ${response}$ on ${model.design}$:")
    yield display(equation(theta, Side(f"{solve} {letters['weights']} {response}", relation=_BECOMES)))
    if fixed is None:
        yield words("Repeating it with fresh weights and responses is iteratively reweighted least squares (IRLS).")
    else:
        yield words(f"Nothing on the right depends on ${theta}$, so one step reaches the maximum: it is least squares.")


def _fisher_scoring(model: Regression, information: sp.Expr) -> Iterator[Block]:
    expected = expectation(model.of_row("weight"))
    named, spelled = _working_response(model, expected, information)
    yield words(
        f"Under this link the weights depend on ${model.scene.response}$. Fisher scoring replaces each by its "
        "expectation, which is never negative. ",
        "The weight and the working response become" if spelled else "The weight becomes",
    )
    yield display(equation(expected, model.row(information)), equation(named, spelled))


def _working_response(model: Regression, name: str, weight: sp.Expr) -> tuple[str, str]:
    """By the names of the score and the weight and, if that is short, in full."""
    eta, residual = model.of_row("linear_predictor"), model.calculus.working_residual(weight)
    text = model.row(residual)
    is_short = width(text) < _WIDEST_RESIDUAL and not residual.has(*model.calculus.score_symbols)
    spelled = f"{eta} - {text[1:]}" if text.startswith("-") else f"{eta} + {text}"
    return rf"{eta} + \frac{{{model.of_row('score')}}}{{{name}}}", spelled * is_short
