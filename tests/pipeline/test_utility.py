import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest

from panelsmith.errors import InputError
from panelsmith.learners.matrix import Matrix
from panelsmith.outcomes.classes import utility
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.task import Problem

DCURVES = json.loads((Path(__file__).parents[1] / "reference" / "bayes.json").read_text())[
    "dcurves"
]
RATES = {"sensitivity": Estimate(0.9, 0.8, 0.95), "specificity": Estimate(0.95, 0.9, 0.99)}


def scored(n):
    """Half are cases, and the score is the true log-odds."""
    y = np.arange(n) % 2.0
    return y, np.random.default_rng(0).normal(4 * y - 2, 2)


def assessed(n, threshold, prevalence=None, comparators=None):
    y, scores = scored(n)
    task = Binary("yes", "no", Threshold.parse(threshold), prevalence)
    decision = task.decide(y, scores)
    held = decision.apply(scores).assign(row=np.arange(n), repeat=0)
    problem = Problem.plain(Matrix.of(scores[None]), y, task, 0)
    return utility.assess(problem, held, RATES, decision, comparators)


@pytest.mark.parametrize(("name", "prevalence"), [("cohort", None), ("rare", 0.02)])
def test_net_benefit_equals_that_of_dcurves(name, prevalence):
    y, risk = np.array(DCURVES["y"]), np.array(DCURVES["risk"])
    found = utility.consequences(y, risk, prevalence or y.mean(), 1.0, 0.5)
    np.testing.assert_allclose(found.net_benefit, DCURVES[name]["risk"], atol=1e-12)
    np.testing.assert_allclose(found.net_benefit_all, DCURVES[name]["all"], atol=1e-12)


def test_a_cost_threshold_applies_on_the_populations_scale():
    y, scores = scored(2_000)
    decision = Binary("yes", "no", Threshold.parse("cost:10"), 0.01).decide(y, scores)
    assert decision.population_threshold == pytest.approx(1 / 11)
    assert decision.threshold == pytest.approx(expit(logit(1 / 11) - logit(0.01)))
    table = decision.apply(scores)
    assert table.columns[-1] == "call"
    assert ((table["population_probability"] > 1 / 11) == (table["call"] == "yes")).all()


def test_prevalence_moves_no_rule_that_is_set_by_error_rates():
    y, scores = scored(200)
    plain, rare = (Binary("yes", "no", prevalence=p).decide(y, scores) for p in (None, 0.01))
    assert plain.threshold == rare.threshold == pytest.approx(plain.population_threshold)
    assert "population_probability" not in plain.apply(scores)


def test_the_cost_of_calibrated_probabilities_is_least_near_the_threshold_on_both_scales():
    found = assessed(100_000, "cost:10", 0.05)[0].population, assessed(100_000, "cost:10")[0].cohort
    for each in found:
        assert each.thresholds[np.argmin(each.cost)] == pytest.approx(1 / 11, abs=0.02)
    assert found[1].cost[-1] == pytest.approx(10 * 0.5 * 0.9, abs=0.1)  # nine in ten are missed


def test_calibration_bins_have_exact_intervals_that_repeats_do_not_narrow():
    y, probability = np.r_[np.ones(3), np.zeros(7), 1], np.r_[np.full(10, 0.3), 1.0]
    thrice = [np.tile(each, 3) for each in (y, probability, np.arange(11))]
    middle, top = utility.calibration(*thrice, 3)
    assert (middle.n, middle.predicted, middle.observed.value) == pytest.approx((10, 0.3, 0.3))
    assert (middle.observed.low, middle.observed.high) == pytest.approx(
        binomtest(3, 10).proportion_ci()
    )
    assert (top.observed.low, top.observed.high) == pytest.approx((0.025, 1))


def test_the_screening_table_counts_people_alone_and_as_a_filter():
    alone, rival, both = assessed(200, "youden", 0.01, "x-ray:0.8,0.9")[0].screening
    counts = [(s.found, s.missed, s.false_alarms, s.biopsies) for s in (alone, rival, both)]
    expected = [(900, 100, 4950, 5850), (800, 200, 9900, 10700), (720, 280, 495, 1215)]
    np.testing.assert_allclose(counts, expected)
    ppv = alone.ppv.value, alone.ppv.low, alone.ppv.high
    assert ppv == pytest.approx((900 / 5850, 800 / 10700, 950 / 1940))
    assert alone.npv.value == pytest.approx(94050 / 94150)


def test_a_test_that_calls_nobody_has_no_positive_predictive_value():
    panel, everyone = utility.strategies(Estimate(0, 0, 0.1), Estimate(1, 0.9, 1), 0.01, [])
    assert (panel.ppv, everyone.npv) == (None, None)
    assert (everyone.biopsies, everyone.ppv.value) == pytest.approx((100_000, 0.01))


def test_too_few_controls_for_a_specificity_are_pointed_out():
    (notice,) = assessed(2 * 298, "specificity:0.99")[1]
    assert notice.code == "few-controls"
    assert "at least 299" in notice.message
    assert assessed(2 * 299, "specificity:0.99")[1] == []
    assert "no number is enough" in assessed(100, "specificity:1")[1][0].message


@pytest.mark.parametrize("value", [0, 1, 5, -0.1, float("nan"), "often"])
def test_an_impossible_prevalence_is_refused_by_name(value):
    with pytest.raises(InputError, match=f"--prevalence {value!r} is not possible"):
        Binary("yes", "no", prevalence=value)


@pytest.mark.parametrize("text", ["a", "a:0.8", "a:79,90", ":0.8,0.9", "a:0.8,nan", "a:1,1,1"])
def test_an_impossible_comparator_is_refused_by_name(text):
    with pytest.raises(InputError, match=f"--comparator {text!r} is not possible"):
        utility.parse_comparators([text], 0.01)


def test_a_comparator_needs_a_prevalence():
    with pytest.raises(InputError, match="needs --prevalence"):
        utility.parse_comparators("a:0.8,0.9", None)
