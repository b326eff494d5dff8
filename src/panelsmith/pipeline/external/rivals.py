"""The scores of what ``--against`` names: another model, a signature, or a column of the sheet."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.assays.columns import with_columns
from panelsmith.clinical import describe_covariate
from panelsmith.clinical.cells import known, spellings
from panelsmith.cohort import by_key, column_key, value_key
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.io.matching.features import matched
from panelsmith.model.decisions import log_odds_of
from panelsmith.model.panel_model import PanelModel
from panelsmith.pipeline.adapting import adapted_if_needed
from panelsmith.pipeline.external.judged import Judged
from panelsmith.pipeline.external.limits import levelled_if_needed
from panelsmith.pipeline.external.overlap import seen_in_training
from panelsmith.pipeline.external.scored_cohort import as_validated, require_coverage
from panelsmith.pipeline.scoring import score

# The words of a test's result, from the lowest risk up. A column's words all come from one line.
_ORDERED_WORDS = (
    ("very low", "low", "intermediate", "medium", "moderate", "high", "very high"),
    ("good", "favourable", "favorable", "intermediate", "unfavourable", "unfavorable", "poor"),
    ("negative", "neg", "no", "false", "positive", "pos", "yes", "true"),
)
_WORTH_SAYING = ("partial-coverage", "signature-scale", "changed-scale", "shared-ids")


@dataclass(frozen=True, eq=False)
class Contender:
    """A named ``source`` of scores: a model, or the name of a sample column."""

    name: str
    source: PanelModel | str

    def score(self, judged: Judged) -> tuple[Floats, list[Notice]]:
        """Score a cohort's samples, NaN where that cannot or must not be done; add any cautions."""
        if isinstance(self.source, str):
            return _of_column(judged, column_in(judged, self.source, "--against")), []
        try:
            return _of_model(judged, self.source)
        except InputError as error:  # such as another platform, which other cohorts may not be
            raise NotEstimableError(str(error)) from None


def column_in(judged: Judged, name: str, flag: str) -> pd.Series:
    """Return a column's cells for the judged samples. A cohort without it is not estimable."""
    cohort = with_columns(judged.as_read, [name])
    if column_key(name) not in by_key(cohort.samples):
        raise NotEstimableError(f"it has no column {name!r}, only {listing(cohort.samples, 12)}")
    cells = cohort.column(name, flag)
    if cells.name in judged.outcome.columns:
        raise InputError(f"{cells.name!r} is the outcome itself; name another column.")
    cells = cells.reindex(judged.scored.samples.index)
    if not known(cells).any():
        raise NotEstimableError(f"the column {cells.name!r} is empty")
    return cells


def _of_column(judged: Judged, cells: pd.Series) -> Floats:
    """Read numbers or stages as they are, and calls by the outcome's classes or by their words."""
    keys = pd.Series(spellings(cells), dtype=object).str.replace("[ -]?risk$", "", regex=True)
    values = set(keys.dropna())
    if len(values) == 1:
        raise NotEstimableError(f"{cells.name!r} has the same value in every sample")
    classes = [value_key(name) for name in judged.outcome.classes]
    if len(classes) > 2:
        if not values & set(classes):
            raise InputError(
                f"For several classes, the column must hold calls: {listing(classes)}."
            )
        calls = keys.to_numpy()[:, None] == np.array(classes, object)
        return np.where(keys.isna().to_numpy()[:, None], np.nan, calls)
    for words in (classes, *_ORDERED_WORDS):
        if values <= set(words):
            return keys.map({word: k for k, word in enumerate(words)}).to_numpy(float)[:, None]
    covariate = describe_covariate(cells)
    if covariate.kind == "category":
        raise InputError(
            f"The values {listing(covariate.levels)} have no order. Give numbers that rise with "
            "the risk, call them low and high with --merge, or give the column to --covariates."
        )
    return covariate.encode(cells)


def _of_model(judged: Judged, model: PanelModel) -> tuple[Floats, list[Notice]]:
    """Score as ``validate`` would, adapting where needed; the model's own patients get no score."""
    options = as_validated(model, replace(judged.options, laboratory=None))
    types = model.data_types
    blocks = {name: block for name, block in judged.as_read.blocks.items() if name in types}
    as_read = matched(replace(judged.as_read, blocks=blocks, notices=()), model, options)
    adapted = adapted_if_needed(model, as_read, options, judged.outcome.columns)
    cohort = adapted.cohort
    found = score(adapted.model, cohort, options)
    require_coverage(adapted.model, found)
    seen, notices = seen_in_training(model, as_read, cohort, found.measured, options.shared_ids)
    found = levelled_if_needed(adapted.model, cohort, found, judged.outcome, options)[1]
    scores = _for_outcome(judged, model, found.scores, found.table)
    scores[seen] = np.nan
    notices = [*cohort.notices, *found.notices, *notices]
    notices = [each for each in notices if each.code in _WORTH_SAYING]
    if adapted.learned:
        notices.append(Notice("adapted", "It was adapted to the cohort's scale, without outcomes."))
    rows = cohort.samples.index.get_indexer(judged.scored.samples.index)
    if seen[rows].all():
        raise NotEstimableError("it was trained on these patients")
    if n_seen := int(seen[rows].sum()):
        message = f"It was trained on {n_seen:,} of the samples, which the comparison leaves out."
        notices.append(Notice("trained-on", message))
    return scores[rows], notices


def _for_outcome(judged: Judged, model: PanelModel, scores: Floats, table: pd.DataFrame) -> Floats:
    """Arrange a model's scores as the outcome's contrasts: by class, where it knows the classes."""
    classes = judged.outcome.classes
    own = {value_key(name): name for name in model.decision.class_names()}
    if scores.ndim == 1 and len(classes) <= 2:
        turned = bool(classes) and [*own][1:] == [value_key(classes[0])]
        return scores[:, None] * (-1.0 if turned else 1.0)
    wanted = [value_key(name) for name in (classes[1:] if len(classes) == 2 else classes)]
    if not (wanted and set(wanted) <= set(own)):
        raise InputError(f"It has no score for each of {listing(classes or [judged.outcome.name])}")
    return log_odds_of(table, [own[key] for key in wanted])
