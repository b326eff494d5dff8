"""Several analyses side by side: their folders, their entries and their table."""

import re

import pandas as pd

from panelsmith.pipeline.outputs import Output
from panelsmith.resampling.estimate import as_columns
from panelsmith.results.survival import Entry, Survival


def folder_name(words: list[str | None], taken: list[str]) -> str:
    """Safe on every file system, whatever the sheet says, and distinct even without case."""
    stem = re.sub(r"[^\w+-]+", "_", "_".join(filter(None, words))).strip("_").lstrip("-")[:60]
    if re.fullmatch(r"(?i)|figures|con|prn|aux|nul|(com|lpt)\d", stem):
        stem = f"analysis_{stem}"
    names = (stem if k == 1 else f"{stem}_{k}" for k in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in map(str.lower, taken))


def entry_of(part: Output, folder: str) -> Entry:
    found = part.record
    assert isinstance(found, Survival)
    return Entry(
        endpoint=found.endpoint,
        stratum=found.stratum,
        folder=folder,
        data=found.data,
        metrics=found.metrics,
        optimistic=found.optimistic,
        gain=found.gain,
        p=found.permutation.p,
        log_rank_p=found.log_rank.p,
        features=[marker.feature for marker in found.panel],
    )


def table(entries: list[Entry]) -> pd.DataFrame:
    """``overview.tsv``."""
    return pd.DataFrame(map(_row, entries))


def _row(entry: Entry) -> dict[str, object]:
    row: dict[str, object] = {"endpoint": entry.endpoint, "stratum": entry.stratum}
    row |= {"n_samples": entry.data.n_samples, "n_events": entry.data.n_events}
    row |= as_columns("c_index", entry.metrics.get("c_index"))
    row |= {"p": entry.p, "log_rank_p": entry.log_rank_p, "features": "; ".join(entry.features)}
    row |= {"folder": entry.folder, "not_estimable": entry.reason}
    for name in ("c_index_clinical", "c_index_combined"):
        row |= as_columns(name, entry.metrics.get(name))
    return row | as_columns("gain", entry.gain)
