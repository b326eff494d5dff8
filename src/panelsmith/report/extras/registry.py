"""Every extra, in the order of the page."""

from panelsmith.describe.findings import Findings
from panelsmith.report.extras import (
    cases,
    cells,
    data_types,
    marks,
    other_columns,
    participants,
    sample_size,
    studies,
    subgroups,
)
from panelsmith.report.extras.base import Predicted, TrainingRun

EXTRAS = (
    data_types.EXTRA,
    cases.EXTRA,
    marks.EXTRA,
    subgroups.EXTRA,
    participants.EXTRA,
    sample_size.EXTRA,
    other_columns.EXTRA,
    cells.EXTRA,
    studies.EXTRA,
)


def extras_of_panel(trained: TrainingRun) -> Findings:
    """Compute every extra of a panel."""
    return sum((extra.of_panel(trained) for extra in EXTRAS), Findings())


def extras_of_validation(predicted: Predicted) -> Findings:
    """Compute the extras that a frozen model in a new cohort can have."""
    each = (extra.of_validation(predicted) for extra in EXTRAS if extra.of_validation)
    return sum(each, Findings())
