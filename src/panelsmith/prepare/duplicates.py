"""The profiles by which samples are compared, to find duplicates and to draw them."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.matrix import Matrix

_LOOKED_AT = 20_000
_KEPT = 2_000


def profiles(x: Matrix, *, scaled: bool) -> Floats:
    """Samples (rows) by their most variable features, centred; ``scaled`` evens out their units."""
    features = x.in_id_order(x.features)
    features = np.ascontiguousarray(features[:: -(-len(features) // _LOOKED_AT) or 1])
    sds = np.concatenate(
        [np.empty(0)]
        + [x.standardized(features[at : at + _KEPT])[2] for at in range(0, len(features), _KEPT)]
    )
    kept = np.argsort(-sds, stable=True)[: min(_KEPT, np.count_nonzero(sds))]
    z = x.standardized(features[kept])[0]
    if not scaled:
        z *= sds[kept, None].astype(np.float32)
    return z.T
