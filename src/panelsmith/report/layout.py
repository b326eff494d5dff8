"""Which sections each command's report has, in order.

A section is a sequence of blocks, and one without any is left off the page. The outcome's
presenter and the extras bring their own.
"""

from itertools import chain

from panelsmith.report.blocks import Block
from panelsmith.report.extras import participants
from panelsmith.report.extras.landscape import section as landscape
from panelsmith.report.extras.registry import EXTRAS
from panelsmith.report.presenters.base import Sections
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import (
    account,
    adaptation,
    answer,
    checklists,
    comparisons,
    dilution,
    formula,
    images,
    methods,
    overview,
    panel,
    scales,
    scan,
    transfer,
    validation,
)
from panelsmith.results.adaptation import Adaptation
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.dilution import DilutionSeries
from panelsmith.results.external import External
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview


def sections_of(record: Analysis) -> dict[str, list[Block]]:
    """Make every block of a report. Call it within the house style, since it draws the figures."""
    match record:
        case PanelAnalysis():
            sections = _of_panel(record)
        case External():
            sections = _of_validation(record)
        case DilutionSeries():
            sections = _of_dilution(record)
        case Adaptation():
            sections = _of_adaptation(record)
        case Scan():
            sections = _of_scan(record)
        case Overview():
            sections = _of_overview(record)
    sections["Repeat this run"] = account.provenance(record)
    page = {heading: list(blocks) for heading, blocks in sections.items()}
    return page | {"Checklists": list(checklists.for_authors(record, page))}


def _of_panel(record: PanelAnalysis) -> Sections:
    presenter = presenter_of(record)
    performance = presenter.performance(record)
    performance["Performance"] = chain(performance["Performance"], comparisons.by_fold(record))
    return {
        "Answer": answer.of_panel(record),
        "The markers": panel.markers(record),
        **performance,
        "Comparisons": comparisons.between_models(record),
        **{extra.heading: extra.section(record) for extra in EXTRAS},
        "Chance and stability": comparisons.chance_and_size(record),
        "What the model saw": images.looks(record),
        "Near-duplicates": images.twins(record),
        "Building the test": formula.building(record),
        **presenter.model_sections(record),
        "The samples": landscape.samples(record),
        "Feature by feature": scan.beside_panel(record),
        "What was left out": account.exclusions(record),
        "Methods": methods.of_panel(record),
    }


def _of_validation(record: External) -> Sections:
    return {
        "Answer": validation.answer(record),
        "The markers in both cohorts": transfer.markers(record),
        **presenter_of(record).validation(record),
        "Dilution series": dilution.section(record.dilution),
        **{extra.heading: extra.section(record) for extra in EXTRAS if extra.of_validation},
        "Rediscovery": transfer.rediscovery(record),
        "What was left out": account.exclusions(record),
        "Methods": validation.method(record),
    }


def _of_dilution(record: DilutionSeries) -> Sections:
    return {
        "Answer": dilution.answer(record),
        "Dilution series": dilution.section(record.dilution),
        "What was left out": account.exclusions(record),
    }


def _of_adaptation(record: Adaptation) -> Sections:
    return {
        "Answer": adaptation.answer(record),
        "What was left out": account.exclusions(record),
        "Methods": methods.paragraphs(record, [scales.ADAPTATION]),
    }


def _of_scan(record: Scan) -> Sections:
    return {
        "Answer": scan.answer(record),
        "Regions": scan.regions(record),
        "Feature by feature": scan.findings(record),
        "Participants": participants.section(record),
        "The samples": landscape.samples(record),
        "What was left out": account.exclusions(record),
        "Methods": methods.of_scan(record),
    }


def _of_overview(record: Overview) -> Sections:
    return {
        "Answer": overview.answer(record),
        "The analyses": overview.analyses(record),
        "What was left out": overview.exclusions(record),
    }
