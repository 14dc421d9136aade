"""`glmsym check model.py:function`: judge hand-written code. A file is run only when it is named like that."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache, reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from glmsym.core.errors import GlmsymError
from glmsym.core.files import write_output
from glmsym.spec.source import suggestion

if TYPE_CHECKING:
    from glmsym.checking.functions import FunctionReport

_TARGET = re.compile(r"(.+\.py):{1,2}([^\W\d][\w.]*)", re.IGNORECASE)
_OPTIONS = (
    click.option("--quantity", help="For code: what it computes, such as loss_gradient, deviance or objective."),
    click.option("--link", metavar="LINK", help="For code: a link's name, or an expression in mu."),
    click.option("--known", metavar="NAME=VALUE", multiple=True, help="For code: a known parameter that it assumes."),
    click.option("--of", type=click.Choice(["eta", "mu"]), help="For code: whether it takes eta or the mean."),
    click.option("--all-classes", is_flag=True, help="For code: the softmax has a column of eta for every class."),
    click.option(
        "--eta-range", type=(float, float), metavar="LOW HIGH", help="For code: check only this range of eta."
    ),
    click.option("--allow", metavar="CODE", multiple=True, help="For code: let this code, or `unstable`, pass."),
)


def code_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that only code takes. The command passes them on to `check_code` as keywords."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def is_about_code(paths: Sequence[str], options: dict[str, Any]) -> bool:
    return any(options.values()) or any(map(_TARGET.fullmatch, paths))


def check_code(
    paths: Sequence[str],
    family: str | None,
    output_format: str | None,
    output: Path | None,
    force: bool,
    **options: Any,
) -> int:
    """Print or write the reports, and return the exit status."""
    targets = [match for path in paths if (match := _TARGET.fullmatch(path))]
    if not targets or len(targets) < len(paths):
        raise click.UsageError("Name each function as FILE.py:FUNCTION, and check notes in a command of their own.")
    if not family or not options["quantity"]:
        raise click.UsageError("Say what the function computes, as in: --family poisson --quantity loss_gradient")
    output_format = output_format or ("json" if output and output.suffix.lower() == ".json" else "text")
    if output_format == "html":
        raise click.UsageError("The report on a function comes as text, json or github.")
    if output and output.exists() and any(Path(target[1]).resolve() == output.resolve() for target in targets):
        raise GlmsymError(f"{output} is one of the files being checked; name another file with -o")

    from glmsym.checking.functions import check_function

    allowed = options.pop("allow")
    options |= {"known": dict(map(_known, options["known"])), "all_classes": options["all_classes"] or None}
    with redirect_stdout(sys.stderr):  # what the user's code prints is no part of the report
        functions = [_function(Path(target[1]), target[2]) for target in targets]
        reports = [check_function(function, family, **options) for function in functions]
    places = [
        {"file": target[1], "line": getattr(getattr(function, "__code__", None), "co_firstlineno", 1)}
        for target, function in zip(targets, functions, strict=True)
    ]
    passed = [report.passes(allowed) for report in reports]
    content = _formatted(list(zip(places, reports, passed, strict=True)), output_format)
    if output:
        write_output(output, content, force=force)
    else:
        click.echo(content, nl=False)
    return 0 if all(passed) else 1


def _known(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise GlmsymError(f"--known {text}: write it like dispersion=0.5") from None


def _function(path: Path, name: str) -> Any:
    module = _imported(path)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        hint = suggestion(name, defined) or f"; it defines {', '.join(defined[:12]) or 'none'}"
        raise GlmsymError(f"{path} has no function {name}{hint}") from None


@cache
def _imported(path: Path) -> ModuleType:
    """Run the file as an import would, so that its neighbours can be imported and its main block stays idle."""
    from glmsym.checking.functions.subject import exception_text

    if not path.is_file():
        raise GlmsymError(f"{path}: no such file")
    root, parts = path.resolve().parent, [path.stem]
    while (root / "__init__.py").is_file() and root.name:
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    loader = SourceFileLoader(".".join(parts), str(path.resolve()))
    module = module_from_spec(spec_from_loader(loader.name, loader))  # type: ignore[arg-type]
    sys.modules.setdefault(loader.name, module)
    try:
        exec(loader.source_to_code(path.read_bytes(), loader.path), vars(module))
    except (Exception, SystemExit) as error:
        raise GlmsymError(f"running {path} raised {exception_text(error, vars(module))}") from None
    return module


def _formatted(results: "list[tuple[dict[str, Any], FunctionReport, bool]]", output_format: str) -> str:
    if output_format == "json":
        text = json.dumps({"functions": [place | report.to_dict() for place, report, _ in results]})
        return json.dumps(json.loads(text, parse_constant=str), indent=2) + "\n"  # JSON has no NaN: it becomes text
    if output_format == "github":
        from glmsym.checking.notes.document import Place
        from glmsym.checking.notes.reports.data import annotation

        return "".join(
            annotation("notice" if passed else "error", report.code, str(report), Place(**place, cell=None, column=1))
            + "\n"
            for place, report, passed in results
        )
    return "\n".join(f"{place['file']}:{place['line']}: {report}\n" for place, report, _ in results)
