"""Numbers that do NumPy's arithmetic without rounding, and remember how they were computed."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import arb
from scipy import special

from glmsym.core import functions
from glmsym.core.functions import TABLE


class Untraceable(Exception):
    """The function did something that exact numbers cannot follow."""


def _precise(node: Any) -> Any:
    return TABLE[node].precise


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_integer() and abs(exponent) < 1000:
        return base ** int(exponent.unique_fmpz())
    return base if base.is_zero() and exponent > 0 else base**exponent


def _logaddexp(a: Any, b: Any) -> Any:
    high, low = (a, b) if a.mid() > b.mid() else (b, a)
    return high + (low - high).exp().log1p()


def _log_ndtr(x: Any) -> Any:
    return (-_precise(functions.Phi)(-x)).log1p() if x > 0 else _precise(functions.LogPhi)(x)


def _log_abs_gamma(x: Any) -> Any:
    return x.lgamma() if x > 0 else abs(x.gamma()).log()


# By the names of NumPy's and SciPy's ufuncs.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(arb, name) for name in ("exp", "expm1", "log", "log1p", "sqrt", "floor", "ceil", "gamma")},
    **{name: getattr(arb, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "rgamma")},
    **{name: getattr(arb, name) for name in ("erf", "erfc", "erfinv", "erfcinv")},
    **{f"arc{name}": getattr(arb, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "power": _power,
    "float_power": _power,
    "rint": lambda x: (x + 0.5).floor(),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "cbrt": lambda x: x.sgn() * abs(x).root(3),
    "hypot": lambda a, b: (a * a + b * b).sqrt(),
    "exp2": lambda x: 2**x,
    "log2": lambda x: x.log_base(2),
    "log10": lambda x: x.log_base(10),
    "logaddexp": _logaddexp,
    "expit": _precise(functions.Expit),
    "log_expit": lambda x: -_precise(functions.Softplus)(-x),
    "logit": lambda p: (p / (1 - p)).log(),
    "exprel": lambda x: arb(1) if x.is_zero() else x.expm1() / x,
    "ndtr": _precise(functions.Phi),
    "log_ndtr": _log_ndtr,
    "ndtri": _precise(functions.Probit),
    "erfcx": lambda x: (x * x).exp() * x.erfc(),
    "gammaln": _log_abs_gamma,
    "loggamma": arb.lgamma,
    "psi": arb.digamma,
    "_zeta": arb.zeta,
    "poch": arb.rising,
    "binom": _precise(sp.binomial),
    "beta": _precise(sp.beta),
    "betaln": lambda a, b: a.lgamma() + b.lgamma() - (a + b).lgamma(),
    "gammainc": lambda s, x: x.gamma_lower(s, regularized=1),
    "gammaincc": lambda s, x: x.gamma_upper(s, regularized=1),
    "iv": _precise(sp.besseli),
    "kv": _precise(sp.besselk),
    "ive": lambda order, x: x.bessel_i(order, scaled=True),
    "kve": lambda order, x: x.bessel_k(order, scaled=True),
    "i0": lambda x: x.bessel_i(0),
    "i1": lambda x: x.bessel_i(1),
    "i0e": lambda x: abs(x).bessel_i(0, scaled=True),
    "i1e": lambda x: x.sgn() * abs(x).bessel_i(1, scaled=True),
}


class Path:
    """One row's way through a function: the outcome of each comparison, and the work done."""

    def __init__(self) -> None:
        self.turns: list[int] = []
        self.operations = 0
        self.is_certain = True  # otherwise a comparison was too close to call at this precision


