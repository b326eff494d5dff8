"""The scale that a model works on, and how studies were made comparable."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.results.common import PanelAnalysis

ALONE = "uses each sample alone"
FROZEN = "was learned on training samples and frozen"
ADAPTED = "adapts to each new study's unlabelled samples"
METHODS = {
    "rank": ("ranking within each sample", ALONE),
    "minmax": ("scaling to [-1, 1]", FROZEN),
    "combat": ("ComBat", FROZEN),
    "reference-combat": ("reference ComBat", ADAPTED),
    "per-study": ("per-study standardising", ADAPTED),
}
_DETAILS = {
    "combat": "; a batch unseen in training was left unadjusted",
    "reference-combat": "; the reference was the largest training batch",
}


def scale(assay: str, harmonize: str | None) -> str | None:
    """What values are to the model, in words; None if they are as measured."""
    own = assays.named(assay).scale
    if harmonize is None:
        return own
    return f"{own or 'the values'} after {METHODS[harmonize][0]}"


def adapts(harmonize: str | None) -> bool:
    return harmonize is not None and METHODS[harmonize][1] == ADAPTED


def preparation(record: PanelAnalysis) -> Iterator[str]:
    """For the methods paragraph. It names which of the three kinds of harmonisation was used."""
    procedure = record.procedure
    if log := assays.of(record.data).scale:
        yield f"Values were transformed to {log}, which {ALONE}."
    if procedure.min_mean is not None:
        least = f"{procedure.min_mean:g} on that scale"
        yield f"Genes were kept if their mean in the training set exceeded {least}."
    if procedure.harmonize:
        name, kind = METHODS[procedure.harmonize]
        batched = procedure.batch and procedure.harmonize not in ("rank", "minmax")
        across = f" across {procedure.batch}" if batched else ""
        detail = _DETAILS.get(procedure.harmonize, "")
        yield f"Values were harmonised{across} by {name}, which {kind}{detail}."
