"""A multi-cancer test detects, then names the origin. All cohorts are simulated."""

import numpy as np
import pandas as pd
import pytest
from support import codes

import panelsmith as ps

TYPES = ["Colon", "Liver", "Lung"]
OPTIONS = {"label": "type", "negative": "Normal", "origin": True, "threshold": "specificity:0.95"}
OPTIONS |= {"permutations": 0, "repeats": 1, "jobs": 1}


def plasma(seed=0, types=TYPES, specific=2.5):
    """Two markers rise in every cancer, the more so by stage, and one marks each type."""
    rng = np.random.default_rng(seed)
    label = np.repeat([*types, "Normal"], [40] * len(types) + [100])
    stage = np.where(label == "Normal", 0, rng.integers(1, 4, len(label)))
    values = rng.normal(size=(len(label), 10))
    values[:, :2] += 0.8 * stage[:, None]
    for k, name in enumerate(types):
        values[label == name, 2 + k] += specific
    ids = [f"s{seed}-{i}" for i in range(len(label))]
    table = pd.DataFrame(values, ids, [f"m{j}" for j in range(10)])
    stages = np.array([None, "I", "IIA", "III"])[stage]
    return table, pd.DataFrame({"type": label, "Stage": stages}, ids)


def classify(table, sheet, **options):
    return ps.classify(table, samples=sheet, **OPTIONS | options)


def assert_agrees(record, predictions):
    cancers = predictions[predictions["observed"] == "cancer"]
    detected = cancers[cancers["call"] == "cancer"]
    first = detected["origin"] == detected["observed_origin"]
    either = first | (detected["second_origin"] == detected["observed_origin"])
    assert record.metrics["origin_accuracy"].value == pytest.approx(first.mean())
    assert record.metrics["origin_top_two_accuracy"].value == pytest.approx(either.mean())
    expected = (cancers["call"] == "cancer").groupby(cancers["observed_origin"]).mean()
    found = {each.name: each.sensitivity.value for each in record.origin.by_type}
    assert found == pytest.approx(expected.to_dict())
    assert (predictions["origin"].notna() == (predictions["call"] == "cancer")).all()


def test_one_model_detects_and_names_in_training_and_in_a_new_cohort(tmp_path):
    result = classify(*plasma(), permutations=19, out=tmp_path / "out")
    assert_agrees(result, result.predictions)
    assert result.metrics["origin_accuracy"].value > 0.85
    assert result.origin.permutation.p == 0.05
    early, _, late = result.origin.by_stage
    assert (early.name, late.name) == ("Stage I", "Stage III")
    assert early.sensitivity.value < late.sensitivity.value
    assert "Sensitivity by type and stage" in (tmp_path / "out/report.html").read_text()
    assert ps.load_result(tmp_path / "out").origin == result.origin

    table, sheet = plasma(seed=1)
    pd.testing.assert_frame_equal(ps.predict(tmp_path / "out", table), result.model.predict(table))
    sheet["type"] = sheet["type"].str.upper()
    checked = ps.validate(
        tmp_path / "out", table, samples=sheet, label="type", out=tmp_path / "new"
    )
    assert_agrees(checked, checked.predictions)
    assert checked.metrics["origin_accuracy"].value > 0.85


def test_types_that_do_not_differ_are_named_at_chance():
    result = classify(*plasma(specific=0), permutations=19, model="lasso")
    accuracy = result.metrics["origin_accuracy"]
    assert accuracy.low < 1 / 3 < accuracy.high
    assert "no-origin-signal" in codes(result)


def test_a_test_folds_rows_do_not_change_what_is_said_of_each_other():
    table, sheet = plasma()
    before = classify(table, sheet, repeats=1).predictions.set_index("sample")
    fold = before.index[before["fold"] == 1]
    table.loc[fold[::2], "m2":] = table.loc[fold[::2], "m2":].to_numpy()[:, ::-1]
    after = classify(table, sheet).predictions.set_index("sample")
    pd.testing.assert_frame_equal(before.loc[fold[1::2]], after.loc[fold[1::2]])


def test_max_panel_limits_the_whole_test_and_two_types_suffice(tmp_path):
    table, sheet = plasma(types=TYPES[:2])
    result = classify(table, sheet, max_panel=4, repeats=2, out=tmp_path / "out")
    assert_agrees(result, result.predictions)
    assert len(ps.load_model(tmp_path / "out").features) <= 4
    assert result.metrics["origin_accuracy"].value > 0.85


def test_origin_needs_controls_and_several_types():
    table, sheet = plasma()
    with pytest.raises(ps.InputError, match="--negative"):
        classify(table, sheet, negative=None, threshold=None)
    with pytest.raises(ps.InputError, match="two or more cancer types"):
        classify(table, sheet, positive="Lung")
    sheet.iloc[:3, 0] = "Thymus"
    with pytest.raises(ps.InputError, match=r"Thymus \(3\)"):
        classify(table, sheet)
