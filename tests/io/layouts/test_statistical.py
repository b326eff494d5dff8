"""R, Stata and SPSS files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.tables import read_table

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["matrix.rds", "frame.rds", "workspace.RData"])
def test_r_matrices_and_data_frames_keep_their_names_and_missing_values(name):
    cohort = read(STORED / name, samples=STORED / "workspace.RData", sheet="sheet")
    assert list(cohort.features.index) == ["TP53", "MYC", "EGFR"]
    assert cohort.samples["status"].to_dict() == {"S1": "Normal", "S2": "Tumor"}
    assert_array_equal(cohort.values, [[5, 0], [7, 12], [np.nan, 30]])


@pytest.mark.parametrize("table", ["odd", "wide"])
def test_rs_whole_numbers_name_rows_and_its_repeated_columns_all_stay(table):
    cohort = read(STORED / "odd.RData", sheet=table, orientation="features")
    assert list(cohort.features.index) == ["7157", "4609", "1956"]
    assert list(cohort.samples.index) == ["K1", "K2", "K2#2", "K3"]
    assert_array_equal(cohort.values, np.arange(1, 13).reshape(4, 3).T)


def test_whole_numbers_name_the_rows_of_a_dataframe_unless_they_count_them(tmp_path):
    frame = pd.DataFrame({"GSM1": [5, 7, 9], "GSM2": [0, 12, 30]}, [7157, 4609, 1956])
    frame.to_parquet(tmp_path / "counts.parquet")
    for data in (frame, tmp_path / "counts.parquet"):
        assert list(read(data).features.index) == ["7157", "4609", "1956"]
    assert list(read_table(frame.set_axis([4, 0, 2]))) == ["GSM1", "GSM2"]


def test_a_surv_column_is_split_and_times_keep_their_zone():
    assert read_table(STORED / "odd.RData", sheet="visits").to_dict("list") == {
        "id": ["K1", "K3"],
        "outcome.time": ["400", "30"],
        "outcome.status": ["0", "1"],
        "drawn": ["2020-07-01 08:30:00", "2020-03-04"],
    }


def test_a_tibbles_columns_are_spelled_as_in_text():
    first, second = read_table(STORED / "tibble.rds").to_numpy().tolist()
    assert first == ["S2", "Tumor", "61.3", None, "True", "2020-03-01", "Zürich"]
    assert second == ["S1", "Normal", None, "2", None, None, None]


@pytest.mark.parametrize("version", [114, 118, "spss"])
def test_stata_and_spss_sheets_give_their_value_labels(tmp_path, version):
    path = tmp_path / "sheet"
    frame = pd.DataFrame({"id": ["A", "B"], "status": [1, 0], "age": [61.3, np.nan]})
    labels = {"status": {0: "Normal", 1: "Tumor"}}
    if version == "spss":
        coded = frame.fillna(-9)
        pyreadstat.write_sav(
            coded, path, variable_value_labels=labels, missing_ranges={"age": [-9]}
        )
    else:
        single = frame.astype({"age": np.float32})
        single.to_stata(path, write_index=False, version=version, value_labels=labels)
    assert read_table(path).to_numpy().tolist() == [["A", "Tumor", "61.3"], ["B", "Normal", None]]


def test_files_without_a_usable_table_are_refused(write):
    with pytest.raises(InputError, match="no matrix with row and column names"):
        read(STORED / "unnamed.rds")
    with pytest.raises(InputError, match="give --sheet one of 'counts', 'sheet'"):
        read(STORED / "workspace.RData", sheet="other")
    for start in ((STORED / "tibble.rds").read_bytes()[:200], b"<stata_dta><header>", b"$FL2@(#)"):
        with pytest.raises(InputError, match="damaged or cut"):
            read(write("cut", start))