class Exact:
    """`value` is a ball, or a float where the result is truly infinite or undefined.

    A ball that is not finite only means that the precision was too low.
    """

    __slots__ = ("arguments", "name", "path", "value")
    shape, ndim, size = (), 0, 1

    def __init__(self, value: Any, path: Path | None, name: str, arguments: tuple["Exact", ...] = ()) -> None:
        self.value, self.path, self.name, self.arguments = value, path, name, arguments

    def __float__(self) -> float:
        raise Untraceable("it converts its input to float")

    def __int__(self) -> int:
        return int(self.middle())

    def __bool__(self) -> bool:
        return order(self, ZERO) != 0

    def __getattr__(self, name: str) -> Any:
        """On a plain array of objects, np.exp calls each one's method `exp`."""
        if name in ("item", "astype", "copy", "squeeze", "sum", "mean"):
            return lambda *_, **__: self
        if name not in ELEMENTWISE:
            raise AttributeError(name)
        return lambda *others: ELEMENTWISE[name](self, *others)

    def middle(self) -> float:
        return float(self.value)

    def radius(self) -> float:
        if isinstance(self.value, float):
            return 0.0
        return float(self.value.rad()) if self.value.is_finite() else math.inf

    def is_nan(self) -> bool:
        return isinstance(self.value, float) and math.isnan(self.value)


def exact(number: Any) -> Exact:
    return number if isinstance(number, Exact) else _constant(number)


@lru_cache(maxsize=4096, typed=True)
def _constant(number: Any) -> Exact:
    """A float in the code may be a rounded constant, such as 0.7 or log(2), so it stands for all that round to it."""
    if number is None:  # the content of np.empty_like
        return Exact(math.nan, None, "nan")
    if isinstance(number, int | np.integer | np.bool_):
        return Exact(arb(int(number)), None, str(int(number)))
    digits = 22 if isinstance(number, np.float32) else 51
    number = float(number)
    if not math.isfinite(number):
        return Exact(number, None, str(number))
    is_round = (math.frexp(number)[0] * 2 ** (digits - 11)).is_integer()
    return Exact(arb(number) if is_round else arb(number, abs(number) * 2.0**-digits), None, repr(number))


ZERO = exact(0)


def _operation(name: str) -> Callable[..., Exact]:
    compute = OPERATIONS[name]

    def apply(*operands: Any) -> Exact:
        arguments = tuple(map(exact, operands))
        values = [argument.value for argument in arguments]
        if float in map(type, values):
            value = _with_infinity(name, values)
        elif not (value := compute(*values)).is_finite():
            value = _singular(name, values)
        if path := arguments[0].path or arguments[-1].path:
            path.operations += 1
        return Exact(value, path, name, arguments)

    return apply


def in_floats(name: str, *values: Any) -> Any:
    """The same operation in float64."""
    with np.errstate(all="ignore"):
        return (getattr(np, name, None) or getattr(special, name.lstrip("_")))(*values)


def _is_known(ball: Any) -> bool:
    return bool(ball.is_zero() or (ball.rel_accuracy_bits() > 20 and 0 < abs(float(ball)) < math.inf))


def _with_infinity(name: str, values: list[Any]) -> Any:
    balls = [value for value in values if not isinstance(value, float)]
    if name == "multiply" and balls and balls[0].is_zero() and math.isinf(sum(map(float, values))):
        return balls[0]  # 0 log 0 = 0
    if name == "logaddexp" and balls and any(value == -math.inf for value in values if isinstance(value, float)):
        return balls[0]
    if not all(map(_is_known, balls)):
        return arb.nan()
    return exact(in_floats(name, *map(float, values))).value


def _singular(name: str, values: list[Any]) -> Any:
    """Tell a pole or a point outside the domain from a loss of precision."""
    if all(map(_is_known, values)):
        result = float(in_floats(name, *map(float, values)))
        at_pole = any(value.is_zero() for value in values) or all(value.is_exact() for value in values)
        if math.isnan(result) or (math.isinf(result) and at_pole):
            return result
    return arb.nan()


