"""A simulated genome with CpG islands, and cohorts whose methylation differs at chosen places."""

import re

import numpy as np
import pandas as pd

from panelsmith import Cohort

ISLAND = 400  # bases
SPACING = 3_000  # from the start of one island to that of the next
_LETTERS = np.frombuffer(b"ACGT", np.uint8)


def random_bases(rng, size, gc=0.41, cpgs_kept=0.2):
    """Human DNA is 41% G and C, and has lost four in five of its CpGs to TpG."""
    letters = np.repeat(_LETTERS, np.round(np.array([1 - gc, gc, gc, 1 - gc]) * 100).astype(int))
    bases = letters[rng.integers(len(letters), size=size, dtype=np.uint8)]
    cpgs = np.flatnonzero((bases[:-1] == ord("C")) & (bases[1:] == ord("G")))
    bases[cpgs[rng.random(len(cpgs)) > cpgs_kept]] = ord("T")
    return bases


def island_start(k):
    return 1_001 + SPACING * k


def chromosome(n_islands, seed=0):
    rng = np.random.default_rng(seed)
    bases = random_bases(rng, island_start(n_islands))
    for k in range(n_islands):
        at = island_start(k) - 1
        bases[at : at + ISLAND] = random_bases(rng, ISLAND, gc=0.64, cpgs_kept=0.85)
    return bases.tobytes().decode()


def write_fasta(path, chromosomes, newline="\n"):
    lines = []
    for name, bases in chromosomes.items():
        lines += [f">{name}", *(bases[k : k + 60] for k in range(0, len(bases), 60))]
    path.write_bytes(newline.join([*lines, ""]).encode())
    return path


def island_cpgs(bases, k):
    start = island_start(k)
    return [start + found.start() for found in re.finditer("CG", bases[start - 1 :][:ISLAND])]


def middle_cpg(bases, k):
    sites = island_cpgs(bases, k)
    return sites[len(sites) // 2]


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
