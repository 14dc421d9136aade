"""A partition as the arrays that generated code takes, and the plan by which every partition is coded alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glmsym.core.errors import GlmsymError
from glmsym.fitting.cells import label_of, place
from glmsym.fitting.design import Design, Matrix, level_codes
from glmsym.fitting.expressions import Labels, Value
from glmsym.fitting.models import Model
from glmsym.fitting.variables import Values
from glmsym.runtime.family import Array

RESPONSE, WEIGHTS = "(response)", "(weights)"


@dataclass(frozen=True)
class Block:
    """The complete rows of one partition."""

    model: Model
    source: Values
    matrices: Sequence[Matrix]  # one for each predictor
    y: Array
    weights: Array | None
    offset: Array | None  # (n, d)
    known: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.matrices[0])

    def __sizeof__(self) -> int:
        """Dask decides by this when to spill to disk."""
        arrays = (self.y, self.weights, self.offset, self.source.complete, *self.known.values())
        return self.source.__sizeof__() + sum(getattr(array, "nbytes", 0) for array in arrays)

    @property
    def prior_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def trials(self) -> Array:
        """What the response is divided by to give proportions, shaped to divide a mean."""
        trials = np.asarray(self.known.get(self.model.family.trials or "", 1.0), float)
        return trials[..., None] if self.model.has_vector_response else trials

    def eta(self, coef: Sequence[Array]) -> Array:
        """The linear predictor, (n,) or (n, d). A coefficient with no estimate counts as zero."""
        eta = np.column_stack([X @ np.nan_to_num(own) for X, own in zip(self.matrices, coef, strict=True)])
        if self.offset is not None:
            eta += self.offset
        return eta[:, 0] if self.model.has_one_predictor else eta

    def known_at(self, dispersion: Any) -> dict[str, Any]:
        """The known parameters, with this dispersion where the family has one."""
        name = self.model.family.dispersion
        return {**self.known, name: dispersion} if name else dict(self.known)

    def dispersion(self, estimate: float) -> Any:
        """Each row's own dispersion: the given or estimated one, over the row's weight."""
        with np.errstate(divide="ignore"):
            return self.known.get(self.model.family.dispersion or "", estimate) / self.prior_weights

    def labelled(self, values: Array, columns: Sequence[Any] | None = None, *, pad: bool = False) -> Any:
        """A series or dataframe of a value for each row. With `pad`, incomplete rows are there too, as NaN."""
        index = self.source.index if pad else self.source.rows
        if len(index) > len(values):
            values, present = np.full((len(index), *values.shape[1:]), np.nan, values.dtype), values
            values[self.source.complete] = present
        return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, columns)


@dataclass(frozen=True)
class Plan:
    """Called on a partition's values, it gives the block. Variables are named by their keys in those values."""

    model: Model
    response: str
    designs: Mapping[str, Design]  # for each parameter
    offsets: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for each parameter
    known: Mapping[str, str | float] = field(default_factory=dict)  # a variable or a constant
    classes: Sequence[Any] = ()  # the response's labels, or the names of its columns

    @property
    def predictors(self) -> list[tuple[str, str]]:
        """The name of each linear predictor, and the parameter whose design it uses."""
        family = self.model.family
        if not family.per_class:
            return [(name, self.model.parameter_of(name)) for name in family.predictors]
        modelled = self.classes[:-1] if family.per_class == "reference" else self.classes
        return [(label_of(label), self.model.parameters[0]) for label in modelled]

    @property
    def mean_columns(self) -> list[str]:
        return list(map(label_of, self.classes))

    @property
    def coefficient_names(self) -> list[str]:
        """For messages: each term, with its parameter where there are several."""
        several = len(self.model.family.predictors) > 1
        return [
            f"{term} (for {name})" if several else term
            for name, parameter in self.predictors
            for term in self.designs[parameter].names
        ]

    @property
    def coding(self) -> str | None:
        """How the response's labels are read."""
        if self.model.family.per_class == "reference":
            return f"each of {', '.join(self.mean_columns[:-1])} against {self.mean_columns[-1]}"
        if self.model.has_vector_response or not self.classes:
            return None
        codes = self.model.codes(len(self.classes))
        return ", ".join(f"{label} = {code:g}" for label, code in zip(self.mean_columns, codes, strict=True))

    def with_intercepts_only(self) -> "Plan":
        """The null model: it keeps the offsets, and the intercepts that there are."""
        designs = {name: Design([()] * design.has_intercept, {}) for name, design in self.designs.items()}
        return replace(self, designs=designs)

    def __call__(self, source: Values) -> Block:
        values, index = source.values, source.rows
        matrices = {name: design.matrix(values, index) for name, design in self.designs.items()}
        known = {name: _vector(name, values[key]) if isinstance(key, str) else key for name, key in self.known.items()}
        weights = _vector("weights", values[WEIGHTS]) if WEIGHTS in values else None
        if weights is not None and np.any(weights < 0):
            raise GlmsymError(f"the weight in {place(index, np.argmax(weights < 0))} is negative")
        y = self._response(values[RESPONSE], index) if RESPONSE in values else np.empty(0)
        trials = self.model.family.trials
        if (
            RESPONSE in values
            and trials
            and (trials not in known or (y.ndim == 2 and not self.model.has_vector_response))
        ):
            if trials in known:
                raise GlmsymError(f"{self.response} already gives {trials}; leave out the known parameter")
            y, weights, known[trials] = self._find_trials(y, weights, index)
        by_predictor = [matrices[parameter] for _, parameter in self.predictors]
        return Block(self.model, source, by_predictor, y, weights, self._offset(values, len(index)), known)

    def _offset(self, values: Mapping[str, Value], rows: int) -> Array | None:
        if not any(self.offsets.values()):
            return None
        owners = np.array([parameter for _, parameter in self.predictors])
        offset = np.zeros((rows, len(owners)))
        for parameter, keys in self.offsets.items():
            for key in keys:
                columns, count = values[key].values, np.sum(owners == parameter)
                if columns.shape[1] not in (1, count):
                    raise GlmsymError(f"the offset has {columns.shape[1]} columns, for {count} predictors")
                offset[:, owners == parameter] += columns
        return offset

    def _response(self, value: Value, index: pd.Index) -> Array:
        if not isinstance(value, Labels):
            return value.values[:, 0] if value.values.shape[1] == 1 else value.values
        return self.model.codes(len(self.classes))[level_codes(self.response, value.values, self.classes, index)]

    def _find_trials(self, y: Array, weights: Array | None, index: pd.Index) -> tuple[Array, Array | None, Array]:
        """R's ways to say how many trials there were: cbind(successes, failures), or a proportion with a weight."""
        if y.ndim == 2:
            trials = y.sum(axis=1)
            y = y if self.model.has_vector_response else y[:, 0]
            if np.any(trials == 0):  # such a row says nothing, as if it had no weight
                weights = (trials > 0) * (1.0 if weights is None else weights)
                y = np.where((trials == 0)[:, None], np.eye(y.shape[1])[0], y) if y.ndim == 2 else y
            return y, weights, np.where(trials == 0, 1, trials)
        fraction = (y > 0) & (y < 1)
        trials = np.where(fraction & (weights != 0), 1.0 if weights is None else weights, 1)
        successes = y * trials * (np.where(fraction, weights != 0, 1))
        if np.any(unclear := (y > 1) | (np.abs(successes - np.round(successes)) > 1e-3)):
            row = np.argmax(unclear)
            raise GlmsymError(
                f"{self.response} is {y[row]:g} in {place(index, row)}, so the number of trials is needed. Give the "
                f"known parameter {self.model.family.trials}, or write the response as cbind(successes, failures)"
            )
        return np.round(successes), None if weights is None else weights / trials, trials


def _vector(name: str, value: Value) -> Array:
    if value.values.shape[1] != 1:
        raise GlmsymError(f"{name} must be one column, not {value.values.shape[1]}")
    return value.values[:, 0]
