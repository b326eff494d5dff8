"""Fusion, competing risks, origins and clinical models on the real cohorts in PANELSMITH_DATA.

python benchmarks/outcomes.py [fusion bladder origin rotterdam]
"""

import sys

import numpy as np
import pandas as pd
from cohorts import DATA

import panelsmith as ps

SEEDS = range(3)
QUICK = {"permutations": 0, "jobs": 1}


def fusion():
    tumours = DATA / "methylation/tcga_brca"
    omics = DATA / "omics/tcga_brca"
    files = {"mirna": "mirna_counts.tsv.gz", "protein": "rppa.tsv.gz", "cna": "cna.tsv.gz"}
    cohort = ps.read(
        f"methylation={tumours / 'beta.tsv.gz'}",
        samples=tumours / "clinical.tsv",
        where="TCGA_PAM50!=Normal",
        with_={name: omics / file for name, file in files.items()},
    )
    ids = cohort.samples.index
    for seed in SEEDS:
        values = np.random.default_rng(seed).normal(size=(5_000, len(ids)))
        noise = pd.DataFrame(values, [f"noise{k}" for k in range(5_000)], ids)
        options = {"label": "TCGA_PAM50", "max_panel": 20, "seed": seed, **QUICK}
        fused = ps.classify(cohort, **options)
        noisy = ps.classify(cohort, with_={"noise": noise}, **options)
        alone = ", ".join(f"{each.name} {each.alone.value:.3f}" for each in fused.fusion)
        print(
            f"{fused.data.n_samples} tumours, {len(fused.panel)} markers: {fused.metrics['auc']}; "
            f"{alone}; with simulated noise {noisy.metrics['auc'].value:.3f}",
            flush=True,
        )


def bladder():
    folder = DATA / "outcomes/bladder"
    cohort = ps.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
    outcome = {"time": "time", "event": "status", "competing": 2, "horizon": 28}
    for covariates in (None, "age,female,T1,gradehigh"):
        nested = ps.survival(cohort, covariates=covariates, **outcome, **QUICK)
        model = ps.survival(
            cohort, where="cooper_split=train", covariates=covariates, **outcome, **QUICK
        )
        tested = ps.validate(model, cohort, where="cooper_split=test", **outcome)
        print(f"Covariates {covariates}: nested AUC {nested.metrics['auc']}")
        print(f"  on the published split: {tested.metrics['auc']}", flush=True)


def origin():
    folder = DATA / "blood/cancerseek"
    cohort = ps.read(
        folder / "features.tsv.gz",
        samples=folder / "samples.tsv",
        merge="Tumor type:Upper GI=Esophagus,Stomach",
    )
    options = {"label": "Tumor type", "negative": "Normal", "threshold": "specificity:0.99"}
    found = ps.classify(cohort, origin=True, **options, **QUICK)
    print(f"Sensitivity {found.metrics['sensitivity']}; specificity {found.metrics['specificity']}")
    print(f"Markers: {len(found.panel)} to detect, {len(found.model.features)} in all")
    paper = pd.read_excel(
        folder / "aar3247_Tables_S1_to_S11.xlsx", "Table S8", header=2, engine="calamine"
    )
    truth = paper["Tumor type"].replace(["Esophagus", "Stomach"], "Upper GI")
    first = paper["Most likely prediction"] == truth
    either = first | (paper["Second most likely prediction"] == truth)
    for each in [*found.origin.by_type, found.origin.overall]:
        own = truth == each.name if each.name in set(truth) else truth.notna()
        print(
            f"{each.name}: {each.n_detected:.0f} detected, first {each.accuracy}, first two "
            f"{each.top_two_accuracy.value:.3f}; the paper: {own.sum()}, {first[own].mean():.3f}, "
            f"{either[own].mean():.3f}"
        )


def rotterdam():
    """Royston and Altman's example: node-positive patients, to a recurrence or death."""
    old = pd.read_csv(DATA / "clinical/rotterdam.csv").query("nodes > 0")
    old["status"] = old[["recur", "death"]].max(axis=1)
    old["rfstime"] = old["rtime"].where(old["recur"] == 1, old["dtime"])
    new = pd.read_csv(DATA / "clinical/gbsg.csv")
    new["size"] = pd.cut(new["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"])
    columns = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]
    outcome = {"time": "rfstime", "event": "status"}
    for name, options in [("As features", {}), ("As covariates", {"covariates": columns})]:
        model = ps.survival(old[[*new.columns]], **outcome, **options, **QUICK)
        tested = ps.validate(model, new, shared_ids="different", **outcome)
        print(f"{name}: C in GBSG {tested.metrics['c_index']}", flush=True)


if __name__ == "__main__":
    for part in (fusion, bladder, origin, rotterdam):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
