"""Tables and formulas in, inference out. The numbers come from the generated code and its solver."""

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from glmsym.core.errors import GlmsymError, missing_extra
from glmsym.spec.source import FamilyLike

if TYPE_CHECKING:
    from glmsym.fitting.result import Result

_NEEDED = ("pandas", "pyarrow", "formulaic", "clevercsv", "python_calamine")


def fit(
    formula: Any,
    data: Any,
    family: FamilyLike = "gaussian",
    *,
    link: str | None = None,
    weights: Any = None,
    offset: Any = None,
    known: Mapping[str, Any] | None = None,
    cov: str | None = None,
    cluster: str | Sequence[str] | Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    context: Mapping[str, Any] | None = None,
) -> "Result":
    """Fit a generalised linear model to a table, as fit("y ~ x + group", data), or to arrays, as fit(X, y).

    formula  In R's style; it is run as Python code. For several parameters, "y ~ x | z" or a list or dict.
    data     The path of a CSV, Excel or Parquet file, a pandas, Polars or Dask dataframe, or a dict of columns.
    family   A catalogue name, a spec's path or a spec as a dict.
    link     A link's name, or an expression in mu.
    weights, offset
             A column's name, an expression in columns, or a value for each row.
    known    The family's known parameters, each a number or given as weights are.
    cov      "HC0" to "HC3" for robust standard errors, or "quasi" to scale them by Pearson's dispersion.
    cluster  The column, or columns, by which standard errors are clustered.
    decimal  "." or ",": the decimal mark, where a cell such as 1,250 could be read in two ways.
    encoding A text file's, such as "cp1250". It is detected unless given.
    context  Your own functions and values, by the names that the formula uses.
    """
    if not all(map(find_spec, _NEEDED)):
        raise missing_extra("fitting a table", "tables")
    from glmsym.fitting.inference import infer
    from glmsym.fitting.problem import Request, pose

    if isinstance(family, str) and (quasi := re.fullmatch(r"quasi[-_ ]?(\w+)", family, re.IGNORECASE)):
        family, cov = quasi[1], cov or ("quasi" if cluster is None else None)
    request = Request(
        formula, family, link, weights, offset, dict(known or {}), cluster, decimal, encoding, dict(context or {})
    )
    try:
        return infer(pose(request, data), cov)
    except MemoryError as error:
        raise GlmsymError(f"the fit ran out of memory ({error}); use fewer terms, or Dask for many rows") from None
