"""IDAT pairs as a cohort of betas, and what the arrays tell of their samples."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import progress
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical.columns.sex import stated_sex
from panelsmith.cohort import Cohort, Source
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import limits
from panelsmith.io.archives.addresses import MANIFESTS
from panelsmith.io.identifiers import sample_table
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.methylation import idat, noob
from panelsmith.io.methylation.beads import ArrayDesign, has_beads, read_design
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.samples.sheets import FILE_NAME
from panelsmith.options.declaration import as_items
from panelsmith.parallel import workers

PREDICTED_SEX = "predicted_sex"
UNDETECTED = "undetected_share"
MAX_DETECTION_P = 0.05  # sesame's cut-off
MAX_UNDETECTED = 0.3
"""Good arrays lose a few percent of their probes and usable FFPE ones more; a blank loses most."""
FAILED_ARRAY = f"failed array: over {MAX_UNDETECTED:.0%} of its probes were not detected"

_BEAD_TYPES = {
    "27K": range(55_000, 56_000),
    "450K": range(622_000, 623_000),
    "EPIC": range(1_030_000, 1_055_000),
    "EPICv2": range(1_100_000, 1_110_000),
}
_LEAST_PROBES_FOUND = 0.95  # the first EPIC arrays lack 2% of the later ones' beads
_LEAST_BEADS_KNOWN = 0.5  # a manifest of chosen probes would misjudge the background
_FEMALE_BELOW = -2  # log2 of Y's intensity over X's, as in minfi's getSex
_LEAST_Y_PROBES = 50  # the 27K array has a handful, which are too few to go by
_SENTRIX = re.compile(r"(?i)(\d{9,12})_(R\d\dC\d\d|[A-L])(?![a-z0-9])")
_SENTRIX_COLUMN = re.compile(rb"(?i)sentrix[\W_]?(id|barcode)")
_SHEET_TOP = 4096


@dataclass(frozen=True, eq=False)
class _Sample:
    betas: Floats
    columns: dict[str, str | None]
    sources: tuple[Source, Source]


def is_illumina_sheet(path: Path) -> bool:
    """Whether a file among the scans is their sample sheet, whatever it is called."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with opened(path) as contents:
        return bool(_SENTRIX_COLUMN.search(contents.read(_SHEET_TOP)))


def read_scans(paths: list[Path], annotation: Any, jobs: int | None) -> Cohort:
    """Betas, missing where a probe was not detected. Each sample is processed alone."""
    pairs = idat.pairs_of(paths)
    array = _one_array(pairs)
    manifest = _manifest(array, annotation)
    design = read_design(manifest)
    limits.require_memory(4 * len(design.ids) * len(pairs), "Reading the arrays")
    values = np.empty((len(design.ids), len(pairs)), np.float32)
    columns = []
    sources = [source_of(manifest)]
    process = partial(_process, design=design, manifest=manifest.name, array=array)
    with workers(jobs) as pool, progress.step("Reading the arrays", len(pairs)) as advance:
        for position, sample in enumerate(pool.map(process, pairs)):
            values[:, position] = sample.betas
            columns.append(sample.columns)
            sources += sample.sources
            advance(1)
    names = [pair.name for pair in pairs]
    if np.isnan(values).all():
        raise InputError(f"No probe of {listing(names)} rises above the background; scan again.")
    table = pd.DataFrame(columns, dtype=object).dropna(axis=1, how="all")
    cohort = assemble(values, sample_table(names, table), design.ids, manifest.name, "beta")
    return replace(cohort, sources=tuple(sources))


def _one_array(pairs: list[idat.Pair]) -> str:
    """The kind of array that all the scans are of; a mixture is refused."""
    by_array: dict[str, list[str]] = {}
    for path in (path for pair in pairs for path in (pair.green, pair.red)):
        n_beads = idat.count_beads(path)
        known = [name for name, span in _BEAD_TYPES.items() if n_beads in span]
        by_array.setdefault(known[0] if known else f"{n_beads:,}-bead", []).append(path.name)
    if len(by_array) > 1:
        kinds = "; ".join(f"{array}: {listing(names, 2)}" for array, names in by_array.items())
        raise InputError(
            f"The IDAT files are of different arrays ({kinds}). Put each kind in a folder of its "
            "own, `panelsmith convert` each, and give the h5ad files as separate studies."
        )
    return next(iter(by_array))


def _manifest(array: str, annotation: Any) -> Path:
    """The manifest with bead addresses: the annotation, or else the cached one."""
    candidates = [Path(file).expanduser() for file in as_items(annotation)]
    if array in MANIFESTS and MANIFESTS[array].cached.exists():
        candidates.append(MANIFESTS[array].cached)
    if usable := next(filter(has_beads, candidates), None):
        return usable
    fix = "Give --annotation Illumina's manifest (the CSV with AddressA_ID and AddressB_ID)"
    if array in ("450K", "EPIC"):  # the table that we fetch for EPICv2 has no addresses
        fix += f", or run `panelsmith fetch manifest:{array.lower()}` once"
    raise InputError(f"The IDAT files of this {array} array need its bead addresses. {fix}.")


