"""The traditions in which an exponential family is written: one TOML file each, in catalogue/notations."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from glmsym.core.errors import GlmsymError

_FOLDER = Path(__file__).parent / "catalogue" / "notations"


@dataclass(frozen=True)
class Notation:
    """A template for the density and the LaTeX symbol of each role in it.

    A notation has either `log_partition` or `normaliser` (its negated exponential), and either `base_measure` or
    `log_base_measure`. Without `sufficient_statistic` the response is its own. `row` is the suffix that picks one
    observation, and `rows` their number.
    """

    name: str
    title: str
    template: str
    symbols: Mapping[str, str]


@cache
def notations() -> Mapping[str, Notation]:
    """Every notation, by name."""
    return {
        path.stem: Notation(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))
        for path in sorted(_FOLDER.glob("*.toml"))
    }


def load_notation(name: str) -> Notation:
    """The notation called `name`, in any letter case."""
    try:
        return notations()[name.lower()]
    except KeyError:
        raise GlmsymError(f'unknown notation "{name}": choose from {", ".join(notations())}') from None
