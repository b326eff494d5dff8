"""Which samples must never be on both sides of a split."""

from collections.abc import Iterable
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


def _components(n: int, links: Iterable[tuple[int, int]]) -> Ints:
    parent = list(range(n))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    for link in links:
        low, high = sorted(map(root, link))
        parent[high] = low
    return np.unique([root(i) for i in range(n)], return_inverse=True)[1]
