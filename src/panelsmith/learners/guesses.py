"""Cutting the shortlists of shuffled outcomes to the few features that their panels can hold.

On most shuffles no feature passes the gate, and the panel is the best guesses. Telling that takes
only each feature's correlations, so its normal scores can be forgotten while they are in the cache.
"""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.selection import project
from panelsmith.learners.base import Shortlist, Train
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.evidence import CorrelationTest, Gate, count_tests
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.selection import standardized_residuals, tallness_and_hinges


def cut_to_guesses(train: Train, kept: Shortlist) -> tuple[Shortlist, dict[int, Gate]]:
    """Return the shortlists, cut where nothing passes, and the gate of each outcome so cut.

    The strongest feature stays too, since it sets the penalty. A tall cohort's shortlists are short
    already, and are left as they are.
    """
    residuals = standardized_residuals(train.null_models)
    widths = np.array([len(features) for features in kept])
    tallness, _ = tallness_and_hinges(residuals, widths)
    widths[tallness > 0] = 0
    if not widths.any():
        return kept, {}
    starts = widths.cumsum() - widths
    listed = np.concatenate([kept[b] for b in np.flatnonzero(widths)])
    wanted = np.zeros(len(train.x.rank), bool)
    wanted[listed] = True
    features = np.flatnonzero(wanted).astype(np.uint32)
    places = (wanted.cumsum(dtype=np.uint32) - 1)[listed]
    owners = np.arange(len(kept), dtype=np.uint32).repeat(widths)
    correlations, test = _correlate(train, features, places, owners, residuals)
    n_tests = count_tests(train.x, features)

    shorter = list(kept)
    gates = {}
    for width, alike in by_shape(widths.tolist()).items():
        for part in in_parts(alike, 4 * width) if width else ():
            at = starts[part, None] + np.arange(width)
            z = test.z(places[at], correlations[at], residuals[part])
            found = Gate.of(z, n_tests[places[at]], train.outputs)
            needed = found.admitted.copy()
            needed[np.arange(len(part)), np.abs(correlations[at]).argmax(axis=1)] = True
            for k in np.flatnonzero(~found.established).tolist():
                b = int(part[k])
                gate = found.of_outcome(k)
                shorter[b] = kept[b][needed[k]]
                gates[b] = replace(gate, q=gate.q[needed[k]], admitted=gate.admitted[needed[k]])
    return shorter, gates


def _correlate(
    train: Train, features: Ints, places: Ints, owners: Ints, residuals: Floats
) -> tuple[Floats, CorrelationTest]:
    """Correlate the normal scores of each of ``features[places]`` with its owner's residuals.

    Also returns the test of those features' correlations.
    """
    order = np.argsort(places)
    places = places[order]
    owners = owners[order]
    vectors = residuals.astype(np.float32)
    products = np.empty(len(order))
    test = CorrelationTest([], train)
    first = 0
    for block in train.x.only(features).blocks():
        z = NormalScores.of(train.x, block).z
        test.add(z)
        pairs = slice(*places.searchsorted(np.array([first, first + len(block)], places.dtype)))
        project(z, places[pairs] - np.uint32(first), vectors, owners[pairs], products[pairs])
        first += len(block)
    correlations = np.empty(len(order))
    correlations[order] = products / train.x.n_rows
    return correlations, test
