import functools
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import click

from glmsym.cli.options import model_options, progress
from glmsym.core.errors import GlmsymError
from glmsym.render.choices import FORMATS, choose
from glmsym.spec.notations import notations
from glmsym.spec.source import Spec


@click.command("derive")
@model_options
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="By default text, or what the output's extension says.",
)
@click.option(
    "--notation",
    type=click.Choice(list(notations()), case_sensitive=False),
    default="ml",
    show_default=True,
    help="The tradition whose letters are used.",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@click.option("--fragment", is_flag=True, help="LaTeX without a preamble, to \\input.")
@click.option(
    "--figures/--no-figures",
    default=None,
    help="By default HTML and PDF have figures. For LaTeX and Markdown they are written beside the output.",
)
@click.option("--force", is_flag=True, help="Overwrite a file that glmsym did not write, or that was edited since.")
def command(
    spec: Spec,
    link: str | None,
    kind: str | None,
    notation: str,
    output: Path | None,
    fragment: bool,
    figures: bool | None,
    force: bool,
) -> None:
    """Show the derivation, from the density to Newton's method.

    FAMILY is a catalogue name or the path of a spec.
    """
    choices = choose(kind, output, notation, fragment, figures)
    if output is None and sys.stdout.isatty():
        if choices.format == "pdf":
            raise GlmsymError("a PDF cannot be shown in a terminal; name a file with -o")
        columns = min(max(shutil.get_terminal_size().columns, 60), choices.columns)
        choices = replace(choices, columns=columns, emphasis=functools.partial(click.style, bold=True))
    with progress("deriving") as say:
        from glmsym.derivation.pipeline import derive
        from glmsym.render.documents import render

        rendered = render(derive(spec, link), choices, say)
    if output is None:
        # As bytes, so that the mathematics survives a pipe whose encoding is not UTF-8.
        click.echo(rendered.content.encode() if isinstance(rendered.content, str) else rendered.content, nl=False)
    else:
        rendered.write(output, force=force)
        click.echo(f"Wrote {', '.join([str(output), *rendered.beside])}.")
    if rendered.note:
        click.echo(rendered.note, err=True)
