import shutil
from functools import cache

import pytest

from glmsym.derivation.pipeline import derive
from glmsym.render.compose import compose
from glmsym.render.documents import stable_kernel
from glmsym.render.formats.pdf import typeset
from glmsym.render.scene import Scene
from glmsym.spec.notations import load_notation
from glmsym.spec.source import load_spec


@pytest.fixture(scope="session")
def document():
    """A catalogue family's whole document. Each model is derived and lowered once."""

    @cache
    def derived(family, link):
        derivation = derive(load_spec(family), link)
        return derivation, stable_kernel(derivation)

    def composed(family, link=None, notation="ml"):
        derivation, kernel = derived(family, link)
        return compose(Scene(derivation, load_notation(notation)), kernel)

    return composed


@pytest.fixture(scope="session")
def pdflatex():
    """Compiles LaTeX, which must have no error and no overfull line, and gives the PDF."""
    if shutil.which("pdflatex") is None:
        pytest.skip("pdflatex is not installed")

    def compiled(latex, included=None):
        pdf, log = typeset(latex, included or {})
        assert "Overfull" not in log, log[log.index("Overfull") :][:600]
        return pdf

    return compiled
