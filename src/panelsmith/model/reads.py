"""Reads as evidence: a sequenced sample gets no call that its reads cannot bear out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import Notice
from panelsmith.model.flags import Flags
from panelsmith.model.measurement import Measurement, TrainingReads

SameCall = Callable[[Ints, Floats], Bools]
"""Whether these samples would keep their calls, had their markers these other values."""

_TOO_FEW = "too few reads"
_UNCONVERTED = "incomplete bisulfite conversion would explain the call"
_MAY_BE_UNCONVERTED = Notice(
    "low-conversion",
    "sites that are normally unmethylated read higher than the markers did in training, as after "
    "incomplete bisulfite conversion. That alone would explain the call.",
)

_ODD_SHARE = 0.05  # of the training samples may be shallower, or less converted, than is recorded
_SHALLOW = 0.5  # of training's least reads; above that, the reported performance covers a sample
_USUAL_READS = 20  # of a shallow sample of a 30x genome, assumed where training's are unknown
_IMPLIED_ERROR = 4  # an SD that is judged from a quarter of the values may be half the true one
_FEWEST_READS = 5  # with fewer, a value is mostly 0 or 1
_DRAWS = 100
_MOST_CHANGED = 0.05  # the share of draws in which a call may change
_POOR_CONVERSION = 0.01  # more unconverted than in training; laboratories ask for 99%


@dataclass(frozen=True, eq=False)
class Reads:
    """The reads behind one data type's markers. NaN where a sample has none, or nothing tells.

    Attributes
    ----------
    counts, depths
        Of shape (markers, samples): the calls behind each value, and those of its deepest site.
        They differ for a region, whose sites may share their reads.
    unconverted
        Each sample's methylation at unmethylated sites outside the panel.
    """

    counts: Floats
    depths: Floats
    unconverted: Floats

    @property
    def depth(self) -> Floats:
        """Each sample's depth at its median marker."""
        return np.asarray(np.median(np.nan_to_num(self.depths), axis=0))

    @property
    def effective(self) -> Floats:
        """The harmonic mean of each sample's counts: the even depth that would be as noisy."""
        n_measured = (~np.isnan(self.counts)).sum(axis=0)
        return np.asarray(n_measured / np.maximum(np.nansum(1 / self.counts, axis=0), 1e-30))

    def of_samples(self, rows: Ints) -> Self:
        """The samples at these ``rows``; -1 stands for one that this data type lacks."""
        parts = (self.counts, self.depths, self.unconverted)
        return type(self)(*(np.where(rows >= 0, each[..., rows], np.nan) for each in parts))

    def summary(self) -> TrainingReads:
        """What a model records of its training samples."""
        judged = self.unconverted[~np.isnan(self.unconverted)]
        return TrainingReads(
            least=float(np.quantile(self.effective, _ODD_SHARE)),
            most_unconverted=float(np.quantile(judged, 1 - _ODD_SHARE)) if len(judged) else None,
        )


def check_reads(
    model: Measurement, reads: Reads, values: Floats, same_call: SameCall, flags: Flags
) -> None:
    """Withhold calls that rest on too few reads, or on unconverted DNA.

    ``values`` are the model's markers (markers, samples).
    """
    shallow = shallow_samples(model, reads)
    # Harmonised values are no shares of reads, so the noise in them is unknown.
    unsure = (reads.depth[shallow] < _FEWEST_READS) | bool(model.harmonizer)
    drawn = shallow[~unsure]
    if len(drawn):
        unsure[~unsure] = _may_change(drawn, values[:, drawn], reads.counts[:, drawn], same_call)
    depth = reads.depth
    for row in shallow[unsure].tolist():
        flags.withhold([row], _TOO_FEW, f"the depth is {depth[row]:g}")
    if not model.harmonizer:
        _check_conversion(model, reads.unconverted, values, same_call, flags)


def shallow_samples(model: Measurement, reads: Reads) -> Ints:
    """Find the samples with far fewer reads than any in training."""
    return np.flatnonzero((reads.effective > 0) & (reads.effective < _SHALLOW * _least(model)))


def _least(model: Measurement) -> float:
    """The reads of training's shallow samples or, if unknown, those that would be as precise."""
    if model.reads:
        return model.reads.least
    if (ranges := model.profile.ranges) is None:
        return _USUAL_READS
    level = np.array(ranges.quartile)
    low = np.array(ranges.low)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The lowest quarter of a marker's values is mostly of one class, and spans about two SDs.
        by_spread = level * (1 - level) / ((level - low) / 2) ** 2 / _IMPLIED_ERROR
        # Where it reaches zero its spread is cut off, but a share of 1 in n takes n reads.
        implied = np.where(low > 0, by_spread, 1 / level)
    implied = implied[np.isfinite(implied)]
    return max(float(np.median(implied)), _USUAL_READS) if len(implied) else _USUAL_READS


def _may_change(rows: Ints, values: Floats, counts: Floats, same_call: SameCall) -> Bools:
    """Whether sequencing these samples again, as deeply, could well give another call."""
    # Jeffreys' error, which is not zero where no read, or every read, was methylated.
    share = (values * counts + 0.5) / (counts + 1)
    error = np.sqrt(share * (1 - share) / (counts + 2))
    changed = np.zeros(len(rows))
    # All samples get the same draws, so that none depends on the others in its file.
    for draw in np.random.default_rng(0).standard_normal((_DRAWS, len(values), 1)):
        changed += ~same_call(rows, np.clip(values + draw * error, 0, 1))
    return changed > _MOST_CHANGED * _DRAWS


def _check_conversion(
    model: Measurement, unconverted: Floats, values: Floats, same_call: SameCall, flags: Flags
) -> None:
    """Withhold or flag the calls of samples whose bisulfite conversion was poor.

    Where training's conversion is unknown, the markers' own lowest level only earns a flag.
    """
    recorded = model.reads.most_unconverted if model.reads else None
    if recorded is not None:
        excess = unconverted - recorded
    elif model.profile.ranges is not None:
        excess = unconverted - min(model.profile.ranges.quartile)
    else:
        return
    rows = np.flatnonzero(excess > _POOR_CONVERSION)
    if not len(rows):
        return
    corrected = np.maximum(values[:, rows] - excess[rows], 0) / (1 - excess[rows])
    for row in rows[~same_call(rows, corrected)].tolist():
        detail = f"conversion is {1 - unconverted[row]:.1%}"
        if recorded is None:
            flags.note(row, detail, _MAY_BE_UNCONVERTED)
        else:
            flags.withhold([row], _UNCONVERTED, detail)
