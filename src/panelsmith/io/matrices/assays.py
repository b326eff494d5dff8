"""What a matrix's numbers are: the identifiers' share of the evidence."""

import re

from panelsmith.assays import inference
from panelsmith.assays.evidence import Evidence
from panelsmith.assays.registry import assay_named as assay_named
from panelsmith.cohort import Assay, Cohort
from panelsmith.io.identifiers import FEATURE, PROBE, are_taxa, mostly
from panelsmith.io.missing import advice, blank_values

_PROBE = re.compile(f"{PROBE}$")


def with_assay(cohort: Cohort, declared: Assay | None, name: str, description: str = "") -> Cohort:
    """Check the declared assay against the values, or infer one from them."""
    ids = cohort.features.index.to_numpy()
    probes = not declared and mostly(_PROBE, ids)
    genes = not (declared or probes) and mostly(FEATURE, ids)
    taxa = not (declared or probes or genes) and are_taxa(ids)
    evidence = Evidence(blank_values(cohort), name, description, probes, genes, taxa)
    return inference.with_assay(evidence, declared, advice(evidence.low, evidence.high))
