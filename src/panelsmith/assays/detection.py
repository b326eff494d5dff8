"""Which values of a cohort lie at a detection limit.

A cell at a limit holds the limit's number, and its feature lists that number in the column
``LIMITS``: ``<0.5 <0.7 >5000``. So the limits follow the cohort through every subset, join and
h5ad. A limit that the file does not state gets a number just past the feature's measured values,
listed as ``<~0.49``; no model uses that number.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints, spans
from panelsmith.assays import marks
from panelsmith.assays.marks import Mark, Side
from panelsmith.cohort import Cohort

LIMITS = "detection_limits"
_LISTED = re.compile(r"([<>])(~?)(-?\d+\.?\d*(?:e[+-]?\d+)?)")

_CYCLES = (5, 50)  # no PCR crosses its threshold sooner, or is run for longer
USUAL_CYCLE = 18  # the median of a target that sometimes fails to amplify is later than this
_USUAL_RUN = 40  # cycles
_ENOUGH_TO_TELL = 10  # so many whole numbers are ages or scores, since cycles have decimals


@dataclass(frozen=True, eq=False)
class Censoring:
    """Cells (features, samples) at a limit. Those ``unstated`` are among the other two."""

    below: Bools
    above: Bools
    unstated: Bools

    @classmethod
    def listed(cls, cohort: Cohort, features: Ints) -> Self:
        """Find the cells of these features that equal a limit which the cohort lists."""
        shape = (len(features), len(cohort.samples))
        found = cls(np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, bool))
        for row in np.flatnonzero(has_limits(cohort)[features]):
            values = cohort.values[features[row : row + 1]][0]
            for sign, unstated, number in _LISTED.findall(
                cohort.features[LIMITS].iloc[features[row]]
            ):
                at_limit = values == np.float32(number)
                side = found.below if sign == "<" else found.above
                side[row] |= at_limit
                if unstated:
                    found.unstated[row] |= at_limit
        return found

    @property
    def stated(self) -> Self:
        """Drop the cells such as ``<LOD``, whose limits cannot be compared."""
        return replace(self, below=self.below & ~self.unstated, above=self.above & ~self.unstated)

    def of_samples(self, samples: Ints) -> Self:
        return type(self)(self.below[:, samples], self.above[:, samples], self.unstated[:, samples])


def has_limits(cohort: Cohort) -> Bools:
    """Which features list a limit."""
    if LIMITS not in cohort.features:
        return np.zeros(len(cohort.features), bool)
    return np.array([isinstance(listed, str) for listed in cohort.features[LIMITS]], bool)


def with_limits(cohort: Cohort, *, cycles: bool = False) -> Cohort:
    """Turn the marks of a cohort that is being read into numbers, in place, and list them.

    With ``cycles``, the values are known to be Ct.
    """
    if not (every := marks.collected()):
        return cohort
    listed = np.full(len(cohort.features), None, object)
    for span in spans(cohort.values):
        part = cohort.values[span]
        numbers = marks.numbers_in(part)
        if not numbers.any():
            continue
        others = part[np.isfinite(part)]
        all_cycles = cycles or look_like_cycles(others)
        for row in np.flatnonzero(numbers.any(axis=1)):
            listed[span][row] = _resolve(part[row], numbers[row], every, others, all_cycles)
        cohort.values[span] = part
    return _listing(cohort, listed)


def with_limits_of(cohort: Cohort, parts: Sequence[pd.DataFrame]) -> Cohort:
    """A cohort that was joined from others, with the limits of all their tables of features."""
    columns = [part[LIMITS].reindex(cohort.features.index) for part in parts if LIMITS in part]
    if not columns:
        return cohort
    listed = [
        " ".join(dict.fromkeys(limit for text in row if pd.notna(text) for limit in text.split()))
        for row in zip(*columns, strict=True)
    ]
    return _listing(cohort, np.array([text or None for text in listed], object))


def look_like_cycles(values: Floats, *, whole_too: bool = False) -> bool:
    """Whether measured values could be Ct. Many whole numbers pass only with ``whole_too``."""
    if not len(values):
        return False
    whole = len(values) >= _ENOUGH_TO_TELL and (values % 1 == 0).all()
    within = _CYCLES[0] <= values.min() and values.max() <= _CYCLES[1]
    return bool(within and np.median(values) >= USUAL_CYCLE and (whole_too or not whole))


def _listing(cohort: Cohort, listed: np.ndarray) -> Cohort:
    """Put each feature's ``listed`` limits into the cohort's table of features."""
    if not any(listed):
        return cohort
    column = pd.Series(listed, cohort.features.index, object)
    return replace(cohort, features=cohort.features.assign(**{LIMITS: column}))


def _resolve(
    values: Floats, numbers: Ints, every: list[Mark], others: Floats, cycles: bool
) -> str | None:
    """Fill one feature's marked cells. ``others`` stand in where it has no number at all."""
    own = {number: every[number - 1] for number in np.unique(numbers[numbers > 0])}
    measured = values[np.isfinite(values)]
    cycles = cycles or look_like_cycles(measured)
    for number, mark in own.items():
        values[numbers == number] = np.nan if mark.limit is None else mark.limit
    stand_in = np.full(1, _USUAL_RUN if cycles else 1, np.float32)
    known = next(v for v in (values[np.isfinite(values)], others, stand_in) if len(v))
    listed = set()
    for number, mark in own.items():
        if mark.side is Side.UNAMPLIFIED and len(measured) and not cycles:
            continue
        below = mark.side is Side.BELOW or (mark.side is Side.UNDETECTED and not cycles)
        sign = "<" if below else ">"
        if mark.limit is None:
            edge = known.min() if below else known.max()
            # Not past 0, where no amount lies.
            past = np.nextafter(edge, np.float32(-np.inf if below else np.inf)) if edge else edge
            values[numbers == number] = past
            listed.add(f"{sign}~{past!s}")
        else:
            listed.add(f"{sign}{np.float32(mark.limit)!s}")
    return " ".join(sorted(listed)) or None
