"""From a table of features and weights to a model, which takes its scale from the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import structs

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Assay, Cohort
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.io.signatures import SignatureTable
from panelsmith.model.alignment import panel_values
from panelsmith.model.measurement import Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.placement import by_laboratory
from panelsmith.model.prediction import MIN_COVERAGE, Prediction, is_too_little
from panelsmith.model.scorers import LinearScorer
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.commands import ScoringOptions
from panelsmith.options.declaration import Options
from panelsmith.pipeline.scoring import aligned, score

_ANY_ASSAY: Assay = "table"  # takes every value as it stands
_LEAST_SAMPLES = 3  # of two, every feature would be standardised to the same two values
_FEW_SAMPLES = 20
_OTHER_SCALE = 1.0  # SDs of the table, by which the median feature's mean may differ from its own


def signature_model(table: SignatureTable) -> PanelModel:
    """Make the model of a signature; ``for_cohort`` completes it."""
    n = len(table.features)
    cut_off = table.cut_off
    if cut_off is None and table.intercept is not None:
        cut_off = 0.0
    model = PanelModel(
        assay=_ANY_ASSAY,
        platform=None,
        features=table.features,
        profile=Profile([0.0] * n, [1.0] * n, [np.sign(table.weights).tolist()]),
        simulated=False,
        covariates=[],
        learner="signature",
        scorer=LinearScorer([0.0] * n, [1.0] * n, table.weights.tolist(), [], table.intercept or 0),
        decision=ScoreDecision(cut_off, in_cohort=table.means is None),
        trained_on=[],
    )
    if table.means is None or table.sds is None:
        return model
    return _standardised_by(model, table.means, table.sds)


def for_cohort(
    model: PanelModel, as_read: Cohort, options: Options, *, anew: bool = False
) -> tuple[PanelModel, list[Notice]]:
    """Give a signature the assay of one study and, if it has none, that study's means and SDs.

    ``anew`` replaces its own as well, and makes them its own. Other models stay as they are.
    """
    decision = model.decision
    if not isinstance(decision, ScoreDecision) or not (
        anew or decision.in_cohort or model.assay == _ANY_ASSAY
    ):
        return model, []
    if as_read.images:
        raise InputError("A signature weighs named features, and the data holds images.")
    as_they_stand = replace(model, assay=_ANY_ASSAY)
    cohort = aligned(as_they_stand, as_read, options)
    in_assay = replace(model, assay=as_read.assay)
    if anew and _is_unscaled(model):
        raise InputError(
            "The signature's means are all 0 and its SDs 1, so it has no scale to move."
        )
    if anew or decision.in_cohort:
        model, notices = _standardised_within(in_assay, cohort, anew=anew)
    elif _is_unscaled(model):
        model, notices = _filled_from(as_they_stand, cohort), []
    else:
        model, notices = _on_nearer_scale([in_assay, as_they_stand], cohort)
    if assays.of(cohort).cycles:
        message = "The signature was applied to cycles, which fall as the amount of RNA rises."
        notices.append(Notice("signature-scale", message))
    return _without_unfounded_calls(model, cohort, notices, whole=_is_unscaled(as_they_stand))


@dataclass(frozen=True, eq=False)
class ScoredPart:
    """Some new samples in a model's terms, with that model and what it says of them."""

    model: PanelModel
    cohort: Cohort
    found: Prediction


def score_in_parts(model: PanelModel, as_read: Cohort, options: ScoringOptions) -> list[ScoredPart]:
    """Score new samples: all at once or, for a signature, each study on its own scale."""
    studies = {}
    if isinstance(model.decision, ScoreDecision):
        studies = by_laboratory(model, as_read.samples)
        if model.decision.in_cohort:  # there is no other scale to hold the values against
            options = replace(options, allow_shift=True)

    def scored(study: Cohort) -> ScoredPart:
        own, notices = for_cohort(model, study, options)
        cohort = aligned(own, study, options).noting(notices)
        return ScoredPart(own, cohort, score(own, cohort, options))

    if len(studies) < 2:
        return [scored(as_read)]
    parts = []
    for name, rows in studies.items():
        with about_cohort(name):
            parts.append(scored(as_read.subset(rows)))
    return parts


def table_of(model: PanelModel) -> pd.DataFrame:
    """Write a signature as the table that it can be read from, with the features that vary."""
    scorer = model.scorer
    assert isinstance(scorer, LinearScorer)
    assert isinstance(model.decision, ScoreDecision)
    weights = np.multiply(scorer.weights, scorer.sd)
    columns = {"feature": model.features, "weight": weights, "mean": scorer.fill, "sd": scorer.sd}
    table = pd.DataFrame(columns)[np.array(model.profile.sds) > 0]
    if model.decision.cut_off is None:
        return table
    intercept = round(scorer.intercept + float(np.dot(scorer.weights, scorer.fill)), 10)
    return table.assign(intercept=intercept, cutoff=model.decision.cut_off)


