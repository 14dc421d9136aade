"""scikit-learn estimators for any family or spec."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from glmsym.core.errors import GlmsymError, missing_extra
from glmsym.fitting.models import Model
from glmsym.runtime.blocks import dense
from glmsym.runtime.errors import AliasedColumns, NoFiniteEstimate
from glmsym.runtime.family import Array, Domain, Family
from glmsym.runtime.inputs import read_offset
from glmsym.runtime.result import Fit
from glmsym.runtime.solve import solve
from glmsym.spec.source import FamilyLike, load_spec

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError:
    raise missing_extra("a scikit-learn estimator", "sklearn") from None

_RESCUE = 1e-4  # the ridge, on columns scaled to at most 1, that keeps separated data finite


class _GLM(BaseEstimator):
    """X drives the family's first parameter; any other parameter is a constant, estimated with it."""

    def __init__(
        self,
        family: FamilyLike | None = None,
        *,
        link: str | None = None,
        known: Mapping[str, float] | None = None,
        ridge: float = 0.0,
        fit_intercept: bool = True,
    ) -> None:
        self.family = family
        self.link = link
        self.known = known
        self.ridge = ridge
        self.fit_intercept = fit_intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, model: Model, X: Any, y: Array, weights: Array | None, offset: Any, known: dict[str, Any]) -> Self:
        known = {**(self.known or {}), **known}
        if left_out := [name for name in model.spec.estimated if name not in known]:
            model = model.estimating(left_out[0])
        if trials := model.family.trials:
            known.setdefault(trials, y.sum(axis=1) if y.ndim == 2 else 1.0)
        used = X if weights is None else X[weights > 0]
        if used.shape[0] < 2:
            raise GlmsymError("cannot fit 1 sample" if used.shape[0] else "every sample weight is zero")
        arguments = {"weights": weights, "offset": offset, **known}
        try:
            fit = self._solve(model, X, y, np.full(X.shape[1], self.ridge), arguments)
        except NoFiniteEstimate as error:
            # One separated fold should not end a whole cross-validation.
            sizes = np.ravel(dense(abs(used).max(axis=0)))
            fit = self._solve(model, X, y, self.ridge + _RESCUE * sizes**2, arguments)
            names = getattr(self, "feature_names_in_", [f"x{column}" for column in range(X.shape[1])])
            columns = (column - self.fit_intercept for column in error.columns)
            named = ", ".join(names[column] for column in columns if 0 <= column < len(names))
            message = f"no finite estimate exists for {named}, so a slight ridge was used; set ridge to choose your own"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        self.model_, self.n_iter_ = model, fit.iterations
        self.known_ = {name: value for name, value in fit.known.items() if name != trials}
        predictors = list(fit.coef.values() if isinstance(fit.coef, dict) else fit.coef.reshape(len(fit.coef), -1).T)
        table = np.zeros((len(predictors), 1 + X.shape[1]))
        for row, own, driven in zip(table, predictors, _driven(model, len(predictors)), strict=True):
            start = int(driven and not self.fit_intercept)
            row[start : start + len(own)] = np.nan_to_num(own)
        self.intercept_, self.coef_ = table[:, 0], table[:, 1:]
        return self

    def _solve(self, model: Model, X: Any, y: Array, ridge: Array, arguments: dict[str, Any]) -> Fit:
        family, ones = _allowing_rates(model), np.ones((X.shape[0], 1))
        design: Any = X
        penalty: Any = ridge
        if self.fit_intercept:
            design = sparse.hstack([ones, X], format="csr") if sparse.issparse(X) else np.hstack([ones, X])
            penalty = np.append(0.0, ridge)
        if len(family.predictors) > 1:
            driven = dict(zip(family.predictors, _driven(model, len(family.predictors)), strict=True))
            design = {name: design if driven[name] else ones for name in driven}
            penalty = {name: penalty if driven[name] else 0.0 for name in driven}
        with warnings.catch_warnings():
            # One-hot columns beside an intercept are everyday input here; predictions do not suffer.
            warnings.simplefilter("ignore", AliasedColumns)
            return solve(family, design, y, ridge=penalty, inference=family.dispersion is not None, **arguments)

    def _mean(self, X: Any, offset: Any, known: dict[str, Any]) -> Array:
        check_is_fitted(self)
        X, family = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False), self.model_.family
        eta = X @ np.atleast_2d(self.coef_).T + self.intercept_
        eta = eta[:, 0] if self.model_.has_one_predictor else eta
        if offset is not None:
            eta += read_offset(family, offset, len(eta))
        known = self.known_ | ({family.trials: 1.0} if family.trials else {}) | known
        for name in (name for name, value in known.items() if value is None):
            raise GlmsymError(f"{name} was given for each row in the fit, so a prediction needs {name}=... too")
        return family.mean(eta, **known)


