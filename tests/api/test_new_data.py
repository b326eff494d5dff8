"""New samples are held against those of training: wrong scales stop, clean files pass."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from support import clean_cohorts

import panelsmith as ps

QUICK = {"model": "lasso", "folds": 3, "repeats": 1, "jobs": 1, "permutations": 0}
RADIUS = "worst radius"


def as_format_1(model):
    profile = replace(model.frozen.profile, ranges=None, covariate_ranges=None)
    return ps.Model(replace(model.frozen, profile=profile))


@pytest.fixture(scope="module")
def cytology():
    """The Wisconsin data, split into training and new patients, and a model of five markers."""
    data = load_breast_cancer(as_frame=True)
    table = data.data[[RADIUS, "worst texture", "worst smoothness", "area error", "worst symmetry"]]
    table = table.assign(diagnosis=data.target_names[data.target])
    table = table.set_axis([f"WI-{row}" for row in table.index]).rename_axis("sample")
    model = ps.classify(table[::2], label="diagnosis", c=1, **QUICK).model
    return model, table[1::2].copy()


@pytest.fixture(params=["format 2", "format 1"])
def model(request, cytology):
    return cytology[0] if request.param == "format 2" else as_format_1(cytology[0])


@pytest.mark.parametrize("factor", [0.1, 10, 1000])
def test_a_marker_in_another_unit_is_refused_by_name(model, cytology, factor):
    new = cytology[1].assign(**{RADIUS: cytology[1][RADIUS] * factor})
    with pytest.raises(ps.InputError, match=f"'{RADIUS}' is mostly.*--allow-shift"):
        model.predict(new)
    with pytest.raises(ps.InputError, match="not on the scale of training"):
        ps.validate(model, new, label="diagnosis")
    assert model.predict(new, allow_shift=True)["call"].ne("no call").all()


@pytest.mark.parametrize("diagnosis", ["benign", "malignant"])
def test_a_file_of_one_class_is_scored_as_within_a_mixed_one(model, cytology, diagnosis):
    new = cytology[1]
    own = (new["diagnosis"] == diagnosis).to_numpy()
    table = model.predict(new[own])
    assert table["call"].tolist() == model.predict(new)["call"][own].tolist()
    assert table["call"].ne("no call").all()


def test_each_odd_sample_has_its_reason_in_its_row(model, cytology):
    new = cytology[1][:30].copy()
    new.loc[new.index[0], RADIUS] = 150
    new.loc[new.index[1], model.features] *= 100
    new.loc[new.index[2], "worst texture"] = -31.5
    table = model.predict(new)
    assert table["call"][:3].tolist() == ["malignant", "no call", "no call"]
    assert table["flag"][0].startswith(f"extreme: {RADIUS} is 150")
    assert table["flag"][1].startswith("most of the panel")
    assert "negative" in table["flag"][2]
    assert table["flag"][3:].isna().all()
    assert model.predict(new[1:2])["call"][0] == "no call"


def test_logged_values_are_not_scored_by_a_model_of_unlogged_ones():
    rng = np.random.default_rng(0)
    status = np.repeat(["Tumor", "Normal"], 20)
    logged = rng.normal(rng.uniform(8, 12, (200, 1)), 0.4, (200, 40))
    logged[:8, :20] += 1.5
    ids = pd.Index([f"s{k}" for k in range(40)], name="sample")
    genes = [f"ENSG{k:011}" for k in range(200)]
    sheet = pd.DataFrame({"status": status}, ids).reset_index()
    raw = pd.DataFrame(2**logged, genes, ids)
    model = ps.classify(raw, samples=sheet, label="status", assay="rpkm", **QUICK).model
    assert model.predict(raw, assay="rpkm")["call"].tolist() == status.tolist()
    with pytest.raises(ps.InputError, match="not on the scale"):
        model.predict(np.log2(raw), assay="rpkm")
    assert model.predict(np.log2(raw)[["s0"]], assay="rpkm")["call"][0] == "no call"


def patients(n, seed, first_id, years):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(),
            "receptor": rng.lognormal(4, 1.2, n).round() * (rng.random(n) > 0.2),
            "treated": rng.integers(0, 2, n),
        },
        pd.Index([str(first_id + 3 * k) for k in range(n)], name="id"),
    )
    event = rng.exponential(8 * np.exp(table["treated"] - 0.5 + np.log1p(table["receptor"]) / 9))
    end = rng.uniform(years / 2, years, n)
    return table.assign(t=np.minimum(event, end), dead=1 * (event < end))


@pytest.fixture(scope="module")
def signature():
    options = {"time": "t", "event": "dead", "covariates": "age", "c": 10, "keep": "treated"}
    return ps.survival(patients(300, 0, 10_000, 20), **options, **QUICK).model


@pytest.mark.parametrize(
    ("column", "change"),
    [("age", lambda x: x * 365), ("receptor", lambda x: x / 1000), ("treated", lambda x: x + 1)],
)
def test_a_covariate_an_amount_with_zeros_and_a_code_are_checked_too(signature, column, change):
    new = patients(100, 1, 50_000, 20)
    with pytest.raises(ps.InputError, match=f"'{column}' is mostly"):
        signature.predict(new.assign(**{column: change(new[column])}))


@pytest.mark.parametrize("years", [3, 10])
def test_months_are_not_taken_for_years_however_short_the_follow_up(signature, years):
    new = patients(200, 1, 50_000, years)
    outcome = {"time": "t", "event": "dead"}
    right = ps.validate(signature, new, **outcome)
    months = new.assign(t=12 * new["t"])
    with pytest.raises(ps.InputError, match=r"time units seem to differ.*--training-unit"):
        ps.validate(signature, months, **outcome)
    told = ps.validate(signature, months, time_unit="months", training_unit="years", **outcome)
    assert told.predictions["time"].tolist() == pytest.approx(right.predictions["time"].tolist())


def test_numbers_that_two_cohorts_share_are_asked_about_unless_the_values_tell(signature):
    outcome = {"time": "t", "event": "dead"}
    other = patients(200, 1, 10_600, 20)
    with pytest.raises(ps.InputError, match=r"100 of 200 samples.*--shared-ids different"):
        ps.validate(signature, other, **outcome)
    assert ps.validate(signature, other, shared_ids="different", **outcome).data.n_samples == 200
    assert ps.validate(signature, other, shared_ids="same", **outcome).data.n_samples == 100

    training = patients(300, 0, 10_000, 20)
    again = training[~training.duplicated(["receptor", "treated"], keep=False)][:20]
    found = ps.validate(signature, pd.concat([again, other[100:]]), **outcome)
    assert (found.n_trained_on, found.data.n_samples) == (20, 100)


def test_clean_cohorts_of_any_shape_are_not_refused_and_get_their_calls():
    calls = []
    for training, files in clean_cohorts(8):
        fitted = ps.classify(training, label="status", assay="table", c=1, **QUICK).model
        for each in (fitted, as_format_1(fitted)):
            calls += [each.predict(new, assay="table")["call"] for new in files]
    assert pd.concat(calls).eq("no call").mean() < 0.01
