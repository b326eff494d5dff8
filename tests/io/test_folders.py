import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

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
    [("x_Grn.idat.gz", "x_Red.idat"), ("x.pdf", "holds no tables"), ("x.tsv", "several samples")],
)
def test_a_folder_of_other_things_is_refused(betas, name, cause):
    with pytest.raises(InputError, match=cause):
        read(betas("A", "B", name=name).parent)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{}.txt", "7157\t{}\n4609\t2\n"),
        ("{}.csv", "gene,reads\nTP53,{}\nMYC,2\n"),
        ("{}/counts.txt", "TP53\t{}\nMYC\t2\n"),
        ("{}_ReadsPerGene.out.tab", "N_unmapped\t9\t9\t9\nTP53\t{}\t0\t1\nMYC\t2\t1\t1\n"),
        ("{}/ReadsPerGene.out.tab", "N_unmapped\t9\t9\t9\nTP53\t{}\t0\t1\nMYC\t2\t1\t1\n"),
    ],
)
def test_files_that_do_not_name_their_sample_go_by_their_path(write, tmp_path, name, text):
    for sample, count in [("A", 3), ("B", 4)]:
        write(name.format(sample), text.format(count))
    cohort = read(tmp_path)
    assert list(cohort.samples.index) == ["A", "B"]
    assert_array_equal(cohort.values, [[3, 4], [2, 2]])


def test_a_file_of_several_columns_without_a_header_is_named(write, tmp_path):
    write("A.txt", "TP53\t1\t2\nMYC\t3\t4\n")
    with pytest.raises(InputError, match=r"A\.txt has no header, and is not two columns"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["sample_sheet.xlsx", "info.csv"])
def test_sheets_paperwork_and_packed_copies_are_no_samples(write, tmp_path, name):
    for file in ("A.txt", "A.txt.gz", "B.txt.gz"):
        write(file, "TP53\t1\nMYC\t2\n")
    write("metadata.csv", "run,date\nr1,2024-01-02\n")
    write("~$sample_sheet.xlsx", b"\0")
    sheet, given = pd.DataFrame({"id": ["B", "A"], "status": ["N", "T"]}), name == "info.csv"
    (sheet.to_csv if given else sheet.to_excel)(tmp_path / name, index=False)
    cohort = read(tmp_path, samples=tmp_path / name if given else None)
    assert cohort.samples["status"].to_dict() == {"A": "T", "B": "N"}
    assert not cohort.excluded


def test_masks_are_known_by_any_separator_and_by_a_prefix(tmp_path):
    for name in ("a", "a-mask", "b", "b mask 2", "c", "Mask_c", "d", "d_segmentation", "damask"):
        Image.new("L", (8, 8)).save(tmp_path / f"{name}.png")
    masks = {name: len(image.masks) for name, image in read(tmp_path).images.items()}
    assert masks == {"a": 1, "b": 1, "c": 1, "d": 1, "damask": 0}


@pytest.mark.parametrize("names", [("x/a.png", "y/b.png"), ("x/1.png", "y/1.png")])
@pytest.mark.parametrize("above", ["", "data/", "C:\\scans\\"])
def test_a_sheet_may_name_images_by_their_paths(tmp_path, names, above):
    for name in names:
        (tmp_path / name).parent.mkdir()
        Image.new("L", (8, 8)).save(tmp_path / name)
    sheet = pd.DataFrame({"path": [above + name for name in names], "finding": ["cyst", "cancer"]})
    assert list(read(tmp_path, samples=sheet[::-1]).samples["finding"]) == ["cyst", "cancer"]


def test_gdcs_clinical_tables_are_no_samples(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.txt").write_text("cg00000001\t0.25\ncg00000002\t0.5\n")
    for name in ("clinical", "exposure", "follow_up", "family_history", "pathology_detail"):
        (tmp_path / f"{name}.tsv").write_text("case_id\tyears\nx1\t3\nx2\t5\n")
    assert list(read(tmp_path).samples.index) == ["a", "b"]
