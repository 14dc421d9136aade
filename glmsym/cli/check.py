"""`glmsym check`: judge the formulas in notes."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glmsym.cli.check_code import check_code, code_options, is_about_code
from glmsym.core.errors import GlmsymError
from glmsym.core.files import decode, write_output

if TYPE_CHECKING:
    from glmsym.checking.notes import Report
    from glmsym.checking.notes.sources import Notes

_FORMAT_OF_SUFFIX = {".json": "json", ".html": "html", ".htm": "html"}


@click.command("check", short_help="Find the wrong formulas in notes or code.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--formula", "formulas", multiple=True, metavar="TEX", help="Check this formula instead of a file.")
@click.option("--family", help="The distribution where the notes name none: a catalogue name or a spec's path.")
@click.option("--notation", help="The meaning of the letters where the notes give no general form.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "github", "html"]),
    help="The default is text, or follows the extension of -o.",
)
@click.option("--diff", is_flag=True, help="Print the fixes as a patch. No file is changed.")
@click.option("-v", "--verbose", is_flag=True, help="List every step, with the reason for each unchecked one.")
@click.option("--strict", is_flag=True, help="Fail on unchecked steps and on warnings too.")
@click.option("--stdin-name", default="<stdin>", metavar="NAME", help="The name, and so the format, of standard input.")
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Write the report here.")
@click.option("--force", is_flag=True, help="Overwrite an output file that glmsym did not write.")
@code_options
@click.pass_context
def command(
    context: click.Context,
    /,
    paths: tuple[str, ...],
    formulas: tuple[str, ...],
    family: str | None,
    notation: str | None,
    output_format: str | None,
    diff: bool,
    verbose: bool,
    strict: bool,
    stdin_name: str,
    output: Path | None,
    force: bool,
    **code: Any,
) -> None:
    """Find the wrong formulas in notes on exponential families and GLMs, and say what they should be.

    A PATH is a Markdown, Quarto, R Markdown, LaTeX, Jupyter or text file, a folder of them, or - for standard input.
    FILE.py:FUNCTION checks a hand-written function instead, by running it.

    \b
    Examples:
      glmsym check lecture.md
      glmsym check notes/ -o report.html
      glmsym check --family bernoulli --formula 'a(\\eta) = \\log(1+e^{-\\eta})'
      glmsym check model.py:gradient --family poisson --quantity loss_gradient
    """
    if is_about_code(paths, code):
        if formulas or diff:
            raise click.UsageError("--formula and --diff are for notes, not for code.")
        context.exit(check_code(paths, family, output_format, output, force, **code))
    if not paths and not formulas:
        raise click.UsageError("Give a file or a folder to check, - for standard input, or --formula.")
    if diff and output_format:
        raise click.UsageError("--diff prints a patch, so it does not go with --format.")

    from glmsym.checking.notes import check_notes
    from glmsym.checking.notes.reports.fixes import source_changes
    from glmsym.checking.notes.reports.text import summary_line

    notes = _read(paths, formulas, stdin_name)
    if output is not None:
        _refuse_to_overwrite(output, notes)
    report = check_notes(notes, family=family, notation=notation)
    output_format = output_format or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "text")
    content = report.diff() if diff else _formatted(report, output_format, verbose=verbose, strict=strict)
    if output is not None:
        force = force or _is_json_report(output)
        write_output(output, click.unstyle(content) if isinstance(content, str) else content, force=force)
    else:
        click.echo(content, nl=False)
    if diff:
        for finding in report.wrong:
            if not source_changes(finding):
                click.echo(f"{finding.place.file}, {finding.place}: wrong, but no safe fix is known", err=True)
    if output is not None or diff:
        click.echo(summary_line(report), err=True)
    context.exit(0 if report.passed(strict=strict) else 1)


def _read(paths: tuple[str, ...], formulas: tuple[str, ...], stdin_name: str) -> "list[Notes]":
    from glmsym.checking.notes.sources import MOST_BYTES, read_formula, read_notes
    from glmsym.checking.notes.sources.folders import read_paths

    notes = read_paths(Path(path) for path in paths if path != "-")
    if "-" in paths:
        data = sys.stdin.buffer.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise GlmsymError(f"standard input is larger than the limit of {MOST_BYTES:,} bytes")
        notes.append(read_notes(decode(data, "standard input"), stdin_name))
    return notes + [read_formula(formula) for formula in formulas]


def _refuse_to_overwrite(output: Path, notes: "list[Notes]") -> None:
    inputs = (path for each in notes for path in (Path(each.document.file), *each.included))
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise GlmsymError(f"{output} is one of the files being checked; name another file with -o")


def _is_json_report(path: Path) -> bool:
    """JSON has no comment in which to seal a file, so an earlier report is known by its keys."""
    try:
        return path.is_file() and list(json.loads(path.read_bytes())) == ["findings", "warnings", "summary"]
    except (OSError, ValueError, TypeError, RecursionError):
        return False


def _formatted(report: "Report", output_format: str, *, verbose: bool, strict: bool) -> str | bytes:
    """Files that declare or imply UTF-8 are bytes, whatever the terminal's encoding."""
    from glmsym.checking.notes.reports.data import as_annotations
    from glmsym.checking.notes.reports.text import as_text

    match output_format:
        case "json":
            return (json.dumps(report.to_dict(), indent=2, ensure_ascii=False) + "\n").encode(errors="replace")
        case "html":
            return report.html().encode(errors="replace")
        case "github":
            return as_annotations(report, verbose=verbose, strict=strict).encode(errors="replace")
    return as_text(report, verbose=verbose, strict=strict)
