"""Where pairs of primers would give a product in a converted genome.

Bisulfite turns C to T, which the other strand shows as G to A. Neither changes whether a base is a
purine or a pyrimidine, so one rolling word of those bits seeds the search of both strands.
"""

from typing import NamedTuple

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.kernels.jit import inner, ordered_kernel

SEED = 20
"""Bases in a seed, which is the 3' end of a primer."""
EXACT_END = 2
"""A primer with a mismatch in so many last bases is taken not to be extended."""
MOST_MISMATCHES = 4
"""Of both primers together."""
LONGEST = 1_000
"""Bases of a product."""


class Sites(NamedTuple):
    """Primers' sites as the top strand shows them. Rows 2k and 2k + 1 are a product's two ends.

    ``refused[row, k, letter]`` is 1 where that ASCII letter, k bases from the 3' end, is a
    mismatch. The 3' end of an even row is its highest position, and that of an odd row its lowest.
    The rows that a word seeds are ``seeded[firsts[word] : firsts[word + 1]]``, and ``any_seeded``
    has a bit for each word that has any, which unlike ``firsts`` stays in the cache.
    """

    refused: Ints
    lengths: Ints
    any_seeded: Ints
    firsts: Ints
    seeded: Ints


@inner
def _mismatches(text: Ints, sites: Sites, row: int, end: int, most: int) -> int:
    """Count mismatches of a site whose 3' end is at ``end``; more than ``most`` if it fails."""
    step = 1 if row & 1 else -1
    length = sites.lengths[row]
    if not 0 <= end + step * (length - 1) < len(text):
        return most + 1
    count = 0
    for k in range(length):
        count += sites.refused[row, k, text[end + step * k]]
        if count > most or (count and k < EXACT_END):
            return most + 1
    return count


@inner
def _complete(text: Ints, sites: Sites, row: int, end: int, found: Ints, n_found: int) -> int:
    """Check a seeded site, and record each product that it forms with its partner."""
    spare = MOST_MISMATCHES - _mismatches(text, sites, row, end, MOST_MISMATCHES // 2)
    if spare < MOST_MISMATCHES - MOST_MISMATCHES // 2:
        return n_found
    partner = row ^ 1
    step = -1 if row & 1 else 1
    outer = end - step * (sites.lengths[row] - 1)
    for gap in range(1, LONGEST - sites.lengths[row] - sites.lengths[partner] + 2):
        other = end + step * gap
        if not 0 <= other < len(text):
            break
        if _mismatches(text, sites, partner, other, spare) <= spare:
            other_outer = other + step * (sites.lengths[partner] - 1)
            if n_found < len(found):
                found[n_found, 0] = row >> 1
                found[n_found, 1] = min(outer, other_outer)
                found[n_found, 2] = max(outer, other_outer)
            n_found += 1
    return n_found


@ordered_kernel
def find_products(text: Ints, pyrimidine: Ints, sites: Sites, found: Ints) -> int:
    """Fill ``found`` with (pair of rows, lowest index, highest index) of each product.

    Returns their number, which may be more than ``found`` holds. A product can be listed twice.
    """
    n_found = 0
    word = np.uint64(0)
    mask = np.uint64((1 << SEED) - 1)
    for last in range(len(text)):
        word = word + word + pyrimidine[text[last]]
        seed = word & mask
        if sites.any_seeded[seed >> np.uint64(6)] >> (seed & np.uint64(63)) & np.uint64(1):
            if last < SEED - 1:
                continue
            for k in range(sites.firsts[seed], sites.firsts[seed + np.uint64(1)]):
                row = sites.seeded[k]
                end = last - (SEED - 1) if row & 1 else last
                n_found = _complete(text, sites, row, end, found, n_found)
    return n_found
