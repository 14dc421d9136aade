import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import glmsym
from glmsym.build.cache import load_solver
from glmsym.runtime.errors import InvalidData

ROWS, ROUNDS = 1200, 15
XGBOOST = {"max_depth": 3, "eta": 0.3, "nthread": 1}
LIGHTGBM = {"num_leaves": 8, "learning_rate": 0.3, "verbose": -1, "num_threads": 1}

rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 3))
SIGNAL = 0.8 * np.tanh(X[:, 0]) - 0.6 * (X[:, 1] > 0)
WEIGHTS = rng.uniform(0.3, 3, ROWS)
TRIALS = rng.integers(1, 12, ROWS)
SHARES = special.softmax(np.column_stack([2 * SIGNAL, -SIGNAL, 0 * SIGNAL]), axis=1)
CLASSES = rng.multinomial(1, SHARES).argmax(axis=1)

# Each library's name for it, and what it multiplies the curvature by.
BUILT_IN = {
    "poisson": (rng.poisson(np.exp(SIGNAL)), "count:poisson", "poisson", np.exp(0.7)),
    "bernoulli": (rng.binomial(1, special.expit(SIGNAL - 0.5)), "binary:logistic", "binary", 1.0),
}
OTHERS = {
    "negative_binomial": (None, {"theta": 2.5}, rng.negative_binomial(2.5, 2.5 / (2.5 + np.exp(1 + SIGNAL)))),
    "bernoulli": ("cauchit", {}, rng.binomial(1, stats.cauchy.cdf(2 * SIGNAL))),
    "binomial": (None, {"trials": TRIALS}, rng.binomial(TRIALS, special.expit(SIGNAL))),
    "gaussian_2": (None, {}, rng.normal(SIGNAL, np.exp(X[:, 2] / 3))),
    "student_t": (None, {"df": 4.0}, 2 * SIGNAL + rng.standard_t(4, ROWS)),
    "multinomial": (None, {}, rng.multinomial(TRIALS, SHARES)),
    "dirichlet": (None, {}, np.array([rng.dirichlet(2 + 8 * shares) for shares in SHARES])),
}


@pytest.fixture
def xgboost():
    return pytest.importorskip("xgboost")


@pytest.fixture
def lightgbm():
    return pytest.importorskip("lightgbm")


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("family", BUILT_IN)
def test_xgboost_reproduces_its_own_objective(xgboost, family, weights):
    y, name, _, damping = BUILT_IN[family]
    objective, data = load_solver(family).xgboost_objective(damping=damping), xgboost.DMatrix(X, y, weight=weights)
    settings, theirs, ours = XGBOOST | {"max_delta_step": 0.7}, {}, {}
    options = {"evals": [(data, "train")], "verbose_eval": False}
    own = settings | {"objective": name, "base_score": np.average(y, weights=weights)}
    built_in = xgboost.train(own, data, ROUNDS, evals_result=theirs, **options)
    custom = xgboost.train(
        settings | {"base_score": objective.start(y, weights), "disable_default_eval_metric": True},
        data,
        ROUNDS,
        obj=objective,
        custom_metric=objective.metric,
        evals_result=ours,
        **options,
    )
    np.testing.assert_allclose(objective.mean(custom.predict(data)), built_in.predict(data), rtol=1e-5)
    np.testing.assert_allclose(ours["train"]["loss"], *theirs["train"].values(), rtol=1e-5)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("family", BUILT_IN)
def test_lightgbm_reproduces_its_own_objective(lightgbm, family, weights):
    y, _, name, damping = BUILT_IN[family]
    objective = load_solver(family).lightgbm_objective(damping=damping)
    start = objective.start(y, weights)
    built_in = lightgbm.train(LIGHTGBM | {"objective": name}, lightgbm.Dataset(X, y, weight=weights), ROUNDS)
    data = lightgbm.Dataset(X, y, weight=weights, init_score=np.full(ROWS, start))
    custom = lightgbm.train(LIGHTGBM | {"objective": objective}, data, ROUNDS)
    np.testing.assert_allclose(objective.mean(start + custom.predict(X)), built_in.predict(X), rtol=1e-5)


def test_softmax_reproduces_xgboosts(xgboost):
    objective, data = load_solver("categorical").xgboost_objective(damping=2), xgboost.DMatrix(X, CLASSES)
    data.set_base_margin(np.tile(objective.start(CLASSES), (ROWS, 1)))
    built_in = xgboost.train(XGBOOST | {"objective": "multi:softprob", "num_class": 3}, data, ROUNDS)
    custom = xgboost.train(XGBOOST | {"num_target": 3}, data, ROUNDS, obj=objective)
    np.testing.assert_allclose(objective.mean(custom.predict(data)), built_in.predict(data), rtol=1e-4)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("family", OTHERS)
