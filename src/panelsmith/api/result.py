"""An analysis in hand: its numbers, its tables, its model, and its folder."""

import html
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
import pandas as pd

from panelsmith import atomic, progress
from panelsmith.api import study_file
from panelsmith.api.models import Model
from panelsmith.api.study_file import StudyFile
from panelsmith.errors import InputError
from panelsmith.io.writing import read_back, write_table
from panelsmith.model import panel_model
from panelsmith.model.coefficients import coefficients_table
from panelsmith.options.types import Location
from panelsmith.pipeline.outputs import Output
from panelsmith.results import schema
from panelsmith.results.common import Analysis

_METRICS = "metrics"  # the table that repeats the record's attribute of that name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from panelsmith.results.adaptation import Adaptation as _Adaptation

    # A result passes attributes on to its record. To a type checker, it inherits the record's.
    from panelsmith.results.classification import Classification, ClassPanel
    from panelsmith.results.common import Analysis as _Common
    from panelsmith.results.external import External as _External
    from panelsmith.results.regression import Regression as _Regression
    from panelsmith.results.scan import Scan as _Scan
    from panelsmith.results.survival import Overview, Survival

    class _Classes(Classification, ClassPanel): ...  # type: ignore[misc]

    class _Survival(Survival, Overview): ...  # type: ignore[misc]

else:
    _Common = _Classes = _Survival = _Regression = _Scan = _External = _Adaptation = object


class Result(_Common):
    """The result of an analysis. Every key of ``results.json`` is an attribute, as ``metrics`` is.

    ``record`` holds them all as a frozen dataclass. ``panel``, ``predictions`` and ``table`` (of a
    scan or an overview) are DataFrames.
    """

    command: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]
    """The values of ``kind`` in the records that its command writes."""

    def __init__(self, output: Output) -> None:
        if output.model and not output.record.model_sha256:
            output = output.of_model(panel_model.checksum(output.model))
        self.output = output
        self._folder: Path | None = None
        self._study: StudyFile | None = None  # what repeats it, if its inputs were files
        self.record: Analysis = output.record
        self.parts = {name: result_of(part) for name, part in output.parts.items()}

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name in ("record", "output"):
                raise AttributeError(name)
            tables = self.output.tables
            if name == "table" and self.record.kind in tables:
                return tables[self.record.kind]
            if name in tables and name != "scan":
                return tables[name]
            return getattr(self.record, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.output.tables, *(f.name for f in fields(self.record))]

    @property
    def model(self) -> Model:
        if self.output.model is None:
            raise InputError("This result has no model; those of an overview are in its parts.")
        return Model(self.output.model, self._folder, self.record.model_sha256)

    @cached_property
    def figures(self) -> "Mapping[str, Figure]":
        """The report's figures by name, as matplotlib figures: ``figures["roc"].savefig(...)``."""
        from panelsmith.report.figures.editable import Figures

        return Figures(self.record)

    @property
    def metrics_table(self) -> pd.DataFrame:
        """Tabulate ``metrics``, a row each: ``value``, and the interval's ``low`` and ``high``."""
        metrics = getattr(self.record, "metrics", {})
        return pd.DataFrame(
            [vars(estimate) for estimate in metrics.values()],
            index=pd.Index(list(metrics), name="metric"),
            columns=["value", "low", "high"],
        )

    def __repr__(self) -> str:
        from panelsmith.report import summary

        return "\n".join(summary(self.record))

    def _repr_html_(self) -> str:
        from panelsmith.report import render

        page = html.escape(render(self.record).html)  # framed, so its styles stay its own
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe title="panelsmith report" style="{style}" srcdoc="{page}"></iframe>'

    def save(self, out: Location, *, force: bool = False) -> Path:
        """Write the report, results.json, the tables and the model; return the report's path."""
        target = Path(out).expanduser()
        with atomic.new_folder(target, force=force) as folder, progress.step("Writing the report"):
            self._write_files(folder)
            if self._study:
                (folder / study_file.FILE_NAME).write_text(self._study.text(target), "utf-8")
        self._lies_in(target)
        return target / "report.html"

    def _lies_in(self, folder: Path) -> None:
        """Remember where this result and its parts are saved, so that nothing overwrites them."""
        self._folder = folder.absolute()
        for name, part in self.parts.items():
            part._lies_in(folder / name)

    def _write_files(self, folder: Path) -> None:
        from panelsmith.report import render
        from panelsmith.report.extras.bench.files import bench_files
        from panelsmith.report.supplement import write_supplement

        (folder / "figures").mkdir(parents=True)
        if self.output.model is not None and self.output.model.storable:
            panel_model.write_model(self.output.model, folder / panel_model.FILE_NAME)
            # A model of an older format is written in the present one, with another checksum.
            self.record = replace(self.record, model_sha256=panel_model.file_checksum(folder))
        (folder / schema.FILE_NAME).write_bytes(msgspec.json.encode(self.record))
        tables = self.output.tables
        if len(metrics := self.metrics_table):
            tables = {_METRICS: metrics.reset_index()} | tables
        for name, table in tables.items():
            write_table(table, folder / f"{name}.tsv")
        for name, text in bench_files(self.record).items():
            (folder / name).write_bytes(text.encode())
        report = render(self.record)
        (folder / "report.html").write_text(report.html, "utf-8")
        for name, svg in report.figures.items():
            (folder / "figures" / f"{name}.svg").write_text(svg, "utf-8")
        others = {}
        if self.output.model and len(coefficients := coefficients_table(self.output.model)):
            others["coefficients"] = coefficients
        simulated = self.record.data.simulated
        write_supplement(folder / "supplement.xlsx", report.tables, tables, others, simulated)
        for name, part in self.parts.items():
            part._write_files(folder / name)


