"""Simulated bisulfite reads of plasma, in clusters of CpGs of which a few mark the tumour."""

import numpy as np
import pandas as pd

from panelsmith import Cohort

SITES = 8  # of a cluster, 14 bases apart; clusters lie 5,000 apart
PLANTED = [3, 11, 20, 29, 41]


def start_of(cluster):
    return 10_001 + 5_000 * cluster


def region_of(cluster):
    return f"chr1:{start_of(cluster)}-{start_of(cluster) + 14 * (SITES - 1) + 1}"


def plasma(n=60, n_clusters=60, seed=0, build="hg38", fractions=(0.01, 0.1), shift=0):
    rng = np.random.default_rng(seed)
    cancer = np.arange(n) % 2 == 1
    fraction = cancer * rng.uniform(*fractions, n)
    cluster = np.arange(n_clusters).repeat(SITES)
    positions = start_of(cluster) + 14 * np.tile(np.arange(SITES), n_clusters) + shift
    blood = np.random.default_rng(0).uniform(0.02, 0.1, (len(cluster), 1))
    betas = blood + np.outer(np.isin(cluster, PLANTED), fraction) * (0.8 - blood)
    depths = rng.poisson(30, betas.shape) * (rng.random(betas.shape) > 0.1)
    with np.errstate(invalid="ignore"):
        values = (rng.binomial(depths, betas) / depths).astype(np.float32)
    samples = pd.DataFrame(
        {"status": np.where(cancer, "Tumor", "Normal")},
        pd.Index([f"run{seed}x{j:03}" for j in range(n)], name="sample"),
        dtype=object,
    )
    features = pd.DataFrame(index=pd.Index([f"chr1:{p}" for p in positions], name="feature"))
    return Cohort(values, samples, features, "beta", depths=depths.astype(np.uint16), build=build)


def as_array(cohort, folder, kept, build="hg38", first_probe=90_000_000):
    """The sites ``kept`` as probes without depths, and a manifest of every site."""
    probes = pd.Index([f"cg{first_probe + k}" for k in range(len(cohort.features))], name="feature")
    positions = cohort.features.index.str.removeprefix("chr1:").astype(int)
    starts = start_of(np.arange(len(probes)) // SITES)
    manifest = {
        "probe_id": probes,
        "chr": "chr1",
        f"pos_{build}": positions,
        "gene": [f"GENE{k // SITES}" for k in range(len(probes))],
        "gene_group": "TSS200",
        "Relation_to_Island": "Island",
        "Islands_Name": [f"chr1:{start - 300}-{start + 400}" for start in starts],
    }
    path = folder / f"manifest{first_probe}{build}.csv"
    pd.DataFrame(manifest).to_csv(path, index=False)
    array = Cohort(cohort.values[kept], cohort.samples, pd.DataFrame(index=probes[kept]), "beta")
    return array, path
