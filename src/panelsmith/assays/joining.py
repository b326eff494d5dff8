"""Studies that were read as different assays, and can yet be analysed as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from panelsmith.assays import inference, registry
from panelsmith.assays.counts import FAILED_LIBRARY, failed_libraries
from panelsmith.assays.detection import LIMITS, USUAL_CYCLE
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice


def like_the_others(cohorts: list[Cohort], to: str | None) -> list[Cohort]:
    """Give a study whose assay was a guess that of the others, where its values allow.

    Beside counts, or under ``--to``, amounts that do not look like counts are normalised reads.
    """
    told = [registry.of(cohort) for cohort in cohorts if not inference.in_doubt(cohort)]
    lead = registry.named(to) if to else next(iter(told), registry.of(cohorts[0]))
    if lead.by_totals:
        lead = next((kind for kind in told if not kind.by_totals), registry.named("rpkm"))
    if lead.tabular or lead.pictured or (len(cohorts) == 1 and not to):
        return cohorts

    def follows(cohort: Cohort) -> bool:
        own = registry.of(cohort)
        if not inference.was_guessed(cohort) or own.by_totals or own.fractions:
            return False
        return lead.resembles(Evidence(cohort)) and (lead.scale is not None or own.scale is None)

    return [inference.taken_as(c, lead.name) if follows(c) else c for c in cohorts]


def in_one_assay(cohorts: Sequence[Cohort], names: Sequence[str]) -> Sequence[Cohort]:
    """Bring studies to one assay: percentages to betas, and amounts each to its own log scale."""
    kinds = [registry.of(cohort) for cohort in cohorts]
    if len(set(kinds)) == 1:
        return cohorts
    if all(kind.fractions for kind in kinds):
        return [replace(registry.of(c).on_scale(c), assay="beta") for c in cohorts]
    standing = all(kind.scale is None and not (kind.evident or kind.pictured) for kind in kinds)
    told = [k for k, c in zip(kinds, cohorts, strict=True) if not inference.in_doubt(c)] or kinds
    if any(kind.cycles for kind in kinds):  # they fall where a log of the amount rises
        standing &= all(np.median(Evidence(c).cells) >= USUAL_CYCLE for c in cohorts)
    if standing and all(told[0].resembles(Evidence(cohort)) for cohort in cohorts):
        return [replace(inference.settled(cohort), assay=told[0].name) for cohort in cohorts]
    if _are_amounts(cohorts):
        return [_logged(cohort, name) for cohort, name in zip(cohorts, names, strict=True)]
    listed = ", ".join(f"{name} is {kind.name}" for name, kind in zip(names, kinds, strict=True))
    raise InputError(
        f"The studies differ in assay ({listed}), and cannot be joined. If all are of one kind, "
        "name it with --assay; or convert one on its own with --assay, and give that h5ad."
    )


def _are_amounts(cohorts: Sequence[Cohort]) -> bool:
    """Whether all are amounts, but for some of unclear kind that are small enough to be logs."""
    others = [c for c in cohorts if registry.of(c).omits_zeros or not registry.of(c).amounts]
    return len(others) < len(cohorts) and all(
        registry.of(cohort).tabular
        and inference.was_guessed(cohort)
        and registry.named("log").resembles(Evidence(cohort))
        for cohort in others
    )


def _logged(cohort: Cohort, name: str) -> Cohort:
    """One study on its own log scale. The analysis learns each study's level and spread."""
    kind = registry.of(cohort)
    if kind.scale is None:
        return replace(cohort, assay="log")
    if (sizes := kind.library_sizes(cohort)) is not None:
        cohort = cohort.without(failed_libraries(sizes, float(np.median(sizes))), FAILED_LIBRARY)
    features = cohort.features.drop(columns=LIMITS, errors="ignore")  # they are unlogged numbers
    message = f"{name} holds {kind.described}, and joined the others as {kind.scale}."
    logged = replace(kind.on_scale(cohort), assay="log", features=features)
    return logged.noting([Notice("converted", message)])
