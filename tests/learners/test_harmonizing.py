from pathlib import Path

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.preprocessing import MinMaxScaler

from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import transformed
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.harmonizing import Harmonizing
from panelsmith.model.harmonizer import METHODS, learn_harmonizer

BATCHES = np.repeat(["a", "b", "c"], [9, 6, 5])


def table(name):
    return np.loadtxt(Path(__file__).parents[1] / "reference" / f"combat_{name}.tsv", skiprows=1)


@pytest.mark.parametrize(
    ("method", "name"), [("combat", "plain"), ("reference-combat", "reference")]
)
def test_combat_equals_svas(method, name):
    learned = learn_harmonizer(method, table("input"), BATCHES)
    np.testing.assert_allclose(
        learned.apply(table("input"), BATCHES), table(name), atol=1e-5, rtol=0
    )
    assert learned.passed_through == 1


def test_a_new_study_is_adapted_to_the_reference_as_sva_would():
    x = table("input")[1:]
    learned = learn_harmonizer("reference-combat", x[:, :15], BATCHES[:15])
    np.testing.assert_allclose(learned.apply(x, BATCHES), table("reference")[1:], atol=1e-5, rtol=0)


def test_frozen_combat_leaves_an_unseen_batch_alone_and_per_study_standardises_it():
    x = table("input")[1:]
    frozen, adapting = (
        learn_harmonizer(m, x[:, :15], BATCHES[:15]) for m in ("combat", "per-study")
    )
    assert (frozen.apply(x, BATCHES)[:, 15:] == x[:, 15:]).all()
    new = adapting.apply(x, BATCHES)[:, 15:]
    np.testing.assert_allclose([new.mean(axis=1), new.std(axis=1)], [adapting.mean, adapting.sd])


def test_ranks_and_minmax_equal_scipys_and_scikit_learns():
    x = table("input").round(0)
    ranks = learn_harmonizer("rank", x, BATCHES).apply(x, BATCHES)
    np.testing.assert_allclose(ranks, (rankdata(x, axis=0) - 0.5) / len(x))
    expected = MinMaxScaler((-1, 1), clip=True).fit(x[:, :12].T).transform(x.T).T
    np.testing.assert_allclose(
        learn_harmonizer("minmax", x[:, :12], BATCHES[:12]).apply(x, BATCHES), expected, atol=1e-12
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_of_one_and_gaps_give_finite_output(method):
    x, batches = table("input"), [*BATCHES[:-1], "alone"]
    x[3, :9] = x[5, 2] = np.nan
    assert (
        np.isfinite(learn_harmonizer(method, x, batches).apply(x, batches)) == ~np.isnan(x)
    ).all()


@pytest.mark.parametrize("method", [None, *METHODS])
def test_held_out_rows_change_nothing_for_the_other_rows(method):
    x, training, tuning, test = table("input"), np.arange(14), np.arange(14, 17), np.arange(17, 20)
    changed = x.copy()
    changed[:, test] = 1_000 * np.random.default_rng(0).random((40, 3))
    transforms = [Coverage(8.5), Harmonizing(method, BATCHES)] if method else [Coverage(8.5)]
    first, second = (
        transformed(transforms, Matrix.of(v), training, [tuning, test]).x for v in (x, changed)
    )
    assert 0 < len(first.features) < 40
    assert first.features.tolist() == second.features.tolist()
    assert (first.raw(first.features)[:, :17] == second.raw(first.features)[:, :17]).all()
