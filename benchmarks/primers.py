"""Primers for 20 markers on a simulated genome: python benchmarks/primers.py [--bases N] [--gzip]

The genome has 24 chromosomes of human base composition, a tenth of them copies of one repeat, as
Alu is. It is written into a temporary folder (TMPDIR), which is removed afterwards.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import panelsmith
from isal import igzip

import panelsmith as ps
from panelsmith.api.plasma_example import chromosome, middle_cpg, random_bases

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from genomes import cohort_of, gain_or_loss

N_MARKERS = 20
N_CHROMOSOMES = 24
LINE = 60
PIECE = 3_000_000
REPEAT = 300  # bases, once in every 3,000; each copy differs from the first in a tenth of them


def write_genome(file, n_bases):
    """Write the genome; return its markers, each in an island at the end of a chromosome."""
    rng = np.random.default_rng(0)
    repeat = random_bases(rng, REPEAT, gc=0.6, cpgs_kept=0.8)
    n_pieces = max(round(n_bases / N_CHROMOSOMES / PIECE), 1)
    sites = {}
    for k in range(N_CHROMOSOMES):
        file.write(f">chr{k + 1}\n".encode())
        for _ in range(n_pieces):
            bases = random_bases(rng, PIECE)
            copies = bases.reshape(-1, 10 * REPEAT)[:, :REPEAT]
            copies[:] = np.where(rng.random(copies.shape) < 0.1, copies, repeat)
            lines = bases.reshape(-1, LINE)
            file.write(np.c_[lines, np.full(len(lines), ord("\n"), np.uint8)].tobytes())
        last = chromosome(1, seed=k)
        file.write(f"{last}\n".encode())
        if k >= N_CHROMOSOMES - N_MARKERS:
            sites[f"chr{k + 1}:{n_pieces * PIECE + middle_cpg(last, 0)}"] = gain_or_loss(k)
    return sites


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bases", type=float, default=3e9)
    parser.add_argument("--gzip", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        genome = folder / "genome.fa"
        with igzip.open(genome, "wb", 1) if asked.gzip else genome.open("wb") as file:
            sites = write_genome(file, asked.bases)
        cohort = cohort_of(sites, ["Normal", "Tumor"] * 30)
        ps.classify(cohort, label="status", model="ridge", permutations=0, out=folder / "run")
        before = children_cpu()
        seconds, memory, said = panelsmith(
            "primers", folder / "run", "--genome", genome, "--out", folder
        )
        print(said, pd.read_csv(folder / "primers.tsv", sep="\t")["note"].value_counts())
        print(f"{seconds:.1f} s, {children_cpu() - before:.1f} CPU s, {memory:.2f} GB")


if __name__ == "__main__":
    main()
