"""One fold's fit, seen from inside the validator."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import outcome, small

from panelsmith import simulate
from panelsmith.learners import registry
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.survival.task import TimeToEvent
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import Nest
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
