"""Stable code to paste in: cut from the generated module with the helpers that it calls, and itself checked."""

import ast
import inspect
import keyword
from dataclasses import replace
from types import ModuleType
from typing import Any

from glmsym.checking.functions.calling import caller_of
from glmsym.checking.functions.examine import compare
from glmsym.checking.functions.regions import safe_range, within
from glmsym.checking.functions.subject import Subject
from glmsym.checking.functions.truth import Rows
from glmsym.codegen.bundle import import_lines, names_in


def stable_code(subject: Subject, rows: Rows) -> str | None:
    """A function of (y, eta), named after the quantity. A comment says how it fared at `rows`."""
    module, quantity = subject.truth.module, subject.quantity
    if module is None or subject.truth.is_integrated(quantity):
        return None
    name = f"stable_{quantity.name}"
    source = _with_helpers(_wrapper(subject, name), module)
    namespace: dict[str, Any] = {}
    exec(compile(source, "<stable code>", "exec"), namespace)  # generated here; none of it is the user's text
    comparison = compare(replace(subject, caller=caller_of(namespace[name], (), "eta")), rows)
    if not comparison.failed.any():
        return f"# Accurate at all {len(rows)} rows of this check.\n{source}"
    safe = safe_range(comparison, comparison.failed)
    return safe and f"# Accurate at the rows of this check {within(subject, safe)} only.\n{source}"


def _wrapper(subject: Subject, name: str) -> str:
    truth, quantity = subject.truth, subject.quantity
    plain = {key: value for key, value in truth.known.items() if not keyword.iskeyword(key)}
    awkward = {key: value for key, value in truth.known.items() if key not in plain}
    signature = ", ".join(["y", "eta", *(f"{key}={value!r}" for key, value in plain.items())])
    eta = "eta[:, :-1] - eta[:, -1:]" if truth.all_classes else "eta"
    arguments = ["y"] * quantity.uses_y + [eta, *(f"{key}={key}" for key in plain)] + [f"**{awkward}"] * bool(awkward)
    steps = [f"{'-' * (quantity.sign < 0)}{quantity.role}({', '.join(arguments)})"]
    axes = {"gradient": 1, "hessian": 2, "information": 2}.get(quantity.role, 0) * truth.all_classes
    steps += [f"np.concatenate([values, -values.sum({axis}, keepdims=True)], {axis})" for axis in range(1, axes + 1)]
    steps += ["np.diagonal(values, axis1=1, axis2=2)"] * subject.diagonal
    lines = [*(f"values = {step}" for step in steps[:-1]), f"return {steps[-1]}"]
    return f"def {name}({signature}):" + "".join(f"\n    {line}" for line in lines)


def _with_helpers(wrapper: str, module: ModuleType) -> str:
    """`wrapper`, and every function that it calls, directly or not."""
    parts, members = {"": wrapper}, {}
    waiting: list[tuple[str, dict[str, Any]]] = [(wrapper, vars(module))]
    while waiting:
        source, namespace = waiting.pop(0)
        tree = ast.parse(source)
        used = {name: namespace.get(name) for name in sorted(names_in(source))}
        for attribute in _attributes(tree, "family"):  # only these parts of FAMILY are copied
            member = getattr(module.FAMILY, attribute)
            members[attribute] = member.__name__ if callable(member) else repr(member).replace("inf", "np.inf")
            used[members[attribute]] = member
        for name, function in used.items():
            if (
                inspect.isfunction(function)
                and name not in parts
                and _is_ours(function := inspect.unwrap(function), module)
            ):
                parts[name] = _without_annotations(inspect.getsource(function))
                waiting.append((parts[name], function.__globals__))
    family = [f"FAMILY = SimpleNamespace({', '.join(f'{key}={text}' for key, text in members.items())})"] * bool(
        members
    )
    body = "\n\n\n".join([*parts.values(), *family])
    return f"{import_lines(body, [('types', 'SimpleNamespace')] * bool(members))}\n\n\n{body}\n"


def _is_ours(function: Any, module: ModuleType) -> bool:
    return bool(function.__module__ == module.__name__ or function.__module__.startswith("glmsym."))


def _attributes(tree: ast.AST, owner: str) -> list[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return [node.attr for node in nodes if isinstance(node.value, ast.Name) and node.value.id == owner]


def _without_annotations(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(tree)
