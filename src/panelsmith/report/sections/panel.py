"""The markers, as someone who will build an assay needs them."""

from collections.abc import Iterator, Sequence

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.extras.bench import section as bench
from panelsmith.report.figures import bars
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections.scales import scale
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.markers import Composition, Located, Marker

_MOST_ROWS = 50
_MOST_SHARES = 8  # columns of purity or cell fractions that fit a page
PLACE_HEADS = ["Feature", "Gene", "Region", "Island"]


def markers(record: PanelAnalysis) -> Iterator[Block]:
    """Show the panel: its table, its loci, its weights and its stability."""
    if record.images:
        return
    shown = record.panel[:_MOST_ROWS]
    if record.procedure.predictors:
        yield Text(f"This is a prespecified {verdict.subject(record)}: no marker was chosen.")
    elif not shown:
        yield Text("There is no panel: the model fitted to all samples holds no marker.")
    else:
        origin = "The same procedure, run on all samples,"
        if record.procedure.chosen_on == "these":
            origin = "The given list, fitted to all samples,"
        text = f"{origin} gave this panel of {words.count(len(record.panel), 'marker')}."
        if not presenter_of(record).supported(record):
            text += " It showed no reliable signal, so the list may be noise."
        if len(shown) < len(record.panel):
            text += f" The tables show the {_leading(record, len(shown))}; panel.tsv has all."
        yield Text(text)
        yield _marker_table(record, shown)
        yield from bench.loci(record)
        yield from _composition_table(shown)
    yield from _charts(record)


def _leading(record: PanelAnalysis, n: int) -> str:
    """Name the first ``n`` markers by their order."""
    return f"{n} with the largest weights" if verdict.by_weight(record) else f"first {n}"


def place_cells(place: Located) -> Row:
    """Give a feature's cells under ``PLACE_HEADS``."""
    name = Cell(words.short(place.feature, 40), ", ".join(f"⚠ {flag}" for flag in place.flags))
    return [name, *(words.short(at or "", 30) for at in (place.gene, place.region, place.island))]


def _marker_table(record: PanelAnalysis, shown: Sequence[Marker]) -> Table:
    """Tabulate each marker's place, direction, means, weight and stability."""
    presenter = presenter_of(record)
    classes = presenter.mean_classes(record)
    higher = presenter.higher
    if presenter.score_per_class:
        higher = "the first class under Used by, against the rest"
    rows = [
        [
            *place_cells(marker),
            _users(marker, len(record.data.classes or ())),
            marker.direction,
            *(words.number(marker.class_means.get(name), "#.3g") for name in classes),
            "" if marker.delta is None else words.number(marker.delta, "+#.3g"),
            "" if (weight := marker.standardized_coefficient) is None else f"{weight:+#.3g}",
            words.percent(marker.selection_frequency) if len(record.folds) > 1 else "",
            _q(marker),
        ]
        for marker in shown
    ]
    means = [f"Mean, {words.short(name, 20)}" for name in classes]
    figures = [*means, "Difference", "Weight per SD", "Folds", "q"]
    heads = [*PLACE_HEADS, "Used by", "Direction", *figures]
    note = f"Direction is that in {higher}, from the values"
    if any(marker.coefficient is not None for marker in shown):
        note += "; a weight can have the opposite sign, since it allows for the other markers."
        if record.points:
            note += " A weight is the SD of the marker's points, before calibration."
    else:
        note += ". This model has no weights."
    if classes and (unit := scale(record.data, record.final_scale.harmonize)):
        note += f" Means are of {unit}."
    if len(record.folds) > 1:
        note += " Folds is the share of outer folds whose own panel held the marker."
        if record.procedure.chosen_on == "these":
            note += " Those folds searched all features."
    if any(marker.q is not None for marker in shown):
        note += " q is the false discovery rate at which the marker is found among all features."
    if assays.of(record.data).methylation and not any(m.gene or m.region for m in shown):
        note += " No gene or region is known for these probes."
    wordy = [*PLACE_HEADS, "Used by", "Direction"]
    return filled(Table("The markers", heads, rows, note, Basis.DESCRIPTIVE, wordy))


def _q(marker: Marker) -> Cell | str:
    """Give a marker's q, and what its place rests on unless that is its own association."""
    if marker.q is None:
        return ""
    notes = {"its own": "", "none": "not established"}
    return Cell(words.p_value(marker.q), notes.get(str(marker.evidence), str(marker.evidence)))


def _users(marker: Marker, n_classes: int) -> str:
    """Name the classes whose scores use a marker."""
    names = [words.short(name, 20) for name in marker.classes]
    return f"{names[0]} and all others" if len(names) == n_classes > 2 else words.series(names, 2)


def _charts(record: PanelAnalysis) -> Iterator[Chart]:
    """Draw the leading markers' weights, and how often the folds chose each feature."""
    presenter = presenter_of(record)
    leading = record.panel[: bars.MOST_BARS]
    if weighed := [m for m in leading if m.standardized_coefficient is not None]:
        reading = (
            "What one standard deviation of each marker adds to the score, before calibration. "
            "The penalty shrinks weights, and correlated markers split theirs between them."
        )
        if presenter.score_per_class:
            reading += " Each is from the score of the class named, which relies on it most."
        if len(weighed) < len(record.panel):
            reading += f" The {_leading(record, len(weighed))} are shown."
        labels = [": ".join([*marker.classes[:1], words.named(marker)]) for marker in weighed]
        weights = [marker.standardized_coefficient or 0.0 for marker in weighed]
        axes = bars.coefficients(labels, weights, presenter.raised)
        yield Chart("coefficients", "Weights", reading, Basis.DESCRIPTIVE, axes)
    if record.selection_frequency and len(record.folds) > 1:
        own = {marker.feature: marker.selection_frequency for marker in leading}
        yield Chart(
            "selection-frequency",
            "Selection frequency",
            f"How often the {len(record.folds)} outer folds chose each feature. A long bar is a "
            "marker that does not depend on a few samples.",
            Basis.TRAINING,
            bars.frequencies(record.selection_frequency | own, record.panel, "Folds"),
        )


def _composition_table(shown: Sequence[Marker]) -> Iterator[Table]:
    """Tabulate each marker's correlation with purity and cell fractions."""
    strength: dict[str, float] = {}
    for each in (each for marker in shown for each in marker.composition):
        strength[each.column] = max(strength.get(each.column, 0), abs(each.correlation))
    if not strength:
        return
    columns = sorted(strength, key=lambda name: -strength[name])[:_MOST_SHARES]
    rows = []
    for marker in shown:
        own = {each.column: _correlation(each) for each in marker.composition}
        rows.append([words.short(words.named(marker), 40), *(own.get(c, "") for c in columns)])
    note = (
        "Each cell gives Pearson's correlation over the samples that have the column, and below "
        "it the correlation among samples of the same outcome. A marker that follows purity "
        "weakens in samples with little tumour; one that follows a cell type may measure the mix "
        "of cells, and not the disease."
    )
    if len(columns) < len(strength):
        note += f" These are the {len(columns)} strongest columns; panel.tsv has all."
    heads = ["Feature", *(words.short(name, 20) for name in columns)]
    yield Table("Purity and cell fractions", heads, rows, note, Basis.DESCRIPTIVE)


def _correlation(found: Composition) -> Cell:
    within = "" if found.within is None else f"{found.within:+.2f} within"
    return Cell(f"{found.correlation:+.2f}", within)
