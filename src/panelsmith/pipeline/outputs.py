"""What a pipeline hands back, and its tables."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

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


@dataclass(frozen=True, eq=False)
class Output:
    """The record of an analysis, its tables by file stem, its model, and its parts by folder."""

    record: Analysis
    tables: dict[str, pd.DataFrame]
    model: PanelModel | None = None
    parts: dict[str, "Output"] = field(default_factory=dict)


def panel_table(markers: list[Marker], classes: list[str]) -> pd.DataFrame:
    rows = [
        vars(marker)
        | {f"mean_{name}": mean for name, mean in marker.class_means.items()}
        | {"flags": "; ".join(marker.flags), "classes": "; ".join(marker.classes)}
        | {
            "substitutes": "; ".join(
                f"{s.feature} ({s.correlation:.2f})" for s in marker.substitutes
            )
        }
        for marker in markers
    ]
    columns = [
        *_COLUMNS,
        *(["classes"] if len(classes) > 2 else []),
        *(f"mean_{name}" for name in classes),
        *_ASSAY_COLUMNS,
    ]
    whole = dict.fromkeys(["position", "neighbours", "neighbours_agreeing"], "Int64")
    return pd.DataFrame(rows, columns=columns).astype(whole)


def predictions_table(validated: "Validated", observed: dict[str, Any]) -> pd.DataFrame:
    """``predictions.tsv``; ``observed`` holds the outcome's columns, for all rows."""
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
    front |= {name: np.asarray(values)[rows] for name, values in observed.items()}
    internal = ["row", "repeat", "fold", "trained", "score", "within"]
    return pd.DataFrame(front).join(held.drop(columns=internal, errors="ignore"))
