"""Where scans and calls enter `load`: before the sheets are joined, and once more after."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools, spans
from panelsmith.cohort import Cohort, value_key
from panelsmith.errors import InputError
from panelsmith.io.disk import RowStack
from panelsmith.io.matrices.folders import named_by_sheet
from panelsmith.io.methylation import idat, scans
from panelsmith.io.methylation.formats import call_files
from panelsmith.io.methylation.sites import read_sites
from panelsmith.io.parsing.files import files_in
from panelsmith.io.positions import are_positions, build_named, one_build
from panelsmith.io.samples.join import join_sheets
from panelsmith.io.samples.sheets import read_sheet
from panelsmith.options.methylation import SiteOptions
from panelsmith.options.reading import Reading
from panelsmith.options.run import Threads

_SHEET = re.compile(r"(?i)(?!~)(.*sample[\W_]?sheet.*|samples)\.(csv|tsv|txt|xlsx)(\.gz)?$")
_MODIFICATIONS = {"5mc": "5mC", "mc": "5mC", "m": "5mC", "5hmc": "5hmC", "hmc": "5hmC", "h": "5hmC"}


def read_instrument_files(item: Any, options: Reading, preferred: str | None = None) -> Any:
    """A Cohort if ``item`` is a folder or a file of scans or calls; anything else as it is.

    From files that name their modifications, the ``preferred`` one is read unless ``options`` say.
    """
    modification = _asked_modification(options)
    files = _files_of_input(item)
    sheets = [path for path in files if _SHEET.match(path.name)]
    jobs = options.part(Threads).jobs
    scanned = [path for path in files if idat.is_scan(path)]
    calls = [] if scanned else call_files([path for path in files if path not in sheets])
    if scanned:
        if not Path(item).is_dir():
            scanned += idat.other_channel(scanned[0])
        cohort = scans.read_scans(scanned, options.annotation, jobs)
        sheets = sheets or [path for path in files if scans.is_illumina_sheet(path)]
    elif calls:
        if modification is None and all("code" in file.format.columns for file in calls):
            modification = preferred
        cohort = read_sites(calls, modification, build_named(options.build), jobs)
    else:
        return item
    return named_by_sheet(join_sheets(cohort, [read_sheet(path) for path in sheets]))


def checked(cohort: Cohort, options: SiteOptions, name: str) -> Cohort:
    """Hold one study, with its sheets joined, to the options and to what its arrays showed."""
    placed = assays.of(cohort).methylation or options.annotation is not None
    if options.build and not (placed or are_positions(cohort.features.index)):
        raise InputError(
            f"--build is for features with positions, which {name} lacks; leave it out."
        )
    if modification := _asked_modification(options):
        if cohort.calling.modification != modification:
            raise InputError(
                f"--modification chooses among sequencing calls, and {name} is not such files."
            )
        cohort = replace(cohort, calling=replace(cohort.calling, by_default=False))
    build = one_build({name: cohort.build, "--build": build_named(options.build)})
    cohort = scans.with_quality_control(replace(cohort, build=build))
    return _deep_enough(cohort, options.min_depth, name) if options.min_depth else cohort


def _files_of_input(item: Any) -> list[Path]:
    # Unlike Path's, these checks do not raise on a name that is too long.
    if not isinstance(item, str | os.PathLike):
        return []
    if not os.path.isdir(item):  # noqa: PTH112
        return [Path(item)] if os.path.isfile(item) else []  # noqa: PTH113
    return files_in(Path(item))


def _asked_modification(options: SiteOptions) -> str | None:
    if not options.modification:
        return None
    key = value_key(options.modification).replace("-", "")
    if key not in _MODIFICATIONS:
        raise InputError(f"--modification must be 5mC or 5hmC; got {options.modification!r}.")
    return _MODIFICATIONS[key]


def _deep_enough(cohort: Cohort, least: int, name: str) -> Cohort:
    """Make values on fewer reads missing, and drop the sites that are then missing everywhere."""
    if cohort.depths is None:
        if least == 1:
            return cohort
        raise InputError(f"--min-depth needs read depths, which {name} lacks; leave it out.")
    kept = cohort.depths.max(axis=1) >= least
    if not kept.any():
        raise InputError(
            f"No site of {name} has {least:,} reads; the most is {cohort.depths.max():,}. "
            "Lower --min-depth."
        )
    return masked_below(cohort, least, kept)


def masked_below(cohort: Cohort, least: int, kept: Bools | None = None) -> Cohort:
    """Make values on fewer than ``least`` reads missing. Only the sites ``kept`` stay, or all."""
    assert cohort.depths is not None
    if kept is None:
        kept = np.ones(len(cohort.features), bool)
    depths = cohort.depths[kept]
    depths[depths < least] = 0
    stack = RowStack("The calls")
    for span in spans(cohort.values):
        deep = np.where(cohort.depths[span] >= least, cohort.values[span], np.nan)
        stack.add(deep[kept[span]], len(depths))
    return replace(
        cohort,
        values=stack.values(),
        depths=depths,
        features=cohort.features[kept],
        calling=replace(cohort.calling, min_depth=max(least, cohort.calling.min_depth)),
    )
