"""Using a fitted model."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from panelsmith import atomic
from panelsmith.api.data import read
from panelsmith.errors import InputError
from panelsmith.io.writing import write_table
from panelsmith.model import panel_model
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.storage import arrays_path
from panelsmith.workflows.scoring import score

if TYPE_CHECKING:
    from panelsmith.api.result import Result


class Model:
    """A frozen panel: ``features``, and ``predict`` for new samples."""

    def __init__(self, frozen: PanelModel) -> None:
        self.frozen = frozen
        self.features = list(frozen.features)

    def __repr__(self) -> str:
        takes = self.frozen.encoder or f"{len(self.features):,} features"
        return f"Model({takes}, assay={self.frozen.assay!r})"

    def predict(
        self,
        data: Any,
        *,
        horizon: float | None = None,
        backbone: str | Path | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """One row a sample; ``attrs["warnings"]`` holds the cautions.

        ``data`` and ``reading`` are as for ``read``. ``horizon`` is the time of a survival model's
        ``survival_probability``, by default that of its analysis. ``backbone`` is the folder or
        the name of an image model's backbone, where it is not found unasked.
        """
        cohort = read(data, named_as=self.frozen.harmonized or self.features, **reading)
        found = score(self.at_horizon(horizon), cohort, backbone)
        found.table.attrs["warnings"] = [*cohort.notices, *found.notices]
        return found.table

    def save(self, path: str | Path, *, force: bool = False) -> None:
        target = Path(path).expanduser()
        atomic.check_file(target, force=force)
        atomic.check_file(arrays_path(target), force=force)
        panel_model.write_model(self.frozen, target)

    def at_horizon(self, horizon: float | None) -> PanelModel:
        """The frozen model, with its survival probabilities at another time if one is given."""
        decision = self.frozen.decision
        if horizon is None:
            return self.frozen
        if not isinstance(decision, SurvivalDecision):
            raise InputError("--horizon is for survival models, and this one is a classifier.")
        if not 0 < horizon <= decision.last:
            raise InputError(
                f"--horizon must be above 0 and at most {decision.last:g}, where the training "
                f"follow-up ends; got {horizon:g}."
            )
        return replace(self.frozen, decision=msgspec.structs.replace(decision, horizon=horizon))


def load_model(path: str | Path) -> Model:
    """Open ``model.json``, or the folder that holds it. The file is data, and runs no code."""
    return Model(panel_model.read_model(Path(path).expanduser()))


def as_model(model: "Model | Result | str | PathLike[str]") -> Model:
    if isinstance(model, str | PathLike):
        return load_model(Path(model))
    return model if isinstance(model, Model) else model.model


def predict(
    model: "Model | Result | str | Path",
    data: Any,
    *,
    out: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """``Model.predict``; with ``out`` (a folder, or a name ending in .tsv) also written to disk."""
    model = as_model(model)
    target = None if out is None else predictions_path(out)
    if target:
        atomic.check_file(target, force=force)
        atomic.check_not_input(target, [data, options.get("samples")])
        if (target.parent / "results.json").exists() and target.name == "predictions.tsv":
            raise InputError(
                f"{target} holds an analysis's held-out predictions; choose another --out."
            )
    table = model.predict(data, **options)
    if target:
        with atomic.new_file(target) as partial:
            write_table(table, partial)
    return table


def predictions_path(out: str | Path) -> Path:
    path = Path(out).expanduser()
    return path if path.suffix.lower() in (".tsv", ".txt", ".csv") else path / "predictions.tsv"
