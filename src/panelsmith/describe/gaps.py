"""Whether a model works worse in one sex, or at one site, than in another."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from panelsmith.clinical.columns.batches import is_site
from panelsmith.clinical.columns.roles import read_column
from panelsmith.clinical.columns.sex import names_sex
from panelsmith.describe.subgroups import subgroups
from panelsmith.errors import Notice
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Subgroup
from panelsmith.results.review import Gap
from panelsmith.stats.shared import Z_95

_LEAST_SAMPLES = 20  # of a value; fewer can show nothing, and would only dilute the test
_MOST_COLUMNS = 3  # a sheet may hold a site's name, its code and its address
_CALLS = ("sensitivity", "specificity")  # one threshold can fail a group that is ranked well
_NAMES = {"auc": "ROC AUC", "c_index": "C-index"}
_P = 0.05
_LEAST_GAP = 0.05  # in a biobank, far smaller gaps are significant


def sexes_and_sites(samples: pd.DataFrame, outcome: Observed) -> list[str]:
    """Those columns in which at least two values are common enough to compare."""
    others = [name for name in samples if name not in outcome.columns]
    sexes = [name for name in others if names_sex(name)]
    sites = [name for name in others if is_site(samples[name])]
    found = [name for name in dict.fromkeys([*sexes, *sites]) if _comparable(samples[name])]
    return found[:_MOST_COLUMNS]


def _comparable(column: pd.Series) -> bool:
    read = read_column(column)
    sizes = np.bincount(read.codes[read.codes >= 0])
    return read.amounts is None and int(np.count_nonzero(sizes >= _LEAST_SAMPLES)) > 1


def find_gaps(
    problem: Problem, held: pd.DataFrame, samples: pd.DataFrame, names: list[str]
) -> Iterator[Gap]:
    """One for each column whose values can be compared.

    The same models scored every subgroup, so the intervals need no allowance for training.
    """
    for name in names:
        groups = subgroups(problem, held, samples, [name], intervals.of_frozen, name)
        large = [group for group in groups if group.n >= _LEAST_SAMPLES]
        yield from _surest(name, large, [problem.task.headline, *_CALLS])


def _surest(column: str, groups: Sequence[Subgroup], metrics: list[str]) -> Iterator[Gap]:
    compared = [
        (_z(worse.metrics[key], better.metrics[key]), key, worse, better)
        for key in metrics
        for worse, better in permutations(groups, 2)
        if key in worse.metrics and key in better.metrics
    ]
    if not compared:
        return
    z, key, worse, better = max(compared, key=lambda each: each[0])
    p = min(float(ndtr(-z)) * len(compared), 1.0)  # Bonferroni's
    low = worse.metrics[key].value
    high = better.metrics[key].value
    yield Gap(
        column=column,
        metric=key,
        worse=worse.value,
        better=better.value,
        worse_score=low,
        better_score=high,
        p=p,
        clear=p < _P and high - low >= _LEAST_GAP,
    )


def _z(worse: Estimate, better: Estimate) -> float:
    """From the ends of the intervals that face each other, as in Newcombe's method."""
    reach = float(np.hypot(worse.high - worse.value, better.value - better.low))
    return Z_95 * (better.value - worse.value) / reach if reach else 0.0


def gap_notices(gaps: list[Gap]) -> Iterator[Notice]:
    for gap in gaps:
        if gap.clear:
            message = (
                f"Performance differs by {gap.column!r}: the {_NAMES.get(gap.metric, gap.metric)} "
                f"is {gap.worse_score:.2f} in {gap.worse!r} and {gap.better_score:.2f} in "
                f"{gap.better!r}. The overall figure holds for neither. A different mix of "
                "patients can cause this, as well as the model."
            )
            yield Notice("performance-gap", message)
