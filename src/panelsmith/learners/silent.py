"""The default panel beside a background: markers that would show a trace of tumour in it.

Two markers may tell tumour from normal tissue without fault, and yet miss much in plasma. There a
marker is worth its signal over the background's noise, and most in the tumours that others miss.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.auto import Auto
from panelsmith.learners.base import Candidates, Learner, MethodContext, Shortlist, Train
from panelsmith.learners.penalized import Ridge
from panelsmith.stats.fdr import benjamini_hochberg

HIGH_QUANTILE = 0.95
"""The quantile of a background, or of the controls, beyond which a signal begins."""

_C = 1.0  # of the ridge penalty; scikit-learn's default, since tissue is too easy to tune on
_FDR = 0.05
_FALLBACK = 3  # features, where none passes that; as in the usual panel
# A tumour counts as half covered at this share of the best marker's mean signal-to-noise ratio.
# Finding a tenth of the tumours is then worth twice as much as a second marker in all the others.
_HALF_COVERED = 0.1
_LEAST_GAIN = 0.002  # in mean coverage, which the eighth of several equal markers no longer adds


@dataclass(frozen=True, eq=False)
class Silence:
    """What a background says of each of the cohort's features.

    ``signs`` is 1 for one that may rise from 0, -1 for one that may fall from 1, and 0 for one that
    is not silent. ``noise`` is how far the background strays from there.
    """

    signs: Ints
    noise: Floats

    def distances(self, features: Ints, betas: Floats) -> Floats:
        """Turn ``betas`` (features, samples) into the share of molecules unlike the background."""
        return np.where(self.signs[features, None] < 0, 1 - betas, betas)


@dataclass(frozen=True, kw_only=True)
class SilentPanel(Auto):
    """Chooses markers for the tumours that they would cover in plasma, and adds up their betas.

    The score is linear, as a mixture of DNA is, and any one marker can make a sample positive.
    """

    silence: Silence

    @property
    def settings(self) -> list[str]:
        return ["a weighted sum of silent markers"]

    @property
    def _weighing(self) -> Ridge:
        return Ridge(self.name, self.screen, c=(_C,))

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        panels = [self._choose(train, b, features) for b, features in enumerate(kept)]
        return self._weighing.fit(train, panels)

    def _choose(self, train: Train, b: int, features: Ints) -> Ints:
        """Choose the markers of outcome ``b`` from its shortlist."""
        if not len(features):
            return features
        features = self._associated(train, b, features)
        distances = self.silence.distances(features, train.x.raw(features).astype(float))
        distances = np.where(np.isnan(distances), 0.0, distances)
        cases = train.outcomes[b] == 1
        noise = self.silence.noise[features, None]
        of_controls = np.quantile(distances[:, ~cases], HIGH_QUANTILE, axis=1, keepdims=True)
        signals = np.maximum(distances[:, cases] - np.maximum(of_controls, noise), 0)
        chosen = _covering(signals / noise, self.max_panel, filled=self.filled)
        return features[np.sort(chosen)]

    def _associated(self, train: Train, b: int, features: Ints) -> Ints:
        """Keep the features that go with the outcome beyond chance, or else the few strongest."""
        n_rows = train.x.n_rows
        residual = train.null_models[b].residual
        length = max(float(np.linalg.norm(residual)) * np.sqrt(n_rows), 1e-300)
        r = self.silence.signs[features] * (train.x.standardized(features)[0] @ residual) / length
        free = max(n_rows - 2, 1)
        p = stdtr(free, -r * np.sqrt(free / np.maximum(1 - r**2, 1e-12)))
        passed = benjamini_hochberg(p, len(train.x.features)) <= _FDR
        if self.filled or not passed.any():
            least = self.max_panel if self.filled else _FALLBACK
            passed[np.argsort(p, stable=True)[:least]] = True
        return features[passed]

    def method(self, context: MethodContext) -> str:
        return (
            f"Among the features that passed a false discovery rate of {_FDR:.0%} (or else the "
            f"three strongest), markers, at most {self.max_panel}, entered one at a time by each "
            "tumour's signal beyond the controls, divided by the background's noise, with "
            "diminishing returns in tumours that earlier markers covered. To these we "
            f"fitted {context.penalised(f'a ridge penalty (C = {_C:g})')}."
        )


def for_plasma(learner: Learner, silence: Silence) -> Learner:
    """Make the default panel choose for plasma; other models stay as they are."""
    return SilentPanel(**vars(learner), silence=silence) if isinstance(learner, Auto) else learner


def _covering(ratios: Floats, most: int, *, filled: bool) -> list[int]:
    """Pick rows of the signal-to-noise ``ratios`` (markers, tumours), greedily, for coverage."""
    half = _HALF_COVERED * ratios.mean(axis=1).max() or 1.0
    total = np.zeros(ratios.shape[1])
    chosen: list[int] = []
    reached = 0.0
    while len(chosen) < min(most, len(ratios)):
        together = total + ratios
        coverage = (together / (together + half)).mean(axis=1)
        coverage[chosen] = -1
        best = int(coverage.argmax())
        if chosen and not filled and coverage[best] - reached < _LEAST_GAIN:
            break
        chosen.append(best)
        total = together[best]
        reached = coverage[best]
    return chosen
