"""A derivation's results by name."""

from typing import Any

from glmsym.derivation.pipeline import Derivation


def by_role(derivation: Derivation) -> dict[str, Any]:
    """Each quantity that was derived. Vectors are tuples and matrices tuples of tuples, even with one entry.

    Up to `statistic_variance` eta is the natural parameter, and from `link_function` on it is the linear predictor.
    """
    form, moments, scaled = derivation.form, derivation.moments, derivation.dispersion
    roles: dict[str, Any] = {"density": derivation.model.density, "log_density": derivation.log_density}
    if form is not None:
        roles |= {
            "natural_parameter": form.natural_parameter,
            "sufficient_statistic": form.sufficient_statistic,
            "log_partition": form.log_partition,
            "log_normaliser": form.log_normaliser,
            "base_measure": form.base_measure,
            "inverse": form.inverse and tuple(form.inverse[parameter] for parameter in derivation.model.parameters),
            "statistic_mean": moments.statistic_mean,
            "statistic_variance": moments.statistic_variance,
        }
    roles |= {"mean": moments.mean, "variance": moments.variance}
    if scaled is not None:
        roles |= {"variance_function": scaled.variance_function, "deviance": scaled.deviance}
    if derivation.link is not None and derivation.likelihood is not None:
        likelihood = derivation.likelihood
        roles |= {
            "link_function": derivation.link.functions,
            "response_function": likelihood.response,
            "log_likelihood": likelihood.log_likelihood,
            "gradient": likelihood.gradient,
            "hessian": likelihood.hessian,
            "information": likelihood.information,
        }
    sample = ("sample_log_likelihood", "sample_gradient", "sample_hessian", "newton_update")
    return roles | {step.rule: step.after for step in derivation.steps if step.rule in sample}
