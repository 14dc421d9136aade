"""What "accurate in float64" means, for generated code and for users' functions alike."""

LIMIT = 700.0  # the largest |eta| at which anything is judged
RELATIVE = 1e-10
ABSOLUTE = 1e-12  # allowed besides, for log-likelihoods, gradients and deviances
FOR_SOLVING = (1e-7, 1e-7, 1e-5)  # relative errors that a fit can bear in the log-likelihood, gradient and Hessian
TINY = 1e-306  # a value below this has underflowed, and any other such value will do


def nudged(eta: float) -> float:
    """eta after a few hundred roundings. An error no larger than the change that this makes is not the code's fault."""
    shift = 1e-13 * (1 + abs(eta))
    return eta - min(shift, 1e-4 * abs(eta)) * (1 if eta > 0 else -1) if eta else shift
