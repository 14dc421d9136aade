"""Hand-written functions for docs/checking-code.md. Each has a fault."""

import numpy as np


def gamma_gradient(y, eta, dispersion):
    return 1 - y * np.exp(-eta) / dispersion


def logistic_loss(theta, X, y):
    p = 1 / (1 + np.exp(-X @ theta))
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def poisson_objective(margin, data):
    y, weight = data.get_label(), data.get_weight()
    return weight * (np.exp(margin) - y), weight * np.exp(margin + 0.7)
