"""Solve a problem, and work out the covariance that was asked for."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import WEIGHTS, Block, Plan
from glmsym.fitting.design import Design
from glmsym.fitting.problem import Problem
from glmsym.fitting.residuals import Estimate, residuals
from glmsym.fitting.result import Result
from glmsym.fitting.sandwich import POWERS, clustered_covariance, robust_covariance
from glmsym.fitting.solving import Separation, null_deviance, solve_blocks
from glmsym.runtime.errors import AliasedColumns, NoFiniteEstimate


def infer(problem: Problem, cov: str | None) -> Result:
    kind = _covariance_kind(cov, problem)
    plan, start, estimated = problem.plan, None, {}
    for name in problem.estimated:
        joint = _estimate_jointly(name, problem)
        value = float(np.exp(joint.coef[-1][0]))
        estimated[name] = (value, value * float(np.sqrt(joint.covariance[-1, -1])))
        plan, start = (
            replace(plan, known={**plan.known, name: value}),
            joint.coef[0] if plan.model.has_one_predictor else None,
        )
    blocks = problem.values.transform(plan)
    estimate = solve_blocks(plan, blocks, start=start)
    weighted = WEIGHTS in problem.evaluator.variables or plan.model.family.trials
    n = sum(blocks.map(_rows_with_weight)) if weighted else problem.survey.rows

    reported, errors = estimate, ""
    if problem.clusters:
        covariance, counts = clustered_covariance(kind, estimate, blocks, n, problem.clusters)
        names = (problem.evaluator.variables[key].expression.text for key in problem.clusters)
        groups = " and ".join(f"{name} ({count:,} clusters)" for name, count in zip(names, counts, strict=True))
        reported, errors = replace(estimate, covariance=covariance), f"{kind}, clustered by {groups}"
    elif kind in POWERS:
        reported, errors = replace(estimate, covariance=robust_covariance(kind, estimate, blocks, n)), kind
    elif kind == "quasi":
        scale = sum(blocks.map(partial(_pearson, estimate))) / (n - estimate.rank) if n > estimate.rank else np.nan
        reported = replace(estimate, covariance=scale * estimate.covariance, dispersion=scale, log_likelihood=np.nan)
        errors = kind

    result = Result(
        replace(problem, plan=plan),
        blocks,
        estimate,
        reported,
        null_deviance(plan, problem.values),
        n,
        errors,
        estimated,
    )
    if result.aliased:
        warnings.warn(result.aliasing_note, AliasedColumns, stacklevel=3)
    return result


def _covariance_kind(cov: str | None, problem: Problem) -> str:
    model = problem.plan.model
    kinds = {kind.lower(): kind for kind in ("model", *POWERS, "quasi")}
    kind = kinds.get(str(cov or ("HC0" if problem.clusters else "model")).lower())
    if kind is None:
        raise GlmsymError(f"unknown covariance {cov!r}; choose from {', '.join(kinds.values())}")
    if problem.clusters and kind not in POWERS:
        raise GlmsymError(f"clustered standard errors are of type HC0 to HC3, not {kind}")
    if not model.has_one_predictor and (kind == "quasi" or POWERS.get(kind)):
        raise GlmsymError(f"{kind} is defined for families with one linear predictor; use HC0 or HC1")
    if kind == "quasi" and model.family.dispersion:
        raise GlmsymError(f"{model.spec.name} has a dispersion of its own, so quasi would change nothing")
    return kind


def _estimate_jointly(name: str, problem: Problem) -> Estimate:
    """The fit in which a known parameter is the exponential of one more intercept, which comes last."""
    plan = problem.plan
    wider: Plan = replace(plan, model=plan.model.estimating(name), designs={**plan.designs, name: Design([()], {})})
    try:
        return solve_blocks(wider, problem.values.transform(wider), likelihood=False)
    except NoFiniteEstimate as error:
        if error.columns != [sum(len(design.names) for design in plan.designs.values())]:
            raise
        raise Separation(
            f"{name} has no finite estimate: the likelihood keeps rising as it goes to the end of its range. "
            f"Give {name} a value, or fit the simpler family that is the limit"
        ) from None


def _rows_with_weight(block: Block) -> int:
    return int(np.count_nonzero(block.prior_weights))


def _pearson(estimate: Estimate, block: Block) -> float:
    return float(np.sum(residuals("pearson", estimate, block) ** 2))
