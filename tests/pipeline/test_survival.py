import msgspec
import numpy as np
import pytest
from support import codes, planted, survival, with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.stats.survival import log_rank


@pytest.fixture(scope="module")
def cohort():
    return simulate.survival(240, 400, n_markers=4, effect=0.7, event_rate=0.5)


@pytest.fixture(scope="module")
def result(cohort):
    return survival(cohort, permutations=20)


def test_planted_markers_are_found_and_the_estimate_holds_on_new_patients(cohort, result):
    assert planted(cohort) <= set(result.panel["feature"])
    assert len(result.panel) <= 12
    new = simulate.survival(2_000, 400, n_markers=4, effect=0.7, event_rate=0.5, seed=1)
    risk, (time, event) = (
        result.model.predict(new)["risk"].to_numpy(),
        new.samples[["OS.time", "OS"]].to_numpy(float).T,
    )
    comparable = (event[:, None] > 0) & (time[:, None] < time)
    truth = (risk[:, None] > risk)[comparable].mean()
    assert result.metrics["c_index"].low < truth < result.metrics["c_index"].high


def test_the_curves_add_up_and_the_log_rank_p_is_permuted(result):
    table, (low, high) = result.predictions, result.risk_groups
    assert low.at_risk[0] + high.at_risk[0] == result.data.n_samples == 240
    assert low.n_events + high.n_events == result.data.n_events == table["event"].sum()
    plain = log_rank(
        table["time"].to_numpy(),
        table["event"].to_numpy() > 0,
        (table["risk_group"] == "high").to_numpy(),
    )
    assert result.log_rank.statistic == pytest.approx(plain.statistic)
    assert result.log_rank.p == result.permutation.p == 1 / 21


def test_the_model_cuts_at_the_training_median_and_survival_falls_with_time(cohort, result):
    early, late = (result.model.predict(cohort, horizon=t) for t in (365, 1_500))
    assert (early["risk_group"] == "high").sum() == 120
    assert (early["survival_probability"] > late["survival_probability"]).all()
    with pytest.raises(ps.InputError, match="follow-up ends"):
        result.model.predict(cohort, horizon=1e9)


def test_predicted_survival_is_calibrated(result):
    assert all(abs(p.predicted - p.observed.value) < 0.17 for p in result.calibration)
    assert len(result.calibration) == 5


@pytest.mark.parametrize("rank_by", ["c-index", "auc"])
def test_subsets_lists_ten_combinations_beside_a_nested_estimate(cohort, rank_by):
    found = survival(cohort, model="subsets", rank_by=rank_by, covariates="age", max_panel=6)
    merits = [c.auc if rank_by == "auc" else c.c_index for c in found.subsets.best]
    assert len(found.combinations) == 10
    assert merits == pytest.approx(sorted(merits, reverse=True), abs=1e-4)
    assert len(planted(cohort) & set(found.subsets.best[0].features)) >= 3
    assert found.metrics["c_index_combined"].value > found.metrics["c_index_clinical"].value + 0.05


def test_the_published_way_finds_a_signature_in_noise_and_the_nested_one_does_not():
    noise = [simulate.survival(150, 20_000, n_markers=0, seed=s) for s in range(4)]
    found = [survival(cohort, model="subsets") for cohort in noise]
    assert np.mean([r.optimistic["c_index"].value for r in found]) > 0.64  # 0.71, SE 0.03
    assert np.mean([r.metrics["c_index"].value for r in found]) < 0.58


@pytest.mark.parametrize("model", ["distilled", "lasso", "subsets"])
def test_no_signature_is_an_explained_result(model, tmp_path):
    found = survival(
        simulate.survival(100, 300, n_markers=0), model=model, fdr=0.001, out=tmp_path / "o"
    )
    assert "no-panel" in codes(found)
    assert ps.load_result(tmp_path / "o").record == found.record  # a NaN would not come back


def test_a_small_stratum_is_not_estimable_and_the_others_finish(cohort, tmp_path):
    kinds = ["../x"] * 110 + ["A:b"] * 118 + ["rare"] * 10 + [None] * 2
    found = survival(with_columns(cohort, kind=kinds), by="kind", model="lasso", out=tmp_path / "o")
    assert [(e.stratum, e.folder) for e in found.analyses] == [
        ("../x", "OS__x"),
        ("A:b", "OS_A_b"),
        ("rare", None),
    ]
    assert "events" in found.analyses[2].reason
    assert ps.load_result(tmp_path / "o").parts["OS_A_b"].data.n_samples == 118
    assert sorted(path.name for path in tmp_path.iterdir()) == ["o"]


def test_bad_times_are_named_exclusions_and_leave_no_nan(cohort):
    times = [None, 0, -4, *cohort.samples["OS.time"][3:]]
    found = survival(with_columns(cohort, **{"OS.time": times}), model="lasso", horizon=1e6)
    assert [e.sample for e in found.data.excluded] == list(cohort.samples.index[:3])
    assert "horizon" in codes(found)
    assert "nan" not in repr(msgspec.to_builtins(found.record)).replace("'", " ").split()


def test_receptor_subtype_is_derived_for_by_and_where(cohort):
    receptors = with_columns(
        cohort, ER=["Positive", "Negative"] * 120, PR=["neg"] * 240, HER2=["Negative"] * 240
    )
    assert (
        survival(receptors, where="receptor_subtype=triple-negative", model="lasso").data.n_samples
        == 120
    )


def test_a_covariate_that_is_constant_in_one_stratum_is_dropped_there(cohort):
    columns = {"sex": ["F", "M"] * 120, "menopause": ["pre", "no", "post", "no"] * 60}
    found = survival(
        with_columns(cohort, **columns), by="sex", covariates="menopause,age", model="lasso"
    )
    assert found.parts["OS_F"].procedure.covariates == ["menopause", "age"]
    assert found.parts["OS_M"].procedure.covariates == ["age"]
    assert "constant-covariate" in codes(found.parts["OS_M"])
