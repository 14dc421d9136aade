"""The slips that people make, each applied to the true formula to see what it would give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from glmsym.checking.functions.quantities import QUANTITIES
from glmsym.checking.functions.report import Code
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import Rows, Truth, rough_value
from glmsym.derivation.dispersion import MU
from glmsym.derivation.link import trials_symbol
from glmsym.runtime.family import Array
from glmsym.spec.reader import Vocabulary, read_expression
from glmsym.spec.source import link_table

_CONFUSED = "as when a variance and a standard deviation are confused"
_MISREADINGS: tuple[tuple[Code, str, Callable[[Any], Any]], ...] = (
    (Code.INVERTED, "it uses 1 − p for p, with 1 − {0} where {0} belongs", lambda x: 1 - x),
    (Code.INVERTED, "it uses 1/{0} where {0} belongs", lambda x: 1 / x),
    (Code.PARAMETER, "it uses {0}² where {0} belongs, " + _CONFUSED, lambda x: x**2),
    (Code.PARAMETER, "it uses √{0} where {0} belongs, " + _CONFUSED, lambda x: x**0.5),
)


@dataclass(frozen=True)
class Slip:
    code: Code
    text: str
    values: Array


class Slips:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.truth, self.quantity, self.rows = subject, subject.truth, subject.quantity, subject.body
        self.link, self.expected = self.truth.link, subject.expected(self.rows)

    def all(self) -> list[Slip]:
        kinds = [self._other_quantities, self._known_parameters]
        if not self.truth.several:
            kinds += [self._chain_rule, self._links]
        kinds += [self._parameters, self._response] if self.truth.model.size is None else [self._classes]
        return [slip for kind in kinds for slip in kind()]

    def _quick(self, name: str = "", *, y: Any = None, eta: Any = None, **known: Any) -> Array:
        rows = Rows(self.rows.y if y is None else y, self.rows.eta if eta is None else eta)
        return self.subject.cut(self.truth.quick(QUANTITIES.get(name, self.quantity), rows, **known))

    def _along(self, expression: sp.Expr) -> Array:
        """An expression in eta, at each row."""
        etas, places = np.unique(self.rows.eta, axis=0, return_inverse=True)
        return np.array([rough_value(expression, self.truth.point(None, eta)) for eta in etas.tolist()])[places]

    def _other_quantities(self) -> Iterator[Slip]:
        role, sign = self.quantity.role, self.quantity.sign
        if role == "hessian" and (self.truth.model.is_univariate or self.truth.likelihood.information):
            text = "it is the expected information, not the observed Hessian; Fisher scoring and many boosters use it"
            yield Slip(Code.EXPECTED_INFORMATION, text, -sign * self._quick("information"))
            if self.expected.ndim == 1:
                yield Slip(Code.GUARD, "it is the absolute value of the curvature", -sign * np.abs(self.expected))
        if role == "information":
            yield Slip(
                Code.OTHER_QUANTITY, "it is the observed information, not the expected", self._quick("loss_hessian")
            )
        if role == "variance":
            yield Slip(Code.PARAMETER, "it is the standard deviation, not the variance", np.sqrt(self.expected))
        if role == "deviance" and not self.truth.several and self.truth.closed_form("variance"):
            residual = self.rows.y - self._quick("mean")
            yield Slip(Code.OTHER_QUANTITY, "it is Pearson's χ²", residual**2 / self._quick("variance"))
            yield Slip(Code.OTHER_QUANTITY, "it is the deviance residual", np.sign(residual) * np.sqrt(self.expected))
        for other in QUANTITIES.values():
            if other.role != role and not self.truth.is_integrated(other):
                yield Slip(Code.OTHER_QUANTITY, f"it is {other.words}", self._quick(other.name))

    def _known_parameters(self) -> Iterator[Slip]:
        support = self.truth.model.support
        for name, known in self.truth.known.items():
            if any(symbol.name == name for symbol in sp.Tuple(support.lower, support.upper).free_symbols):
                if self.truth.model.is_univariate:
                    text = f"it treats y as a share of {name}, but y is a count"
                    yield Slip(Code.RESPONSE, text, self._quick(y=self.rows.y * known))
            else:
                for code, text, misread in _MISREADINGS if known > 0 else ():
                    yield Slip(code, text.format(name), self._quick(**{name: misread(known)}))
            yield Slip(
                Code.PARAMETER,
                f"it leaves {name} out, which is right only at {name} = 1",
                self._quick("", **{name: 1.0}),
            )

    def _chain_rule(self) -> Iterator[Slip]:
        likelihood, (eta,), sign = self.truth.likelihood, self.link.eta, self.quantity.sign
        if self.quantity.role not in ("gradient", "hessian", "information"):
            return
        inner = {"the mean": (self.truth.closed_form("mean") or (None,))[0]}
        inner |= {parameter.name: in_eta for parameter, in_eta in self.link.parameters.items()}
        inner |= {"the natural parameter": (likelihood.natural_parameter or (None,))[0]}
        for name, in_eta in inner.items():
            if in_eta is None or not in_eta.diff(eta).has(eta):
                continue
            slope, bend = self._along(in_eta.diff(eta)), self._along(in_eta.diff(eta, 2))
            text = f"the chain rule is missing: it is the derivative in {name}, not in η"
            text += ", which is the formula for the canonical link" * (name == "the natural parameter")
            if self.quantity.order == 1:
                yield Slip(Code.CHAIN_RULE, text, self.expected / slope)
                yield Slip(Code.CHAIN_RULE, f"the slope of {name} in η is applied twice", self.expected * slope)
                yield Slip(Code.CHAIN_RULE, f"it divides by the slope of {name} in η", self.expected / slope**2)
                continue
            first = self.expected - (sign * self._quick("gradient") * bend / slope if self.quantity.order else 0)
            yield Slip(Code.CHAIN_RULE, text, first / slope**2)
            yield Slip(Code.CHAIN_RULE, f"the slope of {name} in η should be squared", first / slope)
            yield Slip(Code.CHAIN_RULE, f"the chain rule's term with the second derivative of {name} is missing", first)
            yield Slip(Code.CHAIN_RULE, f"a factor of the slope of {name} in η is missing", self.expected / slope)

    def _with_mean(self, mean: sp.Expr) -> Array:
        """The quantity where the mean of one trial is this expression in eta."""
        link, trials = self.truth.link_of_mean, trials_symbol(self.truth.model) or 1
        return self._quick(eta=self._along(sp.nan if link is None else link.xreplace({MU: trials * mean})))

    def _links(self) -> Iterator[Slip]:
        (eta,) = self.link.eta
        yield Slip(Code.LINK, "it uses the raw score η as if it were the mean", self._with_mean(eta))
        mean = self._quick("mean") if not self.truth.is_integrated(QUANTITIES["mean"]) else self.rows.eta
        yield Slip(
            Code.LINK, "it applies the inverse link twice, or uses the mean where η belongs", self._quick(eta=mean)
        )
        for name, entry in link_table().items():
            inverse = read_expression(entry["inverse"], Vocabulary({"eta": eta}), name)
            yield Slip(Code.LINK, f"it is the formula for the {name} link", self._with_mean(inverse))

    def _parameters(self) -> Iterator[Slip]:
        parameters, functions = self.link.parameters, self.link.functions

        def replacing(parameter: sp.Symbol, by: sp.Expr) -> Array:
            etas = [self._along(function.xreplace(parameters | {parameter: by})) for function in functions]
            return self._quick(eta=np.column_stack(etas).reshape(self.rows.eta.shape))

        for parameter, in_eta in parameters.items():
            for code, text, misread in _MISREADINGS:
                yield Slip(code, text.format(parameter), replacing(parameter, misread(in_eta)))
            for known in self.truth.model.known:
                share = f"{parameter}/({parameter} + {known})"
                yield Slip(Code.INVERTED, f"it swaps p = {share} and 1 − p", replacing(parameter, known**2 / in_eta))
        yield Slip(Code.SIGN, "it uses −η where η belongs", self._quick(eta=-self.rows.eta))
        if len(functions) == 2:
            yield Slip(Code.PARAMETER, "it swaps the two predictors", self._quick(eta=self.rows.eta[:, ::-1]))

    def _response(self) -> Iterator[Slip]:
        support, y = self.truth.support, self.rows.y
        if self.quantity.uses_y and support.kind in ("integers", "points"):
            if np.isfinite(support.upper):
                yield Slip(Code.RESPONSE, "it swaps successes and failures", self._quick(y=support.upper - y))
                yield Slip(Code.RESPONSE, "it expects the labels −1 and +1", self._quick(y=(y + 1) / 2))
            yield Slip(Code.RESPONSE, "it counts y from one higher, using y − 1", self._quick(y=y - 1))
            yield Slip(Code.RESPONSE, "it counts y from one lower, using y + 1", self._quick(y=y + 1))
        if self.expected.ndim == 1 and (mean := self.truth.closed_form("mean")):
            for name, values in {"y": y, "the mean": self._along(mean[0])}.items():
                yield Slip(Code.FACTOR, f"it has an extra factor of {name}", self.expected * values)
                yield Slip(Code.FACTOR, f"it lacks a factor of {name}", self.expected / values)

    def _classes(self) -> Iterator[Slip]:
        truth, eta = self.truth, self.rows.eta
        yield Slip(Code.SIGN, "it uses −η where η belongs", self._quick(eta=-eta))
        if truth.support.kind != "classes" or truth.all_classes or self.subject.drops_reference:
            return
        last, others = truth.classes - 1, self.rows.y < truth.classes - 1
        without = Truth(truth.derivation, truth.known, all_classes=True, classes=last)
        values = self.subject.cut(without.quick(self.quantity, Rows(np.minimum(self.rows.y, last - 1), eta)))
        values[~others] = np.nan
        text = "it leaves out the reference class; if eta has a column for every class, pass all_classes=True"
        yield Slip(Code.TERM, text, values)
        if self.quantity.order in (0, 1):
            text = "it takes the first class as the reference, not the last"
            yield Slip(Code.RESPONSE, text, self._quick(y=(self.rows.y - 1) % truth.classes))
