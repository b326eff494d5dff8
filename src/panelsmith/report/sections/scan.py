"""One test for each feature: a scan's own report, and the backdrop of a panel."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, Facts, Table, Text, filled
from panelsmith.report.figures import genome
from panelsmith.report.sections import regions
from panelsmith.report.sections.answer import cautions
from panelsmith.report.sections.panel import PLACE_HEADS, place_cells
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan, ScanSummary
from panelsmith.results.survival import Survival

_LEAST_TESTS = 20  # fewer make no distribution worth drawing


def answer(record: Scan) -> Iterator[Block]:
    scan = record.scan
    yield Text(verdict.discoveries(record), "lead")
    if record.regions:
        yield Text(regions.discoveries(record.regions), "lead")
    facts = [
        Fact("Features tested", f"{verdict.n_tested(scan):,}", f"{scan.test} test"),
        Fact("Significant", f"{scan.n_significant:,}", f"at FDR {100 * scan.fdr:g}%"),
    ]
    facts += [Fact("Smallest p", words.p_value(h.p), words.short(h.feature)) for h in scan.hits[:1]]
    yield Facts(facts)
    if scan.n_significant:
        names = (words.short(words.named(hit)) for hit in scan.hits[: min(5, scan.n_significant)])
        yield Text(f"The strongest evidence is for {words.series(names)}.")
    else:
        yield Text("The features with the smallest p, listed below, may all be chance.")
    caution = (
        "A scan finds associations in these samples; it does not say how well a feature would "
        "predict in new ones. The largest effects are overstated by having been picked as such."
    )
    yield from cautions(record, [caution])


def findings(record: Scan) -> Iterator[Block]:
    scan = record.scan
    if scan.hits:
        rows = [
            [
                *place_cells(hit),
                words.coordinates(hit),
                words.number(hit.effect, "+#.3g"),
                words.number(hit.se, "#.2g"),
                *map(words.p_value, (hit.p, hit.fdr)),
            ]
            for hit in scan.hits
        ]
        builds = words.series(sorted({hit.build for hit in scan.hits if hit.build}))
        note = f"The effect is the {_effect(record, scan)}. scan.tsv has every feature."
        note += f" Positions are on {builds}." * bool(builds)
        heads = [*PLACE_HEADS, "Position", "Effect", "SE", "p", "FDR"]
        yield filled(Table("The top hits", heads, rows, note, Basis.DESCRIPTIVE, heads[:5]))
    genes = {hit.feature: hit.gene for hit in scan.hits if hit.gene}
    yield from _charts(scan, _effect(record, scan), "Top hit", genes)


def region_findings(record: Scan) -> Iterator[Block]:
    if record.regions:
        yield from regions.findings(record.regions, _effect(record, record.scan))


def beside_panel(record: Classification | ClassPanel | Regression | Survival) -> Iterator[Block]:
    if record.scan is None or verdict.n_tested(record.scan) < _LEAST_TESTS:
        return
    scan = record.scan
    yield Text(
        f"For context, each feature was also tested alone on all samples ({scan.test} test, "
        f"unadjusted): {scan.n_significant:,} of {verdict.n_tested(scan):,} pass a false "
        f"discovery rate of {100 * scan.fdr:g}%. A panel favours markers that complement each "
        "other, so its markers need not have the smallest p."
    )
    genes = {marker.feature: marker.gene for marker in record.panel if marker.gene}
    yield from _charts(scan, _effect(record, scan), "Panel", genes)


def _effect(record: Analysis, scan: ScanSummary) -> str:
    if isinstance(record, Regression | Scan) and record.target:
        return f"{scan.effect} for one unit of {words.short(record.target)}"
    if not record.data.classes:
        return f"{scan.effect} for one unit of the feature"
    first, *others = map(words.short, record.data.classes)
    if len(others) == 1:
        return f"{scan.effect}, {first} less {others[0]}"
    return f"{scan.effect}, the largest of any class against {first}"


def _charts(scan: ScanSummary, effect: str, marked: str, genes: dict[str, str]) -> Iterator[Chart]:
    if verdict.n_tested(scan) < _LEAST_TESTS:
        return
    line = "No feature passes the FDR."
    if scan.p_cutoff is not None:
        line = "Features on or above the dashed line pass the FDR."
    line += " Where points overlap, one stands for all."
    yield Chart(
        "volcano",
        "Volcano plot",
        f"Each feature's effect ({effect}) against the evidence for it. {line}",
        Basis.DESCRIPTIVE,
        genome.volcano(scan, marked, genes),
    )
    yield Chart(
        "p-histogram",
        "Distribution of p",
        "With no association the bars are level, at the dashed line; real ones add a peak at the "
        "left. Other shapes hint at batches or a misfitting model.",
        Basis.DESCRIPTIVE,
        genome.p_histogram(scan.p_histogram),
    )
    if scan.manhattan and scan.manhattan.x:
        yield Chart(
            "manhattan",
            "Manhattan plot",
            f"The same evidence along the genome; a tower is a region of agreeing features. {line}",
            Basis.DESCRIPTIVE,
            genome.manhattan(scan, scan.manhattan, marked, genes),
        )
