"""Making studies and batches comparable, as learned on one training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.errors import InputError, Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext
from panelsmith.model.harmonizer import (
    ADAPTING,
    METHODS,
    Harmonize,
    Harmonizer,
    learn_harmonizer,
)
from panelsmith.options.features import Harmonization


@dataclass(frozen=True, eq=False)
class Harmonizing:
    """The transform of ``--harmonize``.

    ``batches`` names each row's batch, from the sample column ``column``.
    """

    method: Harmonization
    batches: np.ndarray
    column: str | None = None

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Return the harmonisation that ``--harmonize`` asks for, if it changes any value."""
        assay = assays.of(context.cohort)
        asked = context.options.harmonize
        if asked == "log" and not (assay.scale or "").startswith("log"):
            raise InputError(f"--harmonize log is for unlogged amounts, not {assay.noun}.")
        method = next((known for known in METHODS if known == asked), None)
        if method is None:
            return None
        if method == "combat" and context.batch is None:
            raise InputError(
                "--harmonize combat needs batches: give --batch, --study or several DATA."
            )
        if not isinstance(context.cohort.values, np.ndarray):
            raise InputError(f"--harmonize {method} works in memory; give a larger --memory.")
        if context.batch is None:
            return cls(method, np.full(len(context.samples), "training"))
        return cls(method, context.samples[context.batch].fillna("").to_numpy(str), context.batch)

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        if not len(x.features):
            return Learned(x)
        features = x.in_id_order(x.features)
        values = x.raw(features)
        learned = learn_harmonizer(self.method, values[:, training], list(self.batches[training]))
        for rows in (training, *held):
            values[:, rows] = learned.apply(values[:, rows], list(self.batches[rows]))
        return Harmonized(x.holding(features, values), learned, self.column)


@dataclass(frozen=True, eq=False)
class Harmonized(Learned):
    harmonizer: Harmonizer
    column: str | None

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Harmonize:
        features = self.x.in_id_order(self.x.features)
        return Harmonize(self.harmonizer, list(ids[features]), self.column)

    def notices(self, ids: pd.Index) -> list[Notice]:
        harmonizer = self.harmonizer
        notices = []
        if harmonizer.passed_through:
            message = (
                f"{harmonizer.passed_through:,} features are constant within some batch, and were "
                "passed through without adjustment."
            )
            notices.append(Notice("passed-through", message))
        if harmonizer.method in ADAPTING:
            message = (
                f"--harmonize {harmonizer.method} adapts to a new study's unlabelled samples. That "
                "misleads where its mix of outcomes differs, and cannot score one patient alone."
            )
            notices.append(Notice("adapted", message))
        return notices
