from pathlib import Path

import click

from glmsym.cli.options import progress


@click.command("build")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if anything is stale.")
@click.option("--force", is_flag=True, help="Overwrite files that glmsym did not write, or that were edited since.")
def command(check: bool, force: bool) -> None:
    """Rewrite generated/ and derivations/ here, for the whole catalogue."""
    with progress("building") as say:
        from glmsym import project

        expected = project.expected_files(say)
    if not check:
        click.echo(f"{len(project.update(Path(), expected, force=force))} of {len(expected)} files changed.")
    elif paths := project.stale(Path(), expected):
        click.echo("\n".join([*(f"stale: {path}" for path in paths), "Run `glmsym build`."]))
        raise SystemExit(1)
    else:
        click.echo(f"All {len(expected)} files are up to date.")
