"""What a pipeline hands back, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort
from panelsmith.io.cells import fractions_of
from panelsmith.model.panel_model import PanelModel
from panelsmith.results.common import Analysis
from panelsmith.results.markers import Marker

if TYPE_CHECKING:  # opening a saved result should not load every learner
    from panelsmith.describe.validated import Validated

_COLUMNS = [
    *("feature", "coefficient", "selection_frequency", "direction", "gene", "region", "island"),
    *("chromosome", "position", "build", "flags", "standardized_coefficient"),
]
_ASSAY_COLUMNS = ["delta", "background_mean", "neighbours", "neighbours_agreeing", "substitutes"]
_WHERE_KNOWN = [
    *("substitute_genes", "substitute_positions", "neighbours_measured"),
    *("end", "n_sites", "name", "data_type"),
    *("q", "false_probability", "evidence"),
]
_WHOLE = ["position", "end", "n_sites", "neighbours", "neighbours_measured", "neighbours_agreeing"]


@dataclass(frozen=True, eq=False)
class Output:
    """The record of an analysis, its tables by file stem, its model, and its parts by folder."""

    record: Analysis
    tables: dict[str, pd.DataFrame]
    model: PanelModel | None = None
    parts: dict[str, "Output"] = field(default_factory=dict)

    def of_model(self, sha256: str | None) -> "Output":
        """Record the checksum of the model that the analysis made or tested."""
        return replace(self, record=replace(self.record, model_sha256=sha256))


def with_cells(output: Output, cohorts: Sequence[Cohort]) -> Output:
    """Add ``cells.tsv``, and give the reference to each model whose covariates need it."""
    fractions = pd.concat(map(fractions_of, cohorts))
    if not len(fractions.columns):
        return output
    model = output.model
    if model and any(covariate.name in fractions for covariate in model.covariates):
        model = replace(model, cell_reference=cohorts[0].cell_reference)
    tables = output.tables | {"cells": fractions.rename_axis("sample").reset_index()}
    parts = {name: with_cells(part, cohorts) for name, part in output.parts.items()}
    return replace(output, tables=tables, model=model, parts=parts)


def panel_table(markers: list[Marker], classes: list[str]) -> pd.DataFrame:
    """Make ``panel.tsv``. Optional columns appear only where some marker has a value."""
    rows = [_row(marker) for marker in markers]
    effects = (f"effect_{study}" for marker in markers for study in marker.study_effects)
    shares = (f"correlation_{each.column}" for marker in markers for each in marker.composition)
    columns = [
        *_COLUMNS,
        *(["classes"] if len(classes) > 2 else []),
        *(f"mean_{name}" for name in classes),
        *_ASSAY_COLUMNS,
        *(name for name in _WHERE_KNOWN if any(row[name] is not None for row in rows)),
        *dict.fromkeys(shares),
        *dict.fromkeys(effects),
    ]
    whole = {name: "Int64" for name in _WHOLE if name in columns}
    return pd.DataFrame(rows, columns=columns).astype(whole)


def _row(marker: Marker) -> dict[str, Any]:
    """Flatten a marker's fields into cells."""
    others = marker.substitutes
    return {
        **vars(marker),
        **{f"mean_{name}": mean for name, mean in marker.class_means.items()},
        **{f"correlation_{each.column}": each.correlation for each in marker.composition},
        **{f"effect_{study}": effect for study, effect in marker.study_effects.items()},
        "flags": "; ".join(marker.flags),
        "classes": "; ".join(marker.classes),
        "substitutes": "; ".join(f"{each.feature} ({each.correlation:.2f})" for each in others),
        "substitute_genes": _joined_by_substitute([each.gene for each in others]),
        "substitute_positions": _joined_by_substitute([each.place for each in others]),
    }


def _joined_by_substitute(cells: list[str | None]) -> str | None:
    """Join an entry for each substitute, unless none has one."""
    return "; ".join((cell or ".").replace(";", ",") for cell in cells) if any(cells) else None


def predictions_table(validated: "Validated", observed: dict[str, Any]) -> pd.DataFrame:
    """Make ``predictions.tsv``; ``observed`` holds the outcome's columns, for all rows."""
    held = validated.held.sort_values(["repeat", "row"], ignore_index=True)
    rows = held["row"].to_numpy()
    ids = validated.prepared.samples.index
    groups = validated.problem.groups
    first_of_group = np.unique(groups, return_index=True)[1]
    front = {
        "sample": ids[rows],
        "group": ids[first_of_group][groups[rows]],
        "repeat": held["repeat"] + 1,
        "fold": held["fold"].map(validated.fold_numbers),
    }
    if validated.plan.kind == "study":
        front["cohort"] = validated.studies[rows]
    front |= {name: np.asarray(values)[rows] for name, values in observed.items()}
    internal = ["row", "repeat", "fold", "trained", "instability", "score", "within"]
    return pd.DataFrame(front).join(held.drop(columns=internal, errors="ignore"))
