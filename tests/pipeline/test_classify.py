import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from support import classify, codes, planted, small, with_columns

import panelsmith as ps


@pytest.fixture(scope="module")
def cohort():
    return small(90, 600)


@pytest.fixture(scope="module")
def result(cohort):
    return classify(cohort, permutations=30, repeats=2)


def test_planted_markers_lead_and_are_described_by_their_means(cohort, result):
    assert set(list(result.selection_frequency)[:4]) <= planted(cohort)
    assert result.permutation.p == 1 / 31
    values = pd.DataFrame(cohort.values, cohort.features.index).loc[result.panel["feature"]]
    tumour = (cohort.samples["status"] == "Tumor").to_numpy()
    delta = values.loc[:, tumour].mean(axis=1) - values.loc[:, ~tumour].mean(axis=1)
    np.testing.assert_allclose(result.panel["delta"], delta, atol=1e-6)
    assert ((result.panel["direction"] == "hypermethylated") == (delta.to_numpy() > 0)).all()


def test_the_printed_formula_is_the_model(cohort):
    result = classify(cohort, model="lasso")
    values = dict(zip(cohort.features.index, cohort.values.astype(float), strict=True))
    log_odds = eval(result.formula.partition(" = ")[2], values)
    probability = result.model.predict(cohort)["probability_Tumor"]
    np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), probability, atol=1e-4)


def test_the_formula_sets_numeric_ids_apart_from_its_numbers(cohort):
    entrez = cohort.features.set_axis([str(7157 + j) for j in range(600)])
    found = classify(replace(cohort, features=entrez), model="lasso", max_panel=2)
    assert re.findall(r"\* \[(\d+)\]", found.formula) == list(found.panel["feature"])
    assert len(found.panel) == 2


def test_the_start_of_a_long_column_name_gets_a_suggestion(cohort):
    aged = with_columns(cohort, age_at_initial_pathologic_diagnosis=range(90))
    with pytest.raises(ps.InputError, match="Did you mean 'age_at_initial"):
        classify(aged, covariates="age")


def test_predictions_hold_each_sample_once_a_repeat_and_give_the_metrics(result):
    table = result.predictions
    assert list(table) == [
        *("sample", "group", "repeat", "fold", "observed"),
        *("probability_Tumor", "probability_Normal", "call"),
    ]
    assert table.groupby("repeat")["sample"].nunique().tolist() == [90, 90]
    assert (table["call"] == table["observed"]).mean() == pytest.approx(
        result.metrics["accuracy"].value
    )
    assert result.confusion.true_positive + result.confusion.false_negative == 45


@pytest.mark.parametrize("model", ["lasso", "elastic-net", "ridge", GaussianNB()])
def test_max_panel_holds_in_every_fold(cohort, model):
    found = classify(cohort, model=model, max_panel=3)
    assert max(len(found.panel), *(fold.panel_size for fold in found.folds)) == 3
    assert found.metrics["auc"].value > 0.9


def test_several_models_are_compared_on_the_same_folds(cohort):
    found = classify(cohort, model="lasso,ridge")
    assert found.comparison["ridge"] == classify(cohort, model="ridge").metrics["auc"]


def test_a_users_estimator_is_validated_but_not_saved(cohort, tmp_path):
    found = classify(cohort, model=GaussianNB(), top=5, out=tmp_path / "out")
    assert not (tmp_path / "out" / "model.json").exists()
    new = small(60, 600, seed=5)
    assert (found.model.predict(new)["call"].to_numpy() == new.samples["status"]).mean() > 0.85


def test_a_holdout_scores_only_its_test_samples(cohort):
    found = classify(cohort, split="holdout", test_size=0.3, permutations=20)
    assert len(found.predictions) == found.procedure.n_test == pytest.approx(27, abs=1)
    assert found.permutation.p == 1 / 21


def test_covariates_are_compared_with_the_panel_and_shuffled_with_the_label():
    cohort = small(120, 200, n_markers=0)
    age = (
        50 + 20 * (cohort.samples["status"] == "Tumor") + np.random.default_rng(0).normal(0, 9, 120)
    )
    cohort = with_columns(cohort, age=[None, *age[1:]], site=["a", "b", "c"] * 40)
    found = classify(cohort, covariates="age,site", permutations=20)
    assert found.metrics["auc_clinical"].value > 0.85
    assert found.metrics["auc_panel"].value < 0.68
    assert found.gain.low < 0 < found.gain.high
    assert found.permutation.null_mean > 0.85
    assert [(e.sample, e.reason) for e in found.data.excluded] == [
        ("SIM00000", "no usable value in 'age'")
    ]


def test_subgroups_give_sensitivity_by_stage(cohort):
    tumour = cohort.samples["status"] == "Tumor"
    stage = np.where(tumour, np.resize(["Stage IA", "stage 1", "Stage IIB"], 90), None)
    found = classify(with_columns(cohort, stage=stage), subgroup="stage")
    first = found.predictions[np.isin(stage, ["Stage IA", "stage 1"])]
    assert [each.value for each in found.subgroups] == ["Stage I", "Stage II"]
    assert found.subgroups[0].metrics["sensitivity"].value == pytest.approx(
        (first["call"] == "Tumor").mean()
    )
    assert "specificity" not in found.subgroups[0].metrics


