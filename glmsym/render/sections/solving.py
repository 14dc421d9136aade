"""Finding the maximum: concavity, and Newton's method."""

import re
from collections.abc import Iterator

import sympy as sp

from glmsym.render.blocks import Block, Heading, Side, display, equation, listed, words
from glmsym.render.maths.letters import bold
from glmsym.render.maths.source import TIMES, width
from glmsym.render.scene import expectation
from glmsym.render.sections.regression import Regression

_WIDEST_RESIDUAL, _WIDEST_WEIGHT = 16, 30  # in ems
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
        weights, x = model.of_row("weights"), model.of_row("features")
        square = rf"{x}{TIMES}({x})^\top" if "^" in x else rf"{x}{TIMES}{x}^\top"
        condition = (
            f"The weights of observation ${letters.row_index}$ form a symmetric matrix ${weights}$, and it adds the "
            rf"Kronecker product $-{weights} \otimes {square}$ to the Hessian. "
            f"So ${model.total}$ is concave if every ${weights}$ is positive semidefinite. "
        )
    if verdict.status == "proved":
        kind = "weight is a positive multiple of a variance" if calculus.is_scalar else "is a covariance matrix"
        finding = (
            f"Here each {kind}, because the natural parameter is linear in the predictor. "
            "Any local maximum is therefore global."
        )
    elif verdict.status != "refuted" and calculus.is_weight_never_negative:
        yield from _by_signs(model, condition)
        return
    elif verdict.status == "agrees":
        points = re.sub(r"\D", "", verdict.detail)
        finding = (
            "Under this link that is not automatic. "
            f"It was checked numerically, not proved: it held at all {points} points tried. "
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


def _by_signs(model: Regression, condition: str) -> Iterator[Block]:
    (weight,), in_predictor = model.calculus.weights, model.show(model.calculus.weight_in_predictor)
    conclusion = "Any local maximum is therefore global."
    bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(weight)]
    if "-" not in model.show(weight) or (weight.is_Mul and all(len(sp.Add.make_args(base)) < 3 for base in bases)):
        yield words(f"{condition}Here none is, since no part of its formula can be. {conclusion}")
    elif width(in_predictor) < _WIDEST_WEIGHT:
        yield words(f"{condition}Here none is, as its formula in the predictor shows:")
        yield display(equation(model.of_one("weight"), in_predictor))
        yield words(conclusion)
    else:
        yield words(
            f"{condition}Here none is: as one fraction in the predictor, it has no negative factor. {conclusion}"
        )


def _in_letters(model: Regression, detail: str) -> str:
    """A counterexample, with the document's letters for the engine's names."""
    symbols = (*model.scene.model.known, *model.scene.model.response, *model.link.eta)
    letters = {symbol.name: model.letters.of[symbol] for symbol in symbols}

    def value(match: re.Match[str]) -> str:
        number = re.sub(r"[0-9]*\.?[0-9]+(e[-+][0-9]+)?", lambda digits: f"{float(digits[0]):.3g}", match[2])
        return f"${letters[match[1]]}$ is {number.replace('-', '−')}"

    values = [value(match) for match in re.finditer(r"(\w+) = (\([^)]*\)|[^,]+)", detail)]
    return f"{detail.partition(' at ')[0]} where {listed(values)}"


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
    yield words(
        f"Collect the predictors of an observation in the vector ${eta}$ and its scores in ${score}$, "
        "and give it the working response"
    )
    yield display(equation(working, f"{eta} + ({weights})^{{-1}} {score}"))
    scoring = " Fisher scoring replaces each weight matrix by its expectation, which is positive semidefinite."
    yield words(
        f"With ${working}$ and ${weights}$ held fixed, the update is the ${model.theta}$ that minimises "
        rf"${model.over_rows} ({working} - {eta})^\top {weights} ({working} - {eta})$. "
        "Repeating this with fresh weights and responses is iteratively reweighted least squares (IRLS).",
        scoring * (not model.calculus.likelihood.is_canonical),
    )


def _with_weights(model: Regression) -> Iterator[Block]:
    letters, calculus, theta = model.letters, model.calculus, model.theta
    solve, response = rf"({model.gram})^{{-1}} {model.design}^\top", bold(letters["working_response"])
    yield words("Newton's method repeats the update")
    yield display(equation(theta, Side(model.update, relation=_BECOMES), f"{theta} + {solve} {model.scores}"))
    yield words("Give each observation the working response")
    (weight,) = calculus.weights
    yield display(equation(model.of_row("working_response"), *_working_response(model, model.of_row("weight"), weight)))
    yield words(f"The update is then the weighted least-squares fit of their vector ${response}$ on ${model.design}$:")
    yield display(equation(theta, Side(f"{solve} {letters['weights']} {response}", relation=_BECOMES)))
    if not weight.free_symbols <= set(model.scene.model.known) or _fixed_response(model, weight) is None:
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
    is_short = width(text) < _WIDEST_RESIDUAL and text.count(r"\frac") < 2
    is_short = is_short and not residual.has(*model.calculus.score_symbols)
    spelled = f"{eta} - {text[1:]}" if text.startswith("-") else f"{eta} + {text}"
    fixed = _fixed_response(model, weight)
    named = rf"{eta} + \frac{{{model.of_row('score')}}}{{{name}}}"
    return named, spelled * is_short if fixed is None else model.row(fixed)


def _fixed_response(model: Regression, weight: sp.Expr) -> sp.Expr | None:
    """The working response, if the predictor cancels from it."""
    calculus, (eta,) = model.calculus, model.link.eta
    working = eta + calculus.working_residual(weight)
    if width(model.show(working)) > _WIDEST_RESIDUAL:
        return None
    fixed = sp.expand_mul(working.xreplace(calculus.definitions))
    is_fixed = fixed.free_symbols <= {model.scene.model.y, *model.scene.model.known}
    return fixed if is_fixed and model.scene.holds(fixed, working) else None
