"""What an extra is, and what it is computed from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.model.decisions import Decision
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.batches import Batches
from panelsmith.report.blocks import Block
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class Predicted:
    """Samples that were scored by models that had not seen them: held out, or of a new cohort.

    Attributes
    ----------
    samples
        The sheet, which follows the problem's rows.
    held
        The predictions; its column ``row`` indexes ``samples``.
    estimates
        Gives the metrics of any part of ``held``, with the intervals that suit it.
    markers
        The panel's values, of shape (markers, rows); None without a panel.
    subgroups
        The columns in whose values performance is asked for.
    decisions
        That of the model which scored each (repeat, fold).
    """

    cohort: Cohort
    samples: pd.DataFrame
    outcome: Outcome
    problem: Problem
    held: pd.DataFrame
    estimates: Callable[[Problem, pd.DataFrame], Metrics]
    headline: float
    batches: Batches
    covariates: list[str]
    markers: Floats | None
    subgroups: list[str]
    decisions: Mapping[Any, Decision]
    study: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRun(Predicted):
    """The held-out samples of training, with the folds' fits and the final one."""

    validated: Validated
    final: FinalFit
    no_signal: bool
    pool: Pool


@dataclass(frozen=True)
class Extra:
    """A section of the report that nothing else depends on, with the computing of its fields.

    One without ``of_validation`` is only for panels. ``answer`` gives sentences for the opening.
    """

    heading: str
    section: Callable[[Any], Iterable[Block]]
    of_panel: Callable[[TrainingRun], Findings]
    of_validation: Callable[[Predicted], Findings] | None = None
    answer: Callable[[Any], Iterable[str]] | None = None
