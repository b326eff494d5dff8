"""Checks on every run for what makes a good score mean nothing."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import column_key
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import MAX_MISSING, Matrix

_TECHNICAL = ("batch", "plate", "slide", "sentrixid", "sentrixbarcode", "platformid", "study")


@dataclass(frozen=True, eq=False)
class Census:
    """``missing`` is each sample's share among the ``measured`` features: those that any has.

    ``coded`` features hold whole numbers only, so they may be codes and not measurements.
    """

    missing: Floats
    measured: int
    coded: Ints


def take_census(x: Matrix) -> Census:
    missing, measured, coded = np.zeros(x.n_rows), 0, [x.features[:0]]
    for features in x.blocks():
        values = x.raw(features)
        absent = np.isnan(values)
        empty = int(absent.all(axis=1).sum())
        missing += absent.sum(axis=0, dtype=np.int32) - empty
        measured += len(features) - empty
        maybe = np.flatnonzero(~(values[:, 0] % 1 > 0))
        whole = ~(values[maybe] % 1 > 0).any(axis=1) & (values[maybe] > 0).any(axis=1)
        coded.append(features[maybe[whole]])
    return Census(missing / max(measured, 1), measured, np.concatenate(coded))


def failed_samples(shares: Floats, n_features: int) -> Bools:
    """Those that lack far more than the median sample. In a narrow table a few gaps are usual."""
    allowed = MAX_MISSING if n_features >= 100 else 0.5
    return np.asarray((shares > np.median(shares) + allowed) | (shares == 1))


def confounding(
    samples: pd.DataFrame,
    strata: Ints,
    named: list[str],
    what: str,
    adjustable: Container[str] = (),
) -> list[Notice]:
    """Technical columns, ``named`` or recognised, whose values go with the outcome.

    ``adjustable`` are those for which giving --study would help.
    """
    notices = []
    for name, column in samples.items():
        if name not in named and not column_key(str(name)).endswith(_TECHNICAL):
            continue
        table = pd.crosstab(column.to_numpy(), strata).to_numpy()
        if min(table.shape) < 2:
            continue
        n, df = table.sum(), (table.shape[0] - 1) * (table.shape[1] - 1)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
        chi2 = ((table - expected) ** 2 / expected).sum()
        v = np.sqrt(max(chi2 - df, 0) / (n * (min(table.shape) - 1)))
        if chdtrc(df, chi2) < 0.01 and v >= 0.15:
            alone = np.count_nonzero(np.count_nonzero(table, axis=1) == 1)
            pure = f"; {alone} of its {len(table)} values occur with one outcome only" * bool(alone)
            advice = f"; --study {name!r} takes it into account" * (name in adjustable)
            message = (
                f"The column {name!r} is confounded with {what} (Cramér's V {v:.2f}{pure}). The "
                f"markers may reflect that and not the disease{advice}."
            )
            notices.append(Notice("confounded", message))
    return notices


def duplicate_notices(ids: pd.Index, pairs: list[tuple[int, int]], y: Floats) -> list[Notice]:
    conflicts = [(a, b) for a, b in pairs if not np.array_equal(y[a], y[b])]
    return [
        Notice(code, f"{words}: {listing((f'{ids[a]} = {ids[b]}' for a, b in found), 20)}.")
        for code, words, found in [
            ("duplicates", "Samples that look like one specimen were kept in one fold", pairs),
            ("conflicting-duplicates", "Duplicates disagree on the outcome", conflicts),
        ]
        if found
    ]
