"""Tree ensembles and RBF kernels as plain arrays, so that scoring needs no scikit-learn."""

from typing import Literal

import numpy as np
from scipy.special import logit

from panelsmith.arrays import Floats
from panelsmith.model.scorers import Stored

LEAST_PROBABILITY = 1e-3
TreeOutput = Literal["probability", "log-odds", "amount"]


class Trees(Stored, frozen=True, tag="trees"):
    """The sum of one leaf of each tree; as ``probability``, that sum's log-odds.

    A node sends a sample to ``children[node, 0]`` if its ``variable`` is at most ``threshold``.
    A leaf is its own child; other children come later, so every walk ends.
    """

    n_variables: int
    roots: np.ndarray
    children: np.ndarray
    variable: np.ndarray
    threshold: np.ndarray
    value: np.ndarray
    output: TreeOutput

    def __post_init__(self) -> None:
        nodes = self.value.size
        flat = (self.variable, self.threshold, self.value)
        if self.children.shape != (nodes, 2) or any(each.shape != (nodes,) for each in flat):
            raise ValueError("the trees' arrays differ in length")
        own = np.arange(nodes)[:, None]
        for indices, least, limit in [
            (self.roots, 0, nodes),
            (self.children, own, nodes),
            (self.variable, 0, self.n_variables),
        ]:
            if indices.dtype.kind != "i" or ((indices < least) | (indices >= limit)).any():
                raise ValueError("a tree points outside itself")
        if self.roots.ndim != 1:
            raise ValueError("the trees' roots are not a list")

    def __call__(self, z: Floats) -> Floats:
        z = z.astype(np.float32)
        sample = np.arange(len(z))[:, None]
        node = np.tile(self.roots, (len(z), 1))
        while True:
            right = z[sample, self.variable[node]] > self.threshold[node]
            before = node
            node = self.children[node, right.astype(int)]
            if (node == before).all():
                total = self.value[node].sum(axis=1)
                return log_odds(total) if self.output == "probability" else np.asarray(total)


class Kernel(Stored, frozen=True, tag="rbf"):
    """An RBF support vector machine: ``intercept + sum of weights * exp(-gamma |z - v|^2)``."""

    vectors: np.ndarray
    weights: np.ndarray
    gamma: float
    intercept: float

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or self.weights.shape != self.vectors.shape[:1]:
            raise ValueError("the support vectors and their weights differ in number")

    @property
    def n_variables(self) -> int:
        return int(self.vectors.shape[1])

    def __call__(self, z: Floats) -> Floats:
        vectors = self.vectors.astype(float)
        distance = (z**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * z @ vectors.T
        return np.asarray(np.exp(-self.gamma * distance) @ self.weights + self.intercept)


class StandardizedScorer(Stored, frozen=True, tag="standardized"):
    """A function of the filled and standardised features, followed by the covariates."""

    fill: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    reliance: np.ndarray
    function: Trees | Kernel

    def __post_init__(self) -> None:
        variables = (self.function.n_variables,)
        if not (self.means.shape == self.sds.shape == variables and (self.sds > 0).all()):
            raise ValueError("the means and SDs do not match the function")
        if not self.fill.shape == self.reliance.shape == (min(self.fill.size, *variables),):
            raise ValueError("the medians and importances do not match the function")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.fill), len(self.means) - len(self.fill)

    def score(self, values: Floats, covariates: Floats) -> Floats:
        filled = np.where(np.isnan(values), self.fill[:, None], values)
        return self.function((np.hstack([filled.T, covariates]) - self.means) / self.sds)

    def importance(self) -> Floats:
        return self.reliance


def log_odds(probability: Floats) -> Floats:
    return np.asarray(logit(np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
