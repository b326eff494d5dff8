from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from panelsmith.learners.matrix import Matrix
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.resampling import splits
from panelsmith.resampling.permutation import shuffles
from panelsmith.resampling.stopping import p_value
from panelsmith.resampling.task import Problem


@given(st.integers(15, 60), st.integers(15, 200), st.integers(3, 8), st.integers(0, 99))
def test_each_class_is_spread_evenly(cases, controls, folds, seed):
    strata = np.repeat([1, 0], [cases, controls])
    split = splits.cross_validation(
        strata, np.arange(len(strata)), folds, np.random.default_rng(seed)
    )
    table = pd.crosstab(split.fold, strata).to_numpy()
    assert len(table) == folds
    assert np.ptp(table, axis=0).max() <= 1


@given(st.integers(0, 99), st.booleans())
def test_no_training_set_shares_a_group_with_the_rows_that_it_scores(seed, held_out):
    rng = np.random.default_rng(seed)
    strata, groups = (
        rng.integers(2, size=150),
        np.unique(rng.integers(70, size=150), return_inverse=True)[1],
    )
    split = (
        splits.holdout(strata, groups, 5, 0.25, rng)
        if held_out
        else splits.cross_validation(strata, groups, 5, rng)
    )
    for outer in split.tested:
        test = set(groups[split.rows(outer, outer[0])])
        assert not test & set(groups[split.training(outer)])
        for left_out, fold in split.inner(outer):
            training, tuning = (
                set(groups[split.training(left_out)]),
                set(groups[split.rows(left_out, fold)]),
            )
            assert not training & tuning
            assert not (training | tuning) & test


def test_five_folds_need_fifteen_training_sets_and_a_holdout_has_its_size():
    strata, rng = np.repeat([1, 0], [80, 40]), np.random.default_rng(0)
    split = splits.cross_validation(strata, np.arange(120), 5, rng)
    assert len(split.needed(split.tested)) == 15
    held = splits.holdout(strata, np.arange(120), 5, 0.25, rng).test >= 0
    assert np.bincount(strata[held]).tolist() == [10, 20]


def test_permutations_move_whole_patients_within_folds_and_studies_or_swap_within_a_pair():
    groups = np.repeat(np.arange(60), 2)
    y = np.r_[np.tile([0.0, 1.0], 20), np.repeat(np.arange(40) % 2, 2)]
    problem = Problem.plain(Matrix.of(np.zeros((1, 120))), y, Binary("1", "0"), 0)
    problem = replace(problem, groups=groups, blocks=groups // 50)
    split = splits.cross_validation(y.astype(int), groups, 3, np.random.default_rng(0))
    sources = shuffles(problem, split, np.arange(200))
    assert (split.fold[sources] == split.fold).all()
    assert (problem.blocks[sources] == problem.blocks).all()
    assert (groups[sources[:, :40]] == groups[:40]).all()
    assert (y[sources[:, 0:40:2]] != y[sources[:, 1:40:2]]).all()
    assert (y[sources[:, 40::2]] == y[sources[:, 41::2]]).all()
    assert 0.4 < (y[sources] == y).mean() < 0.6


def test_ties_count_against_the_observed_score():
    assert p_value(0.7, np.array([0.5, 0.7, 0.8, 0.6])) == 3 / 5
    assert p_value(0.7, np.empty(0)) is None


def test_twenty_studies_need_no_more_training_sets_than_five_and_none_sees_its_own():
    def split_of(n_studies):
        study = np.repeat(np.arange(n_studies), 10)
        rows = np.arange(len(study))
        return splits.leave_out(study, rows % 2, rows, 5, np.random.default_rng(0))

    few, many = split_of(5), split_of(20)
    assert len(many.tested) == 20
    assert len(many.needed(many.tested)) == len(few.needed(few.tested))
    for outer in many.tested:
        assert len(many.training(outer)) == 160
        for left_out in [outer, *dict(many.inner(outer))]:
            assert outer[0] not in many.test[many.training(left_out)]
    assert all(len(split_of(10).training(outer)) == 90 for outer in split_of(10).tested)
