"""The subset search on all samples, whose scores are optimistic."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.figures import bars, curves
from panelsmith.results.survival import SubsetSearch, Survival


def section(record: Survival) -> Iterator[Block]:
    """Show the best combinations and how stably the lasso chose their features."""
    search = record.subsets
    if search is None:
        return
    if search.best:
        how = "exhaustively" if search.method == "exhaustive" else "by beam search"
        yield Text(
            f"On all samples the search tried {words.count(search.n_tried, 'combination')} {how}. "
            "The scores in this section come from the patients who also chose the markers, so "
            "they are high even on noise. Quote the held-out estimate at the top of the page.",
            "caution",
        )
        yield _best_subsets_table(search, {marker.feature for marker in record.panel})
    else:
        yield Text("No feature was chosen by more than half of the lasso fits: nothing to combine.")
    if search.stability:
        yield Chart(
            "stability",
            "Stability",
            "The share of the search's lasso fits that chose each feature. Those beyond the dashed "
            "line were combined. The fits share one screen of all samples, which flatters them.",
            Basis.TRAINING,
            bars.frequencies(search.stability, record.panel, "Lasso fits", cut=0.5),
        )
    if search.roc and search.best:
        yield Chart(
            "combination-roc",
            "ROC of the best combination",
            "Event status, averaged over the search's own folds, as such searches are usually "
            "published. Its distance from the held-out curves above is largely selection bias.",
            Basis.OPTIMISTIC,
            curves.roc({f"Optimistic: AUC {search.best[0].auc:.3f}": search.roc}),
        )


def _best_subsets_table(search: SubsetSearch, panel: set[str]) -> Table:
    rows: list[Row] = [
        [
            f"{rank}",
            Cell(
                ", ".join(words.short(name, 30) for name in one.features),
                ", ".join(words.short(gene, 30) for gene in one.genes),
                strong=set(one.features) == panel,
            ),
            *map(words.number, (one.c_index, one.auc)),
            *map(words.number, (one.sensitivity, one.specificity, one.accuracy)),
            "" if one.independence_p is None else words.p_value(one.independence_p),
        ]
        for rank, one in enumerate(search.best, 1)
    ]
    heads = ["Rank", "Features and genes", "C-index", "AUC", "Sensitivity", "Specificity"]
    note = (
        f"Ranked by {'AUC' if search.rank_by == 'auc' else 'C-index'}; the panel is in bold. AUC "
        "is for event status, with sensitivity, specificity and accuracy at Youden's point."
    )
    if any(one.independence_p is not None for one in search.best):
        note += " Scores include the covariates; the adjusted p tests the markers beside them."
    heads += ["Accuracy", "Adjusted p"]
    return filled(Table("The best combinations", heads, rows, note, Basis.OPTIMISTIC, heads[:2]))
