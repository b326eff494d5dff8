"""Accuracy on the public cohorts in PANELSMITH_DATA: python benchmarks/cohorts.py [REGEX]

Each figure is a mean over seeds from 0, with the lowest and highest.
"""

import os
import re
import sys
from pathlib import Path

import pandas as pd

import panelsmith as ps

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
CLINICAL = "age_at_initial_pathologic_diagnosis,ajcc_pathologic_tumor_stage"
COHORTS = {
    "gse66695": ("methylation/gse66695/beta.tsv.gz", "samples.csv"),
    "tcga_brca": ("methylation/tcga_brca/beta.tsv.gz", "clinical.tsv"),
    "platelets": ("counts/platelets_gse68086/GSE68086_TEP_data_matrix.txt.gz", "samples.tsv"),
    "cancerseek": ("blood/cancerseek/features.tsv.gz", "samples.tsv"),
    "lucas": ("blood/lucas/x.tsv.gz", "samples.tsv"),
    "delfi": ("blood/delfi/x.tsv.gz", "samples.tsv"),
}
SCREENING = {"label": "label", "positive": "Cancer", "threshold": "specificity:0.99"}
UNLIMITED = {"label": "label", "positive": "cancer", "max_panel": 0}
CANCER = {"label": "cancer_type", "negative": "HC"}
STAGES = "ajcc_pathologic_tumor_stage"
LATE = {
    "label": STAGES,
    "positive": "Stage III,Stage IIIA,Stage IIIB,Stage IIIC,Stage IV",
    "negative": "Stage I,Stage IA,Stage IB,Stage II,Stage IIA,Stage IIB",
}
JOBS = [  # name, cohort, seeds, options
    ("nine markers", "cancerseek", 10, {**SCREENING, "max_panel": 9}),
    ("default", "cancerseek", 10, SCREENING),
    ("no limit", "lucas", 5, UNLIMITED),
    ("no limit", "delfi", 5, UNLIMITED),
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
            f"batch left out, {method or 'default'}",
            "platelets",
            1,
            {**CANCER, "study": "batch", "harmonize": method},
        )
        for method in (None, "log", "rank", "combat", "reference-combat", "per-study")
    ),
]
SHOWN = (
    "auc", "pr_auc", "accuracy", "sensitivity", "specificity",
    "c_index", "c_index_clinical", "c_index_combined",
)  # fmt: skip


def figures(run):
    found = {key: run.metrics[key].value for key in SHOWN if key in run.metrics}
    found["markers"] = len(run.panel)
    found["optimistic"] = run.optimistic["c_index" if "c_index" in found else "auc"].value
    found |= {f"{p.size} markers": p.score.value for p in run.size_curve if p.size == 5}
    if run.without_limit:
        found["no limit"] = run.without_limit.score.value
    return found


if __name__ == "__main__":
    for name, source, seeds, options in JOBS:
        if not re.search(" ".join(sys.argv[1:]), f"{source}, {name}"):
            continue
        matrix, sheet = COHORTS[source]
        cohort = ps.read(DATA / matrix, samples=(DATA / matrix).with_name(sheet))
        analyse = ps.survival if "endpoint" in options else ps.classify
        table = pd.DataFrame(
            figures(analyse(cohort, permutations=0, seed=seed, jobs=1, **options))
            for seed in range(seeds)
        )
        text = (f"{k} {v.mean():.3f} ({v.min():.3f}-{v.max():.3f})" for k, v in table.items())
        print(f"{source}, {name}, {seeds} seeds:", "; ".join(text), flush=True)
