"""From ``--model`` to learners."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from panelsmith.cohort import as_list
from panelsmith.errors import InputError, listing
from panelsmith.learners.adapter import Adapter
from panelsmith.learners.base import Learner
from panelsmith.learners.blend import Blend
from panelsmith.learners.penalized import Ridge, Sparse
from panelsmith.learners.screen import KEEP_NONE, TopScreen

CURVE_SIZES = (1, 2, 3, 5, 10, 20, 50)


@dataclass(frozen=True)
class Recipe:
    """What every model of an analysis is built from."""

    screen: TopScreen
    max_panel: int | None
    c: tuple[float, ...] | None


Builder = Callable[[str, Recipe], Learner]

LINEAR: dict[str, Builder] = {
    "lasso": lambda name, r: Sparse(name, r.screen, 1.0, r.max_panel, r.c),
    "elastic-net": lambda name, r: Sparse(name, r.screen, 0.5, r.max_panel, r.c),
    "ridge": lambda name, r: Ridge(name, r.screen, r.max_panel, r.c),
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
            learners.append(known[name](name, recipe))
        elif isinstance(item, Learner):
            learners.append(item)
        else:
            name = type(item).__name__
            taken = any(learner.name == name for learner in learners)
            learners.append(adapted(f"{name} {len(learners) + 1}" if taken else name, recipe, item))
    if not learners:
        raise InputError(f"--model is empty; choose from {listing(known, 20)}.")
    return list(dict.fromkeys(learners))


def adapted(name: str, recipe: Recipe, estimator: Any) -> Adapter:
    """An estimator chooses no features, so its panel is limited by the screen."""
    scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    if isinstance(estimator, type) or not (scores and hasattr(estimator, "get_params")):
        raise InputError(
            "model must be a name, or an instance of a scikit-learn classifier that has "
            f"decision_function or predict_proba; got {estimator!r}."
        )
    return Adapter(name, capped(recipe), estimator)


def capped(recipe: Recipe) -> TopScreen:
    limit = recipe.max_panel
    return (
        replace(recipe.screen, top=limit) if limit and limit < recipe.screen.top else recipe.screen
    )


def by_size(learners: list[Learner], n_features: int) -> dict[int, list[Learner]]:
    """The penalised learners again under each limit of the panel-size curve."""
    penalised = [one for one in learners if isinstance(one, Sparse | Ridge | Blend)]
    if not penalised:
        return {}
    most = min(n_features, penalised[0].screen.top)
    sizes = {min(size, most) for size in (*CURVE_SIZES, penalised[0].max_panel or 1)}
    return {size: [replace(one, max_panel=size) for one in penalised] for size in sorted(sizes)}


def strengths(c: Any) -> tuple[float, ...] | None:
    """The values of ``--c``."""
    try:
        values = tuple(sorted(float(value) for value in as_list(c)))
        if all(1e-9 <= value <= 1e9 for value in values):
            return values or None
    except ValueError:
        pass
    raise InputError(f"--c must be positive numbers, such as 0.1,1,10; got {c!r}.")
