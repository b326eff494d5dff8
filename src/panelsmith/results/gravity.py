"""How grave each kind of notice is. Pages and the terminal give the gravest first.

Every ``code`` of a ``Notice`` is ranked here, which a test checks against the source.
"""

from collections.abc import Iterable
from enum import IntEnum
from itertools import groupby

from panelsmith.errors import Notice


class Gravity(IntEnum):
    """What a notice means for the result, from the gravest down."""

    VOID = 0
    """The model must not be used as it is."""
    DOUBT = 1
    """The result may be wrong, or may have another cause than it seems to."""
    LIMIT = 2
    """The result stands, but holds less widely or less surely than a reader may think."""
    HOUSEKEEPING = 3
    """What was done to the input on the way. It threatens nothing."""


# Within a gravity, too, the graver codes come first.
_CODES = {
    Gravity.VOID: """
        no-panel no-signal calls-failed untrusted-cut-off
    """,
    Gravity.DOUBT: """
        simulated-model shared-ids confounded cell-composition sex-linked weak-signal no-gain
        burned-in-marks
        no-origin-signal rival-column target-scale changed-scale interval-coverage sex-mismatch
        few-cases few-controls skewed-target unused-entry may-be-cut
        background-positive other-specimen positive-blanks adapted-dilution
        not-special heterogeneous cohort-left-out
    """,
    Gravity.LIMIT: """
        signature-scale few-cohorts not-compared in-two-cohorts of-rival
        poor-calls chosen-on-these given-regions given-list performance-gap
        outlines
        conflicting-duplicates mixed-platforms mixed-formats shift reversed other-sites
        partial-coverage competing-event miscalibrated uncalled no-call low-conversion
        failed-library no-reference new-level informative-missing uneven-depth flagged-marker
        assay-unclear not-primary ffpe-unknown adapted rare-class few-at-risk few-for-interval
        few-shuffles few-shared-sites empty-folds unsteady-panel image-shortcuts
        several-analyses overstated-effects one-cohort non-proportional many-missing
        extreme-value pooled unseen-class absent-class unseen-origin respelled controls-named
        poor-cell-fit rough-cell-fractions lacking-type levelled assay-guessed fixed-beforehand
        unlike-names
        case-control
        no-control background-unmeasured
        no-detection-limit extrapolated-limit poor-probit-fit few-blanks
    """,
    Gravity.HOUSEKEEPING: """
        no-amplification replicate-wells
        simulated trained-on duplicates repeated-subjects placeholder-patient repeated-sample
        repeated-samples one-per-group unpaired left-out unmatched-ids conflicting-rows
        conflicting-sheets sheet-of-another-study follow-up identifier provenance too-missing
        unusable text-among-numbers text-columns rare-levels constant-covariate missing-codes
        failed-fit pareto-k unused-prior fewer-folds horizon follow-up-rows day-of-death
        time-unit threshold-rule no-clinical-model reference-dropped batches passed-through
        remedy-taken shared-features unlisted-features unlisted-samples absent-rows
        unnamed-features dates-as-features repeated-features infinite-values failed-detection
        replicates-averaged converted no-length matched-genes unknown-mutation-class
        matched-sites
        files-passed-over unmatched-masks unread-images supplementary-table other-array
        no-subtypes columns-assumed context-assumed combined-modifications not-cpg empty-regions
        renamed-columns no-cell-fractions no-probe-list platform-unknown no-annotation
        partial-annotation other-genome no-sequence no-variants no-primers primer-dimers
    """,
}
GRAVITY = {code: gravity for gravity, codes in _CODES.items() for code in codes.split()}
_MOST_ALIKE = 3  # notices of one code that a terminal shows
_RANK = {code: rank for rank, code in enumerate(GRAVITY)}


def gravity_of(notice: Notice) -> Gravity:
    """Return a notice's gravity. One of a later release, which is not ranked, raises doubt."""
    return GRAVITY.get(notice.code, Gravity.DOUBT)


def gravest_first(notices: Iterable[Notice]) -> list[Notice]:
    """Sort notices by their gravity; those of one code keep their order."""
    return sorted(notices, key=lambda each: (gravity_of(each), _RANK.get(each.code, 0)))


def warning_lines(notices: Iterable[Notice]) -> list[str]:
    """Write notices for a terminal, the gravest first. Of many alike, a few stand for all."""
    lines = []
    for _, group in groupby(gravest_first(notices), key=lambda each: each.code):
        alike = [f"Warning: {each.message}" for each in group]
        if len(alike) > _MOST_ALIKE + 1:
            alike[_MOST_ALIKE:] = [
                f"Warning: There are {len(alike) - _MOST_ALIKE:,} more like these."
            ]
        lines += alike
    return lines
