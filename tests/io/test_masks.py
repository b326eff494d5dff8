import numpy as np
import pandas as pd
import pytest

from panelsmith import simulate
from panelsmith.cohort import Cohort
from panelsmith.io.masks import ProbeIds, mask, platform_of

CLEAN, SNP = "cg00000029", "cg00003818"
CROSSING, EPIC_CROSSING = "cg25137968", "ch.6.949970F"


def probe_flags(ids):
    probes = ProbeIds(pd.Index(ids))
    return pd.DataFrame(probes.flags(probes.platform()), index=pd.Index(ids))


def cohort_of(ids, assay="beta", **columns):
    samples = pd.DataFrame(columns, index=["a", "b", "c"])
    return Cohort(np.zeros((len(ids), 3), np.float32), samples, pd.DataFrame(index=ids), assay)


def unlisted(n):
    return [f"cg{90_000_000 + j}" for j in range(n)]


@pytest.fixture(scope="module")
def probes_450k(data):
    path = data / "annotation" / "hm450_annotation.tsv.gz"
    return pd.read_csv(path, sep="\t", usecols=["probe_id", "chr"], index_col=0)["chr"]


def test_450k_flags_equal_the_published_list_and_the_annotation(data, probes_450k):
    flags = probe_flags(probes_450k.index)
    chen = pd.read_csv(data / "annotation" / "chen2013_cross_reactive.csv").iloc[:, 0]
    assert set(flags.index[flags["cross-reactive"]]) == set(chen)
    assert flags["sex chromosome"].equals(probes_450k.isin(["chrX", "chrY"]))


def test_a_whole_450k_array_counts_each_probe_once(probes_450k):
    ids = [*probes_450k.index, *(f"rs{j}" for j in range(65))]
    masked = mask(cohort_of(ids, sex=["F", "M", "F"]))
    assert (masked.platform, masked.notices) == ("450K", ())
    assert len(ids) - masked.counts["cross-reactive"] == 456_344
    assert masked.counts["SNP or control probe"] == 65
    assert masked.keep.sum() + sum(masked.counts.values()) == 485_577


@pytest.mark.parametrize(
    ("n", "platform"),
    [(0, None), (25_000, None), (27_578, "27K"), (400_000, "450K"), (866_000, "EPIC")],
)
def test_the_platform_is_named_only_where_the_ids_tell(n, platform):
    assert platform_of(unlisted(n)) == platform


def test_a_filtered_epic_array_is_not_taken_for_450k():
    assert platform_of([*unlisted(400_000), "cg00002559"]) is None


def test_a_subset_gets_both_arrays_lists_and_says_so():
    masked = mask(cohort_of([CLEAN, CROSSING.upper(), EPIC_CROSSING, SNP, "rs715359", "10627500"]))
    assert masked.keep.tolist() == [True, False, False, False, False, False]
    assert masked.counts == {"cross-reactive": 2, "SNP at the CpG": 1, "SNP or control probe": 2}
    assert [notice.code for notice in masked.notices] == ["platform-unknown"]


def test_epicv2_borrows_lists_for_shared_probes_and_says_so():
    masked = mask(cohort_of([f"{CLEAN}_TC21", f"{SNP}_BC11", f"{EPIC_CROSSING}_BC21"]))
    assert (masked.platform, masked.keep.tolist()) == ("EPICv2", [True, False, False])
    assert "no list" in masked.notices[0].message


def test_27k_has_no_cross_reactive_list_and_says_so():
    masked = mask(cohort_of([CROSSING, *unlisted(27_577)]))
    assert masked.keep.all()
    assert "no list of cross-reactive probes for the 27K" in masked.notices[0].message


@pytest.mark.parametrize(
    ("column", "cells", "both"),
    [
        ("Sex", ["F", "m", None], True),
        ("demographic.gender", ["FEMALE", " male ", "male"], True),
        ("predictedSex", ["1.0", "2", "2"], True),
        ("characteristics", ["gender: Female", "gender: Male", None], True),
        ("gender", ["Female", "F", "unknown"], False),
        ("plate row", ["F", "M", "A"], False),
        ("Essex site", ["0", "1", "1"], False),
    ],
)
def test_x_and_y_go_only_where_the_sheet_shows_both_sexes(column, cells, both):
    masked = mask(cohort_of([CLEAN, "cg09835024"], **{column: cells}))
    assert masked.counts == ({"sex chromosome": 1} if both else {})


def test_other_assays_and_simulated_probes_are_left_alone():
    for cohort in cohort_of([CROSSING, "rs1"], "table"), simulate.methylation(4, 2_000):
        masked = mask(cohort)
        assert (masked.keep.all(), masked.counts, masked.notices) == (True, {}, ())


def test_betas_of_regions_are_kept_with_a_notice():
    masked = mask(cohort_of(["chr1:100-200", "10627500"]))
    assert masked.keep.all()
    assert masked.notices[0].code == "no-probe-list"
