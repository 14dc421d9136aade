"""Turn a change to a tree into a change to the text, keeping whatever the author typed."""

import re
from collections.abc import Iterator

from glmsym.checking.notes.repair.edits import ONE, ZERO, Change
from glmsym.checking.notes.syntax.tree import BLANK, Node
from glmsym.checking.notes.syntax.vocabulary import GREEK

TextEdit = tuple[int, int, str]

_COMMANDS = {letter: f"\\{name}" for name, letter in reversed(GREEK.items())}


def printed(node: Node, plain: bool) -> str:
    """LaTeX, or plain text if that is what the author uses."""
    if node.source:
        return node.typed
    parts = [printed(arg, plain) for arg in node.args]

    def tight(n: int, loose: tuple[str, ...]) -> str:
        return f"({parts[n]})" if node.args[n].kind in loose else parts[n]

    def script(text: str) -> str:
        return text if len(text) == 1 else f"({text})" if plain else f"{{{text}}}"

    sums, products = ("add", "neg"), ("add", "neg", "mul", "div", "sum")
    match node.kind:
        case "sym":
            rows = "".join(f"^{{({part})}}" for arg, part in zip(node.args, parts, strict=True) if arg.kind == "row")
            below = "".join(part for arg, part in zip(node.args, parts, strict=True) if arg.kind != "row")
            return (
                (node.text if plain else _COMMANDS.get(node.text, node.text)) + (below and f"_{script(below)}") + rows
            )
        case "add":
            return parts[0] + "".join(f" {_signed(arg, plain)}" for arg in node.args[1:])
        case "neg":
            return "-" + tight(0, sums)
        case "mul":
            return " ".join(tight(n, ("add", "neg", "div") if plain else sums) for n in range(len(parts)))
        case "div":
            if plain or (node.text != "frac" and all(arg.source for arg in node.args)):
                return f"{tight(0, ('add',))}/{tight(1, products)}"
            return f"\\frac{{{parts[0]}}}{{{parts[1]}}}"
        case "pow" | "transpose":
            base = tight(0, (*products, "fn", "pow")) if "^" not in parts[0][-6:] or plain else f"{{{parts[0]}}}"
            return f"{base}^{script(parts[1]) if node.kind == 'pow' else 'T'}"
        case "fn" if node.text == "factorial":
            return tight(0, products) + "!"
        case "fn" if node.text == "sqrt" and not plain:
            return f"\\sqrt{{{parts[0]}}}"
        case "fn":
            inside = printed(node.args[0].core, plain) if node.args[0].kind == "paren" else parts[0]
            return ("" if plain else "\\") + node.text + _bracketed(inside)
        case "call":
            return parts[0] + node.text + f"({', '.join(parts[1:])})"
        case "sum" | "prod":
            below = node.text + (parts[0] and f"={parts[0]}")
            sign = {"sum": "Σ", "prod": "Π"}[node.kind] if plain else f"\\{node.kind}"
            return f"{sign}_{script(below)}" + (parts[1] and f"^{script(parts[1])}") + f" {tight(3, ('add',))}"
        case "paren":
            return f"({parts[0]})"
    return parts[0] if parts else node.text


def _signed(term: Node, plain: bool) -> str:
    if term.kind == "neg":
        return "- " + printed(term, plain).lstrip("-−– ")
    return "+ " + printed(term, plain)


def spellings(change: Change, plain: bool) -> Iterator[TextEdit]:
    """Ways to type a change, tidiest first. The caller finds out which of them parses as meant."""
    old, parent = change.old, change.parent or BLANK
    if parent.kind == "add" and parent.args[0] is not old:
        yield _as_later_term(change, parent, plain)
    else:
        yield from _by_deleting(change, parent)
        yield from _by_replacing(old, parent, _in_the_authors_style(printed(change.new, plain), old.source), plain)


def _as_later_term(change: Change, parent: Node, plain: bool) -> TextEdit:
    """The term goes with its sign."""
    old, source = change.old, change.old.source
    previous = parent.args[parent.args.index(old) - 1]
    start = old.start if old.kind == "neg" else max(source.rfind("+", previous.end, old.start), previous.end)
    if change.new is ZERO:
        return len(source[:start].rstrip(" ")), old.end, ""
    gap = " " * source.startswith(" ", start + 1)
    return start, old.end, _in_the_authors_style(_signed(change.new, plain), source).replace(" ", gap, 1)


def _by_deleting(change: Change, parent: Node) -> Iterator[TextEdit]:
    old, new = change.old, change.new
    if parent.kind == "add" and new is ZERO:
        yield old.start, parent.args[1].start, ""
    if parent.kind == "mul" and new is ONE:
        yield old.start, old.end + old.source.startswith(" ", old.end), ""
    is_complement = new.kind == "add" and new.args[0] is ONE and new.args[1].args[:1] == (old,)
    if is_complement and (one := re.search(r"(?<=[({])\s*1\s*[-−]\s*$", old.source[: old.start])):
        yield one.start(), old.start, ""  # rather than 1 − (1 − y)


def _by_replacing(old: Node, parent: Node, text: str, plain: bool) -> Iterator[TextEdit]:
    start, end, source = old.start, old.end, old.source
    before = source[:start].rstrip()[-1:]
    is_bare_argument = before in ("^", "_") or (parent.text in ("frac", "sqrt") and before != "{")
    if is_bare_argument and len(text) > 1:
        yield start, end, f"({text})" if plain else f"{{{text}}}"
        return
    reads_as_subtraction = text[0] == "-" and parent.kind in ("mul", "div", "diff", "fn", "sum") and before not in "{(["
    if not reads_as_subtraction:
        glued_before = source[start - 1 : start].isalpha() and text[0].isalpha()
        glued_after = source[end : end + 1].isalpha() and text[-1].isalpha()
        yield start, end, " " * glued_before + text + " " * glued_after
    yield start, end, _bracketed(text)
    yield start, end, f"{{{text}}}"


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)" if r"\frac" in text or r"\sum" in text else f"({text})"


def _in_the_authors_style(text: str, source: str) -> str:
    uses_ln = re.search(r"(?<![a-z])ln(?![a-z])", source) and "log" not in source
    return re.sub(r"(?<![a-z])log(?![a-z])", "ln", text) if uses_ln else text
