"""Functions for benchmarks/functions.py. They are model-labelled."""

import math

import numpy as np
from numpy import exp, expm1, log, log1p, pi, sqrt
from scipy import special, stats
from scipy.special import expit, gammaln, log_expit, log_ndtr, ndtr, xlogy

CASES = []
lgamma = np.vectorize(math.lgamma, otypes=[float])


def model(family, link=None, **known):
    def add(quantity, verdict, fn):
        CASES.append(
            {"fn": fn, "family": family, "link": link, "quantity": quantity, "known": known, "verdict": verdict}
        )

    return add


def softplus(x):
    return np.logaddexp(0, x)


def probabilities(z):
    return special.softmax(np.column_stack([z, np.zeros(len(z))]), axis=1)


def by_sign(y, z):
    out, low = np.empty_like(z), z < 0
    out[low] = log1p(exp(z[low]))
    out[~low] = z[~low] + log1p(exp(-z[~low]))
    return 2 * (out - y * z)


case = model("bernoulli", "logit")
case("deviance", "right", by_sign)
case("log_likelihood", "right", lambda y, z: y * log_expit(z) + (1 - y) * log_expit(-z))
case("log_likelihood", "right", lambda y, z: (y - 0.5) * z - log(2 * np.cosh(z / 2)))
case("log_likelihood", "unstable", lambda y, z: log(1 - np.abs(y - expit(z))))
case("log_likelihood", "wrong", lambda y, z: y * z - softplus(-z))
case("log_likelihood", "wrong", lambda y, z: y * z - np.where(z > 20, z, log1p(exp(z))))
case("information", "right", lambda y, z: exp(-np.abs(z)) / (1 + exp(-np.abs(z))) ** 2)
case("information", "unstable", lambda y, z: expit(z) - expit(z) ** 2)
case("hessian", "wrong", lambda y, z: -expit(z) * expit(-z) - 1e-12)
case("gradient", "wrong", lambda y, z: y - np.clip(0.2 * z + 0.5, 0, 1))

case = model("bernoulli", "probit")
case("deviance", "right", lambda y, z: -2 * np.where(y == 1, log_ndtr(z), log_ndtr(-z)))
case("deviance", "unstable", lambda y, z: -2 * np.where(y == 1, log(ndtr(z)), log1p(-ndtr(z))))
case("gradient", "wrong", lambda y, z: (2 * y - 1) * exp(-z * z / 2) / ndtr((2 * y - 1) * z))
case("gradient", "right", lambda y, z: (2 * y - 1) * exp(stats.norm.logpdf(z) - log_ndtr((2 * y - 1) * z)))
case("mean", "wrong", lambda y, z: ndtr(np.clip(z, -8.125, 8.125)))
case("mean", "unstable", lambda y, z: 1 - special.erfc(z / sqrt(2)) / 2)

case = model("bernoulli", "cloglog")
case("variance", "unstable", lambda y, z: exp(-exp(z)) - exp(-2 * exp(z)))
case("gradient", "right", lambda y, z: y / special.exprel(exp(z)) - (1 - y) * exp(z))
case("gradient", "right", lambda y, z: exp(z) * (y / -expm1(-exp(z)) - 1))  # within the absolute allowance
case("mean", "wrong", lambda y, z: np.where(z < -10, exp(z), -expm1(-exp(z))))
case("mean", "right", lambda y, z: np.where(z < -30, exp(z), -expm1(-exp(z))))

case = model("binomial", "logit", trials=12)
case("variance", "right", lambda y, z: 3 / np.cosh(z / 2) ** 2)
case("deviance", "unstable", lambda y, z: 2 * (y * log(y / 12 / expit(z)) + (12 - y) * log((1 - y / 12) / expit(-z))))
case("loss_gradient", "wrong", lambda y, z: 12 * (expit(z) - y))
case("log_likelihood", "wrong", lambda y, z: y * z - 12 * softplus(z) + lgamma(13) - lgamma(y + 1) - lgamma(14 - y))

case = model("poisson", "log")
case("deviance", "right", lambda y, z: 2 * np.where(y > 0, y * (log(y) - z - 1) + exp(z), exp(z)))
case("deviance", "wrong", lambda y, z: 2 * (xlogy(y, y) - y * z + y - exp(z)))
case("deviance", "unstable", lambda y, z: 2 * (y * log(y) - y * z - y + exp(z)))
case("loss", "unstable", lambda y, z: -log(stats.poisson.pmf(y, exp(z))))
case("loss", "wrong", lambda y, z: exp(z) - y * log(exp(z) + 1e-8) + gammaln(y + 1))
case("loss", "wrong", lambda y, z: exp(z) - y * z + np.where(y > 1, y * log(y) - y + log(2 * pi * y) / 2, 0))
case = model("poisson", "sqrt")
case("loss_gradient", "right", lambda y, z: 2 * (z - y / z))
case("loss_gradient", "wrong", lambda y, z: z - y / z)

