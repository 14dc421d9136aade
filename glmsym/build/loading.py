"""Generated source as a module."""

import hashlib
import linecache
import sys
from types import ModuleType
from typing import Any


def load_source(source: str, sibling_solver: str | None = None) -> ModuleType:
    """`sibling_solver` is the text of the _solver.py that the source imports, if it does."""
    name = "_glmsym_" + hashlib.sha256((sibling_solver or source).encode()).hexdigest()[:16]
    if sibling_solver is None:
        return _run(name, source)
    if name not in sys.modules:
        _run(f"{name}._solver", sibling_solver)
        _run(name, "__path__ = []")
    return _run(f"{name}.model", source)


def _run(name: str, source: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__package__, module.__file__ = name.rpartition(".")[0], f"<{name}>.py"
    linecache.cache[module.__file__] = (len(source), None, source.splitlines(keepends=True), module.__file__)
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module


def in_float64(module: ModuleType, name: str) -> Any:
    """A generated function, without the rows that it would recompute with more digits."""
    return getattr(module, f"float64_{name}", None) or getattr(module, name)
