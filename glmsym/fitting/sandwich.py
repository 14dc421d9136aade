"""Robust and clustered covariances, as R's sandwich package defines them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import Block
from glmsym.fitting.cells import place
from glmsym.fitting.design import row_blocks
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.residuals import Estimate, leverage, slopes
from glmsym.runtime.blocks import dense
from glmsym.runtime.family import Array
from glmsym.runtime.linear import EPSILON

# The power of 1 - leverage that each type divides a score by.
POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}


def robust_covariance(kind: str, estimate: Estimate, blocks: Partitions[Block], n: int) -> Array:
    """vcovHC."""
    covariance = np.sum(blocks.map(partial(_outer_products, POWERS[kind], estimate)), axis=0)
    return _blank_aliased(covariance * (n / _degrees(n, estimate) if kind == "HC1" else 1), estimate)


def clustered_covariance(
    kind: str, estimate: Estimate, blocks: Partitions[Block], n: int, keys: Sequence[str]
) -> tuple[Array, list[int]]:
    """vcovCL, and the number of clusters in each of the groupings that `keys` name."""
    power = POWERS[kind]
    if power and blocks.count > 1:
        raise GlmsymError(f"clustered {kind} needs whole clusters in memory; on Dask, use HC0 or HC1")
    covariance, counts = np.zeros_like(estimate.covariance), []
    for size in range(1, len(keys) + 1):
        for subset in combinations(keys, size):
            sums = pd.concat(blocks.map(partial(_cluster_sums, power, estimate, subset)))
            totals = sums.groupby(level=list(range(size)), sort=False, observed=True).sum().to_numpy()
            if len(totals) < 2:
                raise GlmsymError("clustered standard errors need at least two clusters")
            covariance += (-1) ** (size + 1) * (1 if power else len(totals) / (len(totals) - 1)) * totals.T @ totals
            counts.append(len(totals))
    if kind == "HC1":
        covariance *= (n - 1) / _degrees(n, estimate)
    return _blank_aliased(covariance, estimate), counts[: len(keys)]


def _degrees(n: int, estimate: Estimate) -> int:
    if n <= estimate.rank:
        raise GlmsymError("HC1 needs more rows than coefficients")
    return n - estimate.rank


def _blank_aliased(covariance: Array, estimate: Estimate) -> Array:
    return np.where(np.isnan(estimate.covariance), np.nan, covariance)


def _gradients(score: Array, block: Block) -> Iterator[tuple[slice, Any]]:
    """Ranges of rows, with each row's gradient in the coefficients."""
    if any(X.is_sparse for X in block.matrices):
        parts = [sparse.csr_array(X.whole()).multiply(score[:, [j]]) for j, X in enumerate(block.matrices)]
        yield slice(None), sparse.hstack(parts, format="csr")
        return
    for rows in row_blocks(len(block), sum(X.shape[1] for X in block.matrices)):
        made = {X: X[rows] for X in set(block.matrices)}
        yield rows, np.hstack([made[X] * score[rows, j, None] for j, X in enumerate(block.matrices)])


def _outer_products(power: float, estimate: Estimate, block: Block) -> Array:
    score = slopes(estimate, block)[0]
    if power:
        room = 1 - leverage(estimate, block)
        if np.any(room < 1e-9):
            where = place(block.source.rows, np.argmin(room))
            raise GlmsymError(f"{where} has leverage 1, for which HC2 and HC3 are undefined; use HC0 or HC1")
        score /= room[:, None] ** power
    bread = np.nan_to_num(estimate.covariance)
    meat = sum((dense(gradients.T @ gradients) for _, gradients in _gradients(score, block)), 0 * bread)
    total: Array = bread @ meat @ bread
    if np.all(EPSILON * (np.abs(bread) @ np.sqrt(meat.diagonal())) ** 2 <= 1e-9 * total.diagonal()):
        return total
    # With nearly collinear columns that product cancels. Squaring each row's influence is slower, but does not.
    total[:] = 0
    for _, gradients in _gradients(score, block):
        for rows in row_blocks(*gradients.shape):
            influence = gradients[rows] @ bread
            total += influence.T @ influence
    return total


def _cluster_sums(power: float, estimate: Estimate, keys: Sequence[str], block: Block) -> pd.DataFrame:
    """The summed influence of each cluster that has a row with weight."""
    groups = pd.DataFrame({key: block.source.values[key].values for key in keys}).groupby(list(keys), observed=True)
    codes, labels = groups.ngroup().to_numpy(), groups.size().index
    score, information = slopes(estimate, block)
    if power:
        for rows in groups.indices.values():
            X = block.matrices[0][rows]
            score[rows, 0] = _unshrunk(power, estimate.covariance_rows[0], X, information[rows, 0, 0], score[rows, 0])
    sums = np.zeros((len(labels), len(estimate.covariance)))
    for rows, gradients in _gradients(score, block):
        present, position = np.unique(codes[rows], return_inverse=True)
        members = sparse.csr_array((np.ones(len(position)), (position, np.arange(len(position)))))
        sums[present] += dense(members @ gradients)
    influences = pd.DataFrame(sums @ np.nan_to_num(estimate.covariance), labels)
    return influences[np.bincount(codes, block.prior_weights, len(labels)) > 0]


def _unshrunk(power: float, covariance: Array, X: Array, weights: Array, score: Array) -> Array:
    """(I - X C X'W)^(-power) times one cluster's scores, without forming a matrix as large as the cluster."""
    root = np.sqrt(weights)
    basis, triangle = np.linalg.qr(X * root[:, None])
    shares, axes = np.linalg.eigh(triangle @ covariance @ triangle.T)
    if shares[-1] > 1 - 1e-9:
        raise GlmsymError("a coefficient rests on one cluster alone, so HC2 and HC3 are undefined; use HC0 or HC1")
    directions = basis @ axes
    change = directions @ (((1 - shares) ** -power - 1) * (directions.T @ (root * score)))
    return np.asarray(score + np.divide(change, root, out=np.zeros_like(change), where=root > 0))
