"""Whether a frozen model's markers behave in a new cohort as they did in training."""

from collections.abc import Iterator, Sequence

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.figures import bars, canvas
from panelsmith.report.figures.canvas import BLUE, QUIET, Axes, Key
from panelsmith.report.figures.estimates import intervals
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections.panel import place_cells
from panelsmith.report.sections.scales import scale
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.external import External, Transfer

_MOST_ROWS = 50


def markers(record: External) -> Iterator[Block]:
    """Show each marker's mean and effect in both cohorts."""
    if not record.panel:
        return
    presenter = presenter_of(record)
    panel = sorted(record.panel, key=lambda marker: -marker.weight)
    if record.signature or record.by_cohort:
        yield from _by_effect(record, panel)
        return
    heads = ["Feature", "Gene", "Class", "Weight", "Measured", "Mean in training", "Mean here"]
    heads += ["Shift", "Effect in training", "Effect here", "Beside the others"]
    rows = [_row(marker, presenter.score_per_class) for marker in panel[:_MOST_ROWS]]
    note = "The shift is in training SDs."
    note += f" An effect is the marker's correlation with {presenter.correlate}."
    if any(marker.contribution for marker in panel):
        note += (
            " Beside the others is the same for the marker's part of the score, after allowing "
            "for the rest of the score. Above 0 the marker helps the model, and clearly below 0 "
            "it works against it."
        )
    if unit := scale(record.data, record.harmonize):
        note += f" Means are of {unit}."
    if len(rows) < len(panel):
        note += f" These {_MOST_ROWS} have the largest weights; panel.tsv has all."
    yield filled(Table("Each marker in both cohorts", heads, rows, note, Basis.EXTERNAL, heads[:3]))
    yield Chart(
        "effects",
        "Effects in both cohorts",
        "Each marker alone. It replicates if both points are on one side of the dashed line; for "
        "a point near the line, the side may be chance. Expect smaller effects here: those of "
        "training were picked for being large.",
        Basis.EXTERNAL,
        _effects(panel[: bars.MOST_BARS]),
    )
    if shifted := [marker for marker in panel if marker.shift is not None][: bars.MOST_BARS]:
        yield Chart(
            "shift",
            "Shift from training",
            "How far each marker's mean has moved. Bars past the dashed lines suggest another "
            "laboratory's scale, or to a different mix of outcomes.",
            Basis.EXTERNAL,
            bars.shifts([words.named(m) for m in shifted], [m.shift or 0.0 for m in shifted]),
        )


def _by_effect(record: External, panel: Sequence[Transfer]) -> Iterator[Block]:
    """Show only the effects, where there is no training's mean or no one cohort's to compare."""
    presenter = presenter_of(record)
    rows: list[Row] = []
    for marker in panel[:_MOST_ROWS]:
        expected = words.number(marker.training_effect, "+.2f")
        if record.signature:
            expected = "raises" if marker.training_effect > 0 else "lowers"
        whole = _row(marker, presenter.score_per_class)
        rows.append([*whole[:5], expected, *whole[-2:]])
    heads = ["Feature", "Gene", "Class", "Weight", "Measured"]
    heads += ["In the score" if record.signature else "Effect in training"]
    heads += ["Effect, pooled" if record.meta_analysis else "Effect here", "Beside the others"]
    note = (
        f"An effect is the marker's correlation with {presenter.correlate}. Beside the others is "
        "the same for its part of the score, after allowing for the rest: above 0 it helps."
    )
    if record.by_cohort:
        note += " panel.tsv has each cohort's effects."
    if len(rows) < len(panel):
        note += f" These {_MOST_ROWS} have the largest weights."
    yield filled(Table("Each marker", heads, rows, note, Basis.EXTERNAL, heads[:3]))


def _row(marker: Transfer, several: bool) -> Row:
    return [
        *place_cells(marker)[:2],
        words.short(marker.of_class or "", 20) if several else "",
        *map(words.percent, (marker.weight, marker.coverage)),
        *(words.number(mean, "#.3g") for mean in (marker.training_mean, marker.mean)),
        *(words.number(value, "+.2f") for value in (marker.shift, marker.training_effect)),
        _signed_cell(marker.effect) if marker.effect else words.ABSENT,
        _signed_cell(marker.contribution) if marker.contribution else "",
    ]


def _signed_cell(found: Estimate) -> Cell:
    return Cell(f"{found.value:+.2f}", words.bounds(found, "+.2f"))


def rediscovery(record: External) -> Iterator[Block]:
    """Show how a panel that was chosen afresh in the new cohort overlaps with the model's."""
    if (found := record.rediscovery) is None:
        return
    size = words.count(len(found.features), "marker")
    how = f"Run afresh on this cohort, {found.model} chose {size}"
    if found.model is None:
        how = f"There are too few cases to tune a model, so the screen's top {size} stand in"
    if found.features:
        how += f": {words.series(map(words.short, found.features), words.MOST_NAMES)}"
    yield Text(f"{how}. {verdict.overlap(found)}")
    yield Text(
        "A small overlap is usual even for a sound panel, since correlated features replace each "
        "other. The markers' ranks below are the better guide. The new panel has not been "
        "validated. To compete only among the features that both cohorts measure, give "
        "--features-in the training data.",
        "note",
    )
    ranked = sorted((m for m in record.panel if m.rank), key=lambda marker: marker.rank or 0)
    rows = [
        [words.short(words.named(m)), f"{m.rank:,}", "yes" if m.rediscovered else "no"]
        for m in ranked[:_MOST_ROWS]
    ]
    if rows:
        heads = ["Feature", f"Rank of {found.n_candidates:,}", "Chosen again"]
        note = (
            f"Features are ranked by their own association with the outcome. The median rank is "
            f"{found.median_rank:,g}; chance would give {(found.n_candidates + 1) / 2:,g}."
        )
        yield Table("The model's markers among all", heads, rows, note, Basis.DESCRIPTIVE)


def _effects(panel: Sequence[Transfer]) -> Axes:
    """Draw each marker's correlation with the outcome in both cohorts."""
    series: dict[Key, Sequence[Estimate | None]] = {
        Key("Training", QUIET, "s", hollow=True): [
            Estimate(*[m.training_effect] * 3) for m in panel
        ],
        Key("Here, 95% interval", BLUE, "o"): [m.effect for m in panel],
    }
    ax = intervals([words.named(m) for m in panel], series, "Correlation with the outcome")
    ax.set_xlim(-1.03, 1.03)
    canvas.guide(ax, x=0)
    return ax
