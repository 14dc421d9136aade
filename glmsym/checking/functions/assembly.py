"""What no single row can show: how rows are weighted, mixed, and summed over a design."""

from dataclasses import dataclass

import numpy as np

from glmsym.checking.functions import sample
from glmsym.checking.functions.mistakes import CLOSE, is_near, multiple, number
from glmsym.checking.functions.report import Code, Counterexample, Mistake
from glmsym.checking.functions.subject import Subject, quietly
from glmsym.checking.functions.truth import Rows, largest
from glmsym.runtime.family import Array

Fault = tuple[Mistake, Counterexample]

_ROWS, _COLUMNS = 6, 4


def _weights(count: int) -> Array:
    return np.resize([2.5, 0.4, 1.75, 3.0], count)


def _differ(got: Array, expected: Array, tolerance: float = CLOSE) -> bool:
    return not np.abs(got - expected).max() <= tolerance * np.abs(expected).max()


def weighting_fault(subject: Subject) -> Fault | None:
    """A weight multiplies a row's log-likelihood, and so all that is derived from it."""
    rows, caller = subject.body, subject.caller
    with quietly():
        if (
            caller.style == "model"
            or subject.quantity.role in ("mean", "variance")
            or not caller.reads_weights(*subject.arguments(rows))
        ):
            return None
    weights = _weights(len(rows))
    plain, got = subject.call(rows), subject.call(rows, weights)
    usable = np.isfinite(largest(plain))
    powers = {power: (plain.T * weights**power).T for power in (1, 0, 2, -1, 0.5)}
    power = next((power for power, values in powers.items() if not _differ(got[usable], values[usable])), None)
    if power == 1 or _is_precision(subject, got, weights):
        return None
    ways = {0: "it ignores the weights", 2: "it applies the weights twice", -1: "it divides by the weights"}
    ways |= {0.5: "it applies the square root of the weights"}  # type: ignore[dict-item]
    text = ways.get(power, "a weight does not multiply the whole of it")  # type: ignore[arg-type]
    row = int(np.argmax(np.where(usable, np.nan_to_num(largest(got - powers[1]), nan=np.inf), 0)))
    inputs = subject.inputs(rows[[row]]) | {"weight": float(weights[row])}
    example = Counterexample(inputs, got[row].tolist(), powers[1][row].tolist())
    return Mistake(Code.WEIGHTS, f"{text}, which is right only at weight 1"), example


def _is_precision(subject: Subject, got: Array, weights: Array) -> bool:
    """R divides the dispersion by the weight, which changes only the terms of a log-likelihood that are free of eta."""
    module = subject.truth.module
    if module is None or not (name := module.FAMILY.dispersion):
        return False
    precise = subject.truth.quick(subject.quantity, subject.body, **{name: subject.truth.known[name] / weights})
    return subject.quantity.order == 0 and not _differ(got, precise)


def mixes_rows(subject: Subject, rows: Rows, got: Array) -> bool:
    """Whether one row alone gives another value than it gave among the others."""
    alone = subject.floats(rows)
    return not np.allclose(alone, got, rtol=CLOSE, atol=0, equal_nan=True)


@dataclass(frozen=True)
class _Problem:
    theta: Array
    X: Array
    rows: Rows
    weights: Array | None

    def true_value(self, subject: Subject) -> Array:
        """Summed over the rows, with one axis of `theta.shape` for each derivative."""
        values = subject.expected(self.rows)
        values = values if self.weights is None else (values.T * self.weights).T
        sums = {
            None: "n->",
            0: "n->",
            1: "n...,nj->j...",
            2: "nab,nj,nk->jakb" if self.theta.ndim > 1 else "n,nj,nk->jk",
        }
        return np.asarray(np.einsum(sums[subject.quantity.order], values, *[self.X] * (subject.quantity.order or 0)))


