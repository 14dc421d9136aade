"""Special functions in forms that neither overflow nor cancel."""

from typing import Any

import numpy as np
from scipy import special

from glmsym.runtime.elementary import log1p_tail
from glmsym.runtime.family import Array


def inverse_mills(x: Array) -> Any:
    """The standard normal density over its distribution function."""
    if np.min(x, initial=0) > -30:  # twice as quick, until both underflow
        return np.exp(-x * x / 2) / (np.sqrt(2 * np.pi) * special.ndtr(x))
    return np.sqrt(2 / np.pi) / special.erfcx(x / -np.sqrt(2))


def mills_excess(x: Array, ratio: Array) -> Any:
    """x + ratio, where ratio is inverse_mills(x). Far to the left they cancel, and a continued fraction serves."""
    if not np.any(x < -40):
        return x + ratio
    return np.where(x < -40, -1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / x))))), x + ratio)


def mills_tail(x: Array) -> Any:
    """The c for which inverse_mills(x) = t + 1 / (t + 2 / (t + c)), where t = -x."""
    fraction = np.zeros_like(x)
    for k in range(50, 2, -1):
        fraction = k / (fraction - x)
    return np.where(x < -4, fraction, 2 / (1 / (inverse_mills(x) + x) + x) + x)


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
        near, coefficients = special.zeta(2, x) - (1 + 0.5 / x) / x, bernoulli_numbers
    return np.where(x < 10, near * x ** (order + 2), np.polyval(coefficients, 1 / (x * x)))


def stirling_rest(order: int, w: Array) -> Any:
    """log gamma(x) - (x - 1/2) w + x at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    if order == 0:
        near = special.gammaln(x + 1) - (x + 0.5) * w + x
        return np.where(x < 10, near, np.log(2 * np.pi) / 2 + stirling_tail(-1, x) / x)
    slope = x * (special.digamma(x + 1) - w)
    if order == 1:
        return np.where(x < 10, slope - 0.5, stirling_tail(0, x) / x)
    return np.where(
        x < 10, slope + x * (x * special.zeta(2, x + 1) - 1), (stirling_tail(0, x) + stirling_tail(1, x)) / x
    )


def rising_rest(order: int, w: Array, step: Array) -> Any:
    """log gamma(x + step) - log gamma(x) - step w at x = exp(w), or its derivative of this order in w."""
    x = np.exp(w)
    end, u = x + step, step / x
    if order == 0:
        rest = special.gammaln(end) - special.gammaln(x + 1) - (step - 1) * w
    else:
        rest = x * (special.digamma(end) - special.digamma(x + 1))
        rest = rest + (1 - step if order == 1 else x * x * (special.zeta(2, end) - special.zeta(2, x + 1)))
    if np.any(is_far := (x > 30) & (u < 10)):  # there the two gamma functions cancel, and Stirling's series does not

        def tails(order: int) -> Any:
            return (stirling_tail(order, end) / (1 + u) ** (order + 2) - stirling_tail(order, x)) / x

        far = step * u * log1p_tail(u, 2) + (
            (step - 0.5) * np.log1p(u) + tails(-1) if order == 0 else u / (2 + 2 * u) + tails(0)
        )
        if order == 2:
            far = far + u / (1 + u) * (step - (2 + u) / (2 + 2 * u)) + tails(1)
        rest = np.where(is_far, far, rest)
    return np.where((step == 0) | (step == 1), 0, rest)


def log_rising(x: Array, step: Array) -> Any:
    """log gamma(x + step) - log gamma(x), also where x is so large that the two cancel."""
    return rising_rest(0, np.log(x), step) + step * np.log(x)


def log_gamma_share(side: int, s: Array, x: Array) -> Any:
    """The logarithm of the regularised incomplete gamma function: the lower for side 1, the upper for side -1."""
    share, rest = (special.gammainc(s, x), special.gammaincc(s, x))[::side]
    tiny = share < 1e-250
    at = np.where(tiny, x, 1)
    series = special.hyp1f1(1, s + 1, at) / s if side > 0 else special.hyperu(1, s + 1, at)
    far = s * np.log(x) - x - special.gammaln(s) + np.log(series)
    return np.where(tiny, far, np.where(share < 0.5, np.log(share), np.log1p(-rest)))


def log_scaled_bessel(order: Array, x: Array) -> Any:
    """log(I(order, x)) - x, for the modified Bessel function I."""
    scaled = special.ive(order, x)
    series = special.hyp0f1(order + 1, np.where(scaled < 1e-250, x * x / 4, 0))
    near = special.xlogy(order, x / 2) - special.gammaln(order + 1) + np.log(series) - x
    far = (1 - 4 * order**2) / (8 * x) - (np.log(2 * np.pi) + np.log(x)) / 2
    return np.where(x > 1e8, far, np.where(scaled < 1e-250, near, np.log(scaled)))


def log_scaled_bessel_k(order: Array, x: Array) -> Any:
    """log(K(order, x)) + x. Where K overflows, its leading term serves for a small x, and Debye's series otherwise."""
    order = np.abs(order)
    scaled, root = special.kve(order, x), np.hypot(order, x)
    p = (order / root) ** 2
    terms = [
        np.polyval([-5, 3], p) / -24,
        np.polyval([385, -462, 81], p) / 1152,
        np.polyval([-425425, 765765, -369603, 30375], p) / -414720,
        np.polyval([185910725, -446185740, 349922430, -94121676, 4465125], p) / 39813120,
    ]
    series = np.log1p(sum(term / root ** (k + 1) for k, term in enumerate(terms)))
    debye = order * np.arcsinh(order / x) - order**2 / (root + x) + np.log(np.pi / (2 * root)) / 2 + series
    near = special.gammaln(order) + order * np.log(2 / x) - np.log(2) + x
    return np.where(np.isfinite(scaled) & (x < 1e8), np.log(scaled), np.where(x < 1e-8, near, debye))


