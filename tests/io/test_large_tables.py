"""A large table's measurements skip the trip through text, and read as a small table's do."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.io.matrices import bulk

N = 400


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    markers = pd.DataFrame(random.normal(5, 1, (N, 12)).round(3)).add_prefix("m").astype(object)
    markers.iloc[300, 3] = None
    markers.iloc[310, 4] = "<0.5"
    described = {
        "sample": [f"S{i}" for i in range(N)],
        "status": np.where(markers["m0"] + random.normal(size=N) > 5, "case", "control"),
        "mouse": np.arange(N) // 2,
        "age": random.uniform(40, 80, N).round(1),
    }
    return pd.DataFrame(described).join(markers).assign(arm=random.choice(["a", "b"], N))


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(bulk, "LARGE", 0)


def with_a_word(table):
    table.loc[350, "m7"] = "clotted"
    return table


def with_units(table):
    return pd.concat([pd.DataFrame({"m1": ["(ng)"]}), table])[table.columns]


def with_means(table):
    return pd.concat([table, table[["age", "m0", "m1"]].astype(float).mean().to_frame().T])


def pasted_twice(table):
    header = pd.DataFrame([table.columns], columns=table.columns)
    return pd.concat([table[:250], header, table[250:]])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("edit", [pd.DataFrame, with_a_word, with_units, with_means, pasted_twice])
def test_it_gives_the_same_cohort(table, edit, suffix, tmp_path, monkeypatch):
    path = tmp_path / f"table.{suffix}"
    getattr(edit(table).astype("string"), f"to_{suffix}")(path, index=False)
    small = ps.read(path)
    monkeypatch.setattr(bulk, "LARGE", 0)
    found = ps.read(path)
    np.testing.assert_array_equal(found.values, small.values)
    pd.testing.assert_frame_equal(found.features, small.features)
    pd.testing.assert_frame_equal(found.samples, small.samples[found.samples.columns])
    assert (found.notices, found.excluded) == (small.notices, small.excluded)


def test_the_sheet_keeps_what_describes_the_samples(table, large):
    assert list(ps.read(table).samples) == ["sample", "status", "mouse", "age", "arm"]


def test_a_filter_can_name_a_measurement(table, large):
    assert len(ps.read(table, where="M2>5.5").samples) == (table["m2"] > 5.5).sum()


def test_a_measurement_can_be_a_covariate_of_a_cohort_read_before(table, large):
    table = table.drop(columns="mouse")
    options = {"covariates": "m0", "linear_covariates": True, "permutations": 0, "jobs": 1}
    found = ps.classify(ps.read(table), label="status", **options)
    assert found.metrics["auc_clinical"].value > 0.7
    scored = found.model.predict(table)
    assert np.corrcoef(scored["probability_case"], table["m0"].astype(float))[0, 1] > 0.8
