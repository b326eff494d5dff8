"""The background, and the projection from tissue to plasma."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Row, Table, Text
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.plasma import BackgroundAccount, PlasmaProjection

_ASSUMED = (
    "It assumes that all of the DNA reaches every marker's assay, so give --input-ng as what is "
    "left after bisulfite. Tumours count as they were measured, whatever their purity. The "
    "intervals allow only for the number of tumours, and not for a small background."
)
_OF_ARRAYS = (
    "An array never reads 0, and here that floor counts as molecules. A PCR may therefore come "
    "closer to the best case."
)


def sentences(record: PanelAnalysis) -> Iterator[str]:
    """Give the projection, and say that it is one. Beside arrays, also give the best case."""
    if found := record.plasma_projection:
        shares = words.series(_whole_percent(each.detected.value) for each in found.levels)
        fractions = words.series(_as_percent(each.tumour_fraction) for each in found.levels)
        yield (
            f"Projection, not measured: in {found.input_ng:g} ng of plasma DNA, {shares} of "
            f"tumours would be detected at tumour fractions of {fractions}."
        )
        if record.background and not record.background.sequenced:
            shares = words.series(_whole_percent(each.at_best.value) for each in found.levels)
            yield f"That takes the array's noise for molecules; without it, {shares} would be."


def section(record: PanelAnalysis) -> Iterator[Block]:
    """Say how the background was held silent and called, and tabulate the projection."""
    if not (background := record.background):
        return
    text = (
        f"The background has {words.count(background.n_samples, 'sample')}. Markers were "
        f"{silent(background)}."
    )
    if background.calls:
        calls = (f"{n:,} {words.short(call)}" for call, n in background.calls.items())
        text += f" Of these samples the model calls {words.series(calls)}."
    yield Text(text)
    if found := record.plasma_projection:
        yield _table(found, background)


def silent(background: BackgroundAccount) -> str:
    """Say what made a feature silent."""
    return (
        f"within a beta of {background.limit:g} of no methylation, or of full methylation, in at "
        "least 95% of the background samples"
    )


def _table(found: PlasmaProjection, background: BackgroundAccount) -> Table:
    rows: list[Row] = [
        [
            _as_percent(each.tumour_fraction),
            _with_interval(each.detected),
            _with_interval(each.at_best),
        ]
        for each in found.levels
    ]
    method = (
        f"Each of {words.count(found.n_tumours, 'held-out tumour')} was diluted on paper into the "
        "background, with the panel of its fold and Poisson sampling of molecules. A sample counts "
        "as detected if its tumour-like molecules, over all markers, exceed those of "
        f"{found.specificity:.0%} of the background: {found.least_molecules:,} or more with the "
        f"final panel. Up to {1 - found.specificity:.0%} are thus detected by chance. At best "
        "the background gives no molecule, and two suffice."
    )
    notes = [method, _ASSUMED] if background.sequenced else [method, _OF_ARRAYS, _ASSUMED]
    title = f"Projection to {found.input_ng:g} ng of plasma DNA, not a measurement"
    heads = ["Tumour fraction", "Tumours detected", "At best"]
    return Table(title, heads, rows, " ".join(notes), Basis.HELD_OUT)


def _as_percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def _whole_percent(share: float) -> str:
    """Write a projected share in whole percent, which is all the precision that it has."""
    if share > 0.99:
        return "over 99%"
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def _with_interval(share: Estimate) -> str:
    return f"{_whole_percent(share.value)} ({share.low:.0%} to {share.high:.0%})"
