"""Reads LaTeX."""

import re
import unicodedata

from glmsym.checking.notes.document import Source
from glmsym.checking.notes.finding import Code, Notice
from glmsym.checking.notes.sources.comments import DIRECTIVE
from glmsym.checking.notes.sources.delimiters import OPENER, close
from glmsym.checking.notes.sources.macros import FAILED
from glmsym.checking.notes.sources.page import Draft, Include, Page, keeping_formulas, split
from glmsym.checking.notes.sources.traced import Traced

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){0,400}+\}"
_OPTION = r"(?:\[[^\[\]]{0,200}\])"
_NOT_TEXT = re.compile(
    r"(?P<comment>^[ \t]*%.*\n?|%.*)"
    r"|\\begin\{(?P<verbatim>[vV]erbatim\*?|lstlisting|minted|comment|alltt|tikzpicture|filecontents\*?|S(?:in|out)put"
    r"|Highlighting|pycode|python)\}(?s:.*?)(?:\\end\{(?P=verbatim)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<bar>[^\w\s{\[]).{0,300}?(?P=bar)"
    r"|\\(?:url|href|lstinline)\{[^{}\n]{0,500}\}"
    r"|^[ \t]*\\iffalse\b(?s:.*?)(?:\\(?:fi|else)\b|\Z)"
    r"|\\(?:uncover|onslide|only|visible)<[^<>\n]{1,20}>|(?<=\\alert)<[^<>\n]{1,20}>"
    r"|(?<=\\begin) +(?=\{)|(?<=\\end) +(?=\{)"
    r"|^<<.*>>=(?s:.*?)(?:^@|\Z)"
    r"|^[ \t]*\\end\{document\}(?s:.*)"
    r"|(?P<escape>\\[\\%])",
    re.MULTILINE,
)
_INCLUDE = re.compile(
    rf"\\(?:input|include|subfile)(?:\s*\{{(?P<file>[^{{}}#\\]+)\}}|[ ]+(?P<bare>[\w./-]+))"
    rf"|\\(?:sub)?import\{{(?P<folder>[^{{}}#\\]*)\}}\{{(?P<imported>[^{{}}#\\]+)\}}"
    rf"|\\(?:usepackage|RequirePackage){_OPTION}?\{{(?P<packages>[^{{}}]+)\}}"
    rf"|\\documentclass{_OPTION}?\{{(?P<class>[^{{}}]+)\}}"
)
_OPENING = re.compile(rf"(?P<opener>{OPENER})|\\.")
_LEVELS = {"title": 1, "part": 1, "chapter": 1, "section": 2, "subsection": 3, "subsubsection": 4, "frametitle": 4}
_STRUCTURE = re.compile(
    rf"\\(?P<heading>title|part|chapter|(?:sub)*(?:section|paragraph)|frametitle)\*?{_OPTION}?\s*(?P<title>{_GROUP})"
    rf"|\\begin\{{frame\}}{_OPTION}?[ ]*(?P<frame>{_GROUP})"
    rf"|\\begin\{{(?P<table>tabular[x*y]?|longtable|tabu|tblr)\}}(?:\s*(?:{_OPTION}|{_GROUP})){{0,3}}?"
    rf"(?<=\}})(?![ ]*[\[{{])"
    r"|\\(?P<edge>begin|end)\{(?P<environment>[^{}]{1,40})\}"
    r"|(?P<item>\\(?:item|question|part)\b(?:\[\(?\w{1,3}[.)]?\])?)"
    r"|\n[ \t]*\n|\\par\b"
)
_LISTS = ("itemize", "enumerate", "description", "compactitem", "compactenum", "questions", "parts")
_ROW_END = re.compile(rf"(?:\\\\|\\tabularnewline){_OPTION}?(?:\s*\\(?:hline|(?:top|mid|bottom)rule))*")
_TABLE_EDGE = re.compile(r"\\(end|begin)\{(?:tab|long|tblr)")
_CELL_END = re.compile(r"(?<!\\)&")

