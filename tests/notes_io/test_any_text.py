"""Properties that hold for any text at all."""

from hypothesis import given, settings
from hypothesis import strategies as st

from glmsym.checking.notes.finding import Edit, Finding, Status
from glmsym.checking.notes.reports.fixes import apply, source_changes
from glmsym.checking.notes.sources import read_notes

FRAGMENTS = [
    *"${}()[]|`#%&*_^=<>\\ \n\tax1η，\x01\x02\x03",
    *("$$", "\n\n", "```", "\\[", "\\]", "\\\\(", "\\\\)", "<!--", "-->", "- ", "|---|", "---", "<table><tr><td>"),
    *(r"\begin{align}", r"\end{align}", r"\begin{tabular}{c}", r"\end{tabular}", r"\section{", r"\item", r"\input{a}"),
    *(r"\def\a", r"\newcommand{\a}", "[1]", "#1", r"\a", r"\let", r"\log", "glmsym: ignore", "glmsym: family=a"),
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), st.sampled_from([".md", ".tex", ".txt"]))
def test_every_character_of_a_formula_maps_into_the_source(text, suffix):
    document = read_notes(text, f"notes{suffix}").document
    assert all(1 <= block.place.line <= text.count("\n") + 1 for block in document.blocks)
    for math in document.formulas():
        assert 0 < len(math.text) == len(math.starts) == len(math.ends)
        assert all(0 <= start <= end <= len(text) for start, end in zip(math.starts, math.ends, strict=True))


MACROS = r"\def\m{\mu}\def\sq#1{#1^2}\def\twice#1{(#1+#1)}\def\over#1#2{\frac{#2}{#1}}"
terms = st.recursive(
    st.sampled_from(["x", "y", r"\m "]),
    lambda inner: st.one_of(
        st.builds("{}+{}".format, inner, inner),
        st.builds(r"\sq{{{}}}".format, inner),
        st.builds(r"\twice{{{}}}".format, inner),
        st.builds(r"\over{{{}}}{{{}}}".format, inner, inner),
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(terms, st.integers(0, 50), st.sampled_from(["z", "-{}", "({})^3", r"\log {}"]))
def test_a_fix_made_through_macros_expands_to_what_was_meant(term, choice, form):
    text = f"{MACROS} $a={term}$"
    (math,) = read_notes(text, "notes.tex").document.formulas()
    leaves = [index for index, character in enumerate(math.text) if character in "xy2a" and math.text[index - 1] != "r"]
    start = leaves[choice % len(leaves)]
    replacement = form.format(math.text[start])
    finding = Finding(Status.WRONG, math.span(), "", fix=(Edit(math.span(start, start + 1), replacement),))
    (fixed,) = read_notes(apply(text, source_changes(finding)), "notes.tex").document.formulas()
    meant = math.text[:start] + replacement + math.text[start + 1 :]
    assert fixed.text.replace(" ", "") == meant.replace(" ", "")
