"""Small cancer marker panels whose reported performance holds on new patients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from panelsmith.errors import InputError, NotEstimableError
from panelsmith.version import __version__

if TYPE_CHECKING:
    from panelsmith.api.analyses import (
        adapt,
        classify,
        recalibrate,
        regress,
        scan,
        survival,
        validate,
    )
    from panelsmith.api.data import convert, fetch, read
    from panelsmith.api.demo import demo
    from panelsmith.api.estimators import PanelClassifier, PanelCox, PanelRegressor
    from panelsmith.api.examples import examples
    from panelsmith.api.inspecting import inspect
    from panelsmith.api.models import Model, load_model, predict
    from panelsmith.api.planning import plan
    from panelsmith.api.primers import primers
    from panelsmith.api.result import (
        AdaptResult,
        ClassifyResult,
        RegressResult,
        Result,
        ScanResult,
        SurvivalResult,
        ValidationResult,
        load_result,
    )
    from panelsmith.api.study import run
    from panelsmith.cohort import Cohort

# Names load on first use, so that the command line starts without NumPy, numba or pandas.
_HOMES = {
    "api.analyses": ("adapt", "classify", "recalibrate", "regress", "scan", "survival", "validate"),
    "api.data": ("convert", "fetch", "read"),
    "api.demo": ("demo",),
    "api.estimators": ("PanelClassifier", "PanelCox", "PanelRegressor"),
    "api.examples": ("examples",),
    "api.inspecting": ("inspect",),
    "api.models": ("Model", "load_model", "predict"),
    "api.planning": ("plan",),
    "api.primers": ("primers",),
    "api.result": (
        "AdaptResult",
        "ClassifyResult",
        "RegressResult",
        "Result",
        "ScanResult",
        "SurvivalResult",
        "ValidationResult",
        "load_result",
    ),
    "api.study": ("run",),
    "cohort": ("Cohort",),
}

__all__ = [
    "AdaptResult",
    "ClassifyResult",
    "Cohort",
    "InputError",
    "Model",
    "NotEstimableError",
    "PanelClassifier",
    "PanelCox",
    "PanelRegressor",
    "RegressResult",
    "Result",
    "ScanResult",
    "SurvivalResult",
    "ValidationResult",
    "__version__",
    "adapt",
    "classify",
    "convert",
    "demo",
    "examples",
    "fetch",
    "inspect",
    "load_model",
    "load_result",
    "plan",
    "predict",
    "primers",
    "read",
    "recalibrate",
    "regress",
    "run",
    "scan",
    "survival",
    "validate",
]  # fmt: skip

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"panelsmith.{module}"), name)
        raise AttributeError(f"module 'panelsmith' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
