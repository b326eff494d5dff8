"""Stopping where our own rules would leave out so many samples that the rest may mislead."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from panelsmith.errors import NotEstimableError
from panelsmith.io.genes.units import NO_READS
from panelsmith.io.methylation.scans import FAILED_ARRAY
from panelsmith.io.tcga import FFPE, NO_TUMOUR
from panelsmith.options.design import DesignOptions
from panelsmith.prepare.outcome import Observed

_MOST_LOST = 0.25  # of the samples that have an outcome
_MOST_LOST_OF_A_CLASS = 0.5
_BEFORE_THE_OUTCOME = (FAILED_ARRAY, FFPE, NO_READS, NO_TUMOUR)
"""The reasons for which samples are lost before their outcome is read."""


def require_most_samples(outcome: Observed, options: DesignOptions) -> None:
    """Stop if over a quarter of the samples, or most of a class, are lost."""
    if options.allow_exclusions:
        return
    early = Counter(e.reason for e in outcome.sheet.excluded if e.reason in _BEFORE_THE_OUTCOME)
    if not (excess := next(_excesses(outcome, early.total()), None)):
        return
    losses = [loss for loss in outcome.losses if len(loss.strata)]
    counts = early + Counter({loss.reason: len(loss.strata) for loss in losses})
    reasons = "; ".join(f"{reason} ({count:,})" for reason, count in counts.most_common())
    remedies = dict.fromkeys(f"{loss.remedy} " for loss in losses if loss.remedy)
    raise NotEstimableError(
        f"{excess} would be left out, so the rest may not stand for them. The reasons: {reasons}. "
        f"{''.join(remedies)}To go on with the {len(outcome.y):,} samples that remain, give "
        "--allow-exclusions."
    )


def _excesses(outcome: Observed, n_early: int) -> Iterator[str]:
    """Each loss that is too large, in words."""
    kept = outcome.task.strata(outcome.y)
    lost = np.concatenate([kept[:0], *(loss.strata for loss in outcome.losses)])
    n_read = len(kept) + len(outcome.sheet.excluded)
    # The early losses came before --where, so they are a share of all that was read.
    share_kept = (1 - n_early / n_read) * len(kept) / (len(kept) + len(lost))
    if share_kept < 1 - _MOST_LOST - 1e-9:
        total = len(kept) + len(lost) + n_early
        yield f"{total - len(kept):,} of {total:,} samples"
    for k in np.unique(lost):
        n_lost = int(np.sum(lost == k))
        total = n_lost + int(np.sum(kept == k))
        if n_lost > _MOST_LOST_OF_A_CLASS * total:
            what = outcome.scarce.get(k, f"{outcome.task.strata_names[k]} samples")
            yield f"{n_lost:,} of the {total:,} {what}"


def require_every_stratum(outcome: Observed) -> None:
    """Stop if nobody is left, or nobody of a class that a model must learn."""
    if not len(outcome.y):
        reasons = dict.fromkeys(exclusion.reason for exclusion in outcome.sheet.excluded)
        raise NotEstimableError(f"Every sample was left out ({'; '.join(reasons)}).")
    kept = set(outcome.task.strata(outcome.y))
    fatal = [loss for loss in outcome.losses if set(loss.strata) - kept]
    if fatal:
        reasons = dict.fromkeys(loss.reason for loss in fatal)
        raise NotEstimableError(
            f"Every sample with one value of {outcome.columns[0]!r} was left out: "
            f"{'; '.join(reasons)}. {fatal[0].remedy}".strip()
        )
