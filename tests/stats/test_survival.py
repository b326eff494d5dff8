import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from panelsmith.kernels.risk_sets import n_at_risk
from panelsmith.stats.survival import censoring_weights, kaplan_meier, log_rank, log_rank_statistics


def test_the_curve_and_its_band_equal_survfit(r):
    curve, survfit = kaplan_meier(r.cox.time, r.cox.event), r.cox.curve
    assert_array_equal(
        [curve.time, curve.n_at_risk, curve.n_events],
        [survfit.time, survfit.n_risk, survfit.n_event],
    )
    alive = survfit.surv > 0
    expected = np.array([survfit.surv, survfit.lower, survfit.upper])
    assert_allclose(curve.at(survfit.time[alive]), expected[:, alive], rtol=1e-9)


def test_a_curve_can_be_read_at_any_time_and_stays_finite_at_zero():
    curve = kaplan_meier(np.array([2.0, 2, 3, 5]), np.array([True, False, True, True]))
    times = np.array([0, 2, 2.5, 3, 5, 9])
    survival, low, high = curve.at(times)
    assert survival.tolist() == [1, 0.75, 0.75, 0.375, 0, 0]
    assert (low[-1], high[-1]) == (0, 1)
    assert n_at_risk(np.array([2.0, 2, 3, 5]), None, times).tolist() == [4, 4, 2, 2, 1, 0]


def test_log_rank_equals_survdiff(r):
    test, survdiff = log_rank(r.cox.time, r.cox.event, r.cox.group), r.cox.log_rank
    assert (test.statistic, test.df) == (pytest.approx(survdiff.chisq), 2)
    assert test.p == pytest.approx(np.exp(-survdiff.chisq / 2))
    assert_allclose([test.observed, test.expected], [survdiff.obs, survdiff.exp], rtol=1e-9)


def test_each_row_of_a_batch_gets_its_own_statistic(r):
    order = np.random.default_rng(0).permuted(np.tile(np.arange(90), (4, 1)), axis=1)
    high = r.cox.group[order] == np.arange(4)[:, None]  # the last row has one group only
    statistics = log_rank_statistics(r.cox.time[order], r.cox.event[order], high)
    assert_allclose(statistics, [*r.cox.log_rank_two, 0], rtol=1e-9)
    assert log_rank(r.cox.time, r.cox.event, high[3]).p == 1


def test_censoring_weights_equal_rttright(r):
    time, event = r.cox.time, r.cox.event
    assert_allclose(censoring_weights(time, event), r.cox.weights, rtol=1e-9)
    assert_allclose(censoring_weights(time, event, 6.5), r.cox.weights_by_horizon, rtol=1e-9)


def test_weighted_events_reproduce_the_curve_at_a_tied_horizon(r):
    time, event = r.cox.time, r.cox.event
    weights = censoring_weights(time, event, 3)
    assert weights.mean() == pytest.approx(1)
    assert (weights * (time > 3)).mean() == pytest.approx(kaplan_meier(time, event).at(3)[0])
