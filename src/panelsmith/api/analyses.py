"""The functions that end in a report."""

from functools import partial

from panelsmith.api.models import Model, as_model
from panelsmith.api.result import (
    AdaptResult,
    ClassifyResult,
    RegressResult,
    Result,
    ScanResult,
    SurvivalResult,
    ValidationResult,
)
from panelsmith.api.rivals import contenders_of
from panelsmith.api.running import analyse
from panelsmith.cohort import Cohort
from panelsmith.io.inputs import inputs_of
from panelsmith.learners.families import Cox, Gaussian
from panelsmith.learners.registry import check_model
from panelsmith.options.commands import (
    AdaptOptions,
    ClassifyOptions,
    RecalibrateOptions,
    RegressOptions,
    ScanOptions,
    SurvivalOptions,
    ValidateOptions,
)
from panelsmith.options.keywords import keywords
from panelsmith.options.types import Data, Table
from panelsmith.outcomes.classes.outcome import check_options
from panelsmith.outcomes.registry import kind_named
from panelsmith.parallel import Pool
from panelsmith.pipeline.adapting import adapt as adapt_model
from panelsmith.pipeline.external.cohorts import NamedCohort
from panelsmith.pipeline.external.cohorts import validate as validate_model
from panelsmith.pipeline.external.dilution import validate_dilution
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.recalibrate import recalibrate as recalibrate_model
from panelsmith.pipeline.scan import scan as scan_cohort
from panelsmith.pipeline.survival import survival as survival_of_cohort
from panelsmith.pipeline.training import classify as classify_cohort
from panelsmith.pipeline.training import regress as regress_cohort
from panelsmith.results.common import Run


@keywords(ClassifyOptions)
def classify(data: Data, options: ClassifyOptions) -> ClassifyResult:
    """Build a diagnostic panel, and estimate how it will do on new patients.

    Parameters
    ----------
    data
        Anything that ``read`` takes.

    Returns
    -------
    ClassifyResult
        With ``metrics``, ``panel``, ``predictions`` and ``model``. Beside the built-in models,
        the keyword ``model`` takes any scikit-learn classifier.
    """
    check_options(options)
    return analyse(ClassifyResult, classify_cohort, data, options)


@keywords(SurvivalOptions)
def survival(data: Data, options: SurvivalOptions) -> SurvivalResult:
    """Build a prognostic signature, and estimate how it will do on new patients.

    Give ``endpoint``, or the columns ``time`` and ``event``.

    Parameters
    ----------
    data
        Anything that ``read`` takes.

    Returns
    -------
    SurvivalResult
        With ``by`` or several endpoints it is an overview, and its ``parts`` hold the analyses.
    """
    check_model(Cox(), options)
    return analyse(SurvivalResult, survival_of_cohort, data, options)


@keywords(RegressOptions)
def regress(data: Data, options: RegressOptions) -> RegressResult:
    """Build a panel that predicts an amount, and estimate how it will do on new patients.

    Parameters
    ----------
    data
        Anything that ``read`` takes.

    Returns
    -------
    RegressResult
        With ``metrics`` (``r2``, ``rmse``, ``mae``), ``panel``, ``predictions`` and ``model``.
        Beside the built-in models, the keyword ``model`` takes any scikit-learn regressor.
    """
    check_model(Gaussian(), options)
    return analyse(RegressResult, regress_cohort, data, options)


@keywords(ScanOptions)
def scan(data: Data, options: ScanOptions) -> ScanResult:
    """Test each feature against ``label`` or ``target`` (moderated t or F) or ``endpoint`` (Cox).

    Parameters
    ----------
    data
        Anything that ``read`` takes.

    Returns
    -------
    ScanResult
        Its ``table`` is ``scan.tsv`` and, with ``regions=True``, its ``regions`` is
        ``regions.tsv``.
    """
    kind_named(options)  # refuses none, or two, before any work
    return analyse(ScanResult, scan_cohort, data, options)


@keywords(ValidateOptions)
def validate(
    model: Model | Result | Table, data: Data, options: ValidateOptions
) -> ValidationResult:
    """Score a frozen model within each of one or more independent cohorts. Nothing is refitted.

    A classifier needs ``label``, and ``positive`` and ``negative`` where the classes are not
    spelled as in training. A survival model needs ``endpoint``, or ``time`` and ``event``, and a
    regression model ``target``. A ``dilution`` series needs no label.

    Parameters
    ----------
    model
        A ``Model``, the result that holds one, the path of ``model.json`` or of its folder, or a
        signature: a table with the columns ``feature`` and ``weight``.
    data
        Anything that ``read`` takes. Several cohorts are a list, or a dict of them by name.

    Returns
    -------
    ValidationResult
        Its ``cohorts`` has a row for each, and with several ``meta_analysis`` is the headline.
    """
    loaded = as_model(model)
    frozen = loaded.at_horizon(options.horizon, options.risk_groups)
    contenders = contenders_of(options.against)

    def pipeline(
        cohorts: dict[str, Cohort], asked: ValidateOptions, run: Run, pool: Pool
    ) -> Output:
        given = [
            NamedCohort(one.name, cohorts[one.name], one.options(asked)) for one in inputs_of(data)
        ]
        stages = validate_model if asked.dilution is None else validate_dilution
        return stages(frozen, contenders, given, asked, run, pool)

    models = [frozen, *(each.source for each in contenders if not isinstance(each.source, str))]
    return analyse(
        ValidationResult, pipeline, data, options, model, loaded.frozen, apart_for=models
    )


@keywords(RecalibrateOptions)
def recalibrate(
    model: Model | Result | Table, data: Data, options: RecalibrateOptions
) -> ClassifyResult | SurvivalResult | RegressResult:
    """Carry a panel to PCR or to another laboratory: the same markers, as a new model.

    The markers are weighed again by ridge regression, in whatever unit the data has them. With
    ``keep_weights`` only the calibration and the cut-off are learned again. Either way the
    estimate is cross-validated. Name the outcome as for ``validate``.

    Parameters
    ----------
    model
        A ``Model``, the result that holds one, or the path of ``model.json`` or of its folder.
    data
        Anything that ``read`` takes.
    """
    loaded = as_model(model)
    pipeline = partial(recalibrate_model, loaded.at_horizon(options.horizon))
    return analyse(
        ClassifyResult, pipeline, data, options, model, loaded.frozen, command="recalibrate"
    )


@keywords(AdaptOptions)
def adapt(model: Model | Result | Table, data: Data, options: AdaptOptions) -> AdaptResult:
    """Learn a new laboratory's scale from its samples, without outcomes, as a new model.

    That model scores one patient of the laboratory. About 20 samples will do.

    Parameters
    ----------
    model
        A ``Model``, the result that holds one, or the path of ``model.json`` or of its folder.
    data
        Anything that ``read`` takes.
    """
    frozen = as_model(model).frozen
    return analyse(AdaptResult, partial(adapt_model, frozen), data, options, model, frozen)
