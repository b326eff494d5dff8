"""Models beside each other on the same folds, with their paired differences."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Table
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import PanelAnalysis


def price_of_smallness(record: PanelAnalysis) -> Iterator[Table]:
    unlimited = record.without_limit
    own = verdict.whole(record, record.metrics)
    if unlimited is None or own is None:
        return
    finding = "These samples do not show that it would do better."
    if unlimited.difference.low > 0:
        finding = "It does better here; --model auto --max-panel 0 builds it."
    limited = f"This panel: {words.count(len(record.panel), 'marker')}"
    if record.procedure.chosen_on == "these":
        limited = f"The search: up to {words.count(record.procedure.max_panel or 0, 'marker')}"
    rows = [
        _row(limited, own, ".3f"),
        _row(f"No limit: {words.count(unlimited.n_features, 'feature')}", unlimited.score, ".3f"),
        _row("Gain from the model without a limit", unlimited.difference, "+.3f"),
    ]
    note = (
        "Without a limit, each training set chooses among a long panel, ridge on all screened "
        f"features and their average. The gain is a paired difference on the same folds. {finding}"
    )
    heads = ["Model", words.capital(verdict.measure(record)), "95% interval"]
    yield Table("The price of smallness", heads, rows, note, Basis.HELD_OUT)


def between_models(record: PanelAnalysis) -> Iterator[Table]:
    rows = [
        _row(f"{pair.model} less {pair.against}", pair.difference, "+.3f")
        for pair in record.paired_differences
    ]
    if rows:
        heads = ["Models", f"Difference in {verdict.measure(record)}", "95% interval"]
        note = "Where an interval holds 0, these samples do not tell the two models apart."
        yield Table("Paired differences", heads, rows, note, Basis.HELD_OUT)


def _row(name: str, score: Estimate, form: str) -> list[str]:
    return [name, words.number(score.value, form), words.bounds(score, form)]
