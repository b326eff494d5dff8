"""Files as archives and other projects publish them."""

import gzip

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.tables import read_table


@pytest.mark.parametrize(
    ("name", "shape", "assay"),
    [
        ("formats/cbioportal/data_methylation_hm27.txt", (8, 311), "beta"),
        ("formats/geo/GSE158089_series_matrix_truncated.txt", (6, 14), "beta"),
        ("formats/geo/GSE41169_series_matrix_edited.txt", (37, 5), "beta"),
        ("formats/geo_supplementary/GSE110554_signals_test.txt.gz", (200, 49), "beta"),
        ("formats/geo_supplementary/GSE111165_test.csv.gz", (200, 101), "beta"),
        ("formats/geo_supplementary/GSE50660_matrix_processed_test.csv.gz", (200, 464), "beta"),
        ("formats/geo_supplementary/GSE78874_datSignal_test.csv.gz", (200, 259), "beta"),
        ("formats/geo_supplementary/biolearn_beta_pval_edited.txt", (37, 5), "beta"),
        ("methylation/tcga_brca_paired/beta.tsv.gz", (1000, 50), "beta"),
        ("clinical/gbsg.csv", (10, 686), "table"),
        ("clinical/rotterdam.csv", (16, 2982), "table"),
        ("cytology/wisconsin.csv", (11, 699), "table"),
        ("cytology/wdbc_kaggle_data.csv", (32, 569), "table"),
        ("counts/cfrna_block/counts.tsv.gz", (37928, 41), "counts"),
        ("counts/hmc_gse112679/tissue_counts.tsv.gz", (19100, 52), "counts"),
    ],
)
def test_measurements_have_their_known_shape_and_assay(data, name, shape, assay):
    cohort = read(data / name)
    assert (cohort.values.shape, cohort.assay, cohort.excluded) == (shape, assay, ())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cbioportal/meta_methylation_hm27.txt", "only describes"),
        ("gdc/metadata.cart.2024-12-09.json.gz", "is JSON"),
        ("gdc/gdc_sample_sheet_rnaseq_2020.tsv.gz", "--samples"),
        ("geo/GSE90496_series_matrix.txt.gz", r"empty table.*GSE90496_beta\.txt\.gz"),
        ("geo_supplementary/GSE133355_processed_test.xlsx", "results of a test"),
        ("illumina/SampleSheet_EPIC.csv", "--samples"),
    ],
)
def test_what_holds_no_measurements_is_refused_with_its_cause(data, name, cause):
    with pytest.raises(InputError, match=cause):
        read(data / "formats" / name)


@pytest.mark.parametrize(
    ("name", "n_rows", "column"),
    [
        ("clinical/xena_TCGASubtype.20170308.tsv.gz", 7734, "Subtype_mRNA"),
        ("formats/gdc/clinical.tsv.gz", 3667, "vital_status"),
        ("formats/gdc/gdc_sample_sheet_rnaseq_2020.tsv.gz", 3666, "Sample Type"),
        ("formats/geo/GSE90496_series_matrix.txt.gz", 2801, "methylation class"),
        ("formats/illumina/SampleSheet_EPIC.csv", 3, "Sentrix_ID"),
        ("formats/xena/UCEC_survival.txt.gz", 583, "OS.time"),
    ],
)
def test_sheets_have_their_known_rows(data, name, n_rows, column):
    assert len(read_table(data / name)[column]) == n_rows


@pytest.mark.parametrize(
    ("name", "age"),
    [
        ("TCGA-CDR-SupplementalTableS1.xlsx", "age_at_initial_pathologic_diagnosis"),
        ("data_clinical_patient.txt", "AGE"),
        ("nationwidechildrens.org_clinical_patient_brca.txt.gz", "age_at_diagnosis"),
    ],
)
def test_patient_tables_give_tcga_samples_their_known_ages(data, name, age):
    folder = data / "methylation/tcga_brca"
    known = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0).iloc[:, 1]
    ages = read(folder / "beta.tsv.gz", samples=data / "clinical" / name).samples[age].dropna()
    assert (ages.astype(float) == known[ages.index]).sum() > 600
    assert not (abs(ages.astype(float) - known[ages.index]) > 0).any()


def test_signals_give_the_betas_computed_directly(data):
    path = data / "formats/geo_supplementary/GSE110554_signals_test.txt.gz"
    raw = pd.read_csv(path, sep="\t", index_col=0).to_numpy()
    assert_allclose(read(path).values, raw[:, 1::3] / (raw[:, ::3] + raw[:, 1::3] + 100), 1e-6)


def test_legacy_per_sample_files_agree_with_the_published_matrix(data):
    folder = data / "methylation/tcga_brca_27k"
    cohort = read(folder / "level3", samples=folder / "samples.tsv")
    with gzip.open(folder / "beta.tsv.gz") as file:
        matrix = pd.read_csv(file, sep="\t", index_col=0)
    assert cohort.values.shape == (27578, 6)
    assert_allclose(
        cohort.values, matrix.loc[cohort.features.index, cohort.samples.index], atol=1e-5
    )


def test_platelet_counts_get_their_labels_from_the_series_by_name(data):
    folder = data / "counts/platelets_gse68086"
    series = folder / "GSE68086_series_matrix.txt.gz"
    cohort = read(folder / "GSE68086_TEP_data_matrix.txt.gz", samples=series)
    known = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["cancer_type"]
    assert cohort.samples["cancer type"].to_dict() == known.to_dict()


def test_the_headerless_wisconsin_file_equals_the_named_one(data):
    named = read(data / "cytology/wisconsin.csv")
    columns = list(named.samples.columns[:11])
    bare = read(data / "cytology/breast-cancer-wisconsin.data", columns=columns)
    assert_allclose(bare.values[:9], named.values[:9])
    assert bare.samples["patient"].nunique() == 645
