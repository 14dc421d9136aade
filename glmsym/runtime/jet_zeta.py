"""Riemann's zeta function, on jets."""

import math

from glmsym.runtime.balls import BITS
from glmsym.runtime.jet_gamma import bernoulli_balls
from glmsym.runtime.jets import Jet


def precise_zeta_excess(order: int, u: Jet) -> Jet:
    """zeta(1 + u) - 1 for u > 0, or its derivative of this order where u is a constant."""
    if order:
        return Jet(precise_zeta_excess(0, Jet(u, [((0,), u.value**0)])).derivative(*[0] * order))
    bits, s = BITS.get(), u + 1
    powers, total = {}, Jet(0)
    for j in range(2, (end := bits // 5) + 1):
        factor = next((f for f in range(2, math.isqrt(j) + 1) if j % f == 0), None)
        powers[j] = powers[factor] * powers[j // factor] if factor else Jet(j) ** -s
        if j > 2 and powers[j].value.magnitude < total.value.magnitude - bits:
            return total.widened(powers[j] * 4)
        total += powers[j]
    # The rest, by Euler and Maclaurin's formula.
    total += powers[end] * (end / u - 0.5)
    rising = powers[end] * s / (2 * end)
    for k, number in enumerate(bernoulli_balls(bits), start=1):
        term = rising * number
        if term.value.magnitude < total.value.magnitude - bits:
            break
        total += term
        rising *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * end**2)
    return total.widened(term * 100)
