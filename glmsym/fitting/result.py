"""What `glmsym.fit` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmsym.core.errors import GlmsymError
from glmsym.fitting.blocks import Block
from glmsym.fitting.cells import label_of
from glmsym.fitting.comparison import Fitted, LikelihoodRatio, likelihood_ratio
from glmsym.fitting.new_rows import predict
from glmsym.fitting.partitions import Partitions
from glmsym.fitting.prediction import simulate
from glmsym.fitting.problem import Problem
from glmsym.fitting.residuals import RESIDUALS, Estimate, fitted, leverage, residuals
from glmsym.fitting.summary import Summary, render
from glmsym.runtime.family import Array


@dataclass(repr=False, eq=False)
class Result:
    """A fitted model.

    Estimates are a Series by term; for a family of classes, a DataFrame of terms by class; and for a family of
    several parameters, a Series by parameter and term. An aliased term has NaN.
    """

    _problem: Problem
    _blocks: Partitions[Block]
    _estimate: Estimate
    _reported: Estimate  # with the covariance that was asked for
    null_deviance: float  # with the same weights and offsets, and intercepts alone
    n: int  # the rows used, not counting any of weight zero
    errors: str  # how the standard errors were computed, unless from the model alone
    estimated: Mapping[str, tuple[float, float]]  # known parameters that were left out: value and standard error

    @property
    def coef(self) -> Any:
        return self._shaped(np.concatenate(self._estimate.coef))

    @property
    def se(self) -> Any:
        return self._shaped(self.table()["se"].to_numpy())

    @property
    def p_values(self) -> Any:
        return self._shaped(self.table()["p"].to_numpy())

    @property
    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self._reported.covariance, self._index, self._index)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Each estimate with its standard error, z or t, p-value and Wald interval."""
        coef, variance = np.concatenate(self._estimate.coef), np.diag(self._reported.covariance)
        with np.errstate(all="ignore"):
            se = np.sqrt(variance)
            ratio, margin = coef / se, self._critical(level) * se
        p = 2 * (special.stdtr(self.df_residual, -np.abs(ratio)) if self._uses_t else special.ndtr(-np.abs(ratio)))
        columns = {"estimate": coef, "se": se, "t" if self._uses_t else "z": ratio, "p": p}
        return pd.DataFrame(columns | {"lower": coef - margin, "upper": coef + margin}, self._index)

    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        return self.table(level)[["lower", "upper"]]

    @property
    def aliased(self) -> list[str]:
        """The terms that are combinations of earlier ones."""
        names = zip(self._problem.plan.coefficient_names, np.concatenate(self._estimate.coef), strict=True)
        return list(dict.fromkeys(name for name, value in names if np.isnan(value)))

    @property
    def aliasing_note(self) -> str:
        return f"No estimate for {', '.join(self.aliased)}: aliased with earlier terms."

    @property
    def classes(self) -> list[Any]:
        """The response's labels in the order of their codes, or the names of its columns."""
        return list(self._problem.plan.classes)

    @property
    def dropped(self) -> int:
        """The rows left out for a missing value."""
        return self._problem.survey.dropped

    @property
    def iterations(self) -> int:
        return self._estimate.iterations

    @property
    def dispersion(self) -> float:
        return self._reported.dispersion

    @property
    def deviance(self) -> float:
        return self._estimate.deviance

    @property
    def df_residual(self) -> int:
        return self._observations - self._estimate.rank

    @property
    def df_null(self) -> int:
        plan = self._problem.plan
        return self._observations - sum(plan.designs[parameter].has_intercept for _, parameter in plan.predictors)

    @property
    def log_likelihood(self) -> float:
        return self._reported.log_likelihood

    @property
    def parameter_count(self) -> int:
        """The coefficients, with any dispersion or known parameter that was estimated."""
        return self._estimate.rank + self._estimates_dispersion + len(self.estimated)

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.parameter_count

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + float(np.log(self.n)) * self.parameter_count

    @property
    def fitted(self) -> Any:
        """Each row's mean; for counts out of a number of trials, its probability."""
        return self._by_row(partial(fitted, self._estimate))

    @property
    def leverage(self) -> Any:
        return self._by_row(partial(leverage, self._estimate))

    def residuals(self, type: str = "deviance") -> Any:
        """Residuals of type deviance, pearson, response or working."""
        if type not in RESIDUALS:
            raise GlmsymError(f"unknown residuals {type!r}; choose from {', '.join(RESIDUALS)}")
        names = [name for name, _ in self._problem.plan.predictors] if type == "working" else None
        return self._by_row(partial(residuals, type, self._estimate), names)

    def predict(
        self,
        data: Any = None,
        *,
        type: str = "response",
        interval: str | None = None,
        level: float = 0.95,
        offset: Any = None,
        weights: Any = None,
        known: Mapping[str, Any] | None = None,
    ) -> Any:
        """The mean, or with type="link" the linear predictor, for each row of `data` or else each fitted row.

        With interval="confidence" (for the mean) or "prediction" (for a new response), the columns are fit, lower and
        upper. `offset`, `weights` and `known` take the place of those that the fit read. A row that lacks a value
        gives NaN.
        """
        if self.errors == "quasi" and interval == "prediction":
            raise GlmsymError("a quasi-likelihood fit has no density, and so no prediction interval")
        given = {"offset": offset, "weights": weights, "known": dict(known or {})}
        return predict(self._problem, self._reported, data, type, interval, self._critical(level), **given)

    def simulate(self, count: int = 1, *, seed: Any = None) -> Any:
        """`count` new responses for each fitted row, one to a column, drawn from the family's density."""
        if self.errors == "quasi":
            raise GlmsymError("a quasi-likelihood fit has no density to draw from")
        if count < 1:
            raise GlmsymError(f"cannot simulate {count} responses")
        entropy = int(np.random.default_rng(seed).integers(2**63))
        return self._blocks.collect(partial(_simulated, self._estimate, self.classes, count, entropy))

    def lr_test(self, other: "Result") -> LikelihoodRatio:
        """The likelihood-ratio test of the smaller of two nested fits against the larger."""
        if not isinstance(other, Result):
            raise GlmsymError(f"a fit is tested against another fit, not {type(other).__name__}")
        return likelihood_ratio(
            *(
                Fitted(f._problem.plan, f._blocks, f._estimate, f.log_likelihood, f.parameter_count)
                for f in (self, other)
            )
        )

    def plot(self) -> Any:
        """A matplotlib figure of four diagnostic plots."""
        from glmsym.fitting.figure import diagnostics

        return diagnostics(self._problem.formula, self._estimate, self._blocks, self._problem.survey.rows)

    def as_dict(self, level: float = 0.95) -> dict[str, Any]:
        """Everything in the summary, as plain values."""
        plan, table = self._problem.plan, self.table(level)
        texts = {key: variable.expression.text for key, variable in self._problem.evaluator.variables.items()}
        figures = "n dropped dispersion deviance df_residual null_deviance df_null log_likelihood aic bic iterations"
        return {
            "formula": self._problem.formula,
            "family": plan.model.spec.name,
            "link": plan.model.family.link,
            "weights": texts.get("(weights)"),
            "offset": texts.get("(offset)"),
            "known": {
                name: texts.get(str(source), source)
                for name, source in plan.known.items()
                if name not in self.estimated
            },
            "estimated": {name: {"estimate": value, "se": se} for name, (value, se) in self.estimated.items()},
            "coding": plan.coding,
            "reference_levels": {
                n: label_of(level) for d in plan.designs.values() for n, level in d.references.items()
            },
            "errors": self.errors or "model",
            "level": level,
            "coefficients": table.reset_index().to_dict("records"),
            "aliased": self.aliased,
            "dispersion_estimated": self._estimates_dispersion or self.errors == "quasi",
            **{name: getattr(self, name) for name in figures.split()},
            "zero_weight": self._problem.survey.rows - self.n,
        }

    def summary(self, format: str = "text", *, level: float = 0.95) -> Summary:
        """The summary as text, json, latex or html."""
        return render(self.as_dict(level), format)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return str(self.summary("html"))

    @property
    def _observations(self) -> int:
        """The numbers observed: a row of k classes or parts gives k - 1."""
        plan = self._problem.plan
        kind = plan.model.support.kind
        return self.n * (
            len(plan.classes) - (kind != "vectors") if plan.model.has_vector_response or kind == "classes" else 1
        )

    @property
    def _estimates_dispersion(self) -> bool:
        name = self._problem.plan.model.family.dispersion
        return name is not None and name not in self._problem.plan.known

    @property
    def _uses_t(self) -> bool:
        return self.errors == "quasi" or (self._estimates_dispersion and not self.errors)

    def _critical(self, level: float) -> float:
        if not 0 < level < 1:
            raise GlmsymError(f"the level must be between 0 and 1, such as 0.95, not {level}")
        return float(
            special.stdtrit(self.df_residual, (1 + level) / 2) if self._uses_t else special.ndtri((1 + level) / 2)
        )

    @property
    def _index(self) -> pd.Index:
        plan = self._problem.plan
        pairs = [(name, term) for name, parameter in plan.predictors for term in plan.designs[parameter].names]
        if plan.model.has_one_predictor:
            return pd.Index([term for _, term in pairs], name="term")
        return pd.MultiIndex.from_tuples(pairs, names=["class" if plan.model.family.per_class else "parameter", "term"])

    def _shaped(self, values: Array) -> Any:
        if not self._problem.plan.model.family.per_class:
            return pd.Series(values, self._index)
        classes, terms = self._index.unique(0), self._index.unique(1)
        return pd.DataFrame(values.reshape(len(classes), -1).T, terms, classes)

    def _by_row(self, function: Callable[[Block], Array], columns: list[str] | None = None) -> Any:
        return self._blocks.collect(partial(_labelled, function, columns or self._problem.plan.mean_columns))


def _labelled(function: Callable[[Block], Array], columns: list[str], block: Block) -> Any:
    return block.labelled(function(block), columns)


def _simulated(estimate: Estimate, classes: list[Any], count: int, entropy: int, block: Block) -> pd.DataFrame:
    rng = np.random.default_rng([entropy, block.source.number])
    draws, names = simulate(estimate, block, count, rng), [f"sim_{number}" for number in range(1, count + 1)]
    if draws.ndim == 3:
        return block.labelled(draws.reshape(len(draws), -1), pd.MultiIndex.from_product([names, classes]))
    if classes:
        draws = np.array(classes, object)[np.searchsorted(block.model.codes(len(classes)), draws)]
    return block.labelled(draws, names)
