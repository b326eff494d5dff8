"""Which assay a matrix holds, where the user has not said.

A known layout, a file's name and its headers come first. Otherwise:

- Array probes are betas, M-values or percentages, by their range.
- Taxa, or samples that each sum to 1 or 100, are abundances. Only 0 and 1 are mutations.
- Whole numbers are counts, as are decimals of which over a quarter are whole.
- Samples that each sum to a million are TPM.
- Values below 50 whose spread does not grow with their mean are logged, or are cycles if there are
  cells such as ``Undetermined``.
- Large decimals with many values below 1 are RPKM, and other large, skewed values are intensities.
"""

from dataclasses import dataclass, replace

import numpy as np

from panelsmith.assays import registry
from panelsmith.assays.abundance import ROUNDING, whole_of
from panelsmith.assays.base import LARGEST_LOG
from panelsmith.assays.counts import LEAST_WHOLE_SHARE, MOST_BELOW_ONE
from panelsmith.assays.detection import has_limits, look_like_cycles
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError, Notice

GUESSED = "assay-guessed"
UNCLEAR = "assay-unclear"
_TAKEN_AS = "; they were taken as "

_LEAST_PERCENT = 15  # some site reaches this in any real sample, and M-values do not
_ENOUGH_TO_SEE_A_SHAPE = 50  # values
_SKEWED = 3.0  # logged expression stays under this even with weak genes; unlogged is 5 to 200
_UNLOGGED_TREND = 0.6  # of log SD on log mean: above Poisson's 0.5, and far above logs' 0
_BACKGROUND_SHARE = 0.01  # so many negative values are a subtracted background, not a slip
_UNEXPRESSED_SHARE = 0.02  # sequencing leaves at least this share of zeros
_GENOME_WIDE = 1000  # features
_ION_COUNT = 1e5  # no library has so many reads in its median gene; a mass spectrometer has ions
_MOST_RPKM = 3e6  # RPKM sum to 1e9 over the mean length of a transcript, which is over 330 bases
_ENOUGH_FOR_A_TOTAL = 50  # features; the sum of fewer follows its largest marker, not depth
_UNEVEN_DEPTH = 1.5  # the ratio of a deep sample's total to a shallow one's
_UNEVEN_RPKM = 5.0  # a few short transcripts move the total of RPKM too, but not so far
_ENOUGH_FOR_SHARES = 10  # features; fewer betas or amounts may sum to 1 or to 100 by chance
_ABSENT_TAXA = 0.3  # of a microbiome's cells, at least this share is 0


@dataclass(frozen=True)
class InferredAssay:
    """An assay, with ``doubt`` if it is only the likeliest, or a ``question`` if not even that."""

    assay: Assay
    doubt: bool = False
    question: str | None = None


def with_assay(evidence: Evidence, declared: Assay | None, advice: str = "") -> Cohort:
    """Check the declared assay against the values, or infer one. ``advice`` ends a refusal."""
    if np.isnan(evidence.low):
        raise InputError(
            f"{evidence.name} holds no numbers: every value is missing. Export it again."
        )
    if declared:
        if fault := registry.named(declared).fault(evidence):
            raise InputError(fault + advice)
        return replace(settled(evidence.cohort), assay=declared)
    inferred = _infer(evidence)
    cohort = replace(evidence.cohort, assay=inferred.assay)
    if inferred.question:
        return cohort.noting([Notice(UNCLEAR, inferred.question + advice)])
    if not inferred.doubt:
        return cohort
    return _guessed(cohort, evidence.stated_range)


def taken_as(cohort: Cohort, assay: Assay) -> Cohort:
    """A cohort whose assay was a guess, under another guess."""
    if assay == cohort.assay:
        return cohort
    message = next(notice.message for notice in cohort.notices if notice.code == GUESSED)
    return _guessed(replace(settled(cohort), assay=assay), message.rpartition(_TAKEN_AS)[0])


def _guessed(cohort: Cohort, stated_range: str) -> Cohort:
    """Note which assay was only guessed, and what is done to its values."""
    scale = registry.of(cohort).scale
    treatment = f"analysed as {scale}" if scale else "analysed as they are"
    message = (
        f"{stated_range}{_TAKEN_AS}{cohort.assay!r}, and are {treatment}. If "
        f"they are something else, give --assay: {', '.join(registry.CHOICES)}."
    )
    return cohort.noting([Notice(GUESSED, message)])


def require_clear(cohort: Cohort) -> None:
    """Raise the question that reading left open. A model, which knows its assay, need not."""
    for notice in cohort.notices:
        if notice.code == UNCLEAR:
            raise InputError(notice.message)


def was_guessed(cohort: Cohort) -> bool:
    return any(notice.code == GUESSED for notice in cohort.notices)


def in_doubt(cohort: Cohort) -> bool:
    return any(notice.code in (GUESSED, UNCLEAR) for notice in cohort.notices)


