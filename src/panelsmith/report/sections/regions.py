"""The differentially methylated regions of a scan."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Table, Text, filled
from panelsmith.results.scan import Region, RegionSummary


def discoveries(regions: RegionSummary) -> str:
    found = words.count(regions.n_significant, "region") if regions.n_significant else "No region"
    verb = "pass" if regions.n_significant > 1 else "passes"
    text = f"{found} {verb} a family-wise p of {regions.fwer:g}"
    if regions.n_significant:
        text += f"; the strongest is {_place(regions.top[0])}"
    return f"{text}."


def findings(regions: RegionSummary, effect: str) -> Iterator[Block]:
    yield Text(
        f"{discoveries(regions)} The family-wise p says how often shuffled outcomes gave a region "
        f"as strong anywhere among the {regions.n_sites:,} sites. The plain p only ranks a region "
        "among the candidates of those shuffles, and is not corrected for their number."
    )
    if not regions.top:
        return
    rows = [
        [
            _place(region),
            words.short(region.gene or ""),
            f"{region.end - region.start + 1:,}",
            f"{region.n_sites:,}",
            "" if region.effect is None else words.number(region.effect, "+#.3g"),
            words.p_value(region.p),
            words.p_value(region.fwer),
        ]
        for region in regions.top
    ]
    note = (
        f"The effect is the {effect}, of the region's mean; having been picked as the strongest "
        "overstates it. A region runs from its first site to its last, counted from 1"
    )
    note += f" on {regions.build}." if regions.build else "."
    heads = ["Region", "Genes", "Bases", "Sites", "Effect", "p", "Family-wise p"]
    note += " regions.tsv has the full list."
    yield filled(Table("The strongest regions", heads, rows, note, Basis.DESCRIPTIVE, heads[:2]))


def method(regions: RegionSummary) -> str:
    evidence = "partial correlation with the outcome"
    if regions.weighted:
        evidence += ", weighted by read depth"
    if regions.stabilised:
        evidence += ", as M-values"
    return (
        f"Regions were sought among sites at most {regions.max_gap:,} bases apart. Each site was "
        f"scored by its {evidence}, less the value that is significant at {regions.site_p:g}, and "
        "regions were the stretches of two sites or more, in one direction, with the highest sum "
        "(cluster mass). The family-wise p compares that sum with the highest of each of "
        f"{regions.permutations:,} permutations of the outcome, within any pairs, studies and "
        "batches."
    )


def _place(region: Region) -> str:
    return f"{words.short(region.chromosome)}:{region.start:,}-{region.end:,}"
