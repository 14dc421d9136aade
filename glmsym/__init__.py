"""From a probability density to a verified GLM solver, its derivation, and a checker for hand-written formulas."""

from importlib import import_module
from typing import Any

from glmsym.core.version import VERSION

__version__ = VERSION

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "derive": "glmsym.api",
    "check": "glmsym.checking.notes",
    "check_function": "glmsym.checking.functions",
    "fit": "glmsym.fitting",
    "GLMRegressor": "glmsym.adapters.sklearn",
    "GLMClassifier": "glmsym.adapters.sklearn",
    "GlmsymError": "glmsym.core.errors",
    "NoFiniteEstimate": "glmsym.runtime.errors",
}


def __dir__() -> list[str]:
    return ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'glmsym' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
