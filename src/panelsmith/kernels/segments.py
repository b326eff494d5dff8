"""Stretches of neighbouring sites: those whose evidence sums highest, and those of one amplicon."""

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.jit import ordered_kernel


@ordered_kernel
def advance_highest(evidence: Floats, firsts: Bools, threshold: np.float32, state: Floats) -> None:
    """Carry Kadane's search of every column of ``evidence`` (sites, columns) over these sites.

    Each site adds its evidence less ``threshold``, and no stretch runs into a site of ``firsts``. A
    stretch begins at one site that adds something, and ends at another. The rows of ``state`` are
    the open sums of the evidence and of its negative, and the highest so far.
    """
    zero = np.float32(0)
    up = state[0]
    down = state[1]
    highest = state[2]
    for site in range(len(evidence)):
        carry = np.float32(not firsts[site])
        row = evidence[site]
        for k in range(len(row)):
            rise = row[k] - threshold
            fall = -row[k] - threshold
            risen = carry * up[k]
            fallen = carry * down[k]
            rising = risen + rise if min(risen, rise) > 0 else zero
            falling = fallen + fall if min(fallen, fall) > 0 else zero
            highest[k] = max(highest[k], max(rising, falling))
            up[k] = max(risen + rise, zero)
            down[k] = max(fallen + fall, zero)


@ordered_kernel
def find_stretches(
    evidence: Floats, firsts: Bools, threshold: np.float32, bounds: Ints, sums: Floats
) -> int:
    """Write the start, the stop and the sum of each stretch above 0, and return their number.

    A stretch ends where its sum peaks, and the search goes on from there, so that a weaker region
    in the wake of a strong one is found too.
    """
    count = 0
    start = 0
    while start < len(evidence):
        total = np.float32(0)
        peak = np.float32(0)
        stop = start + 1
        for site in range(start, len(evidence)):
            total = total + evidence[site] - threshold
            if total <= 0 or (firsts[site] and site > start):
                break
            if total > peak and site > start and evidence[site] > threshold:
                peak = total
                stop = site + 1
        if peak > 0:
            bounds[count, 0] = start
            bounds[count, 1] = stop
            sums[count] = peak
            count += 1
        start = stop
    return count


@ordered_kernel
def join_closest(places: Ints, gaps: Ints, span: int, other_end: Ints, joined: Bools) -> None:
    """Close each of ``gaps`` in turn, unless the run would reach over more than ``span``.

    Gap i lies between ``places`` i and i + 1, and ``joined[i]`` is set if it was closed.
    ``other_end`` begins as each site's own number, and leads from one end of a run to the other.
    """
    for gap in gaps:
        first = other_end[gap]
        last = other_end[gap + 1]
        if places[last] - places[first] <= span:
            joined[gap] = True
            other_end[first] = last
            other_end[last] = first
