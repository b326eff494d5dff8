"""In-fold transforms as a model file holds them: steps from measured values to the panel's.

A step is a ``Stored`` with two methods. ``inputs(wanted)`` names the features that it needs in
order to give the features ``wanted``. ``apply(values, wanted, cohort)`` takes those inputs
(features, samples), NaN where missing, and returns the values of ``wanted`` and any notices.
"""

from collections.abc import Sequence

from panelsmith.model.harmonizer import Harmonize
from panelsmith.model.leveling import Level
from panelsmith.model.reference import Relate

Step = Level | Relate | Harmonize
"""The closed set of steps that a file may hold."""


def stages(steps: Sequence[Step], panel: list[str]) -> list[list[str]]:
    """The features that go into each step, and last the ``panel``."""
    names = [panel]
    for step in reversed(steps):
        names.insert(0, step.inputs(names[0]))
    return names
