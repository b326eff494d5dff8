"""Whether each gene of a sample has a mutation that alters its protein."""

from dataclasses import replace

from panelsmith.assays.base import AssayType
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort

BURDEN = "mutation_burden"
"""The sample column that counts each sample's protein-altering mutations."""

ALL_SEQUENCED = "If they were sequenced and have no mutation, give --all-sequenced."


class Mutations(AssayType):
    name = "mutations"
    aliases = ("mutation", "maf")
    words = r"mutations?|mutated|maf|somatic"
    described = "gene-level mutation calls"
    unit = "mutation (0 or 1)"
    directions = ("less often mutated", "more often mutated")
    elsewhere = "wherever these genes are sequenced in another way"
    min_sd = 0.1  # that of a gene mutated in 1% of samples; a rarer one would seldom be seen again
    evident = True
    binary = True
    omits_zeros = True

    @property
    def noun(self) -> str:
        return "mutation calls"

    def fault(self, evidence: Evidence) -> str | None:
        if evidence.low >= 0 and evidence.high <= 1 and evidence.whole:
            return None
        return f"{evidence.stated_range}, but mutation calls are 0 or 1; change --assay."


def with_burden(cohort: Cohort) -> Cohort:
    """Give a matrix of calls the burden that a list would: here, the number of mutated genes."""
    if cohort.assay != Mutations.name or BURDEN in cohort.samples:
        return cohort
    genes = Evidence(cohort).totals.astype(int).astype(str).astype(object)
    return replace(cohort, samples=cohort.samples.assign(**{BURDEN: genes}).astype(object))
