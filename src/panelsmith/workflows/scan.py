"""``scan``: one test a feature, of classes or of survival."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.parallel import Pool
from panelsmith.results.common import Run
from panelsmith.results.scan import Scan
from panelsmith.workflows import feature_tests
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.landscape import survey_landscape
from panelsmith.workflows.markers import Survey
from panelsmith.workflows.options import EitherOutcome
from panelsmith.workflows.outcomes import class_outcome, survival_outcome
from panelsmith.workflows.outputs import Output
from panelsmith.workflows.preparation import prepare


@dataclass(frozen=True, kw_only=True)
class ScanOptions(EitherOutcome):
    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.label) == bool(self.endpoint or self.time or self.event):
            raise InputError("Give either --label, or --endpoint (or --time and --event).")


def scan(cohort: Cohort, options: ScanOptions, run: Run, pool: Pool) -> Output:
    sheet, labels, endpoint = cohort.sheet_only(), None, None
    if options.label:
        outcome, labels = class_outcome(sheet, options.label, options.positive, options.negative)
    else:
        outcome, endpoint = survival_outcome(
            sheet, options.endpoint, options.time, options.event, None
        )
    prepared = prepare(cohort, outcome, options)
    atlas = Atlas(cohort, options.annotation, prepared.data.platform)
    test = feature_tests.scan_classes if labels else feature_tests.scan_survival
    tests = test(prepared, pool, adjusted=True)
    summary = feature_tests.summarize(tests, atlas, None, options.fdr or feature_tests.FDR)
    top = prepared.ids.get_indexer([hit.feature for hit in summary.hits]).astype(np.uint32)
    landscape = survey_landscape(prepared, atlas, Survey(prepared, top[:0]), top)

    if labels:
        data = replace(prepared.data, classes=labels.counts(prepared.samples.index))
    else:
        data = replace(prepared.data, n_events=int(prepared.strata.sum()))
    negative, positive = labels.classes if labels and outcome.outputs == 1 else (None, None)
    record = Scan(
        data=data,
        warnings=[*prepared.notices, *tests.notices, *atlas.notices],
        run=run,
        label=labels.column if labels else None,
        endpoint=endpoint.name if endpoint else None,
        positive=positive,
        negative=negative,
        scan=summary,
        landscape=landscape,
    )
    table = tests.table.iloc[
        np.lexsort((prepared.problem.x.rank[tests.table.index], tests.table["p"]))
    ]
    located = atlas.table.iloc[table.index].dropna(axis=1, how="all").reset_index(drop=True)
    features = pd.DataFrame({"feature": prepared.ids[table.index]})
    return Output(
        record, {"scan": pd.concat([features, table.reset_index(drop=True), located], axis=1)}
    )
