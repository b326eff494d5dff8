"""Options that say which features and covariates take part."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from panelsmith.errors import InputError
from panelsmith.options.declaration import Options, flag, number, one_of, option, share, switch

if TYPE_CHECKING:
    from panelsmith.options.types import Data, Names

Harmonization = Literal["rank", "minmax", "combat", "reference-combat", "per-study"]
_DONE_ANYWAY = ("log", "standard")
_MARKERS = ("markers",)


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(Options):
    heading = "Features"

    keep_masked: bool = switch(
        "Keep cross-reactive, SNP and sex-chromosome probes.", applies=_MARKERS
    )
    features_in: Data | None = option(
        "DATA",
        "Use only the features, or the genes, that this other cohort also has.",
        repeatable=True,
        applies=_MARKERS,
        file=True,
    )


@dataclass(frozen=True, kw_only=True)
class ReferenceGenes(Options):
    heading = "Features"

    reference: Names | None = option(
        "A,B",
        "Take each sample's values relative to these genes, as qPCR does, and not to its total. "
        "recalibrate keeps the model's, unless this is none.",
        applies=_MARKERS,
    )


@dataclass(frozen=True, kw_only=True)
class Features(ReferenceGenes):
    heading = "Features"

    features: Names | None = option(
        "A,B|FILE",
        "Use only these features; they are flagged, never masked.",
        applies=_MARKERS,
        file=True,
    )
    exclude: Names | None = option("A,B", "Never use these features or columns.")
    max_missing: float | None = option(
        "F",
        "The share of samples in which a feature may be missing (0.2; a narrow table: 0.5).",
        check=number("lie from 0 to 1", lambda value: 0 <= value <= 1),
        applies=_MARKERS,
    )
    """A narrow table has up to 100 columns. There, a column that is over 20% missing is left out if
    its gaps go with the outcome. The features of ``--features`` have no limit.
    """
    covariates: Names | None = option(
        "A,B", "Clinical variables to adjust for and compare against.", applies=_MARKERS
    )
    """They enter every model without a penalty. A stage (``Stage IIB``, ``pT2``, ``N1mi``) enters
    as its main level, and any other text as a category. ``Stage X`` and a category that the model
    never saw are missing. A column that does not vary, or that looks like an identifier, is
    refused.
    """
    harmonize: str | None = option(
        "NAME",
        "log, rank, standard, minmax, combat, reference-combat or per-study.",
        check=one_of(*_DONE_ANYWAY, *get_args(Harmonization)),
        applies=_MARKERS,
    )
    """Each method is learned on the training samples, and none sees the outcome. Batches are those
    of ``--batch``, or else the studies. A model that was harmonised warns of data on another scale,
    but does not refuse it.

    - ``log`` and ``standard`` add nothing to the assay's scale and the usual standardising.
    - ``rank`` ranks the genes within each sample. A new sample needs 90% of them.
    - ``minmax`` maps the training range to -1 to 1, and clips new values to it.
    - ``combat`` adjusts the batches of training, and leaves new batches as they are.
    - ``reference-combat`` adapts a new batch to the largest of training, and ``per-study``
      standardises it on its own samples. Both need five samples, and mistake another mix of classes
      for a batch effect.
    """
    fdr: float | None = option(
        "Q",
        "The false discovery rate that features must pass (none; scan: 0.05).",
        check=share,
        applies=_MARKERS,
    )
    """For survival this often leaves nothing, and no signature is then a valid result."""


@dataclass(frozen=True, kw_only=True)
class Contrast(Options):
    heading = "Features"

    min_delta: float | None = option(
        "D",
        "The least difference between the classes' means.",
        check=number("be 0 or more", lambda value: value >= 0),
        applies=_MARKERS,
    )
    background: Data | None = option(
        "FILE",
        "Betas of a background, such as blood, in which markers must be silent.",
        applies=_MARKERS,
        file=True,
    )
    background_limit: float | None = option(
        "BETA",
        "How far from 0, or from 1, a marker may be in 95% of the background (arrays: 0.1; "
        "sequencing: 0.02).",
        check=number("lie between 0 and 0.5", lambda value: 0 < value < 0.5),
        applies=_MARKERS,
    )
    input_ng: float | None = option(
        "NG",
        "The plasma DNA that reaches the assay, for the projection beside a background (10).",
        check=number("lie between 0 and 100,000", lambda value: 0 < value < 100_000),
        applies=_MARKERS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("background_limit", "input_ng"):
            if self.background is None and getattr(self, name) is not None:
                raise InputError(f"{flag(name)} needs --background; give one, or leave it out.")
