"""Samples that our own rules leave out are counted aloud, and too many of them stop the run."""

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, small, survival, with_columns

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.report.terminal import summary


def lacking_age(cohort, lacking):
    ages = 40 + np.arange(len(cohort.samples)) * 7 % 31
    return with_columns(cohort, years=np.where(lacking, None, ages))


def test_the_terminal_and_the_answer_say_how_many_were_analysed_and_why():
    cohort = lacking_age(small(60, 30), np.arange(60) < 6)
    said = "54 of 60 samples were analysed. Left out: no usable value in"
    for result in (
        classify(cohort, covariates="years"),
        ps.scan(cohort, label="status", covariates="years"),
    ):
        assert any(line.startswith(said) for line in summary(result.record))
    assert said in report.render(result.record).html
    assert "Left out" not in " ".join(summary(ps.scan(cohort, label="status").record))


def test_losing_over_a_quarter_stops_the_run_and_the_flag_goes_on():
    cohort = lacking_age(small(60, 30), np.arange(60) % 15 < 4)
    with pytest.raises(ps.InputError, match=r"16 of 60 .*--covariates.*--allow-exclusions"):
        ps.scan(cohort, label="status", covariates="years")
    result = ps.scan(cohort, label="status", covariates="years", allow_exclusions=True)
    assert result.data.n_samples == 44


def test_losing_most_of_a_class_stops_the_run():
    cohort = with_columns(small(100, 120), status=np.where(np.arange(100) < 20, "Tumor", "Normal"))
    cohort.values[:60, :11] = np.nan
    with pytest.raises(ps.InputError, match=r"11 of the 20 'Tumor' samples .*--allow-exclusions"):
        ps.scan(cohort, label="status")


def test_losing_most_events_for_want_of_a_date_stops_the_run():
    cohort = simulate.survival(200, 10, event_rate=0.2)
    undated = (cohort.samples["OS"] == "1") & (np.arange(200) % 4 > 0)
    cohort.samples.loc[undated, "OS.time"] = None
    with pytest.raises(ps.InputError, match=r"OS events .* without a date.*--allow-exclusions"):
        survival(cohort)


def test_samples_without_a_label_or_filtered_on_request_are_no_loss():
    cohort = small(80, 30)
    cohort = with_columns(cohort, arm=np.arange(80) % 2)
    cohort.samples.loc[cohort.samples.index[:30], "status"] = None
    assert ps.scan(cohort, label="status", where="arm=1").data.n_samples == 25


def tcga(types):
    """Sixty patients. Each has the sample types of one of ``types``."""
    rng = np.random.default_rng(0)
    patients = [f"TCGA-ZZ-A{k:03}" for k in range(60)]
    ids = [f"{one}-{code}A" for k, one in enumerate(patients) for code in types[k % len(types)]]
    matrix = pd.DataFrame(rng.normal(size=(5, len(ids))), list("ABCDE"), ids)
    sheet = pd.DataFrame({"id": patients, "OS": np.arange(60) // 4 % 2})
    sheet["OS.time"] = rng.integers(30, 3_000, 60)
    return ps.read(matrix, samples=sheet, assay="log", orientation="features")


@pytest.mark.parametrize("other", ["06", "02"])
def test_a_patients_only_tumour_counts_whatever_its_type(other):
    cohort = tcga([[other], [other, "11"], [other, "01"], ["01", "11"]])
    result = ps.scan(cohort, endpoint="OS")
    assert result.data.n_samples == 60
    assert "not-primary" in codes(result)
    assert ps.scan(cohort, endpoint="OS", where="sample_type=Primary Tumor").data.n_samples == 30


def test_patients_without_any_tumour_sample_are_a_loss():
    with pytest.raises(ps.InputError, match=r"30 of 60 samples .* not a tumour"):
        ps.scan(tcga([["01"], ["11"]]), endpoint="OS")