_ACCENTS = {"'": "\u0301", "`": "\u0300", '"': "\u0308", "^": "\u0302", "~": "\u0303"}
_ACCENTED = re.compile(r"\\(['`\"^~])\{?([A-Za-z])\}?")
_NOT_WORDS = re.compile(
    r"\\(?:label|[a-zA-Z]*ref|cite[a-z]*|includegraphics|[hv]space|(?:text)?color|index|set(?:length|counter)|c(?:line"
    rf"|midrule)|bibliography[a-z]*|pagestyle|begin|end)\*?{_OPTION}?{_GROUP}|\\multi(?:column|row){_GROUP}{_GROUP}"
    rf"|\\\\{_OPTION}?|\\[,;:! ]|~"
)
_MARKUP = re.compile(rf"\\([%&$#_{{}}])|\\[A-Za-z@]+\*?|[{{}}{FAILED}]")


def read_latex(draft: Draft, source: Source, include: Include) -> None:
    def drop(match: re.Match[str]) -> str:
        if match["comment"] and DIRECTIVE.match(comment := match[0].lstrip(" \t%")):
            draft.comment(comment, source, match.end() - len(comment))
        return match["escape"] or ""

    traced = Traced.of(source.text).sub(_NOT_TEXT, drop)
    body = traced.text.find(r"\begin{document}")
    done = 0
    for match in _INCLUDE.finditer(traced.text):
        _read_stretch(draft, source, traced[done : match.start()], preamble=match.start() <= body)
        place = source.place(traced.starts[match.start()])
        draft.place_pins(source, place.line)
        if names := match["packages"] or match["class"]:
            for name in names.split(","):
                include(name.strip(), ".cls" if match["class"] else ".sty", place)
        else:
            folder = match["folder"].rstrip("/") + "/" if match["folder"] else ""
            include((folder + (match["file"] or match["bare"] or match["imported"])).strip(' "'), ".tex", place)
        done = match.end()
    _read_stretch(draft, source, traced[done:], preamble=source.file.endswith((".sty", ".cls")))
    draft.place_pins(source)


def _read_stretch(draft: Draft, source: Source, traced: Traced, *, preamble: bool) -> None:
    traced = draft.macros.expand(traced)
    if preamble or source.file.endswith((".sty", ".cls")) or not traced.text.strip():
        return
    page = Page(draft, source, traced, _words)
    _claim_formulas(page)
    _read_blocks(page)


def _claim_formulas(page: Page) -> None:
    position = 0
    while match := _OPENING.search(page.text, position):
        position = match.end()
        if not match["opener"]:
            continue
        if formula := close(page.text, match[0], match.start()):
            page.claim(match.start(), formula.end, page.traced[formula.start : formula.stop], display=formula.display)
            position = formula.end
        else:
            page.draft.notices.append(Notice(Code.NOT_READ, page.place(match.start()), f"{match[0]} is never closed"))


def _read_blocks(page: Page) -> None:
    masked = page.masked()
    start = depth = 0
    item = False
    while match := _STRUCTURE.search(masked, start):
        page.paragraph(start, match.start(), item=item, depth=depth)
        start, item = match.end(), bool(match["item"])
        if title := "title" if match["heading"] else "frame" if match["frame"] else None:
            page.heading(*match.span(title), _LEVELS.get(match["heading"] or "frametitle", 5))
        elif match["environment"] in _LISTS:
            depth = depth + 1 if match["edge"] == "begin" else max(depth - 1, 0)
        elif match["table"] and (edge := _TABLE_EDGE.search(masked, start)) and edge[1] == "end":
            page.table(list(split(masked, _CELL_END, *row)) for row in split(masked, _ROW_END, start, edge.start()))
            start = edge.start()
    page.paragraph(start, len(masked), item=item, depth=depth)


def _words(text: str) -> str:
    text = _ACCENTED.sub(lambda match: unicodedata.normalize("NFC", match[2] + _ACCENTS[match[1]]), text)
    return _MARKUP.sub(lambda match: match[1] or "", _NOT_WORDS.sub(keeping_formulas, text))
