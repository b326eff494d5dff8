"""Forward selection of markers among normal scores, for a batch of outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels import selection
from panelsmith.learners import hinges
from panelsmith.learners.base import Train
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.curves import Curves
from panelsmith.learners.evidence import LEVEL, CorrelationTest, Gate, count_tests
from panelsmith.learners.families import NullModel
from panelsmith.learners.normal_scores import NormalScores, Shortlists
from panelsmith.learners.ridge import least_squares_ridge

RANKING_DEPTH = 50
"""Markers are ranked this far at once, for all points of the size curve."""

NEGLIGIBLE = 2e-4
"""A gain in concordance that is worth no marker, however certain it is."""

# These lie on broad plateaus of held-out performance, in simulations and in half of the league.
_PRIOR = 20.0  # the best marker's ridge penalty is this over its squared z statistic
_LEAST_PRIOR_SCALE = 0.4  # of the best marker's, so that a weak one can still get a weight
_SHRINKAGE_BY_Q = 4.0  # a marker's prior scale is divided by 1 plus this times its q
_LEAST_GAIN = 0.15  # of concordance, over the number of samples: 0.001 in a cohort of 150
_PEER = 0.7  # of the best correlation; a weaker marker must not be a mere proxy of earlier ones
_SMOOTHING = 0.01  # the ridge penalty per feature, with which a noisy outcome is smoothed
_STANDING_OUT = 1.6  # noise and diffuse signals give about 1, and a few true markers 2 or more
_LEADERS = 20  # the rank that the strongest features must stand out from
_CURVES_Z = 10.0  # a z statistic that leaves enough to learn every marker's curve from

_SAMPLES_PER_FEATURE = 5  # with fewer, a regression on all features is unstable
_AKAIKE = 2.0  # the squared z that a marker must bring to repay the estimate of its weight
_GRAM_SPEED = 10  # a whole Gram matrix gives its entries so much faster than a row at a time


@dataclass(frozen=True, eq=False)
class Ranking:
    """One outcome's markers in their order of entry, at ``places`` in the shared ``scores``.

    Attributes
    ----------
    n_earned
        How many of the first markers the default panel takes.
    established
        Whether those passed the gate. Otherwise they are the best guesses.
    q
        Each marker's false discovery rate.
    conditional
        The markers that entered only on their evidence beside the earlier ones.
    prior_scale
        The size that each one's weight is expected to have, as a share of the best marker's.
    explained
        The share of the outcome's variance that each marker and those before it explain, net of
        what estimating their weights costs.
    penalty
        The best marker's ridge penalty, against a variance of 1.
    tallness
        0 where features are many for the samples, rising to 1 where they are few. Then choosing
        among them flatters no marker, and little need be shrunk.
    smoothed
        Each marker's covariance with the smoothed outcome, if its weight is to follow that.
    shows_curves
        Whether the cohort is tall enough, and the signal strong enough, to learn each one's curve.
    earned_panel
        The model of the first ``n_earned`` markers, if ranking them had to fit it.
    """

    scores: NormalScores
    places: Ints
    n_earned: int
    established: bool
    q: Floats
    conditional: Bools
    prior_scale: Floats
    explained: Floats
    penalty: float = 0.0
    tallness: float = 0.0
    smoothed: Floats | None = None
    shows_curves: bool = False
    earned_panel: Curves | None = None

    @property
    def features(self) -> Ints:
        return self.scores.features[self.places]

    def reordered(self, order: Ints) -> "Ranking":
        """Return the markers in another order. What the first few explain stays as it was."""
        return replace(
            self,
            places=self.places[order],
            q=self.q[order],
            conditional=self.conditional[order],
            prior_scale=self.prior_scale[order],
        )

    @property
    def n_sufficient(self) -> int:
        """How many markers come within a negligible concordance of all of them."""
        if not len(self.places):
            return 0
        concordance = ndtr(np.sqrt(2 * self.explained / np.maximum(1 - self.explained, 1e-9)))
        return max(int((concordance >= concordance[-1] - NEGLIGIBLE).argmax()) + 1, self.n_earned)


def detached(rankings: Sequence[Ranking]) -> list[Ranking]:
    """Copy rankings with only their markers' scores, so that the others' memory is freed."""
    used = np.unique(np.concatenate([one.places for one in rankings]))
    scores = rankings[0].scores.take(used)
    return [
        replace(one, scores=scores, places=used.searchsorted(one.places).astype(np.uint32))
        for one in rankings
    ]


def rank_markers(
    shortlists: Shortlists, depth: int, *, gated: bool, fill: bool, gates: Mapping[int, Gate]
) -> list[Ranking]:
    """Rank each outcome's markers, at most ``depth`` of them.

    Those that earn their place come first, and with ``fill`` the best of the others follow.
    Unless ``gated``, a marker needs no association of its own. ``gates`` are those of the
    outcomes, numbered as in the whole batch, whose shortlists were cut to their best guesses.
    """
    train = shortlists.train
    residuals = standardized_residuals(train.null_models[shortlists.outcomes])
    widths = np.array([len(features) for features in shortlists.kept])
    numbers = range(shortlists.outcomes.start, shortlists.outcomes.stop)
    tallness, with_hinges = tallness_and_hinges(residuals, widths)
    cut = np.array([number in gates for number in numbers])
    tallness[cut] = 0.0
    with_hinges[cut] = False

    rankings_of = dict.fromkeys(
        np.flatnonzero(widths == 0).tolist(), _no_markers(shortlists.scores)
    )
    for hinged in np.unique(with_hinges[widths > 0]).tolist():
        outcomes = np.flatnonzero((with_hinges == hinged) & (widths > 0))
        terms = Terms(train, shortlists.scores, hinged)
        shapes = zip(widths[outcomes].tolist(), cut[outcomes].tolist(), strict=True)
        for (width, guessing), alike in by_shape(shapes).items():
            for part in in_parts(outcomes[alike], 4 * (width + train.x.n_rows)):
                places = shortlists.places(part)
                if guessing:
                    own = [gates[numbers[b]] for b in part]
                    rankings = terms.guess(places, residuals[part], own, depth)
                else:
                    rankings = terms.rank(
                        places, residuals[part], tallness[part], depth, gated, fill
                    )
                rankings_of.update(zip(part, rankings, strict=True))
    return [rankings_of[b] for b in range(len(widths))]


def standardized_residuals(null_models: Sequence[NullModel]) -> Floats:
    """Return each null model's residuals, scaled to an SD of 1: (outcomes, rows)."""
    residuals = np.array([null_model.residual for null_model in null_models])
    sds = residuals.std(axis=1, keepdims=True)
    return np.asarray(residuals / np.where(sds > 0, sds, 1.0))


