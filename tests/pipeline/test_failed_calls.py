"""Where a model ranks well and calls badly, a validation's first sentence says so."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from support import classify, codes, small, survival

import panelsmith as ps
from panelsmith import report, simulate

QUICK = {"model": "lasso", "folds": 3, "repeats": 1, "permutations": 0}


def renamed(cohort):
    return replace(cohort, samples=cohort.samples.rename(index=lambda name: f"new {name}"))


def shifted(model, cohort, sds, scorer=None, places=slice(None)):
    """Another laboratory, which reads each marker so many SDs towards a higher score."""
    frozen = model.frozen
    at = cohort.features.index.get_indexer(frozen.features)[places]
    step = sds * np.sign((scorer or frozen.scorer).weights) * np.array(frozen.profile.sds)[places]
    cohort.values[at] = np.clip(cohort.values[at] + step[:, None], 0, 1)
    return renamed(cohort)


def opening(result):
    """The first sentence of the report, and the terminal's line with the headline."""
    page = html.unescape(report.render(result.record).html)
    sentence = re.search(r"In this cohort the frozen.*?\.(?= |<)", page)[0]
    return sentence, repr(result).splitlines()[1]


@pytest.fixture(scope="module")
def two():
    return classify(small(100, 20), **QUICK).model


@pytest.mark.parametrize(("sds", "rate"), [(1.6, "specificity"), (-1.6, "sensitivity")])
def test_a_cut_off_that_calls_nearly_everyone_one_class_is_said_to_fail(two, sds, rate):
    new = shifted(two, small(100, 20, seed=1), sds)
    found = ps.validate(two, new, label="status", allow_shift=True)
    assert found.metrics["auc"].value > 0.9
    assert all(f"cut-off failed: the {rate} is only" in line for line in opening(found))
    assert "calls-failed" in codes(found)


def test_a_cut_off_that_holds_is_not_doubted_even_if_it_gives_up_sensitivity():
    model = classify(small(300, 20, effect=0.7), threshold="specificity:0.98", **QUICK).model
    found = ps.validate(model, renamed(small(300, 20, effect=0.7, seed=1)), label="status")
    assert found.metrics["sensitivity"].value < 0.4
    assert found.failed_calls is None


def test_several_classes_that_are_called_as_one_are_said_to_fail():
    model = ps.classify(simulate.subtypes(90, 20, n_markers=6), label="status", **QUICK).model
    new = simulate.subtypes(90, 20, n_markers=6, seed=1)
    assert ps.validate(model, renamed(new), label="status").failed_calls is None
    first = model.frozen.scorer.scorers[0], model.frozen.scorer.columns[0]
    found = ps.validate(model, shifted(model, new, 4, *first), label="status", allow_shift=True)
    assert all(re.search(r"calls failed: \d+ of 90 .* 'type1'", line) for line in opening(found))


def test_risk_groups_that_hold_nearly_everyone_are_said_to_fail():
    def followed(seed):
        return simulate.survival(150, 10, n_markers=2, effect=1.0, seed=seed)

    model = survival(followed(0), **QUICK).model
    assert ps.validate(model, renamed(followed(1)), endpoint="OS").failed_calls is None
    found = ps.validate(model, shifted(model, followed(1), 2), endpoint="OS", allow_shift=True)
    assert all("risk groups failed" in line for line in opening(found))


def test_intervals_that_miss_most_patients_are_said_to_fail():
    model = ps.regress(simulate.amounts(100, 10, n_markers=3), target="response", **QUICK).model
    new = shifted(model, simulate.amounts(100, 10, n_markers=3, seed=1), 3)
    found = ps.validate(model, new, target="response", allow_shift=True)
    assert all("intervals failed" in line for line in opening(found))
