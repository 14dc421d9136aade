"""Equations that tie the mean to the linear predictor."""

import math
from contextlib import suppress

from glmsym.checking.notes.meaning.tables import usual_links
from glmsym.checking.notes.meaning.values import Exhausted, Undecided
from glmsym.checking.notes.syntax.statements import parse_formula
from glmsym.checking.notes.syntax.tree import Node, rewritten, symbol
from glmsym.checking.notes.verdicts.definitions import is_linear_predictor
from glmsym.checking.notes.verdicts.readings import ALTERNATIVE_STEPS
from glmsym.checking.notes.verdicts.step import Step
from glmsym.checking.notes.verdicts.trial import value_of

MEAN_NAMES = frozenset(("μ", "p", "P", "π", "φ", "λ", "h", "y\u0302", "p\u0302", "E", "𝔼"))
_MEAN, _PREDICTOR = symbol("§mean"), symbol("§predictor")
_POINT = 0.37


def is_a_usual_link(step: Step) -> bool | None:
    """None unless the step is an equation between a mean and a linear predictor alone."""
    means: set[str] = set()

    def abstracted(node: Node) -> Node | None:
        if _is_the_predictor(node, step):
            return _PREDICTOR
        if node.kind in ("sym", "call") and node.name in MEAN_NAMES:
            means.add(node.key)
            return None if any(_is_the_predictor(part, step) for part in node.nodes) else _MEAN
        return None

    left, right = rewritten(step.left, abstracted), rewritten(step.right, abstracted)
    functions = {"logit", "sigmoid", "σ", "Φ", "probit", "cloglog"}
    if len(means) != 1 or (left.names | right.names) - functions != {_MEAN.text, _PREDICTOR.text}:
        return None
    step.trial.meter.left = ALTERNATIVE_STEPS
    env = step.trial.world({}).enter()
    for formula in usual_links():
        with suppress(Undecided, Exhausted):
            mean = value_of(parse_formula(formula)[0], env.changed(bound={"z": _POINT}))
            at = env.changed(bound={_MEAN.text: mean, _PREDICTOR.text: _POINT})
            if math.isclose(value_of(left, at), value_of(right, at), rel_tol=1e-6):
                return True
    return False


def _is_the_predictor(node: Node, step: Step) -> bool:
    if node.kind == "sym":
        return node.text in ("η", step.scope.predictor and step.scope.predictor.name)
    is_signed = any(node.find("neg")) or (node.kind != "sum" and any(factor.kind == "num" for factor in node.args))
    return (
        node.kind in ("mul", "add", "sum")
        and not is_signed
        and is_linear_predictor(node)
        and not node.names & MEAN_NAMES
    )


def is_a_share(tree: Node) -> bool:
    """Whether it is an exponential divided by a sum."""
    core = tree.core
    return core.kind == "div" and core.args[1].core.kind == "sum" and any(node.text == "exp" for node in core.nodes)
