"""Sample columns as terms of a regression."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import are_amounts, known, numbers, spellings, strays
from panelsmith.clinical.staging import off_scale, staging_levels, staging_scale
from panelsmith.cohort import value_key
from panelsmith.errors import InputError, listing

_FEW_LEVELS = 5
_MOST_LEVELS = 50
_BELOW = "\\s*(?:<=?|\u2264)"
_ABOVE = "\\s*(?:>=?|\u2265)"
_SIGN = re.compile(f"^{_BELOW}|^{_ABOVE}")


@dataclass(frozen=True)
class Covariate:
    """How one sample column becomes numbers.

    Attributes
    ----------
    name : str
        The column.
    kind : str
        A number and a staging scale give one term; a category gives one for each level but the
        first.
    levels : tuple of str
        A category's values, the reference first. Empty for the other kinds.
    knots : tuple of float
        Where a number's line bends, in rising order. Each adds a term: the excess over the knot.
    floor, ceiling : float or None
        A number's highest lower detection limit (``<4.0``) and its lowest upper one. Values are
        clipped to them, so that a laboratory's own limit tells nothing.
    """

    name: str
    kind: Literal["number", "category", "stage", "T", "N", "M"]
    levels: tuple[str, ...] = ()
    knots: tuple[float, ...] = ()
    floor: float | None = None
    ceiling: float | None = None

    def __post_init__(self) -> None:
        distinct = len({value_key(level) for level in self.levels})
        if self.kind == "category" and not 2 <= distinct == len(self.levels):
            raise InputError(f"The category {self.name!r} needs two or more distinct levels.")
        if self.kind != "category" and self.levels:
            raise InputError(f"The covariate {self.name!r} is not a category, yet has levels.")
        if self.kind != "number" and self.knots:
            raise InputError(f"The covariate {self.name!r} is not a number, yet has knots.")

    @property
    def terms(self) -> list[str]:
        """The names of the columns that `encode` gives."""
        if self.kind == "category":
            return [f"{self.name}={level}" for level in self.levels[1:]]
        return [self.name, *(f"{self.name} above {knot:g}" for knot in self.knots)]

    def encode(self, column: pd.Series) -> Floats:
        """A float64 array (samples, terms); NaN where a cell is missing or was never seen."""
        if self.kind == "number":
            values = numbers(_without_signs(column))[:, None]
            if self.floor is not None:
                values = np.maximum(values, self.floor)
            if self.ceiling is not None:
                values = np.minimum(values, self.ceiling)
            return np.hstack([values, np.maximum(values - np.array(self.knots), 0)])
        if self.kind != "category":
            return staging_levels(column, self.kind)[:, None]
        position = {value_key(level): i for i, level in enumerate(self.levels)}
        codes = np.array([position.get(key or "", -1) for key in spellings(column)])[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(1, len(self.levels)))


def describe_covariate(column: pd.Series) -> Covariate:
    """Decide from its cells whether a column is a staging scale, a number or a category.

    A category's reference is its commonest level; ties go to the first in alphabetical order.

    Raises
    ------
    InputError
        If the column does not vary, mixes kinds, or looks like an identifier.
    """
    name, cells = str(column.name), column[known(column)]
    if scale := staging_scale(cells):
        _refuse_strays(name, off_scale(cells, scale), "stages")
        _refuse_constant(name, staging_levels(cells, scale))
        return Covariate(name, scale)

    values = numbers(cells)
    numeric = values[~np.isnan(values)]
    if len(numeric) == len(cells):
        _refuse_constant(name, values)
        return Covariate(name, "number")
    bounded = numbers(_without_signs(cells))
    # A few numbers beside a word ("0", "1", "2", "3+") are still a category.
    if len(np.unique(numeric)) > _FEW_LEVELS and 2 * np.isfinite(bounded).sum() > len(cells):
        _refuse_strays(name, strays(cells, bounded), "numbers")
        below, above = (cells.astype(str).str.match(sign).to_numpy() for sign in (_BELOW, _ABOVE))
        floor = float(bounded[below].max()) if below.any() else None
        ceiling = float(bounded[above].min()) if above.any() else None
        covariate = Covariate(name, "number", floor=floor, ceiling=ceiling)
        _refuse_constant(name, covariate.encode(cells))
        return covariate

    levels = _levels(cells)
    _refuse_constant(name, np.arange(len(levels), dtype=float))
    if len(levels) > min(_MOST_LEVELS, max(_FEW_LEVELS, len(cells) / 3)):
        if are_amounts(texts := strays(cells, values)):
            raise InputError(
                f"The covariate {name!r} holds {listing(texts, 3)}; write numbers without units or "
                "thousands separators."
            )
        raise InputError(
            f"The covariate {name!r} has {len(levels):,} different values in {len(cells):,} "
            f"samples ({listing(levels, 3)}), like an identifier. Pool values with --merge, or "
            "give it to --group if it names patients."
        )
    return Covariate(name, "category", levels)


def _without_signs(column: pd.Series) -> pd.Series:
    """Write a detection limit, such as ``<4.0``, as its number."""
    return column.map(lambda cell: _SIGN.sub("", str(cell)))


def _levels(cells: pd.Series) -> tuple[str, ...]:
    """Each value in its commonest spelling: the commonest value, then the rest alphabetically."""
    written = Counter(" ".join(str(cell).split()) for cell in cells)
    spelling = {value_key(text): text for text in sorted(written, key=lambda t: (written[t], t))}
    counts = Counter(map(value_key, cells))
    reference = min(counts, key=lambda key: (-counts[key], key))
    return tuple(spelling[key] for key in [reference, *sorted(counts.keys() - {reference})])


def _refuse_strays(name: str, cells: list[str], what: str) -> None:
    if cells:
        raise InputError(
            f"The covariate {name!r} holds mostly {what}, but also {listing(cells)}; "
            "correct those cells or leave them empty."
        )


def _refuse_constant(name: str, values: Floats) -> None:
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        problem = "the same value in every sample" if len(distinct) else "no values"
        raise InputError(f"The covariate {name!r} has {problem}; leave it out of --covariates.")
