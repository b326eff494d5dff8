"""The best small combinations of a few features, by cross-validated merit."""

import itertools
import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.kernels.newton import fit_subsets, new_newton_state
from panelsmith.kernels.risk_sets import PLAIN, Amendments
from panelsmith.stats.cox import risk_order
from panelsmith.stats.pairs import Pairs, harrell_pairs, status_pairs, tally
from panelsmith.stats.shared import run, standardized_terms
from panelsmith.stats.survival import Ends

RankBy = Literal["c-index", "auc"]

EXHAUSTIVE_LIMIT = 2**14
"""The most subsets that are all tried: every combination of 14 features."""

BEAM_WIDTH = 50
"""Beyond that limit, how many of the best subsets of one size are extended to the next."""


@dataclass(frozen=True)
class Subset:
    """Rows of ``x``, in rising order, and their cross-validated C or AUC."""

    features: tuple[int, ...]
    merit: float


@dataclass(frozen=True)
class Search:
    """How the search went, and its best subsets, the best first."""

    method: Literal["exhaustive", "beam"]
    n_tried: int
    best: tuple[Subset, ...]


def search_subsets(
    x: Floats,
    time: Floats,
    event: Ends,
    folds: Ints,
    *,
    entry: Floats | None = None,
    rank_by: RankBy = "c-index",
    max_size: int,
    covariates: Floats | None = None,
    keep: int = 10,
    pool: Executor | None = None,
) -> Search:
    """Rank the non-empty subsets of up to ``max_size`` features.

    Merit is the share of concordant held-out pairs, counted within folds and pooled. Equal merits
    go to the smaller subset, then to the earlier features. The winner's merit is optimistic.

    Parameters
    ----------
    x : array of shape (features, samples)
        Complete, on any scale.
    folds : array of shape (samples,)
        Each sample's fold.
    rank_by
        ``c-index`` fits Cox models; ``auc`` fits logistic models of ``event``, ignoring time.
    covariates : array of shape (samples, terms), optional
        Complete; part of every model, and of its merit.

    Raises
    ------
    NotEstimableError
        If no fold holds a pair to compare.
    """
    if max_size < 1 or keep < 1:
        raise ValueError(f"max_size and keep must be at least 1, not {max_size} and {keep}.")
    splits = _split(x, time, event, entry, folds, rank_by, covariates)
    n_features = len(x)
    largest = min(max_size, len(x))

    def merits(members: Bools) -> Floats:
        concordant, pairs = np.sum(run(lambda fold: fold.pairs(members), splits, pool), axis=0).T
        if not pairs.all():
            raise NotEstimableError("No fold holds an event and a sample to compare it with.")
        return concordant / pairs

    count = sum(math.comb(n_features, size) for size in range(1, largest + 1))
    if count <= EXHAUSTIVE_LIMIT:
        members = _all_subsets(n_features, largest)
        return Search("exhaustive", count, _best(members, merits(members), keep))

    tried = []
    scored = []
    beam = np.zeros((1, n_features), dtype=bool)
    for _ in range(largest):
        grown = (beam[:, None] | np.eye(n_features, dtype=bool))[~beam]
        tried.append(np.unique(grown, axis=0))
        scored.append(merits(tried[-1]))
        beam = tried[-1][_ranking(tried[-1], scored[-1])[:BEAM_WIDTH]]
    members = np.concatenate(tried)
    return Search("beam", len(members), _best(members, np.concatenate(scored), keep))


def held_out_scores(
    x: Floats,
    time: Floats,
    event: Ends,
    folds: Ints,
    *,
    entry: Floats | None = None,
    rank_by: RankBy = "c-index",
    covariates: Floats | None = None,
) -> Floats:
    """Score each sample by the model of all of ``x`` that was fitted without its fold.

    A score is a log relative hazard or a log-odds. For one subset of a search, pass
    ``x[list(subset.features)]``.
    """
    scores = np.empty(len(time))
    for fold in _split(x, time, event, entry, folds, rank_by, covariates):
        scores[fold.held_out] = fold.scores(np.ones((1, len(x)), dtype=bool))[0]
    return scores


