"""Specs and links as text: finding them, and checking their shape. Nothing here imports SymPy."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

from glmsym.core.errors import GlmsymError
from glmsym.core.files import read_text

CATALOGUE = Path(__file__).parent / "catalogue"
MAX_SPEC_BYTES = 100_000

_TEXTS = ("name", "title", "description", "density", "log_density", "support", "link")
_LISTS = ("aliases", "other_links")
_TABLES = ("parameters", "known", "links", "sizes", "estimated")
# What becomes of TOML that is typed as mathematics, or copied from a web page, a chat or a word processor.
_MENDS = (
    (r"\r\n?", "\n"),
    (r"[^\S\n\t]", " "),
    (r"\A(\s*)```\w*|```\s*\Z", r"\1"),
    (r'(?m)^([\w" ]+= *)[“”„](.*)[“”]', r'\1"\2"'),
    (r"(?m)^ *(?=\w*[^\x00-\x7f])(\w+)(?= *= *[\"'])", r'"\1"'),  # TOML allows only ASCII in a bare key
)


@dataclass(frozen=True)
class Spec:
    """A family as its author wrote it; docs/specs.md describes each field."""

    name: str
    support: str
    parameters: dict[str, str]
    density: str = ""
    log_density: str = ""
    title: str = ""
    description: str = ""
    aliases: tuple[str, ...] = ()
    other_links: tuple[str, ...] = ()
    known: dict[str, str] = field(default_factory=dict)
    link: str = ""
    links: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int | str] = field(default_factory=dict)
    estimated: dict[str, str] = field(default_factory=dict)
    origin: str = field(default="the spec", compare=False)

    def as_table(self) -> dict[str, Any]:
        """What defines the model, in the form that `spec_from_table` reads."""
        left_out = ("origin", "title", "estimated", *_LISTS)
        return {key: value for key, value in asdict(self).items() if value and key not in left_out}


FamilyLike = str | Path | Spec | Mapping[str, Any]


def load_spec(family: FamilyLike, sizes: Mapping[str, int] | None = None) -> Spec:
    """The spec for a catalogue name, a path or a table, with its sizes set."""
    if isinstance(family, Spec):
        spec = family
    elif isinstance(family, Mapping):
        spec = spec_from_table(family, "the spec")
    elif not isinstance(family, str | Path):
        raise GlmsymError(f"a family is a catalogue name, a spec's path or a dict, not {type(family).__name__}")
    elif isinstance(family, Path) or re.search(r"[./\\]", family):
        spec = _read_spec(Path(family))
    else:
        spec = _from_catalogue(family)
    if not isinstance(sizes or {}, Mapping):
        raise GlmsymError(f'sizes is a dict, such as {{"d": 3}}, not {sizes!r}')
    for name, size in (sizes or {}).items():
        if not isinstance(size, Integral):
            raise GlmsymError(f"the size {name} must be a whole number, not {size!r}")
        if not isinstance(spec.sizes.get(name), int):
            raise GlmsymError(f"{spec.name} has no size {name} that can be chosen when deriving")
    return replace(spec, sizes=spec.sizes | dict(sizes or {}))


@cache
def catalogue() -> dict[str, Spec]:
    return {path.stem: _read_entry(path) for path in sorted((CATALOGUE / "families").glob("*.toml"))}


@cache
def link_table() -> dict[str, dict[str, str]]:
    """Each named link: `link` in mu and `inverse` in eta."""
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted((CATALOGUE / "links").glob("*.toml"))}


def plain_name(name: str) -> str:
    """A name in any letter case, with spaces or hyphens, as the catalogue spells it."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", name).strip().lower().removesuffix("."))


def checked_link(link: object) -> str | None:
    """A link as a caller gave it, with a name in the catalogue's spelling."""
    if link is not None and not isinstance(link, str):
        raise GlmsymError(f"a link is a name or an expression in mu, given as text, not {type(link).__name__}")
    return plain_name(link) if link and plain_name(link) in (*link_table(), "canonical") else link


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def spec_from_table(table: Mapping[str, Any], origin: str, name: str = "custom") -> Spec:
    fields: dict[str, Any] = {}
    for written, value in table.items():
        key = str(written).lower()[:60]
        if key in fields:
            raise GlmsymError(f"{origin}: {key} is given twice")
        if key in _TEXTS and isinstance(value, str):
            fields[key] = value
        elif key in _TABLES and isinstance(value, Mapping):
            fields[key] = dict(_entries(key, value, origin))
        elif key in _LISTS and isinstance(value, list | tuple) and all(isinstance(a, str) for a in value):
            fields[key] = tuple(value)
        elif key in (*_TEXTS, *_TABLES, *_LISTS):
            shape = "text in quotes" if key in _TEXTS else f"a table, [{key}]" if key in _TABLES else "a list of names"
            raise GlmsymError(f"{origin}: {key} must be {shape}")
        else:
            raise GlmsymError(f"{origin}: unknown key {key!r}{suggestion(key, (*_TEXTS, *_TABLES, *_LISTS))}")
    if bool(fields.get("density")) == bool(fields.get("log_density")):
        raise GlmsymError(f"{origin}: give either density or log_density")
    for key in ("support", "parameters"):
        if not fields.get(key):
            raise GlmsymError(f"{origin}: {key} is missing")
    return Spec(**{"name": name, **fields}, origin=origin)


def _entries(key: str, table: Mapping[str, Any], origin: str) -> Iterable[tuple[str, Any]]:
    for name, value in table.items():
        if str(name).lower() in ("density", "log_density", "support", "link"):
            raise GlmsymError(f"{origin}: {name} stands under [{key}]; move it above the first table")
        if key == "sizes" and value != "any" and type(value) is not int:
            raise GlmsymError(f'{origin}: [sizes] {name} must be a whole number or "any"')
        if key != "sizes" and not isinstance(value, str):
            raise GlmsymError(f'{origin}: [{key}] {name} must be text in quotes, such as "(0, oo)"')
        yield unicodedata.normalize("NFKC", str(name)), value


def _read_spec(path: Path) -> Spec:
    text = read_text(path, limit=MAX_SPEC_BYTES)
    for written, meant in _MENDS:
        text = re.sub(written, meant, text)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise GlmsymError(f"{path} is not valid TOML: {error}") from None
    if not table:
        raise GlmsymError(f"{path} is empty")
    return spec_from_table(table, str(path), path.stem)


@cache
def _read_entry(path: Path) -> Spec:
    return spec_from_table(tomllib.loads(path.read_text("utf-8")), path.stem)


def _from_catalogue(written: str) -> Spec:
    name = plain_name(written)
    if name.isidentifier() and (path := CATALOGUE / "families" / f"{name[:100]}.toml").is_file():
        return _read_entry(path)
    names = {alias: spec for spec in catalogue().values() for alias in (spec.name, *spec.aliases)}
    if name not in names:
        hint = suggestion(name, names) or "; `glmsym families` lists the catalogue, and a spec's path ends in .toml"
        raise GlmsymError(f"unknown family {written!r}{hint}")
    return names[name]
