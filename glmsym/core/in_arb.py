"""High-precision values of the functions that Arb lacks, or is slow or vague for somewhere."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from math import factorial
from typing import Any

from flint import acb, arb, arb_series, ctx


def polygamma(order: Any, x: Any) -> Any:
    n = int(order.unique_fmpz())
    return x.digamma() if n == 0 else (-1) ** (n + 1) * factorial(n) * arb(n + 1).zeta(x)


def with_guard_bits(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """For f(x, order). Where its series would lose half the bits, Arb integrates instead, which can take minutes."""

    def guarded(order: Any, x: Any) -> Any:
        if not 0 < x < ctx.prec:
            return function(x, order)
        with ctx.workprec(max(ctx.prec, lost := 3 * int(float(x)) + 30) + lost):
            middle = function(x.mid(), order.mid())
        spread = x.rad() * (1 + (abs(order) + 1) / x) + order.rad() * (abs(x.log()) + abs(order) + 1 / (abs(order) + x))
        return middle * arb(1, spread)

    return guarded


scaled_bessel_k = with_guard_bits(lambda x, order: x.bessel_k(order, scaled=True))


def normal_cdf(x: Any) -> Any:
    if x < -1000:  # out here Arb's erfc gives only a bound
        return (-x * x / 2).exp() * (x * x / 2).hypgeom_u(0.5, 0.5) / (2 * arb.pi().sqrt())
    return (-x / arb(2).sqrt()).erfc() / 2


def mills(x: Any) -> Any:
    return (-x * x / 2).exp() / (2 * arb.pi()).sqrt() / normal_cdf(x)


def hurwitz(order: Any, u: Any, start: Any) -> Any:
    n = int(order.unique_fmpz())
    if (u + 1) * ((start + 64) / start).log() > ctx.prec * 0.7:  # a few terms are then exact, and far quicker
        return sum((-(start + j).log()) ** n * (start + j) ** -(u + 1) for j in range(64))
    coefficients = arb_series([u + 1, 1], prec=n + 1).zeta(start).coeffs() if u > 0 else []
    return coefficients[n] * factorial(n) if len(coefficients) > n else arb("nan")


def log_bell(n: Any) -> Any:
    return arb.bell_number(int(float(n))).log() if n.is_integer() and 0 <= n < 1e7 else arb("nan")


def polylog(s: Any, z: Any) -> Any:
    return acb(z).polylog(s).real if 0 < z < 1 else arb("nan")


def bessel_ratio(order: Any, x: Any) -> Any:
    return x.bessel_i(order + 1, scaled=True) / x.bessel_i(order, scaled=True)


def lower_gamma(s: Any, x: Any) -> Any:
    """Arb's own integrates for a large s, which can take minutes."""
    if x > s and x > ctx.prec:
        return s.gamma() - upper_gamma(s, x)
    return x**s * (-x).exp() / s * _summed(x / (s + k) for k in count(1)) if x > 0 else x * 0 if x == 0 else arb("nan")


def upper_gamma(s: Any, x: Any) -> Any:
    if x > s and x > ctx.prec:
        return x ** (s - 1) * (-x).exp() * _summed((s - k) / x for k in count(1))
    return s.gamma() - lower_gamma(s, x)


def _summed(ratios: Iterator[Any]) -> Any:
    """A series that starts at 1, from the ratio of each term to the one before."""
    total = term = arb(1)
    for ratio in islice(ratios, 50_000):
        total += (term := term * ratio)
        if not term.is_finite() or abs(term).upper() < arb(2) ** -ctx.prec:
            return total + term * arb(0, 1000)
    return arb("nan")
