"""A multi-cancer test: which cancers it detects, and how often it names their origin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text
from panelsmith.report.sections.diagnosis import confusion_chart
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis
from panelsmith.results.external import External
from panelsmith.results.origin import Detection, Origin

_MOST_NAMES = 12


def in_brief(record: Analysis) -> Iterator[str]:
    """For the answer and the terminal; nothing if the model names no origin."""
    found = record.origin if isinstance(record, Classification | External) else None
    if found is None:
        return
    weakest = min(found.by_type, key=lambda each: each.sensitivity.value)
    strongest = max(found.by_type, key=lambda each: each.sensitivity.value)
    ends = (
        f"{words.percent(each.sensitivity.value)} ({words.short(each.name)})"
        for each in (weakest, strongest)
    )
    if weakest is not strongest:
        yield f"Sensitivity by cancer type ran from {' to '.join(ends)}."
    overall = found.overall
    if overall.accuracy and overall.top_two_accuracy:
        yield (
            f"Among the {overall.n_detected:,.0f} cancers detected, the first of "
            f"{len(found.origins)} origins was right in {overall.accuracy}, and one of the first "
            f"two in {overall.top_two_accuracy}."
        )


def tissue_of_origin(record: Classification | External) -> Iterator[Block]:
    if (found := record.origin) is None:
        return
    basis = Basis.EXTERNAL if isinstance(record, External) else Basis.HELD_OUT
    yield Text(" ".join([*in_brief(record), *_against_chance(found)]))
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
    if found.overall.accuracy:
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
