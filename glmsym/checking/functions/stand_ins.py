"""Exact versions of what NumPy's protocols do not reach: np.asarray, np.zeros, np.vectorize, math, parts of SciPy.

They are in place only while a function is traced, and act only on calls from the tracing thread.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import special

from glmsym.checking.functions.exact import ELEMENTWISE, Exact, exact
from glmsym.checking.functions.tracing import Traced, is_float_type

StandIn = Callable[..., Any]  # called with the original, and then its arguments

_MATH_NAMES = {"lgamma": "gammaln", "pow": "power"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
}
_ONE_AT_A_TIME = threading.RLock()


def _holds_exact(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_exact, value))
    dtype = value.dtype if isinstance(value, np.ndarray) else value
    return isinstance(value, Exact) or (isinstance(dtype, np.dtype) and dtype.kind == "O")


def _convert(original: Any, values: Any, dtype: Any = None, **options: Any) -> Any:
    if dtype is not None and not is_float_type(dtype):
        return original(np.asarray(values), dtype, **options)
    return original(values, object, **options).view(Traced)


def _create(original: Any, *arguments: Any, **options: Any) -> Any:
    array = original(*arguments, **options)
    return array.astype(object).view(Traced) if array.dtype.kind in "fO" else array


def _vectorized(_: Any, self: np.vectorize, *arguments: Any, **options: Any) -> Any:
    function = self.pyfunc
    if getattr(function, "__module__", None) == "math":
        function = getattr(math, function.__name__)  # its stand-in
    return np.frompyfunc(lambda *row: function(*row, **options), len(arguments), 1)(*arguments)


def _logsumexp(_: Any, a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    return np.log(np.sum(b * np.exp(_convert(np.asarray, a)), axis=axis, keepdims=keepdims))


def _log_softmax(_: Any, x: Any, axis: Any = None) -> Any:
    return x - _logsumexp(None, x, axis, keepdims=True)


def _polygamma(_: Any, n: int, x: Any) -> Any:
    return special.psi(x) if n == 0 else (-1) ** (n + 1) * math.factorial(n) * special.zeta(n + 1, x)


def _distribution(method: str) -> StandIn:
    """A method of scipy.stats without its checks on arguments, which convert them to float."""

    def call(_: Any, self: Any, x: Any, *arguments: Any, **options: Any) -> Any:
        shapes, location, scale = self._parse_args(*arguments, **options)
        value = getattr(self, f"_{method}")((x - location) / exact(1) / scale, *shapes)
        return {"pdf": value / scale, "logpdf": value - np.log(exact(1) * scale)}.get(method, value)

    return call


class _LikeFloat(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, float | Exact)


class _Float(metaclass=_LikeFloat):
    """`float`, as a conversion, a dtype or a class to test for, except that an exact number stays exact."""

    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return np.ravel(value)[0] if _holds_exact(value) and np.size(value) == 1 else float(value)


def _stand_ins() -> Iterator[tuple[Any, str, StandIn]]:
    yield from ((np, name, _convert) for name in ("array", "asarray", "asanyarray", "ascontiguousarray"))
    yield from ((np, name, _create) for name in ("zeros", "ones", "empty", "full", "eye"))
    yield np, "finfo", lambda original, _: original(float)
    yield np.vectorize, "__call__", _vectorized
    for name in dir(math):
        if function := ELEMENTWISE.get(_MATH_NAMES.get(name, name)):
            yield math, name, lambda _, *arguments, function=function: function(*arguments)
    yield special, "logsumexp", _logsumexp
    yield special, "log_softmax", _log_softmax
    yield special, "softmax", lambda _, x, axis=None: np.exp(_log_softmax(None, x, axis))
    yield special, "softplus", lambda _, x: np.logaddexp(0, x)
    yield special, "polygamma", _polygamma
    yield special, "factorial", lambda _, n: special.gamma(n + 1)
    yield special, "comb", lambda _, n, k: special.binom(n, k)
    if stats := sys.modules.get("scipy.stats"):
        for name in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf"):
            yield stats.rv_continuous, name, _distribution(name)
        yield from ((stats.rv_discrete, name, _distribution(name)) for name in ("pmf", "logpmf"))


def _guarded(original: Any, stand_in: StandIn, is_on: Callable[[], bool]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__") or ""
        if is_on() and (stand_in is _create or _holds_exact([*arguments, *options.values()])):
            is_own = caller.startswith(("numpy.", f"{__package__}.")) and stand_in in (_create, _convert)
            if not is_own:
                return stand_in(original, *arguments, **options)
        return original(*arguments, **options)

    return call


@contextmanager
def standing_in(namespace: dict[str, Any]) -> Iterator[None]:
    """`namespace` is the function's module, where `from math import exp` may have bound an original."""
    tracer: int | None = threading.get_ident()
    with _ONE_AT_A_TIME:
        swaps = [
            (
                owner,
                name,
                original := getattr(owner, name),
                _guarded(original, new, lambda: threading.get_ident() == tracer),
            )
            for owner, name, new in _stand_ins()
        ]
        replacements = {id(original): replacement for *_, original, replacement in swaps}
        bound = {name: value for name, value in namespace.items() if id(value) in replacements}
        try:
            namespace.update({name: replacements[id(value)] for name, value in bound.items()})
            namespace.setdefault("float", _Float)
            for owner, name, _, replacement in swaps:
                setattr(owner, name, replacement)
            yield
        finally:
            tracer = None
            namespace.update(bound)
            if namespace.get("float") is _Float:
                del namespace["float"]
            for owner, name, original, _ in swaps:
                setattr(owner, name, original)
