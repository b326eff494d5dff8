"""Columns of a table that may be known only after the outcome."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps

N = 200
SICK = np.arange(N) % 2


def table(**columns):
    markers = np.random.default_rng(0).normal(size=(N, 2))
    ids = [f"Q{i}" for i in range(N)]
    status = np.where(SICK, "Tumor", "Normal")
    return pd.DataFrame({"id": ids, "status": status, "m1": markers[:, 0], **columns})


def used(data, **options):
    """The columns that an analysis tests."""
    options = options if "time" in options else {"label": "status"} | options
    return {name.partition("=")[0] for name in ps.scan(data, **options).table["feature"]}


def flipped(n):
    return np.where(np.arange(N) < n, 1 - SICK, SICK)


def coin(seed):
    return np.random.default_rng(seed).integers(2, size=N)


@pytest.mark.parametrize(
    "copy", [SICK, flipped(1), 2 - flipped(8), np.array(["a", "b"])[flipped(3)]]
)
def test_a_near_copy_of_the_label_is_asked_about_and_either_flag_settles_it(copy):
    data = table(KRAS=copy)
    with pytest.raises(ps.InputError, match="--exclude KRAS, or --keep KRAS"):
        used(data)
    assert used(data, exclude="KRAS") == {"m1"}
    assert used(data, keep="kras") == {"m1", "KRAS"}
    assert used(data, features="KRAS") == {"KRAS"}


def test_a_measured_marker_is_never_asked_about_however_well_it_separates():
    rng = np.random.default_rng(1)
    data = table(level=rng.normal(20 * SICK), cells=SICK * rng.integers(1, 12, N), BRAF=flipped(30))
    assert used(data) == {"m1", "level", "cells", "BRAF"}


def test_every_doubtful_column_is_named_in_one_message():
    age = np.where(np.arange(N) < 4, -999, 40 + np.arange(N) % 37)
    data = table(
        flag=flipped(2), metastasis=coin(1), BestResponse=coin(2), relapse=coin(3), age=age
    )
    with pytest.raises(ps.InputError) as refusal:
        used(data)
    for advice in ("--exclude flag", "--keep metastasis,BestResponse,relapse", "--missing -999"):
        assert advice in str(refusal.value)
    settled = used(data, exclude="flag,relapse", keep="metastasis,BestResponse", missing=-999)
    assert settled == {"m1", "metastasis", "BestResponse", "age"}


@pytest.mark.parametrize("words", [["Living", "Deceased"], ["CR", "PD"]])
def test_a_column_of_outcomes_is_asked_about_under_any_name(words):
    with pytest.raises(ps.InputError, match="--exclude v9, or --keep v9"):
        used(table(v9=np.array(words)[coin(1)]))


def test_baseline_findings_and_molecules_with_such_words_are_used():
    names = ["metastasis at diagnosis", "lymph_node_metastasis", "prior_relapse", "PCR"]
    measured = ["Programmed cell death 1", "inflammatory response", "Recurrence Score"]
    columns = {name: coin(i) for i, name in enumerate(names)}
    columns |= {name: np.random.default_rng(9).normal(size=N) for name in measured}
    assert used(table(**columns)) == {"m1", *names, *measured}


@pytest.mark.parametrize(
    "name", ["Relapse Free Status", "days_to_progression", "recur", "DMFS.time"]
)
def test_plain_follow_up_is_left_out_unless_the_user_names_it(name):
    data = table(**{name: coin(1)})
    assert used(data) == {"m1"}
    assert used(data, keep=name) == {"m1", name}


def test_contradictory_flags_are_refused():
    with pytest.raises(ps.InputError, match="both name 'm1'"):
        used(table(), keep="m1", exclude="m1")
    with pytest.raises(ps.InputError, match="the outcome itself"):
        used(table(), features="m1,status")
    with pytest.raises(ps.InputError, match="--keep names an unknown column"):
        used(table(), keep="m7")


@pytest.mark.parametrize("window", [0, 30])
def test_closing_follow_up_on_one_day_leaves_baseline_columns_in(window):
    rng = np.random.default_rng(2)
    death = rng.exponential(4_000, N).round() + 1
    close = 1_826 + rng.integers(window + 1, size=N)
    baseline = {"meno": coin(1), "grade": 2 + coin(2), "height": rng.integers(155, 180, N)}
    data = table(days=np.minimum(death, close), status=1 * (death < close), **baseline)
    assert used(data, time="days", event="status") == {"m1", *baseline}


@pytest.mark.parametrize("close", [1_826, 10**6])
def test_another_endpoints_time_is_found_in_rounded_months(close):
    rng = np.random.default_rng(3)
    death = rng.exponential(3_000, N).round() + 30
    other = np.minimum(np.where(coin(4), death * rng.random(N), death), close)
    data = table(
        days=np.minimum(death, close), status=1 * (death < close), x7=(other / 30.4).round(1)
    )
    assert used(data, time="days", event="status") == {"m1"}


def fractions(seed):
    return np.random.default_rng(seed).random(N).round(4)


@pytest.mark.parametrize("width", [0, 1_200])
def test_no_measured_column_is_dropped_for_its_name(width):
    noise = pd.DataFrame(np.random.default_rng(5).random((N, width))).add_prefix("wavelet_glcm_")
    measured = {"original_glcm_Id": fractions(1), "log_glcm_ID": fractions(2)}
    measured["uric_acid"] = np.random.default_rng(3).permutation(1_000)[:N]
    data = table(**measured).drop(columns="id").join(noise)
    assert used(data, assay="log" if width else None) >= set(measured)


def test_a_gene_with_the_name_of_an_endpoint_is_a_marker_among_genes():
    genes = {name: fractions(k) for k, name in enumerate(["EFS", "TP53", "ESR1", "MKI67", "AR"])}
    assert "EFS" in used(table(**genes))
    assert "EFS" not in used(table(EFS=fractions(1)))


@pytest.mark.parametrize("name", ["diagnostics_Image-original_Mean", "T2 Diagnostics Mask Size"])
def test_the_provenance_of_radiomics_is_no_marker(name):
    data = table(**{name: fractions(1)})
    assert used(data) == {"m1"}
    assert used(data, keep=name) == {"m1", name}


@pytest.mark.parametrize("cells", [3 * SICK + coin(1), np.array(["a", "b"])[flipped(40)]])
def test_keep_brings_back_a_column_that_is_named_like_an_identifier(cells):
    data = table(cluster_id=cells)
    assert used(data) == {"m1"}
    assert used(ps.read(data), keep="cluster_id") == {"m1", "cluster_id"}
    model = ps.classify(data, label="status", keep="cluster_id", permutations=0, repeats=1).model
    assert (model.predict(data)["call"] == data["status"]).mean() > 0.75
