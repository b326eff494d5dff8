"""The passes over all values that bring several studies to one scale."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel


@kernel
def sum_cells(values: Floats, edges: Ints, out: Floats) -> None:
    """Write each feature's count, sum and sum of squares in each run of rows, skipping gaps.

    The runs lie between the ``edges``, and ``out`` has the shape (3, runs, features).
    """
    for j in range(len(values)):
        for k in range(len(edges) - 1):
            count = total = squares = 0.0
            for i in range(edges[k], edges[k + 1]):
                present = not math.isnan(values[j, np.uint64(i)])
                value = np.float64(values[j, np.uint64(i)] if present else 0.0)
                count += 1.0 if present else 0.0
                total += value
                squares += value * value
            out[0, k, j] = count
            out[1, k, j] = total
            out[2, k, j] = squares


@kernel
def rescale(values: Floats, shift: Floats, scale: Floats, scale_of_row: Ints) -> None:
    """Replace each value by ``shift + scale * value``, from tables of shape (features, scales)."""
    for j in range(len(values)):
        for i in range(values.shape[1]):
            values[j, i] = shift[j, scale_of_row[i]] + scale[j, scale_of_row[i]] * values[j, i]
