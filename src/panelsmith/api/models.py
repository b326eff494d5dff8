"""Using a fitted model."""

from collections import Counter
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Protocol

import pandas as pd

from panelsmith import atomic, io
from panelsmith.api.inputs import input_paths
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice
from panelsmith.io.cells import fractions_of
from panelsmith.io.signatures import holds_table, read_signature
from panelsmith.io.writing import table_path, write_table
from panelsmith.model import panel_model
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.storage import arrays_path
from panelsmith.options.commands import PredictOptions, ScoringOptions
from panelsmith.options.keywords import keywords
from panelsmith.options.survival import grouping_of
from panelsmith.options.types import Data, Location, Table
from panelsmith.pipeline.signatures import ScoredPart, score_in_parts, signature_model


class Model:
    """A frozen panel: ``features``, and ``predict`` for new samples.

    ``path`` is where it was read from or saved with its result, if anywhere. ``sha256`` is the
    checksum of its file, which reports and patients' pages show.
    """

    def __init__(
        self, frozen: PanelModel, path: Path | None = None, sha256: str | None = None
    ) -> None:
        self.frozen = frozen
        self.path = path
        self.sha256 = sha256 or panel_model.checksum(frozen)
        of_origin = frozen.origin.features if frozen.origin else []
        self.features = list(dict.fromkeys([*frozen.features, *of_origin]))

    def __repr__(self) -> str:
        takes = self.frozen.encoder or f"{len(self.features):,} features"
        return f"Model({takes}, assay={self.frozen.assay!r})"

    @property
    def needs(self) -> list[str]:
        """The features that new data must hold: the panel, and any that harmonisation uses."""
        return list(self.frozen.needs)

    @keywords(ScoringOptions)
    def predict(self, data: Data, options: ScoringOptions) -> pd.DataFrame:
        """Score new samples, one a row; ``attrs["warnings"]`` holds the cautions.

        Parameters
        ----------
        data
            Anything that ``read`` takes.
        """
        return self._scored(data, options)[0]

    def _scored(self, data: Data, options: ScoringOptions) -> tuple[pd.DataFrame, list[ScoredPart]]:
        """Read and score new samples; give their table, with the cautions, and its parts."""
        cohort = io.load(data, options, [self.frozen])
        fractions = fractions_of(cohort)
        parts = score_in_parts(
            self.at_horizon(options.horizon, options.risk_groups), cohort, options
        )
        table = pd.concat(part.found.table for part in parts)
        if len(parts) > 1:
            table = table.set_index("sample").loc[cohort.samples.index].reset_index(names="sample")
        table = table.join(fractions.drop(columns=list(table), errors="ignore"), on="sample")
        notices = [notice for part in parts for notice in part.cohort.notices]
        notices += _left_out(parts[0].cohort if len(parts) == 1 else cohort)
        notices += [notice for part in parts for notice in part.found.notices]
        table.attrs["warnings"] = list(dict.fromkeys(notices))
        return table, parts

    def save(self, path: Location, *, force: bool = False) -> None:
        """Write the model as JSON, with any large arrays in a file beside it."""
        target = Path(path).expanduser()
        atomic.check_file(target, force=force)
        atomic.check_file(arrays_path(target), force=force)
        panel_model.write_model(self.frozen, target)

    def at_horizon(self, horizon: float | None, risk_groups: object = None) -> PanelModel:
        """The frozen model, with its risks at another time or in other groups if asked."""
        if horizon is None and risk_groups is None:
            return self.frozen
        return self.frozen.read_at(horizon, grouping_of(risk_groups))


class HoldsModel(Protocol):
    """The result of an analysis that made a model."""

    @property
    def model(self) -> Model: ...


def _left_out(cohort: Cohort) -> Iterator[Notice]:
    """Name the samples that reading left out, which have no row in the table."""
    if cohort.excluded:
        reasons = Counter(each.reason for each in cohort.excluded)
        why = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
        n_rows = len(cohort.samples)
        message = (
            f"{n_rows:,} of {n_rows + reasons.total():,} samples were scored. Left out: {why}."
        )
        yield Notice("left-out", message)


