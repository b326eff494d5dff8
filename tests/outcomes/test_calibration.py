"""Calibration and net benefit of classifiers, against rms and dcurves."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import classify, small, with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.describe.calibration import smooth_calibration
from panelsmith.outcomes.classes.calibration import slope_metric
from panelsmith.outcomes.classes.utility import consequences

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/calibration.json").read_text())
P, Y = np.array(REFERENCE["p"]), np.array(REFERENCE["y"], float)
EACH = np.arange(len(Y))


@pytest.mark.parametrize(("name", "prevalence"), [("cohort", Y.mean()), ("population", 0.1)])
def test_net_benefit_equals_dcurves(name, prevalence):
    found = consequences(Y, P, prevalence, 1.0, 0.5)
    np.testing.assert_allclose(found.net_benefit, REFERENCE[name]["p"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(found.net_benefit_all, REFERENCE[name]["all"], rtol=0, atol=1e-9)


def test_the_slope_and_the_smooth_curve_equal_rms():
    slope = slope_metric(Y, P, EACH)["calibration_slope"]
    assert slope.value == pytest.approx(REFERENCE["slope"], abs=1e-6)
    curve = smooth_calibration(P, Y, EACH)
    np.testing.assert_allclose(curve.observed, REFERENCE["smooth"], atol=1e-5)


def test_repeats_of_a_patient_do_not_narrow_the_band():
    once = smooth_calibration(P, Y, EACH)
    thrice = smooth_calibration(np.tile(P, 3), np.tile(Y, 3), np.tile(EACH, 3))
    np.testing.assert_allclose(thrice.low, once.low, atol=0.01)


def test_separated_classes_have_no_slope_and_no_curve():
    y = 1.0 * (P > 0.5)
    assert slope_metric(y, P, EACH) == {}
    assert smooth_calibration(P, y, EACH) is None


def test_the_calibration_slope_in_new_patients_is_near_one_on_average():
    new = small(600, 20, effect=0.9, seed=99)
    models = (classify(small(120, 20, effect=0.9, seed=seed), folds=3) for seed in range(8))
    checked = (ps.validate(each, new, label="status", shared_ids="different") for each in models)
    slopes = [each.metrics["calibration_slope"].value for each in checked]
    # Over 24 seeds the median is 1.01, the mean 1.12 and the SD 0.3, so eight have an SE of 0.11.
    assert 0.7 < np.mean(slopes) < 1.5


def test_development_and_validation_both_show_calibration_and_decision_curves():
    first, second = (small(120, 40, effect=0.9, seed=seed) for seed in (0, 1))
    ages = np.random.default_rng(0).integers(40, 80, 120)
    first, second = (with_columns(cohort, age=ages) for cohort in (first, second))
    built = classify(first, covariates="age", prevalence=0.05)
    checked = ps.validate(built, second, label="status", shared_ids="different")
    for result, curve in [(built, built.utility.cohort), (checked, checked.two_classes.cohort)]:
        slope = result.metrics["calibration_slope"]
        assert 0 < slope.low < slope.value < slope.high
        assert {"calibration", "decision-curve", "decision-curve-population"} <= set(result.figures)
        table = result.predictions
        called = table["probability_Tumor"] >= 0.2
        hits = (called & (table["observed"] == "Tumor")).mean()
        assert curve.net_benefit[19] == pytest.approx(hits - (called.mean() - hits) / 4)
    assert built.utility.smooth_calibration
    assert checked.calibration[0].smooth
    assert built.utility.cohort.net_benefit_clinical[49] < built.utility.cohort.net_benefit[49]


def test_each_of_several_classes_has_its_slope_and_curve():
    cohort = simulate.subtypes(120, 40, effect=1.0)
    result = ps.classify(cohort, label="status", permutations=0, repeats=1)
    assert all(0.5 < one.metrics["calibration_slope"].value < 2 for one in result.classes)
    assert all(one.smooth_calibration for one in result.classes)
    assert "calibration" in result.figures
