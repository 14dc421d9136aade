import pickle
import re

import numpy as np
import pytest
import statsmodels.formula.api as smf

import glmsym
from glmsym import GlmsymError
from glmsym.fitting.formulas import parse_terms

pd = pytest.importorskip("pandas")
formulaic = pytest.importorskip("formulaic")

TERMS = [
    "region * smoker + age",
    "0 + region:smoker",
    "region / age - 1",
    "(region + smoker + age + exposure) ** 2",
    "C(region, contr.sum) * C(w, contr.poly)",
    "C(region, Treatment('south')):poly(age, 2) + bs(exposure, df=4)",
    "smoker:cr(age, df=3) + center(log(exposure)) + {exposure * w}",
    "C(region, levels=['south', 'east', 'north']) + scale(age)",
]


@pytest.mark.filterwarnings("ignore:No estimate")
@pytest.mark.parametrize("terms", TERMS)
def test_the_design_is_formulaics(terms, policies):
    data = policies.dropna()
    X = formulaic.model_matrix(terms, data)
    result = glmsym.fit(f"cost ~ {terms}", data)
    assert list(result.coef.index) == list(X.columns)
    np.testing.assert_allclose(X @ result.coef.fillna(0).to_numpy(), X @ np.linalg.lstsq(X, data["cost"])[0])


@pytest.mark.filterwarnings("ignore:No estimate")
@pytest.mark.parametrize("terms", [*TERMS, "I(age > 40) * as.factor(year)", "ns(age, 3)"])
def test_one_row_predicts_as_in_a_batch(terms, policies):
    result = pickle.loads(pickle.dumps(glmsym.fit(f"claims ~ {terms}", policies, "poisson", offset="log(exposure)")))
    batch = result.predict(policies, interval="confidence")
    pd.testing.assert_series_equal(batch["fit"].dropna(), result.fitted, check_names=False)
    for row in (0, 17):
        np.testing.assert_allclose(result.predict(policies.loc[row].to_dict(), interval="confidence"), batch.loc[[row]])


def test_many_levels_take_the_sparse_path():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(60, size=6000), "y": rng.poisson(5, 6000)})
    result = glmsym.fit("y ~ C(g)", data, "poisson")
    np.testing.assert_allclose(result.fitted, data.groupby("g")["y"].transform("mean"))


def test_spellings_from_r(policies):
    data = policies.rename(columns={"age": "driver.age", "exposure": "exp", "w": "car count"})
    theirs = glmsym.fit(
        "cost ~ I(driver.age^2) + exp(exp) + sqrt(`car count`) + relevel(factor(region), 'south')", data
    )
    ours = glmsym.fit("cost ~ I(age**2) + np.exp(exposure) + I(w**0.5) + C(region, Treatment('south'))", policies)
    np.testing.assert_allclose(theirs.coef, ours.coef)


def test_a_dot_is_every_other_column(policies):
    data = policies[["cost", "age", "smoker", "year"]].rename(columns=str.upper)
    assert list(glmsym.fit("log(cost) ~ . - year", data).coef.index) == ["Intercept", "AGE", "SMOKER[T.yes]"]


def test_a_declared_order_of_levels_is_kept_and_unused_ones_go(policies):
    policies["region"] = pd.Categorical(policies["region"], ["west", "south", "north", "east"])
    assert list(glmsym.fit("cost ~ region", policies).coef.index[1:]) == ["region[T.north]", "region[T.east]"]


def test_missing_values_drop_a_row_wherever_they_are(policies):
    policies.loc[0, "w"], policies.loc[1, "agent"], policies.loc[2, "year"] = np.nan, None, np.nan
    result = glmsym.fit("cost ~ I(age > 40)", policies, weights="w", cluster="agent")
    assert "Rows: 56 used, 4 dropped for missing values" in result.summary()
    assert result.predict(policies).isna().sum() == 2
    assert glmsym.fit("cost ~ I(age.fillna(0)) + I(age.isna())", policies).dropped == 0


