"""Which letter stands for what. No letter gets two meanings in one document."""

import re
import string
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import sympy as sp

from glmsym.core.functions import Hurwitz, Phi, Probit, Tricomi, ZetaExcess
from glmsym.core.nodes import Series
from glmsym.derivation.pipeline import Derivation
from glmsym.spec.notations import Notation

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for case, names in (("SMALL", _SMALL), ("CAPITAL", _CAPITAL))
    for name in names.split()
}

# The letters that textbooks use for a parameter that a spec names with a word, or by a letter that is taken.
_CUSTOMARY = {
    "dispersion": r"\phi \tau",
    "precision": r"\phi \tau",
    "trials": "n m N",
    "shape": r"k \alpha",
    "scale": r"s \sigma",
    "rate": r"\lambda",
    "location": r"\xi",
    "mean": r"\mu",
    "variance": "v",
    "sigma2": "v",
    "sd": r"\sigma",
    "df": r"\nu",
    "lam": r"\lambda",
    "lamda": r"\lambda",
    "lmbda": r"\lambda",
    "sig": r"\sigma",
    "phi": r"\kappa",
    "theta": r"\kappa",
    "a": r"\alpha",
    "b": r"\beta",
    "n": "m",
}
_UNFIT = ("d", "o", "O", "E")  # they look like a differential, a zero and an expectation
_SPARE = [
    *(f"\\{name}" for name in ("nu", "kappa", "tau", "rho", "omega", "xi", "gamma", "alpha", "chi", "zeta")),
    *(letter for letter in reversed(string.ascii_uppercase + string.ascii_lowercase) if letter not in _UNFIT),
]

# The roles that make a notation what it is keep their letters; every other role gives way to the spec.
_TEMPLATE = (
    "response",
    "natural_parameter",
    "sufficient_statistic",
    "base_measure",
    "log_base_measure",
    "log_partition",
    "normaliser",
    "linear_predictor",
    "dispersion",
    "features",
)
_ROLES = {
    "density": "f p P",
    "log_likelihood": "",
    "contribution": "L",
    "coefficients": r"\beta \gamma w",
    "design": "D Z",
    "rows": "n N m M",
    "mean": r"\tau \nu",
    "variance_function": "V",
    "link": "",
    "linear_predictor": r"z \zeta \xi",
    "score": "u s r",
    "weight": "w r c",
    "hessian": "H",
    "direction": "v q",
    "working_response": "z t q r",
}


class Letter(NamedTuple):
    base: str
    subscript: str = ""

    def __str__(self) -> str:
        return scripted(self.base, [self.subscript])


def scripted(base: str, subscripts: Iterable[str], superscript: str = "") -> str:
    parts = [part for part in subscripts if part]
    below = ("," if any(len(part) > 1 for part in parts) else "").join(parts)
    return base + (f"_{braced(below)}" if below else "") + superscript


def bold(letter: str) -> str:
    return rf"\mathbf{{{letter}}}" if len(letter) == 1 else rf"\boldsymbol{{{letter}}}"


def braced(script: str) -> str:
    return script if len(script) == 1 else f"{{{script}}}"


