import numpy as np
import pytest
from support import codes

import panelsmith as ps

QUICK = {"permutations": 0, "repeats": 1}


@pytest.fixture(scope="module")
def platelets(data):
    folder = data / "counts" / "platelets_gse68086"
    return ps.read(
        folder / "GSE68086_TEP_data_matrix.txt.gz", samples=folder / "GSE68086_series_matrix.txt.gz"
    )


def test_platelets_tell_cancer_from_health_with_a_warning_about_batches(platelets):
    result = ps.classify(platelets, label="cancer type", negative="HC", max_panel=0, permutations=0)
    assert result.metrics["auc"].value >= 0.97
    assert any(n.code == "confounded" and "'batch'" in n.message for n in result.warnings)


def test_platelets_with_a_batch_left_out(platelets):
    result = ps.classify(platelets, label="cancer type", negative="HC", study="batch", **QUICK)
    assert np.mean([fold.score for fold in result.folds if fold.score is not None]) >= 0.85


def test_four_breast_cancer_subtypes(data):
    folder = data / "methylation" / "tcga_brca"
    cohort = ps.read(
        folder / "beta.tsv.gz", samples=folder / "clinical.tsv", where="TCGA_PAM50!=Normal"
    )
    assert (
        ps.classify(cohort, label="TCGA_PAM50", max_panel=0, **QUICK).metrics["auc"].value >= 0.94
    )


def test_liver_pairs_stay_together(data):
    folder = data / "counts" / "hmc_gse112679"
    cohort = ps.read(folder / "tissue_counts.tsv.gz", samples=folder / "samples_all_2606.tsv")
    table = ps.classify(
        cohort, label="sampType", positive="TU", group="sampNo", **QUICK
    ).predictions
    patient = cohort.samples["sampNo"][table["sample"]].to_numpy()
    assert table.groupby(patient)["fold"].agg(
        ["nunique", "size"]
    ).drop_duplicates().to_numpy().tolist() == [[1, 2]]


def test_one_plasma_study_is_tested_on_another_with_a_wide_interval(data):
    folders = [data / "counts" / name for name in ("cfrna_roskams", "cfrna_block")]
    result = ps.classify(
        [folder / "counts.tsv.gz" for folder in folders],
        samples=[folder / "samples.tsv" for folder in folders],
        merge=["Disease:cancer=HCC,hepatoma", "Disease:control=NC,control"],
        where=["cfrna_block:Tissue=plasma", "Disease=cancer,control"],
        label="Disease",
        test_study="cfrna_block",
        **QUICK,
    )
    assert len(result.predictions) == 20
    assert result.metrics["auc"].high - result.metrics["auc"].low > 0.4
    assert "simulated" not in codes(result)
