"""The forms in which the generated code evaluates the log-likelihood and its derivatives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from glmsym.core.functions import TABLE, Group, LogAbs, LogPhi, Phi, Probit, spelled_out
from glmsym.core.nodes import Below, Peak
from glmsym.render.blocks import Block, Code, Heading, display, equation, words
from glmsym.render.maths.letters import Letter
from glmsym.render.maths.printer import code_name
from glmsym.render.maths.source import width
from glmsym.render.scene import Named, Scene
from glmsym.render.sections.regression import Regression

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

_WIDEST = 45  # in ems
_WHY = "Typed as they stand, these formulas can overflow or lose digits when a predictor is far from zero. "


def stable_forms(model: Regression, kernel: "Kernel") -> Iterator[Block]:
    yield Heading("Stable forms")
    everything = sp.Tuple(kernel.objective, kernel.base, kernel.gradient, kernel.hessian)
    if not _is_rewritten(everything):
        yield words("The generated code evaluates these formulas from the predictor, and needs no special routine.")
        return
    shown, left_out = {}, [] if model.calculus.is_scalar else [sp.Tuple(kernel.hessian)]
    for name, form, recorded in _forms(model, kernel):
        is_plain = all(len(call.args) == 1 for call in _stable_calls(form)) and not form.has(Below)
        if _is_rewritten(form) and is_plain and width(model.row(form)) < _WIDEST and model.scene.holds(form, recorded):
            shown[name] = form
        else:
            left_out.append(form)
    functions = _stable_functions(sp.Tuple(*shown.values()))
    if defined := [function for function in functions if function is not LogPhi]:
        yield words(_WHY + "The generated code has accurate routines for")
        yield _definitions(model.scene, defined)
    if shown:
        yield words("and it evaluates" if defined else _WHY + "The generated code evaluates")
        yield display(*(equation(name, model.row(form)) for name, form in shown.items()))
    remarks: list[str | Code] = [] if shown else [_WHY]
    remarks += [r"It computes $\log \Phi$ directly, and never from $\Phi$. "] * (LogPhi in functions)
    remarks += ["Subtracting the largest predictor keeps every exponential at most 1. "] * everything.has(Peak)
    if _is_rewritten(rest := sp.Tuple(*left_out)):
        remarks += [f"The code's {'other ' * bool(shown)}forms are not printed here: ", Code("glmsym generate")]
        remarks += [" writes them. ", *_described(rest)]
    if remarks:
        yield words(*remarks)


def _forms(model: Regression, kernel: "Kernel") -> Iterator[tuple[str, sp.Expr, sp.Expr]]:
    """Each quantity's name, its form in the code, and its form in the derivation."""
    likelihood, scale = model.calculus.likelihood, kernel.dispersion or sp.S.One
    forms = [(model.of_row("contribution"), kernel.objective / scale + kernel.base, likelihood.log_likelihood)]
    for entry, form, recorded in zip(model.entries, kernel.gradient, likelihood.gradient, strict=True):
        forms.append((model.of_row("score", entry), form / scale, recorded))
    if model.calculus.is_scalar and likelihood.kink is None:
        forms.append((model.of_row("weight"), -kernel.hessian[0][0] / scale, -likelihood.hessian[0][0]))
    for name, form, recorded in forms:
        for symbol, definition in reversed(kernel.definitions.items()):
            form = form.xreplace({symbol: definition})
        yield name, form.replace(Group, lambda inner: inner), recorded


def _definitions(scene: Scene, functions: list[sp.FunctionClass]) -> Block:
    argument = Named("argument", real=True)
    scene.letters.of[argument] = Letter(scene.letters.take("t", "s", "q"))
    calls = [function(argument) for function in functions]
    return display(*(equation(scene.show(call), scene.show(spelled_out(call, keep=(Phi,)))) for call in calls))


def _described(forms: sp.Basic) -> Iterator[str | Code]:
    names = [code_name(function) for function in _stable_functions(forms)]
    for position, name in enumerate(names):
        yield "They call " if position == 0 else " and " if position == len(names) - 1 else ", "
        yield Code(name)
    yield ". " * bool(names)
    yield "They switch between equal expressions, each accurate on its own range." * forms.has(Below)


def _is_rewritten(expression: sp.Basic) -> bool:
    return bool(_stable_calls(expression) or expression.has(Peak, Below))


def _stable_calls(expression: sp.Basic) -> list[sp.Expr]:
    calls = (node for node in expression.atoms(sp.Function) if node.func in TABLE)
    return [node for node in calls if TABLE[node.func].meaning and node.func not in (Group, LogAbs, Phi, Probit)]


def _stable_functions(expression: sp.Basic) -> list[sp.FunctionClass]:
    return sorted({node.func for node in _stable_calls(expression)}, key=code_name)
