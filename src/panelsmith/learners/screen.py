"""Ranking every feature against a whole batch of outcomes with one matrix product a block.

A feature's strength is its absolute correlation with the null model's residual, which for two
classes orders features exactly as ANOVA's F does. The float32 product only nominates, since its
rounding depends on the batch's shape: features near the cut are scored again in float64.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.columns import reaching
from panelsmith.kernels.products import Product
from panelsmith.learners.base import Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.sharing import shared_shortlists
from panelsmith.learners.stack import StackedMatrix
from panelsmith.stats.fdr import benjamini_hochberg

_ROUNDING = 1e-5  # well above float32's error in a correlation
_TINY = np.float32(1e-30)  # unusable features score exactly 0
_PILOT_HITS = 50  # about so many of the features to be kept lie in the pilot sample
_NARROW = 8  # with so few features for each one kept, a pilot saves nothing
_SHARED_TOP = 2_000  # the longest default screen


@dataclass(frozen=True)
class Span:
    """No screen: a run of features whose order has a meaning, such as an image's pixels."""

    start: int
    stop: int

    @property
    def top(self) -> int:
        return self.stop - self.start

    def __call__(self, train: Train) -> Shortlist:
        return [np.arange(self.start, self.stop, dtype=np.uint32)] * len(train.outcomes)


