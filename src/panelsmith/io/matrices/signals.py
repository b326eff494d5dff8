"""Columns that describe one sample together: betas or signals, and detection p-values."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.errors import InputError

MAX_DETECTION_P = 0.01  # minfi's usual cut-off
_OFFSET = 100  # Illumina's, which steadies the beta of a dim probe
_ROLES = {
    "p": r"de(?:te)?ction[\W_]*p?[\W_]*(?:val(?:ue)?s?)?|p[\W_]*val(?:ue)?s?|det[\W_]*p",
    "u": r"un[\W_]*meth(?:ylated)?(?:[\W_]*(?:signal|intensity))?|signal[\W_]*a",
    "m": r"meth(?:ylated)?(?:[\W_]*(?:signal|intensity))?|signal[\W_]*b",
    "beta": r"(?:av(?:g|erage)[\W_]*)?beta(?:[\W_]*values?)?",
    "other": r"(?<=\.)(?:intensity|avg_nbeads_[ab]|bead_stderr_[ab])",
}
_ROLE = re.compile(
    "(?i)(?:" + "|".join(f"(?P<{role}>{name})" for role, name in _ROLES.items()) + r")(?:\.\d+)?$"
)
_ALIGNMENT = re.compile(r"(?i)[._]?(Aligned\.\S*)?(\.sorted)?\.(bam|sam|cram)$")
_SPECTRA = re.compile(r"(?i)\.(raw|d|mzml|wiff2?|dia)$")


@dataclass(frozen=True)
class Signals:
    """The columns of a table of raw signals.

    For each sample, the positions of its columns; -1 where it has none of that kind.
    """

    samples: list[str]
    value: list[int]
    unmethylated: list[int]
    p: list[int]

    def measure(self, columns: Floats) -> tuple[Floats, int]:
        """One value a sample, and how many of them failed detection and were masked."""
        if len(self.samples) == columns.shape[1]:
            return columns, 0
        values = columns[:, self.value]
        unmethylated = np.array(self.unmethylated)
        p = np.array(self.p)
        methylated = values[:, unmethylated >= 0]
        with np.errstate(all="ignore"):
            total = methylated + columns[:, unmethylated[unmethylated >= 0]] + _OFFSET
            values[:, unmethylated >= 0] = methylated / total
        failed = (columns[:, p] > np.float32(MAX_DETECTION_P)) & (p >= 0)
        values[failed] = np.nan
        return values, int(failed.sum())


def find_signals(header: list[str], name: str) -> Signals:
    """Group numeric columns by sample. A p-value that names no sample is its left neighbour's."""
    found = [_ROLE.search(column) for column in header]
    roles = {match.lastgroup for match in found if match}
    # Samples may well be called `x_meth` or `y_beta`: only a p-value or a full pair says otherwise.
    in_use = roles if {"m", "u"} <= roles else roles - {"m", "u"} if "p" in roles else set()
    stems = [
        (column[: match.start()].rstrip(" ._-:"), match.lastgroup or "")
        if match and match.lastgroup in in_use
        else (column, "beta")
        for column, match in zip(header, found, strict=True)
    ]
    groups: list[tuple[str, dict[str, int]]] = []
    latest: dict[str, dict[str, int]] = {}
    for position, (stem, role) in enumerate(stems):
        stem = stem or (groups[-1][0] if groups and role == "p" else header[position])
        if stem not in latest or role in latest[stem]:
            latest[stem] = {}
            groups.append((stem, latest[stem]))
        latest[stem][role] = position
    for stem, group in groups:
        if "beta" not in group and not {"m", "u"} <= group.keys():
            raise InputError(
                f"{name}: column {header[min(group.values())]!r} has no values to go with it. Give "
                f"sample {stem!r} a beta column or both of its signals, or remove the column."
            )
    return Signals(
        _short_names([stem for stem, _ in groups]),
        [group.get("beta", group.get("m", -1)) for _, group in groups],
        [-1 if "beta" in group else group["u"] for _, group in groups],
        [group.get("p", -1) for _, group in groups],
    )


def _short_names(names: list[str]) -> list[str]:
    """Shorten the paths by which featureCounts and DIA-NN name samples."""
    paths = [PureWindowsPath(name) for name in names]
    if all(map(_ALIGNMENT.search, names)):
        stems = [_ALIGNMENT.sub("", path.name) for path in paths]
    elif all(_SPECTRA.search(path.name) and path.parent.name for path in paths):
        stems = [path.stem for path in paths]
    else:
        return names
    options = stems, [path.parent.name for path in paths]
    return next((short for short in options if len(set(short) - {""}) == len(names)), names)


def is_detection_p(column: str) -> bool:
    """Whether a column's name says that it holds detection p-values."""
    found = _ROLE.search(column)
    return found is not None and found.lastgroup == "p"
