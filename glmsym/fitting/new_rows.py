"""Prediction on a new table, which is read and coded as the fitted one was."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import WEIGHTS, Block, Plan
from glmsym.fitting.expressions import find_column, no_such_column
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.prediction import confidence_interval, link_interval, prediction_interval
from glmsym.fitting.problem import ARRAY, OFFSET, Inputs, Problem, depends_on_other_rows
from glmsym.fitting.residuals import Estimate, fitted
from glmsym.fitting.tables import Columns, Table, open_table
from glmsym.fitting.variables import Evaluator, Values, Variable
from glmsym.runtime.blocks import dense


def predict(
    problem: Problem, estimate: Estimate, data: Any, scale: str, interval: str | None, critical: float, **given: Any
) -> Any:
    plan, model = problem.plan, problem.plan.model
    if scale not in ("response", "link"):
        raise GlmsymError(f'the type of a prediction is "response" or "link", not {scale!r}')
    if interval not in (None, "confidence", "prediction"):
        raise GlmsymError(f'an interval is "confidence" or "prediction", not {interval!r}')
    if interval == "prediction" and (scale == "link" or model.has_vector_response or model.support.kind == "classes"):
        raise GlmsymError("a prediction interval is for a response that is one number")
    if data is not None:
        plan, values = _read(problem, data, interval == "prediction", **given)
    elif given["known"] or given["offset"] is not None or given["weights"] is not None:
        raise GlmsymError("offset, weights and known go with new data; give that too")
    else:
        values = problem.values
    return values.transform(plan).collect(
        partial(_predicted, plan, estimate, scale, interval, critical, data is not None)
    )


def _predicted(
    plan: Plan, estimate: Estimate, scale: str, interval: str | None, critical: float, pad: bool, block: Block
) -> Any:
    columns = [name for name, _ in plan.predictors] if scale == "link" else plan.mean_columns
    unknown = [name for name, value in plan.known.items() if isinstance(value, float) and np.isnan(value)]
    if unknown and (interval == "prediction" or np.isnan(fitted(estimate, block)).any()) and scale != "link":
        raise GlmsymError(f'this prediction needs {unknown[0]}: give its column, or known={{"{unknown[0]}": VALUE}}')
    if not interval:
        parts = [block.eta(estimate.coef) if scale == "link" else fitted(estimate, block)]
    elif scale == "link":
        parts = link_interval(estimate, block, critical)
    else:
        parts = (confidence_interval if interval == "confidence" else prediction_interval)(estimate, block, critical)
    frames = [block.labelled(part, columns, pad=pad) for part in parts]
    return pd.concat(frames, axis=1, keys=["fit", "lower", "upper"]) if interval else frames[0]


def _read(
    problem: Problem, data: Any, for_response: bool, offset: Any, weights: Any, known: Mapping[str, Any]
) -> tuple[Plan, Partitions[Values]]:
    """The new table's values. `for_response` brings in what only the spread of a response depends on."""
    plan, old, family = problem.plan, problem.evaluator, problem.plan.model.family
    if strangers := set(known) - set(family.known):
        raise GlmsymError(f"{plan.model.spec.name} has no known parameter {strangers.pop()!r}")
    needed = [name for design in plan.designs.values() for term in design.terms for name in term]
    needed += [key for keys in plan.offsets.values() for key in keys if key != OFFSET or offset is None]
    if problem.from_arrays:
        table = Table([], lambda names: None)
        inputs = Inputs([], {}, arrays={ARRAY: _as_fitted_matrix(data, plan)})
    else:
        table = open_table(data, " ".join(old.inputs), problem.encoding)
        inputs = Inputs(table.names, {})
    columns = [*table.names, *inputs.arrays]

    def available(key: str) -> bool:
        return key in old.variables and all(find_column(name, columns) for name in old.variables[key].expression.inputs)

    sources = {name: source for name, source in plan.known.items() if name not in known}
    if family.trials:
        sources[family.trials] = sources.get(family.trials, np.nan) if for_response else 1.0
    for name, source in sources.items():
        if isinstance(source, str) and available(source):
            needed.append(source)
        elif isinstance(source, str):
            sources[name] = np.nan  # the mean may not depend on it
    if for_response and weights is None and family.dispersion and available(WEIGHTS):
        needed.append(WEIGHTS)
    if OFFSET in needed and OFFSET in old.variables[OFFSET].expression.inputs:
        raise GlmsymError("the fit's offset was an array, so give the new rows' offset too")
    for key in problem.survey.batch_dependent.intersection(needed):
        raise GlmsymError(depends_on_other_rows(old, key, "batch"))
    kept: dict[str, Variable] = {key: old.variables[key] for key in needed}
    if offset is not None:
        first = plan.model.parameters[0]
        keys = [key for key in plan.offsets[first] if key != OFFSET]
        plan = replace(plan, offsets={**plan.offsets, first: [*keys, inputs.add(OFFSET, offset, "number")]})
    if weights is not None:
        inputs.add(WEIGHTS, weights, "number")
    plan = replace(plan, known=sources | inputs.add_known(known))

    evaluator = Evaluator(kept | inputs.variables, table.from_file, table.decimal or old.decimal)
    evaluator = replace(evaluator, readings={name: old.readings.get(name, "numbers") for name in evaluator.inputs})
    names = {name: name if name in inputs.arrays else find_column(name, table.names) for name in evaluator.inputs}
    for name in (name for name, found in names.items() if found is None):
        raise no_such_column(name, table.names)
    partitions = table.partitions(list(dict.fromkeys(map(str, names.values()))), inputs.arrays)
    return plan, partitions.transform(partial(_renamed, names)).transform(evaluator)


def _renamed(names: Mapping[str, Any], part: Columns) -> Columns:
    return replace(part, values={name: part.values[found] for name, found in names.items()})


def _as_fitted_matrix(X: Any, plan: Plan) -> Any:
    names = plan.designs[plan.model.parameters[0]].names
    X = dense(X) if hasattr(X, "shape") else np.asarray(X, float)
    if len(X.shape) != 2 or X.shape[1] != len(names):
        raise GlmsymError(f"the new X must be rows of {len(names)} columns, as the fitted one was")
    return X[names] if set(getattr(X, "columns", ())) == set(names) else X