@dataclass(frozen=True, eq=False)
class _Fold:
    """One split. Terms (rows) that every model has come first; samples are in risk order."""

    cox: bool
    train: Floats
    time: Floats
    event: Floats
    amended: Amendments
    test: Floats
    held_out: Ints
    comparable: list[Pairs]

    def scores(self, members: Bools) -> Floats:
        """Fit each subset of ``members`` (subsets, features), and score the held-out samples."""
        n_terms = len(self.train)
        terms = np.ones((len(members), n_terms), dtype=bool)
        terms[:, n_terms - members.shape[1] :] = members
        coefficients = np.zeros(terms.shape)
        state = new_newton_state(self.time, self.event, self.amended, n_terms, self.cox)
        fit_subsets(state, self.train, terms, coefficients)
        # Not BLAS, which can round two identical samples differently and so break their tie.
        return np.einsum("st,ti->si", coefficients, self.test)

    def pairs(self, members: Bools) -> Floats:
        """Count each subset's concordant and comparable held-out pairs."""
        return np.asarray(tally(self.comparable, self.scores(members)[None])[0])


def _split(
    x: Floats,
    time: Floats,
    event: Ends,
    entry: Floats | None,
    folds: Ints,
    rank_by: str,
    covariates: Floats | None,
) -> list[_Fold]:
    """Lay out the training and held-out samples of each fold."""
    if rank_by not in ("c-index", "auc"):
        raise InputError(f"--rank-by must be 'c-index' or 'auc', not {rank_by!r}.")
    cox = rank_by == "c-index"
    n = len(time)
    labels = np.unique(folds)
    if len(folds) != n or len(labels) < 2:
        raise ValueError(f"Expected each of {n} samples to be in one of two folds or more.")
    intercept = np.ones((0 if cox else 1, n))
    rows = [intercept, standardized_terms(covariates, n)[0], standardized_terms(x.T, n)[0]]
    terms = np.vstack(rows)
    outcome = [np.asarray(column, float) for column in (time, event, entry) if column is not None]
    splits = []
    for label in labels:
        test = np.flatnonzero(folds == label)
        train = np.flatnonzero(folds != label)
        order, times, events, amended = risk_order(*(column[train] for column in outcome))
        held = [column[None, test] for column in outcome]
        splits.append(
            _Fold(
                cox=cox,
                train=terms.take(train[order], axis=1),
                time=times,
                event=events,
                amended=amended if cox else PLAIN,
                test=terms.take(test, axis=1),
                held_out=test,
                comparable=harrell_pairs(*held) if cox else status_pairs(held[1]),
            )
        )
    return splits


@lru_cache(maxsize=32)
def _all_subsets(n_features: int, largest: int) -> Bools:
    """List the subsets (subsets, features) in Gray-code order, so that neighbours differ little."""
    sizes = range(1, largest + 1)
    subsets = [s for size in sizes for s in itertools.combinations(range(n_features), size)]
    members = np.zeros((len(subsets), n_features), dtype=bool)
    for row, subset in zip(members, subsets, strict=True):
        row[list(subset)] = True
    # A Gray code's position is the running parity of its bits.
    position = np.logical_xor.accumulate(members, axis=1)
    return members[np.lexsort(position.T[::-1])] if n_features else members


def _ranking(members: Bools, merit: Floats) -> Ints:
    """Order subsets by falling merit, then by size, then by their earliest features."""
    return np.lexsort((*~members.T[::-1], members.sum(axis=1), -merit))


def _best(members: Bools, merit: Floats, keep: int) -> tuple[Subset, ...]:
    """Return the ``keep`` best subsets, the best first."""
    return tuple(
        Subset(tuple(np.flatnonzero(members[s]).tolist()), float(merit[s]))
        for s in _ranking(members, merit)[:keep]
    )
