import gzip

import numpy as np
import pandas as pd
import pytest
from archive_server import archives  # noqa: F401
from numpy.testing import assert_allclose, assert_array_equal

from panelsmith.api.data import convert
from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.archives.addresses import GENE_MODELS

ENSEMBL = [f"ENSG0000000000{i}" for i in (1, 2, 3)]
ENTREZ, SYMBOLS, LENGTHS = ["71", "72", "73"], ["TP53", "SEPTIN2", "MYC"], [2000, 500, 1250]
COUNTS = np.array([[10, 0], [30, 7], [60, 93]])
RPKM = COUNTS / (np.array(LENGTHS)[:, None] / 1000) * 1e6 / COUNTS.sum(axis=0)
GENES = pd.DataFrame(
    {
        "gene_id": ENTREZ,
        "Symbol": SYMBOLS,
        "Ensembl": [f"{gene}.7" for gene in ENSEMBL],
        "Length": LENGTHS,
    }
)


def matrix(ids, values=COUNTS, samples="AB", **columns):
    return pd.DataFrame({"gene_id": ids, **columns, **dict(zip(samples, values.T, strict=True))})


def lines(*columns):
    return "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize(
    "ids",
    [
        *(ENTREZ, ENSEMBL, [f"{gene}.12" for gene in ENSEMBL], ["tp53", "SEPT2", "MYC"]),
        *(["TP53", date, "MYC"] for date in ("2-Sep", "Sep-02", "2024-09-02")),
    ],
)
def test_any_kind_of_id_finds_its_length_and_symbol(ids):
    cohort = read(matrix(ids), lengths=GENES.iloc[::-1], to="RPKM")
    assert_allclose(cohort.values, RPKM, rtol=1e-6)
    assert (cohort.assay, list(cohort.features["symbol"])) == ("rpkm", SYMBOLS)


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (ENTREZ, lines(ENTREZ, LENGTHS)),
        (SYMBOLS, lines(SYMBOLS, LENGTHS)),
        (ENSEMBL, "gene\tbases\n" + lines(ENSEMBL, LENGTHS)),
        (ENTREZ, '""\tGeneID\tLength\n' + lines([1, 2, 3], ENTREZ, LENGTHS)),
        (SYMBOLS, "gene\tlength_kb\n" + lines(SYMBOLS, [2, 0.5, 1.25])),
        (SYMBOLS, "end\tstart\ttype\tgene\n" + lines(LENGTHS, "111", "ccc", SYMBOLS)),
        (
            ENSEMBL,
            "# Program\nGeneid\tStart\tEnd\tLength\ta.bam\n"
            + lines(ENSEMBL, ["1;5"] * 3, ["3;9"] * 3, LENGTHS, "123"),
        ),
        (
            SYMBOLS,
            "ensgene\tsymbol\tgene_body_length\tprimary\nENSG09\tMYC\t9\tFALSE\n"
            + lines(ENSEMBL, SYMBOLS, LENGTHS, ["TRUE"] * 3),
        ),
    ],
)
def test_tables_of_lengths_as_people_have_them(write, ids, text):
    cohort = read(matrix(ids), lengths=write("lengths.txt", text), to="rpkm")
    assert_allclose(cohort.values, RPKM, rtol=1e-6)
    assert cohort.sources[-1].name == "lengths.txt"


@pytest.mark.parametrize(
    "data",
    [
        matrix(ENSEMBL, Length=LENGTHS),
        matrix(ENSEMBL, start=[101] * 3, end=[100 + n for n in LENGTHS]),
        matrix([f"chr01~+~11~{10 + n}~{s}" for n, s in zip(LENGTHS, SYMBOLS, strict=True)]),
        matrix([f"X_11_{10 + n}" for n in LENGTHS]),
    ],
)
def test_a_matrix_may_bring_its_own_lengths(data):
    assert_allclose(read(data, to="rpkm").values, RPKM, rtol=1e-6)


def test_genes_without_one_length_are_dropped_but_count_towards_the_total():
    lengths = pd.DataFrame({"gene": ["TP53", "MYC", "MYC", "MARCH1"], "length": [2000, 5, 6, 700]})
    cohort = read(matrix(["TP53", "1-Mar", "MYC"]), lengths=lengths, to="rpkm")
    assert_allclose(cohort.values, RPKM[:1], rtol=1e-6)
    assert "2 of the 3 genes" in cohort.notices[-1].message


