"""Naming a mistake, by finding a change to the true formula that reproduces the function on ordinary rows."""

import math
from functools import cached_property
from itertools import chain, combinations

import numpy as np
import sympy as sp

from glmsym.checking.functions.quantities import QUANTITIES
from glmsym.checking.functions.report import Code, Mistake
from glmsym.checking.functions.slips import Slips, rough_value
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import largest
from glmsym.core.functions import spelled_out
from glmsym.core.nodes import Series
from glmsym.derivation.dispersion import MU
from glmsym.runtime.family import Array

CLOSE = 1e-7


def multiple(got: Array, candidate: Array) -> float | None:
    """The constant c for which got = c * candidate, wherever both are finite."""
    if candidate.shape != got.shape:
        return None
    usable = np.isfinite(largest(got)) & np.isfinite(largest(candidate))
    got, candidate = got[usable], candidate[usable]
    if len(got) < max(4, len(usable) / 4) or not np.any(candidate) or not np.any(got):
        return None
    factor = float(np.sum(got * candidate) / np.sum(candidate**2))
    slack = CLOSE * (largest(got) + 1e-3 * np.median(largest(got)))
    return factor if np.all(largest(got - factor * candidate) <= slack) else None


def is_near(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=10 * CLOSE)


def number(factor: float) -> str:
    return f"{factor:.3g}" if abs(abs(factor) - 1) > 0.02 else f"{factor:.8g}"


