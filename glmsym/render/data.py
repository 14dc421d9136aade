"""A derivation as JSON, with each expression in SymPy's syntax."""

import json
import keyword
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from glmsym.derivation.pipeline import Derivation
from glmsym.derivation.roles import by_role
from glmsym.derivation.standard import defining_sum, standard


class _Printer(StrPrinter):
    """Text that reads back the same when the spec's own names stand for its symbols."""

    def __init__(self, names: set[str]) -> None:
        super().__init__()
        self.names = names

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return f"Symbol({symbol.name!r})" if keyword.iskeyword(symbol.name) else str(symbol.name)

    def _print_Exp1(self, number: sp.Expr) -> str:
        return "exp(1)"

    def _print_Function(self, call: sp.Function) -> str:
        is_shadowed = call.func.__name__ in self.names
        if is_shadowed and isinstance(call, sp.gamma):
            return f"factorial({self._print(call.args[0] - 1)})"
        if is_shadowed and isinstance(call, sp.beta):
            return f"({self._print(call.rewrite(sp.gamma))})"
        return str(super()._print_Function(call))


def as_json(derivation: Derivation) -> str:
    model, obstacle = derivation.model, derivation.obstacle
    printer = _Printer({symbol.name for symbol in (*model.parameters, *model.known)})

    def text(value: Any) -> Any:
        return (
            [text(part) for part in value]
            if isinstance(value, tuple)
            else None
            if value is None
            else printer.doprint(value)
        )

    is_member = None if obstacle and obstacle.kind == "undecided" else obstacle is None
    data: dict[str, Any] = {"name": model.spec.name, "exponential_family": is_member}
    data |= {"reason": obstacle.reason} if obstacle else {}
    data |= {"parameters": list(map(str, model.parameters)), "known": list(map(str, model.known))}
    data |= {"link": derivation.link.name} if derivation.link else {"link": None, "why_no_link": derivation.why_no_link}
    data |= {role: text(standard(value, model)) for role, value in by_role(derivation).items()}
    if derivation.form is not None and derivation.form.log_partition is None:
        data["log_partition"] = text(defining_sum(derivation.form, model))
    data["steps"] = [
        {"rule": s.rule, "verdict": s.verdict.status, "detail": s.verdict.detail} for s in derivation.steps
    ]
    return json.dumps(data, indent=2, ensure_ascii=False)
