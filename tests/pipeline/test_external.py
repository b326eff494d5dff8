"""A frozen model on an independent cohort."""

import json
from dataclasses import replace
from math import comb

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import codes

import panelsmith as ps
from panelsmith import report, simulate, validate
from panelsmith.api.result import load_result
from panelsmith.errors import InputError
from panelsmith.pipeline.external.overlap import TRAINED_ON

QUICK = {"folds": 3, "repeats": 1, "jobs": 1, "permutations": 0, "top": 30}


def named(cohort, ids):
    return replace(cohort, samples=cohort.samples.set_axis(list(ids)).rename_axis("sample"))


def new(cohort, **columns):
    cohort = replace(cohort, samples=cohort.samples.assign(**columns))
    return named(cohort, [f"new-{sample}" for sample in cohort.samples.index])


def tumours(seed, n=80):
    return simulate.methylation(n, 120, n_markers=4, effect=1.2, seed=seed)


def left_out(result, reason):
    return {each.sample for each in result.data.excluded if each.reason == reason}


@pytest.fixture(scope="module")
def two():
    return ps.classify(tumours(0), label="status", max_panel=4, **QUICK).model


@pytest.fixture(scope="module")
def several():
    return ps.classify(simulate.subtypes(75, 80, n_markers=6), label="status", **QUICK).model


@pytest.fixture(scope="module")
def signature():
    cohort = simulate.survival(200, 40, n_markers=2, effect=0.9)
    return ps.survival(cohort, endpoint="OS", max_panel=2, covariates="age", **QUICK).model


def test_metrics_calibration_and_effects_are_those_of_the_frozen_predictions(two, tmp_path):
    cohort = new(tumours(1), arm=["a", "b"] * 40)
    two.save(tmp_path / "model.json")
    result = validate(
        tmp_path / "model.json", cohort, label="status", subgroup="arm", out=tmp_path / "out"
    )
    y, p = cohort.samples["status"] == "Tumor", two.predict(cohort)["probability_Tumor"].to_numpy()
    assert result.predictions["probability_Tumor"].tolist() == pytest.approx(p)
    assert result.metrics["auc"].value == pytest.approx(roc_auc_score(y, p))
    assert result.subgroups[0].metrics["auc"].value == pytest.approx(roc_auc_score(y[::2], p[::2]))
    (fit,) = result.calibration
    reference = LogisticRegression(C=1e12, tol=1e-10).fit(logit(p)[:, None], y)
    assert fit.slope.value == pytest.approx(reference.coef_[0, 0], rel=1e-4)
    assert np.mean(1 / (1 + np.exp(-logit(p) - fit.intercept.value))) == pytest.approx(y.mean())
    marker, profile = result.record.panel[0], two.frozen.profile
    values = cohort.values[cohort.features.index.get_loc(marker.feature)]
    assert marker.effect.value == pytest.approx(np.corrcoef(values, y)[0, 1], abs=1e-4)
    shift = (values.mean() - profile.means[0]) / profile.sds[0]
    assert marker.shift == pytest.approx(shift, abs=1e-4)

    assert load_result(tmp_path / "out").record == result.record
    assert {"metrics", "data", "warnings", "format"} <= set(
        json.loads((tmp_path / "out/results.json").read_text())
    )
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert f"reached a ROC AUC of {result.metrics['auc'].value:.3f}" in page
    assert result.run.command.endswith("model.json '<Cohort>' --label status --subgroup arm")
    assert result.run.inputs[0].name == "model.json"


def test_another_spelling_is_asked_for_and_then_gives_the_same_result(two):
    cohort = new(tumours(1))
    other = new(tumours(1), status=lambda s: s["status"].map({"Tumor": "<b>", "Normal": "HD"}))
    with pytest.raises(InputError, match="--positive and --negative"):
        validate(two, other, label="status")
    result = validate(two, other, label="status", positive="<b>")
    assert result.metrics == validate(two, cohort, label="status").metrics
    assert "<b>'" not in report.render(result.record).html


def test_training_patients_are_left_out_by_name(two):
    ids = [f"SIM{i:05d}" for i in range(70, 150)]
    result = validate(two, named(tumours(1), ids), label="status")
    assert left_out(result, TRAINED_ON) == set(ids[:10])
    assert list(result.predictions["sample"]) == ids[10:]


def test_row_numbers_shared_by_chance_are_kept_with_a_warning(two):
    result = validate(two, tumours(1), label="status")
    assert (result.data.n_samples, "shared-ids" in codes(result)) == (80, True)
    with pytest.raises(InputError, match="80 left out: the model was trained"):
        validate(two, tumours(1), label="status", shared_ids="same")


def test_the_training_rows_are_known_even_by_row_numbers(two):
    first, second = tumours(0), tumours(1, 40)
    samples = first.samples.reindex([f"SIM{i:05d}" for i in range(120)])
    samples.iloc[80:] = second.samples.to_numpy()
    both = replace(first, samples=samples, values=np.hstack([first.values, second.values]))
    assert left_out(validate(two, both, label="status"), TRAINED_ON) == set(first.samples.index)


def test_a_thin_sample_gets_no_call_and_a_thin_cohort_is_refused(two):
    cohort = new(tumours(1))
    panel = cohort.features.index.get_indexer(two.features)
    cohort.values[panel, 0] = np.nan
    result = validate(two, cohort, label="status")
    assert (result.no_call, result.data.n_samples) == (["new-SIM00000"], 79)
    assert result.predictions["call"][0] == "no call"
    cohort.values[panel[:-1]] = np.nan
    with pytest.raises(InputError, match="--features-in"):
        validate(two, cohort, label="status")


