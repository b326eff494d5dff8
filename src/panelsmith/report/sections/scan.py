"""One test for each feature: a scan's own report, and the backdrop of a panel."""

from collections.abc import Iterator

from panelsmith.errors import Notice
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Fact, NameList, Table, Text, filled
from panelsmith.report.figures import genome
from panelsmith.report.first_page import Answer
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections.panel import PLACE_HEADS, place_cells
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.markers import ScanSummary
from panelsmith.results.scan import Scan

_LEAST_TESTS = 20  # fewer make no distribution worth drawing
_MOST_STRONGEST = 12  # on the first page


def answer(record: Scan) -> Answer:
    """Open a scan's report."""
    scan = record.scan
    conclusion = verdict.discoveries(record)
    facts = [
        Fact("Features tested", f"{scan.n_tested:,}", f"{scan.test} test"),
        Fact("Significant", f"{scan.n_significant:,}", f"at FDR {100 * scan.fdr:g}%"),
    ]
    if scan.hits:
        best = scan.hits[0]
        facts.append(Fact("Smallest p", words.p_value(best.p), words.short(best.feature)))
    found = bool(scan.n_significant)
    if record.regions:
        conclusion += f" {verdict.region_discoveries(record.regions)}"
        found = found or bool(record.regions.n_significant)
    caution = (
        "A scan finds associations in these samples; it does not say how well a feature would "
        "predict in new ones. The largest effects are overstated, since they were picked for "
        "being large."
    )
    return Answer(
        conclusion=conclusion,
        standing="These are leads, not a test." if found else "There is nothing to follow up.",
        facts=facts,
        figures=["volcano", "heatmap"],
        panel=_strongest(record),
        cautions=[Notice("overstated-effects", caution)],
    )


def _strongest(record: Scan) -> NameList | None:
    """List the features with the smallest p."""
    scan = record.scan
    hits = scan.hits[: min(scan.n_significant or _MOST_STRONGEST, _MOST_STRONGEST)]
    if not hits:
        return None
    items = [
        Cell(words.named(hit), f"{words.number(hit.effect, '+.2g')}, FDR {words.p_value(hit.fdr)}")
        for hit in hits
    ]
    title = "The strongest evidence" if scan.n_significant else "The smallest p: may all be chance"
    return NameList(title, items, f"The effect is the {_effect(record, scan)}.")


def findings(record: Scan) -> Iterator[Block]:
    """Show the top hits, and all tests at once."""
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
        if builds:
            note += f" Positions are on {builds}."
        heads = [*PLACE_HEADS, "Position", "Effect", "SE", "p", "FDR"]
        yield filled(Table("The top hits", heads, rows, note, Basis.DESCRIPTIVE, heads[:5]))
    genes = {hit.feature: hit.gene for hit in scan.hits if hit.gene}
    yield from _charts(scan, _effect(record, scan), "Top hit", genes)


def regions(record: Scan) -> Iterator[Block]:
    """Show the strongest differentially methylated found."""
    if (found := record.regions) is None:
        return
    yield Text(
        f"{verdict.region_discoveries(found)} The family-wise p says how often shuffled outcomes "
        f"gave a region as strong anywhere among the {found.n_sites:,} sites. The plain p only "
        "ranks a region among the candidates of those shuffles, and is not corrected for their "
        "number."
    )
    if not found.top:
        return
    rows = [
        [
            verdict.region_name(region),
            words.short(region.gene or ""),
            f"{region.end - region.start + 1:,}",
            f"{region.n_sites:,}",
            "" if region.effect is None else words.number(region.effect, "+#.3g"),
            words.p_value(region.p),
            words.p_value(region.fwer),
        ]
        for region in found.top
    ]
    note = (
        f"The effect is the {_effect(record, record.scan)}, of the region's mean; it is "
        "overstated, since these regions were picked for being strong. A region runs from its "
        "first site to its last, counted from 1"
    )
    note += f" on {found.build}." if found.build else "."
    heads = ["Region", "Genes", "Bases", "Sites", "Effect", "p", "Family-wise p"]
    note += " regions.tsv has the full list."
    yield filled(Table("The strongest regions", heads, rows, note, Basis.DESCRIPTIVE, heads[:2]))


def beside_panel(record: PanelAnalysis) -> Iterator[Block]:
    """Show where a panel's markers stand among the tests of all features."""
    if record.scan is None or record.scan.n_tested < _LEAST_TESTS:
        return
    scan = record.scan
    yield Text(
        f"For context, each feature was also tested alone on all samples ({scan.test} test, "
        f"unadjusted): {scan.n_significant:,} of {scan.n_tested:,} pass a false "
        f"discovery rate of {100 * scan.fdr:g}%. A panel favours markers that complement each "
        "other, so its markers need not have the smallest p."
    )
    genes = {marker.feature: marker.gene for marker in record.panel if marker.gene}
    yield from _charts(scan, _effect(record, scan), "Panel", genes)


def _effect(record: Analysis, scan: ScanSummary) -> str:
    """Name the effect, with what it compares."""
    return presenter_of(record).effect(scan.effect, record.data)


def _charts(scan: ScanSummary, effect: str, marked: str, genes: dict[str, str]) -> Iterator[Chart]:
    """Draw the volcano, p and Manhattan plots; ``marked`` names the ringed features."""
    if scan.n_tested < _LEAST_TESTS:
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
            "The same evidence along the genome; a column of high points marks a region whose "
            f"features agree. {line}",
            Basis.DESCRIPTIVE,
            genome.manhattan(scan, scan.manhattan, marked, genes),
        )
