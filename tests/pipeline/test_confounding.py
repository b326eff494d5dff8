"""Batches that go with the outcome, other columns that rival the panel, and sex."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import codes

import panelsmith as ps
from panelsmith.errors import NotEstimableError

QUICK = {"model": "lasso", "permutations": 0, "repeats": 1}
N = 200


def sited(seed=0, signal=0.0, values=("north", "south"), column="site", **more):
    """Noise but for a site effect in five markers; 85% of cases come from the second site."""
    rng = np.random.default_rng(seed)
    case = np.arange(N) % 2
    site = np.where(rng.random(N) < 0.85, case, 1 - case)
    table = pd.DataFrame(rng.normal(size=(N, 12))).add_prefix("m")
    table.iloc[:, :5] += 2.0 * site[:, None]
    table["m11"] += signal * case
    table.insert(0, "sample", [f"s{seed}-{i:03d}" for i in range(N)])
    table["status"] = np.array(["healthy", "cancer"])[case]
    return table.assign(**{column: np.array(values)[site]}, **more)


def classify(table, **options):
    return ps.classify(table, **{"label": "status", "positive": "cancer"} | QUICK | options)


def message(result, code):
    (found,) = (notice.message for notice in result.warnings if notice.code == code)
    return found


def with_sheet(table, ids=None):
    """The markers as a matrix, so that the other columns are a sheet and no features."""
    cohort = ps.read(table)
    markers = cohort.features.index.str.fullmatch(r"m\d+")
    features = pd.DataFrame(index=ids or cohort.features.index[markers])
    return replace(cohort, values=cohort.values[markers], features=features)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("site", ("north", "south")),
        ("Hospital", ("St Mary", "Liverpool")),
        ("run", (1, 2)),
        ("scan_date", ("2019-03-01", "2020-11-17")),
        ("LibPrep", ("a", "b")),
        ("Sequencing Centre", ("x", "y")),
        ("flowcell_id", ("H7", "H9")),
        ("date of extraction", ("14/02/2021", "03/09/2021")),
    ],
)
def test_a_site_effect_is_not_taken_for_disease(column, values):
    result = classify(sited(column=column, values=values))
    found = result.record.confounding
    assert result.metrics["auc"].low < 0.5 < result.metrics["auc"].high
    assert (found.columns, found.n_comparable) == ([column], N)
    assert found.pooled.value > 0.7
    assert found.balanced["sensitivity"] + found.balanced["specificity"] == pytest.approx(
        1, abs=0.1
    )
    assert not any(feature.startswith(column) for feature in result.panel["feature"])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("site", ("colon", "rectum")),
        ("tumor_site", ("a", "b")),
        ("Primary Site", ("a", "b")),
        ("diagnosis_date", ("2019-03-01", "2020-11-17")),
        ("hospital_stay", ("short", "long")),
        ("KIT", ("mutant", "wild type")),
    ],
)
def test_anatomy_and_the_patients_history_are_no_batches(column, values):
    assert classify(sited(column=column, values=values), keep=column).record.confounding is None


def test_batch_names_any_column_and_none_pools():
    assert classify(sited(column="freezer"), batch="freezer").metrics["auc"].low < 0.5
    pooled = classify(sited(), batch="None")
    assert pooled.metrics["auc"].value > 0.75
    assert "not allowed for" in message(pooled, "confounded")


def test_a_balanced_batch_changes_nothing():
    table = sited(column="freezer", signal=1.5).drop(columns="freezer")
    plain = classify(table)
    batched = classify(with_sheet(table.assign(plate=np.arange(N) // 50)))
    assert batched.metrics == plain.metrics
    assert codes(batched) == codes(plain)


def test_dates_that_seldom_repeat_are_cut_into_periods():
    table = sited(values=("2019-01-01", "2021-01-01"), column="processed_date")
    days = pd.to_timedelta(np.random.default_rng(0).permutation(365)[:N], "D")
    table["processed_date"] = (pd.to_datetime(table["processed_date"]) + days).astype(str)
    result = classify(table)
    assert "by month" in message(result, "confounded")
    assert result.metrics["auc"].low < 0.5


def test_a_true_marker_holds_within_batches_and_permutations_stay_within_them(tmp_path):
    result = classify(sited(signal=2.0), permutations=40)
    assert result.metrics["auc"].low > 0.65
    assert result.record.permutation.null_mean == pytest.approx(0.5, abs=0.05)
    assert result.record.permutation.observed == pytest.approx(result.metrics["auc"].value)
    result.save(tmp_path / "out")
    assert "200 of 200 patients are comparable" in (tmp_path / "out" / "report.html").read_text()


def test_patients_in_batches_of_one_outcome_are_not_comparable():
    table = sited()
    table.loc[(table["status"] == "cancer") & (table.index < 60), "site"] = "east"
    assert classify(table).record.confounding.n_comparable == N - 30


def test_no_estimate_where_the_batch_is_the_outcome():
    table = sited().drop(columns="site")
    slides = table["status"].map({"cancer": 100, "healthy": 200}) + np.arange(N) // 20
    cohort = with_sheet(table.assign(slide=slides))
    with pytest.raises(NotEstimableError, match=r"No estimate is possible.*'slide'.*--batch none"):
        classify(cohort)
    assert classify(cohort, batch="none").metrics["auc"].value > 0.7


def test_a_slide_for_each_patient_is_no_batch():
    table = sited().drop(columns="site").sort_values("status")
    person = [f"p{k}" for k in np.arange(N) // 4]
    assert "confounded" not in codes(
        classify(with_sheet(table.assign(patient=person, slide=person)))
    )


def test_survival_compares_within_centres():
    table = sited(column="centre").drop(columns="status")
    rng = np.random.default_rng(1)
    table["time"] = rng.exponential(np.where(table["centre"] == "north", 50, 5))
    table["event"] = (rng.random(N) < 0.8).astype(int)
    result = ps.survival(table, time="time", event="event", **QUICK)
    assert result.metrics["c_index"].low < 0.5 < 0.65 < result.record.confounding.pooled.value


def test_a_class_measured_apart_is_named():
    table = sited(signal=1.0)
    table.loc[:39, ["status", "site"]] = ["benign", "east"]
    result = classify(table, positive=None)
    assert "'benign' samples share no batch" in message(result, "confounded")
    assert {one.name for one in result.record.classes if "auc" not in one.metrics} == {"benign"}


def test_validate_compares_within_batches_as_scikit_learn_counts_them():
    model = classify(sited(), batch="none", exclude="site").model
    new = sited(seed=1)
    result = ps.validate(model, new, label="status")
    scores = result.predictions.set_index("sample").loc[new["sample"], "probability_cancer"]
    new = new.assign(score=scores.to_numpy(), case=new["status"] == "cancer")
    sites = [part for _, part in new.groupby("site")]
    aucs = [roc_auc_score(part["case"], part["score"]) for part in sites]
    pairs = [part["case"].sum() * (~part["case"]).sum() for part in sites]
    assert result.metrics["auc"].value == pytest.approx(np.average(aucs, weights=pairs), abs=1e-3)
    pooled = roc_auc_score(new["case"], new["score"])
    assert result.record.confounding.pooled.value == pytest.approx(pooled, abs=1e-3)


def test_a_column_that_rivals_the_panel_is_named_and_one_that_restates_the_label_is_not():
    table = sited(signal=2.0).drop(columns="site")
    case = table["status"] == "cancer"
    rng = np.random.default_rng(2)
    table["age"] = 70 - 20 * case + rng.normal(0, 8, N)
    table["height"] = rng.normal(170, 8, N)
    table["stage"] = np.where(case, np.resize(["early", "early", "late"], N), "healthy")
    table["pid"] = np.arange(N) + 1000 * case
    result = classify(with_sheet(table))
    alone = {each.column: each.score for each in result.record.columns_alone}
    assert alone["age"] == pytest.approx(roc_auc_score(case, -table["age"]), abs=0.02)
    assert alone["height"] < 0.6
    assert "pid" not in alone
    assert "'age' alone" in message(result, "rival-column")
    assert "stage" not in message(result, "rival-column")
    assert "rival-column" not in codes(classify(with_sheet(table), covariates="age"))


@pytest.mark.parametrize("name", ["XIST", "ENSG00000012817.16", "chrY:2786000-2787000"])
def test_a_marker_on_x_or_y_is_flagged_where_sex_differs_by_class(name):
    table = sited(column="Gender", values=("F", "M"))
    ids = [name, *(f"G{k}" for k in range(11))]
    result = classify(with_sheet(table, ids))
    assert name in message(result, "sex-linked")
    assert [m.feature for m in result.record.panel if "sex chromosome" in m.flags] == [name]
    table["Gender"] = np.resize(["F", "F", "M", "M"], N)
    assert "sex-linked" not in codes(classify(with_sheet(table, ids)))


def test_dna_concentration_rivals_a_real_panel(data):
    folder = data / "blood" / "cfmedip_gastric"
    files = {"data": folder / "peak_counts.tsv.gz", "samples": folder / "samples.tsv"}
    result = ps.classify(**files, label="label", negative="Normal", **QUICK)
    (alone,) = (each for each in result.record.columns_alone if each.column == "cfdna_ng_ml")
    assert alone.score == pytest.approx(0.90, abs=0.015)
    assert "'cfdna_ng_ml' alone reaches" in message(result, "rival-column")
