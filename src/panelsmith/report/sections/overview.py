"""Several survival analyses side by side."""

from collections.abc import Iterator
from urllib.parse import quote

from panelsmith.errors import Notice
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, NameList, Row, Table
from panelsmith.report.figures import estimates
from panelsmith.report.figures.canvas import AMBER, BLUE, GREEN, QUIET, WIDE, Key
from panelsmith.report.first_page import Answer
from panelsmith.report.sections import account
from panelsmith.results.common import LEAST_PERMUTATIONS, SIGNIFICANT
from panelsmith.results.survival import Entry, Overview

_MOST_NAMED = 4  # analyses in the opening sentence
_SERIES = {
    "c_index": Key("Panel alone", BLUE, "o"),
    "c_index_clinical": Key("Covariates alone", QUIET, "s"),
    "c_index_combined": Key("Both", GREEN, "D"),
}


def answer(record: Overview) -> Answer:
    """Say in which analyses the markers were shown to work."""
    done = [entry for entry in record.analyses if entry.folder]
    tested = [entry for entry in done if entry.p is not None]
    passing = [verdict.analysis_name(e) for e in tested if e.features and (e.p or 1) <= SIGNIFICANT]
    claim = "added to the covariates" if _adjusted(record) else "did better than chance"
    lead = f"Of {words.count(len(record.analyses), 'analysis', 'analyses')}, "
    lead += f"{len(done):,} could be estimated. "
    cautions = []
    if not tested:
        lead += "No permutation test was run, so judge each by its interval."
    elif 0 < (record.run.options.get("permutations") or 0) < LEAST_PERMUTATIONS:
        lead += "With so few permutations p cannot reach 0.05, so judge each by its interval."
    elif passing:
        lead += (
            f"The markers {claim} (permutation p ≤ 0.05) for {words.series(passing, _MOST_NAMED)}."
        )
    else:
        lead += f"In none was it shown that the markers {claim} (permutation p ≤ 0.05)."
        cautions.append(Notice("no-signal", "Every panel here may be noise."))
    if len(tested) > 1:
        message = (
            f"The {len(tested)} p-values are not corrected for there being several, and the best "
            "of several analyses looks better than it is."
        )
        cautions.append(Notice("several-analyses", message))
    summary = []
    if not _adjusted(record):
        summary.append("Optimistic values are of markers chosen on all samples: do not quote them.")
    panels = [
        Cell(verdict.analysis_name(entry), words.count(len(entry.features), "marker"), _link(entry))
        for entry in done
    ]
    return Answer(
        conclusion=lead,
        standing="Each analysis may have warnings of its own: open its report before quoting it.",
        summary=summary,
        figures=["overview"],
        panel=NameList("The panels", panels) if panels else None,
        cautions=cautions,
    )


def _link(entry: Entry) -> str | None:
    return entry.folder and f"{quote(entry.folder, safe='')}/report.html"


def _adjusted(record: Overview) -> bool:
    """Tell whether the analyses had covariates."""
    return any("c_index_clinical" in entry.metrics for entry in record.analyses)


def analyses(record: Overview) -> Iterator[Block]:
    """Draw and tabulate every analysis's C-index."""
    entries = record.analyses
    shown = _SERIES if _adjusted(record) else {"c_index": Key("Held-out", BLUE, "o")}
    series = {key: [e.metrics.get(name) for e in entries] for name, key in shown.items()}
    if not _adjusted(record):
        leaky = Key("Optimistic (not a result)", AMBER, "o", hollow=True)
        series[leaky] = [entry.optimistic.get("c_index") for entry in entries]
    notes = [f"{e.data.n_events or 0:,} / {e.data.n_samples:,}" for e in entries]
    labels = [verdict.analysis_name(entry) for entry in entries]
    yield Chart(
        "overview",
        "C-index across the analyses",
        "Points are estimates and whiskers 95% intervals; one that crosses the dashed line is "
        "compatible with chance. On the right are events / patients.",
        Basis.HELD_OUT,
        estimates.concordances(labels, series, notes, WIDE),
    )
    scores = [f"C-index, {key.label.lower()}" for key in shown.values()]
    heads = ["Analysis", "Patients", "Events", *scores, "Markers", "Permutation p", "Log-rank p"]
    rows = [_row(entry, list(shown)) for entry in entries]
    note = "Each name links to its full report. Both p-values come from permutations."
    yield Table("Every analysis", heads, rows, note, Basis.HELD_OUT)


def _row(entry: Entry, metrics: list[str]) -> Row:
    """Give one analysis its row, or the reason why it is not estimable."""
    row: Row = [Cell(verdict.analysis_name(entry), link=_link(entry)), f"{entry.data.n_samples:,}"]
    row.append(words.number(entry.data.n_events, ","))
    if entry.folder is None:
        return [*row, Cell("Not estimable.", entry.reason or "", span=len(metrics) + 3)]
    for score in map(entry.metrics.get, metrics):
        row.append(Cell(words.number(score.value), words.bounds(score)) if score else words.ABSENT)
    return [*row, f"{len(entry.features):,}", *map(words.p_value, (entry.p, entry.log_rank_p))]


def exclusions(record: Overview) -> Iterator[Block]:
    """Tabulate the samples that each analysis left out."""
    rows = [
        [
            verdict.analysis_name(entry),
            f"{entry.data.n_samples + len(entry.data.excluded):,}",
            "; ".join(
                f"{why} ({len(who):,})" for why, who in account.by_reason(entry.data).items()
            ),
            f"{entry.data.n_samples:,}",
        ]
        for entry in record.analyses
    ]
    heads = ["Analysis", "Samples read", "Left out", "Remaining"]
    note = "results.json names every sample. Each analysis's own report accounts for its features."
    yield Table("Samples in each analysis", heads, rows, note, words=["Left out"])
