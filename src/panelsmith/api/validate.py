"""``validate``."""

from pathlib import Path
from typing import Any

from panelsmith.api.analyses import analyse
from panelsmith.api.models import Model, as_model
from panelsmith.api.result import Result
from panelsmith.cohort import Cohort, Names
from panelsmith.parallel import Pool
from panelsmith.results.common import Run
from panelsmith.workflows.outputs import Output


def validate(
    model: Model | Result | str | Path,
    data: Any,
    *,
    label: str | None = None,
    positive: Names | None = None,
    negative: Names | None = None,
    endpoint: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> Result:
    """Score a frozen model on an independent cohort. Nothing is refitted.

    Parameters
    ----------
    model
        A ``Model``, the result that holds one, or the path of ``model.json`` or of its folder.
    data
        Anything that ``read`` takes.
    label, positive, negative
        For a classifier: the sample column of the true classes and, where their spelling is not
        the model's, its values for cases and for controls.
    endpoint
        For a survival model; or give the columns ``time`` and ``event``.
    **options
        Every other flag of ``panelsmith validate``, with underscores: ``horizon``, ``subgroup``,
        ``group``, ``shared_ids``, ``rediscover``, ``samples`` and so on.
    """
    from panelsmith.workflows.external import validate as external
    from panelsmith.workflows.external.outcomes import ValidateOptions

    frozen = as_model(model).at_horizon(options.get("horizon"))
    outcome = {"label": label, "positive": positive, "negative": negative, "endpoint": endpoint}
    given = {name: value for name, value in (outcome | options).items() if value is not None}

    def validate(cohort: Cohort, chosen: ValidateOptions, run: Run, pool: Pool) -> Output:
        return external.validate(frozen, cohort, chosen, run, pool)

    rest = {"named_as": frozen.harmonized or frozen.features, "out": out, "force": force}
    return analyse(validate, ValidateOptions, data, rest | given, model)
