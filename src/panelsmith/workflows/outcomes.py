"""From a label or an endpoint to the validator's task and its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, Names
from panelsmith.io.tcga import primary_tumours
from panelsmith.validation.binary import Binary
from panelsmith.validation.multiclass import Multiclass
from panelsmith.validation.task import Task
from panelsmith.validation.thresholds import Threshold
from panelsmith.validation.time_to_event import TimeToEvent
from panelsmith.workflows import risk
from panelsmith.workflows.endpoints import Endpoint, with_endpoint
from panelsmith.workflows.labels import Labels, with_labels


@dataclass(frozen=True, eq=False)
class Outcome:
    """The samples that have an outcome, and that outcome.

    ``sheet`` comes from ``Cohort.sheet_only``; ``y`` has a row for each of its samples;
    ``columns`` are the sample columns that it was read from.
    """

    sheet: Cohort
    y: Floats
    task: Task
    columns: Sequence[str]
    outputs: int = 1


def class_outcome(
    sheet: Cohort,
    label: str,
    positive: Names | None,
    negative: Names | None,
    threshold: str | float | None = None,
    prevalence: float | None = None,
) -> tuple[Outcome, Labels]:
    sheet, labels = with_labels(sheet, label, positive, negative)
    y, classes = labels.codes.to_numpy(float), labels.classes
    if len(classes) > 2:
        return Outcome(sheet, y, Multiclass(tuple(classes)), [labels.column], len(classes)), labels
    task = Binary(classes[1], classes[0], Threshold.parse(threshold or "youden"), prevalence)
    return Outcome(sheet, y, task, [labels.column]), labels


def survival_outcome(
    sheet: Cohort, endpoint: str | None, time: str | None, event: str | None, horizon: float | None
) -> tuple[Outcome, Endpoint]:
    """One primary tumour a patient, of those with a usable time and status."""
    sheet, found = with_endpoint(primary_tumours(sheet), endpoint=endpoint, time=time, event=event)
    y = np.column_stack([found.time, found.event])
    task = TimeToEvent(risk.choose_horizon(horizon, y, found.unit), found.unit)
    return Outcome(sheet, y, task, found.columns), found
