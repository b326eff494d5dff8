"""Training the convolutional network from scratch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import InputError
from panelsmith.learners.base import Candidates, Frozen, Screen, Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.model.network import Network, NetworkScorer, cross_entropy

_DECAY = 0.05
_SHIFT = 1 / 12  # of the image's side


@dataclass(frozen=True)
class Training:
    """``plain`` is stochastic gradient descent at a fixed rate, and nothing else. Otherwise: AdamW
    with a cosine schedule, classes that weigh the same, and mirrored and shifted images."""

    network: Network
    epochs: int
    batch_size: int
    learning_rate: float
    plain: bool = False

    def shares(self, y: Floats) -> Floats:
        """Each image's weight in the loss; their mean is 1."""
        if self.plain or not np.ptp(y):
            return np.ones(len(y))
        return 0.5 / np.where(y > 0, y.mean(), 1 - y.mean())

    def run(self, images: Floats, y: Floats, seed: int) -> Iterator[tuple[float, Floats]]:
        """After each epoch, its mean loss and the weights."""
        rng = np.random.default_rng(seed)
        weights, shares = self.network.initial(rng), self.shares(y)
        optimizer = _Adam(weights)
        batches = range(0, len(y), self.batch_size)
        for _ in range(self.epochs):
            order, total = rng.permutation(len(y)), 0.0
            for start in batches:
                rows = order[start : start + self.batch_size]
                x = images[rows] if self.plain else _augmented(images[rows], rng)
                with np.errstate(over="ignore", invalid="ignore"):
                    loss, gradient = self.network.gradient(
                        weights, x, y[rows], shares[rows] / len(rows)
                    )
                    if self.plain:
                        weights -= self.learning_rate * gradient
                    else:
                        done = (optimizer.steps + 1) / (self.epochs * len(batches) + 1)
                        rate = min(10 * done, 1) * (1 + np.cos(np.pi * done)) / 2
                        optimizer.step(gradient, float(self.learning_rate * rate))
                total += loss * len(rows)
            if not (np.isfinite(total) and np.abs(weights).max() < 1e4):
                raise InputError("The network's training diverged; lower --learning-rate.")
            yield total / len(y), weights.copy()


DEFAULT = Training(Network(64, (8, 16, 32), 32, bands=2), 40, 16, 0.003)
PUBLISHED = Training(Network(112, (8, 16, 32), 32, bands=None), 20, 16, 0.005, plain=True)


class _Adam:
    def __init__(self, weights: Floats) -> None:
        self.weights, self.steps = weights, 0
        self.mean, self.square = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: Floats, rate: float) -> None:
        self.steps += 1
        # The floors keep a dead unit's moments out of the denormal range, which is very slow.
        self.mean += 0.1 * (gradient + 1e-20 - self.mean)
        self.square += 0.001 * (gradient * gradient + 1e-20 - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.weights *= 1 - rate * _DECAY
        self.weights -= rate / (1 - 0.9**self.steps) * self.mean / spread


def _augmented(images: Floats, rng: np.random.Generator) -> Floats:
    """Shifted a little, and mirrored left to right; never turned, since depth has a meaning."""
    size = images.shape[1]
    reach = round(size * _SHIFT)
    padded = np.pad(images, ((0, 0), (reach, reach), (reach, reach), (0, 0)), "reflect")
    tops, lefts = rng.integers(0, 2 * reach + 1, (2, len(images)))
    moves = zip(padded, tops, lefts, rng.choice([1, -1], len(images)), strict=True)
    return np.stack([x[top : top + size, at : at + size][:, ::way] for x, top, at, way in moves])


@dataclass(frozen=True, eq=False)
class Trained:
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
        """The loss on other rows after each epoch: for the learning curve, never for a choice."""
        network, shares = self.training.network, self.training.shares(y) / len(y)
        images = network.images(x.raw(self.features))
        return [float(shares @ cross_entropy(network.logits(w, images), y)) for w in self.history]


@dataclass(frozen=True)
class Cnn:
    """Learns from the pixels that ``screen`` passes."""

    name: str
    screen: Screen
    training: Training = DEFAULT

    @property
    def settings(self) -> tuple[str]:
        return (f"{self.training.epochs} epochs",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        images = self.training.network.images(train.x.raw(kept[0]))
        for y in train.outcomes:
            losses, history = zip(*self.training.run(images, y, train.seed), strict=True)
            yield Trained(self.training, kept[0], losses, history)

    def cost(self, n_rows: int, n_features: int) -> float:
        return 6e-8 * self.training.epochs * n_rows * self.training.network.size**2
