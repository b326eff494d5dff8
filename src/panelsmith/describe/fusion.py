"""Each data type alone, and all but each, beside the fused panel: is an assay worth its price?"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from panelsmith.cohort.blocks import owners
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, as_columns
from panelsmith.resampling.validator import Validation
from panelsmith.results.fusion import TypeWorth


def types_compared(validated: Validated, final: FinalFit) -> Findings:
    """Validate the procedure again with each data type alone, and without each."""
    prepared = validated.prepared
    if not prepared.types:
        return Findings()
    problem = validated.problem
    owner = owners(prepared.cohort, problem.x.features)
    in_panel = owners(prepared.cohort, final.frozen.features)
    fused = validated.headline(validated.learners)[1]

    @cache  # of two types, one alone is all but the other
    def nested(kept: frozenset[int]) -> tuple[Estimate, Estimate]:
        """The headline with these types alone, and the fused panel's lead over it."""
        x = problem.x.only(problem.x.features[np.isin(owner, list(kept))])
        validation = Validation(
            replace(problem, x=x),
            validated.plan.splits,
            validated.learners,
            validated.validation.pool,
            shipping=False,
        )
        held = validation.predictions(validated.learners)
        own = intervals.measure(problem, held)[problem.task.headline]
        return intervals.corrected(problem.task.headline, own, held), intervals.difference(
            fused, own
        )

    every = frozenset(range(len(prepared.types)))
    compared = []
    for k, name in enumerate(prepared.types):
        alone, lead = nested(frozenset([k]))
        without, added = nested(every - {k})
        worth = TypeWorth(
            name=name,
            n_markers=int(np.count_nonzero(in_panel == k)),
            alone=alone,
            fused_less_alone=lead,
            without=without,
            added=added,
        )
        compared.append(worth)
    return Findings({"fusion": compared}, tables={"data_types": _table(compared)})


def _table(compared: list[TypeWorth]) -> pd.DataFrame:
    rows = []
    for each in compared:
        row: dict[str, object] = {"data_type": each.name, "markers": each.n_markers}
        for name in ("alone", "fused_less_alone", "without", "added"):
            row |= as_columns(name, getattr(each, name))
        rows.append(row)
    return pd.DataFrame(rows)
