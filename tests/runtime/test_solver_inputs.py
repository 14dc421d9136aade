"""What `fit` accepts, and what it says of the rest."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from glmsym.build.cache import load_solver
from glmsym.runtime.errors import NoFiniteEstimate
from glmsym.runtime.solve import solve


@pytest.fixture(scope="module")
def poisson():
    return load_solver("poisson")


def counts(n=60):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(n), rng.integers(-3, 4, n), rng.integers(0, 2, n)])
    return X, rng.poisson(np.exp(X @ [1, 0.3, -0.5])).astype(float)


class Sliceable:
    def __init__(self, X):
        self.X, self.shape = X, X.shape

    def __getitem__(self, rows):
        return self.X[rows]


FORMS = {
    "list": np.ndarray.tolist,
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "object": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": lambda X: sparse.coo_array(X.astype(int)),
    "sliceable": Sliceable,
}


@pytest.mark.parametrize("n", [60, 90_000])
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_design_gives_the_same_fit(poisson, form, n):
    X, y = counts(n)
    plain, fit = poisson.fit(X, y), poisson.fit(FORMS[form](X), y.astype(int))
    assert fit.coef == pytest.approx(plain.coef, rel=1e-8)
    assert fit.se == pytest.approx(plain.se, rel=1e-8)
    assert fit.predict(FORMS[form](X))[:50] == pytest.approx(np.exp(X[:50] @ plain.coef))


def test_read_only_memory_maps_are_enough(poisson, tmp_path):
    X, y = counts()
    arrays = {"X": X, "y": y, "weights": np.arange(60.0), "offset": X[:, 1] ** 2 / 9, "start": np.zeros(3)}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    mapped = {name: np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in arrays}
    assert poisson.fit(**mapped).coef == pytest.approx(poisson.fit(**arrays).coef)
    assert all(np.array_equal(arrays[name], mapped[name]) for name in arrays)


@pytest.mark.parametrize("n", [60, 90_000])
@pytest.mark.parametrize(
    ("name", "value"),
    [("X", np.nan), ("X", -np.inf), ("y", np.nan), ("y", np.inf), ("y", -1), ("y", 2.5), ("weights", -1),
     ("weights", np.nan), ("weights", np.inf), ("offset", np.nan), ("offset", -np.inf)],
)  # fmt: skip
def test_the_first_bad_row_is_named(poisson, name, value, n):
    X, y = counts(n)
    data = {"X": X, "y": y, "weights": np.ones(n), "offset": np.zeros(n)}
    (X[:, 2] if name == "X" else data[name])[[41, n - 2]] = value
    with pytest.raises(poisson.InvalidData, match=f"row 41.*{name.rstrip('s')} is") as caught:
        poisson.fit(**data)
    assert (caught.value.rows, caught.value.columns) == ([41], [2] * (name == "X"))


def test_the_first_bad_row_is_first_over_all_inputs(poisson):
    X, y = counts()
    X[3, 1], y[7] = np.nan, -1
    with pytest.raises(ValueError, match="row 3, column 1"):
        poisson.fit(X, y)


def test_a_masked_value_is_not_fitted(poisson):
    X, y = counts()
    with pytest.raises(ValueError, match="row 5"):
        poisson.fit(X, np.ma.masked_array(y, np.arange(60) == 5))


def test_the_support_may_depend_on_the_row():
    binomial, X = load_solver("binomial"), np.ones((3, 1))
    with pytest.raises(ValueError, match=r"row 1: y is 4.*from 0 to 3"):
        binomial.fit(X, [4, 4, 1], trials=[5, 3, 2])
    with pytest.raises(ValueError, match="row 2: trials"):
        binomial.fit(X, [1, 1, 1], trials=[5, 3, 2.5])
    assert binomial.fit(X, [4, 1, 1], trials=[5, 3, 2]).predict([[1]]) == pytest.approx([0.6])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones(60)}, "rows and columns"),
        ({"X": np.ones((60, 0))}, "no columns"),
        ({"X": np.zeros((60, 2))}, "every column"),
        ({"X": np.ones((0, 3)), "y": []}, "no row"),
        ({"X": [["a"]] * 60}, "real numbers"),
        ({"X": np.ones((60, 1), complex)}, "real numbers"),
        ({"X": {"rate": np.ones((60, 1))}}, "keys"),
        ({"y": np.ones(59)}, "y must have shape"),
        ({"weights": np.zeros(60)}, "positive weight"),
        ({"offset": np.ones((60, 2))}, "offset must have shape"),
        ({"start": [0, 0]}, "start"),
        ({"ridge": -1}, "ridge"),
        ({"ridge": [1, 1]}, "ridge"),
        ({"method": "irls"}, "method"),
    ],
)
def test_unusable_arguments(poisson, change, message):
    with pytest.raises(poisson.InvalidData, match=message):
        poisson.fit(**dict(zip("Xy", counts(), strict=True)) | change)


def test_a_row_without_weight_is_dropped_whatever_it_holds():
    gamma, (X, y) = load_solver("gamma", "inverse"), counts()
    y, weights = y + 1, np.arange(60.0) % 3
    dropped = gamma.fit(X[weights > 0], y[weights > 0], weights=weights[weights > 0])
    X[0], X[3, 1], y[6] = np.nan, 1e9, -1
    fit = gamma.fit(X, y, weights=weights)
    for name in ("coef", "se", "dispersion", "deviance", "log_likelihood"):
        assert getattr(fit, name) == pytest.approx(getattr(dropped, name), rel=1e-12)


def test_errors_survive_pickling():
    with pytest.raises(NoFiniteEstimate) as caught:
        solve(load_solver("poisson").FAMILY, [[1, 0], [1, 0], [1, 1]], [2, 3, 0])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.columns, copy.reason) == (str(caught.value), [1], caught.value.reason)


def test_log_likelihood_never_comes_from_changed_data(poisson):
    X, y = counts()
    expected, fit = poisson.fit(X, y).log_likelihood, poisson.fit(X, y)
    X[:], y[:] = 0, 0
    assert fit.log_likelihood == expected

    X, y = counts(90_000)
    fit = poisson.fit(X, y)
    y[0] += 1
    with pytest.raises(ValueError, match="changed since the fit"):
        _ = fit.log_likelihood


def test_predict_checks_its_design(poisson):
    fit = poisson.fit(*counts())
    assert fit.predict([[1, 0, 0]], offset=[np.log(2)]) == pytest.approx(2 * np.exp(fit.coef[:1]))
    assert fit.predict(np.ones((0, 3))).shape == (0,)
    with pytest.raises(ValueError, match="3 columns"):
        fit.predict([[1, 0]])
