"""A frozen model with the names of what it needs, and its file."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from panelsmith import assays, atomic
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import Covariate
from panelsmith.cohort import Cohort
from panelsmith.cohort.blocks import ALONE, prefixes
from panelsmith.cohort.cells import CellReference
from panelsmith.errors import InputError, listing
from panelsmith.model.adaptation import Laboratory
from panelsmith.model.amounts import AmountDecision
from panelsmith.model.classes import ClassDecision, ClassScorers, SingleScorer, by_score
from panelsmith.model.decisions import BinaryDecision, Decision, LabelValues, SurvivalDecision
from panelsmith.model.encoders import Encoder, Pixels
from panelsmith.model.harmonizer import Harmonize, Harmonizer
from panelsmith.model.measurement import DataType, Measurement, Region, step_inputs
from panelsmith.model.population import Population
from panelsmith.model.posterior import PosteriorScorer
from panelsmith.model.scorers import Scorer
from panelsmith.model.signatures import ScoreDecision
from panelsmith.model.storage import ArrayReader, ArrayWriter, refuse_huge_numbers
from panelsmith.model.value_hashes import ValueHashes
from panelsmith.options.survival import Grouping

FORMAT = 3
"""Each format only adds to the last, and an addition's default scores as the older model did."""
FILE_NAME = "model.json"
MAX_BYTES = 500_000_000


