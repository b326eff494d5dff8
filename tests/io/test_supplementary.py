import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read


@pytest.mark.parametrize(
    "header",
    [
        "A,Detection Pval,B,Detection Pval",
        "A,Detection.Pval,B,Detection.Pval.1",
        "A,A_pval,B,B_pval",
        "A.AVG_Beta,A.Detection Pval,B.AVG_Beta,B.Detection Pval",
        "A,A_Detection_P_value,B,BDectionPvalue",
    ],
)
def test_values_that_failed_detection_are_masked(write, header):
    rows = "cg00000001,0.5,<1E-16,0.25,0.3\ncg00000002,0.75,0.01,1,0\n"
    cohort = read(write("m.csv", f"ID_REF,{header}\n{rows}"))
    assert list(cohort.samples.index) == ["A", "B"]
    assert_array_equal(cohort.values, [[0.5, np.nan], [0.75, 1]])
    assert cohort.notices[0].message.startswith("1 values")


@pytest.mark.parametrize(
    "header", ["A Unmethylated signal,A Methylated signal", "A.Signal_A,A.Signal_B"]
)
def test_signals_become_betas(write, header):
    cohort = read(write("m.csv", f"ID_REF,{header}\ncg00000001,600,300\ncg00000002,0,900\n"))
    assert list(cohort.samples.index) == ["A"]
    assert_allclose(cohort.values, [[0.3], [0.9]])


def test_a_signal_without_its_partner_is_refused(write):
    with pytest.raises(InputError, match="'B_Methylated' has no values to go with it"):
        read(write("m.csv", "ID,A_Methylated,A_Unmethylated,B_Methylated\ncg00000001,1,2,3\n"))


@pytest.mark.parametrize("suffixes", [("_TC11", "_BC21", "_TC12"), ("", "", "")])
def test_epic_v2_replicates_are_averaged_with_or_without_their_suffix(write, suffixes):
    text = "ID,A,B\ncg00000001{},0.25,NA\ncg00000002{},1,1\ncg00000001{},0.75,0.125\n"
    cohort = read(write("m.csv", text.format(*suffixes)))
    assert list(cohort.features.index) == ["cg00000001", "cg00000002"]
    assert_array_equal(cohort.values, [[0.5, 0.125], [1, 1]])


def test_featurecounts_gives_short_sample_names_and_keeps_lengths(write):
    text = (
        '# Program:featureCounts v2; Command:"featureCounts" "-a" "genes.gtf"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\t/x/A.sorted.bam\t/x/BAligned.out.bam\n"
        "ENSG00000000003.14\t1;1\t5;90\t20;99\t+;+\t26\t7\t0\n"
        "ENSG00000000005.2\t2\t5\t20\t-\t16\t1\t12\n"
        "__no_feature\t\t\t\t\t\t900\t800\n"
    )
    cohort = read(write("counts.txt", text))
    assert list(cohort.samples.index) == ["A", "B"]
    assert cohort.features["Length"].to_dict() == {"ENSG00000000003": "26", "ENSG00000000005": "16"}
    assert_array_equal(cohort.values, [[7, 0], [1, 12]])


def test_repeated_symbols_and_dates_are_kept_apart_and_reported(write):
    cohort = read(write("c.csv", "gene,A,B\n1-Mar,1,2\nTP53,3,4\n1-Mar,5,6\n,7,8\n"))
    assert list(cohort.features.index) == ["1-Mar", "TP53", "1-Mar#2"]
    assert_array_equal(cohort.values[:, 0], [1, 3, 5])
    codes = {notice.code for notice in cohort.notices}
    assert codes == {"repeated-features", "dates-as-features", "unnamed-features"}


def test_cbioportal_text_columns_are_annotation(write):
    text = "ENTITY_STABLE_ID\tNAME\tDESCRIPTION\tA\tB\ncg00000001\tTP53\tBody\t0.5\t0.25\n"
    cohort = read(write("data_methylation.txt", text))
    assert list(cohort.samples.index) == ["A", "B"]
    assert cohort.features.loc["cg00000001", "NAME"] == "TP53"
