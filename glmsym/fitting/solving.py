"""The solver, run on partitions, with its findings put in the table's own terms."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import Block, Plan
from glmsym.fitting.cells import printable
from glmsym.fitting.partitions import InMemory, Partitions
from glmsym.fitting.residuals import Estimate
from glmsym.fitting.variables import Values
from glmsym.runtime import errors
from glmsym.runtime.blocks import ArrayRows, Sums, add_sums
from glmsym.runtime.family import Array
from glmsym.runtime.inputs import read_rows
from glmsym.runtime.result import Fit
from glmsym.runtime.solve import solve_rows

_ROWS_APART = 2**40  # the solver numbers each partition's rows from a multiple of this


class NoEstimate(errors.FitError, GlmsymError):
    """The solver's error, with terms and rows named as in the table."""

    terms: Sequence[str] = ()

    def __str__(self) -> str:
        return self.reason


class Separation(NoEstimate, errors.NoFiniteEstimate):
    pass


class OnBoundary(NoEstimate, errors.BoundaryOptimum):
    pass


@dataclass
class PartitionedRows:
    """The solver's block sums, taken in each partition where it lies and then added."""

    blocks: Partitions[Block]
    widths: tuple[int, ...]

    @property
    def in_memory(self) -> bool:
        return self.blocks.is_held

    def total(self, function: Callable[[Any], Sums], *, gram: bool = False) -> Sums:
        return add_sums(self.blocks.map(partial(_total, function, gram)))


def solve_blocks(
    plan: Plan, blocks: Partitions[Block], *, start: Array | None = None, likelihood: bool = True
) -> Estimate:
    family, shared = plan.model.family, len(plan.model.family.predictors) == 1
    widths = tuple(len(plan.designs[parameter].names) for _, parameter in plan.predictors)
    if not all(widths):
        raise GlmsymError("the formula has no terms; write ~ 1 for an intercept alone")
    rows: Any = (
        _rows(blocks.piece)
        if isinstance(blocks, InMemory)
        else PartitionedRows(blocks, widths[:1] if shared else widths)
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.AliasedColumns)  # the result warns of them by name
            fit = solve_rows(family, rows, start=start)
    except errors.FitError as error:
        raise _reworded(error, plan, blocks) from None
    return _as_estimate(fit, likelihood)


def null_deviance(plan: Plan, values: Partitions[Values]) -> float:
    """NaN where the model of intercepts alone has no estimate."""
    null = plan.with_intercepts_only()
    blocks = values.transform(null).transform(_tallied).keep()
    if not any(design.names for design in null.designs.values()):
        return float(sum(blocks.map(_offset_deviance)))
    try:
        return solve_blocks(null, blocks, likelihood=False).deviance
    except GlmsymError:
        return np.nan


def _rows(block: Block) -> ArrayRows:
    family = block.model.family
    made = {matrix: matrix.whole() for matrix in set(block.matrices)}
    designs = [made[matrix] for matrix in block.matrices]
    X = dict(zip(family.predictors, designs, strict=True)) if len(family.predictors) > 1 else designs[0]
    offset = block.offset[:, 0] if block.offset is not None and block.model.has_one_predictor else block.offset
    first_row = block.source.number * _ROWS_APART
    return read_rows(family, X, block.y, block.weights, offset, block.known, first_row)


def _total(function: Callable[[Any], Sums], gram: bool, block: Block) -> Sums:
    return _rows(block).total(function, gram=gram)


def _tallied(block: Block) -> Block:
    """A null model's block at its smallest, so that it can be held: rows that are alike become one, with a weight."""
    block = replace(block, source=replace(block.source, values={}))
    alike = block.offset is None and not any(map(np.ndim, block.known.values())) and block.y.ndim == 1
    if not alike or block.model.support.kind == "interval":
        return block
    codes, y = pd.factorize(block.y)
    source = replace(block.source, index=pd.RangeIndex(len(y)), complete=np.ones(len(y), bool))
    matrices = [matrix.design.matrix({}, source.index) for matrix in block.matrices]
    return replace(block, source=source, matrices=matrices, y=y, weights=np.bincount(codes, block.prior_weights))


@np.errstate(all="ignore")
def _offset_deviance(block: Block) -> float:
    eta = block.eta([np.zeros(0)] * len(block.matrices))
    return float(block.prior_weights @ block.model.family.deviance(block.y, eta, **block.known_at(1.0)))


def _as_estimate(fit: Fit, likelihood: bool) -> Estimate:
    covariance = fit.covariance
    if isinstance(fit.coef, dict):
        coef = list(fit.coef.values())
    else:
        table = fit.coef.reshape(len(fit.coef), -1)
        order = np.arange(table.size).reshape(table.shape).T.ravel()
        coef, covariance = list(table.T), covariance[np.ix_(order, order)]
    dispersion = np.nan if fit.dispersion is None else float(fit.dispersion)  # None where it was given for each row
    log_likelihood = float(fit.log_likelihood) if likelihood else np.nan
    return Estimate(coef, covariance, dispersion, float(fit.deviance), log_likelihood, int(fit.iterations))


def _reworded(error: errors.FitError, plan: Plan, blocks: Partitions[Block]) -> NoEstimate:
    terms = [plan.coefficient_names[column] for column in error.columns]
    labels = [label for found in blocks.map(partial(_labels, error.rows[:5])) for label in found] if error.rows else []
    rows = f"row{'s' * (len(labels) > 1)} {', '.join(labels)}" + f" and {len(error.rows) - 5:,} more" * (
        len(error.rows) > 5
    )
    named = ", ".join(map(printable, terms[:12])) + f" and {len(terms) - 12:,} more" * (len(terms) > 12)
    reason = re.sub(r"^y\b", lambda _: plan.response, error.reason)
    if isinstance(error, errors.NoFiniteEstimate) and terms:  # the solver's advice is for arrays
        reason = reason.split(". ")[0] + ". Leave out these terms, or merge their levels with others"
    if isinstance(error, errors.InvalidData) and reason != error.reason:
        reason += f" for the {plan.model.spec.name} family"
    kinds = ((errors.NoFiniteEstimate, Separation), (errors.BoundaryOptimum, OnBoundary))
    kind = next((ours for theirs, ours in kinds if isinstance(error, theirs)), NoEstimate)
    message = ": ".join(filter(None, [rows if labels and not (terms and kind is Separation) else "", named, reason]))
    reworded = kind(message, error.columns)
    reworded.terms = terms
    return reworded


def _labels(rows: Sequence[int], block: Block) -> list[str]:
    return [str(block.source.rows[row % _ROWS_APART]) for row in rows if row // _ROWS_APART == block.source.number]
