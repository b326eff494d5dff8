"""The steps from a PCR's wells to the values that the shipped model scores."""

from panelsmith import assays
from panelsmith.describe.findings import Findings
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.pcr import Unamplified
from panelsmith.model.scorers import Additive
from panelsmith.results.plasma import PcrRule, PcrTarget


def pcr_findings(model: PanelModel) -> Findings:
    """Record the rule of a model that takes cycles or copies, and nothing else."""
    if not (assays.of(model).pcr and model.features):
        return Findings()
    n_markers = len(model.features)
    no_copies = Unamplified(model.features, [0.0] * n_markers, [None] * n_markers)
    step = next((each for each in model.transforms if isinstance(each, Unamplified)), no_copies)
    if assays.of(model).cycles and step is no_copies:  # a model of an earlier release
        return Findings()
    fills = model.scorer.fill if isinstance(model.scorer, Additive) else [None] * n_markers
    targets = []
    for feature, fill in zip(model.features, fills, strict=True):
        k = step.features.index(feature)
        target = PcrTarget(
            feature=feature, unamplified=step.values[k], last_cycle=step.last[k], if_missing=fill
        )
        targets.append(target)
    rule = PcrRule(
        assay=model.assay,
        targets=targets,
        reference=list(model.reference),
        control=model.control.genes if model.control else [],
        control_limit=model.control.limit if model.control else None,
    )
    return Findings({"pcr_rule": rule})
