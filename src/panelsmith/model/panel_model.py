"""A frozen model with the names of what it needs, and its file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import msgspec

from panelsmith import assays, atomic
from panelsmith.clinical import Covariate
from panelsmith.cohort import Assay
from panelsmith.errors import InputError, listing
from panelsmith.model.amounts import AmountDecision
from panelsmith.model.classes import ClassDecision, ClassScorers, SingleScorer
from panelsmith.model.decisions import BinaryDecision, Decision, SurvivalDecision
from panelsmith.model.encoders import Encoder
from panelsmith.model.harmonizer import Harmonize, Harmonizer
from panelsmith.model.posterior import PosteriorScorer
from panelsmith.model.ranges import Ranges
from panelsmith.model.reference import Relate
from panelsmith.model.regions import Region
from panelsmith.model.scorers import Scorer
from panelsmith.model.steps import Step, stages
from panelsmith.model.storage import ArrayReader, ArrayWriter

FORMAT = 2
"""Format 2 only adds to format 1, and each addition's default scores as format 1 did."""
FILE_NAME = "model.json"
MAX_BYTES = 500_000_000


@dataclass(frozen=True)
class Library:
    """The training counts: how many genes a sample's total was over, and the median total."""

    genes: int
    reads: float


@dataclass(frozen=True)
class Profile:
    """The panel's features in training, for comparison with a new cohort.

    ``effects`` has a row for each of the scorer's outputs: correlations with the outcome.
    ``covariate_ranges`` are of the covariates that are numbers. Format 1 has no ranges.
    """

    means: list[float]
    sds: list[float]
    effects: list[list[float]]
    ranges: Ranges | None = None
    covariate_ranges: Ranges | None = None


@dataclass(frozen=True, kw_only=True)
class PanelModel:
    """Everything needed to score a new sample.

    ``trained_on`` holds hashes of the training samples' and patients' ids, so that a later
    validation can leave them out without the file naming anyone. ``transforms`` lead from measured
    values to the panel's, in order. ``levels`` are the
    values that training saw in each category of a table. A model of images
    names no features: its scorer takes all that the ``encoder`` gives. In a multi-cancer test,
    ``origin`` names the type of the samples that this model calls positive. ``regions`` are
    what the features that it needs stand for, if those pool sites, and ``build`` is their genome.
    ``clinical`` is the model of the covariates alone, which a validation measures it against.
    """

    assay: Assay
    platform: str | None
    simulated: bool
    features: list[str]
    covariates: list[Covariate]
    learner: str
    scorer: Scorer
    decision: Decision
    trained_on: list[str]
    profile: Profile
    library: Library | None = None
    transforms: list[Step] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    encoder: Encoder | None = None
    origin: "PanelModel | None" = None
    clinical: "PanelModel | None" = None
    exact_assay: bool = True
    build: str | None = None
    regions: list[Region] = field(default_factory=list)

    @property
    def needs(self) -> list[str]:
        """The features that new data must hold."""
        own = stages(self.transforms, self.features)[0]
        return list(dict.fromkeys(own + self.origin.needs)) if self.origin else own

    @property
    def reference(self) -> list[str]:
        return next((step.genes for step in self.transforms if isinstance(step, Relate)), [])

    @property
    def harmonizer(self) -> Harmonizer | None:
        steps = (step for step in self.transforms if isinstance(step, Harmonize))
        return next((step.harmonizer for step in steps), None)

    @property
    def storable(self) -> bool:
        """False for a user's own estimator, which only a pickle could hold."""
        scorers = getattr(self.scorer, "scorers", [self.scorer])
        return all(isinstance(getattr(one, "function", one), msgspec.Struct) for one in scorers)


