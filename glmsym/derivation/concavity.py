"""Whether the log-likelihood is concave in the linear predictor."""

from collections.abc import Iterator

import numpy as np

from glmsym.core.nodes import Series
from glmsym.core.precise import Point
from glmsym.core.verdict import Verdict, describe
from glmsym.derivation.link import Link
from glmsym.derivation.probes import concrete, responses
from glmsym.derivation.reference import Reference
from glmsym.spec.model import Model


def concavity(model: Model, link: Link, reference: Reference, is_canonical: bool, is_member: bool) -> Verdict:
    """Refuted means that the log-likelihood is not concave, which is a fact about the model and no fault."""
    if is_canonical:
        return Verdict("proved", "the Hessian is minus a covariance matrix")
    tried = 0
    for point in _wide_points(model, link, reference):
        hessian = reference(point)[2]
        if np.all(np.isfinite(hessian)):
            tried += 1
            if np.linalg.eigvalsh(hessian)[-1] > 1e-12 * np.abs(hessian).max():
                return Verdict("refuted", f"the log-likelihood curves upwards at {describe(point)}")
    if not is_member or len(link.eta) > 1 or model.size is not None or tried < 10:
        return Verdict("undecided", "concavity is not guaranteed")
    return Verdict("agrees", f"the Hessian is not positive at any of {tried} points")


def _wide_points(model: Model, link: Link, reference: Reference) -> Iterator[Point]:
    kept = (*model.response, *link.eta, *model.known)
    points = [{symbol: point[symbol] for symbol in kept} for point in link.points]
    yield from points
    if not model.is_univariate or len(link.eta) > 1:
        return
    lower, upper = link.bounds[0]
    for point in points[:2]:
        for y in responses(concrete(model.support, point), far=not model.density.has(Series)):
            for eta in (-12.0, -3.0, -0.4, -0.02, 0.02, 0.4, 0.98, 3.0, 12.0):
                if lower < eta < upper:
                    yield reference.placed({**point, model.y: y}, [eta])
