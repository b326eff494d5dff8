"""Competing events, delayed entry and risk groups, from a cohort to a validated model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import codes, survival

import panelsmith as ps
from panelsmith import report, simulate

DESIGN = {"n_features": 12, "n_markers": 2, "effect": 0.8, "event_rate": 0.6}


def others(n, **design):
    cohort = simulate.survival(n, seed=1, **DESIGN | design)
    return replace(cohort, samples=cohort.samples.rename(index=lambda name: f"new {name}"))


@pytest.fixture(scope="module")
def result():
    cohort = simulate.survival(600, competing=1.0, **DESIGN)
    return survival(cohort, competing=2, covariates="age", risk_groups=3, horizon=1000)


@pytest.fixture(scope="module")
def validated(result):
    return ps.validate(result, others(3_000, competing=1.0), endpoint="OS", competing=2)


def test_predicted_risk_is_an_incidence_that_holds_in_new_patients(validated):
    assert "survival_probability" not in validated.predictions
    assert validated.metrics["observed_to_expected"].value == pytest.approx(1, abs=0.12)
    assert validated.metrics["calibration_slope"].value == pytest.approx(1, abs=0.2)
    assert validated.metrics["brier"].high < validated.prognosis.at_horizon.null_brier


def test_counting_competing_events_as_censoring_overstates_the_risk_and_is_said_to():
    cohort = simulate.survival(600, competing=1.0, **DESIGN)
    naive = survival(cohort, merge="OS:0=0,2", horizon=1000)
    found = ps.validate(naive, others(3_000, competing=1.0), endpoint="OS", competing=2)
    assert found.metrics["observed_to_expected"].high < 0.95
    assert "competing-event" in codes(found)


def test_a_validation_measures_the_markers_against_the_covariates(validated):
    whole, alone = (validated.metrics[f"c_index_{name}"].value for name in ("combined", "clinical"))
    assert validated.gain.value == pytest.approx(whole - alone)
    assert validated.gain.low > 0.1
    assert validated.prognosis.at_horizon.net_benefit_clinical is not None


def test_risk_groups_are_a_number_or_cut_offs(result):
    assert [group.name for group in result.risk_groups] == ["low", "intermediate", "high"]
    assert [group.n for group in result.risk_groups] == pytest.approx([200] * 3, abs=30)
    scored = result.model.predict(others(300), risk_groups="0.1,0.4")
    expected = np.array(["low", "intermediate", "high"])
    places = np.searchsorted([0.1, 0.4], scored["cumulative_incidence"])
    assert scored["risk_group"].tolist() == expected[places].tolist()


def test_the_reports_draw_incidences_and_decision_curves(result, validated):
    for record in (result.record, validated.record):
        page = report.render(record)
        assert {"kaplan-meier", "calibration", "decision-curve"} <= set(page.figures)
        assert "Aalen-Johansen" in page.html


def test_ignoring_late_entry_flatters_survival_and_heeding_it_does_not():
    cohort = simulate.survival(5_000, late=0.8, **DESIGN)
    new = others(6_000)
    heeded = ps.validate(survival(cohort, entry="entry", horizon=1000), new, endpoint="OS")
    ignored = survival(cohort, horizon=1000)
    assert "unused-entry" in codes(ignored)
    assert heeded.metrics["observed_to_expected"].value == pytest.approx(1, abs=0.1)
    assert ps.validate(ignored, new, endpoint="OS").metrics["observed_to_expected"].low > 1.15


def entering_late(n, seed, effect=0.0, watched=None):
    """Constant hazards. One marker follows the entry time, and one has an ``effect``."""
    rng = np.random.default_rng(seed)
    entry = rng.uniform(-400, 1_500, n).clip(0)
    marker = rng.normal(size=n)
    ends = rng.exponential([1_200, 600], (n, 2)) * np.exp(-effect * np.outer(marker, [1, 0]))
    last = entry + watched if watched else np.full(n, 4_000)
    time = np.minimum(entry + ends.min(axis=1), last)
    columns = {"of_entry": entry / 400 + rng.normal(0, 0.3, n), "marker": marker}
    columns |= {"entered": entry, "days": time}
    return pd.DataFrame(columns).assign(cause=np.where(time < last, ends.argmin(axis=1) + 1, 0))


LATE = {"time": "days", "event": "cause", "entry": "entered", "competing": 2}


@pytest.mark.parametrize("watched", [None, 700])
def test_a_marker_of_the_entry_time_earns_nothing_beside_a_competing_event(watched):
    table = entering_late(3_000, 0, watched=watched)
    found = ps.survival(table, **LATE, features="of_entry", permutations=0, model="lasso")
    assert found.metrics["c_index"].value == pytest.approx(0.5, abs=0.025)
    assert ps.scan(table, **LATE).table["p"].min() > 0.01


def test_with_late_entry_a_true_marker_still_gives_a_cumulative_incidence_that_holds():
    found = ps.survival(entering_late(1_500, 1, 0.8), **LATE, permutations=0, horizon=800)
    assert found.panel["feature"][0] == "marker"
    assert "cause-specific" in report.render(found.record).html
    new = entering_late(20_000, 2, 0.8).assign(days=lambda t: t["days"] - t["entered"])
    observed = ((new["cause"] == 1) & (new["days"] <= 800)).mean()
    predicted = found.model.predict(new[:2_000])["cumulative_incidence"].mean()
    assert predicted == pytest.approx(observed, abs=0.04)
