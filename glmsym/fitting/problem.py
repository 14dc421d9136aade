"""From what the user asked for to a plan and evaluated partitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import RESPONSE, WEIGHTS, Plan
from glmsym.fitting.cells import check_not_numbers, check_spellings, label_of
from glmsym.fitting.design import Design
from glmsym.fitting.expressions import Expression, Labels, Value
from glmsym.fitting.formulas import Terms, parse_terms, split_formulas
from glmsym.fitting.models import Model
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.tables import Table, open_table
from glmsym.fitting.variables import Evaluator, Survey, Use, Values, Variable, survey
from glmsym.runtime.blocks import dense
from glmsym.spec.source import FamilyLike, load_spec, suggestion

MAX_COEFFICIENTS = 10_000
OFFSET, ARRAY = "(offset)", "X"


@dataclass(frozen=True)
class Request:
    """The arguments of `glmsym.fit`."""

    formula: Any
    family: FamilyLike
    link: str | None
    weights: Any
    offset: Any
    known: dict[str, Any]
    cluster: Any
    decimal: str | None
    encoding: str | None
    context: dict[str, Any]


@dataclass(frozen=True)
class Problem:
    formula: str
    plan: Plan
    evaluator: Evaluator
    values: Partitions[Values]
    survey: Survey
    clusters: list[str]  # keys of variables
    estimated: list[str]  # known parameters that were left out, and that another family can estimate
    from_arrays: bool
    encoding: str | None = None


@dataclass
class Inputs:
    """Gathers a model's variables. One that comes as an array joins the table as a column named by its key."""

    columns: Sequence[str]
    context: Mapping[str, Any]
    variables: dict[str, Variable] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)

    def add(self, key: str, given: Any, use: Use) -> str:
        if isinstance(given, str) or np.ndim(given) == 0:
            expression = Expression(str(given), self.columns, self.context)
        else:
            self.arrays[key], expression = given, Expression(key, [key], {})
            expression.text = key.strip("()")
        self.variables[key] = Variable(expression, use)
        return key

    def add_known(self, known: Mapping[str, Any]) -> dict[str, str | float]:
        """Each known parameter's constant, or the key of its variable."""
        sources: dict[str, str | float] = {}
        for name, given in known.items():
            try:
                sources[name] = float(given if isinstance(given, str) or np.ndim(given) == 0 else "")
            except (TypeError, ValueError):
                sources[name] = self.add(f"({name})", given, "number")
        return sources


def pose(request: Request, data: Any) -> Problem:
    if request.decimal not in (None, ".", ","):
        raise GlmsymError(f'the decimal mark is "." or ",", not {request.decimal!r}')
    model = Model(load_spec(request.family), request.link)
    model, estimated = _with_known(model, request)
    if is_array(request.formula):
        if isinstance(data, str):
            raise GlmsymError('the formula comes first, and then the data: fit("y ~ x", data)')
        table, shown = Table([], lambda names: None), "y ~ X"
        inputs = Inputs([], request.context)
        response = inputs.variables[inputs.add(RESPONSE, data, "response")].expression.text = "y"
        inputs.add(ARRAY, dense(request.formula), "term")
        sides = {model.parameters[0]: Terms(((ARRAY,),), {})}
    else:
        response, rights = split_formulas(request.formula, model.parameters)
        shown = "; ".join(f"{response if name == model.parameters[0] else name} ~ {rights[name]}" for name in rights)
        options = [request.weights, request.offset, *request.known.values(), *_listed(request.cluster)]
        model_text = " ".join([response, *rights.values(), *(option for option in options if isinstance(option, str))])
        table = open_table(data, model_text, request.encoding)
        inputs = Inputs(table.names, request.context)
        used = inputs.variables[inputs.add(RESPONSE, response, "response")].expression.inputs
        sides = {name: parse_terms(right, table.names, used, request.context) for name, right in rights.items()}
        if any(response in side.variables for side in sides.values()):
            raise GlmsymError(f"{response} stands on both sides of the formula")
    if model.support.kind == "classes":
        inputs.variables[RESPONSE] = replace(inputs.variables[RESPONSE], use="class")

    offsets: dict[str, list[str]] = {name: [] for name in model.parameters}
    for name, side in sides.items():
        inputs.variables |= {text: Variable(expression, "term") for text, expression in side.variables.items()}
        offsets[name] += [inputs.add(expression.text, expression.text, "number") for expression in side.offsets]
    surveyed = list(inputs.variables)
    if request.offset is not None:
        offsets[model.parameters[0]].append(inputs.add(OFFSET, request.offset, "number"))
    if request.weights is not None:
        inputs.add(WEIGHTS, request.weights, "number")
    known = inputs.add_known(request.known)
    clusters = [inputs.add(f"(cluster {n})", given, "cluster") for n, given in enumerate(_listed(request.cluster), 1)]

    evaluator = Evaluator(inputs.variables, table.from_file, request.decimal or table.decimal)
    columns = table.partitions(evaluator.inputs, inputs.arrays)
    evaluator = evaluator.settled(columns)
    values = columns.transform(partial(evaluator, probe=True)).keep()
    found = survey(values, surveyed)
    _check_variables(evaluator, found, values.count)

    model, classes = _with_response(model, response, found.kinds[RESPONSE], found.rows)
    designs = {name: Design(sides[name].terms if name in sides else [()], found.kinds) for name in model.parameters}
    if is_array(request.formula) and hasattr(request.formula, "columns"):
        designs[model.parameters[0]].names = list(map(str, request.formula.columns))
    plan = Plan(model, response, designs, offsets, known, classes)
    if (count := sum(len(designs[parameter].names) for _, parameter in plan.predictors)) > MAX_COEFFICIENTS:
        raise GlmsymError(f"the model has {count:,} coefficients; the limit is {MAX_COEFFICIENTS:,}")
    return Problem(
        shown, plan, evaluator, values, found, clusters, estimated, is_array(request.formula), request.encoding
    )


