"""Arrays of exact numbers, which NumPy's dispatch protocols carry through a user's function."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from glmsym.checking.functions.exact import ELEMENTWISE, PREDICATES, Exact, Path, Untraceable
from glmsym.runtime.family import Array

_OPERATORS = {"add": ast.Add, "subtract": ast.Sub, "multiply": ast.Mult, "divide": ast.Div, "power": ast.Pow}


def is_float_type(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).kind in "fO"


def _ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name, targets = ufunc.__name__, options.get("out") or ()
    if any(target.dtype.kind == "f" for target in targets):
        raise Untraceable("it stores its result in an array of floats")
    if targets:
        options["out"] = tuple(map(_plain, targets))
    options.pop("dtype", None)
    if name in ("add", "matmul", "vecdot", "matvec", "vecmat") or name.endswith("(vectorized)"):
        function = ufunc  # NumPy's own loop for objects will do
    elif name in ELEMENTWISE:
        function = np.frompyfunc(ELEMENTWISE[name], ufunc.nin, 1, identity=ufunc.identity)
    else:
        raise Untraceable(f"it calls {name}, which has no exact form here")
    result = getattr(function, method)(*map(_plain, inputs), **options)
    if targets:
        return targets[0]
    return np.asarray(result, bool)[()] if name in PREDICATES else _rewrapped(result)


def _plain(operand: Any) -> Any:
    if isinstance(operand, Exact):
        holder = np.empty((), object)
        holder[()] = operand
        return holder
    return operand.view(np.ndarray) if isinstance(operand, Traced) else operand


def _rewrapped(result: Any) -> Any:
    if type(result) in (list, tuple):
        return type(result)(map(_rewrapped, result))
    return result.view(Traced) if isinstance(result, np.ndarray) and result.dtype == object else result


def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = np.finfo(float).max
    above, below = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return np.where(np.isnan(x), nan, np.where(np.isinf(x), np.where(x > 0, above, below), x))


class Traced(np.ndarray):
    """An array of Exact numbers. A conversion to any float type leaves it exact."""

    __array_ufunc__ = _ufunc
    __array_priority__ = 1.0  # so that X.dot(theta) is traced too

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.nan_to_num:
            return _nan_to_num(*arguments, **options)
        if is_float_type(options.get("dtype")):
            options = {**options, "dtype": object}
        elif function in (np.zeros_like, np.ones_like, np.empty_like, np.full_like) and options.get("dtype"):
            options = {**options, "subok": False}
        return _rewrapped(super().__array_function__(function, types, arguments, options))

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        return self.copy() if is_float_type(dtype) else _plain(self).astype(dtype, *arguments, **options)


Exact.__array_ufunc__ = _ufunc  # type: ignore[attr-defined]


def traced(values: Array, name: str, paths: Sequence[Path]) -> Any:
    """Floats as the exact numbers that they are, each on the path of its row. Class codes stay as they are."""
    if values.dtype.kind != "f":
        return values
    numbers = np.empty(values.shape, object)
    for (row, *column), value in np.ndenumerate(values):
        numbers[row, *column] = Exact(arb(value), paths[row], f"{name}[:, {column[0]}]" if column else name)
    return numbers.view(Traced)


def formula(number: Any, longest: int = 60) -> str | None:
    """The operations that gave a number, as Python; None if, with their operands, they are more than `longest`."""
    budget = iter(range(longest))

    def tree(node: Any) -> ast.expr:
        next(budget)
        parts = [tree(argument) for argument in node.arguments]
        if node.name in _OPERATORS:
            return ast.BinOp(parts[0], _OPERATORS[node.name](), parts[1])
        if node.name == "negative":
            return ast.UnaryOp(ast.USub(), parts[0])
        if parts:
            return ast.Call(ast.Name(node.name), parts, [])
        return ast.Name(f"{float(node.name):.10g}" if node.name[-1].isdigit() else node.name)

    try:
        return ast.unparse(tree(number))
    except StopIteration:
        return None