def settled(cohort: Cohort) -> Cohort:
    """The cohort without the doubts about its assay."""
    notices = (notice for notice in cohort.notices if notice.code not in (GUESSED, UNCLEAR))
    return replace(cohort, notices=tuple(notices))


def _infer(evidence: Evidence) -> InferredAssay:
    if evidence.probes:
        return _of_probes(evidence)
    if evidence.low < 0:
        return _signed(evidence)
    if evidence.whole and evidence.high == 1 and not evidence.taxa:
        return InferredAssay("mutations", doubt=not _is_named_in_text(evidence, "mutations"))
    if _are_abundances(evidence):
        return InferredAssay("abundance")
    if 1 < evidence.high <= 100 and _is_named_in_text(evidence, "percent"):
        return InferredAssay("percent")
    if evidence.whole:
        return _whole(evidence)
    if evidence.high < 1000 and _grouped_thousands(evidence):
        raise InputError(
            f"{evidence.stated_range}: whole numbers, and others such as 1.234 whose point may "
            "mark thousands. Save counts without thousands separators, or give --assay if these "
            "are decimals."
        )
    if evidence.high <= 1:
        return InferredAssay("beta", doubt=not _is_named_in_text(evidence, "beta"))
    return _small(evidence) if evidence.high < LARGEST_LOG else _unlogged(evidence)


def _is_named_in_text(evidence: Evidence, assay: Assay) -> bool:
    return evidence.says(registry.named(assay).words)


def _are_abundances(evidence: Evidence) -> bool:
    """Whether the values are counts of taxa, or shares of one whole in every sample."""
    taxa = evidence.taxa or _is_named_in_text(evidence, "abundance")
    if evidence.whole:
        return taxa
    if evidence.high > 100 or not (taxa or len(evidence.cohort.features) >= _ENOUGH_FOR_SHARES):
        return False
    totals = evidence.totals
    if taxa and isinstance(evidence.cohort.values, np.ndarray):
        totals = whole_of(evidence.cohort.values, evidence.cohort.features.index)
    whole = 1 if totals.max() <= ROUNDING else 100
    if totals.max() > whole * ROUNDING:
        return False
    if taxa:  # of which the file may hold a few
        return whole == 1 or evidence.share_below_one > 0
    sparse = evidence.zero_share >= _ABSENT_TAXA and np.median(totals) > whole / 2
    return bool(sparse or (len(totals) > 1 and totals.min() >= whole / ROUNDING))


def _of_probes(evidence: Evidence) -> InferredAssay:
    if evidence.low >= 0 and evidence.high <= 1:
        return InferredAssay("beta")
    if evidence.low < -1 and evidence.high < LARGEST_LOG:
        return InferredAssay("m-value")
    # One stray value among betas is a fault of the file, not a percentage.
    spread = evidence.share_below_one < 0.5
    if evidence.low >= 0 and _LEAST_PERCENT < evidence.high <= 100 and spread:
        return InferredAssay("percent")
    question = (
        f"{evidence.stated_range}, so they are not betas, which lie in [0, 1], nor plainly "
        "M-values or percentages. Say what they are with --assay m-value, percent or table."
    )
    return InferredAssay("table", question=question)


def _signed(evidence: Evidence) -> InferredAssay:
    """Infer the assay of values that go below 0: they cannot be logged, nor be counts."""
    large = evidence.high > LARGEST_LOG
    if large and evidence.whole:
        negative = evidence.cells < 0
        codes = len(np.unique(evidence.cells[negative])) < 3  # such as -1 or -999 for missing
        if codes or negative.mean() < _BACKGROUND_SHARE:
            return InferredAssay("table", question=registry.named("counts").fault(evidence))
    small = not large and evidence.low > -LARGEST_LOG
    seen = len(evidence.cells) >= _ENOUGH_TO_SEE_A_SHAPE
    bell = seen and abs(evidence.skew) < _SKEWED and not evidence.whole
    if small and (bell or _is_named_in_text(evidence, "log")):
        return InferredAssay("log")
    return InferredAssay("table", doubt=True)


def _whole(evidence: Evidence) -> InferredAssay:
    """Infer the assay of whole numbers: counts, unless their name or size says otherwise."""
    if _is_named_in_text(evidence, "counts"):
        return InferredAssay("counts")
    if evidence.high < LARGEST_LOG and _is_named_in_text(evidence, "ct"):
        return InferredAssay("ct")
    if _is_named_in_text(evidence, "intensity") or np.median(evidence.positive) > _ION_COUNT:
        return InferredAssay("intensity")
    return InferredAssay("counts")


