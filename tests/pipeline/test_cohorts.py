"""Validation in several cohorts, and beside signatures, covariates and random panels."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from support import classify, codes, small, survival, with_columns
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app
from panelsmith.report import render

LABEL = {"label": "status", "positive": "Tumor"}
HOSTILE = "<script>alert(1)</script>/../$x$"


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def signature(names, weights):
    return pd.DataFrame({"feature": names.split(","), "weight": weights})


def named(cohort, prefix):
    return replace(cohort, samples=cohort.samples.rename(index=lambda name: prefix + name))


def three(make, **options):
    return {name: named(make(seed=k, **options), name) for k, name in enumerate("abc", 1)}


@pytest.fixture(scope="module")
def model():
    return classify(small(effect=1.0)).model


@pytest.fixture(scope="module")
def cohorts():
    return three(small, effect=1.0)


@pytest.fixture(scope="module")
def result(model, cohorts):
    return ps.validate(model, cohorts, **LABEL, prevalence=0.01)


@pytest.mark.parametrize("collection", ["glioma", "breast"])
def test_real_collections_give_the_figures_of_survival_and_metafor(data, pooled_in_r, collection):
    r = getattr(pooled_in_r, collection)
    folders = sorted((data / "studies" / f"{collection}_survival").iterdir())
    found = ps.validate(
        signature(r.features, r.weights),
        [
            {"name": each.name, "data": each / "features.tsv.gz", "samples": each / "samples.tsv"}
            for each in folders
        ],
        time="time",
        event="event",
        against=signature(r.other_features, r.other_weights),
        covariates=r.covariates,
        random=0,
    )
    table = found.cohorts
    assert table["n"].tolist() == r.n.tolist()
    margin = 1.959964 * np.sqrt(r.c_index.variances)
    expected = expit(r.c_index.effects + np.outer([0, -1, 1], margin))
    assert pytest.approx(expected, abs=1e-4) == table[["value", "low", "high"]].to_numpy().T
    pooled = found.meta_analysis
    assert ends(pooled) == pytest.approx(r.c_index.estimate, abs=1e-4)
    assert ends(found.metrics["c_index"]) == ends(pooled)
    assert pooled.i2 == pytest.approx(r.c_index.i2, abs=1e-3)
    next_cohort = [pooled.prediction_low, pooled.prediction_high]
    assert next_cohort == pytest.approx(r.c_index.prediction, abs=1e-4)
    adjusted = found.record.adjusted
    ratios = [each.ratio.value for each in adjusted.cohorts]
    assert np.log(ratios) == pytest.approx(r.adjusted.effects, abs=1e-4)
    assert ends(adjusted.pooled[0].ratio) == pytest.approx(r.adjusted.estimate, rel=1e-3)
    rival = found.record.against[0].pooled
    assert ends(rival.difference) == pytest.approx(r.difference.estimate, abs=1e-4)
    assert ends(rival.model_adds[0].ratio) == pytest.approx(r.beside_other.estimate, rel=1e-3)


def test_each_cohort_is_judged_as_if_it_were_alone(model, cohorts, result):
    assert list(result.cohorts.columns[:5]) == ["cohort", "n", "value", "low", "high"]
    assert result.cohorts["cohort"].tolist() == ["a", "b", "c"]
    for row in result.cohorts.itertuples():
        own = result.predictions[result.predictions["cohort"] == row.cohort]
        assert row.value == pytest.approx(
            roc_auc_score(own["observed"] == "Tumor", own["probability_Tumor"])
        )
    alone = ps.validate(model, cohorts["b"], **LABEL, random=0)
    assert alone.meta_analysis is None
    assert alone.metrics["auc"].value == pytest.approx(result.cohorts["value"][1])


def test_one_input_is_parted_by_its_column_of_studies(model, cohorts, result):
    joined = ps.read([{"name": name, "data": each} for name, each in cohorts.items()])
    found = ps.validate(model, joined, **LABEL, random=0)
    assert found.meta_analysis.value == pytest.approx(result.meta_analysis.value)


def test_the_result_is_saved_whole_and_names_stay_text(model, cohorts, tmp_path):
    given = {HOSTILE: cohorts["a"], "007": cohorts["b"]}
    result = ps.validate(model, given, **LABEL, against={HOSTILE: model}, out=tmp_path / "out")
    stored = json.loads((tmp_path / "out" / "results.json").read_text())
    assert stored["meta_analysis"]["value"] == stored["metrics"]["auc"]["value"]
    assert stored["meta_analysis"]["prediction_low"] is None
    figures = {path.stem for path in (tmp_path / "out" / "figures").iterdir()}
    assert {"cohorts", "roc-2-007", "random-panels"} <= figures
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()
    again = ps.load_result(tmp_path / "out")
    assert again.record == result.record
    assert again.cohorts["cohort"].tolist() == list(given)
    assert again.record.against[0].pooled.difference.value == 0


def test_a_cohort_that_allows_no_comparison_is_named_and_not_counted(model, cohorts):
    tumours = cohorts["c"].subset(np.flatnonzero(cohorts["c"].samples["status"] == "Tumor"))
    given = cohorts | {"c": tumours, "copy": named(cohorts["a"], "again-")}
    found = ps.validate(model, given, **LABEL, random=0)
    assert found.meta_analysis.n_cohorts == 2
    assert found.cohorts["value"].isna().tolist() == [False, False, True, True]
    assert "cohort-left-out" in codes(found)
    assert found.data.n_samples + len(found.data.excluded) == 180 + len(tumours.samples)


def test_prevalence_projects_the_pooled_calls(model, cohorts, result):
    found, cleared = (result.metrics[key].value for key in ("sensitivity", "specificity"))
    ppv = 0.01 * found / (0.01 * found + 0.99 * (1 - cleared))
    assert result.screening[0].ppv.value == pytest.approx(ppv)
    assert "Where 1% have the disease" in repr(result)
    plain = ps.validate(model, cohorts["a"], **LABEL, random=0).predictions
    assert plain["call"].tolist() == result.predictions["call"][:60].tolist()


def expression(seed, shared=0.0, planted=0.0, n=120):
    """Simulated genes, of which the first five or all go with the class."""
    random = np.random.default_rng(seed)
    case = np.arange(n) % 2
    values = random.normal(8, 1, size=(n, 200)) + shared * (case + random.normal(size=n))[:, None]
    values[:, :5] += planted * case[:, None]
    ids = pd.Index([f"P{seed}-x{k}" for k in range(n)], name="sample")
    table = pd.DataFrame(values, ids, [f"G{k}" for k in range(200)])
    sheet = pd.DataFrame({"status": np.where(case, "Tumor", "Normal")}, ids)
    return ps.read(table.T, samples=sheet.assign(noise=random.normal(size=n)).reset_index())


FIVE = signature("G0,G1,G2,G3,G4", 1.0)


@pytest.mark.parametrize(("n_cohorts", "learned"), [(1, "cross-validation"), (3, "other cohorts")])
def test_random_panels_tell_a_planted_panel_from_a_shared_signal(n_cohorts, learned):
    planted = [expression(k, planted=0.6) for k in range(n_cohorts)]
    found = ps.validate(FIVE, planted, **LABEL)
    assert (found.random_signatures.n, found.random_signatures.learned) == (1000, learned)
    assert found.random_signatures.p < 0.05
    assert found.random_signatures.median == pytest.approx(0.5, abs=0.04)
    assert "not special" not in repr(found)
    common = ps.validate(FIVE, [expression(k, shared=1) for k in range(n_cohorts)], **LABEL)
    assert common.random_signatures.p > 0.05
    assert "It is not special" in repr(common)


def test_random_panels_need_features_to_draw_from():
    cohort = expression(0, planted=1)
    narrow = replace(cohort, values=cohort.values[:24], features=cohort.features[:24])
    assert ps.validate(FIVE, narrow, **LABEL).random_signatures is None
    assert ps.validate(FIVE, narrow, **LABEL, random=50).random_signatures.n == 50
    only = replace(cohort, values=cohort.values[:5], features=cohort.features[:5])
    with pytest.raises(ps.InputError, match="--random needs more usable features"):
        ps.validate(FIVE, only, **LABEL, random=50)


def test_a_pooled_interval_that_includes_chance_is_said_at_once():
    given = [expression(0, planted=1.5), expression(1, planted=0.2), expression(2, n=2)]
    found = ps.validate(FIVE, given, **LABEL, random=0)
    assert found.meta_analysis.low < 0.5 < found.meta_analysis.common.low
    assert {"heterogeneous", "cohort-left-out"} <= codes(found)
    assert "no-signal" not in codes(found)
    assert "its interval includes chance" in render(found.record).html


def test_a_column_stands_for_a_rival_and_a_copy_of_the_outcome_is_refused():
    cohort = expression(0, planted=0.6)
    case = cohort.samples["status"] == "Tumor"
    call = np.where(cohort.values[0] > 8, "High risk", "Low risk")
    cohort = with_columns(cohort, test=call, copy=case)
    found = ps.validate(FIVE, cohort, **LABEL, against=["test", "n=noise"], random=0)
    assert found.against["against"].tolist() == ["test", "n"]
    assert found.against["other"][0] == pytest.approx(roc_auc_score(case, call == "High risk"))
    assert (found.against["difference_low"] > 0).all()
    with pytest.raises(ps.InputError, match="'copy' is a copy of"):
        ps.validate(FIVE, cohort, **LABEL, covariates="copy")
    with pytest.raises(ps.InputError, match="no column 'age'"):
        ps.validate(FIVE, cohort, **LABEL, covariates="age")


def test_a_rival_is_not_credited_on_its_own_patients(model, cohorts):
    rival = classify(cohorts["a"])
    found = ps.validate(model, cohorts, **LABEL, against=rival, random=0)
    assert found.against["cohort"].tolist() == ["b", "c", "(pooled)"]
    assert "not-compared" in codes(found)


@pytest.mark.parametrize(
    ("make", "train", "outcome", "chart"),
    [
        (simulate.survival, survival, {"endpoint": "OS"}, "kaplan-meier"),
        (simulate.subtypes, ps.classify, {"label": "status"}, "roc"),
        (simulate.amounts, ps.regress, {"target": "response"}, "observed-predicted"),
    ],
)
def test_every_outcome_is_pooled_and_compared(make, train, outcome, chart):
    size = {"n_samples": 70, "n_features": 100, "n_markers": 3, "effect": 1.5}
    fitted = train(make(**size), **outcome, permutations=0, repeats=1, folds=3, max_panel=4)
    given = {k: with_columns(v, dose=np.arange(70) % 7) for k, v in three(make, **size).items()}
    del given["c"]
    found = ps.validate(fitted, given, **outcome, covariates="dose", against=fitted, random=100)
    low, high = sorted(found.cohorts["value"])
    assert low <= found.meta_analysis.value <= high
    assert found.random_signatures.p < 0.05
    assert found.record.adjusted.pooled[0].gain.value > 0
    assert {"cohorts", f"{chart}-1-a", f"{chart}-2-b"} <= render(found.record).figures.keys()


def test_studies_left_out_in_training_are_reported_alike(cohorts):
    found = classify([{"name": name, "data": each} for name, each in cohorts.items()])
    table = found.cohorts.set_index("cohort")
    for name, own in found.predictions.groupby("cohort"):
        auc = roc_auc_score(own["observed"] == "Tumor", own["probability_Tumor"])
        assert table["value"][name] == pytest.approx(auc)
    assert found.meta_analysis.value == pytest.approx(
        expit(table["weight"] @ logit(table["value"]))
    )
    headline, pooled = found.metrics["auc"], found.meta_analysis.estimate
    assert (
        headline.low <= pooled.low < headline.value == pooled.value < pooled.high <= headline.high
    )
    assert {"cohorts", "roc-1-a"} <= render(found.record).figures.keys()


def test_the_command_takes_named_cohorts_and_records_its_rivals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for k in (1, 2):
        ps.convert(expression(k, planted=1), out=f"{k}.h5ad")
    FIVE.to_csv("five.csv", index=False)
    FIVE[:1].to_csv("one.csv", index=False)
    words = (
        "validate five.csv x=1.h5ad y=2.h5ad --label status --positive Tumor --against G=one.csv"
    )
    ran = CliRunner().invoke(app, [*words.split(), "--random", "20", "--covariates", "noise"])
    assert "Pooled ROC AUC" in ran.output
    stored = ps.load_result("panelsmith-validate")
    assert stored.cohorts["cohort"].tolist() == ["x", "y"]
    assert {each.name for each in stored.run.inputs} >= {"five.csv", "one.csv", "1.h5ad", "2.h5ad"}
