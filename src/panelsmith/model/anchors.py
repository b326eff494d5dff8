"""Markers that are read against zero, as those of a blood test are.

Healthy samples have next to nothing of them, and a tumour may give a trace or a flood. So their
values are far from normal, no laboratory's scale is learned for them, and no amount is implausible.
"""

from collections.abc import Iterator

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays.pcr import MANY_NEGATIVES
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel

SEQUENCING_NOISE = 0.02
"""The beta that unconverted bases and errors of reading stay below."""

OTHER_SPECIMEN = "other-specimen"
RECALIBRATE = (
    "For another kind of specimen, such as plasma under a model of tissue, measure cases and "
    "controls of that kind and run 'panelsmith recalibrate'."
)
_LEAST_BEYOND = 0.25  # of the samples, as the controls of a file are


def has_many_negatives(cohort: Cohort) -> bool:
    """Whether it is a PCR that counts copies, or in which many wells never amplified."""
    if not assays.of(cohort).pcr:
        return False
    assay = assays.pcr_of(cohort)
    negatives = assay.negatives(cohort, np.arange(len(cohort.features)))
    return not assay.cycles or bool(negatives.mean() >= MANY_NEGATIVES)


def rest_at_zero(measured: Measurement, values: Floats) -> bool:
    """Whether most markers' ``values`` are all but unmethylated, or methylated, in many samples.

    That is 0 for a marker that rises with the outcome, and 1 for one that falls.
    """
    if not (assays.of(measured).fractions and values.size) or measured.harmonizer:
        return False
    return _mostly(_from_zero(measured, values) <= SEQUENCING_NOISE)


def is_blood_like(model: PanelModel, values: Floats) -> bool:
    """Whether the panel ``values`` rest at zero where training's did not: no scale explains it."""
    known = any(each.adapted for each in model.laboratories)
    return not known and rest_at_zero(model, values) and any(other_specimen(model, values))


def other_specimen(measured: Measurement, values: Floats) -> Iterator[Notice]:
    """Warn if the ``values`` lie nearer to zero than training's did, as plasma's do to tissue's."""
    ranges = measured.profile.ranges
    if ranges is None or not assays.of(measured).fractions or not values.size:
        return
    least = _from_zero(measured, np.array([ranges.low, ranges.high]).T).min(axis=1, keepdims=True)
    if _mostly(_from_zero(measured, values) < least / 2):
        message = (
            "Many samples have less of the markers than any in training had, as blood and plasma "
            f"do beside tissue. The cut-off would miss a small share of tumour DNA. {RECALIBRATE}"
        )
        yield Notice(OTHER_SPECIMEN, message)


def _from_zero(measured: Measurement, values: Floats) -> Floats:
    effects = np.array(measured.profile.effects)
    strongest = np.take_along_axis(effects, np.abs(effects).argmax(axis=0)[None], axis=0)[0]
    return np.where(strongest[:, None] < 0, 1 - values, values)


def _mostly(cells: np.ndarray) -> bool:
    """Whether most markers have a good share of the samples marked."""
    return bool(np.mean(cells.mean(axis=1) >= _LEAST_BEYOND) > 0.5)
