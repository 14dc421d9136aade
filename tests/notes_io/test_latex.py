"""Finding the mathematics of LaTeX: macros, structure and included files."""

import pytest

from glmsym.checking.notes.document import Heading, TableRow
from glmsym.checking.notes.sources import read_file, read_notes
from glmsym.checking.notes.sources.folders import read_paths


def formulas(text):
    return ["".join(math.text.split()) for math in read_notes(text, "notes.tex").document.formulas()]


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        (r"\newcommand{\f}[2]{#2/#1} $\f{a}{b+c}$", "b+c/a"),
        (r"\newcommand*\f[2][n]{#2_#1} $\f{x}+\f[m]{y}$", "x_n+y_m"),
        (r"\def\f#1#2{#1^#2} $\f a b$", "a^b"),
        (r"\newcommand{\v}{\w}\newcommand{\w}[1]{[#1]} $\v{x}$", "[x]"),
        (r"\newcommand{\f}[1]{(#1)} $\f{\f{x}}$", "((x))"),
        (r"\let\old\phi \renewcommand{\phi}{\old^2} $\phi$", r"\phi^2"),
        (r"\DeclareMathOperator*{\var}{Var} $\var y$", r"\operatorname{Var}y"),
        (r"\DeclarePairedDelimiter{\abs}{\lvert}{\rvert} $\abs*{x}$", r"\left\lvertx\right\rvert"),
        (r"\NewDocumentCommand{\f}{m m}{#1-#2} $\f{a}{b}$", "a-b"),
        (r"\newcommand{\a}{x}\providecommand{\a}{y} $\a$", "x"),
        (r"\def\be{\begin{equation}}\def\ee{\end{equation}} \be a \ee", r"\begin{equation}a\end{equation}"),
        (r"\newenvironment{eq}{\[}{\]} \begin{eq} a \end{eq}", "a"),
        (r"\renewcommand{\vec}[1]{\ifmmode#1\else$#1$\fi} $\vec{x}$", r"\vec{x}"),
        ("$a % b $\n+ c$", "a+c"),
        (r"$a \uncover<2->{+ c}$", "a{+c}"),
        (r"$a \text{ if $b$} + c$", r"a\text{if$b$}+c"),
    ],
)
def test_macros_and_comments(text, expanded):
    assert formulas(text) == [expanded]


def test_a_command_does_not_run_into_an_argument():
    (math,) = read_notes(r"\newcommand{\f}[1]{\log#1} $\f{x}$", "notes.tex").document.formulas()
    assert math.text == r"\log x"


def test_a_body_maps_to_its_call_and_an_argument_to_itself():
    (math,) = read_notes(r"\newcommand{\half}[1]{\frac{#1}{2}} $a = \half{y}$", "notes.tex").document.formulas()
    assert [math.span(math.text.index(text), math.text.index(text) + 1).typed for text in "2y"] == [r"\half{y}", "y"]


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (r"\def\a{\a}", "calls itself"),
        (r"\def\a{x\b}\def\b{y\a}", "calls itself"),
        (r"\def\d#1{#1#1#1#1#1#1#1#1}\def\a{\d{\d{\d{\d{\d{\d{\d{\d{x}}}}}}}}}", "more than"),
    ],
)
def test_a_runaway_macro_spoils_only_its_own_formula(definition, cause):
    spoiled, sound = read_notes(definition + r" $\a = 1$ and $c = 2$", "notes.tex").document.formulas()
    assert cause in spoiled.unreadable
    assert (sound.text, sound.unreadable) == ("c = 2", None)


@pytest.mark.parametrize(
    "text",
    [
        "% $a = b$",
        r"\$3 = \$4",
        r"\verb|$a = b$|",
        "\\begin{lstlisting}\n$a = b$\n\\end{lstlisting}",
        "\\iffalse\n$a = b$\n\\fi",
        "\\end{document}\n$a = b$",
    ],
)
def test_what_is_not_typeset_is_skipped(text):
    assert formulas(text) == []


def test_sections_and_tables():
    text = (
        "\\section{Mod\\`eles \\emph{lin\\'eaires}}\\label{s}\n\\begin{tabular}{l|p{2cm}}\\hline\n"
        "Law & Mean \\\\ \\hline\nCoin & $\\begin{matrix} a & b \\end{matrix}$ \\\\\n\\end{tabular}"
    )
    heading, row = read_notes(text, "notes.tex").document.blocks
    assert (type(heading), heading.parts) == (Heading, ("Modèles linéaires",))
    assert (type(row), row.header, row.cells[0], row.place.line) == (TableRow, (("Law",), ("Mean",)), ("Coin",), 4)


@pytest.fixture
def book(tmp_path):
    (tmp_path / "book" / "parts").mkdir(parents=True)
    (tmp_path / "book" / "mine.sty").write_text(r"\newcommand{\m}{\mu}")
    (tmp_path / "book" / "parts" / "one.tex").write_text("\n$\\m = 1$")
    (tmp_path / "outside.tex").write_text("$z = 9$")
    return tmp_path / "book"


def test_included_files_share_macros_and_keep_their_own_lines(book):
    (book / "main.tex").write_text(r"\usepackage{amsmath,mine} $a$ \input{parts/one} $b$")
    (notes,) = read_paths([book])
    found = [(math.text, math.source.file, math.span().place.line) for math in notes.document.formulas()]
    main = str(book / "main.tex")
    assert found == [("a", main, 1), (r"\mu = 1", str(book / "parts" / "one.tex"), 2), ("b", main, 1)]
    assert notes.notices == ()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("../outside", "outside the document's folder"), ("link", "outside"), ("main", "itself"), ("gone", "no such")],
)
def test_a_file_that_cannot_be_included_is_reported(book, name, cause):
    (book / "link.tex").symlink_to(book.parent / "outside.tex")
    (book / "main.tex").write_text(rf"\input{{{name}}} $a$")
    notes = read_file(book / "main.tex")
    assert [math.text for math in notes.document.formulas()] == ["a"]
    assert [cause in notice.message for notice in notes.notices] == [True]