class ClassifyResult(Result, _Classes):  # type: ignore[misc]
    """What ``classify`` returns."""

    command = "classify"
    kinds = ("classification", "multiclass")
    panel: pd.DataFrame
    predictions: pd.DataFrame
    draws: pd.DataFrame
    totals: pd.DataFrame


class SurvivalResult(Result, _Survival):  # type: ignore[misc]
    """What ``survival`` returns: a signature, or an overview with its ``table`` and ``parts``."""

    command = "survival"
    kinds = ("survival", "overview")
    panel: pd.DataFrame
    predictions: pd.DataFrame
    combinations: pd.DataFrame
    totals: pd.DataFrame
    table: pd.DataFrame


class RegressResult(Result, _Regression):
    """What ``regress`` returns."""

    command = "regress"
    kinds = ("regression",)
    panel: pd.DataFrame
    predictions: pd.DataFrame


class ScanResult(Result, _Scan):
    """What ``scan`` returns."""

    command = "scan"
    kinds = ("scan",)
    table: pd.DataFrame
    regions: pd.DataFrame


class ValidationResult(Result, _External):
    """What ``validate`` returns."""

    command = "validate"
    kinds = ("validation", "dilution")
    hit_rates: pd.DataFrame
    panel: pd.DataFrame
    predictions: pd.DataFrame
    cohorts: pd.DataFrame


class AdaptResult(Result, _Adaptation):
    """What ``adapt`` returns; its ``model`` is that of the new laboratory."""

    command = "adapt"
    kinds = ("adaptation",)
    scale: pd.DataFrame
    predictions: pd.DataFrame


def result_of(output: Output) -> Result:
    """Wrap an output as the result of its kind, or of the kind that its record extends."""
    kinds = {getattr(each, "kind", None) for each in type(output.record).__mro__}
    return next(each for each in Result.__subclasses__() if kinds & {*each.kinds})(output)


def load_result(folder: Location) -> Result:
    """Open a saved analysis again, from its folder or its ``results.json``."""
    path = Path(folder).expanduser()
    path = path.parent if path.is_file() else path
    result = result_of(_load(path))
    result._lies_in(path)
    with suppress(InputError):  # an older result has none, and an edited one must still open
        result._study = StudyFile.read(path)
    return result


def _load(folder: Path) -> Output:
    """Read a saved analysis: its record, its tables, its model and those of its parts."""
    record = schema.read_record(folder / schema.FILE_NAME)
    text = ["sample", "group", "feature", "call", "chromosome", "cohort", "against"]
    if record.data.classes:
        text.append("observed")
    files = (path for path in sorted(folder.glob("*.tsv")) if path.stem != _METRICS)
    tables = {path.stem: read_back(path, text) for path in files}
    inner = (path.parent for path in sorted(folder.glob(f"*/{schema.FILE_NAME}")))
    parts = {part.name: _load(part) for part in inner if not part.is_symlink()}
    if not (folder / panel_model.FILE_NAME).exists():
        return Output(record, tables, None, parts)
    output = Output(record, tables, panel_model.read_model(folder), parts)
    return output.of_model(panel_model.file_checksum(folder))
