"""Delayed entry and competing events, against R. See tests/reference/follow_up.R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from panelsmith.kernels.losses import cox_loss
from panelsmith.kernels.solver import solve_path
from panelsmith.stats.cox import baseline_survival, cox_fit, cox_scan, proportional_hazards
from panelsmith.stats.pairs import harrell_pairs, tally, uno_pairs
from panelsmith.stats.survival import censoring_weights, kaplan_meier

EVERY = pytest.mark.parametrize("kind", ["delayed", "competing", "both", "untied"])


def outcome(c):
    return c.time, c.status, getattr(c, "entry", None)


def risk_by(c, horizon):
    score = c.x @ cox_fit(c.x, *outcome(c)).effect
    baseline = baseline_survival(score, *outcome(c))
    return 1 - np.exp(-baseline.hazard[baseline.time <= horizon][-1] * np.exp(score))


@EVERY
def test_a_fit_and_its_predicted_risks_equal_coxph(followed, kind):
    c = getattr(followed, kind)
    fit = cox_fit(c.x, *outcome(c))
    assert_allclose(np.c_[fit.effect, fit.se], c.table, rtol=1e-6)
    assert fit.score.statistic == pytest.approx(c.score_test, rel=1e-6)
    assert_allclose(risk_by(c, followed.horizon), c.risk, rtol=1e-6)


def test_a_fit_with_competing_events_equals_crr(followed):
    c = followed.untied
    assert_allclose(cox_fit(c.x, *outcome(c)).effect, c.crr, rtol=1e-6)
    assert_allclose(risk_by(c, followed.horizon), c.crr_risk, rtol=1e-6)


@EVERY
def test_the_penalised_solver_without_a_penalty_equals_coxph(followed, kind):
    c, zero = getattr(followed, kind), np.zeros(1)
    x = np.ascontiguousarray(c.x.T, np.float32)
    path = solve_path(x[:0], x, cox_loss(*outcome(c)), zero, zero, 0, 0.0, np.zeros(3))[0]
    assert_allclose(path[0], c.table[:, 0], atol=1e-6)


@EVERY
@pytest.mark.parametrize("adjusted", [False, True])
def test_the_scan_equals_a_coxph_loop_also_with_gaps(followed, kind, adjusted):
    c = getattr(followed, kind)
    time, status, entry = outcome(c)
    scan = cox_scan(c.values, time, status, c.x[:, :2] if adjusted else None, entry=entry)
    assert_allclose(np.c_[scan.effect, scan.se], c.adjusted_scan if adjusted else c.scan, rtol=1e-6)


@EVERY
def test_the_careful_path_of_the_scan_agrees_and_finds_separation(followed, kind):
    c = getattr(followed, kind)
    time, status, entry = outcome(c)
    spared = (status == 0) & (np.arange(len(time)) % 3 == 0)
    values = np.vstack([np.where(spared, np.nan, c.values), c.values, status == 1])
    scan = cox_scan(values[6:], time, status, spared[:, None], entry=entry)
    assert scan.status.tolist() == [*["ok"] * 6, "separation"]
    without = cox_scan(values[:6], time, status, entry=entry)
    assert_allclose([scan.effect[:6], scan.se[:6]], [without.effect, without.se], rtol=1e-5)


def test_the_proportional_hazards_check_with_entry_equals_cox_zph(followed):
    c = followed.delayed
    check = proportional_hazards(cox_fit(c.x, *outcome(c)), c.x, *outcome(c))
    assert_allclose([test.statistic for test in (*check.terms, check.overall)], c.zph, rtol=1e-6)


@EVERY
def test_the_cumulative_incidence_equals_survfit_and_cuminc(followed, kind):
    c = getattr(followed, kind)
    survival, low, high = kaplan_meier(*outcome(c)).at(c.times)
    assert_allclose(1 - survival, c.incidence, rtol=1e-8)
    assert_allclose(1 - survival, getattr(c, "cuminc", c.incidence), rtol=1e-8)
    if kind != "both":
        assert_allclose(1 - np.c_[high, low], c.band, rtol=1e-6)


@EVERY
def test_weighted_events_reproduce_the_cumulative_incidence(followed, kind):
    c = getattr(followed, kind)
    time, status, entry = outcome(c)
    weights = censoring_weights(time, status, followed.horizon, entry)
    assert weights.mean() == pytest.approx(1)
    cases = (status == 1) & (time <= followed.horizon)
    assert (weights * cases).mean() == pytest.approx(c.incidence[2], rel=1e-8)


@EVERY
def test_harrells_c_equals_concordance(followed, kind):
    c = getattr(followed, kind)
    pairs = harrell_pairs(*(column[None] for column in outcome(c) if column is not None))
    wins, compared = tally(pairs, c.risk[None, None]).ravel()
    assert wins / compared == pytest.approx(c.harrell, rel=1e-8)


def test_weighted_pairs_estimate_the_concordance_of_complete_follow_up():
    rng = np.random.default_rng(0)
    score = rng.normal(size=40_000)
    ends = rng.exponential(size=(2, len(score))) / [np.exp(score), np.exp(-0.5 * score)]
    time = np.minimum(ends.min(axis=0), 1.0)
    status = np.where(time < 1, 1.0 + ends.argmin(axis=0), 0.0)
    truth = tally(harrell_pairs(time[None], status[None]), score[None, None]).ravel()
    lost = rng.exponential(1.0, len(score))
    entry = rng.uniform(-0.3, 0.5, len(score)).clip(0)
    seen = entry < np.minimum(time, lost)
    observed = np.minimum(time, lost)[seen], (status * (time <= lost))[seen], entry[seen]
    found = tally(uno_pairs(*observed), score[None, None, seen]).ravel()
    assert found[0] / found[1] == pytest.approx(truth[0] / truth[1], abs=0.005)


def test_the_death_of_the_only_patient_who_has_entered_does_not_end_the_curve():
    time, entry = np.array([1.0, 4, 5, 6, 7]), np.array([0.0, 2, 2, 2, 2])
    curve = kaplan_meier(time, np.array([1.0, 1, 0, 1, 0]), entry)
    assert curve.at(np.array([1.0, 4, 6]))[0].tolist() == [1, 0.75, 0.375]
