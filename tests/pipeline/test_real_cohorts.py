import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster
from support import codes

import panelsmith as ps

CLINICAL = "age_at_initial_pathologic_diagnosis,ajcc_pathologic_tumor_stage"


def read(data, name, sheet):
    folder = data / "methylation" / name
    return ps.read(folder / "beta.tsv.gz", samples=folder / sheet)


@pytest.fixture(scope="module")
def gse66695(data):
    return read(data, "gse66695", "samples.csv")


@pytest.fixture(scope="module")
def brca(data):
    return read(data, "tcga_brca", "clinical.tsv")


def test_gse66695_tumours_are_told_from_normals(gse66695):
    result = ps.classify(gse66695, label="status", positive="Tumor")
    assert min(result.metrics["auc"].value, result.metrics["pr_auc"].value) >= 0.99
    assert result.permutation.p == 1 / 1001
    assert next(point.score.value for point in result.size_curve if point.size == 5) >= 0.99
    cluster = fcluster(np.array(result.landscape.heatmap.sample_linkage), 2, "maxclust")
    agreement = np.mean((cluster == 1) == (np.array(result.landscape.labels) == "Tumor"))
    assert max(agreement, 1 - agreement) >= 0.9


def test_the_published_top_marker_is_masked_unless_named_and_then_flagged(gse66695, data):
    options = {
        "label": "status",
        "permutations": 0,
        "annotation": data / "annotation/hm450_annotation.tsv.gz",
    }
    result = ps.classify(gse66695, features="cg25137968", chosen_on="other", **options)
    (marker,) = result.record.panel
    assert (marker.gene, marker.region, marker.direction) == (
        "HIST2H2BA",
        "promoter",
        "hypermethylated",
    )
    assert "cross-reactive" in marker.flags
    assert "flagged-marker" in codes(result)
    assert "cg25137968" not in set(ps.scan(gse66695, label="status").table["feature"])


def test_er_status(brca):
    result = ps.classify(brca, label="ER", positive="Positive", permutations=0)
    assert result.metrics["auc"].value >= 0.91
    assert next(point.score.value for point in result.size_curve if point.size == 5) >= 0.90
    assert "duplicates" not in codes(result)


def test_no_patient_is_in_two_folds_without_being_asked(data):
    cohort = read(data, "tcga_brca_paired", "samples.tsv")
    table = ps.classify(cohort, label="status", permutations=0).predictions
    assert table["sample"].nunique() == 50
    assert table.groupby(["repeat", table["sample"].str[:12]])["fold"].nunique().max() == 1


def test_survival_by_subtype_skips_the_her2_enriched(brca):
    result = ps.survival(
        brca,
        endpoint="OS",
        merge="TCGA_PAM50:LumAB=LumA,LumB",
        by="TCGA_PAM50",
        covariates=CLINICAL,
        permutations=0,
    )
    entries = {entry.stratum: entry for entry in result.analyses}
    assert entries["Her2"].folder is None
    assert entries["LumAB"].metrics["c_index_clinical"].value > 0.7
