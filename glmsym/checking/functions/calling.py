"""The ways in which a function may want to be called, each turned into a call on rows of y and eta."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glmsym.core.errors import GlmsymError

_WEIGHTS = {"w", "weight", "weights", "sample_weight", "sample_weights"}
_DESIGNS = {"x", "exog", "design", "features"}
_MEANS = {"mu", "μ", "mean"}
_RESPONSES = {"y", "y_true", "label", "labels", "endog", "target", "targets"}

Style = Literal["eta", "rows", "model", "dataset"]  # f(eta), f(y, eta), f(theta, X, y), f(eta, dataset)


class Dataset:
    """As much of xgboost.DMatrix and lightgbm.Dataset as objectives use."""

    def __init__(self, label: Any, weight: Any) -> None:
        self.label, self._weight, self.weight_was_read = label, weight, False

    def get_label(self) -> Any:
        return self.label

    def get_weight(self) -> Any:
        self.weight_was_read = True
        return self._weight

    weight = property(get_weight)

    def num_row(self) -> int:
        return len(self.label)

    num_data = num_row


@dataclass(frozen=True)
class Caller:
    function: Callable[..., Any]
    style: Style
    order: tuple[int, ...]  # the place of each positional argument in the style's own order
    keywords: frozenset[str]  # the known parameters that it takes
    weights: str | None  # its keyword for weights
    of_mean: bool
    known: Mapping[str, float] = field(default_factory=dict)
    eta_range: Any = (-np.inf, np.inf)  # where it is meant to hold: one pair, or one for each predictor
    one_hot: bool = False  # it takes classes as rows of indicators
    part: int | None = None  # of the pair that an objective returns

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)
        return str(getattr(function, "__name__", type(function).__name__))

    @property
    def namespace(self) -> dict[str, Any]:
        function = inspect.unwrap(getattr(self.function, "func", self.function))
        return getattr(getattr(function, "pyfunc", function), "__globals__", {})

    def __call__(self, *arguments: Any, weights: Any = None) -> Any:
        """Takes (y, eta) or, for a whole model, (theta, X, y)."""
        keywords: dict[str, Any] = {name: value for name, value in self.known.items() if name in self.keywords}
        weights = np.ones(len(arguments[-1])) if weights is None else weights
        if self.weights:
            keywords[self.weights] = weights
        if self.style == "dataset":
            arguments = (arguments[1], Dataset(arguments[0], weights))
        elif self.style == "eta":
            arguments = arguments[1:]
        result = self.function(*(arguments[place] for place in self.order), **keywords)
        if self.part is None:
            return result
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise Misshapen(f"returned {described(result)}, but an objective returns the pair (grad, hess)")
        return result[self.part]

    def reads_weights(self, y: Any, eta: Any) -> bool:
        if self.style != "dataset":
            return self.weights is not None
        dataset = Dataset(y, np.ones(len(y)))
        self.function(eta, dataset, **{name: value for name, value in self.known.items() if name in self.keywords})
        return dataset.weight_was_read


class Misshapen(Exception):
    """The function ran, but what it returned cannot be the quantity."""


def described(result: Any) -> str:
    if isinstance(result, tuple | list):
        return f"a {type(result).__name__} of {len(result)}"
    if isinstance(result, np.ndarray) and result.ndim:
        return f"an array of shape {result.shape}"
    return (
        "None"
        if result is None
        else "one number"
        if isinstance(result, float | int | np.number)
        else f"a {type(result).__name__}"
    )


def caller_of(function: Callable[..., Any], known: Iterable[str], of: str | None) -> Caller:
    """Read from the function's signature."""
    if not callable(function):
        raise GlmsymError(f"a function is needed, not {described(function)}")
    if of not in (None, "eta", "mu"):
        raise GlmsymError(f'of must be "eta" or "mu", not {of!r}')
    parameters = _parameters(function)
    first = 2 if parameters[0].name.lower() in _RESPONSES else 1  # these are never known parameters or weights
    by_name = {p.name for p in parameters[first:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    keywords = frozenset(name for name in known if name in by_name or takes_any)
    has_design = any(p.name.lower() in _DESIGNS for p in parameters[:3]) and len(parameters) > 2
    weights = next((p.name for p in parameters[2 + has_design :] if p.name in _WEIGHTS - keywords), None)
    required = [p for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    names = [p.name.lower() for p in required if p in parameters[:first] or p.name not in (*keywords, weights)]
    is_model = len(names) == 3 and not any(p.kind is p.KEYWORD_ONLY and p.name.lower() in names for p in required)
    is_model &= has_design or names[-1:] == ["y"]
    if not (is_model or 1 <= len(names) <= 2):
        raise GlmsymError(
            f"{getattr(function, '__name__', 'the function')} takes ({', '.join(p.name for p in required)}), but must "
            f"take (y, eta), (eta) or (theta, X, y); its other arguments need defaults, or must be named "
            f"{', '.join([*known, 'weights'])}"
        )
    style: Style = "model" if is_model else "eta" if len(names) == 1 else "rows"
    return Caller(
        function, style, _order(names), keywords, weights, of == "mu" or (not of and bool(_MEANS & set(names)))
    )


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """With (y, eta) where the signature says nothing."""
    usual = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in ("y", "eta")]
    if isinstance(function, np.ufunc):
        return usual[-function.nin :]
    try:
        parameters = list(inspect.signature(getattr(function, "pyfunc", function)).parameters.values())
    except (TypeError, ValueError):
        return usual
    bound = getattr(function, "keywords", {})  # by functools.partial
    parameters = [p for p in parameters if p.name not in bound and p.kind is not p.VAR_POSITIONAL]
    return parameters if any(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) else usual


def _order(names: list[str]) -> tuple[int, ...]:
    """The usual order, unless the names say otherwise, as in (eta, y) or (X, y, theta)."""
    if len(names) == 2 and names[1] in _RESPONSES and names[0] not in _RESPONSES:
        return (1, 0)
    places = tuple(2 if name in _RESPONSES else int(name in _DESIGNS) for name in names)
    return places if sorted(places) == [0, 1, 2] else tuple(range(len(names)))