case = model("gamma", "log", dispersion=0.25)
case("log_likelihood", "right", lambda y, z: 4 * (log(4) - z - y * exp(-z)) + 3 * log(y) - log(6))
case("log_likelihood", "wrong", lambda y, z: 4 * (log(4) - z - y * exp(-z)) + 4 * log(y) - log(6))
case("information", "right", lambda y, z: np.full_like(z, 4.0))
case("information", "unstable", lambda y, z: exp(z) ** 2 / (0.25 * exp(z) ** 2))
case("loss_gradient", "unstable", lambda y, z: (exp(z) - y) / (0.25 * exp(z) ** 2) * exp(z))
case("deviance", "wrong", lambda y, z: 2 * (exp(z) / y - 1 - z + log(y)))
case = model("gamma", "inverse", dispersion=0.25)
case("variance", "right", lambda y, z: (0.5 / z) ** 2)
case("loss_hessian", "wrong", lambda y, z: 4 * z**2)

case = model("gaussian", "identity", dispersion=0.49)
case("log_likelihood", "right", lambda y, z: -(((y - z) / 0.7) ** 2) / 2 - log(0.7 * sqrt(2 * pi)))
case("log_likelihood", "wrong", lambda y, z: -((y - z) ** 2) / 0.98 - log(0.49 * sqrt(2 * pi)))
case("gradient", "wrong", lambda y, z: np.clip(y - z, -100, 100) / 0.49)

case = model("inverse_gaussian", "log", dispersion=1.5)
case("loss_gradient", "right", lambda y, z: exp(-z) * (1 - y * exp(-z)) / 1.5)
case("loss_gradient", "unstable", lambda y, z: (exp(z) - y) / exp(3 * z) * exp(z) / 1.5)
case("loss_hessian", "wrong", lambda y, z: exp(-z) / 1.5)

case = model("negative_binomial", "log", theta=0.4)
case("gradient", "right", lambda y, z: (y - exp(z)) / (1 + 2.5 * exp(z)))
case("gradient", "wrong", lambda y, z: (y - exp(z)) / (1 + 0.4 * exp(z)))
case("hessian", "unstable", lambda y, z: -(y + 0.4) * exp(z) / (exp(z) + 0.4) * (1 - exp(z) / (exp(z) + 0.4)))
case("deviance", "wrong", lambda y, z: 2 * (xlogy(y, y) - y * z - (y + 0.4) * log((1 + y) / (1 + exp(z)))))
case = model("negative_binomial", "log", theta=1e13)
case("variance", "unstable", lambda y, z: 1e13 * (1 - 1e13 / (1e13 + exp(z))) / (1e13 / (1e13 + exp(z))) ** 2)
case("deviance", "unstable", lambda y, z: 2 * (xlogy(y, y) - y * z - (y + 1e13) * log((y + 1e13) / (exp(z) + 1e13))))

case = model("tweedie", "log", power=1.7, dispersion=0.8)
case("gradient", "right", lambda y, z: (y - exp(z)) * exp(-0.7 * z) / 0.8)
case("gradient", "unstable", lambda y, z: (y - exp(z)) * exp(z) / (0.8 * exp(z) ** 1.7))
case("information", "right", lambda y, z: exp((2 - 1.7) * z) / 0.8)
case("deviance", "wrong", lambda y, z: 2 * (y * exp(-0.7 * z) / 0.7 + exp(0.3 * z) / 0.3))

case = model("geometric", "log")
case("loss_gradient", "right", lambda y, z: expit(z) - y * expit(-z))
case("loss", "unstable", lambda y, z: -y * log(1 - expit(-z)) - log(expit(-z)))
case = model("exponential", "log")
case("loss_hessian", "right", lambda y, z: exp(log(y) - z))
case("variance", "wrong", lambda y, z: exp(-2 * z))

case = model("categorical")
case("gradient", "right", lambda y, z: (np.eye(z.shape[1] + 1)[y] - probabilities(z))[:, :-1])
case("gradient", "wrong", lambda y, z: np.eye(z.shape[1] + 1)[y, :-1] - expit(z))
case("deviance", "unstable", lambda y, z: -2 * log(probabilities(z)[np.arange(len(y)), y]))
case("loss", "wrong", lambda y, z: -log(probabilities(z)[np.arange(len(y)), y] + 1e-9))
