"""A continuous outcome, from a cohort to a validated model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.utils.estimator_checks import check_estimator
from support import codes, planted, with_columns

import panelsmith as ps
from panelsmith import simulate

QUICK = {"target": "response", "permutations": 0, "repeats": 1}
DESIGN = {"n_features": 80, "n_markers": 4, "effect": 1.0}


def others(n, **design):
    cohort = simulate.amounts(n, seed=1, **DESIGN | design)
    return replace(cohort, samples=cohort.samples.rename(index=lambda name: f"new {name}"))


@pytest.fixture(scope="module")
def cohort():
    return simulate.amounts(200, **DESIGN)


@pytest.fixture(scope="module")
def result(cohort):
    return ps.regress(cohort, **QUICK | {"permutations": 19})


def test_the_metrics_equal_scikit_learns_on_the_held_out_predictions(cohort, result):
    both = result.predictions["observed"], result.predictions["predicted"]
    assert result.metrics["r2"].value == pytest.approx(metrics.r2_score(*both))
    assert result.metrics["mae"].value == pytest.approx(metrics.mean_absolute_error(*both))
    assert result.metrics["rmse"].value == pytest.approx(metrics.root_mean_squared_error(*both))
    assert planted(cohort) <= set(result.model.features)
    assert result.permutation.p == 0.05


@pytest.mark.parametrize("skewed", [False, True])
def test_prediction_intervals_cover_nine_in_ten_new_patients(skewed):
    new = others(1_500, skewed=skewed)
    by_third = []
    for seed in range(10, 14):  # one model's coverage has an SD of 0.02, and more in a third
        model = ps.regress(simulate.amounts(400, skewed=skewed, seed=seed, **DESIGN), **QUICK).model
        table = ps.validate(model, new, target="response").predictions.sort_values("predicted")
        covered = table["observed"].between(table["predicted_low"], table["predicted_high"])
        by_third.append(covered.to_numpy().reshape(3, -1).mean(axis=1))
    assert 0.87 < np.mean(by_third) < 0.94
    assert np.mean(by_third, axis=0).min() > 0.85


def test_the_unit_of_the_target_changes_nothing_else(cohort, result):
    grams = with_columns(cohort, response=cohort.samples["response"].astype(float) * 1e4)
    found = ps.regress(grams, **QUICK)
    assert found.metrics["r2"].value == pytest.approx(result.metrics["r2"].value, abs=1e-4)
    assert found.model.features == result.model.features


def test_a_saved_result_opens_with_its_figures(result, tmp_path):
    result.save(tmp_path / "out")
    again = ps.load_result(tmp_path / "out")
    assert again.metrics == result.metrics
    assert (tmp_path / "out" / "figures" / "observed-predicted.svg").exists()
    np.testing.assert_allclose(again.predictions["observed"], result.predictions["observed"])


def test_a_target_in_another_unit_is_called_out_in_validation(result):
    new = others(200)
    percent = with_columns(new, response=new.samples["response"].astype(float) / 100)
    assert "target-scale" in codes(ps.validate(result, percent, target="response"))


def test_an_offset_in_a_new_cohort_costs_r_squared(result):
    new = others(200)
    found = ps.validate(
        result,
        with_columns(new, response=new.samples["response"].astype(float) + 15),
        target="response",
    )
    both = found.predictions["observed"], found.predictions["predicted"]
    assert found.metrics["r2"].value == pytest.approx(metrics.r2_score(*both))
    assert found.metrics["r2"].value < 0


def test_the_scan_gives_each_features_slope(cohort):
    hit = ps.scan(cohort, target="response").scan.hits[0]
    values = cohort.values[cohort.features.index.get_loc(hit.feature)]
    line = stats.linregress(cohort.samples["response"].astype(float), values)
    assert hit.feature in planted(cohort)
    assert hit.effect == pytest.approx(line.slope, rel=1e-4)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [([5], "is constant"), ([0, 1], "which are classes"), (["low", "high"], "holds no numbers")],
)
def test_a_target_that_is_no_amount_is_refused(cohort, cells, cause):
    with pytest.raises(ps.InputError, match=cause):
        ps.regress(with_columns(cohort, response=np.resize(cells, 200)), **QUICK)


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_scikit_learns_checks_and_has_intervals(cohort):
    check_estimator(ps.PanelRegressor(folds=3))
    x = cohort.values.T
    model = ps.PanelRegressor().fit(x, cohort.samples["response"].astype(float))
    low, high = model.predict_interval(x).T
    assert ((low < model.predict(x)) & (model.predict(x) < high)).all()
