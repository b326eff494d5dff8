"""Repeated subjects are kept together, whatever their column is called."""

import numpy as np
import pandas as pd
import pytest
from support import classify, codes

import panelsmith as ps

WHO = np.repeat(np.arange(40), 4)


def visits(**columns):
    """Simulated noise: 40 subjects with four samples each, which are alike."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 30))[WHO] + 0.7 * rng.normal(size=(160, 30))
    ids = [f"s{i}" for i in rng.permutation(160)]
    front = {"sample": ids, "status": np.where(WHO < 20, "Tumor", "Normal"), **columns}
    return pd.DataFrame(front).join(pd.DataFrame(values).add_prefix("m"))


def groups(data, **options):
    return ps.scan(data, label="status", **options).data.n_groups


@pytest.mark.parametrize("name", ["MRN", "pid", "animal", "USUBJID", "record_id", "Tier", "v2"])
@pytest.mark.parametrize("spelling", ["{}", "K-{:03}"])
def test_subjects_are_found_under_any_name(name, spelling):
    found = ps.scan(visits(**{name: [spelling.format(i) for i in WHO]}), label="status")
    assert (found.data.n_groups, found.data.n_features) == (40, 30)


def test_noise_with_repeated_subjects_scores_at_chance():
    found = classify(visits(tag=WHO + 100), model="lasso")
    assert "repeated-subjects" in codes(found)
    assert found.metrics["auc"].low < 0.5 < found.metrics["auc"].high


def test_subjects_are_found_in_the_samples_names():
    assert groups(visits(sample=[f"R{who}_d{i % 4}" for i, who in enumerate(WHO)])) == 40


def test_a_few_animals_with_many_samples_each_are_found():
    rng = np.random.default_rng(1)
    who = np.repeat(np.arange(10), 30)
    values = pd.DataFrame(rng.normal(size=(10, 60))[who] + rng.normal(size=(300, 60)))
    front = {"id": range(300), "status": np.where(who % 2, "Tumor", "Normal"), "tag": who + 1}
    assert groups(pd.DataFrame(front).join(values.add_prefix("m"))) == 10


def test_keep_says_that_a_column_names_no_subjects():
    assert groups(visits(tag=WHO), keep="tag") == 160


@pytest.mark.parametrize("placeholder", ["NL", "unknown", "0"])
@pytest.mark.parametrize("group", [None, "Patient ID #"])
def test_a_placeholder_is_no_patient(placeholder, group):
    names = [f"CRC {i // 2 + 1}" if i < 80 else placeholder for i in range(160)]
    data = visits(**{"Patient ID #": names})
    found = ps.scan(data, label="status", group=group)
    assert found.data.n_groups == 40 + 80
    assert "placeholder-patient" in codes(found)


def test_a_large_hospital_given_as_the_group_stays_one_group():
    assert groups(visits(ward=np.where(WHO % 4, "A", "B")), group="ward") == 2
