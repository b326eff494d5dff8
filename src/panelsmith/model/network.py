"""Three convolutions, one max-pool and two dense layers, with backpropagation."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.model.layers import STRIDE, Backward, Convolution, Dense, Layer, MaxPool, ReLU
from panelsmith.model.scorers import Stored
from panelsmith.options.images import MAX_SIZE, MIN_SIZE

_MAX_WIDTH = 512  # bounds the memory that a stranger's model can ask for
_BATCH = 32  # images scored at once


class Network(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """The layout, for square grey images of ``size`` pixels. Weights are one flat vector.

    With ``bands``, the pool spans the full width and leaves so many bands of depth: where a
    lesion lies from left to right is an accident of the probe's position. Without, it is 2 x 2.
    """

    size: int
    channels: tuple[int, int, int]
    hidden: int
    bands: int | None

    def __post_init__(self) -> None:
        widths = (*self.channels, self.hidden, 1 if self.bands is None else self.bands)
        if not (MIN_SIZE <= self.size <= MAX_SIZE and all(0 < n <= _MAX_WIDTH for n in widths)):
            raise ValueError("the network's layers are too small or too large")

    def sized(self, size: int) -> "Network":
        """Give the same layout for images of another size."""
        return Network(size, self.channels, self.hidden, self.bands)

    @property
    def grid(self) -> int:
        """The side of the last convolution's output."""
        return math.ceil(self.size / STRIDE ** len(self.channels))

    @cached_property
    def layers(self) -> list[Layer]:
        layers: list[Layer] = []
        for inputs, outputs in pairwise((1, *self.channels)):
            layers += [Convolution(inputs, outputs, first=not layers), ReLU()]
        grid = self.grid
        pool = MaxPool(max(grid // self.bands, 1), grid) if self.bands else MaxPool(2, 2)
        pooled = (grid // pool.tall) * (grid // pool.wide) * self.channels[-1]
        return [*layers, pool, Dense(pooled, self.hidden), ReLU(), Dense(self.hidden, 1)]

    @property
    def n_weights(self) -> int:
        return sum(layer.shape[0] * layer.shape[1] for layer in self.layers)

    def parts(self, weights: Floats) -> Iterator[tuple[Layer, Floats]]:
        """Each layer with a view of its own parameters."""
        at = 0
        for layer in self.layers:
            rows, columns = layer.shape
            yield layer, weights[at : at + rows * columns].reshape(rows, columns)
            at += rows * columns

    def initial(self, rng: np.random.Generator) -> Floats:
        """Draw the starting weights as He does, with biases of 0."""
        weights = np.zeros(self.n_weights, np.float32)
        for _, part in self.parts(weights):
            if part.size:
                part[:-1] = rng.normal(0, np.sqrt(2 / (len(part) - 1)), part[:-1].shape)
        return weights

    def images(self, values: Floats) -> Floats:
        """From pixels as features (features, samples) to images, each standardised alone."""
        x = np.array(values.T, np.float32, order="C")
        x -= x.mean(axis=1, keepdims=True)
        x /= np.maximum(x.std(axis=1, keepdims=True), 1e-6)
        return x.reshape(-1, self.size, self.size, 1)

    def logits(self, weights: Floats, images: Floats) -> Floats:
        batches = (images[at : at + _BATCH] for at in range(0, len(images), _BATCH))
        return np.concatenate([[], *(self._forward(weights, x)[0][-1][:, 0] for x in batches)])

    def gradient(
        self,
        weights: Floats,
        images: Floats,
        y: Floats,
        shares: Floats,
        further: Callable[[Floats], Floats] | None = None,
    ) -> tuple[float, Floats]:
        """Give the cross-entropy, summed with each image's share, and the weights' gradient.

        ``further`` takes what the max-pool takes, and gives a second loss's gradient in that.
        """
        outputs, steps = self._forward(weights, images)
        logits = outputs[-1][:, 0]
        gradient = np.empty_like(weights)
        flowing = (shares * (expit(logits) - y)).astype(weights.dtype)[:, None]
        for k, (layer, out) in reversed(list(enumerate(self.parts(gradient)))):
            flowing = steps[k](flowing, out)
            if further and isinstance(layer, MaxPool):
                flowing += further(outputs[k - 1])
        return float(shares @ cross_entropy(logits, y)), gradient

    def evidence(self, weights: Floats, images: Floats) -> Floats:
        """Map how much each place moves the score: the first layer's activation times gradient.

        Later units see too much of the image to point at a part of it.
        """
        outputs, steps = self._forward(weights, images)
        flowing = np.ones_like(outputs[-1])
        unused = self.parts(np.empty_like(weights))
        for backward, (_, out) in reversed(list(zip(steps, unused, strict=True))[2:]):
            flowing = backward(flowing, out)
        blur = self.size / 48
        return gaussian_filter(np.abs((outputs[1] * flowing).sum(axis=-1)), (0, blur, blur))

    def _forward(self, weights: Floats, x: Floats) -> tuple[list[Floats], list[Backward]]:
        """Run the layers; give each one's output, and the function that takes a gradient back."""
        outputs = []
        steps = []
        for layer, parameters in self.parts(weights):
            x, backward = layer.forward(x, parameters)
            outputs.append(x)
            steps.append(backward)
        return outputs, steps


def cross_entropy(logits: Floats, y: Floats) -> Floats:
    """Binary cross-entropy of the sigmoid, in a form that cannot overflow."""
    return np.asarray(np.logaddexp(0, logits) - y * logits)


def scaled_to_peak(evidence: Floats) -> Floats:
    """Scale each sample's map (samples, rows, columns) by its own strongest place."""
    size = np.abs(evidence)
    return np.asarray(size / np.maximum(size.max(axis=(1, 2), keepdims=True), 1e-30))


class NetworkScorer(Stored, frozen=True, tag="network"):
    """The network's logit; if ``mirrored``, its mean over the image and its mirror image."""

    network: Network
    mirrored: bool
    weights: np.ndarray

    def __post_init__(self) -> None:
        if self.weights.shape != (self.network.n_weights,):
            raise ValueError("the weights do not fit the network")

    @property
    def shape(self) -> tuple[int, int]:
        return self.network.size**2, 0

    def score(self, values: Floats, covariates: Floats) -> Floats:
        images = self.network.images(values)
        weights = self.weights.astype(np.float32)
        views = [images, images[:, :, ::-1]] if self.mirrored else [images]
        return np.asarray(np.mean([self.network.logits(weights, x) for x in views], axis=0))

    def importance(self) -> Floats:
        return np.ones(self.shape[0])

    def maps(self, values: Floats) -> Floats:
        """Where it looked (samples, rows, columns), from 0 to 1: evidence for or against."""
        images = self.network.images(values)
        weights = self.weights.astype(np.float32)
        return scaled_to_peak(self.network.evidence(weights, images))
