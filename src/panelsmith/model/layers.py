"""The layers of a network, each with its own derivative.

``forward`` returns a layer's output and a function that takes the loss's gradient in that output,
fills in the gradient in the layer's parameters, and returns the gradient in its input.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.convolution import add_to_rows, gathered_product, pool_maxima

Backward = Callable[[Floats, Floats], Floats]
SIDE, STRIDE = 5, 2
"""Of every convolution's windows."""


@dataclass(frozen=True)
class Dense:
    """A fully connected layer, with parameters (inputs + 1, outputs) whose last row is the bias."""

    inputs: int
    outputs: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs + 1, self.outputs

    def forward(self, x: Floats, parameters: Floats) -> tuple[Floats, Backward]:
        rows = x.reshape(-1, self.inputs)
        weights = parameters[:-1]

        def backward(gradient: Floats, out: Floats) -> Floats:
            gradient = gradient.reshape(-1, self.outputs)
            out[:-1] = rows.T @ gradient
            out[-1] = _column_sums(gradient)
            return np.reshape(gradient @ weights.T, x.shape)

        return rows @ weights + parameters[-1], backward


@dataclass(frozen=True)
class Convolution:
    """A dense layer on square windows of the image, which is padded with zeros by half a window.

    Nothing needs the gradient in the input of the ``first`` layer.
    """

    inputs: int
    outputs: int
    first: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return SIDE**2 * self.inputs + 1, self.outputs

    def forward(self, x: Floats, parameters: Floats) -> tuple[Floats, Backward]:
        padded = _padded(x, SIDE // 2)
        grid = self._grid(*x.shape[1:3])
        corners, places = _windows(padded.shape, grid, STRIDE, (SIDE, SIDE))
        y = gathered_product(padded, corners, places, parameters[:-1])
        add_to_rows(y, parameters[-1])

        def backward(gradient: Floats, out: Floats) -> Floats:
            rows = gradient.reshape(-1, self.outputs)
            out[:-1] = gathered_product(padded, places, corners, rows)
            out[-1] = _column_sums(rows)
            return gradient if self.first else self._input_gradient(gradient, parameters, x)

        return y.reshape(len(x), *grid, self.outputs), backward

    def _grid(self, height: int, width: int) -> tuple[int, int]:
        """Count the windows down and across."""
        return -(-height // STRIDE), -(-width // STRIDE)

    def _input_gradient(self, gradient: Floats, parameters: Floats, x: Floats) -> Floats:
        """Convolve the output's gradient with the reversed weights.

        Rows a stride apart meet the same weights, so each such set is one convolution. Its
        outputs are the channels of ``stride`` neighbouring pixels, which fills the SIMD lanes.
        """
        reach = -(-(SIDE // 2) // STRIDE)  # in windows, to either side of a pixel
        n, down, across, _ = gradient.shape
        padded = _padded(gradient, reach)
        weights = parameters[:-1].reshape(SIDE, SIDE, self.inputs, self.outputs)
        # The place of each of a stride's pixels in each of the windows around it.
        steps = np.arange(reach, -reach - 1, -1)[:, None]
        taps = STRIDE * steps + np.arange(STRIDE) + SIDE // 2
        inside = (taps >= 0) & (taps < SIDE)
        by_column = weights[:, taps.clip(0, SIDE - 1)] * inside[:, :, None, None]
        result = np.empty((n, down, STRIDE, across * STRIDE, self.inputs), np.float32)
        for row in range(STRIDE):
            met = by_column[taps[inside[:, row], row]]
            top = int(inside[:, row].argmax())
            corners, places = _windows(padded.shape, (down, across), 1, met.shape[:2], top)
            matrix = np.moveaxis(met, 4, 2).reshape(len(places), -1)
            found = gathered_product(padded, corners, places, matrix)
            result[:, :, row] = found.reshape(n, down, -1, self.inputs)
        return result.reshape(n, down * STRIDE, -1, self.inputs)[:, : x.shape[1], : x.shape[2]]


def _padded(x: Floats, edge: int) -> Floats:
    n, height, width, channels = x.shape
    padded = np.zeros((n, height + 2 * edge, width + 2 * edge, channels), np.float32)
    padded[:, edge : edge + height, edge : edge + width] = x
    return padded


@lru_cache(64)
def _windows(
    shape: tuple[int, ...],
    grid: tuple[int, int],
    stride: int,
    window: tuple[int, int],
    top: int = 0,
) -> tuple[Ints, Ints]:
    """Give the flat places of a ``grid`` of windows' corners, and of a window's own values."""
    images, rows, columns = np.ogrid[: shape[0], : grid[0], : grid[1]]
    corners = (images, top + stride * rows, stride * columns, np.array(0))
    within = (np.array(0), *np.ogrid[: window[0], : window[1], : shape[3]])
    return np.ravel_multi_index(corners, shape).ravel(), np.ravel_multi_index(within, shape).ravel()


def _column_sums(table: Floats) -> Floats:
    """Sum the columns as a product, which on rows this short is several times faster."""
    return np.ones(len(table), table.dtype) @ table


@dataclass(frozen=True)
class ReLU:
    shape = (0, 0)

    def forward(self, x: Floats, parameters: Floats) -> tuple[Floats, Backward]:
        return np.maximum(x, 0), lambda gradient, _: gradient * (x > 0)


@dataclass(frozen=True)
class MaxPool:
    """The maximum of each block. Blocks do not overlap, and what is left at an edge is dropped."""

    tall: int
    wide: int
    shape = (0, 0)

    def forward(self, x: Floats, parameters: Floats) -> tuple[Floats, Backward]:
        maxima, places = pool_maxima(x, self.tall, self.wide)

        def backward(gradient: Floats, _: Floats) -> Floats:
            spread = np.zeros_like(x)
            spread.put(places, gradient)
            return spread

        return maxima, backward


Layer = Dense | Convolution | ReLU | MaxPool
