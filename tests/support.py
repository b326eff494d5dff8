"""Small simulated problems shared by the tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners.base import Train
from panelsmith.learners.families import Cox, Logistic
from panelsmith.learners.matrix import Matrix


def small(n_samples=60, n_features=300, **options):
    return simulate.methylation(n_samples, n_features, **{"n_markers": 5, "effect": 2.0} | options)


def classify(cohort, **options):
    quick = {"label": "status", "positive": "Tumor", "permutations": 0, "repeats": 1}
    return ps.classify(cohort, **quick | options)


def survival(cohort, **options):
    return ps.survival(cohort, **{"endpoint": "OS", "permutations": 0, "repeats": 1} | options)


def with_columns(cohort, **columns):
    text = {name: [None if v is None else str(v) for v in cells] for name, cells in columns.items()}
    return replace(cohort, samples=cohort.samples.assign(**text))


def planted(cohort):
    return set(cohort.features.index[cohort.features["planted"]])


def outcome(cohort):
    """Labels as 0 and 1, or rows of (time, event)."""
    if "status" in cohort.samples:
        return (cohort.samples["status"] == "Tumor").to_numpy(float)
    return cohort.samples[["OS.time", "OS"]].to_numpy(float)


def train_on(values, outcomes, covariates=None, min_sd=0.0):
    outcomes = np.ascontiguousarray(outcomes, float)
    batch, n = outcomes.shape[:2]
    covariates = np.empty((n, 0)) if covariates is None else covariates
    family = Cox() if outcomes.ndim == 3 else Logistic()
    x = Matrix.of(values, min_sd=min_sd)
    return Train(x, outcomes, np.tile(covariates, (batch, 1, 1)), np.arange(n), family, 0)


def write_files(cohort, folder):
    """The cohort as beta.tsv and samples.csv."""
    folder.mkdir(exist_ok=True)
    matrix = pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index)
    matrix.to_csv(folder / "beta.tsv", sep="\t", index_label="ID_REF")
    cohort.samples.to_csv(folder / "samples.csv")
    return folder / "beta.tsv", folder / "samples.csv"


def codes(result):
    return {notice.code for notice in result.warnings}


def clean_cohorts(count):
    """Simulated tables of mixed shapes: a training set, and new files from the same population."""
    shapes = [
        lambda z, spread: 50 + 10 * z,
        lambda z, spread: 2.5 + z,  # straddles zero, though a small training set may not show it
        lambda z, spread: np.exp(spread * z),
        lambda z, spread: np.floor(np.exp(1 + spread * z)),
        lambda z, spread: np.maximum(np.exp(spread * z), 0.7),  # at a detection limit
        lambda z, spread: 1 / (1 + np.exp(2 - 2 * z)),
        lambda z, spread: 1.0 * (z > 1),
        lambda z, spread: np.sinh(z),
    ]
    for seed in range(count):
        rng = np.random.default_rng(seed)
        n = rng.choice([30, 40, 80, 300])
        width = rng.choice([2, 3, 6, 15])
        n_cases = np.clip(round(n * rng.uniform(0.1, 0.9)), 15, n - 15)
        status = np.r_[np.arange(n) < n_cases, np.arange(120) % 2 == 0]
        shared = rng.uniform(0, 0.9)
        z = shared * rng.normal(size=(n + 120, 1))
        z = z + np.sqrt(1 - shared**2) * rng.normal(size=(n + 120, width))
        z += np.outer(status, rng.uniform(0.5, 2.5, width))
        kinds = rng.integers(len(shapes), size=width if seed % 2 else 1).repeat(
            1 if seed % 2 else width
        )
        markers = {
            f"marker{k}": shapes[kind](z[:, k], rng.uniform(0.4, 2)) for k, kind in enumerate(kinds)
        }
        table = pd.DataFrame(markers, pd.Index([f"S{k}" for k in range(n + 120)], name="sample"))
        training = table[:n].assign(status=np.where(status[:n], "case", "control"))
        new = table[n:]
        yield training, [new, new[::2], new[1::2], new[:12:2], new[1:7:2], new[:1]]
