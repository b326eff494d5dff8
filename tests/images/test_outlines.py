"""Training and predicting with the lesion that was marked."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import panelsmith as ps
from panelsmith.io.images.outlines import outline_of, with_boxes
from panelsmith.model import lesion

TWO = {"label": "class", "positive": "tall", "folds": 3, "repeats": 1, "permutations": 0}


def write_decoys(folder, n, seed):
    """Simulate scans with a tall and a wide lesion each, so that only the mask tells the class."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:64, :96]
    boxes = {}
    for name in ("tall", "wide"):
        (folder / name).mkdir(parents=True)
        for k in range(n):
            x = rng.gamma(12, 12, rows.shape)
            stem = f"{name}-{seed}-{k:02}"
            places = zip(
                rng.integers(14, 50, 2),
                rng.permutation([24, 72]) + rng.integers(-9, 9, 2),
                strict=True,
            )
            for kind, (row, column) in zip(("tall", "wide"), places, strict=True):
                down, across = (12, 5) if kind == "tall" else (5, 12)
                inside = np.hypot((rows - row) / down, (columns - column) / across) < 1
                x[inside] *= 0.15 if kind == "tall" else 0.6
                if kind == name:
                    Image.fromarray(inside).save(folder / name / f"{stem}_mask.png")
                    boxes[stem] = lesion.bounds(inside)
            Image.fromarray(x.clip(0, 255).astype(np.uint8)).save(folder / name / f"{stem}.png")
    return pd.DataFrame(boxes, ["x_min", "y_min", "x_max", "y_max"]).T.rename_axis("id")


@pytest.fixture(scope="module", params=["cnn", "pretrained"])
def outlined(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outlined")
    write_decoys(folder / "scans", 18, 0)
    (folder / "scans/tall/tall-0-00_mask.png").unlink()
    options = {"model": "cnn", "image_size": 16, "epochs": 10, "batch_size": 8}
    if request.param == "pretrained":
        options = {"backbone": request.getfixturevalue("backbone")}
    return ps.classify(
        folder / "scans", outlines=True, out=folder / "out", **TWO, **options
    ), folder


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new-outlined")
    return folder, write_decoys(folder, 6, 1)


def test_the_marked_lesion_decides_and_the_report_cautions(outlined):
    result, folder = outlined
    assert result.metrics["auc"].value > 0.95
    assert [each.sample for each in result.data.excluded] == ["tall-0-00"]
    page = (folder / "out/report.html").read_text("utf-8")
    assert "may have known the diagnosis" in page
    if result.images.backbone:
        assert "BI-RADS features orientation" in page
        medians = result.images.shapes[0].medians
        assert medians["tall"] == pytest.approx(np.log(23 / 9), abs=0.1) == -medians["wide"]


def test_a_box_serves_as_a_mask_does_and_an_unmarked_image_gets_no_call(outlined, new, tmp_path):
    model = outlined[1] / "out"
    folder = shutil.copytree(new[0], tmp_path / "new", ignore=shutil.ignore_patterns("*_mask*"))
    boxes = new[1].astype(float)
    boxes.loc["wide-1-00"] = np.nan
    by_box = ps.predict(model, folder, samples=boxes.reset_index(), outlines=True)
    by_box = by_box.set_index("sample")
    by_mask = ps.predict(model, new[0]).set_index("sample")["call"]
    assert (by_mask == by_mask.index.str[:4]).all()
    assert by_box.loc["wide-1-00", "call"] == "no call"
    assert by_box.loc["wide-1-00", "flag"] == "no lesion is marked on the image"
    assert by_box["call"].drop("wide-1-00").equals(by_mask.drop("wide-1-00"))


def test_a_validation_repeats_the_caution(outlined, new):
    found = ps.validate(outlined[1] / "out", new[0], label="class")
    assert found.metrics["auc"].value > 0.95
    assert "outlines" in [notice.code for notice in found.warnings]


def test_training_without_any_outline_says_how_to_give_them(new_scans):
    with pytest.raises(ps.InputError, match="no lesion is marked"):
        ps.classify(new_scans, label="class", positive="malignant", model="cnn", outlines=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"X1": 30, "Y1": 10, "X2": 50, "Y2": 20},
        {"Left": 50, "Top": 20, "Right": 30, "Bottom": 10},
        {"bbox_x": 30, "bbox_y": 10, "bbox_width": 20, "bbox_height": 10},
    ],
)
def test_boxes_are_read_under_their_usual_names(new, columns):
    cohort = ps.read(new[0], samples=pd.DataFrame({"id": new[1].index, **columns}))
    assert with_boxes(cohort, cohort.samples.index)[0].box == (30, 10, 50, 20)


@pytest.mark.parametrize("box", [(0.1, 0.1, 0.4, 0.5), (300, 10, 400, 40), (5, 5, "wide", 20)])
def test_a_box_that_is_not_in_the_images_pixels_is_refused(new, box):
    sheet = pd.DataFrame({"id": new[1].index, **dict(zip(new[1], box, strict=True))})
    cohort = ps.read(new[0], samples=sheet)
    with pytest.raises(ps.InputError, match="in pixels of each image"):
        with_boxes(cohort, cohort.samples.index)


def test_shapes_are_those_of_geometry_however_the_outline_was_drawn(tmp_path):
    def shapes(draw):
        mask = Image.new("L", (512, 400))
        draw(ImageDraw.Draw(mask))
        Image.new("L", mask.size, 90).save(tmp_path / "scan.png")
        mask.save(tmp_path / "scan_mask.png")
        outline = outline_of(ps.read(tmp_path).images["scan"])
        return lesion.shape_features(outline.inside, traced=outline.traced)

    oval = shapes(lambda pen: pen.ellipse((100, 100, 400, 250), 255))
    np.testing.assert_allclose(oval, [np.log(0.5), 1], atol=0.02)
    as_a_line = shapes(lambda pen: pen.ellipse((100, 100, 400, 250), outline=255))
    np.testing.assert_allclose(as_a_line, oval, atol=0.01)
    box = shapes(lambda pen: pen.rectangle((100, 100, 400, 250), 255))
    np.testing.assert_allclose(box, [np.log(0.5), np.nan], atol=0.02)

    def cross(pen):  # its outline is 12 units long, and its hull 4 + 4 * sqrt(2)
        pen.rectangle((200, 50, 300, 350), 255)
        pen.rectangle((100, 150, 400, 250), 255)

    np.testing.assert_allclose(shapes(cross), [0, (4 + 4 * np.sqrt(2)) / 12], atol=0.03)
