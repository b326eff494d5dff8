"""What a workflow hands back."""

from dataclasses import dataclass, field

import pandas as pd

from panelsmith.model.panel_model import PanelModel
from panelsmith.results.common import Analysis
from panelsmith.results.markers import Marker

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
        *["classes"] * (len(classes) > 2),
        *(f"mean_{name}" for name in classes),
        *_ASSAY_COLUMNS,
    ]
    whole = dict.fromkeys(["position", "neighbours", "neighbours_agreeing"], "Int64")
    return pd.DataFrame(rows, columns=columns).astype(whole)