def test_shifted_and_reversed_markers_are_warned_of(two):
    cohort = new(tumours(1))
    assert not {"shift", "reversed", "no-signal"} & set(
        codes(validate(two, cohort, label="status"))
    )
    turned = replace(cohort, values=(1 - cohort.values) / 4)
    untouched = validate(two, turned, label="status", allow_shift=True)
    assert {"shift", "reversed", "no-signal"} <= set(codes(untouched))
    assert {"reversed", "no-signal"} <= set(codes(validate(two, turned, label="status")))


@pytest.mark.parametrize(("n", "model"), [(120, "auto"), (24, None)])
def test_rediscovery_is_tested_against_a_hypergeometric_draw(two, n, model):
    result = validate(two, new(tumours(2, n)), label="status", rediscover=True)
    found = result.rediscovery
    assert found.model == model
    assert set(found.overlap) == set(found.features) & set(two.features) != set()
    total, old, drawn = found.n_candidates, found.n_shared, len(found.features)
    tail = range(len(found.overlap), drawn + 1)
    ways = sum(comb(old, k) * comb(total - old, drawn - k) for k in tail)
    assert found.p == pytest.approx(ways / comb(total, drawn))
    assert result.panel["rank"].min() == 1


def test_a_class_the_model_never_saw_is_a_named_exclusion(several):
    cohort = new(
        simulate.subtypes(60, 80, n_markers=6, seed=1),
        status=lambda s: s["status"].replace({"type3": "third"}),
    )
    result = validate(several, cohort, label="status", rediscover=True)
    assert len(left_out(result, "the model never saw 'third'")) == 20
    assert result.data.classes == {"type1": 20, "type2": 20, "type3": 0}
    assert "No sample is &#39;type3&#39;" in report.render(result.record).html
    merged = validate(several, cohort, label="status", merge="status:type3=third")
    table = merged.predictions
    expected = roc_auc_score(table["observed"], table.filter(like="probability"), multi_class="ovr")
    assert merged.metrics["auc"].value == pytest.approx(expected)
    with pytest.raises(InputError, match="--merge"):
        validate(several, new(tumours(1)), label="status")


def test_survival_times_are_converted_to_the_models_unit_or_refused(signature):
    cohort = simulate.survival(300, 40, n_markers=2, effect=0.9, seed=1)
    cohort = new(cohort, months=lambda s: (s["OS.time"].astype(float) / 30.4375).astype(str))
    days = validate(signature, cohort, endpoint="OS", rediscover=True)
    time, event, risk = (days.predictions[key].to_numpy() for key in ("time", "event", "risk"))
    earlier = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    concordance = (risk[:, None] > risk)[earlier & (event[:, None] == 1)].mean()
    assert days.metrics["c_index_combined"].value == pytest.approx(concordance)
    assert 0.6 < days.metrics["c_index"].value != days.metrics["c_index_combined"].value
    (fit,) = days.calibration
    assert abs(fit.slope.value - 1) < 0.4
    assert abs(fit.intercept.value) < 0.3
    assert "kaplan-meier" in report.render(days.record).figures

    months = validate(signature, cohort, time="months", event="OS")
    assert months.predictions["time"].tolist() == pytest.approx(time)
    with pytest.raises(InputError, match="time units seem to differ"):
        validate(signature, cohort, rename="months=t", time="t", event="OS")
    with pytest.raises(InputError, match="needs --endpoint"):
        validate(signature, cohort, label="OS")


def test_a_450k_model_is_refused_on_27k_until_trained_on_the_shared_probes(data):
    folder = data / "methylation"
    old = ps.read(folder / "gse66695/beta.tsv.gz", samples=folder / "gse66695/samples.csv")
    legacy, paired = (
        ps.read(folder / name / "beta.tsv.gz", samples=folder / name / "samples.tsv")
        for name in ("tcga_brca_27k", "tcga_brca_paired")
    )
    options = {"label": "status", "permutations": 0, "repeats": 1}
    with pytest.raises(InputError, match="--features-in"):
        validate(ps.classify(old, **options), legacy, label="status")
    result = validate(ps.classify(old, features_in=legacy, **options), legacy, label="status")
    assert (result.coverage, result.data.classes) == (1, {"Tumor": 35, "Normal": 3})
    assert result.metrics["auc"].value > 0.85 > result.metrics["auc"].low
    assert "few-cases" in codes(result)

    # Other aliquots of the same patients are the same patients.
    model = ps.classify(paired, **options | {"folds": 3}).model
    other = named(paired, [f"{sample[:15]}Z" for sample in paired.samples.index])
    with pytest.raises(InputError, match="trained on this patient"):
        validate(model, other, label="status", shared_ids="different")


def test_a_plate_that_is_the_label_allows_no_estimate_unless_it_is_pooled(two):
    cohort = tumours(1)
    plates = cohort.samples["status"].map({"Tumor": "p1", "Normal": "p2"})
    with pytest.raises(InputError, match="No estimate is possible"):
        validate(two, new(cohort, plate=plates), label="status")
    result = validate(two, new(cohort, plate=plates), label="status", batch="none")
    (message,) = (notice.message for notice in result.warnings if notice.code == "confounded")
    assert "'plate'" in message
    assert "--study" not in message


def test_part_of_the_training_rows_under_row_numbers_is_not_taken_for_new_patients(two):
    mixed = tumours(1)
    mixed.values[:, :30] = tumours(0).values[:, :30]
    with pytest.raises(InputError, match=r"only \d+ of them also have their values"):
        ps.validate(two, mixed, label="status")
