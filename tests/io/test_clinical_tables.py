import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read

HEADER, ROWS = "id,size,nuclei,class\n", "71,1.5,?,2\n85,2,3,4\n71,4,1,2\n"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (HEADER + ROWS, None),
        (ROWS, "id,size,nuclei,class"),
        (HEADER + ROWS, ["id", "size", "nuclei", "class"]),
        (HEADER + ",(mm),-,\n" + ROWS, None),
        ((HEADER + ROWS).replace(",", ";").replace(".", ","), None),
    ],
)
def test_numbers_are_features_every_column_stays_and_repeated_ids_share_a_patient(
    write, text, columns
):
    cohort = read(write("t.csv", text), columns=columns)
    assert cohort.assay == "table"
    assert list(cohort.features.index) == ["size", "nuclei", "class"]
    assert_array_equal(cohort.values, [[1.5, 2, 4], [np.nan, 3, 1], [2, 4, 2]])
    assert cohort.samples["patient"].to_dict() == {"71": "71", "85": "85", "71#2": "71"}
    assert list(cohort.samples["size"]) == ["1.5", "2", "4"]


def test_a_headerless_table_asks_for_the_right_number_of_names(write):
    with pytest.raises(InputError, match="--columns A,B"):
        read(write("t.data", ROWS))
    with pytest.raises(InputError, match=r"gives 2 names, but t\.data has 4 columns"):
        read(write("t.data", ROWS), columns="a,b")


def test_a_table_without_identifiers_loses_no_feature():
    cohort = read(
        pd.DataFrame({"age": [61, 45, 70], "size": [1.0, 2.0, 3.0], "label": list("aba")})
    )
    assert list(cohort.features.index) == ["age", "size"]
    assert list(cohort.samples.index) == ["row1", "row2", "row3"]


def test_the_identifier_can_be_named(write):
    cohort = read(write("t.csv", "age,code,label\n61,17,a\n45,12,b\n"), id="Code")
    assert list(cohort.samples.index) == ["17", "12"]
    assert list(cohort.features.index) == ["age"]


def test_totals_and_footnotes_are_no_patients(write):
    cohort = read(write("t.csv", HEADER + ROWS + "Total,7.5,4,8\nMeasured in 2020\n"))
    assert {exclusion.sample for exclusion in cohort.excluded} == {"Total", "Measured in 2020"}


def test_text_among_numbers_is_reported_and_grouped_thousands_are_refused(write):
    cohort = read(write("t.csv", HEADER + ROWS.replace("1.5", "<0.1")))
    assert "'size' of t.csv is no feature, because it holds '<0.1'" in cohort.notices[0].message
    for text in ('id,area,age\n1,"1,250",3\n2,900,4\n', "id;area;age\n1;1.250;3,5\n2;900;4\n"):
        with pytest.raises(InputError, match="thousands separators"):
            read(write("t.csv", text))
