"""Forward selection of markers, and the tests of their hinges.

``z`` (features, rows) is standardised and shared. An outcome sees only the rows at its ``places``,
so nothing is copied. Callers bring the arrays to be written, since numba compiles an allocator for
every kind of array that a kernel makes.
"""

import math
from typing import NamedTuple

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.jit import inner, kernel

_COLLINEAR = 1e-3  # the share of a term's variance below which the others have explained it all


@kernel
def project(z: Floats, places: Ints, vectors: Floats, owners: Ints, products: Floats) -> None:
    """Write each ``products[k] = z[places[k]] @ vectors[owners[k]]``."""
    for k in range(len(places)):
        row = places[k]
        owner = owners[k]
        total = np.float32(0)
        for i in range(z.shape[1]):
            total += z[row, i] * vectors[owner, i]
        products[k] = total


class PartialRegression(NamedTuple):
    """A regression that grows one term at a time, by a Cholesky factor (steps, terms).

    ``covariance`` (with the outcome) and ``variance`` (with any ridge penalty) are what is left of
    each term's, given the terms that have entered.
    """

    covariance: Floats
    variance: Floats
    factor: Floats


class Entries(NamedTuple):
    """What forward selection writes at each step.

    ``gain`` is the share of the outcome's variance that the term added. ``partial_chi2`` is its
    test given the earlier terms if it entered on that evidence, and otherwise 0.
    """

    term: Ints
    gain: Floats
    partial_chi2: Floats


class EntryRules(NamedTuple):
    """When a term has earned its place.

    An ``admitted`` term must add ``least_gain`` of concordance. Unless it is one of the ``peers``,
    its test beside the earlier terms must also beat what the next luckiest of ``n_candidates``
    useless ones would give. Failing that, any term may enter whose test passes its
    ``critical_chi2``, if it adds more than is ``negligible``.
    """

    admitted: Bools
    peers: Bools
    critical_chi2: Floats
    n_candidates: int
    least_gain: float
    negligible: float


@kernel
def forward(
    z: Floats,
    gram: Floats,
    places: Ints,
    ridge: PartialRegression,
    plain: PartialRegression,
    rules: EntryRules,
    fill: bool,
    entries: Entries,
) -> int:
    """Select terms for one outcome, and return how many earned their place.

    With ``fill`` the best of the rest follow, until ``entries`` is full. ``gram`` is ``z @ z.T``,
    or empty if its rows are to be worked out as they are needed. ``ridge`` chooses the terms, and
    ``plain``, which has no penalty, tests them.
    """
    n_rows = z.shape[1]
    steps = len(entries.term)
    n_earned = steps
    explained = 0.0
    plainly_explained = 0.0
    n_doubtful = 0  # entries that fell short of the critical value, as useless ones would
    for step in range(steps):
        best = -1
        chi2 = 0.0
        if step < n_earned:
            # About the largest chi-squared of so many useless terms, after the doubtful entries.
            chance_chi2 = 1 + 2 * math.log(max(rules.n_candidates / (n_doubtful + 1), 1.0))
            least = chance_chi2 * (1 - plainly_explained) / (n_rows - step) if step else 0.0
            best = _strongest(ridge, plain, rules, least)
            if best >= 0 and step > 0:
                gain = ridge.covariance[best] ** 2 / ridge.variance[best]
                if _concordance(explained + gain) - _concordance(explained) < rules.least_gain:
                    best = -1
            if best < 0:
                best, chi2 = _best_beside(plain, rules, plainly_explained, n_rows - step)
            if best < 0:
                n_earned = step
                if not fill:
                    break
                for j in range(len(places)):
                    rules.admitted[j] = True
        if best < 0:
            best = _strongest(ridge, plain, rules, 0.0)

        entries.term[step] = best
        entries.partial_chi2[step] = chi2
        _correlate(z, gram, places, best, ridge.factor[step])
        if step < n_earned:
            for j in range(len(places)):
                plain.factor[step, j] = ridge.factor[step, j]
            gain = _enter(plain, step, best)
            tested = (n_rows - step) * gain / max(1 - plainly_explained, 1e-9)
            n_doubtful += tested < rules.critical_chi2[best]
            plainly_explained += gain
        entries.gain[step] = _enter(ridge, step, best)
        explained += entries.gain[step]
    return n_earned


