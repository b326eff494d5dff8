"""Accuracy on the ultrasound sets in PANELSMITH_DATA: python benchmarks/ultrasound.py [PART...]

The parts are hospitals, scanners, busi, network and marks. The first run embeds every image, which
takes about six minutes of one core.
"""

import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import DATA
from PIL import Image, ImageDraw

import panelsmith as ps
from panelsmith.io.images.outlines import outline_of
from panelsmith.model.lesion import bounds

ROOT = DATA / "ultrasound"
HOSPITALS = {  # folder, sheet, and the column of diagnoses
    "busi": ("busi/Dataset_BUSI_with_GT", None, "class"),
    "usg": ("breast_lesions_usg/images", "breast_lesions_usg/clinical.csv", "Classification"),
    "uclm": ("bus_uclm/images", "bus_uclm/samples.tsv", "label"),
}
BUSI = ROOT / HOSPITALS["busi"][0]
MALIGNANT = {"label": "truth", "positive": "malignant", "negative": "benign"}
QUICK = {"permutations": 0, "repeats": 1}


@cache
def read(name):
    """Read one hospital's lesions, with their diagnoses in one column."""
    folder, sheet, column = HOSPITALS[name]
    cohort = ps.read(ROOT / folder, samples=sheet and ROOT / sheet, rename=f"{column}=truth")
    return ps.read(cohort, where="truth=benign,malignant")


def trained_on(names, **options):
    return ps.classify({name: read(name) for name in names}, **MALIGNANT, **QUICK, **options)


def show(title, metrics, *keys):
    figures = (f"{k} {m.value:.3f} ({m.low:.2f}-{m.high:.2f})" for k in keys for m in [metrics[k]])
    print(f"{title}: {', '.join(figures)}", flush=True)


def box_of(image):
    """Give the bounds of an image's main lesion. The images are of the outlines' own size."""
    return bounds(outline_of(image).inside)


def hospitals():
    """Leave each hospital out in turn."""
    for options in ({"outlines": True}, {}):
        result = trained_on(HOSPITALS, **options)
        for each in result.record.cohorts:
            show(f"{each.name} left out, {options}", each.metrics, "auc", "balanced_accuracy")


def scanners():
    """Train on two hospitals, and meet the third as it is and after ``adapt``."""
    for options in ({"outlines": True}, {}):
        for name in HOSPITALS:
            model = trained_on([other for other in HOSPITALS if other != name], **options).model
            cohort = read(name)
            as_it_is = ps.validate(model, cohort, **MALIGNANT, allow_shift=True)
            show(f"{name}, {options}", as_it_is.metrics, "auc", "balanced_accuracy")
            found = ps.validate(ps.adapt(model, cohort).model, cohort, **MALIGNANT)
            show("  after adapt", found.metrics, "auc", "balanced_accuracy")
            if found.cases:
                show("  by patient", found.cases.metrics, "auc", "balanced_accuracy")
            if options and name != "busi":
                boxed(model, cohort)


def boxed(model, cohort):
    """Validate with each mask replaced by its bounding box."""
    with tempfile.TemporaryDirectory() as folder:
        sheet = cohort.samples.filter(["truth", "patient"])
        for sample in sheet.index:
            image = cohort.images[sample]
            Path(folder, image.path.name).symlink_to(image.path)
            sheet.loc[sample, ["x_min", "y_min", "x_max", "y_max"]] = box_of(image)
        found = ps.validate(model, folder, samples=sheet.reset_index(), **MALIGNANT)
    show("  with boxes", found.metrics, "auc", "balanced_accuracy")


def busi():
    """Cross-validate within BUSI, and take its model to the other hospitals."""
    start = time.process_time()
    result = ps.classify(BUSI, label="class", positive="malignant", negative="rest")
    show("malignant against the rest", result.metrics, "auc", "sensitivity", "specificity")
    print(f"  {time.process_time() - start:.0f} CPU seconds")
    show("  without marks", result.marks.without_marks, "auc")
    show("  with marks", result.marks.with_marks, "auc")
    for name in ("usg", "uclm"):
        found = ps.validate(result.model, read(name), **MALIGNANT)
        show(f"  in {name}", found.metrics, "auc", "balanced_accuracy")


def network():
    """Cross-validate the network from scratch within BUSI."""
    result = ps.classify(BUSI, label="class", model="cnn", positive="benign", negative="normal")
    show("benign against normal", result.metrics, "auc", "accuracy", "f1", "balanced_accuracy")


def marks():
    """Give unmarked images coins for classes, and draw marks on 80% of one and 20% of the other."""
    rng = np.random.default_rng(0)
    cohort = read("usg")
    coins = rng.permutation(len(cohort.samples)) % 2
    with tempfile.TemporaryDirectory() as folder:
        for sample, coin in zip(cohort.samples.index, coins, strict=True):
            image = cohort.images[sample]
            picture = Image.open(image.path)
            if rng.random() < (0.8 if coin else 0.2):
                left, top, right, bottom = box_of(image)
                pen = ImageDraw.Draw(picture)
                for x in (left, right):
                    pen.text((x, (top + bottom) / 2), "+", 255, anchor="mm", font_size=16)
                pen.text((10, picture.height - 20), "LT UOQ 1.2 cm", 255)
            picture.save(Path(folder, image.path.name))
            for mask in image.masks:
                Path(folder, mask.name).symlink_to(mask)
        sheet = pd.DataFrame({"id": cohort.samples.index, "coin": np.array(["a", "b"])[coins]})
        for options in ({"keep_marks": True}, {}):
            result = ps.classify(
                folder, samples=sheet, label="coin", positive="b", **QUICK, **options
            )
            show(f"simulated marks, {options}", result.metrics, "auc")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hospitals, scanners, busi, network, marks)}
    for asked in sys.argv[1:] or parts:
        parts[asked]()
