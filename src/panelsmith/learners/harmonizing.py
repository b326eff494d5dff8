"""Dropping weakly covered genes and harmonising, as learned on one training set."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.learners.matrix import Matrix
from panelsmith.model.harmonizer import Harmonizer, Method, learn_harmonizer


@dataclass(frozen=True, eq=False)
class Harmonizing:
    """``batches`` names each row's batch; features need a training mean above ``min_mean``."""

    method: Method | None
    min_mean: float | None
    batches: np.ndarray

    def __call__(
        self, x: Matrix, training: Ints, held: Iterable[Ints] = ()
    ) -> tuple[Matrix, Harmonizer | None]:
        """``x`` as the model of ``training`` sees it. Each ``held`` set is treated apart."""
        if self.min_mean is not None:
            seen = x.rows(training)
            covered = [f[seen.standardized(f)[1] > self.min_mean] for f in x.blocks()]
            x = x.only(np.concatenate([x.features[:0], *covered]))
        if self.method is None or not len(x.features):
            return x, None
        features = x.in_id_order(x.features)
        values = x.raw(features)
        learned = learn_harmonizer(self.method, values[:, training], list(self.batches[training]))
        for rows in (training, *held):
            values[:, rows] = learned.apply(values[:, rows], list(self.batches[rows]))
        return x.holding(features, values), learned
