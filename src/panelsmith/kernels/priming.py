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
SEED_MISMATCHES = MOST_MISMATCHES // 2
"""One primer of such a pair has no more."""
KETO = 32
"""A word has a seed's pyrimidine bits and, so many bits higher, those that mark G and T."""

_CHUNK = 4_096  # bases whose seeds are listed before any is checked


class Sites(NamedTuple):
    """Primers' sites as the top strand shows them. Rows 2k and 2k + 1 are a product's two ends.

    The 3' end of an even row is its highest position, and that of an odd row its lowest.

    Attributes
    ----------
    refused
        ``refused[row, k, letter]`` is 1 where that letter, k bases from the 3' end, is a mismatch.
    words, telling
        Each row's word, and those of its bits that conversion keeps.
    any_seeded, firsts, seeded
        The rows that a seed may belong to are ``seeded[firsts[seed] : firsts[seed + 1]]``.
        ``any_seeded`` has a bit for each seed that has any, and is small enough for the cache.
    """

    refused: Ints
    lengths: Ints
    words: Ints
    telling: Ints
    any_seeded: Ints
    firsts: Ints
    seeded: Ints


@inner
def _mismatches(text: Ints, sites: Sites, row: int, end: int, most: int) -> int:
    """Count mismatches of a site whose 3' end is at ``end``; more than ``most`` if it fails."""
    step = 1 if row & 1 else -1
    length = sites.lengths[row]
    if not (0 <= end < len(text) and 0 <= end + step * (length - 1) < len(text)):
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
    own = _mismatches(text, sites, row, end, SEED_MISMATCHES)
    if own > SEED_MISMATCHES:
        return n_found
    spare = MOST_MISMATCHES - own
    partner = row ^ 1
    step = -1 if row & 1 else 1
    outer = end - step * (sites.lengths[row] - 1)
    for gap in range(1, LONGEST - sites.lengths[row] - sites.lengths[partner] + 2):
        other = end + step * gap
        if _mismatches(text, sites, partner, other, spare) <= spare:
            other_outer = other + step * (sites.lengths[partner] - 1)
            if n_found < len(found):
                found[n_found, 0] = row >> 1
                found[n_found, 1] = min(outer, other_outer)
                found[n_found, 2] = max(outer, other_outer)
            n_found += 1
    return n_found


@ordered_kernel
def find_products(text: Ints, letter_bits: Ints, sites: Sites, found: Ints) -> int:
    """Fill ``found`` with (pair of rows, lowest index, highest index) of each product.

    Returns their number, which may be more than ``found`` holds. A product can be listed twice.
    """
    _, _, row_words, telling, any_seeded, firsts, seeded = sites
    one = np.uint64(1)
    seed_bits = np.uint64((1 << SEED) - 1)
    word_bits = seed_bits | seed_bits << np.uint64(KETO)
    words = np.empty(_CHUNK, np.uint64)
    lasts = np.empty(_CHUNK, np.int64)
    word = np.uint64(0)
    n_found = 0
    for start in range(0, len(text), _CHUNK):
        n_hits = np.uint64(0)
        for offset, letter in enumerate(text[start : start + _CHUNK]):  # no branch to mispredict
            word = (word + word + letter_bits[letter]) & word_bits
            words[n_hits] = word
            lasts[n_hits] = start + offset
            seed = word & seed_bits
            n_hits += any_seeded[seed >> np.uint64(6)] >> (seed & np.uint64(63)) & one
        for hit in range(n_hits):
            seed = words[hit] & seed_bits
            for k in range(firsts[seed], firsts[seed + one]):
                row = seeded[k]
                wrong = (words[hit] ^ row_words[row]) & telling[row]
                wrong = (wrong | wrong >> np.uint64(KETO)) & seed_bits
                for _ in range(SEED_MISMATCHES):
                    wrong &= wrong - one  # forgives one mismatch
                if not wrong:
                    end = lasts[hit] - (SEED - 1) if row & 1 else lasts[hit]
                    n_found = _complete(text, sites, row, end, found, n_found)
    return n_found
