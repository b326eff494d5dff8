"""The account of a run: every sample and feature left out, and what it takes to repeat it."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Block, Cell, Folded, Row, Table, Text
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.scan import Scan


def exclusions(record: Analysis) -> Iterator[Block]:
    """Show what was left out, in tables whose counts add up."""
    data = record.data
    reasons = by_reason(record.data)
    counts = {reason: len(samples) for reason, samples in reasons.items()}
    yield _flow("Samples", counts, data.n_samples, f"Analysed: {words.cohort(data)}")
    for reason, samples in reasons.items():
        names = words.series(map(words.short, samples), words.MOST_LISTED)
        if len(samples) > words.MOST_LISTED:
            names += " (all are in results.json)"
        yield Folded(f"{words.count(len(samples), 'sample')} by name: {reason}", names)
    if assays.of(data).pictured:
        yield Text(f"The images form {words.count(data.n_groups, 'independent group')}.", "note")
        return
    lost = _unusable(record)
    yield _flow("Features", data.masked | lost, data.n_features - sum(lost.values()), "Usable")
    for reason, features in data.left_out.items():
        names = words.series(map(words.short, features), words.MOST_LISTED)
        yield Folded(f"{words.count(len(features), 'feature')} by name: {reason}", names)
    among = "the panel's" if isinstance(record, External) else "those analysed"
    note = f"Missing values: {words.percent(data.missing_fraction)} of {among}."
    if data.n_groups < data.n_samples:
        note += f" The samples form {words.count(data.n_groups, 'independent group')}."
    yield Text(note, "note")


def by_reason(data: Data) -> dict[str, list[str]]:
    """Group the samples that were left out by their reason, in order."""
    reasons: dict[str, list[str]] = {}
    for exclusion in data.excluded:
        reasons.setdefault(exclusion.reason, []).append(exclusion.sample)
    return reasons


def _unusable(record: Analysis) -> dict[str, int]:
    """Count, by reason, the features that were read but could not be used."""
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
    """Tabulate what each reason took, from all that were read down to those ``kept``."""
    left = kept + sum(losses.values())
    rows: list[Row] = [[f"{what} read", "", f"{left:,}"]]
    for reason, n in losses.items():
        if n:
            left -= n
            rows.append([words.short(reason, 200), f"{n:,}", f"{left:,}"])
    rows.append([Cell(last, strong=True), "", Cell(f"{kept:,}", strong=True)])
    return Table(f"Flow of {what.lower()}", ["Step", "Left out", "Remaining"], rows)


def provenance(record: Analysis) -> Iterator[Block]:
    """Show the command, the versions and the checksums of the inputs."""
    run = record.run
    yield Text(run.command, "code")
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    yield Text(f"Seed {run.seed}. Versions: {versions}. results.json has every option.", "note")
    if run.inputs:
        rows = [[source.name, source.sha256] for source in run.inputs]
        yield Table("Input files", ["File", "SHA-256"], rows, words=["SHA-256"])
    else:
        yield Text("The data came from memory, so there is no file to check.", "note")