def bessel_ratio(order: Array, x: Array) -> Any:
    """I(order + 1, x) / I(order, x)."""
    above = special.ive(order + 1, x)
    square = np.where(above < 1e-250, x * x / 4, 0)
    near = x / (2 * order + 2) * special.hyp0f1(order + 2, square) / special.hyp0f1(order + 1, square)
    far = 1 - (order + 0.5) / (x + (order - 0.5) / 2)
    return np.where(x > 1e8, far, np.where(above < 1e-250, near, above / special.ive(order, x)))


def bessel_tail(order: Array, x: Array) -> Any:
    """(1 - (order + 1/2) / x - bessel_ratio(order, x)) * x**2, from the series that its Riccati equation gives."""
    terms = [order + 0.5]
    for k in range(1, 18):
        terms.append(
            ((k - 2 * order - 1) * terms[-1] + sum(a * b for a, b in zip(terms, terms[::-1], strict=True))) / 2
        )
    far = sum(term * (1 / x) ** k for k, term in enumerate(terms[1:]))
    return np.where(x > 30 + 4 * order**2, far, (1 - terms[0] / x - bessel_ratio(order, x)) * x**2)


def zeta_excess(order: int, u: Array) -> Any:
    """zeta(1 + u) - 1, or its derivative of this order: twenty terms, and the rest by Euler and Maclaurin's formula."""
    s, log_end = np.asarray(1 + u)[..., None], np.log(20)
    logs, n = np.log(np.arange(2, 20)), np.arange(2, 14, 2)
    head = np.sum((-logs) ** order * np.exp(-s * logs), axis=-1)
    # The rest is 20^-s times a function of s, of which this holds the value and the first two derivatives.
    rising = special.bernoulli(12)[n] / special.factorial(n) / 20.0 ** (n - 1) * special.poch(np.minimum(s, 1e3), n - 1)
    slope, bend = special.digamma(s + n - 1) - special.digamma(s), special.zeta(2, s + n - 1) - special.zeta(2, s)
    rest = [
        20 / u + 0.5 + rising.sum(-1),
        -20 / u**2 + (rising * slope).sum(-1),
        40 / u**3 + (rising * (slope**2 + bend)).sum(-1),
    ]
    return head + np.exp(-(1 + u) * log_end) * sum(
        special.binom(order, k) * (-log_end) ** (order - k) * rest[k] for k in range(order + 1)
    )
