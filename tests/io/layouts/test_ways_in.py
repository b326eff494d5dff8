"""--values, --long and folders, and what settles a table's orientation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.io import load, read
from panelsmith.options.commands import ClassifyOptions

WIDE = (
    "tag,Area,Area K1,Area K2,Peak Area K1,Peak Area K2,K1.Height,K2.Height\n"
    "A,9,110,220,111,221,112,222\nB,9,330,440,331,441,332,442\n"
)
LONG = pd.DataFrame(
    {
        "who": ["K1", "K1", "K2", "K2", "K3", "K3"],
        "what": ["A", "B"] * 3,
        "much": [110, 330, 220, 440, 550, 660],
        "status": ["T", "T", "N", "N", "T", "T"],
    }
)
PIVOTED = [[110, 220, 550], [330, 440, 660]]


@pytest.mark.parametrize(
    ("pattern", "first"),
    [
        ("^Area (.+)", 110),
        ("area", 110),
        ("Area *", 110),
        ("Peak Area .*", 111),
        (r"(.+)\.Height", 112),
        ("*.Height", 112),
        (r"\.Height$", 112),
    ],
)
def test_values_picks_columns_and_names_the_samples(write, pattern, first):
    cohort = read(write("m.csv", WIDE), values=pattern)
    assert list(cohort.samples.index) == ["K1", "K2"]
    assert_array_equal(cohort.values, np.array([[0, 110], [220, 330]]) + first)


@pytest.mark.parametrize("pattern", ["^K", "K*", r"K\d+", "(K)[0-9]"])
def test_a_pattern_that_is_part_of_the_names_leaves_them_whole(write, pattern):
    cohort = read(write("m.csv", "tag,FDR,K1,K2\nA,0.5,110,220\nB,0.1,330,440\n"), values=pattern)
    assert list(cohort.samples.index) == ["K1", "K2"]


def test_values_picks_the_features_where_rows_are_samples(write):
    path = write("m.csv", "id,PSA,rna_A,rna_B\nK1,4,110,330\nK2,5,220,440\n")
    cohort = read(path, values="rna_", orientation="samples")
    assert (list(cohort.features.index), list(cohort.samples)) == (["A", "B"], ["id", "PSA"])


def test_a_folder_of_any_tool_is_read_by_the_same_choice(write, tmp_path):
    for sample, a, b in [("K1", 110, 330), ("K2", 220, 440)]:
        write(f"named/{sample}/out.tsv", f"tag\tscore\thits\nA\t0.5\t{a}\nB\t0.5\t{b}\n")
        write(f"bare/{sample}.txt", f"B\t0.5\t{b}\nA\t0.5\t{a}\n")
    named = read(tmp_path / "named", values="hits")
    bare = read(tmp_path / "bare", values="hits", columns="tag,score,hits")
    assert list(named.samples.index) == list(bare.samples.index) == ["K1", "K2"]
    assert_array_equal(named.values, [[110, 220], [330, 440]])
    assert_array_equal(bare.values[::-1], named.values)
    with pytest.raises(InputError, match="pick its column with --values"):
        read(tmp_path / "named")


@pytest.mark.parametrize(
    ("names", "long"),
    [
        ({}, "Who,what,much"),
        ({"who": "Sample Name", "what": "Target Name", "much": "count"}, None),
        ({"who": "cell_type", "what": "gene_id"}, None),
        ({"who": "patient", "what": "variable", "much": "value"}, None),
    ],
)
def test_long_form_is_pivoted_and_keeps_the_samples_columns(write, names, long):
    for frame in (LONG, LONG.sort_values("what")):
        cohort = read(write("l.csv", frame.rename(columns=names).to_csv(index=False)), long=long)
        assert list(cohort.features.index) == ["A", "B"]
        assert cohort.samples["status"].to_dict() == {"K1": "T", "K2": "N", "K3": "T"}
        assert_array_equal(cohort.values, PIVOTED)
        assert not cohort.notices


def test_two_columns_may_name_a_sample_and_absent_rows_are_missing():
    visits = pd.concat([LONG.assign(visit="a"), LONG.assign(visit="b")[1:]])
    with pytest.raises(InputError, match=r"repeats 'B' for 'K1' \(5 repeats"):
        read(visits, long="who,what,much")
    cohort = read(visits, long="who+visit,what,much")
    assert list(cohort.samples.index[2:4]) == ["K3_a", "K1_b"]
    assert_array_equal(cohort.values[:, 3], [np.nan, 330])
    assert [notice.code for notice in cohort.notices] == ["absent-rows"]


def test_the_name_of_the_value_column_tells_the_assay():
    cycles = LONG.assign(much=[21.5, 30.2, 22.1, 31.9, 24.4, 29.3]).rename(columns={"much": "Cq"})
    assert read(cycles, long="who,what,Cq").assay == "ct"


def test_limits_of_detection_survive_the_pivot():
    cohort = read(LONG.assign(much=["<100", 330, 220, 440, 550, 660]), long="who,what,much")
    wide = pd.DataFrame(
        {"gene": ["A", "B"], "K1": ["<100", 330], "K2": [220, 440], "K3": [550, 660]}
    )
    assert_array_equal(cohort.values, read(wide).values)
    assert cohort.features.equals(read(wide).features)


def test_a_clinical_table_with_a_gene_and_a_count_is_not_pivoted():
    ids = ["P1", "P1", *(f"P{i}" for i in range(2, 12))]
    frame = pd.DataFrame({"patient": ids, "gene": ["KRAS", "BRAF"] * 6, "count": range(12)})
    assert list(read(frame).features.index) == ["count", "gene=BRAF", "gene=KRAS"]


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (LONG, {"long": "who,what"}, "three different columns"),
        (LONG, {"long": "who,what,mch"}, "--long.*'mch'"),
        (LONG.assign(who=["K1", None] * 3), {"long": "who,what,much"}, "3 values .* lack a 'who'"),
        (LONG.rename(columns={"what": "gene"}).assign(more=1), {}, "seems to be in long form"),
        (LONG, {"values": "LFQ"}, "matches none of 'who'"),
        (LONG, {"values": "(much"}, "faulty regular expression"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(frame, options, cause):
    with pytest.raises(InputError, match=cause):
        read(frame, **options)


def test_a_choice_of_columns_is_refused_for_data_that_is_read_already():
    with pytest.raises(InputError, match="--values is for files"):
        read(read(LONG, long="who,what,much"), values="K")


def test_a_sheet_shows_that_a_row_of_numbers_is_the_header(write):
    path = write("m.csv", "Spot,3,1,2\nA,110,220,550\nB,330,440,660\n")
    with pytest.raises(InputError, match="no header"):
        read(path, samples=pd.DataFrame({"id": [7, 8, 9], "status": list("TNT")}))
    cohort = read(path, samples=pd.DataFrame({"id": [1, 2, 3], "status": list("TNT")}))
    assert cohort.samples["status"].to_dict() == {"3": "T", "1": "T", "2": "N"}
    assert_array_equal(cohort.values, PIVOTED)


@pytest.mark.parametrize("transposed", [False, True])
def test_the_label_settles_the_orientation(write, transposed):
    rng = np.random.default_rng(0)
    cancer = np.arange(30) % 2
    markers = {"CEA": rng.normal(size=30) + 5 * cancer, "HE4": rng.normal(size=30)}
    frame = pd.DataFrame(markers | {"cancer": cancer}, [f"K{i}" for i in range(30)])
    path = write("t.csv", (frame.T if transposed else frame).to_csv(index_label="id"))
    result = ps.classify(
        path, label="cancer", positive="1", model="lasso", permutations=0, repeats=1, jobs=1
    )
    assert "CEA" in result.model.features


def test_clinical_numbers_in_a_wide_table_stay_sample_columns():
    genes = [f"GEN{i}" for i in range(1010)]
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 900, (6, 1010)), columns=genes)
    frame.insert(0, "Tumor size (mm)", range(6))
    frame.insert(500, "age at sampling", range(60, 66))
    frame = frame.assign(CA125=range(6), PSA=range(6), status=list("TNTNTN"))
    cohort = load(frame, ClassifyOptions(label="status", covariates="CA125"))
    assert list(cohort.features.index) == genes
    assert list(cohort.samples) == ["Tumor size (mm)", "age at sampling", "CA125", "PSA", "status"]


@pytest.mark.parametrize(
    ("rule", "kept"),
    [("purity>0.6", "C"), ("purity >= 0,6", "BC"), ("purity<.6", "A"), ("age>60=yes", "AD")],
)
def test_where_compares_numbers(betas, rule, kept):
    columns = {"purity": [0.25, 0.6, 10, "unknown"], "age>60": ["yes", "no", "no", "yes"]}
    sheet = pd.DataFrame({"id": list("ABCD"), **columns})
    assert "".join(read(betas(*"ABCD"), samples=sheet, where=rule).samples.index) == kept


@pytest.mark.parametrize(
    ("rule", "cause"),
    [("size>big", "not plainly"), ("size>1,500", "not plainly"), ("size>1", "'3 mm'")],
)
def test_where_refuses_to_compare_text(betas, rule, cause):
    with pytest.raises(InputError, match=cause):
        read(
            betas("A", "B"),
            samples=pd.DataFrame({"id": ["A", "B"], "size": [2, "3 mm"]}),
            where=rule,
        )