@dataclass(frozen=True, kw_only=True)
class PanelModel(Measurement):
    """Everything needed to score a new sample.

    Attributes
    ----------
    trained_on
        Hashes of the training samples' and patients' ids, so that a later validation can leave
        them out without the file naming anyone.
    value_hashes
        By these a training sample is known under another id.
    encoder
        A model of images names no features: its scorer takes all that this gives.
    origin
        In a multi-cancer test, names the type of the samples that this model calls positive.
    clinical
        The model of the covariates alone, which a validation measures this one against.
    types
        Of a fused panel, how each data type's markers are measured. ``features`` then holds all
        of them, those of a further type as ``NAME:ID``. A model of one type holds its measurement
        itself, as files of every format do; ``data_types`` lists either kind alike.
    population, laboratories, study_column
        The markers in training, the scales that are known beside or in place of the model's own,
        and the sample column that named them. All are new in format 3.
    cell_reference
        What the covariates that are cell fractions are estimated from. New in format 3.
    """

    simulated: bool
    covariates: list[Covariate]
    learner: str
    scorer: Scorer
    decision: Decision
    trained_on: list[str]
    value_hashes: list[ValueHashes] = field(default_factory=list)
    encoder: Encoder | None = None
    origin: "PanelModel | None" = None
    clinical: "PanelModel | None" = None
    types: list[DataType] = field(default_factory=list)
    population: Population | None = None
    laboratories: list[Laboratory] = field(default_factory=list)
    study_column: str | None = None
    cell_reference: CellReference | None = None

    @property
    def fused(self) -> bool:
        """Whether the model was built on several data types, which it knows by name."""
        return bool(self.types)

    @property
    def data_types(self) -> dict[str, Measurement]:
        """How each data type is measured, by name. A model of one type has one, named ``ALONE``."""
        return {each.name: each for each in self.types} or {ALONE: self}

    def changing_types(self, changes: Mapping[str, Mapping[str, Any]]) -> "PanelModel":
        """Replace fields of the ``data_types``; ``changes`` holds them by the type's name."""
        types = [replace(each, **changes.get(each.name, {})) for each in self.types]
        return replace(self, types=types, **changes.get(ALONE, {}))

    def data_of(self, cohort: Cohort) -> Mapping[str, Cohort]:
        """Split an aligned cohort by ``data_types``. One that no step needs is absent."""
        return cohort.blocks if self.fused else {ALONE: cohort}

    @property
    def needs(self) -> list[str]:
        own = [
            start + name
            for start, each in self._prefixed()
            for name in step_inputs(each.transforms, each.features)[0]
        ]
        return list(dict.fromkeys(own + self.origin.needs)) if self.origin else own

    @property
    def encoders(self) -> list[Encoder]:
        """Those of its images: its own, or those of a fused panel's data types."""
        of_types = [each.projection.encoder for each in self.types if each.projection]
        return [self.encoder] if self.encoder else of_types

    @property
    def measures_scores(self) -> bool:
        """Whether a scanner has a scale of scores, as for a network, and not one of features."""
        return isinstance(self.encoder, Pixels)

    @property
    def needed_regions(self) -> list[Region]:
        return self.regions + (self.origin.regions if self.origin else [])

    @property
    def measurements(self) -> list[tuple[Measurement, Ints]]:
        """Each data type, with the places of its markers among the ``features``."""
        ids = pd.Index(self.features, dtype=object)
        return [
            (
                each,
                ids.get_indexer(pd.Index([start + name for name in each.features], dtype=object)),
            )
            for start, each in self._prefixed()
        ]

    def measurement_of(self, name: str, further: Collection[str]) -> Measurement | None:
        """The data type of this name or else, for DATA, the first that is not ``further``."""
        types = self.data_types
        if name in types or name in further:
            return types.get(name)
        return next((each for other, each in types.items() if other not in further), None)

    def with_data(self, cohort: Cohort) -> list[tuple[Measurement, Cohort]]:
        """Pair each data type that has markers with its part of an aligned cohort."""
        given = self.data_of(cohort)
        types = self.data_types.items()
        return [(each, given[name]) for name, each in types if each.features and name in given]

    def _prefixed(self) -> list[tuple[str, Measurement]]:
        """Each data type, after what its markers' ids start with among the ``features``."""
        starts = prefixes(self.data_types)
        return [(starts[name], each) for name, each in self.data_types.items()]

    @property
    def is_signature(self) -> bool:
        """Whether it is a published table of weights, which knows no outcome."""
        return isinstance(self.decision, ScoreDecision)

    @property
    def weight_shares(self) -> Floats:
        """Each feature's share of the score; they sum to 1, unless nothing has weight."""
        importance = self.scorer.importance()
        return np.asarray(importance / (importance.sum() or 1.0))

    def read_at(self, horizon: float | None, grouping: Grouping | None) -> "PanelModel":
        """Give the model with its risks at another time, or in other groups."""
        clinical = self.clinical and self.clinical.read_at(horizon, grouping)
        return replace(self, decision=self.decision.read_at(horizon, grouping), clinical=clinical)

    @property
    def storable(self) -> bool:
        """Whether it can be saved: a user's own estimator cannot, since only a pickle holds it."""
        scorers = (scorer for scorer, _ in by_score(self.scorer, len(self.features)))
        return all(isinstance(getattr(one, "function", one), msgspec.Struct) for one in scorers)


