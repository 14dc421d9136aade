"""What one-parameter families have beyond their moments: a dispersion, a variance function and a deviance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from glmsym.core.precise import Point, value
from glmsym.core.rational import distributed, factored, merged, tidy
from glmsym.core.verdict import Step, agreement, equal
from glmsym.derivation.canonical import CanonicalForm
from glmsym.derivation.inversion import invert
from glmsym.derivation.logarithms import Splitter, gathered
from glmsym.derivation.moments import Moments
from glmsym.derivation.probes import extended
from glmsym.spec.model import Model


class Mean(sp.Symbol):
    """mu, distinct from a user's parameter of the same name."""


MU = Mean("mu", real=True)


@dataclass(frozen=True)
class DispersionModel:
    """The density is exp((T theta - b(theta)) / scale + c(y)); `scale` is 1 where there is no dispersion."""

    dispersion: sp.Symbol | None  # the known parameter that `scale` is a power of
    scale: sp.Expr
    # The rest is None where the mean of T has no closed inverse.
    parameter: sp.Expr | None = None  # in MU, the mean of T
    variance_function: sp.Expr | None = None  # in MU: Var[T] = scale * V(mu)
    saturated: sp.Expr | None = None  # the parameter that fits y best
    deviance: sp.Expr | None = None  # in y and MU

    @property
    def estimable(self) -> sp.Symbol | None:
        """The dispersion, if Var[y] is proportional to it; `fit` can then estimate it."""
        return self.dispersion if self.scale == self.dispersion else None


def dispersion_model(
    model: Model, log_density: sp.Expr, form: CanonicalForm | None, moments: Moments, points: Sequence[Point]
) -> tuple[DispersionModel | None, list[Step]]:
    is_scalar = len(model.parameters) == 1 and model.is_univariate
    if not (form and is_scalar and moments.statistic_mean and moments.statistic_variance):
        return None, []
    (parameter,), (statistic,), (natural,) = model.parameters, form.sufficient_statistic, form.natural_parameter
    mean, variance = moments.statistic_mean[0], moments.statistic_variance[0][0]
    dispersion, scale = _scale(model, natural, mean) if statistic == model.y else (None, sp.S.One)
    points = extended(points, {MU: mean})
    solution = invert([mean - MU], [parameter], points)
    if solution is None:
        return DispersionModel(dispersion, scale), []
    splitter = Splitter([MU], points)
    function = tidy((variance / scale).xreplace(solution))
    kernel = splitter.inside(scale * (natural * statistic - form.log_normaliser).xreplace(solution))
    gap = sp.Add(*map(merged, sp.Add.make_args(distributed(kernel.xreplace({MU: statistic}) - kernel))))
    inside = [point for point in points if math.isfinite(value(gap, point, floor=1e-25))]
    deviance = tidy(2 * gap) if not gap.has(sp.log) else sp.Mul(2, gathered(gap, inside or points), evaluate=False)
    saturated = tidy(solution[parameter].xreplace({MU: statistic}))
    twice_the_drop = 2 * scale * (log_density.xreplace({parameter: saturated}) - log_density)
    pairs = ((p, value(deviance, p, floor=1e-25), value(twice_the_drop, p, floor=1e-25)) for p in points)
    steps = [Step("variance_function", variance, function, equal(scale * function, variance, points))]
    if verdict := agreement(pairs, "against the drop in log-likelihood from the best fit"):
        steps.append(Step("deviance", log_density, deviance, verdict))
    return DispersionModel(
        dispersion, scale, solution[parameter], function, saturated, deviance if verdict else None
    ), steps


def _scale(model: Model, natural: sp.Expr, mean: sp.Expr) -> tuple[sp.Symbol | None, sp.Expr]:
    """A known parameter that only scales the natural parameter, and leaves the mean alone."""
    for symbol in model.known:
        power = factored(-symbol * natural.diff(symbol) / natural)
        bounds = sp.Tuple(model.support.lower, model.support.upper)
        if power.is_Rational and power != 0 and symbol.is_positive and not mean.has(symbol) and not bounds.has(symbol):
            return symbol, symbol**power
    return None, sp.S.One
