import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from panelsmith import simulate
from panelsmith.errors import NotEstimableError
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.parallel import workers
from panelsmith.stats.cox import baseline_survival, cox_fit, cox_scan, proportional_hazards


@pytest.fixture
def c(r):
    return r.cox


def test_a_fit_with_ties_equals_coxph(c):
    fit = cox_fit(c.x, c.time, c.event)
    assert_allclose(np.c_[fit.effect, fit.se, fit.p], c.table, rtol=1e-6)
    assert_allclose(np.transpose(fit.hazard_ratio), c.interval, rtol=1e-6)
    tests = [test.statistic for test in (fit.wald, fit.score, fit.likelihood_ratio)]
    assert_allclose([*tests, fit.likelihood_ratio.p], c.tests, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(c.log_likelihood, rel=1e-9)


def test_the_proportional_hazards_check_equals_cox_zph(c):
    check = proportional_hazards(cox_fit(c.x, c.time, c.event), c.x, c.time, c.event)
    table = [(test.statistic, test.df, test.p) for test in (*check.terms, check.overall)]
    assert_allclose(table, c.zph, rtol=1e-6)


def test_the_baseline_equals_basehaz(c):
    baseline = baseline_survival(c.x @ c.table[:, 0], c.time, c.event)
    shipped = SurvivalDecision(1.0, list(baseline.time), list(baseline.hazard), np.inf, 1.0, None)
    expected = np.exp(-c.baseline.hazard * np.exp(0.5))
    assert_allclose(shipped.survival(0.5, c.baseline.time), expected, rtol=1e-8)
    assert shipped.survival(0.5, 0.0) == 1


def test_redundant_terms_are_flagged_and_change_nothing(c):
    x = np.c_[np.full(90, 0.1), c.x, c.x[:, 0] - 2 * c.x[:, 1]]
    fit = cox_fit(x, c.time, c.event)
    assert fit.status.tolist() == ["redundant", *["ok"] * 4, "redundant"]
    assert_allclose(fit.weights, [0, *c.table[:, 0], 0], rtol=1e-6)
    assert fit.score.df == 4
    terms = proportional_hazards(fit, x, c.time, c.event).terms
    assert (terms[0], terms[1].p) == (None, pytest.approx(c.zph[0, 2]))


def test_a_level_without_events_separates_and_the_rest_is_fitted_without_it(c):
    spared = (c.event == 0) & (np.arange(90) < 30)
    fit = cox_fit(np.c_[spared, c.x], c.time, c.event)
    assert fit.status.tolist() == ["separation", *["ok"] * 4]
    assert np.isnan(fit.effect[0])
    assert -np.inf < fit.weights[0] < -5
    rest = cox_fit(c.x[~spared], c.time[~spared], c.event[~spared])
    assert_allclose(np.c_[fit.effect, fit.se][1:], np.c_[rest.effect, rest.se], rtol=1e-6)


def test_a_score_that_orders_every_event_separates():
    time = np.arange(1.0, 201)
    assert cox_fit(-time[:, None], time, time > 0).status.tolist() == ["separation"]


def test_degenerate_outcomes_are_explained(c):
    with pytest.raises(NotEstimableError, match="at least one event"):
        cox_fit(c.x, c.time, np.zeros(90, bool))
    same = np.ones(90)
    assert proportional_hazards(cox_fit(c.x, same, c.event), c.x, same, c.event).overall is None
    assert cox_fit(c.x[:, :0], c.time, c.event).likelihood_ratio.p == 1


@pytest.mark.parametrize("adjusted", [False, True])
def test_the_scan_equals_a_coxph_loop_also_with_gaps(c, adjusted):
    scan = cox_scan(c.values.astype(np.float32), c.time, c.event, c.x[:, :3] if adjusted else None)
    expected = c.adjusted_scan if adjusted else c.scan
    assert_allclose(np.c_[scan.effect, scan.se], expected[:, :2], rtol=1e-6)
    assert_allclose(scan.p, expected[:, 2], rtol=1e-5)


@pytest.mark.parametrize("adjusted", [False, True])
def test_the_scan_flags_features_that_have_no_estimate_and_goes_on(c, adjusted):
    features = [
        ("constant", np.full(90, 0.1)),
        ("constant", np.r_[np.nan, np.full(89, 0.7)]),
        ("too-missing", np.full(90, np.nan)),
        ("too-missing", np.where(np.arange(90) < 46, np.nan, c.x[:, 0])),
        ("separation", c.event),
        ("separation", 0.5 * c.event - c.time),
        ("separation", np.arange(90) == np.flatnonzero(c.event == 0)[0]),
        ("redundant" if adjusted else "ok", 2 * c.x[:, 1]),
        ("ok", c.x[:, 0]),
    ]
    statuses, values = zip(*features, strict=True)
    scan = cox_scan(np.array(values), c.time, c.event, c.x[:, 1:2] if adjusted else None)
    assert tuple(scan.status) == statuses
    assert_array_equal(np.isfinite(scan.p), scan.status == "ok")


def test_the_scan_finds_planted_markers_whatever_the_pool():
    cohort = simulate.survival(500, 10_000, n_markers=3, effect=0.8, correlation=0)
    time, event = (cohort.samples[name].astype(float).to_numpy() for name in ("OS.time", "OS"))
    scan = cox_scan(cohort.values, time, event)
    assert set(np.argsort(scan.p)[:3]) == set(np.flatnonzero(cohort.features["planted"]))
    with workers(2) as pool:
        assert_array_equal(cox_scan(cohort.values, time, event, pool=pool).z, scan.z)


def test_the_scan_copes_with_a_covariate_that_separates(c):
    covariates = np.c_[(c.event == 0) & (np.arange(90) < 30), c.x[:, 1]]
    scan = cox_scan(c.values, c.time, c.event, covariates)
    for feature, effect, se in zip(c.values, scan.effect, scan.se, strict=True):
        seen = ~np.isnan(feature)
        fit = cox_fit(np.c_[covariates, feature][seen], c.time[seen], c.event[seen])
        assert_allclose([effect, se], [fit.effect[-1], fit.se[-1]], rtol=1e-6, equal_nan=False)


def test_a_feature_that_every_event_lacks_is_too_missing(c):
    values = np.where(c.event == 1, np.nan, c.x.T)
    assert set(cox_scan(values, c.time, c.event, max_missing=1).status) == {"too-missing"}
