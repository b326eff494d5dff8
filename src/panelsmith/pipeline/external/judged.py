"""One cohort of a validation, once the model has been scored and measured in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, as_list, by_key, column_key
from panelsmith.options.commands import ValidateOptions
from panelsmith.options.declaration import as_items
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.comparing import Patients
from panelsmith.pipeline.external.baseline import of_markers_alone
from panelsmith.pipeline.external.scored_cohort import Performance, ScoredCohort


@dataclass(frozen=True, eq=False, kw_only=True)
class Judged:
    """A named cohort with its own ``options``. Scores follow the rows of ``scored.samples``."""

    name: str
    as_read: Cohort
    options: ValidateOptions
    scored: ScoredCohort
    performance: Performance

    @property
    def outcome(self) -> Outcome:
        return self.scored.called

    @cached_property
    def patients(self) -> Patients:
        return Patients.of(self.outcome, self.performance.problem, self.performance.held)

    @property
    def scores(self) -> Floats:
        return self.outcome.scores_of(self.performance.held)

    @property
    def panel_scores(self) -> Floats:
        """The markers' part of the scores."""
        model = self.scored.model
        if not model.covariates:
            return self.scores
        held = of_markers_alone(model, self.performance.problem, self.scored.samples)
        return self.outcome.scores_of(held)

    @property
    def reserved_columns(self) -> list[str]:
        """The sample columns that have a part in the validation, and so are no features."""
        options = self.options
        named = [options.id, options.group, options.batch, options.study]
        against = options.against
        rivals = against.values() if isinstance(against, Mapping) else as_items(against)
        named += [each.rpartition("=")[2] for each in rivals if isinstance(each, str)]
        named += as_list(options.covariates)
        named += [covariate.name for covariate in self.scored.model.covariates]
        columns = by_key(self.as_read.samples)
        found = (columns.get(column_key(name), name) for name in named if isinstance(name, str))
        return [*self.outcome.columns, *found]
