import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith.cohort import Exclusion
from panelsmith.errors import InputError
from panelsmith.io import read


@pytest.fixture
def cohort(betas):
    names = ["lung_1", "lung_2", "HBV_3", "Blood_4"]
    sheet = pd.DataFrame({"id": names, "Sub Type": ["LumA", "LumB", "Basal", None]})
    return read(betas(*names), samples=sheet)


def test_reading_a_cohort_again_changes_nothing(cohort):
    again = read(cohort)
    assert again.values is cohort.values
    assert again.samples.equals(cohort.samples)
    assert (again.notices, again.sources) == (cohort.notices, cohort.sources)


def test_where_keeps_samples_and_records_the_others(cohort):
    kept = read(cohort, where=["sub_type!=basal", "id=lung_2,HBV_3,Blood_4"])
    assert list(kept.samples.index) == ["lung_2", "Blood_4"]
    assert kept.values[0] == pytest.approx([0.02, 0.04])
    assert kept.excluded[0] == Exclusion("HBV_3", "--where sub_type!=basal")


@pytest.mark.parametrize("where", ["subtype=Lum", "subtype=LumA,LumB"])
def test_where_takes_values_from_before_or_after_merging(cohort, where):
    merged = read(cohort, merge="subtype:Lum=LumA,LumB", where=where)
    assert list(merged.samples["Sub Type"]) == ["Lum", "Lum"]


def test_a_label_is_derived_from_sample_names(cohort):
    derived = read(cohort, derive="group=^([^_]+)_", where="group!=Blood", rename="subtype=pam50")
    assert list(derived.samples["group"]) == ["lung", "lung", "HBV"]
    assert "pam50" in derived.samples


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "subtype"}, "write it as COL=A,B"),
        ({"where": "stage=I"}, "unknown column"),
        ({"where": "subtype=LumC"}, "no value 'LumC'; choose from 'Basal', 'LumA', 'LumB'"),
        ({"where": ["subtype=LumA", "subtype=LumB"]}, "leaves no sample"),
        ({"merge": "subtype=LumA"}, "COL:NEW=A,B"),
        ({"rename": "stage=x"}, "unknown column"),
        ({"rename": "subtype=id"}, "already"),
        ({"derive": "g=("}, "faulty regular expression"),
        ({"derive": "g=liver"}, "matches no sample name"),
        ({"assay": "betta"}, "choose from beta"),
    ],
)
def test_a_mistaken_rule_is_refused(cohort, options, cause):
    with pytest.raises(InputError, match=cause):
        read(cohort, **options)


@pytest.fixture
def studies(write):
    one = write("one/counts.tsv", "gene\tA\tB\nx\t1\t2\ny\t3\t4\nz\t5\t6\n")
    two = write("two.tsv", "gene\tC\tD\nz\t7\t8\nx\t9\t10\n")
    sheets = [
        write("one.csv", "id,Disease,fluid\nA,HCC,plasma\nB,none,tissue\n"),
        write("two.csv", "id,dx\nC,hcc\nD,HCC\n"),
    ]
    return {"data": [one, f"second={two}"], "samples": sheets, "rename": "dx=disease"}


def test_studies_are_joined_on_shared_features_with_their_own_sheets(studies):
    cohort = read(**studies, where="one:fluid=plasma")
    assert_array_equal(cohort.values, [[1, 9, 10], [5, 7, 8]])
    assert cohort.samples["study"].to_dict() == {"A": "one", "C": "second", "D": "second"}
    assert list(cohort.samples["Disease"]) == ["HCC"] * 3
    assert [notice.code for notice in cohort.notices] == ["shared-features"]


def test_filtering_on_a_column_that_a_study_lacks_is_an_error(studies):
    with pytest.raises(InputError, match="study 'second' has no column 'fluid'"):
        read(**studies, where="fluid=plasma")


def test_studies_of_different_assays_are_refused(studies, betas):
    with pytest.raises(InputError, match="differ in assay"):
        read([studies["data"][0], betas("E")])


def test_a_name_that_two_studies_use_stays_unique(betas):
    cohort = read([betas("A", "B", name="x.tsv"), betas("B", name="y.tsv")])
    assert list(cohort.samples.index) == ["A", "B@x", "B@y"]
