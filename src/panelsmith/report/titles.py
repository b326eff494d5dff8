"""The question that a report answers, and the kind of analysis that answered it."""

from panelsmith import assays
from panelsmith.clinical.columns.follow_up import endpoint_in_words
from panelsmith.report import verdict, words
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.results.adaptation import Adaptation
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.dilution import DilutionSeries
from panelsmith.results.external import External
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview

_MOST_NAMES = 3  # in a title


def question(record: Analysis) -> str:
    """Ask what the analysis answers: ``Can markers tell Tumor from Normal?``"""
    match record:
        case PanelAnalysis():
            return f"Can {_means(record)} {presenter_of(record).task(record)}?"
        case External():
            return f"Does the model {presenter_of(record).task(record)} in new patients?"
        case Scan():
            return f"Which features {presenter_of(record).association(record)}?"
        case Overview():
            endpoints = dict.fromkeys(endpoint_in_words(each.endpoint) for each in record.analyses)
            strata = f" at each value of {words.brief(record.by)}" if record.by else ""
            return f"Can markers predict {words.series(endpoints, _MOST_NAMES)}{strata}?"
        case DilutionSeries():
            return "How little can the test detect?"
    return "Can the model score the patients of a new laboratory?"


def kind(record: Analysis) -> str:
    """Name the kind of analysis, with the column or endpoint that it was of."""
    match record:
        case Adaptation():
            return "A model for a new laboratory"
        case Overview():
            return f"Prognostic signatures by {words.brief(record.by or 'endpoint')}"
        case DilutionSeries():
            return f"Dilution series: {words.brief(record.dilution.column)}"
        case PanelAnalysis() if record.procedure.predictors:
            product = "Clinical model"
        case PanelAnalysis() if record.images:
            product = "Diagnostic image model"
        case PanelAnalysis():
            product = presenter_of(record).product
        case _:
            product = "Validation" if isinstance(record, External) else "Feature scan"
    return f"{product}: {words.brief(presenter_of(record).name)}"


def _means(record: PanelAnalysis) -> str:
    """Name what the model predicts from."""
    if assays.of(record.data).pictured:
        return "images"
    if names := record.procedure.predictors:
        return words.series(map(words.brief, names), _MOST_NAMES)
    if verdict.is_recalibrated(record):
        return "the recalibrated panel"
    return "the listed markers" if record.procedure.chosen_on == "other" else "markers"
