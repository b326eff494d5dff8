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
