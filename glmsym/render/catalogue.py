"""The files of derivations/: LaTeX and Markdown for each family, and an index."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from glmsym.derivation.pipeline import Derivation
from glmsym.render.blocks import Quoted, words
from glmsym.render.compose import compose, family_name
from glmsym.render.documents import stable_kernel
from glmsym.render.formats.latex import as_latex
from glmsym.render.formats.markdown import as_markdown, inline
from glmsym.render.maths.source import width
from glmsym.render.scene import Scene
from glmsym.spec.notations import load_notation

if TYPE_CHECKING:
    from glmsym.lower.kernel import Kernel

_NOTATION = "ml"
_WIDEST_CELL = 40  # in ems

_INTRODUCTION = r"""# Derivations

`glmsym build` writes these files from the catalogue's densities. Each family below has the form
$`p(y) = b(y) \exp(\eta^\top T(y) - a(\eta))`$. The response function is that of the link named,
or else of the family's usual one. A linear predictor that is not the natural parameter has its own letter, mostly $z$.

| Family | Natural parameter $\eta$ | $T(y)$ | $a(\eta)$ | $b(y)$ | Response function |
|---|---|---|---|---|---|
"""
_OTHERS = """
These are not exponential families, and their documents say why.

| Family | Response function |
|---|---|
"""


@dataclass(frozen=True)
class IndexRow:
    stem: str
    is_member: bool
    cells: tuple[str, ...]  # Markdown


def document_files(stem: str, derivation: Derivation, kernel: "Kernel | None" = None) -> dict[str, str]:
    document = compose(Scene(derivation, load_notation(_NOTATION)), kernel or stable_kernel(derivation))
    return {f"{stem}.tex": as_latex(document), f"{stem}.md": as_markdown(document)}


def index_row(stem: str, derivation: Derivation) -> IndexRow:
    scene, form, link = Scene(derivation, load_notation(_NOTATION)), derivation.form, derivation.link
    show, parts = scene.show, scene.parts

    def cell(formulas: list[str]) -> str:
        if sum(map(width, formulas)) > _WIDEST_CELL * len(formulas):
            return f"[see the document]({stem}.md)"
        bars = (formula.replace("|", r"\vert ").strip() for formula in formulas)  # a bar would end the cell
        return "<br>".join(inline(words(f"${formula}$")) for formula in bars)

    name = inline(words(Quoted(family_name(derivation.model.spec))))
    if link and derivation.asked_link:
        name += inline(words(Quoted(f", {link.name} link")))
    cells = [f"[{name}]({stem}.md) ([LaTeX]({stem}.tex))"]
    if form and parts:
        partition = parts.normaliser if parts.partition is None else parts.partition
        columns = (parts.natural, parts.statistic, [partition], [form.base_measure])
        cells += [cell(list(map(show, column))) for column in columns]
    responses = [f"{show(p)} = {show(link.parameters[p])}" for p in derivation.model.parameters] if link else []
    return IndexRow(stem, form is not None, (*cells, cell(responses)))


def index_file(rows: Iterable[IndexRow]) -> dict[str, str]:
    tables = {True: "", False: ""}
    for row in sorted(rows, key=lambda row: row.stem):
        tables[row.is_member] += f"| {' | '.join(row.cells)} |\n"
    return {"README.md": _INTRODUCTION + tables[True] + (tables[False] and _OTHERS + tables[False])}
