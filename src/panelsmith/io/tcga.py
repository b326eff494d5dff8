"""TCGA barcodes, and the hygiene that every analysis of them needs.

A patient's row of a sheet joins each of that patient's samples, and ``sample_type`` follows from
the barcode. FFPE samples are known from the sheet, never from the vial's letter. Of one vial's
aliquots, the latest plate is kept. Survival takes one tumour of each patient: a primary one, or
else a metastasis or recurrence.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort, by_key, column_key, value_key
from panelsmith.errors import Notice

_BARCODE = re.compile(
    r"(?i)TCGA[-._](\w\w)[-._]([A-Z\d]{4})(?:[-._](\d\d)([A-Z])?)?(?![A-Z\d])(?:[-._](\w+)[-._](\w+))?"
)
SAMPLE_TYPE = "sample_type"
_SAMPLE_TYPES = {
    1: "Primary Tumor",
    2: "Recurrent Tumor",
    3: "Primary Blood Derived Cancer - Peripheral Blood",
    5: "Additional - New Primary",
    6: "Metastatic",
    7: "Additional Metastatic",
    9: "Primary Blood Derived Cancer - Bone Marrow",
    10: "Blood Derived Normal",
    11: "Solid Tissue Normal",
    12: "Buccal Cell Normal",
    14: "Bone Marrow Normal",
}
PRIMARY = (1, 3, 9)
FFPE = "formalin-fixed (FFPE) sample"
NO_TUMOUR = "not a tumour, and the patient has no tumour sample"
_FIRST_NORMAL = 10  # the codes of tumours are lower
_FFPE = {"preservationmethod": {"ffpe"}, "isffpe": {"true", "yes", "1"}}


def patient_of(id: str) -> str | None:
    """The patient's barcode, or None if ``id`` is not from TCGA."""
    return next(reversed(prefixes_of(id)), None)


def sample_type_of(id: str) -> int | None:
    """The code in characters 14 and 15: 1 to 9 are tumours, 10 to 19 normals, the rest controls."""
    found = _BARCODE.match(id)
    return int(found[3]) if found and found[3] else None


def prefixes_of(id: str) -> list[str]:
    """The barcodes of the vial, the sample and the patient, as far as ``id`` gives them."""
    if not (found := _BARCODE.match(id)):
        return []
    patient = f"TCGA-{found[1]}-{found[2]}"
    levels = [f"{patient}-{found[3]}{found[4]}"] if found[4] else []
    levels += [f"{patient}-{found[3]}"] if found[3] else []
    return [level.upper() for level in (*levels, patient)]


def with_hygiene(cohort: Cohort) -> Cohort:
    """Leave out FFPE samples and repeated aliquots, and add ``sample_type`` where it is absent."""
    codes = [sample_type_of(sample) for sample in cohort.samples.index]
    if all(code is None for code in codes):
        return cohort
    columns = by_key(cohort.samples)
    name = columns.get(column_key(SAMPLE_TYPE), SAMPLE_TYPE)
    given = cohort.samples.get(name, [None] * len(codes))
    types = [
        old if isinstance(old, str) else _type_name(c) for old, c in zip(given, codes, strict=True)
    ]
    column = pd.Series(types, cohort.samples.index, dtype=object)
    cohort = replace(cohort, samples=cohort.samples.assign(**{name: column}))
    for key in (key for key in _FFPE if key in columns):
        fixed = [
            value_key(cell) in _FFPE[key] and patient_of(sample) is not None
            for sample, cell in cohort.samples[columns[key]].items()
        ]
        cohort = cohort.without(np.array(fixed, bool), FFPE)
    return _first_of_each(
        cohort,
        lambda sample: None if sample_type_of(sample) is None else prefixes_of(sample)[0],
        sorted(cohort.samples.index, key=_plate_order, reverse=True),
        "another aliquot or file of the same vial is used (the latest plate, else the first read)",
    )


def one_tumour_a_patient(cohort: Cohort) -> Cohort:
    """Keep each patient's primary tumour, or else another tumour; of several, the first barcode.

    Samples whose ids are not TCGA sample barcodes all stay. So does one normal sample a patient,
    if the cohort has no tumour at all.
    """
    codes = {sample: code for sample in cohort.samples.index if (code := sample_type_of(sample))}
    tumours = {sample for sample, code in codes.items() if code < _FIRST_NORMAL}
    if patients := set(map(patient_of, tumours)):
        lacking = [sample for sample in codes if patient_of(sample) not in patients]
        cohort = cohort.without(cohort.samples.index.isin(lacking), NO_TUMOUR)
    ranks = {s: (codes[s] not in PRIMARY, s not in tumours, s) for s in codes}
    cohort = _first_of_each(
        cohort,
        patient_of,
        sorted(ranks, key=ranks.__getitem__),
        "another sample of the same patient is used (a primary tumour, then the first barcode)",
    )
    used = [codes[sample] for sample in cohort.samples.index if sample in tumours]
    n_later = sum(code not in PRIMARY for code in used)
    if not 0 < n_later < len(used):
        return cohort
    message = (
        f"{n_later:,} of {len(used):,} patients have no primary tumour, so their metastasis or "
        "recurrence is used. --where 'sample_type=Primary Tumor' leaves them out."
    )
    return cohort.noting([Notice("not-primary", message)])


def _type_name(code: int | None) -> str | None:
    if code is None:
        return None
    general = "Other Tumor" if code < _FIRST_NORMAL else "Other Normal" if code < 20 else "Control"
    return _SAMPLE_TYPES.get(code, general)


def _plate_order(sample: str) -> tuple[str, str]:
    found = _BARCODE.match(sample)
    return (found[6] or "", found[5] or "") if found else ("", "")


def _first_of_each(
    cohort: Cohort, group: Callable[[str], Hashable], order: list[str], reason: str
) -> Cohort:
    """Keep of each ``group`` the sample that comes first in ``order``; None is no group."""
    first: dict[Hashable, str] = {}
    spare = [s for s in order if (key := group(s)) is not None and first.setdefault(key, s) != s]
    return cohort.without(cohort.samples.index.isin(spare), reason)
