"""Which samples must never be on both sides of a split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort import PATIENT, column_key, find_column
from panelsmith.io.tcga import patient_of

_PERSON = (PATIENT, "subject", "donor", "individual", "participant")
_PATIENT_COLUMNS = {
    *(person + ending for person in _PERSON for ending in ("", "id", "no", "number", "code")),
    *("caseid", "casesubmitterid", "bcrpatientbarcode"),
}


@dataclass(frozen=True, eq=False)
class Grouping:
    """Numbers that samples of one group, and of one specimen, share; and what joined them."""

    groups: Ints
    replicates: Ints
    reasons: list[str]


def patient_columns(samples: pd.DataFrame, group: str | None) -> dict[str, pd.Series]:
    """Whatever names a sample's patient, keyed by a description of it."""
    found = {"TCGA patient": pd.Series(samples.index.map(patient_of), samples.index)}
    named = [find_column(samples.columns, group, "--group")] if group else []
    for name, column in samples.items():
        # "patient: yes" and "subject: control" name no one.
        many = column.nunique() >= max(column.count() / 20, min(column.count() / 2, 8))
        if name in named or (column_key(str(name)) in _PATIENT_COLUMNS and many):
            found[f"the column {name!r}"] = column
    return found


def group_samples(
    samples: pd.DataFrame, group: str | None, duplicates: list[tuple[int, int]]
) -> Grouping:
    """Join by ``group``, by anything else that names patients, and by duplicate profiles."""
    links, reasons = [], []
    sources = {why: _same(column) for why, column in patient_columns(samples, group).items()}
    for reason, pairs in (sources | {"duplicate profiles": duplicates}).items():
        if pairs:
            links += pairs
            reasons.append(reason)
    n = len(samples)
    return Grouping(_components(n, links), _components(n, duplicates), reasons)


def _same(column: pd.Series) -> list[tuple[int, int]]:
    first: dict[int, int] = {}
    codes = pd.factorize(column)[0].tolist()
    return [(first[c], i) for i, c in enumerate(codes) if c >= 0 and first.setdefault(c, i) != i]


def _components(n: int, links: list[tuple[int, int]]) -> Ints:
    """Numbered in the order of their first samples."""
    if not links:
        return np.arange(n)
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(links)), np.transpose(links)), (n, n))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)
