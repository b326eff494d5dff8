"""What a matrix's numbers are."""

import re
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import ASSAYS, Assay, Cohort, column_key
from panelsmith.errors import InputError, Notice
from panelsmith.io.disk import spans
from panelsmith.io.identifiers import PROBE, mostly
from panelsmith.io.missing import advice, blank_values

_PROBE = re.compile(f"{PROBE}$")
_LARGEST_M_VALUE = 50


def assay_named(name: str | None) -> Assay | None:
    """The assay that a user typed, in any case."""
    known = {column_key(assay): assay for assay in ASSAYS}
    if name is not None and column_key(name) not in known:
        raise InputError(f"--assay {name!r} is unknown; choose from {', '.join(ASSAYS)}.")
    return None if name is None else known[column_key(name)]


def with_assay(cohort: Cohort, declared: Assay | None, name: str) -> Cohort:
    """Check the declared assay against the values, or infer one from them."""
    cohort = blank_values(cohort)
    low = high = np.nan
    for part in (cohort.values[span] for span in spans(cohort.values)):
        low = np.fmin.reduce(part, axis=None, initial=low)
        high = np.fmax.reduce(part, axis=None, initial=high)
    if np.isnan(low):
        raise InputError(f"{name} holds no numbers: every value is missing. Export it again.")
    found = f"{name} has values from {low:.4g} to {high:.4g}"
    within = low >= 0 and high <= 1
    if declared == "beta" and not within:
        raise InputError(
            f"{found}, so they are not betas, which lie in [0, 1]; "
            f"change --assay.{advice(low, high)}"
        )
    if declared in ("counts", "rpkm") and low < 0:
        raise _negative(cohort, name, declared)
    if declared:
        return replace(cohort, assay=declared)
    if mostly(_PROBE, cohort.features.index.to_numpy()):
        if within or (low < -1 and high < _LARGEST_M_VALUE):
            return replace(cohort, assay="beta" if within else "m-value")
        raise InputError(
            f"{found}, so they are not betas, which lie in [0, 1], nor plainly M-values. Divide "
            "percentages by 100, or say what they are with --assay m-value or --assay table."
            + advice(low, high)
        )
    if (low >= 0 or high > _LARGEST_M_VALUE) and _whole(cohort.values):
        if low < 0:
            raise _negative(cohort, name, "counts")
        return replace(cohort, assay="counts")
    if low >= 0 and high < 1000 and _grouped_thousands(cohort.values):
        raise InputError(
            f"{found}: whole numbers, and others such as 1.234 whose point may mark thousands. "
            "Save counts without thousands separators, or give --assay rpkm if these are decimals."
        )
    guess: Assay = "beta" if within else "rpkm" if low >= 0 else "table"
    message = f"{found}; they were taken as {guess!r}. If they are not, give --assay."
    return replace(cohort, assay=guess).noting([Notice("assay-guessed", message)])


def _negative(cohort: Cohort, name: str, unit: str) -> InputError:
    values = cohort.values
    span = next(span for span in spans(values) if (values[span] < 0).any())
    row, column = np.argwhere(values[span] < 0)[0]
    return InputError(
        f"{name} has {values[span][row, column]:g} for {cohort.features.index[span][row]!r} in "
        f"sample {cohort.samples.index[column]!r}, but {unit} cannot be negative. Correct the file "
        "or, if these are logged or adjusted values, give --assay table."
        + advice(values[span][row, column])
    )


def _grouped_thousands(values: Floats) -> bool:
    """Whether the first values are mostly whole, and the rest above 1 with three decimals."""
    some = values[next(spans(values))].astype(float)
    thousandths = 1000 * some[some > 0]
    digits = np.rint(thousandths)
    exact = np.allclose(thousandths, digits, rtol=2e-7) and (digits >= 1000).all()
    return bool(exact and (digits % 10 > 0).any() and (digits % 1000 == 0).mean() > 0.25)


def _whole(values: Floats) -> bool:
    parts = (values[span] for span in spans(values))
    return all(np.array_equal(part, np.floor(part), equal_nan=True) for part in parts)
