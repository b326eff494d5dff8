"""A study of the planned size gives intervals of the planned width, in simulation."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit, ndtri
from scipy.stats import beta, binom, binomtest, mannwhitneyu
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


def exact_power(n, share, goal):
    """The chance that the Clopper-Pearson interval lies above the goal."""
    right = np.arange(1, n + 1)
    return binom.pmf(right, n, share)[beta.ppf(0.025, right, n - right + 1) > goal].sum()


@pytest.mark.parametrize(
    ("share", "goal", "power"),
    [(0.99, 0.97, 0.8), (0.8, 0.65, 0.9), (1, 0.99, 0.8), (0.9, 0.3, 0.5)],
)
def test_a_goal_takes_the_fewest_samples_from_which_on_the_power_holds(share, goal, power):
    plan = ps.plan(specificity=share, specificity_goal=goal, power=power)
    n = plan.controls
    assert plan.cases == 0
    assert exact_power(n - 1, share, goal) < power
    assert all(exact_power(more, share, goal) >= power for more in range(n, n + 120))


def test_simulated_studies_meet_both_goals_as_often_as_planned():
    goals = {"sensitivity_goal": 0.7, "specificity_goal": 0.97}
    plan = ps.plan(sensitivity=0.8, specificity=0.99, **goals)
    rng = np.random.default_rng(0)
    met = np.ones(4_000, bool)
    for n, share, goal in [(plan.cases, 0.8, 0.7), (plan.controls, 0.99, 0.97)]:
        right = rng.binomial(n, share, len(met))
        met &= beta.ppf(0.025, right, n - right + 1) > goal
    assert 0.8 <= met.mean() <= 0.88  # the sawtooth's peaks lie above the power asked for
    consecutive = ps.plan(sensitivity=0.8, specificity=0.99, prevalence=0.01, **goals)
    assert (consecutive.cases, consecutive.controls) == (plan.cases, 99 * plan.cases)


def test_a_high_specificity_gets_enough_controls_to_show_it():
    plan = ps.plan(sensitivity=0.8, specificity=0.99)
    assert exact_power(plan.controls, 0.99, 0.98) >= 0.8
    assert plan.cases == plan.table.loc["sensitivity", "cases"]
    assert f"above 0.98: {plan.controls:,} controls" in repr(plan)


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
    with pytest.raises(ps.InputError, match="Lower --specificity-goal"):
        ps.plan(specificity=0.95, specificity_goal=0.95)
    with pytest.raises(ps.InputError, match="needs the --sensitivity that you expect"):
        ps.plan(specificity=0.95, sensitivity_goal=0.7)
    with pytest.raises(ps.InputError, match="two classes"):
        ps.plan(survival(simulate.survival(60, 20, event_rate=0.7)))
