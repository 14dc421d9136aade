from pathlib import Path

import click

from glmsym.cli.options import progress


@click.command("verify")
@click.argument("file", type=click.Path(path_type=Path))
def command(file: Path) -> None:
    """Run the checks again on a generated module, edited or not.

    This runs FILE.
    """
    with progress("verifying"):
        from glmsym.build.verify import verify_file

        report = verify_file(file)
    click.echo(report)
    raise SystemExit(0 if report.passed else 1)
