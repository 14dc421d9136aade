import pickle

import numpy as np
import pytest

import glmsym

pytest.importorskip("sklearn")
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from glmsym import GLMClassifier, GLMRegressor

X = np.random.default_rng(0).normal(size=(200, 3))
ETA = X @ [0.5, -0.3, 0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        GLMRegressor(),
        GLMClassifier(),
        pytest.param(GLMRegressor("poisson"), marks=pytest.mark.slow),
        pytest.param(GLMRegressor("gamma", link="log"), marks=pytest.mark.slow),
        pytest.param(GLMClassifier("bernoulli", link="probit"), marks=pytest.mark.slow),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_rates_with_exposure_as_weight():
    rng = np.random.default_rng(1)
    exposure = rng.uniform(0.5, 2, len(X))
    rate = rng.poisson(exposure * np.exp(ETA)) / exposure
    ours = GLMRegressor("poisson", ridge=5).fit(X, rate, exposure)
    theirs = PoissonRegressor(alpha=5 / exposure.sum(), solver="newton-cholesky", tol=1e-12).fit(X, rate, exposure)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)
    offset = GLMRegressor("poisson", ridge=5).fit(X, rate * exposure, offset=np.log(exposure))
    np.testing.assert_allclose(offset.predict(X, offset=np.log(exposure)), exposure * theirs.predict(X), rtol=1e-6)


@pytest.mark.parametrize("labels", [["no", "yes"], ["a", "b", "c"]])
def test_probabilities(labels):
    y = np.array(labels)[np.digitize(ETA + np.random.default_rng(2).normal(size=len(X)), [0, 1][: len(labels) - 1])]
    ours = pickle.loads(pickle.dumps(GLMClassifier().fit(X, y)))
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_separation_warns_and_still_predicts():
    with pytest.warns(ConvergenceWarning, match="no finite estimate exists for x0"):
        assert GLMClassifier().fit(X[:, :1], X[:, 0] > 0).score(X[:, :1], X[:, 0] > 0) > 0.99


def test_a_spec_in_a_pipeline_and_a_search(policies):
    spec = {"density": "exp(-y/m)/m", "support": "(0, oo)", "parameters": {"m": "(0, oo)"}, "links": {"m": "log"}}
    pipeline = make_pipeline(OneHotEncoder(), GLMRegressor(spec))
    regions, cost = policies[["region"]], policies["cost"]
    means = cost.groupby(policies["region"]).transform("mean")
    np.testing.assert_allclose(pipeline.fit(regions, cost).predict(regions), means)
    search = GridSearchCV(pipeline, {"glmregressor__ridge": [1e6, 0]}, cv=3).fit(regions, means)
    assert search.best_params_ == {"glmregressor__ridge": 0}


def test_a_second_parameter_is_estimated(policies):
    ours = GLMRegressor("negative_binomial").fit(policies[["exposure"]], policies["claims"])
    result = glmsym.fit("claims ~ exposure", policies, "negative_binomial")
    np.testing.assert_allclose(ours.predict(policies[["exposure"]]), result.fitted, rtol=1e-6)
