"""``--background``: silent markers, the background's own calls, and the projection to plasma."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, with_columns

import panelsmith as ps
from panelsmith.errors import NotEstimableError
from panelsmith.report import render

N_SITES = 40
SITES = [f"chr1:{1_000 * (k + 1)}" for k in range(N_SITES)]
PROBES = [f"cg{90_000_000 + k}" for k in range(N_SITES)]
SILENT, LEAKY, FALLING = range(6), range(6, 9), 9


def cohort_of(betas, name, ids=SITES, depth=None, rng=None):
    depths = None
    if depth:
        depths = np.full(betas.shape, depth, np.uint16)
        betas = rng.binomial(depth, betas) / depth
    samples = pd.DataFrame(index=pd.Index([f"{name}{k}" for k in range(betas.shape[1])]))
    features = pd.DataFrame(index=pd.Index(ids, name="feature", dtype=object))
    return ps.Cohort(betas.astype(np.float32), samples, features, "beta", depths=depths)


def tumours(n, rng):
    """Silent sites are methylated in 70% of tumours, and the leaky ones in all."""
    betas = normal(n, rng)
    purity = rng.uniform(0.3, 0.9, n)
    betas[SILENT] += 0.8 * purity * (rng.random((len(SILENT), n)) < 0.7)
    betas[LEAKY] += 0.9 * purity
    betas[FALLING] -= 0.8 * purity * (rng.random(n) < 0.7)
    return betas


def normal(n, rng):
    betas = rng.uniform(0.01, 0.04, (N_SITES, n))
    betas[FALLING] = 1 - betas[FALLING]
    return betas


def blood(n=20, floor=0.002):
    betas = np.full((N_SITES, n), floor)
    betas[LEAKY] = 0.15
    betas[FALLING] = 1 - floor
    return betas


def tissue(n=40, seed=0, ids=SITES, change=None):
    rng = np.random.default_rng(seed)
    betas = np.hstack([tumours(n, rng), normal(n, rng)])
    if change:
        change(betas[:, :n])
    return with_columns(cohort_of(betas, "tissue", ids), status=["Tumor"] * n + ["Normal"] * n)


def places(result, ids=SITES):
    return {ids.index(feature) for feature in result.panel["feature"]}


@pytest.fixture(scope="module")
def result():
    return classify(tissue(), background=cohort_of(blood(), "blood"))


def test_the_panel_is_silent_and_calls_no_blood_a_tumour(result):
    assert places(classify(tissue())) & set(LEAKY)
    assert places(result) == {*SILENT, FALLING}
    assert result.data.masked == {"not silent in the background": len(LEAKY)}
    assert result.background.calls == {"Normal": 20}
    assert set(result.model.predict(cohort_of(blood(), "other"))["call"]) == {"Normal"}
    assert not codes(result)


def test_a_high_quantile_is_held_and_not_the_mean():
    betas = blood()
    betas[0, :2] = 0.1  # a mean of 0.012
    betas[1, :1] = 0.1  # one in twenty is beyond the quantile
    betas[FALLING, :2] = 0.9
    assert places(classify(tissue(), background=cohort_of(betas, "blood"))) == set(SILENT[1:])


def test_the_limit_suits_arrays_or_sequencing_and_can_be_set():
    noisy = blood(floor=0.05)
    array = classify(tissue(ids=PROBES), background=cohort_of(noisy, "blood", PROBES))
    assert array.background.limit == 0.1
    assert "takes the array's noise for molecules; without it" in repr(array)
    assert places(array, PROBES) <= {*SILENT, FALLING}
    with pytest.raises(NotEstimableError, match=r"within 0.02 of 0.*--background-limit 0.05"):
        classify(tissue(), background=cohort_of(noisy, "blood"))
    loose = classify(tissue(), background=cohort_of(noisy, "blood"), background_limit=0.2)
    assert not loose.data.masked


@pytest.mark.parametrize("option", ["background_limit", "input_ng"])
def test_its_options_need_a_background(option):
    with pytest.raises(ps.InputError, match="needs --background"):
        classify(tissue(), **{option: 0.1})


def test_of_equal_markers_the_quieter_is_taken():
    def alike(betas):
        betas[1:6] = betas[0]
        betas[FALLING] = 0.98

    betas = blood(floor=0.015)
    betas[3] = 0.003
    found = classify(tissue(change=alike), background=cohort_of(betas, "blood"), max_panel=1)
    assert places(found) == {3}


def test_the_second_marker_finds_the_tumours_that_the_first_misses():
    def nested(betas):
        betas[SILENT] = 0.02
        betas[:5, :30] = 0.6
        betas[5, 30:] = 0.5
        betas[FALLING] = 0.98

    found = classify(tissue(change=nested), background=cohort_of(blood(), "blood"), max_panel=2)
    assert 5 in places(found)
    assert found.metrics["sensitivity"].value > 0.95


def test_what_the_background_does_not_measure_is_counted_apart():
    betas = blood()
    betas[0, 5:] = np.nan
    found = classify(tissue(), background=cohort_of(betas[:20], "blood", SITES[:20]))
    assert found.data.masked == {
        "not measured in the background": 21,
        "not silent in the background": len(LEAKY),
    }
    assert "does not measure 21 of the 40 features" in repr(found)
    with pytest.raises(ps.InputError, match="measures none"):
        classify(tissue(), background=cohort_of(betas, "blood", PROBES))


def test_a_model_that_calls_its_background_positive_says_so():
    betas = blood()
    betas[SILENT, 7] = 0.7
    found = classify(tissue(), background=cohort_of(betas, "blood"))
    assert "calls 1 of its 20 background samples 'Tumor' ('blood7')" in repr(found)
    assert found.model.predict(cohort_of(betas, "blood"))["call"].eq("Tumor").sum() == 1


def test_noise_is_at_chance():
    cohort = tissue(60)
    aucs = []
    for seed in range(5):
        shuffled = np.random.default_rng(seed).permutation(cohort.samples["status"])
        found = classify(with_columns(cohort, status=shuffled), background=cohort_of(blood(), "b"))
        aucs.append(found.metrics["auc"].value)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("floor", "spread", "depth", "input_ng"),
    [(0.002, 0, 2_000, 10), (0.0005, 0.3, None, 30), (0.0, 0, 500, 10)],
)
def test_the_projection_is_what_simulated_plasma_gives(floor, spread, depth, input_ng):
    rng = np.random.default_rng(1)

    def healthy(n):
        betas = np.tile(floor * rng.lognormal(0, spread, n), (N_SITES, 1))
        betas[LEAKY] = 0.15
        betas[FALLING] = 0.5
        return betas

    # Where people differ, their 98th percentile sets the cut-off, and it takes many to tell that.
    background = cohort_of(healthy(1_000 if spread else 20), "blood", depth=depth, rng=rng)
    found = classify(tissue(150), background=background, max_panel=4, input_ng=input_ng)
    panel = sorted(places(found))

    def molecules(fraction, n=5_000):
        mixed = fraction * tumours(n, rng) + (1 - fraction) * healthy(n)
        return rng.binomial(round(1_000 * input_ng / 3.3), mixed[panel]).sum(axis=0)

    cut = max(np.quantile(molecules(0), 0.98), 1)
    levels = found.plasma_projection.levels
    assert [each.tumour_fraction for each in levels] == [0.01, 0.001, 0.0001]
    simulated = [np.mean(molecules(each.tumour_fraction) > cut) for each in levels]
    assert [each.detected.value for each in levels] == pytest.approx(simulated, abs=0.05)


def test_the_projection_is_labelled_and_is_stored(result, tmp_path):
    assert "Projection, not measured: in 10 ng" in repr(result)
    assert "Projection to 10 ng of plasma DNA, not a measurement" in render(result.record).html
    result.model.save(tmp_path / "model.json")
    assert ps.load_model(tmp_path / "model.json").frozen.anchored


def test_a_tissue_model_is_not_adapted_to_plasma_and_a_recalibrated_one_finds_a_trace(result):
    rng = np.random.default_rng(2)
    fractions = np.repeat([0, 0, 0, 0.01, 0.05, 0.3], 20)

    def plasma(name):
        mixed = fractions * tumours(120, rng) + (1 - fractions) * blood(120)
        cohort = replace(cohort_of(mixed, name, depth=3_000, rng=rng), depths=None)
        return with_columns(cohort, status=np.where(fractions > 0, "Tumor", "Normal"))

    tested = ps.validate(result, plasma("first"), label="status")
    assert not tested.adapted
    assert tested.metrics["specificity"].value == 1
    assert "other-specimen" in codes(tested)
    again = ps.recalibrate(result, plasma("second"), label="status", permutations=0, repeats=1)
    calls = again.model.predict(plasma("third"))["call"]
    assert "no call" not in set(calls)
    assert calls[fractions == 0.01].eq("Tumor").mean() >= 0.9
    assert calls[fractions == 0].eq("Normal").mean() >= 0.9


def test_other_models_classes_and_origins_take_a_background():
    background = cohort_of(blood(), "blood")
    assert not places(classify(tissue(), background=background, model="lasso")) & set(LEAKY)
    cohort = tissue()
    kinds = np.where(cohort.values[0] > 0.1, "colon", "lung")
    cohort = with_columns(cohort, status=[*kinds[:40], *["Normal"] * 40])
    several = classify(cohort, positive=None, background=background)
    assert several.background.calls == {"Normal": 20}
    assert several.plasma_projection is None
    two_steps = classify(
        cohort, positive=None, negative="Normal", origin=True, background=background
    )
    assert two_steps.origin.panel[0].feature == SITES[0]
    assert two_steps.plasma_projection.n_tumours == 40


def test_a_further_data_type_is_not_held_to_the_background():
    cohort = tissue()
    levels = np.random.default_rng(0).normal(size=(3, 80)) + 3 * (np.arange(80) < 40)
    proteins = pd.DataFrame(levels, ["CEA", "CA125", "AFP"], cohort.samples.index)
    found = classify(cohort, with_={"protein": proteins}, background=cohort_of(blood(), "blood"))
    of_protein = found.panel["data_type"] == "protein"
    assert of_protein.any()
    assert found.panel["background_mean"].isna().tolist() == of_protein.tolist()
    assert not set(found.panel["feature"]) & {SITES[k] for k in LEAKY}
