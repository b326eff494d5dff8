"""The evidence for each marker of the shipped panel: its q, and the chance that it is false."""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.describe.validated import FinalFit
from panelsmith.learners.auto import Auto
from panelsmith.learners.base import Learner, Train
from panelsmith.learners.classes import SharedPanel
from panelsmith.learners.evidence import Gate
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.screen import TopScreen
from panelsmith.learners.selection import Terms, standardized_residuals, tallness_and_hinges
from panelsmith.resampling.fits import training_set
from panelsmith.results.markers import Evidence, Marker
from panelsmith.stats.fdr import local_fdr

_SHORTLIST = TopScreen(1_000)  # as the default model's, for those that screen in their own way
_MOST_ROWS = 1_000  # enough to tell which features are correlated
_MOST_COMPARED = 500  # the half of a shortlist that the local false discovery rate is fitted to
_CHANCE_SDS = 3.5  # a correlation within so many of 0 is common among a thousand features


def with_evidence(markers: list[Marker], final: FinalFit) -> list[Marker]:
    """Add ``q``, ``false_probability`` and ``evidence``, by the tests of the default model's gate.

    A list that was picked on these samples counts as a search of all features.
    """
    if not markers:
        return markers
    prepared = final.prepared
    picked_here = final.options.chosen_on == "these"
    n_searched = prepared.data.n_features + sum(prepared.data.masked.values()) if picked_here else 0
    rows = np.arange(len(prepared.problem.y))
    train = training_set(replace(prepared.problem, x=prepared.x), rows, rows[None], 0)
    chooser = _chooser(final.tuned.learner)
    kept = (chooser.screen if chooser else _SHORTLIST)(train)
    panel = final.frozen.features
    features = np.unique(np.concatenate([panel, *kept]))
    q, false, passed = _tested(train, features, max(map(len, kept)), n_searched)

    conditional: dict[int, float] = {}
    if chooser and not n_searched:
        for ranking in chooser.rankings(train, kept):
            beside = ranking.conditional
            conditional.update(zip(ranking.features[beside], ranking.q[beside], strict=True))
    guessing = chooser and not chooser.filled
    otherwise: Evidence = "best guess" if guessing else "none"

    def judged(marker: Marker, feature: int, at: int) -> Marker:
        if not passed[at] and feature in conditional:
            own = float(conditional[feature])
            return replace(marker, q=own, false_probability=own, evidence="beside others")
        evidence: Evidence = "its own" if passed[at] else otherwise
        return replace(
            marker, q=float(q[at]), false_probability=float(false[at]), evidence=evidence
        )

    return list(map(judged, markers, panel, features.searchsorted(panel)))


def _chooser(learner: Learner) -> Auto | None:
    """Return the default model's selection, if it chose the panel."""
    chooser = learner.chooser if isinstance(learner, SharedPanel) else learner
    return chooser if isinstance(chooser, Auto) else None


def _tested(
    train: Train, features: Ints, width: int, n_searched: int
) -> tuple[Floats, Floats, Bools]:
    """Return each feature's q, its local false discovery rate, and whether it passes the gate.

    A feature counts by the best of its terms and classes. ``width`` is that of a shortlist.
    """
    residuals = standardized_residuals(train.null_models)
    hinged = bool(tallness_and_hinges(residuals, np.array(width))[1].any())
    z, tests = Terms(train, NormalScores.of(train.x, features), hinged).statistics(residuals)
    tests = np.maximum(tests, n_searched)
    gate = Gate.of(z, tests, train.outputs)
    false = np.ones(z.shape)
    for output, residual in enumerate(residuals):
        weights = _novelty(train, features, residual, z[output])
        for count in np.unique(tests):
            own = tests == count
            false[output, own] = local_fdr(z[output, own], count, weights[own])
    passed = gate.admitted & gate.established[:, None]
    by_feature = -1, len(features)
    return (
        np.minimum(train.outputs * gate.q.reshape(by_feature).min(axis=0), 1),
        false.reshape(by_feature).min(axis=0),
        np.asarray(passed.reshape(by_feature).any(axis=0)),
    )


def _novelty(train: Train, features: Ints, residual: Floats, z: Floats) -> Floats:
    """Weigh each term down by its squared correlations with stronger ones, given the outcome.

    A hundred genes of one pathway are not a hundred pieces of evidence that weak markers exist.
    """
    strengths = np.abs(z).reshape(-1, len(features)).max(axis=0)
    strongest = np.argsort(-strengths, stable=True)[:_MOST_COMPARED]
    rows = np.arange(0, len(residual), -(-len(residual) // _MOST_ROWS))
    values = train.x.rows(rows).standardized(features[strongest])[0]
    outcome = residual[rows].astype(np.float32)
    values = values - np.outer(values @ outcome / max(float(outcome @ outcome), 1e-9), outcome)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
    squares = np.tril(values @ values.T, -1) ** 2
    squares[squares < _CHANCE_SDS**2 / len(rows)] = 0
    weights = np.ones(len(features))
    weights[strongest] = 1 / (1 + squares.sum(axis=1))
    return np.tile(weights, len(z) // len(features))
