"""What the report's extras find. Each is computed and shown in ``report/extras``."""

from dataclasses import dataclass, field

from panelsmith.resampling.estimate import Estimate
from panelsmith.results.markers import PrincipalComponents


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


@dataclass(frozen=True, kw_only=True)
class Confounding:
    """The AUC or C compares samples only within the batches that ``columns`` make."""

    columns: list[str]
    n_comparable: int  # patients in batches that hold more than one outcome
    pooled: Estimate | None  # across batches, which is no result; None if folds are the batches
    balanced: dict[str, float]  # metrics of the calls, with outcomes weighted alike in each batch


@dataclass(frozen=True, kw_only=True)
class ColumnAlone:
    """The cross-validated AUC or C of one sample column, among the ``n`` samples that have it."""

    column: str
    n: int
    score: float
    p: float  # of its association with the outcome
    restates: bool  # its categories all but spell out the outcome, as a stage of "healthy" does


@dataclass(frozen=True, kw_only=True)
class CellComposition:
    """Cell fractions, ``estimated`` by ``--cells`` or else from the sheet.

    ``means`` has, for each outcome, a value for each of the ``types``. ``explained`` is the share
    of the score's link with the outcome that runs through them; None if there is no such link, or
    if the model is ``adjusted_for`` some.
    """

    types: list[str]
    estimated: bool
    means: dict[str, list[float]]
    adjusted_for: list[str]
    explained: float | None

    @property
    def explains(self) -> bool:
        """Whether most of the signal is composition."""
        return self.explained is not None and self.explained >= 0.5


@dataclass(frozen=True, kw_only=True)
class DataTypeComparison:
    """The same procedure with fewer types, nested on the same patients and folds.

    Scores are of the headline metric, with any covariates in the model. Differences are paired.
    """

    name: str
    n_markers: int  # in the fused panel
    alone: Estimate
    fused_less_alone: Estimate
    without: Estimate  # all the other types
    added: Estimate  # the fused panel less ``without``


@dataclass(frozen=True, kw_only=True)
class View:
    """The samples on one scale.

    An agreement is the adjusted Rand index of Ward's clustering, cut into as many clusters as there
    are classes or studies: 0 is chance and 1 a perfect match.
    """

    edges: list[float]
    histograms: list[list[float]]  # for each study, the share of its values in each bin
    pca: PrincipalComponents | None
    class_agreement: float
    study_agreement: float | None


@dataclass(frozen=True, kw_only=True)
class Studies:
    """How the training studies differ, before and after harmonising.

    ``study`` and ``label`` index ``names`` and ``classes`` for each of at most 1,000 samples.
    """

    column: str | None  # None, with no names, if only a UMAP was asked for
    names: list[str]  # the largest first
    classes: list[str]
    counts: list[list[int]]  # all samples, study by class
    study: list[int]
    label: list[int]
    before: View  # counts and RPKM are logged already
    after: View | None  # None without harmonisation
    umap: list[list[float]] | None  # x and y, of the values that the model sees
