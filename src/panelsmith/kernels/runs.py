"""Runs of neighbouring sites that fit one amplicon."""

from panelsmith.arrays import Bools, Ints
from panelsmith.kernels.jit import ordered_kernel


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
