"""The profiles by which samples are compared, to find duplicates and to draw them."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.matrix import Matrix

_LOOKED_AT = 20_000
PROFILE_FEATURES = 2_000


def profiles(x: Matrix, *, scaled: bool) -> Floats:
    """Samples (rows) by their most variable features, centred; ``scaled`` evens out their units."""
    features = x.in_id_order(x.features)
    features = np.ascontiguousarray(features[:: -(-len(features) // _LOOKED_AT) or 1])
    parts = np.split(features, range(PROFILE_FEATURES, len(features), PROFILE_FEATURES))
    sds = np.concatenate([x.standardized(part)[2] for part in parts])
    kept = np.argsort(-sds, stable=True)[: min(PROFILE_FEATURES, np.count_nonzero(sds))]
    z = x.standardized(features[kept])[0]
    if not scaled:
        z *= sds[kept, None].astype(np.float32)
    return z.T
