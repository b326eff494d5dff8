"""Why each sample got its score: what each marker, pair or covariate adds to it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import Covariate
from panelsmith.cohort import find_column
from panelsmith.model.classes import by_score
from panelsmith.model.pairs import PairScorer, counts_pairs, votes
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import Prediction, covariate_terms

_MOST_MARKERS = 200  # the heaviest; each costs one more scoring of the samples
_LOWEST_STAGES = {"stage": "Stage I", "T": "T1", "N": "N0", "M": "M0"}


@dataclass(frozen=True)
class Reason:
    """One input of a sample, and how much it raises the calibrated score over a ``usual`` one."""

    name: str
    value: float | str
    usual: float | str
    effect: float


@dataclass(frozen=True, eq=False)
class _Input:
    """An input of all samples; ``changes`` (samples, scores) is what it adds to the raw scores."""

    name: str
    values: list[float | str]
    usual: float | str
    changes: Floats


def reasons(
    model: PanelModel, found: Prediction, samples: pd.DataFrame, most: int
) -> list[list[Reason]]:
    """Give each sample's ``most`` weighty reasons, the weightiest first.

    An effect is the score less what it would be with that one input at its usual value, so the
    effects of an additive model add up. Among several classes, the score is the lead of the
    likeliest over the next. A sample without a call has no reasons, nor has a model of images.
    """
    if model.encoder:
        return [[] for _ in found.scores]
    terms = np.nan_to_num(covariate_terms(model, samples))
    if counts_pairs(model.scorer):
        inputs = list(_pairs(model, found.values))
    else:
        inputs = list(_markers(model, found.values, terms))
    inputs += _covariates(model, found.values, terms, samples)
    weights = _score_weights(model, found.scores.reshape(len(samples), -1))
    effects = np.array([(each.changes * weights).sum(axis=1) for each in inputs])
    lists = []
    for row, own in enumerate(effects.reshape(len(inputs), len(samples)).T):
        lists.append(
            [
                Reason(inputs[k].name, inputs[k].values[row], inputs[k].usual, float(own[k]))
                for k in np.argsort(-np.abs(own), stable=True)[:most]
                if np.isfinite(own[k])
            ]
        )
    return lists


def _score_weights(model: PanelModel, scores: Floats) -> Floats:
    """Weigh each sample's raw scores into the one that is explained; NaN without a call."""
    calibrations = model.decision.calibrations()
    slopes = np.array([each.get("slope", 1.0) for each in calibrations])
    weights = np.where(np.isnan(scores), np.nan, slopes)
    if len(calibrations) == 1:
        return weights
    calibrated = slopes * scores + [each["intercept"] for each in calibrations]
    places = np.argsort(np.argsort(-calibrated, axis=1, stable=True), axis=1)
    return np.asarray(weights * np.select([places == 0, places == 1], [1, -1]))


def _raw_scores(model: PanelModel, values: Floats, terms: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return model.scorer.score(values, terms).reshape(len(terms), -1)


def _markers(model: PanelModel, values: Floats, terms: Floats) -> Iterator[_Input]:
    """Set each of the heaviest markers in turn to its median in training. A gap is no reason."""
    ranges = model.profile.ranges
    usual = ranges.median if ranges else model.profile.means  # format 1 has no ranges
    scores = _raw_scores(model, values, terms)
    changed = values.copy()
    for k in np.argsort(-model.weight_shares, stable=True)[:_MOST_MARKERS]:
        changed[k] = usual[k]
        changes = scores - _raw_scores(model, changed, terms)
        changes[np.isnan(values[k])] = np.nan
        changed[k] = values[k]
        yield _Input(model.features[k], values[k].tolist(), usual[k], changes)


def _pairs(model: PanelModel, values: Floats) -> Iterator[_Input]:
    """Set each pair's count against its mean in training."""
    scorers = by_score(model.scorer, len(values))
    for score, (scorer, places) in enumerate(scorers):
        assert isinstance(scorer, PairScorer)
        for first, second, mean in zip(scorer.higher, scorer.lower, scorer.fill, strict=True):
            higher = places[first]
            lower = places[second]
            counted = votes(values[higher], values[lower])
            changes = np.zeros((len(counted), len(scorers)))
            changes[:, score] = scorer.weight * (counted - mean)
            answers = np.select([counted == 1, counted == 0], ["yes", "no"], "a tie")
            name = f"{model.features[higher]} > {model.features[lower]}"
            yield _Input(name, answers.tolist(), f"{mean:.0%} yes", changes)


def _covariates(
    model: PanelModel, values: Floats, terms: Floats, samples: pd.DataFrame
) -> Iterator[_Input]:
    """Set each covariate in turn to its usual value."""
    scores = _raw_scores(model, values, terms)
    start = 0
    for covariate in model.covariates:
        own = slice(start, start + len(covariate.terms))
        start = own.stop
        usual = _usual_value(model, covariate)
        changed = terms.copy()
        changed[:, own] = covariate.encode(pd.Series([usual], dtype=object))
        cells = samples[find_column(samples, covariate.name, "The model")]
        changes = scores - _raw_scores(model, values, changed)
        yield _Input(covariate.name, cells.tolist(), usual, changes)


def _usual_value(model: PanelModel, covariate: Covariate) -> float | str:
    """Give a number's median in training, a category's commonest value, or the earliest stage."""
    if covariate.kind == "category":
        return covariate.levels[0]
    if covariate.kind != "number":
        return _LOWEST_STAGES[covariate.kind]
    ranges = model.profile.covariate_ranges
    numbers = [each for each in model.covariates if each.kind == "number"]
    return ranges.median[numbers.index(covariate)] if ranges else 0.0  # format 1 has no ranges
