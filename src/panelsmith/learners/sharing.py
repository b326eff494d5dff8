"""One shortlist from several data types, so that a wide type does not drown a narrow one.

Each type is screened alone, and the types then take turns to fill the list. Selection cannot tell
a wide type's luckiest features from weak markers, so a type that shows only chance sits out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Shortlist
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.stack import StackedMatrix

LEVEL = 0.05
"""Of the test that a type has any marker, and of the false discovery rate within a type."""

_NARROW = 50  # so few features were each measured for a reason, and hold few lucky ones
_OUTCOMES_AT_ONCE = 32  # their shortlists overlap little, so more would mostly waste products
_DECIMALS = 9  # equal features must tie, whichever lane of a product rounded them


@dataclass(frozen=True, eq=False)
class _TypeShortlist:
    """One type's shortlist, the strongest first, out of ``width`` features.

    ``p`` is Simes's for the whole type, and the first ``n_found`` pass Benjamini and Hochberg.
    """

    features: Ints
    width: int
    p: float
    n_found: int


def shared_shortlists(
    x: StackedMatrix, residuals: Floats, top: int, screen: Callable[[int, Matrix], Shortlist]
) -> Shortlist:
    """Screen each data type alone, and merge their shortlists into one for each outcome.

    ``screen`` gives the shortlists of the type that starts at a feature. ``residuals`` (outcomes,
    rows) give correlations with standardised features.
    """
    types = [(start, own) for start, own in x.types() if len(own.features)]
    if len(types) == 1:
        return [features + np.uint32(types[0][0]) for features in screen(*types[0])]
    shortlists = [
        list(_type_shortlists(start, own, screen(start, own), residuals)) for start, own in types
    ]
    kept: Shortlist = []
    for each in zip(*shortlists, strict=True):
        features = x.in_id_order(_interleaved(_taking_part(each), top, x.rank))
        same = bool(kept) and np.array_equal(features, kept[-1])
        kept.append(kept[-1] if same else features)  # learners share the work on one object
    return kept


def _type_shortlists(
    start: int, x: Matrix, kept: Shortlist, residuals: Floats
) -> Iterator[_TypeShortlist]:
    """Yield one type's shortlist for each outcome, in order of strength and with its tests."""
    width = len(x.features)
    for first in range(0, len(kept), _OUTCOMES_AT_ONCE):
        some = slice(first, first + _OUTCOMES_AT_ONCE)
        wanted = np.zeros(len(x.rank), bool)
        wanted[np.concatenate(kept[some])] = True
        union = x.only(np.flatnonzero(wanted))
        blocks = [residuals[some] @ x.standardized(block)[0].T for block in union.blocks()]
        correlations = np.hstack([residuals[some, :0], *blocks])
        for features, row in zip(kept[some], correlations, strict=True):
            strength = np.abs(row[np.searchsorted(union.features, features)]).round(_DECIMALS)
            order = np.argsort(-strength, stable=True)
            p = 2 * ndtr(-strength[order] * np.sqrt(x.n_rows))
            adjusted = p * width / np.arange(1, len(p) + 1)
            n_found = int(np.flatnonzero(adjusted <= LEVEL).max(initial=-1)) + 1
            ranked = features[order] + np.uint32(start)
            yield _TypeShortlist(ranked, width, adjusted.min(initial=1), n_found)


def _taking_part(shortlists: tuple[_TypeShortlist, ...]) -> list[_TypeShortlist]:
    """Drop the types that show only chance, if some other type has markers.

    A type needs evidence by its share of all features. A narrow one adds few lucky features, and
    may help only beside the others, so it needs none.
    """
    if not any(each.n_found for each in shortlists):
        return list(shortlists)
    total = sum(each.width for each in shortlists)
    return [
        each for each in shortlists if each.width <= _NARROW or each.p * each.width <= LEVEL * total
    ]


def _interleaved(shortlists: list[_TypeShortlist], top: int, rank: Ints) -> Ints:
    """Take the types' discoveries in turn, and then their other features, up to ``top``."""
    features = np.concatenate([each.features for each in shortlists])
    turn = np.concatenate([np.arange(len(each.features)) for each in shortlists])
    n_found = np.concatenate([np.full(len(each.features), each.n_found) for each in shortlists])
    p = np.concatenate([np.full(len(each.features), each.p) for each in shortlists])
    return features[np.lexsort((rank[features], p, turn, turn >= n_found))[:top]]
