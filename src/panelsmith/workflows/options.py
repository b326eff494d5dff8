"""The options that the analyses share, checked once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from panelsmith.cohort import Names
from panelsmith.errors import InputError
from panelsmith.model.harmonizer import METHODS

PLAIN = ("log", "standard")  # what every analysis does anyway
SPLITS = ("cv", "holdout", "study")
MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which samples belong together, and which features and covariates take part."""

    takes_images = False

    group: str | None = None
    batch: str | None = None
    study: str | None = None
    features: Names | None = None
    exclude: Names | None = None
    features_in: Any = None
    covariates: Names | None = None
    annotation: Any = None
    harmonize: str | None = None
    keep_masked: bool = False
    fdr: float | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self._whole("seed", 0, 2**32 - 1)
        self._whole("jobs", 1, 4096)
        self._share("fdr")
        if self.harmonize not in (None, *PLAIN, *METHODS):
            known = ", ".join((*PLAIN, *METHODS))
            raise InputError(f"--harmonize must be one of {known}; got {self.harmonize!r}.")

    def _whole(self, name: str, least: int, most: int = 2**31) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
            span = f"at least {least}" if most == 2**31 else f"from {least} to {most:,}"
            raise InputError(f"{flag(name)} must be a whole number, {span}; got {value!r}.")

    def _share(self, name: str) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
            raise InputError(f"{flag(name)} must lie between 0 and 1; got {value!r}.")


@dataclass(frozen=True, kw_only=True)
class EitherOutcome(Scope):
    """For a command that takes classes or survival times."""

    label: str | None = None
    positive: Names | None = None
    negative: Names | None = None
    endpoint: str | None = None
    time: str | None = None
    event: str | None = None


@dataclass(frozen=True, kw_only=True)
class Options(Scope):
    """How a panel is built and validated. None stands for a default that follows from the data."""

    model: Any = None
    top: int | None = None
    max_panel: int | None = None
    c: Any = None
    split: str | None = None
    folds: int = 5
    repeats: int | None = None
    test_size: float | None = None
    test_study: str | None = None
    stratify: str | None = None
    subgroup: Names | None = None
    permutations: int | None = None
    umap: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("top", 1)
        self._whole("max_panel", 0)
        self._whole("folds", 3, 100)
        self._whole("repeats", 1, 100)
        self._whole("permutations", 0, MAX_PERMUTATIONS)
        self._share("test_size")
        if self.split not in (None, *SPLITS):
            raise InputError(f"--split must be cv, holdout or study; got {self.split!r}.")
        for name, split in [("test_size", "holdout"), ("test_study", "study")]:
            if getattr(self, name) is not None and self.split not in (None, split):
                raise InputError(f"{flag(name)} goes with --split {split}, not {self.split}.")
        if self.test_size is not None and self.test_study is not None:
            raise InputError("Give --test-size or --test-study, not both.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
