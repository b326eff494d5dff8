"""One printable page for each patient: the call, its reasons, the flags and the model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort
from panelsmith.errors import Notice, listing
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import NO_CALL, Prediction
from panelsmith.model.reasons import Reason, reasons
from panelsmith.report import words
from panelsmith.report.blocks import Cautions, Facts
from panelsmith.report.first_page import clipped
from panelsmith.report.presenters.statements import Predicted, statement
from panelsmith.report.templating import template
from panelsmith.results.gravity import Gravity, gravest_first, gravity_of
from panelsmith.version import __version__

# The room on one sheet.
_MOST_REASONS = 12
_MOST_FLAGS = 5
_ROWS_A_FLAG = 2  # of the reasons, which each flag after the first displaces
_FLAG = (3, 8.5)  # lines, and the size of their font in style.css


def patient_pages(
    model: PanelModel, sha256: str | None, cohort: Cohort, found: Prediction, everyone: set[str]
) -> Iterator[str]:
    """Write each sample's page, in the order of the table.

    No page names another of ``everyone``, the samples that were read.
    """
    ids = [str(sample) for sample in cohort.samples.index]
    notices = _warnings_by_sample([*cohort.notices, *found.notices], found, everyone)
    explained = reasons(model, found, cohort.samples, _MOST_REASONS)
    for k, row in enumerate(found.table.to_dict("records")):
        said = None if row["call"] == NO_CALL else statement(model, row)
        flags = [*_own_flags(model, row, found.values[:, k]), *notices[ids[k]]]
        n_further = len(flags[1:_MOST_FLAGS])
        shown = explained[k][: _MOST_REASONS - _ROWS_A_FLAG * n_further]
        yield template("patient.html").render(
            sample=ids[k],
            simulated=cohort.simulated,
            said=said,
            facts=Facts(said.facts if said else []),
            reasons=[_cells(reason, shown[0]) for reason in shown],
            flags=_boxed(flags),
            inputs=_inputs(model, row),
            sha256=sha256,
            version=__version__,
        )


def _own_flags(model: PanelModel, row: Predicted, values: np.ndarray) -> Iterator[str]:
    """Give the sample's flag, and name the markers that it lacks."""
    if pd.notna(row["flag"]):
        yield f"{words.capital(row['flag'])}."
    missing = np.flatnonzero(np.isnan(values))
    if missing.size and model.features:
        names = words.series((words.brief(model.features[k]) for k in missing), _MOST_FLAGS)
        yield f"Not measured: {names}."


def _warnings_by_sample(
    notices: Sequence[Notice], found: Prediction, everyone: set[str]
) -> dict[str, list[str]]:
    """Give each sample the run's warnings that concern it, the gravest first.

    A warning that names samples is theirs alone, and loses the names of the others. Those that
    scoring gave of single samples are left out, since ``flag`` says the same.
    """
    quoted = {sample: listing([sample]) for sample in everyone}
    messages: dict[str, list[str]] = {sample: [] for sample in everyone}
    for notice in gravest_first(notices):
        if gravity_of(notice) is Gravity.HOUSEKEEPING or notice.code == "no-call":
            continue
        named = {sample for sample, name in quoted.items() if name in notice.message}
        if named and notice in found.notices:
            continue
        concerned = named | everyone.intersection(notice.items)
        for sample in concerned or everyone:
            message = notice.message
            for other in named - {sample}:
                message = message.replace(quoted[other], "another sample")
            messages[sample].append(message)
    return messages


def _boxed(flags: list[str]) -> Cautions:
    """Keep the flags that fit the sheet, and count the others."""
    more = len(flags) - _MOST_FLAGS
    note = f"And {more} more, which predict printed." if more > 0 else ""
    return Cautions("Flags", [clipped(flag, *_FLAG) for flag in flags[:_MOST_FLAGS]], note)


def _cells(reason: Reason, weightiest: Reason) -> dict[str, object]:
    """Format a row of the table of reasons; ``share`` is the length of its bar."""
    largest = abs(weightiest.effect)
    return {
        "name": words.short(reason.name, 44),
        "value": _value_cell(reason.value),
        "usual": _value_cell(reason.usual),
        "effect": words.number(reason.effect, f"+{words.form_for(largest)}"),
        "sign": np.sign(reason.effect),
        "share": round(100 * abs(reason.effect) / (largest or 1)),
    }


def _value_cell(value: float | str) -> str:
    number = pd.to_numeric(value, errors="coerce")
    return words.amount(float(number)) if np.isfinite(number) else words.short(str(value), 16)


def _inputs(model: PanelModel, row: Predicted) -> str:
    """Say what the model takes, and how much of it and on what scale this sample was measured."""
    if model.encoder:
        return "The model judges the whole image, so it has no markers to give as reasons."
    text = f"The model has {words.count(len(model.features), 'marker')}"
    text += f"; by weight, {words.percent(row['coverage'])} of them were measured."
    if pd.notna(row.get("depth")):
        text += f" Read depth: {words.amount(row['depth'])}."
    if pd.notna(row.get("laboratory")):
        text += f" Laboratory: {words.brief(str(row['laboratory']))}."
    return text
