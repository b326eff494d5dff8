"""Measured columns of a matrix whose names are unlike the others'."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps

METABOLITES = ["glucose", "lactate"]


def matrix(pattern):
    """A simulated matrix with samples as rows, a label, and two named metabolites at its end."""
    names = [*(pattern.format(k) for k in range(150)), *METABOLITES]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(np.resize([6, 12, 9, 9], 152), 1, (40, 152)), columns=names)
    table[METABOLITES] = rng.normal(9, 1, (40, 2))
    table.insert(0, "sample", [f"S{k}" for k in range(40)])
    table.insert(1, "age", rng.uniform(7, 11, 40))
    table.insert(2, "Yield", rng.uniform(300, 900, 40))
    return table.assign(status=["Tumor", "Normal"] * 20)


def set_aside(found):
    return [name for each in found if each.code == "unlike-names" for name in each.items]


@pytest.mark.parametrize("pattern", ["C18_{:04}", "hsa-miR-{}"])
def test_they_are_named_and_keep_makes_them_features(pattern):
    table = matrix(pattern)
    assert set_aside(ps.read(table, assay="log").notices) == METABOLITES
    kept = ps.scan(table, assay="log", label="status", keep=METABOLITES)
    assert kept.data.n_features == 152
    assert not set_aside(kept.warnings)


def test_a_covariate_that_is_vouched_for_stays_a_sample_column():
    table = matrix("hsa-miR-{}")
    found = ps.scan(table, assay="log", label="status", covariates=METABOLITES, keep=METABOLITES)
    assert found.data.n_features == 150
    assert not set_aside(found.warnings)
