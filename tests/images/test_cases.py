"""One call for the several images of a lesion or of a patient."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import panelsmith as ps

QUICK = {"model": "cnn", "image_size": 16, "epochs": 2, "folds": 3, "label": "class"}


def sheet_of(folder, **columns):
    """Give each two images of a class, in the order of their names, one number."""
    ids = ps.read(folder).samples.index.sort_values()
    pairs = np.arange(len(ids)) // 2
    return pd.DataFrame({"id": ids, **{name: make(pairs) for name, make in columns.items()}})


@pytest.fixture(scope="module")
def paired(simulate_scans, tmp_path_factory):
    return simulate_scans(tmp_path_factory.mktemp("paired"), 36, 3, masks=False)


@pytest.fixture(scope="module")
def by_patient(paired, tmp_path_factory):
    out = tmp_path_factory.mktemp("by-patient")
    sheet = sheet_of(paired, patient=lambda pairs: [f"P{k}" for k in pairs])
    return ps.classify(paired, samples=sheet, positive="malignant", out=out, **QUICK), out, sheet


def test_a_patient_is_called_by_the_mean_log_odds_of_her_images(by_patient):
    result, out, sheet = by_patient
    images = result.predictions.merge(sheet, left_on="sample", right_on="id").groupby("patient")
    patients = pd.read_csv(out / "patients.tsv", sep="\t", index_col="patient")
    expected = images["probability_malignant"].agg(lambda p: logit(p).mean())
    np.testing.assert_allclose(logit(patients["probability_malignant"]), expected, atol=1e-3)
    patients["fold"] = images["fold"].first()
    aucs = [
        roc_auc_score(fold["observed"] == "malignant", fold["probability_malignant"])
        for _, fold in patients.groupby("fold")
    ]
    assert result.cases.metrics["auc"].value == pytest.approx(np.mean(aucs))
    assert "one call for each of 36 patients" in (out / "report.html").read_text("utf-8")
    assert ps.load_result(out).cases == result.cases


def test_one_patients_lesions_are_called_apart_without_her_blank_image(
    by_patient, new_scans, tmp_path
):
    for k, name in enumerate(["benign-1-00", "benign-1-01", "malignant-1-00"]):
        shutil.copy(next(new_scans.glob(f"*/{name}.png")), tmp_path / f"{k}.png")
    for k in (3, 4):
        Image.new("L", (60, 48)).save(tmp_path / f"{k}.png")
    sheet = pd.DataFrame({"file": [f"{k}.png" for k in range(5)], "Lesion ID": [1, 1, 2, 2, 3]})
    table = ps.predict(by_patient[1], tmp_path, samples=sheet.assign(patient="Ada"))
    assert list(table["lesion"]) == ["Ada: 1", "Ada: 1", "Ada: 2", "Ada: 2", "Ada: 3"]
    own = logit(table["probability_malignant"])
    expected = [own[:2].mean()] * 2 + [own[2]] * 2 + [np.nan]
    np.testing.assert_allclose(logit(table["lesion_probability_malignant"]), expected, atol=1e-6)
    assert list(table["lesion_call"][2:]) == [table["call"][2]] * 2 + ["no call"]


def test_a_patient_with_a_malignant_image_counts_as_malignant(by_patient, new_scans):
    sheet = sheet_of(new_scans, patient=lambda pairs: [f"Q{k}" for k in np.roll(pairs, 1)])
    found = ps.validate(by_patient[1], new_scans, samples=sheet, label="class")
    assert (found.cases.n_cases, found.cases.n_mixed) == (8, 2)
    assert (found.patients["observed"] == "malignant").sum() == 5


def test_a_lesions_images_share_a_fold_and_a_call_among_three_classes(simulate_scans, tmp_path):
    folder = simulate_scans(tmp_path, 32, 4, ("benign", "malignant", "normal"), masks=False)
    sheet = sheet_of(folder, lesion=lambda pairs: [f"L{k}" for k in pairs])
    result = ps.classify(folder, samples=sheet, **QUICK)
    images = result.predictions.merge(sheet, left_on="sample", right_on="id").groupby("lesion")
    assert (images["fold"].nunique() == 1).all()
    lesions = result.lesions.set_index("lesion").filter(like="probability")
    geometric = images[list(lesions)].agg(lambda p: np.exp(np.log(p).mean()))
    np.testing.assert_allclose(lesions, geometric.div(geometric.sum(axis=1), axis=0), atol=1e-6)
