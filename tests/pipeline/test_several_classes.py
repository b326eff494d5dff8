import numpy as np
import pytest
from sklearn import metrics
from support import classify, codes, planted, with_columns

import panelsmith as ps
from panelsmith import simulate


@pytest.fixture(scope="module")
def cohort():
    return simulate.subtypes(120, 300, n_classes=4, effect=1.8)


def test_metrics_equal_scikit_learns_on_a_holdout(cohort):
    found = classify(cohort, positive=None, split="holdout", permutations=19)
    table = found.predictions
    observed, probability = table["observed"], table.filter(like="probability_")
    for name, expected in {
        "auc": metrics.roc_auc_score(observed, probability, multi_class="ovr"),
        "accuracy": metrics.accuracy_score(observed, table["call"]),
        "balanced_accuracy": metrics.balanced_accuracy_score(observed, table["call"]),
        "f1": metrics.f1_score(observed, table["call"], average="macro"),
        "top_two_accuracy": metrics.top_k_accuracy_score(observed, probability),
    }.items():
        assert found.metrics[name].value == pytest.approx(expected)
    assert found.confusion == metrics.confusion_matrix(observed, table["call"]).tolist()
    assert found.permutation.p == 1 / 20
    assert found.permutation.null_mean == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("model", ["lasso", "ridge", "svm"])
def test_max_panel_counts_the_markers_of_all_classes_together(cohort, model, tmp_path):
    found = classify(cohort, positive=None, model=model, max_panel=6)
    assert max(len(found.panel), *(fold.panel_size for fold in found.folds)) == 6
    assert set(found.panel["feature"]) <= planted(cohort)
    found.model.save(tmp_path / "model.json")
    new = simulate.subtypes(200, 300, n_classes=4, effect=1.8, seed=1)
    table = ps.load_model(tmp_path / "model.json").predict(new)
    assert table.equals(found.model.predict(new))
    assert (table["call"].to_numpy() == new.samples["status"]).mean() > 0.65


def test_each_marker_names_the_class_that_it_marks(cohort):
    for marker in classify(cohort, positive=None).record.panel[:8]:
        typical = np.median(list(marker.class_means.values()))
        odd = max(marker.class_means, key=lambda name: abs(marker.class_means[name] - typical))
        assert marker.classes[0] == odd
        assert (marker.direction == "hypermethylated") == (marker.class_means[odd] > typical)


def test_a_rare_class_is_a_warning_and_a_rarer_one_a_refusal(cohort):
    def with_rare(count):
        return with_columns(
            cohort, status=["rare"] * count + list(cohort.samples["status"][count:])
        )

    assert "rare-class" in codes(classify(with_rare(8), positive=None))
    with pytest.raises(ps.NotEstimableError, match="only 3 'rare' samples"):
        classify(with_rare(3), positive=None)
    with pytest.raises(ps.InputError, match="needs two classes"):
        classify(cohort, positive=None, threshold="cost:10")
