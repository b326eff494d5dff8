"""The shipped model's curves or pairs as points tables, with its calibration worked in."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from panelsmith.describe.findings import Findings
from panelsmith.model.classes import ClassScorers
from panelsmith.model.pairs import PairScorer
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.scorers import CurveScorer
from panelsmith.results.markers import MarkerPoints, PairPoints, PointsTable

_MOST_MARKERS = 50  # in one score; nobody adds up more by hand


def points_findings(model: PanelModel) -> Findings:
    """Give the model's points tables and ``points.tsv``, if it is made of curves or pairs."""
    tables = _points_tables(model)
    if not tables:
        return Findings()
    rows = [row for table in tables for row in _rows(table)]
    file = pd.DataFrame(rows, columns=["class", "kind", "term", "value", "points"])
    return Findings({"points": tables}, tables={"points": file.dropna(axis=1, how="all")})


def _points_tables(model: PanelModel) -> list[PointsTable]:
    """Make a table for each score; none if the model has no curves or pairs, or is too long."""
    if model.encoder:  # its features have no names
        return []
    scorer = model.scorer
    scores: list[tuple[str | None, object, list[str]]] = [(None, scorer, model.features)]
    if isinstance(scorer, ClassScorers):
        features = [[model.features[at] for at in places] for places in scorer.columns]
        scores = list(zip(model.decision.class_names(), scorer.scorers, features, strict=True))
    terms = [term for covariate in model.covariates for term in covariate.terms]
    tables = []
    for (name, own, used), calibration in zip(scores, model.decision.calibrations(), strict=True):
        if not isinstance(own, CurveScorer | PairScorer) or len(used) > _MOST_MARKERS:
            return []
        slope = calibration["slope"]
        weights = dict(zip(terms, (slope * each for each in own.covariate_weights), strict=True))
        base = slope * own.intercept + calibration.get("intercept", 0.0)  # a hazard has none
        table = PointsTable(name=name, base=base, markers=[], covariates=weights)
        if isinstance(own, PairScorer):
            tables.append(replace(table, pairs=_pairs(own, used), per_pair=slope * own.weight))
        else:
            tables.append(replace(table, markers=_curves(own, used, slope)))
    return tables


def _curves(scorer: CurveScorer, features: list[str], slope: float) -> list[MarkerPoints]:
    curves = zip(features, scorer.knots, scorer.points, scorer.fill, strict=True)
    return [
        MarkerPoints(
            feature=feature, values=knots, points=[slope * each for each in points], if_missing=fill
        )
        for feature, knots, points, fill in curves
    ]


def _pairs(scorer: PairScorer, features: list[str]) -> list[PairPoints]:
    return [
        PairPoints(higher=features[higher], lower=features[lower], if_missing=fill)
        for higher, lower, fill in zip(scorer.higher, scorer.lower, scorer.fill, strict=True)
    ]


def _rows(table: PointsTable) -> Iterator[tuple[str | None, str, str, float | None, float]]:
    """Give a table's rows of ``points.tsv``."""
    yield table.name, "base", "base", None, table.base
    for marker in table.markers:
        for value, points in zip(marker.values, marker.points, strict=True):
            yield table.name, "marker", marker.feature, value, points
    for pair in table.pairs:
        yield table.name, "pair", f"{pair.higher} > {pair.lower}", None, table.per_pair
    for term, weight in table.covariates.items():
        yield table.name, "per unit", term, None, weight
