"""The markers, as someone who will build an assay needs them."""

from collections.abc import Iterator, Sequence

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.figures import bars
from panelsmith.report.kinds import wording
from panelsmith.report.sections import bench
from panelsmith.report.sections.formula import scoring
from panelsmith.report.sections.scales import scale
from panelsmith.results.classification import Classification
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.markers import Located, Marker
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.survival import Survival

_MOST_ROWS = 50
_MOST_BARS = 20
_MOST_MEANS = 5
PLACE_HEADS = ["Feature", "Gene", "Region", "Island"]


def markers(record: PanelAnalysis) -> Iterator[Block]:
    if record.images:
        return
    shown = record.panel[:_MOST_ROWS]
    if record.procedure.predictors:
        yield Text(f"This is a prespecified {verdict.subject(record)}: no marker was chosen.")
    elif not shown:
        yield Text("There is no panel: the model fitted to all samples holds no marker.")
    else:
        doubt = " It showed no reliable signal, so the list may be noise."
        cut = f" The tables show the {_leading(record, len(shown))}; panel.tsv has all."
        origin = "The same procedure, run on all samples,"
        if record.procedure.chosen_on == "these":
            origin = "The given list, fitted to all samples,"
        yield Text(
            f"{origin} gave this panel of "
            f"{words.count(len(record.panel), 'marker')}."
            + doubt * (not verdict.supported(record))
            + cut * (len(shown) < len(record.panel))
        )
        yield _marker_table(record, shown)
        yield from bench.loci(record)
        yield from bench.composition_table(shown)
    yield from _charts(record)


def building(record: PanelAnalysis) -> Iterator[Block]:
    """What it takes to measure the markers and to score a patient."""
    if not record.images:
        if not record.bench:  # or it stands with the loci
            yield from bench.assay_table(record.panel[:_MOST_ROWS], None)
        yield from scoring(record)


def _leading(record: PanelAnalysis, n: int) -> str:
    return f"{'heaviest' if verdict.by_weight(record) else 'first'} {n}"


def place_cells(place: Located) -> Row:
    """A feature's cells under ``PLACE_HEADS``."""
    name = Cell(words.short(place.feature, 40), ", ".join(f"⚠ {flag}" for flag in place.flags))
    return [name, *(words.short(at or "", 30) for at in (place.gene, place.region, place.island))]


def _marker_table(record: PanelAnalysis, shown: Sequence[Marker]) -> Table:
    classes, higher = [], wording(record).higher
    if isinstance(record, Classification):
        classes, higher = [record.positive, record.negative], words.short(record.positive)
    elif isinstance(record, ClassPanel):
        higher = "the first class under Used by, against the rest"
        classes = [one.name for one in record.classes] * (len(record.classes) <= _MOST_MEANS)
    rows = [
        [
            *place_cells(marker),
            _users(marker, len(record.data.classes or ())),
            marker.direction,
            *(words.number(marker.class_means.get(name), "#.3g") for name in classes),
            "" if marker.delta is None else words.number(marker.delta, "+#.3g"),
            "" if (weight := marker.standardized_coefficient) is None else f"{weight:+#.3g}",
            words.percent(marker.selection_frequency) if len(record.folds) > 1 else "",
        ]
        for marker in shown
    ]
    means = [f"Mean, {words.short(name, 20)}" for name in classes]
    heads = [*PLACE_HEADS, "Used by", "Direction", *means, "Difference", "Weight per SD", "Folds"]
    note = f"Direction is that in {higher}, from the values"
    if any(marker.coefficient is not None for marker in shown):
        note += "; a weight's sign can disagree."
        if record.procedure.chosen_model == "auto":
            note += " A weight is the SD of the marker's points, before calibration."
    else:
        note += ". This model has no weights."
    if classes and (unit := scale(record.data, record.final_scale.harmonize)):
        note += f" Means are of {unit}."
    if len(record.folds) > 1:
        note += " Folds is the share of outer folds whose own panel held the marker."
        if record.procedure.chosen_on == "these":
            note += " Those folds searched all features."
    if assays.of(record.data).methylation and not any(m.gene or m.region for m in shown):
        note += " No gene or region is known for these probes."
    wordy = [*PLACE_HEADS, "Used by", "Direction"]
    return filled(Table("The markers", heads, rows, note, Basis.DESCRIPTIVE, wordy))


def _users(marker: Marker, n_classes: int) -> str:
    names = [words.short(name, 20) for name in marker.classes]
    return f"{names[0]} and all others" if len(names) == n_classes > 2 else words.series(names, 2)


def _charts(record: PanelAnalysis) -> Iterator[Chart]:
    weighed = [m for m in record.panel[:_MOST_BARS] if m.standardized_coefficient is not None]
    if weighed:
        towards = "risk" if isinstance(record, Survival) else "the score"
        yield Chart(
            "coefficients",
            "Weights",
            "What one standard deviation of each marker adds to the score, before calibration. "
            "Penalised weights are shrunk, and correlated markers share theirs."
            + " Each is from the score of the class named, which relies on it most."
            * isinstance(record, ClassPanel)
            + f" The {_leading(record, len(weighed))} are shown."
            * (len(weighed) < len(record.panel)),
            Basis.DESCRIPTIVE,
            bars.coefficients(
                [": ".join([*m.classes[:1], words.named(m)]) for m in weighed],
                [marker.standardized_coefficient or 0.0 for marker in weighed],
                towards,
            ),
        )
    if record.selection_frequency and len(record.folds) > 1:
        own = {marker.feature: marker.selection_frequency for marker in record.panel[:_MOST_BARS]}
        yield frequency_chart(
            record,
            record.selection_frequency | own,
            "selection-frequency",
            "Selection frequency",
            f"How often the {len(record.folds)} outer folds chose each feature. A long bar is a "
            "marker that does not depend on a few samples.",
            "Folds",
        )


def frequency_chart(
    record: PanelAnalysis,
    shares: dict[str, float],
    stem: str,
    title: str,
    reading: str,
    x: str,
    cut: float | None = None,
) -> Chart:
    """The features most often chosen. A panel that fits is shown whole, its rarest markers too."""
    panel = {marker.feature: words.named(marker) for marker in record.panel}
    ranked = sorted(shares, key=lambda name: (-shares[name], name not in panel))
    first = panel if len(panel) <= _MOST_BARS else {}
    kept = sorted(ranked, key=lambda name: name not in first)[:_MOST_BARS]
    top = [name for name in ranked if name in kept]
    labels, inside = [panel.get(name, name) for name in top], [name in panel for name in top]
    axes = bars.frequencies(labels, [shares[name] for name in top], inside, x, cut)
    return Chart(stem, title, reading, Basis.TRAINING, axes)