@inner
def _concordance(explained: float) -> float:
    """Return the AUC that a normal score has if it explains this share of the variance."""
    return 0.5 + 0.5 * math.erf(math.sqrt(explained / max(1 - explained, 1e-9)))


@inner
def _strongest(
    ridge: PartialRegression, plain: PartialRegression, rules: EntryRules, least: float
) -> int:
    """Return the admitted term that would add most, or -1 if there is none.

    One that is no peer must explain the ``least`` share of the variance without a penalty.
    """
    best = -1
    gain = -1.0
    for j in range(len(rules.admitted)):
        square = ridge.covariance[j] ** 2
        if rules.admitted[j] and ridge.variance[j] > 0.0 and square > gain * ridge.variance[j]:
            adds_enough = plain.covariance[j] ** 2 >= least * max(plain.variance[j], _COLLINEAR)
            if adds_enough or rules.peers[j]:
                best = j
                gain = square / ridge.variance[j]
    return best


@inner
def _best_beside(
    plain: PartialRegression, rules: EntryRules, explained: float, df: int
) -> tuple[int, float]:
    """Return the term with the strongest partial correlation and its test, or -1 if that fails."""
    best = -1
    gain = 0.0
    for j in range(len(plain.variance)):
        square = plain.covariance[j] ** 2
        if plain.variance[j] > _COLLINEAR and square > gain * plain.variance[j]:
            best = j
            gain = square / plain.variance[j]
    if best < 0 or _concordance(explained + gain) - _concordance(explained) < rules.negligible:
        return -1, 0.0
    # Student's test as a chi-squared, by the approximation that `learners.evidence` uses.
    chi2 = -(df - 2.5) * math.log(max(1 - gain / max(1 - explained, 1e-9), 1e-12))
    return (best, chi2) if chi2 > rules.critical_chi2[best] else (-1, 0.0)


@inner
def _correlate(z: Floats, gram: Floats, places: Ints, entering: int, out: Floats) -> None:
    """Write every term's correlation with the ``entering`` one."""
    own = places[entering]
    for j in range(len(places)):
        row = places[j]
        total = np.float32(0)
        if len(gram):
            total = gram[own, row]
        else:
            for i in range(z.shape[1]):
                total += z[row, i] * z[own, i]
        out[j] = total / z.shape[1]


@inner
def _enter(model: PartialRegression, step: int, term: int) -> float:
    """Add a term whose correlations are in ``factor[step]``; return the variance that it adds."""
    covariance, variance, factor = model
    for earlier in range(step):
        shared = factor[earlier, term]
        for j in range(len(variance)):
            factor[step, j] -= shared * factor[earlier, j]
    scale = 1.0 / math.sqrt(variance[term]) if variance[term] > _COLLINEAR else 0.0
    effect = covariance[term] * scale
    for j in range(len(variance)):
        entry = factor[step, j] * scale
        factor[step, j] = entry
        covariance[j] -= effect * entry
        variance[j] -= entry * entry
    variance[term] = -1.0
    return effect * effect


@kernel
def regress_hinges(
    z: Floats, places: Ints, corners: Floats, residuals: Floats, out: Floats
) -> None:
    """Regress each hinge ``max(z, corner)`` on its feature, and test what is left of it.

    ``corners`` has the shape (outcomes, markers, hinges). ``out`` has a further first axis, for
    the intercept, the slope, the variance that is left, and the robust score statistic of that
    part against the outcome's residual.
    """
    n = z.shape[1]
    for b in range(len(places)):
        for j in range(places.shape[1]):
            row = places[b, j]
            for h in range(corners.shape[2]):
                corner = corners[b, j, h]
                total = along = np.float32(0)
                for i in range(n):
                    hinge = z[row, i] if z[row, i] > corner else corner
                    total += hinge
                    along += hinge * z[row, i]
                mean = np.float32(total / n)
                slope = np.float32(along / n)
                squares = score = information = np.float32(0)
                for i in range(n):
                    hinge = z[row, i] if z[row, i] > corner else corner
                    own = hinge - mean - slope * z[row, i]
                    part = own * residuals[b, i]
                    squares += own * own
                    score += part
                    information += part * part
                out[0, b, j, h] = mean
                out[1, b, j, h] = slope
                out[2, b, j, h] = squares / n
                out[3, b, j, h] = score / (math.sqrt(information) + 1e-30)
