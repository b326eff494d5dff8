from dataclasses import replace

import numpy as np
import pytest
from support import classify, codes, planted

import panelsmith as ps
from panelsmith import simulate


@pytest.fixture(scope="module")
def labs():
    return simulate.counts(150, 400, prevalences=(0.5, 0.5, 0.5))


def one_of(cohort, *studies):
    return ps.read(cohort, where=f"study={','.join(studies)}")


def test_each_study_is_left_out_in_turn_and_reported(labs):
    found = classify(labs)
    folds = found.predictions.groupby("fold")["sample"].agg(
        lambda ids: set(labs.samples["study"][ids])
    )
    assert folds.tolist() == [{"lab1"}, {"lab2"}, {"lab3"}]
    assert [(s.value, s.metrics["auc"].value) for s in found.subgroups] == [
        (f.name, pytest.approx(f.score)) for f in found.folds
    ]
    assert (found.procedure.split, found.procedure.harmonize) == ("study", None)
    assert set(found.panel["feature"][:5]) <= planted(labs)
    assert len(classify(labs, test_study="LAB2").predictions) == 50


def test_where_only_the_laboratory_predicts_the_label_the_default_is_at_chance():
    cohorts = [
        simulate.counts(150, 200, n_markers=0, prevalences=(0.15, 0.5, 0.85), seed=s)
        for s in range(6)
    ]
    found = [classify(cohort) for cohort in cohorts]
    assert np.mean([each.metrics["auc"].value for each in found]) == pytest.approx(0.5, abs=0.06)
    assert all("confounded" in codes(each) for each in found)
    assert not any("--study" in notice.message for notice in found[0].warnings)
    assert classify(cohorts[0], split="cv").metrics["auc"].low < 0.5
    assert classify(cohorts[0], split="cv", batch="none").metrics["auc"].value > 0.7


@pytest.mark.parametrize("method", ["rank", "minmax", "combat", "reference-combat", "per-study"])
def test_a_saved_model_scores_an_unseen_study(labs, method, tmp_path):
    model = classify(one_of(labs, "lab1", "lab2"), harmonize=method, split="cv").model
    model.save(tmp_path / "model.json")
    new = one_of(labs, "lab3")
    table = ps.load_model(tmp_path / "model.json").predict(new)
    assert table.equals(model.predict(new))
    tumour, p = (new.samples["status"] == "Tumor").to_numpy(), table["probability_Tumor"].to_numpy()
    assert (p[tumour][:, None] > p[~tumour]).mean() > 0.85
    alone = new.without(np.arange(50) > 0, "others")
    if method in ("reference-combat", "per-study"):
        with pytest.raises(ps.InputError, match="single patients"):
            model.predict(alone)
    else:
        assert model.predict(alone)["probability_Tumor"][0] == pytest.approx(p[0])


def test_sequencing_depth_does_not_move_a_score_and_a_few_genes_are_refused():
    cohort = simulate.counts(80, 400)
    model = classify(cohort).model
    deeper = model.predict(replace(cohort, values=4 * cohort.values))
    np.testing.assert_allclose(
        deeper["probability_Tumor"], model.predict(cohort)["probability_Tumor"]
    )
    at = cohort.features.index.get_indexer(model.features)
    with pytest.raises(ps.InputError, match="whole count matrix"):
        model.predict(replace(cohort, values=cohort.values[at], features=cohort.features.iloc[at]))


def test_a_failed_library_is_excluded_by_name_and_gets_no_call():
    cohort = simulate.counts(80, 400)
    cohort.values[:, 3] = np.random.default_rng(0).poisson(0.7, 400)
    found = classify(cohort)
    assert [(e.sample, e.reason[:14]) for e in found.data.excluded] == [
        ("SIM00003", "failed library")
    ]
    assert found.model.predict(cohort)["call"].eq("no call").tolist() == [k == 3 for k in range(80)]


def test_a_class_absent_from_training_names_the_study():
    with pytest.raises(ps.NotEstimableError, match="Without the study 'lab1' too few 'Tumor'"):
        classify(simulate.counts(120, 200, prevalences=(0.6, 0.0)))


def test_many_studies_are_left_out_in_sets_and_each_is_still_reported():
    cohort = simulate.counts(240, 100, prevalences=(0.5,) * 12)
    found = classify(cohort, folds=3)
    assert found.procedure.studies_in_sets
    assert {fold.name for fold in found.folds} == set(cohort.samples["study"])
    assert sorted(found.predictions["sample"]) == sorted(cohort.samples.index)
    assert found.metrics["auc"].value > 0.8
