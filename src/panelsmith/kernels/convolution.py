"""The loops of a convolutional network. Images are (batch, height, width, channels)."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel

SIDE, STRIDE = 5, 2
"""Of every convolution. As constants, they let the compiler unroll the shortest loops."""


@kernel
def unfold(padded: Floats) -> Floats:
    """Every window as a row, so that a convolution is one matrix product."""
    n, height, width, channels = padded.shape
    rows, columns = (height - SIDE) // STRIDE + 1, (width - SIDE) // STRIDE + 1
    run = np.uint64(SIDE * channels)  # a window's line is contiguous; unsigned indices vectorise
    windows = np.empty((n, rows, columns, SIDE * SIDE * channels), padded.dtype)
    source, target, to = padded.reshape(-1), windows.reshape(-1), np.uint64(0)
    for image in range(n):
        for row in range(rows):
            for column in range(columns):
                for line in range(SIDE):
                    top = image * height + row * STRIDE + line
                    start = np.uint64((top * width + column * STRIDE) * channels)
                    if channels == 1:
                        for k in range(np.uint64(SIDE)):
                            target[to + k] = source[start + k]
                    else:
                        for k in range(run):
                            target[to + k] = source[start + k]
                    to += run
    return windows


@kernel
def fold(windows: Floats, padded: Floats) -> None:
    """The transpose of ``unfold``: add each window onto the pixels that it was taken from."""
    n, height, width, channels = padded.shape
    run = np.uint64(SIDE * channels)
    source, target, at = windows.reshape(-1), padded.reshape(-1), np.uint64(0)
    for image in range(n):
        for row in range(windows.shape[1]):
            for column in range(windows.shape[2]):
                for line in range(SIDE):
                    top = image * height + row * STRIDE + line
                    start = np.uint64((top * width + column * STRIDE) * channels)
                    for k in range(run):
                        target[start + k] += source[at + k]
                    at += run


@kernel
def add_to_rows(table: Floats, row: Floats) -> None:
    """NumPy's broadcasting is several times slower on rows this short."""
    for i in range(table.shape[0]):
        for k in range(table.shape[1]):
            table[i, k] += row[k]


@kernel
def pool_maxima(x: Floats, tall: int, wide: int) -> tuple[Floats, Ints]:
    """The largest value of each ``tall`` x ``wide`` block, and its flat place in ``x``."""
    n, height, width, channels = x.shape
    maxima = np.full((n, height // tall, width // wide, channels), -np.inf, x.dtype)
    places = np.zeros(maxima.shape, np.int64)
    for image in range(n):
        for row in range(height // tall * tall):
            for column in range(width // wide * wide):
                best = maxima[image, row // tall, column // wide]
                place = places[image, row // tall, column // wide]
                start = ((image * height + row) * width + column) * channels
                for k in range(channels):
                    if x[image, row, column, k] > best[k]:
                        best[k], place[k] = x[image, row, column, k], start + k
    return maxima, places
