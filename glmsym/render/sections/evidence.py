"""How far each step can be trusted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from glmsym.render.blocks import Block, Heading, Items, listed, words
from glmsym.render.scene import Scene

_STEPS = {
    "logarithm": "the logarithm of the density",
    "group": "the collected form",
    "inverse": "the inverse map",
    "log_partition": "the normaliser as a function of the natural parameter",
    "statistic_mean": "the mean of the statistic",
    "statistic_variance": "its variance",
    "mean": "the mean of the response",
    "variance": "its variance",
    "link": "the response function",
    "log_likelihood": "each observation's log-likelihood",
    "gradient": "the score",
    "hessian": "the weight",
    "sample_log_likelihood": "the log-likelihood",
    "sample_gradient": "its gradient",
    "sample_hessian": "its Hessian",
    "newton_update": "the Newton update",
}
_NOT_SHOWN = ("deviance", "concavity", "normalisation")


def evidence(scene: Scene) -> Iterator[Block]:
    steps: dict[tuple[str, str], list[str]] = defaultdict(list)
    for step in scene.derivation.steps:
        if step.rule not in _NOT_SHOWN and (scene.has_mean or step.rule != "variance_function"):
            method = re.sub(r",? at \d+ points?$", "", step.verdict.detail) * (step.verdict.status == "agrees")
            steps[step.verdict.status, method].append(_STEPS.get(step.rule, "the " + step.rule.replace("_", " ")))
    yield Heading("What was checked")
    if proved := steps.get(("proved", "")):
        yield words(f"Proved symbolically: {listed(proved)}.")
    total = scene.derivation.step("normalisation")
    items = [f"the density is not negative, and {total.verdict.detail}"] if total else []
    for (status, method), names in steps.items():
        if status == "agrees":
            items.append(f"{method.replace('theta', 'the coefficients')}: {listed(names)}")
    yield words("Checked numerically, which is evidence and not proof:")
    yield Items(tuple(words(f"{item[0].upper()}{item[1:]}.") for item in items))
    if undecided := steps.get(("undecided", "")):
        yield words(f"Derived, but not confirmed by any check: {listed(undecided)}.")
    counts = Counter({"proved": "symbolically", "agrees": "numerically"}[verdict.status] for verdict in scene.checks)
    if counts:
        ways = [f"{count} {how}" if len(counts) > 1 else how for how, count in sorted(counts.items(), reverse=True)]
        yield words(
            "This document restates some results in a shorter form. "
            f"Each was compared with the form first derived, {listed(ways)}."
        )
