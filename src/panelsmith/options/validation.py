"""Options of how a panel is validated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from panelsmith.errors import InputError
from panelsmith.options.declaration import (
    Options,
    column,
    flag,
    one_of,
    option,
    share,
    switch,
    whole,
)

if TYPE_CHECKING:
    from panelsmith.options.types import Names

MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Resampling(Options):
    heading = "Validation"

    split: Literal["cv", "holdout", "study"] | None = option(
        "KIND",
        "cv (default), holdout, or study (default for several studies).",
        check=one_of("cv", "holdout", "study"),
    )
    folds: int = option("N", "Cross-validation folds (5).", default=5, check=whole(3, 100))
    repeats: int | None = option("N", "Repeats (3 up to 300 samples, else 1).", check=whole(1, 100))
    """Repeats steady the estimate, but do not narrow its interval."""
    test_size: float | None = option(
        "F", "The share of samples in the holdout (0.25).", check=share
    )
    test_study: str | None = option("NAME", "The one study to test on.")
    stratify: str | None = column("Balance the folds on this column too.")
    permutations: int | None = option(
        "N",
        "0 turns the test off (1,000, or fewer where that is slow).",
        check=whole(0, MAX_PERMUTATIONS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, split in [("test_size", "holdout"), ("test_study", "study")]:
            if getattr(self, name) is not None and self.split not in (None, split):
                raise InputError(f"{flag(name)} goes with --split {split}, not {self.split}.")
        if self.test_size is not None and self.test_study is not None:
            raise InputError("Give --test-size or --test-study, not both.")


@dataclass(frozen=True, kw_only=True)
class FixedList(Options):
    heading = "Validation"

    chosen_on: Literal["other", "these"] | None = option(
        "other|these",
        "The samples on which the list of --features was chosen.",
        check=one_of("other", "these"),
        applies=("markers",),
    )


@dataclass(frozen=True, kw_only=True)
class Subgroups(Options):
    heading = "Report"

    subgroup: Names | None = column(
        "Also report performance within each value, or band of numbers, of this column."
    )
    """Stages are pooled as I to IV, and a number with over ten values is cut into quarters."""


@dataclass(frozen=True, kw_only=True)
class Views(Options):
    heading = "Report"

    umap: bool = switch(
        "Add a UMAP of the samples to the report (extra: umap).", applies=("markers",)
    )
    """It comes with Ward's clustering, whose adjusted Rand index with the classes and with the
    batches is 0 by chance and 1 for a perfect match. These views use at most 1,000 samples and
    4,000 features.
    """


@dataclass(frozen=True, kw_only=True)
class DilutionOptions(Options):
    heading = "Validation"

    dilution: str | None = column(
        "Each sample's amount of target, 0 for a blank: gives the limit of detection."
    )


@dataclass(frozen=True, kw_only=True)
class Rediscovering(Options):
    heading = "Validation"

    rediscover: bool = switch("Repeat the discovery here, and report the panels' overlap.")
    """The new panel is no larger than the model's, and the overlap is tested against a
    hypergeometric draw. The old markers are also ranked among all candidates, which says more where
    features are correlated. Add ``--features-in`` with the training data to search only the
    features that both cohorts measure.
    """
