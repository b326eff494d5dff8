"""Why a feature or a term has no estimate. Kernels return the codes; results carry the names."""

import numpy as np
from numpy.typing import NDArray

from panelsmith.arrays import Ints

Statuses = NDArray[np.object_]

OK, CONSTANT, TOO_MISSING, REDUNDANT, SEPARATION = range(5)
_NAMES = np.array(["ok", "constant", "too-missing", "redundant", "separation"], dtype=object)


def status_names(codes: Ints) -> Statuses:
    """Return the text for each code."""
    return _NAMES[codes]