class GLMRegressor(RegressorMixin, _GLM):
    """A generalised linear model of any family; `predict` gives its mean.

    family         A catalogue name, a spec's path or a spec as a dict. The default is "gaussian".
    link           A link's name, or an expression in mu. The default is the family's.
    known          The family's known parameters. One that differs by row is a keyword of `fit` and `predict`.
    ridge          The penalty ridge * sum(coef_**2) / 2 on the summed log-likelihood; the intercept is free.
    fit_intercept  Whether to add an intercept.
    """

    def _model(self) -> Model:
        return Model(load_spec(self.family or "gaussian"), self.link)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(GlmsymError):  # fit reports a faulty family; showing or cloning the estimator must not
            model = self._model()
            tags.target_tags.positive_only = bool(model.support.lower >= 0)
            tags.target_tags.multi_output = model.has_vector_response
            tags.target_tags.single_output = not model.has_vector_response
            # The score is R squared, which only the Gaussian default sets out to raise.
            tags.regressor_tags.poor_score = self.family is not None or self.link is not None
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, **known: Any) -> Self:
        model = self._model()
        if model.support.kind == "classes":
            raise GlmsymError(f"{model.spec.name} is a family of classes; use GLMClassifier")
        vector = model.has_vector_response
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, y_numeric=True, multi_output=vector)
        model = model.for_columns(y.shape[1]) if y.ndim == 2 else model
        self._fit(model, X, y, _weights(sample_weight, len(y)), offset, known)
        if self.model_.has_one_predictor:
            self.intercept_, self.coef_ = self.intercept_[0], self.coef_[0]
        return self

    def predict(self, X: Any, offset: Any = None, **known: Any) -> Array:
        return self._mean(X, offset, known)


class GLMClassifier(ClassifierMixin, _GLM):
    """A generalised linear model for labels, with the parameters of `GLMRegressor`.

    The family is any whose response takes two values, or is a class. The default is "bernoulli" for two classes and
    "categorical" for more.
    """

    def _model(self, classes: int) -> Model:
        default = "bernoulli" if classes == 2 or self.link else "categorical"
        return Model(load_spec(self.family or default), self.link)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(GlmsymError):
            tags.classifier_tags.multi_class = not (self.family or self.link) or not self._model(3).is_binary
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, **known: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
        check_classification_targets(y)
        weights = _weights(sample_weight, len(y))
        classes = np.unique(y if weights is None else y[weights > 0])
        if len(classes) < 2:
            raise GlmsymError("y has only one class" if len(classes) else "every sample weight is zero")
        model = self._model(len(classes))
        if not model.is_binary and model.support.kind != "classes":
            raise GlmsymError(f"{model.spec.name} is not a family of labels; use GLMRegressor")
        if model.is_binary and len(classes) > 2:
            raise GlmsymError(f"Only binary classification is supported. y has {len(classes)} classes")
        codes = model.codes(len(classes))[np.minimum(np.searchsorted(classes, y), len(classes) - 1)]
        self._fit(model, X, codes, weights, offset, known)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any, offset: Any = None, **known: Any) -> Array:
        mean = self._mean(X, offset, known)
        if mean.ndim == 2:
            return mean
        low, high = self.model_.codes(2)
        return np.asarray(np.column_stack([high - mean, mean - low]) / (high - low))

    def predict(self, X: Any, offset: Any = None, **known: Any) -> Array:
        likeliest = np.argmax(self.predict_proba(X, offset, **known), axis=1)
        return np.asarray(self.classes_[likeliest])


def _driven(model: Model, count: int) -> list[bool]:
    """For each linear predictor, whether X enters it."""
    if model.family.per_class:
        return [True] * count
    return [model.parameter_of(name) == model.parameters[0] for name in model.family.predictors]


def _weights(sample_weight: Any, count: int) -> Array | None:
    if sample_weight is None:
        return None
    given = np.full(count, sample_weight) if isinstance(sample_weight, Real) else sample_weight
    weights: Array = check_array(
        given, ensure_2d=False, dtype=float, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise GlmsymError(f"sample_weight has shape {weights.shape}, not ({count},)")
    return weights


def _allowing_rates(model: Model) -> Family:
    """scikit-learn's way with counts is to fit count / exposure with the exposure as weight, so y may be a fraction."""
    support = model.support
    if support.kind != "integers" or np.isfinite(support.upper):
        return model.family
    rates = Domain("interval", support.lower, closed=(True, False))
    return replace(model.family, support=lambda **known: rates)
