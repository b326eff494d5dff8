"""Values at a detection limit: read as numbers, levelled inside the folds, and frozen."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import panelsmith as ps
from panelsmith import assays
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.leveling import Leveling

QUICK = {"label": "status", "permutations": 0, "repeats": 1, "jobs": 1}


def table(n=80, seed=0):
    """Simulated: `marker` is raised in tumours, and `noise` is not."""
    rng = np.random.default_rng(seed)
    tumour = np.arange(n) % 2 == 1
    columns = {
        "status": np.where(tumour, "Tumor", "Normal"),
        "marker": (10 + 4 * tumour + rng.normal(size=n)).round(2).astype(str),
        "noise": (10 + rng.normal(size=n)).round(2).astype(str),
    }
    ids = pd.Index([f"P{seed}x{3 * i}" for i in range(n)], name="sample")
    return pd.DataFrame(columns, ids, dtype=object)


def sides(cohort, feature):
    at = cohort.features.index.get_indexer([feature])
    found = assays.of(cohort).censoring(cohort, at)
    return np.flatnonzero(found.below).tolist(), np.flatnonzero(found.above).tolist()


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("low", "high", "separator"),
    [("<0.5", ">5000", ","), ("*0.5", "**5000", "\t"), ("\u2264 0,5", ">= 5000", ";")],
)
def test_a_stated_limit_is_its_number(tmp_path, low, high, separator, turned):
    frame = table(12).drop(columns="status")
    if separator == ";":
        frame = frame.map(lambda cell: cell.replace(".", ","))
    frame.iloc[[0, 5], 0] = [low, high]
    (frame.T.rename_axis("gene") if turned else frame).to_csv(tmp_path / "a.txt", sep=separator)
    cohort = ps.read(tmp_path / "a.txt")
    assert cohort.values[0, [0, 5]].tolist() == [0.5, 5000]
    assert sides(cohort, "marker") == ([0], [5])
    assert sides(cohort, "noise") == ([], [])


def test_limits_are_found_in_a_large_file(tmp_path):
    frame = pd.DataFrame(
        np.random.default_rng(0).lognormal(3, 1, (4000, 12)).round(3), dtype=object
    )
    frame.iloc[3900, [2, 7]] = ["<0.25", "> ULOQ"]
    frame.rename(index="G{}".format, columns="S{}".format).to_csv(
        tmp_path / "a.csv", index_label="gene"
    )
    cohort = ps.read(tmp_path / "a.csv")
    assert cohort.values[3900, 2] == 0.25
    assert sides(cohort, "G3900") == ([2], [7])


def test_words_among_categories_and_ranges_stay_what_they_are():
    frame = table(20).assign(
        age_group=["<50", ">=50"] * 10,
        virus=["Detected", "Not detected", "Undetermined", "Detected"] * 5,
        grade=["1", "2", "3", "Undetermined"] * 5,
    )
    cohort = ps.read(frame)
    assert {"age_group=<50", "virus=Not detected"} <= set(cohort.features.index)
    grade = cohort.values[cohort.features.index.get_loc("grade")]
    assert_array_equal(grade[:4], [1, 2, 3, np.nan])


@pytest.mark.parametrize("word", ["Undetermined", "No Ct", "not detected"])
def test_no_amplification_is_a_late_cycle(word):
    frame = table()
    frame["marker"] = (frame["marker"].astype(float) + 18).round(2).astype(str).astype(object)
    frame.iloc[[1, 3], 1] = word
    result = ps.classify(frame, model="lasso", **QUICK)
    assert sides(ps.read(frame), "marker") == ([], [1, 3])
    assert result.record.metrics["auc"].value > 0.95


def test_a_limit_that_goes_with_the_class_is_no_signal():
    frame = table(120).drop(columns="marker")
    low = frame["noise"].astype(float) < 11
    frame.loc[low, "noise"] = np.where(frame["status"][low] == "Tumor", "*10.9", "*10.7")
    printed = frame.assign(noise=frame["noise"].str.lstrip("*"))
    aucs = [
        ps.classify(each, model="boosting", max_panel=0, **QUICK).record.metrics["auc"].value
        for each in (printed, frame)
    ]
    assert aucs[0] > 0.9
    assert aucs[1] < 0.65


def test_held_out_limits_change_nothing_in_training():
    frame = table(20)
    frame.iloc[[0, 1, 2], 1] = ["<9.5", "<LOD", ">ULOQ"]
    changed = frame.copy()
    changed.iloc[15:, 1] = ["<12.001", ">12.501", "0.001", "900", "<LOD"]
    seen = []
    for cohort in map(ps.read, (frame, changed)):
        features = np.arange(2)
        leveling = Leveling(features, assays.of(cohort).censoring(cohort, features), 0.0)
        seen.append(leveling.learn(Matrix.of(cohort.values), np.arange(15)).x.raw(features))
    assert_array_equal(seen[0][:, :15], seen[1][:, :15])
    assert seen[1][0, [1, 17, 19]].tolist() == [9.5] * 3
    assert seen[1][0, 18] == seen[1][0, 2] == seen[1][0, :15].max()


def test_a_saved_model_levels_one_new_patient_as_training_did(tmp_path):
    frame = table()
    frame.iloc[[0, 2, 1], 1] = ["<9", "<9.5", ">15"]
    ps.convert(frame, out=tmp_path / "a.h5ad")
    ps.classify(tmp_path / "a.h5ad", model="lasso", features="marker", out=tmp_path / "m", **QUICK)

    def probability(cell):
        new = pd.DataFrame({"sample": ["new"], "marker": [cell]})
        return ps.predict(tmp_path / "m", new)["probability_Tumor"].item()

    assert_allclose([probability(cell) for cell in ("<0.5", "<LOD", "3")], probability("9.5"))
    assert_allclose([probability(cell) for cell in (">5000", "OOR >")], probability("15"))
    assert probability("9.5") < probability("12") < probability("15")


def test_a_model_that_met_no_limit_takes_its_lowest_value_for_one():
    frame = table()
    model = ps.classify(frame, model="lasso", features="marker", **QUICK).model
    lowest = min(frame["marker"], key=float)
    new = pd.DataFrame({"sample": ["a", "b", "c"], "marker": ["<LOD", lowest, "14"]})
    first, second, _ = model.predict(new)["probability_Tumor"]
    assert first == pytest.approx(second)
