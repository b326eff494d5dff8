import bz2
import gzip
import hashlib
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.parsing import delimited

CLEAN = "ID_REF\tS1\tS2\tS3\ncg00000001\t0.25\t0.5\tNA\ncg00000002\t0\t1\t0.125\n"
VALUES = np.array([[0.25, 0.5, np.nan], [0, 1, 0.125]], np.float32)
COMMAS = CLEAN.replace("\t", ",")
LONG = "probe,variable,value\n" + "".join(
    f"cg0000000{probe},S{sample},0.{probe}{sample}\n" for sample in (1, 2) for probe in (1, 2, 3)
)


def assert_clean(cohort):
    assert list(cohort.samples.index) == ["S1", "S2", "S3"]
    assert list(cohort.features.index) == ["cg00000001", "cg00000002"]
    assert_array_equal(cohort.values, VALUES, strict=True)
    assert cohort.values.flags.c_contiguous
    assert cohort.assay == "beta"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace(".", ","),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\t\r\n\r\n"),
        CLEAN.replace("ID_REF\t", ""),
        CLEAN.replace("ID_REF", ""),
        CLEAN.replace("ID_REF", "#probe"),
        CLEAN.replace("NA", " #N/A"),
        CLEAN.replace("cg", "CG"),
        "Betas, March 2024\n" + COMMAS,
        "Betas,,,\n,,,\n" + COMMAS + ",,,\nTotal,0.25,1.5,0.125\n",
        COMMAS + "Mean,0.1,0.75,0.1\nSD,0.2,0.4,\nMin,0,0.5,0.1\nMax,0.25,1,0.1\n",
        "ID_REF,S1,S2,S3,Sum,SD\ncg00000001,0.25,0.5,,0.75,0.2\ncg00000002,0,1,0.125,1.125,0.5\n",
        "id,cg00000001,cg00000002\nS1,0.25,0\nS2,0.5,1\nS3,,0.125\nTotal,0.75,1.125\n",
        "# made by a script\n# version: 2\n" + CLEAN + "# the end\n",
        "sep=;\n" + CLEAN.replace("\t", ";"),
        "S1,S2,S3,ID_REF\n0.25,0.5,,cg00000001\n0,1,0.125,cg00000002\n",
        ",X,ID_REF,S1,S2,S3\n0,1,cg00000001,0.25,0.5,\n1,2,cg00000002,0,1,0.125\n",
        "sample,cg00000001,cg00000002\nS1,0.25,0\nS2,0.5,1\nS3,null,0.125\n",
    ],
)
def test_a_matrix_as_people_save_it_gives_the_clean_result(write, text):
    assert_clean(read(write("beta.csv", text)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_each_encoding(write, encoding):
    cohort = read(write("beta.txt", CLEAN.replace("S1", "Zürich"), encoding))
    assert cohort.samples.index[0] == "Zürich"
    assert_array_equal(cohort.values, VALUES)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_from_the_bytes_and_the_source_is_recorded(write, compress):
    packed = compress(CLEAN.encode())
    cohort = read(write("beta.txt", packed))
    assert_clean(cohort)
    assert [(s.name, s.sha256) for s in cohort.sources] == [
        ("beta.txt", hashlib.sha256(packed).hexdigest())
    ]


def test_zip_parquet_workbook_and_dataframe_agree_with_text(tmp_path, write):
    frame = pd.DataFrame(VALUES, ["cg00000001", "cg00000002"], ["S1", "S2", "S3"])
    frame.to_parquet(tmp_path / "m.parquet")
    frame.to_excel(tmp_path / "m.xlsx", startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("m.tsv", CLEAN)
    packed = write("m.parquet.gz", (tmp_path / "m.parquet").read_bytes())
    for data in (frame, frame.T, frame.astype(str), packed, *tmp_path.glob("m.*")):
        assert_clean(read(data))


def test_rows_keep_their_order_and_line_numbers_across_blocks(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    text = "ID_REF\tS1\tS2\n" + "".join(f"cg{i:08d}\t{i / 1024}\t0\n" for i in range(1000))
    assert_array_equal(read(write("m.tsv.gz", text)).values[:, 0], np.arange(1000) / 1024)
    with pytest.raises(InputError, match=r"line 902: column 'S1' holds 'x0\.87"):
        read(write("m.tsv", text.replace("00900\t", "00900\tx")))


def test_a_wide_matrix_keeps_its_label_and_not_its_probes_as_sample_columns(write):
    probes = [f"cg{i:08d}" for i in range(4000)]
    values = np.random.default_rng(0).random((4, 4000), np.float32)
    frame = pd.DataFrame(values, list("abcd"), probes).assign(status=list("TNTN"), age=[1, 2, 3, 4])
    cohort = read(write("wide.csv", frame.to_csv(index_label="sample")))
    assert_array_equal(cohort.values, values.T)
    assert list(cohort.samples.columns) == ["sample", "status", "age"]
    assert cohort.samples.loc["b", "status"] == "N"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("ID_REF\tS1\tS2\n", "no rows"),
        (CLEAN[:-10], "line 3: 2 cells, but the header has 4. The file may be cut"),
        (CLEAN + "cg00000003\t0\t0\t0\t0\n", "line 4: 5 cells"),
        (CLEAN.replace("0.5", "50%"), "line 2: column 'S2' holds '50%'"),
        (CLEAN.replace("0.5", '"0.5'), "quote that is not closed"),
        (CLEAN.replace("\t1\t", "\t87\t"), "not betas"),
        (CLEAN.split("\n", 1)[1], "has no header"),
        (LONG.replace("probe", "id"), "long form.*read with --long id,variable,value or"),
        (LONG + "cg00000001,S1,0.5\n", "long form, but repeats 'cg00000001' for 'S1'"),
        ("GSM1\tGSM2\n0.1\t0.2\n0.3\t0.4\n", "no column of feature identifiers"),
        ("gene\tS1\tS2\nTP53\t1,234\t5\nMYC\t7\t2,345\n", "thousands separators"),
        ("gene;S1;S2\nTP53;1.234;5\nMYC;7;2.345\n", "thousands separators"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "damaged"),
        (b"IDAT\3\0\0\0", "_Grn.idat"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html>Not found", "web page"),
        (b"\x80\x04\x95", "pickle"),
        (b"PAR1 and no more", "damaged or cut Parquet"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read(write("m.txt", content))


def test_the_gene_max_is_no_statistic(write):
    counts = "gene,S1,S2\nMYC,1,2\nMAX,3,4\n"
    for text in (counts, counts + "Total,4,6\n"):
        assert list(read(write("m.csv", text)).features.index) == ["MYC", "MAX"]


def test_a_column_of_totals_is_no_gene(write):
    cohort = read(write("m.csv", "sample,MYC,TP53,Total\nS1,1,2,3\nS2,3,4,7\n"), assay="counts")
    assert_array_equal(cohort.values, [[1, 3], [2, 4]])


def test_a_large_plain_file_without_its_last_line_break_is_read_with_a_warning(write):
    text = "ID_REF\tS1\n" + "".join(f"cg{i:08d}\t0.125\n" for i in range(7000))
    cut = read(path := write("folder/m.tsv", text[:-2]))
    assert cut.values[-1, 0] == np.float32(0.12)
    assert [notice.code for notice in cut.notices] == ["may-be-cut"]
    assert read(path.parent).notices == cut.notices
    for name, whole in [("m.tsv", text), ("m.tsv.gz", text[:-1]), ("typed.tsv", CLEAN[:-1])]:
        assert not read(write(name, whole)).notices


def test_a_message_names_the_worksheet_where_there_are_several(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "m.xlsx") as book:
        legend = pd.DataFrame({"id": ["S1", "S2"], "meaning": ["first", "second"]})
        legend.to_excel(book, sheet_name="Legend", index=False)
        frame = pd.DataFrame(VALUES, ["cg00000001", "cg00000002"], ["S1", "S2", "S3"])
        frame.to_excel(book, sheet_name="Betas")
    with pytest.raises(InputError, match=r"m\.xlsx \(--sheet 'Legend' of 2\)"):
        read(path)
    assert_clean(read(path, sheet="betas"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv does not exist"):
        read(tmp_path / "absent.tsv")


def test_orientation_is_asked_for_unless_an_option_or_a_sheet_tells(write):
    path = write("m.csv", ",a,b,c\nu,1,2,3\nv,4,5,6\n")
    with pytest.raises(InputError, match="--orientation"):
        read(path)
    assert list(read(path, orientation="features").samples.index) == ["a", "b", "c"]
    assert list(read(path, orientation="samples").samples.index) == ["u", "v"]
    for names in (["a", "b", "c"], ["u", "v"]):
        assert list(read(path, samples=pd.DataFrame({"id": names})).samples.index) == names


@pytest.mark.parametrize(
    ("ids", "row", "assay"),
    [
        ("cg0000000", "0\t1", "beta"),
        ("cg0000000", "-3.5\t4.1", "m-value"),
        ("ENSG0000000", "0\t812", "counts"),
        ("ENSG0000000", "0.3\t81.2", "rpkm"),
        ("ENSG0000000", "-0.3\t8.2", "table"),
    ],
)
def test_the_assay_is_inferred(write, ids, row, assay):
    assert read(write("m.tsv", f"id\tS1\tS2\n{ids}1\t{row}\n{ids}2\t{row}\n")).assay == assay


def test_values_outside_the_unit_interval_are_not_accepted_as_betas(write):
    with pytest.raises(InputError, match=r"from 0 to 1\.2, so they are not betas"):
        read(write("m.tsv", CLEAN.replace("\t1\t", "\t1.2\t")), assay="beta")


def test_infinite_m_values_become_missing_with_a_notice(write):
    cohort = read(write("m.tsv", "id\tS1\tS2\ncg00000001\t-Inf\t-2\ncg00000002\t3\tInf\n"))
    assert_array_equal(cohort.values, [[np.nan, -2], [3, np.nan]])
    assert [notice.code for notice in cohort.notices] == ["infinite-values"]
