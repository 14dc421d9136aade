"""Finding the maximum: concavity, Newton's method, and the forms in which the code evaluates it all."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from glmsym.core.functions import TABLE, Group, LogAbs, LogPhi, Phi, Probit
from glmsym.core.nodes import Below, Peak, ZeroSum
from glmsym.render.blocks import Block, Code, Heading, Side, display, equation, words
from glmsym.render.maths.letters import Letter
from glmsym.render.maths.printer import code_name
from glmsym.render.maths.source import TIMES, width
from glmsym.render.scene import Named, expectation
from glmsym.render.sections.regression import Regression

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

_WIDEST_STABLE_FORM, _WIDEST_RESIDUAL = 45, 16  # in ems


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
            f"The weights of one observation form a symmetric matrix ${model.of_row('weights')}$, and ${model.total}$ is "
            "concave if every such matrix is positive semidefinite. "
        )
    if verdict.status == "proved":
        kind = (
            "each weight is a positive multiple of a variance" if calculus.is_scalar else "each is a covariance matrix"
        )
        finding = f"Here {kind}, because the natural parameter is linear in the predictor. Any local maximum is therefore global."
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
    letters, calculus, row, theta = model.letters, model.calculus, model.row, model.theta
    eta, score, weight, working = map(model.of_row, ("linear_predictor", "score", "weight", "working_response"))
    update = Side(model.update, relation=r"\leftarrow")
    yield Heading("Newton's method")
    if not calculus.is_scalar:
        weights = model.of_row("weights")
        yield words(f"Stack the coefficients into one vector ${theta}$. Newton's method repeats the update")
        yield display(equation(theta, update))
        yield words(
            f"Each step is a generalised least-squares fit of the predictors to the working response ${working} = {eta} + "
            f"({weights})^{{-1}} {score}$, with the weight matrix ${weights}$. Both change with ${theta}$, so this is "
            "iteratively reweighted least squares (IRLS)."
            + " Fisher scoring puts the expectation of each weight matrix in its place, which is never indefinite."
            * (not calculus.likelihood.is_canonical)
        )
        return
    solve, response = rf"({model.gram})^{{-1}} {model.design}^\top", letters["working_response"]
    step = f"{theta} + {solve} {letters['score']}"
    yield words("Newton's method repeats the update")
    yield display(equation(theta, update, step))
    yield words("Define the working response")
    residual = calculus.working_residual(calculus.weights[0])
    is_constant = not calculus.weights[0].free_symbols - set(model.scene.model.known)
    exact = (model.link.eta[0] + residual).xreplace(calculus.definitions).expand()
    is_one_step = (
        is_constant and not exact.has(*model.link.eta) and model.scene.holds(exact, model.link.eta[0] + residual)
    )
    is_short = width(row(residual)) < _WIDEST_RESIDUAL and not residual.has(*calculus.score_symbols)
    spelled = row(exact) if is_one_step else _plus(eta, row(residual)) * is_short
    yield display(equation(working, rf"{eta} + \frac{{{score}}}{{{weight}}}", spelled))
    yield words(f"Then the update is the weighted least-squares fit of ${response}$ on ${model.design}$:")
    yield display(equation(theta, Side(f"{solve} {letters['weights']} {response}", relation=update.relation)))
    if is_one_step:
        yield words(
            f"Neither ${response}$ nor the weights depend on ${theta}$, so one step reaches the maximum: this is least squares."
        )
    else:
        yield words(
            "Repeating the fit with fresh weights and responses is iteratively reweighted least squares (IRLS)."
        )
    if calculus.information is not None and not calculus.likelihood.is_canonical:
        yield words(
            f"Under this link the weights depend on ${model.scene.response}$. Fisher scoring replaces each by its expectation, "
            "which is never negative. The weight and the working response become"
        )
        expected = expectation(weight)
        yield display(
            equation(expected, row(calculus.information)),
            equation(
                rf"{eta} + \frac{{{score}}}{{{expected}}}",
                _plus(eta, row(calculus.working_residual(calculus.information))),
            ),
        )


def _plus(first: str, second: str) -> str:
    return f"{first} - {second[1:]}" if second.startswith("-") else f"{first} + {second}"


def stable_forms(model: Regression, kernel: "Kernel") -> Iterator[Block]:
    scene, row, likelihood = model.scene, model.row, model.calculus.likelihood
    scale = kernel.dispersion or sp.S.One
    forms = {model.of_row("contribution"): (kernel.objective / scale + kernel.base, likelihood.log_likelihood)}
    for entry, stable, recorded in zip(model.entries, kernel.gradient, likelihood.gradient, strict=True):
        forms[model.of_row("score", entry)] = stable / scale, recorded
    if model.calculus.is_scalar:
        forms[model.of_row("weight")] = -kernel.hessian[0][0] / scale, -likelihood.hessian[0][0]
    everything = sp.Tuple(kernel.objective, kernel.base, kernel.gradient, kernel.hessian)
    yield Heading("Stable forms")
    if not _stable_functions(everything) and not everything.has(Peak, Below):
        yield words(
            "The generated code evaluates these quantities directly from the predictor. None needs a special form."
        )
        return
    shown, plain = {}, 0
    for name, (stable, recorded) in forms.items():
        stable = stable.xreplace(kernel.definitions).xreplace(kernel.definitions).replace(Group, lambda inner: inner)
        is_plain = all(len(node.args) == 1 for node in _stable_calls(stable)) and not stable.has(Below, ZeroSum)
        if not _stable_calls(stable) and not stable.has(Peak, Below):
            plain += 1
        elif is_plain and width(row(stable)) < _WIDEST_STABLE_FORM and scene.holds(stable, recorded):
            shown[name] = stable
    opening = "Typed as they stand, these formulas can overflow or lose digits when a predictor is far from zero. "
    functions = _stable_functions(sp.Tuple(*shown.values()))
    if shown:
        argument = Named("argument", real=True)
        scene.letters.of[argument] = Letter(scene.letters.take("t", "s", "q"))
        defined = [function for function in functions if function is not LogPhi]
        if defined:
            yield words(opening + "The generated code has accurate routines for")
            yield display(*(equation(scene.show(f(argument)), scene.show(TABLE[f].meaning(argument))) for f in defined))  # type: ignore[misc]
        yield words("and it evaluates" if defined else opening + "The generated code evaluates")
        yield display(*(equation(name, row(stable)) for name, stable in shown.items()))
    remarks: list[str | Code] = [] if shown else [opening]
    remarks += [r"It computes $\log \Phi$ directly, and never from $\Phi$. "] * (LogPhi in functions)
    remarks += ["Subtracting the largest predictor keeps every exponential at most 1. "] * everything.has(Peak)
    if len(shown) + plain < len(forms) or not model.calculus.is_scalar:
        remarks.append(
            "The code's other forms are not printed here. " if shown else "The code's forms are too long to print. "
        )
        if others := [f for f in _stable_functions(everything) if f not in functions]:
            names = [Code(code_name(function)) for function in others]
            remarks += ["They call ", *(part for name in names for part in (name, ", "))][:-1] + [". "]
        remarks += ["They switch between equal expressions, each accurate on its own range. "] * everything.has(Below)
    if remarks:
        yield words(
            *remarks, *(["See them with ", Code("glmsym generate"), "."] if len(shown) + plain < len(forms) else [])
        )


def _stable_calls(expression: sp.Basic) -> list[sp.Expr]:
    calls = (node for node in sp.ordered(expression.atoms(sp.Function)) if node.func in TABLE)
    return [node for node in calls if TABLE[node.func].meaning and node.func not in (Group, LogAbs, Phi, Probit)]


def _stable_functions(expression: sp.Basic) -> list[sp.FunctionClass]:
    return sorted({node.func for node in _stable_calls(expression)}, key=code_name)
