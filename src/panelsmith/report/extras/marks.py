"""Whether burned-in marks go with the class, and how the model does with and without them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Ints
from panelsmith.cohort import STUDY
from panelsmith.describe.findings import Findings
from panelsmith.errors import Notice
from panelsmith.prepare.association import Residuals
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Table, Text
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.images import MarkFindings

_MARKS = "calipers, text or Doppler boxes"
_P, _LEAST_STRENGTH = 0.01, 0.1  # of a link with the class that earns a caution
_FEWEST = 5  # images of a part; fewer get no metrics


def compute(predicted: Predicted) -> Findings:
    """Find the images with marks, test that against the class, and measure each part alone."""
    from panelsmith.io.images.marks import marked  # which imports numba

    images = next((each.images for each in predicted.cohort.types.values() if each.images), None)
    if not (images and (classes := predicted.outcome.classes)):
        return Findings()
    samples = predicted.samples
    problem = predicted.problem
    studies = _study_numbers(samples, predicted.study or STUDY)
    has_marks = marked(np.array([images[sample].strokes for sample in samples.index]), studies)
    if not has_marks.any():
        return Findings()
    residuals = Residuals.of(predicted.outcome, problem.y, problem.groups)
    link = residuals.association(has_marks.astype(np.int64), studies)
    present = np.unique(residuals.strata)
    found = MarkFindings(
        n_marked=int(has_marks.sum()),
        shares={classes[k]: float(has_marks[residuals.strata == k].mean()) for k in present},
        p=link.p,
        goes_with_class=link.p < _P and link.strength >= _LEAST_STRENGTH,
        with_marks=_metrics_among(predicted, has_marks),
        without_marks=_metrics_among(predicted, ~has_marks),
    )
    notices = [_caution(found, problem.task.headline)] if found.goes_with_class else []
    return Findings({"marks": found}, notices=notices)


def _study_numbers(samples: pd.DataFrame, column: str) -> Ints:
    if column not in samples:
        return np.zeros(len(samples), np.int64)
    return pd.factorize(samples[column], use_na_sentinel=False)[0]


def _metrics_among(predicted: Predicted, members: Bools) -> Metrics:
    part = predicted.held[members[predicted.held["row"]]].reset_index(drop=True)
    return predicted.estimates(predicted.problem, part) if part["row"].nunique() >= _FEWEST else {}


def _caution(found: MarkFindings, headline: str) -> Notice:
    """Say that the marks alone tell the class, and what is left of the result without them."""
    message = f"Burned-in {_MARKS} go with the class by themselves: {_shares_in_words(found)}. "
    parts = {"without": found.without_marks, "with": found.with_marks}
    scores = [f"{each[headline]} {name} marks" for name, each in parts.items() if headline in each]
    if scores:
        message += f"Where they cannot help, the AUC is {' and '.join(scores)}."
    else:
        message += (
            "No images of different classes are alike in this, so the result may rest on the "
            "marks, or on the traces of erasing them. Export the images without marks."
        )
    return Notice("burned-in-marks", message)


def _shares_in_words(found: MarkFindings) -> str:
    each = (f"{words.percent(share)} of {name}" for name, share in found.shares.items())
    return f"they are on {words.series(each)} images"


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Say how marks and classes go together, and tabulate the metrics with and without marks."""
    if not (found := record.marks):
        return
    link = "go with the class" if found.goes_with_class else "were not shown to go with the class"
    yield Text(f"Burned-in {_MARKS} {link} ({words.p_equals(found.p)}): {_shares_in_words(found)}.")
    shown = presenter_of(record).subgroup_metrics
    parts = [
        ("With marks", found.n_marked, found.with_marks),
        ("Without marks", record.data.n_samples - found.n_marked, found.without_marks),
    ]
    rows = [
        [name, f"{n:,}", *(words.interval(metrics.get(key), ".2f") for key in shown)]
        for name, n, metrics in parts
    ]
    note = (
        "Within either row, having marks cannot tell the classes apart. Marks were found by their "
        "thin upright strokes; what nearly all of a study's images share does not count."
    )
    basis = Basis.EXTERNAL if isinstance(record, External) else Basis.HELD_OUT
    yield Table("With and without marks", ["Images", "Samples", *shown.values()], rows, note, basis)


EXTRA = Extra("Burned-in marks", section, compute, compute)
