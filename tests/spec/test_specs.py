import pytest
import sympy as sp

from glmsym import GlmsymError
from glmsym.core.precise import value
from glmsym.spec.model import build_model
from glmsym.spec.reader import Vocabulary, read_expression
from glmsym.spec.source import catalogue, link_table, load_spec

SPEC = """name = "wear_out"
description = "Größe und Verschleiß"
density = "k/s * (y/s)^(k - 1) * exp(-(y/s)^k)"
support = "(0, oo)"

[parameters]
s = "(0, oo)"

[known]
k = "(0, oo)"

[links]
s = "log"
"""


def model_of(tmp_path, content):
    path = tmp_path / "spec.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return build_model(load_spec(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_reads_a_spec_however_it_was_saved(tmp_path, encoding, ending):
    saved = model_of(tmp_path, SPEC.replace("\n", ending).encode(encoding))
    assert saved == model_of(tmp_path, SPEC)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("density", "densty", "unknown key 'densty'; did you mean density"),
        ('support = "(0, oo)"\n', "", "support is missing"),
        ('support = "(0, oo)"', 'support = "positive"', "cannot read 'positive' as a domain"),
        ('support = "(0, oo)"', 'support = "(1, 0)"', "is empty"),
        ('support = "(0, oo)"', 'support = "{0, 2, ...}"', "steps of 1"),
        ('k = "(0, oo)"', "k = 2", "must be text in quotes"),
        ('k = "(0, oo)"', 'weights = "(0, oo)"', "weights is reserved"),
        ('k = "(0, oo)"', 's = "(0, oo)"', "declared twice"),
        ('s = "(0, oo)"', 's = "{1, 2, ...}"', "must be an interval"),
        ('s = "log"', 'ss = "log"', "not under \\[parameters\\]; did you mean s"),
        ("[known]", "", "needs an entry for k too"),
        ("exp(-(y/s)^k)", "exp(-(y/s)^c)", "column 34: c is not declared"),
        ("[links]", "[links", "not valid TOML.*line 12"),
    ],
)
def test_names_what_is_wrong_with_a_spec(tmp_path, old, new, cause):
    with pytest.raises(GlmsymError, match=cause):
        model_of(tmp_path, SPEC.replace(old, new))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (bytes(range(256)), "not a text file"), (b" " * 200_000, "larger")]
)
def test_refuses_files_that_are_no_spec(tmp_path, content, cause):
    with pytest.raises(GlmsymError, match=cause):
        model_of(tmp_path, content)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Normal", "gaussian"),
        ("OLS", "gaussian"),
        ("logistic", "bernoulli"),
        ("softmax", "categorical"),
        ("Zero-Truncated Poisson", "zero_truncated_poisson"),
    ],
)
def test_finds_a_family_by_any_name(written, name):
    assert load_spec(written).name == name


def test_suggests_a_misspelt_name():
    with pytest.raises(GlmsymError, match="did you mean poisson"):
        load_spec("poison")


def test_every_name_in_the_catalogue_means_one_family():
    names = [name for spec in catalogue().values() for name in (spec.name, *spec.aliases)]
    assert len(catalogue()) >= 40
    assert len(names) == len(set(names))
    assert all(stem == spec.name for stem, spec in catalogue().items())


@pytest.mark.parametrize("name", link_table())
def test_each_link_undoes_its_inverse(name):
    mu, eta = sp.symbols("mu eta", real=True)
    link, inverse = (
        read_expression(link_table()[name][key], Vocabulary({"mu": mu, "eta": eta}), name)
        for key in ("link", "inverse")
    )
    for at in (0.03, 0.4, 0.9):
        assert value(inverse, {eta: value(link, {mu: at})}) == pytest.approx(at, rel=1e-12)
