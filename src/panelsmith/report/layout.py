"""Which sections each kind of result gets, in order.

A section is a function from a record to blocks. One that yields nothing is left off the page.
"""

from collections.abc import Callable, Iterable
from typing import Any

from panelsmith.report.blocks import Block
from panelsmith.report.sections import (
    account,
    answer,
    classes,
    confounding,
    diagnosis,
    external,
    fusion,
    horizon,
    images,
    landscape,
    methods,
    origin,
    overview,
    panel,
    participants,
    performance,
    posterior,
    prognosis,
    provenance,
    regression,
    sample_size,
    scan,
    search,
    studies,
    transfer,
    trust,
    utility,
)
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis
from panelsmith.results.external import External
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview, Survival

Sections = dict[str, Callable[[Any], Iterable[Block]]]


def _of_panel(how_well: Sections, about_the_panel: Sections) -> Sections:
    """Every kind of panel has the same page, but for its own sections in two places."""
    return {
        "Answer": answer.of_panel,
        "The markers": panel.markers,
        **how_well,
        "Data types": fusion.data_types,
        "Comparisons": performance.comparisons,
        "Subgroups": performance.by_subgroup,
        "Participants": participants.by_outcome,
        "Was the cohort large enough?": sample_size.of_panel,
        "Other columns": confounding.other_columns,
        "Chance and stability": trust.checks,
        "What the model saw": images.looks,
        "Near-duplicates": images.twins,
        "Building the test": panel.building,
        **about_the_panel,
        "The samples": landscape.samples,
        "Studies and clusters": studies.views,
        "Feature by feature": scan.beside_panel,
        "What was left out": account.exclusions,
        "Methods": methods.of_panel,
        "Repeat this run": provenance.repeat,
    }


LAYOUTS: dict[type[Analysis], Sections] = {
    Classification: _of_panel(
        {
            "Performance": diagnosis.performance,
            "Tissue of origin": origin.tissue_of_origin,
            "Clinical decisions": utility.decisions,
        },
        {"The posterior": posterior.beliefs},
    ),
    ClassPanel: _of_panel(
        {"Performance": classes.performance}, {"Shared and specific markers": classes.marker_use}
    ),
    Survival: _of_panel(
        {"Performance": prognosis.performance, "Clinical decisions": horizon.decisions},
        {"The subset search": search.combinations},
    ),
    Regression: _of_panel({"Performance": regression.performance}, {}),
    External: {
        "Answer": external.answer,
        "The markers in both cohorts": transfer.markers,
        "Performance": external.performance,
        "Tissue of origin": origin.tissue_of_origin,
        "Calibration": external.calibration,
        "Subgroups": external.by_subgroup,
        "Participants": participants.by_outcome,
        "Was the cohort large enough?": sample_size.of_validation,
        "Clinical decisions": utility.external_decisions,
        "Other columns": confounding.other_columns,
        "Rediscovery": transfer.rediscovery,
        "What was left out": account.exclusions,
        "Methods": external.method,
        "Repeat this run": provenance.repeat,
    },
    Scan: {
        "Answer": scan.answer,
        "Regions": scan.region_findings,
        "Feature by feature": scan.findings,
        "Participants": participants.by_outcome,
        "The samples": landscape.samples,
        "What was left out": account.exclusions,
        "Methods": methods.of_scan,
        "Repeat this run": provenance.repeat,
    },
    Overview: {
        "Answer": overview.answer,
        "The analyses": overview.analyses,
        "What was left out": overview.exclusions,
        "Repeat this run": provenance.repeat,
    },
}