@dataclass(frozen=True, kw_only=True)
class _File(PanelModel):
    """The closed set of parts that a file may hold."""

    format: int = FORMAT  # the origin model has none of its own
    origin: "_File | None" = None
    clinical: "_File | None" = None
    exact_assay: bool = False  # format 1 said `rpkm` for any positive values with decimals
    scorer: SingleScorer | PosteriorScorer | ClassScorers
    decision: BinaryDecision | ClassDecision | SurvivalDecision | AmountDecision | ScoreDecision

    def __post_init__(self) -> None:
        self._check_companions()
        self._check_scorer()
        self._check_data_types()
        self._check_laboratories()

    def _check_laboratories(self) -> None:
        markers = self.population.markers if self.population else []
        if len(set(markers)) < len(markers) or not set(markers) <= set(range(self.scorer.shape[0])):
            raise ValueError("the population does not match the features")
        if any(len(each.shift) != len(markers) or not markers for each in self.laboratories):
            raise ValueError("a laboratory does not match the population")

    def _check_companions(self) -> None:
        """Check that the origin model, the clinical model and the encoder suit this model."""
        if self.origin and not (
            self.decision.detected_class() is not None
            and self.origin.decision.class_names()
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

    def _check_scorer(self) -> None:
        terms = sum(len(covariate.terms) for covariate in self.covariates)
        n_features = self.encoder.n_features if self.encoder else len(self.features)
        if self.scorer.shape != (n_features, terms):
            raise ValueError("the scorer does not match the features and covariates")
        outputs = len(by_score(self.scorer, n_features))
        if outputs != len(self.decision.calibrations()):
            raise ValueError("the scorer does not match the classes")
        if len(self.profile.effects) != outputs:
            raise ValueError("the profile does not match the scorer")
        numeric = sum(covariate.kind == "number" for covariate in self.covariates)
        ranges = self.profile.covariate_ranges
        if ranges is not None and len(ranges) != numeric:
            raise ValueError("the ranges do not match the covariates")

    def _check_data_types(self) -> None:
        for measured in (self, *self.types):
            measured.check()
        places = np.concatenate([places for _, places in self.measurements])
        if sorted(places) != list(range(len(self.features))):
            raise ValueError("the data types do not match the features")
        if self.origin and list(self.origin.data_types) != list(self.data_types):
            raise ValueError("the origin model has other data types")


class _Header(msgspec.Struct):
    format: int


class _LoneHarmonizer(msgspec.Struct):
    """The keys in which format 1 held its one transform."""

    harmonizer: Harmonizer | None = None
    harmonized: list[str] = []
    batch: str | None = None


def write_model(model: PanelModel, path: Path) -> None:
    if not model.storable:
        raise InputError("A model built on your own estimator cannot be saved; use a built-in one.")
    arrays = ArrayWriter()
    text = _as_json(model, arrays)
    with atomic.new_file(path) as partial:
        partial.write_bytes(text)
        arrays.write(path)


def checksum(model: PanelModel) -> str | None:
    """Give the SHA-256 of the file that ``write_model`` writes, if it can write one.

    That file names its arrays by their digests, so the checksum covers them too.
    """
    return hashlib.sha256(_as_json(model, ArrayWriter())).hexdigest() if model.storable else None


def file_checksum(path: Path) -> str:
    """Give the SHA-256 of ``model.json`` as it lies on disk, whatever its format."""
    return hashlib.sha256(_file_at(path).read_bytes()).hexdigest()


def _file_at(path: Path) -> Path:
    return path / FILE_NAME if path.is_dir() else path


def _as_json(model: PanelModel, arrays: ArrayWriter) -> bytes:
    parts = {"format": FORMAT} | {f.name: getattr(model, f.name) for f in fields(PanelModel)}
    return msgspec.json.format(msgspec.json.encode(parts, enc_hook=arrays), indent=1)


def _decoded(text: str, arrays: ArrayReader) -> PanelModel:
    """Decode and check a model, and bring what older formats stored into its present place."""
    model = msgspec.json.decode(text, type=_File, dec_hook=arrays)
    lone = msgspec.json.decode(text, type=_LoneHarmonizer, dec_hook=arrays)
    refuse_huge_numbers([model, lone])
    if lone.harmonizer:
        model = replace(model, transforms=[Harmonize(lone.harmonizer, lone.harmonized, lone.batch)])
    decision = model.decision
    if model.origin and isinstance(decision, BinaryDecision) and not decision.label_values.cases:
        # Format 2 has no label values, but a multi-cancer test's cases were its origins.
        values = LabelValues(cases=tuple(model.origin.decision.class_names()))
        model = replace(model, decision=msgspec.structs.replace(decision, label_values=values))
    return model


def read_model(path: Path) -> PanelModel:
    """Read ``model.json``, or the one in a result's folder."""
    path = _file_at(path)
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
