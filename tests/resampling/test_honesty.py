"""Quick versions of the simulation study in benchmarks/honesty.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from support import classify, codes, small

from panelsmith.assays.duplicates import duplicate_pairs
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.audits import profiles


@pytest.fixture(scope="module")
def noise():
    """One cohort's AUC has an SD of 0.09, so the mean of these has one of 0.018."""
    return [classify(small(60, 3_000, n_markers=0, seed=s), top=100, seed=s) for s in range(24)]


def test_on_noise_the_estimate_is_at_chance_and_the_optimistic_one_is_high(noise):
    assert np.mean([r.metrics["auc"].value for r in noise]) == pytest.approx(0.5, abs=0.06)
    # Even the leaky way keeps only markers that add something, so it stops short of a perfect AUC.
    assert np.mean([r.optimistic["auc"].value for r in noise]) > 0.85
    assert sum("no-signal" in codes(r) for r in noise) >= 20


def test_on_noise_every_point_of_the_size_curve_is_at_chance(noise):
    assert [point.size for point in noise[0].size_curve] == [1, 2, 3, 5, 10, 20, 50]
    curves = np.array([[point.score.value for point in r.size_curve] for r in noise])
    np.testing.assert_allclose(curves.mean(axis=0), 0.5, atol=0.07)


@pytest.mark.parametrize("paired", [False, True])
def test_p_values_are_uniform_on_noise_with_repeats(paired):
    cohorts = (small(32, 20, n_markers=0, paired=paired, seed=s) for s in range(25))
    p = [
        classify(c, permutations=19, repeats=2, seed=s).permutation.p for s, c in enumerate(cohorts)
    ]
    assert kstest(np.array(p) - 0.025, "uniform").pvalue > 0.01


def twice(cohort, noise):
    again = cohort.values + np.random.default_rng(9).normal(0, noise, cohort.values.shape)
    copies = cohort.samples.set_axis([f"rerun{i}" for i in range(len(cohort.samples))])
    values = np.hstack([cohort.values, again.clip(0, 1)]).astype(np.float32)
    return replace(cohort, values=values, samples=pd.concat([cohort.samples, copies]))


@pytest.mark.parametrize("error", [0.0, 0.04])
def test_samples_measured_twice_under_other_names_do_not_raise_the_score(error):
    results = [classify(twice(small(50, 500, n_markers=0, seed=s), error)) for s in range(6)]
    assert all(r.data.n_groups == 50 and "duplicates" in codes(r) for r in results)
    assert np.mean([r.metrics["auc"].value for r in results]) < 0.6


def test_duplicates_that_disagree_on_the_label_are_listed():
    cohort = small()
    tumour, normal = (np.flatnonzero(cohort.samples["status"] == v)[0] for v in ("Tumor", "Normal"))
    cohort.values[:, tumour] = cohort.values[:, normal]
    (notice,) = (n for n in classify(cohort).warnings if n.code == "conflicting-duplicates")
    assert cohort.samples.index[tumour] in notice.message


@pytest.mark.parametrize(("correlation", "effect"), [(0.0, 0), (0.6, 0), (0.99, 0), (0.2, 8)])
def test_samples_that_are_merely_alike_are_no_duplicates(correlation, effect):
    cohort = small(200, 400, n_markers=300, effect=effect, correlation=correlation)
    assert duplicate_pairs(profiles(Matrix.of(cohort.values), scaled=False)) == []


def test_a_perfect_score_has_a_lower_bound_below_one_and_repeats_do_not_narrow_it(monkeypatch):
    cohort = small(effect=8)
    once, often = (classify(cohort, repeats=r).metrics["auc"] for r in (1, 5))
    assert once.value == 1 > once.low > 0.8
    # The instability is averaged over the repeats' folds, so it moves a little.
    assert often.low == pytest.approx(once.low, abs=1e-3)
    monkeypatch.setattr("panelsmith.resampling.nesting.Nest._instability", lambda *_: 0.5)
    once, often = (classify(cohort, repeats=r).metrics["auc"] for r in (1, 5))
    assert often.low == pytest.approx(once.low)
