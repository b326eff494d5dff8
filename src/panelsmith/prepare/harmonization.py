"""From ``--harmonize`` and the kind of data to what each training set does first."""

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice
from panelsmith.learners.harmonizing import Harmonizing
from panelsmith.model import units
from panelsmith.model.harmonizer import ADAPTING, METHODS, Harmonizer
from panelsmith.options.commands import PanelOptions, Scope


def choose_harmonizing(
    cohort: Cohort, scope: Scope, batches: pd.Series | None, n: int, several: bool
) -> Harmonizing | None:
    """Across studies, ranks are the default for sequencing data: they carried over best."""
    across = several and cohort.assay in units.MIN_MEAN and not scope.features
    asked = scope.harmonize or ("rank" if across and isinstance(scope, PanelOptions) else None)
    method = next((known for known in METHODS if known == asked), None)
    least = None if scope.features else units.MIN_MEAN.get(cohort.assay)
    if scope.harmonize == "log" and cohort.assay not in units.MIN_MEAN:
        raise InputError(f"--harmonize log is for counts and RPKM, not {cohort.assay} values.")
    if method == "combat" and batches is None:
        raise InputError("--harmonize combat needs batches: give --batch, --study or several DATA.")
    if method and not isinstance(cohort.values, np.ndarray):
        raise InputError(f"--harmonize {method} works in memory; give a larger --memory.")
    names = np.full(n, "training") if batches is None else batches.fillna("").to_numpy(str)
    return Harmonizing(method, least, names) if method or least else None


def harmonizer_notices(harmonizer: Harmonizer | None) -> list[Notice]:
    notices = []
    if harmonizer and harmonizer.passed_through:
        message = (
            f"{harmonizer.passed_through:,} features are constant within some batch, and were "
            "passed through without adjustment."
        )
        notices.append(Notice("passed-through", message))
    if harmonizer and harmonizer.method in ADAPTING:
        message = (
            f"--harmonize {harmonizer.method} adapts to a new study's unlabelled samples. That "
            "misleads where its mix of outcomes differs, and cannot score one patient alone."
        )
        notices.append(Notice("adapted", message))
    return notices
