"""The runtime as text: which of its definitions some code needs, and their source in one piece."""

import ast
import re
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

RUNTIME = Path(__file__).parent.parent / "runtime"
MATHEMATICS = ("elementary", "special")  # only the functions in use are copied from these; other files come whole

Import = tuple[str, str]  # `from first import second`, or `import second` where the first is empty


@dataclass(frozen=True)
class _File:
    summary: str
    body: str  # all that follows the imports
    definitions: dict[str, str]
    imports: tuple[Import, ...]  # from outside the runtime
    needs: tuple[str, ...]  # other files of the runtime


@cache
def _files() -> dict[str, _File]:
    return {path.stem: _read(path.read_text("utf-8")) for path in sorted(RUNTIME.glob("[a-z]*.py"))}


def _read(source: str) -> _File:
    tree, lines = ast.parse(source), source.splitlines()
    imports, needs, definitions, start = [], [], {}, 1
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("glmsym.runtime."):
            needs.append((node.module or "").rpartition(".")[2])
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = node.module or "" if isinstance(node, ast.ImportFrom) else ""
            imports += [(origin, ast.unparse(alias)) for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            definitions[node.name] = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            definitions |= dict.fromkeys((name for target in targets for name in _names(target)), "")
        if isinstance(node, ast.Import | ast.ImportFrom) or node is tree.body[0]:
            start = node.end_lineno or start
    return _File(
        ast.get_docstring(tree) or "", "\n".join(lines[start:]).strip("\n"), definitions, tuple(imports), tuple(needs)
    )


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def names_in(source: str) -> set[str]:
    """Of a module, or of the lines of a function."""
    return _names(ast.parse(source))


@cache
def runtime_names() -> dict[str, str]:
    """The file that defines each top-level name."""
    return {name: stem for stem, file in _files().items() for name in file.definitions}


def helper_functions(source: str) -> str:
    """The stable elementary and special functions that `source` calls, directly or not."""
    available = {name: text for stem in MATHEMATICS for name, text in _files()[stem].definitions.items()}
    wanted: set[str] = set()
    found = names_in(source) & set(available)
    while found - wanted:
        wanted |= found
        found = {name for helper in wanted for name in names_in(available[helper]) if name in available}
    # They stand above the solver, which defines the types, so they lose their annotations.
    return re.sub(
        r": (Any|Array|int)\b| -> (Any|Array)(?=:)",
        "",
        "\n\n\n".join(t for name, t in available.items() if name in wanted),
    )


def solver_names(source: str) -> list[str]:
    """What `source` uses of the runtime, other than those functions."""
    return sorted(name for name in names_in(source) if runtime_names().get(name, MATHEMATICS[0]) not in MATHEMATICS)


def solver_source(names: Iterable[str]) -> str:
    """The files that define `names`, each after those that it needs."""
    ordered: list[str] = []

    def add(stem: str) -> None:
        if stem not in ordered:
            for need in _files()[stem].needs:
                add(need)
            ordered.append(stem)

    for stem in sorted({runtime_names()[name] for name in names}, key=lambda stem: (stem != "solve", stem)):
        add(stem)
    return "\n\n\n".join(f"{_heading(_files()[stem].summary)}\n\n\n{_files()[stem].body}" for stem in ordered)


def _heading(summary: str) -> str:
    return "\n".join([f"# {'-' * 100}", *(f"# {line}".rstrip() for line in summary.splitlines()), f"# {'-' * 100}"])


def import_lines(source: str, more: Iterable[Import] = ()) -> str:
    """The imports that `source` needs, grouped and ordered as is usual."""
    used = set(_globals_in(symtable.symtable(source, "", "exec")))
    outside = {pair for file in _files().values() for pair in file.imports if pair[1].split()[-1].split(".")[0] in used}
    groups: dict[int, dict[str, list[str]]] = {}
    for origin, name in sorted(
        {*outside, *more}, key=lambda p: (p[0], not p[1].isupper(), not p[1][0].isupper(), p[1].lower())
    ):
        package = (origin or name).replace(" ", ".").split(".")[0]
        section = 2 if package in ("glmsym", "") else 1 if package in ("numpy", "scipy") else 0
        groups.setdefault(section, {}).setdefault(origin, []).append(name)
    return "\n\n".join(
        "\n".join(map(_import_line, *zip(*group.items(), strict=True))) for _, group in sorted(groups.items())
    )


def _globals_in(scope: symtable.SymbolTable) -> Iterator[str]:
    """A local variable may share its name with something that could be imported."""
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced())
    for inner in scope.get_children():
        yield from _globals_in(inner)


def _import_line(origin: str, names: list[str]) -> str:
    if not origin:
        return "\n".join(f"import {name}" for name in names)
    line = f"from {origin} import {', '.join(names)}"
    return line if len(line) <= 120 else f"from {origin} import (\n" + "".join(f"    {name},\n" for name in names) + ")"
