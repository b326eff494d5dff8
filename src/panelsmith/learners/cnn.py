"""Training the convolutional network from scratch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import InputError
from panelsmith.learners.base import Candidates, Frozen, Screen, Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.model.layers import Convolution
from panelsmith.model.network import Network, NetworkScorer, cross_entropy

# These were chosen by cross-validation on BUSI, and by leaving two other hospitals out.
_SHIFT = 1 / 12  # of the image's side
_ZOOM, _GAMMA = 0.15, 0.2  # the largest logarithms of a stretch, and of a grey curve's exponent
_MASK_WEIGHT = 20  # of the loss on where the lesion is, beside that on the class
_DECAY = 0.02
_CONVOLUTION_RATE = 16  # times the learning rate, since their steps have the length 1

_WARM_UP = 0.1  # of all steps
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # the quintic of Muon (Jordan 2024)
_DIVERGED = 1e4  # no weight of a sound fit comes near


@dataclass(frozen=True)
class Training:
    """How the network is trained. A network, and how it is trained.

    ``plain`` is stochastic gradient descent at a fixed rate, and nothing else. Otherwise classes
    weigh the same, images are distorted, masks teach where the lesion is, and Muon takes the steps.
    """

    network: Network
    epochs: int
    batch_size: int
    learning_rate: float
    plain: bool = False

    def shares(self, y: Floats, studies: Ints | None = None) -> Floats:
        """Weigh each image in the loss, so that the classes of each study weigh the same.

        A study of one class then weighs nothing, unless all are such. The weights' mean is 1.
        """
        if self.plain or not np.ptp(y):
            return np.ones(len(y))
        studies = np.zeros(len(y), int) if studies is None else studies
        cases = (np.bincount(studies, y) / np.bincount(studies))[studies]
        weights = np.where(y > 0, 1 - cases, cases)
        return np.asarray(weights / weights.mean()) if weights.any() else self.shares(y)

    def run(
        self,
        pixels: Floats,
        y: Floats,
        seed: int,
        masks: Floats | None = None,
        studies: Ints | None = None,
    ) -> Iterator[tuple[float, Floats]]:
        """Train, and yield each epoch's mean loss and its last weights.

        ``pixels`` and ``masks`` have the shape (pixels, images). An image without a mask has NaN.
        """
        rng = np.random.default_rng(seed)
        weights = self.network.initial(rng)
        shares = self.shares(y, studies)
        starts = range(self.batch_size, len(y), self.batch_size)
        step: Callable[[Ints, Floats, Floats], float]
        if self.plain:
            step = partial(self._plain_step, weights, self.network.images(pixels))
        else:
            step = _Steps(self, weights, pixels, masks, self.epochs * (len(starts) + 1), rng).take
        for _ in range(self.epochs):
            total = 0.0
            for rows in np.split(rng.permutation(len(y)), starts):
                with np.errstate(over="ignore", invalid="ignore"):
                    total += len(rows) * step(rows, y[rows], shares[rows] / len(rows))
            if not (np.isfinite(total) and np.abs(weights).max() < _DIVERGED):
                raise InputError("The network's training diverged; lower --learning-rate.")
            yield total / len(y), weights.copy()

    def _plain_step(
        self, weights: Floats, images: Floats, rows: Ints, y: Floats, shares: Floats
    ) -> float:
        loss, gradient = self.network.gradient(weights, images[rows], y, shares)
        weights -= self.learning_rate * gradient
        return loss


DEFAULT = Training(Network(64, (8, 16, 32), 32, bands=1), 40, 16, 0.003)
PUBLISHED = Training(Network(112, (8, 16, 32), 32, bands=None), 20, 16, 0.005, plain=True)


class _Steps:
    """The steps of the default training, under a cosine schedule. They change ``weights``.

    A linear layer on the last convolution learns each cell's share of lesion. It shapes the
    convolutions, and is then thrown away.
    """

    def __init__(
        self,
        training: Training,
        weights: Floats,
        pixels: Floats,
        masks: Floats | None,
        n_steps: int,
        rng: np.random.Generator,
    ) -> None:
        self._network = network = training.network
        self._weights = weights
        self._rng = rng
        square = -1, network.size, network.size
        self._pixels = np.ascontiguousarray(pixels.T, np.float32).reshape(square)
        self._masks = None
        if masks is not None and (masks > 0).any():
            self._masks = np.ascontiguousarray(masks.T, np.float32).reshape(square)
        done = np.arange(1, n_steps + 1) / (n_steps + 1)
        schedule = np.minimum(done / _WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
        self._rates = iter((training.learning_rate * schedule).tolist())
        self._muon = _Muon(network, weights)
        channels = network.channels[-1]
        self._head = np.append(rng.normal(0, np.sqrt(2 / channels), channels), 0).astype(np.float32)
        self._head_adam = _Adam(self._head)
        cell_of_pixel = np.arange(network.size) * network.grid // network.size
        members = np.eye(network.grid, dtype=np.float32)[:, cell_of_pixel]
        self._cell_means = members / members.sum(axis=1, keepdims=True)

    def take(self, rows: Ints, y: Floats, shares: Floats) -> float:
        """Learn from distorted copies of some images; return their loss."""
        rate = next(self._rates)
        down = _resampling(len(rows), self._network.size, self._rng, mirror=False)
        across = _resampling(len(rows), self._network.size, self._rng, mirror=True)
        moved = down @ self._pixels[rows] @ across.swapaxes(1, 2)
        exponents = np.exp(self._rng.uniform(-_GAMMA, _GAMMA, len(rows))).astype(np.float32)
        images = self._network.images(moved.reshape(len(rows), -1).T ** exponents)
        further = None
        if self._masks is not None:
            cells = self._cell_means @ down @ self._masks[rows]
            cells = cells @ (self._cell_means @ across).swapaxes(1, 2)
            further = partial(self._learn_masks, cells, rate)
        loss, gradient = self._network.gradient(self._weights, images, y, shares, further)
        self._muon.step(gradient, rate)
        return loss

    def _learn_masks(self, cells: Floats, rate: float, features: Floats) -> Floats:
        """Take a step on the cells' cross-entropy; return its gradient in their ``features``."""
        slopes = self._head[:-1].copy()
        errors = np.nan_to_num(expit(features @ slopes + self._head[-1]) - cells)
        errors *= _MASK_WEIGHT / errors.size
        gradient = np.append(np.tensordot(errors, features, 3), errors.sum())
        self._head_adam.step(gradient, rate)
        return np.asarray(errors[..., None] * slopes)


