"""Ridge whose score is 0 for a typical control, for markers that are read against zero.

In plasma, a few samples with much tumour set each fold's intercept, and move it by more than a
trace of tumour moves the score. A cut-off that is learned from several folds' scores would then
miss the traces. The intercept is free to choose, since calibration follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from panelsmith.learners.base import Candidates, Shortlist, Train
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.penalized import Ridge


@dataclass(frozen=True)
class CentredRidge(Ridge):
    """For two classes: each fit's intercept puts the median of its own controls at 0."""

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        for b, fitted in enumerate(super().fit(train, kept)):
            assert isinstance(fitted, LinearCandidates)
            controls = fitted.scores(train.x, train.covariates[b])[:, train.outcomes[b] == 0]
            yield replace(fitted, intercepts=fitted.intercepts - np.median(controls, axis=1))
