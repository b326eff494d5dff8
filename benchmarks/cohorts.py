"""Accuracy on the public cohorts in PANELSMITH_DATA: python benchmarks/cohorts.py [WORD]

Each figure is a mean over seeds from 0, with the lowest and highest.
"""

import os
import sys
from pathlib import Path

import numpy as np

import panelsmith as ps

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
CLINICAL = "age_at_initial_pathologic_diagnosis,ajcc_pathologic_tumor_stage"
COHORTS = {
    "gse66695": ("methylation/gse66695/beta.tsv.gz", "samples.csv"),
    "tcga_brca": ("methylation/tcga_brca/beta.tsv.gz", "clinical.tsv"),
    "platelets": ("counts/platelets_gse68086/GSE68086_TEP_data_matrix.txt.gz", "samples.tsv"),
}
CANCER = {"label": "cancer_type", "negative": "HC"}
STAGES = "ajcc_pathologic_tumor_stage"
LATE = {
    "label": STAGES,
    "positive": "Stage III,Stage IIIA,Stage IIIB,Stage IIIC,Stage IV",
    "negative": "Stage I,Stage IA,Stage IB,Stage II,Stage IIA,Stage IIB",
}
JOBS = [  # name, cohort, seeds, options
    ("tumour", "gse66695", 10, {"label": "status"}),
    ("ER", "tcga_brca", 5, {"label": "ER", "positive": "Positive"}),
    ("four subtypes", "tcga_brca", 3, {"label": "TCGA_PAM50", "where": "TCGA_PAM50!=Normal"}),
    ("late stage", "tcga_brca", 3, LATE),
    *(
        (f"{endpoint} {name}", "tcga_brca", 10, {"endpoint": endpoint, **options})
        for endpoint in ("OS", "PFI")
        for name, options in [
            ("default", {}),
            ("subsets", {"model": "subsets"}),
            ("with covariates", {"covariates": CLINICAL}),
        ]
    ),
    ("cancer", "platelets", 3, CANCER),
    ("seven classes", "platelets", 1, {"label": "cancer_type", "model": "lasso,ridge"}),
    *(
        (
            f"batch left out, {method}",
            "platelets",
            1,
            {**CANCER, "study": "batch", "harmonize": method},
        )
        for method in ("log", "rank", "combat", "reference-combat", "per-study")
    ),
]
SHOWN = ("auc", "pr_auc", "accuracy"), ("c_index", "c_index_clinical", "c_index_combined")

if __name__ == "__main__":
    for name, source, seeds, options in JOBS:
        if " ".join(sys.argv[1:]) not in f"{source}, {name}":
            continue
        matrix, sheet = COHORTS[source]
        cohort = ps.read(DATA / matrix, samples=(DATA / matrix).with_name(sheet))
        analyse = ps.survival if "endpoint" in options else ps.classify
        runs = [analyse(cohort, permutations=0, seed=seed, **options) for seed in range(seeds)]
        keys = SHOWN["endpoint" in options]
        figures = {k: [run.metrics[k].value for run in runs] for k in keys if k in runs[0].metrics}
        figures["optimistic"] = [run.optimistic[keys[0]].value for run in runs]
        figures["5 markers"] = [
            p.score.value for run in runs for p in run.size_curve if p.size == 5
        ]
        text = (
            f"{k} {np.mean(v):.3f} ({min(v):.3f}-{max(v):.3f})" for k, v in figures.items() if v
        )
        print(f"{source}, {name}, {seeds} seeds:", "; ".join(text), flush=True)
