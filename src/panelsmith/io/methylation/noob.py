"""From one array's intensities to betas and detection p-values. No other sample takes part.

The background correction is noob (Triche 2013) with the single-sample dye correction of Fortin
2017, and detection is pOOBAH (Zhou 2018). Intensities are 16-bit whole numbers, so estimates come
from histograms and each correction is a table to look up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from panelsmith.arrays import Floats, Ints
from panelsmith.io.methylation.beads import ArrayDesign

_LEVELS = np.arange(1 << 16, dtype=float)
# These four are minfi's, and those of the Huber estimator in R's MASS that it calls.
_OFFSET = 15
_LEAST_SIGNAL = 10
_HUBER_K = 1.5
_HUBER_TOLERANCE = 1e-6
_MAD_TO_SD = 1.4826
_LEAST_SD = 1.0  # one step of the scanner; a blank scan has no spread at all


@dataclass(frozen=True, eq=False)
class Channel:
    """One colour's intensity at each probe's beads ``a`` and ``b``, and at the controls."""

    a: Ints
    b: Ints
    controls: dict[str, Ints]


def betas(green: Channel, red: Channel, design: ArrayDesign) -> Floats:
    """The methylated share of each probe's corrected signal, with no offset."""
    type_two = ~(design.green | design.red)
    green_signal = _without_background(
        [green.a[design.green], green.b[design.green], green.a[type_two]],
        [green.a[design.red], green.b[design.red]],
    )
    red_signal = _without_background(
        [red.a[design.red], red.b[design.red], red.a[type_two]],
        [red.a[design.green], red.b[design.green]],
    )
    green_dye = green_signal[green.controls["green"]].mean()
    red_dye = red_signal[red.controls["red"]].mean()
    red_signal *= green_dye / red_dye
    methylated = np.where(design.red, red_signal[red.b], green_signal[green.b])
    unmethylated = np.where(design.green, green_signal[green.a], red_signal[red.a])
    return np.asarray(methylated / (methylated + unmethylated), np.float32)


def detection_p(green: Channel, red: Channel, design: ArrayDesign) -> Floats:
    """The share of background beads that outshine a probe, in the colour where it does best."""
    tails = []
    for channel, out_of_band in ((green, design.red), (red, design.green)):
        background = [channel.a[out_of_band], channel.b[out_of_band], channel.controls["negative"]]
        at_most = _histogram(background).cumsum()
        tails.append((1 - at_most / at_most[-1])[np.maximum(channel.a, channel.b)])
    return np.minimum(*tails)


def _without_background(in_band: list[Ints], out_of_band: list[Ints]) -> Floats:
    """For each intensity, the expected exponential signal under a normal background."""
    mean, sd = _huber(_histogram(out_of_band))
    signal_mean = max(_huber(_histogram(in_band))[0] - mean, _LEAST_SIGNAL)
    shifted = np.maximum(_LEVELS, 1) - mean - sd**2 / signal_mean
    z = shifted / sd
    mills_ratio = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    return np.asarray(np.maximum(shifted + sd * mills_ratio, 0) + _OFFSET)


def _histogram(parts: list[Ints]) -> Ints:
    return np.bincount(np.concatenate(parts), minlength=len(_LEVELS))


def _huber(counts: Ints) -> tuple[float, float]:
    """Huber's estimate of location, and the scale that it rests on."""
    levels = _LEVELS[counts > 0]
    counts = counts[counts > 0]
    centre = _weighted_median(levels, counts)
    scale = max(_MAD_TO_SD * _weighted_median(np.abs(levels - centre), counts), _LEAST_SD)
    while True:
        clipped = levels.clip(centre - _HUBER_K * scale, centre + _HUBER_K * scale)
        moved = float(np.average(clipped, weights=counts))
        if abs(moved - centre) < _HUBER_TOLERANCE * scale:
            return centre, scale
        centre = moved


def _weighted_median(values: Floats, counts: Ints) -> float:
    order = np.argsort(values)
    at_most = counts[order].cumsum()
    middle = np.searchsorted(at_most, [(at_most[-1] + 1) // 2, at_most[-1] // 2 + 1])
    return float(values[order][middle].mean())
