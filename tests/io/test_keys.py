"""A sheet joins through one key, and only to the study that it describes."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.cohort.record import Join
from panelsmith.errors import InputError
from panelsmith.io import read


def names(prefix, n, first=1):
    return [f"{prefix}{i}" for i in range(first, first + n)]


def sheet(ids, status, key="sample", **more):
    return pd.DataFrame({key: ids, "status": status, **more})


def by_study(cohort, column="status"):
    return cohort.samples.groupby("study")[column].agg(lambda cells: set(cells)).to_dict()


def codes(cohort):
    return {notice.code for notice in cohort.notices}


@pytest.mark.parametrize("column", ["time", "OS.time", "weight", "age", "n_reads"])
@pytest.mark.parametrize("first", [False, True])
def test_a_number_that_equals_another_studys_id_is_no_key(betas, column, first):
    one, two = names("X", 10, 1226), names("T", 10)
    theirs = sheet(two, "dead", **{column: [1230, *range(1, 10)]})
    theirs = theirs[[column, "sample", "status"]] if first else theirs
    data = [betas(*one, name="a.tsv"), betas(*two, name="b.tsv")]
    cohort = read(data, samples=[sheet(one, "alive"), theirs])
    assert by_study(cohort) == {"a": {"alive"}, "b": {"dead"}}
    assert [join.key for join in cohort.joins] == ["sample", "sample"]
    assert not cohort.notices


@pytest.mark.parametrize(
    ("samples", "column"),
    [
        (names("", 8), {"days": names("", 8)}),
        (names("", 8), {"site_id": [1, 2] * 4}),
        (names("", 40), {"weight": [3, 9, 12, 17, 20, 31, 33, 39]}),
        (names("2020-01-1", 8), {"drawn": names("2020-01-1", 8)}),
    ],
)
def test_an_outcome_a_batch_a_measurement_or_a_date_never_joins(betas, samples, column):
    with pytest.raises(InputError, match="No identifier in the sample table matches"):
        read(betas(*samples), samples=sheet(names("P", 8), "T", **column))


@pytest.mark.parametrize(
    ("sizes", "rows", "swapped"),
    [((8, 8), (8, 8), False), ((8, 10), (8, 10), True), ((8, 6), (8, 12), False)],
)
def test_studies_that_number_their_samples_alike_keep_their_own_sheets(betas, sizes, rows, swapped):
    data = [betas(*names("S", n), name=f"{s}.tsv") for n, s in zip(sizes, "ab", strict=True)]
    sheets = [sheet(names("S", n), status) for n, status in zip(rows, "AB", strict=True)]
    cohort = read(data, samples=sheets[::-1] if swapped else sheets)
    assert by_study(cohort) == {"a": {"A"}, "b": {"B"}}
    assert "sheet-of-another-study" in codes(cohort)


def test_a_sheet_belongs_to_the_study_in_its_folder(betas, write):
    data = [betas("S1", "S2", name=f"{study}/beta.tsv") for study in "ab"]
    sheets = [write(f"{s}/{s}.csv", f"id,status\nS1,{s}\nS2,{s}\n") for s in "ba"]
    assert by_study(read(data, samples=sheets)) == {"a": {"a"}, "b": {"b"}}


def test_a_spare_row_or_an_old_id_does_not_reach_another_study(betas):
    one, two = names("X", 10), names("T", 10)
    data = [betas(*one, name="a.tsv"), betas(*two, name="b.tsv")]
    for theirs in (sheet([*two, "3"], "B"), sheet(two, "B", old_id=one)):
        cohort = read(data, samples=[sheet(one, "A"), theirs])
        assert by_study(cohort) == {"a": {"A"}, "b": {"B"}}


def test_one_sheet_may_describe_several_studies(betas):
    data = [betas("S1", "S2", name=f"{study}.tsv") for study in "ab"]
    both = sheet(["S1", "S2"] * 2, list("AABB"), cohort=list("aabb"))
    assert by_study(read(data, samples=both)) == {"a": {"A"}, "b": {"B"}}
    data = [betas("A1", "A2", name="a.tsv"), betas("B1", "B2", name="b.tsv")]
    ids = ["A1", "A2", "B1", "B2"]
    cohort = read(data, samples=[sheet(ids, "old"), sheet(ids, "new", age=50)])
    assert by_study(cohort) == {"a": {"new"}, "b": {"new"}}


def test_inspect_names_the_key_of_each_sheet(betas, write):
    links = write("links.csv", "row,array,patient\n1,B,p1\n2,A,p2\n")
    patients = write("patients.csv", "patient,age\np1,50\np2,60\n")
    assert ps.inspect(betas("A", "B"), samples=[patients, links]).joins == [
        Join("links.csv", "array", None, 2),
        Join("patients.csv", "patient", "patient", 2),
    ]


@pytest.mark.parametrize(
    ("column", "id"),
    [
        ("{}_profile", "{}"),
        ("Area {} (F1)", "{}"),
        ("{}", "run7_{}_R1.fastq.gz"),
        ("{}", r"E:\\{}.d"),
    ],
)
def test_ids_are_found_within_longer_names(betas, column, id):
    ids = ["S1", "S10", "S1-b"]
    table = sheet([id.format(each) for each in ids], ids)[::-1]
    table.columns = ["name", "status"]
    table["status"] = "of " + table["status"].str[::-1]
    cohort = read(betas(*map(column.format, ids)), samples=table)
    assert list(cohort.samples["status"]) == ["of 1S", "of 01S", "of b-1S"]
    assert codes(cohort) == (set() if "E:" in id else {"remedy-taken"})


def test_several_columns_for_each_id_are_named_as_values_that_work(betas):
    data = betas("Area S1", "Area S2", "Height S1", "Height S2")
    table = sheet(["S1", "S2"], ["T", "N"])
    with pytest.raises(InputError, match=r"--values '\^Area \(.\+\)\$' or --values '\^Height"):
        read(data, samples=table)
    assert read(data, samples=table, values="^Height (.+)$").values[0] == pytest.approx(
        [0.03, 0.04]
    )


def test_short_numbers_within_names_are_proposed_but_not_taken(betas):
    with pytest.raises(InputError, match=r"--values '\^run_\(.\+\)\$', if that is meant"):
        read(betas("run_1", "run_2", "run_3"), samples=sheet([1, 2, 3], list("TNT")))


@pytest.mark.parametrize("ids", [[4728584, 4503471, 4166429, 4100001], list("wxyz")])
def test_a_column_of_the_data_that_holds_the_sheets_ids_is_used(ids):
    table = pd.DataFrame({"cutoff": 0.03, "psa": [1.5, 2.5, 3.5, 4.5], "tube": ids, "age": 60})
    cohort = read(table, samples=sheet(ids[::-1], list("ABCD")))
    assert cohort.samples["status"].to_dict() == dict(zip(map(str, ids), "DCBA", strict=True))
    assert "tube" not in cohort.features.index
    assert "remedy-taken" in codes(cohort)


def test_a_table_that_was_taken_sideways_is_turned_unless_the_user_said_so():
    values = np.random.default_rng(0).normal(size=(3, 4))
    table = pd.DataFrame(values, list("ABC"), names("S", 4)).rename_axis("gene")
    cohort = read(table.set_axis(names("GSM", 4), axis=1), samples=sheet(list("ABC"), "T"))
    assert list(cohort.samples.index) == list("ABC")
    assert "--orientation samples" in cohort.notices[-1].message
    with pytest.raises(InputError, match="can be read with --orientation samples"):
        read(table, samples=sheet(list("ABC"), "T"), orientation="features")
