"""Outcomes whose problems have one shape, so that array operations can serve them all at once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from panelsmith.arrays import Ints

Shape = TypeVar("Shape", bound=Hashable)
_CELLS = 600_000  # enough to hide the interpreter's share, and few enough to stay in the cache


def by_shape(shapes: Iterable[Shape]) -> dict[Shape, Ints]:
    """Group the outcomes' numbers by their shapes."""
    groups = defaultdict(list)
    for b, shape in enumerate(shapes):
        groups[shape].append(b)
    return {shape: np.array(outcomes) for shape, outcomes in groups.items()}


def in_parts(outcomes: Ints, cells: int) -> Iterator[Ints]:
    """Yield a few outcomes at a time, where each needs arrays of so many ``cells``."""
    size = max(_CELLS // max(cells, 1), 1)
    return (outcomes[first : first + size] for first in range(0, len(outcomes), size))
