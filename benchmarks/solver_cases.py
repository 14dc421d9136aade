"""Simulated data for solvers.py: correlated, unevenly scaled columns, a quarter of them indicators."""

from typing import NamedTuple

import numpy as np

MODELS = {  # the family, its link and its known parameters
    "logistic": ("bernoulli", "logit", {}),
    "probit": ("bernoulli", "probit", {}),
    "poisson": ("poisson", "log", {}),
    "gamma": ("gamma", "log", {}),
    "tweedie": ("tweedie", "log", {"power": 1.5}),
    "gaussian": ("gaussian", "identity", {}),
    "softmax": ("categorical", None, {}),
}
CLASSES = 4


class Case(NamedTuple):
    model: str
    rows: int
    columns: int
    twist: str = ""  # "sorted" by y, or "rare": one level occurs once in 10,000 rows

    def __str__(self) -> str:
        return f"{self.model} {self.rows:,} × {self.columns} {self.twist}".strip()


CASES = [
    Case("logistic", 500, 5),
    Case("gaussian", 500, 5),
    Case("softmax", 500, 10),
    Case("poisson", 1_000, 10),
    Case("gamma", 2_000, 20, "sorted"),
    Case("probit", 5_000, 10),
    Case("tweedie", 10_000, 20),
    Case("logistic", 10_000, 50, "sorted"),
    Case("poisson", 10_000, 200),
    Case("logistic", 100_000, 5),
    Case("gamma", 100_000, 20, "rare"),
    Case("gaussian", 100_000, 200),
    Case("logistic", 100_000, 500),
    Case("softmax", 200_000, 20, "rare"),
    Case("poisson", 200_000, 100, "sorted"),
    Case("probit", 300_000, 20, "sorted"),
    Case("tweedie", 500_000, 30, "rare"),
    Case("gaussian", 1_000_000, 20, "sorted"),
    Case("logistic", 1_000_000, 50, "rare"),
    Case("poisson", 5_000_000, 5),
]


def simulate(case: Case, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """X, whose first column is the intercept, and y."""
    rng = np.random.default_rng(seed)
    n, p = case.rows, case.columns
    levels = p // 4
    X = np.empty((p, n))
    X[0] = 1.0
    latent = rng.standard_normal(n)
    for j in range(1, p - levels):
        latent = 0.7 * latent + 0.51**0.5 * rng.standard_normal(n)
        X[j] = 10 ** rng.uniform(-2, 2) * (latent + rng.uniform(-2, 2))
    for first in range(p - levels, p, 5):  # factors of up to six unequal levels
        count = min(5, p - first)
        shares = 0.75 ** np.arange(count + 1)
        X[first : first + count] = rng.choice(count + 1, n, p=shares / shares.sum()) == np.arange(1, count + 1)[:, None]
    eta = rng.standard_normal((CLASSES if case.model == "softmax" else 1, p - 1)) / X[1:].std(axis=1) @ X[1:]
    eta = (eta - eta.mean(axis=1, keepdims=True)) / eta.std(axis=1, keepdims=True)
    y = respond(case.model, eta.T.squeeze(), rng).astype(float)
    if case.twist == "rare":  # spread over the responses, so that its estimate is finite
        X[-1] = 0.0
        X[-1, np.argsort(y, kind="stable")[5_000::10_000]] = 1.0
    order = np.argsort(y, kind="stable") if case.twist == "sorted" else slice(None)
    return np.ascontiguousarray(X.T[order]), y[order]


def respond(model: str, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mean = np.exp(0.5 * eta)
    match model:
        case "logistic":
            return eta - 1 + rng.logistic(size=len(eta)) > 0
        case "probit":
            return 0.6 * eta - 0.5 + rng.standard_normal(len(eta)) > 0
        case "poisson":
            return rng.poisson(mean)
        case "gamma":
            return rng.gamma(2.0, 50 * mean)
        case "tweedie":
            return rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean))
        case "softmax":
            return np.argmax(0.7 * eta + rng.gumbel(size=eta.shape), axis=1)
    return 3 + eta + rng.standard_normal(len(eta))
