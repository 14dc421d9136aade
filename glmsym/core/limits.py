"""Bounds on the size of numbers and on the time that symbolic work may take."""

import ctypes
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import sympy as sp

from glmsym.core.errors import GlmsymError
from glmsym.core.functions import Gauss, Hurwitz, Kummer, LogBell, Polylog, Tricomi

MAX_EXPONENT = 1000
MAX_DIGITS = 3000
MAX_ROOT_DIGITS = 100  # SymPy tries to factor the number
MAX_EXPONENT_DECIMALS = 20  # SymPy tells 2^(1/q) from 1 by a polynomial of degree q

# Functions that SymPy expands, or that take long to evaluate, at a large number.
_GROWING: tuple[Any, ...] = (
    sp.exp,
    sp.sinh,
    sp.cosh,
    sp.factorial,
    sp.gamma,
    sp.loggamma,
    sp.binomial,
    sp.beta,
    sp.polygamma,
)
_GROWING += (sp.besseli, sp.besselk, sp.lowergamma, sp.uppergamma, sp.floor, sp.ceiling)
_GROWING += (Gauss, Hurwitz, Kummer, LogBell, Polylog, Tricomi)


def checked(operation: Any, *arguments: Any) -> Any:
    """`operation(*arguments)`, unless SymPy would compute an enormous integer, which no timer can interrupt."""
    if operation is sp.Pow or operation is sp.sqrt:
        base, exponent = (*arguments, sp.S.Half)[:2]
        factors = (term.as_independent(*term.free_symbols, as_Add=False)[0] for term in sp.Add.make_args(exponent))
        power = max((abs(factor) for factor in factors if factor.is_real), default=0)
        bits = max((max(abs(n.p), n.q).bit_length() for n in base.atoms(sp.Rational)), default=0)
        if power > MAX_EXPONENT or power * bits > MAX_DIGITS * 3.33:
            raise GlmsymError(f"a power is too large (limits: exponent {MAX_EXPONENT}, result {MAX_DIGITS} digits)")
        if exponent.is_Rational and not exponent.is_Integer and bits > MAX_ROOT_DIGITS * 3.33:
            raise GlmsymError(f"a root of a number of more than {MAX_ROOT_DIGITS} digits is too large")
        if base.is_number and exponent.is_Rational and exponent.q > 10**MAX_EXPONENT_DECIMALS:
            raise GlmsymError(f"a number's exponent has more decimals than the limit of {MAX_EXPONENT_DECIMALS}")
    elif operation in _GROWING:
        arguments = sp.Tuple(*arguments).args
        if any(argument.is_number and argument.is_real and abs(argument) > MAX_EXPONENT for argument in arguments):
            raise GlmsymError(f"{operation.__name__} of a number beyond {MAX_EXPONENT} is too large")
        for term in sp.Add.make_args(arguments[0]) if operation is sp.exp else ():
            power, rest = term.as_coeff_Mul()
            if isinstance(rest, sp.log):
                checked(sp.Pow, rest.args[0], power)
    return operation(*arguments)


def substitute(expression: sp.Expr, values: Mapping[Any, Any]) -> sp.Expr:
    """`xreplace`, within the limits of `checked`."""
    if expression in values:
        return sp.sympify(values[expression], strict=True)
    arguments = tuple(substitute(argument, values) for argument in expression.args)
    return expression if arguments == expression.args else checked(expression.func, *arguments)


class _OutOfTime(BaseException):
    """Not an Exception, so that no handler inside SymPy swallows it."""


@contextmanager
def time_limit(seconds: float, work: str) -> Iterator[None]:
    """Stop the block after `seconds` of both processor and clock time, so that a busy machine changes nothing."""
    finished, worker = threading.Event(), threading.get_ident()
    clocks = {clock: clock() for clock in (time.process_time, time.monotonic)}

    def watch() -> None:
        while not finished.wait(0.25):
            if all(clock() - start > seconds for clock, start in clocks.items()):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker), ctypes.py_object(_OutOfTime))

    threading.Thread(target=watch, daemon=True).start()
    try:
        try:
            yield
        finally:
            finished.set()
    except (RecursionError, OverflowError, MemoryError):
        raise GlmsymError(f"{work} needs expressions or numbers that are too large; try a simpler form") from None
    except _OutOfTime:
        raise GlmsymError(f"{work} ran past the limit of {seconds:g} s; try a simpler form of the density") from None
