"""A frozen model with the names of what it needs, and its file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import msgspec

from panelsmith.clinical import Covariate
from panelsmith.cohort import Assay
from panelsmith.errors import InputError
from panelsmith.model.decisions import BinaryDecision, Decision, SurvivalDecision
from panelsmith.model.scorers import LinearScorer, Scorer

FORMAT = 1
FILE_NAME = "model.json"
MAX_BYTES = 500_000_000


@dataclass(frozen=True, kw_only=True)
class PanelModel:
    """Everything needed to score a new sample.

    ``trained_on`` holds hashes of the training samples' and patients' ids, so that a later
    validation can leave them out without the file naming anyone.
    """

    assay: Assay
    platform: str | None
    simulated: bool
    features: list[str]
    covariates: list[Covariate]
    scorer: Scorer
    decision: Decision
    trained_on: list[str]

    @property
    def storable(self) -> bool:
        """False for a user's own estimator, which only a pickle could hold."""
        return isinstance(self.scorer, msgspec.Struct)


@dataclass(frozen=True, kw_only=True)
class _File(PanelModel):
    """The closed set of parts that a file may hold."""

    format: int
    scorer: LinearScorer
    decision: BinaryDecision | SurvivalDecision

    def __post_init__(self) -> None:
        terms = sum(len(covariate.terms) for covariate in self.covariates)
        if self.scorer.shape != (len(self.features), terms):
            raise ValueError("the scorer does not match the features and covariates")
        if len(set(self.features)) < len(self.features):
            raise ValueError("a feature is named twice")


class _Header(msgspec.Struct):
    format: int


def hashed(ids: Iterable[str]) -> list[str]:
    return [hashlib.sha256(f"panelsmith:{id.casefold()}".encode()).hexdigest()[:16] for id in ids]


def write_model(model: PanelModel, path: Path) -> None:
    if not model.storable:
        raise InputError("A model built on your own estimator cannot be saved; use a built-in one.")
    parts = {"format": FORMAT} | {f.name: getattr(model, f.name) for f in fields(PanelModel)}
    path.write_bytes(msgspec.json.format(msgspec.json.encode(parts), indent=1))


def read_model(path: Path) -> PanelModel:
    """Read ``model.json``, or the one in a result's folder."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no model at {path}; give the {FILE_NAME} of an analysis.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, which no model is.")
    try:
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if version == FORMAT:
            return msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is not a panelsmith model ({error}). Use an unedited copy of "
            f"the {FILE_NAME} that the analysis wrote, or run the analysis again."
        ) from None
    raise InputError(
        f"{path} has model format {version}, and this release reads format {FORMAT}; "
        "upgrade panelsmith."
    )
