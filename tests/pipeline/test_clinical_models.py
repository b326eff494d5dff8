"""Covariates as the whole model, and covariates that bend. All cohorts are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import classify, codes, small, with_columns

import panelsmith as ps

QUICK = {"permutations": 0, "repeats": 1, "jobs": 1}


def clinic(n=600, seed=0):
    """Risk is lowest in middle age, which no straight line can show."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(30, 80, n).round(1)
    smoker = rng.random(n) < 0.4
    risk = np.abs(age - 55) / 6 + 0.5 * smoker - 2.3
    time = rng.exponential(30 * np.exp(-risk)).round(2) + 0.01
    columns = {
        "age": age,
        "smoker": np.where(smoker, "yes", "no"),
        "status": np.where(rng.random(n) < expit(risk), "cancer", "healthy"),
        "months": np.minimum(time, 60),
        "event": (time < 60).astype(int),
    }
    return pd.DataFrame(columns, [f"c{seed}-{i}" for i in range(n)])


def test_covariates_alone_are_tested_saved_and_validated(tmp_path):
    table = clinic()[["age", "smoker", "status"]]
    options = QUICK | {"permutations": 19, "out": tmp_path / "out"}
    result = ps.classify(table, label="status", covariates="age,smoker", **options)
    assert result.metrics["auc"].value > 0.72
    assert result.permutation.p == 0.05
    assert result.permutation.null_mean == pytest.approx(0.5, abs=0.04)
    assert not codes(result) & {"no-panel", "no-signal", "empty-folds"}
    page = (tmp_path / "out/report.html").read_text()
    assert "A model of age and smoker tells cancer from healthy" in page

    new = clinic(300, seed=1)
    knots = result.procedure.knots["age"]

    def terms(rows):
        bends = np.maximum(rows[["age"]].to_numpy() - knots, 0)
        return np.column_stack([rows["age"], bends, rows["smoker"] == "yes"])

    reference = LogisticRegression(C=1e9, class_weight="balanced", solver="newton-cholesky")
    reference.fit(terms(table), table["status"] == "cancer")
    scored = ps.predict(tmp_path / "out", new[["age", "smoker"]])["probability_cancer"]
    odds = np.log(scored / (1 - scored))
    assert np.corrcoef(odds, reference.decision_function(terms(new)))[0, 1] > 0.9999
    checked = ps.validate(tmp_path / "out", new, label="status", out=tmp_path / "checked")
    assert checked.metrics["auc"].value > 0.72


def test_a_survival_model_of_covariates_alone_bends_unless_told_not_to(tmp_path):
    outcome = {"time": "months", "event": "event"}
    options = QUICK | outcome | {"covariates": "age,smoker", "features": "None"}
    bent = ps.survival(clinic(), **options, out=tmp_path / "out")
    straight = ps.survival(clinic(), **options, linear_covariates=True)
    assert bent.metrics["c_index"].value > straight.metrics["c_index"].value + 0.1
    assert [term.term for term in bent.forest] == ["age", "smoker=yes"]
    checked = ps.validate(tmp_path / "out", clinic(seed=1), **outcome, out=tmp_path / "checked")
    assert checked.metrics["c_index"].value == pytest.approx(
        bent.metrics["c_index"].value, abs=0.04
    )


def test_a_marker_that_only_mends_a_straight_line_adds_nothing():
    table = clinic()[["age", "status"]]
    table["echo"] = np.abs(table["age"] - 55) + np.random.default_rng(0).normal(0, 3, len(table))
    options = QUICK | {"label": "status", "covariates": "age", "model": "lasso"}
    assert ps.classify(table, **options, linear_covariates=True).gain.value > 0.15
    assert abs(ps.classify(table, **options).gain.value) < 0.02


def test_knots_ignore_the_outcome_and_small_cohorts_have_none():
    table = clinic()[["age", "status"]]
    shuffled = table.assign(status=np.random.default_rng(0).permutation(table["status"]))
    real, noise, few = (
        ps.classify(each, label="status", covariates="age", **QUICK)
        for each in (table, shuffled, table[:70])
    )
    assert real.procedure.knots == noise.procedure.knots != {}
    assert "no-signal" in codes(noise)
    assert few.procedure.knots == {}


def test_a_matrix_can_be_set_aside_but_not_without_covariates():
    cohort = with_columns(small(), age=range(20, 80))
    result = classify(cohort, covariates="age", features="none")
    assert result.model.features == []
    assert (result.model.predict(cohort)["call"] != "no call").all()
    with pytest.raises(ps.InputError, match="--covariates"):
        classify(cohort, features="none")
    with pytest.raises(ps.InputError, match="--max-panel"):
        classify(cohort, covariates="age", features="none", max_panel=3)