def tallness_and_hinges(residuals: Floats, widths: Ints) -> tuple[Floats, Bools]:
    """Return each outcome's ``Ranking.tallness``, and whether its features get hinges."""
    samples = np.maximum(hinges.effective_samples(residuals), 1)
    tallness = np.maximum(1 - _SAMPLES_PER_FEATURE * widths / samples, 0.0)
    return tallness, (tallness > 0) & hinges.enough_for_hinges(residuals)


def _no_markers(scores: NormalScores) -> Ranking:
    none = np.empty(0)
    return Ranking(scores, none.astype(np.uint32), 0, False, none, none.astype(bool), none, none)


@dataclass(frozen=True, eq=False)
class _Outcome:
    """One outcome's standardised ``residuals``, and the ``terms`` on its shortlist.

    Each term has its correlation with the residuals, and the ``inflation`` of that one's variance,
    of which the studies' ``disagreement`` is a factor.
    """

    terms: Ints
    residuals: Floats
    correlations: Floats
    inflation: Floats
    disagreement: Floats
    tallness: float


class Terms:
    """What selection chooses among: each feature's normal scores.

    Where the features are ``hinged``, each has a hinge as its second term, so that a U shape can be
    found. The hinges are numbered after all the straight terms.
    """

    def __init__(self, train: Train, scores: NormalScores, hinged: bool) -> None:
        self._train = train
        self._scores = scores
        self._blocks = [scores.z]
        if hinged:
            self._blocks.append(hinges.Hinges.of(scores, hinges.MIDDLE_KNOT).z[:, 0])
        self._correlation_test = CorrelationTest(self._blocks, train)
        self._n_tests = np.tile(count_tests(train.x, scores.features), len(self._blocks))
        self._n_tests *= len(self._blocks)
        self._n_entries = 0  # of the Gram matrix, that selections have needed so far

    def rank(
        self, places: Ints, residuals: Floats, tallness: Floats, depth: int, gated: bool, fill: bool
    ) -> Iterator[Ranking]:
        """Rank the markers of outcomes whose shortlists, at ``places``, are equally long."""
        terms, correlations = self._correlate(places, residuals)
        z = self._correlation_test.z(terms, correlations, residuals)
        n_tests = self._n_tests[terms]
        gates = Gate.of(z, n_tests, self._train.outputs) if gated else Gate.open(terms.shape)
        repeats = self._correlation_test.design_effect(terms, residuals)
        for b, own in enumerate(terms):
            gate = gates.of_outcome(b)
            disagreement: Floats = np.ones(len(own))
            if self._train.studies is not None and gate.established:
                disagreement = self._disagreement(own, residuals[b])
                if gated:
                    agreed = z[[b]] / np.sqrt(disagreement)
                    gate = Gate.of(agreed, n_tests[b], self._train.outputs).of_outcome(0)
            inflation = repeats[b] * disagreement
            outcome = _Outcome(
                own, residuals[b], correlations[b], inflation, disagreement, tallness[b]
            )
            yield self._select(outcome, gate, depth, fill)

    def guess(
        self, places: Ints, residuals: Floats, gates: Sequence[Gate], depth: int
    ) -> Iterator[Ranking]:
        """Rank the best guesses of outcomes whose ``gates`` no feature has passed."""
        terms, correlations = self._correlate(places, residuals)
        ones = np.ones(terms.shape[1])  # a guess is not tested, so nothing inflates its variance
        for b, gate in enumerate(gates):
            outcome = _Outcome(terms[b], residuals[b], correlations[b], ones, ones, 0.0)
            yield self._select(outcome, gate, depth, fill=False)

    def _disagreement(self, terms: Ints, residual: Floats) -> Floats:
        """Return the inflation of each term's variance by the studies' disagreement."""
        places = terms[: len(terms) // len(self._blocks)]
        each = [self._correlation_test.disagreement(z[places], residual) for z in self._blocks]
        return np.concatenate(each)

    def statistics(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Return every term's z under each outcome, and how many tests each term is one of."""
        every = np.arange(len(self._scores.z), dtype=np.uint32)
        terms, correlations = self._correlate(np.tile(every, (len(residuals), 1)), residuals)
        z = self._correlation_test.z(terms, correlations, residuals)
        if self._train.studies is not None:
            z /= np.sqrt([self._disagreement(terms[0], residual) for residual in residuals])
        return z, self._n_tests

    def _correlate(self, places: Ints, residuals: Floats) -> tuple[Ints, Floats]:
        """Return the terms of the features at ``places``, and their correlations."""
        n_features = len(self._scores.z)
        terms = np.hstack([places + k * n_features for k in range(len(self._blocks))])
        return terms, np.hstack([_correlations(z, places, residuals) for z in self._blocks])

    def _select(self, outcome: _Outcome, gate: Gate, depth: int, fill: bool) -> Ranking:
        """Rank one outcome's terms, and then the markers that own them."""
        n_features, n_rows = self._scores.z.shape
        strongest_z = max(np.abs(outcome.correlations).max(), 1e-6) * np.sqrt(n_rows)
        shows_curves = len(self._blocks) > 1 and strongest_z >= _CURVES_Z
        if shows_curves:  # its markers will be ordered again, so all that earn a place are needed
            depth = max(depth, RANKING_DEPTH)

        relevance = outcome.correlations
        may_smooth = self._train.family.noisy and gate.established and not outcome.tallness
        smoothed = bool(may_smooth) and not _few_stand_out(relevance)
        if smoothed:
            relevance = _smooth(self._scores.z[outcome.terms], outcome.residuals)
        best = max(np.abs(relevance).max(), 1e-6)
        scales = np.maximum(np.abs(relevance) / best, max(_LEAST_PRIOR_SCALE, outcome.tallness))
        scales /= np.sqrt(outcome.disagreement)
        penalty = _PRIOR / strongest_z**2
        penalties = penalty / scales**2
        entries, n_earned = self._forward(outcome, relevance, penalties, gate, depth, fill)

        entered = outcome.terms[entries.term]
        partial_z = np.sqrt(entries.partial_chi2 / outcome.inflation[entries.term])
        q = np.minimum(gate.q[entries.term], 2 * ndtr(-partial_z) * self._n_tests[entered])
        scales = np.maximum(scales[entries.term], np.minimum(partial_z / strongest_z, 1))

        # A marker enters with its first term, and explains what its entries up to the next one do.
        owners = entered % n_features
        first = last = np.arange(len(owners))
        if len(self._blocks) > 1:
            first = np.sort(np.unique(owners, return_index=True)[1])
            last = np.append(first[1:], len(owners))[:depth] - 1
            first = first[:depth]
        return Ranking(
            scores=self._scores,
            places=owners[first],
            n_earned=int(np.count_nonzero(first < n_earned)),
            established=bool(gate.established),
            q=q[first],
            conditional=((partial_z > 0) & ~gate.admitted[entries.term])[first],
            prior_scale=(scales / (1 + _SHRINKAGE_BY_Q * (q - q.min())))[first],
            explained=np.maximum(entries.gain - _AKAIKE / n_rows, 0).cumsum()[last],
            penalty=float(_PRIOR / max(strongest_z, partial_z.max()) ** 2),
            tallness=float(outcome.tallness),
            smoothed=relevance[entries.term[first]] if smoothed else None,
            shows_curves=shows_curves,
        )

    def _rules(self, outcome: _Outcome, gate: Gate) -> selection.EntryRules:
        """Return an outcome's rules of entry. Its best guesses need add nothing.

        Where samples are few, markers nearly as strong as the best may enter to be averaged with
        it. Any other must show that it is no mere proxy of the earlier ones.
        """
        admitted = gate.admitted.copy()
        if not gate.established:
            never = np.full(len(admitted), np.inf)
            return selection.EntryRules(admitted, admitted, never, 1, -1.0, NEGLIGIBLE)
        strength = np.abs(outcome.correlations)
        n_features = len(admitted) // len(self._blocks)
        return selection.EntryRules(
            admitted=admitted,
            peers=(strength >= _PEER * strength.max()) & (outcome.tallness == 0),
            critical_chi2=self._critical_chi2[outcome.terms] * outcome.inflation,
            n_candidates=n_features if outcome.tallness else int(admitted.sum()),
            least_gain=max(_LEAST_GAIN / len(outcome.residuals), NEGLIGIBLE),
            negligible=NEGLIGIBLE,
        )

    @cached_property
    def _critical_chi2(self) -> Floats:
        """Bonferroni's bound, for a term that is to enter without an association of its own."""
        tests, of_term = np.unique(self._n_tests, return_inverse=True)
        return np.asarray(ndtri(LEVEL / 2 / tests) ** 2)[of_term]

    def _forward(
        self,
        outcome: _Outcome,
        relevance: Floats,
        penalties: Floats,
        gate: Gate,
        depth: int,
        fill: bool,
    ) -> tuple[selection.Entries, int]:
        """Select among an outcome's terms; return the entries, and how many were earned."""
        terms = outcome.terms
        rules = self._rules(outcome, gate)
        steps = min(depth * len(self._blocks), len(terms))
        factors = np.empty((2, steps, len(terms)))
        ridge = selection.PartialRegression(relevance.copy(), 1 + penalties, factors[0])
        plain = selection.PartialRegression(
            outcome.correlations.copy(), np.ones(len(terms)), factors[1]
        )
        entries = selection.Entries(np.empty(steps, np.int64), np.empty(steps), np.empty(steps))
        z, gram = self._rows_or_gram(steps * len(terms) if fill else 0)
        n_earned = selection.forward(z, gram, terms, ridge, plain, rules, fill, entries)
        length = steps if fill else n_earned
        self._n_entries += length * len(terms)
        term, gain, chi2 = entries
        return selection.Entries(term[:length], gain[:length], chi2[:length]), n_earned

    def _rows_or_gram(self, n_wanted: int) -> tuple[Floats, Floats]:
        """Return the terms' rows, or their Gram matrix once that pays; the other is empty."""
        size = sum(map(len, self._blocks)) ** 2
        pays = size <= _GRAM_SPEED * (self._n_entries + n_wanted) or len(self._blocks) > 1
        if pays and 4 * size <= self._train.spare_memory // 2:
            return self._blocks[0][:0], self._gram
        return self._stacked, np.empty((0, 0), np.float32)

    @cached_property
    def _stacked(self) -> Floats:
        return np.vstack(self._blocks) if len(self._blocks) > 1 else self._blocks[0]

    @cached_property
    def _gram(self) -> Floats:
        """The Gram matrix, made by blocks, since stacking a tall cohort doubles its memory."""
        lines = self._blocks[0]
        if len(self._blocks) == 1:
            return np.asarray(lines @ lines.T)
        hinged = self._blocks[1]
        across = lines @ hinged.T
        return np.block([[lines @ lines.T, across], [across.T, hinged @ hinged.T]])


def _smooth(z: Floats, residuals: Floats) -> Floats:
    """Return each feature's covariance with the residuals as ridge on all of ``z`` fits them.

    Features that move together then share their evidence, which steadies the choice among them.
    """
    fitted = least_squares_ridge(z, residuals[None], _SMOOTHING)[0] @ z
    fitted *= (fitted @ residuals) / (fitted @ fitted)
    return np.asarray(z @ fitted / len(fitted), float)


def _few_stand_out(correlations: Floats) -> bool:
    """Tell whether the strongest features are further ahead than the bulk's own spread explains.

    Squared normal statistics have nearly exponential tails, so the gap from the top to rank k is
    about that from rank k to rank k squared, however many features there were to screen.
    """
    k = min(_LEADERS, int(np.sqrt(len(correlations) / 2)))
    if k < 3:
        return True
    squares = np.sort(correlations**2)[::-1]
    lead = squares[:2].mean() - squares[k]
    return bool(lead > _STANDING_OUT * (squares[k] - squares[k * k]))


def _correlations(z: Floats, places: Ints, residuals: Floats) -> Floats:
    """Correlate the rows ``z[places[b]]`` with each of the standardised ``residuals``."""
    products = np.empty(places.shape)
    owners = np.arange(len(places), dtype=np.uint32).repeat(places.shape[1])
    selection.project(z, places.ravel(), residuals.astype(np.float32), owners, products.ravel())
    return products / z.shape[1]
