"""From ``--model`` to learners."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from panelsmith.cohort import as_list
from panelsmith.errors import InputError, listing
from panelsmith.learners import ensembles
from panelsmith.learners.adapter import Adapter
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import SharedPanel
from panelsmith.learners.distilled import Distilled
from panelsmith.learners.penalized import Ridge, Sparse
from panelsmith.learners.screen import KEEP_ALL, KEEP_NONE, TopScreen

CURVE_SIZES = (1, 2, 3, 5, 10, 20, 50)
_SMALL_PANEL_C = (0.1, 1.0, 10.0)


@dataclass(frozen=True)
class Recipe:
    """What every model of an analysis is built from; ``outputs`` is 1, or the number of classes."""

    screen: TopScreen
    max_panel: int | None = None
    c: tuple[float, ...] | None = None
    outputs: int = 1

    @property
    def narrow(self) -> TopScreen:
        """The screen of a model that chooses no features, so that the screen limits its panel."""
        limit = min(self.max_panel or self.screen.top, self.screen.top)
        return self.screen if limit == self.screen.top else replace(self.screen, top=limit)


Builder = Callable[[str, Recipe], Learner | list[Learner]]

LINEAR: dict[str, Builder] = {
    "lasso": lambda name, r: Sparse(name, r.screen, 1.0, r.max_panel, r.c),
    "elastic-net": lambda name, r: Sparse(name, r.screen, 0.5, r.max_panel, r.c),
    "ridge": lambda name, r: Ridge(name, r.screen, r.max_panel, r.c),
}
CLASSIFIERS = LINEAR | {
    "forest": lambda name, r: ensembles.forest(name, r.narrow),
    "svm": lambda name, r: ensembles.svm(name, r.narrow),
    "boosting": lambda name, r: ensembles.boosting(name, r.narrow),
}
COVARIATES_ALONE = Sparse("covariates", KEEP_NONE, c=(1.0,))


def learners_for(model: Any, recipe: Recipe, known: Mapping[str, Builder]) -> list[Learner]:
    """``model`` is names, a scikit-learn classifier, a ``Learner``, or a list of those."""
    items = as_list(model) if isinstance(model, str) else model
    learners: list[Learner] = []
    for item in items if isinstance(items, list | tuple) else [items]:
        if isinstance(item, str):
            name = item.strip().lower().replace("_", "-").replace("elasticnet", "elastic-net")
            if name not in known:
                raise InputError(f"--model {item!r} is unknown; choose from {listing(known, 20)}.")
            built = known[name](name, recipe)
            learners += built if isinstance(built, list) else [built]
        elif isinstance(item, Learner):
            learners.append(item)
        else:
            name = type(item).__name__
            taken = any(learner.name == name for learner in learners)
            learners.append(
                _adapted(f"{name} {len(learners) + 1}" if taken else name, recipe, item)
            )
    if not learners:
        raise InputError(f"--model is empty; choose from {listing(known, 20)}.")
    if recipe.max_panel and recipe.outputs > 1:
        learners = [_shared(one, recipe.max_panel, recipe.outputs) for one in learners]
    return list(dict.fromkeys(learners))


def by_size(learners: list[Learner], n_features: int, outputs: int) -> dict[int, list[Learner]]:
    """The penalised learners again under each limit of the panel-size curve."""
    own = [one.chooser if isinstance(one, SharedPanel) else one for one in learners]
    penalised = [one for one in own if isinstance(one, Sparse | Ridge | Distilled)]
    if not penalised:
        return {}
    limits = [getattr(one, "max_panel", None) or 1 for one in learners]
    most = min(n_features, penalised[0].screen.top)
    return {
        size: [
            _shared(one, size, outputs) if outputs > 1 else replace(one, max_panel=size)
            for one in penalised
        ]
        for size in sorted({min(size, most) for size in (*CURVE_SIZES, *limits)})
    }


def strengths(c: Any) -> tuple[float, ...] | None:
    """The values of ``--c``."""
    try:
        values = tuple(sorted(float(value) for value in as_list(c)))
        if all(1e-9 <= value <= 1e9 for value in values):
            return values or None
    except ValueError:
        pass
    raise InputError(f"--c must be positive numbers, such as 0.1,1,10; got {c!r}.")


def _adapted(name: str, recipe: Recipe, estimator: Any) -> Adapter:
    scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    if isinstance(estimator, type) or not (scores and hasattr(estimator, "get_params")):
        raise InputError(
            "model must be a name, or an instance of a scikit-learn classifier that has "
            f"decision_function or predict_proba; got {estimator!r}."
        )
    return Adapter(name, recipe.narrow, [estimator])


def _shared(learner: Learner, size: int, outputs: int) -> SharedPanel:
    """Each class asks for a little over its share, since some will ask for the same markers."""
    wishes = -(-size // outputs) + 1
    if isinstance(learner, Sparse | Ridge):
        final = Ridge(learner.name, KEEP_ALL, c=_SMALL_PANEL_C)
        return SharedPanel(
            learner.name, learner.screen, replace(learner, max_panel=wishes), final, size
        )
    chooser = Sparse(learner.name, learner.screen, max_panel=wishes)
    return SharedPanel(learner.name, learner.screen, chooser, learner, size)
