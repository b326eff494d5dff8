"""Which sections each command's report has, in order.

A section is a sequence of blocks, and one without any is left off the page. The outcome's
presenter and the extras bring their own. All but the first page are folded on a screen.
"""

from itertools import chain

from panelsmith.report import first_page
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
    cohorts,
    comparators,
    comparisons,
    dilution,
    each_cohort,
    formula,
    images,
    methods,
    overview,
    panel,
    plasma,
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
            opening = answer.of_panel(record)
            sections = _of_panel(record)
        case External():
            opening = validation.answer(record)
            sections = _of_validation(record)
        case DilutionSeries():
            opening = dilution.answer(record)
            sections = _of_dilution(record)
        case Adaptation():
            opening = adaptation.answer(record)
            sections = _of_adaptation(record)
        case Scan():
            opening = scan.answer(record)
            sections = _of_scan(record)
        case Overview():
            opening = overview.answer(record)
            sections = _of_overview(record)
    sections["Notes on the input"] = first_page.housekeeping(record)
    sections["Repeat this run"] = account.provenance(record)
    body = {heading: list(blocks) for heading, blocks in sections.items()}
    page = first_page.opened_with(opening, record, body)
    return page | {"Checklists": list(checklists.for_authors(record, page))}


def _of_panel(record: PanelAnalysis) -> Sections:
    presenter = presenter_of(record)
    performance = presenter.performance(record)
    performance["Performance"] = chain(performance["Performance"], comparisons.by_fold(record))
    return {
        "The markers": panel.markers(record),
        "Study by study": cohorts.section(record),
        **performance,
        "From tissue to plasma": plasma.section(record),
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
    where = (
        "the cohorts" if record.by_cohort else "this cohort" if record.signature else "both cohorts"
    )
    return {
        "Cohort by cohort" if record.by_cohort else "The cohort": cohorts.section(record),
        "Comparisons": comparators.section(record),
        f"The markers in {where}": transfer.markers(record),
        **validation.performance(record),
        "Screening": comparators.screening(record),
        **each_cohort.sections(record),
        "Dilution series": dilution.section(record.dilution),
        **{extra.heading: extra.section(record) for extra in EXTRAS if extra.of_validation},
        "Rediscovery": transfer.rediscovery(record),
        "What was left out": account.exclusions(record),
        "Methods": validation.method(record),
    }


def _of_dilution(record: DilutionSeries) -> Sections:
    return {
        "Dilution series": dilution.section(record.dilution),
        "What was left out": account.exclusions(record),
    }


def _of_adaptation(record: Adaptation) -> Sections:
    return {
        f"The scale of each {adaptation.noun(record)}": adaptation.markers(record),
        "What was left out": account.exclusions(record),
        "Methods": methods.paragraphs(record, [scales.ADAPTATION]),
    }


def _of_scan(record: Scan) -> Sections:
    return {
        "Regions": scan.regions(record),
        "Feature by feature": scan.findings(record),
        "Participants": participants.section(record),
        "The samples": landscape.samples(record),
        "What was left out": account.exclusions(record),
        "Methods": methods.of_scan(record),
    }


def _of_overview(record: Overview) -> Sections:
    return {
        "The analyses": overview.analyses(record),
        "What was left out": overview.exclusions(record),
    }
