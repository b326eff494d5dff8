"""The control of a PCR: which target it is, and the samples in which it failed."""

import numpy as np

from panelsmith import assays
from panelsmith.assays.pcr import CONTROL_GENE
from panelsmith.cohort import Cohort, as_list, find_features
from panelsmith.errors import listing
from panelsmith.model.pcr import Control, far_too_low, input_of
from panelsmith.options.commands import Scope
from panelsmith.prepare.outcome import Observed

_MOST_FAILED = 0.2  # a target that fails more often is no control, whatever it is called


def without_failed_controls(
    cohort: Cohort, outcome: Observed, scope: Scope
) -> tuple[Observed, Control | None]:
    """Leave out the samples with too little input, and learn the limit from the others."""
    if not (assays.of(cohort).pcr and len(outcome.y)):
        return outcome, None
    ids = outcome.sheet.samples.index
    rows = cohort.samples.index.get_indexer(ids)
    if not (genes := _control_genes(cohort, rows, scope)):
        return outcome, None
    failed = far_too_low(input_of(cohort, genes)[rows])
    reason = f"the reference ({listing(genes)}) failed, or was far too low"
    outcome = outcome.losing(ids[failed], reason, "Choose another --reference.")
    return outcome, None if failed.all() else Control.learn(cohort, genes, rows)


def _control_genes(cohort: Cohort, rows: np.ndarray, scope: Scope) -> list[str]:
    """Name the genes of ``--reference``, or else the usual control that failed least often."""
    ids = cohort.features.index
    if named := as_list(scope.reference):
        return sorted(ids[np.unique(find_features(ids, named))])
    excluded = find_features(ids, as_list(scope.exclude))
    usual = sorted(filter(CONTROL_GENE.fullmatch, ids.delete(excluded[excluded >= 0])))
    failures = {gene: np.isnan(input_of(cohort, [gene])[rows]).mean() for gene in usual}
    best = min(failures, key=failures.__getitem__, default=None)
    return [best] if best and failures[best] <= _MOST_FAILED else []
