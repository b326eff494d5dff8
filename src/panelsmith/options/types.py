"""What the values of options may be. Import these for type checking only: they need pandas."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

Location: TypeAlias = str | Path

Names: TypeAlias = str | Sequence[str]
"""Several names: a list, or one text with commas."""

Values: TypeAlias = str | int | Sequence[str | int]
"""Values of a sample column."""

Rules: TypeAlias = str | Sequence[str]
"""One rule, or a list of them."""

Codes: TypeAlias = str | float | Sequence[str | float]
"""Codes for a missing value, each for all columns or as ``COL=CODE``."""

Table: TypeAlias = Location | pd.DataFrame
Lengths: TypeAlias = Table | pd.Series | Mapping[str, float]

Data: TypeAlias = Any
"""A file, a folder, an accession, a DataFrame, an AnnData or a Cohort; or a list of these."""

Models: TypeAlias = Any
"""A model, a signature or a sample column; or a list of these, or a dict of them by name."""


class Estimator(Protocol):
    """A scikit-learn classifier."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
