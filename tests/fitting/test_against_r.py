"""reference.R made the data and the answers."""

import json
from pathlib import Path

import numpy as np
import pytest

import glmsym

R = json.loads(Path(__file__).with_name("reference.json").read_text())
NEW = {"region": ["south", "north"], "smoker": ["yes", "no"], "age": [33, 61], "exposure": [1, 2.5]}
MODELS = {
    "poisson": ("claims ~ region + age", {"family": "poisson", "offset": "log(exposure)"}),
    "gamma": ("cost ~ smoker * log(age) + region", {"family": "gamma", "link": "log", "weights": "w"}),
    "gaussian": ("cost ~ region + poly(age, 2)", {"weights": "w"}),
    "binomial": ("cbind(wins, tries - wins) ~ age + smoker", {"family": "binomial"}),
    "probit": ("lapsed ~ age + region", {"family": "bernoulli", "link": "probit"}),
    "no_intercept": ("claims ~ 0 + age + offset(log(exposure))", {"family": "poisson"}),
    "negative_binomial": ("claims ~ region + age + offset(log(exposure))", {"family": "negative_binomial"}),
}
each_model = pytest.mark.parametrize("name", MODELS)


def fit(name, data, **more):
    formula, options = MODELS[name]
    return glmsym.fit(formula, data, **options, **more)


def agree(ours, theirs):
    np.testing.assert_allclose(np.ravel(ours), np.array(theirs, float), rtol=2e-6, atol=1e-12)


@each_model
def test_summary_figures(name, policies):
    result = fit(name, policies)
    names = ["coef", "se", "p_values", "dispersion", "deviance", "null_deviance", "df_residual", "df_null"]
    # R's gamma likelihood is not at its maximum over the dispersion.
    for figure in names + ["aic", "bic"] * (name != "gamma"):
        agree(getattr(result, figure), R[name][figure])
    assert (result.n, result.dropped) == (58, 2)


@each_model
def test_rows(name, policies):
    result = fit(name, policies)
    agree(result.fitted[:4], R[name]["fitted"])
    agree(result.leverage[:4], R[name]["leverage"])
    for kind in ("deviance", "pearson", "response", "working"):
        agree(result.residuals(kind)[:4], R[name][f"{kind}_residuals"])


@each_model
def test_sandwich(name, policies):
    for kind in ("HC0", "HC1", "HC2", "HC3"):
        agree(fit(name, policies, cov=kind).se, R[name][kind])
        agree(fit(name, policies, cov=kind, cluster="agent").se, R[name][f"clustered_{kind}"])
    agree(fit(name, policies, cluster=["agent", "year"]).se, R[name]["two_way"])


@each_model
def test_prediction(name, policies):
    result = fit(name, policies)
    agree(result.predict(NEW), R[name]["mean"])
    link = result.predict(NEW, type="link", interval="confidence")
    critical = (result.conf_int()["upper"] - result.coef).iloc[0] / result.se.iloc[0]
    agree(link["fit"], R[name]["link"])
    agree((link["upper"] - link["fit"]) / critical, R[name]["link_se"])


def test_quasi_poisson(policies):
    result = glmsym.fit("claims ~ region + age", policies, "quasipoisson", offset="log(exposure)")
    for figure in ("se", "p_values", "dispersion", "aic"):
        agree(getattr(result, figure), R["quasi"][figure])


def test_theta_is_estimated(policies):
    agree(fit("negative_binomial", policies).estimated["theta"][0], R["negative_binomial"]["theta"])


def test_likelihood_ratio(policies):
    test = glmsym.fit("claims ~ age", policies, "poisson", offset="log(exposure)").lr_test(fit("poisson", policies))
    agree([test.statistic, test.df, test.p_value], R["others"]["lr_test"])


def test_gaussian_prediction_interval_is_that_of_lm(policies):
    result = glmsym.fit("cost ~ region + age", policies)
    agree(result.predict(NEW, interval="prediction", level=0.9), R["others"]["prediction_interval"])


def test_natural_spline(policies):
    agree(glmsym.fit("cost ~ ns(age, 4)", policies).predict({"age": [10, 33, 61]}), R["others"]["spline"])


def test_classes(policies):
    result = glmsym.fit("region ~ age", policies, "categorical")
    assert list(result.coef.columns) == ["east", "north"]
    for ours, key in ((result.coef, "coef"), (result.se, "se"), (result.aic, "aic")):
        np.testing.assert_allclose(np.ravel(ours), R["others"][f"classes_{key}"], rtol=1e-4)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("wins ~ age + smoker", {"known": {"trials": "tries"}}), ("wins / tries ~ age + smoker", {"weights": "tries"})],
)
def test_other_ways_to_give_trials(formula, options, policies):
    result = glmsym.fit(formula, policies, "binomial", cov="HC3", **options)
    for ours, key in ((result.coef, "coef"), (result.se, "HC3"), (result.aic, "aic")):
        agree(ours, R["binomial"][key])
