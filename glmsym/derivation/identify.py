"""Recognising a simple formula from its values."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy as sp

from glmsym.core.precise import Point, value
from glmsym.runtime.family import Array
from glmsym.spec.model import Model


def monomial(values: Array, model: Model, points: Sequence[Point], more: Sequence[sp.Expr] = ()) -> sp.Expr | None:
    """A constant times powers of the parameters, their complements and `more` that has these values, if any."""
    if model.size is not None or not np.all(np.isfinite(values)):
        return None
    if len(values) > 2 and np.all(np.abs(values) < 1e-12):
        return sp.S.Zero
    domains = model.known | model.parameters
    bases = [*domains, *(domain.upper - symbol for symbol, domain in domains.items() if domain.upper.is_finite)]
    bases += [base for base in more if base not in bases]
    table = np.array([[1.0, *(value(base, point) for base in bases)] for point in points])
    if len(points) < len(bases) + 3 or not (np.all(table) and np.all(values)):
        return None
    logs = np.log(np.abs(table)) + np.eye(1, len(bases) + 1)
    powers = np.round(2 * np.linalg.lstsq(logs, np.log(np.abs(values)))[0][1:]).astype(int)
    if np.any(np.abs(powers) > 20):
        return None
    shape = sp.Mul(*(base ** sp.Rational(int(power), 2) for base, power in zip(bases, powers, strict=True)))
    ratios = values / np.array([value(shape, point) for point in points])
    constant = _simple_constant(ratios[0]) if np.isfinite(ratios[0]) else None
    return constant * shape if constant and np.allclose(ratios, float(constant), rtol=1e-8, atol=0) else None


def _simple_constant(number: float) -> sp.Expr | None:
    """A short fraction, or the root of one, times a power of pi. So few are tried that a match by chance is remote."""
    for unit in (sp.S.One, sp.pi, sp.sqrt(sp.pi), 1 / sp.pi, 1 / sp.sqrt(sp.pi), sp.pi**2):
        for power, longest in ((1, 1000), (2, 200)):
            fraction = Fraction(abs(number / float(unit)) ** power).limit_denominator(longest)
            constant = int(np.sign(number)) * sp.root(sp.Rational(fraction), power) * unit
            if fraction.numerator * fraction.denominator <= longest and abs(float(constant) / number - 1) < 1e-8:
                return constant
    return None
