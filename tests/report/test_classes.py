"""Reports of several classes, and of counts across studies."""

import pytest

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.report import words

QUICK = {"label": "status", "folds": 3, "repeats": 1, "jobs": 1, "permutations": 0, "top": 30}


@pytest.fixture(scope="module")
def subtypes():
    return simulate.subtypes(75, 80, n_markers=6)


@pytest.fixture(scope="module")
def several(subtypes):
    return ps.classify(subtypes, **QUICK).record


def test_several_classes_are_reported_one_by_one(several, read):
    page = read(several)
    auc = several.metrics["auc"].value
    assert f"tells 3 classes apart with a held-out macro ROC AUC of {auc:.3f}." in page.text
    assert f"Top-two accuracy{several.metrics['top_two_accuracy'].value:.3f}" in page.text
    for one in several.classes:
        assert page.row(one.name)[1:3] == ["25", words.interval(one.metrics["auc"], ".2f")]
        assert f"{one.name}, AUC {one.metrics['auc'].value:.2f}" in page.labels["roc"]
    cells = [label for label in page.labels["confusion"] if label.isdigit()]
    assert cells == [f"{count:g}" for row in several.confusion for count in row]
    assert "against the rest" in page.text
    assert "softmax with one slope" in page.text

    for marker in several.panel:
        _, specific, shared = [row for row in page.rows if row[0] == marker.classes[0]][-1]
        assert (marker.feature in specific) == (len(marker.classes) == 1)
        assert (marker.feature in shared) == (len(marker.classes) > 1)


def test_the_terminal_gives_each_class_its_auc(several):
    lines = report.summary(several)
    assert lines[1] == f"Held-out macro ROC AUC: {several.metrics['auc']}"
    assert f"type2 {several.classes[1].metrics['auc'].value:.3f}" in lines[5]


def test_a_limit_on_several_classes_is_described_as_one_shared_panel(subtypes, read):
    text = read(ps.classify(subtypes, model="lasso", max_panel=4, **QUICK).record).text
    assert "until a shared panel held at most 4" in text
    assert "Each class first chose its own markers" in text
    assert "passed 4 features" not in text
    assert "Every class's score uses every marker" in text


def test_counts_across_studies_name_their_scale_and_kind_of_harmonisation(read):
    cohort = simulate.counts(120, 200, effect=1.0, prevalences=(0.5, 0.5))
    record = ps.classify(cohort, harmonize="per-study", max_panel=3, **QUICK).record
    page = read(record)
    assert "transformed to log2(CPM + 1), which uses each sample alone" in page.text
    assert "per-study standardising, which adapts to each new study's unlabelled" in page.text
    assert "The points table takes log2(CPM + 1) after per-study standardising" in page.text
    assert "Each study, left out" in page.text
    assert page.row("lab2")[3].startswith(f"{record.folds[1].score:.3f}")


def test_a_model_without_coefficients_shows_no_weights(classify, read):
    page = read(classify(model="svm", top=5))
    assert "support vector machine" in page.text
    assert "This model has no weights" in page.text
    assert "coefficients" not in page.labels
