"""How `glmsym check` does on a folder of real documents, which need no labels.

It reports the share of claims decided, lists the steps called wrong (read them: each is a real error or a false alarm),
and plants errors, one at a time, in steps that were verified. A planted error is caught when its line is called wrong.
The errors are made by editing text, without the checker's parser.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from glmsym.checking.notes.document import Display, Document, Heading, Math, Paragraph, TableRow
from glmsym.checking.notes.finding import Finding, Status
from glmsym.checking.notes.judge import judge_document
from glmsym.checking.notes.reports.fixes import Change, apply
from glmsym.checking.notes.sources.folders import read_paths

BLOCKS_AFTER = 12
GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
# A change here would alter a label or a condition, not a value.
NOT_A_VALUE = re.compile(
    rf"(?:\\(?:sum|prod|int)(?:\\limits)?\s*(?:[_^]\s*(?:{GROUP}|\\?\w)\s*)+|_\s*(?:{GROUP}|\w)|\^\s*\{{\s*\([^()]*\)\s*\}}"
    rf"|\\(?:text\w*|mbox|label|tag|begin|end|color|mathbb){GROUP}|[-+]\s*(?:\\[lc]?dots|const|[cC]\b)|\\[lc]?dots\s*[-+]"
    rf"|\\q?quad.*|\\\\\[[^\]]*\])",
    re.DOTALL,
)


def signs(side: str) -> Iterator[Change]:
    for sign in re.finditer(r"[-−+]", side):
        is_leading = side[: sign.start()].rstrip(" &")[-1:] in ("", "(", "{", "[")
        yield Change(*sign.span(), "-" if sign[0] == "+" else "" if is_leading else "+")


def factors(side: str) -> Iterator[Change]:
    patterns = (
        r"\^(?:2|\{2\})|²",
        r"(?<![\d.^])(?<!\^\{)2(?= ?[\\a-zA-Z])",
        r"\\[dt]?frac\{1\}\{[2mnN]\}(?=\s*[\\a-z(])",
    )
    for factor in re.finditer("|".join(patterns), side):
        yield Change(*factor.span(), " ")
    if start := re.match(r"[\s&]*-?(?=\s*(?:\\(?!begin|left\s*\[|[lc]?dots)[a-zA-Z]|[a-zA-Z]))", side):
        yield Change(start.end(), start.end(), " 2 ")


def terms(side: str) -> Iterator[Change]:
    for one in re.finditer(r"(?<=[({])\s*1\s*[-−+]", side):
        yield Change(*one.span(), " ")
    for term in re.finditer(
        rf"(?<=[\w)}}])\s*[-−+]\s*(?:\\frac{GROUP}{GROUP}|\\?[a-zA-Z]+(?:\([^()]*\))?)(?=\s*(?:[-+)]|$))", side
    ):
        yield Change(*term.span(), " ")


def functions(side: str) -> Iterator[Change]:
    for function in re.finditer(r"\\?(?:log|ln|exp)(?![a-zA-Z_^])|\\sqrt(?=\{)", side):
        yield Change(*function.span(), " ")


def inversions(side: str) -> Iterator[Change]:
    for fraction in re.finditer(rf"\\[dt]?frac\s*({GROUP})\s*({GROUP})", side):
        if not re.search(r"\\partial|^\{\s*(?:d|\\mathrm)", fraction[1]):
            yield Change(*fraction.span(), rf"\frac{fraction[2]}{fraction[1]}")


KINDS: dict[str, Callable[[str], Iterator[Change]]] = {
    "sign": signs,
    "factor": factors,
    "term": terms,
    "function": functions,
    "inverted": inversions,
}


def right_side_start(step: str) -> int:
    """Just after the step's last `=` outside brackets; a table's cell has none."""
    depth = start = 0
    for index, character in enumerate(step):
        depth += (character in "({[") - (character in ")}]")
        if character == "=" and depth <= 0:
            start = index + 1
    return start


def possible_errors(finding: Finding) -> dict[str, list[Change]]:
    """By kind, as changes to the whole formula. Only equations get any: a factor leaves a proportionality true."""
    step = finding.step
    if re.search(r"\\propto|∝|\\approx|\\sim|\\[lg]e", step.text):
        return {}
    start = right_side_start(step.text)
    side, offset = step.text[start:], step.start + start
    fixed = [range(*match.span()) for match in NOT_A_VALUE.finditer(side)]
    errors = {
        kind: [
            Change(offset + change.start, offset + change.end, change.text)
            for change in find(side)
            if not any(
                change.start in span and change.start > span.start - (change.end > change.start) for span in fixed
            )
        ]
        for kind, find in KINDS.items()
    }
    return {kind: changes for kind, changes in errors.items() if changes}


def with_error(document: Document, math: Math, change: Change) -> Document:
    def moved(offsets):
        return [*offsets[: change.start], *[offsets[change.start]] * len(change.text), *offsets[change.end :]]

    spoiled = replace(math, text=apply(math.text, [change]), starts=moved(math.starts), ends=moved(math.ends))

    def swapped(parts):
        return tuple(spoiled if part is math else part for part in parts)

    def rebuilt(block):
        match block:
            case Display() if block.math is math:
                return Display(spoiled)
            case Heading() | Paragraph():
                return replace(block, parts=swapped(block.parts))
            case TableRow():
                return replace(block, cells=tuple(map(swapped, block.cells)))
        return block

    # Blame falls on the line itself or soon after it, so the rest of the document need not be judged again.
    place = next(n for n, block in enumerate(document.blocks) if any(part is math for part in block.parts))
    return replace(document, blocks=tuple(map(rebuilt, document.blocks[: place + BLOCKS_AFTER])))


def line_of(finding: Finding) -> tuple[str, int | None, int]:
    return finding.place.file, finding.place.cell, finding.place.line


def one_line(text: str) -> str:
    return " ".join(text.split())[:200]


def plant(document: Document, findings: list[Finding], options: argparse.Namespace) -> Counter[str]:
    generator = random.Random(f"{options.seed} {Path(document.file).name}")
    already_wrong = {line_of(finding) for finding in findings if finding.status is Status.WRONG}
    targets = [
        f for f in findings if f.status is Status.VERIFIED and line_of(f) not in already_wrong and possible_errors(f)
    ]
    counts: Counter[str] = Counter()
    for target in generator.sample(targets, min(options.plant, len(targets))):
        kind, changes = generator.choice(sorted(possible_errors(target).items()))
        change = generator.choice(changes)
        after = judge_document(with_error(document, target.step.math, change))
        there = [finding for finding in after if line_of(finding) == line_of(target)]
        caught = any(finding.status is Status.WRONG for finding in there)
        elsewhere = {line_of(f) for f in after if f.status is Status.WRONG} - already_wrong - {line_of(target)}
        counts.update(["planted", f"planted {kind}"] + ["caught", f"caught {kind}"] * caught)
        counts["blamed elsewhere"] += bool(elsewhere)
        if options.verbose and (elsewhere or not caught):
            print(f"  {'caught' if caught else 'missed'} {kind} at {target.place}: {one_line(target.step.text)}")
            print(f"    -> {one_line(apply(target.step.text, [change], target.step.start))}")
            print(f"    got: {'; '.join(f'{f.status} ({f.message})' for f in there)[:300] or 'nothing'}")
            if elsewhere:
                print(f"    also blamed: lines {sorted(line for _, _, line in elsewhere)}")
    return counts


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def decided(counts: Counter[str]) -> str:
    number = counts["verified"] + counts["wrong"] + counts["inherited"]
    return (
        f"decided {share(number, number + counts['unchecked'])}, {counts['wrong']} wrong, {counts['definition']} given"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="folders or files")
    parser.add_argument("--plant", type=int, default=5, help="errors to plant in each document")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the planted errors that were missed")
    options = parser.parse_args()

    total: Counter[str] = Counter()
    for notes in read_paths(options.paths):
        document = notes.document
        if Path(document.file).name == "SOURCES.txt":
            continue
        began = time.process_time()
        findings = judge_document(document)
        counts = Counter(finding.status.value for finding in findings)
        print(f"{Path(document.file).name}: {decided(counts)}, {time.process_time() - began:.1f} s")
        for finding in findings:
            if finding.status is Status.WRONG:
                print(f"  wrong at {finding.place}: {one_line(finding.step.text)}\n    {finding.message}")
        total += counts + plant(document, findings, options)
    print(f"total: {decided(total)}")
    if total["planted"]:
        kinds = ", ".join(f"{kind} {total[f'caught {kind}']}/{total[f'planted {kind}']}" for kind in KINDS)
        print(f"planted errors: caught {share(total['caught'], total['planted'])}: {kinds}")
        print(f"planted errors that put the blame on another line too: {total['blamed elsewhere']}")


if __name__ == "__main__":
    main()
