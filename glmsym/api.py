"""`glmsym.derive`, and what it returns."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from glmsym.build.cache import load_solver
from glmsym.core.files import write_output
from glmsym.derivation import pipeline
from glmsym.spec.source import FamilyLike, load_spec


class Derivation(pipeline.Derivation):
    """A derived model: its expressions by role, its solver and its documents."""

    def compile(self) -> ModuleType:
        """The verified solver module, from the cache where possible."""
        return load_solver(self.model.spec, self.asked_link, derivation=self)

    def generate(self, path: str | Path | None = None, *, force: bool = False) -> str:
        """The source of the verified standalone module, which is also written to `path` if that is given."""
        from glmsym.build.generate import generate

        source = generate(self).source
        if path is not None:
            write_output(Path(path), source, force=force)
        return source


def derive(family: FamilyLike, link: str | None = None, *, sizes: Mapping[str, int] | None = None) -> Derivation:
    """Derive a family: a catalogue name, the path of a spec, or a dict with a spec's keys."""
    return Derivation(**vars(pipeline.derive(load_spec(family, sizes), link)))
