"""A study of the planned size gives intervals of the planned width, in simulation."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri
from scipy.stats import binomtest, mannwhitneyu
from sklearn.linear_model import LogisticRegression
from support import classify, small, survival
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app

STUDIES = 400  # an SD from so many is known to 3.5%, so 12% is over three standard errors


def studies(plan, measure, auc):
    """Outcomes and calibrated log-odds of simulated studies of the size that `measure` needs."""
    rng = np.random.default_rng(0)
    n = int(plan.table.loc[measure, ["cases", "controls"]].sum())
    sd = np.sqrt(2) * ndtri(auc)
    for _ in range(STUDIES):
        y = rng.random(n) < plan.prevalence
        yield y, logit(plan.prevalence) + sd**2 * (y - 0.5) + sd * rng.normal(size=n)


def width(estimates):
    return 2 * 1.96 * np.std(estimates)


@pytest.mark.parametrize(("auc", "prevalence"), [(0.7, 0.5), (0.85, 0.1)])
def test_the_auc_and_the_calibration_slope_are_as_precise_as_planned(auc, prevalence):
    plan = ps.plan(auc=auc, prevalence=prevalence, width=0.1, calibration_width=0.4)
    areas = [
        mannwhitneyu(odds[y], odds[~y]).statistic / (y.sum() * (~y).sum())
        for y, odds in studies(plan, "AUC", auc)
    ]
    assert width(areas) == pytest.approx(0.1, rel=0.12)
    slopes = [
        LogisticRegression(C=1e9).fit(odds[:, None], y).coef_.item()
        for y, odds in studies(plan, "calibration slope", auc)
    ]
    assert width(slopes) == pytest.approx(0.4, rel=0.12)


def test_observed_over_expected_is_as_precise_as_planned():
    plan = ps.plan(auc=0.6, prevalence=0.2)
    simulated = studies(plan, "observed over expected", 0.6)
    assert width([y.mean() / expit(odds).mean() for y, odds in simulated]) == pytest.approx(
        0.2, rel=0.12
    )


@pytest.mark.parametrize("share", [0.6, 0.9, 1.0])
def test_a_sensitivity_or_specificity_gets_wilsons_interval(share):
    plan = ps.plan(sensitivity=share, specificity=share, prevalence=0.2, width=0.05)
    n = int(plan.table.loc["sensitivity", "cases"])
    assert plan.table.loc["specificity", "controls"] == n
    assert (plan.cases, plan.controls) == (n, pytest.approx(4 * n, abs=4))
    low, high = binomtest(round(share * n), n).proportion_ci(method="wilson")
    assert high - low == pytest.approx(0.05, rel=0.01)


def test_a_saved_result_supplies_what_is_not_stated(tmp_path):
    result = classify(small(80, effect=0.9, prevalence=0.4), out=tmp_path / "out")
    done = CliRunner().invoke(
        app, ["plan", str(tmp_path / "out"), "--sensitivity", "0.9", "--json"]
    )
    found = json.loads(done.stdout)
    expected = {need["measure"]: need["expected"] for need in found["needs"]}
    assert expected["AUC"] == result.metrics["auc"].value
    assert expected["sensitivity"] == 0.9
    assert found["prevalence"] == result.data.classes["Tumor"] / 80
    assert found["cases"] == ps.plan(result, sensitivity=0.9).cases
    assert "simulated" in repr(ps.plan(result))


def test_what_cannot_be_planned_is_refused():
    with pytest.raises(ps.InputError, match="--auc, --sensitivity or --specificity"):
        ps.plan()
    with pytest.raises(ps.InputError, match=r"--auc must lie between 0\.5 and 1"):
        ps.plan(auc=85)
    with pytest.raises(ps.InputError, match="two classes"):
        ps.plan(survival(simulate.survival(60, 20, event_rate=0.7)))
