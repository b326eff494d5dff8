"""Reads (or fragments) per kilobase of gene and per million reads."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType
from panelsmith.cohort import Cohort


class Rpkm(AssayType):
    name = "rpkm"
    described = "RPKM values"
    unit = "log2 RPKM"
    scale = "log2(RPKM + 1)"
    min_mean = 1.0
    sequenced = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        return np.log2(values + 1)
