"""``primers.tsv``: the order sheet, with a row for each marker."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from panelsmith.errors import Notice, listing
from panelsmith.kernels.priming import LONGEST
from panelsmith.msp.designs import Design
from panelsmith.msp.panel import MarkerAssay, PanelDesign

_OLIGOS = ("forward", "reverse", "probe")
_WHOLE = [
    *(f"{oligo}_{bound}" for oligo in _OLIGOS for bound in ("start", "end")),
    *(f"{oligo}_cpgs" for oligo in _OLIGOS),
    "product_length",
]
_TMS = [f"{oligo}_tm" for oligo in _OLIGOS]
_COLUMNS = [
    *("marker", *_OLIGOS, "state", "chromosome", "strand", "build", *_WHOLE[:6], *_TMS),
    *(*_WHOLE[6:], "dimers", "note", "substitute"),
]
_LEAST_PROBE_LEAD = 5.0  # degrees C above the primers, for a plain hydrolysis probe


def order_sheet(panel: PanelDesign) -> pd.DataFrame:
    """Make the table. A marker without a design keeps its row, with the reason in ``note``."""
    rows = [_row(assay, panel) for assay in panel.assays]
    kinds = dict.fromkeys(_WHOLE, "Int64") | dict.fromkeys(_TMS, float)
    return pd.DataFrame(rows, columns=_COLUMNS).astype(kinds)


def sheet_notices(panel: PanelDesign) -> Iterator[Notice]:
    """Warn of what stands between the sheet and the panel as it was validated."""
    yield from panel.notices
    if lacking := [assay.target.name for assay in panel.assays if not assay.design]:
        message = (
            f"There are no primers for {listing(lacking)}; the columns note and substitute say "
            "why, and what could take their place. After a swap, refit with --features and "
            "--chosen-on these."
        )
        yield Notice("no-primers", message)
    if n_dimers := sum(bool(assay.dimers) for assay in panel.assays):
        message = f"{n_dimers:,} assays should not share a tube with those in their column dimers."
        yield Notice("primer-dimers", message)


def _row(assay: MarkerAssay, panel: PanelDesign) -> dict[str, Any]:
    target = assay.target
    row: dict[str, Any] = {"marker": target.name}
    if not target.obstacle:
        state = "methylated" if target.methylated else "unmethylated"
        row |= {"state": state, "chromosome": target.chromosome, "build": panel.build}
    if (design := assay.design) is None:
        return row | {"note": _why_not(assay), "substitute": assay.substitute}
    for name in _OLIGOS:
        oligo = getattr(design, name)
        row[name] = oligo.sequence
        row[f"{name}_start"] = oligo.start
        row[f"{name}_end"] = oligo.end
        row[f"{name}_tm"] = round(oligo.tm, 1)
        row[f"{name}_cpgs"] = oligo.cpgs
    return row | {
        "strand": design.strand,
        "product_length": design.end - design.start + 1,
        "dimers": "; ".join(assay.dimers) or None,
        "note": " ".join(_cautions(assay, design, panel)) or None,
    }


def _why_not(assay: MarkerAssay) -> str | None:
    if assay.substitute or assay.target.obstacle:
        return assay.reason
    if assay.target.substitutes:
        return f"{assay.reason} Its substitutes have no design either."
    return f"{assay.reason} The run lists no substitute; build it again with this in --exclude."


def _cautions(assay: MarkerAssay, design: Design, panel: PanelDesign) -> Iterator[str]:
    """Say where a design falls short of the ideal."""
    for name in ("forward", "reverse"):
        if getattr(design, name).cpgs == 1:
            yield f"The {name} primer covers one CpG only."
    if not design.probe.cpgs:
        yield "The probe covers no CpG."
    if design.probe.tm < max(design.forward.tm, design.reverse.tm) + _LEAST_PROBE_LEAD:
        yield "Order the probe with MGB or LNA, to raise its melting temperature."
    if not design.reads_marker:
        yield "The marker lies in the product, but the oligos read only its neighbours."
    if design.reads_discordant:
        yield "An oligo covers a measured CpG that does not follow the marker."
    if assay.has_variant_at_marker:
        yield "A CpG of the marker itself has a variant."
    others = {
        other.target.name: other.design
        for other in panel.assays
        if other is not assay and other.design and _cross_amplify(design, other.design)
    }
    same = [name for name, other in others.items() if other.sequences == design.sequences]
    if same:
        yield f"The same assay reads {', '.join(same)}; order it once."
    if near := [name for name in others if name not in same]:
        yield f"In one tube with {', '.join(near)}, the primers give further products."


def _cross_amplify(first: Design, second: Design) -> bool:
    """Whether one assay's forward primer and the other's reverse would bind the same molecule."""
    span = max(first.end, second.end) - min(first.start, second.start) + 1
    same = (first.chromosome, first.strand) == (second.chromosome, second.strand)
    return same and span <= LONGEST
