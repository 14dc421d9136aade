"""A sample of the rows that stands in for them all. It only saves time: the answer never rests on it."""

from functools import partial

import numpy as np

from glmsym.runtime.blocks import ArrayRows, Block, Rows, Sums, join_blocks
from glmsym.runtime.family import Array
from glmsym.runtime.linear import gram_matrix, invert
from glmsym.runtime.objective import Objective

GOLDEN = (5**0.5 - 1) / 2  # its multiples, less their whole parts, fill (0, 1) evenly and never repeat


def spaced_positions(block: Block, stride: float) -> Array:
    """One row from every `stride`, at no fixed place, so that neither sorted nor periodic data can bias them."""
    turns = np.arange(np.ceil(len(block.y) / stride))
    jitter = (turns + block.numbers[0]) * GOLDEN
    positions: Array = ((turns + jitter - np.floor(jitter)) * stride).astype(int)
    return positions[: np.searchsorted(positions, len(block.y))]


def spaced_rows(rows: Rows, stride: float) -> ArrayRows | None:
    (blocks,) = rows.total(lambda block: ([block.take(spaced_positions(block, stride))],))
    sample = join_blocks(blocks)
    return sample if len(sample.y) else None


def thin_direction(objective: Objective, sample: ArrayRows) -> Array | None:
    """Coefficients whose predictor is far from 0 only for a kind of row that some part of the sample lacks.

    Such rows, those of a rare level for one, hold all that is known of some coefficient.
    """
    kept = objective.basis.free.any(axis=0)
    X = sample.designs[0]
    parts = min(max(len(X) // (4 * X.shape[1]), 2), 6)
    direction, thin = np.zeros(X.shape[1]), False
    for part in range(parts):
        gram = gram_matrix(objective.basis.design(X[part::parts]), None)[np.ix_(kept, kept)]
        if not np.isfinite(gram).all():
            return None
        floor = 1e-11 * gram.diagonal() + 1e-200
        inverse = invert(gram + np.diag(floor))
        if inverse.inflation > 1e9 or not gram.diagonal().all():
            mixture = np.sin(np.arange(1, len(gram) + 1) * (part + GOLDEN))
            direction[kept] += inverse.times(mixture * np.sqrt(1e-11 * floor))
            thin = True
    return direction if thin else None


def stratify(objective: Objective, stride: float, direction: Array, block: Block) -> Sums:
    """The spaced rows, and at a lower weight all those that reach into the thin direction."""
    rare = np.abs(objective.basis.design(block.X) @ direction) > 1e-3
    if np.count_nonzero(rare) > 200 + len(rare) / stride:
        rare[:] = False
    chosen = rare.copy()
    chosen[spaced_positions(block, stride)] = True
    part = block.take(np.flatnonzero(chosen))
    return ([part._replace(weights=part.weigh(np.where(rare[chosen], 1 / stride, 1.0)))],)


def representative_rows(objective: Objective, rows: Rows, stride: float) -> ArrayRows | None:
    """A sample, drawn again with every rare row if it is short of them."""
    sample = spaced_rows(rows, stride)
    if sample is None or (direction := thin_direction(objective, sample)) is None:
        return sample
    del sample
    return join_blocks(rows.total(partial(stratify, objective, stride, direction))[0])
