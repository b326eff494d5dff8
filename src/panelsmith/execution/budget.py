"""Dividing ``--memory`` between the program, the data and the work units."""

import math
from dataclasses import dataclass

import numpy as np

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.prepare.audits import PROFILE_FEATURES

PROGRAM = 380_000_000  # the libraries, the compiler and the report
_A_FEATURE = 450  # its id, and its row in the scan
_A_DESIGN_CELL = 14  # two float32 designs, and the solver's working copy
_FLOAT = 4  # bytes
_A_UNIT = 8_000_000  # the small arrays of any fit


@dataclass(frozen=True)
class Budget:
    """How many units may run at once, and the bytes that each may give to its permutations."""

    jobs: int
    unit_memory: int


def divide(memory: int, cohort: Cohort, top: int, jobs: int) -> Budget:
    """Share out ``memory`` for a screen of ``top`` features; refuse too little for one job."""
    every = [each.values for each in cohort.types.values()]
    n_features = sum(map(len, every))
    n_samples = len(cohort.samples)
    resident = sum(values.nbytes for values in every if isinstance(values, np.ndarray))
    profiles = _FLOAT * min(PROFILE_FEATURES, n_features) * n_samples
    fixed = PROGRAM + _A_FEATURE * n_features + resident + profiles
    screened = min(top, n_features)
    gram = _FLOAT * min(screened, n_samples) ** 2
    unit = _A_DESIGN_CELL * screened * n_samples + gram + _A_UNIT
    if memory < fixed + unit:
        raise InputError(
            f"{memory / 1e6:,.0f}MB of memory is too small to work in: this analysis needs about "
            f"{math.ceil((fixed + unit) / 10**7) * 10:,}MB. Give a larger --memory."
        )
    jobs = int(np.clip((memory - fixed) // unit, 1, jobs))
    return Budget(jobs, max((memory - fixed) // jobs - unit, 1))
