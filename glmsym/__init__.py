"""From a probability density to a verified GLM solver, its derivation, and a checker for hand-written formulas."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from glmsym.core.version import VERSION

if TYPE_CHECKING:  # so that editors and type checkers see what __getattr__ gives
    from glmsym.adapters.sklearn import GLMClassifier as GLMClassifier
    from glmsym.adapters.sklearn import GLMRegressor as GLMRegressor
    from glmsym.api import derive
    from glmsym.checking.functions import check_function
    from glmsym.checking.notes import check
    from glmsym.core.errors import GlmsymError
    from glmsym.fitting import fit
    from glmsym.runtime.errors import NoFiniteEstimate

__version__ = VERSION
__all__ = ["GlmsymError", "NoFiniteEstimate", "check", "check_function", "derive", "fit"]  # the rest needs scikit-learn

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
