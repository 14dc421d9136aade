"""The options by which commands name a model, and the ways they report."""

import functools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from glmsym.core.errors import GlmsymError
from glmsym.spec.source import Spec, load_spec, spec_from_table

_OPTIONS = (
    click.argument("family", required=False),
    click.option("--link", metavar="LINK", help="A link on the mean: a name such as log, or an expression in mu."),
    click.option("--size", "sizes", metavar="NAME=N", multiple=True, help="A size of the spec, such as d=3."),
    click.option("--density", metavar="EXPR", help="A density in y, in place of FAMILY."),
    click.option("--support", metavar="SET", help='With --density: where y lives, such as "(0, oo)".'),
    click.option(
        "--parameter",
        "parameters",
        metavar="TEXT",
        multiple=True,
        help='With --density: "p in (0, 1)", or "p in (0, 1) with logit".',
    ),
    click.option(
        "--known", metavar="TEXT", multiple=True, help='With --density: a fixed parameter, such as "k in (0, oo)".'
    ),
)


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds FAMILY and its stand-ins. The command receives `spec` and `link`."""

    @functools.wraps(command)
    def with_spec(
        family: str | None,
        sizes: tuple[str, ...],
        density: str | None,
        support: str | None,
        parameters: tuple[str, ...],
        known: tuple[str, ...],
        **rest: Any,
    ) -> Any:
        if family and not (density or support or parameters or known):
            return command(spec=load_spec(family, dict(map(_size, sizes))), **rest)
        if family or not (density and support and parameters):
            raise click.UsageError("give either FAMILY, or --density with --support and --parameter")
        return command(spec=_typed_spec(density, support, parameters, known, dict(map(_size, sizes))), **rest)

    return functools.reduce(lambda function, option: option(function), reversed(_OPTIONS), with_spec)


def _size(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,6})\s*", text)):
        raise GlmsymError(f"--size {text}: write it like d=3")
    return match[1], int(match[2])


def _typed_spec(
    density: str, support: str, parameters: tuple[str, ...], known: tuple[str, ...], sizes: dict[str, int]
) -> Spec:
    def declared(option: str, texts: tuple[str, ...]) -> list[re.Match[str]]:
        matches = [re.fullmatch(r"\s*(\w+)\s*(?:\bin\b|∈)\s*(.+?)(?:\s+with\s+(.+))?", text) for text in texts]
        if None in matches:
            raise GlmsymError(f'{option} {texts[matches.index(None)]}: write it like "p in (0, 1)"')
        return [match for match in matches if match]

    modelled = declared("--parameter", parameters)
    table = {
        "density": density,
        "support": support,
        "parameters": {match[1]: match[2] for match in modelled},
        "links": {match[1]: match[3] for match in modelled if match[3]},
        "known": {match[1]: match[2] for match in declared("--known", known)},
        "sizes": sizes,
    }
    return spec_from_table(table, "the command line")


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], object]]:
    """A spinner on a terminal, and nothing elsewhere. Call what this yields to change its words."""
    if not sys.stderr.isatty():
        yield len
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(first)) as status:
        yield lambda words: status.update(Text(words))
