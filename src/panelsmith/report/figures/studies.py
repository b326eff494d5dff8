"""The distribution of values in each study."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.arrays import Floats
from panelsmith.report.figures.canvas import Key, blank, class_keys
from panelsmith.report.figures.curves import LINES


def histograms(edges: Sequence[float], shares: Floats, names: Sequence[str], x: str) -> Axes:
    """Outlines, so that no study hides another."""
    keys = [
        Key(key.label, key.colour, line=LINES[k % len(LINES)])
        for k, key in enumerate(class_keys(names))
    ]
    ax = blank(x, "Values in the bin, %", keys, height=130)
    for key, share in zip(keys, shares, strict=True):
        ax.plot(np.repeat(edges, 2)[1:-1], np.repeat(100 * share, 2), lw=1, **key.look)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 105 * shares.max() or 1))
    return ax
