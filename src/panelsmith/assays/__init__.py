"""What a cohort's numbers are. Each assay is one class, and a line in ``registry``."""

from panelsmith.assays.base import AssayType
from panelsmith.assays.registry import ASSAY_TYPES, named, of, pcr_of

__all__ = ["ASSAY_TYPES", "AssayType", "named", "of", "pcr_of"]
