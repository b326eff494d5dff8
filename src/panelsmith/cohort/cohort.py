"""Measurements together with what is known of their samples and features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints, spans
from panelsmith.cohort.cells import CellReference
from panelsmith.cohort.images import ImageFile
from panelsmith.cohort.names import find_column
from panelsmith.cohort.record import (
    DEPTHS,
    FORMAT,
    KEY,
    Assay,
    Calling,
    Exclusion,
    Join,
    OwnTerms,
    Record,
    Source,
)
from panelsmith.cohort.tables import Choice, positions, storable, stored_names
from panelsmith.errors import InputError, Notice, listing

if TYPE_CHECKING:
    from anndata import AnnData

MAIN = "main"
"""What a cohort's own data type is called beside others, unless the user names it."""

PATIENT = "patient"
"""The sample column in which a reader keeps identifiers that the file repeats."""

LIBRARY_SIZE = "library_size"
"""The sample column that keeps each sample's total count from before genes were dropped."""

STUDY = "study"
"""The sample column that names each sample's study when several were read."""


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
    name, blocks
        What this data type is called, and further types of the same patients by their names. Each
        block is a cohort of the samples that it measured, under the ids that they have here.
    calling
        For sequencing calls, the modification that was read and the least depth.
    joins
        How each sample sheet was joined.
    cell_reference
        With ``cells``, what the sample columns of cell fractions were estimated from.
    own_terms
        Of several studies, by name: their own options and former names of columns.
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
    name: str = MAIN
    blocks: Mapping[str, "Cohort"] = field(default_factory=dict)
    calling: Calling = field(default_factory=Calling)
    joins: tuple[Join, ...] = ()
    cell_reference: CellReference | None = None
    own_terms: Mapping[str, OwnTerms] = field(default_factory=dict)

    __iter__ = None  # or __getitem__ would make a cohort pass for a list of its samples

    def __repr__(self) -> str:
        n_features, n_samples = self.values.shape
        shape = f"{n_samples:,} samples x {n_features:,} features"
        others = f", with {listing(self.blocks)}" if self.blocks else ""
        return f"Cohort({shape}, assay={self.assay!r}{others})"

    def __getitem__(self, choice: Choice | tuple[Choice, Choice]) -> Self:
        """Take a subset as in AnnData: ``cohort[samples]``, ``cohort[samples, features]``."""
        return self.subset(*choice) if isinstance(choice, tuple) else self.subset(choice)

    @staticmethod
    def of_types(types: Iterable["Cohort"]) -> "Cohort":
        """Join data types whose samples share their ids: the reverse of ``types``."""
        first, *further = types
        return replace(first, blocks={each.name: each for each in further})

    @property
    def types(self) -> dict[str, "Cohort"]:
        """Every data type alone, this cohort's own first."""
        return {self.name: replace(self, blocks={}), **self.blocks}

    @property
    def fused(self) -> bool:
        """Whether the cohort holds several data types."""
        return bool(self.blocks)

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
        features = self.features.iloc[:0]
        return replace(self, values=self.values[:0], features=features, depths=None, blocks={})

    def noting(self, notices: Iterable[Notice]) -> Self:
        """The same cohort with more cautions attached."""
        return replace(self, notices=(*self.notices, *notices))

    def subset(self, samples: Choice | None = None, features: Choice | None = None) -> Self:
        """A cohort of some samples and features, in the order given.

        Read depths, detection limits and images follow. Counts keep each sample's total over all
        genes, by which they are scaled.

        Parameters
        ----------
        samples, features
            Ids, positions, a slice or a mask; by default all. The samples are taken from every
            data type, and the features from this cohort's own.
        """
        cohort = self
        if features is not None:
            cohort = cohort._of_features(positions(self.features.index, features, "features"))
        if samples is not None:
            cohort = cohort._of_samples(positions(self.samples.index, samples, "samples"))
        return cohort

    def to_anndata(self) -> "AnnData":
        """A copy with samples as observations, from which ``read`` restores the cohort.

        Read depths are in ``layers["depth"]``, and the assay and cautions in ``uns``.
        """
        from anndata import AnnData

        stored = self.record()
        return AnnData(
            np.array(self.values).T,
            obs=storable(self.samples),
            var=storable(self.features),
            layers={} if self.depths is None else {DEPTHS: self.depths.T.copy()},
            uns={KEY: stored},
        )

    def record(self, values_sha256: str = "") -> str:
        """What an AnnData has no slot for, as JSON."""
        if self.images:
            raise InputError("Images are not stored as h5ad; give their folder to each command.")
        if self.fused:
            raise InputError(
                f"An AnnData holds one data type, and this cohort has {listing(self.types)}; "
                "take each from cohort.types[name]."
            )
        names = stored_names([*self.samples.columns, *self.features.columns])
        stored = Record(
            format=FORMAT,
            assay=self.assay,
            excluded=self.excluded,
            notices=self.notices,
            sources=self.sources,
            column_names={safe: name for name, safe in names.items() if safe != name},
            values_sha256=values_sha256,
            build=self.build,
            calling=replace(self.calling, by_default=False),  # only one modification is stored
        )
        return msgspec.json.encode(stored).decode()

    def _of_samples(self, at: Ints) -> Self:
        ids = self.samples.index[at]
        return replace(
            self,
            values=_taken(self.values, at, axis=1),
            depths=None if self.depths is None else _taken(self.depths, at, axis=1),
            samples=self.samples.iloc[at],
            images={sample: self.images[sample] for sample in ids if sample in self.images},
            blocks={
                name: block.subset(block.samples.index.isin(ids))
                for name, block in self.blocks.items()
            },
        )

    def _of_features(self, at: Ints) -> Self:
        if np.array_equal(at, np.arange(len(self.features))):
            return self
        if self.images:
            raise InputError("Images have no features to choose among; subset their samples.")
        return replace(
            self,
            values=_taken(self.values, at, axis=0),
            depths=None if self.depths is None else _taken(self.depths, at, axis=0),
            samples=self._with_totals() if self.assay in ("counts", "abundance") else self.samples,
            features=self.features.iloc[at],
        )

    def _with_totals(self) -> pd.DataFrame:
        parts = (np.nansum(self.values[span], axis=0, dtype=float) for span in spans(self.values))
        totals = sum(parts, np.zeros(len(self.samples)))
        if LIBRARY_SIZE in self.samples:
            recorded = pd.to_numeric(self.samples[LIBRARY_SIZE], errors="coerce")
            totals = np.fmax(totals, recorded.to_numpy(float))
        cells = pd.Series([f"{total:.15g}" for total in totals], self.samples.index, object)
        return self.samples.assign(**{LIBRARY_SIZE: cells})


def _taken(values: np.ndarray, at: Ints, axis: int) -> np.ndarray:
    """Values on disk stay there, unless their order changes."""
    mask = np.zeros(values.shape[axis], bool)
    mask[at] = True
    kept = values.compress(mask, axis=axis)
    if (np.diff(at) > 0).all():
        return kept
    return np.asarray(kept).take(np.argsort(np.argsort(at)), axis=axis)
