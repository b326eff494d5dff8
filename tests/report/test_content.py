"""The page says what the record holds."""

import re
from dataclasses import replace

import pytest

from panelsmith import report
from panelsmith.learners.penalized import Sparse
from panelsmith.learners.screen import TopScreen
from panelsmith.report import verdict, words
from panelsmith.report.sections import methods
from panelsmith.resampling.estimate import Estimate

SHARED = {"roc", "folds", "null-distribution", "coefficients", "selection-frequency"}
SHARED |= {"heatmap", "pca", "volcano", "p-histogram", "learning-curve"}


def paragraph(record):
    return " ".join(block.text for block in methods.of_panel(record))


def test_a_diagnosis_has_every_figure(diagnosis_page):
    own = {"precision-recall", "confusion", "panel-size", "marker-values", "regions", "manhattan"}
    own |= {"calibration", "cost", "decision-curve"}
    own |= {f"locus-{number}" for number in range(1, 5)}
    assert set(diagnosis_page.labels) == SHARED | own


def test_a_signature_has_every_figure(prognosis_page):
    own = {"kaplan-meier", "time-roc", "forest", "calibration", "stability", "combination-roc"}
    own |= {"decision-curve"}
    assert set(prognosis_page.labels) == SHARED | own


def test_the_answer_comes_first_with_its_interval(diagnosis, diagnosis_page):
    opening = diagnosis_page.text.split("What to distrust")[0]
    assert (
        f"tells Tumor from Normal with a held-out ROC AUC of {diagnosis.metrics['auc'].value:.3f}"
        in opening
    )
    assert f"95%: {words.bounds(diagnosis.metrics['auc'])}" in opening
    assert "Permutation p0.05 19 permutations" in opening
    assert "19 shuffled outcomes" in diagnosis_page.text
    assert all(marker.feature in opening for marker in diagnosis.panel)


def test_the_optimistic_estimate_is_only_a_caution(diagnosis, read):
    leaky = replace(diagnosis, optimistic={"auc": Estimate(0.123, 0.1, 0.2)})
    result, cautions = read(leaky).text.split("What to distrust")
    assert "0.123" not in result
    assert "would have read 0.123" in cautions
    assert "0.123" not in " ".join(report.summary(leaky))


def test_the_limits_of_the_software_are_said_once(diagnosis_page, prognosis_page):
    assert diagnosis_page.text.count("research software") == 1
    assert diagnosis_page.text.count("early detection") == 1
    assert prognosis_page.text.count("research software") == 1
    assert "early detection" not in prognosis_page.text


def test_simulated_data_is_called_so_on_the_page_and_in_every_figure(diagnosis_page):
    assert "Simulated data." in diagnosis_page.text
    assert "in 59 of 60 simulated samples" in diagnosis_page.text
    assert all("Simulated data" in labels for labels in diagnosis_page.labels.values())


def test_the_panel_tables_hold_each_marker(diagnosis, diagnosis_page):
    for marker in diagnosis.panel:
        described, designed = (row for row in diagnosis_page.rows if row[0] == marker.feature)
        assert described[1:5] == [marker.gene, marker.region, marker.island, marker.direction]
        means = [marker.class_means["Tumor"], marker.class_means["Normal"], marker.delta]
        assert [float(cell) for cell in described[5:8]] == pytest.approx(means, abs=1e-3)
        assert designed[1].endswith(f":{marker.position:,}")
        assert f"{marker.neighbours_agreeing} of {marker.neighbours}" in designed
    assert diagnosis.formula in diagnosis_page.text
    assert f"above {diagnosis.threshold:.4g}" in diagnosis_page.text
    assert "recalibrating on PCR" in diagnosis_page.text


def test_models_and_subgroups_are_tabled(diagnosis, diagnosis_page):
    for name, score in diagnosis.comparison.items():
        assert diagnosis_page.row(name)[1] == f"{score.value:.3f}"
    group = diagnosis.subgroups[0]
    sensitivity = words.interval(group.metrics["sensitivity"], ".2f")
    assert diagnosis_page.row(group.value)[1:4] == [str(group.n), str(group.n_cases), sensitivity]


def test_the_confusion_matrix_reads_row_by_row(diagnosis, diagnosis_page):
    cells = [label for label in diagnosis_page.labels["confusion"] if label.isdigit()]
    assert list(map(float, cells)) == list(vars(diagnosis.confusion).values())


def test_covariates_stand_beside_the_panel(prognosis, prognosis_page):
    keys = {"Panel and covariates": "_combined", "Covariates alone": "_clinical", "Panel alone": ""}
    for name, suffix in keys.items():
        assert prognosis_page.row(name)[1] == f"{prognosis.metrics['c_index' + suffix].value:.3f}"
    assert "asks whether the markers add to them" in prognosis_page.text


def test_the_best_combinations_are_marked_optimistic(prognosis, prognosis_page):
    assert "The best combinations. Optimistic" in prognosis_page.text
    assert prognosis_page.row("1")[2] == f"{prognosis.subsets.best[0].c_index:.3f}"


