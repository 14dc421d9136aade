import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glmsym

pd = pytest.importorskip("pandas")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

FORMULA = "claims ~ region * smoker + poly(age, 2) + C(year)"
OPTIONS = {"family": "poisson", "offset": "log(exposure)", "weights": "w", "cluster": "agent"}


@pytest.fixture
def data(policies):
    """Sorted, so that most partitions lack most levels."""
    return policies.sort_values("region", ascending=False, ignore_index=True)


def assert_same(result, expected):
    pd.testing.assert_frame_equal(result.table(), expected.table(), rtol=1e-7)
    for name in ("deviance", "null_deviance", "aic", "n", "dropped"):
        assert getattr(result, name) == pytest.approx(getattr(expected, name), rel=1e-9)


def test_a_dataframe(data):
    frame = dd.from_pandas(data, npartitions=7)
    result, expected = (
        glmsym.fit(FORMULA, frame[frame["region"] != "south"], **OPTIONS),
        glmsym.fit(FORMULA, data[data["region"] != "south"], **OPTIONS),
    )
    assert_same(result, expected)
    np.testing.assert_allclose(result.predict(frame.loc[30:]).compute(), expected.predict(data[30:]))
    np.testing.assert_allclose(result.residuals().compute(), expected.residuals(), atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "family"), [("region ~ age", "categorical"), ("claims ~ region", "negative_binomial")]
)
def test_several_predictors(formula, family, data):
    assert_same(glmsym.fit(formula, dd.from_pandas(data, npartitions=4), family), glmsym.fit(formula, data, family))


def test_arrays(data):
    X, y, w = (
        np.column_stack([np.ones(60), data["age"], data["exposure"]]),
        data["cost"].to_numpy(),
        data["w"].to_numpy(),
    )
    result = glmsym.fit(da.from_array(X, (16, 2)), da.from_array(y, 25), "gamma", link="log", weights=w, cov="HC3")
    assert_same(result, glmsym.fit(X, y, "gamma", link="log", weights=w, cov="HC3"))


def test_errors_name_their_place(data):
    data.loc[50, "claims"] = -1
    frame = dd.from_pandas(data, npartitions=4)
    with pytest.raises(glmsym.GlmsymError, match="row 50: claims is -1"):
        glmsym.fit("claims ~ w", frame, "poisson")
    stray = data.assign(year=data["year"].astype(str).mask(data.index == 55, "2OO3"))
    with pytest.raises(glmsym.GlmsymError, match="column 'year' holds whole numbers, but also '2OO3'"):
        glmsym.fit("cost ~ year", dd.from_pandas(stray, npartitions=4))
    with pytest.raises(glmsym.GlmsymError, match="from one partition to the next"):
        glmsym.fit("cost ~ I(w / w.max())", frame)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker(data, tmp_path):
    dd.from_pandas(data, npartitions=6).to_parquet(tmp_path / "data")
    expected = glmsym.fit(FORMULA, data, **OPTIONS)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        frame = dd.read_parquet(tmp_path / "data")
        assert_same(glmsym.fit(FORMULA, frame, **OPTIONS), expected)

        def finished():
            return sum(prefix.state_counts["memory"] for prefix in list(cluster.scheduler.task_prefixes.values()))

        victim, before = next(iter(client.run(os.getpid).values())), finished()
        with ThreadPoolExecutor(1) as pool:
            fitting = pool.submit(glmsym.fit, FORMULA, frame, **OPTIONS)
            while finished() < before + 45 and not fitting.done():  # by then the solver is making its passes
                time.sleep(0.001)
            assert not fitting.done()
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
            assert_same(fitting.result(timeout=90), expected)
        assert victim not in client.run(os.getpid).values()
