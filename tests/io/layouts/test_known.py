"""Each known layout, around the same invented values, and in a second spelling."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.layouts.known import KNOWN, PLAIN

VALUES = [[110, 220], [330, 440], [550, 660]]
GENES = ["GA", "GB", "GC"]
PAIR = ["K1", "K2"]
BARCODES = ["TCGA-ZZ-0001-01A-11R-A00Z-07", "TCGA-ZZ-0002-01A-11R-A00Z-07"]
GSM = ["GSM1", "GSM2"]


def table(header, row, more=""):
    """Cells are separated by bars here; a row has the gene {g} and its values {a} and {b}."""
    rows = (row.format(g=g, a=a, b=b) + "\n" for g, (a, b) in zip(GENES, VALUES, strict=True))
    return (header.format(*BARCODES) + "\n" + "".join(rows) + more).replace("|", "\t")


SOFT = (
    "^DATASET = GDS1\n!dataset_title = Invented\n"
    "^SUBSET = GDS1_1\n!subset_description = tumor\n!subset_sample_id = GSM2\n"
    "!subset_type = disease state\n!dataset_table_begin\nID_REF|IDENTIFIER|GSM1|GSM2|GI"
)
MAXQUANT = table(
    "Protein IDs|Peptides|Q-value|Intensity|Intensity K1|Intensity K2|LFQ intensity K1"
    "|LFQ intensity K2|Reverse|Potential contaminant|id",
    "{g}|3|0.001|3|1|2|{a}|{b}|||7",
    "REV__X|3|0|3|1|2|9|9|+||8\nP1|3|0|3|1|2|9|9||+|9\n",
)
NANOSTRING = table(
    "Code.Class|Name|Accession|K1|K2",
    "Endogenous|{g}|NM_1|{a}|{b}",
    "Positive|POS_A(128)|ERCC_1|900|900\nNegative|NEG_A(0)|ERCC_2|1|2\n",
)
OLINK_WIDE = (
    "study|NPX Manager\nNPX data\nPanel|P|P|P|P|P\nAssay|GA|GB|GC|Inc Ctrl 1|Plate ID\n"
    "Uniprot ID|Q1|Q2|Q3||\nOlinkID|OID1|OID2|OID3|OID4|\n\n"
    "K1|110|330|550|1|p1\nK2|220|440|660|1|p2\n"
    "CONTROL_SAMPLE_AS 1|1|1|1|1|p1\nCONTROL_SAMPLE_AS 1|2|2|2|2|p2\n\nLOD|1|1|1||\n"
    "Missing Data freq.|0%|5%|0%||\nNormalization|Intensity|Intensity|Intensity||\n"
).replace("|", "\t")
ADAT = (
    "!Checksum|0\n^HEADER\n!Version|1.2\n^COL_DATA\n!Name|SeqId|Target|Type\n^ROW_DATA\n"
    "!Name|PlateId|SampleId|SampleType\n^TABLE_BEGIN\n|||SeqId|1000-1|1000-2|1000-3|2171-12\n"
    "|||Target|GA|GB|GC|HCE\n|||Type|Protein|Protein|Protein|Hybridization Control Elution\n"
    "|||CalReference|1|2|3|4\nPlateId|SampleId|SampleType|||||\np1|K1|Sample||110|330|550|9\n"
    "p1|170261|Calibrator||1|1|1|9\np2|170261|Calibrator||1|1|1|9\np2|K2|Sample||220|440|660|9\n"
).replace("|", "\t")
MATRICES = {
    "Firehose, one kind": (
        table("Hybridization REF|{}|{}\ngene_id|normalized_count|normalized_count", "{g}|{a}|{b}"),
        BARCODES,
    ),
    "Firehose": (
        table(
            "Hybridization REF|{0}|{0}|{1}|{1}\ngene|raw_counts|RPKM|raw_counts|RPKM",
            "{g}|{a}|0.5|{b}|0.5",
        ),
        BARCODES,
    ),
    "TCGAbiolinks or Firehose miRNA": (
        table(
            "miRNA_ID|read_count_K1|reads_per_million_miRNA_mapped_K1|cross-mapped_K1"
            "|read_count_K2|reads_per_million_miRNA_mapped_K2|cross-mapped_K2",
            "{g}|{a}|0.5|N|{b}|0.5|Y",
        ),
        PAIR,
    ),
    "GCT": (
        table("#1.2\n4|2\nName|Description|K1|K2", "{g}|na|{a}|{b}", "AFFX-BioB-5_at|na|1|2\n"),
        PAIR,
    ),
    "GCT 1.3": (table("#1.3\n3|2|1|1\nid|rank|K1|K2\ndose|na|1|5", "{g}|4|{a}|{b}"), PAIR),
    "GCT 1.3 of GTEx": (
        "#1.3\n3\t2\t2\t0\nid\tName\tDescription\tK1\tK2\n"
        + "".join(f"{i}\t{GENES[i]}\tna\t{a}\t{b}\n" for i, (a, b) in enumerate(VALUES)),
        PAIR,
    ),
    "DIA-NN matrix": (
        table(
            r"Protein.Group|Genes|First.Protein.Description|N.Sequences|D:\raw\K1.d|/raw/K2.mzML",
            "{g}|X|a protein|5|{a}|{b}",
        ),
        PAIR,
    ),
    "DIA-NN's genes": (
        table("Genes|N.Sequences|N.Proteotypic.Sequences|K1|K2", "{g}|5|4|{a}|{b}"),
        PAIR,
    ),
    "FragPipe": (
        table(
            "Protein ID|Entry Name|Combined Spectral Count|K1 Intensity|K2 Intensity",
            "{g}|X_HUMAN|5|{a}|{b}",
        ),
        PAIR,
    ),
    "Spectronaut, wide": (
        table("PG.Genes|PG.Qvalue|K1.PG.Quantity|K2.PG.Quantity", "{g}|0.001|{a}|{b}"),
        PAIR,
    ),
    "Spectronaut, long": (
        table(
            "R.FileName|PG.ProteinGroups|PG.Quantity|EG.PrecursorId",
            "K1|{g}|{a}|_AAK_.2\nK1|{g}|{a}|_CCR_.2\nK2|{g}|{b}|_AAK_.2",
        ),
        PAIR,
    ),
    "DIA-NN report": (
        table(
            "Run|Protein.Group|PG.MaxLFQ|Precursor.Id|Precursor.Quantity",
            "K1|{g}|{a}|{g}AAK2|1\nK1|{g}|{a}|{g}CCR2|2\nK2|{g}|{b}|{g}AAK2|3",
        ),
        PAIR,
    ),
    "qPCR instrument": (
        table(
            "Well|Sample Name|Target Name|Task|C\u0442|C\u0442 Mean",
            "A1|K1|{g}|UNKNOWN|{a}|0\nA2|K2|{g}|UNKNOWN|{b}|0\nA3||{g}|NTC|39|0",
        ),
        PAIR,
    ),
    "MetaPhlAn, merged": (
        table("#mpa_v30\nclade_name|NCBI_tax_id|K1_profile|K2.metaphlan3_profile", "{g}|2|{a}|{b}"),
        PAIR,
    ),
    "OTU table": (
        table("# Constructed from biom file\n#OTU ID|K1|K2|taxonomy", "{g}|{a}|{b}|k__Bacteria"),
        PAIR,
    ),
    "mothur": (
        "label Group numOtus GA GB GC\n0.03 K1 3 110 330 550\n0.03 K2 3 220 440 660\n".replace(
            " ", "\t"
        ),
        PAIR,
    ),
    "Metabolomics Workbench": (
        table("Metabolite_name|RefMet_name|K1|K2\nFactors|-|Status:A|Status:B", "{g}|x|{a}|{b}"),
        PAIR,
    ),
    "mwTab": (
        table(
            "#METABOLOMICS WORKBENCH ST1\nVERSION|1\nMS_METABOLITE_DATA_START\nSamples|K1|K2\n"
            "Factors|Status:A|Status:B",
            "{g}|{a}|{b}",
            "MS_METABOLITE_DATA_END\n#METABOLITES\n",
        ),
        PAIR,
    ),
    "SomaScan ADAT": (ADAT, PAIR),
    "Affymetrix values with calls": (
        table(
            "Gene Description|Gene Accession Number|1|call|2|call",
            "a gene|{g}|{a}|P|{b}|A",
            "a control|AFFX-BioB-5_at|-214|A|-139|A\n",
        ),
        ["1", "2"],
    ),
    "GEO DataSet": (table(SOFT, "{g}|X|{a}|{b}|77", "!dataset_table_end\n"), GSM),
    "GenomeStudio or BeadStudio expression": (
        table(
            "PROBE_ID|K1.AVG_Signal|K1.Detection Pval|K2.AVG_Signal|K2.Detection Pval",
            "{g}|{a}|0.7|{b}|0",
        ),
        PAIR,
    ),
    "MaxQuant": (MAXQUANT, PAIR),
    "MaxQuant through R": (re.sub("[ -]", ".", MAXQUANT), PAIR),
    "NanoString or nSolver": (NANOSTRING, PAIR),
    "nSolver": (
        table(
            "Probe Name|Class Name|% Samples above Threshold|Avg Count|Min Count|%CV|StdDev|K1|K2",
            "{g}|Housekeeping|100|5|1|9|2|{a}|{b}",
        ),
        PAIR,
    ),
    "Olink, wide": (OLINK_WIDE, PAIR),
    "Olink, long": (
        table(
            "SampleID|SampleType|OlinkID|Assay|LOD|NPX",
            "K1|SAMPLE|OID{a}|{g}|1|{a}\nK2|SAMPLE|OID{a}|{g}|1|{b}\nPC|PLATE_CONTROL|OID{a}|{g}|1|0",
        ),
        PAIR,
    ),
}
PER_SAMPLE = {
    "Salmon": ("{}/quant.sf", "Name|Length|EffectiveLength|TPM|NumReads", "{g}|9|8.5|0.5|{v}"),
    "kallisto": (
        "{}/out/abundance.tsv",
        "target_id|length|eff_length|est_counts|tpm",
        "{g}|9|8|{v}|1",
    ),
    "RSEM": (
        "{}.genes.results.gz",
        "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM",
        "{g}|t1,t2|9|8|{v}|0.5|0.25",
    ),
    "GDC STAR counts": ("{}.tsv", "gene_id|tpm_unstranded|unstranded", "{g}|0.5|{v}"),
    "GDC miRNA": (
        "{}.mirbase21.mirnas.quantification.txt",
        "miRNA_ID|read_count|reads_per_million_miRNA_mapped|cross-mapped",
        "{g}|{v}|0.5|N",
    ),
    "NanoString RCC": (
        "{}.RCC",
        "<Header>\nFileVersion|1.7\n</Header>\n\n<Code_Summary>\nCodeClass|Name|Accession|Count",
        "Endogenous|{g}|NM_1|{v}\nNegative|NEG_{g}|ERCC_1|2",
    ),
}


def assert_invented(cohort, samples=PAIR):
    assert list(cohort.features.get("Target", cohort.features.index)) == GENES
    assert list(cohort.samples.index) == samples
    assert_array_equal(cohort.values, VALUES)


def per_sample(write, layout):
    name, header, row = PER_SAMPLE[layout]
    end = "</Code_Summary>\n\n<Messages>\n</Messages>\n" if "RCC" in layout else ""
    return [
        write("run/" + name.format(sample), table(header, row.replace("{v}", value), end))
        for sample, value in zip(PAIR, ("{a}", "{b}"), strict=True)
    ]


def test_every_layout_has_an_example():
    alone = {"regions", "GenomeStudio or BeadStudio methylation"}  # in tests of their own below
    alone |= {
        "MAF",
        "mutation list",
        "MetaPhlAn profile",
        "droplet reader",
    }  # and beside their assays
    assert {layout.name for layout in KNOWN} <= {*MATRICES, *PER_SAMPLE, *alone}
    assert all(layout.signature or layout.opening for layout in KNOWN if layout is not PLAIN)


@pytest.mark.parametrize("separator", ["\t", ";"])
@pytest.mark.parametrize("layout", MATRICES)
def test_a_known_matrix_gives_its_measurements_alone(write, layout, separator):
    text, samples = MATRICES[layout]
    assert_invented(read(write("export.txt", text.replace("\t", separator))), samples)


@pytest.mark.parametrize("layout", PER_SAMPLE)
def test_a_quantifiers_folder_gives_its_counts(write, tmp_path, layout):
    per_sample(write, layout)
    cohort = read(tmp_path / "run")
    assert_invented(cohort)
    assert (cohort.assay, cohort.notices) == ("counts", ())


def test_a_quantifiers_other_tables_are_no_samples_but_a_failed_sample_is_named(write, tmp_path):
    first, _ = per_sample(write, "Salmon")
    for sample in ("K1", "K2", "K3"):
        write(f"run/{sample}/aux_info/ambig_info.tsv", "UniqueCount\tAmbigCount\n1\t2\n")
    cohort = read(tmp_path / "run")
    assert_invented(cohort)
    assert [notice.message.split(": ")[-1] for notice in cohort.notices] == ["'K3'."]
    assert_array_equal(read(tmp_path / "run", values="tpm").values, np.full((3, 2), 0.5))
    assert list(read(first).samples.index) == ["K1"]


def test_rows_that_describe_samples_become_sample_columns(write):
    def column(layout, name):
        return list(read(write("export.txt", MATRICES[layout][0])).samples[name].fillna(""))

    assert column("GCT 1.3", "dose") == ["1", "5"]
    assert column("Metabolomics Workbench", "Status") == column("mwTab", "Status") == ["A", "B"]
    assert column("SomaScan ADAT", "PlateId") == ["p1", "p2"]
    assert column("GEO DataSet", "disease state") == ["", "tumor"]
    assert column("Olink, wide", "Plate ID") == ["p1", "p2"]


def test_olinks_control_wells_are_listed_and_a_repeated_assay_is_named_by_its_id(write):
    cohort = read(write("npx.txt", OLINK_WIDE.replace("GC", "GA")))
    assert list(cohort.features.index) == ["GA_OID1", "GB", "GA_OID3"]
    assert len(cohort.excluded) == 2
    assert "patient" not in cohort.samples


def test_genomestudio_gives_betas_that_passed_detection(write):
    kinds = ("AVG_Beta", "Signal CY3", "Avg_NBEADS", "Detection Pval")
    header = "TargetID|ProbeID|" + "|".join(f"{k}.{kind}" for k in PAIR for kind in kinds)
    rows = "\nAATK_E63_R|1|0.25|900|20|0|0.5|900|20|0.3\nABL1_P53_F|2|0.75|900|20|0|1|900|20|0\n"
    cohort = read(write("profile.txt", (header + rows).replace("|", "\t")))
    assert list(cohort.samples.index) == PAIR
    assert list(cohort.features.index) == ["AATK_E63_R", "ABL1_P53_F"]
    assert_array_equal(cohort.values, [[0.25, np.nan], [0.75, 1]])


@pytest.mark.parametrize("header", ["chr,start,end", "seqnames,Start,Stop"])
def test_regions_are_named_by_their_coordinates(write, header):
    text = f"{header},K1,K2\nchr1,1e+05,100500,110,220\nchr1,7,9,330,440\nchr2,7,9,550,660\n"
    cohort = read(write("bins.csv", text))
    assert list(cohort.features.index) == ["chr1:100000-100500", "chr1:7-9", "chr2:7-9"]
    assert_array_equal(cohort.values, VALUES)
    grouped = read(write("bins.csv", text.replace("100500", '"100,500"')))
    assert grouped.features.index.equals(cohort.features.index)
    with pytest.raises(InputError, match="write positions as whole numbers, in full"):
        read(write("bins.csv", text.replace("100500", "1.01E+05")))


def test_the_assay_follows_the_chosen_columns_but_logged_intensities_are_not_logged_again(write):
    assert read(write("proteinGroups.txt", MAXQUANT)).assay == "intensity"
    assert read(write("export.txt", OLINK_WIDE)).assay == "log"
    assert read(write("export.txt", MATRICES["Firehose"][0]), values="RPKM").assay == "rpkm"
    logged = pd.DataFrame(np.random.default_rng(0).normal(25, 2, (40, 6))).add_prefix(
        "LFQ intensity K"
    )
    logged.index = pd.Index([f"P{i}" for i in range(40)], name="Protein IDs")
    assert read(logged).assay == "log"


def test_a_control_that_a_model_needs_is_kept(write):
    cohort = read(write("counts.txt", NANOSTRING), named_as=["GA", "POS_A(128)"])
    assert list(cohort.features.index) == [*GENES, "POS_A(128)"]


def test_features_are_never_named_by_their_position(write):
    frame = pd.DataFrame({"kind": "coding", "tag": list("ABCDEF"), "K1": range(100, 106), "K2": 7})
    path = write("m.csv", frame.to_csv())
    assert list(read(path, orientation="features").features.index) == list("ABCDEF")
    for columns, cause in [(["kind"], "only repeats 'coding'"), ([], "no column of feature")]:
        with pytest.raises(InputError, match=cause):
            read(write("m.csv", frame[[*columns, "K1", "K2"]].to_csv()), orientation="features")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(SOFT, "{g}|X|{a}|{b}|77"), "cut short: it lacks !dataset_table_end"),
        ("^SERIES = GSE1\n!Series_title = x\n^SAMPLE = GSM1\n", "a table for each sample"),
    ],
)
def test_soft_files_that_cannot_be_read_get_their_true_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write("x.soft", text))
