"""Every model that ``--model`` can name, and the one place where learners are built."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort import as_list
from panelsmith.errors import InputError, listing
from panelsmith.learners import bayes, ensembles, pairs
from panelsmith.learners.adapter import Adapter
from panelsmith.learners.auto import Auto
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import SharedPanel
from panelsmith.learners.distilled import Distilled
from panelsmith.learners.families import Cox, Family, Gaussian, Logistic
from panelsmith.learners.penalized import Ridge, Sparse
from panelsmith.learners.screen import KEEP_ALL, KEEP_NONE, TopScreen
from panelsmith.learners.subsets import Subsets
from panelsmith.learners.unlimited import Unlimited
from panelsmith.options.commands import PanelOptions
from panelsmith.options.declaration import flag
from panelsmith.options.features import Contrast
from panelsmith.options.model import Priors, SubsetRanking

CURVE_SIZES = (1, 2, 3, 5, 10, 20, 50)  # of panel, on the curve of performance by size
COVARIATES_ALONE = Sparse("covariates", KEEP_NONE, c=(1.0,))

_WIDE_SCREEN = 2_000  # as in the published methylation study
_SPARSE_COX_SCREEN = 200  # events are few, and a sparse Cox model drowns in more
_SIGNATURE_SIZE = 12  # the largest of the published survival signatures
_AUTO_SCREEN = 1_000  # a longer shortlist gives a small panel nothing but work
_SMALL_PANEL = 20  # markers, which one multiplex assay can hold
_SMALL_PANEL_PER_CLASS = 10  # markers, where there are several classes
_MOST_CLASSES_PER_MARKER = 7  # a smaller panel is not worth a point on the size curve
_MOST_SVM = 10_000  # samples; its 48 fits take minutes there, and four times as long at twice that
_SMALL_PANEL_C = (0.1, 1.0, 10.0)  # the ridge penalties, as C, of the classes' shared panel


@dataclass(frozen=True, eq=False)
class LearnerSpec:
    """What a model is built from.

    ``outputs`` is 1, or the number of classes; ``ids`` name the features; ``adjusted`` says
    whether there are covariates.
    """

    name: str
    screen: TopScreen
    max_panel: int | None
    outputs: int
    ids: pd.Index
    adjusted: bool
    options: PanelOptions

    @property
    def c(self) -> tuple[float, ...] | None:
        return strengths(self.options.c)

    @property
    def narrow(self) -> TopScreen:
        """The screen of a model that chooses no features, so that the screen limits its panel."""
        limit = min(self.max_panel or self.screen.top, self.screen.top)
        return self.screen if limit == self.screen.top else replace(self.screen, top=limit)


@dataclass(frozen=True)
class MenuItem:
    """A row of the registry: ``top`` is its default screen, and ``uses`` its own options.

    A ``small`` model limits its panel by default, even where its menu does not. One whose time
    is not in line with the cohort's size has ``most_samples``.
    """

    build: Callable[[LearnerSpec], Sequence[Learner]]
    top: int = _WIDE_SCREEN
    uses: tuple[str, ...] = ()
    small: bool = False
    most_samples: int | None = None


@dataclass(frozen=True)
class Menu:
    """The models of one family of outcomes, and the defaults among them.

    ``with_c`` is the default where ``--c`` is given, and ``estimators`` the kind of scikit-learn
    estimator that may stand for a model, if any.
    """

    models: Mapping[str, MenuItem]
    default: str = "auto"
    with_c: str | None = None
    max_panel: int | None = None
    estimators: str | None = None

    def limit(self, model: MenuItem, asked: int | None, outputs: int) -> int | None:
        """Return the largest panel, if there is a limit."""
        if asked is not None:
            return asked or None
        if self.max_panel or not model.small:
            return self.max_panel
        return _SMALL_PANEL if outputs == 1 else _SMALL_PANEL_PER_CLASS * outputs


def _auto(spec: LearnerSpec) -> list[Learner]:
    if spec.max_panel:
        # A list that was picked beforehand is the panel, whatever these samples say of each marker.
        filled = bool(spec.options.panel_size or spec.options.chosen_on)
        return [Auto(spec.name, spec.screen, spec.max_panel, spec.adjusted, filled)]
    return [Unlimited(spec.name, _widened(spec.screen, spec.options), spec.adjusted)]


def _widened(screen: TopScreen, options: PanelOptions) -> TopScreen:
    """Return the screen of a model without a limit, which by default keeps more features."""
    top = options.top or _WIDE_SCREEN
    return screen if screen.top == top else replace(screen, top=top)


def _lasso(spec: LearnerSpec) -> list[Learner]:
    return [Sparse(spec.name, spec.screen, 1.0, spec.max_panel, spec.c)]


def _elastic_net(spec: LearnerSpec) -> list[Learner]:
    return [Sparse(spec.name, spec.screen, 0.5, spec.max_panel, spec.c)]


def _ridge(spec: LearnerSpec) -> list[Learner]:
    return [Ridge(spec.name, spec.screen, spec.max_panel, spec.c)]


def _bayes(spec: LearnerSpec) -> list[Learner]:
    return [*bayes.with_priors(spec.options.part(Priors).prior, spec.ids, spec.narrow)]


def _subsets(spec: LearnerSpec) -> list[Learner]:
    rank_by = spec.options.part(SubsetRanking).rank_by or "c-index"
    return [
        Subsets(spec.name, spec.screen, spec.max_panel or _SIGNATURE_SIZE, rank_by, spec.adjusted)
    ]


def _pairs(spec: LearnerSpec) -> list[Learner]:
    if spec.max_panel == 1:
        raise InputError("--model pairs needs room for two markers; raise --max-panel.")
    limit = spec.max_panel or spec.screen.top
    return [pairs.TopScoringPairs(spec.name, spec.screen, limit, gated=not spec.options.chosen_on)]


_PAIRS = MenuItem(_pairs, pairs.TOP, small=True)
_AUTO = MenuItem(_auto, _AUTO_SCREEN, uses=("panel_size",), small=True)

MENUS: dict[type[Family], Menu] = {
    Logistic: Menu(
        {
            "auto": _AUTO,
            "pairs": _PAIRS,
            "lasso": MenuItem(_lasso, uses=("c",)),
            "elastic-net": MenuItem(_elastic_net, uses=("c",)),
            "ridge": MenuItem(_ridge, uses=("c",)),
            "forest": MenuItem(lambda spec: [ensembles.forest(spec.name, spec.narrow)]),
            "svm": MenuItem(
                lambda spec: [ensembles.svm(spec.name, spec.narrow)], most_samples=_MOST_SVM
            ),
            "boosting": MenuItem(lambda spec: [ensembles.boosting(spec.name, spec.narrow)]),
            "bayes": MenuItem(_bayes, bayes.TOP, uses=("prior",)),
        },
        with_c="lasso",
        estimators="classifier",
    ),
    Gaussian: Menu(
        {
            "auto": _AUTO,
            "pairs": _PAIRS,
            "lasso": MenuItem(_lasso, uses=("c",)),
            "elastic-net": MenuItem(_elastic_net, uses=("c",)),
            "ridge": MenuItem(_ridge, uses=("c",)),
            "forest": MenuItem(lambda spec: [ensembles.regression_forest(spec.name, spec.narrow)]),
            "boosting": MenuItem(
                lambda spec: [ensembles.regression_boosting(spec.name, spec.narrow)]
            ),
        },
        with_c="lasso",
        estimators="regressor",
    ),
    Cox: Menu(
        {
            "auto": _AUTO,
            "pairs": _PAIRS,
            "lasso": MenuItem(_lasso, _SPARSE_COX_SCREEN, uses=("c",)),
            "elastic-net": MenuItem(_elastic_net, _SPARSE_COX_SCREEN, uses=("c",)),
            "ridge": MenuItem(_ridge, uses=("c",)),
            "distilled": MenuItem(
                lambda spec: [Distilled(spec.name, spec.screen, spec.max_panel, spec.adjusted)]
            ),
            "subsets": MenuItem(_subsets, _SPARSE_COX_SCREEN, uses=("rank_by",)),
        },
        max_panel=_SIGNATURE_SIZE,
    ),
}


def menu_of(family: Family) -> Menu:
    return MENUS[type(family)]


def build_learners(
    family: Family,
    options: PanelOptions,
    ids: pd.Index,
    *,
    outputs: int = 1,
    adjusted: bool = False,
    signs: Ints | None = None,
    n_samples: int = 0,
) -> list[Learner]:
    """Build the learners that ``options`` ask for; ``signs`` is as in ``TopScreen``."""
    menu = menu_of(family)
    min_delta = options.part(Contrast).min_delta
    screens: dict[int, TopScreen] = {}  # learners that share a screen share its work
    learners: list[Learner] = []
    for name, model in _chosen(menu, options).items():
        if model.most_samples and n_samples > model.most_samples:
            raise InputError(
                f"--model {name} takes at most {model.most_samples:,} samples, since its time "
                f"grows with their square; there are {n_samples:,}. Use auto or boosting."
            )
        top = options.top or max(model.top, options.panel_size or 0)
        screen = screens.setdefault(top, TopScreen(top, options.fdr, min_delta, signs))
        limit = menu.limit(model, options.asked_panel, outputs)
        recipe = LearnerSpec(name, screen, limit, outputs, ids, adjusted, options)
        for one in model.build(recipe):
            learners.append(_shared(one, limit, outputs) if limit and outputs > 1 else one)
    return list(dict.fromkeys(learners))


def largest_panel(family: Family, options: PanelOptions, outputs: int) -> int | None:
    """Return the most markers that any of the chosen models may have, if all have a limit."""
    menu = menu_of(family)
    limits = [
        menu.limit(one, options.asked_panel, outputs) for one in _chosen(menu, options).values()
    ]
    return None if None in limits else max(filter(None, limits))


def without_limit(
    family: Family, options: PanelOptions, learners: list[Learner], *, adjusted: bool
) -> list[Learner]:
    """Build what ``--model auto --max-panel 0`` would fit, unless ``learners`` are just that."""
    screen = learners[0].screen
    if not isinstance(screen, TopScreen) or all(isinstance(one, Unlimited) for one in learners):
        return []
    return [Unlimited("auto", _widened(screen, options), adjusted)]


def check_model(family: Family, options: PanelOptions) -> None:
    """Refuse a wrong ``--model``, or an option that it would not use, before any work."""
    _chosen(menu_of(family), options)
    if options.panel_size and options.max_panel and options.panel_size > options.max_panel:
        raise InputError("--panel-size is over the limit of --max-panel; give one of the two.")
    strengths(options.c)


def _chosen(menu: Menu, options: PanelOptions) -> dict[str, MenuItem]:
    """Read ``options.model``: names, a scikit-learn estimator, a ``Learner``, or a list."""
    default = menu.with_c if menu.with_c and options.c is not None else menu.default
    asked: Any = default if options.model is None else options.model
    items = as_list(asked) if isinstance(asked, str) else asked
    choices = listing(menu.models, 20)
    chosen: dict[str, MenuItem] = {}
    for item in items if isinstance(items, list | tuple) else [items]:
        if isinstance(item, str):
            name = item.strip().lower().replace("_", "-").replace("elasticnet", "elastic-net")
            if name not in menu.models:
                raise InputError(f"--model {item!r} is unknown; choose from {choices}.")
            chosen[name] = menu.models[name]
        elif menu.estimators:
            name = type(item).__name__
            own = _users_own(item, menu.estimators)
            chosen[f"{name} {len(chosen) + 1}" if name in chosen else name] = own
        else:
            raise InputError(f"For this outcome, model must name some of {choices}.")
    if not chosen:
        raise InputError(f"--model is empty; choose from {choices}.")
    for each in options.given("some models"):
        if not any(each.name in model.uses for model in chosen.values()):
            users = [name for name, model in menu.models.items() if each.name in model.uses]
            raise InputError(f"{flag(each.name)} needs --model {' or '.join(users)}.")
    return chosen


def by_size(learners: list[Learner], n_features: int, outputs: int) -> dict[int, list[Learner]]:
    """Return the penalised learners again for each point of the panel-size curve.

    The default panel is filled to each size, so that the curve shows what more markers would give.
    """
    own = [one.chooser if isinstance(one, SharedPanel) else one for one in learners]
    own = [_limited(one) if isinstance(one, Unlimited) else one for one in own]
    own = [replace(one, filled=True) if isinstance(one, Auto) else one for one in own]
    penalised = [one for one in own if isinstance(one, Auto | Sparse | Ridge | Distilled)]
    if not penalised:
        return {}
    limits = [getattr(one, "max_panel", None) or 1 for one in learners]
    most = min(n_features, penalised[0].screen.top)
    sizes = [size for size in CURVE_SIZES if size * _MOST_CLASSES_PER_MARKER >= outputs]
    return {
        size: [
            _shared(one, size, outputs) if outputs > 1 else replace(one, max_panel=size)
            for one in penalised
        ]
        for size in sorted({min(size, most) for size in (*sizes, *limits)})
    }


def _limited(learner: Unlimited) -> Auto:
    """Return the default small panel that stands for a model without a limit on the size curve."""
    return Auto(learner.name, learner.screen, _SMALL_PANEL, learner.adjusted)


def strengths(c: Any) -> tuple[float, ...] | None:
    """Read the values of ``--c``, in rising order."""
    try:
        values = tuple(sorted(float(value) for value in as_list(c)))
        if all(1e-9 <= value <= 1e9 for value in values):
            return values or None
    except ValueError:
        pass
    raise InputError(f"--c must be positive numbers, such as 0.1,1,10; got {c!r}.")


def _users_own(estimator: Any, kind: str) -> MenuItem:
    """Wrap a user's own learner or estimator; ``kind`` is "classifier" or "regressor"."""
    if isinstance(estimator, Learner):
        return MenuItem(lambda _: [estimator])
    classifies = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    scores = classifies
    needs = "decision_function or predict_proba"
    if kind == "regressor":
        scores = hasattr(estimator, "predict") and not classifies
        needs = "predict"
    if isinstance(estimator, type) or not (scores and hasattr(estimator, "get_params")):
        raise InputError(
            f"model must be a name, or an instance of a scikit-learn {kind} that has {needs}; "
            f"got {estimator!r}."
        )
    return MenuItem(lambda spec: [Adapter(spec.name, spec.narrow, [estimator])])


def _shared(learner: Learner, size: int, outputs: int) -> SharedPanel:
    """Limit a learner to ``size`` markers for all classes together.

    Each class asks for a little over its share, since some will ask for the same markers.
    """
    per_class = -(-size // outputs) + 1
    if isinstance(learner, Auto):
        asking = replace(learner, max_panel=min(size, 2 * per_class))
        each = replace(learner, max_panel=min(size, max(2 * per_class, _SMALL_PANEL)), gated=False)
        return SharedPanel(learner.name, learner.screen, asking, each, size)
    if isinstance(learner, pairs.TopScoringPairs):
        chooser = replace(learner, max_panel=per_class)
        return SharedPanel(
            learner.name, learner.screen, chooser, replace(learner, gated=False), size
        )
    if isinstance(learner, Sparse | Ridge):
        final = Ridge(learner.name, KEEP_ALL, c=_SMALL_PANEL_C)
        return SharedPanel(
            learner.name, learner.screen, replace(learner, max_panel=per_class), final, size
        )
    lasso = Sparse(learner.name, learner.screen, max_panel=per_class)
    return SharedPanel(learner.name, learner.screen, lasso, learner, size)
