"""Several data types: what each is worth, and how they were combined."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import briefs, verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text
from panelsmith.report.figures import estimates
from panelsmith.report.figures.canvas import BLUE, Key, guide
from panelsmith.report.sections.scales import scale
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.data import Data, TypeAccount


def data_types(record: PanelAnalysis) -> Iterator[Block]:
    if not record.fusion:
        return
    measure = verdict.measure(record)
    yield Text(" ".join(briefs.of_types(record)))
    yield _alone(record, measure)
    names = [words.short(each.name, 30) for each in record.fusion]
    added = [each.added for each in record.fusion]
    key = Key("Paired difference", BLUE, "o")
    axes = estimates.intervals(names, {key: added}, f"Change in {measure}, 95% interval")
    guide(axes, x=0.0)
    reading = (
        "The fused panel less the same procedure without that type. An interval right of 0 shows "
        "that the type adds to the others; one that ends near 0 shows that it adds little."
    )
    yield Chart("data_types", "What each data type adds", reading, Basis.HELD_OUT, axes)
    if len(record.fusion) > 2:  # of two types, the first table says it all
        yield _without(record, measure)


def measured(data: Data) -> str:
    """For the methods: ``protein (log values, 198 features) and ...``."""
    return words.series(
        f"{each.name} ({_kind(each)}, {words.count(each.n_features, 'feature')})"
        for each in data.types
    )


def methods(record: PanelAnalysis) -> Iterator[str]:
    if not record.data.types:
        return
    yield "Each data type kept its own scale and quality control, learned in each training set."
    for each in record.data.types:
        yield f"In {each.name}, {words.series(_steps(each))}."
    procedure = record.procedure
    yield (
        f"Features were ranked within their type by {procedure.screen}, and the types took turns "
        f"to fill a shortlist of at most {procedure.top:,}. A wide type that showed no association "
        "in a training set (Simes's test) sat out there, provided that another showed one."
    )
    if procedure.fdr is not None:
        yield f"Within its type a feature had to pass an FDR of {100 * procedure.fdr:g}%."
    if procedure.min_delta is not None or procedure.background:
        yield f"--min-delta and --background limited only {record.data.types[0].name}."
    yield "The procedure was repeated on the same folds with each type alone, and without each."


def _steps(account: TypeAccount) -> Iterator[str]:
    if assays.of(account).pictured:
        yield "the features were leading principal components of the training images' encodings"
        return
    if unit := scale(account, account.harmonize):
        yield f"values were taken as {unit}"
    if account.min_mean is not None:
        yield f"features needed a mean above {account.min_mean:g}"
    flat = f"had an SD below {account.min_sd:g}" if account.min_sd else "were constant"
    yield f"features were dropped that were over {account.max_missing:.0%} missing or {flat}"


def _kind(account: TypeAccount) -> str:
    described = assays.of(account).described
    return f"{account.platform} {described}" if account.platform else described


def _alone(record: PanelAnalysis, measure: str) -> Table:
    rows: list[Row] = [
        [
            Cell(words.short(each.name, 30), _kind(account)),
            f"{account.n_features:,}",
            f"{each.n_markers:,}",
            words.interval(each.alone),
            words.interval(each.fused_less_alone, "+.3f"),
        ]
        for each, account in zip(record.fusion, record.data.types, strict=True)
    ]
    fused = Cell(words.interval(verdict.whole(record, record.metrics)), strong=True)
    total = sum(each.n_markers for each in record.fusion)
    rows.append(
        [Cell("Fused", strong=True), f"{record.data.n_features:,}", f"{total:,}", fused, ""]
    )
    note = (
        "Each type alone had the same patients, folds, covariates and limit on its panel. "
        "Differences are paired, and all intervals are 95%. Picking the best row would be "
        "optimistic."
    )
    heads = ["Data type", "Features", "Markers in the fused panel", words.capital(measure)]
    heads.append("Gain from fusing")
    return Table("Each data type alone", heads, rows, note, Basis.HELD_OUT)


def _without(record: PanelAnalysis, measure: str) -> Table:
    rows = [
        [
            words.short(each.name, 30),
            words.interval(each.without),
            words.interval(each.added, "+.3f"),
        ]
        for each in record.fusion
    ]
    note = (
        "The panel was built again from the other types. Two types that hold the same signal each "
        "add little, yet one of them is needed: drop one at a time."
    )
    heads = ["Data type", f"{words.capital(measure)} without it", "What it adds"]
    return Table("Without each data type", heads, rows, note, Basis.HELD_OUT)
