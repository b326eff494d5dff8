"""Dealing groups of samples into folds."""

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import ordered_kernel


@ordered_kernel
def deal(
    order: Ints,
    parts: Floats,
    sizes: Floats,
    shares: Floats,
    held: Floats,
    total: Floats,
    fold: Ints,
) -> None:
    """Write each group's ``fold``: the one that most lacks its strata, and then the smallest.

    ``parts`` (groups, strata) is each group's share of each stratum. ``held`` (folds, strata) and
    ``total`` (folds,) start at zero.
    """
    for group in order:
        best = 0
        least = 0.0
        for k in range(len(shares)):
            filled = 0.0
            norm = 0.0
            for stratum in range(parts.shape[1]):
                part = parts[group, stratum]
                if part > 0:
                    filled += (held[k, stratum] + part / 2) * part
                    norm += part * part
            fullness = filled / norm / shares[k]
            tied = abs(fullness - least) < 1e-6
            smaller = total[k] / shares[k] < total[best] / shares[best]
            if k == 0 or (smaller if tied else fullness < least):
                best = k
                least = fullness
        fold[group] = best
        total[best] += sizes[group]
        for stratum in range(parts.shape[1]):
            held[best, stratum] += parts[group, stratum]
