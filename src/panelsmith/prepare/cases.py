"""One call for the several images of a lesion or of a patient, which is then called a case."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import known
from panelsmith.clinical.columns.names import holds_lesion_ids, names_lesions, names_patients
from panelsmith.cohort import STUDY
from panelsmith.model.decisions import Decision
from panelsmith.model.prediction import NO_CALL
from panelsmith.prepare.subjects import placeholders


@dataclass(frozen=True, eq=False)
class Cases:
    """Each image's case by name. An image that the sheet assigns to none is its own."""

    unit: Literal["lesion", "patient"]
    names: pd.Series


def cases_in(samples: pd.DataFrame, unused: tuple[str, ...] = ()) -> Cases | None:
    """Find the cases by the sheet's column of lesions or else of patients, if it has one.

    Lesions may be numbered within each patient, and patients within each study.
    """
    columns = [name for name in samples if name not in unused]
    patients = [name for name in columns if names_patients(name)][:1]
    lesions = [name for name in columns if names_lesions(name)][:1]
    if lesions and not patients and not holds_lesion_ids(samples[lesions[0]]):
        lesions = []
    if not (patients or lesions):
        return None
    cells = samples[[*patients, *lesions]]
    named = np.all([known(cells[name]) for name in cells], axis=0)
    named &= ~cells.iloc[:, 0].isin(placeholders(cells.iloc[:, 0])).to_numpy()
    names = cells.astype(str).agg(lambda row: ": ".join(map(str, row)), axis=1)
    if STUDY in samples and (samples[STUDY].groupby(names[named]).nunique() > 1).any():
        names += "@" + samples[STUDY].astype(str)
    return Cases("lesion" if lesions else "patient", names.where(named, samples.index.to_series()))


def with_case_calls(
    table: pd.DataFrame, cases: Cases, decision: Decision, scores: Floats
) -> pd.DataFrame:
    """Add to a table of images each one's case, with the probabilities and the call of that case.

    ``scores`` is NaN for an image without a call.
    """
    by_case = pd.DataFrame(scores).groupby(cases.names.to_numpy())
    means = by_case.transform("mean").to_numpy().reshape(scores.shape)
    calls = decision.apply(np.nan_to_num(means)).astype({"call": object})
    calls.loc[np.isnan(means).reshape(len(means), -1).any(axis=1)] = np.nan
    calls = calls.fillna({"call": NO_CALL}).add_prefix(f"{cases.unit}_")
    calls.insert(0, cases.unit, cases.names.to_numpy())
    return table.join(calls.set_axis(table.index))
