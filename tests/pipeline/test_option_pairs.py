"""Pairs of options hold through every command. benchmarks/pairs.py runs all the cases."""

import pytest
from option_pairs import FACTORS, cases, check

# Trees take ten times as long as the other models, so the benchmark alone has them.
FIRST = [case for case in cases() if case.model not in ("forest", "boosting")][:18]


def test_these_cases_hold_every_option_but_the_trees():
    for name, levels in FACTORS.items():
        assert {getattr(case, name) for case in FIRST} == set(levels) - {"forest", "boosting"}


@pytest.mark.parametrize("case", FIRST, ids=str)
def test_a_model_is_saved_scored_validated_and_recalibrated(case, tmp_path):
    check(case, tmp_path, reports=False)
