"""Several folders as studies, and a model in a new scanner."""

import numpy as np
import pytest
from PIL import Image

import panelsmith as ps

OPTIONS = {"label": "class", "positive": "malignant", "folds": 3, "permutations": 0}


def write_scanner(folder, counts, seed, gain):
    """Simulate a scanner whose ``gain`` scales all tissue. Malignant lesions are darker."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:48, :60]
    for (name, darkness), n in zip({"benign": 0.7, "malignant": 0.45}.items(), counts, strict=True):
        for k in range(n):
            (folder / name).mkdir(parents=True, exist_ok=True)
            row, column = rng.uniform([12, 12], [36, 48])
            inside = np.hypot(rows - row, columns - column) < 11
            x = gain * rng.gamma(30, 6, rows.shape) * np.where(inside, darkness, 1)
            Image.fromarray(x.clip(0, 255).astype(np.uint8)).save(
                folder / f"{name}/{name}{seed}-{k}.png"
            )
            Image.fromarray(inside).save(folder / f"{name}/{name}{seed}-{k}_mask.png")
    return folder


def accuracy(table):
    return np.mean(
        [sample.startswith(call) for sample, call in table[["sample", "call"]].to_numpy()]
    )


@pytest.fixture(scope="module")
def scanners(tmp_path_factory):
    root = tmp_path_factory.mktemp("scanners")
    designs = {
        "north": ((20, 10), 1, 1.0),
        "south": ((10, 20), 2, 0.85),
        "bright": ((15, 15), 3, 1.35),
    }
    return {name: write_scanner(root / name, *design) for name, design in designs.items()}


@pytest.fixture(scope="module")
def of_two(scanners, backbone, tmp_path_factory):
    out = tmp_path_factory.mktemp("of-two")
    data = [scanners["north"], scanners["south"]]
    return ps.classify(data, backbone=backbone, outlines=True, out=out, **OPTIONS), out


def test_folders_are_studies_that_are_left_out_in_turn(of_two):
    result, _ = of_two
    assert result.procedure.split == "study"
    assert [fold.name for fold in result.folds] == ["north", "south"]
    assert min(fold.score for fold in result.folds) > 0.9
    assert accuracy(result.predictions) > 0.8


def test_a_new_scanner_is_scored_with_a_caution_and_called_rightly_after_adapt(
    of_two, scanners, tmp_path
):
    as_it_is = ps.predict(of_two[1], scanners["bright"])
    assert as_it_is["probability_malignant"].notna().all()
    assert "changed-scale" in [each.code for each in as_it_is.attrs["warnings"]]
    ps.adapt(of_two[1], scanners["bright"], out=tmp_path / "adapted")
    assert "image features was learned" in (tmp_path / "adapted/report.html").read_text("utf-8")
    later = write_scanner(tmp_path / "later", (8, 8), 4, 1.35)
    assert accuracy(ps.predict(of_two[1], later)) < 0.7
    table = ps.predict(tmp_path / "adapted", later)
    assert accuracy(table) > 0.85


def test_images_without_an_outline_teach_no_scale(of_two, tmp_path):
    masks = sorted(write_scanner(tmp_path, (8, 8), 4, 1.35).glob("*/*_mask.png"))
    masks[0].unlink()
    assert ps.adapt(of_two[1], tmp_path).scales[0].n_samples == 15
    for path in masks[1:]:
        path.unlink()
    with pytest.raises(ps.InputError, match="under 5 images that the model can score"):
        ps.adapt(of_two[1], tmp_path)
    assert set(ps.predict(of_two[1], tmp_path)["call"]) == {"no call"}
    with pytest.raises(ps.InputError, match="no lesion is marked"):
        ps.validate(of_two[1], tmp_path, label="class")


def test_a_validation_adapts_without_reading_an_outcome(of_two, scanners):
    cohort = ps.read(scanners["bright"])
    found = ps.validate(of_two[1], cohort, label="class")
    assert [each.from_these for each in found.adapted] == [True]
    assert found.metrics["balanced_accuracy"].value > 0.85
    cohort.samples["class"] = np.random.default_rng(0).permutation(cohort.samples["class"])
    shuffled = ps.validate(of_two[1], cohort, label="class")
    column = "probability_malignant"
    assert shuffled.predictions[column].equals(found.predictions[column])


@pytest.mark.parametrize("model", ["pretrained", "cnn"])
def test_a_scanner_that_goes_with_the_class_earns_nothing(model, request, tmp_path):
    folders = []
    for seed, gain, n_cases in [(5, 1.0, 6), (6, 0.5, 24)]:
        folder = write_scanner(tmp_path / f"site{seed}", (30, 0), seed, gain)
        (folder / "malignant").mkdir()
        for k in range(n_cases):
            for path in folder.glob(f"benign/benign{seed}-{k}[._]*"):
                path.rename(folder / "malignant" / path.name)
        folders.append(folder)
    options = {"epochs": 2, "image_size": 16}
    if model == "pretrained":
        options = {"backbone": request.getfixturevalue("backbone")}
    result = ps.classify(folders, split="cv", repeats=1, **options, **OPTIONS)
    held = result.predictions
    by_scanner = held["probability_malignant"].groupby(held["sample"].str[6]).mean()
    assert result.metrics["auc"].low < 0.5
    assert np.ptp(by_scanner) < 0.2  # their shares of cases are 0.2 and 0.8


def test_a_networks_scores_are_brought_to_their_scale_at_home(scanners, tmp_path):
    options = {"model": "cnn", "image_size": 16, "epochs": 8, "batch_size": 8}
    home = write_scanner(tmp_path / "home", (20, 20), 7, 1.0)
    result = ps.classify(home, **options, **OPTIONS)
    controls = ps.read(scanners["bright"], where="class=benign")
    adapted = ps.adapt(result.model, controls, controls=True, out=tmp_path / "adapted")
    at_home = result.predictions.query("observed == 'benign'")["probability_malignant"]
    here = ps.predict(tmp_path / "adapted", controls)["probability_malignant"]
    log_odds = [np.log(p / (1 - p)) for p in (at_home, here)]
    assert log_odds[1].mean() == pytest.approx(log_odds[0].mean(), abs=log_odds[0].std())
    assert list(adapted.scale["feature"]) == ["score 1"]


@pytest.mark.parametrize("kind", ["pretrained", "cnn"])
def test_recalibration_moves_the_cut_off_and_keeps_the_ranking(kind, request, scanners, tmp_path):
    if kind == "cnn":
        model = ps.classify(scanners["bright"], image_size=16, epochs=8, **OPTIONS).model
    else:
        model = request.getfixturevalue("of_two")[0].model
    here = write_scanner(tmp_path / "here", (16, 16), 8, 0.7)
    with pytest.raises(ps.InputError, match="--keep-weights"):
        ps.recalibrate(model, here, label="class")
    options = {"keep_weights": True, "threshold": "sensitivity:0.99", "permutations": 0}
    ps.recalibrate(model, here, label="class", out=tmp_path / "out", **options)
    assert "marker" not in (tmp_path / "out/report.html").read_text("utf-8").lower()
    before = ps.validate(model, here, label="class").predictions["probability_malignant"]
    after = ps.predict(tmp_path / "out", here)
    assert after["probability_malignant"].rank().equals(before.rank())
    assert (after.loc[after["sample"].str.startswith("malignant"), "call"] == "malignant").all()
    with pytest.raises(ps.InputError, match="trained on"):
        ps.validate(tmp_path / "out", here, label="class")
