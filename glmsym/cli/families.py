import shutil
import textwrap

import click

from glmsym.spec.source import catalogue, link_table


@click.command("families")
def command() -> None:
    """List the catalogue."""
    margin, width = max(map(len, catalogue())) + 2, max(shutil.get_terminal_size((160, 24)).columns, 70)
    for name, spec in catalogue().items():
        notes = [
            f"{label}: {', '.join(names)}." for label, names in (("Known", spec.known), ("Also", spec.aliases)) if names
        ]
        text = " ".join([spec.description, *notes])
        click.echo(textwrap.fill(text, width, initial_indent=name.ljust(margin), subsequent_indent=" " * margin))
    click.echo("\n" + textwrap.fill(f"Links: {', '.join(link_table())}, canonical, or an expression in mu.", width))
