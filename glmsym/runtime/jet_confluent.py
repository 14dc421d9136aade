"""The confluent hypergeometric functions, on jets. Bessel, error and incomplete gamma functions are cases of them."""

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from glmsym.runtime.balls import BITS, MAX_TERMS, Ball, ball_series
from glmsym.runtime.jet_gamma import precise_gamma
from glmsym.runtime.jets import Jet


def kummer(a: Jet, b: Jet, x: Jet) -> Jet:
    """M(a, b, x), for x >= 0."""
    return x.through(_shifted(_kummer, lambda a, b: a / b, a.value, b.value, x.value))


def tricomi(a: Jet, b: Jet, x: Jet) -> Jet:
    """U(a, b, x), for x > 0."""
    return x.through(_shifted(_tricomi, lambda a, b: -a, a.value, b.value, x.value))


def _shifted(f: Callable[..., Ball], factor: Callable[[Ball, Ball], Ball], a: Ball, b: Ball, x: Ball) -> Iterator[Ball]:
    """The derivative of either function is a multiple of that function at a + 1 and b + 1."""
    multiple = Ball(1)
    while True:
        yield multiple * f(a, b, x)
        multiple, a, b = multiple * factor(a, b), a + 1, b + 1


def _kummer(a: Ball, b: Ball, x: Ball) -> Ball:
    if _settles(b - a, 1 - a, x) and _decaying_bits(float(a), float(b), min(float(x), 1e300)) < -BITS.get():
        total = _gamma(b) / _gamma(a) * x.exp() * x ** (a - b) * _asymptotic(b - a, 1 - a, x)
        return total.widened(total.scaled(-BITS.get()))  # for the part that decays
    # The terms can fall below every bit, and then grow again as b + k passes zero.
    total, term, passed = Ball(0), Ball(1), max(0, 2 - int(float(b)))
    for k in range(passed):
        total, term = total + term, term * (a + k) * x / ((b + k) * (k + 1))
    return total + ball_series(term, ((a + k) * x / ((b + k) * (k + 1)) for k in count(passed)))


def _tricomi(a: Ball, b: Ball, x: Ball) -> Ball:
    other = a - b + 1
    if _settles(a, other, x):
        return x**-a * _asymptotic(a, other, -x)
    # At a whole b the two terms have poles that cancel, so b steps aside, at the price of half the bits.
    aside = Ball(int(abs(float(b) - round(float(b))) < 1e-9), 0, -BITS.get() // 2)
    b, other = b + aside, other - aside
    total = _gamma(1 - b) / _gamma(other) * _kummer(a, b, x)
    total += _gamma(b - 1) / _gamma(a) * x ** (1 - b) * _kummer(other, 2 - b, x)
    return total.widened(total * aside.scaled(20))


def _decaying_bits(a: float, b: float, x: float) -> float:
    """The size of the part of M that its asymptotic series leaves out, beside the rest, as a power of two."""
    return (math.lgamma(abs(a) + 1) - math.lgamma(abs(b - a) + 1) + (abs(b - 2 * a) + 2) * math.log(x + 9) - x) * 1.44


def _settles(a: Ball, b: Ball, x: Ball) -> bool:
    """Whether an asymptotic series ends, or falls below every bit before it diverges."""
    if any(not part.radius and float(part) <= 0 and not part - round(float(part)) for part in (a, b)):
        return bool(x)
    k = np.arange(min(MAX_TERMS, BITS.get() + 3 * (abs(float(a)) + abs(float(b)))))
    ratios = (np.abs(float(a) + k) + 1e-9) * (np.abs(float(b) + k) + 1e-9) / ((k + 1) * float(x))
    return bool(np.any((np.cumsum(np.log2(ratios)) < -BITS.get() - 20) & (ratios < 0.8)))


def _asymptotic(a: Ball, b: Ball, x: Ball) -> Ball:
    return ball_series(Ball(1), ((a + k) * (b + k) / (x * (k + 1)) for k in count()))


def _gamma(x: Ball) -> Ball:
    return Jet(precise_gamma(Jet(x))).value
