import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from panelsmith.errors import NotEstimableError
from panelsmith.parallel import workers
from panelsmith.stats.fdr import benjamini_hochberg
from panelsmith.stats.linear import linear_scan
from panelsmith.stats.shared import feature_blocks

DESIGNS = {
    "plain": {"values": "y", "classes": "two"},
    "paired": {"values": "y", "classes": "two", "blocks": "pair"},
    "adjusted": {"values": "y", "classes": "two", "covariates": "covariates"},
    "paired_adjusted": {
        "values": "y",
        "classes": "two",
        "blocks": "pair",
        "covariates": "covariates",
    },
    "three_classes": {"values": "y", "classes": "three", "covariates": "covariates"},
    "equal_variances": {"values": "alike", "classes": "three"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_scan_equals_limma(r, design):
    scan = linear_scan(**{key: getattr(r.linear, name) for key, name in DESIGNS[design].items()})
    limma, ok = getattr(r.linear, design), scan.status == "ok"
    assert_array_equal(scan.status == "too-missing", np.isnan(limma.p))
    for name in ("effect", "t", "f", "p", "ordinary_f"):
        assert_allclose(getattr(scan, name)[ok], getattr(limma, name)[ok], rtol=1e-8, atol=1e-12)
        assert np.isnan(getattr(scan, name)[~ok]).all()
    assert_allclose([1 / scan.prior_df, scan.prior_variance], limma.prior, rtol=1e-8)


def test_features_without_a_test_say_why(r):
    status = linear_scan(r.linear.y, r.linear.two).status
    assert status[:4].tolist() == ["constant", "too-missing", "too-missing", "ok"]


def test_one_feature_gets_students_t_test():
    scan = linear_scan(np.array([[1.0, 2, 3, 5, 6, 7]]), np.arange(6) > 2)
    assert_allclose([scan.effect[0, 0], scan.f[0], scan.ordinary_f[0]], [4, 24, 24])
    assert_allclose([scan.p[0], scan.ordinary_p[0]], 0.008049893, rtol=1e-6)


def test_a_covariate_that_pairs_share_changes_nothing(r):
    y, two, pair = r.linear.y, r.linear.two, r.linear.pair
    scan = linear_scan(y, two, blocks=pair, covariates=np.c_[pair * 0.1, np.full(18, 0.1)])
    assert_allclose(scan.p, linear_scan(y, two, blocks=pair).p, rtol=1e-9)


def test_designs_that_leave_nothing_to_test_are_refused(r):
    y, two = r.linear.y, r.linear.two
    for options in ({"blocks": two}, {"covariates": 3 - two[:, None]}):
        with pytest.raises(NotEstimableError, match="cannot be told apart"):
            linear_scan(y, two, **options)
    with pytest.raises(NotEstimableError, match="too few"):
        linear_scan(y[:, :2], two[:2])
    with pytest.raises(NotEstimableError, match="only one"):
        linear_scan(y, np.zeros(18))


def test_the_pool_changes_nothing():
    values = np.random.default_rng(0).random((250_000, 10), np.float32)
    assert len(feature_blocks(*values.shape)) > 2
    values[values < 0.02] = np.nan
    with workers(2) as pool:
        pooled = linear_scan(values, np.arange(10) % 2, pool=pool)
    assert_array_equal(pooled.p, linear_scan(values, np.arange(10) % 2).p)


def test_fdr_equals_r_and_leaves_out_missing_tests(r):
    assert_allclose(benjamini_hochberg(r.linear.plain.p), r.linear.fdr, rtol=1e-9)
    assert np.isnan(benjamini_hochberg(np.array([np.nan]))).all()
