"""Ending a permutation test early."""

import numpy as np
import pytest
from support import classify, small, survival

from panelsmith import simulate
from panelsmith.resampling import stopping


def p_of(draws, planned, batch):
    tests = stopping.SequentialTests(draws[:1], planned)
    while (done := tests.nulls.shape[1]) < tests.expected():
        tests.add(draws[None, 1 + done : 1 + min(done + batch, planned)])
    return stopping.p_value(draws[0], tests.nulls[0], planned)


def test_p_is_uniform_under_the_null_however_the_reruns_are_batched():
    draws = np.random.default_rng(0).normal(size=(4_000, 201))
    found = np.array([p_of(each, 200, 37) for each in draws])
    for level in (0.01, 0.05, 0.2, 0.5):
        error = np.sqrt(level * (1 - level) / len(found))
        assert np.mean(found <= level) == pytest.approx(level, abs=3 * error)
    assert [p_of(each, 200, 200) for each in draws[:50]] == found[:50].tolist()


def test_noise_ends_early_and_a_signal_does_not():
    cohorts = (small(n_features=50, effect=0.0, seed=seed) for seed in range(5))
    tests = [classify(cohort, permutations=None).permutation for cohort in cohorts]
    noise = sorted(tests, key=lambda test: test.n)[2]
    assert noise.n < 300
    assert noise.p == stopping.enough_exceedances(1_000) / noise.n
    signal = classify(small(), permutations=None).permutation
    assert (signal.n, signal.p) == (1_000, 1 / 1_001)


def test_where_it_ends_does_not_depend_on_the_workers():
    cohort = simulate.survival(80, 100, effect=0.0, event_rate=0.6)
    first, second = (survival(cohort, permutations=400, jobs=jobs) for jobs in (1, 3))
    assert first.permutation.n < 400
    assert (first.permutation, first.log_rank) == (second.permutation, second.log_rank)
