"""The forms in which the generated code evaluates the log-likelihood and its derivatives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from glmsym.core.functions import NAMED, TABLE, Group, LogAbs, LogPhi, Probit, ZetaExcess, spelled_out
from glmsym.core.nodes import Below, Peak, Terms, When
from glmsym.render.blocks import Block, Code, Equation, Heading, display, equation, joint, listed, words
from glmsym.render.maths.arrangement import lettered
from glmsym.render.maths.letters import Letter
from glmsym.render.maths.printer import code_name
from glmsym.render.maths.source import width
from glmsym.render.scene import Named, Scene, upper_triangle
from glmsym.render.sections.regression import Regression

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

_ROOM = (130, 70, 45)  # in ems, for the log-likelihood, a score and a weight
_WIDEST_CASES = 24  # which cannot be broken across lines
_WHY = "Typed as they stand, these formulas can overflow or lose digits when a predictor is far from zero. "
_FALLBACK = (
    Code("glmsym generate"),
    " tests the code against the density in high precision. If double precision proves too little, the code finds "
    "the doubtful observations and computes them again with more digits, or states a narrower range of predictors.",
)


class _Form(NamedTuple):
    name: str
    code: sp.Expr
    recorded: sp.Expr  # by the derivation


class _Routines:
    """The code's routines as functions of the document. One whose name is several words gets a letter."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.arguments = [Named(f"argument {position}", real=True) for position in range(3)]
        self.calls: dict[sp.Expr, sp.FunctionClass] = {}  # by a call on `arguments`
        self.shorthands: dict[sp.Symbol, Equation] = {}

    def named(self, form: sp.Expr) -> sp.Expr:
        if not form.args:
            return form
        if isinstance(form, Peak):
            return self.shorthand(form, "M", "c")
        if not _is_routine(form) or form.func is LogPhi:
            return form.func(*map(self.named, form.args))
        generic, values = form, list[sp.Expr]()
        for position, argument in enumerate(form.args):  # a number, or a function of another argument, stays inside
            if not generic.args[position].free_symbols <= set(self.arguments):
                generic = generic.xreplace({generic.args[position]: self._argument(len(values))})
                values.append(argument)
        if generic not in self.calls:
            is_word = code_name(form.func).isalnum() and generic.args == (self.arguments[0],)
            self.calls[generic] = form.func if is_word else lettered(self.scene.letters.take(*"FGQUSP"))
        return self.calls[generic](*map(self.named, values)) if values else spelled_out(form)

    def shorthand(self, value: sp.Expr, *letters: str) -> sp.Symbol:
        symbol = Named(str(value), real=True)
        if symbol not in self.shorthands:
            self.scene.letters.of[symbol] = Letter(self.scene.letters.take(*letters))
            self.shorthands[symbol] = equation(self.scene.show(symbol), self.scene.show(value))
        return symbol

    def _argument(self, position: int) -> sp.Symbol:
        letters, argument = self.scene.letters, self.arguments[position]
        if argument not in letters.of:
            letters.of[argument] = Letter(letters.take("t", "s", "q", "c", "r"))
        return argument

    def definitions(self) -> Iterator[Equation]:
        for call, function in self.calls.items():
            left = function(*(argument for argument in self.arguments if call.has(argument)))
            yield equation(self.scene.show(left), self.scene.show(spelled_out(call, keep=(*NAMED, ZetaExcess))))

    def credits(self) -> Iterator[str | Code]:
        """Which routine each letter stands for."""
        letters = sp.sift([call for call in self.calls if self.calls[call] != call.func], lambda call: call.func)
        for position, (routine, calls) in enumerate(letters.items()):
            yield joint(position, len(letters), "The routine ")
            yield Code(code_name(routine))
            yield " computes " + listed([f"${self.calls[call].letter}$" for call in calls])
        yield ". " * bool(letters)


