"""Several cohorts read for one command, each kept on its own features and under its own ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.cohort import MAIN, STUDY, Cohort, Exclusion
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import InputError
from panelsmith.io import blocks, limits, missing
from panelsmith.io.inputs import Input, inputs_of
from panelsmith.io.matching.features import Matcher, wanted_by
from panelsmith.io.reading import load, read_each
from panelsmith.io.samples.selection import derived, selected
from panelsmith.io.samples.studies import pool
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.declaration import as_items
from panelsmith.options.fusion import Fusion
from panelsmith.options.reading import LayoutOptions, Reading, Selection
from panelsmith.options.types import Data


def load_each(data: Data, options: Reading, models: Sequence[PanelModel] = ()) -> dict[str, Cohort]:
    """Do what ``load`` does, but join no cohort to another.

    Shared sheets and rules go to the cohorts that they describe. A cohort keeps its own names for
    the outcome, so read that with its ``Input.options``.
    """
    inputs = inputs_of(data)
    if len(inputs) == 1:
        return {inputs[0].name: load(data, options, models)}
    further = options.part(Fusion).further_types()
    kinds = blocks.assays_by_type(options.assay, further)
    wanted = wanted_by(models, MAIN, further)
    codes = missing.parse(options.missing)
    with limits.budget(options.memory), missing.applying(codes):
        of_data = replace(options, assay=kinds.get(None))
        cohorts = read_each(data, of_data, wanted, Matcher.for_studies(inputs, options))
    for place, study in enumerate(inputs):
        rest: dict[str, Any] = vars(Selection()) | vars(LayoutOptions())
        rest["assay"] = [f"{name}={kind}" for name, kind in kinds.items() if name] or None
        rest["missing"] = codes.everywhere or None
        if further:
            rest["with_"] = {
                name: _of_study(name, studies, inputs, place) for name, studies in further.items()
            }
        with about_cohort(study.name):
            own = replace(study.options(options), **rest)
            cohorts[study.name] = load(cohorts[study.name], own, models)
    return _chosen(cohorts, options, codes)


def _of_study(name: str, studies: list[Any], inputs: list[Input], place: int) -> Data:
    """Pick one cohort's study among a further type's ``studies``: by name, or else by place."""
    for each in inputs_of(studies):
        if each.name == inputs[place].name:
            return each.item
    if len(studies) != len(inputs):
        raise InputError(f"Give --with {name}=PATH once for each cohort, in the cohorts' order.")
    return inputs_of(studies)[place].item


def _unmeasured(cohort: Cohort) -> Cohort:
    """The cohort's samples with one blank feature, on which any cohorts can be joined."""
    blank = np.zeros((1, len(cohort.samples)), np.float32)
    return Cohort(blank, cohort.samples, pd.DataFrame(index=pd.Index([""], dtype=object)), "log")


def _chosen(
    cohorts: dict[str, Cohort], options: Reading, codes: missing.MissingCodes
) -> dict[str, Cohort]:
    """Apply the shared rules to one sheet of all, since a rule may concern only some cohorts."""
    sheet = pool([_unmeasured(cohort) for cohort in cohorts.values()], list(cohorts))
    sheet = replace(sheet, notices=())
    samples = sheet.samples
    said = missing.accounted(sheet, codes).notices
    if not as_items(options.derive) + as_items(options.merge) + as_items(options.where):
        return {name: cohort.noting(said) for name, cohort in cohorts.items()}
    sheet = selected(derived(sheet, options.derive), options.merge, options.where)
    reasons = {each.sample: each.reason for each in sheet.excluded}
    chosen = {}
    for name, cohort in cohorts.items():
        pooled_ids = samples.index[samples[STUDY] == name]
        own = sheet.samples.reindex(pooled_ids).set_axis(cohort.samples.index)
        own = own.drop(columns=STUDY).dropna(axis=1, how="all")
        kept = ~pooled_ids.isin(reasons)
        if not kept.any():
            raise InputError(f"--where leaves no sample of {name}; leave that cohort out of DATA.")
        pairs = zip(cohort.samples.index[~kept], pooled_ids[~kept], strict=True)
        excluded = (*cohort.excluded, *(Exclusion(sample, reasons[key]) for sample, key in pairs))
        cohort = replace(cohort, samples=own).without(~kept, "")
        chosen[name] = replace(cohort, excluded=excluded).noting(said)
    return chosen