def _standardised_by(model: PanelModel, means: Floats, sds: Floats) -> PanelModel:
    """Put the same weights of standardised features on these means and SDs."""
    scorer = model.scorer
    assert isinstance(scorer, LinearScorer)
    weights = np.multiply(scorer.weights, scorer.sd) / sds
    intercept = scorer.intercept + np.dot(scorer.weights, scorer.fill) - weights @ means
    return replace(
        model,
        scorer=LinearScorer(means.tolist(), sds.tolist(), weights.tolist(), [], float(intercept)),
        profile=replace(model.profile, means=means.tolist(), sds=sds.tolist()),
    )


def _moments(model: PanelModel, cohort: Cohort) -> tuple[Floats, Floats]:
    """Give each feature's mean and SD in the cohort; 0 where there are too few values for one."""
    values = np.ma.masked_invalid(panel_values(model, cohort)[0])
    sds = values.std(axis=1, ddof=1) * (np.ma.ptp(values, axis=1) > 0)
    return values.mean(axis=1).filled(0.0), sds.filled(0.0)


def _standardised_within(
    model: PanelModel, cohort: Cohort, *, anew: bool
) -> tuple[PanelModel, list[Notice]]:
    n = len(cohort.samples)
    if n < _LEAST_SAMPLES:
        raise NotEstimableError(
            f"The signature has no columns 'mean' and 'sd', so its features are standardised "
            f"within the cohort, which cannot be done with {n} sample{'s' * (n > 1)}. Add those "
            "columns, or run 'panelsmith adapt' on about 20 samples of this laboratory."
        )
    means, sds = _moments(model, cohort)
    model = _standardised_by(model, means, np.where(sds > 0, sds, 1.0))
    decision = structs.replace(model.decision, in_cohort=not anew)
    model = replace(model, decision=decision, profile=replace(model.profile, sds=sds.tolist()))
    return model, list(_few_samples(n))


def _few_samples(n: int) -> Iterator[Notice]:
    if n < _FEW_SAMPLES:
        message = (
            f"The signature's features were standardised within only {n} samples, so each score "
            "depends much on who the others are."
        )
        yield Notice("signature-scale", message)


def _is_unscaled(model: PanelModel) -> bool:
    """Tell whether means of 0 and SDs of 1 make it a formula in the values as they are."""
    return (
        isinstance(model.decision, ScoreDecision)
        and not model.decision.in_cohort
        and set(model.profile.means) == {0}
        and set(model.profile.sds) == {1}
    )


def _filled_from(model: PanelModel, cohort: Cohort) -> PanelModel:
    """Let the cohort's means stand in for missing values, and hold no value against a range."""
    means = _moments(model, cohort)[0].tolist()
    assert isinstance(model.scorer, LinearScorer)
    profile = replace(model.profile, means=means, sds=[0.0] * len(means))
    return replace(model, scorer=structs.replace(model.scorer, fill=means), profile=profile)


def _on_nearer_scale(readings: list[PanelModel], cohort: Cohort) -> tuple[PanelModel, list[Notice]]:
    """Take the table's means and SDs to be of the assay's logs, or of the values as they stand."""

    def distance(model: PanelModel) -> float:
        values = np.ma.masked_invalid(panel_values(model, cohort)[0])
        return float(
            np.ma.median(abs(values.mean(axis=1) - model.profile.means) / model.profile.sds)
        )

    nearer = min(readings, key=distance)
    off = distance(nearer)
    if off <= _OTHER_SCALE + 3 / np.sqrt(len(cohort.samples)):
        return nearer, []
    message = (
        f"The data lies {off:.1f} SDs from the signature's means, as on another laboratory's "
        "scale, so a cut-off will not hold. Without the columns 'mean' and 'sd', or after "
        "'panelsmith adapt', it is standardised on this laboratory's samples."
    )
    return nearer, [Notice("signature-scale", message)]


def _without_unfounded_calls(
    model: PanelModel, cohort: Cohort, notices: list[Notice], *, whole: bool
) -> tuple[PanelModel, list[Notice]]:
    """Drop the cut-off if the data lacks too much, or anything of a formula that must be whole."""
    absent = np.isnan(panel_values(model, cohort)[0]).all(axis=1)
    enough = not absent.any() if whole else not is_too_little(1 - model.weight_shares @ absent)
    if enough or not model.decision.makes_calls:
        return model, notices
    needed = "every feature" if whole else f"{MIN_COVERAGE:.0%} of the weight"
    message = (
        f"The signature makes no calls here: its cut-off needs {needed}, and the data lacks "
        f"{listing(np.array(model.features)[absent].tolist())}."
    )
    decision = structs.replace(model.decision, cut_off=None)
    return replace(model, decision=decision), [*notices, Notice("partial-coverage", message)]
