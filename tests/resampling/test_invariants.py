"""What must hold for every learner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import classify, outcome, small, survival, with_columns

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners import registry
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.survival.task import TimeToEvent
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import Nest
from panelsmith.resampling.permutation import permute
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem

TREE = DecisionTreeClassifier(max_depth=2, max_features=5)
BUILT_IN = [("classify", name) for name in ("auto", "lasso", "elastic-net", "ridge", "svm")]
BUILT_IN += [
    ("survival", name) for name in ("auto", "lasso", "elastic-net", "ridge", "distilled", "subsets")
]
EVERY = [*BUILT_IN, ("classify", TREE)]


def cohort_for(kind, **options):
    if kind == "survival":
        return simulate.survival(70, 150, event_rate=0.6, **options)
    return small(60, 150, missing=0.02, **options)


def setting_up(kind, model, cohort):
    task = TimeToEvent(1_000.0) if kind == "survival" else Binary("1", "0")
    options = PanelOptions(model=model, top=40, max_panel=4 if kind == "survival" else None)
    learners = registry.build_learners(task.family, options, cohort.features.index)
    problem = Problem.plain(Matrix.of(cohort.values), outcome(cohort), task, 0)
    split = cross_validation(task.strata(problem.y), problem.groups, 4, np.random.default_rng(0))
    return problem, split, learners


def run(kind, cohort, model, **options):
    return (classify if kind == "classify" else survival)(cohort, model=model, top=40, **options)


@pytest.mark.parametrize(("kind", "model"), EVERY)
def test_changing_held_out_rows_cannot_change_what_a_fold_fitted(kind, model):
    cohort = cohort_for(kind)
    problem, split, learners = setting_up(kind, model, cohort)
    rng, held = np.random.default_rng(1), split.fold == 0
    problem = replace(problem, covariates=rng.normal(size=(len(held), 1)))
    values, y, covariates = cohort.values.copy(), problem.y.copy(), problem.covariates.copy()
    values[:, held] = np.where(rng.random((150, held.sum())) < 0.6, np.nan, 9.0)
    y[held], covariates[held] = rng.permutation(y[held]), 100.0
    changed = replace(problem, x=Matrix.of(values), y=y, covariates=covariates)
    with workers() as pool:
        first, second = (
            Nest(p, split, learners, [(0,)], pool).tuned((0,), learners) for p in (problem, changed)
        )
    a, b = first.freeze(), second.freeze()
    assert len(a.features)
    assert a.features.tolist() == b.features.tolist()
    assert first.decision == second.decision
    probe = np.where(rng.random((len(a.features), 9)) < 0.3, np.nan, 0.4), rng.random((9, 1))
    assert a.scorer.score(*probe).tolist() == b.scorer.score(*probe).tolist()


@pytest.mark.parametrize(("kind", "model"), EVERY)
def test_shuffled_outcomes_score_at_chance(kind, model):
    problem, split, learners = setting_up(kind, model, cohort_for(kind))
    with workers() as pool:
        null = np.concatenate(
            [rerun.merit for rerun in permute(problem, split, learners, 40, pool)]
        )
    assert null.mean() == pytest.approx(0.5, abs=0.045)


@pytest.mark.parametrize(("kind", "model"), EVERY)
def test_the_order_of_rows_and_columns_and_the_number_of_workers_change_nothing(kind, model):
    cohort, rng = cohort_for(kind), np.random.default_rng(2)
    features, rows = (rng.permutation(size) for size in cohort.values.shape)
    mixed = replace(
        cohort,
        values=np.ascontiguousarray(cohort.values[np.ix_(features, rows)]),
        samples=cohort.samples.iloc[rows],
        features=cohort.features.iloc[features],
    )
    first = run(kind, cohort, model, jobs=1, permutations=4)
    second = run(kind, mixed, model, jobs=3, permutations=4)
    assert (first.metrics, first.permutation) == (second.metrics, second.permutation)
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)
    pd.testing.assert_frame_equal(first.panel, second.panel)


@pytest.mark.parametrize(("kind", "model"), BUILT_IN)
def test_a_saved_model_predicts_what_the_fitted_one_did(kind, model, tmp_path):
    ages = np.random.default_rng(3).integers(30, 80, 70)
    cohort, new = (cohort_for(kind, seed=seed) for seed in (0, 1))
    cohort, new = (with_columns(c, years=ages[: len(c.samples)]) for c in (cohort, new))
    result = run(kind, cohort, model, covariates="years")
    result.model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        ps.load_model(tmp_path / "model.json").predict(new),
        result.model.predict(new),
        check_exact=True,
    )


@pytest.mark.parametrize(("kind", "model"), EVERY)
def test_the_frozen_scorer_gives_the_scores_that_were_validated(kind, model):
    cohort = cohort_for(kind)
    problem, split, learners = setting_up(kind, model, cohort)
    with workers() as pool:
        nest = Nest(problem, split, learners, [(1,)], pool)
        frozen, scores = nest.tuned((1,), learners).freeze(), nest.held_out(1, learners)[0][0]
    values = cohort.values[np.ix_(frozen.features, split.fold == 1)].astype(float)
    np.testing.assert_allclose(
        frozen.scorer.score(values, np.empty((len(scores), 0))), scores, atol=1e-5
    )
