"""``validate --dilution``: a frozen test's calls on replicates with known amounts of target."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.clinical.cells import spellings
from panelsmith.clinical.dilutions import dilution_levels
from panelsmith.cohort import Cohort
from panelsmith.describe.findings import Findings
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.io.matching.features import matched
from panelsmith.model.alignment import failed_controls
from panelsmith.model.decisions import BinaryDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import NO_CALL, Prediction
from panelsmith.options.commands import ValidateOptions
from panelsmith.parallel import Pool
from panelsmith.pipeline.external.cohorts import NamedCohort, validate
from panelsmith.pipeline.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.pipeline.external.rivals import Contender
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.scoring import aligned, score
from panelsmith.report.sections.scales import adapts
from panelsmith.resampling.estimate import Estimate, as_columns
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.dilution import Dilution, DilutionLevel, DilutionSeries
from panelsmith.results.external import External
from panelsmith.stats.detection_limit import HIT_RATE, Probit, fit_probit, limit_of_blank
from panelsmith.stats.proportions import clopper_pearson

_LEAST_BLANKS = 20  # with fewer, the 95th percentile is little more than the highest
_FALSE_HITS = 0.05  # of the blanks, as in the limit of blank
_POOR_FIT = 0.01  # Pearson's p; its small expected counts make 0.05 cry wolf
_WIDEST_INTERVAL = 6  # powers of ten; a curve so flat gives no limit
# The options that need two classes.
_COMPARING = ("rediscover", "subgroup", "group", "batch", "against", "covariates", "prevalence")


def validate_dilution(
    model: PanelModel,
    contenders: Sequence[Contender],
    given: Sequence[NamedCohort],
    options: ValidateOptions,
    run: Run,
    pool: Pool,
) -> Output:
    """Describe a dilution series and, if a label has two classes, validate on those too."""
    if not isinstance(model.decision, BinaryDecision):
        raise InputError(
            "--dilution counts positive calls, so it needs a model of two classes; leave it out."
        )
    if len(given) > 1:
        raise InputError("--dilution takes one series at a time; give its plates as one table.")
    [own] = given
    cohort = matched(own.cohort, model, own.options) if contenders else own.cohort
    options = own.options
    labels = spellings(cohort.column(options.label, "--label")) if options.label else []
    if len(set(labels) - {None}) < 2:
        if asked := [each.name for each in options.given() if each.name in _COMPARING]:
            raise InputError(f"--{asked[0]} needs a --label with two classes; leave it out.")
        return _of_series(model, cohort, options, run)
    series = _of_series(model, cohort, options, run)
    own = replace(own, options=_unadapted(model, options))
    classes = validate(model, contenders, [own], own.options, run, pool)
    assert isinstance(series.record, DilutionSeries)
    assert isinstance(classes.record, External)
    warnings = list(dict.fromkeys([*classes.record.warnings, *series.record.warnings]))
    record = replace(classes.record, dilution=series.record.dilution, warnings=warnings)
    return replace(classes, record=record, tables=series.tables | classes.tables)


def _unadapted(model: PanelModel, options: ValidateOptions) -> ValidateOptions:
    """Give the options under which the model is neither adapted to the series nor refuses it.

    Most of a series lies between the classes, as no cohort does. That is no other scale, and a
    model that was adapted to it would have other limits than the one in use.
    """
    never_adapted = model.anchored and not model.laboratories
    return options if never_adapted else replace(options, allow_shift=True)


def _of_series(model: PanelModel, as_read: Cohort, options: ValidateOptions, run: Run) -> Output:
    """Score the replicates, and describe those that have a level and are new to the model."""
    assert options.dilution is not None
    cohort = aligned(model, as_read, _unadapted(model, options))
    prediction = score(model, cohort, _unadapted(model, options))
    for rows, why in failed_controls(model, cohort, allow_shift=options.allow_shift):
        prediction = _withheld(prediction, rows, why)
    seen, notices = seen_in_training(
        model, as_read, cohort, prediction.measured, options.shared_ids
    )
    column = cohort.column(options.dilution, "--dilution")
    levels = pd.Series(dilution_levels(column)[0], column.index)
    sheet = cohort.sheet_only().without(seen, TRAINED_ON)
    sheet = sheet.without(levels[sheet.samples.index].isna(), f"no level in {column.name!r}")
    found = _describe(model, sheet.samples[column.name], prediction)

    table = prediction.table.set_index("sample").loc[sheet.samples.index]
    table.insert(0, "level", levels)
    sheet = sheet.without(table["call"] == NO_CALL, NO_CALL)
    data = Data(
        assay=model.assay if model.types else cohort.assay,
        n_samples=len(sheet.samples),
        n_features=len(model.features),
        n_groups=len(sheet.samples),
        missing_fraction=float(np.isnan(prediction.values).mean()) if model.features else 0.0,
        simulated=cohort.simulated,
        excluded=list(sheet.excluded),
    )
    warnings = [*cohort.notices, *prediction.notices, *notices, *found.notices]
    record = DilutionSeries(
        data=data, warnings=list(dict.fromkeys(warnings)), run=run, **found.fields
    )
    return Output(record, {"predictions": table.rename_axis("sample").reset_index()} | found.tables)


def _withheld(prediction: Prediction, rows: Ints, why: str) -> Prediction:
    """Take back the calls of replicates with too little input, as ``predict`` would."""
    table = prediction.table.astype({"flag": object})
    table.loc[rows, table.filter(like="probability").columns] = np.nan
    table.loc[rows, ["call", "flag"]] = NO_CALL, why
    return replace(prediction, table=table)


def _describe(model: PanelModel, column: pd.Series, prediction: Prediction) -> Findings:
    """Count the hits at each level of ``column``, and find the limits of blank and of detection."""
    decision = model.decision
    assert isinstance(decision, BinaryDecision)
    levels, unit = dilution_levels(column)
    calls = prediction.table.set_index("sample").loc[column.index]
    counted = [
        _hit_rate(level, own, decision.positive) for level, own in calls["call"].groupby(levels)
    ]
    if not any(each.n for each in counted):
        cause = (
            prediction.no_call_causes or "Check the column, and that training used none of them."
        )
        raise NotEstimableError(
            f"No sample has both a level in {column.name!r} and a call. {cause}"
        )
    blanks = calls[f"probability_{decision.positive}"][levels == 0].dropna().to_numpy(float)
    spiked = [each for each in counted if each.level > 0 and each.n]
    columns = ([getattr(each, name) for each in spiked] for name in ("level", "n_detected", "n"))
    curve = fit_probit(*map(np.array, columns))
    limit = _limit_of_detection(curve)
    found = Dilution(
        column=str(column.name),
        unit=unit,
        positive=decision.positive,
        threshold=decision.threshold,
        levels=counted,
        limit_of_blank=limit_of_blank(blanks) if len(blanks) else None,
        limit_of_detection=limit,
        intercept=curve.intercept if curve and limit else None,
        slope=curve.slope if curve and limit else None,
        lowest_reliable=_lowest_reliable(spiked),
    )
    notices = [*_of_blanks(found), *_of_curve(found, spiked, curve), *_of_model(model)]
    return Findings({"dilution": found}, notices=notices, tables={"hit_rates": _table(counted)})


def _hit_rate(level: float, calls: pd.Series, positive: str) -> DilutionLevel:
    n = int((calls != NO_CALL).sum())
    n_detected = int((calls == positive).sum())
    return DilutionLevel(
        level=float(level),
        n=n,
        n_detected=n_detected,
        n_no_call=len(calls) - n,
        hit_rate=Estimate(n_detected / n, *clopper_pearson(n_detected / n, n)) if n else None,
    )


def _limit_of_detection(curve: Probit | None) -> Estimate | None:
    if curve is None or curve.slope <= 0:
        return None
    limit, low, high = curve.log_limit()
    return Estimate(10**limit, 10**low, 10**high) if high - low <= _WIDEST_INTERVAL else None


def _lowest_reliable(spiked: list[DilutionLevel]) -> float | None:
    """Walk down from the highest level, for as long as 95% are detected."""
    lowest = None
    for each in reversed(spiked):
        if each.n_detected / each.n < HIT_RATE:
            break
        lowest = each.level
    return lowest


def _of_blanks(found: Dilution) -> Iterator[Notice]:
    """Warn if the blanks are too few, or are called positive."""
    blank = found.levels[0]
    if found.limit_of_blank is None:
        message = f"There is no limit of blank: no called sample has 0 in {found.column!r}."
        yield Notice("few-blanks", message)
        return
    if blank.n < _LEAST_BLANKS:
        message = f"The limit of blank rests on {blank.n} blanks; it needs {_LEAST_BLANKS} or more."
        yield Notice("few-blanks", message)
    # Of few blanks, one positive lifts the percentile, though it is within the 5% that may be.
    if blank.n_detected > _FALSE_HITS * blank.n and found.limit_of_blank > found.threshold:
        message = (
            f"The limit of blank lies above the cut-off, and {blank.n_detected:,} of {blank.n:,} "
            "blanks were called positive. Such false hits make the limit of detection look too "
            "low; set a higher cut-off with recalibrate."
        )
        yield Notice("positive-blanks", message)


def _of_curve(
    found: Dilution, spiked: list[DilutionLevel], curve: Probit | None
) -> Iterator[Notice]:
    """Say why there is no limit of detection, or why to doubt it."""
    limit = found.limit_of_detection
    if limit is None:
        rates = [each.n_detected / each.n for each in spiked]
        cause = "it takes two levels at which only some replicates are detected"
        if rates and rates[0] > rates[-1]:
            cause = "hits fall as the level rises. Give amounts of target, not factors of dilution"
        elif curve:
            cause = "the hit rate hardly rises with the level"
        yield Notice("no-detection-limit", f"No limit of detection can be fitted: {cause}.")
        return
    if not spiked[0].level <= limit.value <= spiked[-1].level:
        message = "The limit of detection lies outside the tested levels; test some around it."
        yield Notice("extrapolated-limit", message)
    replicated = all(each.n > 1 for each in spiked)
    if curve and replicated and curve.p_fit is not None and curve.p_fit < _POOR_FIT:
        message = (
            f"The hit rates stray from the probit curve (p = {curve.p_fit:.1g}), so the limit of "
            "detection is less sure than its interval says."
        )
        yield Notice("poor-probit-fit", message)


def _of_model(model: PanelModel) -> Iterator[Notice]:
    harmonizers = (measured.harmonizer for measured, _ in model.measurements)
    if any(each and adapts(each.method) for each in harmonizers):
        message = (
            "The model takes its scale from the samples that it is given, so these limits hold "
            "only for this mix of levels. Use a model that scores each sample alone."
        )
        yield Notice("adapted-dilution", message)


def _table(levels: list[DilutionLevel]) -> pd.DataFrame:
    """Make ``hit_rates.tsv``."""
    return pd.DataFrame(vars(each) | as_columns("hit_rate", each.hit_rate) for each in levels)
