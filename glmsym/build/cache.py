"""Verified solvers, kept for next time. A hit imports no SymPy."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from glmsym.build.loading import load_source
from glmsym.core.errors import GlmsymError
from glmsym.core.files import is_sealed, sealed, write_atomically
from glmsym.core.version import VERSION
from glmsym.spec.source import FamilyLike, Spec, checked_link, load_spec

if TYPE_CHECKING:
    from glmsym.derivation.pipeline import Derivation

_ENGINE = ("core", "derivation", "lower", "codegen", "build", "spec/catalogue/links")

_loaded: dict[str, ModuleType] = {}


def load_solver(
    family: FamilyLike,
    link: str | None = None,
    sizes: Mapping[str, int] | None = None,
    *,
    derivation: "Derivation | None" = None,
) -> ModuleType:
    """The verified module for a family and link. `derivation` saves deriving again on a miss."""
    spec = load_spec(family, sizes)
    link = checked_link(link)
    key = hashlib.sha256(json.dumps([_engine_digest(), spec.as_table(), link]).encode()).hexdigest()[:32]
    if key not in _loaded:
        _loaded[key] = load_source(_source(key, spec, link, derivation))
    return _loaded[key]


def _source(key: str, spec: Spec, link: str | None, derivation: "Derivation | None") -> str:
    folder = _private_folder()
    with suppress(OSError):
        if folder and is_sealed(content := (folder / f"{key}.py").read_bytes()):
            return content.decode()

    from glmsym.build.generate import generate
    from glmsym.derivation.pipeline import derive

    content = sealed(generate(derivation or derive(spec, link), "installed").source.encode(), ".py")
    if folder:
        with suppress(GlmsymError):  # a full disk only costs time
            write_atomically(folder / f"{key}.py", content)
    return content.decode()


def _private_folder() -> Path | None:
    """What is read from here is run, so a folder that others can write to is not used."""
    folder = Path(os.environ.get("GLMSYM_CACHE") or user_cache_path("glmsym")) / "solvers"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    return folder if os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022) else None


@cache
def _engine_digest() -> str:
    """The version, and the code that writes solvers: a checkout changes without a new version."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256(VERSION.encode())
    paths = [path for part in _ENGINE for path in (package / part).rglob("*.*") if path.suffix != ".pyc"]
    for path in sorted([*paths, *package.glob("spec/*.py"), *package.glob("runtime/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()
