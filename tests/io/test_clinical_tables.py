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
        (HEADER + ",mm,10^3/uL,\n" + ROWS, None),
        (HEADER + ROWS + "Mean,2.5,n=2,\nSD,1.3,1.4,\n", None),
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
    assert list(cohort.features.index) == ["age", "size", "label=a", "label=b"]
    assert list(cohort.samples.index) == ["row1", "row2", "row3"]


def test_the_identifier_can_be_named(write):
    cohort = read(write("t.csv", "age,code,label\n61,17,a\n45,12,b\n"), id="Code")
    assert list(cohort.samples.index) == ["17", "12"]
    assert list(cohort.features.index) == ["age", "label=a", "label=b"]


def test_totals_and_footnotes_are_no_patients(write):
    cohort = read(write("t.csv", HEADER + ROWS + "Total,7.5,4,8\nMeasured in 2020\n"))
    assert {exclusion.sample for exclusion in cohort.excluded} == {"Total", "Measured in 2020"}


def test_a_row_of_totals_is_found_without_identifiers_but_a_category_stays(write):
    text = "risk,age\nlow,50\naverage,60\nlow,55\n"
    cohort = read(write("t.csv", text + "Total,165\n"))
    assert list(cohort.features.index) == ["age", "risk=average", "risk=low"]
    assert [exclusion.sample for exclusion in cohort.excluded] == ["Total"]
    assert_array_equal(read(write("t.csv", text + "average,70\n")).values[0], [50, 60, 55, 70])


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("last", "patient"),
    [(",55.5,0.33,3.5", False), (",666,4,42", False), (",55,0,3.5", True)],
)
def test_an_unnamed_row_of_means_or_sums_is_no_patient(write, named, last, patient):
    rows = [f"P{i % 11},{50 + i},{int(i % 3 == 0)},{1 + i % 6}" for i in range(12)]
    lines = [line if named else line.partition(",")[2] for line in ["id,age,ill,size", *rows, last]]
    cohort = read(write("t.csv", "\n".join(lines)))
    assert cohort.values[0].tolist() == [*range(50, 62), *[55] * patient]
    assert [each.reason for each in cohort.excluded] == ["a row of totals or averages"] * (
        not patient
    )


def test_a_named_patient_may_be_exactly_average(write):
    rows = "".join(f"P{i},{50 + i},{1 + i % 6}\n" for i in range(12))
    assert read(write("t.csv", f"id,age,size\n{rows}Q,55.5,3.5\n")).samples.index[-1] == "Q"


def test_a_first_patient_with_little_known_is_no_row_of_units(write):
    for first in ("A,?,?", ",<0.1,", ",unknown,"):
        cohort = read(write("t.csv", f"id,psa,age\n{first}\nB,2,60\nC,3,70\n"))
        assert len(cohort.samples) + len(cohort.excluded) == 3


def test_numbers_with_a_unit_are_reported_as_such(write):
    cohort = read(write("t.csv", "id,age,size\nA,50,1.5 mm\nB,60,2mm\nC,70,40 mm\n"))
    assert "'size' of t.csv is no feature, because it holds '1.5 mm'" in cohort.notices[0].message


def test_text_among_numbers_is_reported_and_grouped_thousands_are_refused(write):
    cohort = read(write("t.csv", HEADER + ROWS.replace("1.5", "1-2")))
    assert "'size' of t.csv is no feature, because it holds '1-2'" in cohort.notices[0].message
    for text in ('id,area,age\n1,"1,250",3\n2,900,4\n', "id;area;age\n1;1.250;3,5\n2;900;4\n"):
        with pytest.raises(InputError, match="thousands separators"):
            read(write("t.csv", text))


PATIENTS = pd.DataFrame(
    {
        "id": list("ABCDEFGH"),
        "age": range(50, 58),
        "size": ["<=20", "20-50", ">50", "<=20", None, "20-50", "Unknown", "<=20"],
        "sex": ["F", "f", "M", "F", "F", "M", "F", "F"],
        "note": [f"seen by doctor {i}" for i in range(8)],
        "nodes": ["0", "1", "0", "0", "many", "1", "0", "0"],
    }
)


def by_feature(cohort):
    return dict(zip(cohort.features.index, cohort.values, strict=True))


def test_categories_become_indicators_but_free_text_and_spoilt_numbers_do_not():
    cohort = read(PATIENTS)
    assert cohort.features["column"].to_dict() == {
        "age": "age",
        **dict.fromkeys(["size=20-50", "size=<=20", "size=>50"], "size"),
        **dict.fromkeys(["sex=F", "sex=M"], "sex"),
    }
    assert_array_equal(by_feature(cohort)["size=<=20"], [1, 0, 0, 1, np.nan, 0, np.nan, 1])
    assert_array_equal(by_feature(cohort)["sex=F"], [1, 1, 0, 1, 1, 0, 1, 1])
    notices = {notice.code: notice.message for notice in cohort.notices}
    assert "'note'" in notices["text-columns"]
    assert "'size=>50'" in notices["rare-levels"]
    assert "'nodes'" in notices["text-among-numbers"]


def test_indicators_follow_renaming_and_merging():
    cohort = read(PATIENTS, rename=["size=T", "age=years"], merge="T:large=20-50,>50")
    assert cohort.features["column"].iloc[:3].to_dict() == {
        "years": "years",
        "T=<=20": "T",
        "T=large": "T",
    }
    assert_array_equal(by_feature(cohort)["T=large"], [0, 1, 1, 0, np.nan, 1, np.nan, 0])


def test_one_patient_gets_the_levels_of_a_model():
    cohort = read(PATIENTS.iloc[[1]], named_as=["age", "size=<=20", "sex=F", "sex=M"])
    found = by_feature(cohort)
    assert [found[name][0] for name in ("age", "size=<=20", "sex=F", "sex=M")] == [51, 0, 1, 0]


def test_studies_share_a_category_whatever_levels_each_has():
    other = pd.DataFrame({"id": ["X", "Y"], "age": [1, 2], "sex": ["m", "other"]})
    found = by_feature(read([PATIENTS, other]))
    assert list(found) == ["age", "sex=F", "sex=M", "sex=other"]
    assert_array_equal(found["sex=M"], [0, 0, 1, 0, 0, 1, 0, 0, 1, 0])


def test_the_receptor_subtype_can_be_selected():
    receptors = PATIENTS.iloc[:3].assign(ER=list("+--"), PR=list("---"), HER2=list("--+"))
    cohort = read(receptors, where="receptor_subtype=triple-negative")
    assert list(cohort.samples.index) == ["B"]
