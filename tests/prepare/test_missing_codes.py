"""Codes such as -999 are asked about wherever values are read, and ``--missing`` settles them."""

import numpy as np
import pandas as pd
import pytest
from support import classify, small, write_files

import panelsmith as ps

N = 80
GAPS = np.arange(N) < 6


def table(code=np.nan):
    rng = np.random.default_rng(0)
    sick = np.arange(N) % 2
    return pd.DataFrame(
        {
            "id": 950 + np.arange(N),
            "status": np.where(sick, "Tumor", "Normal"),
            "level": pd.Series(rng.normal(5 + 2 * sick).round(2)).where(~GAPS, code),
            "age": rng.integers(40, 80, N),
        }
    )


def scanned(data, **options):
    return ps.scan(data, label="status", **options).table


@pytest.mark.parametrize("code", [-999, 999, -9, 99, 9999.9])
def test_a_code_is_asked_about_and_then_counts_as_missing(code):
    with pytest.raises(ps.InputError, match=f"'level': .* --missing {code} .* --keep level"):
        scanned(table(code))
    for rule in (code, f"LEVEL={code}"):
        pd.testing.assert_frame_equal(scanned(table(code), missing=rule), scanned(table()))
    assert len(scanned(table(code), keep="level")) == 2


def test_a_word_may_be_a_code_and_a_patient_may_be_number_999():
    cohort = ps.read(table("lost"), missing="Lost,999")
    assert np.array_equal(cohort.values, ps.read(table()).values, equal_nan=True)
    assert "999" in cohort.samples.index


def test_a_code_within_a_columns_range_shows_by_its_count():
    receptor = np.where(GAPS, 999, np.random.default_rng(1).integers(3_000, size=N))
    with pytest.raises(ps.InputError, match="--missing pgr=999"):
        scanned(table().assign(pgr=receptor))


def test_a_code_in_a_covariate_is_asked_about():
    cohort = small(n_features=30)
    sheet = pd.DataFrame({"id": cohort.samples.index, "bmi": [-1] * 3 + [22.5, 31, 27] * 19})
    with pytest.raises(ps.InputError, match="--missing bmi=-1"):
        scanned(cohort, samples=sheet, covariates="bmi")
    found = ps.scan(cohort, label="status", samples=sheet, covariates="bmi", missing="bmi=-1")
    assert found.data.n_samples == 57


def test_a_rule_for_an_unknown_column_is_refused():
    with pytest.raises(ps.InputError, match="--missing names an unknown column"):
        ps.read(table(), missing="lever=-999")


def test_a_matrix_is_still_known_for_betas(tmp_path):
    cohort = small(n_features=30)
    cohort.values[3, :4] = -999
    path, sheet = write_files(cohort, tmp_path)
    read = ps.read(path, missing="-999")
    assert (read.assay, np.isnan(read.values[3, :4]).all()) == ("beta", True)
    with pytest.raises(ps.InputError, match="--missing -999"):
        ps.scan(path, samples=sheet, label="status")
    assert np.isnan(ps.read(cohort, missing=-999).values[3, 0])
    assert cohort.values[3, 0] == -999


def test_new_patients_are_asked_about_too():
    model = classify(table(), features="level", model="lasso").model
    new = table(-999).assign(id=lambda rows: rows["id"] + 500)
    for rows in (new, new.head(1)):
        with pytest.raises(ps.InputError, match="--missing -999"):
            ps.predict(model, rows)
    with pytest.raises(ps.InputError, match="--missing -999"):
        ps.validate(model, new, label="status")
    assert list(ps.predict(model, new, missing=-999)["call"] == "no call") == list(GAPS)
    assert ps.validate(model, new, label="status", missing=-999).data.n_samples == N - 6


@pytest.mark.parametrize("phrase", ["Not Collected", "not_done", "[Not Recorded]", "No\u00a0data"])
def test_a_phrase_for_a_missing_value_is_one_in_numbers_categories_and_labels(phrase):
    place = np.arange(60)
    table = pd.DataFrame(
        {
            "status": np.where(place < 2, phrase, np.where(place % 2, "Tumor", "Normal")),
            "pack years": np.where(place % 6 == 0, phrase, place * 7 % 50),
            "EGFR": np.where(place % 7 == 0, phrase, np.where(place % 3, "Mutant", "Wildtype")),
            "age": 40 + place % 23,
            "surgery": np.where(place % 5, "performed", "not performed"),
        }
    )
    result = ps.scan(table, label="status")
    assert result.data.classes == {"Tumor": 29, "Normal": 29}
    levels = {"EGFR=Mutant", "EGFR=Wildtype", "surgery=performed", "surgery=not performed"}
    assert set(result.table["feature"]) == {"pack years", "age", *levels}
    assert ps.scan(table, label="status", missing=phrase).data.classes == result.data.classes
