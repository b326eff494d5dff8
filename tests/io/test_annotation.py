import gzip
import zipfile

import pandas as pd
import pytest

from panelsmith.errors import InputError
from panelsmith.io.annotation import annotate
from panelsmith.io.archives.addresses import MANIFESTS

ILLUMINA = """\
Illumina, Inc.,,,,,,,
[Heading],,,,,,,
Loci Count ,5,,,,,,
[Assay],,,,,,,
IlmnID,Name,Genome_Build,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Group,Relation_to_UCSC_CpG_Island
cg90000001,cg90000001,37,1,248956422,AAA;BBB;BBB,Body;5'UTR;1stExon,N_Shore
cg90000002,cg90000002,37,X,200,AAA;AAA;CCC,Body;3'UTR;Body,Island
cg90000003,cg90000003,37,2,300,,,
cg90000004,cg90000004,37,2,400,DDD,TSS1500,S_Shelf
rs900,rs900,,,,,,
[Controls],,,,,,,
21630339,STAINING,-99,DNP(20K)
"""
IDS = ["cg90000003", "cg90000001", "rs900", "cg90000002", "cg90000004"]
EXPECTED = [
    [None, "intergenic", "open sea", "chr2", 300],
    ["BBB", "promoter", "shore", "chr1", 248_956_422],
    [None] * 5,
    ["AAA;CCC", "gene body", "island", "chrX", 200],
    ["DDD", "promoter", "shelf", "chr2", 400],
]


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PANELSMITH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="annotation.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def rows(annotation):
    return annotation.table.astype(object).to_numpy(na_value=None).tolist()


def test_illuminas_manifest_gives_genes_regions_islands_and_positions(saved):
    annotation = annotate(IDS, saved(ILLUMINA), platform="450K")
    assert list(annotation.table) == ["gene", "region", "island", "chromosome", "position"]
    assert list(annotation.table.index) == IDS
    assert (rows(annotation), annotation.build, annotation.notices) == (EXPECTED, "hg19", ())


def test_an_island_in_full_width_letters_is_an_island(saved):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Island")
    assert rows(annotate(IDS, saved(ILLUMINA.replace(",Island", f",{wide}")))) == EXPECTED


def test_a_zipped_manifest_and_one_saved_by_windows_read_alike(saved, tmp_path):
    with zipfile.ZipFile(tmp_path / "epic.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.csv", ILLUMINA)
    windows = saved(ILLUMINA.replace(",", "\t").replace("\n", "\r\n"), encoding="utf-16")
    assert rows(annotate(IDS, tmp_path / "epic.zip")) == rows(annotate(IDS, windows)) == EXPECTED


def test_the_epicv2_table_gives_promoters_by_distance_and_one_based_positions(tmp_path):
    path = tmp_path / "EPICv2.hg38.manifest.gencode.v41.tsv.gz"
    text = (
        "CpG_chrm CpG_beg probeID genesUniq geneNames distToTSS CGIposition\n"
        "chr1 99 cg90000001_TC21 AAA;BBB AAA;BBB 9000;-1500 N_Shore\n"
        "chr1 99 cg90000001_TC22 AAA;BBB AAA;BBB 9000;-1500 N_Shore\n"
        "chr2 199 cg90000002_BC11 AAA AAA;AAA 1501;7000 NA\n"
        "NA NA cg90000003_BC11 NA NA NA NA\n"
    )
    path.write_bytes(gzip.compress(text.replace(" ", "\t").encode()))
    annotation = annotate(["cg90000001", "cg90000002_BC11", "cg90000003"], path)
    assert annotation.build == "hg38"
    assert rows(annotation) == [
        ["BBB", "promoter", "shore", "chr1", 100],
        ["AAA", "gene body", "open sea", "chr2", 200],
        [None] * 5,
    ]


def test_the_real_450k_table_names_the_published_marker(data):
    path = data / "annotation" / "hm450_annotation.tsv.gz"
    annotation = annotate(["cg25137968"], path, platform="450K")
    assert rows(annotation)[0][:2] == ["HIST2H2BA", "promoter"]
    assert (annotation.build, annotation.notices) == ("hg19", ())


