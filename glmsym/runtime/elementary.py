"""Elementary functions in forms that neither overflow nor cancel."""

from math import factorial
from typing import Any

import numpy as np

from glmsym.runtime.family import Array


def expit(x: Array) -> Any:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def softplus(x: Array) -> Any:
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1mexp(x: Array) -> Any:
    """log(1 - exp(x)), for x < 0."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def xlogy(x: Array, y: Array) -> Any:
    """x * log(y), and 0 where x is 0."""
    return x * np.log(np.where(x == 0, 1, y))


def exp_tail(x: Array, order: int) -> Any:
    """exp(x) less its Taylor terms below x**order, over x**order."""
    tail = np.expm1(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail - 1 / factorial(k)) / x
    return np.where(np.abs(x) < 0.5, np.polyval([1 / factorial(order + k) for k in range(13, -1, -1)], x), tail)


def log1p_tail(x: Array, order: int) -> Any:
    """log(1 + x) less its Taylor terms below x**order, over x**order."""
    tail = np.log1p(x) / x
    if order == 1:
        return np.where(x == 0, 1, tail)
    for k in range(1, order):
        tail = (tail + (-1) ** k / k) / x
    return np.where(
        np.abs(x) < 0.1, np.polyval([(-1) ** (k + 1) / k for k in range(order + 15, order - 1, -1)], x), tail
    )


def with_zero_row_sums(matrices: Array) -> Array:
    """Each diagonal entry replaced by minus the rest of its row, which equals it and does not cancel."""
    diagonal = np.arange(matrices.shape[-1])
    matrices[..., diagonal, diagonal] = 0
    matrices[..., diagonal, diagonal] = -matrices.sum(axis=-1)
    return matrices
