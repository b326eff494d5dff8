import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import outcome, small

from panelsmith.learners.matrix import Matrix
from panelsmith.learners.penalized import Sparse
from panelsmith.learners.screen import TopScreen
from panelsmith.outcomes.classes.binary import Binary, platt
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import Nest
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem


def test_the_nested_fast_path_equals_a_plain_pipeline_on_the_same_folds():
    cohort, grid = small(80, 3_000, effect=1.3, prevalence=0.6, missing=0.01), (0.1, 0.3, 1.0)
    x, y = cohort.values.T.astype(float), outcome(cohort)
    problem = Problem.plain(Matrix.of(cohort.values), y, Binary("1", "0"), 0)
    split = cross_validation(y.astype(int), problem.groups, 4, np.random.default_rng(0))
    learners = [Sparse("lasso", TopScreen(60), c=grid)]
    lasso = LogisticRegression(
        l1_ratio=1, solver="saga", class_weight="balanced", tol=1e-8, max_iter=10**5, random_state=0
    )
    plain = make_pipeline(
        SimpleImputer(strategy="median"), SelectKBest(k=60), StandardScaler(), lasso
    )
    with workers() as pool:
        nest = Nest(problem, split, learners, split.tested, pool)
        for fold in range(4):
            train = split.fold != fold
            search = GridSearchCV(
                plain,
                {"logisticregression__C": grid},
                scoring="roc_auc",
                refit=False,
                cv=PredefinedSplit(split.fold[train]),
            ).fit(x[train], y[train])
            tuned = nest.tuned((fold,), learners)
            # Settings can tie, or differ by one of the 288 pairs that the solvers round apart.
            aucs = search.cv_results_["mean_test_score"]
            assert aucs[tuned.setting] > aucs.max() - 1.5 / 288
            best = plain.set_params(logisticregression__C=grid[tuned.setting])
            best.fit(x[train], y[train])
            ours, beta = tuned.freeze(), best[-1].coef_[0]
            assert sorted(ours.features) == best[1].get_support(indices=True)[beta != 0].tolist()

            def objective(scores, size, c=best[-1].C, labels=y[train]):
                each = np.logaddexp(0, -(2 * labels - 1) * scores)
                return (each[labels > 0].mean() + each[labels == 0].mean()) / 2 + size / c / len(
                    labels
                )

            fitted = ours.scorer.score(x[train][:, ours.features].T, np.empty((train.sum(), 0)))
            assert objective(fitted, ours.scorer.importance().sum()) == pytest.approx(
                objective(best.decision_function(x[train]), np.abs(beta).sum()), rel=1e-5
            )
            held = nest.held_out(fold, learners)[0][0]
            np.testing.assert_allclose(held, best.decision_function(x[~train]), atol=0.02)


def test_weighted_metrics_equal_scikit_learns_with_ties():
    rng, task = np.random.default_rng(0), Binary("1", "0")
    y = 1.0 * (rng.random(90) < 0.4)
    scores, weights = (y + rng.normal(size=90)).round(1), rng.exponential(size=(1, 90))
    held = task.decide(y, scores).apply(scores).assign(score=scores, repeat=0, fold=0)
    call, ours = (held["call"] == "1").astype(int), task.measure(y, held, np.arange(90), weights)
    for name, function, predicted in [
        ("auc", metrics.roc_auc_score, scores),
        ("pr_auc", metrics.average_precision_score, scores),
        ("accuracy", metrics.accuracy_score, call),
        ("balanced_accuracy", metrics.balanced_accuracy_score, call),
        ("sensitivity", metrics.recall_score, call),
        ("precision", metrics.precision_score, call),
        ("f1", metrics.f1_score, call),
        ("brier", metrics.brier_score_loss, held["probability_1"]),
    ]:
        assert ours[name].values[0] == pytest.approx(
            function(y, predicted, sample_weight=weights[0])
        )


def test_auc_counts_pairs_within_folds_only():
    y, scores = np.array([0.0, 1, 0, 1]), np.array([0.0, 1, 10, 11])
    held = pd.DataFrame({"score": scores, "fold": [0, 0, 1, 1], "repeat": 0})
    held = held.assign(call="1", probability_1=0.5)
    assert Binary("1", "0").measure(y, held, np.arange(4), np.ones((1, 4)))["auc"].values[0] == 1


@pytest.mark.parametrize("gap", [1.0, 20.0])
def test_calibration_is_platts_also_when_the_classes_separate(gap):
    y = np.repeat([0.0, 1.0], [25, 40])
    x = (gap * y + np.random.default_rng(0).normal(size=65))[:, None]
    model = LogisticRegression().fit(x, y)
    theirs = CalibratedClassifierCV(FrozenEstimator(model)).fit(x, y).predict_proba(x)[:, 1]
    slope, intercept = platt(y, model.decision_function(x))
    ours = 1 / (1 + np.exp(-slope * model.decision_function(x) - intercept))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("rule", "cut"),
    [
        ("youden", 0.45),
        ("0.3", 0.3),
        ("cost:10", 1 / 11),
        ("sensitivity:1", 0.15),
        ("specificity:1", 0.65),
    ],
)
def test_threshold_rules(rule, cut):
    y, probability = (
        np.array([0, 1, 0, 0, 1, 1, 0, 1, 1.0]),
        np.array([1, 2, 3, 4, 5, 5.5, 6, 7, 8]) / 10,
    )
    assert Threshold.parse(rule).find(y, probability) == pytest.approx(cut)
