"""The shipped model's curves or pairs as points tables, with its calibration worked in."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.describe.findings import Findings
from panelsmith.model.coefficients import named_scores
from panelsmith.model.decisions import POPULATION, Decision
from panelsmith.model.pairs import PairScorer
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.scorers import CurveScorer
from panelsmith.results.markers import MarkerPoints, PairPoints, PointsTable, TotalPoints

_MOST_MARKERS = 50  # in one score; nobody adds up more by hand
_MOST_TOTALS = 21  # rows; in steps of 0.5, interpolating then errs by about 1% at most
_STEPS = (0.05, 0.1, 0.2, 0.25, 0.5, 1.0, 2.0)  # between those rows; the least that fits is taken
_TOTALS = np.linspace(-10, 10, 401)  # log-odds or log hazard ratios; no patient lies beyond
_NEARLY_CERTAIN = 0.99  # past it, further rows would all read the same


def points_findings(model: PanelModel) -> Findings:
    """Give the model's points tables and their files, if it is made of curves or pairs."""
    tables = _points_tables(model)
    if not tables:
        return Findings()
    rows = [row for table in tables for row in _rows(table)]
    file = pd.DataFrame(rows, columns=["class", "kind", "term", "value", "points"])
    files = {"points": file.dropna(axis=1, how="all")}
    if totals := tables[0].totals:
        files["totals"] = pd.DataFrame(
            {"count": row.count, "total": row.total, **row.probabilities, "call": row.call}
            for row in totals
        ).dropna(axis=1, how="all")
    return Findings({"points": tables}, tables=files)


def _points_tables(model: PanelModel) -> list[PointsTable]:
    """Make a table for each score; none if the model has no curves or pairs, or is too long."""
    if model.encoder:  # its features have no names
        return []
    scores = named_scores(model)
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
            table = replace(table, pairs=_points_of_pairs(own, used), per_pair=slope * own.weight)
        else:
            table = replace(table, markers=_points_of_curves(own, used, slope))
        tables.append(replace(table, totals=_totals(table, model.decision)))
    return tables


def _totals(table: PointsTable, decision: Decision) -> list[TotalPoints]:
    """Turn each count of pairs, or else round totals, into the model's probabilities and calls."""
    column = _probability_column(decision)
    if column is None or not decision.calibrations()[0]["slope"]:
        return []
    by_count = bool(table.pairs) and not table.covariates
    if by_count:
        totals = table.base + table.per_pair * np.arange(len(table.pairs) + 1)
    else:
        probability = _predicted(_TOTALS, decision)[column].to_numpy()
        totals = _round_totals(table, _TOTALS[abs(probability - 0.5) < _NEARLY_CERTAIN - 0.5])
    predicted = _predicted(totals, decision)
    probabilities = predicted.filter([column, POPULATION])
    return [
        TotalPoints(
            total=float(total),
            probabilities={str(name): float(p) for name, p in probabilities.iloc[k].items()},
            call=str(predicted.iloc[k, -1]),
            count=k if by_count else None,
        )
        for k, total in enumerate(totals)
    ]


def _probability_column(decision: Decision) -> str | None:
    """Name the probability that one total decides; amounts and several classes have none."""
    if timed := decision.timed_column():
        return timed[0]
    detected = decision.detected_class()
    return f"probability_{detected}" if detected else None


def _predicted(totals: Floats, decision: Decision) -> pd.DataFrame:
    """Give the columns of ``predict`` for totals of points, which are already calibrated."""
    calibration = decision.calibrations()[0]
    return decision.apply((totals - calibration.get("intercept", 0.0)) / calibration["slope"])


def _round_totals(table: PointsTable, uncertain: Floats) -> Floats:
    """Space round totals over the ``uncertain`` ones, as far as a patient can reach those."""
    low, high = (uncertain.min(), uncertain.max()) if uncertain.size else (0.0, 0.0)
    if not table.covariates:
        least = table.base + sum(min(marker.points) for marker in table.markers)
        most = table.base + sum(max(marker.points) for marker in table.markers)
        low, high = np.clip([low, high], least, most)
    for step in _STEPS:
        multiples = np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        if len(multiples) <= _MOST_TOTALS:
            break
    return np.asarray((step * multiples).round(2))


def _points_of_curves(scorer: CurveScorer, features: list[str], slope: float) -> list[MarkerPoints]:
    curves = zip(features, scorer.knots, scorer.points, scorer.fill, strict=True)
    return [
        MarkerPoints(
            feature=feature, values=knots, points=[slope * each for each in points], if_missing=fill
        )
        for feature, knots, points, fill in curves
    ]


def _points_of_pairs(scorer: PairScorer, features: list[str]) -> list[PairPoints]:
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
