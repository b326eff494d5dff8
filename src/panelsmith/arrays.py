"""Names for the array types that cross module boundaries, and a way through a large one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

CELLS_AT_ONCE = 1 << 18  # small enough to stay in a core's cache


def spans(values: Any) -> Iterator[slice]:
    """Yield slices that go through values (features, samples) a small block at a time."""
    step = max(1, CELLS_AT_ONCE // max(values.shape[1], 1))
    return (slice(start, start + step) for start in range(0, len(values), step))
