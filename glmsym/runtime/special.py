"""Special functions in forms that neither overflow nor cancel."""

from typing import Any

import numpy as np
from scipy import special

from glmsym.runtime.family import Array


def inverse_mills(x: Array) -> Any:
    """The standard normal density over its distribution function."""
    return np.sqrt(2 / np.pi) / special.erfcx(x / -np.sqrt(2))


def mills_excess(x: Array, ratio: Array) -> Any:
    """x + ratio, where ratio is inverse_mills(x). Far to the left the two cancel, and a continued fraction takes over."""
    if not np.any(x < -40):
        return x + ratio
    return np.where(x < -40, -1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / x))))), x + ratio)


def stirling_tail(order: int, x: Array) -> Any:
    """Log gamma (order -1), digamma (0) or trigamma (1) less its leading terms at infinity, times x**(order + 2)."""
    n = np.arange(16, 0, -2)
    bernoulli_numbers = special.bernoulli(16)[n]
    if order == -1:
        near = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
        coefficients = bernoulli_numbers / (n * (n - 1))
    elif order == 0:
        near, coefficients = special.digamma(x) - np.log(x) + 0.5 / x, -bernoulli_numbers / n
    else:
        near, coefficients = special.polygamma(1, x) - (1 + 0.5 / x) / x, bernoulli_numbers
    return np.where(x < 10, near * x ** (order + 2), np.polyval(coefficients, 1 / (x * x)))


def log_rising(x: Array, step: Array) -> Any:
    """log gamma(x + step) - log gamma(x), also where x is so large that the two cancel."""
    end = x + step
    plain = special.gammaln(end) - special.gammaln(x)
    if not np.any(x > 100):
        return plain
    tails = stirling_tail(-1, end) / end - stirling_tail(-1, x) / x
    return np.where(x > 100, (x - 0.5) * np.log1p(step / x) + step * (np.log(end) - 1) + tails, plain)


def log_scaled_bessel(order: Array, x: Array) -> Any:
    """log(I(order, x)) - x, for the modified Bessel function I."""
    far = (1 - 4 * order**2) / (8 * x) - (np.log(2 * np.pi) + np.log(x)) / 2
    near = order * np.log(x / 2) - special.gammaln(order + 1) - x
    return np.where(x > 1e8, far, np.where(x < 1e-8, near, np.log(special.ive(order, x))))


def bessel_ratio(order: Array, x: Array) -> Any:
    """I(order + 1, x) / I(order, x)."""
    ratio = special.ive(order + 1, x) / special.ive(order, x)
    return np.where(
        x > 1e8, 1 - (order + 0.5) / (x + (order - 0.5) / 2), np.where(x < 1e-8, x / (2 * order + 2), ratio)
    )


def bessel_tail(order: Array, x: Array) -> Any:
    """(1 - (order + 1/2) / x - bessel_ratio(order, x)) * x**2, from the series that its Riccati equation gives."""
    terms = [order + 0.5]
    for k in range(1, 18):
        terms.append(
            ((k - 2 * order - 1) * terms[-1] + sum(a * b for a, b in zip(terms, terms[::-1], strict=True))) / 2
        )
    far = sum(term * (1 / x) ** k for k, term in enumerate(terms[1:]))
    return np.where(x > 30 + 4 * order**2, far, (1 - terms[0] / x - bessel_ratio(order, x)) * x**2)
