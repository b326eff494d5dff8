"""Several data types, each through its own transforms."""

from collections.abc import Sequence
from dataclasses import dataclass

from panelsmith.arrays import Ints
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.stack import Stack
from panelsmith.learners.transforms.base import Learned, Transform, transformed


@dataclass(frozen=True, eq=False)
class Fusing:
    """``transforms`` has a list for each type of a ``Stack``. Each type is frozen on its own."""

    transforms: tuple[tuple[Transform, ...], ...]

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        assert isinstance(x, Stack)
        seen = [
            transformed(transforms, own, training, held).x if len(own.features) else own
            for transforms, (_, own) in zip(self.transforms, x.types(), strict=True)
        ]
        return Learned(Stack.of_types(seen, x.rank))
