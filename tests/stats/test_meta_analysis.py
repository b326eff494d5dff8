import numpy as np
import pytest

from panelsmith.describe import pooling
from panelsmith.outcomes.amounts.agreement import linear_effects
from panelsmith.resampling.estimate import Estimate
from panelsmith.stats import influence
from panelsmith.stats.logistic import logistic_effects
from panelsmith.stats.meta_analysis import random_effects
from panelsmith.stats.pairs import harrell_pairs, status_pairs


@pytest.mark.parametrize("case", range(5))
def test_random_effects_are_metafors(pooled_in_r, case):
    r = pooled_in_r.meta[case]
    fit = random_effects(r.effects, r.variances)
    assert fit.mean + np.array([0, -1, 1]) * fit.margin == pytest.approx(r.estimate, abs=1e-6)
    assert (fit.tau2, fit.i2, fit.p) == pytest.approx((r.tau2, r.i2, r.p), abs=1e-6)
    assert fit.weights == pytest.approx(r.weights, abs=1e-6)
    if len(r.effects) == 2:
        assert fit.prediction_margin is None
    else:
        assert fit.mean + fit.prediction_margin == pytest.approx(r.prediction[1], abs=1e-5)


@pytest.mark.parametrize("case", range(3), ids=["plain", "late entry", "competing events"])
def test_concordance_and_its_paired_error_are_rs(pooled_in_r, case):
    r = pooled_in_r.follow_up[case]
    pairs = harrell_pairs(r.time[None], r.status[None], r.entry[None])
    batches = r.batch.astype(int)
    groups = r.group.astype(int)
    first = influence.concordance(pairs, r.score, batches)
    second = influence.concordance(pairs, r.other, batches)
    assert (first.value, first.se(groups)) == pytest.approx((r.concordance, r.se))
    assert (first - second).se(groups) == pytest.approx(r.se_of_difference)


def test_auc_odds_ratios_and_slopes_are_rs(pooled_in_r):
    r = pooled_in_r.terms
    rows = np.arange(len(r.case))
    auc = influence.concordance(status_pairs(r.case[None]), r.score, 0 * rows)
    assert (auc.value, auc.se(rows)) == pytest.approx(r.auc)
    terms = np.column_stack([r.age, r.score])
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0, ddof=1)
    assert np.array(logistic_effects(terms, r.case))[:, 1] == pytest.approx(r.logistic)
    assert np.array(linear_effects(terms, r.amount))[:, 1] == pytest.approx(r.linear)


def test_a_term_that_separates_or_repeats_has_no_error(pooled_in_r):
    r = pooled_in_r.terms
    lone_case = 1.0 * (np.arange(len(r.case)) == r.case.argmax())
    errors = logistic_effects(np.column_stack([lone_case, r.score, r.score]), r.case)[1]
    assert np.isnan(errors).tolist() == [True, False, True]
    assert np.isnan(linear_effects(np.column_stack([r.score, -r.score]), r.amount)[1][1])


def test_the_error_of_a_correlation_is_the_jackknifes():
    random = np.random.default_rng(0)
    score = random.normal(size=300)
    y = score + random.standard_t(5, size=300)
    rows = np.arange(300)
    found = influence.correlation(y, score, 0 * rows)
    without_one = [np.corrcoef(y[rows != k], score[rows != k])[0, 1] for k in rows]
    assert found.value == pytest.approx(np.corrcoef(y, score)[0, 1])
    assert found.se(rows) == pytest.approx(np.std(without_one) * np.sqrt(299), rel=0.05)


def test_perfect_cohorts_pool_to_a_perfect_figure_that_is_not_certain():
    perfect = [Estimate(1.0, 0.85, 1.0)] * 3
    found = pooling.pooled(perfect, pooling.LOGIT)
    assert found.value == found.high == 1
    assert 0.5 < found.low < 0.99
    mixed = pooling.pooled([*perfect, Estimate(0.9, 0.8, 0.953)], pooling.LOGIT)
    assert mixed.low < 0.9 < mixed.value < 1


def test_cohorts_that_agree_by_luck_are_not_reported_as_certain():
    alike = [Estimate(value, value - 0.08, value + 0.07) for value in (0.699, 0.700, 0.701)]
    found = pooling.meta_analysis(alike, pooling.LOGIT).record("auc")
    assert found.high - found.low < 0.01
    reported = pooling.pooled_metrics([{"auc": each} for each in alike])["auc"]
    assert reported == found.estimate
    assert (reported.low, reported.high) == pytest.approx((0.655, 0.742), abs=0.003)
    assert found.prediction_low <= reported.low