def is_array(given: Any) -> bool:
    return len(getattr(given, "shape", ())) == 2


def _listed(cluster: Any) -> list[Any]:
    """One grouping or several; a list as long as the table is one."""
    if isinstance(cluster, pd.DataFrame):
        return [column for _, column in cluster.items()]
    several = (
        isinstance(cluster, list | tuple)
        and len(cluster) <= 4
        and all(isinstance(c, str) or np.ndim(c) for c in cluster)
    )
    return [] if cluster is None else list(cluster) if several else [cluster]


def _with_known(model: Model, request: Request) -> tuple[Model, list[str]]:
    """Check the known parameters against the spec; one that has a formula makes the family that models it take over."""
    spec = model.spec
    for name in request.known:
        if name not in spec.known:
            hint = suggestion(name, spec.known) or f"; it has {', '.join(spec.known) or 'none'}"
            raise GlmsymError(f"{spec.name} has no known parameter {name!r}{hint}")
    estimated = [name for name in spec.estimated if name not in request.known]
    if estimated and not is_array(request.formula):
        wider = [*spec.parameters, estimated[0]]
        if estimated[0] in split_formulas(request.formula, wider)[1]:
            return model.estimating(estimated[0]), []
    optional = (*estimated[:1], model.family.dispersion, model.family.trials, *request.known)
    for name in spec.known:
        if name not in optional:
            raise GlmsymError(
                f"{spec.name} needs the known parameter {name}, in {spec.known[name]}: "
                f'give --known {name}=VALUE or known={{"{name}": VALUE}}'
            )
    return model, estimated


def _check_variables(evaluator: Evaluator, found: Survey, partitions: int) -> None:
    for key, kind in found.kinds.items():
        expression = evaluator.variables[key].expression
        if isinstance(kind, Labels) and not expression.code and evaluator.readings[expression.inputs[0]] == "labels":
            check_spellings(expression.text, kind.values.categories)
            if partitions > 1:  # the first partition alone decided that these are labels
                check_not_numbers(expression.text, kind.values.categories)
    if partitions > 1 and found.batch_dependent:
        raise GlmsymError(depends_on_other_rows(evaluator, min(found.batch_dependent), "partition"))


def depends_on_other_rows(evaluator: Evaluator, key: str, batch: str) -> str:
    return (
        f"{evaluator.variables[key].expression.text} depends on the other rows, so it would change from one {batch} "
        "to the next. Use center() or scale(), write the constant out, or make it a column"
    )


def _with_response(model: Model, name: str, kind: Value, rows: int) -> tuple[Model, list[Any]]:
    """The model at the response's size, and the response's labels or the names of its columns."""
    family = model.spec.name
    if isinstance(kind, Labels):
        labels = list(kind.values.categories)
        shown = ", ".join(repr(label_of(label)[:40]) for label in labels[:6]) + ", ..." * (len(labels) > 6)
        if len(labels) == 1:
            raise GlmsymError(f"{name} is {shown} in every row used")
        if len(labels) > max(20, rows / 2):
            raise GlmsymError(
                f"{name} has {len(labels):,} different labels in {rows:,} rows, too many to model: {shown}"
            )
        if model.support.kind == "classes" or (model.is_binary and len(labels) == 2):
            return model, labels
        needs = "two labels" if model.is_binary else "numbers"
        hint = ". For labels, use the family categorical" if model.is_binary or model.has_vector_response else ""
        raise GlmsymError(f"{family} needs {needs}, but {name} has {len(labels):,} labels: {shown}{hint}")
    count = kind.values.shape[1]
    if model.has_vector_response:
        if count == 1:
            raise GlmsymError(f"{family} needs a response of several columns; write it as cbind(a, b, c)")
        return model.for_columns(count), list(kind.fields or ())
    if count > (2 if model.family.trials else 1):
        raise GlmsymError(f"{family} needs a response of one column, but {name} has {count}")
    return model, []
