"""How far apart two values are."""

import numpy as np

from glmsym.checking.notes.meaning.values import Misshapen, OutOfRange, Value


def gap(a: Value, b: Value) -> float:
    """The relative distance between two values."""
    if type(a) is float and type(b) is float:
        distance, sizes = abs(a - b), (abs(a), abs(b))
    else:
        a, b = comparable(a, b)
        distance, sizes = np.abs(a - b).max(), (np.abs(a).max(), np.abs(b).max())
    return float(distance / (max(sizes) + (2e-3 if min(sizes) < 1e-6 else 0)))


def comparable(a: Value, b: Value) -> tuple[Value, Value]:
    a, b = np.squeeze(np.asarray(a)), np.squeeze(np.asarray(b))
    if a.ndim == b.ndim == 1 and abs(len(a) - len(b)) == 1 and min(len(a), len(b)) > 1:
        return a[: min(len(a), len(b))], b[: min(len(a), len(b))]  # one of them leaves out the baseline class
    if a.shape != b.shape and not any(side.ndim == 0 and side == 0 for side in (a, b)):
        raise Misshapen("its sides have different shapes")
    return a, b


def refuse_underflow(a: Value, b: Value) -> None:
    """Far out in a tail, any two densities agree to many decimals."""
    sizes = [abs(side) if type(side) is float else np.abs(side).max() for side in (a, b)]
    if 0 < min(sizes) <= max(sizes) < 1e-6 and gap(a / sizes[0], b / sizes[0]) > 1e-8:
        raise OutOfRange("both sides are too small to compare")


def refuse_collapse(a: Value, b: Value) -> None:
    """An assumed equation may have been met by making everything vanish, and then any formula would follow."""
    if max(np.abs(a).max(), np.abs(b).max()) < 1e-5:
        raise OutOfRange("both sides vanish under what is assumed")


def nearest_multiple(a: Value, b: Value) -> float:
    """The multiple of `a` that is nearest to `b`."""
    a, b = comparable(a, b)
    if not np.any(a):
        raise OutOfRange("one side is zero")
    return float((a * b).sum() / (a * a).sum())
