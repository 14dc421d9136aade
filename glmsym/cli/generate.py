from pathlib import Path

import click

from glmsym.cli.options import model_options, progress
from glmsym.core.errors import GlmsymError
from glmsym.core.files import write_output
from glmsym.spec.source import Spec


@click.command("generate")
@model_options
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The .py file to write."
)
@click.option("--force", is_flag=True, help="Overwrite a file that glmsym did not write, or that was edited since.")
def command(spec: Spec, link: str | None, output: Path, force: bool) -> None:
    """Write a standalone NumPy solver, if it passes verification.

    FAMILY is a catalogue name or the path of a spec.
    """
    if output.suffix != ".py":
        raise GlmsymError(f"the output must be a .py file, not {output}")
    with progress("deriving") as say:
        from glmsym.build.generate import generate
        from glmsym.derivation.pipeline import derive

        generated = generate(derive(spec, link), progress=say)
    write_output(output, generated.source, force=force)
    click.echo(f"{generated.report}\nWrote {output}.")
