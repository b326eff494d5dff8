"""The simulated files of the tutorial that goes from tissue to a PCR of plasma."""

import re

import numpy as np
import pandas as pd

from panelsmith import simulate
from panelsmith.arrays import Floats

ISLAND = 400  # bases
SPACING = 3_000  # from the start of one island to that of the next

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_N_ISLANDS = 40
_SILENT = [4, 12, 23, 31]  # methylated in 70% of tumours, and hardly at all in blood
_LEAKY = [8, 17, 27]  # methylated in every tumour, and in 15% of blood
_METHYLATED = slice(0, None, 5)  # in every sample
_READS = 2_000


def files() -> tuple[str, dict[str, pd.DataFrame]]:
    """Give the genome as FASTA, and the tables by name. One CpG stands for each island."""
    bases = chromosome(_N_ISLANDS)
    sites = pd.Index([f"chr1:{middle_cpg(bases, k)}" for k in range(_N_ISLANDS)], name="site")
    rng = np.random.default_rng(0)
    status = np.repeat(["Tumor", "Normal"], 40)
    tissue = _as_sequenced(_tissue_betas(status == "Tumor", rng), sites, "SEQ", rng)
    blood = np.full((_N_ISLANDS, 20), 0.001)
    blood[_LEAKY] = 0.15
    blood[_METHYLATED] = 0.95
    targets = list(sites[_SILENT])
    tables = {
        "islands_betas.csv": tissue,
        "islands_sheet.csv": pd.DataFrame({"status": status}, tissue.columns.rename("sample")),
        "islands_blood_betas.csv": _as_sequenced(blood, sites, "WBC", rng),
        "plasma_ct.csv": simulate.pcr(500, targets, cycles=True),
        "dilution_ct.csv": _dilution_series(targets, rng),
    }
    lines = (bases[start : start + 60] for start in range(0, len(bases), 60))
    return "\n".join([">chr1", *lines, ""]), tables


def _tissue_betas(tumour: np.ndarray, rng: np.random.Generator) -> Floats:
    betas = rng.uniform(0.01, 0.05, (_N_ISLANDS, len(tumour)))
    of_tumour = 0.8 * tumour * rng.uniform(0.3, 0.9, len(tumour))
    betas[_SILENT] += of_tumour * (rng.random((len(_SILENT), len(tumour))) < 0.7)
    betas[_LEAKY] += of_tumour
    betas[_METHYLATED] = 1 - betas[_METHYLATED]
    return betas


def _as_sequenced(
    betas: Floats, sites: pd.Index, prefix: str, rng: np.random.Generator
) -> pd.DataFrame:
    ids = [f"SIM-{prefix}-{k + 1:03d}" for k in range(betas.shape[1])]
    return pd.DataFrame(rng.binomial(_READS, betas) / _READS, sites, ids)


def _dilution_series(targets: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """Simulate methylated DNA in 2,000 unmethylated genomes, 24 times at each level."""
    fractions = np.repeat([0, 0.0001, 0.0002, 0.0005, 0.001, 0.002], 24)
    genomes = np.full(len(fractions), 2_000)
    expected = np.column_stack([*[fractions * genomes + 0.025] * len(targets), genomes])
    ids = pd.Index([f"SIM-DIL-{k + 1:03d}" for k in range(len(fractions))], name="sample")
    table = simulate.as_cycles(pd.DataFrame(rng.poisson(expected), ids, [*targets, "ACTB"]), rng)
    table.insert(0, "methylated", [f"{100 * each:g}%" for each in fractions])
    return table


def random_bases(
    rng: np.random.Generator, size: int, gc: float = 0.41, cpgs_kept: float = 0.2
) -> np.ndarray:
    """Draw bases as bytes. Human DNA is 41% G and C, and has lost four in five CpGs to TpG."""
    letters = np.repeat(_LETTERS, np.round(np.array([1 - gc, gc, gc, 1 - gc]) * 100).astype(int))
    bases = letters[rng.integers(len(letters), size=size, dtype=np.uint8)]
    cpgs = np.flatnonzero((bases[:-1] == ord("C")) & (bases[1:] == ord("G")))
    bases[cpgs[rng.random(len(cpgs)) > cpgs_kept]] = ord("T")
    return bases


def island_start(k: int) -> int:
    return 1_001 + SPACING * k


def chromosome(n_islands: int, seed: int = 0) -> str:
    """Simulate a chromosome with evenly spaced CpG islands."""
    rng = np.random.default_rng(seed)
    bases = random_bases(rng, island_start(n_islands))
    for k in range(n_islands):
        at = island_start(k) - 1
        bases[at : at + ISLAND] = random_bases(rng, ISLAND, gc=0.64, cpgs_kept=0.85)
    return bases.tobytes().decode()


def island_cpgs(bases: str, k: int) -> list[int]:
    """List the positions of the Cs of an island's CpGs."""
    start = island_start(k)
    return [start + found.start() for found in re.finditer("CG", bases[start - 1 :][:ISLAND])]


def middle_cpg(bases: str, k: int) -> int:
    sites = island_cpgs(bases, k)
    return sites[len(sites) // 2]
