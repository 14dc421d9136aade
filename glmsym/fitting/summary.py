"""A fit's summary as text, JSON, LaTeX and HTML, all from the one dict of `Result.as_dict`."""

import html
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from glmsym.core.errors import GlmsymError
from glmsym.fitting.cells import printable

Facts = Mapping[str, Any]

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


class Summary(str):
    """Text that shows as itself at a prompt, and as a table in Jupyter."""

    html: str | None = None

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str | None:
        return self.html


def render(facts: Facts, format: str) -> Summary:
    writers = {"text": _text, "json": _json, "latex": _latex, "html": _html}
    if format not in writers:
        raise GlmsymError(f"unknown format {format!r}; choose from {', '.join(writers)}")
    summary = Summary(writers[format](facts))
    summary.html = _html(facts) if format in ("text", "html") else None
    return summary


def _heading(facts: Facts) -> list[tuple[str, str]]:
    lines = {
        "Formula": facts["formula"],
        "Family": f"{facts['family']}, link {facts['link']}",
        "Response": facts["coding"],
        "Known": ", ".join(f"{name} = {_number(value, 6)}" for name, value in facts["known"].items()),
        "Weights": facts["weights"],
        "Offset": facts["offset"],
        "Baseline": ", ".join(f"{name} = {level}" for name, level in facts["reference_levels"].items()),
    }
    return [(label, text) for label, text in lines.items() if text]


def _sections(facts: Facts) -> tuple[list[str], dict[str, list[list[str]]]]:
    """The table's header, and its rows under each title."""
    ratio = "t" if any("t" in row for row in facts["coefficients"]) else "z"
    tails = (f"{50 * (1 + side * facts['level']):g} %" for side in (-1, 1))
    header = ["", "Estimate", "Std. Error", f"{ratio} value", f"Pr(>|{ratio}|)", *tails, ""]
    sections: dict[str, list[list[str]]] = {}
    for row in facts["coefficients"]:
        owner = row.get("parameter", row.get("class"))
        p = "<2e-16" if row["p"] < 2e-16 else _number(row["p"], 3)
        stars = next((stars for limit, stars in _STARS if row["p"] < limit), "")
        numbers = [_number(row[key], 5 if key == "estimate" else 4) for key in ("estimate", "se", "lower", "upper")]
        size = f"{row[ratio]:.2f}" if abs(row[ratio]) < 1e6 else _number(row[ratio], 3)
        cells = [row["term"], *numbers[:2], size, p, *numbers[2:], stars]
        sections.setdefault("Coefficients" if owner is None else f"Coefficients for {owner}", []).append(cells)
    return header, sections


def _footing(facts: Facts) -> list[str]:
    rows = f"Rows: {facts['n']:,} used"
    rows += f", {facts['dropped']:,} dropped for missing values" * bool(facts["dropped"])
    rows += f", {facts['zero_weight']:,} of weight zero" * bool(facts["zero_weight"])
    lines = [f"No estimate for {', '.join(facts['aliased'])}: aliased with earlier terms"] * bool(facts["aliased"])
    lines += [f"Standard errors: {facts['errors']}"] * (facts["errors"] != "model")
    for name, found in facts["estimated"].items():
        lines.append(f"Estimated {name}: {_number(found['estimate'], 5)} (standard error {_number(found['se'], 3)})")
    if facts["dispersion_estimated"]:
        lines.append(f"Dispersion: {_number(facts['dispersion'], 6)} (Pearson)")
    elif "dispersion" not in facts["known"] and not any("parameter" in row for row in facts["coefficients"]):
        lines.append("Dispersion: 1 (fixed)")
    for label, deviance, df in (("Null", "null_deviance", "df_null"), ("Residual", "deviance", "df_residual")):
        if math.isfinite(facts[deviance]):
            lines.append(f"{label} deviance: {_number(facts[deviance], 6)} on {facts[df]:,} degrees of freedom")
    figures = {"Log-likelihood": "log_likelihood", "AIC": "aic", "BIC": "bic"}
    lines.append("   ".join(f"{label}: {_number(facts[key], 6)}" for label, key in figures.items()))
    return [*lines, rows]


