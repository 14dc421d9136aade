"""`glmsym.derive`, and what it returns."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any
from warnings import warn

import sympy as sp

from glmsym.build.cache import load_solver
from glmsym.core.errors import GlmsymError
from glmsym.core.files import write_output
from glmsym.core.verdict import Step
from glmsym.derivation import pipeline
from glmsym.derivation.roles import by_role
from glmsym.derivation.standard import standard
from glmsym.render.choices import Choices, choose
from glmsym.render.compose import compose
from glmsym.render.documents import Rendered, render
from glmsym.render.formats.markdown import as_markdown
from glmsym.render.quantities import quantity_latex
from glmsym.render.scene import Scene
from glmsym.spec.notations import load_notation
from glmsym.spec.source import FamilyLike, checked_link, load_spec, suggestion


class Derivation:
    """A derived model: its expressions by role, its solver and its documents.

    Each name in `roles` is an attribute that holds a SymPy expression, or a matrix of them.
    """

    def __init__(self, record: pipeline.Derivation) -> None:
        self.record = record

    @cached_property
    def roles(self) -> dict[str, Any]:
        """Every derived quantity by name. None means that no closed form was found."""
        return {role: _unwrapped(standard(value, self.record.model)) for role, value in by_role(self.record).items()}

    @property
    def steps(self) -> tuple[Step, ...]:
        """Each move of the derivation, with its verdict."""
        return self.record.steps

    @property
    def exponential_family(self) -> bool | None:
        """None if that could not be decided."""
        obstacle = self.record.obstacle
        return None if obstacle and obstacle.kind == "undecided" else obstacle is None

    def __getattr__(self, role: str) -> Any:
        if role.startswith("_") or role in ("record", "roles"):
            raise AttributeError(role)
        if role not in self.roles:
            raise AttributeError(self._missing(role))
        return self.roles[role]

    def _missing(self, role: str) -> str:
        hint = suggestion(role, self.roles) or f"; it has {', '.join(self.roles)}"
        return f"the derivation of {self.record.model.spec.name} has no {role}{hint}"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.roles]

    def __repr__(self) -> str:
        link = f", link={self.record.link.name!r}" if self.record.link else ""
        return f"<Derivation of {self.record.model.spec.name!r}{link}>"

    def __str__(self) -> str:
        return str(self.document("text"))

    def _repr_markdown_(self) -> str:
        return as_markdown(compose(Scene(self.record, load_notation(Choices.notation))), notebook=True)

    def latex(self, role: str, *, notation: str = Choices.notation) -> str:
        """The LaTeX of one quantity, in the letters of the document."""
        if role not in self.roles:
            raise GlmsymError(self._missing(role))
        if self.roles[role] is None:
            raise GlmsymError(f"no closed form was found for the {role} of {self.record.model.spec.name}")
        return quantity_latex(Scene(self.record, load_notation(notation)), role)

    def document(
        self, format: str, *, notation: str = Choices.notation, fragment: bool = False, figures: bool | None = None
    ) -> str | bytes:
        """The whole derivation as text, json, latex, markdown or html; or the bytes of a pdf."""
        return self._rendered(choose(format, None, notation, fragment, figures)).content

    def save(
        self,
        path: str | Path,
        *,
        notation: str = Choices.notation,
        fragment: bool = False,
        figures: bool | None = None,
        force: bool = False,
    ) -> None:
        """Write the document in the format that the path's extension names."""
        self._rendered(choose(None, Path(path), notation, fragment, figures)).write(Path(path), force=force)

    def _rendered(self, choices: Choices) -> Rendered:
        rendered = render(self.record, choices)
        if rendered.note:
            warn(rendered.note, stacklevel=3)
        return rendered

    def compile(self) -> ModuleType:
        """The verified solver module, from the cache where possible."""
        return load_solver(self.record.model.spec, self.record.asked_link, derivation=self.record)

    def generate(self, path: str | Path | None = None, *, force: bool = False) -> str:
        """The source of the verified standalone module, which is also written to `path` if that is given."""
        from glmsym.build.generate import generate

        source = generate(self.record).source
        if path is not None:
            write_output(Path(path), source, force=force)
        return source


def _unwrapped(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    matrix = sp.ImmutableMatrix(value)
    return matrix[0] if len(matrix) == 1 else matrix


def derive(family: FamilyLike, link: str | None = None, *, sizes: Mapping[str, int] | None = None) -> Derivation:
    """Derive a family: a catalogue name, the path of a spec, or a dict with a spec's keys."""
    return Derivation(pipeline.derive(load_spec(family, sizes), checked_link(link)))
