import numpy as np
import pytest
from sklearn.decomposition import PCA

from crosswire.data import rows as rows_module
from crosswire.data import whitening
from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener, whiten
from crosswire.errors import InputError

METHODS = ["zca", "pca", "ica"]


def correlated(count=600, width=12, seed=0):
    mixing = np.random.default_rng(9).normal(size=(width, width)) + 3 * np.eye(width)
    return np.float32(np.random.default_rng(seed).laplace(size=(count, width)) @ mixing + 50)


def fit(rows, method, regulariser=1e-6):
    return Whitener.fit(lambda: np.array_split(rows, 3), method, regulariser)


@pytest.mark.parametrize("method", METHODS)
def test_whitened_rows_have_unit_covariance(method):
    rows = correlated()
    white = fit(rows, method).transform(rows)
    np.testing.assert_allclose(white.T @ white / len(white), np.eye(12), atol=2e-3)


def test_zca_keeps_the_axes_and_the_regulariser_counts_mean_eigenvalues():
    rows = correlated()
    whitener = fit(rows, "zca", 2.0)
    np.testing.assert_allclose(whitener.forward, whitener.forward.T, atol=1e-6)
    variances = np.linalg.eigvalsh(np.cov(rows.T))
    kept = variances / (variances + 2 * variances.mean())
    after = np.linalg.eigvalsh(np.cov(whitener.transform(rows).T, bias=True))
    np.testing.assert_allclose(after, kept / kept.mean(), rtol=1e-3)


def test_pca_matches_scikit_learn_up_to_sign():
    rows = correlated()
    expected = PCA(whiten=True).fit_transform(rows.astype(float))
    np.testing.assert_allclose(abs(fit(rows, "pca").transform(rows)), abs(expected), atol=0.01)


def test_ica_unmixes_peaked_and_flat_sources_from_a_sample_of_rows(monkeypatch):
    monkeypatch.setattr(whitening, "ICA_ROWS", 5000)
    generator = np.random.default_rng(0)
    sources = np.hstack([generator.laplace(size=(9000, 5)), generator.random((9000, 5))])
    mixed = np.float32(sources @ generator.normal(size=(10, 12)))  # two directions are empty

    def match(method):
        found = fit(mixed, method).transform(mixed)
        return np.abs(np.corrcoef(sources.T, found.T)[:10, 10:]).max(axis=1)

    assert match("ica").min() > 0.98
    assert match("pca").min() < 0.8


@pytest.mark.parametrize("method", ["none", *METHODS])
def test_a_prepared_folder_is_fitted_on_train_alone_and_invertible(method, tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "_CHUNK_VALUES", 1000)
    splits = {"train": correlated(), "test": 3 * correlated(90, seed=1), "valid": correlated(1)}
    for split, rows in splits.items():
        np.save(tmp_path / f"{split}.npy", rows)
    Layout(splits["train"].shape[1:], "t").save(tmp_path)
    whiten(tmp_path, tmp_path / "prepared", method, 0.5)
    whitener = Whitener.load(tmp_path / "prepared/whitener.npz")
    for split, rows in splits.items():
        prepared = np.load(tmp_path / f"prepared/{split}.npy")
        assert prepared.dtype == np.float32
        np.testing.assert_allclose(prepared, whitener.transform(rows), atol=1e-4)
        np.testing.assert_allclose(whitener.inverse_transform(prepared), rows, atol=1e-3)
    train = np.load(tmp_path / "prepared/train.npy")
    if method == "none":
        assert np.array_equal(train, splits["train"])
    else:
        assert abs(train.mean(axis=0)).max() < 1e-4
        assert train.var() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_fewer_rows_than_columns_do_not_blow_up_new_rows(method):
    whitener = fit(correlated(30, 40), method, 0.1)
    assert whitener.transform(correlated(200, 40, seed=1)).var() < 10


@pytest.mark.parametrize(("scale", "reason"), [(0, "all the same"), (1e30, "too large")])
def test_rows_that_cannot_be_whitened_are_refused(scale, reason):
    with pytest.raises(InputError, match=reason):
        fit(correlated() * np.float32(scale), "zca")