@dataclass(frozen=True, eq=False)
class TopScreen:
    """Keep the ``top`` strongest usable features.

    Attributes
    ----------
    fdr
        Of those, keep the ones that pass Benjamini and Hochberg's rule among all usable features.
    min_delta
        Rank only features whose two class means differ by at least this much.
    signs
        For each of the cohort's features, +1 or -1 if it may only be higher or lower in cases.
    """

    top: int
    fdr: float | None = None
    min_delta: float | None = None
    signs: Ints | None = None

    def __call__(self, train: Train) -> Shortlist:
        x = train.x
        batch = len(train.outcomes)
        if self.top == 0 or not len(x.features):
            return [x.features[:0]] * batch
        if isinstance(x, StackedMatrix) and self.top < KEEP_ALL.top:
            return shared_shortlists(x, _residuals(train), self.top, partial(self._of_type, train))
        if self.top >= len(x.features) and not self._restricts:
            kept = [x.in_id_order(usable_features(x))] * batch
        else:
            kept = self._from_shared_pass(train) or self._strongest(train)
        if self.fdr is None:
            return kept
        tests = len(usable_features(x))
        return [self._discoveries(train, b, features, tests) for b, features in enumerate(kept)]

    def is_idle(self, x: Matrix) -> bool:
        """Tell whether it keeps every usable feature of ``x``, whatever the rows and outcome."""
        conditional = self._restricts or self.fdr is not None or isinstance(x, StackedMatrix)
        return self.top >= len(x.features) and not conditional

    def _of_type(self, train: Train, start: int, x: Matrix) -> Shortlist:
        """Screen one of several data types. Only the first has the limits on its class means."""
        screen = replace(self, min_delta=None, signs=None) if start else self
        return screen(train.of_features(x))

    @property
    def _restricts(self) -> bool:
        """Whether a feature must also meet a limit on its class means."""
        return self.min_delta is not None or self.signs is not None

    def _from_shared_pass(self, train: Train) -> Shortlist | None:
        """Cut the real outcome's shortlist from a longer one, so that wide data is read once.

        Returns None where that would save nothing.
        """
        x = train.x
        permuted = len(train.outcomes) > train.outputs
        if permuted or not self.top <= _SHARED_TOP < len(x.features) / 10:
            return None
        work = partial(replace(self, top=_SHARED_TOP)._strongest, train)
        longest = train.once((TopScreen, self.min_delta, id(self.signs)), x.features[:0], 0, work)
        return [
            self._exact_top(x, features, np.abs(x.standardized(features)[0] @ residual), residual)
            for features, residual in zip(longest, _residuals(train), strict=True)
        ]

    def _strongest(self, train: Train) -> Shortlist:
        """Return each outcome's ``top`` features, without holding every feature's strength."""
        x = train.x
        residuals = _residuals(train)
        contrasts = residuals  # read only where features are restricted
        if self._restricts:
            contrasts = np.array([_contrast(y) for y in train.outcomes])

        if len(x.features) <= _NARROW * self.top:
            return self._of_all(x, residuals, contrasts)

        # A sample of the features predicts each outcome's cut; a miss is redone with a lower one.
        stride = max(self.top // _PILOT_HITS, 1)
        hits = int(1.5 * self.top / stride) + 3
        pilot = x.only(x.features[::stride])
        if len(pilot.features) <= 2 * hits:
            cuts = np.full(len(residuals), _TINY)
        else:
            cuts = self._pilot_cuts(pilot, residuals, contrasts, hits)
        kept: dict[int, Ints] = {}
        while waiting := [b for b in range(len(residuals)) if b not in kept]:
            nominees = self._nominate(x, residuals[waiting], contrasts[waiting], cuts[waiting])
            for b, (features, strength) in zip(waiting, nominees, strict=True):
                sure = np.count_nonzero(strength > cuts[b] + 2 * _ROUNDING)
                if sure >= self.top or cuts[b] == _TINY:
                    kept[b] = self._exact_top(x, features, strength, residuals[b])
                cuts[b] = max(0.9 * cuts[b] - 0.01, _TINY) if sure > self.top // 2 else _TINY
        return [kept[b] for b in range(len(residuals))]

    def _of_all(self, x: Matrix, residuals: Floats, contrasts: Floats) -> Shortlist:
        """Screen by every feature's strength, which is quicker where a good share is kept."""
        product = Product(residuals)
        blocks = [self._correlations(x, each, product, contrasts) for each in x.blocks()]
        by_id = np.argsort(x.rank[x.features])  # once, which spares each outcome its own sort
        features = x.features[by_id]
        return [
            self._exact_top(x, features, strength.take(by_id), residual)
            for strength, residual in zip(np.abs(np.hstack(blocks)), residuals, strict=True)
        ]

    def _correlations(
        self, x: Matrix, features: Ints, product: Product, contrasts: Floats
    ) -> Floats:
        """Correlate features with each outcome; one that its restrictions forbid gets 0."""
        z, _, sds = x.standardized(features)
        correlation = product(z)
        if self._restricts:
            correlation *= self._allowed(features, contrasts @ z.T * sds)
        return correlation

    def _allowed(self, features: Ints, deltas: Floats) -> Bools:
        """Mark the features whose differences of class means meet ``min_delta`` and ``signs``."""
        deltas = np.abs(deltas) if self.signs is None else deltas * self.signs[features]
        return deltas >= (self.min_delta or 0.0)

    def _pilot_cuts(self, pilot: Matrix, residuals: Floats, contrasts: Floats, hits: int) -> Floats:
        """Return, for each outcome, the strength that ``hits`` of the pilot's features reach."""
        product = Product(residuals)
        best = np.zeros((len(residuals), hits), np.float32)
        for features in pilot.blocks():
            both = np.hstack(
                [best, np.abs(self._correlations(pilot, features, product, contrasts))]
            )
            both.partition(-hits, axis=1)
            best = both[:, -hits:]
        return np.maximum(best.min(axis=1), _TINY)

    def _nominate(
        self, x: Matrix, residuals: Floats, contrasts: Floats, cuts: Floats
    ) -> list[tuple[Ints, Floats]]:
        """Return, for each outcome, the features at or above its cut, and their strengths."""
        product = Product(residuals)
        batch = len(residuals)
        found = [
            reaching(self._correlations(x, features, product, contrasts), cuts, features)
            for features in x.blocks(batch)
        ]
        outcome, features, strength = map(np.concatenate, zip(*found, strict=True))
        ends = np.cumsum(np.bincount(outcome, minlength=batch))[:-1]
        return [
            (features.take(at), strength.take(at))
            for at in np.split(np.argsort(outcome, stable=True), ends)
        ]

    def _exact_top(self, x: Matrix, features: Ints, strength: Floats, residual: Floats) -> Ints:
        """Return the top of the nominees, scoring those near the cut again in float64."""
        edge = np.partition(strength, -self.top)[-self.top] if len(features) > self.top else 0.0
        keep = strength >= max(edge - _ROUNDING, _TINY)
        if (excess := np.count_nonzero(keep) - self.top) > 0:
            close = np.flatnonzero(keep & (strength <= edge + _ROUNDING))
            exact = np.abs((x.standardized(features[close])[0] * residual).sum(axis=1))
            keep[close[np.lexsort((x.rank[features[close]], -exact))[-excess:]]] = False
        return x.in_id_order(features.compress(keep))

    def _discoveries(self, train: Train, b: int, features: Ints, tests: int) -> Ints:
        """Keep the features that pass ``fdr`` for outcome ``b``, among so many ``tests``."""
        assert self.fdr is not None
        z = train.x.standardized(features)[0]
        p = train.family.p_values(z, train.outcomes[b], train.covariates[b])
        return features[benjamini_hochberg(p, tests) <= self.fdr]


KEEP_ALL = TopScreen(2**32)  # more than features can be numbered
KEEP_NONE = TopScreen(0)


def usable_features(x: Matrix) -> Ints:
    """Return the features that pass quality control on the rows of ``x``."""
    parts = [features[x.standardized(features)[2] > 0] for features in x.blocks()]
    return np.concatenate([x.features[:0], *parts])


def _residuals(train: Train) -> Floats:
    """Scale the null residuals so that their products with standardised rows are correlations."""
    residuals = np.array([null_model.residual for null_model in train.null_models])
    norms = np.linalg.norm(residuals, axis=1, keepdims=True) * np.sqrt(train.x.n_rows)
    return np.asarray(residuals / np.maximum(norms, 1e-300))


def _contrast(label: Floats) -> Floats:
    """Return the weights that give the mean of cases less the mean of controls."""
    return label / label.sum() - (1 - label) / (1 - label).sum()
