"""Naming a mistake, by finding a change to the true formula that reproduces the function on ordinary rows."""

import math
import textwrap
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from glmsym.checking.functions.quantities import QUANTITIES
from glmsym.checking.functions.repairs import repair
from glmsym.checking.functions.report import Code, Mistake
from glmsym.checking.functions.slips import Slip, Slips
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import Rows, largest, rough_value
from glmsym.core.functions import spelled_out
from glmsym.core.nodes import Series, Terms
from glmsym.derivation.dispersion import MU
from glmsym.runtime.family import Array

CLOSE = 1e-9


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

    @np.errstate(all="ignore")
    def mistake(self) -> Mistake | None:
        """The simplest explanation first: one slip, and only then a slip together with a factor."""
        slips = Slips(self.subject).all() if self.truth.module else []
        found = [(slip, factor) for slip in slips if (factor := multiple(self.got, slip.values)) is not None]
        plain = next((self._slip(slip, 1) for slip, factor in found if is_near(factor, 1)), None)
        if (factor := multiple(self.got, self.expected)) is not None:
            is_telling = plain and plain.code in (Code.PARAMETER, Code.INVERTED) and not is_near(factor, -1)
            return self._factor(factor, plain if is_telling else None)
        scaled = next((self._slip(slip, factor) for slip, factor in found), None)
        if scaled and scaled.code is Code.EXPECTED_INFORMATION:
            return scaled
        return (
            plain
            or self._free_of_eta()
            or self._terms(whole=True)
            or repair(self.subject)
            or scaled
            or self._terms(whole=False)
            or self._entries()
        )

    def _slip(self, slip: Slip, factor: float) -> Mistake:
        text = slip.text
        if not is_near(factor, 1):
            text += "; the sign is wrong too" if is_near(factor, -1) else f"; it is also multiplied by {number(factor)}"
        if not slip.code.startswith("F2"):
            return Mistake(slip.code, text)
        if factor < 0:
            return Mistake(Code.SIGN, text)
        if slip.code is not Code.EXPECTED_INFORMATION:
            return Mistake(slip.code, text)
        information = replace(self.subject, quantity=QUANTITIES["information"])
        return Mistake(slip.code, text, lambda rows: -self.quantity.sign * factor * information.expected(rows))

    def _factor(self, factor: float, cause: Mistake | None) -> Mistake:
        if is_near(factor, -1):
            twins = [q for q in QUANTITIES.values() if q.role == self.quantity.role and q != self.quantity]
            return Mistake(Code.SIGN, "the sign is wrong" + "".join(f": this is {twin.words}" for twin in twins))
        text = f"it is {number(factor)} times {self.quantity.words}"
        if name := self._name_of(factor):
            return Mistake(Code.FACTOR, f"{text}, a factor that equals {name}")
        if cause:
            return Mistake(cause.code, f"{text}, as if {cause.text}")
        if is_near(factor, 1 / len(self.rows)):
            return Mistake(Code.ROWS, f"it is {self.quantity.words} divided by the number of rows")
        if factor > 1 and self.quantity.order == 2:
            text += "; boosting libraries damp their steps in this way"
            return Mistake(Code.MULTIPLE, text, lambda rows: factor * self.subject.expected(rows))
        return Mistake(Code.FACTOR, text)

    def _name_of(self, factor: float) -> str | None:
        names = {name: known for name, known in self.truth.known.items() if known}
        names |= {f"1/{name}": 1 / known for name, known in names.items()}
        return next((name for name, known in names.items() if is_near(factor, known)), None)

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

        def intended(rows: Rows) -> Any:
            ordinary = Rows(rows.y, self.rows.eta[[0] * len(rows)])
            return self.subject.expected(rows) + (self.subject.floats(ordinary) - self.subject.expected(ordinary))

        term = self._terms(whole=True) or repair(self.subject) or self._terms(whole=False)
        text = "it differs by a term free of η, which moves no estimate but spoils comparisons between models"
        return Mistake(Code.FREE_OF_ETA, text + (f"; {term.text}" if term else ""), intended)

    @cached_property
    def _true_terms(self) -> list[tuple[sp.Expr, Array]]:
        """The terms of the textbook formula, singly and in small groups, with their values on the rows."""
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
        terms = _like_terms(self.quantity.sign * formula, truth.model.y, MU, *truth.link.eta)
        mean = {MU: (truth.likelihood.response or (MU,))[0]}
        points = [truth.point(y, eta) for y, eta in zip(self.rows.y.tolist(), self.rows.eta.tolist(), strict=True)]
        values = {term: np.array([rough_value(term.xreplace(mean), point) for point in points]) for term in terms}
        free = [term for term in terms if not term.has(MU, *truth.link.eta)]
        groups = [*combinations(terms, 1), *combinations(terms, 2), free]
        return [
            (sp.Add(*group), np.sum([values[term] for term in group], axis=0))
            for group in groups
            if 0 < len(group) < len(terms)
        ]

    def _terms(self, whole: bool) -> Mistake | None:
        """If `whole`, a term that is missing, negated or scaled by a parameter; otherwise any other change of one."""
        excess = self.got - self.expected
        for term, values in self._true_terms:
            share = multiple(excess, values)
            if share is not None and whole == bool(
                is_near(share, -1) or is_near(share, -2) or self._name_of(1 + share)
            ):
                return self._term(written(term), 1 + share)
        for term, values in self._true_terms if whole else ():
            if is_near(multiple(excess - excess[-1], values - values[-1]) or 0, -1):
                return Mistake(Code.TERM, f"a constant stands where the term {written(term)} belongs")
        extras = {"": np.ones(len(self.rows)), "*y": self.rows.y, "*eta": self.rows.eta}
        for name, values in () if whole else extras.items():
            if (share := multiple(excess, values)) is not None:
                return Mistake(Code.TERM, f"it has an extra term, {share:.6g}{name}")
        return None

    def _term(self, term: str, factor: float) -> Mistake:
        if abs(factor) < 10 * CLOSE:
            return Mistake(Code.TERM, f"the term {term} is missing")
        if is_near(factor, -1):
            return Mistake(Code.SIGN, f"the term {term} has the wrong sign")
        name = self._name_of(factor)
        return Mistake(
            Code.FACTOR, f"the term {term} is multiplied by {number(factor)}" + f", which is {name}" * bool(name)
        )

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


def _like_terms(formula: sp.Expr, *variables: sp.Symbol) -> list[sp.Expr]:
    """With those gathered that vary alike. There are none if they are too many to be a textbook's."""
    gathered: dict[sp.Expr, sp.Expr] = defaultdict(int)
    terms = sp.Add.make_args(sp.expand_mul(formula))
    for term in terms if len(terms) < 20 else ():
        constant, varying = sp.powsimp(term).as_independent(*variables, as_Add=False)
        gathered[varying if varying != 1 else term] += constant if varying != 1 else 1
    return [sp.factor_terms(constant) * sp.factor_terms(varying) for varying, constant in gathered.items()]


def written(term: sp.Expr) -> str:
    if term.has(Series, Terms):
        return "with the series"
    return textwrap.shorten(str(spelled_out(term)).replace("**", "^"), 120, placeholder=" …")