@dataclass(frozen=True, kw_only=True)
class _File(PanelModel):
    """The closed set of parts that a file may hold."""

    format: int = FORMAT  # the origin model has none of its own
    origin: "_File | None" = None
    clinical: "_File | None" = None
    exact_assay: bool = False  # format 1 said `rpkm` for any positive values with decimals
    scorer: SingleScorer | PosteriorScorer | ClassScorers
    decision: BinaryDecision | ClassDecision | SurvivalDecision | AmountDecision

    def __post_init__(self) -> None:
        terms = sum(len(covariate.terms) for covariate in self.covariates)
        if self.origin and not (
            isinstance(self.decision, BinaryDecision)
            and isinstance(self.origin.decision, BinaryDecision | ClassDecision)
            and not (self.origin.origin or self.origin.encoder)
        ):
            raise ValueError("the origin model does not follow a two-class model")
        if self.clinical and (
            self.clinical.features
            or self.clinical.covariates != self.covariates
            or type(self.clinical.decision) is not type(self.decision)
        ):
            raise ValueError("the clinical model is not that of the covariates")
        if self.encoder and (self.features or self.covariates or self.transforms):
            raise ValueError("a model of images takes nothing else")
        if assays.of(self).pictured != bool(self.encoder):
            raise ValueError("the assay does not match the encoder")
        n_features = self.encoder.n_features if self.encoder else len(self.features)
        if self.scorer.shape != (n_features, terms):
            raise ValueError("the scorer does not match the features and covariates")
        if len(set(self.features)) < len(self.features):
            raise ValueError("a feature is named twice")
        outputs = len(self.scorer.scorers) if isinstance(self.scorer, ClassScorers) else 1
        if outputs != (
            len(self.decision.classes) if isinstance(self.decision, ClassDecision) else 1
        ):
            raise ValueError("the scorer does not match the classes")
        rows = [self.profile.means, self.profile.sds, *self.profile.effects]
        if [len(row) for row in rows] != [len(self.features)] * (2 + outputs):
            raise ValueError("the profile does not match the features")
        numeric = sum(covariate.kind == "number" for covariate in self.covariates)
        for ranges, size in [
            (self.profile.ranges, len(self.features)),
            (self.profile.covariate_ranges, numeric),
        ]:
            if ranges is not None and len(ranges) != size:
                raise ValueError("the ranges do not match the features and covariates")
        needed = stages(self.transforms, self.features)[0]  # each step checks what it is asked for
        if self.regions and [region.id for region in self.regions] != needed:
            raise ValueError("the regions do not match the features")


class _Header(msgspec.Struct):
    format: int


class _LoneHarmonizer(msgspec.Struct):
    """Format 1 had one transform, in these keys."""

    harmonizer: Harmonizer | None = None
    harmonized: list[str] = []
    batch: str | None = None


def hashed(ids: Iterable[str]) -> list[str]:
    return [hashlib.sha256(f"panelsmith:{id.casefold()}".encode()).hexdigest()[:16] for id in ids]


def write_model(model: PanelModel, path: Path) -> None:
    if not model.storable:
        raise InputError("A model built on your own estimator cannot be saved; use a built-in one.")
    parts = {"format": FORMAT} | {f.name: getattr(model, f.name) for f in fields(PanelModel)}
    arrays = ArrayWriter()
    text = msgspec.json.format(msgspec.json.encode(parts, enc_hook=arrays), indent=1)
    with atomic.new_file(path) as partial:
        partial.write_bytes(text)
        arrays.write(path)


def _decoded(text: str, arrays: ArrayReader) -> PanelModel:
    model = msgspec.json.decode(text, type=_File, dec_hook=arrays)
    lone = msgspec.json.decode(text, type=_LoneHarmonizer, dec_hook=arrays)
    if lone.harmonizer is None:
        return model
    return replace(model, transforms=[Harmonize(lone.harmonizer, lone.harmonized, lone.batch)])


def read_model(path: Path) -> PanelModel:
    """Read ``model.json``, or the one in a result's folder."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        parts = sorted(each.parent.name for each in path.parent.glob(f"*/{FILE_NAME}"))
        if parts and path.name == FILE_NAME:
            raise InputError(
                f"{path.parent} holds several analyses; name one of {listing(parts, 20)}."
            )
        raise InputError(f"There is no model at {path}; give the {FILE_NAME} of an analysis.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, which no model is.")
    try:
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if 1 <= version <= FORMAT:
            return _decoded(text, ArrayReader(path))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is not a panelsmith model ({error}). Use an unedited copy of "
            f"the {FILE_NAME} that the analysis wrote, or run the analysis again. The model comes "
            "before the data."
        ) from None
    raise InputError(
        f"{path} has model format {version}, and this release reads formats 1 to {FORMAT}; "
        "upgrade panelsmith."
    )
