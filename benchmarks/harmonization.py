"""Each harmonisation on simulated studies, left out in turn: python benchmarks/harmonization.py"""

import numpy as np

import panelsmith as ps
from panelsmith import simulate

MIXES = {"same mix": (0.5, 0.5, 0.5), "different mixes": (0.25, 0.5, 0.8)}

if __name__ == "__main__":
    for name, prevalences in MIXES.items():
        cohorts = [
            simulate.counts(150, 1_000, effect=0.35, prevalences=prevalences, seed=s)
            for s in range(10)
        ]
        for method in (None, "log", "rank", "combat", "reference-combat", "per-study"):
            runs = [
                ps.classify(c, label="status", harmonize=method, permutations=0) for c in cohorts
            ]
            auc, accuracy = (
                np.mean([r.metrics[k].value for r in runs]) for k in ("auc", "accuracy")
            )
            print(
                f"{name}, {method or 'default'}: AUC {auc:.3f}, accuracy {accuracy:.3f}", flush=True
            )
