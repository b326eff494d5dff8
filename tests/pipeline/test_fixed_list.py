"""A list of features that was picked from a wide matrix."""

from dataclasses import replace

import numpy as np
import pytest
from support import classify, codes, outcome, small, survival

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.errors import InputError


def best_of(cohort, y, count=5):
    """The features that look best in these very samples."""
    values = np.nan_to_num(cohort.values, nan=0.5)
    strength = np.abs((values - values.mean(axis=1, keepdims=True)) @ y) / values.std(axis=1)
    return list(cohort.features.index[np.argsort(-strength)[:count]])


def picked_noise(seed):
    cohort = small(80, 2000, n_markers=0, seed=seed)
    return cohort, best_of(cohort, outcome(cohort))


@pytest.fixture(scope="module")
def noise():
    return picked_noise(0)


def test_a_list_from_a_wide_matrix_must_say_where_it_was_chosen(noise):
    cohort, best = noise
    with pytest.raises(InputError, match=r"5 of 2,000.*--chosen-on other.*--chosen-on these"):
        classify(cohort, features=best)
    with pytest.raises(InputError, match="--chosen-on says where"):
        classify(cohort, chosen_on="other")


def test_a_narrow_matrix_and_a_scan_are_not_asked(noise):
    narrow = small(60, 100)
    assert classify(narrow, features=list(narrow.features.index[:3])).data.n_features == 3
    cohort, best = noise
    assert ps.scan(cohort, label="status", features=best).data.n_features == 5


def test_a_list_chosen_here_gets_the_searchs_figure_and_its_own_model(noise, tmp_path):
    cohort, best = noise
    these = classify(cohort, model="lasso", features=best, chosen_on="these")
    other = classify(cohort, model="lasso", features=best, chosen_on="other")
    assert these.metrics == classify(cohort, model="lasso", max_panel=5).metrics
    assert these.record.optimistic == other.metrics
    assert "chosen-on-these" in codes(these)
    assert (these.panel["q"] > 10 * other.panel["q"]).all()  # it was one of many tests
    same = these.panel.columns.drop(["selection_frequency", "q", "false_probability", "evidence"])
    assert these.panel[same].equals(other.panel[same])
    assert these.model.predict(cohort).equals(other.model.predict(cohort))
    these.save(tmp_path / "out")
    assert "figure is optimistic" in (tmp_path / "out" / "report.html").read_text()


def test_on_noise_a_list_chosen_here_scores_at_chance_though_its_own_figure_is_high():
    found = [
        classify(cohort, model="lasso", features=best, chosen_on="these", folds=3)
        for cohort, best in map(picked_noise, range(8))
    ]
    # One cohort's AUC has an SD of about 0.09, so the mean of eight has 0.03.
    assert np.mean([each.metrics["auc"].value for each in found]) == pytest.approx(0.5, abs=0.09)
    assert np.mean([each.optimistic["auc"].value for each in found]) > 0.8
    assert sum("no-signal" in codes(each) for each in found) >= 6


@pytest.mark.parametrize("analyse", [classify, survival])
def test_each_data_type_is_judged_by_the_search_and_counted_in_the_list(analyse):
    main = small(80, 300, n_markers=0)
    if analyse is survival:
        main = simulate.survival(80, 300, effect=0.0, event_rate=0.8)
    y = outcome(main) if analyse is classify else np.log(outcome(main)[:, 0])
    other = replace(small(80, 150, n_markers=0, seed=1), samples=main.samples[[]])
    listed = best_of(main, y, 3)
    listed += [f"other:{name}" for name in best_of(other, y, 2)]
    options = {"with_": {"other": other}, "model": "ridge", "folds": 3}
    these = analyse(main, features=listed, chosen_on="these", **options)
    search = analyse(main, max_panel=5, **options)
    assert these.data_types.drop(columns="markers").equals(
        search.data_types.drop(columns="markers")
    )
    assert list(these.data_types["markers"]) == [each.n_markers for each in these.fusion] == [3, 2]
    assert these.predictions.equals(search.predictions)


@pytest.mark.parametrize(("model", "shown"), [("lasso", "formula"), ("auto", "points table")])
def test_the_formula_is_given_on_the_shipped_models_own_scale(model, shown):
    cohort = simulate.counts(120, 200, prevalences=(0.5, 0.5))
    listed = list(cohort.features.index[cohort.features["planted"]][:3])
    these = classify(cohort, features=listed, chosen_on="these", model=model)
    assert f"The {shown} takes log2(CPM + 1), not raw" in report.render(these.record).html


def test_how_often_a_listed_marker_is_chosen_comes_from_the_search(noise):
    cohort, best = noise
    these = classify(cohort, model="lasso", features=best, chosen_on="these")
    search = classify(cohort, model="lasso", max_panel=5).selection_frequency
    shares = dict(zip(these.panel["feature"], these.panel["selection_frequency"], strict=True))
    assert shares == {name: search.get(name, 0) for name in shares}
    assert min(shares.values()) < 1
    assert set(these.record.scan.volcano.names) == set(shares)
    assert these.utility.cohort.threshold == these.threshold
    assert these.sample_size.parameters == len(shares)


def test_no_promise_of_the_lists_own_fit_is_passed_off_as_held_out():
    cohort = small(80, 120)
    listed = {"features": best_of(cohort, outcome(cohort), 2), "chosen_on": "these", "folds": 3}
    assert (
        classify(cohort, threshold="specificity:0.7", confidence=0.8, **listed).confidence is None
    )
    assert classify(cohort, model="bayes", **listed).posterior.screened
