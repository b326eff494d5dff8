"""A random forest of scikit-learn's trees.

scikit-learn's own forest checks the input and seeds new generators for every tree, which on a small
cohort takes longer than growing it.
"""

from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeRegressor

from panelsmith.arrays import Floats

N_TREES = 200


class Forest(BaseEstimator):
    """Regression trees on bootstrap samples. For labels of 0 and 1 they split as Gini's rule does.

    With ``balanced``, the samples draw each class equally often.
    """

    def __init__(
        self,
        max_features: str | float,
        min_samples_leaf: int = 1,
        balanced: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, x: Floats, y: Floats) -> Self:
        """Grow the trees on ``x`` (samples, features), which has no missing values."""
        x = np.asfortranarray(x, np.float32)
        chances = np.ones(len(y))
        if self.balanced:
            chances /= np.where(y > 0, np.count_nonzero(y), np.count_nonzero(y == 0))
        rng = np.random.RandomState(self.random_state)
        self.estimators_ = []
        importances = np.zeros(x.shape[1])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for _ in range(N_TREES):
                tree = DecisionTreeRegressor(
                    max_features=self.max_features,
                    min_samples_leaf=self.min_samples_leaf,
                    random_state=rng,
                )
                counts = rng.multinomial(len(y), chances / chances.sum())
                tree.fit(x, y, counts.astype(float), check_input=False)
                self.estimators_.append(tree)
                importances += tree.tree_.compute_feature_importances()
        self.n_features_in_ = x.shape[1]
        self.feature_importances_ = importances / (importances.sum() or 1.0)
        return self