def load_model(path: Table) -> Model:
    """Open ``model.json``, its folder, or a signature. The file is data, and runs no code.

    A signature is a table or a DataFrame with the columns ``feature`` and ``weight``, and perhaps
    ``mean``, ``sd``, ``intercept`` and ``cutoff``.
    """
    if isinstance(path, pd.DataFrame):
        return Model(signature_model(read_signature(path)))
    source = Path(path).expanduser()
    if holds_table(source):
        frozen = signature_model(read_signature(source))
    else:
        frozen = panel_model.read_model(source)
    return Model(frozen, source.absolute(), panel_model.file_checksum(source))


def as_model(model: Model | HoldsModel | Table) -> Model:
    if isinstance(model, str | PathLike | pd.DataFrame):
        return load_model(model)
    return model if isinstance(model, Model) else model.model


def checksum_of(model: Model | HoldsModel | Table) -> str | None:
    """Give the checksum of a model as the caller named it, without decoding its file again."""
    if isinstance(model, str | PathLike):
        return panel_model.file_checksum(Path(model).expanduser())
    return as_model(model).sha256


def stored_at(model: Model | HoldsModel | Table | None) -> Path | None:
    """Where on disk a model that is already in memory came from."""
    if model is None or isinstance(model, str | PathLike | pd.DataFrame):
        return None
    return as_model(model).path


@keywords(PredictOptions)
def predict(model: Model | HoldsModel | Table, data: Data, options: PredictOptions) -> pd.DataFrame:
    """Score new samples; ``out`` (a folder, or a name ending in .tsv) also writes the table.

    With ``report``, each sample gets a printable page in the folder ``NAME-pages`` beside that.
    """
    model = as_model(model)
    target = None if options.out is None else predictions_path(options.out)
    if target:
        atomic.check_file(target, force=options.force)
        atomic.check_not_input(target, input_paths(options, data, model.path))
        if (target.parent / "results.json").exists() and target.name == "predictions.tsv":
            raise InputError(
                f"{target} holds an analysis's held-out predictions; choose another --out."
            )
    pages = _pages_folder(model, data, options)
    table, parts = model._scored(data, options.part(ScoringOptions))
    if pages:
        with atomic.new_folder(pages, force=options.force) as folder:
            _write_pages(parts, model.sha256, folder)
    if target:
        with atomic.new_file(target) as partial:
            write_table(table, partial)
    return table


def _pages_folder(model: Model, data: Data, options: PredictOptions) -> Path | None:
    """Give the folder for the patients' pages, if any are asked for and may be written."""
    if options.out is None:
        if options.report:
            raise InputError("report=True writes files; give out, a folder or the name of a table.")
        return None
    folder = pages_path(options.out)
    if not options.report:
        if any(folder.glob("*.html")):
            raise InputError(
                f"{folder} holds the patients' pages of an earlier run, whose calls may differ. "
                "Give --report and --force to replace them, or choose another --out."
            )
        return None
    atomic.check_folder(folder, force=options.force)
    atomic.check_not_input(folder, input_paths(options, data, model.path))
    return folder


def _write_pages(parts: list[ScoredPart], sha256: str | None, folder: Path) -> None:
    """Write each sample's page into a file that is named after it."""
    from panelsmith.report.patients import patient_pages

    everyone = {str(sample) for part in parts for sample in part.cohort.samples.index}
    everyone |= {each.sample for part in parts for each in part.cohort.excluded}
    taken: set[str] = set()
    for part in parts:
        pages = patient_pages(part.model, sha256, part.cohort, part.found, everyone)
        for sample, page in zip(part.cohort.samples.index, pages, strict=True):
            name = atomic.distinct_name(str(sample), taken, "sample")
            (folder / f"{name}.html").write_bytes(page.encode())


def pages_path(out: Location) -> Path:
    """Give the folder of the patients' pages: ``new.tsv`` has them in ``new-pages``."""
    table = predictions_path(out)
    return table.with_name(f"{table.stem}-pages")


def predictions_path(out: Location) -> Path:
    return table_path(out, "predictions.tsv")
