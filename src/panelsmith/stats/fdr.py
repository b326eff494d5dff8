"""Control of the false discovery rate."""

import numpy as np

from panelsmith.arrays import Floats


def benjamini_hochberg(p: Floats, tests: int | None = None) -> Floats:
    """Adjusted p-values. A NaN stays NaN, and does not count as a test.

    Where ``p`` holds only the smallest of all p-values, ``tests`` is the number of all.
    """
    p = np.asarray(p, dtype=np.float64)
    rising = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]  # NaN sorts last
    scaled = p[rising] * (tests or len(rising)) / np.arange(1, len(rising) + 1)
    adjusted = np.full(len(p), np.nan)
    adjusted[rising] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
