"""A derivation's quantities in the forms that the generated code uses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy as sp

from glmsym.core.functions import Group, with_complements
from glmsym.core.limits import substitute
from glmsym.core.nodes import DELTA, Below, Component, Total, When, ZeroSum
from glmsym.core.numpy_form import evaluate
from glmsym.core.rational import distributed, factored, merged, tidy
from glmsym.core.tolerance import ABSOLUTE
from glmsym.core.verdict import equal
from glmsym.derivation.dispersion import MU
from glmsym.derivation.indexed import derivative, with_constraints
from glmsym.derivation.inversion import invert
from glmsym.derivation.logarithms import gathered
from glmsym.derivation.moments import Matrix, Vector
from glmsym.derivation.pipeline import Derivation
from glmsym.derivation.probes import concrete, extended, responses
from glmsym.derivation.stable import StableSplitter, oriented
from glmsym.lower.grid import grid
from glmsym.lower.pieces import Piece, in_pieces, piece
from glmsym.lower.regimes import cost
from glmsym.lower.rules import Rewriter, shifted_by_peak, with_rising_factorials, with_zero_logs
from glmsym.lower.search import Goal, Search

SIGN, MARGIN = sp.Dummy("sign", real=True), sp.Dummy("margin", real=True)


@dataclass(frozen=True)
class Kernel:
    """In y, the link's eta and the known parameters. None means that there is no closed form.

    The log-likelihood is `objective / dispersion + base`; gradient, Hessian and information are those of `objective`.
    """

    objective: sp.Expr
    base: sp.Expr  # free of eta
    gradient: Vector
    hessian: Matrix
    information: Matrix | None
    mean: Vector | None
    variance: Matrix | None
    statistic_mean: Vector | None  # None too where T is y
    statistic_variance: Matrix | None
    saturated: sp.Expr | None  # the largest value of `objective` for this y
    deviance: sp.Expr | None  # only where a form without cancellation exists
    best_eta: sp.Expr | None
    dispersion: sp.Symbol | None
    definitions: dict[sp.Symbol, sp.Expr]  # of further symbols that the forms use


def lower(derivation: Derivation) -> Kernel:
    return _Lowering(derivation).kernel()


class _Lowering:
    def __init__(self, derivation: Derivation) -> None:
        self.derivation, self.model, self.moments = derivation, derivation.model, derivation.moments
        self.link, self.likelihood = derivation.glm()
        self.eta, scaled = self.link.eta, derivation.dispersion
        self.dispersion = scaled.dispersion if scaled and scaled.scale == scaled.dispersion else None
        self.unit = {self.dispersion: sp.S.One} if self.dispersion else {}
        self.rewriter = Rewriter(self.eta, self._points_with_edges())
        rounded = self.model.response if self.model.support.kind == "interval" else ()
        self.search = cache(lambda used: Search(self.eta, grid(self.model, self.link, set(used)), rounded))

    def _points_with_edges(self) -> list[dict[sp.Symbol, float]]:
        points = [dict(point) for point in self.link.points]
        if not self.model.is_univariate:
            return points
        return points + [
            points[0] | {self.model.y: y} for y in responses(concrete(self.model.support, points[0]), far=False)
        ]

    def kernel(self) -> Kernel:
        pieces, base, definitions = self._split()
        if self.model.size is None:
            slopes = tuple(pieces.diff(symbol) for symbol in self.eta)
            bends = tuple(
                tuple(slopes[min(a, b)].diff(self.eta[max(a, b)]) for b in range(len(slopes)))
                for a in range(len(slopes))
            )
            # A piece that a large count multiplies needs relative accuracy.
            floor = 0.03 * ABSOLUTE if len(slopes) > 1 or self.model.support.kind == "interval" else 0.0
            objective = self._by_pieces(pieces, (), Goal(0.3 * ABSOLUTE))
            gradient = tuple(self._by_pieces(slope, slopes, Goal(floor)) for slope in slopes)
            hessian = tuple(tuple(self._by_pieces(bend, sum(bends, ()), Goal()) for bend in row) for row in bends)
        else:
            slope = derivative(pieces, self.eta[0])
            objective, gradient = shifted_by_peak(pieces), (shifted_by_peak(slope),)
            hessian = ((self._generic_matrix(derivative(slope, self.eta[0])),),)
        if definitions:
            objective, curvature = (e.xreplace({self.eta[0]: MARGIN}) for e in (objective, hessian[0][0]))
            gradient, hessian = (SIGN * gradient[0].xreplace({self.eta[0]: MARGIN}),), ((curvature,),)
        moments, form = self.moments, self.derivation.form
        has_statistic = form is not None and form.sufficient_statistic != self.model.response
        return Kernel(
            objective,
            self._shortened(with_rising_factorials(base, self.model.y)),
            gradient,
            hessian,
            self._information(hessian),
            self._vector(moments.mean),
            self._matrix(moments.variance),
            self._vector(moments.statistic_mean) if has_statistic else None,
            self._matrix(moments.statistic_variance) if has_statistic else None,
            *self._best_fit(base),
            self.dispersion,
            definitions,
        )

    def _shortened(self, base: sp.Expr) -> sp.Expr:
        plain, rest = sp.sift(sp.Add.make_args(base), lambda term: term.as_coeff_Mul()[1].func == sp.log, binary=True)
        by_logarithm = sp.collect(sp.Add(*rest), list(sp.ordered(sp.Add(*rest).atoms(sp.log))))
        return gathered(sp.Add(*plain), self.link.points) + min(sp.Add(*rest), by_logarithm, key=cost)

    def _in_eta(self, expression: sp.Expr) -> sp.Expr:
        return with_constraints(self.rewriter.stable(expression.xreplace(self.link.parameters)), self.model)

    def _split(self) -> tuple[sp.Expr, sp.Expr, dict[sp.Symbol, sp.Expr]]:
        """The terms with eta, in pieces; the terms without; and the definitions of any symbols that stand for eta."""
        model, y = self.model, self.model.y
        if model.support.kind == "points" and not self.dispersion:
            atoms = model.support.atoms
            heights = [
                oriented(self._in_eta(sp.log(substitute(model.density, {y: atom}), evaluate=False))) for atom in atoms
            ]
            if len(atoms) == 2 and len(self.eta) == 1:
                mirrored = heights[1].xreplace({self.eta[0]: -self.eta[0]})
                if equal(mirrored, heights[0], self.link.points):
                    side = (2 * y - atoms[0] - atoms[1]) / (atoms[1] - atoms[0])
                    return piece(heights[1], self.rewriter), sp.S.Zero, {SIGN: side, MARGIN: SIGN * self.eta[0]}
            if len(atoms) == 2 or any(
                node.has(y) and node.has(*model.parameters) for node in self.derivation.log_density.atoms(sp.log)
            ):
                pieces = piece(heights[0], self.rewriter)
                for atom, height in zip(atoms[1:], heights[1:], strict=True):
                    pieces = When(y, atom, piece(height, self.rewriter), pieces)
                return pieces, sp.S.Zero, {}
        base, varying = oriented(self._in_eta(self.derivation.log_density)).as_independent(*self.eta, as_Add=True)
        varying = varying.xreplace(self.unit)
        return varying if model.size is not None else in_pieces(varying, model, self.rewriter), base, {}

    def _accurate(self, forms: Iterator[sp.Expr] | list[sp.Expr], goal: Goal) -> sp.Expr:
        forms = list(forms)
        used = frozenset(sp.Tuple(*forms, *goal.peers, *(goal.origin or ())[:1]).free_symbols)
        return self.search(used).accurate(forms, goal)

    def _by_pieces(self, node: sp.Expr, peers: tuple[sp.Expr, ...], goal: Goal) -> sp.Expr:
        """Each piece made accurate; pieces that differ only by a known factor are then joined."""
        if isinstance(node, When):
            sides = [tuple(peer.args[side] if isinstance(peer, When) else peer for peer in peers) for side in (2, 3)]
            return When(
                *node.args[:2], *(self._by_pieces(*pair, goal) for pair in zip(node.args[2:], sides, strict=True))
            )
        if len(peers) > 1:
            whole = (peer.xreplace({part: part.forms[0] for part in peer.atoms(Piece)}) for peer in peers)
            goal = replace(goal, peers=tuple(dict.fromkeys(whole)))
        weights: dict[sp.Expr, sp.Expr] = {}
        for term in sp.Add.make_args(node):
            weight, part = term.as_independent(Piece, as_Add=False)
            if isinstance(part, Piece):
                forms = [form for seed in part.forms for form in self.rewriter.arrangements(seed)]
                part = self._accurate(forms, replace(goal, origin=(part.args[0][-1], tuple(part.args[1]))))
            factor, function = part.as_independent(*self.eta, as_Add=False)
            weights[function] = weights.get(function, sp.S.Zero) + weight.replace(Group, lambda x: x) * factor
        return sp.Add(*(_bracketed(weight, self.model.y) * function for function, weight in weights.items()))

    def _plain(self, expression: sp.Expr, *also: sp.Expr) -> sp.Expr:
        """A moment or an information: a product rather than a logarithm, so it has rules of its own."""
        if isinstance(expression, Below):
            return Below(*(self._plain(part) for part in expression.args))
        first = self._in_eta(expression)
        if self.model.size is not None:
            return shifted_by_peak(first)
        forms = [first, *also, *self.rewriter.products(first)] if first.has(*self.eta) else [first]
        return self._accurate(forms, Goal(thorough=len(self.eta) == 1))

    def _vector(self, entries: Vector | None) -> Vector | None:
        return entries and tuple(map(self._plain, entries))

    def _matrix(self, rows: Matrix | None) -> Matrix | None:
        if rows and self.model.size is not None:
            return ((self._generic_matrix(self._in_eta(rows[0][0])),),)
        plain = cache(self._plain)
        return rows and tuple(tuple(map(plain, row)) for row in rows)

    def _generic_matrix(self, entry: sp.Expr) -> sp.Expr:
        entry = distributed(entry)
        diagonal, rest = entry.coeff(DELTA), entry.xreplace({DELTA: 0})
        if self.link.has_reference:  # shifting every eta alike changes nothing, so each row sums to zero
            return ZeroSum(shifted_by_peak(tidy(rest)))
        return DELTA * shifted_by_peak(tidy(diagonal)) + shifted_by_peak(tidy(rest))

    def _information(self, hessian: Matrix) -> Matrix | None:
        if self.likelihood.is_canonical and not sp.Tuple(*sum(hessian, ())).has(MARGIN, ZeroSum, *self.model.response):
            return tuple(tuple(-entry for entry in row) for row in hessian)
        information, response = self.likelihood.information, self.likelihood.response
        if information is None or response is None or self.likelihood.natural_parameter is None:
            return None
        information = tuple(tuple(entry.xreplace(self.unit) for entry in row) for row in information)
        if len(self.eta) > 1 or self.model.size is not None:
            return self._matrix(information)
        # It is also the product of two slopes, each of which the rules for logarithms may have made stable.
        natural = oriented(self.rewriter.stable(self.likelihood.natural_parameter[0].xreplace(self.unit)))
        rates = self.rewriter.products(self.rewriter.stable(response[0]).diff(self.eta[0]))
        return ((self._plain(information[0][0], *(merged(natural.diff(self.eta[0]) * rate) for rate in rates)),),)

    def _best_fit(self, base: sp.Expr) -> tuple[sp.Expr | None, sp.Expr | None, sp.Expr | None]:
        """The saturated objective, a deviance that needs no subtraction, and the eta that fits y best."""
        model, y, scaled = self.model, self.model.y, self.derivation.dispersion
        if model.size is not None:
            return self._saturated_entries(), None, None
        if scaled is None or scaled.saturated is None:
            return None, None, self.likelihood.kink
        best = dict.fromkeys(model.parameters, scaled.saturated)
        best_eta = tidy(with_complements(self.link.functions[0].xreplace(best)))
        if model.support.kind == "points" and len(model.support.atoms) == 2:
            return sp.S.Zero, None, best_eta
        in_y = StableSplitter([y], self.rewriter.points)
        height = self.derivation.log_density.xreplace(best)
        saturated = distributed(in_y.stable(height) - in_y.stable(base)).xreplace(self.unit)
        if model.support.kind != "interval" or model.support.atoms:
            saturated = with_zero_logs(saturated, y)
        if not all(np.isfinite(evaluate(saturated, point)) for point in self.rewriter.points):
            return None, None, best_eta  # at an edge the closed form is a limit, which the numerical search finds
        deviance = None
        if scaled.deviance is not None and not scaled.deviance.atoms(sp.Function) and not scaled.deviance.is_Add:
            mean = (self.moments.statistic_mean or ())[0]
            deviance = self._plain((scaled.deviance / scaled.scale).xreplace({MU: mean}).xreplace(self.unit))
        return min(saturated, tidy(saturated), key=cost), deviance, best_eta

    def _saturated_entries(self) -> sp.Expr | None:
        model, mean = self.model, self.moments.mean
        if model.support.kind == "classes":
            return sp.S.Zero
        if not self.link.has_reference or mean is None:
            return None
        unknown = Component("mean", positive=True)
        best = invert([mean[0] - unknown], list(model.parameters), extended(self.link.points, {unknown: mean[0]}))
        if best is None:
            return None
        varying = distributed(self.derivation.log_density).as_independent(*model.parameters, as_Add=True)[1]
        saturated = varying.xreplace({parameter: root.xreplace({unknown: model.y}) for parameter, root in best.items()})
        return saturated.replace(Total, lambda entry: Total(with_zero_logs(entry, model.y)))


def _bracketed(weight: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """A weight such as y - 1 is exactly zero at an edge only if it is computed first."""
    factor, rest = factored(weight).as_independent(y, as_Add=False)
    if not rest.is_Add:
        return factor * rest
    is_reversed = rest.coeff(y).is_negative and (rest.subs(y, 0).is_number or rest.subs(y, 0).is_negative)
    return -factor * Group(-rest) if is_reversed else factor * Group(rest)
