"""glmsym fit"""

import warnings
from pathlib import Path
from typing import Any

import click

from glmsym.cli.options import progress
from glmsym.core.errors import GlmsymError
from glmsym.core.files import write_output

_FORMATS = {".txt": "text", ".json": "json", ".tex": "latex", ".html": "html"}
_FIGURES = (".png", ".svg", ".pdf")
_FILE = click.Path(path_type=Path)


@click.command("fit")
@click.argument("data", type=_FILE)
@click.argument("formulas", nargs=-1, required=True, metavar="FORMULA...")
@click.option("--family", default="gaussian", show_default=True, help="A catalogue name or a spec's path.")
@click.option("--link", help="A link's name, or an expression in mu.")
@click.option("--weights", metavar="COLUMN", help="Prior weights.")
@click.option("--offset", metavar="EXPRESSION", help='Added to the linear predictor, as in "log(exposure)".')
@click.option("--known", multiple=True, metavar="NAME=VALUE", help="A known parameter: a number or a column.")
@click.option("--cov", metavar="KIND", help="Standard errors: model, HC0, HC1, HC2, HC3 or quasi.")
@click.option("--cluster", multiple=True, metavar="COLUMN", help="Cluster the standard errors by this column.")
@click.option("--level", default=0.95, show_default=True, help="The confidence level of intervals.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where cells leave it in doubt.")
@click.option("--encoding", metavar="NAME", help="A text file's, such as cp1250.  [default: detected]")
@click.option(
    "--format", "form", type=click.Choice(list(_FORMATS.values())), help="[default: by -o's extension, or text]"
)
@click.option("-o", "--output", type=_FILE, help="Write the summary to this file.")
@click.option("--plot", type=_FILE, help="Write the diagnostic figure to this .png, .svg or .pdf file.")
@click.option("--force", is_flag=True, help="Overwrite a file that glmsym did not write.")
def command(
    data: Path,
    formulas: tuple[str, ...],
    known: tuple[str, ...],
    cluster: tuple[str, ...],
    level: float,
    form: str | None,
    output: Path | None,
    plot: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Fit a CSV, Excel or Parquet table and print the summary.

    FORMULA is in R's style, as in "claims ~ age + region", and is run as your own Python code. A family with several
    parameters takes a further formula for each, as in "phi ~ region".
    """
    from glmsym.fitting import fit
    from glmsym.runtime.errors import AliasedColumns

    if any("=" not in pair for pair in known):
        raise GlmsymError("write --known as NAME=VALUE, such as --known theta=1.5")
    if plot and plot.suffix.lower() not in _FIGURES:
        raise GlmsymError(f"cannot draw {plot}: its name must end in .png, .svg or .pdf")
    if any(path and path.resolve() == data.resolve() for path in (output, plot)):
        raise GlmsymError(f"{data} is the data; write the result to another file")
    if output and not form and output.suffix.lower() in (".csv", ".xlsx", ".docx", *_FIGURES):
        raise GlmsymError(f"cannot write the summary as {output.suffix}; end the name in {', '.join(_FORMATS)}")
    given = {name.strip(): value for name, _, value in (pair.partition("=") for pair in known)}
    with warnings.catch_warnings(), progress("Fitting"):
        warnings.simplefilter("ignore", AliasedColumns)  # the summary says so
        result = fit(list(formulas), data, known=given, cluster=list(cluster) or None, **options)
    summary = result.summary(form or _FORMATS.get(output.suffix.lower() if output else "", "text"), level=level)
    if plot:
        write_output(plot, result.plot().as_bytes(plot.suffix[1:].lower()), force=force)
    if output:
        write_output(output, summary + "\n", force=force)
    else:
        click.echo(summary)
