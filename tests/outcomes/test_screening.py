"""The high-specificity end of the ROC curve: the figure, the table and the threshold."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve

import panelsmith as ps
from panelsmith.outcomes.classes.binary import partial_auc_tally
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.resampling.task import merit

QUICK = {"label": "status", "permutations": 0, "repeats": 1, "jobs": 1, "model": "lasso"}


def plasma(cases, controls, seed=0, prefix="s"):
    rng = np.random.default_rng(seed)
    y = np.r_[np.ones(cases), np.zeros(controls)]
    values = rng.normal(size=(len(y), 6)) + np.outer(y, [1.5, 1, 0.7, 0, 0, 0])
    table = pd.DataFrame(values, [f"{prefix}{i}" for i in range(len(y))], list("abcdef"))
    return table.assign(status=np.where(y > 0, "cancer", "healthy"))


@pytest.mark.parametrize("threshold", ["specificity:0.99", "youden"])
def test_the_roc_curve_passes_through_the_tables_operating_point(threshold):
    result = ps.classify(plasma(150, 55), **QUICK | {"threshold": threshold, "repeats": 2})
    metrics = result.metrics
    x, y = np.array([result.record.roc.x, result.record.roc.y])
    point = 1 - metrics["specificity"].value, metrics["sensitivity"].value
    assert np.hypot(x - point[0], y - point[1]).min() < 1e-5
    assert y[x <= 0.1].max() == pytest.approx(metrics["sensitivity_at_90_specificity"].value, 1e-5)
    assert "sensitivity_at_95_specificity" not in metrics  # that takes 59 controls


def test_validate_reads_the_same_sensitivities_as_scikit_learn():
    model = ps.classify(plasma(40, 40), **QUICK)
    checked = ps.validate(model, plasma(120, 300, seed=1, prefix="new"), label="status")
    table = checked.predictions
    alarms, hits, _ = roc_curve(
        table["observed"] == "cancer", table["probability_cancer"], drop_intermediate=False
    )
    for percent in (90, 95, 98, 99):
        found = checked.metrics[f"sensitivity_at_{percent}_specificity"]
        assert found.value == pytest.approx(hits[alarms <= 1 - percent / 100 + 1e-9].max())
        assert found.low < found.value < found.high


def test_the_partial_area_equals_scikit_learns():
    rng = np.random.default_rng(0)
    y = 1.0 * (rng.random((2, 400)) < 0.4)
    scores = rng.normal(size=(2, 3, 400)) + y[:, None]
    expected = [[roc_auc_score(y[b], each, max_fpr=0.1) for each in scores[b]] for b in range(2)]
    np.testing.assert_allclose(merit(partial_auc_tally(y, scores, 0.1)), expected)


def test_a_specificity_target_weighs_the_controls_up_as_scikit_learn_would():
    table = plasma(80, 120)
    x = table.drop(columns="status")
    result = ps.classify(table, **QUICK | {"model": "ridge"}, c=1e6, threshold="specificity:0.9")
    weights = {"cancer": 1 / 80, "healthy": 3 / 120}
    reference = LogisticRegression(C=1e9, class_weight=weights, solver="newton-cholesky", tol=1e-8)
    reference.fit(x, table["status"])
    found = result.panel.set_index("feature")["coefficient"][x.columns]
    np.testing.assert_allclose(found, -reference.coef_[0], atol=0.01)


class OneColumn(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        self.n_features_in_ = x.shape[1]
        return self

    def decision_function(self, x):
        return x[:, self.column]


def test_a_specificity_target_chooses_the_model_that_is_best_at_that_end():
    rng = np.random.default_rng(0)
    table = plasma(400, 400)[["status"]]
    case = (table["status"] == "cancer").to_numpy()
    table["broad"] = np.where(case, rng.normal(1.0, 0.35, 800), rng.normal(size=800))
    table["specific"] = rng.normal(size=800) + 4 * case * (rng.random(800) < 0.3)
    options = QUICK | {"model": [OneColumn(0), OneColumn(1)]}
    usual = ps.classify(table, **options).metrics
    tuned = ps.classify(table, **options, threshold="specificity:0.99").metrics
    key = "sensitivity_at_99_specificity"
    assert tuned[key].value > usual[key].value + 0.2
    assert tuned["auc"].value < usual["auc"].value


@pytest.mark.parametrize("rule", ["specificity", "sensitivity"])
@pytest.mark.parametrize(("n", "target"), [(59, 0.95), (812, 0.99), (400, 0.9)])
def test_confidence_takes_the_least_strict_order_statistic_that_suffices(rule, n, target):
    probability = np.linspace(0.01, 0.99, 2 * n)
    y = 1.0 * (np.arange(2 * n) % 2)
    cut = Threshold(rule, target, 0.95).find(y, probability)
    wrong = (probability > cut) != y
    errors = wrong[y == (rule == "sensitivity")].sum()
    # The error rate beyond the (k + 1)th most extreme of n scores is Beta(k + 1, n - k).
    assert beta.cdf(1 - target, errors + 1, n - errors) >= 0.95
    assert beta.cdf(1 - target, errors + 2, n - errors - 1) < 0.95


def test_confidence_raises_the_threshold_or_says_how_many_controls_it_needs():
    table = plasma(60, 200)
    options = QUICK | {"threshold": "specificity:0.9"}
    sure = ps.classify(table, **options, confidence=0.95)
    assert sure.record.threshold > ps.classify(table, **options).record.threshold
    with pytest.raises(ps.InputError, match="needs 299 independent controls, and there are 200"):
        ps.classify(table, **QUICK, threshold="specificity:0.99", confidence=0.95)
    pairs = table.assign(pair=[f"p{i // 2}" for i in range(len(table))])
    with pytest.raises(ps.InputError, match="needs 149 independent controls, and there are 100"):
        ps.classify(pairs, **QUICK, threshold="Specificity: .98", confidence=0.95, group="pair")
    with pytest.raises(ps.InputError, match="--threshold specificity"):
        ps.classify(table, **QUICK, confidence=0.95)
