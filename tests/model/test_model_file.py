"""A model file whose numbers no fit could have given is refused when it is opened."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from support import classify, small

import panelsmith as ps
from panelsmith import simulate

HUGE = 1e308


def with_field(part, path, change):
    """A copy of a model's ``part`` in which the field at ``path`` is changed."""
    if not path:
        return change(part)
    name, *rest = path
    if isinstance(part, list):
        return [with_field(part[0], rest, change), *part[1:]]
    copy = msgspec.structs.replace if isinstance(part, msgspec.Struct) else replace
    return copy(part, **{name: with_field(getattr(part, name), rest, change)})


def huge(numbers):
    filled = np.full(np.shape(numbers), HUGE)
    return filled if isinstance(numbers, np.ndarray) else filled.tolist()


@pytest.mark.parametrize(
    ("learner", "path"),
    [
        ("lasso", "scorer.weights"),
        ("lasso", "decision.slope"),
        ("auto", "scorer.points.0"),
        ("svm", "scorer.function.weights"),
        ("classes", "scorer.scorers.0.weights"),
    ],
)
def test_huge_weights_are_refused_in_every_kind_of_scorer(learner, path, tmp_path):
    if learner == "classes":
        cohort = simulate.subtypes(60, 10, n_markers=3)
        model = classify(cohort, positive=None, model="lasso", folds=3).model
    else:
        model = classify(small(40, 10), model=learner, folds=3).model
    ps.Model(with_field(model.frozen, path.split("."), huge)).save(tmp_path / "model.json")
    with pytest.raises(ps.InputError, match=r"damaged.*a number beyond"):
        ps.load_model(tmp_path)