class Letters:
    """`letters[role]` is the LaTeX for a role, and `letters.of[symbol]` the letter of a symbol in an expression."""

    def __init__(self, derivation: Derivation, notation: Notation) -> None:
        model, given = derivation.model, dict(notation.symbols)
        self.row = given["row"]
        self.row_index = re.sub(r"\W|_", "", self.row)
        self._taken = {"e", "d", r"\pi", r"\psi", r"\Gamma", self.row_index, *self._function_letters(derivation)}
        given.setdefault("sufficient_statistic", "T")
        self._roles = {role: given[role] for role in _TEMPLATE if role in given}
        self._taken |= set(self._roles.values())

        self.of = {y: Letter(self["response"], y.name[1:]) for y in model.response}
        scaled = derivation.dispersion
        if "dispersion" in self and scaled and scaled.scale == scaled.dispersion:
            self.of[scaled.scale] = Letter(self["dispersion"])
        self._name_symbols(derivation, given["mean"])

        if "linear_predictor" not in self and _predictor_is_natural(derivation):
            self._roles["linear_predictor"] = self["natural_parameter"]
        if derivation.moments.mean == tuple(model.parameters) and given["mean"] in map(str, self.of.values()):
            self._roles["mean"] = str(self.of[next(iter(model.parameters))])
        self.series_index = self.take("j") if model.density.has(Series) else ""
        self.indexes = [self.take("j", "k", "l", "r") for _ in range(2)]
        for role, others in _ROLES.items():
            if role not in self._roles and (others or role in given):
                self._roles[role] = self.take(*given.get(role, "").split(), *others.split())
        self._roles["weights"] = self.take(self["weight"].upper() * (len(self["weight"]) == 1), "W", "R")
        if len(model.parameters) > 1 or model.size is not None:
            self.indexes += [self.take("r", "s", "p", "q", "c", "m") for _ in range(2)]

    def __getitem__(self, role: str) -> str:
        return self._roles[role]

    def __contains__(self, role: str) -> bool:
        return role in self._roles

    def take(self, *wanted: str) -> str:
        """The first of these letters that has no meaning yet."""
        numbered = (rf"\mathrm{{v{number}}}" for number in range(len(self._taken) + 1))
        letter = next(letter for letter in (*wanted, *_SPARE, *numbered) if letter and letter not in self._taken)
        self._taken.add(letter)
        return letter

    @staticmethod
    def _function_letters(derivation: Derivation) -> list[str]:
        used = sp.Tuple(derivation.model.density, *(derivation.link.functions if derivation.link else ()))
        inverse = derivation.form.inverse if derivation.form else None
        used += tuple(inverse.values() if inverse else ())
        letters = {
            sp.LambertW: "W",
            Phi: r"\Phi",
            Probit: r"\Phi",
            sp.beta: "B",
            Tricomi: "U",
            Hurwitz: r"\zeta",
            sp.besseli: "I",
            sp.besselk: "K",
            sp.lowergamma: r"\gamma",
            ZetaExcess: r"\zeta",
        }
        return [letter for function, letter in letters.items() if used.has(function)]

    def _name_symbols(self, derivation: Derivation, mean: str) -> None:
        """A name that is a free letter keeps it. Words and clashing letters then share out what is left."""
        model = derivation.model
        domains = model.parameters | model.known | ({model.size: None} if model.size is not None else {})
        parts = {symbol: _split(symbol.name) for symbol in domains if symbol not in self.of}
        stems = {stem: letter for stem, _ in parts.values() if (letter := _letter(stem)) and letter not in self._taken}
        self._taken |= set(stems.values())
        for symbol, (stem, subscript) in parts.items():
            if stem not in stems:
                domain = domains[symbol]
                is_share = domain is not None and (domain.lower, domain.upper) == (0, 1) and stem in GREEK
                wanted = ["p", "q"] if is_share else _CUSTOMARY.get(stem.lower(), "").split()
                wanted = [mean] * (stem in GREEK and derivation.moments.mean == (symbol,)) + wanted
                stems[stem] = self.take(*wanted, "" if stem[0] in _UNFIT else _letter(stem[0]))
            named = Letter(stems[stem], subscript)
            self.of[symbol] = Letter(self.take()) if named in self.of.values() else named

    def is_renamed(self, symbol: sp.Symbol) -> bool:
        """Whether a reader of the spec could not guess the symbol's letter."""
        return _letter(_split(symbol.name)[0]) != self.of[symbol].base


def _split(name: str) -> tuple[str, str]:
    """mu1 and mu_1 have a subscript."""
    match = re.fullmatch(r"(.+?)_?([0-9]+)", name)
    return (match[1], match[2]) if match and name not in _CUSTOMARY else (name, "")


def _letter(name: str) -> str:
    """The LaTeX of a name that is one letter, or else nothing."""
    name = {character: spelled for spelled, character in GREEK.items()}.get(name, name)
    return f"\\{name}" if name in GREEK else name if len(name) == 1 and name in string.ascii_letters else ""


def _predictor_is_natural(derivation: Derivation) -> bool:
    """Outside the exponential family the letter is free, and under a canonical link it means the same."""
    link, likelihood = derivation.link, derivation.likelihood
    if derivation.form is None:
        return not (derivation.obstacle and derivation.obstacle.form)
    return link is not None and likelihood is not None and likelihood.natural_parameter == link.eta