def _small(evidence: Evidence) -> InferredAssay:
    """Infer the assay of fractions up to about 50: logs, cycles, or small amounts."""
    if _is_named_in_text(evidence, "log") and not _is_named_in_text(evidence, "ct"):
        return InferredAssay("log")
    if look_like_cycles(evidence.cells):  # as log2 ion counts do too, which stand as they are
        cycles = _is_named_in_text(evidence, "ct") or has_limits(evidence.cohort).any()
        return InferredAssay("ct" if cycles else "log")
    trend = evidence.spread_trend
    skewed = evidence.skew > _SKEWED
    grows = trend is not None and trend > _UNLOGGED_TREND
    logged = not grows and (trend is not None or not skewed)
    if logged and len(evidence.cells) >= _ENOUGH_TO_SEE_A_SHAPE:
        # Xena and others keep `counts` or `fpkm` in the name of a logged file.
        return InferredAssay("log", doubt=trend is None and evidence.skew > 1)
    if unit := _named_unit(evidence):
        return InferredAssay(unit)
    if grows and (evidence.genes or _has_unexpressed(evidence)):
        return InferredAssay("rpkm", doubt=True)
    return InferredAssay("table", doubt=True)


def _unlogged(evidence: Evidence) -> InferredAssay:
    """Infer the assay of fractions, some of which are too large to be logs."""
    if evidence.sums_to_a_million:
        return InferredAssay("tpm")
    if unit := _named_unit(evidence):
        return InferredAssay(unit)
    if np.median(evidence.positive) > _ION_COUNT:
        return InferredAssay("intensity", doubt=True)
    if evidence.high <= 100 and evidence.genes and abs(evidence.skew) < 1 and _piled(evidence):
        return InferredAssay("percent", doubt=True)
    if evidence.genes or _has_unexpressed(evidence):
        return _sequenced(evidence)
    if evidence.whole_share > LEAST_WHOLE_SHARE and evidence.share_below_one < MOST_BELOW_ONE:
        return _depth_or_amount(evidence, "intensity")
    if evidence.skew < 1:  # a bell: logging would only bend it
        return InferredAssay("table", doubt=True)
    return InferredAssay("intensity", doubt=True)


def _sequenced(evidence: Evidence) -> InferredAssay:
    """Tell RPKM from estimated counts, which are often whole and seldom between 0 and 1."""
    if np.quantile(evidence.totals, 0.9) > _MOST_RPKM:
        gap = np.quantile(evidence.positive, 0.01) > 100  # between 0 and the least that is detected
        return InferredAssay("intensity" if gap and not evidence.genes else "counts", doubt=True)
    if evidence.whole_share > LEAST_WHOLE_SHARE:
        return InferredAssay("counts")
    if evidence.share_below_one >= MOST_BELOW_ONE:
        return _depth_or_amount(evidence, "rpkm", _UNEVEN_RPKM)
    return _depth_or_amount(evidence, "rpkm")


def _depth_or_amount(
    evidence: Evidence, otherwise: Assay, uneven: float = _UNEVEN_DEPTH
) -> InferredAssay:
    """Guess ``otherwise`` where the samples' totals agree; else ask whether that is depth."""
    shallow, deep = np.quantile(evidence.totals, [0.1, 0.9])
    if deep <= uneven * shallow or len(evidence.cohort.features) < _ENOUGH_FOR_A_TOTAL:
        return InferredAssay(otherwise, doubt=True)
    question = (
        f"{evidence.stated_range}, with decimals, and its samples' totals run from {shallow:.3g} "
        f"to {deep:.3g}. If they are estimated read counts, that is depth and must be scaled away: "
        "give --assay counts. If they are normalised already, give --assay rpkm, tpm or intensity."
    )
    return InferredAssay(otherwise, question=question)


def _named_unit(evidence: Evidence) -> Assay | None:
    """The one unit of unlogged amounts that the file names, if it names only one."""
    units: tuple[Assay, ...] = ("counts", "tpm", "rpkm", "intensity")
    named = [unit for unit in units if _is_named_in_text(evidence, unit)]
    if len(named) == 2 and named[0] == "counts":  # as in `counts_tpm` and `FPKM from read counts`
        scaled = evidence.whole_share <= LEAST_WHOLE_SHARE
        return named[1] if scaled and np.median(evidence.totals) <= _MOST_RPKM else named[0]
    return named[0] if len(named) == 1 else None


def _has_unexpressed(evidence: Evidence) -> bool:
    """Whether it has sequencing's genes without reads, or its long tail of barely seen ones."""
    if len(evidence.cohort.features) < _GENOME_WIDE:
        return evidence.zero_share >= _UNEXPRESSED_SHARE and evidence.share_below_one > 0
    return evidence.zero_share >= _UNEXPRESSED_SHARE or evidence.share_below_one >= MOST_BELOW_ONE


def _piled(evidence: Evidence) -> bool:
    """Whether many values lie near 100, as methylated sites do and the top of a tail does not."""
    cells = evidence.cells
    return bool(len(cells) >= _ENOUGH_TO_SEE_A_SHAPE and np.mean(cells > 75) > 0.1)


def _grouped_thousands(evidence: Evidence) -> bool:
    """Whether the values are mostly whole, and the rest above 1 with three decimals."""
    thousandths = 1000 * evidence.positive
    digits = np.rint(thousandths)
    exact = np.allclose(thousandths, digits, rtol=2e-7) and (digits >= 1000).all()
    return bool(exact and (digits % 10 > 0).any() and (digits % 1000 == 0).mean() > 0.25)