def order(a: Any, b: Any) -> float:
    """The sign of a - b, noted on the path; NaN if either is undefined."""
    a, b = exact(a), exact(b)
    if a.is_nan() or b.is_nan():
        return math.nan
    left, right = arb(a.value), arb(b.value)
    turn = int(left.mid() > right.mid()) - int(left.mid() < right.mid())
    if path := a.path or b.path:
        path.turns.append(turn)
        path.is_certain &= bool(a is b or left == right or left < right or left > right)
    return turn


def _extreme(side: int, skips_nan: bool = False) -> Callable[[Any, Any], Any]:
    def choose(a: Any, b: Any) -> Any:
        a, b = exact(a), exact(b)
        path = a.path or b.path
        if a.is_nan() or b.is_nan():
            return a if a.is_nan() != skips_nan else b
        was_certain = path is not None and path.is_certain
        chosen = a if side * order(a, b) >= 0 else b
        value = chosen.value
        if path is not None and float not in (type(a.value), type(b.value)):
            # The ball covers both outcomes, so a close call does no harm.
            value, path.is_certain = a.value.max(b.value) if side > 0 else a.value.min(b.value), was_certain
        return Exact(value, path, "maximum" if side > 0 else "minimum", (a, b))

    return choose


def _absolute(x: Any) -> Any:
    x = exact(x)
    return Exact(x.maximum(x.negative()).value, x.path, "abs", (x,))


def _is_infinite(x: Any) -> bool:
    return isinstance(value := exact(x).value, float) and math.isinf(value)


def _times_log(x: Any, y: Any) -> Any:
    return exact(x) * exact(y).log()


PREDICATES: dict[str, Callable[..., bool]] = {
    "less": lambda a, b: order(a, b) < 0,
    "less_equal": lambda a, b: order(a, b) <= 0,
    "greater": lambda a, b: order(a, b) > 0,
    "greater_equal": lambda a, b: order(a, b) >= 0,
    "equal": lambda a, b: order(a, b) == 0,
    "not_equal": lambda a, b: order(a, b) != 0,
    "signbit": lambda x: order(x, 0) < 0,
    "isnan": lambda x: exact(x).is_nan(),
    "isinf": _is_infinite,
    "isfinite": lambda x: not isinstance(exact(x).value, float),
    "logical_not": operator.not_,
    "logical_and": lambda a, b: bool(a) and bool(b),
    "logical_or": lambda a, b: bool(a) or bool(b),
}

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: _operation(name) for name in OPERATIONS},
    **PREDICATES,
    "maximum": _extreme(1),
    "minimum": _extreme(-1),
    "fmax": _extreme(1, skips_nan=True),
    "fmin": _extreme(-1, skips_nan=True),
    "clip": lambda x, lower, upper: exact(x).maximum(lower).minimum(upper),
    "absolute": _absolute,
    "fabs": _absolute,
    "sign": lambda x: exact(order(x, 0)),
    "copysign": lambda x, y: -_absolute(x) if order(y, 0) < 0 else _absolute(x),
    "heaviside": lambda x, middle: exact(turn > 0 if (turn := order(x, 0)) else middle),
    "xlogy": _times_log,
    "xlog1py": lambda x, y: exact(x) * exact(y).log1p(),
    "entr": lambda x: -_times_log(x, x),
    "rel_entr": lambda x, y: _times_log(x, exact(x) / y),
    "kl_div": lambda x, y: _times_log(x, exact(x) / y) - x + y,
}


def _method(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    function = ELEMENTWISE[name]

    def method(self: Exact, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return function(other, self) if reflected else function(self, other)

    return method


_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"}
_COMPARISONS = {
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}
for _operator, _name in (_ARITHMETIC | _COMPARISONS).items():
    setattr(Exact, f"__{_operator}__", _method(_name))
for _operator, _name in _ARITHMETIC.items():
    setattr(Exact, f"__r{_operator}__", _method(_name, reflected=True))
for _operator, _name in {"neg": "negative", "pos": "positive", "abs": "absolute"}.items():
    setattr(Exact, f"__{_operator}__", ELEMENTWISE[_name])