def test_a_family_that_neither_offers_lowers_its_held_out_loss(library, family):
    package, (link, known, y) = pytest.importorskip(library), OTHERS[family]
    objective = getattr(load_solver(family, link), f"{library}_objective")(y=y, **known)
    fitted, held_out = np.split(np.arange(ROWS), [900])
    start, history = objective.start(fitted), {}
    margins = np.tile(start, (ROWS, 1)).squeeze()
    if library == "xgboost":
        train, test = (package.DMatrix(X[rows], rows) for rows in (fitted, held_out))
        settings = XGBOOST | {"base_score": start, "num_target": np.size(start), "disable_default_eval_metric": True}
        options = {"custom_metric": objective.metric, "evals_result": history, "verbose_eval": False}
        package.train(settings, train, ROUNDS, evals=[(test, "test")], obj=objective, **options)
    else:
        train, test = (package.Dataset(X[rows], rows, init_score=margins[rows]) for rows in (fitted, held_out))
        settings = LIGHTGBM | {"objective": objective, "num_class": np.size(start), "learning_rate": 0.15}
        package.train(
            settings, train, ROUNDS, [test], ["test"], objective.metric, callbacks=[package.record_evaluation(history)]
        )
    assert history["test"]["loss"][-1] < objective.loss(held_out, margins[held_out]) - 0.03


def test_the_scikit_learn_estimators(xgboost, lightgbm):
    _, known, y = OTHERS["negative_binomial"]
    module = load_solver("negative_binomial")
    objective = module.xgboost_objective(**known)
    start = objective.start(y, WEIGHTS)
    before = objective.loss(y, np.full(ROWS, start), WEIGHTS)
    model = xgboost.XGBRegressor(objective=objective.sklearn, eval_metric=objective.loss, base_score=start, n_jobs=1)
    model.fit(X, y, sample_weight=WEIGHTS, eval_set=[(X, y)], sample_weight_eval_set=[WEIGHTS], verbose=False)
    after = objective.loss(y, model.predict(X), WEIGHTS)
    assert model.evals_result()["validation_0"]["loss"][-1] == pytest.approx(after, rel=1e-5)
    assert after < before - 0.1

    objective = module.lightgbm_objective(**known)
    model = lightgbm.LGBMRegressor(objective=objective.sklearn, verbose=-1, n_jobs=1)
    model.fit(X, y, WEIGHTS, np.full(ROWS, start), eval_X=X, eval_y=y, eval_metric=objective.sklearn_metric)
    after = objective.loss(y, start + model.predict(X), WEIGHTS)
    assert model.evals_result_["training"]["loss"][-1] == pytest.approx(after, rel=1e-5)
    assert after < before - 0.1


@given(st.floats(-20, 20), st.floats(-3, 3), st.floats(-50, 50), st.floats(0, 5))
def test_curvature_is_never_negative_and_weights_multiply(location, log_scale, y, weight):
    for family, link, known, label, margin in [
        ("bernoulli", "cauchit", {}, float(y > 0), location),
        ("gaussian", "log", {"dispersion": 2.0}, y, log_scale),
        ("student_t", None, {"df": 3.0}, y, [location, log_scale]),
    ]:
        objective = load_solver(family, link).xgboost_objective(**known)
        plain = objective.sklearn([label], [margin])
        assert np.all(plain[1] >= 0)
        np.testing.assert_allclose(
            objective.sklearn([label], [margin], [weight]), weight * np.array(plain), atol=1e-300
        )


def test_the_start_honours_weights_and_an_offset():
    y, exposure = BUILT_IN["poisson"][0], TRIALS / 4
    start = load_solver("poisson").xgboost_objective().start(y, WEIGHTS, np.log(exposure))
    assert start == pytest.approx(np.log(WEIGHTS @ y / (WEIGHTS @ exposure)))


@pytest.mark.parametrize(
    ("family", "known", "y", "margin", "complaint"),
    [
        ("poisson", {}, [1, -2], [0, 0], "row 1: y is -2.0, but must be a whole number"),
        ("poisson", {}, [1, 2], [0, 800], "row 1: the margin 800.0 is outside"),
        ("poisson", {"theta": 1}, [1], [0], "no known parameter theta"),
        ("gamma", {}, [1, 2], [1, -0.5], "row 1: the margin -0.5 is outside"),
        ("negative_binomial", {}, [1], [0], "needs its known parameter theta"),
        ("negative_binomial", {"theta": -1}, [1, 2], [0, 0], "theta is -1.0"),
        ("binomial", {"trials": [3, 4, 5]}, [1, 2], [0, 0], "trials was given for 3 rows"),
        ("gaussian_2", {}, [1, 2], [0, 0], "num_target or LightGBM's num_class to 2"),
    ],
)
def test_bad_input_is_named(family, known, y, margin, complaint):
    with pytest.raises(InvalidData, match=complaint):
        load_solver(family).lightgbm_objective(**known).sklearn(y, margin)


def test_a_standalone_module_needs_neither_glmsym_nor_a_booster(tmp_path):
    glmsym.derive("poisson").generate(tmp_path / "counts.py")
    script = (
        "import sys, counts; print(*counts.xgboost_objective().sklearn([3], [0.0]), "
        "{'glmsym', 'xgboost', 'lightgbm'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout == "[-2.] [1.] set()\n"
