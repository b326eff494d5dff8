"""Carrying a panel to another instrument or laboratory."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support import classify, codes, small, survival, with_columns

import panelsmith as ps
from panelsmith import simulate

QUICK = {"permutations": 0, "repeats": 1}


def others(cohort, stem="new"):
    return replace(cohort, samples=cohort.samples.rename(index=lambda name: f"{stem} {name}"))


def by_pcr(model, seed, n=120):
    """Cycle thresholds: one less for each doubling of the methylated share."""
    cohort = others(small(n, seed=seed), f"pcr{seed}").subset(features=model.features)
    table = pd.DataFrame(30 - np.log2(cohort.values.T), cohort.samples.index, model.features)
    return table.join(cohort.samples).rename_axis("sample").reset_index()


def elsewhere(seed, n=200):
    """Another laboratory reads every probe higher, and sees a tumour in one patient of five."""
    cohort = others(small(n, seed=seed, prevalence=0.2, effect=1.2), f"lab{seed}")
    return replace(cohort, values=expit(logit(cohort.values) + 0.4))


@pytest.fixture(scope="module")
def model():
    return classify(small(120, effect=1.2), max_panel=4).model


def test_the_same_markers_are_refitted_on_pcr_values(model, tmp_path):
    found = ps.recalibrate(model, by_pcr(model, 1), label="status", out=tmp_path / "out", **QUICK)
    assert set(found.model.features) == set(model.features)
    assert found.run.command.startswith("panelsmith recalibrate")
    later = ps.validate(tmp_path / "out", by_pcr(model, 2, 600), label="status")
    assert found.metrics["auc"].low < later.metrics["auc"].value < found.metrics["auc"].high
    assert later.metrics["accuracy"].value > 0.85


def test_a_marker_that_the_assay_lost_is_named_and_done_without(model):
    table = by_pcr(model, 1).drop(columns=model.features[-1])
    found = ps.recalibrate(model, table, label="status", **QUICK)
    assert set(found.model.features) == set(model.features[:-1])
    assert "partial-coverage" in codes(found)
    with pytest.raises(ps.InputError, match="none of the model's markers"):
        ps.recalibrate(model, table.rename(columns=lambda name: name[:6]), label="status")


def test_kept_weights_rank_as_before_and_give_probabilities_that_hold(model, tmp_path):
    found = ps.recalibrate(model, elsewhere(1, 500), label="status", keep_weights=True, **QUICK)
    found.save(tmp_path / "out")
    new = elsewhere(2, 2_000)
    before = ps.validate(model, new, label="status", allow_shift=True)
    after = ps.validate(tmp_path / "out", new, label="status")
    # The weights are kept, but they now meet the markers on the new laboratory's own scale.
    assert after.metrics["auc"].value == pytest.approx(before.metrics["auc"].value, abs=0.005)
    assert abs(before.calibration[0].intercept.value) > 0.8
    assert abs(after.calibration[0].intercept.value) < 0.4


def test_the_patients_that_chose_the_markers_cannot_judge_them(model):
    with pytest.raises(ps.InputError, match="chosen on these very patients"):
        ps.recalibrate(model, small(120, effect=1.2), label="status")
    carried = ps.recalibrate(model, elsewhere(1), label="status", **QUICK).model
    with pytest.raises(ps.InputError, match="trained on this patient"):
        ps.validate(carried, small(120, effect=1.2), label="status", shared_ids="same")


@pytest.mark.parametrize("keep_weights", [False, True])
def test_every_kind_of_model_can_be_carried(keep_weights, tmp_path):
    def fused(seed):
        cohort = others(small(90, 30, n_markers=1, seed=seed), str(seed))
        values = np.random.default_rng(seed).normal(size=(90, 3))
        values[:, 0] += 2 * (cohort.samples["status"] == "Tumor")
        proteins = pd.DataFrame(values, cohort.samples.index, ["PA", "PB", "PC"])
        return ps.read(cohort, with_={"protein": proteins})

    def followed(seed):
        return others(simulate.survival(150, 20, effect=1.0, n_markers=2, seed=seed), str(seed))

    def typed(seed):
        cohort = others(simulate.subtypes(90, 30, n_markers=3, seed=seed), str(seed))
        return with_columns(cohort, age=np.random.default_rng(seed).integers(30, 80, 90))

    for k, (make, first, outcome, key) in enumerate(
        [
            (fused, classify(fused(0), max_panel=2), {"label": "status"}, "auc"),
            (followed, survival(followed(0), covariates="age"), {"endpoint": "OS"}, "c_index"),
            (typed, ps.classify(typed(0), label="status", **QUICK), {"label": "status"}, "auc"),
        ]
    ):
        out = tmp_path / str(k)
        found = ps.recalibrate(
            first, make(1), keep_weights=keep_weights, out=out, **outcome, **QUICK
        )
        assert set(found.model.features) == set(first.model.features)
        assert ps.validate(out, make(2), **outcome).metrics[key].value > 0.7
