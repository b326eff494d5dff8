import numpy as np
import pytest
from sklearn.feature_selection import SelectFdr, f_classif
from support import outcome, small, train_on

from panelsmith.learners.screen import TopScreen


def shuffled(y, count):
    rng = np.random.default_rng(0)
    return np.array([y, *(rng.permutation(y) for _ in range(count))])


@pytest.mark.parametrize("top", [1, 40, 700])
def test_a_batch_keeps_what_anova_keeps_for_each_outcome(top):
    cohort = small(50, 9_000, prevalence=0.7)
    outcomes = shuffled(outcome(cohort), 40)
    for y, kept in zip(outcomes, TopScreen(top)(train_on(cohort.values, outcomes)), strict=True):
        f = f_classif(cohort.values.T.astype(float), y)[0]
        assert kept.tolist() == sorted(np.argsort(-f)[:top])


def test_a_misleading_pilot_sample_changes_nothing():
    cohort = small(50, 8_000, n_markers=0)
    y, values = outcome(cohort), cohort.values.copy()
    values[:2_000:10] += y.astype(np.float32)  # just the features that the pilot looks at
    f = f_classif(values.T.astype(float), y)[0]
    assert TopScreen(500)(train_on(values, [y]))[0].tolist() == sorted(np.argsort(-f)[:500])


def test_identical_features_at_the_cut_go_by_id_whatever_the_batch():
    cohort = small(50, 200)
    values, outcomes = np.repeat(cohort.values, 3, axis=0), shuffled(outcome(cohort), 40)
    alone, among = (TopScreen(10)(train_on(values, batch))[0] for batch in (outcomes[:1], outcomes))
    assert alone.tolist() == among.tolist()
    assert np.bincount(alone % 3).tolist() == [4, 3, 3]


def test_fdr_keeps_what_benjamini_and_hochberg_keep():
    cohort = small(60, 2_000, n_markers=40, effect=1.0, correlation=0)
    y = outcome(cohort)
    expected = SelectFdr(alpha=0.1).fit(cohort.values.T.astype(float), y).get_support(indices=True)
    assert 5 < len(expected) < 200
    assert TopScreen(200, fdr=0.1)(train_on(cohort.values, [y]))[0].tolist() == expected.tolist()


@pytest.mark.parametrize("signed", [False, True])
def test_min_delta_and_signs_apply_before_the_top_is_taken(signed):
    cohort = small(60, 3_000, n_markers=100, effect=1.0)
    y, values = outcome(cohort), cohort.values.astype(float)
    delta = values[:, y > 0].mean(axis=1) - values[:, y == 0].mean(axis=1)
    signs = np.ones(3_000, np.int8) if signed else None
    f = f_classif(values.T, y)[0] * ((delta if signed else np.abs(delta)) >= 0.17)
    kept = TopScreen(12, min_delta=0.17, signs=signs)(train_on(cohort.values, [y]))[0]
    assert kept.tolist() == sorted(np.argsort(-f)[: min(12, np.count_nonzero(f))])
