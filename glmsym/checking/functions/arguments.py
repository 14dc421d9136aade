"""From the arguments of a check to the subjects that it judges."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from glmsym.checking.functions.calling import Caller, Misshapen
from glmsym.checking.functions.quantities import Quantity
from glmsym.checking.functions.subject import Subject, exception_text
from glmsym.checking.functions.truth import CLASSES, Rows, Truth
from glmsym.core.errors import GlmsymError
from glmsym.derivation.pipeline import Derivation
from glmsym.derivation.probes import concrete, known_values
from glmsym.runtime.inputs import describe_domain, domain_holds
from glmsym.spec.source import suggestion

_SHARES = (0.55, 0.12, 0.85)  # of each known parameter's domain; none gives 1, at which mistakes hide


class NothingToCheck(GlmsymError):
    """The quantity does not exist, at least for these known parameters."""


def read_range(derivation: Derivation, eta_range: Any) -> Any:
    try:
        ends = np.array((-np.inf, np.inf) if eta_range is None else eta_range, float).reshape(-1, 2)
    except (TypeError, ValueError):
        ends = np.empty((0, 2))
    if len(ends) not in (1, len(derivation.glm()[0].eta)) or not np.all(ends[:, 0] < ends[:, 1]):
        raise GlmsymError(f"eta_range must be (lower, upper), or one such pair for each predictor, not {eta_range!r}")
    return ends


def settings(derivation: Derivation, caller: Caller, known: Mapping[str, Any]) -> list[dict[str, float]]:
    """Values for all the known parameters. Those that the function takes, and the user left open, are varied."""
    model, scaled = derivation.model, derivation.dispersion
    names = [symbol.name for symbol in model.known]
    for name in known.keys() - set(names):
        hint = suggestion(str(name), names) or f"; it has {', '.join(names) or 'none'}"
        raise GlmsymError(f"{model.spec.name} has no known parameter {name}{hint}")
    given = {name: _numbers(name, values) for name, values in known.items()}
    for symbol in model.known:
        if symbol.name not in (*given, *caller.keywords) and model.support.kind != "counts":
            if not (scaled and symbol == scaled.dispersion):
                raise GlmsymError(
                    f"{model.spec.name} has the known parameter {symbol}: give the value that {caller.name} assumes "
                    f'(--known {symbol}=VALUE, or known={{"{symbol}": VALUE}}), or let it take an argument of that name'
                )
            given[symbol.name] = [1.0]
    chosen = []
    for generic, values in product(known_values(model, _SHARES), product(*given.values())):
        setting = {symbol.name: value for symbol, value in generic.items()} | dict(zip(given, values, strict=True))
        for symbol, domain in model.known.items():
            allowed = concrete(domain, {other: setting[other.name] for other in model.known})
            if not domain_holds(allowed, np.array([setting[symbol.name]]))[0]:
                raise GlmsymError(f"{symbol} is {setting[symbol.name]:g}, but must be {describe_domain(allowed, 0)}")
        chosen += [setting] * (setting not in chosen)
    return chosen


def _numbers(name: str, values: Any) -> list[float]:
    try:
        numbers = [float(value) for value in np.unique(values)]
    except (TypeError, ValueError):
        numbers = []
    if not 0 < len(numbers) <= 10 or not all(map(math.isfinite, numbers)):
        raise GlmsymError(f"{name} must be a finite number, or a list of up to 10 to try in turn, not {values!r:.60}")
    return numbers


def subject_of(derivation: Derivation, caller: Caller, quantity: Quantity, all_classes: bool | None) -> Subject:
    """The first way of calling the function in which it runs on ordinary rows and returns the right shape."""
    if caller.style == "model" and (caller.of_mean or not quantity.uses_y):
        raise GlmsymError(
            f"a function of (theta, X, y) can be a loss, a deviance or their derivatives, not {quantity.words}"
        )
    if caller.style == "eta" and quantity.uses_y and quantity.order != 2:
        raise GlmsymError(f"{caller.name} takes one argument, but {quantity.words} needs two: (y, eta)")
    errors = []
    for subject in _readings(derivation, caller, quantity, all_classes):
        if not len(subject.body):
            name = derivation.model.spec.name
            raise NothingToCheck(f"{quantity.words} of {name} is not finite at any ordinary eta in the range checked")
        try:
            subject.call(subject.body)
        except GlmsymError:
            raise
        except (Exception, SystemExit) as error:
            if not isinstance(error, Misshapen) and _runs_at_some_rows(subject):
                return subject
            errors.append(error)
        else:
            if not (subject.drops_reference and all_classes is None and _ignores_a_shift(subject)):
                return subject
    raise GlmsymError(_complaint(caller, errors[0])) from errors[0]


def _runs_at_some_rows(subject: Subject) -> bool:
    """As with math.log(y), which raises at y = 0 alone."""
    if subject.truth.model.size is not None:
        return False
    pairs = [subject.body[[row, row]] for row in range(0, len(subject.body), 5)]
    for rows in pairs:
        try:
            subject.call(rows)
        except (Exception, SystemExit):
            continue
        return True
    return False


def _readings(
    derivation: Derivation, caller: Caller, quantity: Quantity, all_classes: bool | None
) -> Iterator[Subject]:
    """The likeliest first."""
    model, (link, _) = derivation.model, derivation.glm()
    if all_classes and not link.has_reference:
        raise GlmsymError(f"all_classes is for a softmax, and {model.spec.name} has no reference class")
    is_objective, callers = caller.part is not None, [caller]
    if is_objective and caller.style == "rows":
        callers.insert(0, replace(caller, style="dataset", order=(0, 1)))
    if model.support.kind == "classes":
        callers += [replace(each, one_hot=True) for each in callers]
    is_open = link.has_reference and all_classes is None
    layouts = (is_objective, not is_objective) if is_open else (bool(all_classes),)
    is_matrix = quantity.role in ("hessian", "information", "variance") and (
        len(link.eta) > 1 or model.size is not None
    )
    for classes, layout in product((CLASSES, 3, 5, 2) if model.size is not None else (CLASSES,), layouts):
        truth = Truth(derivation, dict(caller.known), layout, classes)
        may_drop = link.has_reference and not layout and quantity.role in ("mean", "variance")
        for each, diagonal, drops in product(callers, (False, True)[: 1 + is_matrix], (False, True)[: 1 + may_drop]):
            yield Subject(each, truth, quantity, diagonal, drops)


def _ignores_a_shift(subject: Subject) -> bool:
    """As a softmax does that has a column of eta for every class."""
    rows = subject.body
    return bool(np.allclose(subject.floats(rows), subject.floats(Rows(rows.y, rows.eta + 1))))


def _complaint(caller: Caller, error: BaseException) -> str:
    if isinstance(error, Misshapen):
        return f"{caller.name} {error}"
    text = f"{caller.name} raised {exception_text(error, caller.namespace)}"
    if any(words in str(error) for words in ("truth value of an array", "to Python scalars")):
        text += "; it is called with arrays, so wrap code for single numbers in np.vectorize"
    if "get_label" in str(error) and caller.part is None:
        text += '; for an XGBoost or LightGBM objective use quantity="objective"'
    return text
