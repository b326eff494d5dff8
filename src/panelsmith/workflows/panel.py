"""What ``classify`` and ``survival`` share: validating a procedure and shipping its panel."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.cohort import as_list, find_column
from panelsmith.errors import NotEstimableError, Notice
from panelsmith.learners.base import Learner
from panelsmith.learners.matrix import MAX_MISSING
from panelsmith.learners.screen import TopScreen, usable_features
from panelsmith.model.panel_model import PanelModel, Profile, hashed
from panelsmith.parallel import Pool
from panelsmith.results.common import FoldScore, Permutation, Procedure, SizePoint
from panelsmith.validation import intervals, permutation
from panelsmith.validation.estimate import Estimate, Metrics
from panelsmith.validation.permutation import Reruns
from panelsmith.validation.task import merit
from panelsmith.validation.validator import Validation
from panelsmith.workflows import models, posterior
from panelsmith.workflows.features import category_levels
from panelsmith.workflows.grouping import patient_columns
from panelsmith.workflows.markers import associations
from panelsmith.workflows.options import Options
from panelsmith.workflows.planning import Plan
from panelsmith.workflows.preparation import Prepared
from panelsmith.workflows.studies import describe_studies, require_umap
from panelsmith.workflows.subgroups import subgroups

_MOST_FREQUENCIES = 50


class PanelRun:
    """One procedure, validated; the parts of its result are worked out as they are asked for."""

    def __init__(
        self,
        prepared: Prepared,
        plan: Plan,
        learners: list[Learner],
        options: Options,
        pool: Pool,
    ) -> None:
        self.prepared, self.plan, self.learners, self.options = prepared, plan, learners, options
        self.problem, self.pool = prepared.problem, pool
        self.headline = self.problem.task.headline
        self.subgroup_columns = [
            find_column(prepared.samples, name, "--subgroup") for name in as_list(options.subgroup)
        ]
        if plan.kind == "study" and prepared.study not in self.subgroup_columns:
            self.subgroup_columns.append(str(prepared.study))
        if options.umap:
            require_umap()
        self.n_usable = len(usable_features(prepared.x))
        if not self.n_usable:
            raise NotEstimableError(
                f"No feature is usable: each is constant, or missing in over {MAX_MISSING:.0%} "
                "of the samples. Check the data and --features."
            )
        self.sized = models.by_size(learners, self.n_usable, self.problem.outputs)
        beside = [one for capped in self.sized.values() for one in capped]
        beside += [models.COVARIATES_ALONE] * bool(prepared.covariates)
        self.validation = Validation(self.problem, plan.splits, learners + beside, pool)
        self.shipped = posterior.in_full(self.validation.shipped(learners), pool)
        self.frozen = self.shipped.freeze()
        self.fold_models = self.validation.fold_models(learners)
        held = self.validation.predictions(learners)
        self.held = posterior.with_bounds(held, self.validation, self.fold_models)
        self.fold_panels = {key: one.freeze().features for key, one in self.fold_models.items()}
        if self.headline not in self.metrics:
            raise NotEstimableError(
                "No test fold holds outcomes that can be compared with each other. Use --split cv "
                "or a larger --test-size; if each study or group has one outcome, nothing can "
                "tell the outcome from the study."
            )

    @cached_property
    def metrics(self) -> Metrics:
        """The whole model's, and with covariates the headline's ``_panel`` and ``_clinical``."""
        return self._metrics(self.validation, self.learners)

    @cached_property
    def clinical(self) -> pd.DataFrame:
        return self.validation.predictions([models.COVARIATES_ALONE])

    @cached_property
    def gain(self) -> Estimate | None:
        """What the markers add to the covariates, if there are any."""
        if not self.prepared.covariates:
            return None
        whole, alone = (intervals.measure(self.problem, h) for h in (self.held, self.clinical))
        return intervals.difference(whole[self.headline], alone[self.headline])

    @cached_property
    def observed(self) -> Reruns:
        return Reruns.of(self.validation.nests[0], self.learners)

    @cached_property
    def frequencies(self) -> dict[int, float]:
        """The share of the outer folds' panels that hold each feature, the commonest first."""
        counts = Counter(int(j) for panel in self.fold_panels.values() for j in panel)
        order = sorted(counts, key=lambda j: (-counts[j], self.problem.x.rank[j]))
        return {j: counts[j] / len(self.fold_panels) for j in order}

    def reruns(self, analyses: int = 1) -> Iterator[Reruns]:
        split, n = self.plan.splits[0], self.options.permutations
        if n is None:
            n = permutation.default_count(self.problem, split, self.learners, analyses)
        return permutation.permute(self.problem, split, self.learners, n, self.pool)

    def permutation_test(self, merits: list[Any]) -> Permutation:
        null, observed = np.concatenate([np.empty(0), *merits]), float(self.observed.merit[0])
        mean = float(null.mean()) if len(null) else None
        p = permutation.p_value(observed, null)
        return Permutation(len(null), p, mean, observed, null.round(5).tolist())

    def model(self) -> PanelModel:
        prepared = self.prepared
        return PanelModel(
            assay=prepared.data.assay,
            platform=prepared.data.platform,
            simulated=prepared.data.simulated,
            features=list(prepared.ids[self.frozen.features]),
            covariates=prepared.covariates,
            levels=category_levels(prepared.cohort, prepared.samples, self.frozen.features),
            learner=self.shipped.learner.name,
            scorer=self.frozen.scorer,
            decision=self.shipped.decision,
            harmonizer=prepared.harmonizer,
            harmonized=list(prepared.ids[prepared.x.in_id_order(prepared.x.features)])
            if prepared.harmonizer
            else [],
            batch=prepared.batch if prepared.harmonizer else None,
            library=prepared.library,
            profile=self._profile(),
            trained_on=sorted(self._trained_on()),
        )

    def predictions(self, outcome: dict[str, Any]) -> pd.DataFrame:
        """``predictions.tsv``; ``outcome`` holds the observed columns, for all rows."""
        held = self.held.sort_values(["repeat", "row"], ignore_index=True)
        rows, ids = held["row"].to_numpy(), self.prepared.samples.index
        first_of_group = np.unique(self.problem.groups, return_index=True)[1]
        front = {
            "sample": ids[rows],
            "group": ids[first_of_group][self.problem.groups[rows]],
            "repeat": held["repeat"] + 1,
            "fold": held["fold"].map(self._fold_numbers),
        } | {name: np.asarray(values)[rows] for name, values in outcome.items()}
        internal = ["row", "repeat", "fold", "trained", "score"]
        return pd.DataFrame(front).join(held.drop(columns=internal, errors="ignore"))

    def parts(self) -> dict[str, Any]:
        """The fields of ``PanelAnalysis`` that need nothing but the validation."""
        several = len(self.learners) > 1
        frequent = list(self.frequencies.items())[:_MOST_FREQUENCIES]
        return {
            "procedure": self._procedure(),
            "metrics": self.metrics,
            "optimistic": self._optimistic(),
            "gain": self.gain,
            "folds": list(self._fold_scores()),
            "comparison": {one.name: self._score([one]) for one in self.learners if several},
            "size_curve": [SizePoint(k, self._score(among)) for k, among in self.sized.items()],
            "subgroups": list(
                subgroups(
                    self.problem,
                    self.held,
                    self.prepared.samples,
                    self.subgroup_columns,
                    intervals.estimates,
                )
            ),
            "studies": describe_studies(self.prepared, self.options.umap),
            "selection_frequency": {self.prepared.ids[j]: share for j, share in frequent},
        }

    def cautions(self, test: Permutation) -> list[Notice]:
        notices = [*self.prepared.notices, *self.plan.notices]
        beaten = self.gain.low > 0 if self.gain else self.metrics[self.headline].low > 0.5
        if not len(self.frozen.features):
            message = "No feature passed the screen and the penalty, so there is no panel."
            notices.append(Notice("no-panel", message))
        elif (test.p > 0.05) if test.p is not None and test.n >= 19 else not beaten:
            than = "the covariates alone" if self.prepared.covariates else "chance"
            message = f"The markers were not shown to do better than {than}; do not rely on them."
            if self.prepared.cohort.images:
                message = "The model was not shown to do better than chance; do not rely on it."
            notices.append(Notice("no-signal", message))
        if empty := sum(not len(panel) for panel in self.fold_panels.values()):
            message = (
                f"{empty} of {len(self.fold_panels)} folds found no marker; they count in the "
                "estimate as models without markers."
            )
            notices.append(Notice("empty-folds", message))
        return notices

    def _trained_on(self) -> set[str]:
        patients = patient_columns(self.prepared.samples, None)["TCGA patient"].dropna()
        return set(hashed([*self.prepared.samples.index, *patients]))

    def _optimistic(self) -> Metrics:
        leaky = self.validation.leaky(self.learners, self.prepared.x)
        return self._metrics(leaky, leaky.learners)

    def _profile(self) -> Profile:
        x, panel = self.prepared.x, self.frozen.features
        _, means, sds = x.standardized(panel)
        effects = associations(self.problem, x, panel)
        return Profile(*(np.round(each, 6).tolist() for each in (means, sds, effects)))

    @cached_property
    def _fold_numbers(self) -> dict[int, int]:
        return {fold: k for k, (fold,) in enumerate(self.plan.splits[0].tested, 1)}

    def _metrics(self, validation: Validation, among: list[Learner]) -> Metrics:
        held = validation.predictions(among)
        metrics, key = intervals.estimates(self.problem, held), self.headline
        if self.prepared.covariates and key in metrics:
            alone = validation.predictions(among, markers_only=True)
            metrics[f"{key}_panel"] = intervals.estimates(self.problem, alone)[key]
            metrics[f"{key}_clinical"] = intervals.estimates(self.problem, self.clinical)[key]
        return metrics

    def _score(self, among: list[Learner]) -> Estimate:
        held = self.validation.predictions(among)
        return intervals.estimates(self.problem, held)[self.headline]

    def _fold_scores(self) -> Iterator[FoldScore]:
        for (repeat, fold), tuned in self.fold_models.items():
            scores, tally = self.validation.nests[repeat].held_out(fold, self.learners)
            yield FoldScore(
                repeat=repeat + 1,
                fold=self._fold_numbers[fold],
                name=self.plan.names.get(fold),
                n=scores.shape[1],
                score=float(merit(tally)[0]) if tally[..., 1::2].any() else None,
                model=tuned.learner.name,
                setting=tuned.learner.settings[tuned.setting],
                panel_size=len(self.fold_panels[repeat, fold]),
            )

    def _procedure(self) -> Procedure:
        learner, split = self.shipped.learner, self.plan.splits[0]
        screen = learner.screen
        if not isinstance(screen, TopScreen):
            screen = TopScreen(screen.top)
        return Procedure(
            models=[one.name for one in self.learners],
            chosen_model=learner.name,
            chosen_setting=learner.settings[self.shipped.setting],
            n_settings=sum(len(one.settings) for one in self.learners),
            screen=self.problem.task.family.statistic,
            top=screen.top,
            fdr=screen.fdr,
            min_delta=screen.min_delta,
            background=screen.signs is not None,
            max_missing=MAX_MISSING,
            min_sd=self.problem.x.min_sd,
            harmonize=self.prepared.harmonizer.method if self.prepared.harmonizer else None,
            batch=self.prepared.batch if self.prepared.harmonizer else None,
            min_mean=self.problem.harmonizing.min_mean if self.problem.harmonizing else None,
            n_usable=self.n_usable,
            max_panel=self.options.max_panel or None,
            covariates=[covariate.name for covariate in self.prepared.covariates],
            split=self.plan.kind,
            folds=split.n_folds,
            repeats=len(self.plan.splits),
            n_test=int((split.test >= 0).sum()) if self.plan.kind == "holdout" else None,
            grouped_by=self.prepared.grouped_by,
        )
