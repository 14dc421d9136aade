"""Integrals over several variables, which take few nodes where the logarithm of the density is a quadratic."""

from itertools import product

import numpy as np

from glmsym.checking.notes.meaning.values import OutOfRange, Undecided, Value, apply_function
from glmsym.checking.notes.meaning.world import Env

_NODES = 4  # on each axis, which is exact for moments up to the seventh


def bell_rule(env: Env, length: int) -> tuple[Value, Value]:
    """Gauss-Hermite nodes and weights, centred on the density in force and stretched to its shape."""
    env, density = env.unobserved.at((), env.row), env.world.density
    if density is None or (tree := density.tree) is None:
        raise Undecided("integrals over several variables are not checked")
    if "bell" in env.memo:
        rule: tuple[Value, Value] = env.memo["bell"]
        return rule

    def depth(point: Value) -> Value:
        return -apply_function("log", [env.observing(point).value(tree)])

    # Differences of a quadratic are exact, however long the step.
    steps, origin = np.eye(length), depth(np.zeros(length))
    along = np.array([depth(step) for step in steps])
    bend = np.array([[depth(a + b) for a in steps] for b in steps]) - along - along[:, None] + origin
    if not np.isfinite(bend).all() or np.linalg.eigvalsh(bend)[0] <= 0:
        raise OutOfRange("an integral does not converge at the values tried")
    centre = np.linalg.solve(bend, origin - along + np.diag(bend) / 2)
    stretch = np.linalg.cholesky(np.linalg.inv(bend))
    units, widths = (np.array([*product(axis, repeat=length)]) for axis in np.polynomial.hermite_e.hermegauss(_NODES))
    nodes, drops = centre + units @ stretch.T, (units**2).sum(axis=1) / 2
    if not np.allclose([depth(node) for node in nodes[:_NODES]], depth(centre) + drops[:_NODES], rtol=1e-7):
        raise Undecided("integrals over several variables are checked only for normal densities")
    env.world.trace.marks.add("rough")
    env.memo["bell"] = rule = nodes, widths.prod(axis=1) * np.exp(drops) * np.linalg.det(stretch)
    return rule