def test_kaplan_meier_counts_those_at_risk_in_years(prognosis, prognosis_page):
    labels = prognosis_page.labels["kaplan-meier"]
    assert "Years" in labels
    assert f"{prognosis.ticks[-1] / 365.25:g}" in labels
    for group in prognosis.risk_groups:
        start = labels.index(f"{group.name.capitalize()} risk") + 1
        assert labels[start : start + len(prognosis.ticks)] == list(map(str, group.at_risk))


def test_the_flow_of_samples_adds_up(prognosis_page):
    assert prognosis_page.row("Samples read")[2] == "160"
    assert prognosis_page.row("another value of 'arm'")[1:] == ["10", "150"]
    assert "SIM00159" in prognosis_page.text


def test_no_signal_is_said_plainly(diagnosis, prognosis):
    for record, than in [
        (diagnosis, "do better than chance"),
        (prognosis, "add to the covariates"),
    ]:
        assert "not shown" not in verdict.conclusion(record)
        failed = replace(record, permutation=replace(record.permutation, p=0.3))
        assert f"not shown to {than}" in verdict.conclusion(failed)


def test_without_permutations_markers_get_no_credit_for_the_covariates(prognosis):
    untested = replace(prognosis.permutation, n=0, p=None, null_mean=None, null=[])
    record = replace(prognosis, permutation=untested, gain=Estimate(0.0, -0.02, 0.02), warnings=[])
    assert verdict.conclusion(record).startswith("No reliable signal")


def test_the_methods_follow_the_options(diagnosis, prognosis):
    text = paragraph(diagnosis)
    for said in [
        "top 50",
        "3-fold",
        "19 permutations",
        "Youden",
        "at most 4 features to the ridge",
    ]:
        assert said in text
    assert "repeated" not in text
    procedure = replace(diagnosis.procedure, split="holdout", n_test=15, min_delta=0.2, fdr=0.01)
    text = paragraph(replace(diagnosis, procedure=procedure, threshold_rule="cost:10"))
    for said in ["holdout of 15", "at least 0.2", "rate of 1%", "as 10 false alarms"]:
        assert said in text
    assert "Youden" not in text
    assert "independent of the covariates" in paragraph(prognosis)


def test_the_run_can_be_repeated_from_the_page(diagnosis, diagnosis_page):
    assert diagnosis.run.command in diagnosis_page.text
    assert diagnosis_page.row("simulated.tsv")[1] == diagnosis.run.inputs[0].sha256


def test_an_overview_links_to_its_parts_and_explains_the_rest(overview, read):
    page = read(overview)
    assert {link for link in page.links if link[0] != "#"} == {"OS_large_arm/report.html"}
    assert overview.analyses[1].reason in page.row("OS in small")[3]
    assert "not estimable" in page.labels["overview"]


def test_a_scan_lists_its_hits(scan, read):
    page, hit = read(scan), scan.scan.hits[0]
    assert f"{scan.scan.n_significant} of 120 features tested pass" in page.text
    assert float(page.row(hit.feature)[-2]) == pytest.approx(hit.p, rel=0.05)
    assert {"volcano", "p-histogram", "manhattan", "heatmap", "regions"} <= set(page.labels)


def test_the_summary_gives_result_classes_panel_and_warnings(diagnosis, overview):
    lines = report.summary(diagnosis)
    assert all(f"{n} {name}" in lines[0] for name, n in diagnosis.data.classes.items())
    assert lines[1:5] == [
        f"Held-out ROC AUC: {diagnosis.metrics['auc']}",
        f"Sensitivity: {diagnosis.metrics['sensitivity']}",
        f"Specificity: {diagnosis.metrics['specificity']}",
        "Permutation p = 0.05 (19 permutations)",
    ]
    assert re.findall(r"cg\d+", lines[5]) == [marker.feature for marker in diagnosis.panel]
    assert lines[6].endswith("can be expected to be false.")
    assert lines[7].startswith("59 of 60 samples were analysed.")
    assert lines[8:] == [f"Warning: {notice.message}" for notice in diagnosis.warnings]
    assert report.summary(overview)[2].startswith("OS in small: not estimable.")


def test_rounding_never_turns_some_into_none_or_all():
    assert [words.percent(share) for share in (0, 0.004, 0.996, 1)] == [
        "0%",
        "0.40%",
        "99.60%",
        "100%",
    ]
    assert [words.p_value(p) for p in (1 / 1001, 0.0504, 0.0)] == ["0.000999", "0.0504", "< 1e-300"]


def test_a_learner_brings_its_own_sentence_and_an_older_result_names_its_model(classify):
    class Own(Sparse):
        def method(self, context):
            return f"We tried our own {context.family.regression}."

    record = classify(model=[Own("own", TopScreen(20)), "ridge"])
    said = " ".join(block.text for block in methods.of_panel(record))
    assert "We tried our own logistic regression" in said
    assert "under an L2 (ridge) penalty" in said
    older = replace(record, procedure=replace(record.procedure, methods=[]))
    assert "own and ridge" in " ".join(block.text for block in methods.of_panel(older))
