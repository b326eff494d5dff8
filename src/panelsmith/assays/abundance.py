"""A microbiome's taxa, as read counts or as shares of the whole."""

import re

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.assays.base import AssayType, in_memory
from panelsmith.assays.counts import at_least_recorded
from panelsmith.cohort import Cohort

TAXON = re.compile(
    r"(?i)([dkpcofgst]|D_\d)__|(z?otu|asv|sv)[\W_]?\d+|[0-9a-f]{32}$|[ACGT]{100}"
    r"|.*(bacter(?!icid)|coccus|bacill|clostridi|aceae|prevotell|firmicutes|[a-z]{3}monas)"
)
"""The name of a clade, an OTU, or an amplicon's sequence or its hash."""

ROUNDING = 1.02  # shares may sum to so much more than the whole
_PSEUDO_SHARE = 1e-6  # about the least that a metagenome shows


class Abundance(AssayType):
    name = "abundance"
    aliases = ("microbiome", "relative-abundance")
    words = r"otus?|asvs?|taxa|metaphlan\d?|microbio(me|ta)|rel(ative)? abund\w*"
    described = "abundances of taxa"
    unit = "log10 share"
    scale = "log10(share + 0.000001)"
    signed = False
    omits_zeros = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        totals = self._totals(cohort)
        shares = values / np.where(totals > 0, totals, np.nan).astype(np.float32)
        return np.asarray(np.log10(shares + np.float32(_PSEUDO_SHARE)))

    def library_sizes(self, cohort: Cohort) -> Floats | None:
        """Each sample's reads; None for shares."""
        values = in_memory(cohort)
        totals = whole_of(values, cohort.features.index)
        if totals.max(initial=0) <= 100 * ROUNDING and (values % 1 > 0).any():
            return None
        return at_least_recorded(totals, cohort)

    def one_read(self, depth: float) -> float | None:
        return float(np.log10(1 / depth + _PSEUDO_SHARE))

    def _totals(self, cohort: Cohort) -> Floats:
        """What each sample's values are a part of: 1, 100, or all its reads."""
        if (reads := self.library_sizes(cohort)) is not None:
            return reads
        sums = whole_of(in_memory(cohort), cohort.features.index)
        return np.where(sums > 0, 1.0 if sums.max() <= ROUNDING else 100.0, 0.0)


def whole_of(values: Floats, taxa: pd.Index) -> Floats:
    """Each sample's sum, in which a clade that lies within a listed one does not count again."""
    return np.asarray(np.nansum(values[_outermost(taxa)], axis=0, dtype=float))


def _outermost(taxa: pd.Index) -> Bools:
    """The taxa whose parent is not listed. Only MetaPhlAn's bars mean that a parent holds them."""
    return ~pd.Index([taxon.rpartition("|")[0] for taxon in taxa]).isin(taxa)
