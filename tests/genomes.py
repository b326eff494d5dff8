"""FASTA files, and cohorts whose methylation differs at chosen places."""

import numpy as np
import pandas as pd

from panelsmith import Cohort


def write_fasta(path, chromosomes, newline="\n"):
    lines = []
    for name, bases in chromosomes.items():
        lines += [f">{name}", *(bases[k : k + 60] for k in range(0, len(bases), 60))]
    path.write_bytes(newline.join([*lines, ""]).encode())
    return path


def cohort_of(sites, labels, seed=0, noise=0.08):
    """``sites`` gives each feature its usual beta, and its change in each class that has one."""
    rng = np.random.default_rng(seed)
    labels = np.array(labels)
    values = np.array(
        [[usual + changes.get(label, 0) for label in labels] for usual, changes in sites.values()]
    )
    values = np.clip(values + noise * rng.normal(size=values.shape), 0.001, 0.999)
    ids = pd.Index([f"s{seed}x{j:03}" for j in range(len(labels))], name="sample")
    samples = pd.DataFrame({"status": labels}, ids, dtype=object)
    features = pd.DataFrame(index=pd.Index(list(sites), name="feature", dtype=object))
    return Cohort(values.astype(np.float32), samples, features, "beta", build="hg38")


def gain_or_loss(k):
    """Even islands gain methylation in tumours, and odd ones lose it."""
    return (0.85, {"Tumor": -0.5}) if k % 2 else (0.1, {"Tumor": 0.5})