def _number(value: Any, digits: int) -> str:
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return "NA"
    if 10 ** (digits - 1) <= abs(value) < 1e10:
        return f"{value:.0f}"
    return f"{value:g}" if value == 0 or (digits == 6 and float(f"{value:.4g}") == value) else f"{value:#.{digits}g}"


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _text(facts: Facts) -> str:
    header, sections = _sections(facts)
    sections = {title: [list(map(printable, row)) for row in [header, *rows]] for title, rows in sections.items()}
    widths = [max(map(_width, column)) for column in zip(*(r for rows in sections.values() for r in rows), strict=True)]
    lines = [f"{label + ':':<10}{text}" for label, text in _heading(facts)]
    for title, rows in sections.items():
        lines += ["", f"{title}:"]
        for term, *numbers, stars in rows:
            cells = (cell.rjust(width) for cell, width in zip(numbers, widths[1:-1], strict=True))
            lines.append(f"{term}{' ' * (widths[0] - _width(term))}  {'  '.join(cells)} {stars}".rstrip())
    return "\n".join(map(printable, [*lines, "---", _LEGEND, "", *_footing(facts)]))


def _json(facts: Facts) -> str:
    def strict(value: Any) -> Any:
        """JSON has no NaN or infinity."""
        if isinstance(value, Mapping):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(strict, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(strict(facts), indent=2)


def _latex(facts: Facts) -> str:
    from glmsym.render.formats.latex import ESCAPES  # it brings SymPy

    escapes = ESCAPES | {"~": r"$\sim$", "*": "{*}"}

    def text(words: str) -> str:
        return "".join(escapes.get(character, character) for character in printable(words)).replace("   ", r"\quad ")

    def number(cell: str) -> str:
        return (
            cell
            if cell in ("NA", "inf", "-inf")
            else "$" + re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", cell) + "$"
        )

    def across(words: str) -> str:
        return rf"\multicolumn{{8}}{{p{{0.9\linewidth}}}}{{{text(words)}}} \\"

    header, sections = _sections(facts)
    lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}", r"\begin{tabular}{lrrrrrrl}"]
    lines += [across(f"{label}: {words}") for label, words in _heading(facts)]
    lines += [r"\hline", " & ".join(map(text, header)) + r" \\"]
    for title, rows in sections.items():
        lines += [r"\hline", *[across(title)] * (len(sections) > 1)]
        lines += [" & ".join([text(term), *map(number, cells), text(stars)]) + r" \\" for term, *cells, stars in rows]
    return "\n".join([*lines, r"\hline", *map(across, _footing(facts)), r"\end{tabular}}"])


def _html(facts: Facts) -> str:
    def cell(tag: str, words: str, side: str, extra: str = "") -> str:
        return f'<{tag}{extra} style="text-align: {side}; padding: 0.2em 0.6em">{html.escape(words)}</{tag}>'

    def row(tag: str, cells: list[str]) -> str:
        sides = ["left", *["right"] * 6, "left"]
        return f"<tr>{''.join(cell(tag, words, side) for words, side in zip(cells, sides, strict=True))}</tr>"

    header, sections = _sections(facts)
    heading = "<br>".join(f"<b>{label}:</b> {html.escape(words)}" for label, words in _heading(facts))
    # MathJax would read two dollar signs in labels as mathematics.
    lines = ['<div class="tex2jax_ignore mathjax_ignore">', f"<p>{heading}</p>", "<table>", row("th", header)]
    for title, rows in sections.items():
        lines += ["<tr>" + cell("th", title, "left", ' colspan="8"') + "</tr>"] * (len(sections) > 1)
        lines += [row("td", cells) for cells in rows]
    return "\n".join([*lines, "</table>", f"<p>{'<br>'.join(map(html.escape, _footing(facts)))}</p>", "</div>"])
