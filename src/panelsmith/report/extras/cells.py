"""Cell fractions by outcome, and how much of a panel's signal they explain."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.describe.composition import cell_shares, estimated_types, share_explained
from panelsmith.describe.findings import Findings
from panelsmith.errors import Notice
from panelsmith.prepare.association import Residuals
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Row, Table, Text
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.extras import CellComposition

_LEAST_SPARE_SAMPLES = 15  # beyond one for each cell type
_SIGNAL_P = 0.01  # without a link of score and outcome, there is no share of it to explain
_LEAST_PROBABILITY = 1e-6
_METHOD = (
    "The fractions are those of the reference's cell types that best fit each sample's betas, by "
    "least squares, none below 0 and summing to 1. cells.tsv has each sample's."
)


def compute(predicted: Predicted) -> Findings:
    """Average the fractions by outcome, and warn if they explain the score."""
    cohort = predicted.cohort
    if assays.of(cohort).tabular and not cohort.cell_reference:  # its columns are the markers
        return Findings()
    samples = predicted.samples.drop(columns=predicted.outcome.columns, errors="ignore")
    fractions = cell_shares(samples, cohort)
    if not len(fractions.columns):
        return Findings()
    task = predicted.problem.task
    means = fractions.groupby(task.strata(predicted.problem.y)).mean().dropna()
    adjusted = [name for name in fractions if name in predicted.covariates]
    found = CellComposition(
        types=list(fractions.columns),
        estimated=fractions.columns[0] in estimated_types(cohort),
        means={task.strata_names[k]: row.round(4).tolist() for k, row in means.iterrows()},
        adjusted_for=adjusted,
        explained=None if adjusted else _explained(predicted, fractions),
    )
    return Findings({"cell_composition": found}, notices=list(_notices(found)))


def _explained(predicted: Predicted, fractions: pd.DataFrame) -> float | None:
    """The share of the scores' signal that runs through the fractions, if they have any."""
    problem = predicted.problem
    scores = _scores(predicted.held)
    rows = scores.index.intersection(fractions.dropna().index).to_numpy()
    n_patients = len(np.unique(problem.groups[rows]))
    if predicted.markers is None or n_patients < _LEAST_SPARE_SAMPLES + fractions.shape[1]:
        return None
    outcome = Residuals.of(predicted.outcome, problem.y, problem.groups).values[rows]
    own = scores.loc[rows].to_numpy()
    own = own - own.mean(axis=0)
    if not _goes_with(own, outcome - outcome.mean(axis=0), n_patients):
        return None
    return round(share_explained(own, outcome, fractions.to_numpy()[rows]), 4)


def _scores(held: pd.DataFrame) -> pd.DataFrame:
    """Each row's score, or each class's log-probability, as a mean over the repeats."""
    if "score" in held:
        return held.groupby("row")[["score"]].mean()
    logs = np.log(held.filter(regex="^probability_").clip(lower=_LEAST_PROBABILITY))
    return logs.sub(logs.mean(axis=1), axis=0).groupby(held["row"]).mean()


def _goes_with(scores: Floats, outcome: Floats, n_patients: int) -> bool:
    """Whether centred scores depend on the outcome by more than chance."""
    fitted = outcome @ np.linalg.lstsq(outcome, scores, rcond=1e-6)[0]
    total = np.sum(scores**2)
    free = max(outcome.shape[1] - 1, 1)
    return bool(total and chdtrc(free, n_patients * np.sum(fitted**2) / total) < _SIGNAL_P)


def _notices(found: CellComposition) -> Iterator[Notice]:
    if not found.explains:
        return
    spread = np.ptp(list(found.means.values()), axis=0)
    terms = found.types[:-1] if found.estimated else found.types  # the last follows from the rest
    message = (
        f"Cell composition explains {found.explained:.0%} of the panel's signal, and the outcomes "
        f"differ most in {found.types[spread.argmax()]!r}. The markers may only count cells, "
        f"whatever changed their mix. Build with --covariates {shlex.quote(','.join(terms))} "
        "to look for markers beyond that."
    )
    yield Notice("cell-composition", message)


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Tabulate the mean fractions, and say what they explain."""
    if (found := record.cell_composition) is None:
        return
    if found.adjusted_for:
        yield Text(f"The model allows for {words.series(map(words.short, found.adjusted_for))}.")
    elif found.explained is not None:
        yield Text(
            f"Cell composition explains {words.percent(found.explained)} of the link between the "
            "score and the outcome: so much of it is lost among samples of equal fractions."
        )
    rows: list[Row] = [
        [words.short(name), *(words.amount(means[k]) for means in found.means.values())]
        for k, name in enumerate(found.types)
    ]
    heads = ["Cell type", *map(words.short, found.means)]
    note = _METHOD if found.estimated else "The fractions are columns of the sample sheet."
    yield Table("Mean cell fractions", heads, rows, note, Basis.DESCRIPTIVE)


EXTRA = Extra("Cell composition", section, compute, compute)
