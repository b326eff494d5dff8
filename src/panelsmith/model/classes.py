"""Several classes: one scorer for each against the rest, joined by a softmax."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd
from scipy.special import softmax

from panelsmith.arrays import Bools, Floats
from panelsmith.model.decisions import Decision
from panelsmith.model.ensembles import StandardizedScorer
from panelsmith.model.grid_scorer import GridScorer
from panelsmith.model.network import NetworkScorer
from panelsmith.model.pairs import PairScorer
from panelsmith.model.scorers import CurveScorer, DenseScorer, LinearScorer, Stored

SingleScorer = (
    NetworkScorer
    | GridScorer
    | DenseScorer
    | LinearScorer
    | CurveScorer
    | PairScorer
    | StandardizedScorer
)
"""Every kind of scorer that a model file may hold."""


class ClassScorers(Stored, frozen=True, tag="classes"):
    """A scorer for each class; ``scorers[k]`` takes the features at the places ``columns[k]``."""

    columns: list[list[int]]
    scorers: list[SingleScorer]

    def __post_init__(self) -> None:
        used = sorted({place for places in self.columns for place in places})
        if len(self.columns) < 3 or used != list(range(len(used))):
            raise ValueError("the classes' features are not the panel")
        terms = self.scorers[0].shape[1] if self.scorers else 0
        if [scorer.shape for scorer in self.scorers] != [(len(c), terms) for c in self.columns]:
            raise ValueError("a class's scorer does not match its features")

    @property
    def shape(self) -> tuple[int, int]:
        return len(set().union(*self.columns)), self.scorers[0].shape[1]

    def score(self, values: Floats, covariates: Floats) -> Floats:
        """Give each class's score, as (samples, classes)."""
        return np.column_stack([s.score(values[at], covariates) for s, at in self.with_places()])

    def importance(self) -> Floats:
        return np.asarray(self.shares().sum(axis=0))

    def shares(self) -> Floats:
        """Each feature's share (classes, features) of each class's score."""
        shares = np.zeros((len(self.scorers), self.shape[0]))
        for k, (scorer, at) in enumerate(self.with_places()):
            shares[k, at] = scorer.importance() / (scorer.importance().sum() or 1.0)
        return shares

    def with_places(self) -> list[tuple[Any, list[int]]]:
        """Pair each class's scorer with the places of its features."""
        return list(zip(self.scorers, self.columns, strict=True))


def by_score(scorer: Any, n_features: int) -> list[tuple[Any, list[int]]]:
    """Split a scorer into one for each score that it gives, with the places of its features."""
    if isinstance(scorer, ClassScorers):
        return scorer.with_places()
    return [(scorer, list(range(n_features)))]


class ClassDecision(Decision, frozen=True, tag="classes"):
    """Probabilities are ``softmax(slope * scores + intercepts)``; the likeliest class is called."""

    classes: list[str]
    slope: float
    intercepts: list[float]
    equal_priors: bool = False  # the intercepts no longer favour the commoner classes of training

    def __post_init__(self) -> None:
        if not 3 <= len(set(self.classes)) == len(self.classes) == len(self.intercepts):
            raise ValueError("the classes and their intercepts do not match")

    def class_names(self) -> list[str]:
        return self.classes

    def calibrations(self) -> list[dict[str, float]]:
        return [{"slope": self.slope, "intercept": each} for each in self.intercepts]

    def in_unknown_mix(self, shares: list[float]) -> "ClassDecision":
        """Count the classes as equally likely beforehand."""
        if self.equal_priors or len(shares) != len(self.classes):
            return self
        intercepts = (self.intercepts - np.log(shares)).tolist()
        return msgspec.structs.replace(self, intercepts=intercepts, equal_priors=True)

    def agree(self, scores: Floats, others: Floats) -> Bools:
        first, second = (np.argmax(self.slope * s + self.intercepts, 1) for s in (scores, others))
        return np.asarray(first == second)

    def apply(self, scores: Floats) -> pd.DataFrame:
        probability = softmax(self.slope * scores + self.intercepts, axis=1)
        table = pd.DataFrame(probability, columns=[f"probability_{name}" for name in self.classes])
        return table.assign(call=np.array(self.classes)[probability.argmax(axis=1)])
