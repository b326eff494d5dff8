import numpy as np
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read


@pytest.mark.parametrize("place", ["gdc/gdc_sample_sheet.2024.tsv", "sheet.tsv"])
def test_gdc_files_are_named_by_their_sheet_and_one_file_stands_for_a_sample(
    write, tmp_path, place
):
    lines = ["File ID\tFile Name\tCase ID\tSample ID\tSample Type"]
    for key, code, beta in [("c", "01A", 0.75), ("b", "11A", 0.5), ("a", "01A", 0.25)]:
        write(f"gdc/{key}1/{key}.sesame.level3betas.txt", f"cg00000001\t{beta}\ncg00000002\tNA\n")
        lines += [
            f"{key}1\t{key}.sesame.level3betas.txt\tTCGA-AA-0001\tTCGA-AA-0001-{code}\t{code}"
        ]
    write("gdc/MANIFEST.txt", "id\tfilename\n")
    sheet = write(place, "\n".join(lines))
    cohort = read(tmp_path / "gdc", samples=sheet if place == "sheet.tsv" else None)
    assert list(cohort.samples.index) == ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A"]
    assert_array_equal(cohort.values, [[0.25, 0.5], [np.nan, np.nan]])
    assert [exclusion.sample for exclusion in cohort.excluded] == ["TCGA-AA-0001-01A#2"]


def test_htseq_files_join_by_feature_without_their_summary_rows(write, tmp_path):
    write("A.htseq.counts.gz", "TP53\t1\nMYC\t2\nKRAS\t3\n__no_feature\t99\n")
    write("B.htseq.counts.gz", "MYC\t5\nTP53\t4\n__no_feature\t99\n")
    cohort = read(tmp_path)
    assert (list(cohort.samples.index), cohort.assay) == (["A", "B"], "counts")
    assert_array_equal(cohort.values, [[1, 4], [2, 5]])
    assert cohort.notices[0].code == "shared-features"


def test_gdc_star_files_give_their_unstranded_counts(write, tmp_path):
    head = "# gene-model: v36\ngene_id\tgene_name\tunstranded\ttpm_unstranded\nN_unmapped\t\t9\t\n"
    for name, count in [("a", 3), ("b", 4)]:
        write(f"{name}.star.tsv", f"{head}ENSG00000000003.15\tTSPAN6\t{count}\t0.5\n")
    assert_array_equal(read(tmp_path).values, [[3, 4]])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("x_Grn.idat.gz", "sesame"), ("x.pdf", "holds no tables"), ("x.tsv", "several samples")],
)
def test_a_folder_of_other_things_is_refused(betas, name, cause):
    with pytest.raises(InputError, match=cause):
        read(betas("A", "B", name=name).parent)
