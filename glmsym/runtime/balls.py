"""Ball arithmetic on Python's integers: numbers of any precision and any size that know their own error."""

import math
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import count, islice
from typing import Any, TypeVar

BITS: ContextVar[int] = ContextVar("BITS", default=160)
MAX_TERMS = 20_000
_MAX_MAGNITUDE = 4000  # the exponential or sine of a larger power of two would take too long

Result = TypeVar("Result")


class TooFewBits(ArithmeticError):
    """A ball is too wide to go on with. Any other ArithmeticError is one that more bits would not cure."""


class Ball:
    """The numbers (middle ± radius) * 2**power."""

    __slots__ = ("middle", "power", "radius")

    def __init__(self, middle: int, radius: int = 0, power: int = 0) -> None:
        excess = max(middle.bit_length() - BITS.get(), radius.bit_length() - 30)
        if excess > 0:
            is_exact = not radius and not middle & ((1 << excess) - 1)
            middle, radius, power = middle >> excess, 0 if is_exact else (radius >> excess) + 2, power + excess
        self.middle, self.radius, self.power = middle, radius, power

    @staticmethod
    def of(number: Any) -> "Ball":
        if isinstance(number, Ball):
            return number
        top, bottom = number.as_integer_ratio()
        return Ball(top, 0, 1 - bottom.bit_length())

    def __bool__(self) -> bool:
        return bool(self.middle or self.radius)

    def __float__(self) -> float:
        excess = max(self.middle.bit_length() - 64, 0)
        if self.middle.bit_length() + self.power > 1024 and self.middle:
            return math.inf if self.middle > 0 else -math.inf
        return math.ldexp(self.middle >> excess, max(-2000, min(2000, self.power + excess)))

    @property
    def magnitude(self) -> Any:
        """Everything in the ball is smaller than 2 to this power."""
        return (abs(self.middle) + self.radius).bit_length() + self.power if self else -math.inf

    @property
    def error(self) -> "Ball":
        return Ball(0, self.radius, self.power)

    def widened(self, by: "Ball") -> "Ball":
        return self + Ball(0, abs(by.middle) + by.radius, by.power)

    def sign(self) -> int:
        if self.radius and abs(self.middle) <= 2 * self.radius:
            raise TooFewBits
        return (self.middle > 0) - (self.middle < 0)

    def scaled(self, power: int) -> "Ball":
        return Ball(self.middle, self.radius, self.power + power)

    def _at(self, power: int) -> tuple[int, int]:
        shift = self.power - power
        if shift >= 0:
            return self.middle << shift, self.radius << shift
        return self.middle >> -shift, (self.radius >> -shift) + 2

    def __add__(self, other: Any) -> "Ball":
        other = Ball.of(other)
        if not self or not other:
            return self or other
        power = max(min(self.power, other.power), max(self.magnitude, other.magnitude) - BITS.get() - 4)
        (a, r), (b, s) = self._at(power), other._at(power)
        return Ball(a + b, r + s, power)

    def __neg__(self) -> "Ball":
        return Ball(-self.middle, self.radius, self.power)

    def __sub__(self, other: Any) -> "Ball":
        return self + -Ball.of(other)

    def __rsub__(self, other: Any) -> "Ball":
        return Ball.of(other) - self

    def __mul__(self, other: Any) -> "Ball":
        other = Ball.of(other)
        radius = abs(self.middle) * other.radius + (abs(other.middle) + other.radius) * self.radius
        return Ball(self.middle * other.middle, radius, self.power + other.power)

    def __truediv__(self, other: Any) -> "Ball":
        other = Ball.of(other)
        if not other.sign():
            raise ZeroDivisionError
        if not self:
            return self
        shift = max(0, BITS.get() + other.middle.bit_length() - self.middle.bit_length())
        quotient, remainder = divmod(self.middle << shift, other.middle)
        spread = (self.radius << shift) + (abs(quotient) + 1) * other.radius
        radius = -(-spread // (abs(other.middle) - other.radius)) + bool(remainder)
        return Ball(quotient, radius, self.power - other.power - shift)

    def __rtruediv__(self, other: Any) -> "Ball":
        return Ball.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, exponent: Any) -> "Ball":
        if not isinstance(exponent, int):
            return (self.log() * Ball.of(exponent)).exp()
        result = Ball(1)
        for bit in f"{abs(exponent):b}":
            result = result * result * self if bit == "1" else result * result
        return result if exponent >= 0 else 1 / result

    def _halved(self) -> tuple["Ball", int]:
        """A number small enough for a power series, and how many doublings lead back from it."""
        if self.magnitude > _MAX_MAGNITUDE:
            raise OverflowError
        if self.error.magnitude > -2:
            raise TooFewBits
        doublings = max(0, self.magnitude + math.isqrt(BITS.get()) // 2)
        return self.scaled(-doublings), doublings

    def exp(self) -> "Ball":
        if (self.magnitude > _MAX_MAGNITUDE or self.error.magnitude > -2) and self.sign() < 0:
            return Ball(0, 1, -(1 << max(0, min(self.magnitude, _MAX_MAGNITUDE) - 3)) + 1)
        x, doublings = self._halved()
        result = ball_series(Ball(1), (x / k for k in count(1)))
        for _ in range(doublings):
            result = result * result
        return result

    def log(self) -> "Ball":
        if self.sign() <= 0:
            raise ArithmeticError("the logarithm of a number that is not positive")
        twos = self.magnitude if abs(self.magnitude) > 2 else 0
        x = self.scaled(-twos)
        guess = Ball.of(math.log(float(x)))
        rest = x * (-guess).exp() - 1
        result = guess + ball_series(rest, (rest * -k / (k + 1) for k in count(1)))
        return result + twos * _log_two(BITS.get()) if twos else result

    def cos_sin(self) -> tuple["Ball", "Ball"]:
        x, doublings = self._halved()
        cos, sin = (ball_series(x**odd, (x * x / (-k * (k + 1)) for k in count(1 + odd, 2))) for odd in (0, 1))
        for _ in range(doublings):
            cos, sin = 1 - 2 * sin * sin, 2 * sin * cos
        return cos, sin

    def atan(self) -> "Ball":
        guess = Ball.of(math.atan(float(self)))
        cos, sin = guess.cos_sin()
        rest = (self * cos - sin) / (cos + self * sin)
        return guess + ball_series(rest, (rest * rest * -k / (k + 2) for k in count(1, 2)))


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """For a slow function of balls: many rows share their parameters."""

    @lru_cache(maxsize=10_000)
    def by_key(bits: int, *keys: tuple[int, int, int]) -> Result:
        return function(*(Ball(*key) for key in keys))

    return lambda *balls: by_key(BITS.get(), *((ball.middle, ball.radius, ball.power) for ball in balls))


def ball_series(term: Ball, ratios: Iterable[Ball]) -> Ball:
    """The sum of a series, from its first term and the ratio of each later term to the one before."""
    total = term
    for ratio in islice(ratios, MAX_TERMS):
        term = term * ratio
        total += term
        if not term or (term.magnitude + 4 < total.error.magnitude and abs(float(ratio)) < 0.9):
            return total.widened(term.scaled(4))
    raise OverflowError("a series is too long to sum")


@cache
def _log_two(bits: int) -> Ball:
    return Ball(2).log()


@cache
def ball_pi(bits: int) -> Ball:
    return 4 * Ball(1).atan()