class Diagnosis:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.truth, self.quantity, self.rows = subject, subject.truth, subject.quantity, subject.body
        self.got, self.expected = subject.floats(self.rows), subject.expected(self.rows)
        self.words = self.quantity.words

    @np.errstate(all="ignore")
    def mistake(self) -> Mistake | None:
        """The simplest explanation first: one slip, and only then a slip together with a factor."""
        slips = Slips(self.subject).all() if self.truth.module else []
        found = [(slip, factor) for slip in slips if (factor := multiple(self.got, slip.values)) is not None]
        plain = next((Mistake(slip.code, slip.text) for slip, factor in found if is_near(factor, 1)), None)
        if (factor := multiple(self.got, self.expected)) is not None:
            is_telling = plain and plain.code in (Code.PARAMETER, Code.INVERTED) and not is_near(factor, -1)
            return self._factor(factor, plain if is_telling else None)
        scaled = next((Mistake(slip.code, f"{slip.text}; {_also(factor)}") for slip, factor in found), None)
        return plain or self._free_of_eta() or self._terms() or scaled or self._entries()

    def _factor(self, factor: float, cause: Mistake | None) -> Mistake:
        if is_near(factor, -1):
            twins = [q for q in QUANTITIES.values() if q.role == self.quantity.role and q != self.quantity]
            return Mistake(Code.SIGN, "the sign is wrong" + "".join(f": this is {twin.words}" for twin in twins))
        text = f"it is {number(factor)} times {self.words}"
        for name, known in self.truth.known.items():
            if known and not is_near(abs(known), 1) and (is_near(factor, known) or is_near(factor, 1 / known)):
                way = (
                    f"a division by {name} is missing"
                    if is_near(factor, known)
                    else f"it is divided by {name} once too often"
                )
                return Mistake(Code.FACTOR, f"{text}, as if {way}")
        if cause:
            return Mistake(cause.code, f"{text}, as if {cause.text}")
        if is_near(factor, 1 / len(self.rows)):
            return Mistake(Code.ROWS, f"it is {self.words} divided by the number of rows")
        if factor > 1 and self.quantity.order == 2:
            return Mistake(Code.MULTIPLE, f"{text}; boosting libraries damp their steps in this way")
        return Mistake(Code.FACTOR, text)

    def _free_of_eta(self) -> Mistake | None:
        """Such a term moves no estimate, if the function is a log-likelihood or a deviance."""
        if self.quantity.role not in ("log_likelihood", "deviance"):
            return None
        _, first, group = np.unique(self.rows.y, axis=0, return_index=True, return_inverse=True)
        factor = multiple(self.got - self.got[first][group], self.expected - self.expected[first][group])
        if factor is None:
            return None
        if not is_near(factor, 1):
            scaled = self._factor(factor, None)
            return Mistake(scaled.code, f"apart from a term free of η, {scaled.text}")
        term = self._terms()
        text = "it differs by a term free of η, which moves no estimate but spoils comparisons such as AIC"
        return Mistake(Code.FREE_OF_ETA, text + (f": {term.text}" if term else ""))

    @cached_property
    def _true_terms(self) -> list[tuple[sp.Expr, Array]]:
        """The terms of the textbook formula, with their values on the rows."""
        truth, scaled = self.truth, self.truth.derivation.dispersion
        if self.expected.ndim > 1 or not truth.model.is_univariate:
            return []
        if self.quantity.role == "deviance":
            formula = scaled.deviance if scaled and scaled.scale in (1, scaled.dispersion) else None
        else:
            formula = truth.closed_form(self.quantity.role)
        while isinstance(formula, tuple):
            formula = formula[0]
        if formula is None:
            return []
        terms = sp.Add.make_args(sp.expand_mul(self.quantity.sign * formula))
        mean = {MU: (truth.likelihood.response or (MU,))[0]}
        points = [truth.point(y, eta) for y, eta in zip(self.rows.y.tolist(), self.rows.eta.tolist(), strict=True)]
        terms = [(term, term.xreplace(mean)) for term in terms if not term.has(Series) and 1 < len(terms) < 14]
        return [(term, np.array([rough_value(in_eta, point) for point in points])) for term, in_eta in terms]

    def _terms(self) -> Mistake | None:
        """One or two terms of the formula that are missing, or have the wrong sign or factor; or one term too many."""
        excess, found = self.got - self.expected, []
        for group in chain.from_iterable(combinations(self._true_terms, size) for size in (1, 2)):
            term, values = written(sp.Add(*(term for term, _ in group))), sum(values for _, values in group)
            if (share := multiple(excess, values)) is not None:
                found.append((not (is_near(share, -1) or is_near(share, -2)), self._term(term, 1 + share)))
            elif len(group) == 1 and is_near(multiple(excess - excess[-1], values - values[-1]) or 0, -1):
                found.append((True, Mistake(Code.TERM, f"a constant stands where the term {term} belongs")))
        if found:
            return min(found, key=lambda pair: pair[0])[1]
        extras = {"": np.ones(len(self.rows)), "·y": self.rows.y, "·eta": self.rows.eta}
        for name, values in extras.items():
            if (share := multiple(excess, values)) is not None:
                return Mistake(Code.TERM, f"it has an extra term, {share:.6g}{name}")
        return None

    def _term(self, term: str, factor: float) -> Mistake:
        if abs(factor) < 10 * CLOSE:
            return Mistake(Code.TERM, f"the term {term} is missing")
        if is_near(factor, -1):
            return Mistake(Code.SIGN, f"the term {term} has the wrong sign")
        names = {name: known for name, known in self.truth.known.items() if known}
        names |= {f"1/{name}": 1 / known for name, known in names.items()}
        name = next((f", which is {name}" for name, known in names.items() if is_near(factor, known)), "")
        return Mistake(Code.FACTOR, f"the term {term} is multiplied by {number(factor)}{name}")

    def _entries(self) -> Mistake | None:
        """In a vector or matrix, the entries at fault."""
        got, expected = (values.reshape(len(values), -1).T for values in (self.got, self.expected))
        is_off = np.abs(got - expected).max(axis=1) > CLOSE * np.abs(expected).max()
        if is_off.all() or not is_off.any():
            return None
        places = np.argwhere(is_off.reshape(self.expected.shape[1:]))
        names = ", ".join(str(place.tolist()) for place in places)
        if self.expected.ndim == 3 and len(places) > 2:
            on_diagonal = {row == column for row, column in places}
            names = {(True,): "the diagonal", (False,): "the entries off the diagonal"}.get(tuple(on_diagonal), names)
        if not got[is_off].any():
            return Mistake(Code.TERM, f"it gives 0 for {names}")
        factor = multiple(got[is_off].T, expected[is_off].T)
        if factor is None:
            return Mistake(Code.DIFFERS, f"it is right except in {names}")
        if is_near(factor, -1):
            return Mistake(Code.SIGN, f"the sign is wrong in {names}")
        return Mistake(Code.FACTOR, f"it is {number(factor)} times the true value in {names}")


def _also(factor: float) -> str:
    return "the sign is wrong too" if is_near(factor, -1) else f"it is also multiplied by {number(factor)}"


def written(term: sp.Expr) -> str:
    return str(spelled_out(term)).replace("**", "^")
