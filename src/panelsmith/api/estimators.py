"""The whole procedure (quality control, screen, tuning, calibration) as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from panelsmith.arrays import Bools, Floats
from panelsmith.describe import posterior
from panelsmith.learners import registry
from panelsmith.learners.matrix import Matrix
from panelsmith.model.amounts import HIGH, LOW
from panelsmith.model.scorers import Additive
from panelsmith.options.amounts import Intervals
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.amounts.task import Amount
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.outcomes.survival.arrays import outcome_of_array
from panelsmith.outcomes.survival.task import TimeToEvent
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import ship
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem, Task, merit

_INPUT = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class _Panel(SelectorMixin, BaseEstimator):
    """What the three estimators share: tuning a panel on arrays, and scoring with it.

    Fitted attributes: ``features_`` (column numbers), ``setting_``, and for additive models
    ``coef_`` (per unit of each column, 0 outside the panel). For ``auto`` that only sums up a
    marker's curve, which is in ``scorer_``.
    """

    def _fit(self, x: Floats, y: Floats, task: Task, groups: Any, outputs: int = 1) -> None:
        """Tune the learners by cross-validation, and keep the best one fitted to all rows."""
        ids = pd.Index(getattr(self, "feature_names_in_", [f"x{j}" for j in range(x.shape[1])]))
        learners = registry.build_learners(
            task.family, self._options(), ids, outputs=outputs, n_samples=len(y)
        )
        seed = int(check_random_state(self.random_state).randint(2**31))
        problem = replace(Problem.plain(Matrix.of(x.T), y, task, seed), outputs=outputs)
        if groups is not None:
            check_consistent_length(y, groups)
            problem = replace(problem, groups=np.unique(groups, return_inverse=True)[1])
        strata = task.strata(y)
        needed = [1] if y.ndim == 2 else np.unique(strata)
        scarcest = min(len(np.unique(problem.groups[strata == k])) for k in needed)
        if scarcest < 2:
            raise ValueError(
                "Tuning needs 2 groups in each class, in each half of a target, or with events; "
                "got 1 sample or none."
            )
        rng = np.random.default_rng(seed)
        split = cross_validation(strata, problem.groups, min(self.folds, scarcest), rng)
        with workers(None if self.n_jobs == -1 else self.n_jobs or 1) as pool:
            tuned = posterior.in_full(ship(problem, split, learners, pool), pool)
        frozen = tuned.freeze()
        self.features_ = frozen.features.astype(int)
        self.scorer_ = frozen.scorer
        self.decision_ = cast(Any, tuned.decision)
        self.setting_ = f"{tuned.learner.name}, {tuned.learner.settings[tuned.setting]}"
        if isinstance(frozen.scorer, Additive):
            self.coef_ = np.zeros(x.shape[1])
            self.coef_[self.features_] = self.decision_.slope * np.array(frozen.scorer.weights)

    def _get_support_mask(self) -> Bools:
        """Mark the panel's columns, for ``get_support``, ``transform`` and their names."""
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.features_)

    def _scores(self, x: Any) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, x, reset=False, **_INPUT)
        return self.scorer_.score(x[:, self.features_].T.astype(float), np.empty((len(x), 0)))

    def _options(self) -> PanelOptions:
        return PanelOptions(
            model=self.model,
            top=self.top,
            max_panel=None if self.panel_size else self.max_panel,
            panel_size=self.panel_size,
            folds=self.folds,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class PanelClassifier(ClassifierMixin, _Panel):
    """Screen, fit, tune and calibrate on the rows given to ``fit``; parameters as in ``classify``.

    Cross-validating it is therefore nested. Of two classes, ``classes_[1]`` is the positive.

    It takes the models that ``classify`` takes for markers, and differs in this: it sees only
    arrays, so it masks no probes, logs no counts and finds no patients or duplicates; its
    threshold is 0.5, as scikit-learn expects; and ``bayes`` has its default prior.
    """

    def __init__(
        self,
        *,
        model: Any = "auto",
        top: int | None = None,
        max_panel: int | None = None,
        panel_size: int | None = None,
        folds: int = 5,
        threshold: str | float = 0.5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.top = top
        self.max_panel = max_panel
        self.panel_size = panel_size
        self.folds = folds
        self.threshold = threshold
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples with one value of ``groups`` stay together in the tuning folds."""
        X, y = validate_data(self, X, y, **_INPUT)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        names = tuple(str(k) for k in range(len(self.classes_)))
        if len(names) < 2:
            raise ValueError("y holds one class, and two are needed.")
        task: Task = Binary("1", "0", Threshold.parse(self.threshold))
        task, outputs = (Multiclass(names), len(names)) if len(names) > 2 else (task, 1)
        self._fit(X, codes.astype(float), task, groups, outputs)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Calibrated log-odds less the threshold's; for several classes, the softmax's inputs."""
        scores = self._scores(X)
        decision = self.decision_
        if scores.ndim == 2:
            return np.asarray(decision.slope * scores + decision.intercepts)
        return np.asarray(decision.slope * scores + decision.intercept - logit(decision.threshold))

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        columns = [f"probability_{k}" for k in range(len(self.classes_))]
        return np.asarray(self.decision_.apply(scores)[columns])

    def predict(self, X: Any) -> Any:
        scores = self._scores(X)
        return self.classes_[self.decision_.apply(scores)["call"].to_numpy(int)]


class PanelRegressor(RegressorMixin, _Panel):
    """The procedure of ``regress`` on the rows given to ``fit``; parameters as there.

    It sees only arrays, so it masks no probes, logs no counts and finds no patients or duplicates.
    """

    def __init__(
        self,
        *,
        model: Any = "auto",
        top: int | None = None,
        max_panel: int | None = None,
        panel_size: int | None = None,
        folds: int = 5,
        interval: float = 0.9,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.top = top
        self.max_panel = max_panel
        self.panel_size = panel_size
        self.folds = folds
        self.interval = interval
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples with one value of ``groups`` stay together in the tuning folds."""
        X, y = validate_data(self, X, y, y_numeric=True, **_INPUT)
        coverage = Intervals(interval=self.interval).interval
        y = y.astype(float)
        self._fit(X, y, Amount.of("y", y, coverage), groups)
        return self

    def predict(self, X: Any) -> Floats:
        scores = self._scores(X)
        return np.asarray(self.decision_.predict(scores))

    def predict_interval(self, X: Any) -> Floats:
        """The low and the high end of each sample's prediction interval: shape (samples, 2)."""
        scores = self._scores(X)
        return np.asarray(self.decision_.apply(scores)[[LOW, HIGH]])


class PanelCox(_Panel):
    """The procedure of ``survival`` on the rows given to ``fit``.

    ``y`` is an array with rows of (time, event), or a structured array with a boolean field and a
    time field, as scikit-survival makes them. For delayed entry, add a third column, or a field or
    a DataFrame's column named ``entry``. ``competing`` is the event code of a competing event, such
    as 2: the model is then Fine and Gray's, and ``predict_incidence`` gives its risks.

    It takes the models that ``survival`` takes, and differs in this: it sees only arrays, so it
    masks no probes, logs no counts and finds no patients or duplicates; it has no covariates;
    and ``subsets`` ranks by the C-index.
    """

    def __init__(
        self,
        *,
        model: Any = "auto",
        top: int | None = None,
        max_panel: int | None = 12,
        panel_size: int | None = None,
        competing: int | None = None,
        folds: int = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.top = top
        self.max_panel = max_panel
        self.panel_size = panel_size
        self.competing = competing
        self.folds = folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples with one value of ``groups`` stay together in the tuning folds."""
        X = validate_data(self, X, **_INPUT)
        y = outcome_of_array(y, self.competing)
        check_consistent_length(X, y)
        competing = None if self.competing is None else str(self.competing)
        self._fit(X, y, TimeToEvent(float(np.median(y[:, 0])), competing=competing), groups)
        return self

    def predict(self, X: Any) -> Floats:
        """The log hazard ratio against the median training patient."""
        scores = self._scores(X)
        return np.asarray(self.decision_.slope * scores)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The probability of being free of the event, of shape (samples, times)."""
        if self.competing is not None:
            raise ValueError(
                "With competing events the model predicts a cumulative incidence, not survival; "
                "use predict_incidence."
            )
        return self._spared(X, times)

    def predict_incidence(self, X: Any, times: Any) -> Floats:
        """The probability of the event by each time, of shape (samples, times)."""
        return 1 - self._spared(X, times)

    def _spared(self, X: Any, times: Any) -> Floats:
        """The probability of not having had the event by each time."""
        scores = self._scores(X)
        return np.column_stack([self.decision_.survival(scores, t) for t in np.atleast_1d(times)])

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        outcome = outcome_of_array(y, self.competing)
        tally = TimeToEvent(0.0).tally(outcome[None], self.predict(X)[None, None])
        return float(merit(tally).item())