def stable_forms(model: Regression, kernel: "Kernel") -> Iterator[Block]:
    yield Heading("Stable forms")
    everything = sp.Tuple(kernel.objective, kernel.base, kernel.gradient, kernel.hessian)
    series = "The generated code adds up each series from the logarithms of its terms, so that none overflows. "
    if not _is_rewritten(everything):
        plain = "The generated code evaluates these formulas in terms of the predictor, with no special routine. "
        yield words(series if everything.has(Terms) else plain, *_FALLBACK)
        return
    shown, left_out = dict[str, sp.Expr](), list[sp.Expr]()
    for room, group in zip(_ROOM, _forms(model, kernel), strict=True):
        forms = [form for form in group if _is_rewritten(form.code)]
        if all(_is_printable(model, form, room) for form in forms):
            shown |= {form.name: form.code for form in forms}
        else:
            left_out += [form.code for form in forms]
    routines = _Routines(model.scene)
    if (sign := _sign_of_label(model, sp.Tuple(*shown.values()))) is not None:
        letter = routines.shorthand(sign, "s", "c")
        shown = {name: form.xreplace({sign: letter, -sign: -letter}) for name, form in shown.items()}
    equations = [equation(name, model.show(routines.named(form))) for name, form in shown.items()]
    equations[:0] = routines.shorthands.values()
    if routines.calls:
        yield words(_WHY + "The generated code has accurate routines for")
        yield display(*routines.definitions())
    if shown:
        yield words("With them it evaluates" if routines.calls else _WHY + "The generated code evaluates")
        yield display(*equations)
    remarks: list[str | Code] = [*routines.credits()] if shown else [_WHY]
    remarks += [r"The code computes $\log \Phi$ directly, and never from $\Phi$. "] * everything.has(LogPhi)
    remarks += ["Subtracting the largest predictor keeps every exponential at most 1. "] * everything.has(Peak)
    remarks += [series] * everything.has(Terms)
    if left_out:
        remarks += [f"The code's {'other ' * bool(shown)}forms are not printed here. "]
        remarks += _described(sp.Tuple(*left_out))
    if any(remarks):
        yield words(*remarks)
    yield words(*_FALLBACK)


def _forms(model: Regression, kernel: "Kernel") -> tuple[list[_Form], ...]:
    """The log-likelihood, the scores and the weights."""
    likelihood, scale, entries = model.calculus.likelihood, kernel.dispersion or sp.S.One, model.entries

    def form(code: sp.Expr, recorded: sp.Expr, role: str, *indexes: str) -> _Form:
        for symbol, definition in reversed(kernel.definitions.items()):
            code = code.xreplace({symbol: definition})
        sign, cases = code.as_coeff_Mul()
        if isinstance(cases, Below | When):
            code = cases.func(*cases.args[:2], *(sign * case for case in cases.args[2:]))
        return _Form(model.of_one(role, *indexes), code.replace(Group, lambda inner: inner), recorded)

    scores = zip(kernel.gradient, likelihood.gradient, entries, strict=True)
    pairs = upper_triangle(len(entries)) if likelihood.kink is None and model.scene.model.size is None else []
    return (
        [form(kernel.objective / scale + kernel.base, likelihood.log_likelihood, "contribution")],
        [form(code / scale, recorded, "score", entry) for code, recorded, entry in scores],
        [
            form(-kernel.hessian[a][b] / scale, -likelihood.hessian[a][b], "weight", entries[a], entries[b])
            for a, b in pairs
        ],
    )


def _sign_of_label(model: Regression, forms: sp.Tuple) -> sp.Expr | None:
    """A binary response as -1 or 1, if the forms use it."""
    sign = 2 * model.scene.model.y - 1
    return sign if model.calculus.is_binary and (forms.has(sign) or forms.has(-sign)) else None


def _is_printable(model: Regression, form: _Form, room: float) -> bool:
    fits = width(model.show(form.code)) < (_WIDEST_CASES if form.code.has(Below) else room)
    return fits and not form.code.has(Terms) and model.scene.holds(form.code, form.recorded)


def _described(forms: sp.Basic) -> Iterator[str | Code]:
    names = sorted({code_name(node.func) for node in forms.atoms(sp.Function) if _is_routine(node)})
    for position, name in enumerate(names):
        yield joint(position, len(names), "They call ")
        yield Code(name)
    yield ". " * bool(names)
    yield "They switch between equal expressions, each on the range where it loses fewest digits." * forms.has(Below)


def _is_rewritten(expression: sp.Basic) -> bool:
    return any(map(_is_routine, expression.atoms(sp.Function))) or expression.has(Peak, Below)


def _is_routine(node: sp.Basic) -> bool:
    return node.func in TABLE and bool(TABLE[node.func].meaning) and node.func not in (Group, LogAbs, Probit, *NAMED)
