"""scikit-learn's forest, support vector machine and boosting, exported to plain arrays."""

from functools import partial
from typing import Any

import numpy as np

from panelsmith.learners.adapter import Adapter
from panelsmith.learners.base import Screen
from panelsmith.model.ensembles import Kernel, TreeOutput, Trees

_SVM_C = (0.3, 3.0, 30.0)  # the inverse penalties to choose from
_BOOSTING = "150 gradient-boosted trees of depth 3"


def forest(name: str, screen: Screen) -> Adapter:
    from panelsmith.learners.forest import Forest

    estimator = Forest("sqrt", balanced=True)
    words = "a random forest of 200 trees on class-balanced bootstrap samples"
    return Adapter(name, screen, [estimator], ["200 trees"], export_forest, described=words)


def boosting(name: str, screen: Screen) -> Adapter:
    from sklearn.ensemble import GradientBoostingClassifier

    estimator = GradientBoostingClassifier(n_estimators=150, max_features="sqrt", subsample=0.7)
    return Adapter(
        name, screen, [estimator], ["150 trees of depth 3"], export_boosting, described=_BOOSTING
    )


def regression_forest(name: str, screen: Screen) -> Adapter:
    """Make a forest with Breiman's defaults: a third of the features a split, and leaves of 5."""
    from panelsmith.learners.forest import Forest

    estimator = Forest(max_features=1 / 3, min_samples_leaf=5)
    export = partial(export_forest, output="amount")
    words = "a random forest of 200 trees"
    return Adapter(name, screen, [estimator], ["200 trees"], export, (0.2, 2e-5), described=words)


def regression_boosting(name: str, screen: Screen) -> Adapter:
    from sklearn.ensemble import GradientBoostingRegressor

    estimator = GradientBoostingRegressor(n_estimators=150, max_features="sqrt", subsample=0.7)
    export = partial(export_boosting, output="amount")
    return Adapter(name, screen, [estimator], ["150 trees of depth 3"], export, described=_BOOSTING)


def svm(name: str, screen: Screen) -> Adapter:
    from sklearn.svm import SVC

    estimators = [SVC(C=c, gamma="auto", class_weight="balanced") for c in _SVM_C]
    settings = [f"RBF kernel, C = {c:g}" for c in _SVM_C]
    words = "a support vector machine with a radial kernel and balanced class weights"
    return Adapter(
        name,
        screen,
        estimators,
        settings,
        export_svm,
        (2e-3, 1e-7),
        quadratic=True,
        described=words,
    )


def export_forest(fitted: Any, output: TreeOutput = "probability") -> Trees:
    return _trees(fitted, fitted.estimators_, 1 / len(fitted.estimators_), output)


def export_boosting(fitted: Any, output: TreeOutput = "log-odds") -> Trees:
    """Export boosted trees without their starting value, a constant that calibration supplies."""
    return _trees(fitted, fitted.estimators_[:, 0], fitted.learning_rate, output)


def export_svm(fitted: Any) -> Kernel:
    vectors = fitted.support_vectors_.astype(np.float32)
    gamma = 1 / fitted.n_features_in_
    return Kernel(vectors, fitted.dual_coef_[0], gamma, float(fitted.intercept_[0]))


def _trees(fitted: Any, estimators: Any, weight: float, output: TreeOutput) -> Trees:
    """Lay scikit-learn's trees end to end in plain arrays; a leaf is its own child."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in trees])
    own = np.arange(len(children))[:, None]
    root = np.repeat(roots, sizes)[:, None]
    return Trees(
        n_variables=int(fitted.n_features_in_),
        roots=roots,
        children=np.where(children < 0, own, children + root),
        variable=np.concatenate([tree.feature for tree in trees]).clip(0),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        value=weight * np.concatenate([tree.value[:, 0, -1] for tree in trees]),
        output=output,
    )