def _problem(subject: Subject, weighted: bool) -> _Problem:
    """A small design with an intercept. Everything is in 64ths, so that X @ theta is exact."""
    generator, body = np.random.default_rng(0), subject.body
    centre = sample.typical(subject.truth)
    X = np.column_stack([np.ones(_ROWS), generator.integers(-8, 9, (_ROWS, _COLUMNS - 1)) / 8])
    room = np.abs(body.eta - centre).max() / 1.37
    theta = generator.choice([-1, 1], (_COLUMNS, *body.eta.shape[1:])) * generator.integers(
        4, 14, (_COLUMNS, *body.eta.shape[1:])
    )
    theta = theta / 64 * 2 ** np.floor(np.log2(room))
    theta[0] += centre
    y = body.y[np.linspace(0, len(body) - 1, _ROWS).astype(int)]
    return _Problem(theta, X, Rows(y, X @ theta), _weights(_ROWS) if weighted else None)


def model_fault(subject: Subject) -> Fault | None:
    """A whole-model function on a design, first without weights and then with them."""
    for weighted in (False, True)[: 1 + bool(subject.caller.weights)]:
        problem = _problem(subject, weighted)
        y, _ = subject.arguments(problem.rows)
        with quietly():
            got = subject.model_value(problem.theta.copy(), problem.X.copy(), y, problem.weights).astype(float)
        counts = {_ROWS, *([problem.weights.sum()] if problem.weights is not None else [])} if subject.averages else {1}
        truths = [problem.true_value(subject) / count for count in sorted(counts)]
        if all(_differ(got, truth, 1e-9) for truth in truths):
            inputs = {"theta": problem.theta, "X": problem.X, "y": y} | (
                {"weights": problem.weights} if weighted else {}
            )
            example = Counterexample(
                {k: np.asarray(v).tolist() for k, v in inputs.items()}, got.tolist(), truths[0].tolist()
            )
            if weighted:
                return Mistake(Code.WEIGHTS, "it is right only where every weight is 1"), example
            return _model_mistake(subject, problem, got, truths[0]), example
    return None


def _model_mistake(subject: Subject, problem: _Problem, got: Array, expected: Array) -> Mistake:
    order = subject.quantity.order or 0
    for free, which in ((0, "every coefficient"), (1, "every coefficient but the first")):
        is_penalised = np.ones_like(problem.theta)
        is_penalised[:free] = 0
        theta = problem.theta * is_penalised
        if order:
            shape = theta if order == 1 else np.diag(is_penalised.ravel())
            if strength := multiple((got - expected).ravel(), shape.ravel()):
                return Mistake(Code.PENALTY, f"it adds a ridge penalty of strength {abs(strength):.6g} on {which}")
        elif strength := _loss_penalty(subject, problem, is_penalised):
            return Mistake(Code.PENALTY, f"it adds a ridge penalty of strength {abs(strength):.6g} on {which}")
    factor = float(got / expected) if not order else multiple(got.ravel(), expected.ravel())
    for count, name in ((_ROWS - 1, "n − 1"), (_COLUMNS, "the number of columns"), (_ROWS - _COLUMNS, "n − p")):
        if factor and is_near(factor, (_ROWS if subject.averages else 1) / count):
            return Mistake(Code.ROWS, f"it divides the sum over the rows by {name}")
    if factor and order:
        return Mistake(Code.FACTOR, f"it is {number(factor)} times {subject.quantity.words}")
    return Mistake(Code.ROWS, "it is right for a single row, but does not combine the rows and columns of X correctly")


def _loss_penalty(subject: Subject, problem: _Problem, is_penalised: Array) -> float | None:
    """Twice the multiple of the squared coefficients that the function adds, at several theta."""
    centre, excesses, squares = (
        problem.theta[:1] * (np.arange(_COLUMNS) == 0).reshape(-1, *[1] * (problem.theta.ndim - 1)),
        [],
        [],
    )
    for share in (1, 0.75, 0.5, 0.25):
        theta = centre + share * (problem.theta - centre)
        moved = _Problem(theta, problem.X, Rows(problem.rows.y, problem.X @ theta), None)
        with quietly():
            got = subject.model_value(theta, problem.X.copy(), subject.arguments(moved.rows)[0])
        excesses.append(got - moved.true_value(subject) / (_ROWS if subject.averages else 1))
        squares.append(np.sum(is_penalised * theta**2) / 2)
    return multiple(np.array(excesses, float), np.array(squares))
