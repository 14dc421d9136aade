"""The report as one HTML page that needs nothing else."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from glmsym.checking.notes.document import Span
from glmsym.checking.notes.finding import Status
from glmsym.checking.notes.reports.fixes import fixed_as_typed, fixed_formula
from glmsym.checking.notes.reports.mathml import as_mathml, step_as_mathml
from glmsym.checking.notes.reports.report import Report


def as_html(report: Report, *, embedded: bool = False) -> str:
    """`embedded` leaves out the page around the report, for a notebook."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8"))
    page = template.render(
        report=report,
        embedded=embedded,
        Status=Status,
        suppressed=[finding for finding in report.having(Status.UNCHECKED) if finding.is_suppressed],
        as_mathml=as_mathml,
        step_as_mathml=step_as_mathml,
        fixed_as_typed=fixed_as_typed,
        fixed_formula=fixed_formula,
        around=_around,
    )
    return f"{page}\n"


def _around(fault: Span, step: Span) -> tuple[str, str, str]:
    """What the author typed before, in and after the faulty part of a step."""
    text, (start, end) = fault.math.source.text, fault.extent
    first, last = step.extent if step.math is fault.math else (start, end)
    return text[min(first, start) : start], text[start:end], text[end : max(last, end)]
