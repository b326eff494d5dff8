"""A multi-cancer test: which cancers it detects, and how often it names their origin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from panelsmith.report import briefs, words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text
from panelsmith.report.sections.diagnosis import confusion_chart
from panelsmith.results.classification import Classification
from panelsmith.results.external import External
from panelsmith.results.origin import Detection, Origin

_MOST_NAMES = 12


def tissue_of_origin(record: Classification | External) -> Iterator[Block]:
    if (found := record.origin) is None:
        return
    basis = Basis.EXTERNAL if isinstance(record, External) else Basis.HELD_OUT
    yield Text(" ".join([*briefs.of_origin(record), *_against_chance(found)]))
    yield _table("By cancer type", "Type", [*found.by_type, found.overall], basis)
    if found.by_stage:
        yield _table(f"By {words.short(found.stage_column or '')}", "Stage", found.by_stage, basis)
        yield _by_type_and_stage(found, basis)
    if found.overall.accuracy:
        repeats = record.procedure.repeats if isinstance(record, Classification) else 1
        rule = "The likeliest origin of each cancer that was detected."
        chart = confusion_chart(found.origins, found.confusion, rule, basis, repeats)
        yield replace(chart, stem="origin-confusion", title="Origins, observed and named")
    if isinstance(record, Classification):
        yield from _markers(record, found)


def methods(record: Classification) -> Iterator[str]:
    if record.origin is None:
        return
    among = " from the detection model's markers" if record.run.options.get("max_panel") else ""
    yield (
        f"In each training set a second model was built{among} on the cancers alone, in the same "
        f"way and on the same folds, to tell {len(record.origin.origins)} origins apart. It named "
        "the origin of each test sample that the first model called positive."
    )


def _against_chance(found: Origin) -> Iterator[str]:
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


def _markers(record: Classification, found: Origin) -> Iterator[Text]:
    if not found.panel:
        yield Text("No marker earned a place in the origin model.")
        return
    names = (words.short(words.named(marker)) for marker in found.panel)
    total = len({marker.feature for marker in [*record.panel, *found.panel]})
    yield Text(
        f"The origin is named from {words.count(len(found.panel), 'marker')}: "
        f"{words.series(names, _MOST_NAMES)}; origin_panel.tsv describes them. With those that "
        f"detect, the whole test measures {total:,}."
    )
