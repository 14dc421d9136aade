import click

from glmsym.cli.options import model_options
from glmsym.spec.source import Spec


@click.command("derive")
@model_options
@click.option("--format", "kind", type=click.Choice(["json"]), default="json")
def command(spec: Spec, link: str | None, kind: str) -> None:
    """Show the derivation."""
    from glmsym.derivation.pipeline import derive
    from glmsym.render.data import as_json

    click.echo(as_json(derive(spec, link)))
