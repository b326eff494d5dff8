"""``scan``: one test a feature, against any outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests
from panelsmith.describe.loci import Loci, loci_of
from panelsmith.describe.markers import Correlations
from panelsmith.errors import InputError
from panelsmith.options.commands import ScanOptions
from panelsmith.outcomes.registry import kind_named
from panelsmith.parallel import Pool
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.region_scan import find_regions, require_positions
from panelsmith.prepare.fusion import prepare_types
from panelsmith.prepare.stages import Prepared
from panelsmith.report.extras.landscape.compute import describe_landscape
from panelsmith.report.extras.participants import describe_participants
from panelsmith.results.common import Run
from panelsmith.results.scan import Scan


def scan(cohort: Cohort, options: ScanOptions, run: Run, pool: Pool) -> Output:
    """Test every feature against the outcome, and with ``--regions`` every run of sites."""
    outcome = kind_named(options).read(cohort.sheet_only(), options)
    if options.regions and cohort.fused:
        raise InputError("--regions scans one data type; leave --with out.")
    prepared = prepare_types(cohort, outcome, options)
    loci = loci_of(prepared.cohort, options.annotation, prepared.data.platform)
    if options.regions:
        require_positions(loci)
    tests = outcome.scan(prepared, pool, adjusted=True)
    summary = feature_tests.summarize(tests, loci, None, options.fdr or feature_tests.FDR)
    top = prepared.ids.get_indexer([hit.feature for hit in summary.hits]).astype(np.uint32)
    covariates = [covariate.name for covariate in prepared.covariates]
    record = Scan(
        data=prepared.data,
        warnings=[*prepared.notices, *tests.notices, *loci.notices],
        run=run,
        participants=describe_participants(
            cohort, prepared.samples, outcome, prepared.problem, covariates
        ),
        scan=summary,
        landscape=describe_landscape(prepared, loci, Correlations(prepared, top[:0]), top),
    )
    tables = {"scan": _table(prepared, tests, loci)}
    if options.regions:
        found = find_regions(prepared, outcome, tests, loci, options, pool)
        record = replace(record, regions=found.summary, warnings=record.warnings + found.notices)
        tables["regions"] = found.table
    return Output(outcome.named_in(record), tables)


def _table(prepared: Prepared, tests: feature_tests.Tests, loci: Loci) -> pd.DataFrame:
    """Make ``scan.tsv``, the smallest p first."""
    order = feature_tests.by_evidence(tests.table, prepared.problem.x.rank[tests.table.index])
    table = tests.table.iloc[order]
    located = loci.table.iloc[table.index].dropna(axis=1, how="all").reset_index(drop=True)
    features = pd.DataFrame({"feature": prepared.ids[table.index]})
    return pd.concat([features, table.reset_index(drop=True), located], axis=1)
