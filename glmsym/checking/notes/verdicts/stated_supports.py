"""The set on which a density lives, as the formulas around it show."""

from glmsym.checking.notes.meaning.supports import INFINITY, Support, read_support
from glmsym.checking.notes.syntax.tree import Node
from glmsym.checking.notes.verdicts.outline import Entry
from glmsym.checking.notes.verdicts.step import Step

_USUAL = ("{0, 1}", "(0, oo)", "(-oo, oo)", "{0, 1, ...}", "{1, 2, ...}", "(0, 1)")
_BY_A_COUNT = ("{0, ..., %s}", "fractions of %s", "{%s, ...}")


def plausible_supports(step: Step) -> list[Support]:
    """The set that the text states, those of the distribution that it names, and then the usual ones."""
    names, stated = step.right.names, stated_support(step)
    found = [stated] if stated else []
    found += [
        density.support for family in step.scope.families if family for density in family.densities if density.tree
    ]
    found += [Support("interval", has_atom=True)] if any(step.right.find("cases")) else []
    if any(step.right.find("prod", "sum")):
        texts = ["classes", *(f"counts of {name}" for name in sorted(names & set("nNM")))]
    else:
        texts = [*_USUAL, *(text % name for name in sorted(names & set("nNmMkr")) for text in _BY_A_COUNT)]
    usable = [
        each
        for each in (*found, *map(read_support, texts))
        if each.lower.names | each.upper.names <= names | {"x_m", "y_m"}
    ]
    return list({support.key: support for support in usable}.values())


def stated_support(step: Step) -> Support | None:
    """From the nearest y ∈ {0, 1, 2}, y = 1, 2, … or y > m."""
    return _stated_set(step, step.setting.responses)


def stated_ranges(step: Step, names: list[str]) -> dict[str, str]:
    """The parameters that the text confines to whole numbers, or to values above 1."""
    ranges = {}
    for name in names:
        if domain := _stated_set(step, frozenset([name])):
            if domain.kind == "integers":
                ranges[name] = "count"
            elif domain.kind == "interval" and (domain.lower.text, domain.upper.text) == ("1", "2"):
                ranges[name] = "between 1 and 2"
            elif domain.kind == "interval" and domain.upper.text == "inf" and (_number(domain.lower) or 0) >= 1:
                ranges[name] = "large"
    return ranges


def _stated_set(step: Step, names: frozenset[str]) -> Support | None:
    at, entries = step.entry.position, step.context.outline.entries
    nearby = [entry for entry in entries[max(at - 8, 0) : at + 4] if entry.section == step.entry.section]
    found = (_support_in(entry, names) for entry in sorted(nearby, key=lambda entry: abs(entry.position - at)))
    return next(filter(None, found), None)


def _support_in(entry: Entry, responses: frozenset[str]) -> Support | None:
    members, relations = [member.core for member in entry.members], [token.text for token in entry.statement.relations]
    is_response = [member.kind == "sym" and member.text in responses for member in members]
    last = members[-1]
    if is_response == [False, True, False] and set(relations) <= {"<", "≤"}:
        return Support("interval", members[0], last)
    if is_response != [True, False]:
        return None
    if last.text == "ℝ":
        return read_support("(-oo, oo)")
    if last.kind == "pow" and last.args[0].text == "ℝ" and last.args[1].text in ("2", "3"):
        return Support("vectors", length=int(last.args[1].text))
    if relations[0] in (">", "≥"):
        return Support("interval", last, INFINITY)
    listed = last.args if last.kind in ("set", "vec") else (last, *entry.statement.listed)
    items = [part for item in listed for part in (item.args[:2] if item.kind == "seq" else (item,))]
    if relations[0] not in ("∈", "=") or len(items) < 2:
        return None
    if last.kind == "vec":
        return Support("interval", items[0], items[1]) if len(items) == 2 else None
    numbers = [value for item in items if (value := _number(item)) is not None]
    if len(numbers) == len(items):
        return Support("points", points=tuple(numbers))
    upper = INFINITY if items[-1].kind == "dots" else items[-1]
    return None if _number(items[0]) is None else Support("integers", items[0], upper)


def _number(node: Node) -> float | None:
    if node.kind == "neg" and node.args[0].kind == "num":
        return -float(node.args[0].text)
    return float(node.text) if node.kind == "num" else None