def _process(pair: idat.Pair, design: ArrayDesign, manifest: str, array: str) -> _Sample:
    """One sample's betas and quality columns, from its two scans."""
    green_scan = idat.read_scan(pair.green)
    red_scan = idat.read_scan(pair.red)
    _require_one_sample(pair, green_scan, red_scan)
    beads = pd.Index(green_scan.addresses)
    a = beads.get_indexer(design.a)
    b = beads.get_indexer(design.b)
    controls = {kind: beads.get_indexer(wanted) for kind, wanted in design.controls.items()}
    found = (a >= 0) & (b >= 0)
    n_known = found.sum() + (found & (a != b)).sum()
    if (
        found.mean() < _LEAST_PROBES_FOUND
        or n_known < _LEAST_BEADS_KNOWN * len(beads)
        or max(controls["green"]) < 0
        or max(controls["red"]) < 0
    ):
        raise InputError(
            f"{manifest} is not the whole manifest of {pair.name}, a {array} array: it accounts "
            f"for {n_known / len(beads):.0%} of the beads, and {found.mean():.0%} of its probes "
            "are there. Give --annotation the manifest of that array."
        )
    on_array = replace(design, green=design.green[found], red=design.red[found])
    green = _channel(green_scan.means, a[found], b[found], controls)
    red = _channel(red_scan.means, a[found], b[found], controls)
    detected = noob.detection_p(green, red, on_array) <= MAX_DETECTION_P
    betas = np.full(len(found), np.nan, np.float32)
    betas[found] = np.where(detected, noob.betas(green, red, on_array), np.nan)
    place = _SENTRIX.search(pair.name)
    columns = {
        FILE_NAME: None if place else pair.green.name,
        "slide": place[1] if place else green_scan.slide or None,
        "position": place[2].upper() if place else None,
        PREDICTED_SEX: _sex(green, red, on_array, design.on_x[found], design.on_y[found]),
        UNDETECTED: f"{1 - detected.mean():.4f}",
    }
    return _Sample(betas, columns, (source_of(pair.green), source_of(pair.red)))


def _require_one_sample(pair: idat.Pair, green: idat.ChannelScan, red: idat.ChannelScan) -> None:
    if green.slide != red.slide or not np.array_equal(green.addresses, red.addresses):
        cause = "are not scans of one array, or one is damaged"
    elif green.means.any() and np.array_equal(green.means, red.means):
        cause = "are the same scan, so a channel is missing"
    else:
        return
    raise InputError(f"{pair.green.name} and {pair.red.name} {cause}; copy both again.")


def _channel(means: Ints, a: Ints, b: Ints, controls: dict[str, Ints]) -> noob.Channel:
    at_controls = {kind: means[rows[rows >= 0]] for kind, rows in controls.items()}
    return noob.Channel(means[a], means[b], at_controls)


def _sex(
    green: noob.Channel, red: noob.Channel, design: ArrayDesign, on_x: Bools, on_y: Bools
) -> str | None:
    """Predict the sex: without a Y chromosome, its probes show only background."""
    if on_y.sum() < _LEAST_Y_PROBES or not on_x.any():
        return None
    methylated = np.where(design.red, red.b, green.b).astype(float)
    total = 1 + methylated + np.where(design.green, green.a, red.a)
    ratio = np.log2(np.median(total[on_y]) / np.median(total[on_x]))
    return "female" if ratio < _FEMALE_BELOW else "male"


def with_quality_control(cohort: Cohort) -> Cohort:
    """Leave out the arrays that failed, and hold the predicted sex against the sheet's."""
    if UNDETECTED not in cohort.samples:
        return cohort
    failed = pd.to_numeric(cohort.samples[UNDETECTED], errors="coerce") > MAX_UNDETECTED
    cohort = cohort.without(failed, FAILED_ARRAY)
    if PREDICTED_SEX not in cohort.samples:
        return cohort
    predicted = cohort.samples[PREDICTED_SEX]
    stated = stated_sex(cohort.samples.drop(columns=PREDICTED_SEX))
    differ = cohort.samples.index[stated.notna() & predicted.notna() & (stated != predicted)]
    message = (
        f"The arrays of {listing(differ)} show another sex than the sheet gives. Check these "
        "samples for a swap; a tumour that has lost its Y chromosome also looks female."
    )
    notice = Notice("sex-mismatch", message, tuple(differ))
    return cohort.noting([notice]) if len(differ) and notice not in cohort.notices else cohort
