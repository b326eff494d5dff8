"""Burned-in calipers, text and Doppler boxes."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import panelsmith as ps
from panelsmith.io.images import marks

OPTIONS = {"label": "class", "positive": "b", "folds": 3, "repeats": 1, "permutations": 0}
DRAWINGS = {
    "calipers": lambda pen: [pen.line(arm, 255) for arm in [(40, 25, 40, 35), (35, 30, 45, 30)]],
    "text": lambda pen: pen.text((20, 50), "LT UOQ", 255),
    "box": lambda pen: pen.rectangle((15, 12, 80, 60), outline=220),
}


def tissue(rng):
    """Simulate speckle, which is smeared from side to side."""
    speckle = gaussian_filter(rng.normal(size=(72, 96)), (0.8, 2.5))
    return Image.fromarray((90 + 110 * speckle).clip(0, 255).astype(np.uint8))


def write_marked(folder, n_marked, n=30):
    """Simulate two classes of the same tissue, with a logo on all and marks on some."""
    rng = np.random.default_rng(0)
    for name, count in zip("ab", n_marked, strict=True):
        (folder / name).mkdir(parents=True)
        for k in range(n):
            image = tissue(rng)
            pen = ImageDraw.Draw(image)
            pen.text((60, 2), "ACME", 255)
            for draw in DRAWINGS.values() if k < count else []:
                draw(pen)
            image.save(folder / name / f"{name}{k:02}.png")
    return folder


@pytest.mark.parametrize("scale", [1, 8])
@pytest.mark.parametrize("draw", DRAWINGS.values(), ids=DRAWINGS)
def test_a_mark_is_erased_and_clean_tissue_is_left_alone(draw, scale):
    small = tissue(np.random.default_rng(1))
    size = (256, 192) if scale == 1 else (768, 576)
    clean = small.resize(size, Image.Resampling.BICUBIC)
    ink = Image.new("L", (256, 192))
    draw(ImageDraw.Draw(ink))
    marked = Image.fromarray(np.maximum(clean, ink.resize(size, Image.Resampling.NEAREST)))
    before, after = (
        np.square(np.subtract(image, clean, dtype=float)).sum()
        for image in (marked, marks.erased(marked))
    )
    assert after < 0.05 * before
    assert marks.erased(clean) is clean


def test_marks_that_go_with_the_class_are_named_and_are_not_the_signal(backbone, tmp_path):
    folder = write_marked(tmp_path / "scans", (5, 25))
    kept = ps.classify(folder, backbone=backbone, keep_marks=True, **OPTIONS)
    result = ps.classify(folder, backbone=backbone, out=tmp_path / "out", **OPTIONS)
    assert kept.metrics["auc"].low > 0.6
    assert result.metrics["auc"].low < 0.5
    assert result.marks.shares == pytest.approx({"a": 5 / 30, "b": 25 / 30})
    assert kept.marks.without_marks["auc"].low < 0.5
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert page.index("go with the class by themselves") < page.index("With and without marks")


def test_marks_that_coincide_with_the_class_get_the_strongest_caution(tmp_path):
    quick = {"model": "cnn", "epochs": 1, "image_size": 16}
    folder = write_marked(tmp_path / "scans", (0, 18), 18)
    result = ps.classify(folder, **quick, **OPTIONS)
    (caution,) = (each for each in result.warnings if each.code == "burned-in-marks")
    assert "Export the images without marks" in caution.message


def test_marks_on_both_classes_alike_are_no_cause_for_a_caution(tmp_path):
    quick = {"model": "cnn", "epochs": 1, "image_size": 16}
    result = ps.classify(write_marked(tmp_path, (9, 9), 18), **quick, **OPTIONS)
    assert result.marks.n_marked == 18
    assert "burned-in-marks" not in [each.code for each in result.warnings]


def test_the_marks_that_a_hospital_lists_are_found(data):
    folder = data / "ultrasound/bus_uclm"
    cohort = ps.read(folder / "images", samples=folder / "samples.tsv")
    strokes = np.array([cohort.images[sample].strokes for sample in cohort.samples.index])
    found = pd.Series(marks.marked(strokes, np.zeros(len(strokes), int)), cohort.samples.index)
    shares = found.groupby(cohort.samples["marks"]).mean()
    assert shares["Yes"] > 0.8
    assert shares["No"] < 0.2  # a pointer or a Doppler box is not always listed
