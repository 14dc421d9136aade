"""A sentence for each special symbol, after the first formula that uses it."""

from collections.abc import Iterable, Iterator

import sympy as sp

from glmsym.core.functions import Gauss, Hurwitz, Kummer, LogBell, Phi, Polylog, Tricomi, ZetaExcess
from glmsym.core.nodes import DELTA
from glmsym.render.blocks import Block, Display, listed, words
from glmsym.render.scene import Scene


def with_glossary(scene: Scene, blocks: Iterable[Block]) -> Iterator[Block]:
    meanings, delta = _meanings(scene), scene.show(DELTA)
    meanings[delta] = f"${delta}$ is 1 if its indexes are equal and 0 otherwise"
    for block in blocks:
        yield block
        if isinstance(block, Display):
            text = " ".join(side.latex for equation in block.equations for side in equation.sides)
            if new := [meanings.pop(mark) for mark in list(meanings) if mark in text]:
                yield words(f"where {listed(new)}.")


def _meanings(scene: Scene) -> dict[str, str]:
    """By the LaTeX that marks a use."""
    of_density = {
        Phi: (r"\Phi", r"$\Phi$ is the standard normal distribution function"),
        ZetaExcess: (r"\zeta", r"$\zeta$ is Riemann's zeta function"),
        Hurwitz: (r"\zeta", r"$\zeta$ is Hurwitz's zeta function, with primes for derivatives in its first argument"),
        Kummer: ("_1F_1", "${}_1F_1$ is Kummer's confluent hypergeometric function"),
        Tricomi: ("U", "$U$ is Tricomi's confluent hypergeometric function"),
        Gauss: ("_2F_1", "${}_2F_1$ is Gauss's hypergeometric function"),
        Polylog: (r"\mathrm{Li}", r"$\mathrm{Li}$ is the polylogarithm"),
        LogBell: (r"\mathrm{Bell}", r"$\mathrm{Bell}$ gives the Bell numbers"),
        sp.beta: ("B", "$B$ is the beta function"),
        sp.besseli: ("I_", "$I$ is the modified Bessel function of the first kind"),
        sp.besselk: ("K_", "$K$ is the modified Bessel function of the second kind"),
        sp.lowergamma: (r"\gamma", r"$\gamma$ is the lower incomplete gamma function"),
        sp.uppergamma: (r"\Gamma", r"$\Gamma$ with two arguments is the upper incomplete gamma function"),
    }
    return dict(entry for function, entry in of_density.items() if scene.model.density.has(function)) | {
        "W_0": "$W_0$ is the principal branch of the Lambert function",
        r"\psi": r"$\psi$ is the digamma function, the derivative of $\log \Gamma$",
        r"\mathbf{1}": r"$\mathbf{1}$ is the indicator, which is one if its condition holds and zero otherwise",
    }
