"""A derivation in any format, as a value or as a file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from glmsym.core.errors import GlmsymError
from glmsym.core.files import write_output
from glmsym.core.limits import time_limit
from glmsym.derivation.pipeline import Derivation
from glmsym.render.blocks import Figure
from glmsym.render.choices import Choices
from glmsym.render.compose import compose
from glmsym.render.data import as_json
from glmsym.render.formats.latex import as_latex
from glmsym.render.formats.markdown import as_markdown
from glmsym.render.formats.text import as_text
from glmsym.render.scene import Scene
from glmsym.runtime.errors import FitError
from glmsym.spec.notations import load_notation

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

SECONDS = 30


@dataclass(frozen=True)
class Rendered:
    content: str | bytes
    beside: dict[str, bytes] = field(default_factory=dict)  # the figures that LaTeX or Markdown includes, by file name
    note: str = ""

    def write(self, path: Path, *, force: bool = False) -> None:
        write_output(path, self.content, force=force)
        for name, content in self.beside.items():
            write_output(path.with_name(name), content, force=force)


def render(derivation: Derivation, choices: Choices, progress: Callable[[str], object] = len) -> Rendered:
    if choices.format == "json":
        return Rendered(as_json(derivation) + "\n")
    scene = Scene(derivation, load_notation(choices.notation))
    if choices.format == "text":
        return Rendered(as_text(compose(scene), choices.columns, choices.emphasis))
    suffix = "svg" if choices.format in ("markdown", "html") else "pdf"
    try:
        progress("searching for stable forms")
        kernel = stable_kernel(derivation)
    except GlmsymError as error:  # the mathematics stands without a solver
        kernel, figures, note = None, dict[str, Figure](), f"The stable forms and any figures were left out: {error}"
    else:
        progress("drawing figures")
        figures, note = _figures(scene, choices, suffix)
    progress("typesetting")
    document = compose(scene, kernel, figures)
    included = {f"{figure.name}.{suffix}": figure.content for figure in figures.values()}
    match choices.format:
        case "latex":
            return Rendered(as_latex(document, choices.fragment), included, note)
        case "markdown":
            return Rendered(as_markdown(document), included, note)
        case "html":
            from glmsym.render.formats.html import as_html

            return Rendered(as_html(document), note=note)
    from glmsym.render.formats.pdf import typeset

    return Rendered(typeset(as_latex(document), included)[0], note=note)


def stable_kernel(derivation: Derivation) -> "Kernel | None":
    """None where there is no solver."""
    from glmsym.lower.kernel import lower

    if derivation.link is None:
        return None
    with time_limit(SECONDS, f"finding stable forms for {derivation.model.spec.name}"):
        return lower(derivation)


def _figures(scene: Scene, choices: Choices, suffix: str) -> tuple[dict[str, Figure], str]:
    """The figures by their place in the document, and why any is missing."""
    is_embedded = choices.format in ("html", "pdf")
    if not (is_embedded if choices.figures is None else choices.figures):
        return {}, ""
    if choices.figures is None and find_spec("matplotlib") is None:
        return {}, 'The figures were left out: they need the "plot" extra.'
    from glmsym.render.figures import draw

    figures, note = {}, ""
    try:
        for figure in draw(scene, suffix):
            figures[figure.name] = figure if is_embedded else replace(figure, name=f"{choices.stem}-{figure.name}")
    except (GlmsymError, FitError) as error:
        note = f"Some figures were left out: {str(error).splitlines()[0]}"
    return figures, note