def test_lists_that_need_not_pair_up_keep_every_gene(saved):
    path = saved("Probe ID,Gene,gene group\ncg90000001,AAA;BBB,Body;TSS200\ncg90000002,CCC,\n")
    annotation = annotate(["cg90000001", "cg90000002"], path)
    assert [row[:2] for row in rows(annotation)] == [["AAA;BBB", "promoter"], ["CCC", None]]
    assert "island, chromosome, position" in annotation.notices[0].message


def test_an_absent_probe_is_missing_and_never_intergenic(saved):
    annotation = annotate(["cg90000001", "cg90000009"], saved(ILLUMINA), platform="EPIC")
    assert rows(annotation)[1] == [None] * 5
    assert "only 1 of the 2" in annotation.notices[0].message
    assert "manifest:epic`" in annotation.notices[0].message


def test_an_annotation_of_other_probes_is_said_plainly(saved):
    annotation = annotate(["cg90000009"], saved(ILLUMINA))
    assert "none of the data's features" in annotation.notices[0].message


@pytest.mark.parametrize("cell", ["1200000", '"1,200,000"', "1200000.0", "1.2e+06"])
def test_positions_are_read_as_programs_write_them(saved, cell):
    path = saved(f"probe,chr,pos\ncg90000001,1,{cell}\ncg90000002,1,5\n")
    assert annotate(["cg90000001"], path).table["position"].tolist() == [1_200_000]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("probe,chr,pos\ncg90000001,1,5.35E+07\n", "whole numbers"),
        ("sample,status\nA,Tumor\nB,Normal\n", "not a probe annotation"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        annotate(["cg90000001"], saved(text))


def test_an_edited_file_is_read_again(saved):
    annotate(IDS, saved(ILLUMINA))
    assert rows(annotate(IDS, saved(ILLUMINA.replace("DDD", "EEE"))))[-1][0] == "EEE"


def test_without_annotation_the_notice_names_both_fixes():
    annotation = annotate(IDS, None, platform="450K")
    assert annotation.table.isna().all(axis=None)
    assert "`panelsmith fetch manifest:450k`" in annotation.notices[0].message
    assert "--annotation" in annotation.notices[0].message
    assert annotate(["age", "clump thickness"], None).notices == ()


@pytest.mark.parametrize("platform", ["450K", "EPIC", None])
def test_a_cached_manifest_is_used_and_parsed_once(platform, monkeypatch):
    path = MANIFESTS["450K"].cached
    path.parent.mkdir(parents=True)
    path.write_text(ILLUMINA)
    first = annotate(IDS, None, platform=platform)
    monkeypatch.delattr("panelsmith.io.annotation.read_manifest")
    second = annotate(IDS, None, platform=platform)
    assert (rows(first), second.build) == (EXPECTED, "hg19")
    pd.testing.assert_frame_equal(first.table, second.table)


def test_epicv2_probes_without_a_refgene_cell_take_gencodes_gene(tmp_path):
    path = tmp_path / "EPIC-8v2-0_A1.csv"
    path.write_text(
        "IlmnID,CHR,MAPINFO,UCSC_RefGene_Group,UCSC_RefGene_Name,GencodeV41_Group,GencodeV41_Name\n"
        "cg00000001_TC21,chr1,100,TSS200,AAA,exon_5,OTHER\n"
        "cg00000002_TC21,chr1,200,,,TSS1500;TSS200,BBB;ENSG00000000002.1\n"
        "cg00000003_BC21,chr1,300,,,exon_18,CCC\n"
        "cg00000004_BC21,chr1,400,,,,\n"
    )
    table = annotate(pd.Index([f"cg0000000{k}" for k in range(1, 5)]), path).table
    assert table["gene"].fillna("").tolist() == ["AAA", "BBB", "CCC", ""]
    assert table["region"].tolist() == ["promoter", "promoter", "gene body", "intergenic"]
