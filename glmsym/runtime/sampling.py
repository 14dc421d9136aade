"""A sample of the rows that stands in for them all. It only saves time: the answer never rests on it."""

from functools import partial

import numpy as np

from glmsym.runtime.blocks import Block, BlockRows, Rows, Sums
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


def spaced_rows(rows: Rows, stride: float) -> BlockRows:
    return BlockRows(rows.total(lambda block: ([block.take(spaced_positions(block, stride)).stored()],))[0])


def thin_direction(objective: Objective, sample: BlockRows) -> Array:
    """Coefficients whose predictor is far from 0 only for a kind of row that some part of the sample lacks.

    Such rows, those of a rare level for one, hold all that is known of some coefficient.
    """
    kept = np.flatnonzero(objective.basis.free.any(axis=0))
    parts = min(max(sample.size // (4 * len(kept)), 2), 6)

    def part_gram(part: int, block: Block) -> Sums:
        return (gram_matrix(block.X[part::parts], None),)

    direction = np.zeros(sample.widths[0])
    for part in range(parts):
        gram = objective.total(sample, partial(part_gram, part), gram=True)[0][np.ix_(kept, kept)]
        floor = 1e-11 * gram.diagonal() + 1e-200
        gram[np.diag_indices_from(gram)] += floor
        if np.isfinite(gram).all():
            mixture = np.sin(np.arange(1, len(gram) + 1) * (part + GOLDEN))
            null = invert(gram).times(mixture * np.sqrt(1e-11 * floor))
            direction[kept] += np.where(null**2 * floor > 1e-19, null, 0.0)  # the rest is not thin
    return direction


def stratify(objective: Objective, stride: float, direction: Array, block: Block) -> Sums:
    """The spaced rows, and at a lower weight all those that reach into the thin direction."""
    X, used = objective.basis.design(block.X), np.flatnonzero(direction)
    rare = np.abs(X[:, used] @ direction[used] if 12 * len(used) < len(direction) else X @ direction) > 1e-3
    if np.count_nonzero(rare) > 200 + len(rare) / stride:
        rare[:] = False
    chosen = rare.copy()
    chosen[spaced_positions(block, stride)] = True
    part = block.take(np.flatnonzero(chosen)).stored()
    return ([part._replace(weights=part.weigh(np.where(rare[chosen], 1 / stride, 1.0)))],)


def representative_rows(objective: Objective, rows: Rows, stride: float) -> BlockRows:
    """A sample, drawn again with every rare row if it is short of them."""
    sample = spaced_rows(rows, stride)
    direction = thin_direction(objective, sample)
    if not direction.any():
        return sample
    del sample
    return BlockRows(rows.total(partial(stratify, objective, stride, direction))[0])
