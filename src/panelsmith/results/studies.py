"""The samples by study or batch. All samples are used, so none of this is an estimate."""

from dataclasses import dataclass

from panelsmith.results.markers import Components


@dataclass(frozen=True, kw_only=True)
class View:
    """The samples on one scale.

    An agreement is the adjusted Rand index of Ward's clustering, cut into as many clusters as there
    are classes or studies: 0 is chance and 1 a perfect match.
    """

    edges: list[float]
    histograms: list[list[float]]  # for each study, the share of its values in each bin
    pca: Components | None
    class_agreement: float
    study_agreement: float | None


@dataclass(frozen=True, kw_only=True)
class Studies:
    """``study`` and ``label`` index ``names`` and ``classes`` for each of at most 1,000 samples."""

    column: str | None  # None, with no names, if only a UMAP was asked for
    names: list[str]  # the largest first
    classes: list[str]
    counts: list[list[int]]  # all samples, study by class
    study: list[int]
    label: list[int]
    before: View  # counts and RPKM are logged already
    after: View | None  # None without harmonisation
    umap: list[list[float]] | None  # x and y, of the values that the model sees
