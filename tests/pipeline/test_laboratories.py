"""Panels across laboratories: training within studies, `adapt`, and adapting in `validate`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, survival

import panelsmith as ps
from panelsmith.kernels.losses import evaluate, new_state
from panelsmith.learners.families import Cox
from panelsmith.learners.ridge import fit_ridge

WIDTH = 60
N_MARKERS = 6


def laboratory(name, n=100, share=0.5, seed=0, effect=1.0, shift=2.0):
    """A simulated cohort on the scale of the laboratory ``name``; that of "home" is plain."""
    rng = np.random.default_rng([seed, *name.encode()])
    case = np.arange(n) < round(share * n)
    x = rng.normal(size=(n, WIDTH))
    x[:, :N_MARKERS] += np.outer(case, effect * (-1.0) ** np.arange(N_MARKERS))
    risk = x[:, 0] - x[:, 1]
    own = np.random.default_rng(list(name.encode()))
    if name != "home":
        x = x * np.exp(own.normal(0, 0.3, WIDTH)) + own.normal(0, shift, WIDTH)
    columns = {
        "status": np.where(case, "Tumor", "Normal"),
        "OS": 1,
        "OS.time": np.ceil(rng.exponential(own.uniform(300, 900) * np.exp(-risk))),
        "level": (risk + rng.normal(size=n) + own.normal(50, 10)).round(3),
        "study": name,
    }
    samples = pd.DataFrame(
        columns, pd.Index([f"{name}-{seed}-{k}" for k in range(n)], dtype=object)
    )
    features = pd.DataFrame(index=pd.Index([f"gene{j}" for j in range(WIDTH)], dtype=object))
    return ps.Cohort(
        np.ascontiguousarray(8 + x.T, np.float32), samples.astype(str), features, "log"
    )


def joined(*cohorts):
    values = np.hstack([each.values for each in cohorts])
    return replace(cohorts[0], values=values, samples=pd.concat([each.samples for each in cohorts]))


def anonymous(cohort):
    return replace(cohort, samples=cohort.samples.drop(columns="study"))


def one(cohort, row, features=None):
    features = cohort.features.index if features is None else features
    return anonymous(cohort).subset(np.array([row]), cohort.features.index.get_indexer(features))


def rates(model, cohort, **options):
    status = cohort.samples["status"].to_numpy()
    right = model.predict(anonymous(cohort), **options)["call"].to_numpy() == status
    return np.array([right[status == "Tumor"].mean(), right[status == "Normal"].mean()])


@pytest.fixture(scope="module")
def model():
    return classify(laboratory("home", 200)).model


@pytest.fixture(scope="module")
def across():
    shares = {"a": 0.2, "b": 0.8, "c": 0.5, "cases": 1.0}
    return classify(joined(*(laboratory(name, share=share) for name, share in shares.items())))


def test_another_scale_is_refused_by_predict_which_names_adapt(model):
    with pytest.raises(ps.InputError, match="panelsmith adapt"):
        model.predict(laboratory("a"))
    assert len(model.predict(laboratory("a"), allow_shift=True)) == 100


@pytest.mark.parametrize("share", [0.0, 0.05, 0.5, 1.0])
def test_another_mix_at_home_is_no_other_scale(model, share):
    table = model.predict(laboratory("home", share=share, seed=1))
    assert not [each for each in table.attrs["warnings"] if each.code == "changed-scale"]


def test_one_patient_of_another_laboratory_gets_no_call(model):
    def without_call(cohort):
        return sum(model.predict(one(cohort, k))["call"].item() == "no call" for k in range(30))

    # Shifts of 2 SDs in seven markers leave half of the patients within the range of those at home.
    assert without_call(laboratory("a", shift=4)) >= 27
    assert without_call(laboratory("home", seed=1, share=0.15, effect=1.5)) <= 1


@pytest.mark.parametrize(("share", "limit"), [(0.0, 0.05), (0.05, 0.1), (0.5, 0.07), (0.95, 0.1)])
def test_adapting_keeps_the_cut_off_whatever_the_mix(model, share, limit):
    home = rates(model, laboratory("home", 2_000, seed=1))
    errors = []
    for name in "abcdef":
        adapted = ps.adapt(model, anonymous(laboratory(name, share=share)), controls=not share)
        errors.append(np.abs(rates(adapted.model, laboratory(name, 2_000, seed=1)) - home))
        assert adapted.scales[0].trusted == (share in (0.0, 0.5))
    assert np.mean(errors) < limit


def test_an_adapted_model_is_saved_and_scores_one_patient_from_the_panel_alone(model, tmp_path):
    result = ps.adapt(model, laboratory("a", 20), out=tmp_path / "out")
    assert "with 80 samples" in repr(result)
    later = laboratory("a", seed=1)
    saved = ps.load_model(tmp_path / "out")
    alone = saved.predict(one(later, 3, saved.features))
    assert alone.iloc[0, 1] == pytest.approx(result.model.predict(later).iloc[3, 1])
    assert alone["call"].item() != "no call"
    assert ps.load_result(tmp_path / "out").scale["feature"].tolist() == saved.features


def test_too_few_samples_and_controls_without_classes_are_refused(model):
    with pytest.raises(ps.InputError, match="under 5 samples"):
        ps.adapt(model, laboratory("a", 4))
    with pytest.raises(ps.InputError, match="two classes"):
        ps.adapt(survival(laboratory("home")).model, laboratory("a"), controls=True)


def test_validate_adapts_says_so_and_gives_the_untouched_figure(model, tmp_path):
    cohort = laboratory("a")
    result = ps.validate(model, cohort, label="status")
    as_it_is = ps.validate(model, cohort, label="status", allow_shift=True)
    assert result.untouched["auc"] == as_it_is.metrics["auc"]
    assert min(result.metrics[key].value for key in ("sensitivity", "specificity")) > 0.75
    adapted = ps.adapt(model, cohort).predictions.set_index("sample")["probability_Tumor"]
    own = result.predictions.set_index("sample")["probability_Tumor"]
    pd.testing.assert_series_equal(own, adapted.loc[own.index], check_index_type=False)
    assert "Adapted to this cohort" in result.save(tmp_path / "out").read_text()
    assert not ps.validate(model, laboratory("home", seed=1), label="status").adapted


def test_validate_takes_unlogged_amounts_for_a_model_of_logged_ones(model):
    cohort = laboratory("a")
    unlogged = replace(cohort, values=2 ** (cohort.values + 4), assay="intensity")
    both = [ps.validate(model, each, label="status").metrics["auc"] for each in (cohort, unlogged)]
    assert both[0].value == pytest.approx(both[1].value, abs=0.01)
    with pytest.raises(ps.InputError, match="The model takes"):
        model.predict(unlogged)


def test_keeping_the_weights_adapts_first(model):
    options = {"label": "status", "permutations": 0, "repeats": 1, "keep_weights": True}
    result = ps.recalibrate(model, laboratory("a", 200), **options)
    assert rates(result.model, laboratory("a", 1_000, seed=1)).min() > 0.75


def test_a_model_of_an_earlier_format_is_adapted_by_its_means_and_sds(model, tmp_path):
    model.save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(stored | {"population": None, "format": 2}))
    adapted = ps.adapt(tmp_path / "model.json", laboratory("a"))
    assert rates(adapted.model, laboratory("a", 1_000, seed=1)).min() > 0.75


@pytest.mark.parametrize("name", ["a", "b", "cases"])
def test_a_training_studys_own_mix_is_not_taken_for_its_scale(across, name):
    later = laboratory(name, 1_000, seed=1)
    assert rates(across.model, later).min() > 0.75
    assert across.model.predict(one(later, 0))["laboratory"].item() == name
    assert set(across.model.predict(later, laboratory="c", allow_shift=True)["laboratory"]) == {"c"}


def test_each_markers_effect_is_shown_in_each_study(across, tmp_path):
    panel = across.panel.set_index("feature")
    assert (panel.loc["gene0", ["effect_a", "effect_b", "effect_c"]] > 0.2).all()
    assert panel["effect_cases"].isna().all()
    page = across.save(tmp_path / "out").read_text()
    assert "effect in each study" in page
    assert "panelsmith adapt" in page


@pytest.mark.parametrize("analyse", [classify, survival])
def test_a_study_that_is_left_out_is_scored_as_validate_scores_it(analyse):
    first, second, tested = (laboratory(name, share=0.4) for name in "abc")
    outcome = {"label": "status"} if analyse is classify else {"endpoint": "OS"}
    left_out = analyse(joined(first, second, tested), test_study="c").predictions
    checked = ps.validate(analyse(joined(first, second)).model, tested, **outcome).predictions
    column = "probability_Tumor" if analyse is classify else "risk"
    assert left_out[column].corr(checked[column], "spearman") > 0.9999


def test_a_tested_studys_outcomes_change_no_score():
    first, second, tested = (laboratory(name) for name in "abc")
    status = np.random.default_rng(0).permutation(tested.samples["status"])
    shuffled = replace(tested, samples=tested.samples.assign(status=status))
    before, after = (
        classify(joined(first, second, each), test_study="c").predictions["probability_Tumor"]
        for each in (tested, shuffled)
    )
    assert before.equals(after)


@pytest.mark.parametrize("split", ["study", "cv"])
def test_noise_scores_at_chance_where_classes_and_laboratories_go_together(split):
    def auc(seed):
        shares = {"a": 0.2, "b": 0.8, "c": 0.5}
        studies = (laboratory(name, 60, share, seed, effect=0) for name, share in shares.items())
        return classify(joined(*studies), split=split, folds=3).metrics["auc"].value

    assert np.mean([auc(seed) for seed in range(6)]) == pytest.approx(0.5, abs=0.06)


def test_a_marker_of_one_study_alone_is_passed_over():
    studies = [laboratory(name, effect=0.6) for name in "abc"]
    studies[0].values[30] += 5 * (studies[0].samples["status"] == "Tumor").to_numpy()
    assert "gene30" not in set(classify(joined(*studies), max_panel=4).panel["feature"])


def test_risk_groups_do_not_name_the_laboratory():
    result = survival(joined(*(laboratory(name) for name in "abc")))
    high = (result.predictions["risk_group"] == "high").groupby(result.predictions["fold"]).mean()
    assert high.between(0.35, 0.65).all()
    assert result.metrics["c_index"].value > 0.72


def test_each_study_has_its_own_level_of_an_amount():
    cohort = joined(*(laboratory(name) for name in "abc"))
    result = ps.regress(cohort, target="level", permutations=0, repeats=1)
    assert result.metrics["r2"].value > 0.6
    for name in "abc":
        later = laboratory(name, seed=1)
        errors = result.model.predict(later)["predicted"] - later.samples["level"].to_numpy(float)
        assert abs(errors.mean()) < 0.6
    assert "no-signal" not in codes(result)


def test_a_stratified_cox_loss_is_the_sum_of_its_strata():
    rng = np.random.default_rng(0)
    y = np.c_[rng.integers(1, 30, 90), rng.integers(0, 3, 90)].astype(float)
    x = rng.normal(size=(2, 90)).astype(np.float32)
    studies = np.arange(90) % 3
    null_model = Cox().null_model(y, np.empty((90, 0)), studies)
    (slopes,), _ = fit_ridge(x[None], [null_model], np.zeros(1))
    score = np.zeros(2)
    for rows in (np.flatnonzero(studies == study) for study in range(3)):
        own = Cox().null_model(y[rows], np.empty((30, 0)))
        np.testing.assert_allclose(own.residual * 30, null_model.residual[rows] * 90, atol=1e-9)
        gradient = np.empty(30)
        evaluate(own.loss, slopes @ x[:, rows], gradient, new_state(30))
        score += x[:, rows] @ gradient
    np.testing.assert_allclose(score, 0, atol=1e-3)