def test_arrays_stand_in_for_columns(policies):
    by_name = glmsym.fit("claims ~ age", policies, "poisson", weights="w", offset="log(exposure)")
    offset = np.log(policies["exposure"].to_numpy())
    by_value = glmsym.fit("claims ~ age", policies, "poisson", weights=policies["w"][::-1], offset=offset)
    X = np.column_stack([np.ones(60), policies["age"]])
    bare = glmsym.fit(X, policies["claims"], "poisson", weights=policies["w"], offset=offset)
    for result, rows in ((by_value, policies), (bare, X)):
        np.testing.assert_allclose(result.coef, by_name.coef)
        assert result.null_deviance == pytest.approx(by_name.null_deviance)
        np.testing.assert_allclose(result.predict(rows, offset=offset), by_name.predict(policies))
        with pytest.raises(GlmsymError, match="give the new rows' offset"):
            result.predict(rows)


def test_context(policies):
    result = glmsym.fit("cost ~ halved(age - k)", policies, context={"halved": lambda x: x / 2, "k": 40})
    assert result.coef.iloc[1] == pytest.approx(2 * glmsym.fit("cost ~ age", policies).coef["age"])


def test_a_formula_for_each_parameter(policies):
    ways = ["cost ~ region | region", ["cost ~ region", "v ~ region"], {"m": "cost ~ region", "v": "~ region"}]
    spec = {
        "density": "exp(-(y - m)^2/(2*v)) / sqrt(2*pi*v)",
        "support": "(-oo, oo)",
        "parameters": {"m": "(-oo, oo)", "v": "(0, oo)"},
        "links": {"m": "identity", "v": "log"},
    }
    east = policies.loc[policies["region"] == "east", "cost"]
    for formula in ways:
        coef = glmsym.fit(formula, policies, spec).coef
        assert [coef["m", "Intercept"], np.exp(coef["v", "Intercept"])] == pytest.approx(
            [east.mean(), east.var(ddof=0)]
        )
    assert list(glmsym.fit("cost ~ region", policies, spec).coef["v"].index) == ["Intercept"]


def test_separation_and_aliasing_are_named(policies):
    policies.loc[policies["region"] == "south", "claims"] = 0
    with pytest.raises(glmsym.NoFiniteEstimate, match=re.escape("region[T.south]: no finite estimate")) as caught:
        glmsym.fit("claims ~ age + region", policies, "poisson")
    assert pickle.loads(pickle.dumps(caught.value)).terms == ["region[T.south]"]
    with pytest.warns(UserWarning, match="No estimate for born"):
        result = glmsym.fit("cost ~ age + year + born", policies.eval("born = year - age"), cov="HC3")
    np.testing.assert_allclose(result.se[:3], glmsym.fit("cost ~ age + year", policies, cov="HC3").se)
    assert result.aliased == ["born"]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("age + region", {}, "has no response"),
        ("cost ~", {}, "nothing after"),
        ("cost ~ age + cost", {}, "on both sides"),
        ("cost ~ age ~ w", {}, "more than one ~"),
        ("cost ~ 0", {}, "no terms"),
        ("cost ~ age +* w", {}, "cannot read the formula"),
        ("cost ~ log(age", {}, "cannot read the formula"),
        ("cost ~ lgo(age)", {}, "unknown function lgo()"),
        ("cost ~ log(region)", {}, "cannot work out log(region)"),
        ("cost ~ log(w - 1)", {}, "log(w - 1) is -inf in row"),
        ("cost ~ age | w", {}, "has 2 parts"),
        ("cost ~ age^0.5", {}, "write a power as I(x^0.5)"),
        ("cost ~ I(age * 9^9^9^9)", {}, "out of range"),
        ("cost ~ " + "*".join(f"I(age + {n})" for n in range(30)), {}, "more terms than the limit of 10,000"),
        ("region ~ age", {}, "gaussian needs numbers, but region has 3 labels"),
        ("region ~ age", {"family": "bernoulli"}, "needs two labels"),
        ("wins ~ age", {"family": "binomial"}, "the number of trials is needed"),
        ("cost ~ age", {"family": "poisson"}, "row 0: cost is"),
        ("cost ~ age", {"weights": "-w"}, "the weight in row 0 is negative"),
        ("cost ~ age", {"weights": [1, 2]}, "weights has 2 values for 60 rows"),
        ("cost ~ age", {"known": {"theta": 1}}, "has no known parameter 'theta'"),
        ("cost ~ age", {"cov": "HC9"}, "unknown covariance"),
    ],
)
def test_mistakes(formula, options, message, policies):
    with pytest.raises(GlmsymError, match=re.escape(message)):
        glmsym.fit(formula, policies, **options)


