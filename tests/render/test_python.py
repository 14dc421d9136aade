import pickle

import pytest
import sympy as sp

import glmsym

eta, y = sp.symbols("eta y")


def test_roles_are_plain_sympy_expressions():
    derivation = glmsym.derive("poisson")
    assert derivation.log_partition == sp.exp(eta)
    assert derivation.log_likelihood.diff(eta) == derivation.gradient == y - sp.exp(eta)
    assert derivation.exponential_family
    assert "hessian" in dir(derivation)
    assert repr(derivation) == "<Derivation of 'poisson', link='canonical'>"


def test_several_entries_make_a_matrix():
    derivation = glmsym.derive("gaussian_2")
    difference = derivation.gradient.jacobian(sp.symbols("eta1 eta2")) - derivation.hessian
    assert sp.simplify(difference) == sp.zeros(2)


def test_a_missing_role_is_named():
    with pytest.raises(AttributeError, match="did you mean gradient"):
        _ = glmsym.derive("poisson").gradiant
    with pytest.raises(glmsym.GlmsymError, match="has no natural_parameter"):
        glmsym.derive("student_t").latex("natural_parameter")


def test_the_latex_of_one_quantity():
    derivation = glmsym.derive("bernoulli")
    assert derivation.latex("log_partition") == r"\log(1 + e^{\eta})"
    assert derivation.latex("log_partition", notation="statistics") == r"\log(1 + e^{\theta})"
    assert derivation.latex("variance_function") == r"\mu (1 - \mu)"


@pytest.mark.parametrize("family", ["gamma", "categorical", "beta", "zero_inflated_poisson"])
def test_every_quantity_has_latex_that_compiles(family, pdflatex):
    derivation = glmsym.derive(family)
    formulas = [derivation.latex(role) for role, value in derivation.roles.items() if value is not None]
    boxes = "".join(rf"\sbox0{{${formula}$}}" for formula in formulas)
    assert pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{boxes}.\end{{document}}"
    )


def test_a_notebook_gets_dollar_signs():
    markdown = glmsym.derive("categorical")._repr_markdown_()
    assert "$$\n" in markdown
    assert "```" not in markdown
    assert "$`" not in markdown


def test_documents_from_python(tmp_path):
    derivation = pickle.loads(pickle.dumps(glmsym.derive("poisson")))
    derivation.save(tmp_path / "part.tex", notation="bishop", fragment=True)
    saved = (tmp_path / "part.tex").read_text("utf-8")
    assert saved.startswith(derivation.document("latex", notation="bishop", fragment=True))
    assert r"\documentclass" not in saved