def test_a_sample_without_reads_is_excluded_and_a_sheets_total_is_not_used():
    data = matrix(ENTREZ, np.c_[COUNTS, [0, 0, 0]], "ABC")
    sheet = pd.DataFrame({"sample": list("ABC"), "library_size": 10**6})
    cohort = read(data, samples=sheet, lengths=dict(zip(ENTREZ, LENGTHS, strict=True)), to="rpkm")
    assert_allclose(cohort.values, RPKM, rtol=1e-6)
    assert [exclusion.sample for exclusion in cohort.excluded] == ["C"]


def test_pooled_counts_keep_their_totals_for_a_later_conversion(tmp_path):
    studies = [matrix(ENTREZ), matrix(ENSEMBL[1::-1], COUNTS[1::-1], "CD")]
    pooled = convert(studies, lengths=GENES, out=tmp_path / "x.h5ad")
    assert list(pooled.features.index) == ENTREZ[:2]
    assert_array_equal(pooled.values, np.tile(COUNTS[:2], 2))
    assert list(pooled.samples["library_size"]) == ["100", "100", "40", "7"]
    later = read(tmp_path / "x.h5ad", lengths=GENES, to="rpkm")
    assert_allclose(later.values[:, :2], RPKM[:2], rtol=1e-6)


def test_a_matrix_that_opens_with_the_usual_genes_needs_no_orientation(write):
    cohort = read(write("m.txt", "\tx\ty\n" + lines(["A1BG", "A2M", "NAT1"], *COUNTS.T)))
    assert list(cohort.samples.index) == ["x", "y"]


def test_a_cohort_takes_a_models_names_and_keeps_its_other_genes():
    cohort = read(matrix(ENSEMBL), lengths=GENES, named_as=["73", "SEPT2", "999"])
    assert list(cohort.features.index) == [ENSEMBL[0], "SEPT2", "73"]
    assert_array_equal(cohort.values, COUNTS)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (matrix(ENTREZ), {"to": "rpkm"}, "Give --lengths"),
        (matrix(ENTREZ), {"to": "cpm"}, "can be converted to rpkm"),
        (matrix(ENTREZ), {"to": "rpkm", "lengths": {"TP53": 900}}, "gives none: it has 'TP53'"),
        (matrix(SYMBOLS), {"lengths": {"TP53": 1.25}}, "length_kb"),
        (matrix(SYMBOLS), {"lengths": {"TP53": "1,250"}}, "thousands separators"),
        (matrix(ENTREZ, COUNTS / 100), {"to": "rpkm"}, "holds beta values"),
        (matrix(ENTREZ, np.array([[1.244, 5], [7, 12.031], [0, 9]])), {}, "may mark thousands"),
        (matrix(ENTREZ, COUNTS - 1), {}, "-1 for '71' in sample 'B', but counts cannot be neg"),
        ([matrix(ENTREZ), matrix(ENTREZ, RPKM + 0.5, "CD")], {}, "differ in unit.*--lengths"),
        ([matrix(ENTREZ), matrix(ENSEMBL, samples="CD")], {}, "shares no feature.*--lengths"),
        (matrix(ENTREZ), {"lengths": "ensembl:mouse"}, "ensembl:grch38, ensembl:grch37"),
    ],
)
def test_what_cannot_be_converted_or_joined_is_refused(data, options, cause):
    with pytest.raises(InputError, match=cause):
        read(data, **options)


def test_ensembl_gives_exonic_or_gene_body_lengths_and_is_fetched_once(archives):  # noqa: F811
    exons = [(0, 1, 1500), (0, 1001, 1800), (0, 3801, 4000), (1, 1, 500), (2, 51, 1300)]
    gtf = "#!genome-build GRCh37\n" + "".join(
        f'1\tsim\t{kind}\t{start}\t{end}\t.\t+\t.\tgene_id "{ENSEMBL[i]}"; '
        f'gene_name "{SYMBOLS[i]}";\n'
        for i, start, end in exons
        for kind in ("exon", "CDS")
    )
    archives.files[f"/ensembl/{GENE_MODELS['grch37'].path}"] = gzip.compress(gtf.encode())
    exonic = read(matrix(SYMBOLS), lengths="ensembl:GRCh37", to="rpkm")
    body = read(matrix(ENSEMBL), lengths="ensembl:grch37:gene-body", to="rpkm")
    assert_allclose(exonic.values, RPKM, rtol=1e-6)
    assert_allclose(body.values, RPKM * [[0.5], [1], [1]], rtol=1e-6)
    assert len(archives.log) == 1


