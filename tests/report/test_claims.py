"""Sentences that hold for some runs are kept from the others."""

from dataclasses import replace

import pytest

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.report.presenters.classes.several import weak_spots
from panelsmith.report.sections import answer, validation
from panelsmith.resampling.estimate import Estimate

QUICK = {"label": "status", "folds": 3, "repeats": 1, "jobs": 1, "permutations": 0, "top": 30}


def opening(record):
    found = answer.of_panel(record)
    return " ".join([*found.summary, found.panel.title])


@pytest.fixture(scope="module")
def labs():
    return simulate.counts(120, 200, effect=1.0, prevalences=(0.5, 0.5))


@pytest.fixture(scope="module")
def ranked(labs):
    return ps.classify(labs, max_panel=3, harmonize="rank", **QUICK).record


def test_markers_are_called_heaviest_first_only_where_they_are(diagnosis, classify, read):
    weights = [abs(marker.standardized_coefficient) for marker in diagnosis.panel]
    assert weights == sorted(weights, reverse=True)
    assert "from the largest weight down" in opening(diagnosis)
    assert "largest weight" not in opening(ps.classify(simulate.subtypes(75, 80), **QUICK).record)
    text = read(classify(model="svm", top=5)).text
    assert "largest weight" not in text
    assert "reliance" not in text
    assert "this model is not linear" in text


def test_a_study_is_not_called_unseen_when_the_model_adapted_to_it(labs, ranked):
    assert "had seen nothing of its study" in opening(ranked)
    per_study = replace(ranked, procedure=replace(ranked.procedure, harmonize="per-study"))
    for each in (per_study, ps.classify(labs, **QUICK).record):
        assert "no outcome of its study, but was adapted to that study's values" in opening(each)


def test_differences_in_ranks_are_not_given_the_unit_of_counts(labs, ranked, read):
    scanned = read(ps.scan(labs, label="status", harmonize="rank").record)
    for page in (read(ranked), scanned):
        assert "Difference in mean harmonised value" in page.labels["volcano"]
        assert "mean log2 CPM" not in page.text
    assert "as log2(CPM + 1) after ranking within each sample" in scanned.text
    assert "mean log2 CPM" in read(ps.scan(labs, label="status").record).text


def test_a_scan_of_several_classes_says_what_its_effect_is(read):
    cohort = simulate.subtypes(75, 80)
    record = ps.scan(cohort, label="status").record
    hit = record.scan.hits[0]
    values = cohort.samples.assign(x=cohort.values[cohort.features.index.get_loc(hit.feature)])
    means = values.groupby("status")["x"].mean()
    assert hit.effect == pytest.approx(max(means - means["type1"], key=abs), abs=1e-4)
    assert "the largest of any class against type1" in read(record).text


def test_a_fixed_threshold_is_not_called_learned(classify, read):
    text = read(classify(top=5, threshold="cost:10", prevalence=0.01, split="holdout")).text
    assert "threshold set without the test samples (rule: cost:10)" in text
    assert "(rule: cost:10, allowing for --prevalence)" in text
    assert "cross-validation, as many papers" not in text


def test_markers_that_no_fold_chose_stay_in_the_chart_of_frequencies(diagnosis, read):
    rare = replace(diagnosis.panel[0], feature="rare", gene=None, selection_frequency=0.0)
    others = {f"f{k}": 1.0 for k in range(30)}
    page = read(replace(diagnosis, panel=[rare], selection_frequency=others))
    assert "rare" in page.labels["selection-frequency"]


def test_of_equally_common_mistakes_the_larger_share_is_named():
    class Named:
        def __init__(self, name):
            self.name, self.metrics = name, {}

    said = weak_spots([*map(Named, "abc")], [[15, 5, 0], [0, 20, 0], [5, 0, 5]])
    assert list(said) == ["The commonest mistake was c called as a (50% of c)."]


def test_covariates_are_given_their_units(prognosis_page, diagnosis_page):
    assert "A covariate enters in its own unit" in prognosis_page.text
    assert "A covariate's ratio is for one of its own units" in prognosis_page.text
    assert "A covariate" not in diagnosis_page.text


def test_an_overview_draws_no_verdict_from_too_few_permutations(overview, read):
    run = replace(overview.run, options=overview.run.options | {"permutations": 5})
    assert "p cannot reach 0.05, so judge each" in read(replace(overview, run=run)).text


def test_an_overview_gives_the_whole_model_beside_the_covariates(overview):
    combined = overview.analyses[0].metrics["c_index_combined"].value
    assert f"both {combined:.3f}" in report.summary(overview)[1]


def test_a_validation_at_chance_is_not_consoled_with_its_ranking(tumours, read):
    model = ps.classify(tumours, max_panel=3, **QUICK).model
    other = simulate.methylation(60, 120, n_markers=4, effect=1.0, seed=1)
    record = ps.validate(model, other, label="status", shared_ids="different").record
    off = [replace(record.calibration[0], slope=Estimate(0.2, 0.1, 0.3))]
    for low, consoled in [(0.7, True), (0.4, False)]:
        metrics = record.metrics | {"auc": Estimate(0.8, low, 0.9)}
        cautions = validation.answer(replace(record, metrics=metrics, calibration=off)).cautions
        assert any("ranking of patients may hold" in each.message for each in cautions) == consoled
    assert not any("Held-out" in label for label in read(record).labels["calibration"])
