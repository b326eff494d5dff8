"""Which samples must never be on both sides of a split."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.names import holds_lesion_ids, names_patients
from panelsmith.cohort import find_column
from panelsmith.errors import Notice, listing
from panelsmith.io.tcga import patient_of
from panelsmith.prepare.subjects import placeholders, subject_columns, subjects_in_ids

_MOST_ROWS_A_PATIENT = 20  # on average
_FEW_VALUES = 8  # fewer make a category, unless the cohort is tiny


@dataclass(frozen=True, eq=False)
class SampleGroups:
    """Each sample's group and specimen as numbers, and the ``reasons`` that joined any.

    ``columns`` are the sample columns that name patients.
    """

    groups: Ints
    replicates: Ints
    reasons: list[str]
    columns: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class SubjectEvidence:
    """Each sample's measurements and outcome, which show subjects in a column of any name.

    The ``settled`` columns are known to be something else.
    """

    profile: Floats
    y: Floats
    settled: Collection[str]


def named_patients(samples: pd.DataFrame, group: str | None = None) -> dict[str, pd.Series]:
    """Find the columns that name patients, ``group`` among them, and blank their placeholders.

    Where none does, the ids of lesions are the next best thing.
    """
    asked = [find_column(samples.columns, group, "--group")] if group else []
    named = [name for name in samples if name in asked or names_patients(name)]
    found = {}
    for name in named or [name for name in samples if holds_lesion_ids(samples[name])]:
        column = samples[name].mask(samples[name].isin(placeholders(samples[name])))
        # "patient: yes" and "subject: control" name no one.
        fewest = max(column.count() / _MOST_ROWS_A_PATIENT, min(column.count() / 2, _FEW_VALUES))
        if column.nunique() >= fewest:
            found[name] = column
        elif name in asked:  # coarser than patients, as hospitals are, so one may well be large
            found[name] = samples[name]
    return found


def group_samples(
    samples: pd.DataFrame,
    group: str | None,
    duplicates: list[tuple[int, int]],
    evidence: SubjectEvidence | None = None,
) -> SampleGroups:
    """Group the samples by ``group``, by anything else that names patients, and by duplicates."""
    columns = named_patients(samples, group)
    notices = [
        notice for column in columns.values() for notice in _placeholder_notices(samples, column)
    ]
    sources = {"TCGA patient": _links(pd.Series(samples.index.map(patient_of)))}
    sources |= {f"the column {name!r}": _links(column) for name, column in columns.items()}
    if evidence:
        known = _components(len(samples), [pair for pairs in sources.values() for pair in pairs])
        others = samples.drop(columns=[*columns, *evidence.settled], errors="ignore")
        for name, column in subject_columns(others, evidence.profile, evidence.y):
            columns[name] = column
            pairs = _links(column)
            if any(known[a] != known[b] for a, b in pairs):
                sources[f"the column {name!r}"] = pairs
                notices.append(_found_by_content(column))
        stems = None if columns else subjects_in_ids(samples.index, evidence.profile)
        if stems is not None:
            sources["the start of the samples' names"] = _links(stems)
            notices.append(_found_in_ids(stems))
    sources["duplicate profiles"] = duplicates
    links = [pair for pairs in sources.values() for pair in pairs]
    return SampleGroups(
        groups=_components(len(samples), links),
        replicates=_components(len(samples), duplicates),
        reasons=[reason for reason, pairs in sources.items() if pairs],
        columns=list(columns),
        notices=notices,
    )


def joined(numberings: Sequence[Ints]) -> Ints:
    """Merge several groupings: samples are together if any of the ``numberings`` has them so."""
    links = [pair for numbers in numberings for pair in _links(pd.Series(numbers))]
    return _components(len(numberings[0]), links)


def _placeholder_notices(samples: pd.DataFrame, column: pd.Series) -> list[Notice]:
    ignored = samples[column.name][column.isna()].dropna()
    if ignored.empty:
        return []
    message = (
        f"{len(ignored):,} samples have {listing(ignored.unique())} in {column.name!r}. That names "
        "no patient, so each counts as a patient of its own."
    )
    return [Notice("placeholder-patient", message)]


def _found_by_content(column: pd.Series) -> Notice:
    message = (
        f"Samples with the same value in {column.name!r} are alike, so its {column.nunique():,} "
        "values were taken for patients and kept together. If they are none, give "
        f"--keep {column.name!r}."
    )
    return Notice("repeated-subjects", message)


def _found_in_ids(stems: pd.Series) -> Notice:
    example = stems[stems.duplicated() & stems.notna()].iloc[0]
    message = (
        f"Samples whose names start alike, such as {listing(stems.index[stems == example], 3)}, "
        "are alike in their values, and were kept together as one patient's. If each is a patient "
        "of its own, give --derive 'patient=.+'."
    )
    return Notice("repeated-subjects", message)


def _links(column: pd.Series) -> list[tuple[int, int]]:
    """Pair each row with the first row that has its value."""
    first: dict[int, int] = {}
    codes = pd.factorize(column)[0].tolist()
    return [(first[c], i) for i, c in enumerate(codes) if c >= 0 and first.setdefault(c, i) != i]


def _components(n: int, links: list[tuple[int, int]]) -> Ints:
    """Number the connected components of linked rows, in the order of their first rows."""
    if not links:
        return np.arange(n)
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(links)), np.transpose(links)), (n, n))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)
