"""``primers``: an order sheet for methylation-specific PCR."""

from pathlib import Path

import pandas as pd

from panelsmith import atomic
from panelsmith.api.inputs import input_paths
from panelsmith.api.result import Result, load_result
from panelsmith.errors import SIMULATED, InputError
from panelsmith.io.writing import table_path, write_table
from panelsmith.msp.designs import SHORTEST_PRODUCT
from panelsmith.msp.panel import design_panel
from panelsmith.msp.sheet import order_sheet, sheet_notices
from panelsmith.msp.targets import targets_of
from panelsmith.msp.thermodynamics import require_primer3
from panelsmith.options.keywords import keywords
from panelsmith.options.methylation import AMPLICON
from panelsmith.options.primers import PrimerOptions
from panelsmith.options.types import Location
from panelsmith.parallel import workers
from panelsmith.results.common import PanelAnalysis

FILE_NAME = "primers.tsv"


@keywords(PrimerOptions)
def primers(run: Result | Location, options: PrimerOptions) -> pd.DataFrame:
    """Design two primers and a probe for each marker; with ``out``, also write the table.

    ``attrs["warnings"]`` holds the cautions, and ``attrs["bases_searched"]`` the size of the
    genome in which other products were sought.

    Parameters
    ----------
    run
        An analysis of methylation that built a panel, or its folder.
    """
    require_primer3()
    path = None if options.out is None else table_path(options.out, FILE_NAME)
    if path:
        atomic.check_file(path, force=options.force)
        atomic.check_not_input(path, input_paths(options))
    result = run if isinstance(run, Result) else load_result(run)
    record = _with_panel(result)
    amplicon = options.amplicon or (record.bench.amplicon if record.bench else AMPLICON)
    if amplicon < SHORTEST_PRODUCT:
        raise InputError(
            f"Two primers and a probe do not fit in {amplicon} bases; give an --amplicon of at "
            f"least {SHORTEST_PRODUCT}."
        )
    targets = targets_of(record, result.output.model, options.annotation)
    assert options.genome is not None
    genome = Path(options.genome).expanduser()
    vcf = None if options.vcf is None else Path(options.vcf).expanduser()
    with workers(options.jobs) as pool:
        panel = design_panel(targets, genome, vcf, amplicon, pool)

    table = order_sheet(panel)
    notices = list(sheet_notices(panel))
    if record.data.simulated:
        notices.insert(0, SIMULATED)
    table.attrs = {"warnings": notices, "bases_searched": panel.bases_searched}
    if path:
        with atomic.new_file(path) as partial:
            write_table(table, partial)
    return table


def _with_panel(result: Result) -> PanelAnalysis:
    if isinstance(result.record, PanelAnalysis):
        return result.record
    if result.parts:
        raise InputError(f"The run holds several analyses; name one of {', '.join(result.parts)}.")
    raise InputError(
        f"The run is of {result.run.command}, which builds no panel. Give the folder of the "
        "classify, survival or regress that chose the markers."
    )