def test_markers_must_be_quiet_in_the_background(cohort):
    blood = pd.DataFrame(0.05, cohort.features.index, ["b1", "b2", "b3"])
    blood.iloc[::2] = 0.5
    found = classify(cohort, background=blood, min_delta=0.1)
    assert len(found.panel)
    assert set(found.panel["feature"]) <= set(blood.index[1::2])
    assert (found.panel["delta"] >= 0.1).all()
    assert found.data.masked == {"not silent in the background": 300}


def test_neighbours_and_substitutes(cohort, tmp_path):
    marker = min(planted(cohort))
    at, values = cohort.features.index.get_loc(marker), cohort.values.copy()
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 90))
    values[at + 1], values[at + 2] = (values[at] + noise[0]).clip(0, 1), (0.5 + noise[1]).clip(0, 1)
    positions = 10_000 * np.arange(1, 601)
    positions[at + 1 : at + 3] = positions[at] + np.array([200, 1_000])
    table = pd.DataFrame({"probe_id": cohort.features.index, "chr": "chr1", "pos_hg19": positions})
    table.assign(gene="G", gene_group="TSS200").to_csv(tmp_path / "a.tsv", sep="\t", index=False)
    found = classify(replace(cohort, values=values), annotation=tmp_path / "a.tsv", max_panel=5)
    (row,) = (m for m in found.record.panel if m.feature == marker)
    assert (row.neighbours, row.neighbours_agreeing, row.region) == (2, 1, "promoter")
    assert row.substitutes[0].feature == cohort.features.index[at + 1]
    assert row.substitutes[0].correlation == pytest.approx(
        np.corrcoef(values[at : at + 2])[0, 1], abs=1e-3
    )


def test_an_empty_screen_is_an_explained_result():
    found = classify(small(n_markers=0), min_delta=0.9)
    assert found.metrics["auc"].value == 0.5
    assert found.panel.empty
    assert "no-panel" in codes(found)


def test_failed_and_unlabelled_samples_are_excluded_by_name():
    cohort = small()
    cohort.values[:200, 1] = np.nan
    found = classify(with_columns(cohort, status=[None, *cohort.samples["status"][1:]]))
    assert [e.sample for e in found.data.excluded] == ["SIM00000", "SIM00001"]
    assert found.data.n_samples == sum(found.data.classes.values()) == 58


def test_text_that_looks_like_a_formula_comes_back_from_a_saved_result(cohort, tmp_path):
    classify(cohort, merge="status:+1+1=Normal", out=tmp_path / "out")
    assert "'+1+1" in (tmp_path / "out" / "predictions.tsv").read_text()
    assert set(ps.load_result(tmp_path / "out").predictions["call"]) == {"Tumor", "+1+1"}


def test_validating_with_the_classes_swapped_is_refused(result):
    with pytest.raises(ps.InputError, match="other way round"):
        ps.validate(result, small(40, 600, seed=3), label="status", positive="Normal")


def test_the_positive_class_is_found_only_where_it_is_unmistakable(cohort):
    assert classify(cohort, positive=None).positive == "Tumor"
    with pytest.raises(ps.InputError, match="--positive"):
        classify(with_columns(cohort, status=["2", "4"] * 45), positive=None)


def test_few_cases_get_fewer_folds_and_then_no_estimate():
    assert classify(small(40, prevalence=0.45)).procedure.folds == 3
    with pytest.raises(ps.NotEstimableError, match="only 14 'Tumor' samples"):
        classify(small(40, prevalence=0.35))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "statsu"}, "Did you mean 'status'"),
        ({"positive": "Tumour"}, "classes are"),
        ({"positive": "Tumor,Normal"}, "leaves no class"),
        ({"label": "kind", "positive": "a"}, "--negative rest"),
        ({"where": "status=Tumor"}, "only one class"),
        ({"covariates": "sick"}, "duplicates the outcome"),
        ({"covariates": "status"}, "duplicates the outcome"),
        ({"batch": "status"}, "outcome itself"),
        ({"merge": "status:no call=Normal"}, "may not be called"),
        ({"group": "kind"}, "give them to --study"),
        ({"covariates": "grade"}, "no usable value in 'grade'"),
        ({"features": "cg1"}, "the data lacks"),
        ({"model": "lassoo"}, "is unknown"),
        ({"model": LinearRegression()}, "classifier"),
        ({"folds": 2}, "--folds"),
        ({"permutations": -1}, "--permutations"),
        ({"threshold": "cost:-1"}, "--threshold"),
        ({"threshold": "sensitivity:95"}, "--threshold"),
        ({"fdr": float("nan")}, "--fdr"),
        ({"c": "0"}, "--c"),
        ({"split": "cv", "test_size": 0.2}, "goes with --split holdout"),
    ],
)
def test_impossible_requests_are_refused_by_name(cohort, options, message):
    sick = np.where(cohort.samples["status"] == "Tumor", "yes", "no")
    with pytest.raises(ps.InputError, match=message):
        classify(
            with_columns(
                cohort,
                sick=sick,
                grade=np.where(sick == "yes", np.arange(90), None),
                kind=["a", "b", "c"] * 30,
            ),
            **options,
        )
