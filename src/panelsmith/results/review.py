"""What reviewers ask: who took part, whether they were enough, and for whom the model works."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Characteristic:
    """One column of the sample sheet. Each list has a value for each outcome, then one for all.

    A column of numbers has ``quartiles`` (None where no sample has a value); any other has
    ``counts`` by value.
    """

    name: str
    missing: list[int]
    quartiles: list[list[float] | None] = field(default_factory=list)
    counts: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Participants:
    """The analysed samples by outcome. Lists of numbers end in the figure for all samples."""

    outcomes: list[str]
    n_samples: list[int]
    n_patients: list[int]  # independent groups
    lacking_markers: list[int]  # samples that lack a marker of the panel; empty without a panel
    characteristics: list[Characteristic]
    n_omitted: int  # further columns that could have been described


@dataclass(frozen=True, kw_only=True)
class SampleSize:
    """The least cohort, with this mix of outcomes, by each criterion of Riley and others."""

    n_patients: int
    needed: dict[str, int]
    parameters: int | None = None  # None in a validation, which fits nothing
    assumed: bool = False  # no signal was shown, so a weak one was assumed


@dataclass(frozen=True)
class LearningPoint:
    """The held-out headline metric of models that learned from ``n`` samples on average."""

    n: int
    score: float


@dataclass(frozen=True, kw_only=True)
class Gap:
    """The two values of a column of sex or site between which a metric differs most surely."""

    column: str
    metric: str
    worse: str
    better: str
    worse_score: float
    better_score: float
    p: float  # allows for every pair of values and every metric that was compared
    clear: bool
