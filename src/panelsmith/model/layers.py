"""The layers of a network, each with its own derivative.

``forward`` returns a layer's output and a function that takes the loss's gradient in that output,
fills in the gradient in the layer's parameters, and returns the gradient in its input.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.convolution import SIDE, add_to_rows, fold, pool_maxima, unfold

Backward = Callable[[Floats, Floats], Floats]
_SMALL_PRODUCT = 900_000  # below a million terms, OpenBLAS skips the copying that dominates here


@dataclass(frozen=True)
class Dense:
    """A fully connected layer, with parameters (inputs + 1, outputs) whose last row is the bias."""

    inputs: int
    outputs: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs + 1, self.outputs

    def forward(
        self, x: Floats, parameters: Floats, *, first: bool = False
    ) -> tuple[Floats, Backward]:
        """Apply the layer. Nothing needs the gradient in the input of the ``first`` one."""
        rows = x.reshape(-1, self.inputs)
        weights = parameters[:-1]
        step = max(_SMALL_PRODUCT // weights.size, 16)
        blocks = [slice(at, at + step) for at in range(0, len(rows), step)]

        def backward(gradient: Floats, out: Floats) -> Floats:
            out[:-1] = sum(rows[block].T @ gradient[block] for block in blocks)
            out[-1] = np.ones(len(gradient), gradient.dtype) @ gradient
            return gradient if first else times(gradient, weights.T.copy()).reshape(x.shape)

        def times(table: Floats, matrix: Floats) -> Floats:
            product = np.empty((len(table), matrix.shape[1]), table.dtype)
            for block in blocks:
                np.matmul(table[block], matrix, out=product[block])
            return product

        y = times(rows, weights)
        add_to_rows(y, parameters[-1])
        return y, backward


@dataclass(frozen=True)
class Convolution:
    """A dense layer on every window of the image, which is padded with zeros by half a window."""

    inputs: int
    outputs: int
    first: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self._dense.shape

    @property
    def _dense(self) -> Dense:
        return Dense(SIDE**2 * self.inputs, self.outputs)

    def forward(self, x: Floats, parameters: Floats) -> tuple[Floats, Backward]:
        n, height, width, channels = x.shape
        edge = SIDE // 2
        padded = np.zeros((n, height + 2 * edge, width + 2 * edge, channels), x.dtype)
        inside = np.s_[:, edge : edge + height, edge : edge + width]
        padded[inside] = x
        windows = unfold(padded)
        y, through = self._dense.forward(windows, parameters, first=self.first)

        def backward(gradient: Floats, out: Floats) -> Floats:
            gradient = through(gradient.reshape(-1, self.outputs), out)
            if self.first:
                return gradient
            total = np.zeros_like(padded)
            fold(gradient, total)
            return total[inside]

        return y.reshape(*windows.shape[:3], self.outputs), backward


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
