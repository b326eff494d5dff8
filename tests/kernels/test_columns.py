import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelsmith.kernels.columns import reaching
from panelsmith.learners.matrix import Matrix


@given(st.integers(2, 400), st.integers(0, 99), st.sampled_from([1, 2, 6]), st.booleans())
def test_medians_equal_numpys_with_ties_gaps_and_sorted_input(n, seed, decimals, rising):
    rng = np.random.default_rng(seed)
    values = rng.random((8, n)).round(decimals).astype(np.float32)
    values = np.sort(values) if rising else values
    values[:, 1:][rng.random((8, n - 1)) < 0.3] = np.nan
    x = Matrix.of(values)
    np.testing.assert_allclose(x.medians(x.features), np.nanmedian(values, axis=1), rtol=1e-6)


def test_standardising_fills_with_the_median_of_the_window_alone():
    values = np.random.default_rng(0).random((40, 50), np.float32)
    values[::3, 4:8] = np.nan
    rows = np.arange(0, 50, 2)
    x = Matrix.of(values).rows(rows)
    seen = values[:, rows].astype(float)
    filled = np.where(np.isnan(seen), np.nanmedian(seen, axis=1, keepdims=True), seen)
    z, means, sds = x.standardized(x.features)
    np.testing.assert_allclose(means, filled.mean(axis=1), rtol=1e-6)
    np.testing.assert_allclose(sds, filled.std(axis=1), rtol=1e-6)
    np.testing.assert_allclose(z, (filled - means[:, None]) / sds[:, None], atol=1e-5)


@pytest.mark.parametrize(
    ("row", "usable"),
    [
        ([0.1] * 10, False),
        ([1e6 + 0.1] * 10, False),
        ([0.5, 0.501] * 5, False),
        ([np.nan] * 10, False),
        ([np.nan] * 3 + [0.1, 0.9] * 3 + [0.5], False),
        ([np.nan] * 2 + [0.1, 0.9] * 4, True),
    ],
)
def test_constant_and_mostly_missing_features_are_unusable(row, usable):
    x = Matrix.of(np.array([row]), min_sd=0.01)
    z, _, sds = x.standardized(x.features)
    assert (sds[0] > 0) == usable == z.any()
    assert np.isfinite(z).all()


@pytest.mark.parametrize("width", [1, 63, 64, 200])
def test_reaching_finds_exactly_the_scores_beyond_their_cut(width):
    scores = np.random.default_rng(width).normal(size=(5, width)).astype(np.float32)
    cuts = np.abs(scores[:, 0]).copy()
    rows, features, sizes = reaching(scores, cuts, np.arange(width, dtype=np.uint32))
    expected = np.nonzero(np.abs(scores) >= cuts[:, None])
    assert (rows.tolist(), features.tolist()) == tuple(v.tolist() for v in expected)
    assert (sizes == np.abs(scores[expected])).all()
