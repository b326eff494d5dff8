"""Whether a frozen model's markers behave in a new cohort as they did in training."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.figures import transfer
from panelsmith.report.sections.panel import place_cells
from panelsmith.report.sections.scales import scale
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.external import External, Transfer

_MOST_ROWS, _MOST_BARS = 50, 20


def markers(record: External) -> Iterator[Block]:
    if not record.panel:
        return
    panel = sorted(record.panel, key=lambda marker: -marker.weight)
    heads = ["Feature", "Gene", "Class", "Weight", "Measured", "Mean in training", "Mean here"]
    heads += ["Shift", "Effect in training", "Effect here", "Beside the others"]
    rows = [_row(marker, bool(record.several_classes)) for marker in panel[:_MOST_ROWS]]
    outcome = "the hazard" if record.prognosis else "the class"
    if record.agreement:
        outcome = words.short(record.outcome)
    if record.two_classes:
        outcome = words.short(record.two_classes.positive)
    note = f"The shift is in training SDs. An effect is the marker's correlation with {outcome}."
    if any(marker.contribution for marker in panel):
        note += (
            " Beside the others is that of its part of the score, given the rest: above 0 it helps "
            "the model, and clearly below 0 it works against it."
        )
    if unit := scale(record.data, record.harmonize):
        note += f" Means are of {unit}."
    note += f" These are the heaviest {_MOST_ROWS}; panel.tsv has all." * (len(rows) < len(panel))
    yield filled(Table("Each marker in both cohorts", heads, rows, note, Basis.EXTERNAL, heads[:3]))
    yield Chart(
        "effects",
        "Effects in both cohorts",
        "Each marker alone. It replicates if both points are on one side of the dashed line; near "
        "the line, the side says nothing. Expect smaller effects here: those of training were "
        "picked for being large.",
        Basis.EXTERNAL,
        transfer.effects(panel[:_MOST_BARS]),
    )
    if shifted := [marker for marker in panel if marker.shift is not None][:_MOST_BARS]:
        yield Chart(
            "shift",
            "Shift from training",
            "How far each marker's mean has moved. Bars past the dashed lines point to another "
            "laboratory's scale, or to a different mix of outcomes.",
            Basis.EXTERNAL,
            transfer.shifts(shifted),
        )


def _row(marker: Transfer, several: bool) -> Row:
    return [
        *place_cells(marker)[:2],
        words.short(marker.of_class or "", 20) * several,
        *map(words.percent, (marker.weight, marker.coverage)),
        *(words.number(mean, "#.3g") for mean in (marker.training_mean, marker.mean)),
        *(words.number(value, "+.2f") for value in (marker.shift, marker.training_effect)),
        _signed(marker.effect) if marker.effect else words.ABSENT,
        _signed(marker.contribution) if marker.contribution else "",
    ]


def _signed(found: Estimate) -> Cell:
    return Cell(f"{found.value:+.2f}", words.bounds(found, "+.2f"))


def rediscovery(record: External) -> Iterator[Block]:
    if (found := record.rediscovery) is None:
        return
    size = words.count(len(found.features), "marker")
    how = f"Run afresh on this cohort, {found.model} chose {size}"
    if found.model is None:
        how = f"There are too few cases to tune a model, so the screen's top {size} stand in"
    names = words.series(map(words.short, found.features), 12)
    yield Text(f"{how}{': ' * bool(names)}{names}. {verdict.overlap(found)}")
    yield Text(
        "A small overlap is usual even for a sound panel, since correlated features replace each "
        "other. The ranks tell more. The new panel has not been validated. To compete only "
        "among the features that both cohorts measure, give --features-in the training data.",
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
