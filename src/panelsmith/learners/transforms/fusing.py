"""Several data types, each through its own transforms."""

from collections.abc import Sequence
from dataclasses import dataclass

from panelsmith.arrays import Ints
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.stack import StackedMatrix
from panelsmith.learners.transforms.base import Learned, Transform, transformed


@dataclass(frozen=True, eq=False)
class Fusing:
    """Applies to each type of a ``StackedMatrix`` its own ``transforms``. Each is frozen apart."""

    transforms: tuple[tuple[Transform, ...], ...]

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        assert isinstance(x, StackedMatrix)
        seen = [
            transformed(transforms, own, training, held).x if len(own.features) else own
            for transforms, (_, own) in zip(self.transforms, x.types(), strict=True)
        ]
        return Learned(StackedMatrix.of_types(seen, x.rank))
