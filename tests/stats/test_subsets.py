import numpy as np
import pytest
from numpy.testing import assert_allclose

from panelsmith import simulate
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.parallel import workers
from panelsmith.stats.subsets import held_out_scores, search_subsets

either_model = pytest.mark.parametrize("rank_by", ["c-index", "auc"])


def planted(n_features):
    cohort = simulate.survival(300, n_features, n_markers=3, effect=1.0)
    time, event = (cohort.samples[name].astype(float).to_numpy() for name in ("OS.time", "OS"))
    truth = tuple(np.flatnonzero(cohort.features["planted"]))
    return (cohort.values, time, event, np.arange(300) % 5), truth


@either_model
def test_merits_and_held_out_scores_equal_loops_in_r(r, rank_by):
    c = r.cox
    expected = c.cox_subsets if rank_by == "c-index" else c.logistic_subsets
    inputs = c.x[:, [0, 2, 3]].T, c.time, c.event, c.folds
    options = {"rank_by": rank_by, "covariates": c.x[:, 1:2]}
    search = search_subsets(*inputs, max_size=12, **options)
    assert (search.method, search.n_tried) == ("exhaustive", 7)
    ranked = sorted(expected, key=lambda subset: -subset.merit)
    assert [s.features for s in search.best] == [tuple(s.features) for s in ranked]
    assert_allclose([s.merit for s in search.best], [s.merit for s in ranked], rtol=1e-9)

    scores = held_out_scores(*inputs, **options)
    if rank_by == "c-index":  # a Cox score has no origin
        for fold in range(3):
            scores[c.folds == fold] -= scores[c.folds == fold].mean()
    assert_allclose(scores, expected[-1].score, atol=1e-6)


@either_model
@pytest.mark.parametrize(("n_features", "method"), [(12, "exhaustive"), (60, "beam")])
def test_planted_markers_win_whatever_the_pool(rank_by, n_features, method):
    inputs, truth = planted(n_features)
    search = search_subsets(*inputs, rank_by=rank_by, max_size=3)
    assert (search.method, search.best[0].features, len(search.best)) == (method, truth, 10)
    assert search.n_tried == 12 + 66 + 220 if method == "exhaustive" else search.n_tried < 6000
    with workers(2) as pool:
        assert search_subsets(*inputs, rank_by=rank_by, max_size=3, pool=pool) == search


@either_model
def test_equal_merits_go_to_the_smaller_subset_then_to_the_earlier_features(r, rank_by):
    c = r.cox
    x = np.array([np.ones(90), c.x[:, 0], c.x[:, 0]])
    best = search_subsets(x, c.time, c.event, c.folds, rank_by=rank_by, max_size=3).best
    assert [s.features for s in best] == [(1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2), (0,)]
    assert (best[0].merit, best[-1].merit) == (best[-2].merit, 0.5)


@either_model
def test_a_separating_feature_does_not_disturb_the_subsets_without_it(r, rank_by):
    c = r.cox

    def merits(x):
        found = search_subsets(x, c.time, c.event, c.folds, rank_by=rank_by, max_size=5, keep=31)
        return {subset.features: subset.merit for subset in found.best}

    perfect = c.event if rank_by == "auc" else 0.5 * c.event - c.time
    beside = merits(np.vstack([c.x.T, perfect]))
    assert beside[(4,)] == 1
    assert merits(c.x.T).items() <= beside.items()


def test_impossible_searches_are_explained(r):
    c = r.cox
    with pytest.raises(NotEstimableError, match="No fold"):
        search_subsets(c.x.T, c.time, np.zeros(90, bool), c.folds, max_size=2)
    with pytest.raises(InputError, match="--rank-by"):
        search_subsets(c.x.T, c.time, c.event, c.folds, rank_by="aic", max_size=2)
    with pytest.raises(ValueError, match="complete"):
        search_subsets(c.values, c.time, c.event, c.folds, max_size=2)
    assert search_subsets(c.x.T[:0], c.time, c.event, c.folds, max_size=2).best == ()
