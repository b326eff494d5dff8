"""Which study a sheet describes, where its ids also fit the samples of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from panelsmith.clinical.columns.names import names_patients, names_rows
from panelsmith.cohort import Cohort, by_key, column_key, value_key
from panelsmith.io.identifiers import SAMPLE, mostly
from panelsmith.io.samples.keys import SheetKey
from panelsmith.io.samples.sheets import FILE_NAME, Sheet

Links = dict[tuple[int, int], SheetKey]
"""The key between each sheet and each study that it matches, by their places in their lists."""

_STRAY_SHARE = 0.25  # a sheet that names fewer of a study's samples may do so by chance


@dataclass(frozen=True, eq=False)
class Study:
    """One DATA before its sheets are joined, with its name and the folder that it lies in."""

    cohort: Cohort
    name: str = ""
    folder: Path | None = None


def rows_of_study(sheet: Sheet, studies: Sequence[Study], study: Study) -> set[int] | None:
    """One study's rows, if a column of the sheet gives each row's study by name."""
    names = {value_key(each.name) for each in studies}
    for _, cells in sheet.table.items() if len(names) > 1 else ():
        if cells.nunique() <= len(names):
            stated = cells.map(value_key, na_action="ignore")
            if stated.nunique() > 1 and stated.isin(names).all():
                return set(np.flatnonzero(stated == value_key(study.name)).tolist())
    return None


def stray_links(
    links: Links, sheets: Sequence[Sheet], studies: Sequence[Study]
) -> dict[tuple[int, int], int]:
    """The links that would put another study's cells over a study's own, each with that other.

    Studies number their samples alike, so a match alone proves little. A link stands if the ids
    are accessions, if the study has no other account of those columns, or if the sheet plainly
    covers both studies: through one key, with other rows, and for a fair share of the samples.
    """
    if len({sheet for sheet, _ in links}) == len(links):
        return {}
    owners = _owners(links, sheets, studies)
    strays = {}
    for (sheet, study), key in links.items():
        owner = owners[sheet]
        cohort = studies[study].cohort
        if owner == study:
            continue
        main = links[sheet, owner]
        if key.column == main.column and mostly(SAMPLE, list(cohort.samples.index)):
            continue
        own = [sheets[other].table for other in owners if owners[other] == study]
        described = by_key(name for table in (cohort.samples, *own) for name in table)
        if not any(column_key(name) in described for name in _facts(sheets[sheet], key)):
            continue
        same_rows = 2 * len(key.rows & main.rows) > len(key.rows)
        few = key.n_samples < _STRAY_SHARE * len(cohort.samples)
        if same_rows or few or key.column != main.column:
            strays[sheet, study] = owner
    return strays


def _owners(links: Links, sheets: Sequence[Sheet], studies: Sequence[Study]) -> dict[int, int]:
    """Deal the sheets to the studies, one each at a time, so that they fit best in all."""
    from scipy.optimize import linear_sum_assignment

    fit = np.zeros((len(sheets), len(studies)))
    for (sheet, study), key in links.items():
        fit[sheet, study] = _fit(key, sheets, sheet, studies, study)
    owners: dict[int, int] = {}
    while fit.any():
        for sheet, study in zip(*linear_sum_assignment(fit, maximize=True), strict=True):
            # A sheet that has little to do with the only study left waits for the next round.
            if fit[sheet, study] > _STRAY_SHARE * fit[sheet].max():
                owners[int(sheet)] = int(study)
                fit[sheet] = 0
    return owners


def _fit(
    key: SheetKey, sheets: Sequence[Sheet], sheet: int, studies: Sequence[Study], study: int
) -> float:
    """The samples that match. A tie goes by the folder, by a perfect match, then by the order."""
    folders = [each.folder for each in studies]
    folder = sheets[sheet].folder
    beside = folder is not None and folders.count(folder) == 1 and folders[study] == folder
    perfect = all(key.matches) and len(key.rows) == len(sheets[sheet].table)
    in_order = sheet * len(studies) // len(sheets) == study
    return key.n_samples + 0.4 * beside + 0.1 * perfect + 0.01 * in_order


def _facts(sheet: Sheet, key: SheetKey) -> list[str]:
    """The columns that say something of a sample, and do not only name it."""
    naming = (key.column, FILE_NAME)
    return [n for n in sheet.table if not (n in naming or names_rows(n) or names_patients(n))]