def _resampling(n: int, size: int, rng: np.random.Generator, *, mirror: bool) -> Floats:
    """Draw matrices that stretch and shift one axis of an image, reflecting it at the edges.

    Only left and right may be mirrored, since depth has a meaning.
    """
    stretch = np.exp(rng.uniform(-_ZOOM, _ZOOM, (n, 1)))
    if mirror:
        stretch *= rng.choice([-1, 1], (n, 1))
    last = size - 1
    shift = np.round(rng.uniform(-_SHIFT, _SHIFT, (n, 1)) * size)
    sources = (np.arange(size) - last / 2) * stretch + last / 2 + shift
    sources = (last - np.abs(last - np.abs(sources))).astype(np.float32)
    return np.maximum(1 - np.abs(sources[..., None] - np.arange(size, dtype=np.float32)), 0)


class _Adam:
    """AdamW, which changes ``weights`` in place."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._steps = 0
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        # The floors keep a dead unit's moments out of the denormal range, which is very slow.
        self._mean += 0.1 * (gradient + 1e-20 - self._mean)
        self._square += 0.001 * (gradient * gradient + 1e-20 - self._square)
        spread = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        self._weights *= 1 - rate * _DECAY
        self._weights -= rate / (1 - 0.9**self._steps) * self._mean / spread


class _Muon:
    """Moves each convolution along its orthogonalised momentum, and all other weights by AdamW.

    Every direction of a layer then learns at one pace, which gets far more from few epochs.
    """

    def __init__(self, network: Network, weights: Floats) -> None:
        self._network = network
        self._weights = weights
        self._momentum = np.zeros_like(weights)
        by_adam = np.ones(len(weights), bool)
        for kernel in self._kernels(by_adam):
            kernel[:] = False
        self._others = np.flatnonzero(by_adam)
        self._other_weights = weights[self._others]
        self._adam = _Adam(self._other_weights)

    def step(self, gradient: Floats, rate: float) -> None:
        self._adam.step(gradient[self._others], rate)
        self._weights[self._others] = self._other_weights
        self._momentum = 0.9 * self._momentum + gradient + 1e-20
        ahead = self._kernels(gradient + 0.9 * self._momentum)
        for kernel, direction in zip(self._kernels(self._weights), ahead, strict=True):
            kernel -= _CONVOLUTION_RATE * rate * (_orthogonalised(direction) + _DECAY * kernel)

    def _kernels(self, flat: np.ndarray) -> list[np.ndarray]:
        """View the convolutions' weights, without their biases."""
        parts = self._network.parts(flat)
        return [part[:-1] for layer, part in parts if isinstance(layer, Convolution)]


def _orthogonalised(matrix: Floats) -> Floats:
    """Bring a tall matrix's singular values near 1."""
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = matrix.T @ matrix
        matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
    return matrix


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    """A network with its history: the training loss and the weights after each epoch."""

    training: Training
    features: Ints
    losses: tuple[float, ...]
    history: tuple[Floats, ...]

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self.freeze(0).scorer.score(x.raw(self.features), covariates)[None]

    def freeze(self, setting: int) -> Frozen:
        scorer = NetworkScorer(self.training.network, not self.training.plain, self.history[-1])
        return Frozen(self.features, scorer)

    def losses_on(self, x: Matrix, y: Floats) -> list[float]:
        """Give the loss on other rows after each epoch: for a figure, never for a choice."""
        network = self.training.network
        shares = self.training.shares(y) / len(y)
        images = network.images(x.raw(self.features))
        return [float(shares @ cross_entropy(network.logits(w, images), y)) for w in self.history]


@dataclass(frozen=True)
class Cnn:
    """Learns from what ``screen`` passes: the pixels, and then each one's share of lesion."""

    name: str
    screen: Screen
    training: Training = DEFAULT

    @property
    def settings(self) -> tuple[str]:
        return (f"{self.training.epochs} epochs",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        features, of_masks = np.split(kept[0], 2)
        pixels = train.x.raw(features)
        masks = train.x.raw(of_masks)
        for y in train.outcomes:
            epochs = self.training.run(pixels, y, train.seed, masks, train.studies)
            losses, history = zip(*epochs, strict=True)
            yield TrainedNetwork(self.training, features, losses, history)

    def cost(self, n_rows: int, n_features: int) -> float:
        return 6e-8 * self.training.epochs * n_rows * self.training.network.size**2
