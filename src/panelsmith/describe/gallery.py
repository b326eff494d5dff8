"""Choosing the images that a report shows."""

import io

import numpy as np
import pandas as pd

from panelsmith.describe.validated import Validated
from panelsmith.io.images.files import open_image
from panelsmith.model.classes import ClassScorers
from panelsmith.model.lesion import LesionScorer
from panelsmith.model.network import NetworkScorer
from panelsmith.results.images import Look, Picture, TwinGroup

_SHOWN, _TWINS_SHOWN, _SIDE = 9, 12, 144


class Gallery:
    """Maps come from the first repeat, each from the model that had not seen that image."""

    def __init__(self, run: Validated, classes: list[str]) -> None:
        self.run, self.classes = run, classes
        self.ids, self.codes = run.prepared.samples.index, run.prepared.strata
        self.observed = np.array(classes, object)[self.codes]
        held = run.held[run.held["repeat"] == 0]
        given = held[[f"probability_{name}" for name in classes]].to_numpy()
        held = held.assign(
            observed=self.observed[held["row"]],
            given=given[np.arange(len(held)), self.codes[held["row"]]],
            view=run.problem.replicates[held["row"]],
        )
        self.held = held.sort_values(["given", "row"])

    def worst(self) -> list[Look]:
        wrong = self.held[self.held["call"] != self.held["observed"]]
        return self._looks(wrong)

    def surest(self) -> list[Look]:
        return self._looks(self.held[self.held["call"] == self.held["observed"]][::-1])

    def twins(self) -> tuple[list[TwinGroup], list[tuple[Picture, Picture]]]:
        """Every group, and a pair from each of the first; conflicts come first."""
        views = pd.Series(range(len(self.ids))).groupby(self.run.problem.replicates)
        groups = [rows.to_numpy() for _, rows in views if len(rows) > 1]
        groups.sort(key=lambda rows: np.ptp(self.codes[rows]) == 0)
        ends = [rows[np.argsort(self.codes[rows], stable=True)] for rows in groups[:_TWINS_SHOWN]]
        return (
            [TwinGroup(list(self.ids[rows]), list(self.observed[rows])) for rows in groups],
            [(self._picture(rows[0]), self._picture(rows[-1])) for rows in ends],
        )

    def _looks(self, ranked: pd.DataFrame) -> list[Look]:
        """The first few, with the classes taking turns and no view shown twice."""
        ranked = ranked.drop_duplicates("view")
        turns = np.argsort(ranked.groupby("observed").cumcount().to_numpy(), stable=True)
        shown = ranked.iloc[turns[:_SHOWN]]
        frozen = {fold: self.run.fold_models[0, fold].freeze() for fold in set(shown["fold"])}
        looks = []
        for row, fold, call, given in shown[["row", "fold", "call", "given"]].to_numpy():
            scorer = frozen[fold].scorer
            if isinstance(scorer, ClassScorers):
                scorer = scorer.scorers[self.classes.index(call)]
            assert isinstance(scorer, LesionScorer | NetworkScorer)
            values = self.run.problem.x.rows(np.array([row])).raw(frozen[fold].features)
            heat = scorer.maps(values)[0].astype(float).round(3)
            looks.append(Look(self._picture(row), str(call), float(given), heat.tolist()))
        return looks

    def _picture(self, row: int) -> Picture:
        image, jpeg = open_image(self.run.prepared.cohort.images[self.ids[row]].path), io.BytesIO()
        image.thumbnail((_SIDE, _SIDE))
        image.save(jpeg, "JPEG", quality=85)
        return Picture(self.ids[row], self.observed[row], jpeg.getvalue())
