"""``inspect``: what an analysis would read, and the command that is likely to follow."""

import shlex
from dataclasses import replace
from itertools import count
from pathlib import Path

from panelsmith import io
from panelsmith.api.command_line import command_words
from panelsmith.api.inputs import with_listed_features
from panelsmith.api.likely import Trial, likely_analysis, tried
from panelsmith.api.models import load_model
from panelsmith.api.study_file import StudyFile, is_study_file
from panelsmith.api.study_keys import COMMANDS, OF_A_MODEL
from panelsmith.cohort import Cohort, as_list
from panelsmith.describe import inspection
from panelsmith.describe.inspection import Inspection
from panelsmith.errors import InputError
from panelsmith.io.features_in import on_shared_genes
from panelsmith.io.inputs import inputs_of
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import AnalysisOptions, Scope
from panelsmith.options.declaration import Options, as_items, flag
from panelsmith.options.keywords import keywords
from panelsmith.options.reading import Reading
from panelsmith.options.study import InspectOptions
from panelsmith.options.survival import FollowUp
from panelsmith.options.types import Data
from panelsmith.options.validation import DilutionOptions
from panelsmith.outcomes.registry import outcome_for_model


@keywords(InspectOptions)
def inspect(data: Data, options: InspectOptions) -> Inspection:
    """What an analysis would read: the values, each join, and each sample column with its role.

    ``next`` is the likely command, which was tried as far as its first fit. Name an outcome to
    have that one tried.

    Parameters
    ----------
    data
        Anything that ``read`` takes, or a study file.
    """
    if is_study_file(data):
        if given := [each for each in options.given() if each.option.changes_result]:
            raise InputError(f"Give {flag(given[0].name)} in the study file, and not beside it.")
        return _of_study(as_items(data)[0], options.memory)
    cohort = io.load(data, options)
    if (trial := likely_analysis(cohort, options)) is None:
        return inspection.inspect(cohort)
    words = None
    if StudyFile.of_call(trial.command, data, trial.options, None):
        words = command_words(trial.command, data, trial.options, None)
        words += _free_output(trial.command)
    return _with_trial(cohort, trial, words)


def _of_study(path: str | Path, memory: str | int | None) -> Inspection:
    """Read a study file's data as its command would."""
    study = StudyFile.read(path)
    given = study.arguments()
    if memory:
        given["memory"] = memory
    data = given.pop("data")
    model = load_model(given.pop("model")).frozen if study.command in OF_A_MODEL else None
    words = ["panelsmith", "run", str(path)]
    if "out" not in given:
        words += _free_output(study.command)
    options = COMMANDS[study.command].from_keywords(study.command, {"out": ""} | given)
    assert isinstance(options, Reading)
    if isinstance(options, Scope):
        cohort, options = on_shared_genes(io.load(data, options), with_listed_features(options))
        if first := as_list(options.part(FollowUp).endpoint)[:1]:  # the others are read alike
            options = replace(options, endpoint=first)  # type: ignore[call-arg]
        return _with_trial(cohort, tried(cohort, study.command, options), words)
    if model is None or study.command != "validate":
        cohort = io.load(data, options, [model] if model else [])
        return _with_trial(cohort, _under_model(cohort, study.command, options, model), words)
    cohorts = io.load_each(data, options, [model])
    parts = {}
    for each in inputs_of(data):
        trial = _under_model(cohorts[each.name], study.command, each.options(options), model)
        parts[each.name] = _with_trial(cohorts[each.name], trial, words)
    first_part, *others = parts.values()
    obstacle = next((part.obstacle for part in parts.values() if part.obstacle), None)
    whole = replace(first_part, obstacle=obstacle, next=None if obstacle else first_part.next)
    return replace(whole, apart=parts if others else {})


def _under_model(cohort: Cohort, command: str, options: Options, model: PanelModel | None) -> Trial:
    """Read the outcome that a saved model is tested on, if the command reads any."""
    if model is None or not isinstance(options, AnalysisOptions):
        return Trial(command, options)
    dilution = options.part(DilutionOptions).dilution
    try:
        if dilution is not None:  # a series needs no label
            return Trial(command, options, (str(cohort.column(dilution, "--dilution").name),))
        outcome = outcome_for_model(model.decision, cohort.sheet_only(), options)
    except InputError as error:
        return Trial(command, options, obstacle=str(error))
    data = outcome.with_counts(inspection.summary(outcome.sheet), outcome.y)
    return Trial(command, options, outcome.columns, data)


def _with_trial(cohort: Cohort, trial: Trial, words: list[str] | None) -> Inspection:
    found = inspection.inspect(cohort, trial.columns)
    use = None
    if trial.data:
        before = set(cohort.excluded)
        use = inspection.Use(
            command=trial.command,
            n_samples=trial.data.n_samples,
            n_groups=trial.data.n_groups,
            classes=trial.data.classes,
            n_events=trial.data.n_events,
            excluded=[each for each in trial.data.excluded if each not in before],
        )
    runs = words is not None and trial.obstacle is None
    return replace(
        found, use=use, obstacle=trial.obstacle, next=shlex.join(words or ()) if runs else None
    )


def _free_output(command: str) -> list[str]:
    """``--out`` with a name that is not taken."""
    ending = {"predict": ".tsv", "convert": ".h5ad"}.get(command, "")
    names = (f"panelsmith-{command}{f'-{k}' if k > 1 else ''}{ending}" for k in count(1))
    return ["--out", next(name for name in names if not Path(name).exists())]
