"""Every sample and feature left out, in tables whose counts add up."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Block, Cell, Folded, Row, Table, Text
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.scan import Scan

_MOST_NAMES = 1_000


def exclusions(record: Analysis) -> Iterator[Block]:
    data, reasons = record.data, by_reason(record.data)
    counts = {reason: len(samples) for reason, samples in reasons.items()}
    yield _flow("Samples", counts, data.n_samples, f"Analysed: {words.cohort(data)}")
    for reason, samples in reasons.items():
        names = words.series(map(words.short, samples), _MOST_NAMES)
        rest = " (all are in results.json)" * (len(samples) > _MOST_NAMES)
        yield Folded(f"{words.count(len(samples), 'sample')} by name: {reason}", names + rest)
    if assays.of(data).pictured:
        yield Text(f"The images form {words.count(data.n_groups, 'independent group')}.", "note")
        return
    lost = _unusable(record)
    yield _flow("Features", data.masked | lost, data.n_features - sum(lost.values()), "Usable")
    for reason, features in data.left_out.items():
        names = words.series(map(words.short, features), _MOST_NAMES)
        yield Folded(f"{words.count(len(features), 'feature')} by name: {reason}", names)
    among = "the panel's" if isinstance(record, External) else "those analysed"
    missing = words.percent(data.missing_fraction)
    groups = f" The samples form {words.count(data.n_groups, 'independent group')}."
    yield Text(
        f"Missing values: {missing} of {among}." + groups * (data.n_groups < data.n_samples),
        "note",
    )


def by_reason(data: Data) -> dict[str, list[str]]:
    """Samples in the order in which they were left out."""
    reasons: dict[str, list[str]] = {}
    for exclusion in data.excluded:
        reasons.setdefault(exclusion.reason, []).append(exclusion.sample)
    return reasons


def _unusable(record: Analysis) -> dict[str, int]:
    if isinstance(record, Scan):
        return {f"not testable: {why}": n for why, n in record.scan.status.items() if why != "ok"}
    if isinstance(record, External):
        used = sum(marker.coverage > 0 for marker in record.panel)
        return {"not markers of the model": record.data.n_features - used}
    if record.data.unusable:
        return {f"{why} (judged anew in each fold)": n for why, n in record.data.unusable.items()}
    if isinstance(record, PanelAnalysis):  # format 1 did not tell the reasons apart
        failed = record.data.n_features - record.procedure.n_usable
        return {"too often missing or nearly constant (judged anew in each fold)": failed}
    return {}


def _flow(what: str, losses: dict[str, int], kept: int, last: str) -> Table:
    left = kept + sum(losses.values())
    rows: list[Row] = [[f"{what} read", "", f"{left:,}"]]
    for reason, n in losses.items():
        if n:
            left -= n
            rows.append([words.short(reason, 200), f"{n:,}", f"{left:,}"])
    rows.append([Cell(last, strong=True), "", Cell(f"{kept:,}", strong=True)])
    return Table(f"Flow of {what.lower()}", ["Step", "Left out", "Remaining"], rows)
