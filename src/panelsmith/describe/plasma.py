"""What a background says of a panel: how it is called, and what would be found in plasma."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.class_words import HEALTHY
from panelsmith.cohort import value_key
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.alignment import panel_values
from panelsmith.model.panel_model import PanelModel
from panelsmith.prepare.background import Background
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.plasma import BackgroundAccount, PlasmaProjection, ProjectedDetection
from panelsmith.stats.molecules import GENOMES_PER_NG, SPECIFICITY, MoleculeCount, healthy_shares
from panelsmith.stats.proportions import clopper_pearson

TUMOUR_FRACTIONS = (0.01, 0.001, 0.0001)
USUAL_INPUT_NG = 10.0  # the cell-free DNA of 2 to 4 ml of plasma


def background_calls(background: Background, model: PanelModel, final: FinalFit) -> Findings:
    """Score the background with the shipped model, and warn if it calls any of it a case."""
    calls = _calls(background, model, final)
    account = BackgroundAccount(
        n_samples=len(background.cohort.samples),
        limit=background.limit,
        sequenced=background.sequenced,
        calls={str(call): int(n) for call, n in calls.value_counts().sort_index().items()},
    )
    notices = [*background.notices(), *_called_positive(calls, model)]
    return Findings({"background": account}, notices=notices)


def _calls(background: Background, model: PanelModel, final: FinalFit) -> pd.Series:
    """Call each background sample as a patient with average covariates.

    There are no calls where ``predict`` would give none either, as for lack of a data type.
    """
    ids = background.cohort.samples.index
    if model.fused or not model.features:
        return pd.Series(dtype=object)
    try:
        values = panel_values(model, background.cohort)[0]
    except InputError:
        return pd.Series(dtype=object)
    covariates = np.tile(final.prepared.problem.covariates.mean(axis=0), (len(ids), 1))
    return model.decision.apply(model.scorer.score(values, covariates))["call"].set_axis(ids)


def _called_positive(calls: pd.Series, model: PanelModel) -> Iterator[Notice]:
    if detected := model.decision.detected_class():
        positive = calls[calls == detected]
    else:
        positive = calls[~calls.map(value_key).isin(HEALTHY)]
    if len(positive):
        message = (
            f"The model calls {len(positive):,} of its {len(calls):,} background samples "
            f"{listing(positive.unique(), 3)} ({listing(positive.index, 3)}), so it must not be "
            "used on such samples as it is. Lower --background-limit, or run 'panelsmith "
            "recalibrate' on cases and controls of that kind."
        )
        yield Notice("background-positive", message)


def projection(
    background: Background, validated: Validated, final: FinalFit, input_ng: float | None
) -> Findings:
    """Project the share of held-out tumours that each fold's panel would find in plasma."""
    shipped = _of_background(background, final.frozen.features)
    if not len(shipped):
        return Findings()
    input_ng = input_ng or USUAL_INPUT_NG
    genomes = GENOMES_PER_NG * input_ng
    clean = MoleculeCount.against(genomes, np.zeros(1))
    problem = validated.problem
    held = validated.held[problem.y[validated.held["row"]] == 1]
    chances = []
    for key, rows in held.groupby(["repeat", "fold"])["row"]:
        panel = _of_background(background, validated.fold_panels[key])
        tumours = _tumour_shares(background, validated, panel, rows.to_numpy())
        tests = _test_of(background, panel, genomes), clean
        chances.append([[test.detects(tumours, f) for test in tests] for f in TUMOUR_FRACTIONS])
    shares = np.concatenate(chances, axis=-1).mean(axis=-1)
    n_tumours = len(np.unique(problem.groups[held["row"]]))
    levels = [
        ProjectedDetection(
            tumour_fraction=fraction,
            detected=_share_with_interval(detected, n_tumours),
            at_best=_share_with_interval(at_best, n_tumours),
        )
        for fraction, (detected, at_best) in zip(TUMOUR_FRACTIONS, shares, strict=True)
    ]
    found = PlasmaProjection(
        input_ng=input_ng,
        specificity=SPECIFICITY,
        least_molecules=_test_of(background, shipped, genomes).least,
        n_tumours=n_tumours,
        levels=levels,
    )
    return Findings({"plasma_projection": found})


def _of_background(background: Background, panel: Ints) -> Ints:
    """Leave out the markers of further data types, which are numbered after the first's."""
    return panel[panel < len(background.rows)]


def _test_of(background: Background, panel: Ints, genomes: float) -> MoleculeCount:
    if not len(panel):
        return MoleculeCount.against(genomes, np.zeros(1))
    shares = background.silence.distances(panel, background.betas(panel))
    return MoleculeCount.against(genomes, healthy_shares(shares, background.reads(panel)))


def _tumour_shares(background: Background, validated: Validated, panel: Ints, rows: Ints) -> Floats:
    """Sum each tumour's share of tumour-like molecules, as measured, over the markers.

    A marker that a tumour lacks counts as the mean of its others.
    """
    prepared = validated.prepared
    cohort = next(iter(prepared.cohort.types.values()))
    at = cohort.samples.index.get_indexer(prepared.samples.index[rows])
    betas = assays.of(cohort).scaled(np.asarray(cohort.values[panel], float), cohort)[:, at]
    shares = np.where(at >= 0, background.silence.distances(panel, betas), np.nan)
    n_measured = np.count_nonzero(~np.isnan(shares), axis=0)
    return np.asarray(np.nansum(shares, axis=0) * len(panel) / n_measured.clip(min=1))


def _share_with_interval(share: float, n_tumours: int) -> Estimate:
    share = round(float(share), 3)
    return Estimate(share, *clopper_pearson(share, n_tumours))
