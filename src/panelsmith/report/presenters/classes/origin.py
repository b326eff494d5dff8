"""A multi-cancer test: which cancers it detects, and how often it names their origin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text
from panelsmith.report.presenters.classes.base import confusion_chart
from panelsmith.results.classification import Classification
from panelsmith.results.origin import Detection, Origin

MEANINGS = {
    "origin_accuracy": ("Origin, first named", "Share of detected cancers named rightly"),
    "origin_top_two_accuracy": ("Origin, first two", "Share with the origin in the top two"),
}


def sentences(found: Origin | None) -> Iterator[str]:
    """Say which cancers were detected, and how often their origin was named."""
    if found is None:
        return
    weakest = min(found.by_type, key=lambda each: each.sensitivity.value)
    strongest = max(found.by_type, key=lambda each: each.sensitivity.value)
    if weakest is not strongest:
        ends = (
            f"{words.percent(each.sensitivity.value)} ({words.short(each.name)})"
            for each in (weakest, strongest)
        )
        yield f"Sensitivity by cancer type ran from {' to '.join(ends)}."
    overall = found.overall
    if overall.accuracy and overall.top_two_accuracy:
        first, two = (words.share(each) for each in (overall.accuracy, overall.top_two_accuracy))
        yield (
            f"Among the {overall.n_detected:,.0f} cancers detected, the first of "
            f"{len(found.origins)} origins was right in {first}, and one of the first two in {two}."
        )
    if found.balanced_within:
        batches = words.series(map(words.short, found.balanced_within))
        yield f"For the origin's accuracies, the types weigh alike within each {batches}."


def of_panel(record: Classification) -> Iterator[Block]:
    """Show the held-out results by cancer, and the markers that name the origin."""
    if record.origin:
        yield from section(record.origin, Basis.HELD_OUT, record.procedure.repeats)
        yield _markers_text(record, record.origin)


def section(found: Origin | None, basis: Basis, repeats: int = 1) -> Iterator[Block]:
    """Show detection by type and stage, and the origins that were named."""
    if found is None:
        return
    yield Text(" ".join([*sentences(found), *_against_chance(found)]))
    yield _table("By cancer type", "Type", [*found.by_type, found.overall], basis)
    if found.by_stage:
        yield _table(f"By {words.short(found.stage_column or '')}", "Stage", found.by_stage, basis)
        yield _by_type_and_stage(found, basis)
    if found.overall.accuracy:
        rule = "The likeliest origin of each cancer that was detected."
        chart = confusion_chart(found.origins, found.confusion, rule, basis, repeats)
        yield replace(chart, stem="origin-confusion", title="Origins, observed and named")


def methods(record: Classification) -> Iterator[str]:
    """Say how the second model was built."""
    if record.origin is None:
        return
    among = " from the detection model's markers" if record.run.options.get("max_panel") else ""
    yield (
        f"In each training set a second model was built{among} on the cancers alone, in the same "
        f"way and on the same folds, to tell {len(record.origin.origins)} origins apart. It named "
        "the origin of each test sample that the first model called positive."
    )


def _against_chance(found: Origin) -> Iterator[str]:
    """Set the origins beside always naming the commonest, and beside shuffled types."""
    if found.overall.accuracy and not found.balanced_within:
        commonest = max(found.by_type, key=lambda each: each.n_detected)
        share = words.percent(commonest.n_detected / found.overall.n_detected)
        yield f"Always naming {words.short(commonest.name)} would be right in {share}."
    if (test := found.permutation) and test.p is not None:
        yield (
            f"Among all held-out cancers the origins' macro ROC AUC was {test.observed:.3f}, "
            f"against {words.number(test.null_mean)} in {words.count(test.n, 'rerun')} with "
            f"shuffled types ({words.p_equals(test.p)})."
        )


def _table(title: str, unit: str, parts: Sequence[Detection], basis: Basis) -> Table:
    """Tabulate detection and origin for each type or stage; ``unit`` heads the first column."""
    rows = [
        [
            words.short(each.name, 40),
            f"{each.n:,}",
            words.interval(each.sensitivity, ".2f"),
            f"{each.n_detected:,.1f}".removesuffix(".0"),
            words.interval(each.accuracy, ".2f"),
            words.interval(each.top_two_accuracy, ".2f"),
        ]
        for each in parts
    ]
    heads = [unit, "Cancers", "Sensitivity", "Detected", "First origin right", "In the first two"]
    note = "With 95% intervals. Origins are judged among the cancers that were detected."
    return Table(title, heads, rows, note, basis)


def _by_type_and_stage(found: Origin, basis: Basis) -> Table:
    stages = [each.name for each in found.by_stage]
    rows: list[Row] = []
    for name, parts in found.by_type_and_stage.items():
        cells = {
            each.name: Cell(words.interval(each.sensitivity, ".2f"), f"of {each.n:,}")
            for each in parts
        }
        rows.append([words.short(name, 40), *(cells.get(stage, "") for stage in stages)])
    heads = ["Type", *map(words.short, stages)]
    return Table("Sensitivity by type and stage", heads, rows, "With 95% intervals.", basis)


def _markers_text(record: Classification, found: Origin) -> Text:
    if not found.panel:
        return Text("No marker earned a place in the origin model.")
    total = len({marker.feature for marker in [*record.panel, *found.panel]})
    return Text(
        f"The origin is named from {words.count(len(found.panel), 'marker')}: "
        f"{words.names(found.panel)}; origin_panel.tsv describes them. With those that "
        f"detect, the whole test measures {total:,}."
    )
