"""The likelihood-ratio test, with checks that the two fits can be compared."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import Block, Plan
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.residuals import Estimate
from glmsym.runtime.family import Array


@dataclass(frozen=True)
class Fitted:
    plan: Plan
    blocks: Partitions[Block]
    estimate: Estimate
    log_likelihood: float
    parameters: int


@dataclass(frozen=True, repr=False)
class LikelihoodRatio:
    statistic: float
    df: int
    p_value: float
    note: str = ""

    def __repr__(self) -> str:
        test = f"Likelihood ratio {self.statistic:.5g} on {self.df} degree{'s' * (self.df != 1)} of freedom"
        return f"{test}, p = {self.p_value:.3g}\n{self.note}".strip()


def likelihood_ratio(*fits: Fitted) -> LikelihoodRatio:
    small, large = sorted(fits, key=lambda fit: fit.parameters)
    (rows, digest), (other_rows, other_digest) = (np.sum(fit.blocks.map(_fingerprint), axis=0) for fit in fits)
    if rows != other_rows:
        raise GlmsymError(f"the fits used {rows:,} and {other_rows:,} rows; drop the rows that either lacks, and refit")
    if digest != other_digest:
        raise GlmsymError("the fits have different responses or weights, so their likelihoods cannot be compared")
    if not np.isfinite(small.log_likelihood + large.log_likelihood):
        raise GlmsymError("one of the fits has no finite log-likelihood")
    if small.parameters == large.parameters:
        raise GlmsymError("the fits have as many parameters as each other, so neither is nested; compare their AIC")
    one, other = small.plan.model, large.plan.model
    statistic, note = 2 * (large.log_likelihood - small.log_likelihood), ""
    if one.spec != other.spec:
        nested = one.support.kind == other.support.kind
        note = (
            f"This holds only if {one.spec.name} is a special case of {other.spec.name}. If it is a limit at the edge "
            "of a parameter's range, p is too large; for one parameter, by a factor of two."
        )
    else:
        nested = _spans(large, small)
    if not nested or statistic < -1e-7 * (1 + abs(small.log_likelihood)):
        raise GlmsymError("the smaller fit is not a special case of the larger; compare their AIC")
    statistic, df = max(statistic, 0.0), large.parameters - small.parameters
    return LikelihoodRatio(statistic, df, float(special.chdtrc(df, statistic)), note)


def _fingerprint(block: Block) -> Array:
    """The number of rows, and a hash of their responses and weights that their order does not change."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(np.column_stack([block.y, block.prior_weights])), index=False)
    return np.array([len(block), hashes.to_numpy().sum()], np.uint64)


def _spans(large: Fitted, small: Fitted) -> bool:
    """Whether the larger design can give the smaller fit's linear predictors, on a sample of the rows."""
    count = 2000 + 5 * large.estimate.rank
    samples = zip(*(fit.blocks.scan(partial(_sample, fit.estimate, count)) for fit in (large, small)), strict=False)
    (labels, designs, offset, _), (other_labels, _, _, eta) = next(samples)
    if not labels.equals(other_labels):  # the rows stand in another order, so this cannot be checked
        return True
    for X, target in zip(designs, (eta - offset).T, strict=True):
        scaled = X / np.maximum(np.linalg.norm(X, axis=0), 1e-300)
        if np.linalg.norm(target - scaled @ np.linalg.lstsq(scaled, target)[0]) > 1e-6 * np.linalg.norm(target):
            return False
    return True


def _sample(estimate: Estimate, count: int, block: Block) -> tuple[pd.Index, list[Array], Array | float, Array]:
    rows = slice(None, None, len(block) // count + 1)
    eta = block.eta(estimate.coef).reshape(len(block), len(estimate.coef))[rows]
    offset = 0.0 if block.offset is None else block.offset[rows]
    return block.source.rows[rows], [X[rows] for X in block.matrices], offset, eta
