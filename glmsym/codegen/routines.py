"""The body of each generated function, as lines of NumPy."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from glmsym.codegen.bundle import runtime_names
from glmsym.codegen.layout import statement
from glmsym.core.nodes import rank
from glmsym.core.numpy_form import Printer
from glmsym.derivation.link import trials_symbol
from glmsym.derivation.moments import Matrix, Vector
from glmsym.derivation.pipeline import Derivation
from glmsym.derivation.probes import extended
from glmsym.lower.kernel import Kernel
from glmsym.lower.naming import Namer, variable

_MODULE_NAMES = {
    "np",
    "special",
    "known",
    "j",
    "eta",
    "y",
    "FAMILY",
    "information",
    "log_likelihood",
    "saturated",
    "fitted",
}


@dataclass(frozen=True)
class Result:
    """A scalar, a vector or a matrix, and the statement that it goes into: "return", "yield" or "name =" ."""

    entries: sp.Expr | Vector | Matrix
    lead: str = "return"
    in_eta: bool = False  # its axes are those of eta, which has no entry for a reference class


class Writer:
    """Writes signatures and bodies for one model."""

    def __init__(self, derivation: Derivation, kernel: Kernel) -> None:
        self.model, self.kernel = derivation.model, kernel
        self.link, _ = derivation.glm()
        self.reserved = _MODULE_NAMES | set(runtime_names())
        self.names: dict[sp.Expr, str] = {symbol: symbol.name for symbol in (*self.model.response, *self.link.eta)}
        for symbol in self.model.known:
            self.names[symbol] = variable(symbol.name, {*self.reserved, *self.names.values()})
        # A name that cannot be a Python parameter still works as a keyword, by way of **known.
        self.awkward = [s for s in self.model.known if self.names[s] != s.name or keyword.iskeyword(s.name)]
        self.implied = trials_symbol(self.model) if self.model.support.kind == "counts" else None
        points = list(self.link.points)
        for symbol, definition in kernel.definitions.items():
            points = list(extended(points, {symbol: definition}))
        self.namer = Namer(_roles(derivation), points, kernel.definitions)

    def signature(self, *positional: str) -> str:
        defaults = {self.kernel.dispersion: "=1.0", self.implied: "=None" if "y" in positional else "=1"}
        keywords = [s.name + defaults.get(s, "") for s in self.model.known if s not in self.awkward]
        return ", ".join(
            [
                *positional,
                *(["*", *keywords] if keywords and positional else keywords),
                *["**known"] * bool(self.awkward),
            ]
        )

    def passing(self, *positional: str, without: sp.Symbol | None = None) -> str:
        """Arguments that hand the known parameters on."""
        keywords = [f"{s.name}={s.name}" for s in self.model.known if s not in self.awkward and s != without]
        return ", ".join([*positional, *keywords, *["**known"] * bool(self.awkward)])

    def body(self, positional: Sequence[str], results: Sequence[Result], *, convert: bool = True) -> list[str]:
        groups = [_listed(result.entries) for result in results]
        names = dict(self.names)
        stages = self.namer.stages(groups, names, self.reserved)
        assigned = dict(self.names)
        printer, lines = Printer(assigned), []
        for stage, result in zip(stages, results, strict=True):
            for node in stage.assignments:
                lines += statement(f"{names[node]} =", printer.definition(self.kernel.definitions.get(node, node))[0])
                assigned[node] = names[node]
            lines += self._result(result, printer, positional)
        return self._preamble(positional, "\n".join(lines), convert) + lines

    def _preamble(self, positional: Sequence[str], code: str, convert: bool) -> list[str]:
        def is_used(name: str) -> bool:
            return re.search(rf"(?<![\w.]){re.escape(name)}\b(?!=)", code) is not None

        model, eta = self.model, self.link.eta
        known = [symbol for symbol in model.known if is_used(self.names[symbol])]
        lines = [f'{self.names[symbol]} = known["{symbol.name}"]' for symbol in known if symbol in self.awkward]
        if self.implied in known and "y" in positional:
            name = self.names[self.implied]
            lines.append(f"{name} = np.sum(y, axis=-1) if {name} is None else {name}")
        # The solver hands over arrays, but a known parameter beside a vector must take a new axis.
        converted = [*positional] * convert + [self.names[symbol] for symbol in known] * (
            convert or model.size is not None
        )
        lines += [f"{', '.join(converted)} = floats({', '.join(converted)})"] * bool(converted)
        for whole, parts in (("y", model.response), ("eta", eta)):
            if whole in positional and (len(parts) > 1 or (model.support.size == 1 and whole == "y")):
                unpacked = [symbol.name if is_used(symbol.name) else "_" for symbol in parts]
                lines += statement(
                    f"{', '.join(unpacked)}{',' * (len(parts) == 1)} =", f"entries({whole}, {len(parts)})"
                ) * (set(unpacked) != {"_"})
        if self.link.has_reference and "eta" in positional:
            lines.append("eta = with_reference(eta)")
        if model.support.kind == "classes" and "y" in positional and is_used("y"):
            lines.append("y = one_hot(y, eta.shape[-1])")
        return lines

    def _result(self, result: Result, printer: Printer, positional: Sequence[str]) -> list[str]:
        entries, whole = _listed(result.entries), sp.Tuple(*_listed(result.entries))
        varies = (
            whole.has(*self.link.eta, *self.kernel.definitions) or "eta" not in positional or result.lead.endswith("=")
        )
        texts = [printer(entry) for entry in entries]
        if not varies:
            texts[0] = f"per_row({texts[0]}, {'eta[..., 0]' if len(self.link.eta) > 1 else 'eta'})"
        if len(entries) == 1:
            axes = rank(entries[0]) if result.in_eta and self.link.has_reference else 0
            return statement(result.lead, f"{printer(entries[0], 3)}[...{', :-1' * axes}]" if axes else texts[0])
        builder = "symmetric_matrices" if isinstance(result.entries[0], tuple) else "row_vectors"
        line = f"{result.lead} {builder}({', '.join(texts)})"
        if len(line) <= 110:
            return [line]
        return [
            f"{result.lead} {builder}(",
            *(part for text in texts for part in statement("", text, inside=True)),
            ")",
        ]


def _listed(entries: sp.Expr | Vector | Matrix) -> list[sp.Expr]:
    """A scalar alone, a vector's entries, or a matrix's upper triangle."""
    if not isinstance(entries, tuple):
        return [entries]
    return [e for i, row in enumerate(entries) for e in row[i:]] if isinstance(entries[0], tuple) else list(entries)


def _roles(derivation: Derivation) -> dict[str, sp.Expr]:
    """The quantities that have a name in the model, in eta."""
    model, (link, _) = derivation.model, derivation.glm()
    roles = {parameter.name: expression for parameter, expression in link.parameters.items()}
    if derivation.moments.mean and model.is_univariate:
        mean = derivation.moments.mean[0].xreplace(link.parameters)
        roles = {"mu": mean} | roles if len(roles) == 1 else roles
        roles |= {"mean_of_y": mean, "residual": model.y - mean}
    for name, expression in list(roles.items()):
        name = "lam" if name == "lambda" else name
        roles |= {
            f"one_minus_{name}": 1 - expression,
            f"inverse_{name}": 1 / expression,
            f"log_{name}": sp.log(expression),
        }
        roles |= {f"{name}_squared": expression**2}
    if derivation.moments.variance and model.is_univariate:
        roles["variance_of_y"] = derivation.moments.variance[0][0].xreplace(link.parameters)
    if derivation.form and derivation.form.log_partition is not None:
        roles["log_partition"] = derivation.form.log_normaliser.xreplace(link.parameters)
    return roles