def test_the_documented_recipe_joins_the_two_5hmc_layouts(write):
    counts = np.array([[5, 10, 0, 4], [9, 30, 7, 4], [2, 60, 93, 4], [1, 100, 100, 4]])
    pos = [f"{i + 1}_101_{100 + n}" for i, n in enumerate([*LENGTHS, 900])]
    names = ["T_1", "P_2", "P_3", "P_4"]
    li = "\t".join(["pos", "gene", *names]) + "\n" + lines(pos, [*SYMBOLS, "ONLY"], *counts.T)
    fields = [
        ("title", "wxyz"),
        ("geo_accession", [f"GSM{i}" for i in range(4)]),
        ("characteristics_ch1", [f"tissue: {t}" for t in ["plasma"] * 3 + ["tumor"]]),
        (
            "characteristics_ch1",
            [f"disease state: {d}" for d in ("benign", "healthy", "cancer", "cancer")],
        ),
        *[("description", ["5hmC"] * 4)] * 2,
        ("description", names[::-1]),
    ]
    series = "".join("\t".join([f"!Sample_{key}", *row]) + "\n" for key, row in fields)
    series += (
        "!series_matrix_table_begin\nID_REF\tGSM0\tGSM1\tGSM2\tGSM3\n!series_matrix_table_end\n"
    )
    groups = ["Healthy_1", "Lung_1", "HBV_1", "Blood_1", "Blood-input_1", "Input_1"]
    song = (
        "\t".join(["", *groups])
        + "\n"
        + lines(["A1BG", "MYC", "2-Sep", "TP53"], *[[9, 3.5, 2.5, 1.5]] * 6)
    )
    cohort = read(
        [f"li={write('li.txt.gz', li)}", f"song={write('song.txt.gz', song)}"],
        samples=write("GSE89570_series_matrix.txt.gz", series),
        orientation="features",
        rename="disease state=group",
        derive="song:group=^([^_]+)",
        where=[
            "li:tissue=plasma",
            "li:group=cancer,healthy",
            "song:group!=Blood,Blood-input,Input,HBV",
        ],
    )
    labels = cohort.samples["group"].str.lower().to_dict()
    assert labels == {"P_2": "cancer", "P_3": "healthy", "Healthy_1": "healthy", "Lung_1": "lung"}
    assert list(cohort.features["symbol"]) == SYMBOLS
    assert_allclose(cohort.values, np.c_[RPKM / 2, [[1.5] * 2, [2.5] * 2, [3.5] * 2]], rtol=1e-6)


def test_real_5hmc_pairs_find_their_rows_and_lengths(data):
    folder = data / "counts/hmc_gse112679"
    path, sheet = folder / "tissue_counts.tsv.gz", folder / "samples_all_2606.tsv"
    cohort = read(path, samples=sheet, to="rpkm")
    counts, genes = pd.read_table(path, index_col=0), pd.read_table(folder / "genes.tsv.gz")
    expected = counts.div(genes["Length"].to_numpy() / 1000, axis=0) * 1e6 / counts.sum()
    assert_allclose(cohort.values, expected, rtol=1e-6)
    assert set(cohort.samples.groupby("sampNo")["sampType"].agg(frozenset)) == {
        frozenset(["TI", "TU"])
    }


def test_real_platelets_get_their_labels_by_name_not_position(data):
    folder = data / "counts/platelets_gse68086"
    sheet = folder / "GSE68086_series_matrix.txt.gz"
    cohort = read(folder / "GSE68086_TEP_data_matrix.txt.gz", samples=sheet)
    truth = pd.read_table(folder / "samples.tsv", index_col=0)
    assert cohort.samples["cancer type"].to_dict() == truth["cancer_type"].to_dict()


def test_real_plasma_studies_join_in_one_call(data):
    folders = [data / "counts/cfrna_roskams", data / "counts/cfrna_block"]
    cohort = read(
        [folder / "counts.tsv.gz" for folder in folders],
        samples=[folder / "samples.tsv" for folder in folders],
        merge=["Disease:cancer=HCC,hepatoma", "Disease:control=NC,control"],
        where=["cfrna_block:Tissue=plasma", "Disease=cancer,control"],
    )
    assert cohort.samples.groupby(["study", "Disease"]).size().tolist() == [14, 6, 28, 30]
