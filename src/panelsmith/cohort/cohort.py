"""Measurements together with what is known of their samples and features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort.images import ImageFile
from panelsmith.cohort.names import find_column
from panelsmith.errors import Notice

Assay = Literal[
    "beta",
    "m-value",
    "percent",
    "counts",
    "rpkm",
    "tpm",
    "log",
    "intensity",
    "ct",
    "table",
    "images",
]
ASSAYS: tuple[Assay, ...] = get_args(Assay)[:-1]
"""What the numbers of a matrix can be."""

PATIENT = "patient"
"""The sample column in which a reader keeps identifiers that the file repeats."""

LIBRARY_SIZE = "library_size"
"""The sample column that keeps each sample's total count from before genes were dropped."""

STUDY = "study"
"""The sample column that names each sample's study when several were read."""


@dataclass(frozen=True)
class Exclusion:
    """A sample left out. Samples left out for one cause share one ``reason``, word for word."""

    sample: str
    reason: str


@dataclass(frozen=True)
class Source:
    """A file that was read, and the SHA-256 of its bytes."""

    name: str
    sha256: str


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """One study's measurements, or several studies' on their shared features.

    Attributes
    ----------
    values : float32 array of shape (features, samples)
        C-ordered; NaN where missing, never infinite.
    samples : DataFrame
        Indexed by unique sample id. Cells are text or missing, whatever they look like.
    features : DataFrame
        Indexed by unique feature id.
    assay : str
        What the numbers are.
    excluded, notices, sources
        The samples left out so far, what the reader should know, and the files read.
    images
        For the assay ``images``, each sample's file; the values are then only thumbnails.
    depths : unsigned integer array of the shape of ``values``, or None
        For sequencing calls, the reads behind each value; 0 where the value is missing.
    build : str or None
        The genome that positions refer to, where the files or ``--build`` tell.
    """

    values: Floats
    samples: pd.DataFrame
    features: pd.DataFrame
    assay: Assay
    excluded: tuple[Exclusion, ...] = ()
    notices: tuple[Notice, ...] = ()
    sources: tuple[Source, ...] = ()
    images: Mapping[str, ImageFile] = field(default_factory=dict)
    depths: Ints | None = None
    build: str | None = None

    def __repr__(self) -> str:
        n_features, n_samples = self.values.shape
        return f"Cohort({n_samples:,} samples x {n_features:,} features, assay={self.assay!r})"

    @property
    def simulated(self) -> bool:
        return any(notice.code == "simulated" for notice in self.notices)

    def column(self, name: str, option: str) -> pd.Series:
        """The sample column that a user means by ``name``, given through the flag ``option``."""
        return self.samples[find_column(self.samples.columns, name, option)]

    def without(self, unwanted: Bools | pd.Series, reason: str) -> Self:
        """Leave samples out, and record each by name."""
        drop = np.asarray(unwanted, dtype=bool)
        if not drop.any():
            return self
        return replace(
            self,
            values=self.values.compress(~drop, axis=1),
            depths=None if self.depths is None else self.depths.compress(~drop, axis=1),
            samples=self.samples.loc[~drop],
            excluded=self.excluded + tuple(Exclusion(s, reason) for s in self.samples.index[drop]),
        )

    def sheet_only(self) -> Self:
        """The samples without any feature, from which leaving some out copies nothing."""
        return replace(self, values=self.values[:0], features=self.features.iloc[:0], depths=None)

    def noting(self, notices: Iterable[Notice]) -> Self:
        """The same cohort with more cautions attached."""
        return replace(self, notices=(*self.notices, *notices))
