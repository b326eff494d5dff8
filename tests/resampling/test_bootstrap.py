"""A tall cohort's intervals, which come from bags, against textbook standard errors."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import rankdata

from panelsmith.outcomes.classes.binary import Binary
from panelsmith.resampling import intervals

N = 24_000
SAMPLING_ERROR = 0.15  # 300 draws give a standard error to about 4%


def resampled(y, scores, cut, groups=None):
    held = pd.DataFrame(
        {
            "row": np.arange(len(y)),
            "repeat": 0,
            "fold": 0,
            "score": scores,
            "probability_case": expit(scores),
            "call": np.where(scores > cut, "case", "control"),
        }
    )
    groups = np.arange(len(y)) if groups is None else groups
    return intervals.resample(Binary("case", "control"), y, groups, held, 0)


def cohort(prevalence):
    random = np.random.default_rng(0)
    y = 1.0 * (random.random(N) < prevalence)
    return y, y + random.standard_normal(N)


def delong(y, scores):
    ranks = rankdata(scores)
    sides = [y == 1, y == 0]
    places = [(ranks[side] - rankdata(scores[side])) / (~side).sum() for side in sides]
    return np.sqrt(sum(each.var() / len(each) for each in places))


def binomial(outcomes):
    return outcomes.std() / np.sqrt(len(outcomes))


@pytest.mark.parametrize("prevalence", [0.5, 0.1, 0.004])
def test_bags_give_the_whole_cohorts_standard_errors(prevalence):
    y, scores = cohort(prevalence)
    found = resampled(y, scores, 1.0)
    expected = {
        "auc": delong(y, scores),
        "sensitivity": binomial(scores[y == 1] > 1),
        "specificity": binomial(scores[y == 0] > 1),
        "precision": binomial(y[scores > 1]),
    }
    errors = {name: np.sqrt(found[name].variance) for name in expected}
    assert errors == pytest.approx(expected, rel=SAMPLING_ERROR)


def test_the_precision_of_a_few_calls_stays_uncertain():
    y, scores = cohort(0.1)
    cut = np.sort(scores)[-31]
    error = np.sqrt(resampled(y, scores, cut)["precision"].variance)
    assert error == pytest.approx(binomial(y[scores > cut]), rel=SAMPLING_ERROR)


def test_a_patients_copies_add_no_certainty():
    y, scores = cohort(0.5)
    found = resampled(np.tile(y, 2), np.tile(scores, 2), 1.0, np.tile(np.arange(N), 2))
    assert np.sqrt(found["auc"].variance) == pytest.approx(delong(y, scores), rel=SAMPLING_ERROR)


def test_two_models_are_measured_in_the_same_draws():
    y, scores = cohort(0.5)
    first = resampled(y, scores, 1.0)["auc"]
    second = resampled(y, 2 * scores, 0.0)["auc"]
    np.testing.assert_allclose(first.draws, second.draws)
