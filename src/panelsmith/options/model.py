"""Options of the model that is fitted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from panelsmith.options.declaration import Options, one_of, option, switch, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Estimator, Rules


@dataclass(frozen=True, kw_only=True)
class Modelling(Options):
    heading = "Model"

    model: str | Estimator | Sequence[str | Estimator] | None = option(
        "NAME[,NAME]",
        "auto (default), pairs, lasso, elastic-net, ridge, forest, svm, boosting, bayes; "
        "for regress the same but svm and bayes; "
        "for survival auto (default), pairs, distilled, lasso, elastic-net, ridge, subsets; "
        "for images pretrained (default, if installed), cnn.",
    )
    max_panel: int | None = option(
        "N",
        "The largest panel; 0 is no limit (auto and pairs: 20, or 10 a class; survival: 12).",
        check=whole(0),
        applies=("markers",),
        first=True,
    )
    """Several classes, or several data types, count together. For ``forest``, ``svm``, ``boosting``
    and ``bayes`` the limit narrows the screen. ``ridge`` then gives a lasso panel that is fitted to
    the ridge score.
    """
    panel_size: int | None = option(
        "N",
        "For auto: exactly N markers, filled up with those that have not earned their place.",
        check=whole(1),
        applies=("markers", "some models"),
    )
    top: int | None = option(
        "K",
        "How many features the screen keeps (2,000; auto 1,000; pairs and sparse Cox 200).",
        check=whole(1),
        applies=("markers",),
    )
    c: str | float | Sequence[float] | None = option(
        "C[,C]",
        "Fixed penalties, as scikit-learn's C, for lasso, elastic-net or ridge.",
        applies=("markers", "some models"),
    )
    """If a fit does not converge at one penalty, the last larger penalty that did stands in for it,
    with a warning.
    """
    linear_covariates: bool = switch(
        "Keep numeric covariates straight; by default they bend in large cohorts.",
        applies=("markers",),
    )
    """A numeric covariate otherwise enters as straight lines joined at up to three of its
    quantiles. Each term needs 20 patients of the smaller class, or 20 events.
    """

    @property
    def asked_panel(self) -> int | None:
        """The limit on the panel that was asked for, if any; 0 is none."""
        return self.panel_size or self.max_panel

    @property
    def counts_pairs(self) -> bool:
        """Whether ``pairs`` is among the models."""
        asked = self.model if isinstance(self.model, list | tuple) else [self.model]
        names = ",".join(each for each in asked if isinstance(each, str)).lower().split(",")
        return "pairs" in map(str.strip, names)


@dataclass(frozen=True, kw_only=True)
class Updating(Options):
    heading = "Model"

    keep_weights: bool = switch(
        "Keep the markers' weights, and learn only the calibration and the cut-off again.",
        first=True,
    )


@dataclass(frozen=True, kw_only=True)
class Priors(Options):
    heading = "Model"

    prior: Rules | None = option(
        "PRIOR",
        "For bayes: horseshoe (default), normal or FEATURE=normal(1,0.5).",
        applies=("markers", "some models", "two classes"),
        repeatable=True,
    )
    """A coefficient is the change in log-odds for one SD of its feature. The regularised horseshoe
    expects a few features to matter, and shrinks the rest. ``normal`` is ``normal(0,2.5)``. A
    feature with a prior of its own must still pass the screen. The inner folds choose among several
    common priors, and the report also compares them by PSIS-LOO.
    """


@dataclass(frozen=True, kw_only=True)
class SubsetRanking(Options):
    heading = "Model"

    rank_by: Literal["c-index", "auc"] | None = option(
        "c-index|auc",
        "What ranks the combinations of --model subsets (c-index).",
        check=one_of("c-index", "auc"),
        applies=("some models",),
    )