def test_new_rows_that_cannot_be_predicted(policies):
    with pytest.raises(GlmsymError, match="region is 'west' in row 1, a level that the fit has not seen"):
        glmsym.fit("cost ~ region", policies).predict({"region": ["east", "west"]})
    with pytest.raises(GlmsymError, match="no column 'age'"):
        glmsym.fit("cost ~ age", policies).predict({"region": "east"})
    with pytest.raises(GlmsymError, match="depends on the other rows"):
        glmsym.fit("cost ~ I(age - age.mean())", policies).predict(policies)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("claims ~ age + w", "used 60 and 58 rows"),
        ("wins ~ w + year", "different responses"),
        ("claims ~ region", "not a special case"),
    ],
)
def test_fits_that_cannot_be_compared(formula, message, policies):
    with pytest.raises(GlmsymError, match=message):
        glmsym.fit("claims ~ w", policies, "poisson").lr_test(glmsym.fit(formula, policies, "poisson"))


def test_cut_and_a_base_of_logarithms(policies):
    data = policies.dropna()
    result = glmsym.fit("cost ~ 0 + cut(age, c(0, 38, 45, Inf))", data)
    assert [name.split("[")[-1] for name in result.coef.index] == ["(0,38]]", "(38,45]]", "(45,Inf]]"]
    np.testing.assert_allclose(result.predict({"age": 45}), data["cost"][data["age"].between(39, 45)].mean())
    doubling, natural = (glmsym.fit(f"cost ~ {term}", data).coef.iloc[1] for term in ("log(age, 2)", "log(age)"))
    assert doubling == pytest.approx(natural * np.log(2))


@pytest.mark.parametrize(
    ("formula", "family", "cause"),
    [
        ("cost ~ age + (1 | region)", "gaussian", "random effect"),
        ("cost ~ I(age > 30 & w > 1)", "gaussian", "each comparison in brackets"),
        ("cost ~ cut(age, 3)", "gaussian", "give the breaks"),
        ("cost ~ age", "categorical", "too many to model"),
        ("region ~ age", "multinomial", "use the family categorical"),
        (None, "gaussian", "a formula is text"),
    ],
)
def test_habits_from_elsewhere_get_advice(formula, family, cause, policies):
    with pytest.raises(GlmsymError, match=cause):
        glmsym.fit(formula, policies, family)


@pytest.mark.parametrize(
    "right", ["(a + b + c + d)**3", "(a + b:c + d)**2 * e", "(a * b + c)**4 - a:b", "a / (b + c)**2"]
)
def test_interactions_are_formulaics_own_and_in_its_order(right):
    expected = [tuple(factor.expr for factor in term.factors) for term in formulaic.Formula(right)]
    assert list(parse_terms(right, list("abcde"), [], {}).terms) == [(), *expected[1:]]


@pytest.mark.parametrize("origin", [0, 3e4])
def test_inference_with_a_factor_of_many_levels_agrees_with_statsmodels(origin):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=6000), "g": rng.integers(40, size=6000), "firm": np.arange(6000) % 90})
    data["y"] = data["x"] + rng.normal(size=6000) * np.exp(data["x"] / 3)
    reference, moved = smf.ols("y ~ C(g) + x", data), data.assign(x=data["x"] + origin)
    for options, theirs in [
        ({"cov": "HC3"}, {"cov_type": "HC3"}),
        ({"cov": "HC1", "cluster": "firm"}, {"cov_type": "cluster", "cov_kwds": {"groups": data["firm"]}}),
    ]:
        result, expected = glmsym.fit("y ~ C(g) + x", moved, **options), reference.fit(**theirs)
        np.testing.assert_allclose(result.se[1:], expected.bse[1:], rtol=1e-6)
    np.testing.assert_allclose(result.leverage, expected.get_influence().hat_matrix_diag, rtol=1e-5)
