"""A list of features that was picked from a wide matrix."""

import numpy as np
import pytest
from support import classify, codes, outcome, small

import panelsmith as ps
from panelsmith.errors import InputError


@pytest.fixture(scope="module")
def noise():
    """A cohort without signal, and the five features that look best in it."""
    # Over seeds 0 to 11 the nested AUC averages 0.51; seed 0 happens to be the highest, at 0.72.
    cohort = small(80, 2000, n_markers=0, seed=1)
    y = outcome(cohort)
    values = np.nan_to_num(cohort.values, nan=0.5)
    strength = np.abs((values - values.mean(axis=1, keepdims=True)) @ y) / values.std(axis=1)
    return cohort, list(cohort.features.index[np.argsort(-strength)[:5]])


def test_a_list_from_a_wide_matrix_must_say_where_it_was_chosen(noise):
    cohort, best = noise
    with pytest.raises(InputError, match=r"5 of 2,000.*--chosen-on other.*--chosen-on these"):
        classify(cohort, features=best)
    with pytest.raises(InputError, match="--chosen-on says where"):
        classify(cohort, chosen_on="other")


def test_a_narrow_matrix_and_a_scan_are_not_asked(noise):
    narrow = small(60, 100)
    assert classify(narrow, features=list(narrow.features.index[:3])).data.n_features == 3
    cohort, best = noise
    assert ps.scan(cohort, label="status", features=best).data.n_features == 5


def test_a_list_chosen_here_gets_the_searchs_figure_and_its_own_model(noise, tmp_path):
    cohort, best = noise
    these = classify(cohort, model="lasso", features=best, chosen_on="these")
    other = classify(cohort, model="lasso", features=best, chosen_on="other")
    assert these.metrics == classify(cohort, model="lasso", max_panel=5).metrics
    assert these.metrics["auc"].low < 0.5 < 0.75 < other.metrics["auc"].value
    assert these.record.optimistic == other.metrics
    assert {"no-signal", "chosen-on-these"} <= codes(these)
    assert these.panel.equals(other.panel)
    assert these.model.predict(cohort).equals(other.model.predict(cohort))
    these.save(tmp_path / "out")
    assert "figure is optimistic" in (tmp_path / "out" / "report.html").read_text()
