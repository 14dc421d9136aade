"""What `glmsym build` writes: a solver and the documents for each entry of the catalogue."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from glmsym.build.generate import generate
from glmsym.codegen.module import shared_solver
from glmsym.core.errors import GlmsymError
from glmsym.core.files import is_sealed, sealed, write_atomically
from glmsym.derivation.pipeline import derive
from glmsym.lower.kernel import lower
from glmsym.render.catalogue import IndexRow, document_files, index_file, index_row
from glmsym.spec.source import catalogue

FOLDERS = ("generated", "derivations")

Files = dict[str, bytes]  # by path from the project's root


def models() -> dict[str, tuple[str, str | None]]:
    """The family and link behind each file's stem."""
    return {
        f"{name}_{link}" if link else name: (name, link)
        for name, spec in catalogue().items()
        for link in (None, *spec.other_links)
    }


def expected_files(progress: Callable[[str], object]) -> Files:
    texts = {
        "generated/__init__.py": '"""The catalogue\'s solvers, as `glmsym build` writes them."""\n',
        "generated/_solver.py": shared_solver(),
    }
    rows = []
    with ProcessPoolExecutor() as workers:
        for done, (files, row) in enumerate(workers.map(_model_files, models()), start=1):
            progress(f"built {done} of {len(models())} models")
            texts |= files
            rows.append(row)
    texts |= {f"derivations/{name}": text for name, text in index_file(rows).items()}
    return {path: sealed(text.encode(), Path(path).suffix) for path, text in texts.items()}


def _model_files(stem: str) -> tuple[dict[str, str], IndexRow]:
    name, link = models()[stem]
    derivation = derive(catalogue()[name], link)
    kernel = lower(derivation)
    files = {f"derivations/{path}": text for path, text in document_files(stem, derivation, kernel=kernel).items()}
    files[f"generated/{stem}.py"] = generate(derivation, "sibling", kernel=kernel).source
    return files, index_row(stem, derivation)


def stale(root: Path, expected: Files) -> list[str]:
    """The paths that are missing or differ, and those of ours that should no longer be there."""
    present = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for folder in FOLDERS
        for path in (root / folder).glob("*.*")
        if path.is_file()
    }
    differing = [path for path, content in expected.items() if present.get(path) != content]
    return sorted(
        differing + [path for path, content in present.items() if path not in expected and is_sealed(content)]
    )


def update(root: Path, expected: Files, *, force: bool) -> list[str]:
    """Returns the paths that changed. Nothing is touched if that would destroy somebody's work."""
    changes = stale(root, expected)
    for path in changes:
        if not force and (root / path).exists() and not is_sealed((root / path).read_bytes()):
            raise GlmsymError(f"{path} was not written by glmsym, or was edited since; pass --force to overwrite it")
    for path in changes:
        if path in expected:
            (root / path).parent.mkdir(exist_ok=True)
            write_atomically(root / path, expected[path])
        else:
            (root / path).unlink()
    return changes
